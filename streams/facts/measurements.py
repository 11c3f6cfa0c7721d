"""Read the facts of measured signals. They are many, so only the pages that a question needs are decoded."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from math import inf
from typing import Any

from quorumwatch.streams.facts.digest import Digest
from quorumwatch.streams.facts.index import Fact, in_full_order
from quorumwatch.streams.facts.pages import PAGE_MS
from quorumwatch.streams.facts.series import Point
from quorumwatch.streams.facts.store import FactStore
from quorumwatch.streams.signals.spec import SignalSpec

_MOST_LOOKED_UP = 16  # windows. The pages of more are found by passing over all keys


@dataclass(slots=True, frozen=True)
class Measurements:
    """A view of one etcd's bulk facts and long series. `digest` is that of all etcds.

    `memo` holds small results that several detectors share during one evaluation, and `scratch` large ones.
    """

    store: FactStore
    etcd: str = ""
    digest: Digest = field(default_factory=Digest)
    memo: dict[Hashable, Any] = field(default_factory=dict)
    scratch: dict[Hashable, Any] = field(default_factory=dict)

    def of(self, etcd: str) -> "Measurements":
        return Measurements(self.store, etcd, self.digest)

    def between(self, signal: SignalSpec, start_ms: float = -inf, end_ms: float = inf) -> list[Fact]:
        """The facts that overlap the span, in time order."""
        found = [
            fact
            for minute in self.windows(signal, start_ms, end_ms)
            for fact in self.page(signal, minute)
            if fact.last_ms >= start_ms and fact.at_ms <= end_ms
        ]
        return sorted(found, key=in_full_order)

    def pages(self, signal: SignalSpec, start_ms: float = -inf, end_ms: float = inf) -> Iterator[list[Fact]]:
        """The facts of each window that overlaps the span, the newest window first."""
        return (self.page(signal, minute) for minute in reversed(self.windows(signal, start_ms, end_ms)))

    def page(self, signal: SignalSpec, minute: int) -> list[Fact]:
        return [fact for fact in self.store.pages.facts((minute, signal.name)) if fact.etcd == self.etcd]

    def windows(self, signal: SignalSpec, start_ms: float, end_ms: float) -> list[int]:
        """The first minute of each window that overlaps the span and has a page of the signal, in order."""
        pages, window_ms, name = self.store.pages, self.store.window_ms, signal.name
        if end_ms - start_ms < _MOST_LOOKED_UP * window_ms:
            minutes = range(int(start_ms // window_ms * window_ms // PAGE_MS), int(end_ms // PAGE_MS) + 1)
            return [minute for minute in minutes[:: window_ms // PAGE_MS] if pages.length_of((minute, name))]
        keys = pages.between((start_ms - window_ms + 1) / PAGE_MS, (end_ms + 1) / PAGE_MS)
        return sorted(minute for minute, own in keys if own == name)

    @property
    def work(self) -> list[Fact]:
        """The etcd's part of `Digest.work`."""
        return [fact for fact in self.digest.work if fact.etcd == self.etcd]

    def series(self, signal: SignalSpec) -> list[Point]:
        return [point for point in self.store.series.points(signal) if point.etcd == self.etcd]
