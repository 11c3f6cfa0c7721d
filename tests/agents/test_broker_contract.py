"""What the processors rely on, of the fake broker and of a real one."""

from contextlib import AsyncExitStack, suppress
from types import SimpleNamespace

import pytest
from aiokafka import AIOKafkaConsumer, TopicPartition

from quorumwatch.agents.kafka.broker import Fenced, Identity, KafkaCluster
from quorumwatch.agents.kafka.changelog import LAST_EPOCH
from quorumwatch.agents.kafka.sender import Deliveries, Outgoing
from quorumwatch.schemas.settings import Kafka
from tests.agents.fakes import FakeBroker


@pytest.fixture(params=["fake", "real"])
async def given(request, name):
    """A broker with a topic of two partitions, and a way to commit an offset of the first."""
    first, second = TopicPartition(name, 0), TopicPartition(name, 1)
    if request.param == "fake":
        fake = FakeBroker()

        async def commit(offset):
            fake.commits[name, first] = offset

        yield SimpleNamespace(broker=fake, first=first, second=second, commit=commit)
        return
    server = request.getfixturevalue("broker")
    server.create_topic(name, partitions=2)
    kafka = Kafka(brokers=(server.bootstrap,))

    async def commit(offset):
        async with AIOKafkaConsumer(bootstrap_servers=server.bootstrap, group_id=name, enable_auto_commit=False) as own:
            own.assign([first])
            await own.commit({first: offset})

    yield SimpleNamespace(broker=KafkaCluster(kafka, Deliveries()), first=first, second=second, commit=commit)


@pytest.fixture
async def new_writer(given):
    async with AsyncExitStack() as stack:

        async def new(identity=None):
            writer = await given.broker.writer(identity)
            stack.push_async_callback(writer.close)
            return writer

        yield new


async def values(given, partition):
    return [each.value async for each in given.broker.read(partition)]


async def test_a_partition_gives_back_its_own_records_in_order(given, new_writer, name):
    records = [
        Outgoing(name, b"a", b"1", 0),
        Outgoing(name, b"b", b"2", 1),
        Outgoing(name, b"a", None, 0, [("h", b"v")]),
    ]
    assert await (await new_writer()).deliver(records) == 1
    assert [each[:4] async for each in given.broker.read(given.first)] == [
        (0, b"a", b"1", ()),
        (1, b"a", None, (("h", b"v"),)),
    ]
    assert [each.offset async for each in given.broker.read(given.first, start=1)] == [1]
    assert await given.broker.offsets(given.first) == range(2)


async def test_the_last_records_are_those_of_the_partitions_that_hold_any(given, new_writer, name):
    both = [given.first, given.second]
    assert await given.broker.last_records(both) == []
    await (await new_writer()).deliver([Outgoing(name, b"a", value, 1) for value in (b"1", b"2")])
    assert [each.value for each in await given.broker.last_records(both)] == [b"2"]


async def test_a_higher_epoch_fences_the_lower_in_each_partition_that_it_has_written_to(given, new_writer, name):
    old = await new_writer()
    await old.deliver([Outgoing(name, None, b"old", 0)])
    new = await new_writer(Identity(old.identity.producer_id, old.identity.epoch + 1))
    await new.deliver([Outgoing(name, None, b"new", 0)])
    await old.deliver([Outgoing(name, None, b"old", 1)])
    await new.deliver([Outgoing(name, None, b"new", 1)])
    for index in (0, 1):
        with pytest.raises(Fenced):
            await old.deliver([Outgoing(name, None, b"late", index)])
    assert await values(given, given.first) == await values(given, given.second) == [b"old", b"new"]


async def test_of_two_writers_with_one_identity_only_the_first_is_stored(given, new_writer, name):
    first = await new_writer()
    rival = await new_writer(first.identity)
    await first.deliver([Outgoing(name, None, b"first", 0)])
    with suppress(Fenced):  # a real broker may take it for a repeat, and answer that it is stored
        await rival.deliver([Outgoing(name, None, b"rival", 0)])
    assert await values(given, given.first) == [b"first"]


async def test_the_last_epoch_is_one_that_the_broker_takes(given, new_writer, name):
    writer = await new_writer(Identity((await new_writer()).identity.producer_id, LAST_EPOCH))
    assert await writer.deliver([Outgoing(name, None, b"last", 0)]) == 0


async def test_an_empty_partition_is_read_without_waiting(given):
    assert [each async for each in given.broker.read(given.second)] == []
    assert (await given.broker.offsets(given.second)).stop == 0


async def test_only_a_committed_partition_has_an_offset(given, name):
    await given.commit(7)
    assert await given.broker.committed(name, given.first) == 7
    assert await given.broker.committed(name, given.second) is None
