"""The digest of a cluster's pages: what the model reads of them at every step."""

from collections import Counter
from collections.abc import Container, Iterable

from msgspec import Struct

from quorumwatch.streams.facts.chunks import PageKey
from quorumwatch.streams.facts.index import Fact
from quorumwatch.streams.facts.page_table import PageTable
from quorumwatch.streams.facts.pages import PAGE_MS
from quorumwatch.streams.signals import latency, server

# Each of these needed a quorum. They come by the thousand, so a digest has only each node's last one in a window.
BULK_WORK = frozenset(each.name for each in (server.ROUTINE, latency.SLOW_APPLY, latency.SLOW_WRITE))
_NO_FIELDS: dict[str, str] = {}


class Peak(Struct, frozen=True, array_like=True, gc=False):
    """One page of slow requests: the most lines of one node in one minute, and the longest and largest request."""

    minute: int
    lines: int
    took_ms: int
    size_bytes: int


class Digest(Struct, frozen=True, array_like=True):
    """The `facts` of all but the bulk signals, and what stands for the bulk ones. No list has an order.

    `work` has, for each window and node, the last line of each of `BULK_WORK` that reports no failure. It has neither
    text nor samples, and its `took_ms` is the window's longest.
    """

    facts: list[Fact] = []
    work: list[Fact] = []
    peaks: list[Peak] = []

    def extended(self, pages: PageTable, keys: Iterable[PageKey], bulk: Container[str]) -> "Digest":
        """The digest with these pages in it too."""
        more = Digest(list(self.facts), list(self.work), list(self.peaks))
        for key in keys:
            if key[1] in BULK_WORK:
                more.work.extend(_last_work(facts := pages.facts(key)))
                if key[1] != server.ROUTINE.name:
                    more.peaks.append(_peak(key[0], facts))
            elif key[1] not in bulk:
                more.facts.extend(pages.facts(key))
        return more


def _last_work(facts: list[Fact]) -> list[Fact]:
    newest: dict[tuple[str, str], tuple[int, int]] = {}
    for fact in facts:
        if not fact.fields.get("outcome"):
            at_ms, took_ms = newest.get((fact.etcd, fact.node), (0, 0))
            longest_ms = fact.samples[-1][0] if fact.samples else 0
            newest[fact.etcd, fact.node] = max(at_ms, fact.last_ms), max(took_ms, longest_ms)
    return [
        Fact(facts[0].signal, at_ms, at_ms, etcd, node, "etcd", _NO_FIELDS, took_ms, 1, "", None)
        for (etcd, node), (at_ms, took_ms) in newest.items()
    ]


def _peak(minute: int, facts: list[Fact]) -> Peak:
    lines: Counter[tuple[str, int]] = Counter()
    for fact in facts:
        place = fact.node, fact.at_ms // PAGE_MS
        lines[place] = lines.get(place, 0) + max(fact.count, len(fact.samples))
    *measures, _, _ = list(zip(*(sample for fact in facts for sample in fact.samples), strict=True)) or ((), ())
    took_ms, size_bytes, *_ = *map(max, measures), 0, 0
    return Peak(minute, max(lines.values(), default=0), took_ms, size_bytes)
