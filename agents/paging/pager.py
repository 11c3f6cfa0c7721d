"""Keep every replica told, each at its own pace."""

import asyncio
import logging
import time
from datetime import UTC, datetime, timedelta

import aiohttp
from prometheus_client import CollectorRegistry, Counter, Gauge

from quorumwatch.agents.metrics import Definition
from quorumwatch.agents.paging.notice import Notice
from quorumwatch.agents.paging.replica import Replica, Undelivered
from quorumwatch.agents.paging.schedule import Schedule
from quorumwatch.agents.read_model import ReadModel
from quorumwatch.schemas.settings import Settings

log = logging.getLogger(__name__)

PAGING_METRICS = {
    "paging_sent_alerts": Definition("counter", ("alertmanager",), "Alerts that a replica took, resends included"),
    "paging_up": Definition("gauge", ("alertmanager",), "1 if the last delivery to a replica worked"),
}

_TICK_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 10
_BATCH = 64
_SILENCES_SECONDS = 5
_FIRST_SILENCES_SECONDS = 2
_STALE_SECONDS = 3
# A worker that has just lost Kafka still renews what fires. An end waits until that is over, or it would page again.
_END_DELAY = timedelta(seconds=_STALE_SECONDS + 3)


class Pager:
    """Raises `InputError` for a URL, token file or CA file that cannot be used."""

    def __init__(self, settings: Settings, read_model: ReadModel, registry: CollectorRegistry) -> None:
        self._read_model, self._schedule = read_model, Schedule(settings, read_model)
        self._resend_seconds = settings.alertmanager.resend_seconds
        replicas = (Replica(url, settings.alertmanager) for url in settings.alertmanager.urls)
        self._replicas = {replica.name: replica for replica in replicas}.values()
        sent, up = PAGING_METRICS["paging_sent_alerts"], PAGING_METRICS["paging_up"]
        self._sent = Counter("quorumwatch_paging_sent_alerts", sent.meaning, sent.labels, registry=registry)
        self._up = Gauge("quorumwatch_paging_up", up.meaning, up.labels, registry=registry)

    async def run(self) -> None:
        """Until cancelled. Trouble with a replica is logged and retried, never raised."""
        while not self._read_model.ready:
            await asyncio.sleep(_TICK_SECONDS)
        async with aiohttp.ClientSession() as session, asyncio.TaskGroup() as tasks:
            for replica in self._replicas:
                tasks.create_task(self._watch_silences(session, replica))
            await self._wait_for_silences()
            for replica in self._replicas:
                tasks.create_task(self._take_over(session, replica))
                tasks.create_task(self._keep_told(session, replica))
            while True:  # `due` updates too, but is not called while a replica hangs
                await asyncio.sleep(_TICK_SECONDS)
                self._schedule.update(datetime.now(UTC))

    async def _take_over(self, session: aiohttp.ClientSession, replica: Replica) -> None:
        """Alerts may have changed or ended while no worker ran, and only Alertmanager knows what was sent before."""
        warned = False
        while True:
            try:
                self._schedule.adopt(await replica.held(session))
            except Undelivered as error:
                if not warned:
                    log.warning("Cannot list the alerts in %s: %s; trying again", replica.name, error)
                warned = True
                await asyncio.sleep(min(self._resend_seconds, _LONGEST_PAUSE_SECONDS))
            else:
                return

    async def _watch_silences(self, session: aiohttp.ClientSession, replica: Replica) -> None:
        """Silences that cannot be read hold nothing back: they may have been lifted."""
        silences, warned = self._schedule.routing.silences, False
        while True:
            try:
                silences[replica.name], warned = await replica.silences(session), False
            except Undelivered as error:
                if not warned:
                    log.warning("Cannot list the silences in %s: %s; fleet alerts ignore them", replica.name, error)
                silences[replica.name], warned = [], True
            await asyncio.sleep(min(self._resend_seconds, _SILENCES_SECONDS))

    async def _wait_for_silences(self) -> None:
        """Gives each replica a moment to answer, so that a worker that starts during maintenance does not page."""
        deadline = time.monotonic() + _FIRST_SILENCES_SECONDS
        while len(self._schedule.routing.silences) < len(self._replicas) and time.monotonic() < deadline:
            await asyncio.sleep(0.05)

    async def _keep_told(self, session: aiohttp.ClientSession, replica: Replica) -> None:
        pause_seconds, trouble, probe_at = _TICK_SECONDS, "", 0.0
        while True:
            now = datetime.now(UTC)
            due = [each for each in self._schedule.due(replica.name, now) if not _has_just_ended(each, now)]
            # An empty delivery now and then shows a wrong URL or token before the night that it matters.
            if due or trouble or time.monotonic() >= probe_at:
                try:
                    await self._deliver(session, replica, due)
                except Undelivered as error:
                    if str(error) != trouble:
                        log.warning("Cannot deliver to %s: %s; trying again", replica.name, error)
                    self._schedule.failed(replica.name)
                    pause_seconds, trouble = min(2 * pause_seconds, _LONGEST_PAUSE_SECONDS), str(error)
                else:
                    if trouble:
                        log.info("Delivering to %s again", replica.name)
                    pause_seconds, trouble, probe_at = _TICK_SECONDS, "", time.monotonic() + self._resend_seconds
                self._up.labels(replica.name).set(not trouble)
            await asyncio.sleep(max(pause_seconds, _STALE_SECONDS * _is_stale(self._read_model.synced_at)))

    async def _deliver(self, session: aiohttp.ClientSession, replica: Replica, due: list[Notice]) -> None:
        sent, synced_at = self._sent.labels(replica.name), self._read_model.synced_at
        for first in range(0, len(due) or 1, _BATCH):
            batch = due[first : first + _BATCH]
            if batch and _is_stale(synced_at):
                # Another worker may know better, so this one only keeps alive what fires there.
                held = {notice.identity for notice in await replica.held(session)}
                batch = [notice for notice in batch if notice.identity in held and not notice.ends_at]
            now = datetime.now(UTC)
            await replica.post(session, [self._schedule.dated(notice, now) for notice in batch])
            self._schedule.delivered(replica.name, batch, now)
            sent.inc(len(batch))


def _is_stale(synced_at: float) -> bool:
    """Whether news from that moment is too old to act on, as when a worker has lost Kafka or was frozen."""
    return time.monotonic() - synced_at > _STALE_SECONDS


def _has_just_ended(notice: Notice, now: datetime) -> bool:
    return notice.ends_at is not None and now - notice.ends_at < _END_DELAY
