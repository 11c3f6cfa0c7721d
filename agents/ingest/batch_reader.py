"""From fetched batches to updates and dead letters. No record stops it."""

import logging
import random
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable

from aiokafka import TopicPartition

from quorumwatch.agents.clock import wall_ms
from quorumwatch.agents.kafka.batches import Batch, Hit
from quorumwatch.agents.kafka.sender import Outgoing, encode
from quorumwatch.agents.kafka.topics import DEAD_LETTERS
from quorumwatch.agents.yielding import TimeSlice
from quorumwatch.schemas.common import Origin, to_datetime
from quorumwatch.schemas.event import ClusterUpdate, DeadLetter, DeadReason
from quorumwatch.schemas.settings import Settings
from quorumwatch.streams.errors import UnusableRecord
from quorumwatch.streams.facts.masking import mask, masked_record
from quorumwatch.streams.read.decoding.line import Record
from quorumwatch.streams.read.ingest.records import RecordReader

log = logging.getLogger(__name__)

# Records that the screen drops are parsed at this rate, to learn which nodes still log.
_SAMPLES_PER_SECOND = 100
_MOST_SAVED_SAMPLES = 1000
_LARGEST_DEAD_BYTES = 500_000
_HITS_AT_A_TIME, _BYTES_BETWEEN_YIELDS = 500, 2**17
_BYTES_AT_A_TIME = 2**24
_FLOOD_HITS, _FLOOD_SHARE = 200, 0.1


class BatchReader:
    """Screens record batches, and reads their hits into updates and dead letters.

    `counts` has `records`, `bytes` and `hits`; `dead` counts dead letters by reason.
    `floods` counts the groups of hits that came so densely that screening is far quicker than reading.
    """

    def __init__(self, settings: Settings, time_slice: TimeSlice | None = None) -> None:
        self.reader = RecordReader(settings)
        self.counts: Counter[str] = Counter()
        self.dead: Counter[str] = Counter()
        self.floods = 0
        self._topic = DEAD_LETTERS.name(settings.topics)
        self._time_slice = time_slice or TimeSlice(reader=True)
        self._dead_letters: list[Outgoing] = []
        self._dead_bytes = 0
        self._samples, self._sampled_at = float(_MOST_SAVED_SAMPLES), time.monotonic()

    async def read(
        self, partition: TopicPartition, batches: list[Batch], choose: Callable[[list[Hit]], list[Hit]] | None = None
    ) -> AsyncIterator[None]:
        """Yields after each group of hits, when what they gave may be taken. With `choose`, it reads only those hits.

        Hits are read many at a time: between two searches, that code would not stay in the processor's caches.
        """
        batches = [batch for batch in batches if batch.size > 0]
        samples, find = {} if choose else self._plan_samples(batches), self.reader.catalog.screen.find
        hits: list[Hit] = []
        size = yielded_size = screened = 0
        for index, batch in enumerate(batches):
            screened += batch.size
            try:
                data = batch.unpack()
                size += len(data)
                if found := find(data):
                    hits += batch.hits(data, found)
                for _, raw, _ in _spread(batch, data, samples[index]) if index in samples else ():
                    self._sample(raw, batch, partition.topic)
            except Exception as error:  # each codec has errors of its own
                origin = Origin(None, None, partition.topic, partition.partition, batch.first_offset)
                self._dead_letter("malformed", f"a batch that cannot be unpacked: {error}", origin, b"")
            if len(hits) >= _HITS_AT_A_TIME or size - yielded_size >= _BYTES_AT_A_TIME or batch is batches[-1]:
                self.floods += len(hits) >= max(_FLOOD_HITS, screened * _FLOOD_SHARE)
                await self._read_all(choose(hits) if choose else hits, partition)
                hits, yielded_size, screened = [], size, 0
                yield
        self.counts.update(records=sum(batch.size for batch in batches), bytes=size)

    @property
    def held(self) -> int:
        """How much waits to be taken, in events. A dead letter counts as one for each kilobyte."""
        return self.reader.held + self._dead_bytes // 1024

    def take(self) -> tuple[list[ClusterUpdate], list[Outgoing]]:
        dead_letters, self._dead_letters, self._dead_bytes = self._dead_letters, [], 0
        return self.reader.take(), dead_letters

    async def _read_all(self, hits: list[Hit], partition: TopicPartition) -> None:
        records, size = [], 0
        for _, raw, batch in hits:
            try:
                records.append(_timed(batch.record(raw)))
            except IndexError:
                self.counts["hits"] += 1
                origin = Origin(None, None, partition.topic, partition.partition, batch.first_offset)
                self._dead_letter("malformed", "a record of this batch is cut short", origin, raw)
            if (size := size + len(raw)) >= _BYTES_BETWEEN_YIELDS:
                await self._read(records, partition)
                records, size = [], 0
        await self._read(records, partition)

    async def _read(self, records: list[Record], partition: TopicPartition) -> None:
        self.counts["hits"] += len(records)  # as they are read, so that no scrape sees one without its known line
        for record, error in self.reader.read(records, partition.topic, partition.partition):
            origin = Origin(None, None, partition.topic, partition.partition, record.offset)
            if isinstance(error, UnusableRecord):
                self._dead_letter(error.reason, str(error), origin, record.value)
            else:
                log.error("Could not read %s", origin, exc_info=error)
                self._dead_letter("internal_error", type(error).__name__, origin, record.value)
        await self._time_slice.yield_if_due()

    def _plan_samples(self, batches: list[Batch]) -> dict[int, int]:
        """How many places to sample in which batches. A batch is one shipper's, so many batches say more than one."""
        now = time.monotonic()
        self._samples = min(_MOST_SAVED_SAMPLES, self._samples + (now - self._sampled_at) * _SAMPLES_PER_SECOND)
        self._sampled_at = now
        allowed, records = int(self._samples / 2), sum(batch.size for batch in batches)
        self._samples -= min(allowed, records)
        if records <= allowed:  # all of them, unless some are far shorter than the rest
            return {index: 4 * batch.size for index, batch in enumerate(batches)}
        chosen = random.sample(range(len(batches)), min(allowed, len(batches)))
        return {len(batches) - 1: 1} | dict.fromkeys(chosen, allowed // len(batches) or 1)

    def _sample(self, raw: bytes, batch: Batch, topic: str) -> None:
        try:
            self.reader.sample(_timed(batch.record(raw)), topic)
        except Exception:
            log.exception("Could not sample a record of %s", topic)

    def _dead_letter(self, reason: DeadReason, detail: str, origin: Origin, value: bytes) -> None:
        self.dead[reason] += 1
        record, is_cut = masked_record(value, _LARGEST_DEAD_BYTES)
        letter = DeadLetter(
            at=to_datetime(wall_ms()),
            reason=reason,
            detail=mask(detail),
            origin=origin,
            record=record,
            truncated=is_cut,
        )
        self._dead_bytes += len(letter.record)
        self._dead_letters.append(Outgoing(self._topic, str(origin).encode(), encode(letter)))


def _spread(batch: Batch, data: bytes, count: int) -> list[Hit]:
    """The records at even places in a batch, up to its last: the newest moves its cluster's clock furthest."""
    ends = [(0, max(1, len(data) * step // count)) for step in range(1, count + 1)]
    return batch.hits(data, ends)


def _timed(record: Record) -> Record:
    """A producer may leave the timestamp out, or make one up."""
    if not 0 < record.timestamp < 2**45:
        record.timestamp = wall_ms()
    return record
