"""Read on past a flood, so that the lines of other clusters do not wait behind it.

What is found here is sent twice: now, and when ingest gets there. A repeated line changes nothing, and no offset or
watermark moves here, so nothing is lost if this is slow, skips lines or fails.
"""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Awaitable, Callable

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaError
from msgspec import structs

from quorumwatch.agents.clock import wall_ms
from quorumwatch.agents.ingest.batch_reader import BatchReader
from quorumwatch.agents.kafka.adapter.aiokafka_patch import whole_batches
from quorumwatch.agents.kafka.batches import SEVERAL, Batch, Hit
from quorumwatch.agents.kafka.clients import Unreachable, client_options, connected
from quorumwatch.agents.processors.pacing import Interval
from quorumwatch.agents.yielding import TimeSlice
from quorumwatch.schemas.event import ClusterUpdate
from quorumwatch.schemas.settings import Settings
from quorumwatch.streams.read.decoding.decoder import peel, split_record
from quorumwatch.streams.signals.catalog import Catalog

log = logging.getLogger(__name__)

RECENT_MS = 300_000  # older lines page nobody at once, and must be read in step
_POLL_SECONDS = 0.1
_LINGER_SECONDS, _RETRY_SECONDS = 1, 10
_SLICE_SECONDS = 0.04  # longer than other tasks', so that it gains on ingest
_POD_LINES, _KIND_LINES = 100, 300


class FairShare:
    """Chooses the hits that could page: none that are only counted, and a few of each pod and of each kind."""

    def __init__(self, settings: Settings, catalog: Catalog) -> None:
        self._records, self._largest = settings.records, settings.limits.record_bytes
        self._screen, self._bulk_literals = catalog.screen, catalog.bulk_literals()
        self._taken: Counter[object] = Counter()

    def start_afresh(self) -> None:
        self._taken.clear()

    def choose(self, hits: list[Hit]) -> list[Hit]:
        return [hit for hit in hits if self._takes(*hit)]

    def _takes(self, literal: int, raw: bytes, batch: Batch) -> bool:
        taken, kind = self._taken, self._screen.literals_in(raw) if literal == SEVERAL else frozenset([literal])
        if taken[kind] >= _KIND_LINES or (kind - self._screen.not_at_info or kind) <= self._bulk_literals:
            return False
        if pod := self._pod_of(raw, batch):
            taken[pod] += 1
            if taken[pod] > _POD_LINES:
                return False
        taken[kind] += 1
        return True

    def _pod_of(self, raw: bytes, batch: Batch) -> tuple[str, ...]:
        """Who wrote the record's first line, by its envelope alone. Empty if that names no pod."""
        try:
            value = batch.record(raw).value if len(raw) <= self._largest else b""
            line = next(iter(split_record(value, self._records)))
            if not line.pod:
                peel(line, self._records, shipped=True)
        except Exception:  # ingest will make a dead letter of it
            return ()
        return (line.cluster, line.node, line.namespace, line.pod, line.component) if line.pod else ()


class LookAhead:
    """A consumer in no group. `flooded` gives, while a flood holds ingest up, how far each partition is delivered."""

    def __init__(
        self,
        settings: Settings,
        flooded: Callable[[], dict[TopicPartition, int]],
        deliver: Callable[[list[ClusterUpdate]], Awaitable[None]],
    ) -> None:
        self._kafka, self._flooded, self._deliver = settings.kafka, flooded, deliver
        self._reader = BatchReader(settings, TimeSlice(_SLICE_SECONDS, reader=True))
        self._share, self._shares = FairShare(settings, self._reader.reader.catalog), Interval(1)

    async def run(self) -> None:
        """Until cancelled."""
        while True:
            try:
                async with connected(self._new_consumer(), self._kafka) as consumer:
                    while True:
                        await asyncio.sleep(_POLL_SECONDS)
                        if starts := self._flooded():
                            await self._read(consumer, starts)
            except (KafkaError, Unreachable) as error:
                log.info("Could not read on past a flood: %r", error)
                await asyncio.sleep(_RETRY_SECONDS)

    async def _read(self, consumer: AIOKafkaConsumer, starts: dict[TopicPartition, int]) -> None:
        consumer.assign(list(starts))
        for partition, offset in starts.items():
            consumer.seek(partition, offset)
        flooded_at = time.monotonic()
        while time.monotonic() - flooded_at < _LINGER_SECONDS:
            if self._shares.take(time.monotonic()):
                self._share.start_afresh()
            for partition, batches in (await consumer.getmany(timeout_ms=100)).items():
                async for _ in self._reader.read(partition, batches, self._share.choose):
                    pass
                if updates := _recent(self._reader.take()[0]):
                    await self._deliver(updates)
            if self._flooded():
                flooded_at = time.monotonic()
        consumer.pause(*starts)

    def _new_consumer(self) -> AIOKafkaConsumer:
        return AIOKafkaConsumer(
            **client_options(self._kafka),
            enable_auto_commit=False,
            isolation_level="read_committed",
            value_deserializer=whole_batches,
            check_crcs=False,
            fetch_max_wait_ms=100,
        )


def _recent(updates: list[ClusterUpdate]) -> list[ClusterUpdate]:
    since_ms = wall_ms() - RECENT_MS
    return [
        structs.replace(update, events=events, heard={}, clients_ms={})
        for update in updates
        if (events := [each for each in update.events if each.at_ms > since_ms])
    ]
