"""One cluster on the stream: it takes updates, and each step turns them into rows to store and records to publish."""

from collections.abc import Mapping
from dataclasses import replace

from quorumwatch.schemas.alert import Alert
from quorumwatch.schemas.event import ClusterUpdate, Event
from quorumwatch.schemas.settings import Settings
from quorumwatch.streams.facts.store import FactStore
from quorumwatch.streams.output.alerts.logs_silent import LOGS_SILENT
from quorumwatch.streams.output.reports.fleet_links import linked
from quorumwatch.streams.output.reports.summaries import summarise
from quorumwatch.streams.output.reports.totals import added
from quorumwatch.streams.signals.spec import SignalSpec
from quorumwatch.streams.state import forgetting
from quorumwatch.streams.state.cached_findings import CachedFindings, refreshed, take_changed_windows
from quorumwatch.streams.state.clock import Watermark, in_backlog
from quorumwatch.streams.state.counters import provisional, update_counters
from quorumwatch.streams.state.gauges import Gauges, bare_gauges, gauges_of
from quorumwatch.streams.state.live_health import NEVER_HEARD, live_verdict, verdict_after_failure
from quorumwatch.streams.state.retention import Retention, expire_nodes, expire_windows
from quorumwatch.streams.state.revisions import PublishedRevisions
from quorumwatch.streams.state.rows import Output, Rows
from quorumwatch.streams.state.step_schedule import StepSchedule
from quorumwatch.streams.state.storage import ClusterState, HeadRow
from quorumwatch.streams.state.views import bare_view, view_of

_BUSY_MS = 20_000  # a cluster that is stepped more rarely leaves the room for its findings to others


def may_alert(event: Event, signals: Mapping[str, SignalSpec]) -> bool:
    signal = signals.get(event.signal)
    if signal is None or signal.is_bulk:
        return False
    return signal.is_trouble is None or signal.is_trouble(event.fields)


class ClusterTracker:
    """Follows one cluster. Call `add` with updates, `step` when `wants_step`, and `confirm` once the output is out.

    `inventory` has its labels, and is None if the inventory does not list it.
    `gone` turns true when nothing of the cluster is left in the store.
    """

    def __init__(
        self,
        name: str,
        settings: Settings,
        signals: Mapping[str, SignalSpec],
        inventory: dict[str, str] | None,
        wall_ms: int,
        revision_floor: int = 0,
    ) -> None:
        self.name = name
        self.gauges: Gauges | None = None
        self.gone = False
        self.regular_nodes: frozenset[str] | None = None
        """Given by one who reads whole files. Until the cluster is live, it is then judged as files are."""
        self._signals, self._labels, self._is_listed = signals, inventory or {}, inventory is not None
        self._settings = settings.for_cluster(name, self._labels)
        self._thresholds = self._settings.thresholds
        self._unconfirmed_step: int | None = None
        self._start_afresh(PublishedRevisions(revision_floor), wall_ms)

    def _start_afresh(self, revisions: PublishedRevisions, wall_ms: int) -> None:
        facts = FactStore(self._signals, self._settings, bounded=True)
        head = HeadRow(self._settings.window_seconds, wall_ms, facts.meta)
        self._state = ClusterState(self.name, head, facts, revisions)
        self.retention = Retention(self._settings)
        self._schedule = StepSchedule(urgent=True, view_is_wrong=True)
        self._cached: CachedFindings | None = None
        self._unconfirmed_gauges: Gauges | None = None
        self._asked_to_forget = False

    def load(self, rows: dict[str, bytes]) -> None:
        self._state.load(rows)
        # The view may be a step behind, but can wait until every cluster is being watched again.
        self._schedule = StepSchedule(urgent=True, view_changed=True, view_soon=True)

    def add(self, update: ClusterUpdate, sent_ms: int, watermark: Watermark) -> None:
        """Takes an update that ingest sent at `sent_ms`."""
        state, schedule = self._state, self._schedule
        if update.forget:
            self._asked_to_forget = schedule.urgent = True
            return
        facts, meta, clock = state.facts, state.head.meta, state.head.clock
        if forgetting.is_stub(state):
            state.head.first_wall_ms, schedule.urgent, schedule.view_is_wrong = sent_ms, True, True
        dropped, arrival = sum(meta.dropped.values()), clock.arrival_of(update, sent_ms, watermark.read_to_ms)
        update = clock.corrected(update, arrival, meta.etcd_nodes, self._thresholds)
        facts.add(update)
        if (trusted_ms := facts.latest_ms) is not None:
            clock.follow(update, trusted_ms, arrival, self._settings)
            facts.doubt_times_after(trusted_ms)
        times = [event.at_ms for event in update.events]
        self.retention.note_reading(times, meta.horizon_ms, watermark.round)
        if times and (first_ms := min(times)) >= meta.horizon_ms:
            state.head.first_line_ms = min(first_ms, state.head.first_line_ms or first_ms)
        state.head_changed = schedule.view_changed = True
        schedule.counts_changed |= bool(facts.touched) or sum(meta.dropped.values()) > dropped
        is_news = facts.evidence_changed and any(may_alert(event, self._signals) for event in update.events)
        schedule.view_soon |= is_news or not clock.live
        schedule.urgent |= is_news
        schedule.urgent |= self.gauges is None or self._is_silent()

    def link(self, fleet_links: dict[str, str]) -> None:
        """Takes, for incidents of any cluster, the fleet alerts that explain them."""
        links = self._state.head.fleet_links
        for alert_id in self._state.revisions.alerts.keys() & fleet_links.keys():
            self._schedule.urgent |= links.get(alert_id, "") != fleet_links[alert_id]
            links[alert_id] = fleet_links[alert_id]

    def republish(self) -> None:
        """Has the next step publish every alert, summary and view again."""
        self._state.revisions.republish()
        self._cached = None
        self._schedule = StepSchedule(urgent=True, view_is_wrong=True)

    def inherit(self, alert: Alert, first_id: str) -> None:
        """Takes an alert that was firing when the stored state was lost, so that its page goes on."""
        self._state.revisions.inherited.append((alert, first_id))

    def refresh_view(self) -> None:
        """Asks for a step that publishes the view, however new the last one is."""
        self._schedule.urgent = self._schedule.view_is_wrong = True

    @property
    def is_live(self) -> bool:
        return self._state.head.clock.live

    @property
    def heard_once(self) -> bool:
        return len(self._state.head.meta.newest_ms) == 1 and not self._is_listed

    @property
    def keeps_findings(self) -> bool:
        return bool(self._cached and self._cached.findings)

    @property
    def has_news(self) -> bool:
        """Whether an update has had an effect that is not yet stored."""
        return self._schedule.urgent or self._schedule.counts_changed

    def wants_step(self, read_to_ms: int | None, wall_ms: int, for_counts: bool) -> bool:
        """Moves the clock up to the watermark, and says whether a step is due."""
        clock = self._state.head.clock
        clock.tick(read_to_ms, wall_ms)
        self._schedule.catching_up = not clock.live and in_backlog(read_to_ms, wall_ms)
        return self._schedule.step_is_due(clock.now_ms, wall_ms, for_counts)

    def step(self, wall_ms: int, output: Output, may_keep_findings: bool = True) -> None:
        """Judges the cluster, and adds what has changed to `output`. If it raises, call `store_facts`.

        Without `may_keep_findings`, it keeps nothing decoded for the next step, which is then slower.
        """
        state, cached = self._state, self._cached
        self._unconfirmed_step = state.revisions.begin_step(wall_ms)
        may_keep_findings &= wall_ms - self._schedule.stepped_wall_ms < _BUSY_MS
        self._schedule.begin_step(wall_ms)
        state.facts.take_in_waiting()
        if self._asked_to_forget or (cached and forgetting.has_ended(state, cached.alerts, self._thresholds)):
            if self._asked_to_forget:  # a cluster that merely ended, as CI clusters do, stays in the fleet's history
                output.forgotten.append(self.name)
            self._start_afresh(state.revisions, wall_ms)
            self._schedule.begin_step(wall_ms)
            forgetting.forget(state, self._state, output)
            self._show_stub(wall_ms, output)
        elif forgetting.is_stub(state):
            self.gone = forgetting.wind_up(state, self._thresholds, wall_ms, output) and not self._is_listed
            self._show_stub(wall_ms, output)
        else:
            self._judge(wall_ms, output, may_keep_findings)
        self._store(output)

    def store_facts(self, output: Output) -> None:
        """Follows a step that raised: keeps the facts, and has the next step publish all that this one revised."""
        state, wall_ms = self._state, self._schedule.stepped_wall_ms
        state.revisions.mark_unconfirmed((self._unconfirmed_step or 0) - 1)
        self._cached, self._unconfirmed_step, state.head.context_digest = None, None, b""
        self.retention = Retention(self._settings)
        verdict = verdict_after_failure(state, self._thresholds, wall_ms)
        output.views[self.name] = bare_view(self.name, self._labels, verdict)
        self._unconfirmed_gauges = bare_gauges(state, verdict)
        self._schedule.view_changed = self._schedule.view_is_wrong = True
        self._store(output)

    def confirm(self) -> Rows:
        """Notes that the step's output was published. Store the rows, so that a successor need not publish it again."""
        self.gauges, step, self._unconfirmed_step = self._unconfirmed_gauges, self._unconfirmed_step, None
        return {} if step is None else self._state.confirmation_row(step)

    def _is_silent(self) -> bool:
        return self._cached is not None and any(each.kind == LOGS_SILENT.name for each in self._cached.alerts)

    def _show_stub(self, wall_ms: int, output: Output) -> None:
        """Lists a cluster of the inventory as never heard, and takes any other off the page."""
        self._schedule.view_is_wrong |= self._schedule.view_changed
        if self._schedule.take_view(wall_ms, at_once=False):
            output.views[self.name] = bare_view(self.name, self._labels, NEVER_HEARD) if self._is_listed else None
            self._state.head_changed = True  # so that a successor can take the view back if the inventory changes
        self._unconfirmed_gauges = bare_gauges(self._state, NEVER_HEARD) if self._is_listed else None

    def _judge(self, wall_ms: int, output: Output, may_keep_findings: bool) -> None:
        state, before = self._state, self._cached
        head, revisions = state.head, state.revisions
        expire_nodes(state, self._thresholds.forget_seconds * 1000)
        moment = head.clock.review(head.meta.etcd_nodes, self._thresholds)
        if self.regular_nodes is not None and not moment.live:
            moment = replace(moment, regular_nodes=self.regular_nodes, arriving=frozenset())
        moment = replace(moment, now_ms=max(moment.now_ms, self.retention.earliest_now_ms(state)))
        published = self.retention.expire_facts(state, wall_ms, moment)
        moment = replace(moment, now_ms=max(moment.now_ms, head.meta.horizon_ms))
        expire_windows(state)
        findings, cached = refreshed(before, state, self._settings, moment, published, may_keep_findings)
        self._cached = cached
        state.facts.keep_uncounted(findings.uncounted)
        alerts = linked(revisions.without_relapses(findings.alerts), head.fleet_links)
        revised = revisions.revise_alerts(alerts, moment.now_ms, head.meta.horizon_ms)
        output.alerts += revised  # first, so that a failure in the rest cannot hold an alert back
        output.first_ids |= revisions.first_ids(revised)

        windows = take_changed_windows(state, findings, before, cached)
        summaries = summarise(self.name, state.facts, findings, cached.by_window, self._settings, self._labels, windows)
        output.summaries += revisions.revise_windows(summaries, head.window_seconds * 1000)
        self.retention.note_judged(state, alerts, moment.now_ms)
        totals = added(entry.totals for entry in revisions.windows.values())
        unsettled, settles_ms = provisional(findings, moment.now_ms)
        update_counters(head, totals - unsettled, self._settings)
        self._schedule.due_ms = min(filter(None, (findings.due_ms, settles_ms)), default=None)

        verdict, shown = live_verdict(state, findings, alerts, self._thresholds, wall_ms), self.gauges
        has_turned = shown is not None and (shown.health, shown.live.current) != (verdict.health, verdict.live.current)
        if self._schedule.take_view(wall_ms, at_once=bool(revised) or has_turned):
            output.views[self.name] = view_of(state, findings, alerts, totals, self._labels, verdict)
        self._unconfirmed_gauges = gauges_of(state, findings, alerts, verdict)

    def _store(self, output: Output) -> None:
        self._state.facts.free_decoded(is_busy=self.keeps_findings)
        for history in self._cached.findings.histories if self._cached and self._cached.findings else ():
            history.measurements.scratch.clear()
        revisions = self._state.revisions
        if self.gone or not (revisions.changed_alerts or revisions.changed_windows):
            self._unconfirmed_step = None
        output.rows |= self._state.take_changed_rows()
        if self.gone:
            output.rows |= self._state.final_deletions()
