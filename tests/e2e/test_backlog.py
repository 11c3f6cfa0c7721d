"""Far behind, a worker holds the events of several fetches. Their offsets must wait for them."""

from benchmarks.corpus.records import Shape
from benchmarks.options import Options
from benchmarks.shipping import Feed
from benchmarks.worker import MeasuredWorker
from tests.support import eventually


async def test_a_backlog_is_counted_exactly_through_a_kill_and_a_stop(broker, name, tmp_path):
    options = Options(tmp_path, 1, frozenset(), "lz4", 100)
    feed = Feed(broker, name, Shape(clusters=10, lines_per_hit=5, lines_per_second=1000), options)
    feed.fill_to(1_500_000)
    with MeasuredWorker(feed, options, session_timeout_seconds=9) as worker:

        def has_begun():
            assert worker.read().records > 150_000

        def has_counted():
            assert worker.read().counts == feed.corpus.hits.counts

        for end in (worker.kill, worker.stop):
            await eventually(has_begun)
            assert worker.read().counts != feed.corpus.hits.counts
            end()
            worker.start()
        await eventually(has_counted, 180)
