"""What is published again, and under which revision."""

from harness.outputs import comparable
from quorumwatch.streams.fleet import Fleet
from quorumwatch.streams.state.partition import Clusters
from tests.scenario import START_MS, Scenario
from tests.stream import Stream

REFUSED = "dial tcp 10.0.0.1:2380: connect: connection refused"


def test_republishing_sends_every_alert_summary_and_view_again_under_a_higher_revision():
    stream = Stream().feed(Scenario(founded=False).error(-1000).error(0).lines).wait(1)
    before = stream.alerts + stream.summaries
    stream.alerts, stream.summaries, stream.views = [], [], {}
    stream.clusters.republish()
    stream.wait(1)
    assert [each.status for each in stream.alerts] == ["resolved", "firing"]
    assert [each.revision for each in stream.alerts + stream.summaries] == [each.revision + 1 for each in before]
    assert list(stream.views) == ["case"]


def test_no_revision_is_at_or_under_the_floor():
    stream = Stream().feed(Scenario(founded=False).error(0).lines).wait(1)
    stream.clusters = Clusters(stream.settings, {}, revision_floor=70)
    stream.clusters.load(stream.rows, stream.wall_ms)
    stream.feed(Scenario(founded=False).error(1).lines).wait(1)
    assert [each.revision for each in stream.alerts] == [1, 71]
    assert [each.revision for each in stream.summaries] == [1, 71]


def after_an_outage_that_late_lines_shortened():
    """The end of m0's restart comes last, so until then it seems to last up to m0's line of two hours later."""
    story = Scenario().trouble(0, "m0", REFUSED, "m1", "m2").elect(1, "m1", absent=["m0"])
    early = list(story.start(20, "m0", ready=False).routine(7200).lines)
    stream = Stream(START_MS + 86_400_000).feed(early).wait(1)
    return stream.feed(story.sees(21, "m0").lines[len(early) :]).wait(1), story


def test_windows_without_lines_are_withdrawn_when_their_outage_proves_shorter():
    stream, story = after_an_outage_that_late_lines_shortened()
    assert sum(each["withdrawn"] for each in stream.newest_summaries()) == 23
    at_once = Stream(START_MS + 86_400_000).feed(story.lines).wait(1)
    assert comparable(stream.newest_summaries()) == comparable(at_once.newest_summaries())


def test_the_fleet_does_not_count_a_withdrawn_window_as_observed():
    stream, _ = after_an_outage_that_late_lines_shortened()
    newest = {each.window_start: each for each in stream.summaries}.values()
    stored = []
    for summaries in (stream.summaries * 2, [each for each in newest if not each.withdrawn]):
        fleet = Fleet(stream.settings.fleet, stream.settings.window_seconds)
        for each in summaries:
            fleet.add(each)
        stored.append(fleet.changed_rows())
    assert stored[0] == stored[1] != {}


def test_a_day_whose_windows_are_all_withdrawn_leaves_the_fleet():
    stream, _ = after_an_outage_that_late_lines_shortened()
    window = next(each.window_start for each in stream.summaries if each.withdrawn)
    fleet = Fleet(stream.settings.fleet, stream.settings.window_seconds)
    for each in stream.summaries:
        if each.window_start == window:
            fleet.add(each)
    assert (list(fleet.changed_rows().values()), fleet.report().ranking) == ([None], [])
