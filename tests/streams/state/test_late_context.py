"""Lines that come late, and change the meaning of lines that were already judged."""

import pytest

from harness.outputs import comparable
from tests.slowness import GIB, Slowness
from tests.stream import LATER_MS, Stream, assert_ends_as
from tests.support import analyzed, plain


def more():
    return Slowness(founded=False)


def alarm(seconds):
    return more().zap(seconds, "m0", "alarm raised", alarm="NOSPACE")


def replayed(*stories):
    stream = Stream(LATER_MS)
    for story in stories:
        stream.feed(story.lines).wait(0)
    return stream


def assert_ends_as_files(stream, stories, folder):
    whole, summaries = more(), []
    whole.lines = [line for story in stories for line in story.lines]
    report = analyzed(whole.write(folder), summaries=summaries)
    assert_ends_as(stream, comparable(plain(report.alerts)), comparable(plain(summaries)))


def three_members():
    """Their ids are known, and nothing of their clocks."""
    return more().sees(0, "m0").sees(0, "m1").sees(0, "m2").routine(1700, "m0")


def with_a_fast_clock():
    """An election that m2 stamps 40 s later than its peers."""
    story = more()
    story.lost(899.99, "m0", "m1", term=3).lost(939.99, "m2", term=3)
    story.term, story.leader = 3, "m1"
    return story.zap(900, "m1", "{m1} became leader at term 3").sees(900, "m0").sees(900, "m1").sees(940, "m2")


@pytest.mark.parametrize(
    "stories",
    [
        [Slowness().apply(10, "m1", 400), more().zap(900, "m1", "published {{Name:alpha ClientURLs:[]}} to cluster")],
        [Slowness().sized(10, GIB), more().quota(900, 4 * GIB)],
        [three_members().apply(1810, "m2", 400), with_a_fast_clock()],
        [three_members(), with_a_fast_clock(), more().apply(1810, "m2", 400)],
    ],
    ids=["a member's name", "the quota", "a fast clock", "a request by a fast clock"],
)
def test_a_line_in_one_window_revises_the_performance_of_another(stories, tmp_path):
    assert_ends_as_files(replayed(*stories), stories, tmp_path)


@pytest.mark.parametrize("meanwhile", [more(), more().sized(30, GIB / 4)], ids=["firing", "resolved"])
def test_an_alarm_that_comes_late_withdraws_the_warning_that_it_would_have_prevented(meanwhile, tmp_path):
    stories = [Slowness().quota(-10, GIB).sized(20, GIB), meanwhile, alarm(10)]
    stream = replayed(*stories)
    assert [(each.status, each.superseded_by) for each in stream.newest("database_filling")] == [("resolved", "")]
    assert_ends_as_files(stream, stories, tmp_path)


@pytest.mark.parametrize(
    "stories",
    [
        [more().sized(20, GIB), alarm(30)],
        [
            alarm(10).sized(20, GIB).zap(30, "m0", "alarm disarmed", alarm="NOSPACE").sized(2000, GIB),
            more().sized(2100, GIB / 4),
        ],
    ],
    ids=["before the alarm", "after the alarm"],
)
def test_a_warning_that_was_right_stays_in_the_history(stories):
    stream = replayed(Slowness().quota(-10, GIB), *stories)
    assert [(each.status, each.superseded_by) for each in stream.newest("database_filling")] == [("resolved", None)]
