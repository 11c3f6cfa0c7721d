"""One etcd's history, worked out from its facts."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from msgspec import structs

from quorumwatch.schemas.settings import Thresholds
from quorumwatch.streams.diagnosis.clocks import aligned, clock_offsets
from quorumwatch.streams.diagnosis.leaderless import Adrift, Leaderless, adrift_members, leaderless_times
from quorumwatch.streams.diagnosis.ledger import Term, elections, raft_groups
from quorumwatch.streams.diagnosis.lives import Lives
from quorumwatch.streams.diagnosis.outages import Outage, outages
from quorumwatch.streams.diagnosis.roster import Roster, removed_members
from quorumwatch.streams.facts.observed import Observed, Seen


@dataclass(slots=True)
class Story:
    """`etcd` is empty for the cluster's own. Times are lined up by `clock_offsets`."""

    etcd: str
    seen: Observed
    roster: Roster
    lives: Lives
    timeout_ms: int
    clock_offsets: dict[str, int]
    terms: list[Term]
    outages: list[Outage]
    adrift: list[Adrift]
    gaps: list[Leaderless]

    def outage_ms(self, term: Term) -> int:
        """What callers felt: followers miss a leader for about one election timeout before they act."""
        return term.gap_ms + (self.timeout_ms if term.kind == "unplanned" else 0)


def stories(seen: Observed, thresholds: Thresholds) -> list[Story]:
    """A client belongs to the etcd in its namespace, or else to the cluster's own."""
    etcds = {each.etcd for each in seen.all() if each.component == "etcd"}
    by_etcd: dict[str, list[Seen]] = defaultdict(list)
    for each in seen.all():
        if each.etcd and each.etcd not in etcds:
            each = structs.replace(each, etcd="")
        by_etcd[each.etcd].append(each)
    return [_story(etcd, Observed(sightings), thresholds) for etcd, sightings in sorted(by_etcd.items())]


def _story(etcd: str, seen: Observed, thresholds: Thresholds) -> Story:
    offsets = clock_offsets(seen)
    seen = aligned(seen, offsets)
    roster = Roster(seen)
    lives = Lives(seen, roster)
    groups = raft_groups(seen)
    terms = elections(seen, groups, lives)
    absences = outages(seen, roster, lives)
    adrift = adrift_members(seen, lives)
    gaps = leaderless_times(terms, adrift, absences, groups, _voters(seen, groups))
    timeout_ms = roster.election_timeout_ms or round(thresholds.election_timeout_seconds * 1000)
    return Story(etcd, seen, roster, lives, timeout_ms, offsets, terms, absences, adrift, gaps)


def _voters(seen: Observed, groups: dict[str, str]) -> dict[str, int]:
    """Each group's size. Logs seldom name every member, and nobody runs two, so it is at least three."""
    removed = removed_members(seen)
    sizes = Counter(group for member, group in groups.items() if member not in removed)
    return {group: max(3, sizes[group]) for group in groups.values()}
