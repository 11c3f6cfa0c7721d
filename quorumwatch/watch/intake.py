"""Turns each round of new lines into updates, with the code that `analyze` runs on whole files.

That code takes a line's node, zone and year from the rest of the logs. So what earlier rounds showed of those is kept,
and is put before each round's lines.
"""

import logging
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec
from msgspec import Struct, field, structs

from quorumwatch.agents.clock import wall_ms
from quorumwatch.schemas.event import ClusterUpdate, Event
from quorumwatch.schemas.settings import Settings
from quorumwatch.sources.bundles.contents import Bundle
from quorumwatch.sources.chunks import Chunk
from quorumwatch.sources.discover import LogFile
from quorumwatch.sources.file_scanner import FileScanner, ScanOptions
from quorumwatch.sources.inputs import ClusterInput
from quorumwatch.sources.spill import ScannedChunk, ScanResult
from quorumwatch.sources.time_and_node import Assumptions, LineResolver, ResolvedLine
from quorumwatch.sources.to_facts import to_facts
from quorumwatch.streams.facts.store import FactStore
from quorumwatch.streams.printable import printable
from quorumwatch.streams.state.rows import Rows
from quorumwatch.streams.wording import plural

log = logging.getLogger(__name__)

_ROW = "intake"
_MOST_LOGS, _MOST_NODES = 64, 1000
_MOST_WARNINGS = 1000


class Scanning:
    """What the clusters share, since their rounds take turns: a scanner, and its scratch folder."""

    def __init__(self, settings: Settings, scratch: Path, assumptions: Assumptions) -> None:
        scratch.mkdir(mode=0o700, exist_ok=True)
        self.settings, self.assumptions, self._scratch = settings, assumptions, scratch
        self.scanner = FileScanner(ScanOptions(settings, str(scratch)))
        self.counts: Counter[str] = Counter()
        self.clear()

    def clear(self) -> None:
        for each in self._scratch.iterdir():
            each.unlink()


class _Clues(Struct):
    """What a log has shown of the members that write it, and of its time zone."""

    file: LogFile
    writers: set[tuple[str, str]] = field(default_factory=set)
    zones: dict[int, int] = field(default_factory=dict)


class _Memory(Struct):
    """`names` has the nodes and members that a bundle's objects named, and nothing else of it."""

    newest_ms: int = 0
    regular_nodes: frozenset[str] = frozenset()
    logs: dict[str, _Clues] = field(default_factory=dict)
    names: Bundle = field(default_factory=Bundle)


class Intake:
    """One cluster's round. Feeds `add` lines, put objects in `scan` and append to `events`; `finish` ends it."""

    def __init__(self, cluster: str, scanning: Scanning, rows: dict[str, bytes]) -> None:
        self.scanner, self.longest_line = scanning.scanner, scanning.settings.limits.line_bytes
        self.scan, self.events = ScanResult(), list[Event]()
        self._cluster, self._scanning = cluster, scanning
        self._memory = msgspec.msgpack.decode(rows[_ROW], type=_Memory) if _ROW in rows else _Memory()
        self._has_changed = False
        self._read_before: dict[str, int] = {}
        self._warned: set[str] = set()

    @property
    def newest_ms(self) -> int:
        """The time of the newest line so far."""
        return self._memory.newest_ms

    @property
    def regular_nodes(self) -> frozenset[str]:
        """Those that wrote routine lines, and so would have written more had their logs gone on."""
        return self._memory.regular_nodes

    def add(self, file: LogFile, chunk: Chunk, lines_before: int, repeated: int = 0) -> int:
        """Takes a log's next lines, and returns how many are new.

        The first `repeated` were given before. They only help to read the rest: they date the later lines of an entry,
        and show that a line is the second of two equal ones.
        """
        parts = self.scanner.scan_chunks([(file, chunk)]).chunks
        for part in parts:
            part.lines_before = lines_before - repeated
        self.scan.chunks += parts
        if repeated:
            self._read_before.setdefault(file.name, lines_before)
        if refused := sum(part.refused for part in parts):
            reason = "they are longer than limits.line_bytes, or wrapped too deep"
            self.warn(f"{file.name}: {plural(refused, 'line')} left out: {reason}")
        lines = sum(part.lines for part in parts) - repeated
        self._scanning.counts.update(records=lines, bytes=len(chunk.data))
        return lines

    def rename(self, name: str, file: LogFile) -> None:
        """A rotated log keeps its clues, and so does the one that takes its name."""
        if clues := self._memory.logs.get(name):
            self._memory.logs[file.title] = _Clues(file, set(clues.writers), dict(clues.zones))

    def warn(self, sentence: str) -> None:
        """Says it once."""
        if sentence not in self._warned and len(self._warned) < _MOST_WARNINGS:
            self._warned.add(sentence)
            log.warning("%s", printable(sentence))

    @property
    def has_news(self) -> bool:
        scan = self.scan
        return bool(scan.chunks or scan.bundle or scan.bundle.nodes_by_pod or scan.skipped or self.events)

    def finish(self, take: Callable[[ClusterUpdate], None]) -> None:
        """Gives `take` the round's updates, a few thousand events at a time."""
        scan, events, read_before = self.scan, self.events, self._read_before
        self.scan, self.events, self._read_before = ScanResult(), [], {}
        for each in scan.skipped:
            self.warn(f"{each.file}: {each.reason}")
        if scan.chunks or scan.bundle or scan.bundle.nodes_by_pod:
            self._remember(scan)
            memory, given = self._memory, self._scanning.assumptions
            assumptions = structs.replace(given, now_ms=wall_ms(), year=None if memory.newest_ms else given.year)
            resolver = _NewLines(scan, assumptions, read_before)
            settings = self._scanning.settings
            store = _PassingOn(settings, take)
            to_facts(ClusterInput(self._cluster, scan, resolver), settings, 0, float("inf"), store)
            if store.meta.labels:
                take(ClusterUpdate(self._cluster, labels=store.meta.labels))
            self._scanning.counts.update(hits=resolver.known, known=resolver.known)
            memory.regular_nodes = frozenset(sorted(memory.regular_nodes | resolver.regular_nodes)[:_MOST_NODES])
            last_ms = (resolver.period_ms or (0, 0))[1]
            memory.newest_ms = max(memory.newest_ms, min(last_ms, assumptions.now_ms))
            self._scanning.clear()
        if events:
            take(ClusterUpdate(self._cluster, events))

    def take_rows(self) -> Rows:
        has_changed, self._has_changed = self._has_changed, False
        return {_ROW: msgspec.msgpack.encode(self._memory)} if has_changed else {}

    def _remember(self, scan: ScanResult) -> None:
        """Adds this round's clues to the memory, and the memory to the round, as chunks with no lines."""
        memory, bundle, self._has_changed = self._memory, scan.bundle, True
        earlier = self._as_chunks(scan.chunks)
        for chunk in scan.chunks:
            if chunk.writers or any(chunk.zones):
                clues = memory.logs.pop(chunk.file.title, None) or _Clues(chunk.file)
                clues.writers |= chunk.writers
                clues.zones = dict(chunk.zones) or clues.zones  # the newest, since summer time ends
                memory.logs[chunk.file.title] = clues
        memory.logs = dict(list(memory.logs.items())[-_MOST_LOGS:])
        scan.chunks += earlier
        for name in ("nodes_by_pod", "nodes_by_folder", "nodes_by_file", "members_by_url"):
            getattr(memory.names, name).update(getattr(bundle, name))
            setattr(bundle, name, getattr(memory.names, name))

    def _as_chunks(self, fresh: list[ScannedChunk]) -> list[ScannedChunk]:
        if not fresh:
            return []
        files = {chunk.file.title: chunk.file for chunk in fresh}
        (empty,) = self.scanner.scan_chunks([(fresh[0].file, Chunk(b"\n"))]).chunks
        chunks = [
            structs.replace(
                empty, file=files.get(title, clues.file), writers=set(clues.writers), zones=Counter(clues.zones)
            )
            for title, clues in self._memory.logs.items()
        ]
        if self.newest_ms and not any(chunk.dated_ms for chunk in fresh):
            chunks.append(structs.replace(empty, dated_ms=self.newest_ms))
        return chunks


class _PassingOn(FactStore):
    """Keeps no facts: the tracker has the store, and must see each update to keep the cluster's clock."""

    def __init__(self, settings: Settings, take: Callable[[ClusterUpdate], None]) -> None:
        super().__init__({}, settings)
        self._take = take

    def add(self, update: ClusterUpdate) -> None:
        self._take(update)


class _NewLines(LineResolver):
    """Leaves out the lines of each file that were read in an earlier round. `known` counts those with a signal."""

    def __init__(self, scan: ScanResult, assumptions: Assumptions, read_before: dict[str, int]) -> None:
        super().__init__(scan, assumptions)
        self.known, self._read_before = 0, read_before

    def lines(self) -> Iterator[ResolvedLine]:
        for resolved in super().lines():
            if resolved.hit.number > self._read_before.get(resolved.file, 0):
                self.known += bool(resolved.hit.matches)
                yield resolved
