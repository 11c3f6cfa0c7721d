"""A cache for storms of one message, such as refused connections or watches that retry without a pause."""

import re
from collections.abc import Hashable

from quorumwatch.streams.read.decoding.line import Line
from quorumwatch.streams.read.ingest.masked_fields import recognise_masked
from quorumwatch.streams.signals.catalog import Catalog, Match

_MOST_MESSAGES = 4096  # then it starts afresh
_LONGEST_MESSAGE = 1000
_KLOG_TIME_END = len("E0305 10:00:00.000000")
_REFUSAL = re.compile(
    r'\{"level":"warn","ts":"[\d:.TZ-]++"((?:,"\w++":"[^"]*+")+,"remote-addr":"[\d.]++:)\d{1,5}(?=")'
).match


class Recogniser:
    """Recognises decoded lines. Those that differ only in their time and a client's port are recognised once."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        # No built-in signal reads that time or port, but a user's pattern may.
        self._longest = 0 if catalog.has_users_signals else _LONGEST_MESSAGE
        self._matches: dict[Hashable, list[Match]] = {}

    def recognise(self, line: Line) -> list[Match]:
        """The signals that the line shows, with their fields masked. The list must not be changed."""
        if len(line.text) > self._longest or not (message := _steady_part(line)):
            return recognise_masked(self._catalog, line)
        key = message, line.component, line.author, line.level
        if (matches := self._matches.get(key)) is None:
            if len(self._matches) >= _MOST_MESSAGES:
                self._matches.clear()
            matches = self._matches[key] = recognise_masked(self._catalog, line)
        return matches


def _steady_part(line: Line) -> Hashable:
    text = line.text
    if line.layers.endswith(" klog"):
        return text[0] + text[_KLOG_TIME_END:]
    refusal = line.attributes is not None and "remote-addr" in line.attributes and _REFUSAL(text)
    return refusal and (refusal[1], text[refusal.end() :])
