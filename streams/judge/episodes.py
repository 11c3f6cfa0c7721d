"""Find the periods in which etcd was slow, against the background of slow requests that every busy cluster has."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, chain
from math import inf
from operator import ne
from typing import TypeVar

from quorumwatch.schemas.settings import Thresholds
from quorumwatch.streams.durations import MINUTE_MS
from quorumwatch.streams.facts.index import Fact
from quorumwatch.streams.gaps import split_at_gaps
from quorumwatch.streams.judge.allowances import is_installing
from quorumwatch.streams.judge.callers import is_stall, long_waits
from quorumwatch.streams.model.history import EtcdHistory
from quorumwatch.streams.model.slowness.expected_waits import ExpectedWaits
from quorumwatch.streams.model.slowness.load import is_heavy_reading
from quorumwatch.streams.model.slowness.requests import (
    SLOT_MS,
    Request,
    by_member,
    counted_once,
    of_kind,
    slots,
    slow_requests,
)
from quorumwatch.streams.signals.latency import LARGE_ANSWER_BYTES, LARGE_READ
from quorumwatch.streams.signals.server import LATE_HEARTBEAT

Line = TypeVar("Line", Request, Fact)
_SLOTS_IN_A_BAD_MINUTE = 6  # half of them
# Rarer trouble must come this often, with no longer pause, to be more than a hiccup or a client's start.
_REPEATS = 8
_LONGEST_PAUSE_MS = 2 * MINUTE_MS
_API_OBJECTIVE_MS = 1000  # Kubernetes aims to answer 99% of the calls for one object within this time


@dataclass(slots=True, frozen=True)
class Episode:
    """A period of slowness. It is `serious` if it was sustained or severe."""

    start_ms: int
    end_ms: int
    serious: bool


def episodes(history: EtcdHistory, thresholds: Thresholds) -> list[Episode]:
    """An etcd's episodes, in time order."""
    memo = history.measurements.memo
    if "episodes" not in memo:
        memo["episodes"] = _find(history, thresholds)
    return list(memo["episodes"])


def _find(history: EtcdHistory, thresholds: Thresholds) -> list[Episode]:
    requests = counted_once(list(chain(*(slow_requests(history, *span) for span in _busy_spans(history, thresholds)))))
    heartbeats = history.facts[LATE_HEARTBEAT]
    if not any(_signs(history, requests, heartbeats, thresholds)):
        return []
    expected = ExpectedWaits(history, -inf, inf)
    heartbeats = [each for each in heartbeats if not expected.covers(history.members.author(each), each.at_ms)]
    signs = [
        Episode(each.start_ms, each.end_ms, serious=False)
        if is_installing(history, each.start_ms, each.end_ms)
        else each
        for each in sorted(_signs(history, expected.without(requests), heartbeats, thresholds), key=_span)
    ]
    return [
        Episode(run[0].start_ms, max(each.end_ms for each in run), any(each.serious for each in run))
        for run in split_at_gaps(signs, _span, round(thresholds.quiet_seconds * 1000))
    ]


def _busy_spans(history: EtcdHistory, thresholds: Thresholds) -> list[tuple[int, int]]:
    """The spans that could hold a sign of slowness. Most clusters have none, and their pages need no decoding."""
    lines: dict[int, int] = {}
    busy, window_ms = set(), history.measurements.store.window_ms
    for peak in history.measurements.digest.peaks:
        lines[peak.minute] = crowd = lines.get(peak.minute, 0) + peak.lines
        # A sliding minute overlaps two whole ones, so one of those has half of its lines.
        is_crowded = 2 * crowd >= thresholds.slow_per_minute
        if is_crowded or peak.took_ms >= thresholds.severe_seconds * 1000 or peak.size_bytes >= LARGE_ANSWER_BYTES:
            busy.add(((peak.minute - 1) * MINUTE_MS, (peak.minute + 1) * MINUTE_MS + window_ms - 1))
    return [(run[0][0], run[-1][1]) for run in split_at_gaps(sorted(busy), lambda span: span, MINUTE_MS)]


def _span(episode: Episode) -> tuple[int, int]:
    return episode.start_ms, episode.end_ms


def _signs(
    history: EtcdHistory, requests: list[Request], heartbeats: list[Fact], thresholds: Thresholds
) -> Iterator[Episode]:
    for own in by_member(requests).values():
        for run in _crowded_runs(own, thresholds.slow_per_minute):
            yield Episode(run[0].at_ms, run[-1].at_ms, _is_serious(run, thresholds))
    severe = long_waits(history, requests, thresholds.severe_seconds)
    # A request that takes seconds is harm, however few lines show it.
    for run in split_at_gaps(severe, lambda each: (each.at_ms, each.at_ms), thresholds.quiet_seconds * 1000):
        stalled = [each for each in run if each.took_ms >= thresholds.stall_seconds * 1000]
        yield Episode(run[0].at_ms, run[-1].at_ms, serious=is_stall(history, stalled) or slots(run) >= _REPEATS)
    for run in _repeated_runs(of_kind(requests, LARGE_READ)):
        if is_heavy_reading(run, run[-1].at_ms - run[0].at_ms):
            yield Episode(run[0].at_ms, run[-1].at_ms, serious=False)
    # By then a whole heartbeat was missed, beyond the slack that etcd allows.
    for late in _repeated_runs([each for each in heartbeats if each.took_ms >= 100]):
        yield Episode(late[0].at_ms, late[-1].at_ms, serious=False)


def _runs(lines: list[Line]) -> list[list[Line]]:
    return split_at_gaps(lines, lambda each: (each.at_ms, each.at_ms), _LONGEST_PAUSE_MS)


def _repeated_runs(lines: list[Line]) -> list[list[Line]]:
    return [run for run in _runs(lines) if slots(run) >= _REPEATS]


def _crowded_runs(requests: list[Request], per_minute: int) -> list[list[Request]]:
    """The runs of one member's requests that lie in a sliding minute with many of them, spread over that minute."""
    times = [each.at_ms for each in requests]
    lines = list(accumulate((each.weight for each in requests), initial=0.0))
    in_slots = [at_ms // SLOT_MS for at_ms in times]
    slots_so_far = list(accumulate(map(ne, in_slots, in_slots[1:]), initial=0))
    found: list[list[Request]] = []
    first = taken = 0
    for index, at_ms in enumerate(times):
        while at_ms - times[first] > MINUTE_MS:
            first += 1
        if (
            slots_so_far[index] - slots_so_far[first] + 1 >= _SLOTS_IN_A_BAD_MINUTE
            and round(lines[index + 1] - lines[first]) >= per_minute
        ):
            if first > taken:
                taken = first
            if not found or times[taken] - found[-1][-1].at_ms > _LONGEST_PAUSE_MS:
                found.append([])
            found[-1] += requests[taken : index + 1]
            taken = index + 1
    return found


def _is_serious(run: list[Request], thresholds: Thresholds) -> bool:
    by_minute: dict[int, float] = defaultdict(float)
    for each in run:
        by_minute[each.at_ms // MINUTE_MS] += each.weight
    bad_minutes = sum(round(lines) >= 2 * thresholds.slow_per_minute for lines in by_minute.values())
    if min(bad_minutes, (run[-1].at_ms - run[0].at_ms) / MINUTE_MS) >= thresholds.sustained_minutes:
        return True
    return bool(_crowded_runs([each for each in run if each.took_ms >= _API_OBJECTIVE_MS], thresholds.slow_per_minute))
