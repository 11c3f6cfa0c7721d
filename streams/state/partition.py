"""The clusters of one partition of the events topic."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from math import ceil
from zlib import crc32

from quorumwatch.schemas.event import ClusterUpdate, EventBatch
from quorumwatch.schemas.settings import Settings
from quorumwatch.streams.errors import InputError
from quorumwatch.streams.facts.pages import lines_in
from quorumwatch.streams.signals.catalog import signals_of
from quorumwatch.streams.state.clock import Watermark
from quorumwatch.streams.state.cluster import ClusterTracker, may_alert
from quorumwatch.streams.state.rows import SEPARATOR, Output, Rows, migrated
from quorumwatch.streams.state.waiting_room import WAITING_ROW, Sent, WaitingRoom, is_one_moment

_TICKS_FRESH_MS = 5000
# Facts older than the retention that all partitions together may hold. In memory they take a few times as much.
_SPARE_BYTES = 48 * 2**20
# Clusters of all partitions together that keep their findings between steps. That doubles a cluster's memory.
_MOST_KEPT_FINDINGS = 100
# Of all partitions together: the calm names that are followed though they were heard once, and the room for the rest.
_MOST_HEARD_ONCE, _WAITING_BYTES = 500, 48 * 2**20
_MOST_WAITING_EVENTS = 100  # of one name
_RESERVE = 0.1  # beyond `limits.clusters`, for clusters in trouble
_TROUBLED_MS = 300_000


def partition_of(cluster: str, partitions: int) -> int:
    return crc32(cluster.encode()) % partitions


class Clusters:
    """The trackers of one partition's clusters, and the names that wait for one.

    `reached` counts the lines that were refused (`too_many_clusters`), and the names that had to wait (`heard_once`).
    """

    def __init__(
        self,
        settings: Settings,
        inventory: dict[str, dict[str, str]],
        index: int = 0,
        partitions: int = 1,
        revision_floor: int = 0,
    ) -> None:
        self.trackers: dict[str, ClusterTracker] = {}
        self.waiting = WaitingRoom(_WAITING_BYTES // partitions)
        self.watermark = Watermark(_TICKS_FRESH_MS)
        self.reached: Counter[str] = Counter()
        self._settings, self._inventory, self._signals = settings, inventory, signals_of(settings)
        self._index, self._partitions, self._revision_floor = index, partitions, revision_floor
        self._keeping_findings: set[ClusterTracker] = set()
        self._heard_once: set[str] = set()
        self._waited: set[str] = set()
        self._troubled_ms: dict[str, int] = {}

    def load(self, rows: dict[str, bytes], wall_ms: int) -> None:
        """Takes the stored rows, and lists the inventory's clusters that have none. Call it once, before all else."""
        deque(self.loading(rows, wall_ms), maxlen=0)

    def loading(self, rows: dict[str, bytes], wall_ms: int) -> Iterator[None]:
        """Does what `load` does, a row or a cluster at a time."""
        keys_of: dict[str, list[str]] = defaultdict(list)
        for key in rows:
            keys_of[key.partition(SEPARATOR)[0]].append(key)
        for cluster, keys in keys_of.items():
            # Migrating copies a row, so only one cluster's copies exist at a time.
            own = {}
            for key in keys:
                own[key.partition(SEPARATOR)[2]] = migrated(key, rows[key])
                yield
            if partition_of(cluster, self._partitions) != self._index:
                raise InputError(
                    "the events topic has more partitions than when its state was stored;"
                    " start afresh under another topics.prefix"
                )
            if waited := own.pop(WAITING_ROW, None):
                self.waiting.load(cluster, waited)
            if own or cluster in self._inventory:
                self._track(cluster, wall_ms).load(own)
                self._give(self.trackers[cluster], self.waiting.take(cluster))
            yield
        for cluster in self._inventory.keys() - self.trackers.keys():
            if partition_of(cluster, self._partitions) == self._index:
                self._track(cluster, wall_ms)

    def add(self, batch: EventBatch) -> None:
        for update in batch.updates:
            self._add(update, batch.sent_ms)
        if batch.fleet_links:
            for tracker in self.trackers.values():
                tracker.link(batch.fleet_links)
        if batch.tick:
            self.watermark.add(batch.tick, batch.sent_ms)
            self.waiting.expire(batch.sent_ms - int(self._settings.thresholds.forget_seconds * 1000))

    def take_waiting_rows(self) -> Rows:
        """The waiting room's changes. A name that has left it for a tracker keeps its row until the tracker's step."""
        names = self.waiting.take_changed()
        self._waited |= {name for name in names if name in self.trackers}
        return {key: row for name in names - self._waited for key, row in self.waiting.row_of(name).items()}

    def pressing(self, wall_ms: int) -> list[ClusterTracker]:
        """The trackers to step first: those that are due, and whose lines of the last minutes may raise an alert."""
        self._troubled_ms = {name: ms for name, ms in self._troubled_ms.items() if wall_ms - ms < _TROUBLED_MS}
        troubled = filter(None, map(self.trackers.get, self._troubled_ms))
        return [
            each for each in troubled if not each.gone and each.wants_step(self.watermark.read_to_ms, wall_ms, False)
        ]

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
        self._note_if_heard_once(tracker)
        if tracker.name in self._waited:
            self._waited.remove(tracker.name)
            output.rows |= self.waiting.row_of(tracker.name)

    def _add(self, update: ClusterUpdate, sent_ms: int) -> None:
        name, updates = update.cluster, [(sent_ms, update)]
        tracker = self.trackers.get(name)
        if tracker is None:
            waited = self.waiting.take(name)
            # Also an unknown cluster can be forgotten: its view may have outlived it.
            if not update.forget:
                updates = [*(each for each in waited if each[1] != update), *updates]
                if not self._has_room(updates):
                    self._turn_away(name, updates)
                    return
        self._give(self._track(name, sent_ms) if tracker is None or tracker.gone else tracker, updates)

    def _has_room(self, updates: list[Sent]) -> bool:
        """Names that were heard once take no other cluster's place, and trouble finds room where calm does not."""
        is_troubled = any(self._trouble_ms(update) for _, update in updates)
        room, once = ceil(self._settings.limits.clusters / self._partitions), len(self._heard_once)
        room += is_troubled * ceil(room * _RESERVE)
        if is_one_moment(updates):
            return len(self.trackers) < room and once * self._partitions < _MOST_HEARD_ONCE * (1 + is_troubled)
        return len(self.trackers) - once < room

    def _turn_away(self, name: str, updates: list[Sent]) -> None:
        if is_one_moment(updates) and sum(len(update.events) for _, update in updates) <= _MOST_WAITING_EVENTS:
            self.reached.update(heard_once=1, too_many_clusters=self.waiting.put(name, updates))
        else:
            self.reached["too_many_clusters"] += sum(lines_in(update.events) for _, update in updates)

    def _give(self, tracker: ClusterTracker, updates: list[Sent]) -> None:
        for sent_ms, update in updates:
            tracker.add(update, sent_ms, self.watermark)
            if sent_ms - self._trouble_ms(update) < _TROUBLED_MS:
                self._troubled_ms[tracker.name] = sent_ms
        self._note_if_heard_once(tracker)

    def _note_if_heard_once(self, tracker: ClusterTracker) -> None:
        (self._heard_once.add if tracker.heard_once else self._heard_once.discard)(tracker.name)

    def _trouble_ms(self, update: ClusterUpdate) -> int:
        """The time of the newest line that may raise an alert, or 0."""
        return max((event.last_ms for event in update.events if may_alert(event, self._signals)), default=0)

    def _track(self, cluster: str, wall_ms: int) -> ClusterTracker:
        labels = self._inventory.get(cluster)
        tracker = ClusterTracker(cluster, self._settings, self._signals, labels, wall_ms, self._revision_floor)
        self.trackers[cluster] = tracker
        return tracker
