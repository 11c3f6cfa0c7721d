"""Planned life pages nobody within its allowance, not even on a worker that has no later line."""

import pytest

from tests.scenario import IDS, Scenario
from tests.stream import followed


def test_an_install_whose_founders_start_minutes_apart():
    story = Scenario(founded=False)
    peers = ",".join(f"{node}=https://10.0.0.{node[1]}:2380" for node in IDS)
    for index, node in enumerate(IDS):
        story.start(90 * index, node, ready=index == 2, again=False, initial_cluster=peers)
    story.campaign(2, 91, "m0")._win(92, "m0", absent=("m2",))
    worker = followed(story.calm(300, 900), 900, every=10)
    assert (worker.pages, worker.gauges.health) == ([], "ok")


@pytest.mark.parametrize(("votes_for", "severities"), [(2, []), (400, ["critical"])])
def test_a_first_vote_shows_a_new_install_though_its_start_lines_have_not_come(votes_for, severities):
    """The same nodes ran an etcd before. The lines of one pod may be spread over a topic's partitions."""
    story = Scenario(founded=False).calm(-2700, 0)
    story.term = 1
    worker = followed(story.campaign(10, 10 + votes_for, *IDS), 10 + votes_for, every=2)
    assert [each.severity for each in worker.newest()] == severities


@pytest.mark.parametrize(("starts_after", "health"), [(20, "ok"), (400, "critical")])
def test_a_second_member_may_take_the_quorum_away_for_a_while(starts_after, health):
    story = Scenario(ids={"m0": IDS["m0"]}).calm(-2700, 0)
    story.ids = {node: IDS[node] for node in ("m0", "m1")}
    story.zap(0, "m0", "added member", level="info", local_member_id=IDS["m0"], added_peer_id=IDS["m1"])
    story.zap(2, "m0", "{m0} stepped down to follower since quorum is not active").lost(2, "m0")
    story.campaign(3, starts_after + 1, "m0").start(starts_after, "m1", ready=False, again=False).term = 3
    assert story._win(starts_after + 2, "m0").calm(600, 1200).report().health == health


def test_a_restart_that_hurt_nobody_needs_no_stop_line():
    assert Scenario().calm(-2700, 900).start(100, "m2").report().health == "ok"


def test_a_teardown_is_no_outage_but_is_not_ok_either():
    story = Scenario().calm(-2700, 1).stop(10, "m1").trouble(10.1, "m1", "EOF").stop(13, "m2")
    story.trouble(13.1, "m2", "EOF", "m0").lost(14.5, "m0").stop(16, "m0")
    worker = followed(story, 300, every=10)
    assert (worker.pages, worker.gauges.health) == ([], "unknown")
