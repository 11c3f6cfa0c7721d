"""Corrects the times in an update by its nodes' clocks, so that no fact is dated after it was read."""

from collections.abc import Mapping

from msgspec import structs

from quorumwatch.schemas.event import ClusterUpdate, Event
from quorumwatch.streams.facts.samples import reduced
from quorumwatch.streams.state.clock import CLOCK_SLACK_MS
from quorumwatch.streams.state.node_clock import Arrival, NodeClock


def newest_by_node(update: ClusterUpdate) -> dict[str, int]:
    newest = dict(update.heard)
    for event in update.events:
        if event.last_ms >= newest.setdefault(event.node, 0):
            newest[event.node] = event.last_ms
    return newest


def redated(
    update: ClusterUpdate, newest: dict[str, int], clocks: Mapping[str, NodeClock], arrival: Arrival
) -> ClusterUpdate:
    def correction_ms(node: str, log_ms: int) -> int:
        by_ms = clocks[node].correction_ms(log_ms, arrival) if node in clocks else 0
        return by_ms if log_ms - by_ms <= arrival.read_ms + CLOCK_SLACK_MS else log_ms - arrival.likely_ms

    events, newest_ms = update.events, max(newest.values(), default=0)
    if newest_ms > arrival.read_ms + CLOCK_SLACK_MS or any(clock.offset_ms for clock in clocks.values()):
        events = [_moved_back(event, correction_ms(event.node, event.last_ms)) for event in events]
    return structs.replace(
        update,
        events=events,
        heard={node: at_ms - correction_ms(node, at_ms) for node, at_ms in update.heard.items()},
        labels={name: (min(at_ms, arrival.read_ms), value) for name, (at_ms, value) in update.labels.items()},
    )


def _moved_back(event: Event, by_ms: int) -> Event:
    if not by_ms:
        return event
    samples = reduced((*values, at_ms - by_ms, digest) for *values, at_ms, digest in event.samples)
    return structs.replace(event, at_ms=event.at_ms - by_ms, last_ms=event.last_ms - by_ms, samples=samples)
