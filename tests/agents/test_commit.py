"""Commit, restore and takeover, on a fake broker and a clock that the test moves."""

from itertools import count

import pytest

from quorumwatch.agents.kafka.sender import encode
from quorumwatch.agents.processors.fleet import FleetProcessor
from quorumwatch.agents.processors.partition import Message
from quorumwatch.schemas.event import EventBatch, FleetBatch, Tick
from quorumwatch.streams.errors import InputError
from quorumwatch.streams.fleet import Fleet
from quorumwatch.streams.state.cluster import ClusterTracker
from tests.agents.fakes import (
    NOW_MS,
    Crash,
    FakeBroker,
    Owner,
    events_of,
    newest,
    revisions_only_rise,
    tick,
    with_an_incident,
)
from tests.scenario import Scenario


async def test_offsets_are_committed_only_once_the_alert_is_published():
    broker = with_an_incident()
    owner = Owner(broker)
    await owner.take()
    assert (owner.committed, broker.published("alerts")) == (0, [])
    await owner.partition.commit()
    assert owner.committed == 2
    assert [alert["status"] for alert in newest(broker, "alerts")] == ["firing"]


async def test_a_crash_after_any_record_loses_nothing_and_reuses_no_revision():
    unharmed = with_an_incident()
    await Owner(unharmed).work()
    for written in count():
        broker = with_an_incident()
        broker.records_left = written
        try:
            await Owner(broker).work()
        except Crash:
            broker.records_left = float("inf")
        else:
            break
        await Owner(broker).work()
        for topic in ("alerts", "summaries"):
            assert newest(broker, topic) == newest(unharmed, topic), f"after {written} records"
            assert revisions_only_rise(broker, topic), f"after {written} records"
    assert written > 5


async def test_a_successor_publishes_nothing_that_was_confirmed():
    broker = with_an_incident()
    await Owner(broker).work()
    before = broker.published("alerts"), broker.published("summaries")
    broker.commits.clear()
    await Owner(broker).work()
    assert (broker.published("alerts"), broker.published("summaries")) == before


async def test_a_partition_that_comes_back_has_what_another_worker_added_meanwhile():
    broker, scenario = FakeBroker(), Scenario()
    first, second = Owner(broker), Owner(broker)
    for owner, seconds in ((first, 10), (second, 20), (first, 30)):
        scenario.lines.clear()
        broker.send("events", events_of(scenario.elect(seconds), NOW_MS), tick(NOW_MS))
        await owner.work()
        owner.release()
    assert [summary["counts"]["elections"] for summary in newest(broker, "summaries")] == [3]


async def test_a_partition_that_nobody_else_had_is_not_loaded_again():
    broker = with_an_incident()
    owner = Owner(broker)
    await owner.work()
    held = owner.partition.processor.clusters
    owner.release()
    broker.send("events", tick(NOW_MS))
    await owner.work()
    assert owner.partition.processor.clusters is held


async def test_a_count_that_waits_for_its_step_holds_the_offsets_back():
    broker = with_an_incident()
    owner = Owner(broker)
    await owner.work()
    lines = Scenario(founded=False).zap(12, "m0", "apply request took too long", took="200ms")
    broker.send("events", events_of(lines, NOW_MS))
    await owner.take()
    await owner.partition.commit()
    assert owner.committed == 2
    broker.clock.now_ms += 3000
    await owner.partition.commit()
    assert owner.committed == 3
    assert sum(summary["counts"]["slow_applies"] for summary in newest(broker, "summaries")) == 1


async def test_the_fleet_gets_the_summaries_and_commits_its_own_offsets():
    broker = with_an_incident()
    await Owner(broker).work()
    fleet = Owner(broker, FleetProcessor)
    await fleet.work()
    assert fleet.committed == len(broker.logs["quorumwatch.fleet", 0])
    assert fleet.context.drops == {}, "a transaction's marker is no foreign record"
    assert [rank.cluster for rank in fleet.partition.processor.tracker.report.ranking] == ["case"]


async def test_records_that_faust_skipped_are_read_from_the_topic():
    whole, broker = with_an_incident(), with_an_incident()
    await Owner(whole).work()
    partition = Owner(broker).partition
    await partition.take(Message(1, encode(tick(NOW_MS)), ack=list))
    await partition.commit(everything=True)
    assert newest(broker, "alerts") == newest(whole, "alerts") != []


async def test_a_record_of_a_newer_release_is_not_acknowledged():
    broker = FakeBroker()
    broker.send("events", EventBatch(schema_version=99, sent_ms=NOW_MS))
    owner = Owner(broker)
    with pytest.raises(InputError, match="upgrade this worker"):
        await owner.work()
    assert owner.committed == 0


async def test_a_record_of_another_program_is_counted_and_skipped():
    broker = FakeBroker()
    broker.send("events", "hello")
    owner = Owner(broker)
    await owner.work()
    assert (owner.committed, owner.context.drops["foreign_record"]) == (1, 1)


def broken(*_arguments):
    raise ZeroDivisionError


async def test_a_bug_that_one_cluster_meets_costs_the_others_nothing(monkeypatch):
    add = ClusterTracker.add
    monkeypatch.setattr(ClusterTracker, "add", lambda own, *rest: (broken if own.name == "bad" else add)(own, *rest))
    updates = [events_of(Scenario().elect(10), NOW_MS, cluster).updates[0] for cluster in ("bad", "good")]
    broker = FakeBroker()
    broker.send("events", EventBatch(sent_ms=NOW_MS, updates=updates), tick(NOW_MS))
    owner = Owner(broker)
    await owner.work()
    assert {alert["cluster"] for alert in newest(broker, "alerts")} == {"good"}
    assert (owner.committed, owner.context.drops["internal_error"]) == (2, 1)


async def test_a_bug_in_the_fleet_is_counted_and_its_summaries_are_still_stored(monkeypatch):
    broker = with_an_incident()
    await Owner(broker).work()
    with monkeypatch.context() as patch:
        patch.setattr(Fleet, "report", broken)
        failing = Owner(broker, FleetProcessor)
        await failing.work()
    assert (failing.committed, failing.context.drops["internal_error"]) == (len(broker.logs["quorumwatch.fleet", 0]), 1)
    broker.send("fleet", FleetBatch(sent_ms=NOW_MS, tick=Tick("0", 1, 1, NOW_MS)))
    successor = Owner(broker, FleetProcessor)
    await successor.work()
    assert [rank.cluster for rank in successor.partition.processor.tracker.report.ranking] == ["case"]


async def in_a_backlog(scenario):
    """An owner with uncommitted records and no tick, whose last commit was costly."""
    broker = FakeBroker()
    broker.clock.cpu_seconds = count(step=10).__next__
    broker.send("events", events_of(scenario, NOW_MS))
    owner = Owner(broker)
    await owner.work()
    broker.send("events", events_of(scenario, NOW_MS))
    await owner.take()
    return owner, broker


@pytest.mark.parametrize(("age_seconds", "wait_seconds"), [(0, 30), (86_400, 180)], ids=["live", "old logs"])
async def test_in_a_backlog_old_logs_wait_longer_for_a_commit_than_live_ones(age_seconds, wait_seconds):
    owner, broker = await in_a_backlog(Scenario(founded=False).error(-age_seconds))
    times = broker.clock.seconds() + wait_seconds - 1, broker.clock.seconds() + wait_seconds
    assert [owner.partition.commit_is_due(now) for now in times] == [False, True]


async def test_a_commit_is_due_as_soon_as_too_much_waits_for_it(monkeypatch):
    scenario = Scenario(founded=False).error(-86_400)
    record_bytes = len(encode(events_of(scenario, NOW_MS)))
    monkeypatch.setattr("quorumwatch.agents.processors.partition.MOST_UNCOMMITTED_BYTES", 2 * record_bytes)
    owner, broker = await in_a_backlog(scenario)
    assert not owner.partition.commit_is_due(broker.clock.seconds())
    broker.send("events", events_of(scenario, NOW_MS))
    await owner.take()
    assert owner.partition.commit_is_due(broker.clock.seconds())


async def test_a_costly_clusters_routine_waits_unacknowledged_but_its_trouble_does_not():
    broker = FakeBroker()
    broker.clock.cpu_seconds = count(step=0.5).__next__
    owner = Owner(broker)

    async def commit_after(seconds, scenario):
        broker.clock.now_ms += seconds * 1000
        broker.send("events", events_of(scenario, broker.clock.now_ms), tick(broker.clock.now_ms))
        await owner.take()
        await owner.partition.commit()
        return owner.committed, sum(each["counts"]["slow_applies"] for each in newest(broker, "summaries"))

    assert await commit_after(0, Scenario().routine(0)) == (2, 0)
    assert await commit_after(12, Scenario(founded=False).slow(12, "200ms")) == (2, 0)
    assert await commit_after(19, Scenario(founded=False).slow(31, "200ms")) == (6, 2)
    assert await commit_after(6, Scenario(founded=False).error(37)) == (8, 2)
    assert [alert["status"] for alert in newest(broker, "alerts")] == ["firing"]
