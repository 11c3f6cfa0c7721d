"""A chunk holds the small pages of one past half hour, compressed together. It is one row, and is never changed.

A page is too small to compress well alone, and costs more in memory and in Kafka than its own bytes.
"""

import sys
from array import array
from bisect import bisect_left
from functools import lru_cache
from itertools import accumulate
from sys import intern

import msgspec
from msgspec import Struct

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CHUNK_MINUTES = 30
PageKey = tuple[int, str]  # the minute in which it starts, and the signal
_decode_row = msgspec.msgpack.Decoder(tuple[list[int], list[str], list[int], list[int], bytes]).decode
decompress = zstd.decompress


def compress(encoded: bytes) -> bytes:
    return bytes(memoryview(zstd.compress(encoded, 1)))  # the copy has no spare room


@lru_cache(maxsize=2**14)
def page_key(minute: int, signal: str) -> PageKey:
    """One key object serves all clusters."""
    return minute, intern(signal)


class Chunk(Struct, frozen=True, gc=False):
    """The keys of the pages, in order, and where each is in `compressed`. That may also hold pages which have left."""

    keys: tuple[PageKey, ...]
    starts: "array[int]"
    lengths: "array[int]"
    compressed: bytes

    def index_of(self, key: PageKey) -> int | None:
        index = bisect_left(self.keys, key)
        return index if index < len(self.keys) and self.keys[index] == key else None

    def pages(self) -> dict[PageKey, bytes]:
        whole, places = decompress(self.compressed), zip(self.keys, self.starts, self.lengths, strict=True)
        return {key: whole[start : start + length] for key, start, length in places}

    def without(self, index: int) -> "Chunk":
        keys, starts, lengths, after = self.keys, self.starts, self.lengths, index + 1
        return Chunk(
            keys[:index] + keys[after:],
            starts[:index] + starts[after:],
            lengths[:index] + lengths[after:],
            self.compressed,
        )


def chunk_of(pages: dict[PageKey, bytes]) -> Chunk:
    keys = tuple(sorted(pages))
    encoded = [pages[key] for key in keys]
    lengths = array("I", map(len, encoded))
    return Chunk(keys, array("I", accumulate(lengths[:-1], initial=0)), lengths, compress(b"".join(encoded)))


def encode_chunk(chunk: Chunk) -> bytes:
    minutes, signals = zip(*chunk.keys, strict=True)
    return msgspec.msgpack.encode((minutes, signals, chunk.starts.tolist(), chunk.lengths.tolist(), chunk.compressed))


def decode_chunk(row: bytes) -> Chunk:
    minutes, signals, starts, lengths, compressed = _decode_row(row)
    return Chunk(tuple(map(page_key, minutes, signals)), array("I", starts), array("I", lengths), compressed)
