"""One cluster, from its verdict down to what was read."""

from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct, structs

from quorumwatch.schemas.alert import Alert
from quorumwatch.schemas.performance import Performance
from quorumwatch.schemas.report import ClusterReport
from quorumwatch.streams.output.presentation import tables
from quorumwatch.streams.output.presentation.cards import Card, card_of, worst_first
from quorumwatch.streams.output.presentation.digest import digest_of
from quorumwatch.streams.output.presentation.figures import figures_of
from quorumwatch.streams.output.presentation.fleet_view import FleetRow, row_of
from quorumwatch.streams.output.presentation.limits import cluster_limits
from quorumwatch.streams.output.presentation.parts import Figure, Statement, Table
from quorumwatch.streams.output.presentation.performance import Chart, charts_of, performance_tables
from quorumwatch.streams.output.presentation.phrases import ago, moment, period, seconds
from quorumwatch.streams.output.presentation.standing import ClusterState
from quorumwatch.streams.output.presentation.terms import Term, terms_of

_USUAL_LAG_SECONDS = 60


class ClusterView(Struct, frozen=True, kw_only=True):
    """All that is shown of a cluster. `row` holds its verdict, and the timeline is drawn from `report`.

    `leading` is the alert that the verdict rests on; `cards` are the others, worst first.
    """

    row: FleetRow
    period: str
    caveats: list[Statement]
    digest: list[Table]
    leading: Card | None
    cards: list[Card]
    omitted_alerts: int
    figures: list[Figure]
    terms: list[Term]
    charts: list[Chart]
    tables: list[Table]
    report: ClusterReport

    @property
    def all_cards(self) -> list[Card]:
        return [self.leading, *self.cards] if self.leading else self.cards


def cluster_view(
    report: ClusterReport, state: ClusterState, more_alerts: Iterable[Alert], now: datetime | None
) -> ClusterView:
    """`more_alerts` are shown beside the report's own, or replace them: the fleet's, and those that a view lacks."""
    row = row_of(state, now)
    alerts = worst_first({alert.id: alert for alert in (*report.alerts, *more_alerts)}.values())
    cards = {alert.id: card_of(alert, now, report) for alert in alerts}
    leading = cards.pop(row.incident.id, None) if row.incident and row.standing != "well" else None
    if leading is None and row.standing == "blind" and alerts:
        leading = cards.pop(alerts[0].id)
    performance = report.performance or Performance(step_seconds=1)
    every_table = (
        tables.unknown_lines(report),
        *performance_tables(performance),
        tables.elections(report),
        tables.other_counts(report),
        tables.members(report),
        tables.files(report),
        tables.skipped_files(report),
    )
    return ClusterView(
        row=row,
        period=_period(report),
        caveats=[*_not_seen(report, row), *_lag_and_skew(report, now)],
        digest=digest_of(report.alerts) if now is None else [],
        leading=leading,
        cards=list(cards.values()),
        omitted_alerts=report.live.omitted_alerts if report.live else 0,
        figures=figures_of(report),
        terms=terms_of(report),
        charts=charts_of(performance),
        tables=[table for table in every_table if table.rows],
        report=structs.replace(report, alerts=[], sources=[], skipped=[], performance=None),
    )


def _period(report: ClusterReport) -> str:
    first_at, last_at = report.first_at or report.last_at, report.last_at
    return f"Logs from {period(first_at, last_at)}" if first_at and last_at and first_at <= last_at else ""


def _not_seen(report: ClusterReport, row: FleetRow) -> list[Statement]:
    """What the verdict cannot speak for."""
    said = list(row.caveats)
    if not report.heard.etcd:
        said.append("etcd's log was not among the logs that were read, so nothing here shows that etcd is well.")
    if report.health == "silent":
        said.append("What happened after the logs stopped is not known, and is not counted below.")
    return [Statement(text, "not seen") for text in (*said, *cluster_limits(report.dropped))]


def _lag_and_skew(report: ClusterReport, now: datetime | None) -> list[Statement]:
    live = report.live
    if live is None:
        return []
    said = []
    if live.current and report.last_at and (live.lag_seconds or 0) >= _USUAL_LAG_SECONDS:
        age = f", {ago(report.last_at, now)}" if now else ""
        said.append(f"This view is behind, because its lines come late. It ends at {moment(report.last_at)} UTC{age}.")
    if live.last_arrival_at and not live.current:
        said.append("These findings come from old logs or a backlog, so they may not be about the present.")
    for node, skew in live.skew_seconds.items():
        direction = "in the future" if skew > 0 else "earlier than the other nodes' lines"
        said.append(f"The lines of {node or 'one node'} are dated about {seconds(abs(skew))} {direction}.")
    return [Statement(text) for text in said]
