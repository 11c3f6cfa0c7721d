import json

import msgspec
import pytest

from quorumwatch.streams.facts import store
from tests.scenario import Scenario
from tests.stream import PagingStream, Stream


def test_a_storm_is_held_to_the_clusters_budget_and_counted_in_full():
    stream = Stream(limits={"cluster_state_bytes": 2**16})
    for minute in range(6):
        story = Scenario(founded=False)
        for index in range(3000):
            story.retry(minute * 60 + index / 50, target=str(index))
        stream.feed(story.lines).wait(60)
    assert sum(len(value) for key, value in stream.rows.items() if "page" in key or "chunk" in key) < 2**16
    assert stream.gauges.counters["client_retries"] == 18_000 and stream.gauges.dropped == {}


def test_no_row_outgrows_a_kafka_record():
    story = Scenario(founded=False)
    for index in range(1500):
        story.klog(1, "etcdserver: no leader " + "x" * 2000, node=f"n{index}")
    stream = Stream().feed(story.lines[:500]).step().feed(story.lines[500:]).step()
    assert max(map(len, stream.rows.values())) < 900_000
    assert (stream.restart().wait(1).gauges.counters["surfaced_errors"], stream.gauges.dropped) == (1500, {})
    assert len(stream.summaries[-1].by_node) <= 51


def test_nodes_and_clusters_past_their_limits_are_counted():
    lines = Scenario(founded=False).error(0, node="a").error(1, node="b").error(2, node="c").lines
    stream = Stream(limits={"nodes": 2, "clusters": 1}).feed(lines)
    stream.feed(line.record(name) for name in ("in-reserve", "refused") for line in lines[:2]).step()
    assert stream.gauges.dropped == {"too_many_nodes": 1} and stream.clusters.reached["too_many_clusters"] == 2


def test_other_nodes_cannot_use_up_the_members_places_or_swell_the_head_row():
    story = Scenario(founded=False)
    for index in range(500):
        story.klog(0, "nothing of interest", node=f"spot-{index}", component="kubelet")
    for index in range(4):
        story.error(0, node=f"api-{index}")
    stream = Stream(limits={"nodes": 3}).feed(story.lines).wait(1)
    stream.feed(Scenario(founded=False).lost(-30, "m0", "m1").campaign(-28, 0, "m0", "m1").lines).wait(1)
    assert (stream.gauges.health, stream.gauges.dropped) == ("critical", {"too_many_nodes": 1})
    assert len(stream.rows["case\nhead"]) < 2500


def test_the_counters_of_nodes_that_are_gone_make_room_for_new_ones():
    stream = Stream(retention_seconds=600, thresholds={"steady_episodes": 100})
    for hour in range(8):
        story = Scenario(founded=False)
        for index in range(40):
            story.fsync(hour * 3600, f"n{hour}-{index}")
        counters = stream.feed(story.lines).wait(1).gauges.counters
        stream.wait(1799).wait(1800)
    assert (counters["slow_fsyncs|n7-39"], counters["slow_fsyncs"]) == (1, 320)
    assert len(counters) <= 200


def outage(namespace="kube-system"):
    lines = Scenario(founded=False).lost(-30, "m0", "m1").campaign(-28, 0, "m0", "m1").lines
    return [line._replace(namespace=namespace) for line in lines]


def in_pods(line, count, namespaces=1):
    """The line, from that many pods that each run an etcd."""
    for index in range(count):
        record = json.loads(line.record())
        record["kubernetes"] |= {"namespace_name": f"tests-{index % namespaces}", "pod_name": f"job-{index}-x7k2p"}
        yield json.dumps(record).encode()


def paged_at_last(stream, namespace):
    before = len(stream.wait(1).pages)
    return [each.severity for each in stream.feed(outage(namespace)).wait(1).pages[before:]]


ROUTINE = Scenario(founded=False).routine(-300, "m0").lines[0]


@pytest.mark.parametrize("namespace", ["kube-system", "clusters-hosted"])
@pytest.mark.parametrize(("pods", "namespaces", "limits"), [(5100, 1, {}), (100, 2, {"nodes": 20})])
def test_test_pods_cannot_use_up_the_places_of_a_control_plane(namespace, pods, namespaces, limits):
    stream = PagingStream(limits=limits).feed(in_pods(ROUTINE, pods, namespaces))
    assert paged_at_last(stream, namespace) == ["critical"]
    assert stream.gauges.dropped.keys() == {"too_many_nodes"}
    assert len(stream.rows["case\nhead"]) < 10_000


def test_a_control_planes_former_nodes_give_way_to_its_members(monkeypatch):
    monkeypatch.setattr(store, "_RESERVED_NODES", 20)
    stream = PagingStream(limits={"nodes": 5}).feed(ROUTINE._replace(node=f"old-{index}") for index in range(100))
    assert paged_at_last(stream.wait(1), "kube-system") == ["critical"]
    assert len(msgspec.msgpack.decode(stream.rows["case\nhead"][1:])["outline"]["etcd_nodes"]) <= 25


@pytest.mark.parametrize("namespace", ["kube-system", "clusters-hosted"])
def test_test_pods_cannot_have_a_minute_sealed_against_a_control_plane(namespace):
    stream, story = PagingStream(), Scenario(founded=False)
    for seconds in range(-60, 0, 2):
        story.zap(seconds, "m0", "{m0} became pre-candidate at term 2", padding="x " * 700)
    for line in story.lines:
        stream.feed(in_pods(line, 30))
    dropped = stream.wait(1).gauges.dropped
    assert stream.feed(outage(namespace)).wait(1).gauges.dropped == dropped
    assert dropped.keys() == {"storm"}
