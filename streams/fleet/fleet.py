"""The fleet's state and its findings."""

from quorumwatch.schemas.report import FleetReport
from quorumwatch.schemas.settings import FleetSettings
from quorumwatch.schemas.summary import Summary
from quorumwatch.streams.fleet.daily import DailyFindings
from quorumwatch.streams.fleet.grid import Grid
from quorumwatch.streams.fleet.outliers.alert import outlier_alerts
from quorumwatch.streams.fleet.ranking import ranking
from quorumwatch.streams.fleet.regressions.alert import regression_alerts
from quorumwatch.streams.fleet.shared_causes.alert import shared_cause_alerts
from quorumwatch.streams.fleet.store.summaries import SummaryStore


class Fleet:
    """Folds summaries into a set of facts, of which the report is a function."""

    def __init__(self, settings: FleetSettings, window_seconds: int) -> None:
        self._baseline_days = settings.baseline_days
        self._grid = Grid(window_seconds)
        self._store = SummaryStore(self._grid)
        self._daily = DailyFindings(settings, self._grid, self._store)

    @property
    def dropped(self) -> int:
        """Summaries that were refused, or pushed out, for being older than what is kept."""
        return self._store.dropped

    def add(self, summary: Summary) -> None:
        """Takes summaries in any order and any number of times. The highest revision of a window counts."""
        self._store.add(summary)

    def forget(self, cluster: str) -> None:
        self._store.forget(cluster)

    def expire_backlog(self, newest_ms: int) -> None:
        """Lets old days go where no report does. It keeps a day more, since a report's time may trail the data."""
        kept_days = 2 * self._baseline_days + 3
        if len(self._store.by_day) > kept_days:  # finding the end of the data takes a pass over every cluster
            first_day = self._first_judged_day(newest_ms, self._store.end_window())
            self._store.expire(first_day - self._baseline_days - 1)

    def report(self, now_ms: int | None = None) -> FleetReport:
        """The alerts and the ranking. Without `now_ms`, they cover all that is held, as of the end of the data.

        With it, old days expire, and only the days that still have their whole baseline are judged.
        """
        grid, store = self._grid, self._store
        if not store.by_cluster:
            return FleetReport([], [])
        now = end_window = store.end_window()
        first_day, last_day = 0, None
        if now_ms is not None:
            now = now_ms // grid.window_ms
            last_day = (now + 1) // grid.day_windows
            first_day = self._first_judged_day(now_ms, end_window)
            store.expire(first_day - self._baseline_days)
        found = self._daily.findings(first_day, last_day)
        cut_day = first_day if any(day < first_day for day in store.by_day) else None
        causes = [cause for day in found.values() for cause in day.shared_causes]
        hits = [hit for day in found.values() for hit in day.hits]
        # A day that only a wrong clock has reached must not keep a verdict alive.
        regressions = [each for day in found if day <= now // grid.day_windows + 1 for each in found[day].regressions]
        alerts = [
            *shared_cause_alerts(grid, store, causes, now),
            *outlier_alerts(grid, hits, now, cut_day),
            *regression_alerts(grid, regressions, now),
        ]
        alerts.sort(key=lambda alert: (alert.started_at, alert.id))
        return FleetReport(alerts, ranking(grid, store, now, live=now_ms is not None))

    def changed_rows(self) -> dict[str, bytes | None]:
        """The rows of state that changed since the last call. None deletes one."""
        return self._store.changed_rows()

    def load_row(self, key: str, value: bytes) -> None:
        """Merges a saved row. Raises `InputError` for one of another format or window length."""
        self._store.load_row(key, value)

    def _first_judged_day(self, now_ms: int, end_window: int) -> int:
        """The oldest day that is judged at this time. Its baseline is the oldest that must be kept."""
        newest_window = min(now_ms // self._grid.window_ms, end_window)
        return newest_window // self._grid.day_windows - self._baseline_days - 1
