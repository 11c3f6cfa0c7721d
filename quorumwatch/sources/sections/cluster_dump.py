"""Reads `kubectl cluster-info dump`: lists of objects, and each container's log between a START and an END line."""

import re
from collections.abc import Iterable, Iterator

from msgspec import structs

from quorumwatch.schemas.report import Skipped
from quorumwatch.sources.chunks import Chunk, line_breaks
from quorumwatch.sources.discover import LogFile, Section
from quorumwatch.sources.sections.pieces import Piece, has_marker, pieces_of
from quorumwatch.sources.sections.pod_list import PodList
from quorumwatch.sources.spill import ScanResult
from quorumwatch.streams.facts.masking import mask
from quorumwatch.streams.read.decoding.layout import Place

_NAME = rb"([\w.-]{1,253})"
_MARKER = re.compile(rb"==== (START|END) logs for container %b of pod %b/%b ====[ \t\r]{0,64}\n" % ((_NAME,) * 3))
_HEAD_BYTES = 4096
_LIST_START = re.compile(
    rb'(?:^|\n)(?:\xef\xbb\xbf)?(?:\{\s*\n {4}"(?:kind|apiVersion|metadata|selfLink)": |apiVersion: \S+\s*\nitems:)'
)
# A dump whose start was cut off may begin inside an object.
_OBJECT_START = re.compile(rb'^(?:\xef\xbb\xbf)?(?:\{[ \t\r]*$|apiVersion: | {4,}"[^"\n]{1,320}": )', re.MULTILINE)
_AFTER_OBJECTS = re.compile(rb"^(?![\s-]|[{}][ \t\r]*\n|(?:apiVersion|items|kind|metadata):|\Z)", re.MULTILINE)
# kubectl writes this in place of a log that it could not get.
_NO_LOG = re.compile(rb"\s*(?:Request log|Create log request) error: ([^\r\n]{0,300})")


def is_cluster_dump(start: bytes) -> bool:
    """Whether a file that begins so may be a dump. Its first log can come after many megabytes of objects."""
    return bool(_LIST_START.search(start, 0, _HEAD_BYTES)) or has_marker(start, _MARKER)


class ClusterDump:
    """Splits one dump into its containers' logs, and tells the scan's bundle each pod's node.

    With `has_other_lines`, what is neither an object nor between markers is read as a log too.
    """

    def __init__(self, file: LogFile, scan: ScanResult, has_other_lines: bool) -> None:
        self._file, self._scan, self._has_other_lines = file, scan, has_other_lines
        self._pods = PodList(scan.bundle.nodes_by_pod)
        self._section: Section | None = None
        self._in_objects = self._has_had_marker = False

    def logs(self, chunks: Iterable[Chunk]) -> Iterator[tuple[LogFile, Chunk]]:
        # A log's last line may have no line break.
        for piece in pieces_of(chunks, _MARKER, self._closes):
            marker = piece.marker
            if marker and marker[1] == b"END" and not self._has_had_marker:  # the start was cut off
                self._section = _section_of(marker, piece.lines_before)
            if self._section:
                yield from self._in_section(self._section, piece)
            else:
                yield from self._outside(piece)
            if marker:
                self._has_had_marker, self._in_objects = True, False
                if marker[1] == b"START":
                    self._section = _section_of(marker, piece.lines_before + line_breaks(piece.data) + 1)
                else:
                    self._section = None

    def _closes(self, marker: re.Match[bytes]) -> bool:
        return bool(self._section and marker[1] == b"END" and _section_of(marker, 0).place == self._section.place)

    def _in_section(self, section: Section, piece: Piece) -> Iterator[tuple[LogFile, Chunk]]:
        if piece.lines_before == section.lines_before and (failed := _NO_LOG.match(piece.data)):
            reason = f"kubectl could not get the log: {section.title}: {mask(failed[1].decode(errors='replace'))}"
            self._scan.skipped.append(Skipped(self._file.name, reason))
        elif piece.data:
            yield structs.replace(self._file, section=section), Chunk(piece.data)

    def _outside(self, piece: Piece) -> Iterator[tuple[LogFile, Chunk]]:
        """Reads the objects, which quote lines from any time and any writer, apart from the lines among them."""
        self._pods.read(piece.data)
        if self._has_other_lines and (lines := self._without_objects(piece.data)).strip():
            text = lines.lstrip(b"\n")
            lines_before = piece.lines_before + len(lines) - len(text)
            section = Section(f"from line {lines_before + 1}", self._file.place, lines_before)
            yield structs.replace(self._file, section=section), Chunk(text.rstrip(b"\n") + b"\n")

    def _without_objects(self, data: bytes) -> bytes:
        """The data, with an empty line for each line of an object."""
        kept, at = [], 0
        while at < len(data):
            if self._in_objects:
                found = _AFTER_OBJECTS.search(data, at)
                end = found.start() if found else len(data)
                kept.append(b"\n" * line_breaks(data[at:end]))
            else:
                found = _OBJECT_START.search(data, at)
                end = data.index(b"\n", found.start()) + 1 if found else len(data)
                kept.append(data[at : found.start()] + b"\n" if found else data[at:])
            at, self._in_objects = end, self._in_objects != bool(found)
        return b"".join(kept)


def _section_of(marker: re.Match[bytes], lines_before: int) -> Section:
    container, namespace, pod = (each.decode() for each in marker.groups()[1:])
    place = Place(namespace=namespace, pod=pod, component=container)
    return Section(f"{namespace}/{pod}/{container}", place, lines_before)
