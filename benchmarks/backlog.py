"""A worker's memory on its first start, when the log topics hold days of history. At full size it runs for long."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.history import History, holding
from benchmarks.options import Options
from benchmarks.tables import machine, print_table
from benchmarks.usage import MIB
from harness.kafka import KafkaBroker

_SCRAPE_SECONDS = 60  # Prometheus's default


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
            holding(broker, history, options, _SCRAPE_SECONDS) as (_, _, cost),
        ):
            print_table(
                f"A first start on {arguments.days} days of {history.clusters:,} clusters",
                f"One worker reads {history.lines:,} hits until its counts equal the corpus's. Memory is RSS.",
                ("Figure", "Measured"),
                [
                    ("Memory with no clusters", f"{cost.idle_bytes / MIB:.0f} MiB"),
                    ("Peak memory", f"{cost.peak_bytes / MIB:.0f} MiB"),
                    ("CPU", f"{cost.cpu_seconds:.0f} s"),
                ],
            )


if __name__ == "__main__":
    main()
