"""The report as plain text or Markdown. The verdict comes first, and the whole of it goes into a ticket."""

from collections import Counter
from collections.abc import Callable
from datetime import datetime
from itertools import islice

from quorumwatch.render.markup import Markdown, Plain
from quorumwatch.render.screen import write_screen, write_verdict
from quorumwatch.render.views import views_of
from quorumwatch.schemas.alert import Evidence
from quorumwatch.schemas.report import Report
from quorumwatch.streams.output.presentation import strip
from quorumwatch.streams.output.presentation.cards import Card
from quorumwatch.streams.output.presentation.cluster_view import ClusterView
from quorumwatch.streams.output.presentation.fleet_view import FleetRow, FleetView
from quorumwatch.streams.output.presentation.parts import Figure, Row, Statement, Table
from quorumwatch.streams.output.presentation.phrases import moment, period, sentence, words
from quorumwatch.streams.wording import listed, plural

_MOST_ROWS = 31
_MOST_CLUSTERS = 10
_MOST_ALERTS = 10
_MOST_LINES = 8
_LINE_WIDTH = 260
_CELLS_TO_A_LETTER = 4
_THE_REST = "--format html and --format json have them all."


def render_text(report: Report, *, full: bool = False, to_terminal: bool = False) -> str:
    """Unless `full`, each cluster gets one screen."""
    out = Plain()
    if to_terminal:
        from quorumwatch.render.terminal import Terminal

        out = Terminal()
    return _write(out, report, _cluster if full else write_screen)


def render_markdown(report: Report) -> str:
    return _write(Markdown(), report, _cluster)


def _write(out: Plain, report: Report, write_cluster: Callable[[Plain, ClusterView], None]) -> str:
    fleet, clusters = views_of(report)
    if len(fleet.rows) > 1:
        _fleet(out, fleet)
    for cluster in islice(clusters, _MOST_CLUSTERS):
        write_cluster(out, cluster)
    if rest := fleet.rows[_MOST_CLUSTERS:]:
        out.paragraph(f"Not shown in detail: {_by_standing(rest)}. {_THE_REST}")
    return str(out)


def _by_standing(rows: list[FleetRow]) -> str:
    counts = Counter(row.standing for row in rows)
    return f"{plural(len(rows), 'more cluster')} ({listed(f'{count:,} {name}' for name, count in counts.items())})"


def _fleet(out: Plain, fleet: FleetView) -> None:
    out.heading(1, "Fleet")
    out.paragraph(fleet.headline)
    rows = [
        (
            row.standing,
            row.cluster,
            strip.shortened(row.strip, _CELLS_TO_A_LETTER),
            f"{row.incident.when}, {row.incident.severity}: {row.incident.title}" if row.incident else "-",
            row.headline,
        )
        for row in fleet.rows[:_MOST_ROWS]
    ]
    out.table(("State", "Cluster", "Over time", "Incident", "Verdict"), rows)
    if rest := fleet.rows[_MOST_ROWS:]:
        out.paragraph(f"Not shown: {_by_standing(rest)}. {_THE_REST}")
    if fleet.period:
        key = f"{strip.CRITICAL} is critical, {strip.WARNING} is a warning, {strip.NOT_SEEN} is not seen"
        out.paragraph(f"“Over time” runs from {period(*fleet.period)}: {key}, and a dot is no alert.")
    _alerts(out, "Across clusters", fleet.cards)


def _cluster(out: Plain, view: ClusterView) -> None:
    row = view.row
    write_verdict(out, view)
    if view.caveats:
        out.items([_said(caveat) for caveat in view.caveats])
    labels = ", ".join(f"{name}={value}" for name, value in row.labels.items())
    if about := " ".join(sentence(part) for part in (view.period, labels and f"Labels: {labels}") if part):
        out.paragraph(about)
    for table in view.digest:
        _table(out, table)
    _alerts(out, "Alerts", view.all_cards)
    out.heading(2, "In the whole period")
    out.table(("What", "How much"), [(figure.name, _value(figure)) for figure in view.figures])
    for table in (_timeline(view), *view.tables):
        _table(out, table)
    if view.report.notes:
        out.heading(2, "Notes")
        out.items(view.report.notes)


def _said(statement: Statement) -> str:
    return statement.text if statement.basis == "measured" else f"({statement.basis}) {statement.text}"


def _value(figure: Figure) -> str:
    remark = figure.note if figure.basis == "measured" else figure.basis
    return f"{figure.value} ({remark})" if figure.value and remark else figure.value or remark


def _table(out: Plain, table: Table) -> None:
    if not table.rows:
        return
    out.heading(2, table.title)
    if table.note:
        out.paragraph(table.note)
    out.table(table.header, [row.cells for row in table.heaviest(_MOST_ROWS)])
    if len(table.rows) > _MOST_ROWS:
        out.paragraph(f"Showing {_MOST_ROWS} of {len(table.rows):,} rows: {table.kept}. {_THE_REST}")


def _alerts(out: Plain, title: str, cards: list[Card]) -> None:
    if cards:
        out.heading(2, title)
    for card in cards[:_MOST_ALERTS]:
        _alert(out, card)
    if rest := cards[_MOST_ALERTS:]:
        counts = Counter(f"{card.alert.severity}: {card.title}" for card in rest)
        out.paragraph(f"Not shown: {plural(len(rest), 'more alert')}. {_THE_REST}")
        out.items([f"{count:,} of {name}" for name, count in counts.items()])


def _alert(out: Plain, card: Card) -> None:
    alert = card.alert
    out.heading(3, f"[{alert.severity}] {alert.summary}")
    parts = {
        "When": [card.when],
        "Also": alert.also,
        "Why": list(map(_said, card.why)),
        "Hurt": list(map(_said, card.harm)),
        "Meanwhile": list(dict.fromkeys(sentence(change.description) for change in alert.context)),
    }
    out.items([f"{name}: {' '.join(said)}" for name, said in parts.items() if said])
    if alert.next_steps and alert.severity != "info":
        out.paragraph("To do:")
        out.steps(alert.next_steps)
    if shown := _telling(alert.evidence):
        lines = [text for each in shown for text in (str(each.origin), f"  {_clipped(each.text)}")]
        left_out = len(alert.evidence) - len(shown)
        out.log([*lines, f"… and {plural(left_out, 'more line')}"] if left_out else lines)


def _telling(evidence: list[Evidence]) -> list[Evidence]:
    """The first line of each signal on each node, which says more than the first few lines would."""
    firsts = {(each.signal, each.node): each for each in reversed(evidence)}
    return sorted(firsts.values(), key=lambda each: each.at)[:_MOST_LINES]


def _clipped(text: str) -> str:
    return text if len(text) <= _LINE_WIDTH else f"{text[:_LINE_WIDTH]}…"


def _timeline(view: ClusterView) -> Table:
    """The swim lanes as rows: each member's lines of one kind, within each alert or between two."""
    report, alerts = view.report, [card.alert for card in view.all_cards]
    spans: dict[tuple[str, str, int], tuple[datetime, datetime, int]] = {}
    for mark in report.timeline:
        if mark.signal not in ("campaign", "leader_lost", "election"):
            key = mark.lane or "clients", words(mark.signal), sum(each.started_at <= mark.until for each in alerts)
            first, _, count = spans.get(key, (mark.at, mark.at, 0))
            spans[key] = first, mark.until, count + mark.count
    events = [
        (first, who, what + (f", {count:,} lines until {last:%H:%M:%S}" if count > 1 else ""))
        for (who, what, _), (first, last, count) in spans.items()
    ]
    events += [(each.at, each.leader, f"elected at term {each.term}") for each in report.elections]
    events += [(each.started_at, each.kind, each.description) for each in report.changes]

    def nearness(at: datetime) -> float:
        return -abs(at - alerts[0].started_at).total_seconds() if alerts else 0

    rows = [Row((moment(at), who, what), nearness(at)) for at, who, what in sorted(events)]
    return Table("Timeline", ("Time (UTC)", "Who", "What"), rows, "the nearest to the first alert above")
