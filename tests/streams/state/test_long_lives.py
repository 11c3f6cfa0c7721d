"""What days of trouble, and days of backlog, do to alerts and to state."""

from datetime import timedelta

import pytest

from harness.outputs import comparable
from quorumwatch.streams.facts import remnants
from quorumwatch.streams.state import partition
from tests.scenario import IDS, START, START_MS, Scenario
from tests.stream import PagingStream, Stream
from tests.streams.state.simulation import DAY, HOUR, MINUTE
from tests.support import analyzed, plain

SMALL = {"limits": {"cluster_state_bytes": 2**17}, "retention_seconds": HOUR}
DIAL_FAILED = (
    'grpc: addrConn.createTransport failed to connect to {Addr: "127.0.0.1:2379", ServerName: "127.0.0.1:2379", }.'
    ' Err: connection error: desc = "transport: Error while dialing: dial tcp 127.0.0.1:2379: connect:'
    ' connection refused"'
)


def story():
    return Scenario(founded=False)


def quorum_lost(seconds):
    return story().campaign(seconds, seconds + 1, "m0", "m1")


def member_down(seconds):
    return story().trouble(seconds, "m2", "connection refused").routine(seconds, "m0", "m1")


def calm(seconds):
    return story().routine(seconds)


@pytest.mark.parametrize(
    ("beginning", "going_on", "ending"),
    [
        (Scenario().trouble(0, "m2", "unexpected EOF").lost(0, "m0", "m1"), quorum_lost, "election"),
        (Scenario().trouble(0, "m2", "unexpected EOF"), member_down, "election"),
        (Scenario().zap(0, "m0", "alarm raised", alarm="NOSPACE"), calm, "alarm"),
    ],
    ids=["quorum lost", "member down", "database full"],
)
def test_an_incident_that_outlives_its_lines_keeps_its_id_start_and_cause_and_still_ends(
    beginning, going_on, ending, monkeypatch
):
    monkeypatch.setattr(remnants, "_MOST_WHOLE", 0)
    stream, end = PagingStream(**SMALL).feed(beginning.lines), 12 * HOUR
    for seconds in range(0, end, 20 * MINUTE):
        lines = [line for later in range(0, 20 * MINUTE, 50) for line in going_on(seconds + later).lines]
        lines += story().error(seconds + 1).retry(seconds + 2).lines if going_on is member_down else []
        stream.wall_ms += 20 * MINUTE * 1000
        stream.feed(lines).wait(0)
        if seconds % (5 * HOUR) == 0:
            stream.restart()
    revisions = [alert for alert in stream.alerts if alert.kind == "etcd_incident"]
    first, last = revisions[0], revisions[-1]
    assert stream.gauges.dropped["expired_early"] > 0
    assert {(each.id, each.started_at, each.cause, each.status) for each in revisions} == {
        (first.id, START, first.cause, "firing")
    }
    assert first.cause != "unknown"
    if going_on is member_down:
        assert [each.counts.surfaced_errors for each in revisions] == list(range(1, 37))
        assert (last.counts.client_retries, last.harm.surfaced) == (36, {"kube-apiserver": 36})
    assert last.summary.startswith(first.summary.split(". ")[0])
    assert [alert.id for alert in stream.paged()] == [first.id]

    if ending == "alarm":
        recovery = story().zap(end, "m0", "alarm disarmed", alarm="NOSPACE")
    else:
        recovery = story().elect(end, "m1")
    stream.feed(recovery.lines).wait(1)
    for seconds in range(end, end + 3 * HOUR, 10 * MINUTE):
        stream.feed(calm(seconds).lines).wait(10 * MINUTE)
    ended = [each for each in stream.newest("etcd_incident") if each.id == first.id]
    assert [(each.status, each.superseded_by, each.cause) for each in ended] == [("resolved", None, first.cause)]
    assert stream.paging == {}
    assert "case\nremnants" not in stream.rows


def down_for_hours(start, end):
    """m2's peers miss it every 5 s, and so does the API server on its node."""
    lines = story()
    for seconds in range(start, end, 5):
        lines.trouble(seconds + 1, "m2", "connection refused")
        if seconds % 15 == 0:
            lines.klog(seconds + 2, DIAL_FAILED, "m2")
        if seconds % 300 == 0:
            lines.routine(seconds, "m0", "m1")
    return lines.error(start + 100).lines


def test_with_a_member_down_for_hours_the_work_stays_level_and_the_alert_is_that_of_the_files(tmp_path):
    everything, config, end = Scenario().trouble(0, "m2", "unexpected EOF"), {"retention_seconds": 1800}, 3 * HOUR
    stream, sizes = PagingStream(**config).feed(everything.lines), []
    for seconds in range(0, end, 20 * MINUTE):
        everything.lines += (lines := down_for_hours(seconds, seconds + 20 * MINUTE))
        stream.wall_ms += 20 * MINUTE * 1000
        stream.feed(lines).wait(0).feed(lines[::3]).wait(0)
        sizes.append(len(stream.clusters.trackers["case"]._state.facts.index().all()))
        if seconds == 2 * HOUR:
            stream.restart()
    assert max(sizes[3:]) < 1.2 * sizes[2]
    assert stream.views["case"].cluster.first_at > START + timedelta(hours=2)
    assert stream.gauges.dropped == {}

    recovery = story().start(end, "m2").sees(end + 1, "m2").calm(end + 10, end + 1000)
    everything.lines += recovery.lines
    (incident,) = stream.wait(1000).feed(recovery.lines).wait(0).newest("etcd_incident")
    expected = [each for each in analyzed(everything.write(tmp_path), settings=config).alerts if each.cause]
    assert comparable(plain([incident])) == comparable(plain(expected))
    assert (incident.status, incident.counts.surfaced_errors, len(stream.paged())) == ("resolved", 9, 1)


def test_an_incident_that_rests_on_slow_requests_holds_its_pages():
    stream = Stream(retention_seconds=1800).feed(Scenario().trouble(0, "m2", "unexpected EOF").slow(0, "9s").lines)
    for seconds in range(0, 2 * HOUR, 20 * MINUTE):
        stream.wall_ms += 20 * MINUTE * 1000
        stream.feed(down_for_hours(seconds, seconds + 20 * MINUTE)).wait(0)
    assert "1 request waited for up to 9.0 s." in stream.newest("etcd_incident")[0].also
    assert stream.views["case"].cluster.first_at <= START


def two_days(node):
    """By the hour: routine lines, and an error in every sixth."""
    for hour in range(48):
        lines = story()
        for seconds in range(hour * HOUR, (hour + 1) * HOUR, 5 * MINUTE):
            lines.routine(seconds, node)
        yield (lines.error(hour * HOUR, node) if hour % 6 == 0 else lines).lines


def read_backlog(behind_hours):
    """m2's partition is read that far behind the others'. Gives the stream, and the most pages that it held."""
    stream, most = Stream(START_MS + 2 * DAY * 1000, retention_seconds=2 * HOUR), 0
    hours = {node: [[]] * (behind_hours if node == "m2" else 0) + list(two_days(node)) for node in IDS}
    for hour in range(48 + behind_hours):
        stream.feed([line for node in IDS for lines in hours[node][hour : hour + 1] for line in lines])
        for _ in range(3):
            stream.wait(2.5, caught_up=False)
        most = max(most, len(stream.facts.pages))
    return stream.wait(1), most


@pytest.mark.parametrize("behind_hours", [0, 5])
def test_a_backlog_is_let_go_as_it_is_read_and_ends_as_if_it_had_been_kept(behind_hours, monkeypatch):
    kept, all_pages = read_backlog(behind_hours)
    monkeypatch.setattr(partition, "_SPARE_BYTES", 0)
    let_go, most_pages = read_backlog(behind_hours)
    assert most_pages < all_pages / 4
    assert let_go.gauges.dropped == {}
    assert let_go.gauges.counters == kept.gauges.counters

    def ends(stream):
        return [(each.id, each.status, each.ended_at, each.counts) for each in stream.newest("etcd_incident")]

    assert ends(let_go) == ends(kept)
    assert len(ends(kept)) == 8
    assert [each["counts"] for each in let_go.newest_summaries()] == [
        each["counts"] for each in kept.newest_summaries()
    ]


def storm(second):
    lines = story()
    for index in range(50):
        lines.zap(second + index / 50, "m0", "apply request took too long", took="200ms")
    return lines.lines


def test_a_storm_writes_a_few_times_its_size_and_survives_a_restart_at_any_row():
    stream, written = Stream(), 0
    for second in range(120):
        before = dict(stream.rows)
        if second % 7 == 6:
            stream.feed(storm(second)).step(rows_kept=second % 4)
            stream.restart()
        stream.feed(storm(second)).wait(1)
        written += sum(len(row) for key, row in stream.rows.items() if "slow_apply" in key and row != before.get(key))
    stream.restart()
    for _ in range(12):
        stream.wait(MINUTE)
    assert stream.gauges.counters["slow_applies"] == 120 * 50
    (page,) = [row for key, row in stream.rows.items() if "slow_apply" in key]
    # Whole pages at each step would make it 60 times. Each restart costs one.
    assert written < 20 * len(page)
