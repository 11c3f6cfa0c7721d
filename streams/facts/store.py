"""The store of one cluster's facts."""

from collections.abc import Iterable, Mapping
from copy import copy, deepcopy
from itertools import chain

from msgspec import structs

from quorumwatch.schemas.event import ClusterUpdate, Event
from quorumwatch.schemas.settings import Settings
from quorumwatch.streams.facts import budget, liveness
from quorumwatch.streams.facts.checkpoint import OPEN_MINUTES, Checkpoint
from quorumwatch.streams.facts.chunks import PageKey, page_key
from quorumwatch.streams.facts.digest import BULK_WORK, Digest
from quorumwatch.streams.facts.index import Fact, FactIndex, in_order
from quorumwatch.streams.facts.labels import TimedLabels, merge_labels
from quorumwatch.streams.facts.meta import ClusterMeta
from quorumwatch.streams.facts.page_table import PageTable
from quorumwatch.streams.facts.pages import PAGE_MS, Page, decode_page, encode_page, lines_in
from quorumwatch.streams.facts.remnants import Remnants, kept_whole, last_of_each_sort
from quorumwatch.streams.facts.repeats import optional_signals
from quorumwatch.streams.facts.series import SeriesTable
from quorumwatch.streams.signals.size import DB_SIZE
from quorumwatch.streams.signals.spec import SignalSpec

_MOST_CARRIED = 200
_MOST_CLIENTS = 20
_STORM_PAGE_BYTES, _MOST_WAITING_EVENTS, _MOST_WAITING_LINES = 2**15, 200, 20_000
_MOST_NEW_PAGES = 100  # a backlog's are packed as they come, since its steps are far apart
_RESERVED_NODES = 1000  # past `limits.nodes`. Half of them are the control plane's alone
_MEMBERS_OF_AN_ETCD, _MEMBERS_PAST_THE_LIMIT = 30, 9


class FactStore:
    """One cluster's pages, series and metadata. The same updates, in any order and however often, give the same facts.

    That holds up to the limits, the horizon and, if `bounded`, the size of the state. Past them, counts are estimated,
    or lines are refused and counted in `meta.dropped`. `touched` pages were offered lines, even if they took none.
    """

    def __init__(self, signals: Mapping[str, SignalSpec], settings: Settings, bounded: bool = False) -> None:
        self.meta = ClusterMeta()
        self.pages = PageTable()
        self.series = SeriesTable(signals, bounded)
        self.touched: set[PageKey] = set()
        self.remnants = Remnants()
        """Facts from before the horizon: in files all of them, and on a worker what open alerts still rest on."""
        self.remnants_changed = False
        self.window_ms = settings.window_seconds * 1000
        self._signals = signals
        self._most_nodes = settings.limits.nodes
        self._other_nodes: dict[str, int] = {}
        self._members: dict[str, dict[str, int]] = {}
        self._most_bytes = settings.limits.cluster_state_bytes if bounded else None
        self._sealed_to_bytes = 0
        self._waiting: dict[PageKey, list[Event]] = {}
        self._bulk = {name for name, signal in signals.items() if signal.is_bulk}
        self._optional = optional_signals(settings) if bounded else frozenset()
        self._left_loose = 0
        self.checkpoint = Checkpoint(self._optional)
        self.uses_checkpoint = bounded

    def add(self, update: ClusterUpdate) -> None:
        for node, at_ms in update.heard.items():
            liveness.note_heard(self.meta, node, at_ms)
        self.add_labels(update.labels)
        if update.clients:
            self.meta.clients = sorted({*self.meta.clients, *update.clients})[:_MOST_CLIENTS]
        for program in update.clients_ms.keys() & self.meta.clients:
            liveness.widen(self.meta.clients_ms, program, *update.clients_ms[program])
        self.series.add(update.events, self.meta.horizon_ms)
        by_page: dict[PageKey, list[Event]] = {}
        for event in filter(self._admit, update.events):
            start_ms = event.at_ms - event.at_ms % self.window_ms if event.signal in self._bulk else event.at_ms
            by_page.setdefault(page_key(start_ms // PAGE_MS, event.signal), []).append(event)
        self.touched.update(by_page)
        for key, events in by_page.items():
            self._waiting.setdefault(key, []).extend(events)
        for key in [key for key in self._waiting if not self._may_wait(key)]:
            self._extend(key, self._waiting.pop(key))
        if self._most_bytes is not None:
            liveness.trim_heard(self.meta)
            self._shrink(self._most_bytes)
            if len(self.pages.loose) > self._left_loose + _MOST_NEW_PAGES:
                self._pack()

    def _may_wait(self, key: PageKey) -> bool:
        """Merging costs as much as the page is large, so a page that keeps growing takes several updates at once."""
        events = self._waiting[key]
        if self._most_bytes is None or len(events) > _MOST_WAITING_EVENTS or lines_in(events) > _MOST_WAITING_LINES:
            return False
        is_growing = key in self.pages.changed and self._last_minute(key) >= self._settled_minute()
        return is_growing or self.pages.length_of(key) > _STORM_PAGE_BYTES

    def take_in_waiting(self) -> None:
        """Merges the events that wait for their page. Call it before a `bounded` store is read."""
        self._merge_waiting()
        if self._most_bytes is not None:
            self._shrink(self._most_bytes)

    def add_labels(self, labels: TimedLabels) -> None:
        merge_labels(self.meta.labels, labels)

    def restore_page(self, key: PageKey, stored: bytes, additions: list[bytes]) -> None:
        """Takes a stored page and what was added to it."""
        if additions:
            events = [event for each in additions for event in decode_page(each).events]
            stored = encode_page(decode_page(stored).extended(events, self._resolution_ms(key[1])))
        self.pages.put(key, stored)

    @property
    def clients(self) -> list[str]:
        """The programs that use etcd and of which any line was seen."""
        return self.meta.clients

    @property
    def latest_ms(self) -> int | None:
        """The newest log time that can be trusted."""
        return liveness.latest_trusted_ms(self.meta)

    @property
    def evidence_changed(self) -> bool:
        """Whether anything that detectors read has changed since the pages were last stored."""
        signals = (self._signals.get(name) for _, name in chain(self.pages.changed, self._waiting))
        return bool(self.series.changed) or not all(signal and signal.count_only for signal in signals)

    def is_estimated(self, start_ms: int, end_ms: int) -> bool:
        """Whether a count of lines in that span is an estimate."""
        start_ms -= start_ms % self.window_ms
        return any(start_ms <= minute * PAGE_MS <= end_ms for minute in self.meta.estimated)

    @property
    def whole_since_ms(self) -> int:
        """An alert that began at this time or later can be found in full."""
        return self.remnants.whole_since_ms or self.meta.horizon_ms

    def free_decoded(self, is_busy: bool) -> None:
        """Packs the old pages, and frees what was decoded. A busy cluster keeps what every step reads."""
        minute = self.checkpoint.minute

        def is_always_read(key: PageKey) -> bool:
            return key[1] == DB_SIZE.name or (key[0] >= minute and key[1] not in self._bulk)

        self._pack()
        self.pages.keep_decoded(is_always_read if is_busy else None)
        if not is_busy:
            self.checkpoint.free_decoded()

    def _pack(self) -> None:
        self.pages.pack(self._settled_minute() - self.window_ms // PAGE_MS)
        self._left_loose = len(self.pages.loose)

    def _settled_minute(self) -> int:
        return (self.latest_ms or 0) // PAGE_MS - OPEN_MINUTES

    def _last_minute(self, key: PageKey) -> int:
        return key[0] + self.window_ms // PAGE_MS - 1 if key[1] in self._bulk else key[0]

    def digest(self) -> Digest:
        """What the model reads of all pages. A worker starts from its checkpoint, and moves that on."""
        checkpoint, minute = self.checkpoint, self._settled_minute() if self.uses_checkpoint else 0
        digest = checkpoint.digest if checkpoint.minute else Digest(self._carried_and_remnants())
        due, later = list[PageKey](), list[PageKey]()
        for key in self.pages.between(checkpoint.minute - self.window_ms // PAGE_MS):
            if (last_minute := self._last_minute(key)) >= checkpoint.minute:
                (due if last_minute < minute else later).append(key)
        if due:
            checkpoint.advance(minute, digest.extended(self.pages, due, self._bulk))
            digest = checkpoint.digest
        return digest.extended(self.pages, later, self._bulk)

    def index(self) -> FactIndex:
        """The facts of the digest."""
        return FactIndex(self.digest().facts)

    def do_without_checkpoint(self) -> None:
        """Has `digest` give every fact as it is, until the horizon next moves."""
        self.uses_checkpoint = False
        self.checkpoint.discard()

    def _carried_and_remnants(self) -> list[Fact]:
        whole = {(fact.signal, fact.node, fact.at_ms) for fact in self.remnants.facts}
        carried = [fact for fact in self.meta.carried if (fact.signal, fact.node, fact.at_ms) not in whole]
        return carried + self.remnants.facts

    def _facts_of(self, keys: Iterable[PageKey]) -> list[Fact]:
        return [fact for key in keys for fact in self.pages.facts(key)]

    def doubt_times_after(self, trusted_ms: int) -> None:
        """Keeps a wild time from showing its node to be alive until then."""
        self.meta.heard = {node: min(at_ms, trusted_ms) for node, at_ms in self.meta.heard.items()}

    def forget_node(self, node: str) -> None:
        liveness.forget_node(self.meta, node)

    def horizon_that_fits(self) -> int:
        """The earliest horizon that brings the pages well within the cluster's memory, or 0 if they are within it."""
        if self._most_bytes is None or self.pages.total_bytes <= self._most_bytes:
            return 0
        return budget.horizon_that_fits(self.pages, self._most_bytes * 3 // 4)

    def count_as_expired_early(self, horizon_ms: int) -> None:
        early = (encoded for (minute, _), encoded in self.pages.items() if minute * PAGE_MS < horizon_ms)
        self.meta.count_dropped("expired_early", sum(decode_page(encoded).lines() for encoded in early))

    def whole_remnants(self, since_ms: int, horizon_ms: int) -> Remnants | None:
        facts = self._between(since_ms, horizon_ms)
        return kept_whole(facts, self._optional, max(since_ms, self.whole_since_ms), horizon_ms)

    def sampled_remnants(self, since_ms: int, horizon_ms: int) -> Remnants:
        facts = last_of_each_sort(self._between(since_ms, horizon_ms))
        return Remnants(facts, horizon_ms, uncounted=self.remnants.uncounted)

    def _between(self, since_ms: int, horizon_ms: int) -> list[Fact]:
        keys = self.pages.between(since_ms // PAGE_MS, horizon_ms // PAGE_MS)
        facts = [*self.remnants.facts, *self._facts_of(key for key in keys if key[1] not in self._bulk)]
        return [fact for fact in facts if fact.last_ms >= since_ms]

    def keep_uncounted(self, uncounted: dict[str, dict[str, int]]) -> None:
        if uncounted != self.remnants.uncounted:
            self.remnants, self.remnants_changed = structs.replace(self.remnants, uncounted=uncounted), True

    def preview(self, remnants: Remnants) -> "FactStore":
        """A copy for reading, as the store would be after `expire`."""
        other = copy(self)
        other.meta, other.pages, other.series = deepcopy(self.meta), self.pages.copy(), self.series.copy()
        other.checkpoint = copy(self.checkpoint)
        other.expire(remnants)
        return other

    def expire(self, remnants: Remnants) -> None:
        """Puts the remnants in the place of the pages before their horizon, and refuses lines from before it."""
        horizon_ms = remnants.horizon_ms
        if horizon_ms <= self.meta.horizon_ms:
            return
        old = self.pages.between(end_minute=horizon_ms / PAGE_MS)
        lasting = {name for name, signal in self._signals.items() if signal.outlives_retention}
        facts = [*self.remnants.facts, *self._facts_of(key for key in old if key[1] in lasting)]
        until_ms = remnants.whole_since_ms or horizon_ms
        self.carry([fact for fact in facts if fact.signal in lasting and fact.at_ms < until_ms])
        self.remnants_changed |= not (remnants.is_empty and self.remnants.is_empty)
        self.remnants, self._sealed_to_bytes, self.uses_checkpoint = remnants, 0, self._most_bytes is not None
        self.checkpoint.discard()
        for key in old:
            self.pages.delete(key)
        self._other_nodes = liveness.heard_since(self._other_nodes, horizon_ms)
        members = ((etcd, liveness.heard_since(nodes, horizon_ms)) for etcd, nodes in self._members.items())
        self._members = {etcd: nodes for etcd, nodes in members if nodes}
        self.series.expire(horizon_ms)
        self.meta.estimated = [minute for minute in self.meta.estimated if minute * PAGE_MS >= horizon_ms]
        self.meta.horizon_ms = horizon_ms

    def carry(self, facts: list[Fact]) -> None:
        """Keeps the newest of each kind of these facts, without its text, past the horizon."""
        newest = {}
        for fact in sorted([*self.meta.carried, *facts], key=in_order):
            kind = fact.get("peer"), fact.get("change"), tuple(fact.fields) if fact.signal == "configured" else ()
            newest[fact.signal, fact.etcd, fact.node, fact.component, fact.get("writer"), kind] = structs.replace(
                fact, text=""
            )
        self.meta.carried = sorted(newest.values(), key=in_order)[-_MOST_CARRIED:]

    def _admit(self, event: Event) -> bool:
        """Notes that the event's node is logging, or counts the event as dropped."""
        if event.last_ms < self.meta.horizon_ms:
            self.meta.count_dropped("too_late", lines_in([event]))
            return False
        by_etcd = event.component == "etcd"
        if not self._has_room(event, by_etcd):
            self.meta.count_dropped("too_many_nodes", lines_in([event]))
            return False
        liveness.note_heard(self.meta, event.node, event.last_ms)
        if by_etcd:
            liveness.note_etcd_node(self.meta, event.node)
        else:
            self._other_nodes[event.node] = max(event.last_ms, self._other_nodes.get(event.node, 0))
        return True

    def _has_room(self, event: Event, by_etcd: bool) -> bool:
        """Members are counted apart from other nodes, and the control plane's always have room.

        Any other etcd has a share. Past the limit it still gets a few places, since it may be a hosted control plane.
        """
        known = self.meta.etcd_nodes if by_etcd else self._other_nodes
        spare = self._most_nodes - len(known)
        if not by_etcd:
            return spare > 0 or event.node in known
        if event.etcd in budget.CONTROL_PLANE:
            if spare <= -_RESERVED_NODES and event.node not in known:
                liveness.forget_oldest_members(self.meta, _RESERVED_NODES // 10)
            return True
        members = self._members.get(event.etcd, {})
        share = _MEMBERS_OF_AN_ETCD if spare > 0 else _MEMBERS_PAST_THE_LIMIT * (spare > -_RESERVED_NODES // 2)
        if len(members) >= share and event.node not in members and event.node not in known:
            return False
        self._members[event.etcd] = members
        members[event.node] = max(event.last_ms, members.get(event.node, 0))
        return True

    def _resolution_ms(self, name: str) -> int:
        signal = self._signals.get(name)
        if signal is None:
            return 1000
        return self.window_ms if signal.count_only else signal.resolution_seconds * 1000

    def _merge_waiting(self) -> None:
        while self._waiting:
            self._extend(*self._waiting.popitem())

    def _extend(self, key: PageKey, events: list[Event]) -> None:
        """Merges events into a page. One that outgrows its share of memory is sealed, and must then fit in one row.

        Applications' etcds may fill only part of a page, so that they cannot have it sealed against the control plane.
        """
        if self._last_minute(key) < self.checkpoint.minute and (key[1] in BULK_WORK or key[1] not in self._bulk):
            self.checkpoint.discard()
        before, resolution_ms = self.pages[key] if self.pages.length_of(key) else b"", self._resolution_ms(key[1])
        page = decode_page(before) if before else Page()
        encoded = encode_page(extended := page.extended(events, resolution_ms))
        if self._most_bytes is not None and page.sealed is None and key[1] not in self._bulk:
            for most_bytes, crowd in budget.CROWDS:
                if len(encoded) > most_bytes and (etcds := crowd([*page.events, *events])):
                    self.meta.count_dropped("storm", lines_in([each for each in events if each.etcd in etcds]))
                    if not (events := [each for each in events if each.etcd not in etcds]):
                        return
                    encoded = encode_page(extended := page.extended(events, resolution_ms))
        if self._most_bytes is not None and len(encoded) > budget.largest_page_bytes(self._most_bytes):
            encoded = encode_page(extended := extended.as_sealed())
        if extended.sealed is not None and len(encoded) > budget.LARGEST_ROW_BYTES:
            self.meta.count_dropped("storm", lines_in(events))
            return
        if page.sealed is not None:
            self.meta.note_estimated(key[0])
        if encoded != before and extended.sealed is None and self._most_bytes is not None:
            self.pages.grow(key, encoded, events)
        elif encoded != before:
            self.pages.put(key, encoded)

    def _shrink(self, most_bytes: int) -> None:
        """Seals old pages. If that is not enough, a step moves the horizon, once it has judged the facts that go.

        Facts that come far faster than steps do cannot wait for that.
        """
        if self.pages.total_bytes <= max(most_bytes, self._sealed_to_bytes + most_bytes // 8):
            return
        budget.seal_oldest(self.pages, most_bytes * 3 // 4)
        self._sealed_to_bytes = self.pages.total_bytes
        if self.pages.total_bytes > 2 * most_bytes and (horizon_ms := self.horizon_that_fits()):
            self._merge_waiting()
            self.count_as_expired_early(horizon_ms)
            self.expire(self.sampled_remnants(0, horizon_ms))
