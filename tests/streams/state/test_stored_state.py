"""tests/data/state holds what each released format stored. Every later release must open all of it."""

import gzip

import msgspec
import pytest

from harness.outputs import comparable
from quorumwatch.schemas.alert import Alert
from quorumwatch.schemas.event import EventBatch, FleetBatch, Tick
from quorumwatch.schemas.report import Report, View
from quorumwatch.schemas.summary import Summary
from quorumwatch.streams.errors import InputError
from quorumwatch.streams.state import rows
from quorumwatch.streams.state.fleet import FleetTracker
from quorumwatch.streams.state.rows import STATE_VERSION, Output
from tests.scenario import Scenario
from tests.stream import Stream
from tests.support import DATA, plain, settings_of

FORMATS = range(1, STATE_VERSION + 1)
RECORD_TYPES = {
    "alerts": Alert,
    "summaries": Summary,
    "events": EventBatch,
    "fleet": FleetBatch,
    "views": View,
    "report": Report,
}


def stored(version, name="format"):
    return msgspec.msgpack.decode(gzip.decompress((DATA / "state" / f"{name}-{version}.msgpack.gz").read_bytes()))


@pytest.mark.parametrize("version", FORMATS)
def test_a_clusters_state_opens_whole(version):
    saved = stored(version)
    stream = Stream(saved["wall_ms"])
    stream.rows = saved["changelog"]
    stream.restart()
    report = stream.feed(saved["logs"]).wait(10).views["case"].cluster
    before = msgspec.json.decode(saved["views"][0], type=View).cluster
    assert (report.counts, report.elections) == (before.counts, before.elections) and report.counts.elections == 4
    assert [(each.id, each.cause, each.counts) for each in report.alerts] == [
        (each.id, each.cause, each.counts) for each in before.alerts
    ]
    assert all(new.revision >= old.revision > 1 for new, old in zip(report.alerts, before.alerts, strict=True))
    assert stream.gauges.counters == saved["counters"]


@pytest.mark.parametrize("version", FORMATS[2:])
@pytest.mark.parametrize("left_out", ["", "checkpoint"])
def test_chunks_open_whole_with_their_checkpoint_or_without(version, left_out):
    saved = stored(version, "chunks")
    assert {"chunk", "checkpoint"} <= {key.split(rows.SEPARATOR)[1] for key in saved["changelog"]}
    stream = Stream(saved["wall_ms"])
    stream.rows = {key: row for key, row in saved["changelog"].items() if key.split(rows.SEPARATOR)[1] != left_out}
    before = msgspec.json.decode(saved["views"][0], type=View).cluster
    for repeated in ([], saved["logs"]):
        stream.restart().feed(repeated).wait(0)
        assert stream.gauges.counters == saved["counters"]
    report = stream.wait(3600).views["case"].cluster  # a view is published only when it changes
    assert (report.counts, report.elections) == (before.counts, before.elections) and report.counts.slow_applies
    assert (
        {(each.id, each.cause) for each in report.alerts} >= {(each.id, each.cause) for each in before.alerts} > set()
    )


def outage_goes_on(start):
    """Ten more minutes of the stored outage, in which m2 has been down for four hours."""
    story = Scenario(founded=False).retry(start + 100).error(start + 101).routine(start + 300, "m0", "m1")
    for seconds in range(start + 50, start + 601, 50):
        story.trouble(seconds, "m2", "dial tcp 10.0.0.2:2380: connect: connection refused")
    return story.lines


@pytest.mark.parametrize("version", FORMATS)
def test_a_firing_alert_goes_on_through_an_upgrade_with_a_crash_after_any_row(version):
    saved = stored(version, "outage")
    alerts = [msgspec.json.decode(each, type=Alert) for each in saved["alerts"]]
    firing = {each.id: each for each in alerts if each.status == "firing"}
    stream, outputs = Stream(saved["wall_ms"], **saved["settings"]), []
    stream.rows, stream.published = saved["changelog"], outputs.append
    stream.restart()
    # The first step judges, and the second lets facts expire.
    for start in (4 * 3600, 4 * 3600 + 600):
        rows_before, lines = dict(stream.rows), outage_goes_on(start)
        stream.wall_ms += 600_000
        expected = stream.feed(lines).wait(0).newest("etcd_incident")[0].counts, stream.gauges.counters
        written = list(outputs[-1].rows.items())
        for kept in range(len(written) + 1):
            successor = Stream(stream.wall_ms, **saved["settings"])
            successor.rows = {key: row for key, row in (rows_before | dict(written[:kept])).items() if row}
            successor.restart().feed(lines).wait(0)
            assert (successor.newest("etcd_incident")[0].counts, successor.gauges.counters) == expected
            for alert in successor.alerts:
                same = firing[alert.id]
                assert (alert.status, alert.severity, alert.started_at) == ("firing", same.severity, same.started_at)
                assert alert.revision > same.revision
    assert any(row is None for _, row in written)
    assert stream.gauges.counters["surfaced_errors"] == saved["counters"]["surfaced_errors"] + 2
    assert stream.gauges.counters["slow_applies"] == saved["counters"]["slow_applies"]


@pytest.mark.parametrize("version", FORMATS)
def test_the_fleets_state_opens_whole(version):
    saved, output = stored(version), Output()
    tracker = FleetTracker(settings_of())
    tracker.load(saved["fleet-changelog"])
    tracker.add(FleetBatch(sent_ms=saved["wall_ms"], tick=Tick("0", 1, 1, saved["wall_ms"])))
    tracker.step(saved["wall_ms"], output, judge=True)
    before = msgspec.json.decode(saved["views"][1], type=View).fleet
    assert [each.cluster for each in tracker.report.ranking] == [each.cluster for each in before.ranking] != []
    assert (
        [each["id"] for each in comparable(plain(tracker.report.alerts))]
        == [each["id"] for each in comparable(plain(before.alerts))]
        != []
    )


@pytest.mark.parametrize("version", FORMATS)
@pytest.mark.parametrize("topic", RECORD_TYPES)
def test_records_open(version, topic):
    records = stored(version)[topic]
    expected = min(version, 2) if topic in ("events", "fleet") else 1
    assert {msgspec.json.decode(each, type=RECORD_TYPES[topic]).schema_version for each in records} == {expected}


def test_state_from_a_newer_release_is_refused():
    stream = Stream().feed(Scenario().lines).step()
    stream.rows = {key: bytes([STATE_VERSION + 1]) + value[1:] for key, value in stream.rows.items()}
    with pytest.raises(InputError, match="newer release"):
        stream.restart()


def test_state_of_another_window_length_is_refused():
    stream = Stream().feed(Scenario().lines).step()
    stream.settings = settings_of(window_seconds=60)
    with pytest.raises(InputError, match="window_seconds"):
        stream.restart()


def test_rows_pass_through_every_migration_from_their_own_format_on(monkeypatch):
    monkeypatch.setattr(rows, "STATE_VERSION", 3)
    monkeypatch.setattr(rows, "MIGRATIONS", {1: lambda key, value: value + key.encode(), 2: lambda _, value: value * 2})
    assert [rows.migrated("k", bytes([version]) + b"v") for version in (1, 2, 3)] == [b"vkvk", b"vv", b"v"]


@pytest.mark.parametrize("value", [b"", b"\0abc"])
def test_a_row_of_no_format_is_not_blamed_on_a_newer_release(value):
    with pytest.raises(InputError, match="not written by Quorumwatch"):
        rows.migrated("key", value)
