"""Runs the engine over files."""

import os
from collections import deque
from collections.abc import Sequence
from datetime import time, tzinfo
from typing import TYPE_CHECKING

from msgspec import structs

from quorumwatch.agents.clock import wall_ms
from quorumwatch.configuration import inventory_of
from quorumwatch.schemas.common import SCHEMA_VERSION, to_datetime, to_ms
from quorumwatch.schemas.report import ClusterReport, FleetReport, Report
from quorumwatch.schemas.settings import Settings
from quorumwatch.schemas.summary import Summary
from quorumwatch.sources.inputs import ClusterInput, read_inputs
from quorumwatch.sources.metrics.to_facts import add_metrics
from quorumwatch.sources.same_cluster import same_cluster_notes
from quorumwatch.sources.time_and_node import Assumptions, LineResolver
from quorumwatch.sources.to_facts import to_facts
from quorumwatch.streams.engine import evaluate
from quorumwatch.streams.judge.health import verdict_of
from quorumwatch.streams.judge.moment import Moment
from quorumwatch.streams.moments import Bound, on_a_day
from quorumwatch.streams.output.reports.cluster_report import cluster_report
from quorumwatch.streams.output.reports.fleet_links import fleet_links, linked
from quorumwatch.streams.output.reports.summaries import derive, labels_at, summarise
from quorumwatch.streams.output.reports.totals import added, totals_of
from quorumwatch.streams.output.reports.was_it_etcd import Coverage, was_it_etcd
from quorumwatch.streams.wording import plural

if TYPE_CHECKING:
    from quorumwatch.sources.metrics.prometheus import Prometheus

_MOST_MARKS = 2000


def analyze(
    paths: Sequence[str | os.PathLike[str]],
    *,
    cluster: str | None = None,
    split: bool = False,
    settings: Settings | None = None,
    since: Bound = None,
    until: Bound = None,
    year: int | None = None,
    zone: tzinfo | None = None,
    progress: bool = False,
    summaries: list[Summary] | None = None,
    prometheus: "Prometheus | None" = None,
) -> Report:
    """Reports on files. Each path is one cluster, unless `cluster` names them all or `split` lets the records say.

    Each window's summary is added to `summaries`.
    Raises `InputError` for a path that does not exist, and when nothing at all could be read.
    """
    settings = settings or Settings()
    inventory = inventory_of(settings)
    assumptions = Assumptions(wall_ms(), year, zone)
    reports, windows = [], []
    names = [os.fspath(path) for path in paths]
    with read_inputs(names, cluster, settings, assumptions, split=split, progress=progress) as inputs:
        has_time_of_day = isinstance(since, time) or isinstance(until, time)
        ends_ms = filter(None, map(_end_ms, inputs)) if has_time_of_day else ()
        since, until = on_a_day(since, until, to_datetime(max(ends_ms, default=assumptions.now_ms)))
        period = to_ms(since) if since else 0, to_ms(until) if until else float("inf")
        for source in inputs:
            report, own = _analyze_cluster(source, settings, inventory, bool(since or until), *period, prometheus)
            reports.append(report)
            windows += own if len(inputs) > 1 or summaries is not None else []
    if summaries is not None:
        summaries += windows
    if len(reports) == 1:
        return Report(schema_version=SCHEMA_VERSION, clusters=reports)
    fleet = _judge_fleet(windows, settings)
    links = fleet_links(fleet.alerts)
    notes = same_cluster_notes(reports)
    reports = [
        structs.replace(each, alerts=linked(each.alerts, links), notes=notes.get(each.cluster, []) + each.notes)
        for each in reports
    ]
    return Report(schema_version=SCHEMA_VERSION, clusters=reports, fleet=fleet)


def _end_ms(source: ClusterInput) -> int | None:
    """The time of a cluster's last line. It takes a pass of its own over the hits."""
    resolver = LineResolver(source.scan, source.resolver.assumptions)
    deque(resolver.lines(), maxlen=0)
    return resolver.period_ms[1] if resolver.period_ms else None


def _judge_fleet(windows: list[Summary], settings: Settings) -> FleetReport:
    from quorumwatch.streams.fleet import Fleet  # numpy and scipy take longer to load than one small file to read

    fleet = Fleet(settings.fleet, settings.window_seconds)
    for summary in windows:
        fleet.add(summary)
    return fleet.report()


def _analyze_cluster(
    source: ClusterInput,
    settings: Settings,
    inventory: dict[str, dict[str, str]],
    has_period: bool,
    since_ms: int,
    until_ms: float,
    prometheus: "Prometheus | None",
) -> tuple[ClusterReport, list[Summary]]:
    name, resolver, scan = source.name, source.resolver, source.scan
    settings = settings.for_cluster(name, inventory.get(name, {}))
    facts, notes = to_facts(source, settings, since_ms, until_ms)
    notes += add_metrics(facts, source, settings, prometheus, since_ms, until_ms)
    latest_ms = facts.latest_ms or 0
    moment = Moment(latest_ms, latest_ms, regular_nodes=frozenset(resolver.regular_nodes))
    findings = evaluate(name, facts, settings, moment)
    alerts = findings.alerts
    derived = derive(findings, settings.window_seconds * 1000, since_ms)
    windows = summarise(name, facts, findings, derived, settings, inventory.get(name, {}))
    labels = labels_at(facts, findings, inventory.get(name, {}), float("inf"))
    totals = added(map(totals_of, windows))
    verdict = verdict_of(facts, findings.histories, alerts, latest_ms)
    report = cluster_report(name, facts, findings, alerts, totals, labels, verdict=verdict, most_marks=_MOST_MARKS)
    notes = report.notes + notes + resolver.notes
    if inventory and name not in inventory:
        notes.append("The inventory has no row for this cluster.")
    notes += [f"Dropped {plural(lines, 'line')}: {reason}." for reason, lines in report.dropped.items()]
    report = structs.replace(report, sources=resolver.sources, skipped=scan.skipped, notes=notes)
    report = _in_period(report, resolver.period_ms, since_ms, until_ms)
    coverage = Coverage(resolver.period_ms, resolver.etcd_ms)
    answer = was_it_etcd(report, findings.histories, coverage, since_ms, until_ms) if has_period else None
    return structs.replace(report, was_it_etcd=answer), windows


def _in_period(report: ClusterReport, logged: tuple[int, int] | None, since_ms: int, until_ms: float) -> ClusterReport:
    """The report, beginning where the logs and the chosen period overlap, or saying that they do not."""
    if logged is None:
        return report
    if since_ms <= logged[1] and until_ms >= logged[0]:
        return structs.replace(report, first_at=to_datetime(max(logged[0], since_ms)))
    if report.alerts:  # a bundle's objects can reach past its logs
        return report
    first, last = (f"{to_datetime(ms):%F %T}" for ms in logged)
    option = "--since" if since_ms > logged[1] else "--until"
    verdict = f"{option} leaves out every line: the logs run from {first} to {last} UTC."
    return structs.replace(report, health="unknown", verdict=verdict, first_at=None, last_at=None)
