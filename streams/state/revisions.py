"""The alerts and summaries last published, so that only changes are sent, each under a higher revision.

An entry is stored before its record is published, and notes the step that made it. After a crash, the entries of a
step that was never confirmed are published again. So two revisions may say the same, but no number is used twice.
"""

import zlib
from collections.abc import Iterable
from hashlib import blake2b

import msgspec
from msgspec import Struct, structs

from quorumwatch.schemas.alert import Alert
from quorumwatch.schemas.common import to_datetime, to_ms
from quorumwatch.schemas.summary import Summary
from quorumwatch.streams.output.alerts.long_lived import Published
from quorumwatch.streams.output.alerts.registry import ALERT_KINDS
from quorumwatch.streams.output.reports.totals import totals_of

_ENDS_WHEN_NOT_FOUND = {kind.name for kind in ALERT_KINDS if kind.ends_when_not_found}
_UNDONE_BY = {kind.name: kind.undone_by for kind in ALERT_KINDS if kind.undone_by}
_encode = msgspec.json.Encoder().encode
_decode_alert = msgspec.json.Decoder(Alert).decode


class WindowEntry(Struct, array_like=True, gc=False):
    """The last published summary of a window. An empty `digest` means that it must be published again."""

    revision: int
    step: int
    digest: bytes
    totals: dict[str, int]
    has_findings: bool
    """Whether it counts elections or incidents, which lines in other windows can change."""


class AlertEntry(Struct, array_like=True, gc=False):
    """The last published revision of an alert. It is `withdrawn` once the engine no longer finds it."""

    revision: int
    step: int
    digest: bytes
    started_ms: int
    firing: bool
    withdrawn: bool
    body: bytes
    first_id: str = ""
    """Where an alert took the place of a firing one, both have the id under which their page began."""

    def alert(self) -> Alert:
        return structs.replace(_decode_alert(zlib.decompress(self.body)), revision=self.revision)


def _digest(encoded: bytes) -> bytes:
    return blake2b(encoded, digest_size=8).digest()


def digest_of(value: object) -> bytes:
    return _digest(msgspec.json.encode(value, order="sorted"))


class PublishedRevisions:
    """The published alerts and summaries of one cluster, or of the fleet.

    `changed_alerts` and `changed_windows` name the entries to store or delete. Every revision is above `floor`.
    `inherited` has the alerts that fired when the entries were lost, each with its first id, until the next step.
    """

    def __init__(self, floor: int = 0) -> None:
        self.alerts: dict[str, AlertEntry] = {}
        self.windows: dict[int, WindowEntry] = {}
        self.changed_alerts: set[str] = set()
        self.changed_windows: set[int] = set()
        self.inherited: list[tuple[Alert, str]] = []
        self.floor = floor
        self._step = 0

    def begin_step(self, wall_ms: int) -> int:
        """Gives the next step its number: the wall time, but always higher than the last."""
        self._step = max(self._step + 1, wall_ms)
        return self._step

    def mark_unconfirmed(self, confirmed_step: int) -> None:
        """Has the entries of all later steps published again."""
        self._step = max(self._step, confirmed_step)
        for entry in self._entries():
            if entry.step > confirmed_step:
                entry.digest = b""

    def republish(self) -> None:
        """Has every entry published again."""
        self.mark_unconfirmed(-1)

    def _entries(self) -> list[AlertEntry | WindowEntry]:
        return [*self.alerts.values(), *self.windows.values()]

    def raise_floor(self) -> None:
        """Makes new entries start above every revision so far, so that today's entries can be dropped."""
        self.floor = max([self.floor, *(entry.revision for entry in self._entries())])

    def numbered(self, alerts: list[Alert]) -> list[Alert]:
        """The alerts, each with the revision under which it was published."""
        return [structs.replace(alert, revision=self.alerts[alert.id].revision) for alert in alerts]

    def published(self, horizon_ms: int, newer: Iterable[Alert] = ()) -> Published:
        """What the engine needs to carry alerts on past the horizon. `newer` has revisions that are not yet out."""
        by_id = {alert.id: alert for alert in newer}
        early = [
            by_id.get(id_) or entry.alert()
            for id_, entry in self.alerts.items()
            if entry.started_ms < horizon_ms and not entry.withdrawn
        ]
        return Published(
            self.alerts,
            tuple(alert for alert in early if alert.status == "firing" or to_ms(alert.resolves_at) >= horizon_ms),
        )

    def without_relapses(self, alerts: list[Alert]) -> list[Alert]:
        """The alerts, but those that fire again only because the clock went back stay as they were resolved."""

        def kept(alert: Alert) -> Alert:
            entry = self.alerts.get(alert.id)
            if alert.status != "firing" or entry is None or entry.firing or entry.withdrawn:
                return alert
            before = entry.alert()
            return before if before.resolves_at == alert.resolves_at else alert

        return list(map(kept, alerts))

    def drop_windows_before(self, horizon_ms: int, window_ms: int) -> list[WindowEntry]:
        old = [index for index in self.windows if index * window_ms < horizon_ms]
        self.changed_windows.update(old)
        return [self.windows.pop(index) for index in old]

    def revise_windows(self, summaries: list[Summary], window_ms: int) -> list[Summary]:
        """The summaries to publish: those that differ from the last of their window."""
        revised = (self._revise_window(to_ms(summary.window_start) // window_ms, summary) for summary in summaries)
        return [summary for summary in revised if summary]

    def _revise_window(self, index: int, summary: Summary) -> Summary | None:
        digest, entry = _digest(_encode(summary)), self.windows.get(index)
        if entry and entry.digest == digest:
            return None
        revision = max(entry.revision if entry else 0, self.floor) + 1
        has_findings = bool(summary.counts.elections or summary.leaderless_seconds or summary.incidents)
        self.windows[index] = WindowEntry(revision, self._step, digest, totals_of(summary), has_findings)
        self.changed_windows.add(index)
        return structs.replace(summary, revision=revision)

    def revise_alerts(self, current: list[Alert], now_ms: int, horizon_ms: int) -> list[Alert]:
        """The alerts to publish. One that is no longer found is resolved; before the horizon, it is then let go."""
        self._enter_inherited(current)
        fired = {alert_id: entry for alert_id, entry in self.alerts.items() if entry.firing}
        revised = [self._revise(alert, withdrawn=False) for alert in current]
        found, has_news = {alert.id for alert in current}, any(revised)
        for alert_id, entry in [item for item in self.alerts.items() if item[0] not in found]:
            expired = entry.started_ms < horizon_ms
            if entry.firing or not entry.digest or not (entry.withdrawn or expired):
                revised.append(self._revise(_resolution(entry, current, now_ms, expired), withdrawn=True))
            elif expired:
                del self.alerts[alert_id]
                self.changed_alerts.add(alert_id)
            elif has_news and _is_undone(ended := entry.alert(), current):
                revised.append(self._revise(structs.replace(ended, superseded_by=""), withdrawn=True))
        changed = [alert for alert in revised if alert]
        self._pass_on_first_ids(changed, fired)
        return changed

    def first_ids(self, alerts: list[Alert]) -> dict[str, str]:
        """The first id of those of the alerts that have one."""
        return {alert.id: first_id for alert in alerts if (first_id := self.alerts[alert.id].first_id)}

    def _enter_inherited(self, current: list[Alert]) -> None:
        """Those that go on, under any id, keep their pages. A replay may have come to them by way of other ids."""
        inherited, self.inherited = self.inherited, []
        for alert, first_id in inherited:
            if any(other.id == alert.id or _may_succeed(other, alert) for other in current):
                self.alerts.pop(alert.id, None)  # the last entry's first id is the one that an heir takes
                self._revise(alert, withdrawn=False)
                self.alerts[alert.id].digest, self.alerts[alert.id].first_id = b"", first_id

    def _pass_on_first_ids(self, revised: list[Alert], fired: dict[str, AlertEntry]) -> None:
        """An alert that takes the place of an equally severe one is the same page, unless it was a page already."""
        heirs = {alert.id: alert for alert in revised if alert.status == "firing"}
        for former in revised:
            heir = heirs.get(former.superseded_by or "")
            if heir is None or former.id not in fired or former.severity != heir.severity:
                continue
            first_id, before = fired[former.id].first_id or former.id, fired.get(heir.id)
            if before is None or before.first_id == first_id or before.alert().severity != heir.severity:
                self.alerts[heir.id].first_id = self.alerts[former.id].first_id = first_id

    def _revise(self, alert: Alert, withdrawn: bool) -> Alert | None:
        encoded, entry = _encode(structs.replace(alert, revision=0)), self.alerts.get(alert.id)
        digest = _digest(encoded)
        if entry and entry.digest == digest:
            entry.withdrawn = withdrawn
            return None
        revision = max(entry.revision if entry else 0, self.floor) + 1
        firing, body = alert.status == "firing", zlib.compress(encoded, 1)
        first_id = entry.first_id if entry and entry.withdrawn == withdrawn else ""
        self.alerts[alert.id] = AlertEntry(
            revision, self._step, digest, to_ms(alert.started_at), firing, withdrawn, body, first_id
        )
        self.changed_alerts.add(alert.id)
        return structs.replace(alert, revision=revision)


def _is_undone(alert: Alert, current: list[Alert]) -> bool:
    """Whether another alert now shows that one which seemed to have ended should never have fired."""
    undone_by = _UNDONE_BY.get(alert.kind)
    return undone_by is not None and alert.superseded_by is None and any(undone_by(alert, each) for each in current)


def _may_succeed(heir: Alert, alert: Alert) -> bool:
    return (
        (heir.kind, heir.etcd, heir.details.get("rule")) == (alert.kind, alert.etcd, alert.details.get("rule"))
        and heir.started_at <= alert.resolves_at
        and heir.resolves_at >= alert.started_at
    )


def _resolution(entry: AlertEntry, current: list[Alert], now_ms: int, expired: bool) -> Alert:
    """The resolution of an alert that the engine no longer finds."""
    alert = entry.alert()
    if entry.withdrawn:
        return alert
    ended_at = alert.ended_at or min(alert.resolves_at, max(alert.started_at, to_datetime(now_ms)))
    superseded_by = "" if _is_undone(alert, current) else None
    if not expired and alert.kind not in _ENDS_WHEN_NOT_FOUND:
        superseded_by = next((other.id for other in current if _may_succeed(other, alert)), "")
    return structs.replace(
        alert,
        status="resolved",
        ongoing=[],
        roll_call="",
        ended_at=ended_at,
        resolves_at=ended_at,
        superseded_by=superseded_by,
    )
