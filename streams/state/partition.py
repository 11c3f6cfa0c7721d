"""The clusters of one partition of the events topic."""

from collections import defaultdict
from collections.abc import Iterator
from zlib import crc32

from quorumwatch.schemas.event import EventBatch
from quorumwatch.schemas.settings import Settings
from quorumwatch.streams.errors import InputError
from quorumwatch.streams.facts.pages import lines_in
from quorumwatch.streams.signals.catalog import signals_of
from quorumwatch.streams.state.clock import Watermark
from quorumwatch.streams.state.cluster import ClusterTracker
from quorumwatch.streams.state.rows import SEPARATOR, Output, migrated

_TICKS_FRESH_MS = 5000
# Facts older than the retention that all partitions together may hold. In memory they take a few times as much.
_SPARE_BYTES = 48 * 2**20
# Clusters of all partitions together that keep their findings between steps. That doubles a cluster's memory.
_MOST_KEPT_FINDINGS = 100


def partition_of(cluster: str, partitions: int) -> int:
    return crc32(cluster.encode()) % partitions


class Clusters:
    """The trackers of one partition's clusters. `refused_lines` counts the lines of clusters past the limit."""

    def __init__(
        self,
        settings: Settings,
        inventory: dict[str, dict[str, str]],
        index: int = 0,
        partitions: int = 1,
        revision_floor: int = 0,
    ) -> None:
        self.trackers: dict[str, ClusterTracker] = {}
        self.watermark = Watermark(_TICKS_FRESH_MS)
        self.refused_lines = 0
        self._settings, self._inventory, self._signals = settings, inventory, signals_of(settings)
        self._index, self._partitions, self._revision_floor = index, partitions, revision_floor
        self._keeping_findings: set[ClusterTracker] = set()

    def load(self, rows: dict[str, bytes], wall_ms: int) -> None:
        """Takes the stored rows, and lists the inventory's clusters that have none. Call it once, before all else."""
        by_cluster: dict[str, dict[str, bytes]] = defaultdict(dict)
        for key, value in rows.items():
            cluster, _, rest = key.partition(SEPARATOR)
            by_cluster[cluster][rest] = migrated(key, value)
        for cluster, own in by_cluster.items():
            if partition_of(cluster, self._partitions) != self._index:
                raise InputError(
                    "the events topic has more partitions than when its state was stored;"
                    " start afresh under another topics.prefix"
                )
            self._track(cluster, wall_ms).load(own, wall_ms)
        for cluster in self._inventory.keys() - self.trackers.keys():
            if partition_of(cluster, self._partitions) == self._index:
                self._track(cluster, wall_ms)

    def add(self, batch: EventBatch) -> None:
        for update in batch.updates:
            tracker = self.trackers.get(update.cluster)
            if tracker is None and len(self.trackers) >= self._settings.limits.clusters and not update.forget:
                self.refused_lines += lines_in(update.events)
                continue
            # Also an unknown cluster can be forgotten: its view may have outlived it.
            if tracker is None or tracker.gone:
                tracker = self._track(update.cluster, batch.sent_ms)
            tracker.add(update, batch.sent_ms, self.watermark)
        if batch.fleet_links:
            for tracker in self.trackers.values():
                tracker.link(batch.fleet_links)
        if batch.tick:
            self.watermark.add(batch.tick, batch.sent_ms)

    def republish(self) -> None:
        """Has every alert, summary and view that is kept published again, as after their topic was deleted."""
        for tracker in self.trackers.values():
            tracker.republish()

    def due(self, wall_ms: int, for_counts: bool = True) -> Iterator[ClusterTracker]:
        """The trackers to step. Without `for_counts`, news that can change no alert waits."""
        spare_bytes = sum(tracker.retention.spare_bytes for tracker in self.trackers.values())
        for tracker in list(self.trackers.values()):
            tracker.retention.short_of_memory = spare_bytes * self._partitions > _SPARE_BYTES
            if tracker.gone:
                del self.trackers[tracker.name]
            elif tracker.wants_step(self.watermark.read_to_ms, wall_ms, for_counts):
                yield tracker

    def step(self, tracker: ClusterTracker, wall_ms: int, output: Output) -> None:
        """Steps a tracker, which may keep its findings if the others leave room for them."""
        others = {each for each in self._keeping_findings if each.keeps_findings and each is not tracker}
        self._keeping_findings = others | {tracker}
        tracker.step(wall_ms, output, may_keep_findings=len(others) < _MOST_KEPT_FINDINGS / self._partitions)

    def _track(self, cluster: str, wall_ms: int) -> ClusterTracker:
        labels = self._inventory.get(cluster)
        tracker = ClusterTracker(cluster, self._settings, self._signals, labels, wall_ms, self._revision_floor)
        self.trackers[cluster] = tracker
        return tracker
