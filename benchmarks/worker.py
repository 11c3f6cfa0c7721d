"""`quorumwatch run` with its default settings, read through `/metrics`."""

import re
import time
from collections import Counter

from benchmarks.consuming import Reading
from benchmarks.corpus.hits import COUNTED
from benchmarks.options import Options
from benchmarks.shipping import Feed
from benchmarks.usage import cpu_seconds, runnable_seconds
from harness.web import fetch
from harness.worker import Worker

_RECORDS = re.compile(r"^quorumwatch_records_total (\S+)", re.MULTILINE)
_COUNTER = re.compile(rf'^quorumwatch_({"|".join(COUNTED)})_total{{cluster="([^"]+)"}} (\S+)', re.MULTILINE)
_IDLE_SHARE = 0.25
_LOOK_SECONDS = 0.5
SCRAPE_SECONDS = 10


class MeasuredWorker(Worker):
    def __init__(self, feed: Feed, options: Options, **kafka: object) -> None:
        """`kafka` adds to that section of the settings. The topic's name is also the prefix of the worker's own."""
        topics = {"logs": [feed.topic], "prefix": feed.topic}
        super().__init__(
            options.folder / feed.topic, {"kafka": {"brokers": [feed.bootstrap], **kafka}, "topics": topics}
        )

    def read(self) -> Reading:
        text = fetch(f"{self.url}/metrics", timeout_seconds=120).decode()
        cpu, at = cpu_seconds(self.process.pid), time.monotonic()
        counts = Counter({(cluster, name): int(float(value)) for name, cluster, value in _COUNTER.findall(text)})
        return Reading(int(float(_RECORDS.findall(text)[0])), +counts, cpu, at)

    def read_at_lull(self, interval_seconds: float = SCRAPE_SECONDS) -> Reading:
        """A scrape costs the worker CPU, so wait until it is nearly idle, or for a usual interval between scrapes."""
        deadline, busy = time.monotonic() + interval_seconds, runnable_seconds(self.process.pid)
        while time.monotonic() < deadline:
            time.sleep(_LOOK_SECONDS)
            before, busy = busy, runnable_seconds(self.process.pid)
            if busy - before < _IDLE_SHARE * _LOOK_SECONDS:
                break
        return self.read()
