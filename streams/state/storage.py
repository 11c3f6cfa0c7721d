"""A cluster's stored state, and its rows: a head, the last confirmed step, its facts, and what was published."""

import dataclasses

import msgspec
from msgspec import Struct, field

from quorumwatch.streams.errors import InputError
from quorumwatch.streams.facts.meta import ClusterMeta
from quorumwatch.streams.facts.remnants import decode_remnants, encode_remnants
from quorumwatch.streams.facts.store import FactStore
from quorumwatch.streams.state.cluster_clock import ClusterClock
from quorumwatch.streams.state.page_rows import PageRows
from quorumwatch.streams.state.revisions import AlertEntry, PublishedRevisions, WindowEntry
from quorumwatch.streams.state.rows import SEPARATOR, Rows, row_key, with_version

_encode = msgspec.msgpack.Encoder().encode
_decode_window = msgspec.msgpack.Decoder(WindowEntry).decode
_decode_alert = msgspec.msgpack.Decoder(AlertEntry).decode


class HeadRow(Struct):
    """The row that holds all of a cluster's small state. It is stored by field name."""

    window_seconds: int
    first_wall_ms: int
    meta: ClusterMeta = field(default_factory=ClusterMeta, name="outline")
    clock: ClusterClock = field(default_factory=ClusterClock)
    revision_floor: int = 0
    context_digest: bytes = field(default=b"", name="labels_digest")
    """Of what every summary depends on, such as labels and members' names. When it changes, all are made again."""
    counters: dict[str, int] = {}
    """The exported counters, which never fall."""
    retired: dict[str, int] = {}
    """The part of each counter that comes from expired windows."""
    fleet_links: dict[str, str] = {}
    """For an incident's id, the fleet alert that explains it."""
    first_line_ms: int | None = None


@dataclasses.dataclass(slots=True)
class ClusterState:
    """All that is stored about one cluster. Its parts note their own changes, but for the head: set `head_changed`."""

    name: str
    head: HeadRow
    facts: FactStore
    revisions: PublishedRevisions
    head_changed: bool = False
    page_rows: PageRows = dataclasses.field(default_factory=PageRows)

    def load(self, rows: dict[str, bytes]) -> None:
        """Takes the cluster's rows, keyed without its name. A crash may have left no head."""
        if "head" in rows:
            self._load_head(msgspec.msgpack.decode(rows["head"], type=HeadRow))
        self.page_rows.load(rows, self.facts)
        for key, value in rows.items():
            kind, _, rest = key.partition(SEPARATOR)
            if kind == "remnants":
                self.facts.remnants = decode_remnants(value)
            elif kind == "checkpoint":
                self.facts.checkpoint.load(value, self.head.meta.horizon_ms)
            elif kind == "series":
                day, _, signal = rest.partition(SEPARATOR)
                self.facts.series.rows[int(day), signal] = value
            elif kind == "window":
                self.revisions.windows[int(rest)] = _decode_window(value)
            elif kind == "alert":
                self.revisions.alerts[rest] = _decode_alert(value)
        confirmed_step = msgspec.msgpack.decode(rows["confirmed"], type=int) if "confirmed" in rows else 0
        self.revisions.mark_unconfirmed(confirmed_step)
        # A crash may have left windows that the head has already added to the counters, or remnants ahead of the head.
        self.revisions.drop_windows_before(self.head.meta.horizon_ms, self.head.window_seconds * 1000)
        self.facts.expire(self.facts.remnants)

    def take_changed_rows(self) -> Rows:
        """New rows, then the head, then deletions: whichever part a crash cuts off, what is stored makes sense."""
        name, facts, revisions = self.name, self.facts, self.revisions
        rows = self.page_rows.take_changed(name, facts.pages)
        rows |= facts.checkpoint.take_row(row_key(name, "checkpoint"), facts.meta.horizon_ms)
        if facts.remnants_changed:
            rows[row_key(name, "remnants")] = None if facts.remnants.is_empty else encode_remnants(facts.remnants)
        rows |= {row_key(name, "series", *key): facts.series.rows.get(key) for key in facts.series.changed}
        for index in revisions.changed_windows:
            entry = revisions.windows.get(index)
            rows[row_key(name, "window", index)] = _encode(entry) if entry else None
        rows |= take_alert_rows(name, revisions)
        ordered: Rows = {key: with_version(value) for key, value in rows.items() if value is not None}
        if rows or self.head_changed:
            ordered[row_key(name, "head")] = with_version(_encode(self.head))
        facts.series.changed, facts.remnants_changed = set(), False
        revisions.changed_windows, self.head_changed = set(), False
        return ordered | {key: None for key, value in rows.items() if value is None}

    def confirmation_row(self, step: int) -> Rows:
        """The row which says that a step's output was published."""
        return {row_key(self.name, "confirmed"): with_version(_encode(step))}

    def final_deletions(self) -> Rows:
        """Deletes what is left of a cluster that has no pages, windows or alerts."""
        return dict.fromkeys((row_key(self.name, "confirmed"), row_key(self.name, "head")))

    def _load_head(self, head: HeadRow) -> None:
        if head.window_seconds != self.head.window_seconds:
            raise InputError(
                f"the stored state has windows of {head.window_seconds} s; set window_seconds back,"
                " or start afresh under another topics.prefix"
            )
        self.head, self.facts.meta = head, head.meta
        self.revisions.floor = max(self.revisions.floor, head.revision_floor)


def take_alert_rows(owner: str, revisions: PublishedRevisions) -> Rows:
    """The rows of the alerts that changed since the last call, without their version.

    Withdrawn ones come last, so that no crash can come between an alert's end and the row that has its first id.
    """
    changed = {id_: revisions.alerts.get(id_) for id_ in revisions.changed_alerts}
    revisions.changed_alerts = set()
    ordered = sorted(changed.items(), key=lambda item: item[1] is None or item[1].withdrawn)
    return {row_key(owner, "alert", id_): _encode(entry) if entry else None for id_, entry in ordered}
