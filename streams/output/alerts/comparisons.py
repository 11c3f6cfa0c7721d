"""The part of a user's rule that compares a number. A duration counts in seconds."""

import re
from collections.abc import Iterator

from msgspec import structs

from quorumwatch.schemas.rules import Count
from quorumwatch.streams.facts.index import Fact
from quorumwatch.streams.facts.samples import sampled_at_ms, weighted
from quorumwatch.streams.output.alerts.spec import DetectorInput
from quorumwatch.streams.signals.built_in import BUILT_IN
from quorumwatch.streams.signals.spec import SignalSpec
from quorumwatch.streams.signals.values import duration_ms

_MEASURED = {signal.name: signal for signal in BUILT_IN if signal.measures}
_NUMBER = re.compile(r"[-+]?\d{1,30}(?:\.\d{1,30})?(?:[eE][-+]?\d{1,2})?", re.ASCII).fullmatch
_DURATION = re.compile(r"(?:\d{1,12}(?:\.\d{1,12})?(?:h|m|[mnuµ]?s)){1,4}").fullmatch


def measure_names(signal: SignalSpec) -> list[str]:
    """What rules call a signal's measures. A duration goes without its unit, since its limit has one."""
    return [name.removesuffix("_ms") for name in signal.measures]


def facts_past_limits(cluster: DetectorInput, form: Count) -> list[Fact]:
    """The facts that the form counts: all of its signal's, unless it sets limits."""
    if signal := _MEASURED.get(form.signal):
        views = (history.measurements for history in cluster.histories)
        return [line for view in views for fact in view.between(signal) for line in _sampled_lines(fact, signal, form)]
    facts = cluster.facts.named(form.signal)
    return [fact for fact in facts if _is_past(_field_value(fact, form.field), form)] if form.field else facts


def limits_in_words(form: Count) -> str:
    limits = [(word, limit) for word, limit in (("above", form.above), ("below", form.below)) if limit is not None]
    words = " and ".join(
        f"{word} {limit if isinstance(limit, str) else format(limit, '.15g')}" for word, limit in limits
    )
    return f" with {form.field} {words}" if words else ""


def _sampled_lines(fact: Fact, signal: SignalSpec, form: Count) -> Iterator[Fact]:
    """A fact for each sample that is past the limits. In a storm, it counts the lines that the sample stands for."""
    position = measure_names(signal).index(form.field) if form.field else 0
    unit = 1000 if signal.measures[position].endswith("_ms") else 1
    for sample, lines in weighted(fact.samples, fact.count):
        if _is_past(sample[position] / unit, form):
            at_ms, text = sampled_at_ms(sample), fact.text if sample == fact.samples[-1] else ""
            yield structs.replace(fact, at_ms=at_ms, last_ms=at_ms, count=round(lines), text=text, samples=(sample,))


def _field_value(fact: Fact, field: str) -> float | None:
    return fact.took_ms / 1000 if field == "took" and fact.took_ms else _number(fact.get(field))


def _number(value: float | str | None) -> float | None:
    if not isinstance(value, str):
        return value
    return float(value) if _NUMBER(value) else duration_ms(value) / 1000 if _DURATION(value) else None


def _is_past(value: float | None, form: Count) -> bool:
    above, below = _number(form.above), _number(form.below)
    return value is not None and (above is None or value > above) and (below is None or value < below)
