"""What the cluster processor and the fleet processor have in common."""

import logging
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

from quorumwatch.agents.clock import Clock
from quorumwatch.agents.kafka import topics
from quorumwatch.agents.kafka.status import KafkaStatus
from quorumwatch.agents.processors.pacing import LIVE_COMMIT, Pause, Turns
from quorumwatch.schemas.alert import Alert
from quorumwatch.schemas.event import Tick
from quorumwatch.schemas.settings import Settings
from quorumwatch.streams.state.rows import Output, Rows

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Context:
    """What all processors of a worker share.

    `partitions` is how many the clusters are spread over. `layout` is kept up to date as topics change.
    `drops` counts what could not be handled, by reason.
    """

    settings: Settings
    inventory: dict[str, dict[str, str]]
    partitions: int
    drops: Counter[str]
    clock: Clock
    layout: topics.Layout
    status: KafkaStatus
    turns: Turns = field(default_factory=Turns)


@contextmanager
def guarded(context: Context, action: str) -> Iterator[None]:
    """Log and count a bug of ours. A restart would only meet the same record again."""
    try:
        yield
    except Exception:
        log.exception("Could not %s", action)
        context.drops["internal_error"] += 1


class Step(NamedTuple):
    """Work to commit. `confirm` gives the rows which record that it is published, and are stored only then.

    `tick` tells the fleet processor how far the published summaries reach.
    """

    output: Output
    confirm: Callable[[], Rows] = dict
    tick: Tick | None = None


class Processor(ABC):
    """The state of one partition of the `source` topic, stored in the same partition of `changelog`. It does no I/O."""

    source: ClassVar[topics.Topic]
    changelog: ClassVar[topics.Topic]

    def __init__(self, context: Context, index: int) -> None:
        self._context, self.index, self.clock = context, index, context.clock
        self.owes_republish = False
        self.kafka_seconds = 0.0  # how long the last step took to store and publish
        self.load({}, 0)

    @abstractmethod
    def load(self, rows: dict[str, bytes], revision_floor: int) -> None:
        """Replace all state with these rows. Every new revision will be above the floor."""

    async def restore(self, rows: dict[str, bytes], revision_floor: int) -> None:
        """As `load`, for many rows. Other partitions go on meanwhile."""
        self.load(rows, revision_floor)

    @abstractmethod
    def republish(self) -> None:
        """Have all that the state holds published again. `owes_republish` is true until the steps have done so."""

    @abstractmethod
    def owns(self, alert: Alert) -> bool:
        """Whether this partition is the one that publishes the alert."""

    @abstractmethod
    def add(self, value: bytes) -> None:
        """Take in one record of the source topic. A repeated record changes nothing."""

    @abstractmethod
    def steps(self, everything: bool) -> AsyncIterator[Step]:
        """The work that is due, or with `everything` all that waits. Commit each step before asking for the next.

        Records may be added between two steps.
        """

    def inherit(self, alert: Alert, first_id: str) -> None:  # noqa: B027
        """Take an alert that fired before a rebuild. Only a cluster's page goes on under a first id."""

    async def pressing_step(self) -> Step | None:
        """Work that may page somebody, and so should not wait for the next commit."""
        return None

    @property
    def settled(self) -> bool:
        """Whether the steps so far cover every record that was added before the last `steps` began."""
        return True

    @property
    def in_backlog(self) -> bool:
        return False

    @property
    def commit_pause(self) -> Pause:
        """How long the records that were added may wait for their commit."""
        return LIVE_COMMIT
