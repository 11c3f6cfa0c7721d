"""Single incidents, with the mix of signals that each kind of fault gives in the lab."""

from random import Random
from typing import NamedTuple

from benchmarks.fleet.world import HOUR, World
from quorumwatch.schemas.common import Cause


class Shape(NamedTuple):
    """The share of all incidents, and the median counts in one window."""

    share: float
    elections: float
    errors: float
    fsyncs: float
    retries: float


SHAPES: dict[Cause, Shape] = {
    "member_crash": Shape(0.3, 1, 0.3, 0, 3),
    "process_stall": Shape(0.2, 2, 1, 0, 6),
    "slow_disk": Shape(0.3, 1.5, 0.5, 8, 5),
    "network": Shape(0.2, 3, 4, 0, 25),
}
_LONG_SHARE = 0.02


def add_incident(world: World, random: Random, cluster: int, first: int, cause: Cause | None = None) -> None:
    """Most last a window or two; one in fifty lasts one to two hours. Sizes are log-normal."""
    cause = cause or random.choices(list(SHAPES), [shape.share for shape in SHAPES.values()])[0]
    shape = SHAPES[cause]
    long = random.random() < _LONG_SHARE
    length = random.randint(HOUR, 2 * HOUR) if long else 1 + int(random.expovariate(1))
    force = random.lognormvariate(0, 0.8)
    diagnosed: Cause = cause if random.random() < 0.75 else "unknown"
    for window in range(first, min(first + length, world.windows)):
        elections, errors, fsyncs, retries = (
            int(median * force * random.lognormvariate(0, 0.5) + random.random()) for median in shape[1:]
        )
        cell = world.cell(cluster, window)
        cell.elections += elections
        cell.errors += errors
        cell.fsyncs += fsyncs
        cell.retries += retries
        cell.incidents.append((first, diagnosed))


def add_upgrade(world: World, random: Random, cluster: int, first: int) -> None:
    """Three planned handovers, each of which fails some calls."""
    for window in range(first, min(first + 6, world.windows), 2):
        cell = world.cell(cluster, window)
        cell.planned_elections += 1
        cell.errors += random.randint(0, 4)
        cell.retries += random.randint(2, 30)


def join_neighbours(world: World, random: Random) -> None:
    """Five calm minutes end an incident. So those that share a window are one, as are half of those next to another."""
    for window in sorted(world.cells):
        before = world.cells.get(window - 1, {})
        for cluster, cell in world.cells[window].items():
            if cell.incidents:
                earliest = min(cell.incidents)
                running = before[cluster].incidents if cluster in before else []
                joins = running and (earliest[0] < window or random.random() < 0.5)
                cell.incidents = running if joins else [earliest]
