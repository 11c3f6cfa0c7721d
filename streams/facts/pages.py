"""A page holds one signal's events for one minute, or for one window if it is a bulk signal.

It is the unit of storage, of limits and of expiry.
"""

from collections import Counter

import msgspec
from msgspec import Struct

from quorumwatch.schemas.event import Event
from quorumwatch.streams.facts.identity import IDENTITY_BYTES
from quorumwatch.streams.facts.index import Fact, counted, event_without_lines, fact_of
from quorumwatch.streams.facts.merging import merge_key, merged, with_worst_quotes
from quorumwatch.streams.facts.sealing import new_lines, packed, sample_of_lines, unpacked

PAGE_MS = 60_000


class Page(Struct, array_like=True, gc=False):
    """The events of a page or, once it is sealed, their counts and a sample of the lines' identities."""

    events: list[Event] = []
    sealed: list[Fact] | None = None
    remembered: bytes | None = None

    def facts(self) -> list[Fact]:
        return counted(self.events) if self.sealed is None else self.sealed

    def lines(self) -> int:
        return sum(fact.count for fact in self.sealed or ()) + lines_in(self.events)

    def as_sealed(self) -> "Page":
        return self if self.sealed is not None else Page([], self.facts(), packed(sample_of_lines(self.events)))

    def extended(self, events: list[Event], resolution_ms: int) -> "Page":
        """The page with these events merged in. A sealed page has to estimate how many of their lines are new."""
        if self.sealed is None:
            return Page(_merged_page(self.events + events, resolution_ms))
        events, remembered = merged(events, resolution_ms), unpacked(self.remembered)
        earlier = {merge_key(fact, resolution_ms): fact for fact in self.sealed}
        offered = {merge_key(fact, resolution_ms): fact.count for fact in counted(events)}
        counts = Counter({key: fact.count for key, fact in earlier.items()})
        for event in events:
            key = merge_key(event, resolution_ms)
            counts[key] += new_lines(event, offered.get(key, 0), earlier.get(key), remembered)
        joined = _merged_page([*map(event_without_lines, self.sealed), *events], resolution_ms)
        return Page(
            [],
            [fact_of(event, count) for event in joined if (count := counts[merge_key(event, resolution_ms)])],
            None if remembered is None else packed(remembered | sample_of_lines(events)),
        )


def _merged_page(events: list[Event], resolution_ms: int) -> list[Event]:
    events = merged(events, resolution_ms)
    return with_worst_quotes(events) if any(event.samples for event in events) else events


encode_page = msgspec.msgpack.Encoder().encode
decode_page = msgspec.msgpack.Decoder(Page).decode


def lines_in(events: list[Event]) -> int:
    return sum(len(event.lines) for event in events) // IDENTITY_BYTES
