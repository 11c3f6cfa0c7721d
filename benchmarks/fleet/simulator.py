"""Makes a fleet's month: labels, rollouts, a hard background, gaps in shipping, and planted faults."""

from random import Random

import numpy as np
from numpy.typing import NDArray

from benchmarks.fleet.incidents import add_incident, add_upgrade, join_neighbours
from benchmarks.fleet.world import DAY, HOUR, Plant, World
from quorumwatch.schemas.common import Cause

_MEDIAN_INCIDENTS_A_DAY = 0.35
_BAD_POOL, _BAD_POOL_FACTOR = 1, 4
_REGRESSION_FACTOR = 3
_POOLS = 40


def simulate(seed: int, clusters: int, days: int) -> World:
    return _Simulator(seed, clusters, days).run()


class _Simulator:
    def __init__(self, seed: int, clusters: int, days: int) -> None:
        self.rng, self.random = np.random.default_rng(seed), Random(seed)
        self.clusters, self.days = clusters, days
        self.world = World(np.ones((clusters, days * DAY), np.bool_))
        # Incidents a day, for each cluster in each hour.
        self.rates = np.ones((clusters, days * 24))

    def run(self) -> World:
        self.place()
        self.roll_out()
        self.background()
        for _ in range(round(self.clusters * self.days / 750)):
            self.plant_outlier(self.random.randrange(self.clusters), faint=False)
        for _ in range(round(self.clusters * self.days / 3000)):
            self.plant_outlier(self.random.randrange(self.clusters), faint=True)
        for _ in range(self.days):
            self.plant_shared_cause()
        self.lose_logs()
        join_neighbours(self.world, self.random)
        return self.world

    def fixed(self, name: str, prefix: str, codes: NDArray[np.int64]) -> None:
        self.world.values[name] = [f"{prefix}-{code}" for code in range(codes.max() + 1)]
        self.world.codes[name] = np.broadcast_to(codes.astype(np.int8)[:, None], self.world.observed.shape)

    def place(self) -> None:
        """Pools are of very uneven size. Most of a pool is in one zone, and on one platform."""
        rng, count = self.rng, self.clusters
        sizes = 1 / np.arange(1, _POOLS + 1)
        pool = rng.choice(_POOLS, count, p=sizes / sizes.sum())
        zone = np.where((pool > 2) & (rng.random(count) < 0.8), pool % 12, rng.integers(12, size=count))
        platform = np.where(rng.random(count) < 0.7, pool % 4, rng.integers(4, size=count))
        for name, codes in (("storage", pool), ("zone", zone), ("region", zone // 3), ("platform", platform)):
            self.fixed(name, "pool" if name == "storage" else name, codes)
        pool_factors = rng.lognormal(0, 0.3, _POOLS)
        pool_factors[_BAD_POOL] = _BAD_POOL_FACTOR
        own = _MEDIAN_INCIDENTS_A_DAY * rng.lognormal(0, 0.9, count)
        self.rates *= (own * pool_factors[pool] * rng.lognormal(0, 0.2, 4)[platform])[:, None]

    def roll_out(self) -> None:
        """Two releases are regressions. Two are decoys: one runs mostly on the bad pool, one has a sick canary."""
        rng, count = self.rng, self.clusters
        on_bad_pool = self.world.codes["storage"][:, 0] == _BAD_POOL
        etcd = rng.choice(2, count)
        platform = np.where(rng.random(count) < 0.8, etcd, 1 - etcd)
        for name, prefix, codes in (("etcd_version", "3.5", etcd), ("platform_version", "4", platform)):
            self.world.values[name] = [f"{prefix}.{minor}" for minor in (9, 10)]
            self.world.codes[name] = np.repeat(codes.astype(np.int8)[:, None], self.world.windows, 1)
        self.release("etcd_version", "3.5.11", 0.05, np.where(on_bad_pool, 0.8, 0.03))
        self.release("etcd_version", "3.5.12", 0.2, np.full(count, rng.uniform(0.05, 0.3)), bad=True)
        self.release("platform_version", "4.11", 0.3, np.full(count, 0.4))
        canaries = self.release("etcd_version", "3.5.13", 0.45, np.full(count, 0.01))
        self.release("platform_version", "4.12", 0.6, np.full(count, rng.uniform(0.05, 0.3)), bad=True)
        self.release("etcd_version", "3.5.14", 0.7, np.full(count, 0.4))
        if canaries:
            self.plant_outlier(canaries[0], faint=False, first=int(0.6 * self.world.windows), hours=72)
        for plant in self.world.plants:
            if plant.label:
                name, value = plant.label
                running = self.world.codes[name][:, ::HOUR] == self.world.values[name].index(value)
                self.rates[running] *= _REGRESSION_FACTOR

    def release(self, name: str, value: str, at: float, chances: NDArray[np.float64], bad: bool = False) -> list[int]:
        """Reaches its clusters one by one, over three days."""
        world, first = self.world, int(at * self.world.windows)
        world.values[name].append(value)
        takers: list[int] = np.flatnonzero(self.rng.random(self.clusters) < chances).tolist()
        for cluster in takers:
            window = first + self.random.randrange(3 * DAY)
            world.codes[name][cluster, window:] = len(world.values[name]) - 1
            add_upgrade(world, self.random, cluster, window)
        if bad:
            world.plants.append(Plant("fleet_regression", "regressions", first, world.windows, label=(name, value)))
        return takers

    def background(self) -> None:
        rng, world = self.rng, self.world
        hours = np.arange(self.days * 24) + 6 * world.codes["region"][:, :1].astype(np.int64)
        daytime = 1 + 0.4 * np.sin(2 * np.pi * hours / 24)
        good_and_bad_days = np.repeat(rng.gamma(4, 1 / 4, (self.clusters, self.days)), 24, 1)
        for cluster, window in self.draw(self.rates * daytime * good_and_bad_days):
            add_incident(world, self.random, cluster, window)
        # Retries that belong to no incident. A few clusters have them all day.
        chatter = rng.lognormal(0, 1.3, (self.clusters, 1)) * np.where(rng.random((self.clusters, 1)) < 0.01, 10, 1)
        for cluster, window in self.draw(0.5 * chatter * daytime):
            world.cell(cluster, window).retries += 1 + int(self.random.lognormvariate(0.5, 1))

    def draw(self, rates: NDArray[np.float64]) -> list[tuple[int, int]]:
        counts = self.rng.poisson(rates / 24)
        clusters, hours = (np.repeat(each, counts[counts > 0]) for each in np.nonzero(counts))
        windows = hours * HOUR + self.rng.integers(HOUR, size=len(hours))
        return list(zip(clusters.tolist(), windows.tolist(), strict=True))

    def plant_outlier(self, cluster: int, faint: bool, first: int | None = None, hours: int | None = None) -> None:
        length = (hours or self.random.randint(12, 24)) * HOUR
        first = first or self.random.randrange(self.world.windows - length)
        last = min(first + length, self.world.windows) - 1
        usual = self.rates[cluster, first // HOUR]
        a_day = self.random.uniform(6, 12) if faint else max(self.random.uniform(24, 48), 10 * usual)
        for _ in range(self.rng.poisson(a_day * (last - first) / DAY)):
            add_incident(self.world, self.random, cluster, self.random.randint(first, last))
        self.world.plants.append(
            Plant("fleet_outlier", "faint outliers" if faint else "outliers", first, last, cluster)
        )

    def plant_shared_cause(self) -> None:
        """Half to all of a pool, zone or region of at least 6 clusters, within five minutes."""
        world, random = self.world, self.random
        name = random.choices(["storage", "zone", "region"], [6, 3, 1])[0]
        codes = world.codes[name][:, 0]
        code = random.choice(np.flatnonzero(np.bincount(codes) >= 6).tolist())
        start, share = random.uniform(0, world.windows - HOUR), random.uniform(0.5, 1)
        members = np.flatnonzero(codes == code).tolist()
        for cluster in random.sample(members, round(share * len(members))):
            cause: Cause = "slow_disk" if name == "storage" else "network"
            add_incident(world, random, cluster, int(start + random.random()), cause)
        label = (name, world.values[name][code])
        world.plants.append(Plant("fleet_shared_cause", "shared causes", int(start), int(start) + 1, label=label))

    def lose_logs(self) -> None:
        """Gaps in single clusters, two outages of a region's shipping, and clusters that are born late."""
        world, random = self.world, self.random
        for _ in range(round(0.15 * self.clusters * self.days)):
            first = random.randrange(world.windows)
            last = first + int(random.lognormvariate(0, 1.2) * HOUR)
            world.observed[random.randrange(self.clusters), first : last + 1] = False
        for _ in range(2):
            first = random.randrange(world.windows)
            world.observed[world.codes["region"][:, 0] == random.randrange(4), first : first + 2 * HOUR] = False
        planted = {plant.cluster: plant.first_window for plant in sorted(world.plants, key=lambda p: -p.first_window)}
        for cluster in random.sample(range(self.clusters), self.clusters // 20):
            world.observed[cluster, : min(random.randrange(world.windows), planted.get(cluster, world.windows))] = False
