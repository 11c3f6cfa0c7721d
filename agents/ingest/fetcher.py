"""Fetch from the log topics, and carry on when one partition or topic cannot be read as it was."""

import time

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import NoOffsetForPartitionError, OffsetOutOfRangeError, TopicAuthorizationFailedError

from quorumwatch.agents.clock import wall_ms
from quorumwatch.agents.ingest.alignment import Alignment
from quorumwatch.agents.kafka.adapter.aiokafka_patch import reset_position
from quorumwatch.agents.kafka.batches import Batch
from quorumwatch.agents.kafka.status import KafkaStatus, denied_names

_RETRY_SECONDS = 5


class LogFetcher:
    """Fetches through a consumer that resets no offset by itself. `denied` holds the topics that Kafka refuses."""

    def __init__(self, consumer: AIOKafkaConsumer, start: str, status: KafkaStatus) -> None:
        self.denied: dict[str, float] = {}
        self._consumer, self._start, self._status = consumer, start, status
        self._alignment = Alignment()

    async def fetch(self, timeout_ms: int) -> dict[TopicPartition, list[Batch]]:
        self._retry_denied()
        fetched = await self._fetch(timeout_ms)
        # Before anything is awaited, since the consumer then sends its next fetch.
        self._align(fetched)
        return fetched

    async def _fetch(self, timeout_ms: int) -> dict[TopicPartition, list[Batch]]:
        try:
            fetched: dict[TopicPartition, list[Batch]] = await self._consumer.getmany(timeout_ms=timeout_ms)
            for topic in self.denied.keys() & {partition.topic for partition in fetched}:
                self._allow(topic)
            return fetched
        except NoOffsetForPartitionError as error:
            reset_position(self._consumer, error.args[0], self._start)
        except OffsetOutOfRangeError as error:
            for partition, offset in error.args[0].items():
                await self._resume_at_oldest(partition, offset)
        except TopicAuthorizationFailedError as error:
            for topic in denied_names(error):
                self._deny(topic)
        return {}

    def _align(self, fetched: dict[TopicPartition, list[Batch]]) -> None:
        consumer = self._consumer
        allowed = {each for each in consumer.assignment() if each.topic not in self.denied}
        batch_times = {
            partition: [batch.timestamp for batch in batches]
            for partition, batches in fetched.items()
            if partition in allowed and batches[-1].next_offset < consumer.highwater(partition)
        }
        held_back = self._alignment.held_back(batch_times, wall_ms()) & allowed
        consumer.pause(*held_back)
        consumer.resume(*allowed - held_back)

    async def _resume_at_oldest(self, partition: TopicPartition, offset: int) -> None:
        """Whatever `topics.start` says: the records that Kafka still holds have not been read."""
        oldest = (await self._consumer.beginning_offsets([partition]))[partition]
        if partition not in self._consumer.assignment():
            return
        self._consumer.seek(partition, oldest)
        name = f"{partition.topic}[{partition.partition}]"
        what = (
            f"Kafka deleted {oldest - offset} records of {name} before they were read"
            if oldest > offset
            else f"{name} was truncated or replaced, with any records that were not yet read"
        )
        self._status.lost(partition.topic, max(1, oldest - offset), f"{what}. Reading goes on from its oldest record")

    def _deny(self, topic: str) -> None:
        self.denied[topic] = time.monotonic()
        self._consumer.pause(*self._partitions(topic))
        self._status.report("denied", topic, f"The logs in {topic} are not read: grant Read on that topic")

    def _retry_denied(self) -> None:
        for topic, denied_at in list(self.denied.items()):
            if time.monotonic() - denied_at > _RETRY_SECONDS:
                self._consumer.resume(*self._partitions(topic))
            if time.monotonic() - denied_at > 2 * _RETRY_SECONDS:
                self._allow(topic)

    def _allow(self, topic: str) -> None:
        del self.denied[topic]
        self._consumer.resume(*self._partitions(topic))
        self._status.clear("denied", topic)

    def _partitions(self, topic: str) -> list[TopicPartition]:
        return [each for each in self._consumer.assignment() if each.topic == topic]
