"""The central property: files, the stream, and any shuffled, repeated or interrupted replay end the same."""

import json
from collections import defaultdict
from datetime import datetime, timedelta
from functools import cache
from random import Random

import pytest

from harness.outputs import comparable
from quorumwatch.analysis import analyze
from quorumwatch.commands.ship import records_of
from quorumwatch.schemas.common import to_ms
from quorumwatch.sources.inputs import read_inputs
from quorumwatch.sources.time_and_node import Assumptions
from tests.scenario import START, Scenario
from tests.stream import LATER_MS, Stream, assert_ends_as
from tests.support import DATA, analyzed, plain, settings_of

SETTINGS = {
    "api_groups": ["flowcontrol.apiserver.k8s.io"],
    "signals": [{"name": "candidate", "literals": ["became candidate"]}],
    "rules": [
        {"name": "count", "count": {"signal": "slow_fsync", "at_least": 2, "within_seconds": 30}, "by": ["node"]},
        {"name": "stuck", "not_followed": {"first": "candidate", "then": "became_leader", "within_seconds": 2}},
        {"name": "order", "before": {"first": "slow_fsync", "then": "leader_lost", "within_seconds": 9}},
    ],
}
LAB = [
    "churn-3.5-apiserver",
    "quorum-loss-3.5",
    "rolling-restart-3.3",
    "packet-loss-3.5",
    "quota-3.3",
    "shared-storage-3.4-zap",
]
CASES = [f"lab/{name}/logs" for name in LAB] + [
    str(path.relative_to(DATA))
    for pattern in ("seeds/*/logs", "reports/*/logs", "reports/*/input.log")
    for path in sorted(DATA.glob(pattern))
]


@cache
def case(name):
    path, config, summaries = str(DATA / name), settings_of(**SETTINGS), []
    report = analyze([path], cluster="case", settings=config, summaries=summaries).clusters[0]
    screen = Stream(**SETTINGS).reader.catalog.screen
    with read_inputs([path], "case", config, Assumptions(LATER_MS), every_line=True) as (source,):
        records = [record for record in records_of(source) if screen.find(record)]
    return records, comparable(plain(report.alerts)), comparable(plain(summaries))


def time_of(record):
    return to_ms(datetime.fromisoformat(json.loads(record)["@timestamp"]))


def deliver(stream, batch, chance):
    """Feeds a batch, half of the time after a crash somewhere between its first row and the publishing."""
    if chance.random() < 0.5:
        stream.feed(batch).step(rows_kept=chance.choice([None, chance.randrange(12)]), published=False)
        stream.restart()
    stream.feed(batch)


@pytest.mark.parametrize("name", CASES)
def test_order_repeats_and_crashes_change_nothing_in_a_replay(name):
    once, alerts, summaries = case(name)
    newest_ms = max(map(time_of, once))
    for seed in range(8):
        chance = Random(f"{name} {seed}")
        records = once + chance.sample(once, len(once) // 3)
        chance.shuffle(records)
        stream, size = Stream(LATER_MS, **SETTINGS), len(records) // 4 + 1
        now_ms = 0
        for start in range(0, len(records), size):
            batch = records[start : start + size]
            deliver(stream, batch, chance)
            # The clock runs between the batches, up to where the files end, so late lines find alerts resolved.
            now_ms = max(now_ms, *map(time_of, batch))
            pause_ms = min(chance.choice([0, 1000, 400_000]), newest_ms - now_ms)
            now_ms += pause_ms
            stream.wait(pause_ms / 1000, caught_up=chance.random() < 0.8)
        assert_ends_as(stream.wait(0), alerts, summaries)


def two_hours(chance):
    """Trouble of several kinds at random times. m2's log ends after 80 minutes."""
    story = Scenario(founded=False).sees(0, "m0").sees(0, "m1").sees(0, "m2")
    for seconds in range(0, 7201, 300):
        story.routine(seconds, *["m0", "m1", "m2"][: 3 if seconds <= 4800 else 2])
    for seconds in sorted(chance.sample(range(60, 4700, 40), 8)):
        story.fsync(seconds, story.leader).retry(seconds + 1).error(seconds + 2)
        if chance.random() < 0.5:
            story.elect(seconds + 3, gap=chance.choice([0.01, 12]))
    return story


@pytest.mark.parametrize("seed", range(12))
def test_raw_records_that_come_late_and_twice_end_as_their_files_do_while_facts_expire(seed, tmp_path):
    chance, summaries = Random(seed), []
    story = two_hours(chance)
    config = {"retention_seconds": 1800, "thresholds": {"steady_window_seconds": 1200}}
    report = analyzed(story.write(tmp_path), settings=config, summaries=summaries)
    by_minute = defaultdict(list)
    for line in story.lines + chance.sample(story.lines, len(story.lines) // 3):
        by_minute[int((line.at - START).total_seconds() + chance.uniform(0, 240)) // 60 + 1].append(line)

    stream = Stream(**config)
    for minute in range(1, max(by_minute) + 1):
        stream.wait(60)
        chance.shuffle(by_minute[minute])
        deliver(stream, by_minute[minute], chance)
    stream.wait(1)

    assert [alert.culprits for alert in report.alerts if alert.kind == "logs_silent"] == [["m2"]]
    assert stream.views["case"].cluster.first_at > START + timedelta(minutes=20)
    assert_ends_as(stream, comparable(plain(report.alerts)), comparable(plain(summaries)))


def test_the_replayed_cases_cover_the_other_kinds_and_every_form_of_rule():
    alerts = [alert for name in CASES for alert in case(name)[1]]
    kinds = {"etcd_incident", "backup_gate", "bootstrap_order", "storage_version_skew", "custom"}
    assert {alert["kind"] for alert in alerts} >= kinds
    assert {alert["details"]["rule"] for alert in alerts if alert["kind"] == "custom"} == {"count", "stuck", "order"}
