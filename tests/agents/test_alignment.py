"""A topic's backlog is read in step, and nothing that may page waits for it."""

import asyncio

import pytest
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition

from quorumwatch.agents.clock import wall_ms
from quorumwatch.agents.ingest.alignment import Alignment
from quorumwatch.agents.ingest.fetcher import LogFetcher
from quorumwatch.agents.kafka.adapter.aiokafka_patch import whole_batches
from quorumwatch.agents.kafka.status import KafkaStatus
from quorumwatch.streams.durations import DAY_MS, MINUTE_MS

SLOW, FAST, OTHER_TOPIC = TopicPartition("logs", 0), TopicPartition("logs", 1), TopicPartition("journal", 0)
NOW_MS = 100 * DAY_MS
EARLY, LATER = range(0, 800, 100), range(1000, 1800, 100)


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        pytest.param({SLOW: EARLY, FAST: LATER}, {FAST}, id="ahead"),
        pytest.param({SLOW: EARLY, FAST: range(200, 1000, 100)}, set(), id="overlapping"),
        pytest.param({SLOW: EARLY, OTHER_TOPIC: LATER}, set(), id="another topic"),
        pytest.param({SLOW: EARLY, FAST: [NOW_MS - 4 * MINUTE_MS]}, set(), id="recent"),
        pytest.param({SLOW: [*EARLY, 2**50], FAST: [-1, *LATER]}, {FAST}, id="a wrong clock in each"),
        pytest.param({SLOW: [-1], FAST: [-1]}, set(), id="no timestamps"),
        pytest.param({}, set(), id="an empty fetch"),
    ],
)
def test_which_partitions_sit_out_the_next_fetch(times, expected):
    assert Alignment().held_back(times, NOW_MS) == expected


def test_a_partition_that_stays_ahead_is_in_every_third_fetch():
    alignment, held_back, was_fetched = Alignment(), set(), []
    for _ in range(7):
        fetched = {each: times for each, times in {SLOW: EARLY, FAST: LATER}.items() if each not in held_back}
        was_fetched.append(FAST in fetched)
        held_back = alignment.held_back(fetched, NOW_MS)
    assert was_fetched == [True, False, False, True, False, False, True]


def test_nothing_waits_for_a_partition_that_gives_no_records():
    alignment = Alignment()
    assert alignment.held_back({SLOW: EARLY, FAST: LATER}, NOW_MS) == {FAST}
    assert alignment.held_back({}, NOW_MS) == set()


async def fill(bootstrap, topic, sizes, span_ms):
    """Each partition gets its number of one-record batches, spread evenly over the span that ends now."""
    start_ms = wall_ms() - span_ms
    async with AIOKafkaProducer(bootstrap_servers=bootstrap) as producer:
        for partition, size in enumerate(sizes):
            for index in range(size):
                at_ms = start_ms + span_ms * index // size
                await producer.send_and_wait(topic, bytes(1000), partition=partition, timestamp_ms=at_ms)


@pytest.mark.parametrize(("span_ms", "in_step"), [(7 * DAY_MS, True), (MINUTE_MS, False)], ids=["old", "recent"])
async def test_a_partition_of_half_the_size_is_read_in_step_unless_it_is_recent(broker, name, span_ms, in_step):
    sizes = (600, 300)
    broker.create_topic(name, len(sizes), **{"retention.ms": -1})
    await fill(broker.bootstrap, name, sizes, span_ms)
    offsets, widest_gap = ([], []), 0
    async with (
        asyncio.timeout(120),
        AIOKafkaConsumer(
            name,
            bootstrap_servers=broker.bootstrap,
            auto_offset_reset="earliest",
            value_deserializer=whole_batches,
            max_partition_fetch_bytes=9000,
        ) as consumer,
    ):
        fetcher = LogFetcher(consumer, "earliest", KafkaStatus())
        while sum(map(len, offsets)) < sum(sizes):
            for partition, batches in (await fetcher.fetch(5000)).items():
                offsets[partition.partition].extend(batch.first_offset for batch in batches)
            widest_gap = max(widest_gap, len(offsets[1]) / sizes[1] - len(offsets[0]) / sizes[0])
        assert consumer.paused() == set()
    assert offsets == tuple(list(range(size)) for size in sizes)
    assert widest_gap < 0.1 if in_step else widest_gap > 0.4
