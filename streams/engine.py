"""The engine: one pure function from a cluster's facts and its time to its findings. Files and Kafka both call it."""

from dataclasses import dataclass, replace

from msgspec import structs

from quorumwatch.schemas.alert import Alert, Change
from quorumwatch.schemas.common import to_ms
from quorumwatch.schemas.settings import Settings
from quorumwatch.streams.facts.index import FactIndex
from quorumwatch.streams.facts.measurements import Measurements
from quorumwatch.streams.facts.store import FactStore
from quorumwatch.streams.judge.applications import judged_apart
from quorumwatch.streams.judge.moment import Moment
from quorumwatch.streams.judge.trouble import Trouble
from quorumwatch.streams.model.changes import changes, overlapping, versions
from quorumwatch.streams.model.history import EtcdHistory, etcd_histories
from quorumwatch.streams.model.roles import without_applications_claims
from quorumwatch.streams.model.roll_call import roll_call_now
from quorumwatch.streams.output.alerts.long_lived import Published, past_the_horizon
from quorumwatch.streams.output.alerts.registry import ALERT_KINDS
from quorumwatch.streams.output.alerts.spec import DetectorInput


@dataclass(slots=True, frozen=True)
class _Cached:
    """The costly part of the findings, which holds until a fact changes or `cluster.due_ms` is reached."""

    cluster: DetectorInput
    alerts: list[Alert]
    changes: list[Change]
    versions: list[tuple[int, str, str]]


@dataclass(slots=True, frozen=True)
class Findings:
    """All that was found about one cluster. `due_ms` is when it next changes by time alone."""

    histories: list[EtcdHistory]
    alerts: list[Alert]
    troubles: dict[str, list[Trouble]]
    changes: list[Change]
    versions: list[tuple[int, str, str]]
    notes: list[str]
    due_ms: int | None
    cached: _Cached
    present_ms: int

    @property
    def uncounted(self) -> dict[str, dict[str, int]]:
        return self.cached.cluster.uncounted


def evaluate(
    name: str,
    store: FactStore,
    settings: Settings,
    moment: Moment,
    last: Findings | None = None,
    published: Published | None = None,
) -> Findings:
    """The same facts at the same moment give the same findings.

    Alerts that ended before the horizon are left out. On a worker, one that was `published` goes on under its id.
    `last` only saves work. Pass the last findings if no fact that detectors read has changed since.
    """
    due_ms = last.cached.cluster.due_ms if last else None
    holds = due_ms is None or due_ms > moment.now_ms
    cached = last.cached if last and holds else _detect_afresh(name, store, settings, moment, published)
    cluster = replace(cached.cluster, moment=moment, notes=list(cached.cluster.notes))
    fresh = [alert for kind in ALERT_KINDS if not kind.cached for alert in kind.detect(cluster)]
    alerts = cached.alerts + judged_apart(fresh, cluster.histories, cluster)
    return Findings(
        cluster.histories,
        _with_roll_calls(alerts, cluster),
        cluster.troubles,
        cached.changes,
        cached.versions,
        cluster.notes,
        cluster.due_ms,
        cached,
        moment.present_ms,
    )


def _with_roll_calls(alerts: list[Alert], cluster: DetectorInput) -> list[Alert]:
    """Each alert that fires says who is up now."""
    texts = {}
    for history in cluster.histories:
        call = roll_call_now(history, cluster.moment.present_ms)
        texts[history.etcd] = call.text
        if call.valid_until_ms:
            cluster.deadline_reached(call.valid_until_ms)
    return [
        structs.replace(alert, roll_call=texts.get(alert.etcd, "") if alert.status == "firing" else "")
        for alert in alerts
    ]


def _reaches(alert: Alert, since_ms: int) -> bool:
    last_at = alert.last_trouble_at or alert.ended_at or alert.resolves_at
    return bool(alert.ongoing) or to_ms(last_at) >= since_ms


def detector_input(name: str, store: FactStore, settings: Settings, moment: Moment) -> DetectorInput:
    digest, thresholds = store.digest(), settings.thresholds_for(name)
    facts, listed = FactIndex(digest.facts), settings.records.control_plane_namespaces
    histories = etcd_histories(facts, thresholds, Measurements(store, digest=digest), moment.moved_ms, listed)
    if store.uses_checkpoint and any(each.clock_offsets.by_node for each in histories):
        store.do_without_checkpoint()  # an offset may end in the middle of a run
        return detector_input(name, store, settings, moment)
    facts = without_applications_claims(facts, {each.etcd for each in histories if each.role == "application"})
    return DetectorInput(name, settings, thresholds, moment, store, facts, histories)


def _detect_afresh(
    name: str, store: FactStore, settings: Settings, moment: Moment, published: Published | None
) -> _Cached:
    cluster = detector_input(name, store, settings, moment)
    for kind in ALERT_KINDS:
        if kind.cached:
            found = list(kind.detect(cluster))
            if published is None:
                found = [each for each in found if kind.from_series or _reaches(each, store.meta.horizon_ms)]
            elif not kind.from_series:
                cut = [alert for alert in published.cut if alert.kind == kind.name]
                found = past_the_horizon(cluster, found, cut, published.ids)
            cluster.found += judged_apart(found, cluster.histories, cluster)
    context = changes(cluster.facts, cluster.histories)
    alerts = [
        structs.replace(alert, context=overlapping(alert, context)) if context else alert
        for alert in sorted(cluster.found, key=lambda alert: (alert.started_at, alert.id))
    ]
    return _Cached(cluster, alerts, context, versions(cluster.facts))
