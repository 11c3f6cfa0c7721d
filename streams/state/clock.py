"""The watermark, which says how far the input has been read, and the log clock that it drives."""

import math

from msgspec import Struct

from quorumwatch.schemas.event import Tick

CLOCK_SLACK_MS = 60_000  # clocks that differ by less are taken to agree
_TICKS_IN_A_ROUND = 3
_BACKLOG_MS = 5000


def in_backlog(read_to_ms: int | None, wall_ms: int) -> bool:
    """Whether the watermark is so far behind that more input is sure to be waiting."""
    return wall_ms - (read_to_ms or 0) > _BACKLOG_MS


class Watermark:
    """How far all readers have got. All that was in Kafka by the wall time `read_to_ms` has arrived here.

    `round` counts the spans of time in which every reader has sent on several fetches, and so some of each partition.
    """

    def __init__(self, fresh_ms: int) -> None:
        self.read_to_ms: int | None = None
        self.round = 0
        self._fresh_ms = fresh_ms
        self._round_began_ms = self._ticks_in_round = 0
        self._ticks: dict[str, tuple[int, Tick]] = {}

    def add(self, tick: Tick, sent_ms: int) -> None:
        self._ticks[tick.reader] = sent_ms, tick
        self._ticks = {reader: timed for reader, timed in self._ticks.items() if sent_ms - timed[0] <= self._fresh_ms}
        self._ticks_in_round += 1
        if (
            self._ticks_in_round >= _TICKS_IN_A_ROUND * len(self._ticks)
            and sent_ms - self._round_began_ms >= self._fresh_ms
        ):
            self.round, self._round_began_ms, self._ticks_in_round = self.round + 1, sent_ms, 0
        owners = [each for _, each in self._ticks.values() if each.owned]
        times = [each.read_to_ms for each in owners if each.read_to_ms is not None]
        # While a partition has no reader, nobody knows what waits in it.
        if owners and len(times) == len(owners) and sum(each.owned for each in owners) >= tick.total:
            self.read_to_ms = max(min(times), self.read_to_ms or 0)


class Anchor(Struct, frozen=True, array_like=True):
    """A log time, the wall time at which it was read, and how long it had waited in Kafka by then."""

    log_ms: int
    wall_ms: int
    waited_ms: int = 0

    @property
    def arrived_ms(self) -> int:
        return self.wall_ms - self.waited_ms


class LogClock(Struct):
    """The time of a stream of lines: its newest line, plus the wall time since that line arrived.

    A line moves the clock only once the watermark has passed the moment at which it was read.
    So a backlog stops the clock, and quiet does not. The clock is never ahead of the watermark.
    """

    now_ms: int = 0
    newest: Anchor | None = None
    waiting: Anchor | None = None
    settled: Anchor | None = None
    read_to_ms: int = 0

    def observe(self, log_ms: int, wall_ms: int, waited_ms: int = 0) -> None:
        """Takes the time of a line that has been read."""
        log_ms = min(log_ms, wall_ms)
        if self.newest is None or log_ms > self.newest.log_ms:
            self.newest = Anchor(log_ms, wall_ms, min(waited_ms, wall_ms - log_ms))
            self.waiting = self.waiting or self.newest

    def advance(self, read_to_ms: int, held_back_ms: int = 0, jitter_ms: float = math.inf) -> None:
        """Moves the clock up to the watermark. If lines come later than they did, by over `jitter_ms`, it goes back."""
        self.read_to_ms = max(self.read_to_ms, read_to_ms)
        while self.waiting and self.waiting.wall_ms <= self.read_to_ms:
            self.settled, self.waiting = self.waiting, None if self.waiting == self.newest else self.newest
        if self.settled:
            now_ms = self.settled.log_ms + self.read_to_ms - self.settled.arrived_ms - held_back_ms
            if not self.now_ms - jitter_ms <= now_ms <= self.now_ms:
                self.now_ms = now_ms
