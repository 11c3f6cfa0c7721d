"""Opens the JSON records of shippers, journals and container runtimes."""

import re
from functools import cache
from typing import Any

import orjson

from quorumwatch.schemas.settings import Records
from quorumwatch.streams.errors import UnusableRecord
from quorumwatch.streams.read.decoding.layout import place_of, static_pod
from quorumwatch.streams.read.decoding.line import Line
from quorumwatch.streams.read.decoding.stamps import stamp_of
from quorumwatch.streams.read.decoding.wrappers import settle_in

Json = dict[str, Any]
_Paths = list[tuple[str, str]]


@cache
def _paths(*dotted: str) -> _Paths:
    """Each path after its first key, which is quicker to look for."""
    return [(path.partition(".")[0], path) for path in dotted]


_MESSAGE_KEYS = ("log", "message", "MESSAGE")
# Keys that a program's own JSON line does not have.
_SHIPPER_KEYS = frozenset(
    [
        "kubernetes",
        "openshift",
        "log_type",
        "source_type",
        "@metadata",
        "systemd",
        "docker",
        "_p",
        "_HOSTNAME",
        "HOSTNAME",
        "__CURSOR",
        "__REALTIME_TIMESTAMP",
        "_SYSTEMD_UNIT",
        "SYSLOG_IDENTIFIER",
    ]
)
_ADDED_KEYS = _SHIPPER_KEYS | {"@timestamp", "stream", "logtag", "cluster", "hostname", "tag"}
_ENVELOPE_KEYS = _SHIPPER_KEYS | {*_MESSAGE_KEYS, "@timestamp", "offset"}
_ROUTE_KEYS = ("kubernetes", "openshift", "source_type", "@metadata")
_DOCKER_KEYS = frozenset(("log", "stream", "time", "attrs"))
_PROGRAM_KEYS = frozenset(("level", "severity", "error", "err", "logger", "caller"))
# Where JSON parsing in the shipper leaves a line's fields.
_PARSED_KEYS = ("structured", "log_processed", "log", "data")
# The runtime's or journal's time comes first: a shipper's own may be the time of reading.
_TIME_KEYS = ("__REALTIME_TIMESTAMP", "REALTIME_TIMESTAMP", "time", "@timestamp", "timestamp", "date")
_HOST_PATHS = _paths("_HOSTNAME", "HOSTNAME", "hostname", "host", "host.name")
_PROGRAM_PATHS = _paths(
    *("SYSLOG_IDENTIFIER", "systemd.u.SYSLOG_IDENTIFIER", "log.syslog.appname", "syslog.identifier"),
    *("_SYSTEMD_UNIT", "SYSTEMD_UNIT", "systemd.t.SYSTEMD_UNIT", "systemd.unit", "ident", "appname"),
)
_FILE_PATHS = _paths("file", "path", "log.file.path")
# Inside `kubernetes`.
_NAMESPACE_PATHS = _paths("namespace_name", "pod_namespace", "namespace")
_POD_PATHS = _paths("pod_name", "pod.name")
_CONTAINER_PATHS = _paths("container_name", "container.name")
_NODE_PATHS = _paths("pod_node_name", "host", "node.name")
# In a record that is no valid JSON. Inside a message, the quotes would be escaped.
_NAMESPACE_KEY = re.compile(r'[{,] ?"(?:namespace_name|pod_namespace|namespace)": ?"([\w.-]{1,253})"')
_STREAM_KEY = re.compile(r'[{,] ?"stream": ?"std')


def lookup(record: Any, path: str) -> Any:
    """The value at a dotted path. A key may hold dots itself."""
    while isinstance(record, dict):
        if path in record:
            return record[path]
        head, dot, path = path.partition(".")
        if not dot:
            return None
        record = record.get(head)
    return None


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def _child(record: Json, key: str) -> Json:
    value = record.get(key)
    return value if isinstance(value, dict) else {}


def _first_text(record: Json, paths: _Paths) -> str:
    """The first of the values at these paths that is text, and not empty."""
    for first, path in paths:
        value = record[path] if path in record else first in record and lookup(record, path)
        if value and isinstance(value, str):
            return value
    return ""


def name_cluster(line: Line, record: Json, settings: Records) -> None:
    line.cluster = line.cluster or _first_text(record, _paths(*settings.cluster_fields))
    for name, path in settings.label_fields.items():
        if (value := lookup(record, path)) not in (None, "") and isinstance(value, str | int | float):
            line.labels = {**(line.labels or {}), name: str(value)}


def open_envelope(line: Line, record: Json, settings: Records) -> bool:
    """Replace the line's text with the record's message. False if the record is a program's own line."""
    own = _shippers_own(record) if isinstance(record.get("kubernetes"), dict) else record
    if not line.cluster or settings.label_fields:
        name_cluster(line, own, settings)
    mapping = settings.fields
    if not mapping.message and _ENVELOPE_KEYS.isdisjoint(record):
        return False
    message = (as_text(lookup(record, mapping.message)) if mapping.message else "") or _message(record)
    if not message and _SHIPPER_KEYS.isdisjoint(record) and not isinstance(record.get("@timestamp"), float):
        return False
    line.text = message or orjson.dumps(_parsed_line(record)).decode()
    if "topic" in own and "offset" in own:
        _read_dump(line, record, settings)
    if kubernetes := _child(record, "kubernetes"):
        _read_pod(line, own, kubernetes)
    else:
        _read_host(line, record)
    _read_time(line, record, settings)
    if mapping.node or mapping.namespace or mapping.pod or mapping.component:
        for name in ("node", "namespace", "pod", "component"):
            if (path := getattr(mapping, name)) and (value := as_text(lookup(own, path))):
                setattr(line, name, value)
    line.is_message = line.is_message or bool(line.pod or line.component) or "stream" in record
    return True


def _shippers_own(record: Json) -> Json:
    """The record without the keys that Fluent Bit may have lifted out of a pod's JSON line.

    It puts those before `kubernetes`, and what its later filters add after it. The control plane's programs have no
    keys that name a cluster or a node. Where another hop has sorted the keys, their order says nothing.
    """
    kubernetes = record["kubernetes"]
    if not ("_p" in record or "docker_id" in kubernetes or isinstance(record.get("@timestamp"), float)):
        return record
    keys = list(record)
    own = {key: record[key] for key in keys[keys.index("kubernetes") :]}
    is_reordered = "stream" in own or "log" in own
    return record if is_reordered or static_pod(*_namespace_and_pod(kubernetes)) else own


def is_record_of_another(record: Json, pod: str) -> bool:
    """Whether JSON inside a message is a shipper's record of some other writer's line."""
    if _SHIPPER_KEYS.isdisjoint(record):
        return False
    return not pod or _namespace_and_pod(_child(record, "kubernetes"))[1] != pod


def namespace_in_broken(record: str) -> str:
    """The namespace in a record that is no valid JSON, so that a pod's line cannot pass for the control plane's."""
    named = set(_NAMESPACE_KEY.findall(record)) if '"kubernetes"' in record else set()
    if len(named) > 1 or (not named and _STREAM_KEY.search(record)):
        raise UnusableRecord("malformed", "not valid JSON, and its pod cannot be told")
    return "".join(named)


def _message(record: Json) -> str:
    for key in _MESSAGE_KEYS:
        value = record.get(key)
        if value and isinstance(value, str):
            return "" if key == "message" and _is_own_message(record) else value
        if key == "MESSAGE" and isinstance(value, list) and all(type(n) is int and 0 <= n < 256 for n in value):
            return bytes(value).decode(errors="replace")  # how the journal writes a line with colours
    # `kcat -J` and Kafka consoles
    return _first_text(record, _paths("payload", "value")) if "offset" in record else ""


def _is_own_message(record: Json) -> bool:
    """Whether `message` is a field of the program's own JSON line, which Fluent Bit may have lifted to the top."""
    is_fluent_bits = "_p" in record or isinstance(record.get("@timestamp"), float)
    may_be_own = is_fluent_bits or ("hostname" not in record and _SHIPPER_KEYS.isdisjoint(record))
    return may_be_own and not _PROGRAM_KEYS.isdisjoint(record)


def _parsed_line(record: Json) -> Json:
    for key in _PARSED_KEYS:
        if fields := _child(record, key):
            return fields
    added = _ADDED_KEYS | {"time"} if "ts" in record else _ADDED_KEYS
    return {key: value for key, value in record.items() if key not in added}


def _read_dump(line: Line, record: Json, settings: Records) -> None:
    """Reads the topic and the cluster's header from `kcat -J`, which lists names and values in turn."""
    line.topic, headers = as_text(record["topic"]), record.get("headers")
    if isinstance(headers, list):
        headers = dict(zip(map(str, headers[::2]), headers[1::2], strict=False))
    if isinstance(headers, dict):
        line.cluster = as_text(headers.get(settings.cluster_header)) or line.cluster


def _namespace_and_pod(kubernetes: Json) -> tuple[str, str]:
    return _first_text(kubernetes, _NAMESPACE_PATHS), _first_text(kubernetes, _POD_PATHS)


def _read_pod(line: Line, record: Json, kubernetes: Json) -> None:
    line.layers += " pod-record"
    line.namespace, line.pod = _namespace_and_pod(kubernetes)
    line.component = _first_text(kubernetes, _CONTAINER_PATHS)
    line.node = as_text(record.get("hostname")) or _first_text(kubernetes, _NODE_PATHS)


def _read_host(line: Line, record: Json) -> None:
    line.layers += " record"
    line.node = _first_text(record, _HOST_PATHS) or line.node
    program = _first_text(record, _PROGRAM_PATHS)
    if program:
        line.component = program.removesuffix(".service")
    elif path := _first_text(record, _FILE_PATHS):
        settle_in(line, place_of(path))


def _read_time(line: Line, record: Json, settings: Records) -> None:
    key = settings.fields.time or ""
    time = lookup(record, key) if key else None
    if time is None:
        for key in _TIME_KEYS:
            if key in record and (time := record[key]) is not None:
                break
    line.wrapped = stamp_of(time) or line.wrapped
    if not line.route and _DOCKER_KEYS.issuperset(record):
        return  # Docker's file format: as in any file, equal lines are told apart by their order
    # A leading # marks a place in the source, which reading the line again does not change.
    place = record.get("occurrence") or record.get("__CURSOR") or ("log" in record and lookup(record["log"], "offset"))
    line.cursor = f"#{place}" if place else str(time)
    line.route = f"{key} {type(time).__name__}"
    for name in _ROUTE_KEYS:
        if name in record:
            line.route += f" {name}"
