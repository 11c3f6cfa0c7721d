"""Findings are kept between steps for a limited number of busy clusters, and keeping them changes no alert."""

from quorumwatch.streams.state import partition
from tests.scenario import Scenario
from tests.stream import Stream

CLUSTERS = ("a", "b", "c", "d", "e")


def campaign(stream, first, last, clusters=CLUSTERS):
    """These clusters have no leader, and are stepped every 10 s."""
    for seconds in range(first, last, 10):
        lines = Scenario(founded=False).campaign(seconds, seconds + 10, "m0", "m1").lines
        stream.wait(10).feed([line.record(cluster) for cluster in clusters for line in lines]).step()
    return stream


def keeping(stream):
    return [name for name, tracker in stream.clusters.trackers.items() if tracker.keeps_findings]


def test_in_a_fleet_wide_outage_only_some_clusters_keep_their_findings(monkeypatch):
    unlimited = campaign(Stream(), 0, 120)
    monkeypatch.setattr(partition, "_MOST_KEPT_FINDINGS", 2)
    limited = campaign(Stream(), 0, 120)
    assert (len(keeping(unlimited)), len(keeping(limited))) == (5, 2)
    assert limited.alerts == unlimited.alerts != []


def test_a_cluster_that_falls_quiet_leaves_its_room_to_a_busy_one(monkeypatch):
    monkeypatch.setattr(partition, "_MOST_KEPT_FINDINGS", 1)
    stream = campaign(Stream(), 0, 120)
    assert keeping(stream) == ["a"]
    assert keeping(campaign(stream, 120, 280, clusters=["e"])) == ["e"]
    assert [alert.status for alert in stream.newest("etcd_incident") if alert.cluster == "a"] == ["firing"]
