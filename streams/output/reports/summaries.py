"""Counts for each tumbling window of event time."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from math import inf

from msgspec import Struct, structs

from quorumwatch.schemas.common import Counts, to_datetime
from quorumwatch.schemas.settings import Settings
from quorumwatch.schemas.summary import IncidentRef, Summary
from quorumwatch.streams.engine import Findings
from quorumwatch.streams.facts.chunks import PageKey
from quorumwatch.streams.facts.pages import PAGE_MS
from quorumwatch.streams.facts.store import FactStore
from quorumwatch.streams.gaps import split_at_gaps
from quorumwatch.streams.model.roll_call import control_plane_of
from quorumwatch.streams.output.alerts.incident.harm import largest
from quorumwatch.streams.output.reports.performance import window_performance
from quorumwatch.streams.signals.built_in import BUILT_IN
from quorumwatch.streams.signals.catalog import API_VERSION
from quorumwatch.streams.signals.clients import CLIENT_RETRY, retry_reason

_COUNT_FIELDS = {each.name: each.counter.field for each in BUILT_IN if each.counter and each.counter.field}
_COUNTED_BY_NAME = {each.name for each in BUILT_IN if each.counter and not each.counter.field}
_MOST_KEYS = 50
_LONGEST_SPAN_WINDOWS = 10_000


class WindowFindings(Struct):
    """The part of a window's summary that comes from findings, so that lines in other windows can change it."""

    elections: int = 0
    leader_changes: int = 0
    unplanned_elections: int = 0
    leaderless_ms: int = 0
    incidents: list[IncidentRef] = []
    without_quorum_ms: int = 0


def derive(findings: Findings, window_ms: int, horizon_ms: int = 0, kept_ms: int = 0) -> dict[int, WindowFindings]:
    """Elections count from the horizon on. A worker has no use for the windows before `kept_ms`."""
    windows: dict[int, WindowFindings] = defaultdict(WindowFindings)
    for history in findings.histories:
        for term in (term for term in history.terms if term.at_ms >= horizon_ms):
            window = windows[term.at_ms // window_ms]
            window.elections += 1
            window.leader_changes += term.is_change
            window.unplanned_elections += term.kind == "unplanned"
        for gap in history.gaps:
            for index, length_ms in _lengths(max(gap.start_ms, kept_ms), gap.end_ms, window_ms):
                windows[index].leaderless_ms += length_ms
    own = control_plane_of(findings.histories)
    outages = [(each.start_ms, each.end_ms) for history in own for each in history.gaps]
    outages += [(each.start_ms, each.end_ms) for history in own for each in history.unserved]
    for run in split_at_gaps(sorted(outages), lambda span: span, 0):
        for index, length_ms in _lengths(max(run[0][0], kept_ms), max(end_ms for _, end_ms in run), window_ms):
            windows[index].without_quorum_ms += length_ms
    for alert in findings.alerts:
        if alert.cause is not None and alert.id in findings.troubles and not alert.apart:
            reference = IncidentRef(alert.id, alert.started_at, alert.severity, alert.cause)
            for index in {
                index
                for each in findings.troubles[alert.id]
                for index in _covered(max(each.start_ms, kept_ms), each.end_ms, window_ms)
            }:
                windows[index].incidents.append(reference)
    return dict(windows)


def _covered(start_ms: int, end_ms: int, window_ms: int) -> range:
    return range(start_ms // window_ms, end_ms // window_ms + 1)[:_LONGEST_SPAN_WINDOWS]


def _lengths(start_ms: int, end_ms: int, window_ms: int) -> Iterator[tuple[int, int]]:
    """Each window that a span touches, and how much of the span lies in it."""
    for index in _covered(start_ms, end_ms, window_ms):
        yield index, min(end_ms, (index + 1) * window_ms) - max(start_ms, index * window_ms)


def window_of(key: PageKey, window_ms: int) -> int:
    return key[0] * PAGE_MS // window_ms


def labels_at(store: FactStore, findings: Findings, inventory: dict[str, str], at_ms: float) -> dict[str, str]:
    """The logs know a version's history best; for all else, the inventory wins over the records."""
    labels = {name: value for name, (_, value) in store.meta.labels.items()} | inventory
    labels |= {name: value for since_ms, name, value in findings.versions if since_ms < at_ms}
    return dict(sorted(labels.items()))


def summarise(
    cluster: str,
    store: FactStore,
    findings: Findings,
    derived: dict[int, WindowFindings],
    settings: Settings,
    inventory: dict[str, str],
    windows: Iterable[int] | None = None,
) -> list[Summary]:
    """The summaries of the given windows, or of all."""
    window_ms = settings.window_seconds * 1000
    pages: dict[int, list[PageKey]] = {index: [] for index in (derived if windows is None else windows)}
    first_index = 0 if windows is None else min(pages, default=inf)
    for key in store.pages.between(first_index * window_ms / PAGE_MS):
        index = window_of(key, window_ms)
        if windows is None or index in pages:
            pages.setdefault(index, []).append(key)
    own = _COUNTED_BY_NAME | {signal.name for signal in settings.signals}
    return [
        _summary(
            Summary(
                cluster=cluster,
                window_start=to_datetime(index * window_ms),
                window_end=to_datetime((index + 1) * window_ms),
                counts=Counts(),
                labels=labels_at(store, findings, inventory, (index + 1) * window_ms),
                performance=window_performance(findings, index * window_ms, (index + 1) * window_ms),
                withdrawn=not keys and index not in derived,
                approximate=store.is_estimated(index * window_ms, (index + 1) * window_ms - 1),
            ),
            store,
            keys,
            derived.get(index) or WindowFindings(),
            own,
        )
        for index, keys in sorted(pages.items())
    ]


def _summary(empty: Summary, store: FactStore, keys: list[PageKey], derived: WindowFindings, own: set[str]) -> Summary:
    counts: Counter[str] = Counter()
    by_node: dict[str, Counter[str]] = defaultdict(Counter)
    by_component: dict[str, Counter[str]] = defaultdict(Counter)
    reasons: Counter[str] = Counter()
    signals: Counter[str] = Counter()
    api_versions: Counter[str] = Counter()
    for key in keys:
        signal = key[1]
        if name := _COUNT_FIELDS.get(signal):
            for fact in store.pages.facts(key):
                counts[name] += fact.count
                by_node[fact.node or "unknown"][name] += fact.count
                by_component[fact.component or "unknown"][name] += fact.count
                if signal == CLIENT_RETRY.name:
                    reasons[retry_reason(fact.fields)] += fact.count
        elif signal in own:
            signals[signal] += sum(fact.count for fact in store.pages.facts(key))
        elif signal == API_VERSION.name:
            for fact in store.pages.facts(key):
                api_versions[fact.get("version")] += fact.count
    return structs.replace(
        empty,
        counts=Counts(derived.elections, derived.leader_changes, derived.unplanned_elections, **counts),
        leaderless_seconds=derived.leaderless_ms / 1000,
        seconds_without_quorum=derived.without_quorum_ms / 1000,
        by_node=_busiest(by_node),
        by_component=_busiest(by_component),
        retries_by_reason=largest(reasons, _MOST_KEYS),
        signals=dict(sorted(signals.items())),
        api_versions=largest(api_versions, _MOST_KEYS),
        incidents=derived.incidents,
    )


def _busiest(table: dict[str, Counter[str]]) -> dict[str, dict[str, int]]:
    ranked = sorted(table, key=lambda name: (-table[name].total(), name))
    for name in ranked[_MOST_KEYS:]:
        table["other"] += table.pop(name)
    return {name: dict(sorted(counts.items())) for name, counts in sorted(table.items())}
