"""A worker judges from its checkpoint and its chunks, and must say what `analyze` says from every line."""

from collections import Counter, defaultdict
from random import Random

import pytest

from harness.outputs import comparable
from quorumwatch.analysis import analyze
from quorumwatch.schemas.common import to_ms
from quorumwatch.schemas.event import ClusterUpdate, EventBatch
from quorumwatch.streams.facts.index import FactIndex, in_order
from quorumwatch.streams.facts.sequences import total
from quorumwatch.streams.signals.clients import CLIENT_RETRY
from tests.scenario import IDS, Scenario
from tests.stream import LATER_MS, Stream, assert_ends_as
from tests.support import plain, settings_of

HOUR = 3600
CANCELLED = "rpc error: code = Canceled desc = context canceled"
REFUSED = "dial tcp 10.0.0.2:2380: connect: connection refused"


def routine(story, start, end, chance, away=lambda node, seconds: False, odd=lambda seconds: False):
    """What a busy and well cluster writes. While `odd`, m1's hashes differ from the others'."""
    pause = chance.choice((60, 300, 300, 900))
    for seconds in range(start, end, pause):
        hashes = {node: seconds + 9000 + (node == "m1" and odd(seconds)) for node in IDS if not away(node, seconds)}
        story.compact(seconds + 0.5, seconds + 9000, hashes)
    for seconds in range(start, end, 100):
        story.retry(seconds + chance.random() * 99, CANCELLED)
        if not away(node := chance.choice(list(IDS)), at := seconds + chance.random() * 99):
            story.slow(at, "150ms", node)
    return story


def eventful_day(chance):
    """Five hours, in which up to two things happen."""
    story, absences, differs = Scenario(), [], []
    for at in sorted(chance.sample(range(HOUR, 5 * HOUR, HOUR), 2)):
        at, lasts = at + chance.randrange(-200, 200), chance.choice((200, 1500, 2900))
        match chance.choice(("election", "errors", "death", "stop", "unseen stop", "hashes", "fsyncs", "alarm")):
            case "election":
                story.elect(at, "m1" if story.leader == "m0" else "m0", gap=3)
            case "errors":
                for seconds in range(at, at + lasts, 45):
                    story.error(seconds).retry(seconds + 1)
            case "death" | "stop" | "unseen stop" as kind:
                absences.append((at - 1, at + lasts + 2))
                story = story if kind == "death" else story.stop(at, "m2")
                for seconds in range(at + 1, at + lasts, 10) if kind != "unseen stop" else ():
                    story.trouble(seconds, "m2", REFUSED)
                story.start(at + lasts, "m2")
            case "hashes":
                differs.append((at, at + lasts))
            case "fsyncs":
                for seconds in range(at, at + lasts, 360):
                    story.fsync(seconds, "m1")
            case "alarm":
                story.zap(at, "m0", "message exceeded backend quota; raising alarm")

    def within(spans, seconds):
        return any(start <= seconds <= end for start, end in spans)

    return routine(
        story,
        -2700,
        5 * HOUR,
        chance,
        away=lambda node, seconds: node == "m2" and within(absences, seconds),
        odd=lambda seconds: within(differs, seconds),
    )


def follow(stream, lines, chance=None):
    """Feeds the lines of old logs, four minutes at a time. With `chance`, some come late, and the worker restarts."""
    by_step = defaultdict(list)
    for line in lines:
        is_late = bool(chance) and chance.random() < 0.005
        by_step[to_ms(line.at) // 240_000 + 15 * is_late].append(line)
    for _, own in sorted(by_step.items()):
        stream.feed(own).wait(1)
        if chance and chance.random() < 0.1:
            stream.restart()
    return stream


def calm(hours, **settings):
    story = routine(Scenario(), -2700, hours * HOUR, Random(1))
    return follow(Stream(LATER_MS, **settings), story.lines)


@pytest.mark.parametrize("seed", range(16))
def test_a_worker_ends_as_the_files_do(seed, tmp_path):
    chance, summaries = Random(seed), []
    story = eventful_day(chance)
    report = analyze([story.write(tmp_path)], cluster="case", summaries=summaries).clusters[0]
    stream = follow(Stream(LATER_MS), story.lines, chance if seed % 2 else None)
    stream.clusters.trackers["case"].refresh_view()
    assert_ends_as(stream.wait(0), comparable(plain(report.alerts)), comparable(plain(summaries)))
    view = stream.views["case"].cluster
    assert (view.members, view.unknown_lines, view.heard) == (report.members, report.unknown_lines, report.heard)


def test_a_step_reads_no_more_facts_after_five_calm_hours_than_after_one():
    first, last = (stream.facts.digest() for stream in (calm(1), calm(5)))
    assert len(last.facts + last.work) <= 1.1 * len(first.facts + first.work)
    assert total(FactIndex(last.facts)[CLIENT_RETRY]) == (2700 + 5 * HOUR) / 100


def test_a_rule_still_sees_each_routine_line():
    rule = {"name": "many", "count": {"signal": "etcd.hash", "at_least": 150, "within_seconds": 5 * HOUR}}
    assert calm(5, rules=[rule]).newest("custom")


def test_a_successor_goes_on_from_the_stored_checkpoint_unless_the_settings_have_changed():
    stream = calm(5)
    minute, digest = stream.facts.checkpoint.minute, stream.facts.digest()
    assert minute - 5 < stream.restart().facts.checkpoint.minute <= minute
    assert sorted(stream.facts.digest().facts, key=in_order) == sorted(digest.facts, key=in_order)
    stream.settings = settings_of(
        rules=[{"name": "one", "count": {"signal": "etcd.hash", "at_least": 1, "within_seconds": 9}}]
    )
    assert stream.restart().facts.checkpoint.minute == 0


def test_a_checkpoint_is_stored_again_as_soon_as_the_horizon_has_moved():
    stream, horizons = calm(5), set()
    for minute in range(301, 390, 2):
        stream.feed(Scenario(founded=False).routine(minute * 60).lines).wait(120)
        horizons.add(stream.facts.meta.horizon_ms)
        assert "case\ncheckpoint" in stream.rows
    assert len(horizons) > 2


def test_a_late_line_takes_the_stored_checkpoint_back():
    stream = calm(5)
    stream.feed(Scenario(founded=False).compact(HOUR + 0.7, 1, {"m0": 1, "m1": 1, "m2": 2}).lines).wait(1)
    (alert,) = stream.restart().wait(1).newest("etcd_incident")
    assert (alert.cause, alert.culprits, alert.superseded_by) == ("data_corruption", ["m2"], None)


def test_old_pages_are_stored_in_a_few_rows_and_come_back_as_they_were():
    stream = calm(5)
    stream.feed(Scenario(founded=False).retry(HOUR, target="late").lines).wait(1)
    pages = dict(stream.facts.pages)
    kinds = Counter(key.split("\n")[1] for key in stream.rows)
    assert kinds["chunk"] + kinds["page"] < len(pages) / 5
    assert dict(stream.restart().facts.pages) == pages


def test_chunks_expire_and_go_with_their_cluster():
    stream = calm(5, retention_seconds=2 * HOUR)
    stream.wait(HOUR).wait(60).restart()
    assert 0 < sum("\nchunk\n" in key for key in stream.rows) <= 3
    assert min(stream.facts.pages)[0] * 60_000 >= stream.facts.meta.horizon_ms
    stream.clusters.add(EventBatch(sent_ms=stream.wall_ms, updates=[ClusterUpdate("case", forget=True)]))
    assert {key.split("\n")[1] for key in stream.wait(1).rows} <= {"head", "confirmed"}
