"""Thins out the routine lines of calm times, so that a calm day costs a worker no more than a calm hour.

The model asks of routine lines only what came just before or after some news, and what came last. Files are judged on
every line, and a test holds the two to the same findings.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from math import inf
from operator import attrgetter

from quorumwatch.streams.durations import MINUTE_MS
from quorumwatch.streams.facts.index import Fact, in_order
from quorumwatch.streams.facts.repeats import LONGEST_PLAN_MS, ROUTINE, as_one
from quorumwatch.streams.signals.built_in import BUILT_IN
from quorumwatch.streams.signals.clients import CLIENT_RETRY, is_harmful_retry
from quorumwatch.streams.signals.failures import UNKNOWN_WARNING
from quorumwatch.streams.signals.setup import DISTRIBUTION
from quorumwatch.streams.signals.storage import COMPACTED, HASH

RECENT_PROOFS = 12  # a member's usual pause is told from this many
_NEAR_NEWS_MS = 10 * MINUTE_MS  # members are no further apart in one compaction
_AT_EACH_END = 2  # it takes two compactions to show that an alarm is over
_NEWS = {each.name for each in BUILT_IN} - {UNKNOWN_WARNING.name}
_sort_of = attrgetter("signal", "etcd", "node", "component")


def thinned(facts: list[Fact], end_ms: int, optional: frozenset[str]) -> list[Fact]:
    """The facts, in no order, less the routine that is far from any news. Cancelled calls are joined, for their count.

    News may come from `end_ms` on, and the result may be given again with it. Only `optional` signals are touched.
    """
    differing = _revisions_with_differing_hashes(facts)
    kept, idle, news_ms = list[Fact](), list[Fact](), {end_ms}
    for each in facts:
        is_idle = _is_idle(each) and not (differing and each.get("revision") in differing)
        (idle if is_idle and each.signal in optional else kept).append(each)
        if not is_idle and each.signal in _NEWS:
            news_ms.update((each.at_ms, each.last_ms))
    edges = [-inf, *sorted(news_ms), inf]
    calms: dict[int, list[Fact]] = defaultdict(list)
    for each in idle:
        after = bisect_right(edges, each.at_ms)
        (calms[after] if edges[after] - edges[after - 1] > 2 * _NEAR_NEWS_MS else kept).append(each)
    for after, lines in calms.items():
        kept += _needed(sorted(lines, key=in_order), edges[after - 1] + _NEAR_NEWS_MS, edges[after] - _NEAR_NEWS_MS)
    return kept


def _is_idle(fact: Fact) -> bool:
    if fact.signal == CLIENT_RETRY.name:
        return fact.get("code") == "Canceled" and not is_harmful_retry(fact.fields)
    return fact.signal in ROUTINE


def _revisions_with_differing_hashes(facts: list[Fact]) -> set[str]:
    first: dict[tuple[str, str], str] = {}
    hashed = [each for each in facts if each.signal in (HASH.name, COMPACTED.name) and each.fields.get("hash")]
    return {
        each.get("revision")
        for each in hashed
        if first.setdefault((each.etcd, each.get("revision")), each.fields["hash"]) != each.fields["hash"]
    }


def _needed(lines: list[Fact], start_ms: float, end_ms: float) -> Iterator[Fact]:
    """Of the lines between two pieces of news: those outside the span, and the first and last of each sort."""
    by_sort, proofs, cancelled = defaultdict(list), defaultdict(list), defaultdict(list)
    for each in lines:
        if each.signal != CLIENT_RETRY.name:
            by_sort[_sort_of(each)].append(each)
            if each.signal != DISTRIBUTION.name:
                proofs[each.etcd, each.node].append(each)
        elif start_ms + LONGEST_PLAN_MS < each.at_ms and each.last_ms < end_ms:
            cancelled[*_sort_of(each), *each.fields.items()].append(each)
        else:
            yield each
    yield from map(as_one, cancelled.values())
    recent = {id(each) for own in proofs.values() for each in own[-RECENT_PROOFS:]}
    for same in by_sort.values():
        for index, each in enumerate(same):
            is_inner = _AT_EACH_END <= index < len(same) - _AT_EACH_END and start_ms < each.at_ms < end_ms
            if not is_inner or id(each) in recent:
                yield each
