"""Far behind, a worker holds the events of several fetches. Their offsets must wait for them."""

from functools import partial

import pytest

from benchmarks.corpus.records import Shape
from benchmarks.options import Options
from benchmarks.shipping import Feed
from benchmarks.worker import MeasuredWorker
from tests.support import eventually


@pytest.mark.timeout(900)
async def test_a_backlog_is_counted_exactly_through_a_kill_and_a_stop(broker, name, tmp_path):
    options = Options(tmp_path, 1, frozenset(), "lz4", 100)
    feed = Feed(broker, name, Shape(clusters=10, lines_per_hit=5, lines_per_second=1000), options)
    feed.fill_to(900_000)  # after both ends, enough is left for a worker to call it a backlog
    with MeasuredWorker(feed, options, session_timeout_seconds=9) as worker:

        def has_begun():
            assert worker.read().records > 150_000

        def has_gone_on(earlier):
            reading = worker.read()
            if reading.records < earlier.records + 150_000:
                assert reading.counts == feed.corpus.hits.counts, f"stands at {reading.records} records"
            return reading

        for end in (worker.kill, worker.stop):
            await eventually(has_begun)
            assert worker.read().counts != feed.corpus.hits.counts
            end()
            worker.start()
        # Each stretch has its own deadline, so that a worker that is stuck fails and a busy machine does not.
        reading = worker.read()
        while reading.counts != feed.corpus.hits.counts:
            reading = await eventually(partial(has_gone_on, reading))
