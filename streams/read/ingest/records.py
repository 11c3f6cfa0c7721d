"""Turn the Kafka records that passed the screen into news for each cluster."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from quorumwatch.schemas.common import Origin
from quorumwatch.schemas.event import ClusterUpdate
from quorumwatch.schemas.settings import Settings
from quorumwatch.streams.errors import UnusableRecord
from quorumwatch.streams.facts.liveness import widen
from quorumwatch.streams.read.decoding.authors import is_etcd_client
from quorumwatch.streams.read.decoding.decoder import decode, decode_all, split_record
from quorumwatch.streams.read.decoding.line import Headers, Line, Record
from quorumwatch.streams.read.decoding.timing import time_of
from quorumwatch.streams.read.ingest.events import LONGEST_NAME, speakers_of
from quorumwatch.streams.read.ingest.repeats import Recogniser
from quorumwatch.streams.read.ingest.tally import Tally
from quorumwatch.streams.signals.catalog import Catalog, Match

# `ship` puts this key in a file's last record, so that the screen passes it and the cluster's clock gets that far.
END_OF_FILE = "quorumwatch_end_of_file"
_MOST_SAMPLED_LINES = 20
_MOST_CLIENTS = 20
# A program's JSON line with no envelope. A field of it may be the program's own, so it names the cluster last.
_BARE_LINE = " json"


class RecordReader:
    """Reads records into updates, which it holds until they are taken. `counts` has the `known` and `unknown` lines."""

    def __init__(self, settings: Settings) -> None:
        self.catalog = Catalog(settings, also_screen=(END_OF_FILE,))
        self.counts: Counter[str] = Counter()
        self._records, self._largest = settings.records, settings.limits.record_bytes
        pattern = settings.records.cluster_topic_pattern
        self._topic_pattern = re.compile(pattern) if pattern else None
        self._recognise = Recogniser(self.catalog).recognise
        self._news: dict[str, tuple[ClusterUpdate, Tally]] = {}

    def read(self, records: Sequence[Record], topic: str, partition: int = 0) -> list[tuple[Record, Exception]]:
        """Reads a batch of one partition's records. Returns those that it could not read whole, with the reason.

        The reason is an `UnusableRecord`, unless the fault is our own. What could be read of such a record counts.
        Each step runs over the whole batch, which keeps its code in the processor's caches and saves a third.
        """
        refused: dict[int, Exception] = {}
        places, lines = self._screened_lines(records, refused)
        try:
            for row, problem in decode_all(lines, self._records, shipped=True).items():
                refused[places[row][0]] = problem
            shown = list(map(self._recognise, lines))
        except Exception as error:  # nothing has been counted yet, so the records can be tried one by one
            if len(records) == 1:
                return [(records[0], error)]
            return [each for record in records for each in self.read([record], topic, partition)]
        for (number, index), line, matches in zip(places, lines, shown, strict=True):
            record = records[number]
            try:
                if matches:
                    at_ms = time_of(line, record.timestamp) or record.timestamp
                    _, tally = self._news_of(self.cluster_of(line, topic, record.headers), line, at_ms, record)
                    tally.add(line, matches, at_ms, Origin(None, None, topic, partition, record.offset, index or None))
                    self.counts["known"] += 1
                elif line.text:
                    self.counts["unknown"] += 1
                    _check_whole(line)
                    self._hear(line, topic, record)
            except Exception as error:
                refused[number] = error
        return [(records[number], reason) for number, reason in sorted(refused.items())]

    def _screened_lines(
        self, records: Sequence[Record], refused: dict[int, Exception]
    ) -> tuple[list[tuple[int, int]], list[Line]]:
        """Each line's record and its index there, and the lines. In a record of many, each must pass the screen."""
        places, lines = [], []
        for number, record in enumerate(records):
            try:
                for index, line in enumerate(split_record(self._checked(record.value), self._records, self._passes)):
                    if line.text:
                        places.append((number, index))
                        lines.append(line)
            except Exception as error:
                refused[number] = error
        return places, lines

    def _passes(self, text: str) -> bool:
        return bool(self.catalog.screen.find(text.encode(errors="replace")))

    def sample(self, record: Record, topic: str) -> None:
        """Note only that the record's node is still logging."""
        try:
            for line in islice(split_record(self._checked(record.value), self._records), _MOST_SAMPLED_LINES):
                self._hear(decode(line, self._records, shipped=True), topic, record)
        except UnusableRecord:
            return  # it held no known line, so nothing is lost

    @property
    def held(self) -> int:
        """How many events wait to be taken."""
        return sum(len(tally) for _, tally in self._news.values())

    def take(self) -> list[ClusterUpdate]:
        news, self._news = self._news.values(), {}
        for update, tally in news:
            update.events = tally.take()
        return [update for update, _ in news]

    def lines(self, value: bytes) -> Iterator[tuple[Line, list[Match]]]:
        """All of a record's lines with their signals, whether or not the screen would pass them. Nothing is counted."""
        for line in split_record(self._checked(value), self._records):
            yield line, self._recognise(decode(line, self._records, shipped=True))

    def cluster_of(self, line: Line, topic: str, headers: Headers) -> str:
        """Empty if nothing names one."""
        if wanted := self._records.cluster_header:
            for name, value in headers:
                if name == wanted and value:
                    return value.decode(errors="replace")
        if line.cluster and line.layers != _BARE_LINE:
            return line.cluster
        match = self._topic_pattern.fullmatch(topic) if self._topic_pattern else None
        return (match[1] if match else "") or self._records.default_cluster or line.cluster

    def _checked(self, value: bytes) -> bytes:
        if len(value) > self._largest:
            raise UnusableRecord("too_large", f"{len(value)} bytes is over limits.record_bytes")
        return value

    def _news_of(self, cluster: str, line: Line, at_ms: int, record: Record) -> tuple[ClusterUpdate, Tally]:
        """The cluster's update and tally. The update has taken the line's labels and program, and its record's time."""
        news = self._news.get(cluster)
        if news is None:
            _check_name(cluster, line)
            news = self._news[cluster] = ClusterUpdate(cluster), Tally(self.catalog.entries)
        update, program = news[0], line.component
        if record.timestamp > update.record_ms:
            update.record_ms = record.timestamp
        if program not in update.clients and is_etcd_client(program) and len(update.clients) < _MOST_CLIENTS:
            update.clients = sorted({*update.clients, program[:LONGEST_NAME]})
        if program in update.clients:
            widen(update.clients_ms, program, at_ms, at_ms)
        if line.labels:
            for name, value in line.labels.items():
                timed = at_ms, value[:LONGEST_NAME]
                update.labels[name] = max(timed, update.labels.get(name, timed))
        return news

    def _hear(self, line: Line, topic: str, record: Record) -> None:
        if cluster := self.cluster_of(line, topic, record.headers):
            at_ms = time_of(line, record.timestamp) or record.timestamp
            update, _ = self._news_of(cluster, line, at_ms, record)
            for node in speakers_of(line):
                update.heard[node] = max(at_ms, update.heard.get(node, 0))


def _check_name(cluster: str, line: Line) -> None:
    if not cluster:
        _check_whole(line)
        raise UnusableRecord("no_cluster", "no header, field or topic names the cluster; see `records` in the settings")
    if len(cluster) > LONGEST_NAME or not cluster.isprintable():
        raise UnusableRecord("bad_cluster_name", f"longer than {LONGEST_NAME} characters, or not printable")


def _check_whole(line: Line) -> None:
    if line.broken_record:
        raise UnusableRecord("malformed", "not valid JSON, or cut off")
