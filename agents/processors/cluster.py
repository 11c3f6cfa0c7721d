"""The cluster processor: from events to each cluster's alerts, summaries and view."""

import logging
from collections import deque
from collections.abc import AsyncIterator
from functools import partial
from itertools import chain, zip_longest

from msgspec import structs

from quorumwatch.agents.kafka import topics
from quorumwatch.agents.processors.base import Processor, Step, guarded
from quorumwatch.agents.processors.pacing import (
    BACKLOG_COMMIT,
    LIVE_COMMIT,
    REPLAY_COMMIT,
    STEP_LENGTH,
    ClusterPacing,
    Interval,
    Pause,
)
from quorumwatch.agents.processors.records import decode
from quorumwatch.agents.yielding import TimeSlice
from quorumwatch.schemas.alert import Alert
from quorumwatch.schemas.common import to_datetime
from quorumwatch.schemas.event import ClusterUpdate, EventBatch, Tick
from quorumwatch.schemas.report import View
from quorumwatch.streams.state.clock import in_backlog
from quorumwatch.streams.state.cluster import ClusterTracker
from quorumwatch.streams.state.partition import Clusters, partition_of
from quorumwatch.streams.state.rows import Output, Rows

log = logging.getLogger(__name__)

_FLEET_TICK_SECONDS = 2.0
_MOST_ROWS = 2000  # in one step, so that a backlog's output is never all in memory
_LIMIT_VIEW = "\nlimit\n"  # no cluster's name holds a newline


class ClusterProcessor(Processor):
    """Holds the clusters of one partition of the events topic."""

    source, changelog = topics.EVENTS, topics.CHANGELOG

    def load(self, rows: dict[str, bytes], revision_floor: int) -> None:
        self._start_afresh(revision_floor)
        self.clusters.load(rows, self.clock.wall_ms())

    async def restore(self, rows: dict[str, bytes], revision_floor: int) -> None:
        self._start_afresh(revision_floor)
        time_slice = TimeSlice()
        for _ in self.clusters.loading(rows, self.clock.wall_ms()):
            await time_slice.yield_if_due()

    def _start_afresh(self, revision_floor: int) -> None:
        context = self._context
        self.clusters = Clusters(context.settings, context.inventory, self.index, context.partitions, revision_floor)
        self._pacing, self._fleet_ticks = ClusterPacing(), Interval(_FLEET_TICK_SECONDS)
        self._unstored: set[ClusterTracker] = set()
        self._troubled: set[ClusterTracker] = set()
        self._limit_views: dict[str, View | None] = {}

    def republish(self) -> None:
        self.clusters.republish()

    def owns(self, alert: Alert) -> bool:
        return bool(alert.cluster) and partition_of(alert.cluster or "", self._context.partitions) == self.index

    def inherit(self, alert: Alert, first_id: str) -> None:
        if tracker := self.clusters.trackers.get(alert.cluster or ""):
            tracker.inherit(alert, first_id)

    def add(self, value: bytes) -> None:
        if not (batch := decode(value, EventBatch, self._context)):
            return
        # One update at a time, so that an error costs no other cluster its news.
        for update in _joined(batch.updates):
            with guarded(self._context, f"add news of the cluster {update.cluster!r}"):
                self.clusters.add(EventBatch(sent_ms=batch.sent_ms, updates=[update]))
        with guarded(self._context, "add a tick or the fleet's links"):
            self.clusters.add(structs.replace(batch, updates=[]))
        self._context.drops.update(self.clusters.reached)
        self.clusters.reached.clear()
        for reason in batch.limits if self.index == 0 else ():
            self._limit_views[f"{_LIMIT_VIEW}{reason}"] = View(limits={reason: to_datetime(batch.sent_ms)})

    async def steps(self, everything: bool) -> AsyncIterator[Step]:
        clock, pacing, clusters = self.clock, self._pacing, self.clusters
        read_to_ms, waiting_rows = clusters.watermark.read_to_ms, list(clusters.take_waiting_rows().items())
        pacing.begin(clock.seconds(), everything)
        due = dict.fromkeys([*self._pressing(), *clusters.due(clock.wall_ms(), pacing.with_counts)])
        self._unstored = {tracker for tracker in clusters.trackers.values() if tracker.has_news}
        left = deque(tracker for tracker in due if not pacing.is_paused(tracker.name, clock.seconds()))
        while left:
            yield await self._step_some(left)
        for start in range(0, len(waiting_rows), _MOST_ROWS):
            yield Step(Output(rows=dict(waiting_rows[start : start + _MOST_ROWS])))
        if views := self._limit_views:
            self._limit_views = {}
            yield Step(Output(views=views))
        if self.settled or pacing.is_overdue:
            pacing.judged(self.settled)
            if self._fleet_ticks.take(clock.seconds()):
                yield Step(Output(), tick=Tick(str(self.index), 1, self._context.partitions, read_to_ms))

    async def pressing_step(self) -> Step | None:
        pressing, now = self._pressing(), self.clock.seconds()
        left = deque(tracker for tracker in pressing if not self._pacing.is_paused(tracker.name, now))
        return await self._step_some(left) if left else None

    def _pressing(self) -> list[ClusterTracker]:
        """The longest wait comes first. Names that were heard once get every other place, so neither kind starves."""
        pressing = self.clusters.pressing(self.clock.wall_ms())
        self._troubled = set(pressing)
        pressing.sort(key=lambda each: self._context.turns.last(each.name))
        known, new = ([each for each in pressing if each.heard_once == once] for once in (False, True))
        return [each for each in chain.from_iterable(zip_longest(known, new)) if each]

    async def _step_some(self, left: deque[ClusterTracker]) -> Step:
        """Steps the first few of these trackers, so that their alerts do not wait for the rest."""
        output, stepped, time_slice = Output(), [], TimeSlice()
        deadline = self.clock.seconds() + STEP_LENGTH.after(self.kafka_seconds)
        while left and len(output.rows) < _MOST_ROWS and self.clock.seconds() < deadline:
            self._unstored.discard(tracker := left.popleft())
            if not tracker.gone:  # a pressing step may have come first
                self._evaluate(tracker, self.clock.wall_ms(), output)
                stepped.append(tracker)
            await time_slice.yield_if_due()
        return Step(output, partial(_confirm, stepped))

    @property
    def settled(self) -> bool:
        return not self._unstored

    @property
    def in_backlog(self) -> bool:
        return in_backlog(self.clusters.watermark.read_to_ms, self.clock.wall_ms())

    @property
    def commit_pause(self) -> Pause:
        if not self.in_backlog:
            return LIVE_COMMIT
        return BACKLOG_COMMIT if any(each.is_live for each in self.clusters.trackers.values()) else REPLAY_COMMIT

    def _evaluate(self, tracker: ClusterTracker, now_ms: int, output: Output) -> None:
        clock = self.clock
        began = clock.cpu_seconds()
        try:
            self.clusters.step(tracker, now_ms, output)
        except Exception:
            log.exception("Could not evaluate the cluster %r", tracker.name)
            self._context.drops["internal_error"] += 1
            tracker.store_facts(output)
        now, cost = clock.seconds(), clock.cpu_seconds() - began
        rivals = self._context.turns.take(tracker.name, now) if tracker in self._troubled else 0
        self._pacing.stepped(tracker.name, now, cost, rivals, is_live=tracker.is_live and not self.in_backlog)


def _joined(updates: list[ClusterUpdate]) -> list[ClusterUpdate]:
    """Joins the parts into which ingest cut an update, since each would write the same pages again."""
    joined: list[ClusterUpdate] = []
    for update in updates:
        if (
            joined
            and joined[-1].cluster == update.cluster
            and structs.replace(joined[-1], events=update.events) == update
        ):
            joined[-1].events = joined[-1].events + update.events
        else:
            joined.append(update)
    return joined


def _confirm(trackers: list[ClusterTracker]) -> Rows:
    return {key: value for tracker in trackers for key, value in tracker.confirm().items()}
