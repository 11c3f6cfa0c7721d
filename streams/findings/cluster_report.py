"""One cluster's part of a report."""

from collections import Counter

from quorumwatch.schemas.alert import Alert
from quorumwatch.schemas.common import SEVERITIES, Counts, to_datetime
from quorumwatch.schemas.report import ClusterReport, Election, Gap, Health, Member
from quorumwatch.streams.diagnosis.ledger import Term
from quorumwatch.streams.diagnosis.roster import removed_members
from quorumwatch.streams.diagnosis.story import Story
from quorumwatch.streams.facts.cluster import ClusterFacts
from quorumwatch.streams.facts.pages import PAGE_MS
from quorumwatch.streams.findings.detect import Findings
from quorumwatch.streams.findings.timeline import timeline
from quorumwatch.streams.findings.totals import LEADERLESS_MS, breakdown
from quorumwatch.streams.wording import duration, listed, plural


def cluster_report(
    cluster: str,
    facts: ClusterFacts,
    findings: Findings,
    alerts: list[Alert],
    totals: Counter[str],
    labels: dict[str, str],
    *,
    judged: list[Alert],
    most_marks: int,
) -> ClusterReport:
    """The verdict rests on the `judged` alerts: all of them for files, the firing ones for a worker."""
    since_ms = facts.outline.horizon_ms
    counts = Counts(*(totals[name] for name in Counts.__struct_fields__))
    elections = [_election(story, term) for story in findings.stories for term in story.terms if term.at_ms >= since_ms]
    members = [member for story in findings.stories for member in _members(story, facts)]
    health, verdict = _verdict(facts, judged, counts, members)
    latest_ms = facts.latest_ms
    return ClusterReport(
        cluster=cluster,
        health=health,
        verdict=verdict,
        counts=counts,
        elections=sorted(elections, key=lambda election: election.at),
        leaderless_seconds=totals[LEADERLESS_MS] / 1000,
        alerts=alerts,
        first_at=to_datetime(min(facts.pages)[0] * PAGE_MS) if facts.pages else None,
        last_at=None if latest_ms is None else to_datetime(latest_ms),
        labels=labels,
        members=members,
        gaps=[
            Gap(to_datetime(gap.start_ms), to_datetime(gap.end_ms), story.etcd)
            for story in findings.stories
            for gap in story.gaps
        ],
        timeline=timeline(findings.stories, most_marks, since_ms),
        changes=findings.changes,
        retries_by_reason=breakdown(totals, "reason"),
        signals=breakdown(totals, "signal"),
        api_versions=breakdown(totals, "api_version"),
        dropped=dict(facts.outline.dropped),
        notes=_notes(findings, members),
    )


def _election(story: Story, term: Term) -> Election:
    return Election(
        term=term.number,
        leader=story.roster.name(term.leader),
        at=to_datetime(term.at_ms),
        previous_leader=story.roster.name(term.previous) or None,
        kind=term.kind,
        gap_seconds=term.gap_ms / 1000,
        estimated_outage_seconds=story.outage_ms(term) / 1000,
        terms_without_leader=term.without_leader,
        terms_without_logs=term.without_logs,
        etcd=story.etcd,
    )


def _members(story: Story, facts: ClusterFacts) -> list[Member]:
    roster = story.roster
    removed = removed_members(story.seen)
    members = [
        Member(
            id_, roster.name(id_), story.etcd, id_ in roster.with_logs or roster.name(id_) in facts.outline.etcd_nodes
        )
        for id_ in roster.ids - (removed - roster.with_logs)
    ]
    return sorted(members, key=lambda member: (member.name, member.id))


def health_of(facts: ClusterFacts, alerts: list[Alert]) -> Health:
    return _verdict(facts, alerts, Counts(), [])[0]


def _verdict(facts: ClusterFacts, alerts: list[Alert], counts: Counts, members: list[Member]) -> tuple[Health, str]:
    loud = [alert for alert in alerts if alert.severity != "info"]
    if loud:
        worst = max(
            loud, key=lambda alert: (SEVERITIES.index(alert.severity), alert.kind != "logs_silent", alert.started_at)
        )
        more = f" (and {plural(len(loud) - 1, 'more alert')})" if loud[1:] else ""
        health: Health = "critical" if worst.severity == "critical" else "warning"
        return "silent" if worst.kind == "logs_silent" else health, worst.summary + more
    if not facts.pages and not facts.outline.etcd_nodes:
        return "unknown", "No line that Quorumwatch knows was found, so nothing can be said of etcd"
    if not facts.outline.etcd_nodes:
        retries = f"{plural(counts.client_retries, 'client retry', 'client retries')} hurt nobody, but " * bool(
            counts.client_retries
        )
        return (
            "unknown",
            f"{retries}{'n' if retries else 'N'}one of etcd's own lines were found, so its health is unknown",
        )
    missing = [member.name for member in members if not member.has_log]
    caveat = f", but no line of {listed(missing)} was seen" if missing else ""
    if alerts:
        return "ok", f"Nothing that needs action{caveat}. Latest: {alerts[-1].summary}"
    return "ok", f"No trouble{caveat}"


def _notes(findings: Findings, members: list[Member]) -> list[str]:
    notes = [f"The log of member {member.name} is missing." for member in members if not member.has_log]
    return notes + [
        f"The clock of {node} is {duration(abs(offset))} {'ahead of' if offset > 0 else 'behind'} its peers';"
        " its times were moved to match."
        for story in findings.stories
        for node, offset in story.clock_offsets.items()
    ]
