"""The declaration of a metric, and the snapshot of a worker that metrics are read from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar

from quorumwatch.agents.kafka.status import KafkaStatus
from quorumwatch.schemas.report import FleetReport
from quorumwatch.streams.state.gauges import Gauges

Source = TypeVar("Source")
Sample = tuple[tuple[str, ...], float]


@dataclass(frozen=True)
class Definition:
    """A metric as the manual lists it. Its name follows `quorumwatch_`, and a counter's is followed by `_total`."""

    kind: Literal["counter", "gauge"]
    labels: tuple[str, ...]
    meaning: str


@dataclass(frozen=True)
class Metric(Definition, Generic[Source]):
    """A metric that is read at each scrape.

    `read` gives a number, None while there is none, or a number for each value of the labels: a tuple, if several.
    """

    read: Callable[[Source], float | Mapping[Any, float] | None]

    def samples(self, source: Source) -> list[Sample]:
        found = self.read(source)
        if found is None:
            return []
        if isinstance(found, (int, float)):
            return [((), found)]
        return [(key if isinstance(key, tuple) else (key,), value) for key, value in found.items()]


@dataclass(frozen=True, slots=True)
class Snapshot:
    """A worker at one moment. `pipeline` has `records`, `bytes`, `hits` and `known`."""

    ready: bool
    clusters: dict[str, Gauges]
    fleet: FleetReport | None
    pipeline: dict[str, int]
    drops: dict[str, int]
    dead_letters: dict[str, int]
    lag: dict[str, int]
    read_to_ms: int | None
    kafka: KafkaStatus = field(default_factory=KafkaStatus)
    consumed_topics: tuple[str, ...] = ()
    waiting_names: int = 0


def for_each_cluster(metrics: Mapping[str, Metric[Gauges]]) -> dict[str, Metric[Snapshot]]:
    """Turns metrics of one cluster into a worker's, with `cluster` as their first label."""

    def widened(metric: Metric[Gauges]) -> Metric[Snapshot]:
        def read(now: Snapshot) -> dict[tuple[str, ...], float]:
            return {
                (cluster, *labels): value
                for cluster, gauges in now.clusters.items()
                for labels, value in metric.samples(gauges)
            }

        return Metric(metric.kind, ("cluster", *metric.labels), metric.meaning, read)

    return {name: widened(metric) for name, metric in metrics.items()}
