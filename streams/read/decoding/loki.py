"""Reads what `logcli` prints: a Loki stream's labels before each line, or around it as JSON."""

import re

from quorumwatch.schemas.settings import Records
from quorumwatch.streams.read.decoding.envelopes import Json
from quorumwatch.streams.read.decoding.layout import place_of
from quorumwatch.streams.read.decoding.line import Line
from quorumwatch.streams.read.decoding.stamps import stamp_of
from quorumwatch.streams.read.decoding.wrappers import settle_in, unescape

_LABEL = re.compile(r'([\w.]{1,128})="((?:[^"\\]|\\.){0,2048})"')
_LABEL_SET = re.compile(rf"\{{(?:{_LABEL.pattern}(?:, )?){{0,200}}\}} +")
_ENTRY_KEYS = frozenset(("labels", "line", "timestamp"))
# What Promtail, Alloy, Fluent Bit, OpenTelemetry and OpenShift Logging call them, the most exact first.
_NAMESPACE = ("namespace", "namespace_name", "k8s_namespace_name", "kubernetes_namespace_name")
_POD = ("pod", "pod_name", "k8s_pod_name", "kubernetes_pod_name")
_NODE = ("node_name", "node", "nodename", "k8s_node_name", "kubernetes_host")
_PROGRAM = (
    *("container", "container_name", "k8s_container_name", "kubernetes_container_name"),
    *("syslog_identifier", "unit", "systemd_unit"),
)
_HOST = ("host", "hostname", "host_name")
_SERVICE = ("app", "service_name", "job")


def peel_labels(line: Line, settings: Records) -> bool:
    """Removes the `{name="value", ...}` that follows the timestamp in logcli's default output."""
    match = _LABEL_SET.match(line.text) if line.wrapped else None
    if match:
        line.text = line.text[match.end() :]
        _read_labels(line, {name: unescape(value) for name, value in _LABEL.findall(match[0])}, settings)
    return match is not None


def open_entry(line: Line, record: Json, settings: Records) -> bool:
    """Replaces the line's text with that of an entry of `logcli --output jsonl`. False if the record is none."""
    if not ("timestamp" in record and isinstance(record.get("line"), str) and record.keys() <= _ENTRY_KEYS):
        return False
    line.text, line.wrapped = record["line"], stamp_of(record["timestamp"])
    line.route, line.cursor = "loki", str(record["timestamp"])
    labels = record.get("labels")
    _read_labels(line, labels if isinstance(labels, dict) else {}, settings)
    return True


def _read_labels(line: Line, labels: Json, settings: Records) -> None:
    def first(*names: str) -> str:
        """Loki writes the dots of a name as underscores."""
        values = (labels.get(name) or labels.get(name.replace(".", "_")) for name in names)
        return next((value for value in values if value and isinstance(value, str)), "")

    line.layers += " loki"
    line.from_loki = True
    line.cluster = line.cluster or first(*settings.cluster_fields)
    for name, path in settings.label_fields.items():
        if value := first(path):
            line.labels = {**(line.labels or {}), name: value}
    line.namespace, line.pod, line.node = first(*_NAMESPACE), first(*_POD), first(*_NODE)
    named_by_path, line.component = line.component, first(*_PROGRAM).removesuffix(".service")
    settle_in(line, place_of(first("filename", "log.file.path")))
    if not line.pod:  # beside a pod's name, the host may be the shipper's own pod
        line.node = line.node or first(*_HOST)
    line.component = line.component or first(*_SERVICE) or named_by_path
    line.is_message = line.is_message or bool(line.pod or first(*_PROGRAM))
