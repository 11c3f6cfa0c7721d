"""Cuts a file into blocks of whole lines, in UTF-8."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import IO

import webencodings
from msgspec import Struct

from quorumwatch.sources.unpacking import ArchiveMember
from quorumwatch.text import decode_text

CHUNK_BYTES = 2**20
_BLOCK_BYTES = CHUNK_BYTES // 4
_NUL_RUN = re.compile("\0\0*")  # with a fixed start, the search is many times quicker
_CONTROL = bytes([*range(0x01, 0x07), *range(0x0E, 0x1A)])
# A line that the container runtime split goes on in the next one.
PARTIAL = re.compile(rb'\S{20,40} std(?:out|err) P |\{"log":".*(?<!\\n)","stream":')


class Chunk(Struct):
    """About a megabyte of whole lines. `too_long` counts lines that were left out, each replaced by an empty one."""

    data: bytes
    too_long: int = 0


def is_binary(member: ArchiveMember) -> bool:
    """Whether a file is no text. A log cut by a crash may hold a run of NULs, but few other control characters."""
    head = decode_text(member.head)
    encoded = head.encode()
    controls = len(encoded) - len(encoded.translate(None, _CONTROL))
    return len(_NUL_RUN.findall(head)) > 8 or controls > len(head) // 50 or (bool(head) and not head.strip("\0"))


def is_utf8(member: ArchiveMember) -> bool:
    return bool(webencodings.decode(member.head, "utf-8")[1].name == "utf-8")


def utf8_blocks(member: ArchiveMember) -> Iterator[bytes]:
    """Yields a file as UTF-8. The screen looks at bytes, so it would see nothing in UTF-16."""
    blocks = iter(partial(member.stream.read, _BLOCK_BYTES), b"")
    return blocks if is_utf8(member) else map(str.encode, webencodings.iter_decode(blocks, "utf-8")[0])


def blocks_between(file: IO[bytes], start: int, end: int | None) -> Iterator[bytes]:
    """Yields a file's bytes from one offset up to another, or to its end."""
    at = file.seek(start)
    while block := file.read(_BLOCK_BYTES if end is None else min(_BLOCK_BYTES, end - at)):
        at += len(block)
        yield block


def line_breaks(data: bytes) -> int:
    """Counts line breaks. `replace` searches with memchr, which makes it several times quicker than `count`."""
    return len(data) - len(data.replace(b"\n", b""))


def line_starts(file: IO[bytes], near: Iterable[int]) -> Iterator[int]:
    """Yields the start of a line soon after each offset, where there is one. A split line's parts stay together."""
    for offset in near:
        file.seek(offset)
        block = file.read(_BLOCK_BYTES)
        start = block.find(b"\n") + 1
        while start and (end := block.find(b"\n", start) + 1):
            if not PARTIAL.match(block, start, end):
                yield offset + end
                break
            start = end


def split_into_chunks(blocks: Iterable[bytes], longest_line: int) -> Iterator[Chunk]:
    pending: list[bytes | memoryview] = []
    size = open_line = too_long = 0
    for block in blocks:
        first_break = block.find(b"\n")
        # Old Macs, and some terminal captures. Universal newlines would let a message begin a line of another writer.
        if first_break < 0 and b"\r" in block[:-1]:
            block = block.replace(b"\r", b"\n")
            first_break = block.find(b"\n")
        if open_line + (len(block) if first_break < 0 else first_break) > longest_line:
            kept = b"".join(pending)
            pending = [kept[: kept.rfind(b"\n") + 1]]
            if first_break < 0:
                open_line += len(block)
                continue
            block, too_long, first_break = block[first_break:], too_long + 1, 0
        last_break = block.rfind(b"\n")
        open_line = open_line + len(block) if last_break < 0 else len(block) - last_break - 1
        size += len(block)
        if size > CHUNK_BYTES and last_break >= 0:
            cut = whole_lines_end(block) or last_break + 1
            yield _chunk(b"".join([*pending, memoryview(block)[:cut]]), too_long)
            pending, size, too_long = [block[cut:]], len(block) - cut, 0
        else:
            pending.append(block)
    rest = b"".join(pending)
    too_long += open_line > longest_line
    if rest or too_long:
        yield _chunk(rest if rest.endswith(b"\n") else rest + b"\n", too_long)


def _chunk(data: bytes, too_long: int) -> Chunk:
    """Text that was pasted from a web page has no-break spaces. One byte is far quicker to rule out than two."""
    return Chunk(data.replace(b"\xc2\xa0", b" ") if b"\xa0" in data else data, too_long)


def whole_lines_end(data: bytes) -> int:
    """Where the last whole line ends. A line that the container runtime split is whole with its last part."""
    end = data.rfind(b"\n") + 1
    while end and PARTIAL.match(data, start := data.rfind(b"\n", 0, end - 1) + 1, end):
        end = start
    return end
