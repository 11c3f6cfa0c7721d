"""A broker that no longer coordinates a group must not be taken to say that the group has committed nothing."""

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient

from harness.kafka_cluster import KafkaCluster
from quorumwatch.agents.kafka import broker
from quorumwatch.agents.kafka.clients import client_options
from quorumwatch.agents.kafka.sender import Deliveries
from quorumwatch.schemas.settings import Kafka

PARTITION = TopicPartition("logs", 0)


async def test_committed_offsets_are_found_after_asking_the_wrong_broker(tmp_path, monkeypatch):
    with KafkaCluster(tmp_path, nodes=2, routes=0) as cluster:
        cluster.nodes[0].create_topic("logs", partitions=1)
        kafka = Kafka(brokers=tuple(cluster.bootstrap.split(",")))
        async with AIOKafkaConsumer(**client_options(kafka), group_id="group", enable_auto_commit=False) as consumer:
            consumer.assign([PARTITION])
            await consumer.commit({PARTITION: 7})
            right = consumer._coordinator.coordinator_id
            [wrong] = {1, 2} - {right}
            consumer._coordinator.coordinator_id = wrong
            assert await consumer.committed(PARTITION) == 7

        answers = [wrong, right]

        async def find_coordinator(*_):
            return answers.pop(0)

        monkeypatch.setattr(AIOKafkaAdminClient, "find_coordinator", find_coordinator)
        assert await broker.KafkaCluster(kafka, Deliveries()).committed("group", PARTITION) == 7
