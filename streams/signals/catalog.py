"""The built-in signals and the user's, compiled, and the matching of a line against them."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import re2
from msgspec import Struct, structs

from quorumwatch.schemas.settings import Settings
from quorumwatch.streams.read.decoding.line import Author, Level, Line
from quorumwatch.streams.signals.audit import AUDITED_CALL, is_audit_event
from quorumwatch.streams.signals.built_in import BUILT_IN as BUILT_IN
from quorumwatch.streams.signals.screen import Screen
from quorumwatch.streams.signals.spec import SignalSpec
from quorumwatch.streams.signals.values import duration_ms as duration_ms

# Its literals are the settings' `api_groups`, and one line may show it several times.
API_VERSION = SignalSpec(
    name="api_version",
    meaning="A line mentions a version of an API group",
    literals=(),
    resolution_seconds=60,
    count_only=True,
)

_LONGEST_FIELD = 512
_LEADING_KEYS = ("level", "ts", "time", "msg")
_VALUE = re.compile(r'"?\]?\s?[=:]\s?\[?"?\[?([^"\]\s]{1,512})')
_API_VERSION = r"\\?/(v[0-9]{1,3}(?:(?:alpha|beta)[0-9]{1,3})?)\b"


class Match(Struct, array_like=True, gc=False):
    """A signal that a line shows, with what was read from the line."""

    signal: str
    fields: dict[str, str]
    took_ms: int = 0
    by_etcd: bool = False
    values: tuple[int, ...] = ()
    quote: str = ""


def compile_pattern(pattern: str) -> Any:
    """RE2 runs in time linear in the line, whatever the pattern. Raises `re2.error`."""
    options = re2.Options()
    options.log_errors = False
    options.dot_nl = True
    return re2.compile(pattern.encode(), options)


def signals_of(settings: Settings) -> dict[str, SignalSpec]:
    """The user's signals come first, so that an exclusive built-in one does not hide a line from them."""
    own = [SignalSpec(**structs.asdict(signal), meaning="From the settings") for signal in settings.signals]
    return {entry.name: entry for entry in (*own, *BUILT_IN, API_VERSION)}


def _escaped_forms(literal: str) -> list[str]:
    """The literal, and how it looks inside one and two JSON envelopes."""
    forms = [literal.replace('"', quote) for quote in ('"', r"\"", r"\\\"")]
    return list(dict.fromkeys([*forms, forms[1].replace("/", r"\/")]))


def _plain_words(*patterns: str) -> str:
    """The first pattern, if it needs no regular expression."""
    return patterns[0] if patterns and patterns[0].replace(" ", "").isalpha() else ""


def _finder(pattern: str) -> Callable[[bytes], object]:
    """Gives something true for a text that holds the pattern."""
    if words := _plain_words(pattern).encode():
        return lambda text: words in text
    search: Callable[[bytes], object] = compile_pattern(pattern).search
    return search


def _may_show(entry: SignalSpec, author: Author, level: Level) -> bool:
    if entry.by == "client" and (author in ("etcd", "etcd_client") or level == "debug"):
        return False
    return not (entry.by == "etcd" and author == "other") and (not entry.levels or level in entry.levels)


class _Matcher:
    def __init__(self, entry: SignalSpec) -> None:
        self.entry = entry
        self._patterns = [
            (pattern, [(name.decode(), index) for name, index in pattern.groupindex.items()])
            for pattern in map(compile_pattern, entry.patterns)
        ]
        self._certain = _plain_words(*entry.patterns).encode()
        self._unless = _finder(entry.unless) if entry.unless else None
        self._source = compile_pattern(entry.source) if entry.source else None

    def match(self, line: Line, text: bytes) -> Match | None:
        entry = self.entry
        if self._source and not self._source.search(line.component.encode()):
            return None
        fields = self._fields(text)
        if fields is None or (self._unless and self._unless(text)):
            return None
        if entry.measure:
            reading = entry.measure(line.text, line.attributes)
            if reading is None:
                return None
            fields = dict(zip(entry.group_by, reading.group))  # noqa: B905 (the keyword doubles its cost)
            return Match(entry.name, fields, 0, entry.by == "etcd", reading.values, reading.quote)
        for name, keys in entry.attributes.items():
            if name not in fields and (value := _attribute(line, keys)):
                fields[name] = value[:_LONGEST_FIELD]
        if entry.refine and (fields := entry.refine(line, fields)) is None:
            return None
        took_ms = duration_ms(fields.pop("took")) if entry.by == "etcd" and "took" in fields else 0
        return Match(entry.name, fields, took_ms, entry.by == "etcd")

    def _fields(self, text: bytes) -> dict[str, str] | None:
        if self._certain and self._certain in text:
            return {}
        for pattern, groups in self._patterns:
            if found := pattern.search(text):
                fields = {}
                for name, index in groups:
                    start, end = found.span(index)
                    if end > start:
                        fields[name] = text[start:end][:_LONGEST_FIELD].decode(errors="replace")
                return fields
        return None if self._patterns else {}


def _attribute(line: Line, keys: tuple[str, ...]) -> str | None:
    for key in keys:
        if line.attributes is not None:
            value = line.attributes.get(key)
            value = value[0] if isinstance(value, list) and value else value
            if value and isinstance(value, str):
                return value
            continue
        # Console, bracketed and cut-off lines: `"key": "value"`, `[key=value]` or `key=value`.
        for opening in '"[ ':
            start = line.text.find(opening + key)
            if start >= 0 and (found := _VALUE.match(line.text, start + 1 + len(key))):
                return found[1]
    return None


class Catalog:
    """`also_screen` holds literals that pass the screen without being any signal's."""

    def __init__(self, settings: Settings, also_screen: tuple[str, ...] = ()) -> None:
        self.entries = signals_of(settings)
        self._ordered = list(self.entries.values())
        self.has_users_signals = bool(settings.signals)
        self._first_built_in = len(settings.signals)
        self._matchers: dict[int, _Matcher] = {}
        self._candidates = lru_cache(maxsize=4096)(self._matchers_for)
        self._groups = [
            (group, compile_pattern(rf"(?:^|[^\w.-]){re.escape(group)}{_API_VERSION}")) for group in settings.api_groups
        ]
        owners: dict[str, list[int]] = {literal: [] for literal in (*settings.api_groups, *also_screen)}
        for index, entry in enumerate(self._ordered):
            for literal in (form for each in entry.literals for form in _escaped_forms(each)):
                owners.setdefault(literal, []).append(index)
        self.literals = list(owners)
        self._owners = list(owners.values())
        above_info = {index for index, entry in enumerate(self._ordered) if entry.levels and "info" not in entry.levels}
        not_at_info = [index for index, owners in enumerate(self._owners) if owners and above_info.issuperset(owners)]
        self.screen = Screen(self.literals, not_at_info)

    def recognise(self, line: Line) -> list[Match]:
        """Every signal that a decoded line shows."""
        text = line.text.encode(errors="replace")
        if line.attributes and "msg" in line.attributes and next(iter(line.attributes)) not in _LEADING_KEYS:
            # A shipper has sorted the keys, and patterns expect the message before its fields.
            text = f"{line.attributes['msg']} ".encode() + text
        found = self.screen.literals_in(text)
        matches = self._api_versions(text) if self._groups and found else []
        known = False
        for matcher, is_built_in in self._candidates(found, line.author, line.level, is_audit_event(line.attributes)):
            if not (known and matcher.entry.fallback) and (match := matcher.match(line, text)):
                matches.append(match)
                known = known or is_built_in
                if matcher.entry.exclusive:
                    break
        return matches

    def _matchers_for(
        self, literals: frozenset[int], author: Author, level: Level, is_audited: bool
    ) -> list[tuple[_Matcher, bool]]:
        """The signals to try on a line, in order, each with whether it is built in."""
        matchers = []
        for index in sorted({index for literal in literals for index in self._owners[literal]}):
            entry, is_built_in = self._ordered[index], index >= self._first_built_in
            # An audit event's bodies quote anything, and must not become evidence.
            if _may_show(entry, author, level) and not (is_audited and is_built_in and entry is not AUDITED_CALL):
                matcher = self._matchers.get(index) or self._matchers.setdefault(index, _Matcher(entry))
                matchers.append((matcher, is_built_in))
        return matchers

    def bulk_literals(self) -> set[int]:
        """The literals that only show signals of etcd's that come by the thousand."""
        return {
            literal
            for literal, owners in enumerate(self._owners)
            if owners and all(self._ordered[index].is_bulk and self._ordered[index].by == "etcd" for index in owners)
        }

    def _api_versions(self, text: bytes) -> list[Match]:
        return [
            Match(API_VERSION.name, {"version": f"{group}/{version.decode()}"})
            for group, pattern in self._groups
            for version in sorted(set(pattern.findall(text)))
        ]
