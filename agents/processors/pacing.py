"""When work is due. Each class is told the time, in monotonic seconds, and what the work cost."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Pause:
    """A wait after some work: `factor` times what the work cost, within bounds. It caps the work's share of time."""

    factor: float
    longest_seconds: float
    shortest_seconds: float = 0.0

    def after(self, cost_seconds: float) -> float:
        return min(self.longest_seconds, max(self.shortest_seconds, self.factor * cost_seconds))


# Live, an alert must not wait. In a backlog, larger commits are cheaper, and old logs page nobody.
LIVE_COMMIT = Pause(factor=4, longest_seconds=0.2)
BACKLOG_COMMIT = Pause(factor=50, longest_seconds=30)
REPLAY_COMMIT = Pause(factor=100, longest_seconds=180)
# Of events, in all partitions together. Their facts cannot expire until they are committed, so this bounds memory.
MOST_UNCOMMITTED_BYTES = 192 * 2**20
CLUSTER_STEP = Pause(factor=10, longest_seconds=10)
# For lines that can raise no alert by themselves. The more a step costs, as in a long incident, the more share one.
COUNTS_STEP = Pause(factor=300, longest_seconds=30)
# For each of many clusters in lasting trouble, from what a round of them all costs. Ingest needs the rest of the time.
TROUBLED_ROUND = Pause(factor=3, longest_seconds=2)
# How long a step takes clusters in: as long as the last one waited for Kafka, so that slow transactions are shared.
STEP_LENGTH = Pause(factor=1, longest_seconds=0.5, shortest_seconds=0.1)
FLEET_STEP = Pause(factor=50, longest_seconds=60, shortest_seconds=2)
_COUNTS_SECONDS = 3.0  # lines that can raise no alert wait this long, so that many share one step
_TURN_SECONDS = 10.0


class Interval:
    """A timer for work that is done at most once in a period."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._next = seconds, float("-inf")

    def take(self, now: float) -> bool:
        """Whether the work is due. If so, the next period starts."""
        if now < self._next:
            return False
        self._next = now + self._seconds
        return True


class Turns:
    """When each of a worker's clusters in trouble was last stepped, so that new trouble goes before what is known."""

    def __init__(self) -> None:
        self._last: dict[str, float] = {}
        self._repeated: set[str] = set()

    def last(self, cluster: str) -> float:
        return self._last.get(cluster, float("-inf"))

    def take(self, cluster: str, now: float) -> int:
        """Note a step. Returns how many clusters keep needing steps, or 0 if this one is not among them."""
        while self._last and now - self._last[oldest := next(iter(self._last))] > _TURN_SECONDS:
            del self._last[oldest]
            self._repeated.discard(oldest)
        if self._last.pop(cluster, None) is not None:
            self._repeated.add(cluster)
        self._last[cluster] = now
        return len(self._repeated) if cluster in self._repeated else 0


class ClusterPacing:
    """Decides which clusters of a partition are evaluated in a commit, so that a storm cannot starve the rest."""

    def __init__(self) -> None:
        self.with_counts = False
        self._counts = Interval(_COUNTS_SECONDS)
        self._paused_until: dict[str, float] = {}
        self._counts_wait_until: dict[str, float] = {}
        self._began = self._judged_at = self._settled_at = float("-inf")

    def begin(self, now: float, everything: bool) -> None:
        """Start a commit. `with_counts` then says whether news that only changes counts is evaluated in it."""
        # With several storms, some cluster always waits. Now and then none does, so that offsets move.
        everything = everything or now - self._settled_at > COUNTS_STEP.longest_seconds
        unpaused = everything or now - self._judged_at > CLUSTER_STEP.longest_seconds
        self._paused_until = {} if unpaused else _unexpired(self._paused_until, now)
        self._counts_wait_until = {} if everything else _unexpired(self._counts_wait_until, now)
        self.with_counts = self._counts.take(now) or unpaused
        self._began = now

    def is_paused(self, cluster: str, now: float) -> bool:
        return self._paused_until.get(cluster, now) > now

    def counts_wait(self, cluster: str) -> bool:
        """Whether this commit leaves the cluster's counts for a later one, even if it is `with_counts`."""
        return cluster in self._counts_wait_until

    def stepped(self, cluster: str, now: float, cost_seconds: float, rivals: int = 0) -> None:
        """`rivals` is how many clusters take turns with this one."""
        pause = max(CLUSTER_STEP.after(cost_seconds), TROUBLED_ROUND.after(rivals * cost_seconds))
        self._paused_until[cluster] = now + pause
        if (wait := COUNTS_STEP.after(cost_seconds)) > _COUNTS_SECONDS:
            self._counts_wait_until[cluster] = now + wait

    def judged(self, is_settled: bool) -> None:
        """Note that this commit left nothing unstored but counts that wait. If it `is_settled`, none do."""
        self._judged_at = self._began
        if is_settled:
            self._settled_at = self._began


def _unexpired(ends: dict[str, float], now: float) -> dict[str, float]:
    return {name: end for name, end in ends.items() if end > now}
