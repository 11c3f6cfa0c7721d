"""A cluster whose nodes have their own clocks and shippers, watched by workers that lag, restart and fail."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from itertools import permutations
from random import Random
from unittest.mock import patch

from tests.scenario import IDS, START_MS, Scenario
from tests.stream import PagingStream

MINUTE, HOUR, DAY, YEAR = 60, 3600, 86_400, 365 * 86_400
TICK = 15
BEGINS, ENDS = 20 * MINUTE, 35 * MINUTE
# The parts of a step in which an exception is injected.
FAILING = ("refreshed", "summarise", "update_counters", "view_of")


class InjectedError(Exception):
    pass


@dataclass
class World:
    """Times are true seconds from the start. Trouble lasts from `BEGINS` to `ENDS`."""

    trouble: str = "no leader"
    """`no leader` stands until an election, and `errors` is an episode that ends in calm."""
    skews: dict = field(default_factory=dict)
    lags: dict = field(default_factory=dict)
    logs_stop: float = float("inf")
    workers_away: tuple = (0, 0)
    logs_drift: bool = True
    """Whether members report the peers whose clocks are behind their own, as etcd does while it reaches them."""
    record_time: str = "broker"
    """Whose clock stamps the Kafka records: the `broker`'s or the `node`'s."""
    mishaps: float = 0
    """The chance of a crash, and of an exception, at each step."""
    seed: int = 0

    def lines(self, until):
        """Each line with the true time at which it is written."""
        story, timed = Scenario(founded=False), []

        def write(seconds, node, what):
            what(seconds + self.skews.get(node, 0))
            if seconds < self.logs_stop:
                timed.extend((seconds, line) for line in story.lines)
            story.lines.clear()

        for seconds in range(0, until, 5):
            troubled = BEGINS <= seconds < ENDS
            leaderless = troubled and self.trouble == "no leader"
            if seconds == ENDS and self.trouble == "no leader":
                story.term += 1
                write(seconds, "m0", lambda at: story.zap(at, "m0", "{m0} became leader at term 3"))
            for node in IDS:
                if seconds == 0 or (seconds == ENDS and self.trouble == "no leader"):
                    write(seconds + 0.01, node, lambda at, node=node: story.sees(at, node))
                if seconds == BEGINS and leaderless:
                    write(seconds, node, lambda at, node=node: story.lost(at, node))
                elif leaderless:
                    write(seconds, node, lambda at, node=node: story.campaign(at, at + 1, node))
                elif seconds % MINUTE == 0:
                    write(seconds + 1, node, lambda at, node=node: story.routine(at, node))
            if self.logs_drift and seconds % 30 == 0 and not leaderless:
                for node, peer in permutations(IDS, 2):
                    if (by := self.skews.get(node, 0) - self.skews.get(peer, 0)) > 1:
                        write(seconds + 2, node, partial(story.drift, node=node, peer=peer, by_seconds=by))
            if troubled and self.trouble == "errors" and seconds % 20 == 0:
                write(seconds, "m1", lambda at: story.error(at, "m1"))
        return timed

    def run(self, until, watch=lambda seconds, stream: None):
        """Gives the stream at the end. `watch` is called after each tick."""
        chance, stream, in_kafka = Random(self.seed), PagingStream(), defaultdict(list)
        for written, line in self.lines(until):
            in_kafka[int(written + self.lags.get(line.node, 0)) // TICK + 1].append(line)
        unread = 0
        for tick in range(1, until // TICK):
            stream.wall_ms = START_MS + tick * TICK * 1000
            if not self.workers_away[0] <= tick * TICK < self.workers_away[1]:
                # A backlog is read twenty times as fast as it was written.
                fetched, unread = range(unread, min(tick + 1, unread + 20)), min(tick + 1, unread + 20)
                batches = [(each, in_kafka[each]) for each in fetched]
                self._work(stream, batches, unread > tick, chance)
            stream.select()
            watch(tick * TICK, stream)
        return stream

    def _work(self, stream, batches, caught_up, chance):
        self._feed(stream, batches)
        if chance.random() < self.mishaps:
            stream.step(rows_kept=chance.choice([None, chance.randrange(6)]), published=False)
            stream.restart()
            self._feed(stream, batches)
        if chance.random() < self.mishaps:
            with patch(f"quorumwatch.streams.state.cluster.{chance.choice(FAILING)}", side_effect=InjectedError):
                stream.wait(0, caught_up, survives=InjectedError)
        else:
            stream.wait(0, caught_up)

    def _feed(self, stream, batches):
        for tick, lines in batches:
            for node in dict.fromkeys(line.node for line in lines):
                seconds = tick * TICK + (self.skews.get(node, 0) if self.record_time == "node" else 0)
                stream.feed([line for line in lines if line.node == node], START_MS + seconds * 1000)


def random_world(seed):
    chance = Random(seed)
    world = World(chance.choice(["no leader", "errors"]), record_time=chance.choice(["broker", "node"]), seed=seed)
    world.mishaps = chance.choice([0, 0.05])
    skew = chance.choice([-1, 1]) * chance.choice([3, 45, 6 * MINUTE, 20 * MINUTE, HOUR, 8 * HOUR, 400 * DAY, 9 * YEAR])
    nodes = chance.sample(sorted(IDS), chance.choice([1, 1, 2, 3]))
    if chance.random() < 0.7:
        world.skews = dict.fromkeys(nodes, skew)
    else:
        world.lags = dict.fromkeys(nodes, chance.choice([30, 6 * MINUTE, 12 * MINUTE]))
    if world.trouble == "no leader" and chance.random() < 0.4:
        world.logs_stop = BEGINS + chance.choice([1, 5]) * MINUTE
    if chance.random() < 0.4:
        world.workers_away = (BEGINS - chance.choice([2, 8]) * MINUTE, BEGINS + chance.choice([1, 6]) * MINUTE)
    return world
