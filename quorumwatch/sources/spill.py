"""What scanning leaves behind.

Hits are spilled to disk until every file is read, since a later file may show a line's year, zone or node.
"""

import os
from collections import Counter
from pathlib import Path

import msgspec
from msgspec import Struct, field

from quorumwatch.schemas.report import Skipped
from quorumwatch.sources.bundles.contents import Bundle
from quorumwatch.sources.discover import LogFile
from quorumwatch.sources.scanning import Hit
from quorumwatch.sources.scratch import writing_scratch
from quorumwatch.streams.wording import plural

_decode_hits = msgspec.msgpack.Decoder(list[Hit]).decode
_encode_hits = msgspec.msgpack.Encoder().encode


class ScannedChunk(Struct):
    """A summary of one chunk of a file, with the place of its hits on disk.

    `dated_ms` and `last_dated_ms` are the median and the latest of its full timestamps.
    `zones` counts the UTC offsets that its lines show.
    `writers` pairs the raft ids that wrote it with their nodes, where the lines name them.
    A chunk that is split by `cluster` has one of these for each. Only the last counts its `lines` and `refused` ones.
    """

    file: LogFile
    lines: int
    refused: int
    spill: tuple[str, int, int]
    cluster: str = ""
    has_known_lines: bool = False
    lines_before: int = 0
    dated_ms: int | None = None
    last_dated_ms: int = 0
    zones: Counter[int] = field(default_factory=Counter)
    writers: set[tuple[str, str]] = set()

    def hits(self) -> list[Hit]:
        path, offset, length = self.spill
        with Path(path).open("rb") as spill:
            spill.seek(offset)
            return _decode_hits(spill.read(length))


class ScanResult(Struct):
    """All that was found under a path.

    `skipped` has the files that could not be read, and `passed_over` those that hold no log.
    `refused` counts each file's lines that were left out.
    """

    chunks: list[ScannedChunk] = []
    skipped: list[Skipped] = []
    passed_over: list[Skipped] = []
    refused: Counter[str] = field(default_factory=Counter)
    bundle: Bundle = field(default_factory=Bundle)
    lines_by_file: Counter[LogFile] = field(default_factory=Counter)

    def update(self, other: "ScanResult") -> None:
        self.chunks += other.chunks
        self.skipped += other.skipped
        self.passed_over += other.passed_over
        self.refused.update(other.refused)
        self.bundle.update(other.bundle)
        self.lines_by_file.update(other.lines_by_file)

    def finish(self) -> None:
        """Tells each chunk where in its file it begins, and notes the lines left out. Call it once all are in."""
        for chunk in self.chunks:
            section = chunk.file.section
            chunk.lines_before = (section.lines_before if section else 0) + self.lines_by_file[chunk.file]
            self.lines_by_file[chunk.file] += chunk.lines
            self.refused[chunk.file.name] += chunk.refused
        for name, count in (+self.refused).items():
            reason = f"has lines longer than limits.line_bytes, or wrapped too deep: {plural(count, 'line')} left out"
            self.skipped.append(Skipped(name, reason))


def spill(hits: list[Hit], folder: str) -> tuple[str, int, int]:
    """Appends the hits to this process's file in the folder, and returns their path, offset and length."""
    encoded, path = _encode_hits(hits), Path(folder, str(os.getpid()))
    with writing_scratch(), path.open("ab") as file:
        offset = file.tell()
        file.write(encoded)
    return str(path), offset, len(encoded)
