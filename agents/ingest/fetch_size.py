"""How many bytes a fetch asks of each log partition."""

FETCH_BYTES = 2**23
_LARGEST_SHARE_BYTES, _SMALLEST_SHARE_BYTES = 2**21, 2**15
_HITS_IN_A_FETCH = 15_000


class FetchSize:
    """Shares a fetch among the partitions that are behind, and keeps it to a limited number of hits.

    A cluster's facts are kept until the slowest partition has been read past them. So in a backlog, memory depends on
    how many hits a fetch holds, and on every partition being in it.
    """

    def __init__(self) -> None:
        self.partition_bytes = 8 * _SMALLEST_SHARE_BYTES
        self._largest_batch_bytes = 0

    def is_full(self, bytes_by_partition: list[int]) -> bool:
        """Whether a fetch came so near its limits that more is likely to be waiting."""
        largest = max(bytes_by_partition, default=0)
        return sum(bytes_by_partition) > FETCH_BYTES / 2 or largest > self.partition_bytes / 2

    def adjust(self, batch_bytes: list[int], hits: int, partitions_behind: int) -> None:
        """Takes the sizes of a fetch's batches and the number of its hits, and sets the size of the next."""
        if not batch_bytes:
            return
        # A broker gives a batch that is over the share only to the first partition of a fetch.
        self._largest_batch_bytes = max(self._largest_batch_bytes, *batch_bytes)
        fetch_bytes = min(FETCH_BYTES, sum(batch_bytes) * _HITS_IN_A_FETCH // hits) if hits else FETCH_BYTES
        share = max(fetch_bytes // max(1, partitions_behind), 2 * self._largest_batch_bytes, _SMALLEST_SHARE_BYTES)
        self.partition_bytes = min(share, _LARGEST_SHARE_BYTES)
