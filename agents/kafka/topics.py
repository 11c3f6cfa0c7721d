"""Our topics: their names, and their creation when missing."""

import asyncio
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import KafkaError, TopicAlreadyExistsError, TopicAuthorizationFailedError, for_code

from quorumwatch.agents.kafka.adapter.metadata import describe_topics
from quorumwatch.agents.kafka.clients import connected, new_admin
from quorumwatch.schemas.settings import Settings, Topics
from quorumwatch.streams.errors import InputError

_MADE = (0, TopicAlreadyExistsError.errno)
_DAY_MS = 86_400_000
# Faust cannot commit past the gaps that compaction leaves, so an agent's input is never compacted.
_QUEUE = {"cleanup.policy": "delete", "retention.ms": str(7 * _DAY_MS)}
_UPSERTS = {"cleanup.policy": "compact,delete", "retention.ms": str(30 * _DAY_MS), "segment.ms": str(_DAY_MS)}
# Only closed segments are compacted, and a worker that takes over reads all the rest.
_STATE = {"cleanup.policy": "compact", "segment.ms": "600000", "min.cleanable.dirty.ratio": "0.2"}


@dataclass(frozen=True, slots=True)
class Topic:
    """One of our own topics. `suffix` follows the prefix and a dot. A `single` topic has one partition."""

    suffix: str
    config: dict[str, str]
    single: bool = False

    def name(self, topics: Topics) -> str:
        return f"{topics.prefix}.{self.suffix}"

    def config_for(self, topics: Topics) -> dict[str, str]:
        """The config to create it with: ours, changed by `topics.configs`."""
        given = {str(suffix): config for suffix, config in topics.configs.items()}
        merged = {**self.config, **given.get("*", {}), **given.get(self.suffix, {})}
        return {
            key: str(value).lower() if isinstance(value, bool) else str(value)
            for key, value in merged.items()
            if value not in (None, "")
        }


class TopicInfo(NamedTuple):
    """A topic that exists. One that is deleted and created again has another `id`."""

    id: str
    partitions: int


Layout = dict[str, TopicInfo]

# On an alert that took the place of a firing one, and on that one: the id under which their page began.
FIRST_ID_HEADER = "first-id"

ALERTS = Topic("alerts", _UPSERTS)
SUMMARIES = Topic("summaries", _UPSERTS)
DEAD_LETTERS = Topic("dead-letters", _QUEUE, single=True)
EVENTS = Topic("events", _QUEUE)
CHANGELOG = Topic("changelog", _STATE)
FLEET = Topic("fleet", _QUEUE, single=True)
FLEET_CHANGELOG = Topic("fleet-changelog", _STATE, single=True)
VIEWS = Topic("views", _STATE)
OWN_TOPICS = (ALERTS, SUMMARIES, DEAD_LETTERS, EVENTS, CHANGELOG, FLEET, FLEET_CHANGELOG, VIEWS)


def agents_group(topics: Topics) -> str:
    return f"{topics.prefix}.agents"


def log_pattern(topics: Topics) -> str:
    """A pattern as wide as `.*` must not take in our own topics."""
    own = "|".join(re.escape(each.name(topics)) for each in OWN_TOPICS)
    wanted = topics.logs_pattern or "|".join(map(re.escape, topics.logs))
    return f"^(?!(?:{own})$|__)(?:{wanted})$"


def partitions_of(name: str, count: int) -> list[TopicPartition]:
    return [TopicPartition(name, index) for index in range(count)]


def named_logs(topics: Topics) -> list[str]:
    return [] if topics.logs_pattern else list(topics.logs)


async def list_topics(settings: Settings) -> dict[str, int]:
    """The number of partitions of each topic."""
    async with connected(new_admin(settings.kafka), settings.kafka) as admin:
        return {each["topic"]: len(each["partitions"]) for each in await admin.describe_topics() if each["partitions"]}


async def ensure_topics(settings: Settings, own: bool = True) -> None:
    """Create what is missing, among the named log topics and our `own`. Raises `InputError` if that fails."""
    async with connected(new_admin(settings.kafka), settings.kafka) as admin:
        _, missing = await provide(admin, settings.topics, own)
    for sentence in missing.values():
        raise InputError(sentence)


async def provide(admin: AIOKafkaAdminClient, topics: Topics, own: bool) -> tuple[Layout, dict[str, str]]:
    """Create what is missing. Returns the topics that exist, and for each of the rest a sentence that says why not."""
    ours = {topic.name(topics): topic for topic in OWN_TOPICS if own}
    names = [*named_logs(topics), *ours]
    found = await _existing(admin, names)
    if not (absent := [name for name in names if name not in found]):
        return found, {}
    shared = next(
        (found[each.name(topics)].partitions for each in (EVENTS, CHANGELOG) if each.name(topics) in found), 0
    )
    replicas = topics.replication_factor or min(3, len((await admin.describe_cluster())["brokers"]))

    def new(name: str) -> NewTopic:
        if not (topic := ours.get(name)):
            return NewTopic(name, topics.partitions, replicas)
        partitions = 1 if topic.single else shared or topics.partitions
        return NewTopic(name, partitions, replicas, topic_configs=topic.config_for(topics))

    try:
        response = await admin.create_topics([new(name) for name in absent])
    except (KafkaError, NotImplementedError) as error:
        return found, {name: f"cannot create the topic {name}: {error}" for name in absent}
    missing = {
        name: _refusal(name, code, *reason) for name, code, *reason in response.topic_errors if code not in _MADE
    }
    for _ in range(100):  # the controller answers before the brokers have heard of a topic
        found = await _existing(admin, names)
        if not (unseen := [name for name in names if name not in found and name not in missing]):
            break
        await asyncio.sleep(0.1)
    return found, missing | {name: f"cannot see the topic {name}: check the ACLs" for name in unseen}


async def _existing(admin: AIOKafkaAdminClient, names: list[str]) -> Layout:
    described = await describe_topics(admin, names)
    return {name: TopicInfo(each.id, each.partitions) for name, each in described.items() if each.partitions}


def _refusal(name: str, code: int, reason: str | None = None) -> str:
    if code == TopicAuthorizationFailedError.errno:
        reason = "it is missing or hidden from this user; create it, and grant the user its permissions"
    return f"cannot create the topic {name}: {reason or for_code(code).__name__}"


def first_id_in(headers: Iterable[tuple[str, bytes]]) -> str:
    return (dict(headers).get(FIRST_ID_HEADER) or b"").decode()
