"""Expiry of a cluster's old facts, windows and nodes. The horizon is the log time before which nothing is kept."""

from collections.abc import Iterable
from typing import NamedTuple

from quorumwatch.schemas.alert import Alert
from quorumwatch.schemas.common import to_ms
from quorumwatch.schemas.settings import Settings
from quorumwatch.streams.durations import HOUR_MS, MINUTE_MS
from quorumwatch.streams.engine import evaluate
from quorumwatch.streams.facts.pages import PAGE_MS
from quorumwatch.streams.facts.remnants import Remnants
from quorumwatch.streams.judge.moment import Moment
from quorumwatch.streams.output.alerts.long_lived import Published
from quorumwatch.streams.output.alerts.registry import ALERT_KINDS
from quorumwatch.streams.state.counters import retire_windows
from quorumwatch.streams.state.storage import ClusterState

_EXPIRY_STEP_MS = 10 * MINUTE_MS
_BACKFILL_MS = HOUR_MS  # a new cluster's old logs may come file by file: nothing expires for this long
_RUN_UP_MS = MINUTE_MS
_RESTS_ON_PAGES = {kind.name for kind in ALERT_KINDS if kind.cached and not kind.from_series}
_END_OF_TIME_MS = 2**62


class _Span(NamedTuple):
    """The time that an alert rests on."""

    start_ms: int
    resolves_ms: int
    is_firing: bool


class Retention:
    """Decides how long one cluster's facts are kept.

    Facts outlive the retention while a backlog is read, in the cluster's first hour, and while an alert needs them.
    Those are its `spare_bytes`. When a worker has too many, it is `short_of_memory`, and they go too.
    """

    def __init__(self, settings: Settings) -> None:
        self.spare_bytes = 0
        self.short_of_memory = False
        self._retention_ms, self._window_ms = settings.retention_seconds * 1000, settings.window_seconds * 1000
        self._oldest_by_round: dict[int, int] = {}
        self._settings, self._spans = settings, list[_Span]()
        self._judged_ms = self._refused_ms = 0

    def note_reading(self, times: Iterable[int], horizon_ms: int, round_: int) -> None:
        """Takes the times of new lines in a round of reading, to follow the slowest of their partitions."""
        if usable := [at_ms for at_ms in times if at_ms >= horizon_ms]:
            oldest = self._oldest_by_round
            oldest[round_] = min(oldest.get(round_, usable[0]), *usable)
            self._oldest_by_round = dict(sorted(oldest.items())[-2:])

    def earliest_now_ms(self, state: ClusterState) -> int:
        """The least time at which to judge the cluster: alerts must have had their end before their facts go."""
        reading_ms = min(self._oldest_by_round.values(), default=0) if self.short_of_memory else 0
        return max(state.head.meta.horizon_ms, reading_ms - self._retention_ms)

    def note_judged(self, state: ClusterState, alerts: list[Alert], now_ms: int) -> None:
        """Takes the result of a step. The next may expire what this one has published."""
        pages, newest = state.facts.pages, state.head.clock.newest
        self._judged_ms = now_ms
        self._spans = [
            _Span(to_ms(alert.started_at) - _RUN_UP_MS, to_ms(alert.resolves_at), alert.status == "firing")
            for alert in alerts
            if alert.kind in _RESTS_ON_PAGES
        ]
        usual = ((newest.log_ms if newest else 0) - self._retention_ms - 2 * _EXPIRY_STEP_MS) / PAGE_MS
        self.spare_bytes = sum(pages.size_of(key) for key in pages.between(end_minute=usual))

    def expire_facts(self, state: ClusterState, wall_ms: int, moment: Moment) -> Published:
        """Moves the horizon, but not past lines that are still to be judged. Gives the alerts that began before it.

        It passes through a firing alert if that stays the same with remnants in the place of its first pages. If not,
        it waits until memory runs short. Then only a sample of the facts stays, and the alert's counts are carried on.
        """
        facts, current_ms, alerts = state.facts, state.head.meta.horizon_ms, []
        unjudged_ms = min((minute * PAGE_MS for minute, _ in facts.touched), default=_END_OF_TIME_MS)
        needed_ms = min(facts.horizon_that_fits(), unjudged_ms) if self._judged_ms else 0
        due_ms, least_ms = self._due_ms(state, wall_ms, unjudged_ms)
        ended = [span for span in self._spans if span.start_ms >= least_ms and not span.is_firing]
        whole = [span for span in self._spans if span.start_ms >= max(least_ms, facts.whole_since_ms - _RUN_UP_MS)]
        wanted_ms, forced_ms = (max(needed_ms, self._held_ms(due_ms, spans)) for spans in (ended, ended + whole))
        if forced_ms > current_ms or wanted_ms >= max(current_ms, self._refused_ms) + _EXPIRY_STEP_MS:
            if self._first_cut_ms(wanted_ms) < wanted_ms:
                published = state.revisions.published(current_ms)
                alerts = evaluate(state.name, facts, self._settings, moment, published=published).alerts
            remnants = self._whole_remnants(state, wanted_ms, moment, alerts)
            if remnants is None:
                remnants, self._refused_ms = facts.sampled_remnants(self._first_cut_ms(forced_ms), forced_ms), wanted_ms
            if needed_ms > current_ms:
                facts.count_as_expired_early(min(needed_ms, remnants.whole_since_ms or needed_ms))
            facts.expire(remnants)
        return state.revisions.published(state.head.meta.horizon_ms, alerts)

    def _due_ms(self, state: ClusterState, wall_ms: int, unjudged_ms: int) -> tuple[int, int]:
        """The horizon that the retention asks for, or 0, and the earliest start of an alert that may hold it back."""
        head = state.head
        horizon_ms, least_ms = head.clock.now_ms - self._retention_ms, 0
        if self.short_of_memory:
            horizon_ms = max(horizon_ms, self.earliest_now_ms(state))
            least_ms = horizon_ms - self._retention_ms
        elif wall_ms - head.first_wall_ms < min(self._retention_ms, _BACKFILL_MS):
            return 0, 0
        horizon_ms = min(horizon_ms, self._judged_ms, unjudged_ms)
        is_due = horizon_ms - head.meta.horizon_ms >= _EXPIRY_STEP_MS
        return horizon_ms - horizon_ms % self._window_ms if is_due else 0, least_ms

    def _held_ms(self, horizon_ms: int, spans: list[_Span]) -> int:
        """The latest horizon up to this one that is within none of the spans."""
        for span in sorted(spans, reverse=True):
            if span.start_ms < horizon_ms <= span.resolves_ms:
                horizon_ms = span.start_ms - span.start_ms % self._window_ms
        return horizon_ms

    def _first_cut_ms(self, horizon_ms: int) -> int:
        """The start of the first alert that the horizon would pass through or, if there is none, the horizon."""
        cut = (span.start_ms for span in self._spans if span.start_ms < horizon_ms <= span.resolves_ms)
        return min(cut, default=horizon_ms)

    def _whole_remnants(
        self, state: ClusterState, horizon_ms: int, moment: Moment, alerts: list[Alert]
    ) -> Remnants | None:
        """The remnants for this horizon, if the alerts that reach past it are found from them exactly as they are."""
        facts, since_ms = state.facts, self._first_cut_ms(horizon_ms)
        if since_ms == horizon_ms:
            return Remnants(horizon_ms=horizon_ms)
        if since_ms + _RUN_UP_MS < facts.whole_since_ms or not (remnants := facts.whole_remnants(since_ms, horizon_ms)):
            return None
        before, after = (
            [each for each in found if each.kind in _RESTS_ON_PAGES and to_ms(each.resolves_at) >= horizon_ms]
            for found in (alerts, evaluate(state.name, facts.preview(remnants), self._settings, moment).alerts)
        )
        return remnants if before == after else None


def expire_windows(state: ClusterState) -> None:
    """Moves the windows before the horizon into the counters, and drops the links of alerts that are gone."""
    head = state.head
    if expired := state.revisions.drop_windows_before(head.meta.horizon_ms, head.window_seconds * 1000):
        retire_windows(head, expired)
        head.fleet_links = {id_: link for id_, link in head.fleet_links.items() if id_ in state.revisions.alerts}


def expire_nodes(state: ClusterState, forget_ms: float) -> None:
    """Forgets the nodes that have been silent for `forget_ms`."""
    clock = state.head.clock
    for node, heard_ms in list(state.head.meta.heard.items()):
        arrived_ms = clock.nodes[node].arrived_ms if clock.live and node in clock.nodes else 0
        if min(clock.now_ms - heard_ms, clock.read_to_ms - arrived_ms) > forget_ms:
            state.facts.forget_node(node)
