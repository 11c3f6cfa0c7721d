"""One assigned partition: its restore, its records, and the order in which their effects are committed."""

from collections.abc import Awaitable, Callable
from contextlib import aclosing
from typing import NamedTuple

from aiokafka import TopicPartition

from quorumwatch.agents.kafka import topics
from quorumwatch.agents.kafka.broker import Broker
from quorumwatch.agents.kafka.changelog import Changelog, claimed_layout
from quorumwatch.agents.kafka.spread import recorded_layout
from quorumwatch.agents.processors.base import Context, Processor, Step
from quorumwatch.agents.processors.pacing import MOST_UNCOMMITTED_BYTES
from quorumwatch.agents.processors.rebuild import Replay, firing_alerts, given_up
from quorumwatch.agents.processors.records import records_of
from quorumwatch.agents.yielding import TimeSlice
from quorumwatch.schemas.common import to_datetime
from quorumwatch.streams.state.rows import Output

_OUTPUTS = (topics.ALERTS, topics.SUMMARIES, topics.VIEWS, topics.FLEET)
_REFRESH_MS = 86_400_000  # so that retention never deletes the only record of an alert that still fires


class Message(NamedTuple):
    """A record of a processor's source topic. `ack` lets the offsets up to its own be committed.

    A transaction's marker comes as a message with an empty value.
    """

    offset: int
    value: bytes
    ack: Callable[[], object]


class ChangelogReplaced(Exception):
    """The changelog was deleted and created again, so it no longer holds the state."""


class AssignedPartition:
    """Feeds a processor from its partition, and makes its work durable.

    Call one method at a time. `take` and `commit` raise `Fenced` once another worker has the partition.
    After any error, `close` it.
    `active_at` is when it last read a record or stored a step.
    """

    def __init__(self, processor: Processor, context: Context, broker: Broker) -> None:
        self.processor = processor
        self.has_uncommitted = False
        self.active_at = context.clock.seconds()
        self._context, self._broker = context, broker
        names = context.settings.topics
        self._source = TopicPartition(processor.source.name(names), processor.index)
        changelog = TopicPartition(processor.changelog.name(names), processor.index)
        self._changelog = Changelog(broker, changelog, context.partitions, self._note_progress)
        self._next_offset: int | None = None
        self._ack: Callable[[], object] | None = None
        self._committed_at = self._commit_cost = 0.0
        self._uncommitted_bytes = 0
        # The topics that are published to. A key stays in its partition when a topic grows, and so keeps its order.
        self._layout: topics.Layout = {}
        self._republishing = False
        self._is_half_loaded = False  # a rebalance cancels a restore, and may give the partition straight back

    def __str__(self) -> str:
        return f"{self._source.topic}[{self._source.partition}]"

    @property
    def restored(self) -> bool:
        return self._next_offset is not None

    async def take(self, message: Message) -> None:
        """Add a record to the state. The first after an assignment restores the state."""
        expected = await self._restore() if self._next_offset is None else self._next_offset
        if message.offset > expected:
            await self._read_gap(expected, message.offset)
        self._next_offset = max(expected, message.offset + 1)
        if message.value:
            self._add(message.value)
        self._ack, self.has_uncommitted = message.ack, True

    @property
    def is_full(self) -> bool:
        """Whether it should take no more records before a commit."""
        return self._uncommitted_bytes * self._context.partitions >= MOST_UNCOMMITTED_BYTES

    def commit_is_due(self, now: float) -> bool:
        has_waited = now - self._committed_at >= self.processor.commit_pause.after(self._commit_cost)
        return self.has_uncommitted and (self.is_full or has_waited)

    async def commit(
        self, everything: bool = False, meanwhile: Callable[[], Awaitable[None]] | None = None
    ) -> set[str]:
        """Make what is due durable, and return the published alerts' ids. A crash at any point loses nothing.

        `meanwhile` is awaited after each step. It may take records, which then belong to the next commit.
        """
        clock, published, ack = self._context.clock, set[str](), self._ack
        began, self.has_uncommitted, self._uncommitted_bytes = clock.cpu_seconds(), False, 0
        self._check_topics()
        async for step in self.processor.steps(everything or self._republishing):
            await self._commit_step(step)
            published.update(alert.id for alert in step.output.alerts)
            if meanwhile:
                await meanwhile()
        if self._republishing and not self.processor.owes_republish:
            self._republishing = False
            await self._changelog.amend_claim(layout=self._layout, published_ms=clock.wall_ms())
        # 3. Let the offsets be committed, unless some record's effect still waits for a step.
        if ack and self.processor.settled:
            ack()
        self._committed_at, self._commit_cost = clock.seconds(), clock.cpu_seconds() - began
        return published

    async def commit_pressing(self) -> None:
        """Commit only what may page somebody. No offset moves."""
        if step := await self.processor.pressing_step():
            await self._commit_step(step)

    async def _commit_step(self, step: Step) -> None:
        began = self._context.clock.seconds()
        # 1. Store the facts and the new revision numbers, so that no successor can use those again.
        #    This is a transaction of its own, because most consumers also read the records of an aborted one.
        await self._changelog.write(step.output.rows)
        # 2. Publish the alerts, summaries and views, and store that. Without it, a successor publishes them again.
        await self._changelog.publish(records_of(step, self._context, self._layout), step.confirm())
        self._note_progress()
        self.processor.kafka_seconds = self.active_at - began

    def release(self) -> None:
        """Stop owning the partition. The state stays in memory, in case the partition comes straight back."""
        self._next_offset, self._ack, self.has_uncommitted = None, None, False

    async def close(self) -> None:
        """Release the partition and its producer. Taking a record after this restores the state afresh."""
        self.release()
        await self._changelog.close()

    def _add(self, value: bytes) -> None:
        self.processor.add(value)
        self._uncommitted_bytes += len(value)
        self._note_progress()

    async def _read_gap(self, start: int, end: int) -> None:
        """Add the records that Faust skipped in a rebalance, or that were taken but not committed before an error."""
        await self._report_loss(start, await self._broker.offsets(self._source))
        time_slice = TimeSlice()
        async with aclosing(self._broker.read(self._source, start)) as records:
            async for record in records:
                if record.offset >= end:
                    return
                self._add(record.value or b"")
                await time_slice.yield_if_due()

    def _note_progress(self) -> None:
        self.active_at = self._context.clock.seconds()

    async def _restore(self) -> int:
        """Claim the partition and load its state. Returns the offset of the first record that the state may lack."""
        context, changelog = self._context, self._changelog
        committed = await self._broker.committed(topics.agents_group(context.settings.topics), self._source)
        kept = await self._broker.offsets(self._source)
        start = max(committed or 0, kept.start)
        if self._is_half_loaded:
            await changelog.close()
        if (rows := await changelog.acquire()) is not None:
            self._is_half_loaded = True
            self._layout, self._republishing = changelog.claim.layout or await self._first_layout(), False
            await self._disown_claim_of_deleted_topic()
            if changelog.claim.complete:
                await self.processor.restore(rows, changelog.claim.revision_floor)
            else:
                await self._rebuild(start, stale_keys=list(rows))
            if not changelog.claim.layout:
                await changelog.amend_claim(layout=self._layout, published_ms=context.clock.wall_ms())
            self._is_half_loaded = False
        await self._report_loss(committed, kept)
        return start

    async def _disown_claim_of_deleted_topic(self) -> None:
        """A worker that had not yet noticed the changelog's deletion may have copied its claim to the new topic."""
        if self._note_if_replaced(self.processor.changelog.name(self._context.settings.topics)):
            await self._changelog.amend_claim(complete=False, layout=self._layout)

    def _note_if_replaced(self, topic: str) -> bool:
        """Whether the topic was deleted and created again since the claim was made. The layout then has the new one."""
        current = self._context.layout[topic]
        if self._layout[topic].id == current.id:
            return False
        self._layout = self._layout | {topic: current}
        return True

    async def _first_layout(self) -> topics.Layout:
        """If this changelog was deleted, the other one still knows each topic's spread, or else the records do."""
        names, layout = self._context.settings.topics, dict(self._context.layout)
        other = topics.FLEET_CHANGELOG if self.processor.changelog is topics.CHANGELOG else topics.CHANGELOG
        before = await claimed_layout(self._broker, other.name(names))
        return _no_wider(layout, before or await recorded_layout(self._broker, names, layout))

    async def _report_loss(self, committed: int | None, kept: range) -> None:
        topic, context = self._source.topic, self._context
        advice = "To judge their lines, reset the ingest group's offsets to before them"
        if committed is not None and committed < kept.start:
            lost = kept.start - committed
            context.status.lost(topic, lost, f"Kafka deleted {lost} records of {self} before they were read. {advice}")
        if self._note_if_replaced(topic):
            context.status.lost(topic, 1, f"{self} was deleted, with any records that were not yet read. {advice}")
            await self._changelog.amend_claim(layout=self._layout)

    def _check_topics(self) -> None:
        """Raise if the changelog was deleted, and publish everything again if an output was, or after a day."""
        context = self._context
        changelog = self.processor.changelog.name(context.settings.topics)
        if self._layout[changelog].id != context.layout[changelog].id:
            raise ChangelogReplaced(f"the topic {changelog} was deleted and created again")
        names = [topic.name(context.settings.topics) for topic in _OUTPUTS]
        replaced = [name for name in names if context.layout[name].id != self._layout[name].id]
        if replaced:
            # No more partitions than before, since the producer may not have heard of the new topic yet.
            self._layout = self._layout | _no_wider({name: context.layout[name] for name in replaced}, self._layout)
            sentence = f"{', '.join(replaced)} was deleted, so all that {self} holds is published again"
            context.status.recovered("republish", sentence)
        published_ms = self._changelog.claim.published_ms
        is_old = 0 < published_ms < context.clock.wall_ms() - _REFRESH_MS
        if replaced or (is_old and not self._republishing):
            self._republishing = True
            self.processor.republish()

    async def _rebuild(self, start: int, stale_keys: list[str]) -> None:
        """Start from a changelog that holds no complete state: a new one, or one that was deleted."""
        context, processor, changelog = self._context, self.processor, self._changelog
        firing = [each for each in await firing_alerts(self._broker, context) if processor.owns(each[0])]
        # The revisions that were used are lost too. The time in milliseconds is above them all.
        floor, replay = context.clock.wall_ms(), Replay(processor)
        if start or firing:
            processor.load({}, floor)
            async for _ in replay.run(self._broker.read(self._source), start):
                self._note_progress()
        await changelog.write(dict.fromkeys(stale_keys))
        if not firing and not replay.rows:
            processor.load({}, 0)
            await changelog.amend_claim(complete=True)
            return
        await changelog.write(replay.rows)
        for alert, first_id in firing:
            processor.inherit(alert, first_id)
        processor.republish()
        known, now = await self.commit(everything=True), to_datetime(context.clock.wall_ms())
        orphans = [given_up(alert, floor, now) for alert, _ in firing if alert.id not in known]
        await changelog.publish(records_of(Step(Output(alerts=orphans)), context, self._layout), {})
        await changelog.amend_claim(complete=True, revision_floor=floor)
        sentence = f"The changelog of {self} was deleted. Its state is rebuilt from the records that topic still holds"
        if orphans:
            sentence += f". They do not show these alerts, now resolved: {', '.join(each.id for each in orphans)}"
        context.status.recovered("rebuild", sentence)


def _no_wider(layout: topics.Layout, before: topics.Layout) -> topics.Layout:
    """The same topics, each with no more partitions than it had before."""
    return {
        name: topics.TopicInfo(now.id, min(now.partitions, before.get(name, now).partitions))
        for name, now in layout.items()
    }
