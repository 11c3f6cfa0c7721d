"""A checkpoint changes no finding. Real logs are stretched in the middle of their trouble, and judged both ways."""

from collections import defaultdict
from random import Random

import pytest
from msgspec import structs

from quorumwatch.sources.inputs import read_inputs
from quorumwatch.sources.time_and_node import Assumptions
from quorumwatch.sources.to_facts import to_facts
from quorumwatch.streams.engine import evaluate
from quorumwatch.streams.facts.checkpoint import Checkpoint
from quorumwatch.streams.facts.digest import Digest
from quorumwatch.streams.facts.index import Fact
from quorumwatch.streams.facts.remnants import Remnants
from quorumwatch.streams.facts.repeats import ROUTINE, optional_signals
from quorumwatch.streams.facts.sequences import total
from quorumwatch.streams.facts.store import FactStore
from quorumwatch.streams.judge.health import verdict_of
from quorumwatch.streams.judge.moment import Moment
from quorumwatch.streams.output.reports.summaries import derive
from quorumwatch.streams.signals.catalog import signals_of
from tests.stream import LATER_MS
from tests.support import DATA, settings_of

SETTINGS = settings_of()
OPTIONAL = optional_signals(SETTINGS)
JOINABLE = OPTIONAL - ROUTINE - {"client_retry"}
GOING_ON = JOINABLE | {"client_retry", "surfaced_error"}
STRETCH_MS = 75 * 60_000
CASES = [
    "operations/member-left-stopped",
    "ailments/name-gone-3.5",
    "ailments/quorum-gone-3.6",
    "ailments/other-cluster-3.6",
    "ailments/wrong-address-3.6",
    "lab/partition-follower-3.5",
    "stories/firewall-blocks-peer-a",
]


def facts_of(path):
    with read_inputs([str(path)], "case", SETTINGS, Assumptions(LATER_MS)) as (source,):
        return to_facts(source, SETTINGS, 0, float("inf"))[0].index().all()


def moved(fact, by_ms):
    return structs.replace(fact, at_ms=fact.at_ms + by_ms, last_ms=fact.last_ms + by_ms)


def stretched(facts, at_ms, chance):
    """What was being repeated at that time goes on for over an hour. The rest follows, or the log ends there."""
    recent = defaultdict(list)
    for each in facts:
        if each.signal in GOING_ON and at_ms - 15_000 < each.at_ms <= at_ms:
            recent[each.signal, each.node, each.component, *each.fields.items()].append(each)
    story = [each for each in facts if each.at_ms <= at_ms]
    for *earlier, last in recent.values():
        pause_ms = chance.randrange(5000, 12_000)
        if earlier or last.signal != "peer_trouble":
            story += [moved(last, by_ms) for by_ms in range(pause_ms, STRETCH_MS, pause_ms)]
    writers = {each.node: each for each in story if each.component == "etcd" and each.at_ms > at_ms}
    leaderless = {each.node for each in story if each.signal == "campaign" and each.at_ms > at_ms}
    for node in sorted(writers.keys() - leaderless):
        compaction = Fact("etcd.compacted", at_ms, at_ms, writers[node].etcd, node, "etcd", {}, 0, 1, "done", None)
        story += [moved(compaction, by_ms) for by_ms in range(200_000, STRETCH_MS, 120_000)]
    return story + [moved(each, STRETCH_MS) for each in facts if each.at_ms > at_ms] * chance.randrange(2)


def findings(facts):
    store, latest_ms = FactStore(signals_of(SETTINGS), SETTINGS), max(each.last_ms for each in facts)
    store.remnants = Remnants(facts)
    found = evaluate("case", store, SETTINGS, Moment(latest_ms, latest_ms))
    return found.alerts, derive(found, 300_000), verdict_of(store, found.histories, found.alerts, latest_ms, True)


def checkpointed(facts):
    """The facts that a worker would read, had it moved its checkpoint on every ten minutes."""
    checkpoint, kept, by_turn = Checkpoint(OPTIONAL), [], defaultdict(list)
    for each in facts:
        by_turn[each.at_ms // 600_000].append(each)
    for turn, own in sorted(by_turn.items()):
        checkpoint.advance((turn + 1) * 10, Digest(kept + own))
        kept = checkpoint.digest.facts
    return kept


def counted_lines(facts):
    return total([each for each in facts if each.signal not in ROUTINE])


@pytest.mark.parametrize("name", CASES)
def test_joined_repeats_give_the_findings_of_all_the_lines(name):
    facts, chance, shares = facts_of(DATA / name / "logs"), Random(name), []
    times = sorted(each.at_ms for each in facts if each.signal in JOINABLE)
    for at_ms in (times[len(times) // 2], times[-1]):
        story = stretched(facts, at_ms, chance)
        joined = checkpointed(story)
        assert (counted_lines(joined), findings(joined)) == (counted_lines(story), findings(story))
        shares.append(len(joined) / len(story))
    assert min(shares) < 0.5


def test_a_signal_that_a_rule_counts_keeps_each_line():
    rule = {"name": "many", "count": {"signal": "peer_trouble", "at_least": 100, "within_seconds": 30}}
    assert OPTIONAL - optional_signals(settings_of(rules=[rule])) == {"peer_trouble"}
