import random

from quorumwatch.streams.facts.compression import compress, decompress, original_bytes
from tests.scenario import Scenario
from tests.stream import Stream


def test_any_page_comes_back_as_it_was_whatever_came_first():
    chance = random.Random(1)
    pages = [(f"test.{size % 3}", chance.randbytes(size)) for size in (1, 700_000, 5, 2048, 2049, 70_000)]
    compressed = [(signal, compress(signal, page)) for signal, page in pages]
    assert [(signal, decompress(signal, each)) for signal, each in compressed] == pages
    assert [original_bytes(each) for _, each in compressed] == [len(page) for _, page in pages]


def test_small_pages_of_one_signal_shrink_to_under_half():
    story = Scenario(founded=False)
    for minute in range(50):
        story.retry(-60 * minute)
    rows = Stream().feed(story.lines).wait(1).rows
    pages = [value for key, value in rows.items() if key.startswith("case\npage") and key.endswith("client_retry")]
    assert len(pages) == 50
    assert sum(len(compress("test.retry", page)) for page in pages) < sum(map(len, pages)) / 2
