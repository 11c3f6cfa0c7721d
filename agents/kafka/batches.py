"""Kafka's record batch format, read only as far as a search of its bytes needs.

A batch is searched whole. Then the records' lengths are followed to each match, and only that record is decoded.
A test compares all of this with aiokafka's plain reading.
"""

import re
import struct
import sys
import zlib
from collections.abc import Callable, Iterator
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

import lz4.frame
from aiokafka.codec import snappy_decode

from quorumwatch.streams.read.decoding.line import Record

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_LENGTH = struct.Struct(">qi")
_HEADER = struct.Struct(">qi4xb4xhiqqq6xi")
_FORMAT = 2
_CODEC_BITS, _APPEND_TIME_BIT, _TRANSACTIONAL_BIT, _CONTROL_BIT = 0x07, 0x08, 0x10, 0x20
_NONE, _GZIP, _SNAPPY, _LZ4, _ZSTD = range(5)
_DECODERS: dict[int, Callable[[], Any]] = {
    _GZIP: lambda: zlib.decompressobj(wbits=31),
    _LZ4: lz4.frame.LZ4FrameDecompressor,
    _ZSTD: zstd.ZstdDecompressor,
}
_LZ4_EXPANSION = 255  # the most that its format allows
LARGEST_BATCH_BYTES = 2**27

# What the first and second byte of a length add to the step past its field. Lengths from 64 to 8,191 take just those.
_UNKNOWN_STEP = 2**28
_LOW_STEPS = [2 + (byte >> 1 & 0x3F) if byte >= 0x80 and not byte & 1 else _UNKNOWN_STEP for byte in range(256)]
_HIGH_STEPS = [byte << 6 if byte < 0x80 else _UNKNOWN_STEP for byte in range(256)]
# A record's start. The groups are its time's and its offset's deltas, the mark of no key, and the next field's length.
_HEAD = re.compile(rb"%b.(%b)(%b)(\x01)?+(%b)" % ((rb"[\x80-\xff]{0,9}+[\x00-\x7f]",) * 4), re.DOTALL).match
_END = itemgetter(1)

SEVERAL = -1


class Batch(NamedTuple):
    """A record batch, still compressed.

    It may begin before `first_offset`, the first that was asked for. `size` counts the records from there,
    and is 0 for a transaction's marker and for an aborted transaction.
    """

    first_offset: int
    next_offset: int
    size: int
    base_offset: int
    attributes: int
    timestamp: int
    packed: memoryview
    producer_id: int = -1

    @property
    def is_transactional(self) -> bool:
        return self.attributes > 0 and bool(self.attributes & _TRANSACTIONAL_BIT)

    @property
    def is_marker(self) -> bool:
        """Whether it ends a transaction."""
        return bool(self.attributes & _CONTROL_BIT)

    def unpack(self) -> bytes:
        """The records' bytes. Raises `ValueError` or a codec's own error."""
        if self.attributes < 0:
            raise ValueError("a message format from before Kafka 0.11")
        codec = self.attributes & _CODEC_BITS
        if codec > _ZSTD:
            raise ValueError(f"the unknown compression codec {codec}")
        if codec == _NONE:
            return bytes(self.packed)
        data: bytes = snappy_decode(bytes(self.packed)) if codec == _SNAPPY else _decompress(codec, self.packed)
        if len(data) > LARGEST_BATCH_BYTES:
            raise ValueError(f"over {LARGEST_BATCH_BYTES} bytes")
        return data

    def hits(self, data: bytes, matches: list[tuple[int, int]]) -> "list[Hit]":
        """The records that hold these matches, each of which is a literal and the offset of its end."""
        hits: list[Hit] = []
        start = end = 0
        low, high = _LOW_STEPS, _HIGH_STEPS
        for literal, match_end in sorted(matches, key=_END):
            if match_end <= end:
                if literal != hits[-1][0]:
                    hits[-1] = SEVERAL, hits[-1][1], self
                continue
            while end < match_end:
                while end < match_end:
                    start = end
                    end += low[data[end]] + high[data[end + 1]]
                if end >= _UNKNOWN_STEP:
                    length, end = _varint(data, start)
                    end += max(0, length)
            hits.append((literal, data[start:end], self))
        if self.first_offset > self.base_offset:
            return [hit for hit in hits if self.record(hit[1]).offset >= self.first_offset]
        return hits

    def record(self, raw: bytes) -> Record:
        """Raises `IndexError` if the record is cut short."""
        if not (head := _HEAD(raw)):
            raise IndexError("the record has no start")
        time_delta, offset_delta, no_key, next_length = head.groups()
        length, at = _number(next_length), head.end()
        if not no_key:
            length, at = _varint(raw, at + max(0, length))
        end = at + length if length > 0 else at
        timestamp = self.timestamp if self.attributes & _APPEND_TIME_BIT else self.timestamp + _number(time_delta)
        headers = _headers(raw, end) if raw[end] else []
        return Record(self.base_offset + _number(offset_delta), timestamp, raw[at:end], headers)


# The literal that a record holds or `SEVERAL`, its bytes, and the batch that can read those.
Hit = tuple[int, bytes, Batch]


def split_batches(raw: bytes, first_offset: int) -> Iterator[Batch]:
    """A fetch may end in part of a batch, which the next one brings whole. A transaction's marker has no records."""
    view, start = memoryview(raw), 0
    while start + _LENGTH.size <= len(raw):
        base, length = _LENGTH.unpack_from(raw, start)
        end = start + _LENGTH.size + length
        if end > len(raw) or length <= 4:
            return
        if raw[start + 16] != _FORMAT:
            yield Batch(base, base + 1, 1, base, -1, 0, view[start:end])
        else:
            _, _, _, attributes, last_delta, first_time, last_time, producer, count = _HEADER.unpack_from(raw, start)
            size = 0 if attributes & _CONTROL_BIT else min(count, base + last_delta + 1 - max(base, first_offset))
            timestamp = last_time if attributes & _APPEND_TIME_BIT else first_time
            packed = view[start + _HEADER.size : end]
            first = max(base, first_offset)
            yield Batch(first, base + last_delta + 1, size, base, attributes, timestamp, packed, producer)
        start = end


def _decompress(codec: int, packed: memoryview | bytes) -> bytes:
    """Every frame or gzip member, until they pass the limit."""
    frames, room = [], LARGEST_BATCH_BYTES + 1
    while packed and room > 0:
        if codec == _LZ4 and len(packed) * _LZ4_EXPANSION < room:  # its bounded decoder is several times slower
            data, used = lz4.frame.decompress(packed, return_bytes_read=True)
            packed = packed[used:]
        else:
            decoder = _DECODERS[codec]()
            data = decoder.decompress(packed, room)
            if not decoder.eof and len(data) < room:
                raise ValueError("the compressed data is cut short")
            packed = decoder.unused_data or b""
        frames.append(data)
        room -= len(data)
    return b"".join(frames)


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while (byte := data[at]) >= 0x80:
        value, shift, at = value | (byte & 0x7F) << shift, shift + 7, at + 1
    value |= byte << shift
    return (value >> 1) ^ -(value & 1), at + 1


@lru_cache(maxsize=2**14)
def _number(varint: bytes) -> int:
    return _varint(varint, 0)[0]


def _headers(data: bytes, at: int) -> list[tuple[str, bytes | None]]:
    count, at = _varint(data, at)
    headers = []
    for _ in range(count):
        name, at = _field(data, at)
        content, at = _field(data, at)
        headers.append(((name or b"").decode(errors="replace"), content))
    return headers


def _field(data: bytes, at: int) -> tuple[bytes | None, int]:
    length, at = _varint(data, at)
    return (None, at) if length < 0 else (data[at : at + length], at + length)
