"""One cluster's windows of one day: the unit of state, and a row of the changelog."""

from array import array
from functools import lru_cache

from msgspec import DecodeError, Struct, msgpack

from quorumwatch.streams.errors import InputError
from quorumwatch.streams.fleet.store.window_counts import CALM, MEASURES, IncidentBrief, WindowCounts

Label = tuple[str, str]
Labels = tuple[Label, ...]

_ROW_VERSION = 1
_MEASURES = len(MEASURES)


class _Row(Struct, array_like=True):
    """A `ClusterDay` as it is stored."""

    version: int
    window_seconds: int
    label_sets: list[Labels]
    # Runs of like windows: first slot, length, revision, index into `label_sets`.
    runs: list[tuple[int, int, int, int]]
    troubled: dict[int, WindowCounts]


_decode = msgpack.Decoder(_Row).decode


@lru_cache(maxsize=2**14)
def canonical(labels: Labels) -> Labels:
    """The labels, sorted and without blanks. The cache also lets a month of rows share one copy."""
    return tuple(sorted(pair for pair in labels if pair[1]))


class ClusterDay:
    """One cluster's windows of one day, packed in arrays because a large fleet has tens of thousands of these.

    A slot is a window's place in the day.
    `label_ids` holds 0 for a window that was not observed, else 1 + an index into `label_sets`.
    `counts` holds one value of each measure for each of `troubled`, which is in no order.
    """

    __slots__ = ("counts", "incidents", "label_ids", "label_sets", "last_slot", "revisions", "troubled")

    def __init__(self, windows: int) -> None:
        self.revisions = array("B", [0]) * windows
        self.label_ids = array("H", [0]) * windows
        self.label_sets: tuple[Labels, ...] = ()
        self.troubled = array("H")
        self.counts = array("i")
        self.incidents: dict[int, tuple[IncidentBrief, ...]] = {}
        self.last_slot = 0

    def put(self, slot: int, revision: int, labels: Labels, window: WindowCounts) -> bool:
        """Keeps the highest revision, and says whether anything changed. Content breaks ties, so order cannot."""
        if held := self.label_ids[slot]:
            if (revision, window, labels) <= (self.revisions[slot], self._window(slot), self.label_sets[held - 1]):
                return False
            self._clear(slot)
        if revision > 255 and self.revisions.typecode == "B":
            self.revisions = array("Q", self.revisions)
        self.revisions[slot] = revision
        if labels not in self.label_sets:
            self.label_sets += (labels,)
        self.label_ids[slot] = self.label_sets.index(labels) + 1
        if slot > self.last_slot:
            self.last_slot = slot
        if window != CALM:
            self._note(slot, window)
        return True

    def withdraw(self, slot: int, revision: int) -> bool:
        """Makes a window unobserved again, unless a higher revision is held. Says whether anything changed."""
        if not self.label_ids[slot] or revision < self.revisions[slot]:
            return False
        self._clear(slot)
        self.last_slot = max((each for each, label_id in enumerate(self.label_ids) if label_id), default=0)
        return True

    def observed(self, start: int, stop: int) -> int:
        ids = self.label_ids[start:stop]
        return len(ids) - ids.count(0)

    def counts_at(self, index: int) -> tuple[int, ...]:
        return tuple(self.counts[index * _MEASURES : (index + 1) * _MEASURES])

    def encode(self, window_seconds: int) -> bytes:
        runs: list[tuple[int, int, int, int]] = []
        for slot, (revision, label_id) in enumerate(zip(self.revisions, self.label_ids, strict=True)):
            if not label_id:
                continue
            if runs and runs[-1][1:] == (slot - runs[-1][0], revision, label_id - 1):
                runs[-1] = (runs[-1][0], runs[-1][1] + 1, revision, label_id - 1)
            else:
                runs.append((slot, 1, revision, label_id - 1))
        troubled = {slot: self._window(slot) for slot in self.troubled}
        return msgpack.encode(_Row(_ROW_VERSION, window_seconds, list(self.label_sets), runs, troubled))

    @classmethod
    def decode(cls, encoded: bytes, windows: int, window_seconds: int) -> "ClusterDay":
        try:
            row = _decode(encoded)
        except DecodeError as error:
            raise InputError(f"the saved fleet state cannot be read ({error}): use a new topics.prefix") from error
        if row.version != _ROW_VERSION:
            raise InputError(f"the saved fleet state has format {row.version}: run the release that wrote it")
        if row.window_seconds != window_seconds:
            raise InputError(
                f"the saved fleet state has window_seconds {row.window_seconds}: "
                "set that again, or use a new topics.prefix"
            )
        day = cls(windows)
        day.label_sets = tuple(map(canonical, row.label_sets))
        if any(run[2] > 255 for run in row.runs):
            day.revisions = array("Q", day.revisions)
        for first, length, revision, label_index in row.runs:
            day.revisions[first : first + length] = array(day.revisions.typecode, [revision]) * length
            day.label_ids[first : first + length] = array("H", [label_index + 1]) * length
            day.last_slot = first + length - 1
        for slot, window in row.troubled.items():
            day._note(slot, window)
        return day

    def merge(self, other: "ClusterDay") -> None:
        for slot, label_id in enumerate(other.label_ids):
            if label_id:
                self.put(slot, other.revisions[slot], other.label_sets[label_id - 1], other._window(slot))

    def _note(self, slot: int, window: WindowCounts) -> None:
        self.troubled.append(slot)
        self.counts.extend(window.counts)
        if window.incidents:
            self.incidents[slot] = window.incidents

    def _window(self, slot: int) -> WindowCounts:
        if slot not in self.troubled:
            return CALM
        return WindowCounts(self.counts_at(self.troubled.index(slot)), self.incidents.get(slot, ()))

    def _clear(self, slot: int) -> None:
        if slot in self.troubled:
            index = self.troubled.index(slot)
            del self.troubled[index], self.counts[index * _MEASURES : (index + 1) * _MEASURES]
            self.incidents.pop(slot, None)
        gone, self.label_ids[slot] = self.label_ids[slot], 0
        if gone not in self.label_ids:
            self.label_sets = self.label_sets[: gone - 1] + self.label_sets[gone:]
            self.label_ids = array("H", (each - (each > gone) for each in self.label_ids))
