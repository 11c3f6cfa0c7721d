"""Reads back what the workers have published."""

from collections.abc import AsyncIterator
from datetime import datetime
from typing import Any, TypeVar

import msgspec
from aiokafka import AIOKafkaConsumer

from quorumwatch.agents.kafka.clients import read_to_end
from quorumwatch.agents.kafka.topics import Topic, list_topics, partitions_of
from quorumwatch.schemas.common import to_ms
from quorumwatch.schemas.settings import Settings
from quorumwatch.streams.errors import InputError
from quorumwatch.text import warn

Record = TypeVar("Record")


async def published(
    reader: AIOKafkaConsumer, settings: Settings, topic: Topic, since: datetime | None = None
) -> AsyncIterator[Any]:
    """The Kafka records that one of our topics holds now, from its start or from those written at `since`."""
    name = topic.name(settings.topics)
    if not (count := (await list_topics(settings)).get(name)):
        raise InputError(f"there is no topic {name}: no worker has run with this topics.prefix")
    partitions, start = partitions_of(name, count), None
    if since:
        reader.assign(partitions)
        found = await reader.offsets_for_times(dict.fromkeys(partitions, max(to_ms(since), 0)))
        start = await reader.end_offsets(partitions) | {each: at.offset for each, at in found.items() if at}
    async for record in read_to_end(reader, partitions, start):
        yield record


def decoded(value: bytes | None, kind: type[Record]) -> Record | None:
    """A record's value, or None for a deletion. What is not of this kind is passed over with a warning."""
    try:
        return msgspec.json.decode(value, type=kind) if value else None
    except (msgspec.DecodeError, ValueError) as error:
        warn(f"passed over a record: {error}")
        return None
