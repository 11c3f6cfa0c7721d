"""Slow requests, one for each sample that was kept, and their statistics."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate
from math import inf
from operator import attrgetter

from msgspec import Struct

from quorumwatch.schemas.performance import Latency
from quorumwatch.streams.facts.index import Fact, in_full_order
from quorumwatch.streams.facts.samples import sampled_at_ms, weighted
from quorumwatch.streams.model.history import EtcdHistory
from quorumwatch.streams.signals.latency import APPLY, LARGE_APPLY, SLOW_APPLY, SLOW_WRITE, WRITE
from quorumwatch.streams.signals.spec import SignalSpec

# One stall releases all its waiting requests at once. Counting the slots that have any tells many stalls from one.
SLOT_MS = 5000


class Request(Struct, frozen=True, gc=False):
    """A sampled line, which stands for `weight` lines. `at_ms` is when the request ended."""

    at_ms: int
    took_ms: int
    size_bytes: int
    weight: float
    member: str
    kind: str
    resource: str
    fact: Fact


_time, _took, _weight = attrgetter("at_ms"), attrgetter("took_ms"), attrgetter("weight")


def requests_of(history: EtcdHistory, signal: SignalSpec, start_ms: float = -inf, end_ms: float = inf) -> list[Request]:
    """The samples of a latency signal, in time order. `kind` is the signal's first field."""
    return _between(history, (signal,), start_ms, end_ms)


def slow_requests(history: EtcdHistory, start_ms: float = -inf, end_ms: float = inf) -> list[Request]:
    """Slow reads, writes and applies, in time order."""
    return _between(history, (SLOW_APPLY, SLOW_WRITE), start_ms, end_ms)


def _between(history: EtcdHistory, signals: tuple[SignalSpec, ...], start_ms: float, end_ms: float) -> list[Request]:
    found: list[Request] = []
    widest_ms, scratch = history.clock_offsets.widest_ms, history.measurements.scratch
    for signal in signals:
        for minute in history.measurements.windows(signal, start_ms - widest_ms, end_ms + widest_ms):
            if (own := scratch.get((signal.name, minute))) is None:
                own = scratch[signal.name, minute] = _of_window(history, signal, minute)
            found += own
    found.sort(key=_time)
    return found[bisect_left(found, start_ms, key=_time) : bisect_right(found, end_ms, key=_time)]


def _of_window(history: EtcdHistory, signal: SignalSpec, minute: int) -> list[Request]:
    """In an order that does not depend on how the lines came."""
    found = []
    has_size, kind_field, offsets = len(signal.measures) > 1, signal.group_by[0], history.clock_offsets
    for fact in sorted(history.measurements.page(signal, minute), key=in_full_order):
        member, offset_ms = history.members.author(fact), offsets.of(fact) if offsets.by_node else 0
        kind, resource = fact.fields.get(kind_field, ""), fact.fields.get("resource", "")
        for sample, weight in weighted(fact.samples, fact.count):
            at_ms, size_bytes = sampled_at_ms(sample) - offset_ms, sample[1] if has_size else 0
            found.append(Request(at_ms, sample[0], size_bytes, weight, member, kind, resource, fact))
    found.sort(key=_time)
    return found


def counted_once(requests: list[Request]) -> list[Request]:
    """Leaves out the applies where writes are traced, since a write with a slow apply is a slow write too."""
    if any(each.kind == WRITE for each in requests):
        return [each for each in requests if each.kind not in (APPLY, LARGE_APPLY)]
    return requests


def by_member(requests: Iterable[Request]) -> dict[str, list[Request]]:
    grouped: dict[str, list[Request]] = defaultdict(list)
    for each in requests:
        grouped[each.member].append(each)
    return grouped


def of_kind(requests: Iterable[Request], *kinds: str) -> list[Request]:
    return [each for each in requests if each.kind in kinds]


def count(requests: Iterable[Request]) -> int:
    return round(sum(map(_weight, requests)))


def total_bytes(requests: Iterable[Request]) -> int:
    return round(sum(each.weight * each.size_bytes for each in requests))


def total_seconds(requests: Iterable[Request]) -> float:
    return round(sum(each.weight * each.took_ms for each in requests) / 1000, 3)


def slots(requests: Iterable[Request | Fact]) -> int:
    """On how many separate occasions the lines were written."""
    return len({each.at_ms // SLOT_MS for each in requests})


def percentiles_ms(requests: list[Request], *shares: float) -> list[int]:
    """For each share, the shortest duration that at least that share of the requests did not exceed."""
    ascending = sorted(requests, key=_took)
    reached = list(accumulate(map(_weight, ascending)))
    return [ascending[bisect_left(reached, share * reached[-1] - 1e-9)].took_ms for share in shares]


def latency_of(requests: list[Request]) -> Latency:
    return Latency(count(requests), *percentiles_ms(requests, 0.5, 0.99, 1))


def worst_lines(requests: Iterable[Request], most: int = 3) -> list[Fact]:
    """The slowest lines whose text was kept."""
    quoted = [each for each in requests if each.fact.text and each.took_ms == each.fact.samples[-1][0]]
    return [each.fact for each in sorted(quoted, key=lambda each: -each.took_ms)[:most]]
