"""Put records on a topic, and read what the workers published."""

import json
from collections.abc import Iterable
from typing import Any

from quorumwatch.agents.kafka.clients import connected, new_producer, new_reader, read_to_end
from quorumwatch.agents.kafka.sender import Outgoing, Sender
from quorumwatch.agents.kafka.topics import list_topics, partitions_of
from quorumwatch.schemas.settings import Kafka, Settings

Json = dict[str, Any]


async def produce(bootstrap: str, topic: str, values: Iterable[bytes | None], partition: int | None = None) -> None:
    """Unkeyed, as shippers send them. Give a `partition` to have them read in order."""
    kafka = Kafka(brokers=tuple(bootstrap.split(",")))
    async with connected(new_producer(kafka), kafka) as producer:
        await Sender(producer).deliver(Outgoing(topic, None, value, partition) for value in values)


async def read_records(bootstrap: str, topic: str) -> list[Any]:
    """All that a topic holds now, each partition in order."""
    kafka = Kafka(brokers=tuple(bootstrap.split(",")))
    partitions = partitions_of(topic, (await list_topics(Settings(kafka=kafka))).get(topic, 0))
    async with connected(new_reader(kafka), kafka) as reader:
        return [record async for record in read_to_end(reader, partitions)] if partitions else []


async def newest(bootstrap: str, topic: str) -> dict[str, Json]:
    """The last record of each key: what compaction would leave."""
    return {each.key.decode(): json.loads(each.value) for each in await read_records(bootstrap, topic) if each.value}


def comparable(records: Iterable[Json]) -> list[Json]:
    """Alerts or summaries without what depends on how the lines came: revisions, origins, and withdrawn records."""
    kept = []
    for record in records:
        if record.get("superseded_by") is None and not record.get("withdrawn"):
            evidence = [
                {key: value for key, value in each.items() if key != "origin"} for each in record.get("evidence", ())
            ]
            kept.append(record | {"revision": 0, "evidence": evidence})
    return sorted(kept, key=lambda each: (each["cluster"], each.get("id", ""), each.get("window_start", "")))
