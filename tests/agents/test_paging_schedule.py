"""What is sent when, on a clock that the test moves."""

import msgspec
import pytest

from quorumwatch.agents.paging.selection import CATCH_UP_SECONDS, LAPSE_SECONDS
from tests.agents.desk import HOUR, Desk, at


def test_news_since_the_last_update_is_never_overwritten_by_a_resend():
    desk = Desk(resend_seconds=5)
    desk.publish()
    assert desk.told(1) == ["critical"]
    desk.schedule.update(at(9.5))
    desk.publish(status="resolved", ended_at=at(9))
    assert desk.told(10) == ["critical: Over"]


def test_a_paged_alert_does_not_lapse_while_the_workers_are_a_little_late_to_resolve_it():
    desk = Desk(resend_seconds=1)
    desk.publish(resolves_at=at(10))
    assert [desk.told(seconds) for seconds in (1, 11, 69)] == [["critical"]] * 3
    assert desk.told(70) == ["critical: Over"]


def test_a_notice_has_what_the_person_on_call_needs():
    desk = Desk(external_url="https://qw.example/")
    desk.publish(cause="slow_disk", culprits=["m0", "m1"], reasoning=["Fsyncs were slow."], next_steps=["Look."])
    assert msgspec.json.decode(msgspec.json.encode(desk.send(1))) == [
        {
            "labels": {
                "alertname": "QuorumwatchEtcdIncident",
                "source": "quorumwatch",
                "alert_id": "a",
                "kind": "etcd_incident",
                "severity": "critical",
                "cluster": "east",
            },
            "annotations": {
                "summary": "Trouble",
                "description": "Fsyncs were slow.\nLook.",
                "cause": "slow_disk",
                "culprits": "m0, m1",
                "runbook_url": "https://qw.example/runbooks#slow_disk",
                "incident_url": "https://qw.example/#incident=a",
                "revision": "1",
            },
            "startsAt": "2026-01-05T15:00:00Z",
            "endsAt": "2026-01-05T15:05:01Z",
            "generatorURL": "https://qw.example/#incident=a",
        }
    ]


@pytest.mark.parametrize(
    ("settings", "link"), [({}, None), ({"runbook_url": "http://w/r"}, "http://w/r#fleet_shared_cause")]
)
def test_other_kinds_link_to_the_runbook_of_their_kind(settings, link):
    desk = Desk(**settings)
    desk.publish(kind="fleet_shared_cause", cause="slow_disk", cluster="", clusters=[f"c{n}" for n in range(500)])
    [notice] = desk.send(0)
    assert notice.annotations.get("runbook_url") == link
    assert notice.annotations["clusters"].endswith("c19 and 480 more")
    assert "incident_url" not in notice.annotations and "cluster" not in notice.labels


def test_firing_is_resent_and_so_is_the_resolution_for_five_minutes():
    desk = Desk()
    desk.publish()
    assert [second for second in range(130) if desk.told(second) == ["critical"]] == [0, 60, 120]
    desk.publish(status="resolved")
    sent = {second: told for second in range(130, 900) if (told := desk.told(second))}
    assert sent == {second: ["critical: Over"] for second in (130, 190, 250, 310, 370)}
    assert desk.schedule.notices == {}


def test_a_warning_is_held_and_one_that_proves_planned_is_never_sent():
    desk = Desk()
    desk.publish("real", severity="warning")
    desk.publish("handover", severity="warning")
    assert desk.told(0) == desk.told(14) == []
    desk.publish("handover", severity="info", cause="planned")
    assert [each.alert_id for each in desk.send(15)] == ["real"]


def test_a_held_warning_that_turns_critical_goes_at_once():
    desk = Desk()
    desk.publish(severity="warning")
    assert desk.told(0) == []
    desk.publish(severity="critical")
    assert desk.told(1) == ["critical"]


@pytest.mark.parametrize(("least", "sent"), [("info", 3), ("warning", 2), ("critical", 1)])
def test_the_least_severity(least, sent):
    desk = Desk(min_severity=least, hold_seconds=0)
    for severity in ("info", "warning", "critical"):
        desk.publish(severity, severity=severity)
    assert len(desk.send(0)) == sent


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"severity": "warning"}, ["warning", "critical: Goes on as warning"]),
        ({"severity": "info"}, ["critical: Lowered to info"]),
        ({"cause": "network"}, ["critical"]),
        ({"status": "resolved", "superseded_by": "b"}, ["critical: Replaced by b"]),
        ({"superseded_by": ""}, ["critical: Withdrawn after late lines"]),
        ({"resolves_at": at(1 - LAPSE_SECONDS)}, ["critical: Over"]),
    ],
)
@pytest.mark.parametrize("restart", [False, True])
def test_a_change_leaves_nothing_stale(change, told, restart):
    desk = Desk()
    desk.publish(cause="unknown")
    [before] = desk.send(0)
    desk.publish(**change)
    if restart:
        desk = Desk(desk.read_model)
        desk.schedule.adopt([before])
    assert desk.told(1) == told
    assert before.identity in desk.schedule.notices


def test_an_alert_that_fires_again_is_no_longer_resolved():
    desk = Desk()
    for second, status in enumerate(("firing", "resolved", "firing")):
        desk.publish(status=status)
        desk.send(second)
    assert desk.told(62) == ["critical"]


def test_what_another_worker_knows_better_is_not_adopted():
    ahead, behind = Desk(), Desk(hold_seconds=0)
    ahead.publish(severity="warning")
    ahead.publish(severity="critical")
    ahead.publish("unknown here")
    behind.publish(severity="warning")
    behind.schedule.adopt(ahead.send(0))
    assert behind.told(0) == ["warning"]


@pytest.mark.parametrize("resolves_at", [at(-HOUR), at(HOUR)], ids=["over", "standing"])
def test_this_mornings_logs_page_nobody(resolves_at):
    desk = Desk()
    desk.hear(-5 * HOUR)
    desk.publish(started_at=at(-5 * HOUR), resolves_at=resolves_at)
    assert not any(desk.send(second) for second in range(0, 2 * HOUR, 10))


def test_a_backlog_pages_for_what_still_stands_once_it_is_read():
    desk = Desk()
    desk.hear(0)
    desk.publish("cleared", started_at=at(-5 * HOUR))
    desk.publish("standing", started_at=at(-5 * HOUR))
    assert desk.told(0) == desk.told(CATCH_UP_SECONDS - 1) == []
    desk.publish("cleared", status="resolved")
    assert [each.alert_id for each in desk.send(CATCH_UP_SECONDS)] == ["standing"]


def test_a_page_goes_on_when_the_logs_stop_and_the_silence_pages_too():
    desk = Desk()
    desk.hear(0)
    desk.publish()
    desk.send(0)
    desk.publish("silence", kind="logs_silent", severity="warning")
    desk.send(2000)
    assert desk.told(2000 + CATCH_UP_SECONDS) == ["critical", "warning"]


def test_an_incident_carries_its_fleet_alert_only_while_that_pages():
    desk = Desk()
    desk.publish(fleet_alert="f")
    assert "fleet_alert" not in desk.send(0)[0].labels
    desk.publish("f", kind="fleet_shared_cause", cluster="")
    sent = desk.send(1) + desk.send(2)
    assert [(each.alert_id, each.labels.get("fleet_alert"), each.annotations.get("resolution")) for each in sent] == [
        ("f", "f", None),
        ("a", None, "Goes on as part of the fleet alert f"),
        ("a", "f", None),
    ]


def test_each_replica_has_its_own_record_and_gets_everything_after_a_failure():
    desk = Desk()
    desk.publish()
    assert [desk.told(0, "one"), desk.told(1, "two"), desk.told(2, "one")] == [["critical"], ["critical"], []]
    desk.schedule.failed("two")
    assert [desk.told(3, "one"), desk.told(3, "two")] == [[], ["critical"]]


def test_a_fast_clock_gives_no_end_before_the_start():
    desk = Desk()
    desk.publish(started_at=at(1000))
    sent = desk.send(0)
    desk.publish(status="resolved")
    sent += desk.send(5) + desk.send(65)
    assert len(sent) == 3 and all(each.starts_at <= each.ends_at for each in sent)
