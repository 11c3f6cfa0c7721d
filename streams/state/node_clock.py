"""One node's clock, as the arrival of its lines shows it."""

from typing import NamedTuple

from msgspec import Struct, field

from quorumwatch.streams.durations import MINUTE_MS
from quorumwatch.streams.state.clock import CLOCK_SLACK_MS

# A node that stays further behind its cluster is taken to have a wrong clock. It is under an hour, the step of zones.
LONGEST_DELAY_MS = 50 * MINUTE_MS
_LASTING_MINUTES = 3
# Times that a node has shown before are from a clock that was set back, or are repeats, which keep a pace by chance.
_REPEATED_TIME_TOLERANCE = 1 / 8


class Arrival(NamedTuple):
    """When an update's lines reached Kafka, in wall time. The bounds are certain, and `likely_ms` lies between them."""

    earliest_ms: int
    """The watermark, or 0 if there is none yet."""
    likely_ms: int
    read_ms: int


class Pace(Struct, array_like=True):
    """The newest log time, with its wall time, in each of the last few minutes that brought a line."""

    marks: list[tuple[int, int]] = []

    @property
    def newest_ms(self) -> int:
        return self.marks[-1][0] if self.marks else 0

    @property
    def lag_ms(self) -> int:
        """How old the newest line seemed to be when it came."""
        return self.marks[-1][1] - self.marks[-1][0] if self.marks else 0

    def note(self, log_ms: int, wall_ms: int) -> bool:
        """Returns whether the log time has moved on."""
        last_log_ms, last_wall_ms = self.marks[-1] if self.marks else (0, 0)
        if wall_ms // MINUTE_MS != last_wall_ms // MINUTE_MS:
            earlier = self.marks[-_LASTING_MINUTES:] if log_ms >= last_log_ms else []
            self.marks = [*earlier, (log_ms, wall_ms)]
        elif log_ms > last_log_ms:
            self.marks[-1:] = [(log_ms, wall_ms)]
        return log_ms > last_log_ms

    def is_steady(self, tolerance: float = 1 / 2) -> bool:
        """Whether log time passes about as fast as wall time. In a replay or a backlog it runs far faster, or stops.

        The lines' lag may vary by `tolerance`, as a share of the time that the marks span.
        """
        if len(self.marks) < _LASTING_MINUTES:
            return False
        span_ms = self.marks[-1][1] - self.marks[0][1]
        lags = [wall_ms - log_ms for log_ms, wall_ms in self.marks]
        return span_ms >= 2 * MINUTE_MS and max(lags) - min(lags) <= span_ms * tolerance


class Streak(Struct, array_like=True):
    """A run of lines that came too late or too early: by how much, in how many separate minutes, and until when."""

    amount_ms: int = 0
    minutes: int = 0
    last_ms: int = 0

    def note(self, amount_ms: int, wall_ms: int) -> None:
        if wall_ms - self.last_ms >= MINUTE_MS:
            self.minutes, self.last_ms = self.minutes + 1, wall_ms
        # Each change of the amount revises an alert, so small ones are ignored.
        if abs(amount_ms - self.amount_ms) > self.amount_ms / 4:
            self.amount_ms = amount_ms

    @property
    def is_lasting(self) -> bool:
        return self.minutes >= _LASTING_MINUTES


class DriftReport(Struct, array_like=True):
    """The member on the node `writer` found its clock to be this far ahead of that of the raft id `peer`."""

    writer: str
    peer: str
    drift_ms: int


class NodeClock(Struct, array_like=True):
    """What is known of one node's clock. Times that it takes are the node's own."""

    pace: Pace = field(default_factory=Pace)
    arrived_ms: int = 0
    """The wall time at which the last new line arrived."""
    offset_ms: int = 0
    """What is taken from the node's times. It changes seldom, so that a repeated line gets the same time."""
    behind_ms: int = 0
    """How far its lines steadily trail the newest of the cluster."""
    late: Streak = field(default_factory=Streak)
    ahead: Streak = field(default_factory=Streak)
    went_back_from_ms: int = 0
    """The highest time, not in the future, after which a much older line came."""
    report: DriftReport | None = None
    """The report that its offset rests on, if a peer has measured it."""
    peers: list[str] = []
    """The raft ids whose drift this node has reported. None of them is its own."""

    @property
    def keeps_pace(self) -> bool:
        """Whether its lines come as they are written, whatever time they bear."""
        may_be_repeats = any(log_ms <= self.went_back_from_ms for log_ms, _ in self.pace.marks)
        return self.pace.is_steady(_REPEATED_TIME_TOLERANCE) if may_be_repeats else self.pace.is_steady()

    def observe(self, log_ms: int, arrival: Arrival, cluster_ms: int, most_lag_ms: float) -> None:
        """Takes the time of the node's newest line in an update, and the cluster's time at that moment."""
        if log_ms + CLOCK_SLACK_MS < self.pace.newest_ms <= arrival.read_ms:
            self.went_back_from_ms = max(self.went_back_from_ms, self.pace.newest_ms)
        if is_new := self.pace.note(log_ms, arrival.read_ms):
            self.arrived_ms = arrival.likely_ms
        if log_ms > arrival.read_ms + CLOCK_SLACK_MS:
            self._observe_future(log_ms, arrival)
            return
        if arrival.earliest_ms - log_ms >= most_lag_ms:
            self.late.note(arrival.earliest_ms - log_ms, arrival.read_ms)
        if is_new:  # an old line that comes again says nothing of the clock
            self._observe_past(log_ms, arrival, cluster_ms - log_ms)

    def correction_ms(self, log_ms: int, arrival: Arrival) -> int:
        """What to take from a time. Beside a fast clock, a node may have a right one: each program has its own zone."""
        is_right = self.offset_ms > 0 and log_ms <= (arrival.earliest_ms or arrival.likely_ms) + self.offset_ms // 2
        return 0 if is_right else self.offset_ms

    def drop_offset(self) -> None:
        self.offset_ms, self.behind_ms, self.report = 0, 0, None

    def end_streaks(self, before_ms: float) -> None:
        if self.late.last_ms < before_ms:
            self.late = Streak()
        if self.ahead.last_ms < before_ms:
            self.ahead, self.offset_ms = Streak(), min(0, self.offset_ms)

    @property
    def delay_ms(self) -> int:
        """How far its lines trail the cluster once they are corrected."""
        delay_ms = self.behind_ms + min(0, self.offset_ms)
        return delay_ms if delay_ms > CLOCK_SLACK_MS else 0

    @property
    def skew_ms(self) -> int:
        """Positive if the node is ahead of the worker, and negative if it is behind its cluster."""
        return max(0, self.offset_ms) or -self.behind_ms

    def _observe_future(self, log_ms: int, arrival: Arrival) -> None:
        lead_ms, corrected_ms = log_ms - arrival.likely_ms, log_ms - self.offset_ms
        earliest_ms = arrival.earliest_ms or arrival.likely_ms
        if not earliest_ms - CLOCK_SLACK_MS <= corrected_ms <= arrival.read_ms + CLOCK_SLACK_MS:
            self.offset_ms = lead_ms
        self.behind_ms, self.report = 0, None
        self.ahead.note(self.offset_ms, arrival.read_ms)

    def _observe_past(self, log_ms: int, arrival: Arrival, behind_ms: int) -> None:
        if self.offset_ms < 0 and log_ms - self.offset_ms > arrival.read_ms + CLOCK_SLACK_MS:
            self.drop_offset()  # its clock was set, or its shipper is catching up
        elif self.keeps_pace:
            self.behind_ms = behind_ms
            if self.report is None or self.delay_ms > LONGEST_DELAY_MS:
                self._guess_offset()
        elif self.offset_ms >= 0:
            self.behind_ms = min(self.behind_ms, behind_ms)
        if self.behind_ms <= CLOCK_SLACK_MS:
            self.behind_ms = 0

    def _guess_offset(self) -> None:
        if self.behind_ms <= LONGEST_DELAY_MS:
            self.offset_ms = max(0, self.offset_ms)
        elif abs(self.offset_ms + self.behind_ms) > CLOCK_SLACK_MS:
            self.offset_ms, self.report = -self.behind_ms, None
