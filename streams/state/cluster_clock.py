"""A cluster's clock: what time it is there, whether it is live, and how late or early its lines come.

`docs/time.md` has the rules as users see them.
"""

import math
from collections.abc import Collection

from msgspec import field

from quorumwatch.schemas.common import to_datetime
from quorumwatch.schemas.event import ClusterUpdate
from quorumwatch.schemas.live import LiveStatus
from quorumwatch.schemas.settings import Settings, Thresholds
from quorumwatch.streams.durations import DAY_MS
from quorumwatch.streams.judge.moment import ClockProblem, Moment
from quorumwatch.streams.state.clock import CLOCK_SLACK_MS, LogClock
from quorumwatch.streams.state.node_clock import Arrival, NodeClock, Pace, Streak
from quorumwatch.streams.state.peer_drift import follow_drift
from quorumwatch.streams.state.redating import newest_by_node, redated

_MOST_MEMBERS, _MOST_OTHER_NODES = 64, 6


class ClusterClock(LogClock):
    """The log clock of one cluster, with the clocks of its members and of a few other nodes. Stored by field name."""

    live: bool = False
    """Whether lines have ever come as they were written. It stays true, so that a later silence is noticed."""
    nodes: dict[str, NodeClock] = field(default_factory=dict)
    held_back_ms: int = 0
    """How far the clock waits for the node that is furthest behind."""
    judged: Pace = field(default_factory=Pace)
    """When new lines got this far, which is later than their arrival if the workers lag."""
    late: ClockProblem | None = None
    ahead: ClockProblem | None = None
    moved_ms: int = 0
    """A log time between the lines that a slow node wrote before its clock was corrected, and those after."""

    def arrival_of(self, update: ClusterUpdate, read_ms: int, read_to_ms: int | None) -> Arrival:
        """A record's own timestamp may come from a wrong clock, or from the line, so the watermark bounds it."""
        earliest_ms = min(read_ms, max(self.read_to_ms, read_to_ms or 0))
        return Arrival(earliest_ms, max(earliest_ms, min(update.record_ms or read_ms, read_ms)), read_ms)

    def corrected(
        self, update: ClusterUpdate, arrival: Arrival, members: Collection[str], thresholds: Thresholds
    ) -> ClusterUpdate:
        """Learns the nodes' clocks from an update, and gives it with the times of wrong clocks corrected."""
        newest = newest_by_node(update)
        were_moved = {node for node, clock in self.nodes.items() if clock.offset_ms < 0}
        before_ms = self.newest.log_ms + arrival.read_ms - self.newest.wall_ms if self.newest else 0
        cluster_ms = min(arrival.read_ms, max([before_ms, *newest.values()]))
        for node, log_ms in newest.items():
            self.nodes.setdefault(node, NodeClock()).observe(log_ms, arrival, cluster_ms, thresholds.lag_seconds * 1000)
            self.live = self.live or self.nodes[node].keeps_pace
        follow_drift(update.events, newest, self.nodes, members)
        for node, clock in self.nodes.items():
            if clock.offset_ms < 0 and node not in were_moved:
                self.moved_ms = clock.pace.newest_ms - clock.offset_ms - CLOCK_SLACK_MS // 2
        return redated(update, newest, self.nodes, arrival)

    def follow(self, update: ClusterUpdate, trusted_ms: int, arrival: Arrival, settings: Settings) -> None:
        """Takes a corrected update. `trusted_ms` is the newest log time that other lines support."""
        if self.newest and trusted_ms < self.newest.log_ms - DAY_MS:  # the first line was the wild one
            self.now_ms, self.newest, self.waiting, self.settled, self.live = 0, None, None, None, False
        times = [*update.heard.items(), *((event.node, event.last_ms) for event in update.events)]
        if not self.live:
            # A wild time in a replay has been moved to the present, and must not make the replay live.
            as_written = [(node, at_ms) for node, at_ms in times if self.nodes[node].offset_ms <= 0]
            times = as_written if as_written or self.newest else times
        log_ms = max((at_ms for _, at_ms in times if at_ms <= trusted_ms), default=None)
        if log_ms is None:
            return
        waited_ms = arrival.read_ms - arrival.likely_ms
        # A first start reads days of history. A cluster that ended long ago in it is a replay, and no news.
        came_fresh = arrival.likely_ms - log_ms < settings.thresholds.silent_seconds * 1000
        self.live |= came_fresh and waited_ms < settings.retention_seconds * 1000
        self.observe(log_ms, arrival.read_ms, waited_ms if self.live else 0)

    def tick(self, read_to_ms: int | None, wall_ms: int) -> None:
        """Moves the clock up to the watermark. Only a live cluster's goes back when its lines fall behind."""
        if self.newest and self.judged.newest_ms != self.newest.log_ms:
            self.judged.note(self.newest.log_ms, wall_ms)
        self.advance(read_to_ms or 0, self.held_back_ms, CLOCK_SLACK_MS if self.live else math.inf)

    def review(self, members: Collection[str], thresholds: Thresholds) -> Moment:
        """Brings what is known of the nodes up to date, and gives the moment at which to judge the cluster."""
        silent_since_ms = self.read_to_ms - thresholds.silent_seconds * 1000
        self._trim(members)
        for clock in self.nodes.values():
            clock.end_streaks(silent_since_ms)
        arriving = {node: clock for node, clock in self.nodes.items() if clock.arrived_ms > silent_since_ms}
        watched = {node: clock for node, clock in arriving.items() if self.live and (node in members or not members)}
        self.held_back_ms = max((each.delay_ms for each in watched.values()), default=0)
        self.advance(0, self.held_back_ms, CLOCK_SLACK_MS if self.live else math.inf)
        latest_ms = self.newest.log_ms if self.newest else 0
        self.late = _problem(self.late, {node: clock.late for node, clock in watched.items()}, latest_ms)
        self.ahead = _problem(self.ahead, {node: clock.ahead for node, clock in watched.items()}, latest_ms)
        return Moment(
            self.now_ms,
            latest_ms,
            self.live,
            arriving=frozenset(arriving),
            late=self.late,
            ahead=self.ahead,
            moved_ms=self.moved_ms,
        )

    def _trim(self, members: Collection[str]) -> None:
        """Keeps the members' clocks, and of the others those that are wrong or were last heard."""

        def worth(node: str) -> tuple[bool, bool, int]:
            clock = self.nodes[node]
            return node in members, clock.offset_ms != 0, clock.arrived_ms

        room = min(len(members), _MOST_MEMBERS) + _MOST_OTHER_NODES
        if len(self.nodes) > room:
            self.nodes = {node: self.nodes[node] for node in sorted(self.nodes, key=worth, reverse=True)[:room]}

    def status(self, wall_ms: int, thresholds: Thresholds) -> LiveStatus:
        if self.newest is None:
            return LiveStatus()
        keeps_up = wall_ms - max(self.read_to_ms, self.newest.log_ms) < thresholds.silent_seconds * 1000
        arrived_ms = max([self.newest.arrived_ms, *(clock.arrived_ms for clock in self.nodes.values())])
        lags = [max(0, judged_ms - log_ms) / 1000 for log_ms, judged_ms in self.judged.marks]
        return LiveStatus(
            current=self.live and (keeps_up or self.judged.is_steady()),
            last_arrival_at=to_datetime(arrived_ms),
            lag_seconds=lags[-1] if lags else None,
            skew_seconds={node or "unknown": each.skew_ms / 1000 for node, each in self.nodes.items() if each.skew_ms},
        )


def _problem(before: ClockProblem | None, streaks: dict[str, Streak], now_ms: int) -> ClockProblem | None:
    by_node = {node: streak.amount_ms for node, streak in streaks.items() if streak.is_lasting}
    return ClockProblem(before.since_ms if before else now_ms, by_node) if by_node else None
