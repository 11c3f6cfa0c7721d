"""Gives each line its time and node, from all that was read for its cluster."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, timedelta, timezone, tzinfo

from msgspec import Struct

from quorumwatch.schemas.common import to_datetime, to_ms
from quorumwatch.schemas.report import Source
from quorumwatch.sources.discover import LogFile
from quorumwatch.sources.scanning import Hit
from quorumwatch.sources.spill import ScannedChunk, ScanResult
from quorumwatch.streams.durations import DAY_MS
from quorumwatch.streams.facts.identity import content_of
from quorumwatch.streams.facts.liveness import widen
from quorumwatch.streams.facts.masking import masked
from quorumwatch.streams.read.decoding.line import Line
from quorumwatch.streams.read.decoding.stamps import Known, Stamp, in_year
from quorumwatch.streams.read.decoding.timing import dated_ms, time_of
from quorumwatch.streams.read.ingest.events import node_of, speakers_of, writer_of
from quorumwatch.streams.wording import listed, plural

_ETCD_IS_OLDER_THAN = 1_370_000_000  # a file time before mid-2013 was made up by an archiver
_NO_HOST_NAMES = ("localhost", "localhost.localdomain")  # every machine without a name has these
_REMEMBERED_LINES = 50_000


class Assumptions(Struct, frozen=True):
    """The year and zone that the user gave for timestamps that lack them, and the present time."""

    now_ms: int
    year: int | None = None
    zone: tzinfo | None = None


class ResolvedLine(Struct, gc=False):
    """A hit with its time and node settled. `occurrence` counts equal lines in one file, from 1."""

    hit: Hit
    file: str
    at_ms: int
    occurrence: int


class _Writer(Struct, gc=False):
    """The lines of one program on one node in a file. `speakers` are those whom they show to be still logging."""

    speakers: tuple[str, ...]
    first_ms: int
    last_ms: int
    has_routine_lines: bool = False
    has_unknown_lines: bool = False

    def add(self, hit: Hit, at_ms: int) -> None:
        if at_ms > self.last_ms:
            self.last_ms = at_ms
        elif at_ms < self.first_ms:
            self.first_ms = at_ms
        if not hit.matches:
            self.has_unknown_lines = True
        for match in hit.matches:
            if match.signal == "routine":
                self.has_routine_lines = True


class _FileContext(Struct):
    """What is known so far of one file's node, zone and year."""

    node: str
    zone: tzinfo
    zone_source: str
    reference_ms: int | None
    saved_ms: int
    saved_source: str
    previous_ms: int | None = None
    assumed: set[str] = set()


class LineResolver:
    """Yields a cluster's lines, and fills in the year, zone and node where a line lacks them.

    After `lines` has run, `sources` and `notes` say what was read and what was assumed.
    `regular_nodes` wrote routine lines, so they would have written more had their logs gone on.
    `etcd_ms` has the first and last times of etcd's log on each node.
    """

    def __init__(self, scan: ScanResult, assumptions: Assumptions) -> None:
        self._scan, self.assumptions = scan, assumptions
        self._files: dict[LogFile, list[ScannedChunk]] = defaultdict(list)
        self._ends_by_path: dict[str, int] = defaultdict(int)
        for chunk in scan.chunks:
            self._files[chunk.file].append(chunk)
            self._ends_by_path[chunk.file.path] = max(self._ends_by_path[chunk.file.path], chunk.last_dated_ms)
        dates = sorted(chunk.dated_ms for chunk in scan.chunks if chunk.dated_ms is not None)
        self._dated_ms = dates[len(dates) // 2] if dates else None
        self._first_undated_ms: int | None = None
        self._nodes = self._guess_nodes()
        self._assumed: dict[str, set[str]] = defaultdict(set)
        self.sources: list[Source] = []
        self.ends_by_node: dict[str, int] = {}
        self.regular_nodes: set[str] = set()
        self.etcd_ms: dict[str, tuple[int, int]] = {}

    @property
    def notes(self) -> list[str]:
        return [
            f"{what} ({min(files) if len(files) == 1 else plural(len(files), 'file')})."
            for what, files in self._assumed.items()
        ]

    @property
    def period_ms(self) -> tuple[int, int] | None:
        """The times of the first and last lines, if any had a time."""
        times = [to_ms(at) for source in self.sources for at in (source.first_at, source.last_at) if at]
        return (min(times), max(times)) if times else None

    def lines(self) -> Iterator[ResolvedLine]:
        for file, chunks in self._files.items():
            yield from self._lines_of(file, chunks)

    def _guess_nodes(self) -> dict[LogFile, str]:
        """A file whose lines name no node is one member's if one raft id writes it, and else its folder's."""
        parents = {file.place.parent for file in self._files} - {""}
        named = {id_: node for chunk in self._scan.chunks for id_, node in sorted(chunk.writers) if node}
        nodes, bundle = {}, self._scan.bundle
        for file, chunks in self._files.items():
            place = file.place
            folder = place.folder or (place.parent if len(parents) > 1 or file.in_subfolder else "")
            folder = bundle.nodes_by_file.get(file.path) or bundle.nodes_by_folder.get(folder, folder)
            writers = {id_ for chunk in chunks for id_, node in chunk.writers if not node}
            if len(writers) == 1:
                writer = writers.pop()
                folder = named.setdefault(writer, folder or writer)
            nodes[file] = bundle.nodes_by_pod.get((place.namespace, place.pod), folder)
        return nodes

    def _context(self, file: LogFile, chunks: list[ScannedChunk]) -> _FileContext:
        given = self.assumptions
        hints = sum((chunk.zones for chunk in chunks), Counter[int]())
        zone: tzinfo
        if given.zone is not None:
            zone, source = given.zone, "as given"
        elif hints:
            offset_ms = hints.most_common(1)[0][0]
            zone, source = timezone(timedelta(milliseconds=offset_ms)) if offset_ms else UTC, "like their neighbours"
        else:
            zone, source = UTC, "since no line shows one; --timezone sets it"
        saved_ms, saved_source = given.now_ms, "the file's own date"
        if file.modified and file.modified > _ETCD_IS_OLDER_THAN:
            saved_ms = min(saved_ms, int(file.modified * 1000))
        if file.section and self._ends_by_path[file.path]:  # the file's date may be only that of a copy
            saved_ms, saved_source = self._ends_by_path[file.path], "the time of the file's latest line"
        dated = next((chunk.dated_ms for chunk in chunks if chunk.dated_ms is not None), self._dated_ms)
        return _FileContext(self._nodes[file], zone, source, None if given.year else dated, saved_ms, saved_source)

    def _lines_of(self, file: LogFile, chunks: list[ScannedChunk]) -> Iterator[ResolvedLine]:
        context = self._context(file, chunks)
        repeats: dict[tuple[bytes, str, str, str], int] = {}
        # A static pod's name ends with its node's, but only the pod's object shows for sure where that begins.
        place = file.place
        listed_node = self._scan.bundle.nodes_by_pod.get((place.namespace, place.pod), "")
        writers: dict[tuple[str, str, str, str], _Writer] = {}
        last_lines: dict[tuple[str, str], Line] = {}
        times: list[int] = []
        known = 0
        for chunk in chunks:
            if len(repeats) > _REMEMBERED_LINES:  # equal lines are close together
                repeats = dict(list(repeats.items())[-_REMEMBERED_LINES // 10 :])
            hits = chunk.hits()
            for index, hit in enumerate(hits):
                line = hit.line
                at_ms = self._time(line, context)
                if at_ms is not None:
                    times.append(at_ms)
                elif not hit.matches and not line.text:
                    continue
                else:
                    at_ms = self._nearest_time(hits, index, context)
                hit.number += chunk.lines_before
                if listed_node and line.pod == place.pod:
                    line.node = line.node or listed_node
                line.node = node_of(line) or context.node
                if line.node in _NO_HOST_NAMES:
                    line.node = context.node or line.node
                last_lines[line.pod, line.component] = line
                if (writer := writers.get(name := (line.node, line.namespace, line.pod, line.component))) is None:
                    writer = writers[name] = _Writer(speakers_of(line), at_ms, at_ms)
                writer.add(hit, at_ms)
                known += bool(hit.matches)
                hit.content = hit.content or content_of(line, at_ms)
                key = hit.content, line.node, line.layers, line.copied_from
                occurrence = repeats[key] = repeats.get(key, 0) + 1
                yield ResolvedLine(hit, file.name, at_ms, occurrence)
            times = times and [min(times), max(times)]
        for what in sorted(context.assumed):
            self._assumed[what].add(file.name)
        for (node, _, _, component), writer in writers.items():
            self._note_writer(node, component, writer, times[-1] if times else None)
        first, last = map(to_datetime, times) if times else (None, None)
        nodes = listed(sorted({node for node, *_ in writers} - {""}))
        named = sorted({masked(writer_of(line, line.author == "etcd")[2]) for line in last_lines.values()} - {""})
        self.sources.append(Source(file.title, nodes, self._scan.lines_by_file[file], known, first, last, named))

    def _note_writer(self, node: str, component: str, writer: _Writer, end_ms: int | None) -> None:
        """`end_ms` is the time of its file's last line."""
        if component == "etcd":
            widen(self.etcd_ms, node, writer.first_ms, writer.last_ms)
        if writer.has_routine_lines:
            self.regular_nodes.update(writer.speakers)
        if end_ms is not None:
            for each in (node, *writer.speakers) if writer.has_routine_lines or writer.has_unknown_lines else (node,):
                self.ends_by_node[each] = max(end_ms, self.ends_by_node.get(each, 0))

    def _time(self, line: Line, context: _FileContext) -> int | None:
        if dated_ms(line) is not None:
            context.previous_ms = time_of(line, 0, self.assumptions.zone or UTC)
            return context.previous_ms
        stamps = [stamp for stamp in (line.own, line.wrapped) if stamp]
        if not stamps:
            return None
        yearless = all(stamp.known is Known.NO_YEAR for stamp in stamps)
        if yearless and context.reference_ms is None:
            context.reference_ms = self._first_undated_ms or self._first_date(stamps[0], context)
            self._first_undated_ms = context.reference_ms
        at_ms = context.previous_ms = time_of(line, context.reference_ms or 0, context.zone)
        if at_ms is not None:
            context.assumed.add(f"Times with no zone were read as {context.zone}, {context.zone_source}")
            if yearless:
                context.reference_ms = at_ms  # following the log carries it over New Year
                context.assumed.add(f"Dates with no year were put in {to_datetime(at_ms).year}, {self._year_source()}")
        return at_ms

    def _year_source(self) -> str:
        if self.assumptions.year:
            return "as given"
        return "by the dated lines around them" if self._dated_ms else "by the file's own date; --year sets it"

    def _first_date(self, stamp: Stamp, context: _FileContext) -> int:
        """Dates a file's first line: in the given year, or the latest that is not after the file was saved."""
        given = self.assumptions.year
        latest = given or to_datetime(context.saved_ms + DAY_MS).year
        dates = (in_year(stamp, year) for year in range(latest, latest - 9, -1))
        return next(ms for ms in dates if ms is not None and (given or ms <= context.saved_ms + DAY_MS))

    def _nearest_time(self, hits: list[Hit], index: int, context: _FileContext) -> int:
        if context.previous_ms is None:
            following = (self._time(hit.line, context) for hit in hits[index:])
            context.previous_ms = next(filter(None, following), None)
        if context.previous_ms is None:
            context.previous_ms = context.saved_ms
            context.assumed.add(f"Lines with no time at all were given {context.saved_source}")
        return context.previous_ms
