"""What each replica is to be told, and when. Pure: the time is an argument."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta

from msgspec import structs

from quorumwatch.agents.paging.deliveries import Deliveries
from quorumwatch.agents.paging.notice import Identity, Notice
from quorumwatch.agents.paging.routing import Routing
from quorumwatch.agents.paging.selection import Selection
from quorumwatch.agents.read_model import ReadModel
from quorumwatch.schemas.settings import Settings

# Alertmanager ends an alert that is not renewed in time. This outlasts a worker's restart, and three lost resends.
_LEAST_LEASE = timedelta(minutes=5)
_RESENDS_IN_A_LEASE = 4
# A fleet alert is sent before its incidents. If it also ran out before them, they would page.
_FLEET_ALERT_OUTLASTS = timedelta(seconds=30)
# An alert and the one that takes its place are in different partitions, so either can be read first.
_WAIT_FOR_HEIR = timedelta(seconds=60)


class Schedule:
    """`notices` holds what fires, with no `ends_at`, and what ended so lately that a replica may still have it."""

    def __init__(self, settings: Settings, read_model: ReadModel) -> None:
        self.notices: dict[Identity, Notice] = {}
        self.routing = Routing(settings, read_model.inventory, read_model.first_ids)
        self._read_model = read_model
        self._selection = Selection(settings, read_model)
        resend = timedelta(seconds=settings.alertmanager.resend_seconds)
        self._lease = max(_LEAST_LEASE, _RESENDS_IN_A_LEASE * resend)
        self._deliveries: defaultdict[str, Deliveries] = defaultdict(lambda: Deliveries(resend))
        self._waiting_since: dict[Identity, datetime] = {}

    def adopt(self, held: Iterable[Notice]) -> None:
        """Take over what a replica holds from before this worker started, to go on with it or to end it.

        An unknown alert or a newer revision is left alone: its sender knows more.
        """
        for notice in held:
            alert, revision = self._read_model.alert(notice.alert_id), notice.annotations.get("revision", "")
            if alert and revision.isdecimal() and int(revision) <= alert.revision:
                self._selection.release(alert.id)
                self.notices.setdefault(notice.identity, structs.replace(notice, ends_at=None))

    def update(self, now: datetime) -> None:
        self._release_heirs()
        firing = self.routing.notices(self._selection.at(now), now)
        notices = self._waiting_for_heirs(now) | {notice.identity: notice for notice in firing.values()}
        for identity, notice in self.notices.items():
            if identity not in notices and now - (notice.ends_at or now) < self._lease:
                notices[identity] = notice if notice.ends_at else self._ended(notice, firing.get(notice.alert_id), now)
        self.notices = notices

    def due(self, replica: str, now: datetime) -> list[Notice]:
        """What the next round of deliveries to the replica is to carry."""
        self.update(now)  # or it could fire again what another worker has just ended
        return self._deliveries[replica].due(self.notices, now)

    def dated(self, notice: Notice, now: datetime) -> Notice:
        """As it is sent. Alertmanager refuses an end before the start, which a cluster's fast clock would give."""
        starts_at = min(notice.starts_at, notice.ends_at or now)
        lease = self._lease + _FLEET_ALERT_OUTLASTS if notice.inhibits else self._lease
        return structs.replace(notice, starts_at=starts_at, ends_at=notice.ends_at or now + lease)

    def delivered(self, replica: str, notices: Iterable[Notice], now: datetime) -> None:
        self._deliveries[replica].record(notices, now)

    def failed(self, replica: str) -> None:
        """A replica that was away may have restarted, and it keeps alerts only in memory."""
        self._deliveries.pop(replica, None)

    def _release_heirs(self) -> None:
        """An alert that goes on with another's page is not held back."""
        paged = {notice.first_id for notice in self.notices.values() if not notice.ends_at}
        for alert_id in self._read_model.firing:
            if self._read_model.first_ids.get(alert_id) in paged:
                self._selection.release(alert_id)

    def _waiting_for_heirs(self, now: datetime) -> dict[Identity, Notice]:
        """The notices that go on firing for a while, since the alert that takes them over has not been read yet."""
        waiting = {identity: notice for identity, notice in self.notices.items() if self._lacks_its_heir(notice)}
        self._waiting_since = since = {identity: self._waiting_since.get(identity, now) for identity in waiting}
        return {identity: notice for identity, notice in waiting.items() if now - since[identity] < _WAIT_FOR_HEIR}

    def _lacks_its_heir(self, notice: Notice) -> bool:
        first_ids = self._read_model.first_ids
        if notice.ends_at or notice.alert_id not in first_ids:
            return False
        alert = self._read_model.alert(notice.alert_id)
        heir_id = alert.superseded_by if alert else None
        return bool(heir_id) and first_ids.get(heir_id or "") != notice.first_id

    def _ended(self, notice: Notice, heir: Notice | None, now: datetime) -> Notice:
        """Says why, since a receiver shows "resolved" even where the trouble goes on under other labels."""
        alert = self._read_model.alert(notice.alert_id)
        if heir and heir.labels["severity"] != notice.labels.get("severity"):
            why = f"Goes on as {heir.labels['severity']}"
        elif heir:
            cover = heir.labels.get("fleet_alert")
            why = f"Goes on as part of the fleet alert {cover}" if cover else "Goes on without its fleet alert"
        elif alert and alert.superseded_by is not None:
            why = f"Replaced by {alert.superseded_by}" if alert.superseded_by else "Withdrawn after late lines"
        elif alert and alert.status == "firing" and self.routing.is_silenced(alert, now):
            why = "All its clusters are silenced"
        elif alert and alert.status == "firing" and alert.resolves_at > now:
            why = f"Lowered to {alert.severity}"
        else:
            why = "Over"
        latest = self.routing.notice(alert) if alert else notice
        return structs.replace(notice, annotations=latest.annotations | {"resolution": why}, ends_at=now)
