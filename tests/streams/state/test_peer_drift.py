"""A member's slow clock is told from a slow shipper by the drift that its peers report."""

from itertools import permutations

import pytest

from quorumwatch.schemas.common import to_ms
from tests.scenario import IDS, START_MS, Scenario
from tests.stream import PagingStream
from tests.streams.state.simulation import BEGINS, ENDS, HOUR, MINUTE, World


def seconds_of(moment):
    return (to_ms(moment) - START_MS) // 1000


def log_calmly(stream, minutes, skews, lags=None, reporters=IDS):
    """A line arrives as much after its own time as its node's clock is slow and its shipper is behind."""
    for _ in range(minutes):
        story, now = Scenario(founded=False), (stream.wait(MINUTE).wall_ms - START_MS) // 1000
        times = {node: now + skews.get(node, 0) - (lags or {}).get(node, 0) for node in IDS}
        for node, seconds in times.items():
            story.routine(seconds, node)
        for node, peer in permutations(IDS, 2):
            if node in reporters and (by := skews.get(node, 0) - skews.get(peer, 0)) > 1:
                story.drift(times[node], node, peer, by)
        stream.feed(story.lines)
    return stream.wait(1)


def offsets(stream):
    """By how many seconds the worker moves each node's lines forward."""
    clocks = stream.clusters.trackers["case"]._state.head.clock.nodes
    return {node: -clock.offset_ms / 1000 for node, clock in clocks.items() if clock.offset_ms < 0}


@pytest.mark.parametrize(
    "skews",
    [
        {"m0": -6 * MINUTE},
        {"m2": -20 * MINUTE},
        {"m1": -40 * MINUTE},
        {"m0": -20 * MINUTE, "m1": -20 * MINUTE},
        {"m1": -10 * MINUTE, "m2": -20 * MINUTE},
        {"m0": 10 * MINUTE, "m2": -10 * MINUTE},
    ],
)
def test_an_outage_with_slow_clocks_is_one_incident_at_its_true_time(skews):
    stream = World(skews=skews).run(ENDS + 8 * MINUTE)
    (incident,) = stream.newest("etcd_incident")
    assert (incident.status, incident.cause, len(stream.paged())) == ("resolved", "unknown", 1)
    assert (seconds_of(incident.started_at), seconds_of(incident.ended_at)) == pytest.approx((BEGINS, ENDS), abs=20)


@pytest.mark.parametrize("slow", [["m2"], ["m1", "m2"]])
@pytest.mark.parametrize("skew", [-20 * MINUTE, -3 * HOUR])
def test_an_election_from_before_the_correction_does_not_move_lines_a_second_time(slow, skew):
    def by_their_clocks(write):
        return [line for node in IDS for line in write(skew * (node in slow)).lines if line.node == node]

    stream = PagingStream().feed(by_their_clocks(lambda by: Scenario(founded=False).elect(by, "m1", gap=0.5)))
    log_calmly(stream, 20, dict.fromkeys(slow, skew))
    stream.feed(by_their_clocks(lambda by: Scenario(founded=False).fsync(1200 + by, "m1").fsync(1201 + by, "m2")))
    newest = max(stream.wait(1).newest("etcd_incident"), key=lambda alert: alert.started_at)
    assert (newest.status, newest.culprits) == ("firing", ["m1", "m2"])
    assert seconds_of(newest.started_at) == pytest.approx(1200, abs=5)


def test_an_outage_pages_also_if_no_peer_reports_the_slow_clock():
    paging = {}
    world = World(skews={"m2": -20 * MINUTE}, logs_drift=False)
    world.run(ENDS, lambda seconds, stream: paging.update({seconds: {each.kind for each in stream.paging.values()}}))
    assert all("etcd_incident" in kinds for seconds, kinds in paging.items() if seconds >= BEGINS + MINUTE)


@pytest.mark.parametrize(
    ("skews", "lags", "expected"),
    [
        pytest.param({"m2": -90}, {}, {"m2": 90}, id="a slow clock"),
        pytest.param({"m2": -45}, {}, {}, id="under a minute"),
        pytest.param({}, {"m2": 600}, {}, id="a slow shipper"),
        pytest.param({"m2": -600}, {"m1": 600}, {"m2": 600}, id="another node's shipper is as far behind"),
        pytest.param({"m2": -600}, dict.fromkeys(IDS, 900), {"m2": 600}, id="all shippers are behind"),
        pytest.param({"m0": 600}, {"m1": 600}, {}, id="the writer's clock is fast"),
    ],
)
def test_only_a_slow_clock_is_corrected(skews, lags, expected):
    assert offsets(log_calmly(PagingStream(), 6, skews, lags)) == expected


def test_a_slow_shipper_that_was_taken_for_the_peer_is_put_right_by_its_own_report():
    skews, lags = {"m2": -600}, {"m1": 600}
    stream = log_calmly(PagingStream(), 6, skews, lags, reporters=["m0"])
    assert offsets(stream) == {"m1": 600, "m2": 600}
    assert offsets(log_calmly(stream, 1, skews, lags)) == {"m2": 600}


def test_a_correction_outlasts_a_restart_and_hours_without_a_report():
    stream = log_calmly(PagingStream(), 6, {"m2": -600}).wait(MINUTE)
    stream.restart()
    assert offsets(log_calmly(stream, 2 * HOUR // MINUTE, {"m2": -600}, reporters=[])) == {"m2": 600}


@pytest.mark.parametrize("lag", [0, 30 * MINUTE])
@pytest.mark.parametrize(("after", "minutes"), [({}, 1), (dict.fromkeys(IDS, -600), 5)], ids=["its own", "its peers'"])
def test_a_correction_ends_when_the_clocks_are_set_to_agree(lag, after, minutes):
    lags = dict.fromkeys(IDS, lag)
    stream = log_calmly(PagingStream(), 6, {"m2": -600}, lags)
    assert offsets(stream) == {"m2": 600}
    assert offsets(log_calmly(stream, minutes, after, lags)) == {}


@pytest.mark.parametrize("lag", [20 * MINUTE, 2 * HOUR])
def test_errors_page_from_a_corrected_node_whose_shipper_then_falls_behind(lag):
    stream = log_calmly(PagingStream(), 6, {"m2": -600})
    log_calmly(stream, 15, {"m2": -600}, {"m2": lag})
    its_time = (stream.wall_ms - START_MS) // 1000 - 600 - lag
    stream.feed([line for before in range(10) for line in Scenario(founded=False).error(its_time - before, "m2").lines])
    for _ in range(6):
        stream.wait(15)
    assert len(stream.paged()) == 1


def test_a_replay_with_reports_of_drift_keeps_its_times():
    stream = PagingStream(wall_ms=START_MS + 5 * HOUR * 1000)
    for seconds in range(0, HOUR, 5 * MINUTE):
        story = Scenario(founded=False).routine(seconds, "m0", "m1").routine(seconds - 600, "m2")
        assert offsets(stream.wait(20).feed(story.drift(seconds, "m0", "m2", 600).lines)) == {}
