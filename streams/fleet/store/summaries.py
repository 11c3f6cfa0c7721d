"""The summaries that the fleet holds, by cluster and day."""

from collections import defaultdict

from quorumwatch.schemas.summary import Summary
from quorumwatch.streams.fleet.grid import Grid
from quorumwatch.streams.fleet.store.cluster_day import ClusterDay, canonical
from quorumwatch.streams.fleet.store.window_counts import window_counts

# A cap on days held, not on their age: a wild timestamp takes one place and expires nothing.
MOST_DAYS = 400
_LAST_SECOND = 250_000_000_000  # Leaves room to add to a time before the year 9999 ends.
_MOST_REVISION = 2**63
_CLOCK_SLACK_SECONDS = 3600


class SummaryStore:
    """Holds the highest revision of each window, so that order and repeats change nothing.

    A withdrawn window leaves no trace, so it must follow its earlier revisions, as it does on the fleet topic.

    `changed_days` collects the days whose content changed. Whoever caches results empties it.
    """

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self.by_cluster: defaultdict[str, dict[int, ClusterDay]] = defaultdict(dict)
        self.by_day: defaultdict[int, dict[str, ClusterDay]] = defaultdict(dict)
        self.changed_days: set[int] = set()
        self.dropped = 0
        self._unsaved: set[tuple[int, str]] = set()
        self._first_day = 0

    def add(self, summary: Summary) -> None:
        second = int(summary.window_start.timestamp())
        day, slot = divmod(second // self._grid.window_seconds, self._grid.day_windows)
        if summary.withdrawn:
            self._withdraw(summary, day, slot)
            return
        usable = second < _LAST_SECOND and 0 <= summary.revision < _MOST_REVISION
        row = self._row(summary.cluster, day) if usable else None
        if row is None:
            self.dropped += 1
        elif row.put(slot, summary.revision, canonical(tuple(summary.labels.items())), window_counts(summary)):
            self.changed_days.add(day)
            self._unsaved.add((day, summary.cluster))

    def forget(self, cluster: str) -> None:
        for day in list(self.by_cluster.get(cluster, ())):
            self._remove(cluster, day)

    def expire(self, first_day: int) -> None:
        """Drops the days before `first_day`, and refuses them from now on."""
        self._first_day = max(self._first_day, first_day)
        for day in [day for day in self.by_day if day < first_day]:
            for cluster in list(self.by_day[day]):
                self._remove(cluster, day)

    def changed_rows(self) -> dict[str, bytes | None]:
        rows: dict[str, bytes | None] = {}
        for day, cluster in sorted(self._unsaved):
            row = self.by_day.get(day, {}).get(cluster)
            rows[f"{day}/{cluster}"] = row.encode(self._grid.window_seconds) if row else None
        self._unsaved.clear()
        return rows

    def load_row(self, key: str, value: bytes) -> None:
        number, _, cluster = key.partition("/")
        day = int(number)
        loaded = ClusterDay.decode(value, self._grid.day_windows, self._grid.window_seconds)
        if day in self.by_cluster.get(cluster, ()):
            self.by_cluster[cluster][day].merge(loaded)
            # The union may hold more than the version that the changelog ends with.
            self._unsaved.add((day, cluster))
        elif not self._insert(cluster, day, loaded):
            self._unsaved.add((day, cluster))
        self.changed_days.add(day)

    def last_window(self, cluster: str, up_to_day: int | None = None) -> int | None:
        days = self.by_cluster[cluster]
        day = max(days) if up_to_day is None else max((day for day in days if day <= up_to_day), default=None)
        return None if day is None else day * self._grid.day_windows + days[day].last_slot

    def end_window(self) -> int:
        """The window after the data. The newest few clusters count only if others come close: clocks can be wrong."""
        lasts = sorted(self.last_window(cluster) or 0 for cluster in self.by_cluster)
        doubted = min(len(lasts) - 1, 1 + len(lasts) // 20)
        end = lasts[-1 - doubted]
        for last in lasts[len(lasts) - doubted :]:
            if (last - end) * self._grid.window_seconds <= _CLOCK_SLACK_SECONDS:
                end = last
        return end + 1

    def _withdraw(self, summary: Summary, day: int, slot: int) -> None:
        row = self.by_day.get(day, {}).get(summary.cluster)
        if row and row.withdraw(slot, summary.revision):
            self.changed_days.add(day)
            self._unsaved.add((day, summary.cluster))
            if not row.observed(0, self._grid.day_windows):
                self._remove(summary.cluster, day)

    def _row(self, cluster: str, day: int) -> ClusterDay | None:
        days = self.by_cluster.get(cluster)
        if days and day in days:
            return days[day]
        row = ClusterDay(self._grid.day_windows)
        return row if self._insert(cluster, day, row) else None

    def _insert(self, cluster: str, day: int, row: ClusterDay) -> bool:
        if day < self._first_day:
            return False
        days = self.by_cluster[cluster]
        if len(days) >= MOST_DAYS:
            oldest = min(days)
            if day < oldest:
                return False
            self.dropped += days[oldest].observed(0, self._grid.day_windows)
            self._remove(cluster, oldest)
        days[day] = self.by_day[day][cluster] = row
        return True

    def _remove(self, cluster: str, day: int) -> None:
        del self.by_cluster[cluster][day], self.by_day[day][cluster]
        if not self.by_cluster[cluster]:
            del self.by_cluster[cluster]
        if not self.by_day[day]:
            del self.by_day[day]
        self.changed_days.add(day)
        self._unsaved.add((day, cluster))
