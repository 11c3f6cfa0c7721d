"""The table of one cluster's pages."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from math import inf

from quorumwatch.schemas.event import Event
from quorumwatch.streams.facts.chunks import CHUNK_MINUTES, Chunk, PageKey, chunk_of
from quorumwatch.streams.facts.index import Fact
from quorumwatch.streams.facts.pages import decode_page

_OVERHEAD_BYTES = 400
_SMALL_BYTES = 4096
_LARGEST_PACKED_BYTES, _LARGEST_CHUNK_BYTES = 64_000, 600_000
_PAGES_FOR_A_LATE_ONE = 4  # a chunk is made again only for many late pages, since its row is then written again


class PageTable(Mapping[PageKey, bytes]):
    """A cluster's encoded pages. Each is `loose`, or in the one of the `chunks` that has its half hour.

    `changed` holds the pages that have changed or gone since they were stored, and `new_chunks` those still to store.
    Where all that has changed in a large page is that it took events, `added` holds those.
    """

    def __init__(self) -> None:
        self.loose: dict[PageKey, bytes] = {}
        self.chunks: dict[int, Chunk] = {}
        self.changed: set[PageKey] = set()
        self.new_chunks: set[int] = set()
        self.added: dict[PageKey, list[Event]] = {}
        self.total_bytes = 0
        self._unpacked: dict[int, dict[PageKey, bytes]] = {}
        self._facts: dict[PageKey, list[Fact]] = {}

    def __getitem__(self, key: PageKey) -> bytes:
        if (encoded := self.loose.get(key)) is not None:
            return encoded
        if (number := key[0] // CHUNK_MINUTES) not in self._unpacked:
            self._unpacked[number] = self.chunks[number].pages()
        return self._unpacked[number][key]

    def __contains__(self, key: object) -> bool:
        return isinstance(key, tuple) and self.length_of(key) > 0

    def __iter__(self) -> Iterator[PageKey]:
        return chain(*(chunk.keys for chunk in self.chunks.values()), self.loose)

    def __len__(self) -> int:
        return len(self.loose) + sum(len(chunk.keys) for chunk in self.chunks.values())

    def between(self, first_minute: float = -inf, end_minute: float = inf) -> list[PageKey]:
        """The pages that start in the span, without its end, in no order."""
        packed = (
            chunk.keys
            for chunk in self.chunks.values()
            if chunk.keys[0][0] < end_minute and chunk.keys[-1][0] >= first_minute
        )
        return [key for key in chain(*packed, self.loose) if first_minute <= key[0] < end_minute]

    def length_of(self, key: PageKey) -> int:
        """0 for a page that is not there."""
        if key in self.loose:
            return len(self.loose[key])
        chunk = self.chunks.get(key[0] // CHUNK_MINUTES)
        return chunk.lengths[index] if chunk and (index := chunk.index_of(key)) is not None else 0

    def size_of(self, key: PageKey) -> int:
        """About how much memory the page takes if it does not compress, in bytes."""
        return self.length_of(key) + _OVERHEAD_BYTES

    def facts(self, key: PageKey) -> list[Fact]:
        if (facts := self._facts.get(key)) is None:
            facts = self._facts[key] = decode_page(self[key]).facts()
        return facts

    def copy(self) -> "PageTable":
        other = PageTable()
        other.loose, other.chunks, other._facts = dict(self.loose), dict(self.chunks), dict(self._facts)
        other.total_bytes = self.total_bytes
        return other

    def keep_decoded(self, wanted: Callable[[PageKey], bool] | None) -> None:
        self._facts = {key: facts for key, facts in self._facts.items() if wanted(key)} if wanted else {}
        self._unpacked = {}

    def put(self, key: PageKey, encoded: bytes) -> None:
        self.delete(key)
        self.loose[key] = encoded
        self.total_bytes += len(encoded) + _OVERHEAD_BYTES

    def put_chunk(self, number: int, chunk: Chunk) -> None:
        """Takes a stored chunk, before any loose page of its time."""
        self.chunks[number] = chunk
        self.total_bytes += sum(chunk.lengths) + _OVERHEAD_BYTES * len(chunk.keys)

    def grow(self, key: PageKey, encoded: bytes, events: list[Event]) -> None:
        """Replaces a page by one that has taken these events."""
        earlier = self.added.get(key) if key in self.changed else []
        is_large = len(self.loose.get(key, b"")) > _SMALL_BYTES
        self.put(key, encoded)
        if is_large and earlier is not None:
            self.added[key] = earlier
            earlier += events

    def delete(self, key: PageKey) -> None:
        self.changed.add(key)
        if not (length := self.length_of(key)):
            return
        self.total_bytes -= length + _OVERHEAD_BYTES
        self._facts.pop(key, None)
        self.added.pop(key, None)
        if self.loose.pop(key, None) is None:
            chunk = self.chunks.pop(number := key[0] // CHUNK_MINUTES)
            self._unpacked.get(number, {}).pop(key, None)
            if len(chunk.keys) > 1:
                self.chunks[number] = chunk.without(chunk.keys.index(key))

    def pack(self, end_minute: int) -> None:
        """Moves the small pages of each half hour that is over by then into its chunk."""
        by_chunk: dict[int, list[PageKey]] = defaultdict(list)
        end_minute -= end_minute % CHUNK_MINUTES
        for key, encoded in self.loose.items():
            if key[0] < end_minute and len(encoded) <= _LARGEST_PACKED_BYTES:
                by_chunk[key[0] // CHUNK_MINUTES].append(key)
        for number, keys in by_chunk.items():
            chunk = self.chunks.get(number)
            room_bytes = _LARGEST_CHUNK_BYTES - (sum(chunk.lengths) if chunk else 0)
            smallest_first = sorted(keys, key=self.length_of)
            fitting = [key for key in smallest_first if (room_bytes := room_bytes - len(self.loose[key])) >= 0]
            if fitting and len(fitting) * _PAGES_FOR_A_LATE_ONE >= (len(chunk.keys) if chunk else 0):
                pages = (chunk.pages() if chunk else {}) | {key: self.loose.pop(key) for key in fitting}
                self.chunks[number] = chunk_of(pages)
                self.new_chunks.add(number)
                self._unpacked.pop(number, None)
        if by_chunk:
            self.loose = dict(self.loose)  # a dict never shrinks by itself

    def mark_stored(self) -> None:
        self.changed, self.new_chunks, self.added = set(), set(), {}
