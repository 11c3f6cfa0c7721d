import pytest

from quorumwatch.agents.ingest.fetch_size import FetchSize

KIB, MIB = 2**10, 2**20


@pytest.mark.parametrize(
    ("hits", "partitions_behind", "expected"),
    [
        pytest.param(0, 0, 2 * MIB, id="caught up"),
        pytest.param(100, 1, 2 * MIB, id="one busy partition"),
        pytest.param(100, 64, 128 * KIB, id="every partition fits in the fetch"),
        pytest.param(15_000, 8, 128 * KIB, id="nothing but hits"),
        pytest.param(15_000, 500, 32 * KIB, id="the smallest share"),
    ],
)
def test_the_share_of_a_partition_after_a_fetch_of_one_mebibyte(hits, partitions_behind, expected):
    size = FetchSize()
    size.adjust([8 * KIB] * 128, hits, partitions_behind)
    assert size.partition_bytes == expected


def test_the_share_always_holds_the_largest_batch_that_was_ever_seen():
    size = FetchSize()
    size.adjust([900 * KIB], 15_000, 64)
    size.adjust([KIB], 15_000, 64)
    size.adjust([], 0, 64)
    assert size.partition_bytes >= 900 * KIB


@pytest.mark.parametrize(
    ("sizes", "expected"), [([], False), ([100 * KIB] * 6, False), ([200 * KIB], True), ([100 * KIB] * 50, True)]
)
def test_a_fetch_is_full_past_half_of_its_own_limit_or_a_partitions(sizes, expected):
    assert FetchSize().is_full(sizes) == expected
