"""The workers of a chaos run, and the faults that strike a worker or its connections."""

import asyncio
import random
import re
import signal
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from harness.kafka_cluster import KafkaCluster, Route
from harness.worker import Worker

USUAL_WORKERS = 3
_RECOVERY_SECONDS = 240
_RESTARTED = "starting again: "


class Crew:
    """The running workers, each with a route to Kafka. `problems` lists those that ended as they should not."""

    def __init__(
        self, directory: Path, kafka: KafkaCluster, settings: Mapping[str, Any], command: Sequence[str], seed: int
    ) -> None:
        self._directory, self._kafka, self._settings, self._command = directory, kafka, settings, command
        self._chance = random.Random(seed)
        self._hired = 0
        self._routes: dict[Worker, Route] = {}
        self.problems: list[str] = []
        for _ in range(USUAL_WORKERS):
            self._hire()

    @property
    def workers(self) -> list[Worker]:
        return list(self._routes)

    def close(self) -> None:
        for worker in self.workers:
            worker.kill()

    async def until_ready(self) -> None:
        deadline = time.monotonic() + _RECOVERY_SECONDS
        while not await asyncio.to_thread(lambda: all(worker.ready for worker in self.workers)):
            if time.monotonic() > deadline:
                raise TimeoutError("the workers did not recover by themselves")
            self._revive()
            await asyncio.sleep(0.3)

    def restarts(self) -> list[str]:
        """A line for each time that a worker restarted itself, which no fault here is a reason for."""
        return [
            f"{log.parent.name} restarted itself: {line.partition(_RESTARTED)[2]}"
            for log in sorted(self._directory.glob("worker-*/worker.log"))
            for line in log.read_text(errors="replace").splitlines()
            if _RESTARTED in line
        ]

    def recoveries(self) -> Counter[str]:
        """How often the workers' logs show each kind of recovery."""
        text = self._logs()
        phrases = {"fenced": "refused this worker's writes", "restart": _RESTARTED, "rebuild": "is rebuilt from"}
        phrases |= {"retry": " again, after ", "republish": "is published again"}
        return Counter({kind: text.count(phrase) for kind, phrase in phrases.items()})

    def tracebacks(self) -> list[str]:
        """The unexpected errors in the workers' logs, which a run that passes does not keep."""
        return re.findall(r"^.*\nTraceback.*\n(?: .*\n)*.*", self._logs(), re.MULTILINE)

    def _logs(self) -> str:
        return "".join(log.read_text(errors="replace") for log in self._directory.glob("worker-*/worker.log"))

    async def kill(self) -> None:
        self._chance.choice(self.workers).kill()
        self._revive()

    async def blackout(self) -> None:
        await asyncio.sleep(1)  # so that they have fetched what was just sent
        self.close()
        self._revive()

    async def terminate(self) -> None:
        await self._stop(self._chance.choice(self.workers))
        self._revive()

    async def resize(self) -> None:
        """Take a worker away, or add one that starts from an empty folder."""
        if len(self.workers) < USUAL_WORKERS:
            self._hire()
        else:
            worker = self._chance.choice(self.workers)
            await self._stop(worker)
            del self._routes[worker]

    async def freeze(self) -> None:
        process = self._chance.choice(self.workers).process
        process.send_signal(signal.SIGSTOP)
        await self._outlast_session()
        process.send_signal(signal.SIGCONT)

    async def black_hole(self) -> None:
        proxy = self._routes[self._chance.choice(self.workers)].proxy
        proxy.black_holed = True
        await self._outlast_session()
        proxy.black_holed = False

    async def delay(self) -> None:
        proxy = self._routes[self._chance.choice(self.workers)].proxy
        proxy.delay_seconds = self._chance.uniform(0.2, 2)
        await asyncio.sleep(2)
        proxy.delay_seconds = 0

    async def _outlast_session(self) -> None:
        """Long enough to lose its partitions, and to come back while another worker has them."""
        await asyncio.sleep(self._settings["kafka"]["session_timeout_seconds"] + self._chance.uniform(2, 5))

    def _hire(self) -> None:
        self._hired += 1
        route = next(each for each in self._kafka.routes if each not in self._routes.values())
        settings = {**self._settings, "kafka": self._settings["kafka"] | route.login}
        worker = Worker(self._directory / f"worker-{self._hired}", settings, command=self._command)
        self._routes[worker] = route
        worker.launch()

    def _revive(self) -> None:
        """As Kubernetes would. A worker that first starts while Kafka is out of reach exits."""
        for worker in self.workers:
            if not worker.running:
                worker.launch()

    async def _stop(self, worker: Worker) -> None:
        was_ready = await asyncio.to_thread(lambda: worker.ready)
        status = await asyncio.to_thread(worker.process.stop, 30)
        if status == -signal.SIGKILL or (was_ready and status != 0):
            self.problems.append(f"{worker.directory.name} ended with {status} after SIGTERM")
