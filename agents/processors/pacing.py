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
# Lines that can raise no alert wait for a round of their partition's clusters. A costlier one takes more lines.
COUNTS_ROUND = Pause(factor=60, longest_seconds=30, shortest_seconds=3)
# For each of many clusters in lasting trouble, from what a round of them all costs. Ingest needs the rest of the time.
TROUBLED_ROUND = Pause(factor=3, longest_seconds=2)
# How long a step takes clusters in: as long as the last one waited for Kafka, so that slow transactions are shared.
STEP_LENGTH = Pause(factor=1, longest_seconds=0.5, shortest_seconds=0.1)
FLEET_STEP = Pause(factor=50, longest_seconds=60, shortest_seconds=2)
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
        self.with_counts = self.is_overdue = False
        self._paused_until: dict[str, float] = {}
        self._began = self._judged_at = self._settled_at = self._counted_at = float("-inf")
        self._counting_seconds = 0.0

    def begin(self, now: float, everything: bool) -> None:
        """Start a commit. `with_counts` then says whether news that only changes counts is evaluated in it.

        With several storms, some cluster is always paused. A commit that `is_overdue` pauses none, so that the fleet's
        clock moves. Less often one takes everything, so that offsets move.
        """
        everything = everything or now - self._settled_at > COUNTS_ROUND.longest_seconds
        self.is_overdue = everything or now - self._judged_at > CLUSTER_STEP.longest_seconds
        self._paused_until = {
            name: end for name, end in self._paused_until.items() if end > now and not self.is_overdue
        }
        self.with_counts = everything or now - self._counted_at >= COUNTS_ROUND.after(self._counting_seconds)
        if self.with_counts:
            self._counted_at, self._counting_seconds = now, 0.0
        self._began = now

    def is_paused(self, cluster: str, now: float) -> bool:
        return self._paused_until.get(cluster, now) > now

    def stepped(self, cluster: str, now: float, cost_seconds: float, rivals: int = 0, is_live: bool = True) -> None:
        """`rivals` is how many clusters take turns with this one. Old logs' commits are far apart in any case."""
        pause = max(CLUSTER_STEP.after(cost_seconds), TROUBLED_ROUND.after(rivals * cost_seconds))
        self._paused_until[cluster] = now + pause
        if self.with_counts and is_live:
            self._counting_seconds += cost_seconds

    def judged(self, is_settled: bool) -> None:
        """Note that this commit left nothing unstored but counts or, if it `is_settled`, nothing at all."""
        self._judged_at = self._began
        if is_settled:
            self._settled_at = self._began
