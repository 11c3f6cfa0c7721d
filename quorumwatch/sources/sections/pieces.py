"""Cuts a file's chunks at the marker lines that divide it into sections."""

import re
from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct

from quorumwatch.sources.chunks import Chunk, line_breaks


class Piece(Struct, frozen=True):
    """Whole lines with no marker among them, and the marker that follows. A chunk's last piece has none."""

    data: bytes
    lines_before: int
    marker: re.Match[bytes] | None


def pieces_of(
    chunks: Iterable[Chunk], marker: re.Pattern[bytes], may_follow_text: Callable[[re.Match[bytes]], bool] | None = None
) -> Iterator[Piece]:
    """Yields the pieces between the markers. The pattern ends with the line break.

    A marker has a line to itself, unless `may_follow_text` allows otherwise, because a log may quote one.
    """
    lines = 0
    for chunk in chunks:
        data, start = chunk.data, 0
        for found in marker.finditer(data):
            lead = _lead(found)
            if not _is_margin(lead) and not (may_follow_text and may_follow_text(found)):
                continue
            before = data[start : found.start() - len(lead)]
            yield Piece(before if _is_margin(lead) else before + lead + b"\n", lines, found)
            lines, start = lines + line_breaks(before) + 1, found.end()
        rest = data[start:]
        yield Piece(rest, lines, None)
        lines += line_breaks(rest)


def has_marker(data: bytes, marker: re.Pattern[bytes]) -> bool:
    """Whether a marker has a line to itself in the data."""
    return any(_is_margin(_lead(found)) for found in marker.finditer(data))


def _lead(found: re.Match[bytes]) -> bytes:
    return found.string[found.string.rfind(b"\n", 0, found.start()) + 1 : found.start()]


def _is_margin(lead: bytes) -> bool:
    """minikube puts a star before some lines, and Windows a byte-order mark before the first."""
    return not lead.strip(b" \t*\xef\xbb\xbf")
