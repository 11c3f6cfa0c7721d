"""The search of whole batches against a plain way: aiokafka's own records, and a search of each for each literal."""

import gzip
import random
import tracemalloc

import lz4.frame
import pytest
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.codec import zstd_encode
from aiokafka.record.default_records import DefaultRecordBatchBuilder
from msgspec import structs

from harness.outputs import read_records
from quorumwatch.agents.ingest.batch_reader import BatchReader
from quorumwatch.agents.kafka.adapter.aiokafka_patch import consumed_to, whole_batches
from quorumwatch.agents.kafka.batches import SEVERAL, Batch, split_batches
from quorumwatch.schemas.settings import Settings
from quorumwatch.streams.facts.pages import lines_in
from quorumwatch.streams.signals.catalog import Catalog
from tests.scenario import Scenario
from tests.support import settings_of

CATALOG = Catalog(Settings())
RECORDS = 2000  # in each transaction
FIRST_OFFSET = 13  # in the middle of a batch


def values(chance):
    for _ in range(RECORDS):
        noise = (
            chance.randbytes(chance.choice([0, 5, 70, 9000]))
            if chance.random() < 0.1
            else b"noise " * chance.randrange(60)
        )
        literal = chance.choice(CATALOG.literals).encode()
        other = chance.choice(CATALOG.literals).encode()
        kinds = [noise, None, literal, noise + literal + noise, literal * 2, literal + noise + other + literal]
        yield chance.choices(kinds, [40, 1, 1, 2, 1, 1])[0]


@pytest.mark.parametrize("codec", [None, "gzip", "snappy", "lz4", "zstd"])
async def test_the_search_finds_what_the_plain_way_does_in_committed_transactions(broker, name, codec):
    broker.create_topic(name, message_timestamp_type="LogAppendTime" if codec == "gzip" else "CreateTime")
    chance, partition = random.Random(codec), TopicPartition(name, 0)
    async with AIOKafkaProducer(
        bootstrap_servers=broker.bootstrap, compression_type=codec, transactional_id=name
    ) as producer:
        # The marker after each transaction is a batch that holds no log.
        for end in (producer.commit_transaction, producer.abort_transaction, producer.commit_transaction):
            await producer.begin_transaction()
            for value in values(chance):
                key, headers = chance.choice([b"", b"k\0"]), chance.choice([[], [("cluster", b"a\0")]])
                await producer.send(name, value, key if value is None or key else None, headers=headers)
            await end()
    plain = await read_records(broker.bootstrap, name)
    plain = plain[FIRST_OFFSET:RECORDS] + plain[2 * RECORDS :]
    expected = [each for each in plain if any(literal.encode() in (each.value or b"") for literal in CATALOG.literals)]

    hits, records = [], 0
    async with AIOKafkaConsumer(
        bootstrap_servers=broker.bootstrap, value_deserializer=whole_batches, isolation_level="read_committed"
    ) as consumer:
        consumer.assign([partition])
        consumer.seek(partition, FIRST_OFFSET)
        while consumed_to(consumer, partition) <= plain[-1].offset:
            batches = (await consumer.getmany(timeout_ms=1000)).get(partition, [])
            for batch in (each for each in batches if each.size):
                data, records = batch.unpack(), records + batch.size
                for literal, raw, _ in batch.hits(data, CATALOG.screen.find(data)):
                    hits.append(structs.astuple(record := batch.record(raw)))
                    found = {index for index, _ in CATALOG.screen.find(record.value)}
                    assert literal == (found.pop() if len(found) == 1 else SEVERAL)
    assert hits == [(each.offset, each.timestamp, each.value, list(each.headers)) for each in expected]
    assert records == len(plain) and len(expected) > 200


async def test_a_batch_that_cannot_be_unpacked_is_a_dead_letter_and_the_next_is_read():
    def batch(value):
        builder = DefaultRecordBatchBuilder(2, 1, 0, -1, -1, -1, 2**20)
        builder.append(0, 1, None, value, [])
        return bytes(builder.build())

    good = batch(Scenario().lines[0].record())
    batch_reader = BatchReader(Settings())
    batches = list(split_batches(good[:-30] + bytes(30) + good + good[:40], 0))
    async for _ in batch_reader.read(TopicPartition("logs", 0), batches):
        pass
    (update,), (letter,) = batch_reader.take()
    assert update.events[0].signal == "became_leader" and b"cannot be unpacked" in letter.value


@pytest.mark.parametrize("header", [None, "cluster"])
async def test_a_storm_is_counted_for_the_cluster_that_its_header_or_its_record_names(header):
    builder, story = DefaultRecordBatchBuilder(2, 0, 0, -1, -1, -1, 2**22), Scenario(founded=False)
    for offset in range(1200):
        record = story.zap(offset / 100, "m0", "apply request took too long").lines[-1].record("in-record")
        builder.append(offset, 1, None, record, [("trace", b"%d" % offset), ("cluster", b"ab"[offset % 2 :][:1])])
    batch_reader = BatchReader(settings_of(records={"cluster_header": header}))
    async for _ in batch_reader.read(TopicPartition("logs", 0), list(split_batches(bytes(builder.build()), 0))):
        assert batch_reader.held == (2 if header else 1)
        assert batch_reader.counts["hits"] == batch_reader.reader.counts["known"] > 0
    counts = {update.cluster: lines_in(update.events) for update in batch_reader.take()[0]}
    assert counts == ({"a": 600, "b": 600} if header else {"in-record": 1200})


@pytest.mark.parametrize("header", [None, "cluster"])
async def test_a_damaged_record_is_one_dead_letter_and_its_neighbour_is_read(header):
    builder = DefaultRecordBatchBuilder(2, 0, 0, -1, -1, -1, 2**20)
    for offset, line in enumerate(Scenario(founded=False).fsync(0, "m0").error(1).lines):
        builder.append(offset, 1, None, line.record(), [])
    claims_headers = bytes(builder.build())[:-1] + b"\x08"
    batch_reader = BatchReader(settings_of(records={"cluster_header": header}))
    batches = list(split_batches(claims_headers, 0))
    async for _ in batch_reader.read(TopicPartition("logs", 0), batches):
        pass
    (update,), (letter,) = batch_reader.take()
    assert [each.signal for each in update.events] == ["slow_fsync"]
    assert b"is cut short" in letter.value


every_framed_codec = pytest.mark.parametrize(
    ("codec", "compress"), [(1, gzip.compress), (3, lz4.frame.compress), (4, zstd_encode)]
)


@every_framed_codec
def test_a_batch_over_the_limit_is_refused_before_it_is_all_unpacked(codec, compress, monkeypatch):
    monkeypatch.setattr(f"{Batch.__module__}.LARGEST_BATCH_BYTES", 2**16)
    batch = Batch(0, 1, 1, 0, codec, 0, memoryview(compress(bytes(2**24))))
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="over 65536 bytes"):
            batch.unpack()
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()


@every_framed_codec
@pytest.mark.parametrize("limit", [12, 2**27], ids=["at the limit", "far under it"])
def test_every_frame_of_a_batch_is_unpacked(codec, compress, limit, monkeypatch):
    monkeypatch.setattr(f"{Batch.__module__}.LARGEST_BATCH_BYTES", limit)
    packed = compress(b"first ") + compress(b"second")
    assert Batch(0, 2, 2, 0, codec, 0, memoryview(packed)).unpack() == b"first second"
    with pytest.raises((ValueError, RuntimeError)):
        Batch(0, 2, 2, 0, codec, 0, memoryview(packed[:-3])).unpack()
