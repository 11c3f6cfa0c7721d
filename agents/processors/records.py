"""The processors' records: reading those of the internal topics, and addressing those of a step."""

import logging
from collections.abc import Iterator
from typing import TypeVar

import msgspec
from aiokafka.partitioner import murmur2

from quorumwatch.agents.kafka import topics
from quorumwatch.agents.kafka.sender import Outgoing, encode, in_batches
from quorumwatch.agents.kafka.spread import events_broadcast, spread_header
from quorumwatch.agents.processors.base import Context, Step
from quorumwatch.schemas.event import RECORD_VERSION, EventBatch, FleetBatch
from quorumwatch.streams.errors import InputError

log = logging.getLogger(__name__)
Batch = TypeVar("Batch", EventBatch, FleetBatch)


class _Versioned(msgspec.Struct):
    schema_version: int


Versioned = TypeVar("Versioned", EventBatch, FleetBatch, _Versioned)


def decode(value: bytes, kind: type[Batch], context: Context) -> Batch | None:
    """The batch in a record, or None if another program wrote it. Raises `InputError` if a newer release did."""
    try:
        try:
            return _not_newer(msgspec.json.decode(value, type=kind))
        except msgspec.ValidationError:
            _not_newer(msgspec.json.decode(value, type=_Versioned))
            raise
    except msgspec.DecodeError as error:
        log.warning("Skipped a record that is not ours: %s", error)
        context.drops["foreign_record"] += 1
        return None


def _not_newer(record: Versioned) -> Versioned:
    if (version := record.schema_version) > RECORD_VERSION:
        raise InputError(f"a record of format {version} was written by a newer release; upgrade this worker")
    return record


def records_of(step: Step, context: Context, layout: topics.Layout) -> Iterator[Outgoing]:
    """All that a step publishes. Keys are spread, as Kafka's clients do it, over the partitions in `layout`."""
    output, names, now_ms = step.output, context.settings.topics, context.clock.wall_ms()

    def keyed(topic: topics.Topic, key: str, value: object, *headers: tuple[str, bytes]) -> Outgoing:
        name, raw = topic.name(names), key.encode()
        spread = layout[name].partitions
        partition = (murmur2(raw) & 0x7FFFFFFF) % spread
        return Outgoing(
            name, raw, None if value is None else encode(value), partition, [*headers, spread_header(spread)]
        )

    for alert in output.alerts:
        first_id = output.first_ids.get(alert.id)
        headers = [(topics.FIRST_ID_HEADER, first_id.encode())] if first_id else []
        yield keyed(topics.ALERTS, alert.id, alert, *headers)
    yield from (
        keyed(topics.SUMMARIES, f"{each.cluster}/{each.window_start:%FT%TZ}", each) for each in output.summaries
    )
    yield from (keyed(topics.VIEWS, key, view) for key, view in output.views.items())
    for value in _for_the_fleet(step, now_ms):
        yield Outgoing(topics.FLEET.name(names), None, value, 0)
    if links := list(output.fleet_links.items()):
        for value in in_batches(links, lambda part: EventBatch(sent_ms=now_ms, fleet_links=dict(part))):
            yield from events_broadcast(names, value, context.partitions)


def _for_the_fleet(step: Step, now_ms: int) -> Iterator[bytes]:
    if step.output.forgotten:
        yield encode(FleetBatch(sent_ms=now_ms, forget=step.output.forgotten))
    if step.output.summaries:
        yield from in_batches(step.output.summaries, lambda part: FleetBatch(sent_ms=now_ms, summaries=part))
    if step.tick:
        yield encode(FleetBatch(sent_ms=now_ms, tick=step.tick))
