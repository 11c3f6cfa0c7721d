"""Screens a chunk, and decodes the lines that pass."""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise

from msgspec import Struct

from quorumwatch.schemas.settings import Records, Settings
from quorumwatch.sources.chunks import CHUNK_BYTES, PARTIAL, line_breaks
from quorumwatch.streams.facts.identity import content_of
from quorumwatch.streams.read.decoding.formats import is_go_crash
from quorumwatch.streams.read.decoding.layout import Place
from quorumwatch.streams.read.decoding.line import Line
from quorumwatch.streams.read.decoding.stamps import Stamp
from quorumwatch.streams.read.ingest.file_lines import decode_file_lines
from quorumwatch.streams.read.ingest.repeats import Recogniser
from quorumwatch.streams.signals.catalog import Catalog, Match

# A split may fall inside a literal, so every split line is looked at.
_PARTIAL_MARKS = (" stderr P ", " stdout P ")
_CRI = re.compile(rb"\S{20,40} (std(?:out|err)) ([FP])(?: |$)")
_DOCKER_START = b'{"log":"'
_DOCKER_END = b'","stream":'
_MOST_NEIGHBOURS = 20


class Hit(Struct, array_like=True, gc=False):
    """A decoded line, with its number in the chunk.

    One with no `matches` only shows the time and the node. `content` is its digest, or empty until it has a time.
    """

    number: int
    line: Line
    matches: list[Match]
    content: bytes = b""


class ChunkScanner:
    """Finds and decodes the lines of interest in a chunk. With `every_line`, nothing is screened out."""

    def __init__(self, settings: Settings, every_line: bool = False) -> None:
        self._settings, self._every_line = settings, every_line
        self._catalog = Catalog(settings, also_screen=_PARTIAL_MARKS)
        self._recognise = Recogniser(self._catalog).recognise

    def scan(self, data: bytes, place: Place) -> tuple[list[Hit], int, int]:
        """The hits in a chunk of whole lines, numbered from 1, how many lines it has, and how many were refused."""
        starts, raws, too_long = self._screened_lines(data)
        numbers = list(accumulate((line_breaks(data[a:b]) for a, b in pairwise([0, *starts, len(data)])), initial=1))
        decoded, refused = decode_file_lines(raws, place, self._settings.records)
        hits, neighbours = [], _Neighbours(data, place, self._settings.records)
        for index, line in decoded:
            is_nameless = not (line.component or line.copied_from)
            if is_nameless and is_go_crash(line) and neighbours.follows_etcd(line, starts[index]):
                line.component, line.author = "etcd", line.author or "etcd"
            hits.append(Hit(numbers[index + 1], line, self._recognise(line)))
        for (index, line), hit in zip(decoded, hits, strict=True):
            if line.own:
                hit.content, line.attributes = content_of(line, 0), None
            elif line.wrapped is None and (hit.matches or self._every_line):
                line.wrapped = neighbours.time_before(starts[index])
            if not self._every_line and not hit.matches:
                line.text = ""
        return hits, numbers[-1] - 1, too_long + refused

    def _screened_lines(self, data: bytes) -> tuple[list[int], list[bytes], int]:
        """The offsets and the texts of the lines to decode, and how many more were too long."""
        starts, raws = [], []
        done_to = too_long = 0
        for position in self._positions(data):
            if position >= done_to:
                start, done_to, raw = _whole_line(data, position, done_to)
                if len(raw) > self._settings.limits.line_bytes:
                    too_long += 1
                else:
                    starts.append(start)
                    raws.append(raw)
        return starts, raws, too_long

    def _positions(self, data: bytes) -> list[int]:
        """Offsets inside the lines to decode. The ends show what period the chunk covers."""
        if self._every_line:
            return [match.start() for match in re.finditer(b"\n", data)]
        ends = [0, len(data) - 1]
        if len(data) < CHUNK_BYTES:  # a file's first or last line is often a heading, cut off, or empty
            first, last = len(data) - len(data.lstrip()), len(data.rstrip())
            if first < last:
                second, last_but_one = min(data.find(b"\n", first) + 1, last), max(data.rfind(b"\n", 0, last), 0)
                ends += [first, second, last_but_one, last]
        return sorted(ends + [end - 1 for _, end in self._catalog.screen.find(data)])


class _Neighbours:
    """Looks at the lines before a hit in its chunk, each of which is decoded only once."""

    def __init__(self, data: bytes, place: Place, settings: Records) -> None:
        self._data, self._place, self._settings = data, place, settings
        self._lines_by_start: dict[int, list[Line]] = {}

    def follows_etcd(self, line: Line, start: int) -> bool:
        """Where nothing names its program, a Go panic that follows etcd's lines is etcd's."""
        authors = (each.author for each in self._lines_before(start) if each.node == line.node)
        return next(filter(None, authors), "") == "etcd"

    def time_before(self, start: int) -> Stamp | None:
        """The nearest timestamp before an offset. The later lines of a multi-line entry have none of their own."""
        return next(filter(None, (each.own or each.wrapped for each in self._lines_before(start))), None)

    def _lines_before(self, start: int) -> Iterator[Line]:
        """The few lines before an offset, nearest first."""
        for _ in range(_MOST_NEIGHBOURS):
            if start == 0:
                return
            end, start = start - 1, self._data.rfind(b"\n", 0, start - 1) + 1
            if start not in self._lines_by_start:
                decoded, _ = decode_file_lines(
                    [self._data[start : min(end, start + 2048)]], self._place, self._settings
                )
                self._lines_by_start[start] = [line for _, line in decoded]
            yield from self._lines_by_start[start]


def _whole_line(data: bytes, position: int, floor: int) -> tuple[int, int, bytes]:
    """The start, the end and the text of the line at a position, with its parts joined if the runtime split it."""
    start, end = data.rfind(b"\n", 0, position) + 1, data.find(b"\n", position) + 1
    raw = data[start : end - 1]
    if raw.startswith(_DOCKER_START):
        while start > floor and _is_docker_part(data, earlier := data.rfind(b"\n", 0, start - 1) + 1, start):
            start, end = earlier, start
        return _joined_docker(data, start, end)
    if raw.find(b" P ", 20, 52) >= 0 and (first := _CRI.match(raw)) and first[2] == b"P":
        parts = [raw.rstrip(b"\r")]
        while end < len(data):
            following = data[end : data.find(b"\n", end)]
            part = _CRI.match(following)
            if part is None or part[1] != first[1]:
                break
            parts.append(following[part.end() :].rstrip(b"\r"))
            end += len(following) + 1
            if part[2] == b"F":
                break
        raw = b"".join(parts)
    return start, end, raw


def _is_docker_part(data: bytes, start: int, end: int) -> bool:
    return data.startswith(_DOCKER_START, start) and PARTIAL.match(data, start, end) is not None


def _joined_docker(data: bytes, start: int, end: int) -> tuple[int, int, bytes]:
    parts, at = [], start
    while _is_docker_part(data, at, end) and data.startswith(_DOCKER_START, end):
        parts.append(data[at + len(_DOCKER_START) : data.rfind(_DOCKER_END, at, end)])
        at, end = end, data.find(b"\n", end) + 1
    return start, end, b"".join([_DOCKER_START, *parts, data[at + len(_DOCKER_START) : end - 1]])
