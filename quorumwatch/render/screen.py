"""One cluster on one screen: the verdict, its worst alert, the first step, the proof, and what was not seen."""

from quorumwatch.render.markup import Plain
from quorumwatch.streams.judge.harm import calls_in_words
from quorumwatch.streams.output.alerts.backup_gate import BACKUP_GATE
from quorumwatch.streams.output.alerts.bootstrap_order import BOOTSTRAP_ORDER
from quorumwatch.streams.output.presentation.cards import Card, failed_calls, needs_action
from quorumwatch.streams.output.presentation.cluster_view import ClusterView
from quorumwatch.streams.output.presentation.phrases import sentence
from quorumwatch.streams.output.presentation.proof import proof_of
from quorumwatch.streams.output.remedies.plan import is_preparation
from quorumwatch.streams.wording import plural

_MOST_STEP_LINES, _MOST_MORE_ALERTS, _MOST_NOTICES = 6, 10, 2
_ROOM_FOR_REASONS = 300  # characters


def write_verdict(out: Plain, view: ClusterView) -> None:
    row = view.row
    out.heading(1, f"{row.cluster}: {_title(view)}")
    if answer := view.report.was_it_etcd:
        out.paragraph(f"Was it etcd? {answer.answer.capitalize()}. {answer.reason} {answer.coverage}".strip())
    out.paragraph(" ".join(filter(None, (row.roll_call, row.headline))))


def write_screen(out: Plain, view: ClusterView) -> None:
    write_verdict(out, view)
    cards = view.all_cards
    not_seen = [each.text for each in view.caveats]
    for card in cards[:1]:
        _alert(out, card, view)
        not_seen += [each.text for each in card.harm if each.basis == "not seen"]
    _more_alerts(out, cards[1:])
    if not_seen:
        out.paragraph(f"Not seen: {' '.join(not_seen)}")
    period = f"{sentence(view.period)} " if view.period else ""
    out.paragraph(f"{period}Add --full for every step, line and table.")


def _title(view: ClusterView) -> str:
    """An operator's log can confirm that an upgrade or a bootstrap went well, though it does not show etcd."""
    if view.row.health == "unknown" and view.leading and view.leading.topic in (BACKUP_GATE.name, BOOTSTRAP_ORDER.name):
        return view.leading.alert.summary
    return view.row.health.upper()


def _alert(out: Plain, card: Card, view: ClusterView) -> None:
    alert = card.alert
    sureness = f" ({alert.confidence} confidence)" if alert.confidence and alert.cause != "unknown" else ""
    hurt = [each.text for each in (failed_calls(alert.harm) if alert.harm else ()) if each.basis != "not seen"]
    calls = alert.harm and sentence(calls_in_words(sum(alert.harm.surfaced.values())))
    parts = {
        "When": card.when,
        "Also": _as_many_as_fit([each for each in alert.also if each != calls]),
        f"Why{sureness}": _as_many_as_fit(alert.reasoning),
        "Hurt": _as_many_as_fit(hurt),
    }
    out.heading(3, f"[{alert.severity}] {sentence(alert.summary)}")
    out.items([f"{name}: {text}" for name, text in parts.items() if text])
    if needs_action(alert):
        _first_steps(out, alert.next_steps)
    lines = [f"{at:%H:%M:%S} {node and f'{node}: '}{text}" for at, node, text in proof_of(alert, view.report.members)]
    if lines:
        room = out.width - 4
        out.log([each if len(each) <= room else f"{each[: room - 1]}…" for each in lines])


def _as_many_as_fit(said: list[str]) -> str:
    count = sum(len(" ".join(said[: index + 1])) <= _ROOM_FOR_REASONS for index in range(len(said)))
    return " ".join(said[: max(count, 1)])


def _first_steps(out: Plain, steps: list[str]) -> None:
    """The first step with what prepares for it, and the next ones while they are short."""
    count = next((index + 1 for index, each in enumerate(steps) if not is_preparation(each)), 0)
    for end in range(count + 1, len(steps) + 1):
        if sum(out.step(1, each).count("\n") + 1 for each in steps[:end]) > _MOST_STEP_LINES:
            break
        count = count if is_preparation(steps[end - 1]) else end
    if count:
        rest = f" ({plural(len(steps) - count, 'more step')} with --full)" if steps[count:] else ""
        out.heading(3, f"To do{rest}:")
        out.steps(steps[:count])


def _more_alerts(out: Plain, cards: list[Card]) -> None:
    shown = cards[: min(sum(needs_action(each.alert) for each in cards) or _MOST_NOTICES, _MOST_MORE_ALERTS)]
    items = [f"[{each.alert.severity}] {each.when} {sentence(each.alert.summary)}" for each in shown]
    if rest := cards[len(shown) :]:
        loud = sum(needs_action(each.alert) for each in rest)
        items.append(
            f"And {plural(len(rest), 'more alert')}{f', {loud:,} of them above info' if loud else ' at info'}."
        )
    if items:
        out.heading(3, "Other alerts:")
        out.items(items)
