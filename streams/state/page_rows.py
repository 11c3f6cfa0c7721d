"""The rows of a cluster's pages: one for each chunk, and one for each loose page, which comes before a chunk's copy.

A large page that grows is stored as one full row and its additions since.
"""

from collections import defaultdict
from dataclasses import dataclass, field

from msgspec import structs

from quorumwatch.schemas.event import Event
from quorumwatch.streams.facts.budget import LARGEST_ROW_BYTES
from quorumwatch.streams.facts.chunks import PageKey, decode_chunk, encode_chunk, page_key
from quorumwatch.streams.facts.identity import IDENTITY_BYTES
from quorumwatch.streams.facts.page_table import PageTable
from quorumwatch.streams.facts.pages import PAGE_MS, Page, decode_page, encode_page
from quorumwatch.streams.facts.store import FactStore
from quorumwatch.streams.state.rows import SEPARATOR, Rows, row_key

_IDLE_STEPS = 10
_ROOM_FACTOR = 8


@dataclass(slots=True)
class _Additions:
    """The rows that were added to one page since it was last stored in full."""

    room_bytes: int
    numbers: list[int] = field(default_factory=list)
    idle_steps: int = 0

    def next_number(self) -> int:
        self.numbers.append(self.numbers[-1] + 1 if self.numbers else 0)
        return self.numbers[-1]


class PageRows:
    """Decides how each changed page is stored, and remembers which rows exist.

    A page is stored in full again when its additions are several times its size, or when it has stopped growing.
    So a storm writes a few times its own size, however many steps it takes.
    A page that is too large for one row is never stored in full: it has only additions, until it is sealed.
    """

    def __init__(self) -> None:
        self._loose: set[PageKey] = set()
        self._chunks: set[int] = set()
        self._additions: dict[PageKey, _Additions] = {}

    def load(self, rows: dict[str, bytes], facts: FactStore) -> None:
        """Restores the pages from a cluster's rows, which are keyed without its name."""
        full: dict[PageKey, bytes] = {}
        added: dict[PageKey, dict[int, bytes]] = defaultdict(dict)
        for key, value in rows.items():
            match key.split(SEPARATOR):
                case ["chunk", number]:
                    facts.pages.put_chunk(int(number), decode_chunk(value))
                case ["page", minute, signal]:
                    full[page_key(int(minute), signal)] = value
                case ["addition", minute, signal, number]:
                    added[page_key(int(minute), signal)][int(number)] = value
        self._loose, self._chunks = full.keys() | added.keys(), set(facts.pages.chunks)
        self._additions = {page: _Additions(0, sorted(additions)) for page, additions in added.items()}
        for page, value in full.items():
            facts.restore_page(page, value, [addition for _, addition in sorted(added.get(page, {}).items())])
        for page in facts.pages.between(end_minute=facts.meta.horizon_ms / PAGE_MS):
            facts.pages.delete(page)
        facts.pages.mark_stored()

    def take_changed(self, cluster: str, pages: PageTable) -> Rows:
        """The rows to store or delete, without their version."""
        for additions in self._additions.values():
            additions.idle_steps += 1
        idle = {key for key, additions in self._additions.items() if additions.idle_steps > _IDLE_STEPS}
        rows: Rows = {row_key(cluster, "chunk", number): None for number in self._chunks - pages.chunks.keys()}
        for number in pages.new_chunks & pages.chunks.keys():
            rows[row_key(cluster, "chunk", number)] = encode_chunk(pages.chunks[number])
        for key in self._loose - pages.loose.keys():
            rows |= self._in_full(cluster, key, pages)
        for key in (pages.changed | idle) & pages.loose.keys():
            if pages.length_of(key) > LARGEST_ROW_BYTES:
                rows |= self._in_parts(cluster, key, pages) if key in pages.changed else {}
            else:
                rows |= self._addition(cluster, key, pages) or self._in_full(cluster, key, pages)
        self._loose, self._chunks = set(pages.loose), set(pages.chunks)
        pages.mark_stored()
        return rows

    def _addition(self, cluster: str, key: PageKey, pages: PageTable) -> Rows:
        if key not in pages.added:
            return {}
        value = encode_page(Page(pages.added[key]))
        additions = self._additions.setdefault(key, _Additions(_ROOM_FACTOR * pages.length_of(key)))
        if len(value) >= min(additions.room_bytes, LARGEST_ROW_BYTES):
            return {}
        additions.room_bytes, additions.idle_steps = additions.room_bytes - len(value), 0
        return {row_key(cluster, "addition", *key, additions.next_number()): value}

    def _in_parts(self, cluster: str, key: PageKey, pages: PageTable) -> Rows:
        additions, added = self._additions.setdefault(key, _Additions(0)), pages.added.get(key)
        parts = _parts(added or decode_page(pages[key]).events)
        rows: Rows = {row_key(cluster, "addition", *key, additions.next_number()): part for part in parts}
        # Additions count only if their page has a row. It comes last, as it may take the place of a fuller one.
        return rows if added else rows | {row_key(cluster, "page", *key): encode_page(Page())}

    def _in_full(self, cluster: str, key: PageKey, pages: PageTable) -> Rows:
        numbers = self._additions.pop(key, _Additions(0)).numbers
        deleted: Rows = {row_key(cluster, "addition", *key, number): None for number in numbers}
        return {row_key(cluster, "page", *key): pages.loose.get(key)} | deleted


def _parts(events: list[Event]) -> list[bytes]:
    """The events, as pages that each fit in a row."""
    encoded = encode_page(Page(events))
    if len(encoded) <= LARGEST_ROW_BYTES:
        return [encoded]
    if len(events) == 1:
        lines = events[0].lines
        half = len(lines) // IDENTITY_BYTES // 2 * IDENTITY_BYTES
        events = [structs.replace(events[0], lines=part) for part in (lines[:half], lines[half:])]
    return _parts(events[: len(events) // 2]) + _parts(events[len(events) // 2 :])
