"""The traps, one at a time."""

import pytest

from tests.scenario import IDS, START, Scenario


def blame(story):
    alert = story.alert()
    return alert.cause, alert.culprits


def frozen_leader():
    story = Scenario().elect(1, "m1", absent=["m0"]).late(8, "m0", "7.8s")
    return story.zap(8, "m0", "raft.node: {m0} changed leader from {m0} to {m1} at term 3")


def test_a_late_heartbeat_with_no_slow_fsync_is_a_stall():
    assert blame(frozen_leader()) == ("process_stall", ["m0"])


def test_an_fsync_that_only_spanned_a_freeze_is_not_the_disks_fault():
    assert blame(frozen_leader().fsync(8, "m0", "7.9s")) == ("process_stall", ["m0"])


def test_a_member_that_followed_the_election_during_its_fsync_has_a_slow_disk():
    assert blame(Scenario().elect(1, "m1").fsync(8, "m0", "7.9s").late(8, "m0", "7.8s")) == ("slow_disk", ["m0"])


def test_a_slightly_late_heartbeat_proves_nothing():
    assert blame(Scenario().late(0, "m0", "700ms")) == ("unknown", [])


def test_a_frozen_follower_is_known_by_not_campaigning():
    story = Scenario().trouble(5, "m2", "i/o timeout")
    assert blame(story) == ("unknown", [])
    assert blame(story.zap(11, "m2", "established TCP streaming connection with remote peer")) == (
        "process_stall",
        ["m2"],
    )


def test_the_member_that_complains_of_both_peers_is_the_one_cut_off():
    story = (
        Scenario()
        .lost(1, "m2")
        .campaign(1, 30, "m2")
        .trouble(5, "m0", "i/o timeout", "m2")
        .trouble(5, "m1", "i/o timeout", "m2")
        .trouble(6, "m2", "i/o timeout")
    )
    assert blame(story) == ("network", ["m2"])


def test_peers_tell_a_crash_from_a_stop_without_the_members_own_log():
    def gone(first_error):
        return (
            Scenario()
            .trouble(0, "m2", first_error)
            .trouble(0.01, "m2", "connection reset by peer")
            .trouble(20, "m2", "connection refused")
        )

    assert blame(gone("unexpected EOF")) == ("member_crash", ["m2"])
    assert gone("EOF").alerts() == []


def all_without_a_leader(lost_at, skews):
    """Each member loses its leader at its own time, and all have one again at 300 s."""
    story = Scenario(founded=False)
    for node, seconds in lost_at.items():
        skew = skews.get(node, 0)
        story.lost(seconds + skew, node).campaign(seconds + skew, 300 + skew, node)
    story.term += 1
    story.zap(300 + skews.get("m0", 0), "m0", "{m0} became leader at term 3")
    for node in lost_at:
        story.sees(300.01 + skews.get(node, 0), node)
    return story


@pytest.mark.parametrize("skew", [0, 3, -3, 45, -45, 120])
@pytest.mark.parametrize("node", ["m0", "m1"])
def test_a_wrong_clock_does_not_make_one_member_the_culprit_of_everyones_outage(node, skew):
    alert = all_without_a_leader({"m0": 2, "m1": 1, "m2": 0}, {node: skew}).alert()
    assert (alert.severity, alert.cause, alert.culprits) == ("critical", "unknown", [])
    assert "out of touch" not in alert.summary


@pytest.mark.parametrize("skew", [-400, -2400, 400])
@pytest.mark.parametrize("node", ["m0", "m1"])
def test_a_clock_that_is_off_by_more_than_the_outage_is_lined_up_by_the_reported_drift(node, skew):
    story = all_without_a_leader({"m0": 2, "m1": 1, "m2": 0}, {node: skew})
    for peer in IDS.keys() - {node}:
        story.drift(-60 + max(0, skew), *((node, peer) if skew > 0 else (peer, node)), abs(skew))
    alert = story.alert()
    assert (alert.cause, alert.culprits, alert.started_at) == ("unknown", [], START)


def test_a_member_that_finds_the_leader_late_is_not_lined_up_by_another_drift():
    story = Scenario().drift(-60, "m2", "m0", 4).drift(-60, "m2", "m1", 4).lost(4, "m2").campaign(4, 94, "m2")
    assert "clock" not in str(story.elect(30, "m1", absent=["m2"]).sees(94, "m2").report().notes)


def test_a_member_that_was_cut_off_before_the_quorum_was_lost_was_alone_until_then():
    alert = all_without_a_leader({"m0": 40, "m2": 0}, {}).alert()
    assert (alert.cause, alert.culprits) == ("network", ["m2"])
    assert "m2 campaigned alone for 40.0 s while the others had a leader." in alert.reasoning
