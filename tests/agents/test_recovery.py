"""A cut-off owner, and topics that are deleted, grown or expired, on a fake broker."""

from contextlib import suppress
from itertools import count

import pytest
from aiokafka import TopicPartition

from quorumwatch.agents.kafka.broker import Fenced
from quorumwatch.agents.kafka.changelog_format import is_claim
from quorumwatch.agents.kafka.topics import TopicInfo, first_id_in
from quorumwatch.agents.processors.fleet import FleetProcessor
from quorumwatch.agents.processors.rebuild import Replay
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
from tests.agents.test_paging_heirs import without_leader
from tests.scenario import START_MS, Scenario

EVENTS = TopicPartition("quorumwatch.events", 0)


def more_trouble(broker):
    broker.send("events", events_of(Scenario(founded=False).error(20).error(21), NOW_MS), tick(NOW_MS))


def revisions(broker, suffix):
    return [value["revision"] for _, value in broker.published(suffix)]


async def test_an_owner_that_is_cut_off_before_any_record_cannot_undo_its_successors_work():
    unharmed = with_an_incident()
    more_trouble(unharmed)
    await Owner(unharmed).work()
    for written in count():
        broker, seen = with_an_incident(), count()
        old = Owner(broker)
        await old.take()

        async def take_over(_topic, broker=broker, seen=seen, written=written):
            if next(seen) == written:
                broker.before_record = None
                more_trouble(broker)
                await Owner(broker).work()

        broker.before_record = take_over
        with suppress(Fenced):
            await old.partition.commit()
        if broker.before_record:
            break
        broker.send("events", tick(NOW_MS))
        await Owner(broker).work()
        for topic in ("alerts", "summaries"):
            assert newest(broker, topic) == newest(unharmed, topic), f"cut off after {written} records"
            assert revisions_only_rise(broker, topic), f"cut off after {written} records"
    assert written > 5


@pytest.mark.parametrize("topic", ["alerts", "summaries", "views"])
@pytest.mark.parametrize("meanwhile", ["running", "stopped"])
async def test_a_deleted_topic_is_filled_again_once(topic, meanwhile):
    broker = with_an_incident()
    owner = Owner(broker)
    await owner.work()
    keys, alerts = set(dict(broker.published(topic))), newest(broker, "alerts")
    broker.replace(topic)
    owner, successor = owner if meanwhile == "running" else Owner(broker), Owner(broker)
    for each in (owner, successor):
        broker.send("events", tick(NOW_MS))
        await each.work()
    assert (set(dict(broker.published(topic))), newest(broker, "alerts")) == (keys, alerts)
    assert max(revisions(broker, "alerts")) == 2
    assert (owner.context.status.recoveries, successor.context.status.recoveries) == ({"republish": 1}, {})


async def test_a_key_keeps_its_partition_when_its_topic_grows():
    broker = with_an_incident()
    await Owner(broker).work()
    broker.layout["quorumwatch.alerts"] = TopicInfo("first", 1000)
    more_trouble(broker)
    await Owner(broker).work()
    assert revisions(broker, "alerts") == [1, 2]


async def test_a_key_keeps_its_partition_when_its_topic_is_created_again_with_more():
    broker = with_an_incident()
    owner = Owner(broker)
    await owner.work()
    broker.replace("alerts")
    broker.layout["quorumwatch.alerts"] = TopicInfo("second", 1000)
    await owner.work()
    assert revisions(broker, "alerts") == [2]


@pytest.mark.parametrize("topic", ["alerts", "summaries", "views"])
@pytest.mark.parametrize("deleted", [["changelog"], ["changelog", "fleet-changelog"]])
async def test_a_key_keeps_its_partition_when_its_topic_has_grown_and_changelogs_are_deleted(deleted, topic):
    broker = with_an_incident()
    await Owner(broker).work()
    await Owner(broker, FleetProcessor).work()
    name, before = f"quorumwatch.{topic}", len(broker.published(topic))
    broker.layout[name] = TopicInfo("first", 1000)
    for suffix in deleted:
        broker.replace(suffix)
    more_trouble(broker)
    await Owner(broker).work()
    assert len(broker.published(topic)) > before
    assert [index for (each, index), log in broker.logs.items() if each == name and log] == [0]
    first, rebuilt = revisions(broker, "alerts")
    assert first < rebuilt


async def test_a_claim_that_was_carried_into_a_new_changelog_does_not_pass_for_its_state():
    broker, changelog = with_an_incident(), TopicPartition("quorumwatch.changelog", 0)
    await Owner(broker).work()
    claim = [each for each in broker.logs[changelog] if is_claim(each)][-1]
    broker.replace("changelog")
    broker.append(changelog, claim.key, claim.value, claim.headers)
    more_trouble(broker)
    first, second = Owner(broker), Owner(broker)
    await first.work()
    broker.send("events", tick(NOW_MS))
    await second.work()
    assert [each.context.status.recoveries for each in (first, second)] == [{"rebuild": 1}, {}]
    assert [alert["counts"]["surfaced_errors"] for alert in newest(broker, "alerts")] == [3]
    assert revisions_only_rise(broker, "alerts")


async def test_a_deleted_changelog_is_rebuilt_through_any_crash_and_no_revision_goes_back():
    unharmed = with_an_incident()
    more_trouble(unharmed)
    await Owner(unharmed).work()
    for written in count():
        broker = with_an_incident()
        await Owner(broker).work()
        broker.replace("changelog")
        more_trouble(broker)
        broker.records_left, owner = written, Owner(broker)
        with suppress(Crash):
            await owner.work()
        finished, broker.records_left = broker.records_left > 0, float("inf")
        broker.clock.now_ms += 1000
        broker.send("events", tick(NOW_MS))
        await Owner(broker).work()
        for topic in ("alerts", "summaries"):
            assert newest(broker, topic) == newest(unharmed, topic), f"after {written} records"
            assert revisions_only_rise(broker, topic), f"after {written} records"
        if finished:
            break
    assert owner.context.status.recoveries == {"rebuild": 1}


@pytest.mark.parametrize("committed", [0, 2, None], ids=["no offset", "the first lines' offset", "all offsets"])
@pytest.mark.parametrize("late_lines_are_judged", [True, False])
async def test_a_page_goes_on_through_a_rebuild_though_late_lines_changed_its_alerts_id(
    committed, late_lines_are_judged
):
    broker, now_ms = FakeBroker(), START_MS + 41_000
    broker.clock.now_ms = now_ms
    first, late = Scenario(), Scenario(founded=False)
    first.lines += without_leader(2, 40)
    late.lines += without_leader(-10, 2)
    broker.send("events", events_of(first, now_ms), tick(now_ms))
    await Owner(broker).work()
    (paged,) = newest(broker, "alerts")
    broker.send("events", events_of(late, now_ms), tick(now_ms))
    if late_lines_are_judged:
        await Owner(broker).work()
    if committed is not None:
        broker.commits = dict.fromkeys(broker.commits, committed)
    broker.replace("changelog")
    broker.send("events", tick(now_ms))
    await Owner(broker).work()
    former, heir = sorted(newest(broker, "alerts"), key=lambda alert: alert["id"] != paged["id"])
    assert (former["superseded_by"], heir["status"]) == (heir["id"], "firing")
    headers = {record.key: record.headers for record in broker.logs["quorumwatch.alerts", 0]}
    assert [first_id_in(headers[each["id"].encode()]) for each in (former, heir)] == [paged["id"]] * 2
    assert revisions_only_rise(broker, "alerts")


async def test_an_alert_that_a_rebuild_cannot_find_again_is_resolved_and_named(caplog):
    broker = with_an_incident()
    await Owner(broker).work()
    broker.replace("changelog")
    broker.starts[EVENTS] = len(broker.logs[EVENTS])
    broker.send("events", tick(NOW_MS))
    await Owner(broker).work()
    (alert,) = newest(broker, "alerts")
    assert alert["status"] == "resolved"
    assert alert["id"] in caplog.text


async def test_a_rebuild_resolves_such_an_alert_through_any_crash():
    for written in count():
        broker = with_an_incident()
        broker.send("events", events_of(Scenario().elect(10).error(11), NOW_MS, "other"))
        await Owner(broker).work()
        broker.replace("changelog")
        broker.starts[EVENTS] = len(broker.logs[EVENTS])
        broker.send("events", tick(NOW_MS))
        broker.records_left = written
        with suppress(Crash):
            await Owner(broker).work()
        finished, broker.records_left = broker.records_left > 0, float("inf")
        broker.clock.now_ms += 1000
        broker.send("events", tick(NOW_MS))
        await Owner(broker).work()
        assert [alert["status"] for alert in newest(broker, "alerts")] == ["resolved"] * 2, f"after {written} records"
        if finished:
            break


async def test_a_replay_stores_its_last_records_though_a_marker_follows_them():
    broker = FakeBroker()
    broker.send("events", tick(NOW_MS), events_of(Scenario().elect(10).error(11), NOW_MS))
    broker.append(EVENTS, None, None)
    broker.send("events", tick(NOW_MS))
    replay = Replay(Owner(broker).partition.processor)
    async for _ in replay.run(broker.read(EVENTS), end=3):
        pass
    assert any(key.startswith("case") for key in replay.rows)


async def test_the_fleets_deleted_changelog_is_rebuilt_from_the_fleet_topic():
    broker = with_an_incident()
    await Owner(broker).work()
    await Owner(broker, FleetProcessor).work()
    broker.replace("fleet-changelog")
    broker.clock.now_ms += 5000
    broker.send("events", tick(broker.clock.now_ms))
    await Owner(broker).work()
    fleet = Owner(broker, FleetProcessor)
    await fleet.work()
    assert [rank.cluster for rank in fleet.partition.processor.tracker.report.ranking] == ["case"]


async def test_events_that_expired_unread_or_were_deleted_are_counted_as_lost():
    broker = with_an_incident()
    await Owner(broker).work()
    more_trouble(broker)
    broker.starts[EVENTS] = len(broker.logs[EVENTS])
    broker.send("events", tick(NOW_MS))
    owner = Owner(broker)
    await owner.work()
    assert owner.context.status.lost_records == {"quorumwatch.events": 2}

    broker.replace("events")
    broker.starts.clear()
    broker.commits.clear()
    broker.send("events", tick(NOW_MS))
    owner = Owner(broker)
    await owner.work()
    assert owner.context.status.lost_records == {"quorumwatch.events": 1}
