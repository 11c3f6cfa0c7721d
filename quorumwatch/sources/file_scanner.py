"""Scans a file: unpacks it, reads the objects in it, and screens its logs chunk by chunk."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

from msgspec import Struct, structs

from quorumwatch.schemas.report import Skipped
from quorumwatch.schemas.settings import Settings
from quorumwatch.sources.chunks import CHUNK_BYTES, Chunk, blocks_between, split_into_chunks
from quorumwatch.sources.discover import LogFile
from quorumwatch.sources.file_kinds import logs_in
from quorumwatch.sources.scanning import ChunkScanner, Hit
from quorumwatch.sources.spill import ScannedChunk, ScanResult, spill
from quorumwatch.sources.unpacking import ArchiveMember, LimitExceeded, Unpacker
from quorumwatch.streams.read.decoding.line import Line
from quorumwatch.streams.read.decoding.stamps import Known
from quorumwatch.streams.read.decoding.timing import dated_ms, zone_hint_ms
from quorumwatch.streams.read.ingest.events import LONGEST_NAME, node_of
from quorumwatch.text import name_of


class ScanOptions(Struct, frozen=True):
    """How files are scanned.

    With `every_line`, nothing is screened out. With `split`, lines are kept apart by the cluster that they name, as
    Loki's always are. Hits are spilled into the `scratch` folder.
    """

    settings: Settings
    scratch: str
    every_line: bool = False
    split: bool = False


class FileScanner:
    """Scans files, or parts of them. Each process has one."""

    def __init__(self, options: ScanOptions) -> None:
        # glibc keeps free memory up to twice the largest block that was ever freed. Unless that is several chunks, it
        # gives each chunk's memory back, and faulting it in again takes a seventh of a large file's time.
        bytes(8 * CHUNK_BYTES)
        self._options, self._limits = options, options.settings.limits
        self._scanner = ChunkScanner(options.settings, options.every_line)
        pattern = options.settings.records.cluster_topic_pattern
        self._topic_pattern = re.compile(pattern) if pattern else None

    def scan_files(self, files: list[LogFile]) -> ScanResult:
        scan = ScanResult()
        for file in files:
            scan.update(self.scan_chunks(self.chunks_of(file, None, scan, lambda _size: None)))
        return scan

    def scan_range(self, file: LogFile, start: int, end: int | None) -> ScanResult:
        """Scans the lines between two offsets of a plain log."""
        scan = ScanResult()
        with _skipping_unreadable(file, scan), Path(file.path).open("rb", buffering=0) as opened:
            named = structs.replace(file, path=name_of(file.path))
            for chunk in split_into_chunks(blocks_between(opened, start, end), self._limits.line_bytes):
                scan.chunks += self._scan_chunk(named, chunk)
        return scan

    def scan_chunks(self, chunks: Iterable[tuple[LogFile, Chunk]]) -> ScanResult:
        return ScanResult([scanned for file, chunk in chunks for scanned in self._scan_chunk(file, chunk)])

    def chunks_of(
        self, file: LogFile, stream: IO[bytes] | None, scan: ScanResult, on_read: Callable[[int], None]
    ) -> Iterator[tuple[LogFile, Chunk]]:
        """Yields the chunks of the logs in a file, or in a stream that stands for it. All else goes to `scan`."""
        unpacker = Unpacker(self._limits, scan.skipped, scan.passed_over, on_read)
        with _skipping_unreadable(file, scan), stream or Path(file.path).open("rb") as opened:
            for member in unpacker.members(file.name, opened, file.modified):
                yield from logs_in(_inside(file, member), member, scan, self._limits.line_bytes)

    def _scan_chunk(self, file: LogFile, chunk: Chunk) -> list[ScannedChunk]:
        hits, lines, refused = self._scanner.scan(chunk.data, file.place)
        by_cluster: dict[str, list[Hit]] = defaultdict(list)
        for hit in hits:
            by_cluster[self._cluster_of(hit.line) if self._options.split or hit.line.from_loki else ""].append(hit)
        parts = [self._summary(file, cluster, own) for cluster, own in (by_cluster or {"": []}).items()]
        parts[-1].lines, parts[-1].refused = lines, refused + chunk.too_long
        return parts

    def _cluster_of(self, line: Line) -> str:
        by_topic = self._topic_pattern.fullmatch(line.topic) if self._topic_pattern else None
        return (line.cluster or (by_topic and by_topic[1]) or "")[:LONGEST_NAME]

    def _summary(self, file: LogFile, cluster: str, hits: list[Hit]) -> ScannedChunk:
        scanned = ScannedChunk(file, 0, 0, spill(hits, self._options.scratch), cluster)
        dates = []
        for hit in hits:
            line = hit.line
            if (at_ms := dated_ms(line)) is not None:
                dates.append(at_ms)
            elif line.own and line.own.known is Known.NO_ZONE:
                dates.append(line.own.ms)
            if (hint := zone_hint_ms(line)) is not None:
                scanned.zones[hint] += 1
            for match in hit.matches:
                scanned.has_known_lines = True
                if match.by_etcd and "writer" in match.fields:
                    scanned.writers.add((match.fields["writer"], node_of(line)))
        scanned.dated_ms = sorted(dates)[len(dates) // 2] if dates else None
        scanned.last_dated_ms = max(dates, default=0)
        return scanned


def _inside(file: LogFile, member: ArchiveMember) -> LogFile:
    """An archive's top folder is often named like the archive, and then stands for the path that the user gave."""
    inner_path = member.name.removeprefix(file.name)
    folder = PurePosixPath(inner_path).parent.name
    in_subfolder = file.in_subfolder or not Path(file.name).name.startswith(folder)
    return LogFile(member.name, name_of(file.path) + inner_path, member.modified, in_subfolder)


@contextmanager
def _skipping_unreadable(file: LogFile, scan: ScanResult) -> Iterator[None]:
    try:
        yield
    except LimitExceeded as error:
        scan.skipped.append(Skipped(file.name, f"not read to its end: {error}"))
    except OSError as error:
        scan.skipped.append(Skipped(file.name, error.strerror or str(error)))
