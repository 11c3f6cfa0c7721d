"""`quorumwatch ready`."""

import argparse
import math
import sys
import time
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import msgspec

from quorumwatch.agents.clock import wall_ms
from quorumwatch.analysis import analyze
from quorumwatch.commands import live_options, metrics_options, options
from quorumwatch.schemas.common import SCHEMA_VERSION, to_datetime
from quorumwatch.schemas.report import ClusterReport
from quorumwatch.sources.metrics.to_facts import NO_METRICS
from quorumwatch.streams.errors import InputError
from quorumwatch.streams.moments import parse_moment
from quorumwatch.streams.output.reports.readiness import reasons_against
from quorumwatch.text import indented_json, printable, write_output

_LOOK_SECONDS = 2
_Reader = Callable[[], list[ClusterReport]]


class _Answer(msgspec.Struct, frozen=True):
    cluster: str
    ready: bool
    reasons: list[str]
    roll_call: str = ""
    notes: list[str] = []


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_paths(parser, "*")
    live_options.add_live(parser)
    parser.add_argument("--worker", metavar="URL", help="ask a worker or `quorumwatch watch`, about --cluster")
    parser.add_argument("--at", choices=("now", "end"), default="now", help="end judges files at their last line")
    parser.add_argument(
        "--max-age",
        type=_seconds,
        default=360,
        metavar="SECONDS",
        help="how old a voter's proof of work may be (default: 360, since members compact every 300)",
    )
    parser.add_argument("--restarted-since", metavar="TIME", help="also require that a voter has started since then")
    parser.add_argument("--wait", action="store_true", help="block until it is safe")
    parser.add_argument(
        "--steady", type=_seconds, default=10, metavar="SECONDS", help="how long it must stay safe then (default: 10)"
    )
    parser.add_argument("--timeout", type=_seconds, metavar="SECONDS", help="give up waiting after this long")
    parser.add_argument("--format", choices=("text", "json"), default="text")
    metrics_options.add_prometheus(parser)
    options.add_settings(parser)


def run(args: argparse.Namespace) -> int:
    if args.timeout is not None and not args.wait:
        raise InputError("--timeout needs --wait")
    since = None if args.restarted_since is None else parse_moment(args.restarted_since, to_datetime(wall_ms()))
    look = partial(_look, _reader(args), args, since)
    answers = _wait(look, args.steady, math.inf if args.timeout is None else args.timeout) if args.wait else look()
    is_ready = all(each.ready for each in answers)
    if args.format == "json":
        result = {"schema_version": SCHEMA_VERSION, "ready": is_ready, "clusters": answers}
        write_output(indented_json(result))
    else:
        write_output(_in_words(answers).encode())
    return 0 if is_ready else 1


def _reader(args: argparse.Namespace) -> _Reader:
    """Checks what no waiting can mend."""
    is_live = bool(live_options.targets_of(args, bool(args.paths) or args.worker is not None))
    prometheus = metrics_options.prometheus_from(args, up_to_now=args.at == "now")
    if args.worker is not None and (args.paths or is_live or prometheus):
        raise InputError("--worker cannot be given with other input")
    if args.at == "end" and (args.wait or is_live or not args.paths):
        raise InputError("--at end is for saved files, and cannot wait")
    if args.worker is not None:
        from quorumwatch.sources.web_api import WebApi
        from quorumwatch.sources.worker_api import current_report

        worker = WebApi.at("the worker", args.worker)
        return lambda: [current_report(worker, args.cluster)]
    if "-" in args.paths and args.wait:
        raise InputError("--wait cannot read standard input again; give a folder")
    if missing := [path for path in args.paths if path != "-" and not (path and Path(path).exists())]:
        raise InputError(f"cannot read {missing[0]}: No such file or directory")
    settings = options.settings_from(args)

    def read() -> list[ClusterReport]:
        with live_options.live_paths(args) as live:
            return analyze(
                [*args.paths, *live],
                cluster=args.cluster,
                split=args.split,
                settings=settings,
                year=args.year,
                zone=args.timezone,
                prometheus=prometheus,
            ).clusters

    return read


def _look(read: _Reader, args: argparse.Namespace, restarted_since: datetime | None) -> list[_Answer]:
    try:
        reports = read()
    except InputError as error:
        return [_Answer(args.cluster or "", False, [f"{str(error)[:1].upper()}{str(error)[1:]}."])]
    now, answers = to_datetime(wall_ms()), []
    for report in reports:
        ends = filter(None, (report.last_at, *(each.last_at for each in report.sources)))
        at = max(ends, default=now) if args.at == "end" else now
        reasons = reasons_against(report, at, timedelta(seconds=args.max_age), restarted_since)
        notes = [each for each in report.notes if each.startswith(NO_METRICS)]
        answers.append(_Answer(report.cluster, not reasons, reasons, report.roll_call, notes))
    return answers


def _wait(look: Callable[[], list[_Answer]], steady_seconds: float, timeout_seconds: float) -> list[_Answer]:
    """Looks until every look has passed for a while. Lines take time to come, and a member may die after its start."""
    deadline, passing_since, said = time.monotonic() + timeout_seconds, None, ""
    while True:
        began = time.monotonic()
        answers = look()
        now = time.monotonic()
        if not all(each.ready for each in answers):
            passing_since = None
            if (reason := next(each.reasons[0] for each in answers if each.reasons)) != said:
                print(f"quorumwatch: waiting: {printable(said := reason)}", file=sys.stderr)
        elif began - (passing_since := passing_since or began) >= steady_seconds:
            return answers
        if now >= deadline:
            unsteady = [f"It has not stayed safe for {steady_seconds:g} s yet."] if passing_since else []
            return [_Answer(each.cluster, False, unsteady, each.roll_call) if unsteady else each for each in answers]
        time.sleep(min(max(_LOOK_SECONDS, now - began), deadline - now))


def _in_words(answers: list[_Answer]) -> str:
    lines = []
    for each in answers:
        name = f"{each.cluster}: " if each.cluster else ""
        said = f"SAFE to take one member down. {each.roll_call}" if each.ready else "NOT SAFE to take a member down."
        lines += [name + said, *(f"  - {reason}" for reason in each.reasons), *each.notes]
    return "".join(f"{printable(line)}\n" for line in lines)


def _seconds(text: str) -> float:
    if not (text.replace(".", "", 1).isdecimal() and float(text) < 1e9):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds")
    return float(text)
