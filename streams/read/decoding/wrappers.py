"""Prefixes that runtimes, journals and tools put before a line. They nest in any order."""

import re
from collections.abc import Callable

from quorumwatch.streams.read.decoding.layout import Place, place_of
from quorumwatch.streams.read.decoding.line import Line
from quorumwatch.streams.read.decoding.stamps import DATE_TIME, SYSLOG_TIME, ZONE, Known, stamp_of

_HOST = r"(?P<node>(?!(?i:info|warn|warning|error|debug|fatal) )[A-Za-z0-9][\w.-]{0,252})"
_TAG = r"(?P<component>[A-Za-z/(][\w./@()-]{0,127})"
_CRI = re.compile(rf"({DATE_TIME}{ZONE}) std(?:out|err) [FP](?: |$)")
_COLOUR = re.compile(r"(?:\x1b|#033)\[[0-9;]{0,32}[mK]")
_ESCAPE = re.compile(r'\\(["\\])')
_CHILD = re.compile(r'(?:time="([^"]{0,40})" )?level=\w{1,8} msg="(?=\{\\"|[IWEF]\d{4} |\d{4}-\d\d-|raft\d)')
_CHILD_NAME = re.compile(r'" component=([\w.-]{1,63})(?: stream=\w{1,8})?$')


def settle_in(line: Line, place: Place) -> None:
    """Takes from the file's path the node, pod and container that the line does not name itself."""
    line.node = line.node or place.node
    if not line.pod:
        line.namespace, line.pod = line.namespace or place.namespace, place.pod
    line.component = line.component or place.component


def _set_time(line: Line, text: str) -> None:
    # The inner wrapper is closer to the writer, but a full timestamp beats a partial one.
    stamp = stamp_of(text)
    if stamp and (line.wrapped is None or stamp.known is Known.ALL or line.wrapped.known is not Known.ALL):
        line.wrapped = stamp
        if stamp.decimals > 3 and not line.cursor.startswith("#"):
            line.route, line.cursor = line.route and f"{line.route} wrapped", text


def _timed(line: Line, match: re.Match[str]) -> None:
    _set_time(line, match["time"])


def _journal(line: Line, match: re.Match[str]) -> None:
    _set_time(line, match["time"])
    line.node = match.groupdict().get("node", line.node)
    line.component = match["component"].rpartition("/")[2].removesuffix(".service")
    line.is_message = True


def _named(line: Line, match: re.Match[str]) -> None:
    """Each group of the pattern is called after the field of the line that it fills."""
    for field, name in match.groupdict().items():
        setattr(line, field, name)


def _dmesg(line: Line, match: re.Match[str]) -> None:
    """Talos's kernel log, which also holds the lines of its service manager."""
    _set_time(line, match["time"])
    line.component = "kernel" if match["facility"] == "kern" else "machined"


def _quoted_file(line: Line, match: re.Match[str]) -> None:
    """Gives a line of grep's output to the file that grep names, and not to the log that holds the copy."""
    place = place_of(match["path"])
    line.namespace, line.pod, line.component = place.namespace, place.pod, place.component
    line.node = place.node or line.node or place.folder or place.parent
    line.copied_from = match["path"]
    line.wrapped = None


_Apply = Callable[[Line, re.Match[str]], None]
_WRAPPERS: list[tuple[str, re.Pattern[str], _Apply]] = [
    (name, re.compile(pattern), apply)
    for name, pattern, apply in (
        (
            "journal",
            # After a weekday, the word that follows the time is always the zone, and never the host.
            r"(?:<\d{1,3}>)?(?:[^\W\d]{2,3} (?=\d{4}-)(?![\d-]{10} [\d:]{8} [A-Z]{2,5} [^\s\[]{1,128}\[))?"
            rf"(?P<time>{DATE_TIME}(?:{ZONE}| [A-Z]{{2,5}}| [+-]\d\d)?|{SYSLOG_TIME}|\d{{10}}\.\d{{6}})"
            rf" {_HOST} {_TAG}\[\d{{1,10}}\]: ?",
            _journal,
        ),
        # With no pid, only syslog's own time formats tell a host and tag from the first words of a message.
        (
            "syslog",
            rf"(?:<\d{{1,3}}>)?(?P<time>{SYSLOG_TIME}|[\d-]{{10}}T[\d:]{{8}}(?:\.\d{{6}})?[+-]\d\d:?\d\d)"
            rf" {_HOST} {_TAG}(?:: ?| (?=\{{|\d{{4}}-|raft\d|[IWEF]\d{{4}} ))",
            _journal,
        ),
        (
            "syslog",
            rf"<\d{{1,3}}>1 (?P<time>{DATE_TIME}{ZONE}) {_HOST} {_TAG} \S{{1,128}} \S{{1,32}}"
            r" (?:-|(?:\[[^\]]{0,512}\]){1,8}) {1,2}",
            _journal,
        ),
        # With no host, as from `journalctl --no-hostname`. Only journalctl's own time formats tell the tag from a
        # message's first word, and the lines of an API server's trace begin like a tag with a pid.
        (
            "journal",
            rf"(?:[^\W\d]{{2,3}} (?=\d{{4}}-))?(?P<time>{SYSLOG_TIME}|\d{{10}}\.\d{{6}}"
            r"|[\d-]{10}T[\d:]{8}(?:\.\d{6})?[+-]\d\d:?\d\d|[\d-]{10} [\d:]{8} (?:[A-Z]{2,5}|[+-]\d\d))"
            rf" (?!Trace\[)(?=kernel: |[^\s\[]{{1,128}}\[){_TAG}(?:\[\d{{1,10}}\])?: ?",
            _journal,
        ),
        ("journal", rf"(?P<time>{SYSLOG_TIME}) {_TAG}: ", _journal),
        ("timestamps", rf"(?P<time>{DATE_TIME}{ZONE}) (?![A-Z] \| )", _timed),
        ("prefix", r"\[pod/(?P<pod>[^/\s]{1,253})/(?P<component>[^\]\s]{1,63})\] ", _named),
        ("compose", r"(?P<node>(?P<component>[A-Za-z][\w.-]{1,127})) {1,64}\| ", _named),
        (
            "talos",
            r"(?P<node>\d{1,3}(?:\.\d{1,3}){3}"
            r"|[a-z][a-z0-9.-]{0,252}(?=: (?:\{\"|kern: |user: ))): ",
            _named,
        ),
        (
            "dmesg",
            rf"(?P<facility>kern|user): +[a-z]{{3,7}}: \[(?P<time>{DATE_TIME}{ZONE})\]: ",
            _dmesg,
        ),
        (
            "grep",
            r'(?P<path>(?=[^\s:]{0,1023}(?:/|\.log|\.txt|\.gz))[^\s:"{\[]{1,1024}):(?:\d{1,12}:)?(?!//| [a-z])',
            _quoted_file,
        ),
        ("grep", r"\d{1,12}:(?=\D|\d{4}[-/])", _named),
    )
]


def strip_colours(text: str) -> str:
    return _COLOUR.sub("", text) if "\x1b" in text or ("#" in text and "#033" in text) else text


def unescape(text: str) -> str:
    return _ESCAPE.sub(r"\1", text)


def peel_cri(line: Line) -> bool:
    """Removes the container runtime's prefix. No program's own format resembles it, so it can be tried first."""
    match = _CRI.match(line.text)
    if match:
        line.text = line.text[match.end() :]
        line.layers += " cri"
        line.is_message = True
        _set_time(line, match[1])
    return match is not None


def peel_wrapper(line: Line) -> bool:
    """Remove the outermost wrapper, if there is one."""
    text = line.text
    for name, pattern, apply in _WRAPPERS:
        if match := pattern.match(text):
            line.text = text[match.end() :].lstrip()
            line.layers += f" {name}"
            apply(line, match)
            return True
    return _peel_supervisor(line)


def _peel_supervisor(line: Line) -> bool:
    """Removes the line in which k0s quotes a line of a child process. The outer line's level says nothing."""
    match = _CHILD.match(line.text)
    if not match:
        return False
    name = _CHILD_NAME.search(line.text, max(match.end(), len(line.text) - 100))
    line.text = unescape(line.text[match.end() : name.start() if name else None])
    line.component = name[1] if name else line.component
    line.layers += " supervisor"
    if match[1]:
        _set_time(line, match[1])
    return True
