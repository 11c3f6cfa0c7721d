"""A worker that holds a fleet's history: its memory, how that grows, and its recovery after a kill."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

from benchmarks.consuming import Reading, until_counted
from benchmarks.corpus.records import Shape
from benchmarks.options import Options
from benchmarks.shipping import Feed
from benchmarks.tables import print_table, progress
from benchmarks.usage import MIB, peak_resident_bytes, resident_bytes
from benchmarks.worker import SCRAPE_SECONDS, MeasuredWorker
from harness.errors import HarnessError
from harness.kafka import KafkaBroker
from quorumwatch.schemas.settings import Settings

_RETENTION_MINUTES = Settings().retention_seconds // 60
_PATIENCE_SECONDS = 180


@dataclass(frozen=True)
class History:
    """Hits only, since a line that the screen drops leaves no state. Two a minute is 2,880 a day."""

    clusters: int
    minutes: int
    hits_per_minute: int = 2

    @property
    def lines(self) -> int:
        return self.clusters * self.minutes * self.hits_per_minute


class Cost(NamedTuple):
    cpu_seconds: float
    idle_bytes: int
    held_bytes: int
    peak_bytes: int


@contextmanager
def holding(
    broker: KafkaBroker, history: History, options: Options, scrape_seconds: float = SCRAPE_SECONDS
) -> Iterator[tuple[MeasuredWorker, Feed, Cost]]:
    """A new worker that has counted all of a history which ends now."""
    progress(f"{history}: {history.lines:,} hits")
    shape = Shape(history.clusters, 1, history.hits_per_minute / 60, int((time.time() - history.minutes * 60) * 1000))
    feed = Feed(broker, f"history-{time.time_ns()}", shape, options)
    with MeasuredWorker(feed, options) as worker:
        pid = worker.process.pid
        idle, idle_bytes = worker.read_at_lull(), resident_bytes(pid)
        feed.fill_to(history.lines)
        done = until_counted(worker.process, lambda: worker.read_at_lull(scrape_seconds), feed.corpus)
        cpu_seconds = done.cpu_seconds - idle.cpu_seconds
        yield worker, feed, Cost(cpu_seconds, idle_bytes, resident_bytes(pid), peak_resident_bytes(pid))


def full_fleet(broker: KafkaBroker, options: Options) -> None:
    history = History(options.scaled(1000), _RETENTION_MINUTES)
    with holding(broker, history, options) as (worker, feed, cost):
        progress("Killing the worker")
        killed_at = time.monotonic()
        worker.kill()
        worker.launch()
        recovered = _recovered(worker, feed)
        seconds, peak_bytes = recovered.at - killed_at, peak_resident_bytes(worker.process.pid)
    print_table(
        f"One worker with {history.clusters:,} clusters",
        f"Each cluster holds {history.minutes / 60:g} hours of history at {history.hits_per_minute} hits a minute:"
        f" {history.lines:,} hits, read as a backlog. Memory is RSS. Recovery is from SIGKILL until a worker that is"
        " started at once, with the default session timeout and no local state, exports every cluster's counts again.",
        ("Figure", "Measured"),
        [
            ("Memory with no clusters", _mib(cost.idle_bytes)),
            _memory_row("Memory holding the history", cost.held_bytes),
            _memory_row("Peak memory while reading it", cost.peak_bytes),
            ("CPU to read it", f"{cost.cpu_seconds:.1f} s"),
            ("Recovery", f"{seconds:.1f} s"),
            ("CPU to recover", f"{recovered.cpu_seconds:.1f} s"),
            _memory_row("Peak memory while recovering", peak_bytes),
        ],
    )


def _recovered(worker: MeasuredWorker, feed: Feed) -> Reading:
    worker.process.wait_until(lambda: worker.ready, _PATIENCE_SECONDS)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while (reading := worker.read()).counts != feed.corpus.hits.counts:
        if reading.at > deadline:
            raise HarnessError(
                f"wrong output: the counts were not back {_PATIENCE_SECONDS} s after the worker was ready"
            )
        time.sleep(1)
    return reading


def growth(broker: KafkaBroker, options: Options) -> None:
    base = History(options.scaled(100), _RETENTION_MINUTES // 10)
    cases = {
        "Base": base,
        "10x the clusters": replace(base, clusters=base.clusters * 10),
        "10x the lines": replace(base, hits_per_minute=base.hits_per_minute * 10),
        "10x the history": replace(base, minutes=base.minutes * 10),
    }
    rows, first = [], None
    for title, history in cases.items():
        with holding(broker, history, options) as (_, _, cost):
            cpu, memory = cost.cpu_seconds, cost.held_bytes - cost.idle_bytes
        first = first or (cpu, memory)
        cpu_ratio, memory_ratio = cpu / first[0], memory / first[1]
        rows.append(
            [
                title,
                *(f"{each:,}" for each in (history.clusters, history.minutes, history.lines)),
                f"{cpu:.1f} s ({cpu_ratio:.1f}x)",
                f"{_mib(memory)} ({memory_ratio:.1f}x)",
            ]
        )
    print_table(
        "Ten times as much",
        "A new worker for each row. CPU and RSS are what it adds from idle until its counts equal the corpus's.",
        ("Case", "Clusters", "Minutes", "Hits", "CPU", "Memory"),
        rows,
    )


def _mib(size_bytes: int) -> str:
    return f"{size_bytes / MIB:.0f} MiB"


def _memory_row(title: str, size_bytes: int) -> tuple[str, str]:
    return title, _mib(size_bytes)
