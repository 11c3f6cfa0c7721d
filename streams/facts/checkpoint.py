"""A worker's checkpoint: the digest of the pages that few late lines still change, with no more than the model needs.

A step reads the checkpoint and the pages after it. So it costs what the cluster's news and its newest lines cost.
"""

import msgspec
from msgspec import Struct

from quorumwatch.streams.facts.calm import thinned
from quorumwatch.streams.facts.chunks import compress, decompress
from quorumwatch.streams.facts.digest import BULK_WORK, Digest
from quorumwatch.streams.facts.pages import PAGE_MS
from quorumwatch.streams.facts.repeats import with_repeats_joined

OPEN_MINUTES = 5  # a line that comes later than this has the checkpoint made afresh
_LARGEST_ROW_BYTES = 100_000
_ROW_MINUTES = 5


class _Row(Struct):
    """A checkpoint holds only for the horizon and the settings that it was made with."""

    minute: int
    horizon_ms: int
    optional: list[str]
    digest: bytes


class Checkpoint:
    """The digest of the pages that end before `minute`, which is 0 while there is none.

    Only the `optional` signals are joined or thinned out.
    """

    def __init__(self, optional: frozenset[str]) -> None:
        self.minute = 0
        self._optional = optional
        self._digest: Digest | None = None
        self._compressed = b""
        self._stored_minute = self._stored_horizon_ms = 0
        self._has_row = self._row_is_stale = False

    @property
    def digest(self) -> Digest:
        if self._digest is None:
            self._digest = msgspec.msgpack.decode(decompress(self._compressed), type=Digest)
        return self._digest

    def advance(self, minute: int, digest: Digest) -> None:
        """Takes the digest of all before that minute."""
        joined = with_repeats_joined(digest.facts, self._optional)
        needed = thinned(joined + digest.work, minute * PAGE_MS, self._optional)
        facts, work = ([each for each in needed if (each.signal in BULK_WORK) == is_work] for is_work in (False, True))
        self.minute, self._digest, self._compressed = minute, Digest(facts, work, digest.peaks), b""

    def discard(self) -> None:
        self.minute, self._digest, self._compressed = 0, None, b""
        self._row_is_stale = self._has_row

    def free_decoded(self) -> None:
        if self.minute:
            self._compressed, self._digest = self._compress(), None

    def _compress(self) -> bytes:
        return self._compressed or compress(msgspec.msgpack.encode(self._digest))

    def load(self, row: bytes, horizon_ms: int) -> None:
        stored = msgspec.msgpack.decode(row, type=_Row)
        self.minute = self._stored_minute = stored.minute
        self._compressed, self._stored_horizon_ms, self._has_row = stored.digest, stored.horizon_ms, True
        if (stored.horizon_ms, stored.optional) != (horizon_ms, sorted(self._optional)):
            self.discard()

    def take_row(self, key: str, horizon_ms: int) -> dict[str, bytes | None]:
        """The row to store or delete, if any. An older checkpoint is still right, so few are written."""
        rows: dict[str, bytes | None] = {key: None} if self._row_is_stale else {}
        if self.minute and (self.minute - self._stored_minute >= _ROW_MINUTES or horizon_ms != self._stored_horizon_ms):
            self._stored_minute, self._stored_horizon_ms = self.minute, horizon_ms
            if len(digest := self._compress()) <= _LARGEST_ROW_BYTES:
                rows[key] = msgspec.msgpack.encode(_Row(self.minute, horizon_ms, sorted(self._optional), digest))
        self._has_row, self._row_is_stale = bool(rows.get(key, self._has_row)), False
        return rows
