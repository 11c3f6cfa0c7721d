"""Make a partition's state again from its source topic, after its changelog was deleted."""

from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import datetime

import msgspec
from msgspec import structs

from quorumwatch.agents.clock import Clock
from quorumwatch.agents.kafka import topics
from quorumwatch.agents.kafka.broker import Broker, Stored
from quorumwatch.agents.processors.base import Context, Processor
from quorumwatch.agents.yielding import TimeSlice
from quorumwatch.schemas.alert import Alert
from quorumwatch.streams.state.rows import Rows

_STEP_MS = 60_000


class _ReplayClock(Clock):
    """Shows the time at which the record in hand was written, so that facts expire as they did then."""

    now_ms = 0

    def wall_ms(self) -> int:
        return self.now_ms


class Replay:
    """Feeds a processor old records and publishes nothing, since all that they led to was published then.

    `rows` is the state that results.
    """

    def __init__(self, processor: Processor) -> None:
        self.rows: Rows = {}
        self._processor = processor

    async def run(self, records: AsyncIterator[Stored], end: int) -> AsyncIterator[None]:
        """Replay the records before the offset `end`, and only add the rest. Yields after each, to show progress."""
        processor, clock, time_slice = self._processor, _ReplayClock(), TimeSlice()
        real, processor.clock, stepped_ms = processor.clock, clock, 0
        unstepped = False
        try:
            async for record in records:
                if unstepped and record.offset >= end:  # the offset before `end` may be a transaction's marker
                    await self._step()
                clock.now_ms, unstepped = max(clock.now_ms, record.timestamp_ms), record.offset < end
                processor.add(record.value or b"")
                if unstepped and clock.now_ms - stepped_ms >= _STEP_MS:
                    stepped_ms, unstepped = clock.now_ms, False
                    await self._step()
                await time_slice.yield_if_due()
                yield
            if unstepped:
                await self._step()
        finally:
            processor.clock = real

    async def _step(self) -> None:
        async for step in self._processor.steps(everything=True):
            for key, value in (step.output.rows | step.confirm()).items():
                if value is None:
                    self.rows.pop(key, None)
                else:
                    self.rows[key] = value


async def firing_alerts(broker: Broker, context: Context) -> list[tuple[Alert, str]]:
    """The alerts whose last committed revision fires, each with its first id."""
    name, alerts = topics.ALERTS.name(context.settings.topics), []
    records = broker.read_committed(topics.partitions_of(name, context.layout[name].partitions))
    for record in {record.key: record async for record in records}.values():
        with suppress(ValueError):  # a deletion, or another program's record
            alerts.append((msgspec.json.decode(record.value or b"", type=Alert), topics.first_id_in(record.headers)))
    return [(alert, first_id) for alert, first_id in alerts if alert.status == "firing"]


def given_up(alert: Alert, revision: int, now: datetime) -> Alert:
    """The last revision of a firing alert that the rebuilt state no longer knows."""
    ended_at = max(now, alert.started_at)
    return structs.replace(
        alert, revision=revision, status="resolved", ended_at=ended_at, resolves_at=ended_at, ongoing=[]
    )
