"""A steady load that costs almost nothing to send: batches that a shipper made beforehand, produced as they are.

A shipper, a broker and a worker do not fit on two cores at half of the worker's peak.
"""

import asyncio
import struct
import time
from collections.abc import Iterator
from itertools import zip_longest

from aiokafka.client import AIOKafkaClient
from aiokafka.protocol.produce import ProduceRequest

from benchmarks.shipping import PARTITIONS, Feed
from harness.errors import HarnessError
from harness.kafka import KafkaBroker

_LENGTH = struct.Struct(">8xi")
_RECORDS = struct.Struct(">57xi")
_NODE = 1


def stored_batches(broker: KafkaBroker, topic: str) -> list[list[bytes]]:
    """Each partition's batches, from the broker's files."""
    folders = (broker.directory / "data" / f"{topic}-{partition}" for partition in range(PARTITIONS))
    return [[batch for path in sorted(each.glob("*.log")) for batch in _split(path.read_bytes())] for each in folders]


def _split(segment: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(segment):
        end = start + _LENGTH.size + _LENGTH.unpack_from(segment, start)[0]
        yield bytes(8) + segment[start + 8 : end]  # a producer's batch starts at offset 0
        start = end


async def replay(feed: Feed, batches: list[list[bytes]], lines_per_second: float) -> float:
    """Returns the rate that was reached."""
    client = AIOKafkaClient(bootstrap_servers=feed.bootstrap)
    await client.bootstrap()
    began, lines = time.monotonic(), 0
    try:
        for heads in zip_longest(*batches):
            partitions = [(partition, batch) for partition, batch in enumerate(heads) if batch]
            response = await client.send(_NODE, ProduceRequest(None, 1, 30_000, [(feed.topic, partitions)]))
            if errors := [code for _, results in response.topics for _, code, *_ in results if code]:
                raise HarnessError(f"Kafka refused the load, with the error codes {errors}")
            lines += sum(_RECORDS.unpack_from(batch)[0] for _, batch in partitions)
            await asyncio.sleep(began + lines / lines_per_second - time.monotonic())
    finally:
        await client.close()
    return lines / (time.monotonic() - began)
