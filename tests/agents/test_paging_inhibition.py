"""A replica never has an incident without the fleet alert that inhibits it."""

import pytest

from tests.agents.desk import Desk


def desk_with_a_fleet_alert(**settings):
    desk = Desk(**settings)
    desk.publish("a", fleet_alert="fleet")
    desk.publish("b", fleet_alert="fleet")
    desk.publish("fleet", kind="fleet_shared_cause", cluster="")
    return desk


def rounds(desk, *seconds, replica="one"):
    """The ids that each round of deliveries carries."""
    return [{notice.alert_id for notice in desk.send(each, replica)} for each in seconds]


def test_a_fleet_alert_goes_a_round_before_its_incidents_and_holds_up_no_other():
    desk = desk_with_a_fleet_alert()
    desk.publish("apart")
    desk.publish("other cause", fleet_alert="fleet", cause="network")
    expected = [{"fleet", "apart", "other cause"}, {"a", "b"}, set()]
    assert rounds(desk, 0, 1, 2) == expected
    assert rounds(desk, 3, 4, 5, replica="two") == expected


def test_a_fleet_alert_goes_again_before_any_change_or_resend_of_an_incident():
    desk = desk_with_a_fleet_alert()
    rounds(desk, 0, 1)
    desk.publish("a")
    assert rounds(desk, 30, 31, 32) == [{"fleet"}, {"a"}, set()]
    assert rounds(desk, 61, 62, 63) == [{"fleet"}, {"b"}, set()]


def test_a_fleet_alert_goes_first_again_after_a_failed_delivery():
    desk = desk_with_a_fleet_alert()
    rounds(desk, 0)
    desk.schedule.failed("one")
    assert rounds(desk, 1, 2) == [{"fleet"}, {"a", "b"}]


@pytest.mark.parametrize("gap_seconds", [0.5, 3, 100])
def test_incidents_are_sent_however_often_their_fleet_alert_changes_and_however_slow_the_rounds(gap_seconds):
    desk = desk_with_a_fleet_alert(resend_seconds=1)
    rounds(desk, 0)
    desk.publish("fleet")
    assert rounds(desk, gap_seconds) == [{"fleet", "a", "b"}]


def test_a_fleet_alert_ends_a_round_after_its_incidents_and_does_not_wait_for_their_repeats():
    desk = desk_with_a_fleet_alert(resend_seconds=1)
    rounds(desk, 0, 0.5)
    for alert_id in ("a", "b", "fleet"):
        desk.publish(alert_id, status="resolved")
    assert rounds(desk, 1, 2) == [{"a", "b"}, {"a", "b", "fleet"}]


def test_a_fleet_alert_runs_out_after_its_incidents_when_the_workers_stop():
    desk = desk_with_a_fleet_alert()
    [fleet_alert], incidents = desk.send(0), desk.send(10)
    assert [each.ends_at < fleet_alert.ends_at for each in incidents] == [True, True]
