"""What makes two lines the same line.

An identity has three parts: what the program wrote and when, the route by which the line came, and which of
several equal lines on that route it is. A line that came by two routes counts as often as the fuller route has it.
"""

import struct
from collections import Counter
from functools import partial
from hashlib import blake2b
from io import BytesIO
from typing import Any
from zlib import crc32

import orjson

from quorumwatch.streams.read.decoding.line import Line

CONTENT_BYTES = 5
IDENTITY_BYTES = CONTENT_BYTES + 1 + 4
_MICROSECONDS = 6
_pack = struct.Struct(f">{CONTENT_BYTES}sBI").pack
_EMPTY_DIGEST = blake2b(digest_size=CONTENT_BYTES)  # quicker to copy than to make


def content_of(line: Line, at_ms: int) -> bytes:
    """The same for every copy of a line, whatever wrapped it."""
    second = b"" if line.own else b"%d" % (at_ms // 1000)
    return content_of_fields(line.attributes, second) if line.attributes else _digest(line.text.encode() + second)


def content_of_fields(fields: dict[str, Any], second: bytes = b"") -> bytes:
    """A shipper that parses JSON keeps neither the order of the keys nor their spacing."""
    return _digest(orjson.dumps(fields, None, orjson.OPT_SORT_KEYS) + second)


def _digest(data: bytes) -> bytes:
    digest = _EMPTY_DIGEST.copy()
    digest.update(data)
    return digest.digest()


def cursor_of(line: Line) -> str:
    """What tells equal lines apart on Kafka.

    Equal lines with microseconds of their own are one line read twice, whatever time of reading they carry.
    """
    fine = line.own is not None and line.own.decimals >= _MICROSECONDS
    return "" if fine and not line.cursor.startswith("#") else line.cursor


def identity(content: bytes, route: str, cursor: str) -> bytes:
    return _pack(content, crc32(route.encode()) & 0xFF, crc32(cursor.encode()))


def unpack(lines: bytes) -> list[bytes]:
    return list(iter(partial(BytesIO(lines).read, IDENTITY_BYTES), b""))


def by_one_route(lines: bytes) -> bool:
    routes = lines[CONTENT_BYTES::IDENTITY_BYTES]
    return not routes.strip(routes[:1])


def copies_by_content(lines: bytes) -> dict[bytes, int]:
    """How many separate lines had each content."""
    copies: dict[bytes, int] = {}
    for on_route, count in Counter(each[: CONTENT_BYTES + 1] for each in unpack(lines)).items():
        content = on_route[:CONTENT_BYTES]
        copies[content] = max(count, copies.get(content, 0))
    return copies
