"""Lines up the times of nodes whose clocks disagree, using elections as shared moments."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median_low
from typing import NamedTuple

from msgspec import structs

from quorumwatch.streams.facts.index import Fact, FactIndex
from quorumwatch.streams.facts.sequences import between, runs
from quorumwatch.streams.gaps import split_at_gaps
from quorumwatch.streams.signals.connections import CLOCK_DRIFT
from quorumwatch.streams.signals.raft import BECAME_LEADER, LEADER_LOST, LEADER_SEEN

_PROMPT_MS = 1500
_TOLERATED_MS = 2000  # whole-second timestamps alone differ by one
_DRIFT_HOLDS_MS = 900_000
_OFFSET_HOLDS_MS = 3_600_000
_ZONE_MS = 1_800_000
_END_OF_TIME_MS = 2**62


class Offset(NamedTuple):
    """How far a node's clock was from the others' in a span of its own time."""

    since_ms: int
    until_ms: int
    by_ms: int


@dataclass(slots=True, frozen=True)
class ClockOffsets:
    """Each node's offsets, where they are large enough to matter. A clock may be set, so each holds for a span."""

    by_node: dict[str, list[Offset]]

    def of(self, fact: Fact) -> int:
        spans = self.by_node.get(fact.node, ())
        return next((each.by_ms for each in spans if each.since_ms <= fact.at_ms < each.until_ms), 0)

    @property
    def all_ms(self) -> list[int]:
        return [each.by_ms for spans in self.by_node.values() for each in spans]

    @property
    def widest_ms(self) -> int:
        return max(map(abs, self.all_ms), default=0) if self.by_node else 0


def clock_offsets(facts: FactIndex, moved_ms: int) -> ClockOffsets:
    """At `moved_ms` a worker began to move a slow node's lines, so no offset holds across it."""
    by_node: dict[str, list[Offset]] = defaultdict(list)
    for since_ms, until_ms in ((0, moved_ms), (moved_ms, _END_OF_TIME_MS)) if moved_ms else ((0, _END_OF_TIME_MS),):
        part = facts
        if moved_ms:
            telling = facts.of(BECAME_LEADER, LEADER_LOST, LEADER_SEEN, CLOCK_DRIFT)
            part = FactIndex(each for each in telling if since_ms <= each.at_ms < until_ms)
        moments = sorted(_shared_moments(part), key=lambda times: min(times.values()))
        for run in split_at_gaps(moments, lambda times: (min(times.values()),) * 2, 2 * _OFFSET_HOLDS_MS):
            for node, by_ms in _offsets(part, run).items():
                first_ms, last_ms = _span_of(part, by_ms, [times[node] for times in run if node in times])
                by_node[node].append(Offset(max(since_ms, first_ms), min(until_ms, last_ms), by_ms))
    return ClockOffsets(dict(by_node))


def _span_of(facts: FactIndex, by_ms: int, times: list[int]) -> tuple[int, int]:
    """An offset holds near the elections that show it, and while peers report a drift. A time zone always holds."""
    if abs(by_ms) >= _ZONE_MS // 2 and abs(by_ms - round(by_ms / _ZONE_MS) * _ZONE_MS) < _TOLERATED_MS:
        return 0, _END_OF_TIME_MS
    first_ms, last_ms = min(times) - _OFFSET_HOLDS_MS, max(times) + _OFFSET_HOLDS_MS
    for run in runs(facts[CLOCK_DRIFT], _DRIFT_HOLDS_MS):
        if run[0].at_ms <= last_ms and run[-1].last_ms >= first_ms:
            first_ms, last_ms = min(first_ms, run[0].at_ms), max(last_ms, run[-1].last_ms + abs(by_ms))
    return first_ms, last_ms


def _offsets(facts: FactIndex, moments: list[dict[str, int]]) -> dict[str, int]:
    nodes = sorted({node for times in moments for node in times})
    reference = max(nodes, key=lambda node: sum(node in times for times in moments))
    offsets = {}
    for node in nodes:
        if differences := [times[node] - times[reference] for times in moments if {node, reference} <= times.keys()]:
            offsets[node] = median_low(differences)
    usual = median_low(offsets.values())
    large = {node: offset - usual for node, offset in offsets.items() if abs(offset - usual) >= _TOLERATED_MS}
    return {node: offset for node, offset in large.items() if not _merely_late(facts, node, offset, large)}


def _merely_late(facts: FactIndex, node: str, offset: int, offsets: dict[str, int]) -> bool:
    """A member that was held up once looks like a fast clock, until it would have known another winner too early."""
    won = {(each.term, each.get("writer")): each for each in facts[BECAME_LEADER] if each.node != node}
    leads = (
        each.at_ms - win.at_ms + offsets.get(win.node, 0)
        for each in facts[LEADER_SEEN]
        if each.node == node and (win := won.get((each.term, each.get("leader"))))
    )
    return offset > 0 and any(abs(lead) < _TOLERATED_MS <= offset - lead for lead in leads)


def aligned(facts: FactIndex, offsets: ClockOffsets) -> FactIndex:
    if not offsets.widest_ms:
        return facts
    return FactIndex(moved(each, offsets) for each in facts.all())


def moved(fact: Fact, offsets: ClockOffsets) -> Fact:
    offset = offsets.of(fact)
    return structs.replace(fact, at_ms=fact.at_ms - offset, last_ms=fact.last_ms - offset) if offset else fact


def _shared_moments(facts: FactIndex) -> list[dict[str, int]]:
    """For each election, its time by the clock of each node that took part.

    A follower took part if a vote request cost it its leader, and it had another at once.
    The old leader is left out: if it was frozen, it does the same when it wakes.
    """
    voted = {(each.get("writer"), each.term): each for each in facts[LEADER_LOST]}
    sightings: dict[tuple[int, str], set[tuple[str, int]]] = defaultdict(set)
    for each in facts[BECAME_LEADER]:
        sightings[each.term, each.get("writer")].add((each.node, each.at_ms))
    for each in _sightings_that_fit_a_drift(facts):
        sightings[each.term, each.get("leader")].add((each.node, each.at_ms))
    for each in facts[LEADER_SEEN]:
        writer, leader = each.get("writer"), each.get("leader")
        lost = voted.get((writer, each.term))
        if lost and 0 <= each.at_ms - lost.at_ms <= _PROMPT_MS and len({writer, leader, lost.get("leader")}) == 3:
            sightings[each.term, leader].add((each.node, each.at_ms))
    # A node that is there twice saw the term twice, in two lives of the cluster.
    return [times for pairs in sightings.values() if len(times := dict(pairs)) == len(pairs) > 1 and "" not in times]


def _sightings_that_fit_a_drift(facts: FactIndex) -> Iterator[Fact]:
    """After an outage no follower has a leader to lose. One took part if it is off from the winner by a reported drift.

    It takes a third member, on the winner's time or off by a drift too, to tell whose clock is the odd one.
    """
    if not facts[CLOCK_DRIFT]:
        return
    seen: dict[tuple[int, str], list[Fact]] = defaultdict(list)
    for each in facts[LEADER_SEEN]:
        seen[each.term, each.get("leader")].append(each)
    for win in facts[BECAME_LEADER]:
        others = [each for each in seen[win.term, win.get("writer")] if each.node != win.node]
        on_time = [each for each in others if abs(each.at_ms - win.at_ms) < _TOLERATED_MS]
        off = [each for each in others if each not in on_time and _differ_by_a_drift(each, win, facts[CLOCK_DRIFT])]
        if off and len(off) + len(on_time) > 1:
            yield from off + on_time


def _differ_by_a_drift(one: Fact, other: Fact, reports: list[Fact]) -> bool:
    """Only the member whose clock is ahead reports a drift, so it is the one whose line bears the later time."""
    behind, ahead = sorted((one, other), key=lambda each: each.at_ms)
    apart_ms = ahead.at_ms - behind.at_ms
    return any(
        each.node == ahead.node and abs(apart_ms - each.took_ms) <= min(_TOLERATED_MS, each.took_ms / 4)
        for each in between(reports, ahead.at_ms - _DRIFT_HOLDS_MS, ahead.at_ms + _DRIFT_HOLDS_MS)
    )
