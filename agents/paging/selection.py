"""Which of the firing alerts are worth a page now."""

from datetime import datetime

from quorumwatch.agents.paging.notice import SHARED_CAUSE
from quorumwatch.agents.read_model import ClusterRow, ReadModel
from quorumwatch.schemas.alert import Alert
from quorumwatch.schemas.common import SEVERITIES
from quorumwatch.schemas.settings import Settings, Thresholds

# An alert that rests on old lines waits this long, in case the lines that end it are still being read.
CATCH_UP_SECONDS = 60
# An alert that was paged goes on this much longer, or news of a greater lag would page it again.
LAPSE_SECONDS = 60


class Selection:
    """Chooses the alerts to page. One is held back until it is due, and then pages for as long as it fires."""

    def __init__(self, settings: Settings, read_model: ReadModel) -> None:
        self._settings, self._read_model = settings, read_model
        self._waiting_since: dict[str, datetime] = {}
        self._paging: set[str] = set()

    def release(self, alert_id: str) -> None:
        """Skip the hold: somebody has been paged already."""
        self._paging.add(alert_id)

    def at(self, now: datetime) -> dict[str, Alert]:
        least = SEVERITIES.index(self._settings.alertmanager.min_severity)
        loud = {
            alert.id: alert
            for alert in self._read_model.firing.values()
            if SEVERITIES.index(alert.severity) >= least
            and alert.superseded_by is None
            and not self._has_lapsed(alert, now)
        }
        self._paging &= loud.keys()
        waiting = [alert for alert in loud.values() if alert.id not in self._paging and self._is_current(alert, now)]
        self._waiting_since = {alert.id: self._waiting_since.get(alert.id, now) for alert in waiting}
        for alert in waiting:
            if (now - self._waiting_since[alert.id]).total_seconds() >= self._hold_seconds(alert, now):
                self._paging.add(alert.id)
        return {alert_id: alert for alert_id, alert in loud.items() if alert_id in self._paging}

    def _rows(self, alert: Alert) -> list[ClusterRow]:
        rows = (self._read_model.rows.get(cluster) for cluster in alert.clusters or [alert.cluster])
        return [row for row in rows if row]

    def _thresholds(self, alert: Alert) -> Thresholds:
        return self._settings.thresholds_for(alert.cluster, self._read_model.inventory.get(alert.cluster))

    def _has_lapsed(self, alert: Alert, now: datetime) -> bool:
        """Whether it should have resolved by now, though no worker has said so."""
        grace_seconds = LAPSE_SECONDS if alert.id in self._paging else 0
        return (now - alert.resolves_at).total_seconds() >= self._delay_seconds(alert) + grace_seconds

    def _delay_seconds(self, alert: Alert) -> float:
        """How far the alert's times, which are its cluster's, may trail the wall clock."""
        statuses = [row.live for row in self._rows(alert) if row.live]
        return max(((each.lag_seconds or 0) - min([0, *each.skew_seconds.values()]) for each in statuses), default=0)

    def _is_current(self, alert: Alert, now: datetime) -> bool:
        """Whether the alert is about the present. One from a replay may well be firing, since no line ended it."""
        rows = self._rows(alert)
        if statuses := [row.live for row in rows if row.live]:
            return any(each.current for each in statuses)
        # The view is still on its way, or an older release wrote it.
        newest = max([_newest_line(alert), *(row.last_at for row in rows if row.last_at)])
        return alert.kind == "logs_silent" or (now - newest).total_seconds() < self._thresholds(alert).silent_seconds

    def _hold_seconds(self, alert: Alert, now: datetime) -> float:
        if alert.kind == SHARED_CAUSE:  # it stands in for many pages, so the sooner the quieter
            return 0
        hold = 0 if alert.severity == "critical" else self._settings.alertmanager.hold_seconds
        old = (now - _newest_line(alert)).total_seconds() > self._thresholds(alert).quiet_seconds
        return max(hold, CATCH_UP_SECONDS) if old else hold


def _newest_line(alert: Alert) -> datetime:
    return max([alert.started_at, *(line.at for line in alert.evidence)])
