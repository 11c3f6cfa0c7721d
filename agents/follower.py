"""Keep the read model up to date from the alerts and views topics."""

import asyncio
import logging
import time
from collections import Counter
from contextlib import suppress
from typing import Any

import msgspec
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaError

from quorumwatch.agents.kafka import topics
from quorumwatch.agents.kafka.clients import Unreachable, connected, new_reader, read_on, read_to_end
from quorumwatch.agents.kafka.status import is_denial
from quorumwatch.agents.read_model import ReadModel
from quorumwatch.schemas.settings import Settings

log = logging.getLogger(__name__)

_POLL_MS = 500


class Follower:
    """Reads both topics from their start, and again when `layout` shows that one was replaced or has grown."""

    def __init__(self, settings: Settings, read_model: ReadModel, layout: topics.Layout, drops: Counter[str]) -> None:
        self._kafka, self._read_model, self._layout, self._drops = settings.kafka, read_model, layout, drops
        self._alerts, self._views = topics.ALERTS.name(settings.topics), topics.VIEWS.name(settings.topics)

    async def run(self) -> None:
        """Until cancelled."""
        while True:
            try:
                await self._follow_until_changed()
            except (KafkaError, Unreachable) as error:
                if is_denial(error):
                    raise
                log.warning("Reading the alerts and views again, after: %s", error)
                await asyncio.sleep(1)

    async def _follow_until_changed(self) -> None:
        seen = self._topics()
        partitions = [each for name, info in seen.items() for each in topics.partitions_of(name, info.partitions)]
        async with connected(new_reader(self._kafka), self._kafka) as reader:
            reading = asyncio.create_task(self._follow(reader, partitions))
            try:
                while seen == self._topics():
                    if (await asyncio.wait([reading], timeout=_POLL_MS / 1000))[0]:
                        reading.result()
            finally:
                reading.cancel()

    def _topics(self) -> topics.Layout:
        return {name: self._layout[name] for name in (self._alerts, self._views)}

    async def _follow(self, reader: AIOKafkaConsumer, partitions: list[TopicPartition]) -> None:
        began = time.monotonic()
        # Until compaction has run, most views are outdated, and decoding those would slow a recovery.
        newest_views = {}
        async for record in read_to_end(reader, partitions):
            if record.topic == self._views:
                newest_views[record.key] = record
            else:
                self._take(record)
        while newest_views:
            self._take(newest_views.popitem()[1])
            await asyncio.sleep(0)
        self._read_model.synced_at, self._read_model.ready = began, True
        while True:
            await self._sync(reader, partitions)

    async def _sync(self, reader: AIOKafkaConsumer, partitions: list[TopicPartition]) -> None:
        """Read what comes, and prove that nothing is missed: a worker that is cut off must not page from old news."""
        began = time.monotonic()
        asking = asyncio.create_task(reader.end_offsets([each for each in partitions if each.topic == self._alerts]))
        try:
            while not asking.done() or time.monotonic() - began < _POLL_MS / 1000:
                for records in (await reader.getmany(timeout_ms=_POLL_MS // 2)).values():
                    for record in records:
                        self._take(record)
        finally:
            asking.cancel()
        with suppress(KafkaError):
            ends = asking.result()
            async for record in read_on(reader, ends):
                self._take(record)
            self._read_model.synced_at = began

    def _take(self, record: Any) -> None:
        try:
            if record.topic == self._views:
                self._read_model.take_view(record.key.decode(), record.value)
            elif record.value:
                self._read_model.take_alert(record.value, topics.first_id_in(record.headers))
        except (msgspec.DecodeError, AttributeError, ValueError):
            self._drops["foreign_record"] += 1
