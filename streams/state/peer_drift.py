"""Tells a member's slow clock from a slow shipper, by the drift that its peers report.

A report names the peer by its raft id, which no line of that peer's node need show. So the node is found by its lag.
"""

from collections.abc import Collection, Iterable, Mapping

from quorumwatch.schemas.event import Event
from quorumwatch.streams.signals.connections import CLOCK_DRIFT
from quorumwatch.streams.state.clock import CLOCK_SLACK_MS
from quorumwatch.streams.state.node_clock import DriftReport, NodeClock

_MOST_PEERS = 8


def follow_drift(
    events: list[Event], heard: Iterable[str], clocks: Mapping[str, NodeClock], members: Collection[str]
) -> None:
    """Begins and ends corrections. `clocks` have observed the update that brought these events and nodes' lines."""
    for node in heard:
        _drop_ended_drift(clocks[node], clocks)
    for event in events:
        if event.signal == CLOCK_DRIFT.name:
            _apply_drift(event, clocks, members)


def _apply_drift(event: Event, clocks: Mapping[str, NodeClock], members: Collection[str]) -> None:
    """Corrects the clock of each member whose lines trail those of a report's writer by the reported drift."""
    writer, peer = clocks[event.node], event.fields.get("peer", "")
    if peer not in writer.peers:
        writer.peers = [*writer.peers, peer][-_MOST_PEERS:]
    if writer.report and writer.report.peer == peer:  # it was taken for that peer, but its shipper is behind
        writer.drop_offset()
    offset_ms, tolerance_ms = writer.offset_ms - event.took_ms, min(CLOCK_SLACK_MS, event.took_ms / 4)
    if offset_ms >= -CLOCK_SLACK_MS:
        return
    for node, clock in clocks.items():
        trails_by_the_drift = abs(clock.pace.lag_ms - writer.pace.lag_ms - event.took_ms) <= tolerance_ms
        is_news = clock.report is None or abs(offset_ms - clock.offset_ms) > CLOCK_SLACK_MS
        if trails_by_the_drift and is_news and clock.keeps_pace and node in members and peer not in clock.peers:
            clock.offset_ms, clock.report = offset_ms, DriftReport(event.node, peer, event.took_ms)


def _drop_ended_drift(clock: NodeClock, clocks: Mapping[str, NodeClock]) -> None:
    """Ends a correction once the lines trail by less. A lack of reports does not: no probe works in an outage."""
    if clock.report and (writer := clocks.get(clock.report.writer)) and writer.keeps_pace:
        trails_ms = clock.pace.lag_ms - writer.pace.lag_ms
        if trails_ms < clock.report.drift_ms - CLOCK_SLACK_MS:
            clock.drop_offset()
