"""OpenTelemetry's records, in protobuf or JSON: many lines to a record. Only `wanted` lines are read."""

import base64
from collections.abc import Callable, Iterator
from typing import Any

import orjson

from quorumwatch.schemas.settings import Records
from quorumwatch.streams.errors import UnusableRecord
from quorumwatch.streams.read.decoding.envelopes import Json, name_cluster
from quorumwatch.streams.read.decoding.layout import place_of
from quorumwatch.streams.read.decoding.line import Line
from quorumwatch.streams.read.decoding.stamps import stamp_of
from quorumwatch.streams.read.decoding.wrappers import settle_in


def protobuf_lines(value: bytes, settings: Records, wanted: Callable[[str], bool]) -> Iterator[Line]:
    # Imported here: protobuf takes a tenth of a second to load, and files never need it.
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.logs.v1.logs_pb2 import LogsData

    try:
        logs = LogsData.FromString(value)
    except DecodeError as error:
        raise UnusableRecord("malformed", f"not OTLP protobuf: {error}") from error
    for group in logs.resource_logs:
        resource = _protobuf_map(group.resource.attributes)
        for scope in group.scope_logs:
            for entry in scope.log_records:
                text = _text_of(body := _protobuf_value(entry.body))
                time, own = entry.time_unix_nano or entry.observed_time_unix_nano, entry.attributes
                yield _line(text, body, time, resource | _protobuf_map(own), settings) if wanted(text) else Line("")


def json_lines(record: Json, settings: Records, wanted: Callable[[str], bool]) -> Iterator[Line]:
    try:
        for group in record["resourceLogs"]:
            resource = _json_map(group.get("resource", {}).get("attributes", ()))
            for scope in group.get("scopeLogs", ()):
                for entry in scope.get("logRecords", ()):
                    text, own = _text_of(body := _json_value(entry.get("body", {}))), entry.get("attributes", ())
                    time = int(entry.get("timeUnixNano", 0)) or int(entry.get("observedTimeUnixNano", 0))
                    yield _line(text, body, time, resource | _json_map(own), settings) if wanted(text) else Line("")
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
        raise UnusableRecord("malformed", f"not OTLP JSON: {error!r}") from error


def _protobuf_map(pairs: Any) -> Json:
    return {pair.key: _protobuf_value(pair.value) for pair in pairs}


def _protobuf_value(value: Any) -> Any:
    kind = value.WhichOneof("value")
    if kind == "kvlist_value":
        return _protobuf_map(value.kvlist_value.values)
    if kind == "bytes_value":
        return value.bytes_value.decode(errors="replace")
    return getattr(value, kind) if kind and kind != "array_value" else None


def _json_map(pairs: Any) -> Json:
    return {pair["key"]: _json_value(pair.get("value", {})) for pair in pairs}


def _json_value(value: Json) -> Any:
    if "stringValue" in value:
        return value["stringValue"]
    if "kvlistValue" in value:
        return _json_map(value["kvlistValue"].get("values", ()))
    if "bytesValue" in value:
        return base64.b64decode(value["bytesValue"]).decode(errors="replace")
    return None if "arrayValue" in value else next(iter(value.values()), None)


def _text_of(body: object) -> str:
    """A map is a journal entry or a parsed line; as JSON, the next layer reads either."""
    return body if isinstance(body, str) else orjson.dumps(body).decode()


def _line(text: str, body: object, time_ns: int, attributes: Json, settings: Records) -> Line:
    get = attributes.get
    line = Line(
        text,
        wrapped=stamp_of(time_ns),
        node=str(get("k8s.node.name") or get("host.name") or ""),
        namespace=str(get("k8s.namespace.name") or ""),
        pod=str(get("k8s.pod.name") or ""),
        component=str(get("k8s.container.name") or get("service.name") or ""),
        route="otlp",
        cursor=str(time_ns),
        layers=" otlp",
    )
    name_cluster(line, attributes, settings)
    path = str(get("log.file.path") or get("log.file.name") or "")
    if path and not line.pod:
        settle_in(line, place_of(path))
    # A journal entry names its own program, and so does a line of a syslog file.
    line.is_message = bool(line.pod or (line.component and isinstance(body, str) and not path))
    return line
