"""Timestamps as logs write them: some with no zone, some with no year."""

import re
from datetime import datetime
from enum import IntEnum
from functools import lru_cache
from typing import Any

from msgspec import Struct

from quorumwatch.schemas.common import to_datetime, to_ms
from quorumwatch.streams.durations import DAY_MS, MINUTE_MS

DATE_TIME = r"\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d{1,9})?"
ZONE = r"(?:Z|[+-]\d\d:?\d\d)"
SYSLOG_TIME = r"(?:[^\W\d]{3,5}\.?| ?\d{1,2}[月월]) {1,2}\d{1,2} \d\d:\d\d:\d\d(?:\.\d{1,9})?"

# Holds a yearless date until its year is known. A leap year, so that 29 February fits.
PLACEHOLDER_YEAR = "2000"

_FULL = re.compile(rf"(\d{{4}})[-/](\d\d)[-/](\d\d[T ]\d\d:\d\d:\d\d(?:[.,](\d+))?) ?({ZONE}|UTC|GMT)?")
_UTC = re.compile(r"(\d{4}-\d\d-\d\dT\d\d:\d\d):([0-5]\d)\.(\d{3})(\d*+)(?:Z|\+00:00)", re.ASCII).fullmatch
_SYSLOG = re.compile(r" ?(\d+|[^\W\d]+)\S? +(\d+) (\d\d:\d\d:\d\d(?:\.(\d+))?)")
# journalctl writes months in the machine's language.
_MONTHS = {
    name: number
    for number, names in enumerate(
        (
            "jan janv ene gen sty янв",
            "feb févr fév fev lut фев",
            "mar mär mrz mars mrt мар",
            "apr avr avril abr kwi апр",
            "may mai mag mei maj мая май",
            "jun juin giu cze июн",
            "jul juil lug lip июл",
            "aug août ago sie авг",
            "sep sept set wrz сен",
            "oct okt ott out paź окт",
            "nov lis ноя",
            "dec dez déc dic gru дек",
        ),
        start=1,
    )
    for name in names.split()
}
# Of a Unix time in s, ms, µs and ns: the limit that it is under, how many make a millisecond, and its decimals.
_UNITS = ((10**11, 0, 0), (10**14, 1, 3), (10**17, 1000, 6), (10**20, 1_000_000, 9))
_LATEST_MS = 253_000_000_000_000  # late in the year 9987: leaves room to add to it


class Known(IntEnum):
    """How much a timestamp says."""

    NO_YEAR = 0
    NO_ZONE = 1
    ALL = 2


_NO_YEAR, _ALL = Known.NO_YEAR, Known.ALL  # an enum's attributes are slow to look up


class Stamp(Struct, frozen=True, array_like=True, gc=False):
    """A parsed timestamp.

    `ms` reads a missing zone as UTC, and a missing year as the placeholder. `decimals` is its precision.
    """

    ms: int
    known: Known
    decimals: int
    offset_ms: int = 0


def _stamp(iso: str, known: Known, fraction: str | None) -> Stamp | None:
    try:
        moment = datetime.fromisoformat(iso)
    except ValueError:
        return None
    ms, offset = to_ms(moment), moment.utcoffset()
    if not 0 < ms < _LATEST_MS:
        return None
    return Stamp(ms, known, len(fraction) if fraction else 0, int(offset.total_seconds()) * 1000 if offset else 0)


@lru_cache(maxsize=1024)
def _minute_ms(minute: str) -> int | None:
    """Reads `2026-01-05T10:00` as UTC."""
    stamp = _stamp(f"{minute}Z", Known.ALL, None)
    return stamp.ms if stamp else None


def parse_stamp(text: str) -> Stamp | None:
    """Read RFC 3339 and its looser relatives, or syslog's `Mar 16 20:31:00`."""
    if utc := _UTC(text):  # nearly every timestamp, so it has a fast path
        minute, seconds, millis, finer = utc.groups()
        start_ms = _minute_ms(minute)
        return None if start_ms is None else Stamp(start_ms + int(seconds + millis), _ALL, 3 + len(finer))
    if full := _FULL.match(text):
        year, month, rest, fraction, zone = full.groups()
        offset = zone if zone and zone[0] in "+-" else "Z"
        return _stamp(f"{year}-{month}-{rest}{offset}", Known.ALL if zone else Known.NO_ZONE, fraction)
    if short := _SYSLOG.match(text):
        name, day, clock, fraction = short.groups()
        number = name if name.isdigit() else str(_MONTHS.get(name.lower(), 0))
        return yearless_stamp(number.zfill(2), day.zfill(2), clock, fraction)
    return None


def yearless_stamp(month: str, day: str, clock: str, fraction: str | None) -> Stamp | None:
    """`clock` is the time of day, as `20:31:00` and any fraction. `fraction` has the digits of that once more."""
    start_ms, digits = _minute_ms(f"{PLACEHOLDER_YEAR}-{month}-{day}T{clock[:5]}"), fraction or ""
    ms = int(f"{clock[6:8]}{digits}000"[:5])
    return None if start_ms is None or ms >= MINUTE_MS else Stamp(start_ms + ms, _NO_YEAR, len(digits))


def stamp_of(value: Any) -> Stamp | None:
    """Read a JSON value: text, or a Unix time whose size shows its unit."""
    if isinstance(value, str):
        if len(value) > 40:
            return None
        if stamp := parse_stamp(value):
            return stamp
        try:
            value = int(value) if value.isdigit() else float(value)
        except ValueError:
            return None
    if isinstance(value, (int, float)):
        for limit, per_ms, decimals in _UNITS:
            if 10**8 < value < limit:
                ms = int(value // per_ms) if per_ms else round(value * 1_000_000) // 1000
                return Stamp(ms, _ALL, 6 if isinstance(value, float) else decimals)
    return None


def in_year(stamp: Stamp, year: int) -> int | None:
    """The stamp's date and time in another year. None for a 29 February that the year lacks."""
    day, time_ms = divmod(stamp.ms, DAY_MS)
    start_ms = _day_in_year(day, year)
    return None if start_ms is None else start_ms + time_ms


@lru_cache(maxsize=1024)
def _day_in_year(day: int, year: int) -> int | None:
    try:
        return to_ms(to_datetime(day * DAY_MS).replace(year=year))
    except ValueError:
        return None


@lru_cache(maxsize=1024)
def year_of_day(day: int) -> int:
    """The year of a day, counted from 1970."""
    return to_datetime(day * DAY_MS).year
