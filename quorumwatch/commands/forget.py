"""`quorumwatch forget`."""

import argparse

from quorumwatch.agents.clock import wall_ms
from quorumwatch.agents.kafka.broker import KafkaCluster
from quorumwatch.agents.kafka.clients import connected, new_producer
from quorumwatch.agents.kafka.sender import Deliveries, Sender, encode
from quorumwatch.agents.kafka.spread import events_record, state_partitions
from quorumwatch.agents.kafka.topics import EVENTS, list_topics
from quorumwatch.commands import options
from quorumwatch.schemas.event import ClusterUpdate, EventBatch
from quorumwatch.schemas.settings import Settings
from quorumwatch.streams.errors import InputError
from quorumwatch.streams.state.partition import partition_of
from quorumwatch.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("cluster", metavar="CLUSTER", help="its alerts are resolved, and its state is deleted")
    options.add_settings(parser, kafka=True)


def run(args: argparse.Namespace) -> int:
    options.run_briefly(_forget(printable(args.cluster), options.settings_from(args)))
    print(f"Asked the workers to forget {printable(args.cluster)}. It comes back if it logs again.")
    return 0


async def _forget(cluster: str, settings: Settings) -> None:
    topic = EVENTS.name(settings.topics)
    existing = await list_topics(settings)
    if topic not in existing:
        raise InputError(f"there is no topic {topic}: no worker has run with this topics.prefix")
    partitions = await state_partitions(KafkaCluster(settings.kafka, Deliveries()), settings.topics, existing)
    batch = EventBatch(sent_ms=wall_ms(), updates=[ClusterUpdate(cluster, forget=True)])
    record = events_record(settings.topics, encode(batch), partition_of(cluster, partitions), partitions)
    async with connected(new_producer(settings.kafka), settings.kafka) as producer:
        await Sender(producer).deliver([record])
