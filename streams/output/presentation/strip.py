"""A cluster's past at a glance: a row of equal cells, each a letter for the worst that happened in it."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from quorumwatch.schemas.common import to_datetime, to_ms
from quorumwatch.streams.durations import DAY_MS
from quorumwatch.streams.output.alerts.recurring_stalls import RECURRING_STALLS
from quorumwatch.streams.output.presentation.cards import AnyAlert, needs_action
from quorumwatch.streams.output.presentation.standing import KINDS_THAT_BLIND, RECENT, ClusterState

CELLS = 96
CALM, NOT_SEEN, WARNING, CRITICAL = _MILDEST_FIRST = ".", "?", "w", "C"

Span = tuple[datetime, datetime | None]
"""From and to. It has no end while it goes on."""


class StripSpan(NamedTuple):
    """The time that the strips of all clusters cover, so that they can be compared."""

    start: datetime
    end: datetime


def strip_period(states: Sequence[ClusterState], now: datetime | None) -> StripSpan | None:
    """The past day, up to the end of the present cell. For files, the whole time that their logs cover."""
    if now:
        cell_ms = DAY_MS // CELLS
        end = to_datetime((to_ms(now) // cell_ms + 1) * cell_ms)
        return StripSpan(end - RECENT, end)
    times = [at for state in states for at in (state.first_at, state.last_at) if at]
    return StripSpan(min(times), max(times) + timedelta(seconds=1)) if times else None


def strip_of(state: ClusterState, period: StripSpan, now: datetime | None) -> str:
    def cell(at: datetime) -> int:
        return (at - period.start) * CELLS // (period.end - period.start)

    if state.last_at is None or state.health == "unknown":
        runs = [(0, CELLS, NOT_SEEN)]
    else:
        # A live cluster that is merely quiet is still seen: its silence would be an alert.
        seen_to = CELLS if now and state.is_current else cell(state.last_at) + 1
        runs = [(0, cell(state.first_at or period.start), NOT_SEEN), (seen_to, CELLS, NOT_SEEN)]
    for alert in _drawn(state):
        runs.append((cell(alert.started_at), cell(_end_of(alert, state, now) or now or period.end) + 1, _letter(alert)))
    cells = [CALM] * CELLS
    for start, end, letter in sorted(runs, key=lambda run: _MILDEST_FIRST.index(run[2])):
        if (start := max(start, 0)) < (end := min(end, CELLS)):
            cells[start:end] = letter * (end - start)
    return "".join(cells)


def troubles_of(state: ClusterState, now: datetime | None) -> list[Span]:
    """The exact times behind the strip's warning and critical cells."""
    return [(each.started_at, _end_of(each, state, now)) for each in _drawn(state) if _letter(each) != NOT_SEEN]


def _drawn(state: ClusterState) -> Iterator[AnyAlert]:
    for alert in (*state.firing, *state.resolved):
        # A nightly stall fires for weeks. Its own incidents show when there was trouble.
        if alert.cluster and needs_action(alert) and alert.kind != RECURRING_STALLS.name:
            yield alert


def _end_of(alert: AnyAlert, state: ClusterState, now: datetime | None) -> datetime | None:
    return alert.ended_at or (None if now else state.last_at)


def _letter(alert: AnyAlert) -> str:
    if alert.kind in KINDS_THAT_BLIND:
        return NOT_SEEN
    return CRITICAL if alert.severity == "critical" else WARNING


def shortened(strip: str, by: int) -> str:
    """The strip with each `by` cells as one."""
    return "".join(max(strip[start : start + by], key=_MILDEST_FIRST.index) for start in range(0, len(strip), by))
