"""Peels a record or a file's line down to what the program wrote."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import orjson

from quorumwatch.schemas.settings import Records
from quorumwatch.streams.errors import UnusableRecord
from quorumwatch.streams.read.decoding import formats, loki, otlp
from quorumwatch.streams.read.decoding.envelopes import is_record_of_another, namespace_in_broken, open_envelope
from quorumwatch.streams.read.decoding.line import Line
from quorumwatch.streams.read.decoding.wrappers import peel_cri, peel_wrapper, strip_colours

MOST_LAYERS = 12
_OTLP_PROTOBUF = b"\x0a"
_OTLP_JSON = b'"resourceLogs"'


def split_record(value: bytes, settings: Records, wanted: Callable[[str], bool] = lambda _: True) -> Iterable[Line]:
    """The lines of a Kafka record, still wrapped. Of a record that may hold many, those not `wanted` come empty."""
    if value.startswith(_OTLP_PROTOBUF):
        return otlp.protobuf_lines(value, settings, wanted)
    if is_otlp_json(value):
        record = _load(value.decode(errors="replace"))
        if not isinstance(record, dict):
            raise UnusableRecord("malformed", "not valid JSON")
        if "kubernetes" not in record:  # or else a shipper has lifted that key out of a pod's line
            return otlp.json_lines(record, settings, wanted)
    text = value.decode(errors="replace").strip()
    if "\n" not in text or (text[0] == "{" and _load(text) is not None):
        return (Line(text),)
    # After a line of text, a line of JSON is more of the same message, and no shipper's record.
    parts = (part if wanted(part) else "" for part in text.split("\n"))
    return (Line(part, is_message=part.lstrip().startswith(("{", '"')) and text[0] != "{") for part in parts)


def is_otlp_json(value: bytes) -> bool:
    return value.find(_OTLP_JSON, 0, 32) >= 0


def decode(line: Line, settings: Records, shipped: bool = False) -> Line:
    """Decodes one line as `decode_all` does, or raises `UnusableRecord`."""
    for error in decode_all([line], settings, shipped).values():
        raise error
    return line


def decode_all(lines: list[Line], settings: Records, shipped: bool = False) -> dict[int, UnusableRecord]:
    """Removes the lines' envelopes and wrappers in place, and reads their formats. An unknown shape becomes plain text.

    It empties the lines that it refuses, and returns the reason for each one's index.
    Of a line that was `shipped`, only the outermost layer names the cluster, and no layer inside a message names the
    writer. A file may be wrapped in any way, but inside a pod's message only grep's output names another writer.
    """
    wholes, refused = [line.text for line in lines], {}
    wrapped: Sequence[int] = range(len(lines))
    for _ in range(MOST_LAYERS):
        if not (wrapped := [index for index in wrapped if peel(lines[index], settings, shipped)]):
            break
    for index, line in enumerate(lines) if shipped else ():
        if line.broken_record:
            try:
                line.namespace = namespace_in_broken(wholes[index])
            except UnusableRecord as error:
                refused[index] = error
    for index in wrapped:
        refused[index] = UnusableRecord("too_deep", f"more than {MOST_LAYERS} layers of wrapping")
    for index in refused:
        lines[index].text = ""
    return refused


def peel(line: Line, settings: Records, shipped: bool) -> bool:
    """Removes the outermost layer, and takes from it only what it may say. False if it was the last."""
    if line.is_message and (shipped or line.pod):
        return _peel_message(line, settings, shipped)
    if not (shipped and line.layers):
        return _peel(line, settings)
    named = line.cluster, line.labels
    has_more = _peel(line, settings)
    line.cluster, line.labels = named
    return has_more


def _peel_message(line: Line, settings: Records, shipped: bool) -> bool:
    """Peels a layer, and forgets what it says of the writer. Only a node's supervisor may name its child."""
    writer = line.cluster, line.labels, line.topic, line.node, line.namespace, line.pod
    component, copied_from = line.component, line.copied_from
    has_more = _peel(line, settings, in_message=True)
    if not shipped and line.copied_from != copied_from:
        return has_more  # a bundle holds the log of the debug pod in which someone ran grep
    line.cluster, line.labels, line.topic, line.node, line.namespace, line.pod = writer
    if line.pod or not line.layers.endswith(" supervisor"):
        line.component = component
    return has_more


def _peel(line: Line, settings: Records, in_message: bool = False) -> bool:
    """Removes one layer. Where none is left, it reads the program's own line and gives False."""
    line.text = text = strip_colours(line.text).strip()
    if text.startswith(("{", '"')):
        value = _load(text)
        if isinstance(value, str):
            line.text = value
            return True
        if isinstance(value, dict):
            if in_message and is_record_of_another(value, line.pod):
                line.text = ""  # as a shipper with a console output prints them; the line itself comes by its own way
                return False
            if loki.open_entry(line, value, settings) or open_envelope(line, value, settings):
                return True
            formats.read_json_line(line, value)
            return False
        if loki.peel_labels(line, settings):
            return True
        if not line.layers:
            line.broken_record = line.is_message = True
        line.layers += " cut-off"
    if peel_cri(line):
        return True
    if formats.read_text_line(line):
        return False
    if text and (peel_wrapper(line) or formats.skip_unknown_wrapper(line)):
        return True
    formats.read_free_line(line)
    return False


def _load(text: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return None
