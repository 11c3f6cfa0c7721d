"""One chaos run: logs flow, faults strike, and what comes out is checked."""

import asyncio
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from benchmarks.chaos.crew import USUAL_WORKERS, Crew
from benchmarks.chaos.fleet import findings_in, make_fleet
from benchmarks.chaos.kafka_faults import KafkaFaults
from benchmarks.chaos.outages import QUIET_SECONDS, Outages
from benchmarks.chaos.verdict import Published, paging_problems
from harness.alertmanager import Alertmanager
from harness.kafka_acls import least_acls
from harness.kafka_cluster import KafkaCluster
from harness.kafka_operator import Operator
from harness.pages import Pages
from harness.worker import QUORUMWATCH, settings_for
from quorumwatch.agents.kafka.clients import connected, new_producer
from quorumwatch.agents.kafka.sender import Outgoing, Sender
from quorumwatch.schemas.settings import Settings

_NAME = "chaos"
# Each is a method of `Crew` or of `KafkaFaults`.
WEIGHTS = {
    "kill": 8,
    "blackout": 1,
    "terminate": 6,
    "resize": 6,
    "freeze": 5,
    "black_hole": 10,
    "delay": 8,
    "kill_leader": 4,
    "add_partitions": 5,
    "delete_output": 3,
    "delete_changelog": 1,
    "deny": 3,
    "expire_unread": 2,
    "abort": 4,
}
_FAULTS_PER_CLUSTER = 8  # of old logs. Each fault also brings a live cluster.
_SLICES_PER_FAULT = 10
_SLICES_BEFORE_FAULT = 3


@dataclass(frozen=True, slots=True)
class Plan:
    """What a run does. It starts no fault after `most_seconds`, and gives the workers `settle_seconds` at the end."""

    faults: Sequence[str]
    seed: int = 1
    brokers: int = 3
    command: Sequence[str] = QUORUMWATCH
    most_seconds: float = float("inf")
    settle_seconds: float = 180


def choose_faults(count: int, seed: int) -> list[str]:
    """Every kind once, then by chance."""
    chance = random.Random(seed)
    kinds = [*WEIGHTS, *chance.choices(list(WEIGHTS), list(WEIGHTS.values()), k=count)][:count]
    chance.shuffle(kinds)
    return kinds


async def run_chaos(directory: Path, plan: Plan, say: Callable[[str], object] = print) -> list[str]:
    """What is wrong once the workers have settled."""
    pages, outages, chance = Pages(), Outages(), random.Random(plan.seed)
    async with AsyncExitStack() as stack:
        kafka = stack.enter_context(KafkaCluster(directory / "kafka", plan.brokers, routes=USUAL_WORKERS))
        receiver = await stack.enter_async_context(pages.receiving())
        config = _settings(kafka, stack.enter_context(Alertmanager(directory / "alertmanager", receiver)))
        settings = msgspec.convert(config, Settings)
        await Operator(kafka.bootstrap).create_acls(least_acls(_NAME, settings.topics.logs))
        crew, published = Crew(directory, kafka, config, plan.command, plan.seed), Published(kafka.bootstrap, _NAME)
        stack.callback(crew.close)
        clusters = max(4, len(plan.faults) // _FAULTS_PER_CLUSTER)
        fleet = await asyncio.to_thread(make_fleet, directory / "logs", clusters, settings, plan.seed)
        kafka_faults = KafkaFaults(kafka, _NAME, published, plan.seed)
        await crew.until_ready()
        send = await stack.enter_async_context(_log_sender(settings))

        async def feed(parts: list[list[bytes]], pause_seconds: float) -> None:
            for part in parts:
                await send(part + outages.advance(+pages.started))
                await asyncio.sleep(pause_seconds)

        began, parts = time.monotonic(), _slices(fleet.records, len(plan.faults) * _SLICES_PER_FAULT)
        for number, fault in enumerate(plan.faults, 1):
            if time.monotonic() - began > plan.most_seconds:
                say(f"out of time after {number - 1} faults")
                break
            # Half of the faults meet a working crew. The rest land in the middle of the last one's recovery.
            if chance.random() < 0.5 or plan.brokers == 1:
                await crew.until_ready()
            own, parts = parts[:_SLICES_PER_FAULT], parts[_SLICES_PER_FAULT:]
            await send(outages.start())
            await feed(own[:_SLICES_BEFORE_FAULT], chance.uniform(0, 0.2))
            say(f"{time.monotonic() - began:4.0f} s: fault {number} of {len(plan.faults)}: {fault}")
            strike = getattr(crew, fault, None) or getattr(kafka_faults, fault)
            await asyncio.gather(strike(), feed(own[_SLICES_BEFORE_FAULT:], 0.1))
        await feed(parts, 0)
        await kafka_faults.until_whole()
        await crew.until_ready()
        deadline = time.monotonic() + plan.settle_seconds
        while not outages.over and time.monotonic() < deadline:
            await feed([[]], 1)
        expected = fleet.findings + await asyncio.to_thread(findings_in, outages.write(directory / "logs"), settings)
        while True:
            problems = [*await published.problems(expected), *paging_problems(pages, outages.records)]
            if not problems or time.monotonic() > deadline:
                break
            await asyncio.sleep(3)
        say(f"{len(fleet.records):,} records, {len(expected.alerts)} alerts, {len(expected.summaries)} summaries")
        say(f"{len(outages.records)} outages, {pages.started.total()} pages; recoveries: {dict(crew.recoveries())}")
        for traceback in crew.tracebacks():
            say(traceback)
        return crew.restarts() + problems + crew.problems


def _settings(kafka: KafkaCluster, alertmanager: Alertmanager) -> dict[str, Any]:
    return settings_for(
        kafka.bootstrap,
        _NAME,
        kafka={"session_timeout_seconds": 6},
        topics={"logs": [f"{_NAME}-logs", f"{_NAME}-noise"], "partitions": 4},
        retention_seconds=10 * 86_400,
        overrides={"live-*": {"quiet_seconds": QUIET_SECONDS, "silent_seconds": 86_400}},
        # Outages that come this often would rightly be joined to a fleet alert, and so be paged under that.
        fleet={"shared_cause_clusters": 10_000},
        alertmanager={"urls": [alertmanager.url], "min_severity": "critical", "resend_seconds": 5},
    )


@asynccontextmanager
async def _log_sender(settings: Settings) -> AsyncIterator[Callable[[list[bytes]], Awaitable[object]]]:
    async with connected(new_producer(settings.kafka), settings.kafka) as producer:
        yield lambda values: Sender(producer).deliver(Outgoing(f"{_NAME}-logs", None, value) for value in values)


def _slices(records: list[bytes], count: int) -> list[list[bytes]]:
    return [records[len(records) * n // count : len(records) * (n + 1) // count] for n in range(count)]
