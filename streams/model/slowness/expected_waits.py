"""Periods in which requests are expected to be slow: compactions, defragmentations, and times without a leader."""

from bisect import bisect_right
from collections import defaultdict
from functools import cached_property
from itertools import accumulate
from math import inf

from quorumwatch.streams.durations import MINUTE_MS
from quorumwatch.streams.facts.samples import sampled_at_ms
from quorumwatch.streams.model.history import EtcdHistory
from quorumwatch.streams.model.slowness.requests import Request
from quorumwatch.streams.signals.size import DB_SIZE

# The longest that a compaction is taken to last.
_LONGEST_WORK_MS = 5 * MINUTE_MS
_DRAINING_MS = 1000  # the requests that queued up are answered within this time
_EVERY_MEMBER = "*"


class ExpectedWaits:
    """Tells which requests of a span overlap such a period."""

    def __init__(self, history: EtcdHistory, start_ms: float, end_ms: float) -> None:
        self._history, self._span = history, (start_ms, end_ms)

    @cached_property
    def _periods(self) -> dict[str, tuple[list[int], list[float]]]:
        """For each member, the starts in order, and how far the periods before each of them reach."""
        history, (start_ms, end_ms) = self._history, self._span
        spans: dict[str, list[tuple[int, int]]] = defaultdict(list)
        spans[_EVERY_MEMBER] += [(gap.start_ms - history.timeout_ms, gap.end_ms + _DRAINING_MS) for gap in history.gaps]
        for span in history.without_leader:
            spans[span.member].append((span.start_ms - history.timeout_ms, span.end_ms + _DRAINING_MS))
        for work in history.state.defragmentations:
            spans[work.member].append((work.start_ms, work.end_ms + _DRAINING_MS))
        for fact in history.measurements.between(DB_SIZE, start_ms, end_ms + _LONGEST_WORK_MS):
            member, offset_ms = history.members.author(fact), history.clock_offsets.of(fact)
            for sample in fact.samples:
                if took_ms := sample[DB_SIZE.measures.index("compaction_ms")]:
                    at_ms = sampled_at_ms(sample) - offset_ms
                    spans[member].append((at_ms - min(took_ms, _LONGEST_WORK_MS), at_ms))
        ordered = {member: sorted({*own, *spans[_EVERY_MEMBER]}) for member, own in spans.items()}
        return {
            member: ([start for start, _ in own], list(accumulate((end for _, end in own), max, initial=-inf)))
            for member, own in ordered.items()
        }

    def covers(self, member: str, at_ms: int) -> bool:
        starts, reach = self._periods.get(member) or self._periods[_EVERY_MEMBER]
        return reach[bisect_right(starts, at_ms)] >= at_ms

    def without(self, requests: list[Request]) -> list[Request]:
        """The requests that had no reason to wait. A short period early in a long wait does not explain it."""
        kept, periods = [], self._periods if requests else {}
        for each in requests:
            starts, reach = periods.get(each.member) or periods[_EVERY_MEMBER]
            since_ms = each.at_ms - reach[bisect_right(starts, each.at_ms)]
            if since_ms > _DRAINING_MS or since_ms > each.took_ms:
                kept.append(each)
        return kept
