"""Keep a cluster's pages within its share of a worker's memory."""

from collections import Counter

from quorumwatch.schemas.event import Event
from quorumwatch.streams.facts.page_table import PageTable
from quorumwatch.streams.facts.pages import PAGE_MS, decode_page, encode_page

LARGEST_ROW_BYTES = 700_000  # with its key, well under Kafka's 1 MB
CONTROL_PLANE = ("", "events")  # the names of a cluster's own etcds


def _other_etcds(events: list[Event]) -> set[str]:
    return {event.etcd for event in events}.difference(CONTROL_PLANE)


def _busiest_other_etcd(events: list[Event]) -> set[str]:
    sizes: Counter[str] = Counter()
    for event in events:
        sizes[event.etcd] += len(event.lines) + len(event.text)
    return {etcd for etcd, _ in sizes.most_common(1)}.difference(CONTROL_PLANE)


CROWDS = ((LARGEST_ROW_BYTES // 2, _busiest_other_etcd), (LARGEST_ROW_BYTES * 3 // 4, _other_etcds))
"""Past each size, a page takes no more events of the etcds that its function gives."""


def largest_page_bytes(cluster_bytes: int) -> int:
    return max(LARGEST_ROW_BYTES, cluster_bytes // 4)


def seal_oldest(pages: PageTable, target_bytes: int) -> None:
    """Seals the pages that are mostly identities, oldest first, until the target is met."""
    for key in sorted(pages):
        if pages.total_bytes <= target_bytes:
            return
        page = decode_page(pages[key])
        if page.sealed is None and len(sealed := encode_page(page.as_sealed())) * 2 < len(pages[key]):
            pages.put(key, sealed)


def horizon_that_fits(pages: PageTable, target_bytes: int) -> int:
    """The earliest horizon that leaves no more than the target, or 0 if all fits. The newest minute always stays."""
    bytes_by_minute: Counter[int] = Counter()
    for key in pages:
        bytes_by_minute[key[0]] += pages.size_of(key)
    excess, horizon_ms = pages.total_bytes - target_bytes, 0
    for minute in sorted(bytes_by_minute)[:-1]:
        if excess <= 0:
            break
        excess -= bytes_by_minute[minute]
        horizon_ms = (minute + 1) * PAGE_MS
    return horizon_ms
