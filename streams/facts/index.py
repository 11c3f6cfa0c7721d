"""Facts as detectors read them: each line once, in time order."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import chain
from operator import attrgetter

from msgspec import Struct

from quorumwatch.schemas.alert import Evidence
from quorumwatch.schemas.common import Origin, to_datetime
from quorumwatch.schemas.event import Event, Sample
from quorumwatch.streams.durations import MINUTE_MS
from quorumwatch.streams.facts.identity import IDENTITY_BYTES, by_one_route, copies_by_content
from quorumwatch.streams.facts.samples import sampled_at_ms
from quorumwatch.streams.signals.spec import SignalSpec

_NAME = attrgetter("name")


class Fact(Struct, frozen=True, gc=False, omit_defaults=True):
    """An event whose lines have been counted."""

    signal: str
    at_ms: int
    last_ms: int
    etcd: str
    node: str
    component: str
    fields: dict[str, str]
    took_ms: int
    count: int
    text: str
    origin: Origin | None
    samples: tuple[Sample, ...] = ()

    def get(self, field: str) -> str:
        return self.fields.get(field, "")

    def is_a(self, *signals: SignalSpec) -> bool:
        return self.signal == signals[0].name if len(signals) == 1 else self.signal in map(_NAME, signals)

    @property
    def term(self) -> int:
        return int(self.fields.get("term", 0))

    @property
    def is_carried(self) -> bool:
        """Kept from before the horizon, without its text."""
        return not self.text

    @property
    def is_joined(self) -> bool:
        """Whether a fact of a signal that is kept by the second stands for a longer run of repeats."""
        return self.last_ms - self.at_ms >= 1000

    def evidence(self) -> Evidence:
        at = to_datetime(sampled_at_ms(self.samples[-1]) if self.samples else self.at_ms)
        return Evidence(at, self.signal, self.node, self.component, self.text, self.origin or Origin())


in_order: Callable[[Fact], tuple[object, ...]] = attrgetter("at_ms", "signal", "node", "text", "etcd", "component")
"""A sort key that does not depend on how the lines came."""


def in_full_order(fact: Fact) -> tuple[object, ...]:
    """That key for measured facts, most of which have no text."""
    return fact.at_ms, fact.node, fact.text, fact.etcd, fact.component, *fact.fields.values()


class FactIndex:
    """Facts by signal. Each list is in time order."""

    def __init__(self, facts: Iterable[Fact] = ()) -> None:
        self._by_signal: dict[str, list[Fact]] = defaultdict(list)
        for fact in facts:
            self._by_signal[fact.signal].append(fact)
        for same in self._by_signal.values():
            same.sort(key=in_order)

    def __getitem__(self, signal: SignalSpec) -> list[Fact]:
        return self._by_signal.get(signal.name, [])

    def named(self, name: str) -> list[Fact]:
        """The facts of a signal that is known only at run time: one that a user's rule names."""
        return self._by_signal.get(name, [])

    def of(self, *signals: SignalSpec) -> list[Fact]:
        return sorted(chain.from_iterable(map(self.__getitem__, signals)), key=in_order)

    def trouble(self, signal: SignalSpec) -> list[Fact]:
        """A signal's facts, without the harmless ones."""
        test = signal.is_trouble
        return [fact for fact in self[signal] if test(fact.fields)] if test else self[signal]

    def all(self) -> list[Fact]:
        return list(chain.from_iterable(self._by_signal.values()))


def counted(events: list[Event]) -> list[Fact]:
    """Count each line of one page once, under the most specific place that it was seen in.

    A copy may have lost its node or namespace (`termination.log`), or carry the node's long name.
    """
    if _holds_no_copies(events):
        return [fact_of(event, len(event.lines) // IDENTITY_BYTES) for event in events]
    places_by_content: dict[tuple[object, ...], dict[tuple[str, str], int]] = {}
    # A measured line has one set of fields, though state format 1 stored it with none.
    is_measured = any(event.samples for event in events)
    result = []
    for event in sorted(events, key=_most_specific_first):
        here = event.etcd, _short_name(event.node)
        count = 0
        for content, copies in copies_by_content(event.lines).items():
            places = places_by_content.setdefault((content, *(() if is_measured else event.fields.values())), {})
            new = copies - sum(taken for there, taken in places.items() if _could_be(here, there))
            if new > 0:
                places[here] = places.get(here, 0) + new
                count += new
        if count:
            result.append(fact_of(event, count))
    return result


def _holds_no_copies(events: list[Event]) -> bool:
    """The usual case: each event is from a known place of its own, and came by one route."""
    if len(events) == 1:
        return by_one_route(events[0].lines)
    if not by_one_route(b"".join([event.lines for event in events])):
        return False
    is_measured = bool(events) and bool(events[0].samples)
    places = {
        (_short_name(event.node), is_measured and event.at_ms // MINUTE_MS, *event.fields.values())
        for event in events
        if event.node and bool(event.samples) == is_measured
    }
    return len(places) == len(events)


def _most_specific_first(event: Event) -> tuple[object, ...]:
    unknown = not event.samples, not event.node, not event.etcd, not event.component
    return *unknown, event.node, event.etcd, event.component, event.at_ms, event.text, *event.fields.values()


def _could_be(here: tuple[str, str], there: tuple[str, str]) -> bool:
    return here[0] in ("", there[0]) and here[1] in ("", there[1])


@lru_cache(maxsize=4096)
def _short_name(node: str) -> str:
    host = node.partition(".")[0]
    return node if host.isdigit() else host


def fact_of(event: Event, count: int) -> Fact:
    return Fact(
        event.signal,
        event.at_ms,
        event.last_ms,
        event.etcd,
        event.node,
        event.component,
        event.fields,
        event.took_ms,
        count,
        event.text,
        event.origin,
        event.samples,
    )


def event_without_lines(fact: Fact) -> Event:
    """The event that a fact came from, less its lines' identities."""
    place = fact.etcd, fact.node, fact.component
    quote = fact.text, fact.origin
    return Event(fact.signal, fact.at_ms, fact.last_ms, *place, fact.fields, fact.took_ms, b"", *quote, fact.samples)
