"""Which clusters and alerts the page is told of, also after a crash or a failed step."""

from unittest.mock import patch

import pytest

from quorumwatch.schemas.event import ClusterUpdate, EventBatch
from quorumwatch.streams.state.partition import Clusters, partition_of
from tests.scenario import START, START_MS, Scenario
from tests.stream import Stream
from tests.streams.state.simulation import FAILING, InjectedError


def story():
    return Scenario(founded=False)


def test_a_cluster_of_the_inventory_is_listed_until_it_is_heard():
    stream = Stream(listed={"case": {"env": "prod"}}, thresholds={"forget_seconds": 3600}).wait(1).wait(7200).wait(60)
    report = stream.views["case"].cluster
    assert (report.health, report.last_at, report.labels) == ("unknown", None, {"env": "prod"})
    assert (stream.gauges.health, stream.alerts) == ("unknown", [])
    assert stream.feed(story().routine(7260).lines).wait(1).views["case"].cluster.health == "ok"


def test_a_cluster_that_leaves_the_inventory_unheard_leaves_the_page():
    stream = Stream(listed={"case": {}}).wait(1)
    stream.inventory = {}
    stream.restart()
    assert stream.wait(1).views == {"case": None}


def test_a_restored_cluster_is_watched_before_its_view_is_renewed_however_late_its_turn_comes():
    stream = Stream().feed(story().routine(0).lines).wait(1).restart()
    stream.views.clear()
    assert (stream.wait(20).gauges.health, stream.views) == ("ok", {})
    assert stream.wait(30).views["case"].cluster.health == "ok"


def test_each_listed_cluster_belongs_to_one_partition():
    inventory = {f"c{number}": {} for number in range(20)}
    clusters = Clusters(Stream().settings, inventory, 1, 3)
    clusters.load({}, 0)
    assert set(clusters.trackers) == {name for name in inventory if partition_of(name, 3) == 1} != set()


def test_a_crash_while_a_cluster_is_forgotten_does_not_leave_it_on_the_page():
    stream = Stream(thresholds={"forget_seconds": 600}).feed(story().routine(0).lines).wait(1)
    stream.wait(700, published=False).restart()
    assert stream.views["case"] is not None
    assert stream.wait(1).views["case"] is None


def test_a_cluster_of_which_only_the_view_is_left_can_be_forgotten():
    stream = Stream()
    stream.clusters.add(EventBatch(sent_ms=stream.wall_ms, updates=[ClusterUpdate("case", forget=True)]))
    assert stream.wait(1).views == {"case": None}


def test_the_view_keeps_the_worst_alerts_and_says_how_many_it_cut():
    lines = story().lost(-20_030, "m0", "m1").campaign(-20_028, -20_000, "m0", "m1").elect(-20_000).routine(0)
    for seconds in range(-19_000, 0, 1000):
        lines.error(seconds)
    report = Stream().feed(lines.lines).wait(1).views["case"].cluster
    assert (len(report.alerts), report.live.omitted_alerts) == (10, 10)
    assert report.alerts[0].severity == "critical"


@pytest.mark.parametrize("part", FAILING)
@pytest.mark.parametrize("restart", [False, True])
def test_a_step_that_fails_loses_no_alert_and_does_not_leave_the_cluster_ok(part, restart):
    stream = Stream().feed(story().routine(0).lines).wait(40)
    stream.feed(story().lost(10, "m0", "m1").campaign(12, 40, "m0", "m1").lines)
    with patch(f"quorumwatch.streams.state.cluster.{part}", side_effect=InjectedError):
        stream.wait(1, survives=InjectedError)
    assert stream.gauges.health == stream.views["case"].cluster.health != "ok"
    if restart:
        stream.restart()
    stream.wait(30)
    assert [(alert.status, alert.severity) for alert in stream.newest()] == [("firing", "critical")]
    assert sum(each["leaderless_seconds"] for each in stream.newest_summaries()) == 28
    assert stream.views["case"].cluster.alerts == stream.newest()


def test_the_view_of_old_logs_waits_for_the_end_of_a_backlog_but_their_alerts_do_not():
    stream = Stream().feed(story().error(-90_000).lines).wait(1, caught_up=False)
    stream.feed(story().error(-89_000).lines).wait(60, caught_up=False)
    assert (len(stream.newest()), len(stream.views["case"].cluster.alerts)) == (2, 1)
    assert len(stream.wait(1).views["case"].cluster.alerts) == 2


def test_the_view_of_old_logs_is_renewed_in_a_backlog_that_lasts():
    stream = Stream().feed(story().error(-90_000).lines).wait(1, caught_up=False)
    stream.feed(story().error(-89_000).lines).wait(60, caught_up=False).wait(840, caught_up=False)
    assert len(stream.views["case"].cluster.alerts) == 2


def test_the_view_of_a_live_cluster_does_not_wait_in_a_backlog():
    stream = Stream().feed(story().routine(0).lines).wait(1, caught_up=False)
    stream.feed(story().error(1).lines).wait(1, caught_up=False)
    assert len(stream.views["case"].cluster.alerts) == 1


def test_the_time_before_a_clusters_first_line_is_known_after_that_line_has_expired():
    stream = Stream()
    for hour in range(9):
        stream.wall_ms = START_MS + hour * 3_600_000
        stream.feed(story().routine(hour * 3600).lines).wait(1)
    report = stream.restart().feed(story().routine(8 * 3600 + 60).lines).wait(120).views["case"].cluster
    assert report.live.first_line_at == START < report.first_at
