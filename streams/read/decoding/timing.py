"""Settles when a line was written, from its own timestamp and those around it."""

from datetime import UTC, tzinfo

from quorumwatch.schemas.common import to_datetime, to_ms
from quorumwatch.streams.durations import DAY_MS, HOUR_MS, MINUTE_MS
from quorumwatch.streams.read.decoding.line import Line
from quorumwatch.streams.read.decoding.stamps import Known, Stamp, in_year, year_of_day

_ZONE_STEP_MS = 15 * MINUTE_MS
_WIDEST_ZONE_MS = 14 * HOUR_MS
_SAME_MOMENT_MS = 2500
_NO_YEAR, _NO_ZONE, _ALL = Known  # an enum's attributes are slow to look up


def nearest_date(stamp: Stamp, reference_ms: int) -> int:
    """The stamp, in the year that puts it closest to the reference if it has none."""
    if stamp.known is not _NO_YEAR:
        return stamp.ms
    year = year_of_day(reference_ms // DAY_MS)
    same_year = in_year(stamp, year)
    if same_year is not None and abs(same_year - reference_ms) < 180 * DAY_MS:
        return same_year
    dates = (in_year(stamp, candidate) for candidate in range(year - 4, year + 5))
    return min((ms for ms in dates if ms is not None), key=lambda ms: abs(ms - reference_ms))


def _zone_offset_ms(local_ms: int, utc_ms: int) -> int | None:
    """The zone in which the local time is the same moment as `utc_ms`, if there is one."""
    difference = local_ms - utc_ms
    offset = round(difference / _ZONE_STEP_MS) * _ZONE_STEP_MS
    return offset if abs(offset) <= _WIDEST_ZONE_MS and abs(difference - offset) < _SAME_MOMENT_MS else None


def dated_ms(line: Line) -> int | None:
    """The line's time by any of its timestamps that needs no assumption."""
    for stamp in (line.own, line.wrapped):
        if stamp is not None and stamp.known is _ALL:
            return stamp.ms
    return None


def zone_hint_ms(line: Line) -> int | None:
    """The UTC offset of the local times in a file, if this line has a full timestamp that shows it."""
    own, wrapped = line.own, line.wrapped
    if own is None or own.known is not _ALL:
        return None
    if wrapped is None:
        return own.offset_ms
    return None if wrapped.known is _ALL else _zone_offset_ms(nearest_date(wrapped, own.ms), own.ms)


def time_of(line: Line, reference_ms: int, zone: tzinfo = UTC) -> int | None:
    """When the line was written: by the program's timestamp, with the wrapper's year, zone or finer digits."""
    own, wrapped = line.own, line.wrapped
    if own is not None and own.known is _ALL:
        return own.ms
    if wrapped is None:
        return None if own is None else _in_zone(nearest_date(own, reference_ms), zone)
    if own is not None and own.known is _NO_ZONE:
        reference_ms = own.ms
    wrapped_ms = wrapped.ms if wrapped.known is _ALL else _in_zone(nearest_date(wrapped, reference_ms), zone)
    if own is None:
        return wrapped_ms
    local_ms = nearest_date(own, wrapped_ms)
    offset = _zone_offset_ms(local_ms, wrapped_ms)
    if offset is None:  # the wrapper's time is that of reading, not of writing
        return _in_zone(local_ms, zone)
    return local_ms - offset if own.decimals else wrapped_ms


def _in_zone(local_ms: int, zone: tzinfo) -> int:
    return local_ms if zone is UTC else to_ms(to_datetime(local_ms).replace(tzinfo=zone))
