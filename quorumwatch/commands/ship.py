"""`quorumwatch ship`."""

import argparse
import asyncio
from collections.abc import Iterator
from itertools import chain, islice, pairwise

import orjson

from quorumwatch.agents.clock import wall_ms
from quorumwatch.agents.kafka.clients import connected, new_producer
from quorumwatch.agents.kafka.sender import Outgoing, Sender
from quorumwatch.agents.kafka.topics import ensure_topics
from quorumwatch.commands import options
from quorumwatch.schemas.common import to_datetime
from quorumwatch.schemas.settings import Settings
from quorumwatch.sources.inputs import ClusterInput, read_inputs
from quorumwatch.sources.time_and_node import Assumptions
from quorumwatch.streams.errors import InputError
from quorumwatch.streams.facts.identity import cursor_of
from quorumwatch.streams.facts.masking import masked
from quorumwatch.streams.read.ingest.records import END_OF_FILE
from quorumwatch.streams.wording import plural
from quorumwatch.text import printable, warn

_AT_A_TIME = 2000
_DELIVERY_SECONDS = 60
_LARGEST_RECORD_BYTES = 1_000_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_paths(parser)
    options.add_settings(parser, kafka=True)
    parser.add_argument("--topic", nargs=1, metavar="NAME", help="the log topic (default: the first in the settings)")


def run(args: argparse.Namespace) -> int:
    settings = options.settings_from(args)
    if settings.topics.logs_pattern:
        raise InputError("the settings name log topics by a pattern; give one with --topic")
    options.run_briefly(ensure_topics(settings, own=False))
    assumptions = Assumptions(wall_ms(), args.year, args.timezone)
    with read_inputs(
        args.paths, args.cluster, settings, assumptions, every_line=True, split=args.split, progress=True
    ) as inputs:
        for source in inputs:
            count = options.run_briefly(_ship(source, settings))
            notes = [f"{each.file}: {each.reason}" for each in source.scan.skipped] + source.resolver.notes
            for note in notes:
                warn(note)
            print(f"{printable(source.name)}: {plural(count, 'line')} to {settings.topics.logs[0]}")
    return 0


def records_of(source: ClusterInput, cluster_field: str = "cluster") -> Iterator[bytes]:
    """Each line with all that its file, its path and its neighbours showed, so that a worker reads it the same way."""
    for resolved, following in pairwise(chain(source.resolver.lines(), [None])):
        assert resolved is not None
        line = resolved.hit.line
        record: dict[str, object] = {
            cluster_field: source.name,
            "@timestamp": to_datetime(resolved.at_ms).isoformat(timespec="milliseconds"),
            "hostname": line.node,
            "kubernetes": {"namespace_name": line.namespace, "pod_name": line.pod, "container_name": line.component},
            "occurrence": f"{line.route} {cursor_of(line)}" if line.route else resolved.occurrence,
            "message": masked(line.text)[: _LARGEST_RECORD_BYTES // 6],
        }
        if following is None or following.file != resolved.file:
            record[END_OF_FILE] = True
        yield orjson.dumps(record)


async def _ship(source: ClusterInput, settings: Settings) -> int:
    topic = settings.topics.logs[0]
    count, records = 0, records_of(source, *settings.records.cluster_fields[:1])
    async with connected(new_producer(settings.kafka), settings.kafka) as producer:
        sender = Sender(producer)
        while batch := list(islice(records, _AT_A_TIME)):
            await asyncio.wait_for(sender.deliver(Outgoing(topic, None, value) for value in batch), _DELIVERY_SECONDS)
            count += len(batch)
    return count
