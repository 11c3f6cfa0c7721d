"""Count the records that `PodRecords` and `CountedLines` can read, with no object for each line."""

from collections.abc import Callable
from dataclasses import dataclass

from quorumwatch.schemas.event import ClusterUpdate
from quorumwatch.streams.decoding.line import Line
from quorumwatch.streams.decoding.pod_records import Pod, PodRecords
from quorumwatch.streams.decoding.stamps import parse_stamp
from quorumwatch.streams.errors import UnusableRecord
from quorumwatch.streams.facts.counted_lines import CountedLines
from quorumwatch.streams.facts.events import event_of
from quorumwatch.streams.facts.identity import identity

Headers = tuple[tuple[str, bytes | None], ...]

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
        pods: PodRecords,
        lines: CountedLines,
        update_of: Callable[[Line, str, Headers, int], ClusterUpdate],
    ) -> None:
        self._pods, self._lines, self._update_of = pods, lines, update_of
        self._slots: dict[tuple[Pod, int, str, Headers, str], _Slot] = {}

    def __len__(self) -> int:
        return len(self._slots)

    def add(self, value: bytes, literal: int, topic: str, headers: Headers) -> bool:
        """Counts a record in which the screen found this literal and no other. False if it needs the plain way."""
        if literal not in self._lines.matches or not (opened := self._pods.open(value)):
            return False
        pod, text, record = opened
        if not (read := self._lines.read(text, literal)):
            return False
        time, content = read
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
            match, lines = self._lines.matches[literal], b"".join(dict.fromkeys(slot.identities))
            event = event_of(pod.line, match, first.ms, lines, None)
            event.last_ms = last.ms
            self._update_of(pod.line, topic, headers, last.ms).events.append(event)
        return sum(len(slot.times) for slot in slots.values())

    def _is_usable(self, pod: Pod, time: str, topic: str, headers: Headers) -> bool:
        try:
            return bool((stamp := parse_stamp(time)) and self._update_of(pod.line, topic, headers, stamp.ms))
        except UnusableRecord:
            return False
