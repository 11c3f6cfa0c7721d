"""The cluster processor: from events to each cluster's alerts, summaries and view."""

import logging
from collections.abc import AsyncIterator
from functools import partial

from msgspec import structs

from quorumwatch.agents.kafka import topics
from quorumwatch.agents.processors.base import Processor, Step, guarded
from quorumwatch.agents.processors.pacing import (
    BACKLOG_COMMIT,
    LIVE_COMMIT,
    REPLAY_COMMIT,
    ClusterPacing,
    Interval,
    Pause,
)
from quorumwatch.agents.processors.records import decode
from quorumwatch.agents.yielding import TimeSlice
from quorumwatch.schemas.alert import Alert
from quorumwatch.schemas.event import EventBatch, Tick
from quorumwatch.streams.state.clock import in_backlog
from quorumwatch.streams.state.cluster import ClusterTracker
from quorumwatch.streams.state.partition import Clusters, partition_of
from quorumwatch.streams.state.rows import Output, Rows

log = logging.getLogger(__name__)

_FLEET_TICK_SECONDS = 2.0
_MOST_ROWS = 5000  # in one step, so that a backlog's output is never all in memory


class ClusterProcessor(Processor):
    """Holds the clusters of one partition of the events topic."""

    source, changelog = topics.EVENTS, topics.CHANGELOG

    def load(self, rows: dict[str, bytes], revision_floor: int) -> None:
        context = self._context
        self.clusters = Clusters(context.settings, context.inventory, self.index, context.partitions, revision_floor)
        self.clusters.load(rows, self.clock.wall_ms())
        self._pacing, self._fleet_ticks = ClusterPacing(), Interval(_FLEET_TICK_SECONDS)

    def republish(self) -> None:
        self.clusters.republish()

    def owns(self, alert: Alert) -> bool:
        return bool(alert.cluster) and partition_of(alert.cluster or "", self._context.partitions) == self.index

    def add(self, value: bytes) -> None:
        if not (batch := decode(value, EventBatch, self._context)):
            return
        # One update at a time, so that an error costs no other cluster its news.
        for update in batch.updates:
            with guarded(self._context, f"add news of the cluster {update.cluster!r}"):
                self.clusters.add(EventBatch(sent_ms=batch.sent_ms, updates=[update]))
        with guarded(self._context, "add a tick or the fleet's links"):
            self.clusters.add(structs.replace(batch, updates=[]))
        self._context.drops["too_many_clusters"] += self.clusters.refused_lines
        self.clusters.refused_lines = 0

    async def steps(self, everything: bool) -> AsyncIterator[Step]:
        clock, pacing = self.clock, self._pacing
        now_ms, read_to_ms = clock.wall_ms(), self.clusters.watermark.read_to_ms
        pacing.begin(clock.seconds(), everything)
        output, stepped, time_slice = Output(), [], TimeSlice()
        for tracker in self.clusters.due(now_ms, pacing.with_counts):
            if pacing.is_paused(tracker.name):
                continue
            self._evaluate(tracker, now_ms, output)
            stepped.append(tracker)
            if len(output.rows) >= _MOST_ROWS:
                yield Step(output, partial(_confirm, stepped))
                output, stepped = Output(), []
            await time_slice.yield_if_due()
        yield Step(output, partial(_confirm, stepped))
        if self.settled:
            pacing.settled()
            if self._fleet_ticks.take(clock.seconds()):
                yield Step(Output(), tick=Tick(str(self.index), 1, self._context.partitions, read_to_ms))

    @property
    def settled(self) -> bool:
        return not any(tracker.has_news for tracker in self.clusters.trackers.values())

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
        self._pacing.stepped(tracker.name, clock.seconds(), clock.cpu_seconds() - began)


def _confirm(trackers: list[ClusterTracker]) -> Rows:
    return {key: value for tracker in trackers for key, value in tracker.confirm().items()}
