"""What one replica has been told, and so what it is to be told next. Pure: the time is an argument."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta

from quorumwatch.agents.paging.notice import Identity, Notice


class Deliveries:
    """The record of one replica. Each call of `due` begins a round of deliveries, and rounds have a pause between.

    A replica must never have an incident without the fleet alert that inhibits it. Their order in one request
    is not enough: Alertmanager notifies at once of an alert that began before `group_wait`, while another
    of its threads may still be taking in the fleet alert. So they go in different rounds.
    """

    def __init__(self, resend: timedelta) -> None:
        self._resend = resend
        self._told: dict[Identity, tuple[Notice, datetime]] = {}
        self._fleet_alerts_just_sent: set[str] = set()

    def due(self, notices: Mapping[Identity, Notice], now: datetime) -> list[Notice]:
        """What is new to the replica, or was last sent a resend interval ago, and need not wait for a later round."""
        self._told = {identity: last for identity, last in self._told.items() if identity in notices}
        due = [notice for notice in notices.values() if self._is_new(notice) or self._is_old(notice, now)]
        due = self._end_fleet_alerts_last(self._send_fleet_alerts_first(due, notices.values()))
        self._fleet_alerts_just_sent = set()
        return due

    def record(self, delivered: Iterable[Notice], now: datetime) -> None:
        for notice in delivered:
            self._told[notice.identity] = notice, now
            if notice.inhibits and not notice.ends_at:
                self._fleet_alerts_just_sent.add(notice.inhibits)

    def _is_new(self, notice: Notice) -> bool:
        last = self._told.get(notice.identity)
        return last is None or last[0] != notice

    def _is_old(self, notice: Notice, now: datetime) -> bool:
        return abs(now - self._told[notice.identity][1]) >= self._resend

    def _send_fleet_alerts_first(self, due: list[Notice], notices: Iterable[Notice]) -> list[Notice]:
        """Puts its fleet alert in an incident's place, unless the last round delivered that.

        Resends wait too, since the replica may have restarted unnoticed and lost both.
        """
        first = {
            notice.inhibits: notice
            for notice in notices
            if notice.inhibits and not notice.ends_at and notice.inhibits not in self._fleet_alerts_just_sent
        }
        sent = (notice if notice.ends_at else first.get(notice.inhibited_by, notice) for notice in due)
        return list({notice.identity: notice for notice in sent}.values())

    def _end_fleet_alerts_last(self, due: list[Notice]) -> list[Notice]:
        """Holds back the end of a fleet alert while the replica has yet to hear of the end of one of its incidents."""
        needed = {each.inhibited_by for each in due if each.inhibited_by and each.ends_at and self._is_new(each)}
        return [notice for notice in due if not (notice.ends_at and notice.inhibits in needed)]
