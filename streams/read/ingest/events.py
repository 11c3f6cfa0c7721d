"""Says whose a line's events are, makes events of what is no log line, and makes any events fit to keep."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from quorumwatch.schemas.common import Origin
from quorumwatch.schemas.event import Event
from quorumwatch.streams.facts.identity import content_of_fields, identity
from quorumwatch.streams.facts.masking import mask, masked
from quorumwatch.streams.facts.merging import merged
from quorumwatch.streams.facts.samples import sample_of
from quorumwatch.streams.read.decoding.layout import is_platform, static_pod
from quorumwatch.streams.read.decoding.line import Line
from quorumwatch.streams.signals.catalog import BUILT_IN
from quorumwatch.streams.signals.spec import SignalSpec

LONGEST_NAME = 253
_EXCERPT_LENGTH = 100
_BUILT_IN_NAMES = frozenset(signal.name for signal in BUILT_IN)
_GENERIC_CONTAINERS = ("manager", "operator", "controller", "")
_POD_SUFFIX = re.compile(r"(?:-[0-9a-f]{6,10})?-[a-z0-9]{5}$|-\d{1,4}$")


def direct_event(
    signal: SignalSpec,
    at_ms: int,
    text: str,
    origin: Origin,
    *,
    fields: dict[str, str] | None = None,
    values: tuple[int, ...] = (),
    node: str = "",
    component: str = "",
) -> Event:
    """An event for something that is no log line. `text` describes it as evidence, and `values` are its measures."""
    if len(values) != len(signal.measures):
        raise ValueError(f"{signal.name} measures {signal.measures}, and was given {values}")
    fields = fields or {}
    same = identity(content_of_fields({"text": text, "fields": fields, "values": values}, b"%d" % at_ms), "", "")
    fields = _masked_by_name(fields)
    samples = (sample_of(values, at_ms, same),) if values else ()
    return Event(signal.name, at_ms, at_ms, "", node[:LONGEST_NAME], component, fields, 0, same, text, origin, samples)


def packed(events: Iterable[Event], signals: Mapping[str, SignalSpec]) -> list[Event]:
    """Fresh events made fit to send and keep: merged, short, and free of secrets."""
    by_signal: dict[str, list[Event]] = {}
    for event in events:
        by_signal.setdefault(event.signal, []).append(event)
    result = []
    for name, fresh in by_signal.items():
        signal = signals[name]
        for event in fresh:
            if signal.count_only:
                event.text, event.origin = "", None
            elif name not in _BUILT_IN_NAMES:
                event.fields = _masked_by_name(event.fields)
        for event in merged(fresh, signal.resolution_seconds * 1000):
            if event.text:
                event.text = _excerpt(event.text, signal.excerpt_from) if signal.excerpt_from else mask(event.text)
            result.append(event)
    return result


def _excerpt(text: str, words: str) -> str:
    text = masked(text)
    start = max(0, text.find(words))
    return text[start : start + _EXCERPT_LENGTH] + "…" * (len(text) > start + _EXCERPT_LENGTH)


def _masked_by_name(fields: dict[str, str]) -> dict[str, str]:
    """The name that a user gave to a field may be all that shows its value to be secret."""
    return {name: _masked_field(name, value) for name, value in fields.items()}


@lru_cache(maxsize=1024)
def _masked_field(name: str, value: str) -> str:
    return mask(f"{name}={value}").partition("=")[2]


def node_of(line: Line) -> str:
    if line.node or not line.pod:
        return line.node[:LONGEST_NAME]
    static = static_pod(line.namespace, line.pod)
    return static[1][:LONGEST_NAME] if static else ""


def speakers_of(line: Line) -> tuple[str, ...]:
    """Who a line shows to be still logging: its node, and a member that goes by its pod's name."""
    if "etcd" in line.pod and not static_pod(line.namespace, line.pod):
        return node_of(line), line.pod[:LONGEST_NAME]
    return (node_of(line),)


def _is_platforms_pod(pod: str) -> bool:
    """Add-ons such as Cilium and Calico run an etcd of their own in the control plane's namespace."""
    return pod.startswith(("etcd", "kube-", "master-etcd", "self-hosted-"))


def writer_of(line: Line, by_etcd: bool) -> tuple[str, str, str]:
    """The etcd that a line belongs to, and the node and component that wrote it."""
    node, component = node_of(line), line.component
    etcd = "" if is_platform(line.namespace) else line.namespace
    if etcd == "events":  # that is the name of the cluster's own etcd for events
        etcd = "events/etcd"
    if by_etcd:
        if line.namespace == "kube-system" and line.pod and not _is_platforms_pod(line.pod):
            etcd = f"kube-system/{_POD_SUFFIX.sub('', line.pod[:LONGEST_NAME])}"
        # A pod that is not tied to its node moves, and may share one with another member.
        if line.pod and not static_pod(line.namespace, line.pod):
            node = line.pod[:LONGEST_NAME] if etcd or not node else node
        if "etcd" in (name := f"{line.pod} {component}") and "-events" in name:
            etcd = f"{etcd}/events".lstrip("/")
        component = "etcd"
    elif component in _GENERIC_CONTAINERS and line.pod:
        static = static_pod(line.namespace, line.pod)
        component = static[0] if static else _POD_SUFFIX.sub("", line.pod[:LONGEST_NAME])
    return etcd[:LONGEST_NAME], node, component[:LONGEST_NAME]
