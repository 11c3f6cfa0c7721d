"""A short way for what a storm is mostly made of: etcd's JSON lines that are only counted.

It makes no object for a line. A test compares its events with those of the plain way.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

import orjson

from quorumwatch.schemas.event import ClusterUpdate
from quorumwatch.schemas.settings import Records
from quorumwatch.streams.catalog.catalog import Catalog, Match
from quorumwatch.streams.decoding.envelopes import telling_keys
from quorumwatch.streams.decoding.line import Line
from quorumwatch.streams.decoding.pod_records import Pod, PodRecords
from quorumwatch.streams.decoding.stamps import parse_stamp
from quorumwatch.streams.errors import UnusableRecord
from quorumwatch.streams.facts.events import event_of
from quorumwatch.streams.facts.identity import content_of_fields, identity

Headers = tuple[tuple[str, bytes | None], ...]

_UTC_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:[0-5]\d\.\d{3,9}Z", re.ASCII).fullmatch
_MINUTE = len("2026-01-05T10:00")
_WITH_MICROSECONDS = len("2026-01-05T10:00:00.000000Z")


@dataclass(slots=True)
class _Slot:
    """One pod's lines of one signal in one minute. `ending` follows the content in a line's identity."""

    ending: bytes
    times: list[str]
    identities: list[bytes]


class Tally:
    """`update_of` gives the update that a line's event belongs in, or raises `UnusableRecord`."""

    def __init__(
        self,
        catalog: Catalog,
        settings: Records,
        pods: PodRecords,
        update_of: Callable[[Line, str, Headers, int], ClusterUpdate],
    ) -> None:
        self._plain_signals, self._pods, self._update_of = catalog.only_counted(), pods, update_of
        self._telling_keys = telling_keys(settings)
        self._slots: dict[tuple[Pod, int, str, Headers, str], _Slot] = {}

    def __len__(self) -> int:
        return len(self._slots)

    def add(self, value: bytes, literal: int, topic: str, headers: Headers) -> bool:
        """Counts a record in which the screen found this literal and no other. False if it needs the plain way."""
        if literal not in self._plain_signals or not (opened := self._pods.open(value)):
            return False
        pod, text, record = opened
        if self._plain_signals[literal][1] not in text or not text.startswith('{"level"') or "#033" in text:
            return False
        try:
            fields = orjson.loads(text)
            time = fields["ts"]
            if not _UTC_TIME(time) or not self._telling_keys.isdisjoint(fields):
                return False
            content = content_of_fields(fields)
        except (orjson.JSONDecodeError, KeyError, TypeError):
            return False
        key = pod, literal, topic, headers, time[:_MINUTE]
        if not (slot := self._slots.get(key)):
            if not self._is_usable(pod, time, topic, headers):
                return False
            slot = self._slots[key] = _Slot(identity(b"", pod.line.route, ""), [], [])
        slot.times.append(time)
        if len(time) >= _WITH_MICROSECONDS:
            slot.identities.append(content + slot.ending)
        else:
            slot.identities.append(identity(content, pod.line.route, str(pod.time_of(record))))
        return True

    def hand_over(self) -> int:
        """Adds an event for each slot to its update. Returns the number of lines."""
        slots, self._slots = self._slots, {}
        for (pod, literal, topic, headers, _), slot in slots.items():
            first, last = parse_stamp(min(slot.times)), parse_stamp(max(slot.times))
            assert first and last
            match, lines = Match(self._plain_signals[literal][0], {}, 0, True), b"".join(dict.fromkeys(slot.identities))
            event = event_of(pod.line, match, first.ms, lines, None)
            event.last_ms = last.ms
            self._update_of(pod.line, topic, headers, last.ms).events.append(event)
        return sum(len(slot.times) for slot in slots.values())

    def _is_usable(self, pod: Pod, time: str, topic: str, headers: Headers) -> bool:
        try:
            return bool((stamp := parse_stamp(time)) and self._update_of(pod.line, topic, headers, stamp.ms))
        except UnusableRecord:
            return False
