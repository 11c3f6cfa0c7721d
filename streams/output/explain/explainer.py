"""Explains pasted lines one by one, with the decoder and the signals that read whole logs."""

import re
from collections.abc import Iterator

from msgspec import structs

from quorumwatch.schemas.explanation import ExplainedLine, Explanation
from quorumwatch.schemas.settings import Settings
from quorumwatch.streams.errors import InputError, UnusableRecord
from quorumwatch.streams.facts.masking import masked
from quorumwatch.streams.output.explain.failures import EXIT, FAILURES
from quorumwatch.streams.output.explain.peers import PEERS
from quorumwatch.streams.output.explain.routine import ROUTINE
from quorumwatch.streams.output.explain.slowness import SLOWNESS
from quorumwatch.streams.output.explain.spec import Case, PastedLine, Symptom
from quorumwatch.streams.read.decoding.authors import is_etcd_client
from quorumwatch.streams.read.decoding.decoder import decode
from quorumwatch.streams.read.decoding.line import Line
from quorumwatch.streams.signals.catalog import Catalog
from quorumwatch.streams.signals.fatal_lines import meaning_of, meaning_of_error
from quorumwatch.streams.signals.harmless import is_harmless, is_symptom
from quorumwatch.streams.signals.messages import error_of, message_of
from quorumwatch.streams.signals.spec import DURATION
from quorumwatch.streams.signals.values import duration_ms
from quorumwatch.streams.wording import duration

SYMPTOMS = (*SLOWNESS, *PEERS, *FAILURES, *ROUTINE)

_FALLBACKS_LAST = sorted(SYMPTOMS, key=lambda each: each.fallback)
_WORST_LAST = ("harmless", "watch", "serious")
_LINE_BREAK = re.compile(r"\r\n?|\n")
_DURATIONS = re.compile(
    r'(?:too long [(\[]|(?<![\w(-])(?:took|(?:exceeded-)?duration|time spent)\\*"?[:=] ?\\*"?'
    rf"|\(took |sync duration of |(?:exceeded|timeout) for )({DURATION})"
).findall
# What is left in front of a message whose line has lost its start: a level and a package, or the rest of some JSON.
_LEFT_IN_FRONT = re.compile(r'(?:.{0,40}?[A-Z] \| )?(?:[a-z][\w/]{2,30}: )?|"')
_NAMES_ITS_WRITER = re.compile(r'"(?:caller|logger)": ?"[^"]*"|\w\.(?:go|py|java|rs|c):\d+[\]\t]|\blevel=')
_FATAL = re.compile(r'(?:fatal|panic)","ts"|\bC \| ')
_UNKNOWN = "Quorumwatch does not know this line, so it cannot say whether it matters."
_UNKNOWN_STEP = "Run `quorumwatch analyze` on the whole logs: it judges the cluster by the lines around this one."
_LEVELS = {"warn": "a warning", "error": "an error"}


class Explainer:
    """Says what lines mean. Making one compiles the signals, so keep it."""

    def __init__(self) -> None:
        self._settings = Settings()
        self._catalog = Catalog(self._settings)

    def explain(self, text: str, most_lines: int) -> Explanation:
        """Raises `InputError` if the text has no line, or more than `most_lines`."""
        lines = [line for each in _LINE_BREAK.split(text) if (line := each.replace("\xa0", " ").strip("\ufeff\0 \t"))]
        if not lines:
            raise InputError("there is no line to explain")
        if len(lines) > most_lines:
            raise InputError(f"{len(lines):,} lines are more than {most_lines:,}; use `quorumwatch analyze` for a log")
        return Explanation(lines=[self._explain(each) for each in lines])

    def _explain(self, text: str) -> ExplainedLine:
        try:
            line = decode(Line(text), self._settings.records)
        except UnusableRecord:
            line = Line(text)
        pasted, shown = self._read(line), masked(text)
        found = list(_symptoms_of(pasted))
        if not found:
            return _by_its_error(pasted, shown)
        # A line can show several symptoms, as a slow request does that was refused for want of space.
        symptom, case = max(found, key=lambda each: _WORST_LAST.index(each[1].concern))
        if case.concern == "harmless" and _may_hide_a_failure(pasted):
            return _by_its_error(pasted, shown)
        said = [symptom.meaning, case.why]
        if symptom.is_timed and pasted.took_ms is not None:
            said[0] = said[0].replace(".", f" ({duration(pasted.took_ms) if pasted.took_ms else 'under 1 ms'}).", 1)
        if EXIT.case_of(pasted) and (reason := meaning_of(pasted.text)):
            said = [f"{reason}.", "The member exits."]
        if case.concern != "harmless":
            meaning = " ".join(filter(None, said))
            return ExplainedLine(
                text=shown, concern=case.concern, meaning=meaning, next_step=symptom.next_step, runbook=symptom.runbook
            )
        if pasted.text.startswith("{") and not pasted.text.endswith("}"):
            said.append("The line is cut, so an error at its end would not be seen.")
        return ExplainedLine(text=shown, concern="harmless", meaning=" ".join(filter(None, said)))

    def _read(self, line: Line) -> PastedLine:
        matches = self._catalog.recognise(line)
        by_etcd = line.author == "etcd" or _may_be_etcds(line)
        level = line.level or ("fatal" if _FATAL.search(line.text, 0, 40) else "")
        if by_etcd and (line.author, line.level) != ("etcd", level):
            matches += self._catalog.recognise(structs.replace(line, author="etcd", level=level))
        has_lost_its_start = line.text[:1] != "{" and '"msg":' in line.text[:400]
        message, error = message_of("{" * has_lost_its_start + line.text), error_of(line.text)
        if not (is_harmless(message, error) or message != line.text[: len(message)]):
            message = _LEFT_IN_FRONT.sub("", message, count=1).removeprefix('"')
        remark = "" if not is_harmless(message, error) else "symptom" if is_symptom(message, error) else "harmless"
        return PastedLine(
            text=line.text,
            message=message,
            error=error,
            level=level,
            by_etcd=by_etcd,
            signals={each.signal: each.fields for each in matches},
            took_ms=max(map(duration_ms, _DURATIONS(line.text)), default=None),
            remark=remark,
        )


def _may_be_etcds(line: Line) -> bool:
    """Whether nothing in a line names another writer. k3s and its like write etcd's lines among their own."""
    is_anothers = line.component and not ("etcd" in line.component or is_etcd_client(line.component))
    return not (line.author or is_anothers or _NAMES_ITS_WRITER.search(line.text, 0, 400))


def _symptoms_of(line: PastedLine) -> Iterator[tuple[Symptom, Case]]:
    is_known = False
    for symptom in _FALLBACKS_LAST:
        if (symptom is EXIT or not (symptom.fallback and is_known)) and (case := symptom.case_of(line)):
            is_known = True
            yield symptom, case


def _may_hide_a_failure(line: PastedLine) -> bool:
    """Harmless words prove nothing in a line that is logged as a failure, unless that very failure is known."""
    is_an_error = line.level == "error" and line.by_etcd and line.remark != "harmless"
    return is_an_error or line.level == "fatal" or bool(meaning_of_error(line.text))


def _by_its_error(line: PastedLine, shown: str) -> ExplainedLine:
    """The answer for a line whose message says too little. Its error may still be one that is known."""
    if line.by_etcd and (reason := meaning_of_error(line.text)):
        meaning = f"{reason}. The line does not show whether the member went on."
        return ExplainedLine(text=shown, concern="watch", meaning=meaning, next_step=_UNKNOWN_STEP)
    level = _LEVELS.get(line.level)
    meaning = f"{_UNKNOWN} Its writer logged it as {level}." if level else _UNKNOWN
    return ExplainedLine(text=shown, concern="unknown", meaning=meaning, next_step=_UNKNOWN_STEP)
