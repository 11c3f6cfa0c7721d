"""Reads the program's own line: its time, its level, and its author."""

import re
from typing import Any

from quorumwatch.streams.read.decoding.authors import author_in_package, author_of
from quorumwatch.streams.read.decoding.envelopes import as_text
from quorumwatch.streams.read.decoding.line import Level, Line
from quorumwatch.streams.read.decoding.stamps import DATE_TIME, ZONE, parse_stamp, stamp_of, yearless_stamp
from quorumwatch.streams.read.decoding.wrappers import unescape

_HEAD = 400  # a line's time and level come early; the rest may quote other lines
_LEVEL_NAMES: dict[Level, str] = {
    "debug": "d t debug trace",
    "info": "i n info notice",
    "warn": "w warn warning",
    "error": "e err error dpanic",
    "fatal": "f c fatal panic crit critical",
}
_LEVELS = {name: level for level, names in _LEVEL_NAMES.items() for name in names.split()}
_TIME_KEYS = ("ts", "stageTimestamp", "time", "timestamp", "@timestamp")
_TIME = rf"(?P<time>{DATE_TIME}(?: ?{ZONE}| UTC)?)"

_KLOG = r"[IWEF](?P<month>\d\d)(?P<day>\d\d) (?P<clock>\d\d:\d\d:\d\d\.(?P<fraction>\d{6})) "
_CAPNSLOG = rf"{_TIME} (?P<level>[CEWNIDT]) \| (?:(?P<package>[\w/-]{{1,60}}): )?"
_FORMATS = [
    (name, re.compile(pattern))
    for name, pattern in (
        ("klog", _KLOG),
        ("capnslog", _CAPNSLOG),
        ("capnslog", rf"(?P<package>raft){_TIME} (?P<level>[A-Z]{{4,5}}):"),
        ("zap-console", rf"(?:{_TIME}|(?P<epoch>[\d.e+]{{10,24}}))(?:\t|#011)(?P<level>[A-Za-z]{{4,7}})(?:\t|#011)"),
        ("bracketed", rf"\[{_TIME}\] \[(?P<level>[A-Za-z]{{4,7}})\]"),
    )
]
# Where a known format starts behind a wrapper that is unknown or cut off.
_START = re.compile(
    r'\{\\?"(?:level|ts)\\?":|[IWEF]\d{4} \d\d:\d\d:\d\d\.\d{6} |(?:raft)?' + DATE_TIME + r" (?:. \| |[A-Z]{4}:)"
)
_MESSAGE_KEYS = tuple(f'"{key}":{space}"' for key in ("message", "log", "MESSAGE") for space in ("", " "))
_ANY_TIME = re.compile(_TIME)
_ANY_LEVEL = re.compile(
    r'(?:\b(?:level|lvl|severity)"?[=:] ?"?|^\[?|^\S{1,40}(?: \S{1,20})?\s\[?)'
    r"(?i:(debug|trace(?!\[)))\b"
    r'|\b(?:level|lvl|severity)"?[=:] ?"?([A-Za-z]{3,8})\b|^(INFO|WARNING|ERROR|FATAL): '
)
_ANY_CALLER = re.compile(r'(?:"caller":"|\t|#011|\[)([\w@./-]{1,200}\.go):')
# How Go's runtime begins the report of a crash. It has no time or level.
_GO_CRASH = ("panic: ", "fatal error: ", "unexpected fault address ")
_QUOTED_ZAP = '\\"caller\\":'
# How operators introduce each line that they copy from a dead container into a condition.
_CONDITION = re.compile(r"[a-z]Degraded: ")
# How Talos introduces the last line of a service that has exited.
_TALOS_QUOTE = '(last log "'


def read_json_line(line: Line, fields: dict[str, Any]) -> None:
    """Reads a JSON line: zap, klog's JSON form, and their relatives."""
    line.attributes = fields
    line.layers += " json"
    for key in _TIME_KEYS:
        if key in fields and (stamp := stamp_of(fields[key])):
            line.own = stamp
            break
    line.level = _LEVELS.get(as_text(fields.get("level") or fields.get("severity")).lower(), "")
    caller, logger = as_text(fields.get("caller")), as_text(fields.get("logger"))
    line.author = line.author or author_of(line.component, caller, logger)
    if "auditID" in fields and "stageTimestamp" in fields:
        line.author = "other"
    elif not line.author and "local-member-id" in fields:
        line.author = "etcd"
    elif not line.author and (caller or logger) and _QUOTED_ZAP in line.text:
        line.author = "other"


def read_text_line(line: Line) -> bool:
    """Read a line that starts in a known format."""
    for name, pattern in _FORMATS:
        if match := pattern.match(line.text):
            line.layers += f" {name}"
            if name == "klog":
                line.own = yearless_stamp(*match.groups())
                line.level, line.author = _LEVELS[line.text[0].lower()], "other"
                return True
            found = match.groupdict()
            line.own = stamp_of(found["time"] or found["epoch"])
            line.level = _LEVELS.get(found["level"].lower(), "")
            if package := found.get("package"):
                line.author = line.author or author_in_package(line.component, package)
            else:
                _read_author(line)
                line.author = line.author or ("other" if _QUOTED_ZAP in line.text else "")
            return True
    return False


def skip_unknown_wrapper(line: Line) -> bool:
    """Drop whatever stands before the start of a known format: an unknown prefix, or an envelope that was cut off."""
    start = _START.search(line.text, 1, _HEAD * 4 if line.text[0] == "{" else _HEAD)
    if start is None:
        return False
    wrapper, rest = line.text[: start.start()], line.text[start.start() :]
    if wrapper.endswith(_TALOS_QUOTE):
        line.author = "other"
        return False
    in_envelope = wrapper.endswith(_MESSAGE_KEYS)
    if not in_envelope and (wrapper[0] == "{" or '="' in wrapper):
        return False  # a line of its own, which quotes another
    if line.wrapped is None and (time := _ANY_TIME.search(wrapper)):
        line.wrapped = parse_stamp(time["time"])
    line.text = unescape(rest) if in_envelope or rest[1] == "\\" else rest
    line.layers += " unknown"
    if _CONDITION.search(wrapper):
        line.author = "other"
    return True


def read_free_line(line: Line) -> None:
    """Reads what it can of logfmt, a bare message, or JSON that was cut off."""
    line.layers += " logfmt" if "level=" in line.text[:_HEAD] else " text"
    time = _ANY_TIME.search(line.text, 0, _HEAD)
    # A time in the middle of a message is something that the message talks about.
    if time and (
        time.start() < 8 or line.text.endswith(('ts":"', 'time":"', 'time="', "time=", "ts="), 0, time.start())
    ):
        line.own = parse_stamp(time["time"])
    if is_go_crash(line):
        line.level = "fatal"
    elif level := _ANY_LEVEL.search(line.text, 0, _HEAD):
        line.level = _LEVELS.get(level[level.lastindex or 0].lower(), "")
    _read_author(line)


def is_go_crash(line: Line) -> bool:
    """Whether a decoded line is the first of a Go panic, or of a fatal error in Go's runtime."""
    return line.text.startswith(_GO_CRASH)


def _read_author(line: Line) -> None:
    caller = _ANY_CALLER.search(line.text, 0, _HEAD)
    line.author = line.author or author_of(line.component, caller[1] if caller else "")
