"""What stays of the expired facts of an alert that is still open."""

import zlib
from collections import defaultdict
from collections.abc import Iterable

import msgspec
from msgspec import Struct

from quorumwatch.streams.facts.budget import LARGEST_ROW_BYTES
from quorumwatch.streams.facts.calm import thinned
from quorumwatch.streams.facts.index import Fact, in_order
from quorumwatch.streams.facts.repeats import with_repeats_joined

_OF_EACH_SORT = 3
_MOST_SAMPLED = 300
_MOST_WHOLE = 5000


class Remnants(Struct, frozen=True):
    """The facts from before `horizon_ms` that open alerts rest on. It is stored by field name.

    From `whole_since_ms` on, they give the same alerts as all the facts did. Without it they are only a sample: enough
    to know what stands, and to see it end. `uncounted` then has, for each alert, the counts that they no longer show.
    """

    facts: list[Fact] = []
    horizon_ms: int = 0
    whole_since_ms: int | None = None
    uncounted: dict[str, dict[str, int]] = {}

    @property
    def is_empty(self) -> bool:
        return not (self.facts or self.uncounted)


def encode_remnants(remnants: Remnants) -> bytes:
    return zlib.compress(msgspec.msgpack.encode(remnants), 1)


def decode_remnants(encoded: bytes) -> Remnants:
    return msgspec.msgpack.decode(zlib.decompress(encoded), type=Remnants)


def kept_whole(facts: list[Fact], optional: frozenset[str], since_ms: int, horizon_ms: int) -> Remnants | None:
    """Remnants that have all the news in these facts. None if that takes too many."""
    facts = thinned(with_repeats_joined(facts, optional), horizon_ms, optional)
    remnants = Remnants(sorted(facts, key=in_order), horizon_ms, since_ms)
    return remnants if len(facts) <= _MOST_WHOLE and len(encode_remnants(remnants)) <= LARGEST_ROW_BYTES else None


def last_of_each_sort(facts: Iterable[Fact]) -> list[Fact]:
    """The last few facts of each sort. If there are too many sorts, each signal keeps its newest."""
    by_sort: dict[tuple[str, ...], list[Fact]] = defaultdict(list)
    for fact in sorted(facts, key=in_order):
        by_sort[fact.signal, fact.etcd, fact.node, *map(fact.get, ("writer", "peer", "reason", "alarm"))].append(fact)
    by_signal: dict[str, list[Fact]] = defaultdict(list)
    for fact in sorted((fact for same in by_sort.values() for fact in same[-_OF_EACH_SORT:]), key=in_order):
        by_signal[fact.signal].append(fact)
    by_age = [(age, fact) for same in by_signal.values() for age, fact in enumerate(reversed(same))]
    return [fact for _, fact in sorted(by_age, key=lambda pair: pair[0])[:_MOST_SAMPLED]]
