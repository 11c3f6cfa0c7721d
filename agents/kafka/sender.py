"""Publish records, and know that they arrived."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple, TypeVar

import msgspec
from aiokafka.codec import gzip_encode, lz4_encode, snappy_encode, zstd_encode
from aiokafka.errors import KafkaConnectionError, NodeNotReadyError

from quorumwatch.agents.kafka.adapter.aiokafka_patch import retried_error
from quorumwatch.agents.kafka.adapter.transaction_patch import raising_the_cause
from quorumwatch.agents.kafka.clients import LARGEST_RECORD_BYTES, Producer
from quorumwatch.agents.yielding import TimeSlice

log = logging.getLogger(__name__)

Item = TypeVar("Item")

encode = msgspec.json.Encoder().encode
_LARGEST_BATCH_BYTES = 800_000
BROKER_LIMIT_BYTES = 1_000_000
_FRAMING_BYTES = 200  # around a record that is alone in its batch and request
_TRANSACTION_SECONDS = 10  # Kafka aborts one that is open for a minute
_COMPRESS = {"none": bytes, "gzip": gzip_encode, "snappy": snappy_encode, "lz4": lz4_encode, "zstd": zstd_encode}


class Outgoing(NamedTuple):
    """A record to publish."""

    topic: str
    key: bytes | None
    value: bytes | None
    partition: int | None = None
    headers: list[tuple[str, bytes]] | None = None


class _Waiting(NamedTuple):
    """A delivery that has waited for a record of `topic` since the monotonic time `since`."""

    since: float
    topic: str
    producer: Producer

    @property
    def reason(self) -> str:
        error = retried_error(self.producer, self.topic)
        if error is None:
            return "its broker does not answer, or a partition has no leader"
        if isinstance(error, NodeNotReadyError):
            return "its broker cannot be reached"
        if isinstance(error, KafkaConnectionError):
            return (
                "its broker closes the connection, as it does for a request that is too large."
                f" It must take requests of {self.producer.request_bytes:,} bytes (kafka.request_bytes)"
            )
        return f"each attempt ends in {type(error).__name__}"


class Deliveries:
    """How a worker's senders are doing.

    `too_large` counts the records left out since no broker would take them. Retrying those would stop every cluster.
    """

    def __init__(self) -> None:
        self.too_large = 0
        self.waiting: dict[Sender, _Waiting] = {}

    def stuck(self, seconds: float) -> dict[str, str]:
        """For each topic for which a delivery has had no receipt in this long, a sentence that says why."""
        now = time.monotonic()
        late = (each for each in self.waiting.values() if now - each.since > seconds)
        return {each.topic: f"A delivery to {each.topic} is stuck: {each.reason}" for each in late}


class Sender:
    """Delivers records through a producer, and waits for their receipts.

    aiokafka puts a batch of every partition into one request, however large that gets.
    So no more than `kafka.request_bytes` is given to it until receipts have come.
    """

    def __init__(self, producer: Producer, deliveries: Deliveries | None = None, for_reader: bool = False) -> None:
        self._producer, self._deliveries, self._for_reader = producer, deliveries or Deliveries(), for_reader
        self._turn = asyncio.Lock()

    async def deliver(self, records: Iterable[Outgoing]) -> int | None:
        """Wait until the brokers hold every record, and return the last one's offset. Raises if one is refused."""
        async with self._turn:
            return await self._deliver(records)

    async def transact(self, records: Iterable[Outgoing]) -> int | None:
        """As `deliver`, for a transactional producer. A long delivery is committed in parts, in their order."""
        rest, offset = iter(records), None
        with raising_the_cause(self._producer):
            for first in rest:
                await self._producer.begin_transaction()
                offset = await self.deliver(chain([first], _for_seconds(_TRANSACTION_SECONDS, rest)))
                try:
                    await self._wait(self._producer.commit_transaction(), first.topic)
                finally:
                    self._deliveries.waiting.pop(self, None)
        return offset

    async def _deliver(self, records: Iterable[Outgoing]) -> int | None:
        in_flight: deque[tuple[asyncio.Future[Any], str, int]] = deque()
        room, offset, time_slice = self._producer.request_bytes, None, TimeSlice(reader=self._for_reader)
        try:
            for record in records:
                topic, key, value, partition, headers = record
                if (size := self._size_of(record)) > BROKER_LIMIT_BYTES:
                    log.error("Left out a record of %d bytes for %s, with the key %r", size, topic, key)
                    self._deliveries.too_large += 1
                    continue
                while size > room:
                    receipt, earlier_topic, freed = in_flight.popleft()
                    await self._wait(receipt, earlier_topic)
                    room += freed
                receipt = await self._wait(self._producer.send(topic, value, key, partition, headers=headers), topic)
                in_flight.append((receipt, topic, size))
                room -= size
                await time_slice.yield_if_due()
            for receipt, topic, _ in in_flight:
                offset = (await self._wait(receipt, topic)).offset
        finally:
            self._deliveries.waiting.pop(self, None)
            for receipt, _, _ in in_flight:  # or asyncio would log the same error for each
                if not receipt.cancel() and not receipt.cancelled():
                    receipt.exception()
        await asyncio.sleep(0)
        return offset

    async def _wait(self, answer: Awaitable[Item], topic: str) -> Item:
        self._deliveries.waiting[self] = _Waiting(time.monotonic(), topic, self._producer)
        return await answer

    def _size_of(self, record: Outgoing) -> int:
        """The most that a record adds to a request. A large one is compressed to find out, since brokers count that."""
        value = record.value or b""
        rest = len(record.topic) + len(record.key or b"") + sum(len(k) + len(v) for k, v in record.headers or ())
        if _LARGEST_BATCH_BYTES < len(value) < LARGEST_RECORD_BYTES - 4096:
            value = _COMPRESS[self._producer.compression](value)
        # A codec makes random bytes a little longer.
        return len(value) + len(value) // 256 + rest + _FRAMING_BYTES


def _for_seconds(seconds: float, items: Iterator[Item]) -> Iterator[Item]:
    deadline = time.monotonic() + seconds
    for item in items:
        yield item
        if time.monotonic() > deadline:
            return


def in_batches(items: list[Item], batch_of: Callable[[list[Item]], object]) -> Iterator[bytes]:
    """The items, encoded in as many batches as keep each under Kafka's limit."""
    encoded = encode(batch_of(items))
    if len(encoded) <= _LARGEST_BATCH_BYTES or len(items) <= 1:
        yield encoded
    else:
        yield from in_batches(items[: len(items) // 2], batch_of)
        yield from in_batches(items[len(items) // 2 :], batch_of)
