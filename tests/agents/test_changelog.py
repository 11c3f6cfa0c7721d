import random
from itertools import count

import pytest
from aiokafka import TopicPartition

from quorumwatch.agents.kafka.broker import Fenced
from quorumwatch.agents.kafka.changelog import LAST_EPOCH, Changelog
from tests.agents.fakes import Crash, FakeBroker

PARTITION = TopicPartition("quorumwatch.changelog", 0)


async def acquired(broker):
    changelog = Changelog(broker, PARTITION, 1)
    return changelog, await changelog.acquire()


def once(broker, act):
    """Have `act` run just before the broker takes its next record."""

    async def before(_topic):
        broker.before_record = None
        await act()

    broker.before_record = before


async def test_a_write_just_before_the_claim_is_restored_and_one_after_it_is_refused():
    broker = FakeBroker()
    old, _ = await acquired(broker)
    once(broker, lambda: old.write({"row": b"in time"}))
    _, rows = await acquired(broker)
    with pytest.raises(Fenced):
        await old.write({"row": b"late"})
    assert rows == (await acquired(broker))[1] == {"row": b"in time"}


@pytest.mark.parametrize("had_an_owner", [False, True])
async def test_of_two_workers_that_claim_at_once_only_one_can_write(had_an_owner):
    broker = FakeBroker()
    if had_an_owner:
        await acquired(broker)
    rival = Changelog(broker, PARTITION, 1)
    once(broker, rival.acquire)
    winner, _ = await acquired(broker)
    with pytest.raises(Fenced):
        await rival.write({"row": b"rival"})
    await winner.write({"other": b"winner"})
    assert (await acquired(broker))[1] == {"other": b"winner"}


async def test_the_owner_is_still_fenced_when_the_epochs_run_out():
    broker = FakeBroker()
    old, _ = await acquired(broker)
    await old.amend_claim(epoch=LAST_EPOCH - 1)
    new, _ = await acquired(broker)
    assert new.claim.epoch == 0
    with pytest.raises(Fenced):
        await old.write({"row": b"late"})


async def test_rows_without_a_claim_are_complete_only_if_an_earlier_release_wrote_them():
    broker = FakeBroker()
    broker.append(PARTITION, b"row", b"\x01old")
    old, _ = await acquired(broker)
    assert old.claim.complete
    broker.replace("changelog")
    with pytest.raises(Fenced):
        await old.write({"row": b"only a part of the state"})
    assert not (await acquired(broker))[0].claim.complete


async def test_a_row_that_no_broker_would_take_is_stored_whole_through_any_crash():
    before, after = (random.Random(seed).randbytes(2_500_000) for seed in (1, 2))
    for written in count():
        broker = FakeBroker()
        changelog, _ = await acquired(broker)
        await changelog.write({"large": before})
        broker.records_left = written
        try:
            await changelog.write({"large": after})
            break
        except Crash:
            broker.records_left = float("inf")
        successor, rows = await acquired(broker)
        assert rows in ({"large": before}, {"large": after})
        await successor.write({"large": None})
        kept = {record.key for record in {each.key: each for each in broker.logs[PARTITION]}.values() if record.value}
        assert kept == {b"\n\nclaim\n0"}
    broker.records_left = float("inf")
    assert (await acquired(broker))[1] == {"large": after}
