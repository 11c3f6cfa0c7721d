"""Trouble that keeps coming back."""

from tests.scenario import START_MS, Scenario
from tests.stream import Stream

DAY, HOUR = 86_400, 3600
TWO_AT_NIGHT = 16 * HOUR


def stalls(times):
    story = Scenario()
    for index, seconds in enumerate(times):
        story.fsync(seconds, "m1", f"{2 + index / 10}s")
    return story


def test_nightly_stalls_are_one_finding_that_lists_their_incidents():
    story = stalls(TWO_AT_NIGHT + day * DAY + 40 * (day % 3) for day in range(10))
    alert = story.alert("recurring_stalls")
    assert alert.summary == (
        "The disk of m1 stalls at about 02:00 UTC every night for 10 days, from 2.0 s at first to 2.9 s now"
    )
    assert alert.incidents == [each.id for each in story.alerts()]


def test_a_pattern_around_midnight_is_one_pattern():
    story = stalls(14 * HOUR + day * DAY + (120 if day % 2 else -120) for day in range(6))
    assert story.alert("recurring_stalls").details == {"time_of_day": "00:00", "days": 6}


def test_stalls_at_any_hour_or_on_few_days_are_no_pattern():
    assert stalls(day * DAY + day * 5 * HOUR for day in range(12)).alerts("recurring_stalls") == []
    assert stalls(hour * HOUR for hour in range(0, 6 * 24, 2)).alerts("recurring_stalls") == []
    assert stalls(day * DAY for day in (0, 1, 2, 20)).alerts("recurring_stalls") == []


def test_the_stream_finds_the_pattern_after_its_lines_have_expired_and_ends_it():
    stream = Stream(START_MS)
    for day in range(9):
        story = Scenario(founded=False).routine(day * DAY)
        stream.feed((story.fsync(day * DAY, "m1") if day < 5 else story).lines).wait(1).wait(DAY - 1)
        stream.restart()
        if day == 4:
            (alert,) = stream.newest("recurring_stalls")
            assert (alert.status, alert.details["days"]) == ("firing", 5)
            assert sum(signal == "slow_fsync" for _, signal in stream.facts.pages) <= 1
    assert [each.status for each in stream.newest("recurring_stalls")] == ["resolved"]


def test_bursts_of_elections_and_disks_that_are_slow_in_turn_are_said():
    story = Scenario()
    for seconds in (burst * 1500 + step * 20 for burst in range(4) for step in range(6)):
        leader = story.leader
        story.fsync(seconds - 1, leader).elect(seconds, f"m{(int(leader[1]) + 1) % 3}")
    alert = story.alert()
    assert alert.summary.startswith("Slow disks in turn on m0, m1 and m2")
    assert "came in 4 bursts of about 6, which began about 25 min apart" in alert.reasoning[-1]
