"""Which log partitions sit out a fetch, so that a topic's backlog is read in step."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from aiokafka import TopicPartition

# Every partition is in one of any three fetches, which a watermark's round relies on, and so none starves.
_MOST_FETCHES_SKIPPED = 2
_RECENT_MS = 300_000  # newer records may still page, so they never wait


class _Place(NamedTuple):
    """The quartiles of the record times in a partition's last fetch. A few wrong clocks do not move them."""

    early_ms: int
    late_ms: int
    skipped: int = 0


class Alignment:
    """Holds back the partitions that are ahead of the slowest of their topic.

    Equal fetches take a smaller partition further in time, and facts are kept until the slowest has been read past
    them. Topics are not aligned with each other, so that one topic's history cannot delay another's alerts.
    """

    def __init__(self) -> None:
        self._held: dict[TopicPartition, _Place] = {}

    def held_back(self, batch_times: Mapping[TopicPartition, Sequence[int]], now_ms: int) -> set[TopicPartition]:
        """Takes a fetch's times for the partitions that have more to read, and returns those to skip in the next."""
        fetched = {partition: _place_of(times) for partition, times in batch_times.items()}
        slowest_ms: dict[str, int] = {}
        for partition, place in fetched.items():
            slowest_ms[partition.topic] = min(place.late_ms, slowest_ms.get(partition.topic, place.late_ms))
        self._held = {
            partition: place._replace(skipped=place.skipped + 1)
            for partition, place in (self._held | fetched).items()
            if place.skipped < _MOST_FETCHES_SKIPPED
            and place.early_ms > slowest_ms.get(partition.topic, place.early_ms)
            and place.late_ms < now_ms - _RECENT_MS
        }
        return set(self._held)


def _place_of(times: Sequence[int]) -> _Place:
    ordered, quarter = sorted(times), len(times) // 4
    return _Place(ordered[quarter], ordered[-1 - quarter])
