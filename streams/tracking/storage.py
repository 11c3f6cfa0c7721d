"""A cluster's state as rows: a head, the last step that was published, and a row for each page, window and alert."""

import msgspec
from msgspec import Struct, field

from quorumwatch.streams.errors import InputError
from quorumwatch.streams.facts.cluster import ClusterFacts, Outline
from quorumwatch.streams.facts.pages import page_key
from quorumwatch.streams.tracking.ledger import AlertEntry, Ledger, WindowEntry
from quorumwatch.streams.tracking.progress import LogClock
from quorumwatch.streams.tracking.rows import SEPARATOR, Rows, stamped

_encode = msgspec.msgpack.Encoder().encode
_decode_window = msgspec.msgpack.Decoder(WindowEntry).decode
_decode_alert = msgspec.msgpack.Decoder(AlertEntry).decode


class Head(Struct):
    """A cluster's first row. `retired` sums the expired windows, and `counters` never falls."""

    window_seconds: int
    first_wall_ms: int
    outline: Outline = field(default_factory=Outline)
    clock: LogClock = field(default_factory=LogClock)
    revision_floor: int = 0
    labels_digest: bytes = b""
    retired: dict[str, int] = {}
    counters: dict[str, int] = {}
    fleet_links: dict[str, str] = {}


def _key(*parts: str | int) -> str:
    return SEPARATOR.join(map(str, parts))


def confirmation(cluster: str, step: int) -> Rows:
    return {_key(cluster, "confirmed"): stamped(_encode(step))}


def last_rows(cluster: str) -> Rows:
    """Deletes what is left of a cluster that has no pages, windows or alerts."""
    return dict.fromkeys((_key(cluster, "confirmed"), _key(cluster, "head")))


def restore(rows: dict[str, bytes], fresh: Head, facts: ClusterFacts, ledger: Ledger) -> Head:
    """Fill the facts and the ledger from rows, given by the rest of their key. A crash may have left no head."""
    head = msgspec.msgpack.decode(rows["head"], type=Head) if "head" in rows else fresh
    if head.window_seconds != fresh.window_seconds:
        raise InputError(
            f"the stored state has windows of {head.window_seconds} s; set window_seconds back,"
            " or start afresh under another topics.prefix"
        )
    facts.outline = head.outline
    for key, value in rows.items():
        kind, _, rest = key.partition(SEPARATOR)
        if kind == "page":
            minute, _, signal = rest.partition(SEPARATOR)
            facts.restore_page(page_key(int(minute), signal), value)
        elif kind == "window":
            ledger.windows[int(rest)] = _decode_window(value)
        elif kind == "alert":
            ledger.alerts[rest] = _decode_alert(value)
    ledger.floor = head.revision_floor
    ledger.doubt(msgspec.msgpack.decode(rows["confirmed"], type=int) if "confirmed" in rows else 0)
    return head


def alert_rows(owner: str, ledger: Ledger) -> Rows:
    changed, ledger.changed_alerts = ledger.changed_alerts, set()
    return {_key(owner, "alert", id_): _encode(ledger.alerts[id_]) if id_ in ledger.alerts else None for id_ in changed}


def changed_rows(cluster: str, head: Head, facts: ClusterFacts, ledger: Ledger, with_head: bool) -> Rows:
    """New rows, then the head, then deletions: whichever part a crash cuts off, what is stored makes sense."""
    rows = {_key(cluster, "page", *key): facts.pages.get(key) for key in facts.changed}
    for index in ledger.changed_windows:
        rows[_key(cluster, "window", index)] = _encode(ledger.windows[index]) if index in ledger.windows else None
    rows |= alert_rows(cluster, ledger)
    facts.changed, ledger.changed_windows = set(), set()
    ordered: Rows = {key: stamped(value) for key, value in rows.items() if value is not None}
    if rows or with_head:
        ordered[_key(cluster, "head")] = stamped(_encode(head))
    return ordered | {key: None for key, value in rows.items() if value is None}
