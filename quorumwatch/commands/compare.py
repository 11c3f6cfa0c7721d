"""`quorumwatch compare`."""

import argparse
from datetime import UTC, datetime, timedelta
from math import inf
from pathlib import Path

from quorumwatch.analysis import analyze
from quorumwatch.commands import options
from quorumwatch.schemas.comparison import Comparison, Difference, FindingChange, Reading, Side
from quorumwatch.schemas.settings import Settings
from quorumwatch.streams.errors import InputError
from quorumwatch.streams.model.size.wording import size_in_words
from quorumwatch.streams.moments import parse_moment
from quorumwatch.streams.output.compare.comparison import compare
from quorumwatch.streams.output.compare.runs import Runs, run_of
from quorumwatch.streams.wording import duration, plural
from quorumwatch.text import indented_json, printable, warn, write_output

_PASSING = {"not-worse": ("better", "no_clear_change"), "better": ("better",)}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("before", metavar="BEFORE", help="a file, folder or archive")
    parser.add_argument("after", nargs="?", metavar="AFTER", help="the same, with the change")
    parser.add_argument(
        "--at", type=_moment, metavar="TIME", help="in place of AFTER: split BEFORE at the time of the change"
    )
    parser.add_argument("--runs", action="store_true", help="both are folders, and each entry in them is one run")
    for side in ("before", "after"):
        parser.add_argument(
            f"--{side}-hours", type=_hours, metavar="HOURS", help=f"how long each run {side} was observed"
        )
    parser.add_argument(
        "--require", choices=_PASSING, default="not-worse", help="exit with 1 unless AFTER is this (default: not-worse)"
    )
    parser.add_argument("--format", choices=("text", "json"), default="text")
    options.add_assumptions(parser)
    options.add_settings(parser)


def run(args: argparse.Namespace) -> int:
    if (args.after is None) == (args.at is None):
        raise InputError("give either AFTER, or --at with the time at which to split one log")
    after = args.after or args.before
    if args.before == after == "-":
        raise InputError("standard input can be read for only one side; save it to a file first")
    settings = options.settings_from(args)
    last_before = args.at and args.at - timedelta(milliseconds=1)
    comparison = compare(
        _read(args.before, args.before_hours, args, settings, until=last_before),
        _read(after, args.after_hours, args, settings, since=args.at),
    )
    if args.format == "json":
        write_output(indented_json(comparison))
    else:
        write_output(_text(comparison).encode())
    return int(comparison.verdict not in _PASSING[args.require])


def _moment(text: str) -> datetime:
    try:
        return parse_moment(text, datetime.now(UTC))
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _hours(text: str) -> float:
    try:
        hours = float(text)
    except ValueError:
        hours = 0
    if not 1e-6 < hours < inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of hours such as 2.5")
    return hours


def _read(
    path: str,
    hours: float | None,
    args: argparse.Namespace,
    settings: Settings,
    since: datetime | None = None,
    until: datetime | None = None,
) -> Runs:
    runs = []
    for each in _children(path) if args.runs else [path]:
        (report,) = analyze(
            [each], settings=settings, since=since, until=until, year=args.year, zone=args.timezone, progress=True
        ).clusters
        for skipped in report.skipped:
            warn(f"{skipped.file}: {skipped.reason}")
        # The wrong file, or an empty one, must not pass as a cure.
        if report.last_at is None and not any(source.last_at for source in report.sources) and hours is None:
            raise InputError(
                f"{each} has no log line with a time: if it does stand for a clean run, "
                "state its length with --before-hours or --after-hours"
            )
        runs.append(run_of(report, since, until))
        if args.at and runs[-1].hours is None:
            raise InputError(f"{each} has no logs {'after' if since else 'before'} {args.at:%Y-%m-%d %H:%M:%S %Z}")
    part = f" {'from' if since else 'until'} {args.at:%Y-%m-%d %H:%M:%S %Z}" if args.at else ""
    return Runs(printable(path) + part, runs, hours)


def _children(folder: str) -> list[str]:
    try:
        children = sorted(str(each) for each in Path(folder).iterdir() if not each.name.startswith("."))
    except OSError as error:
        raise InputError(f"--runs needs a folder with one entry for each run; {folder}: {error.strerror}") from error
    if not children:
        raise InputError(f"{folder} holds no runs")
    return children


def _text(comparison: Comparison) -> str:
    rows = [["", "before", "per hour", "after", "per hour", "ratio (95% interval)", "p", ""]]
    rows += [*map(_row, comparison.measures), *map(_reading, comparison.readings)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:-1], widths[1:-1]), row[-1]]).rstrip() for row in rows
    ]
    lines = [comparison.summary, *([f"Confidence: {comparison.confidence}."] if comparison.confidence else []), ""]
    lines += [_side("Before", comparison.before), _side("After", comparison.after), ""]
    lines += [line for each in comparison.findings for line in _finding(each)]
    return "\n".join(map(printable, [*lines, *table, "", *comparison.notes])).rstrip() + "\n"


def _finding(each: FindingChange) -> list[str]:
    before, after = (
        f"{plural(count, 'alert')}, {'at worst ' * (count > 1)}{severity}" if count else "none"
        for count, severity in ((each.before, each.before_severity), (each.after, each.after_severity))
    )
    verdict = each.verdict.replace("_", " ")
    return [f"[{verdict}] {each.name} {each.reason}. Before: {before}. After: {after}.", f"    {each.summary}", ""]


def _side(word: str, side: Side) -> str:
    time = "time unknown" if side.hours is None else duration(side.hours * 3_600_000)
    source = "" if side.hours is None else " observed" if side.hours_from == "logs" else f" {side.hours_from}"
    return f"{word}: {side.name}, {plural(side.runs, 'run')}, {time}{source}"


def _reading(each: Reading) -> list[str]:
    worded = duration if each.unit == "ms" else size_in_words
    before, after = ("-" if value is None else worded(value) for value in (each.before, each.after))
    return [each.measure.replace("_", " "), before, "", after, "", "", "", "(shown only)"]


def _row(each: Difference) -> list[str]:
    def number(value: float | None, missing: str = "-") -> str:
        return missing if value is None else f"{value:g}"

    interval = f"{number(each.ratio, 'inf')} ({number(each.ratio_low)} to {number(each.ratio_high, 'inf')})"
    return [
        each.measure.replace("_", " "),
        f"{each.before:,}",
        number(each.before_per_hour),
        f"{each.after:,}",
        number(each.after_per_hour),
        "-" if each.p_value is None else interval,
        number(each.p_value),
        each.verdict.replace("_", " ") + ("" if each.decides else " (shown only)"),
    ]
