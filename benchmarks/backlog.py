"""A worker's memory on its first start, when the log topics hold days of history. At full size it runs for long."""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.history import History, holding
from benchmarks.options import Options
from benchmarks.shipping import Feed
from benchmarks.tables import machine, print_table, progress
from benchmarks.usage import MIB, peak_resident_bytes
from benchmarks.worker import MeasuredWorker
from harness.errors import HarnessError
from harness.kafka import KafkaBroker

_SCRAPE_SECONDS = 60  # Prometheus's default
# Once it has caught up, a worker raises the clusters' alerts and judges the fleet. Both take memory.
_MINUTES_AFTER = 5


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.backlog", description=__doc__)
    parser.add_argument("--clusters", type=int, default=1000, help="(default: 1000)")
    parser.add_argument("--days", type=int, default=7, help="(default: 7)")
    arguments = parser.parse_args()
    history = History(arguments.clusters, arguments.days * 24 * 60)
    print(machine(), end="\n\n")
    with TemporaryDirectory(prefix="quorumwatch-benchmark-") as folder:
        options = Options(Path(folder), 1, frozenset(), "lz4", 100)
        with (
            KafkaBroker(options.folder / "broker", fast_jvm=True) as broker,
            holding(broker, history, options, _SCRAPE_SECONDS) as (worker, feed, cost),
        ):
            progress(f"Caught up, at a peak of {cost.peak_bytes / MIB:.0f} MiB")
            _keep_scraping(worker, feed)
            final_peak_bytes = peak_resident_bytes(worker.process.pid)
            print_table(
                f"A first start on {arguments.days} days of {history.clusters:,} clusters",
                f"One worker reads {history.lines:,} hits until its counts equal the corpus's. Memory is RSS.",
                ("Figure", "Measured"),
                [
                    ("Memory with no clusters", f"{cost.idle_bytes / MIB:.0f} MiB"),
                    ("Peak memory while reading", f"{cost.peak_bytes / MIB:.0f} MiB"),
                    (f"Peak memory {_MINUTES_AFTER} minutes later", f"{final_peak_bytes / MIB:.0f} MiB"),
                    ("CPU to read it", f"{cost.cpu_seconds:.0f} s"),
                ],
            )


def _keep_scraping(worker: MeasuredWorker, feed: Feed) -> None:
    for _ in range(_MINUTES_AFTER * 60 // _SCRAPE_SECONDS):
        time.sleep(_SCRAPE_SECONDS)
        if worker.read().counts != feed.corpus.hits.counts:
            raise HarnessError("wrong output: the counts changed after the backlog was read")


if __name__ == "__main__":
    main()
