"""A worker's connected parts: ingest, the processors, and the Faust app that runs them."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from contextlib import AsyncExitStack

from quorumwatch.agents.ingest.batch_reader import BatchReader
from quorumwatch.agents.ingest.consumer import Ingest
from quorumwatch.agents.ingest.dead_letters import DeadLetters
from quorumwatch.agents.ingest.look_ahead import LookAhead
from quorumwatch.agents.kafka.adapter.faust_app import FaustApp
from quorumwatch.agents.kafka.broker import KafkaCluster
from quorumwatch.agents.kafka.clients import connected, new_producer
from quorumwatch.agents.kafka.sender import Deliveries, Sender
from quorumwatch.agents.processors.assignment import Assignment
from quorumwatch.agents.processors.base import Context, Processor
from quorumwatch.agents.processors.fleet import FleetProcessor
from quorumwatch.agents.processors.pacing import Interval
from quorumwatch.streams.output.presentation.limits import WORKER_LIMITS

_STUCK_SECONDS = 10
_LIMIT_SECONDS = 5


class Pipeline:
    """The way from the log topics to the alerts topic. `fail` is told of any error that it cannot carry on from."""

    def __init__(self, context: Context, batch_reader: BatchReader, fail: Callable[[BaseException], None]) -> None:
        settings = context.settings
        self._kafka, self._fail, self._status = settings.kafka, fail, context.status
        self.deliveries = Deliveries()
        self._drops, self._batch_reader = context.drops, batch_reader
        self._limit_checks, self._told = Interval(_LIMIT_SECONDS), Counter[str]()
        # A refused batch leaves a gap in an idempotent producer's sequence, and dead letters may be refused.
        self._producers = events, letters = new_producer(self._kafka), new_producer(self._kafka, idempotent=False)
        dead_letters = DeadLetters(Sender(letters, self.deliveries), settings.topics, context.status, context.drops)
        sender = Sender(events, self.deliveries, for_reader=True)
        self.ingest = Ingest(
            settings, batch_reader, sender, dead_letters, context.partitions, context.status, self._limits_reached
        )
        self.look_ahead = LookAhead(settings, self.ingest.flooded, self.ingest.send)
        self.assignment = Assignment(context, KafkaCluster(self._kafka, self.deliveries), fail)
        self._app = FaustApp(settings, self.assignment, self._run_ingest, fail)
        self._ingesting = asyncio.Lock()

    @property
    def ready(self) -> bool:
        return self.ingest.running and self.assignment.ready

    @property
    def processors(self) -> list[Processor]:
        """Those whose state is current. Cut off from Kafka, a worker must not show its clusters as they last were."""
        # The group gives the partitions away after the session timeout, and no two workers should show one cluster.
        cut_off = self.deliveries.stuck(self._kafka.session_timeout_seconds * 2 / 3)
        return [] if cut_off else self.assignment.processors

    @property
    def drops(self) -> dict[str, int]:
        """What the processors and senders have let go, by reason."""
        fleets = (each.tracker for each in self.assignment.processors if isinstance(each, FleetProcessor))
        fleet_summary = sum(each.dropped for each in fleets)
        return {**self._drops, "fleet_summary": fleet_summary, "output_too_large": self.deliveries.too_large}

    async def connect(self, stack: AsyncExitStack) -> None:
        """Start the clients, which close with `stack`."""
        for client in (*self._producers, self.ingest.consumer):
            await stack.enter_async_context(connected(client, self._kafka))

    async def start(self) -> None:
        await self._app.start()

    async def watch(self) -> None:
        """Report deliveries that are stuck, and raise an error once the agents no longer run."""
        while not (crash := self._app.crash):
            self._status.replace("stuck", stuck := self.deliveries.stuck(_STUCK_SECONDS))
            # A partition that waits for Kafka makes no progress, and a restart would not help it.
            self.assignment.check_progress(excused=bool(stuck))
            await asyncio.sleep(0.25)
        raise crash

    async def drain(self) -> None:
        """Commit all that was read, and leave the groups."""
        self.ingest.stop()
        async with self._ingesting:
            await self.assignment.revoke()
        await self._app.stop()

    def _limits_reached(self) -> list[str]:
        """Those that this worker has reached since it last told of them."""
        if not self._limit_checks.take(time.monotonic()):
            return []
        before, self._told = self._told, Counter(self.drops) + self._batch_reader.dead
        return [reason for reason in WORKER_LIMITS if self._told[reason] > before[reason]]

    async def _run_ingest(self) -> None:
        async with self._ingesting:
            try:
                await self.ingest.run()
            except Exception as error:
                self._fail(error)
