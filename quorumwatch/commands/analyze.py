"""`quorumwatch analyze`."""

import argparse
import sys
from pathlib import Path

import msgspec
from msgspec import structs

from quorumwatch.analysis import analyze
from quorumwatch.commands import live_options, metrics_options, options
from quorumwatch.schemas.common import SEVERITIES
from quorumwatch.schemas.report import Report
from quorumwatch.sources.metrics.to_facts import NO_METRICS
from quorumwatch.sources.same_cluster import same_cluster_notes
from quorumwatch.sources.to_facts import SEVERAL_CLUSTERS
from quorumwatch.streams.errors import InputError
from quorumwatch.streams.wording import plural
from quorumwatch.text import indented_json, name_of, warn, write_output

_UNKNOWN_STATUS = 3
_MOST_WARNINGS = 10
_GENERIC_FOLDERS = ("log", "logs", "pods", "containers")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_paths(parser, "*")
    live_options.add_live(parser)
    parser.add_argument("--save", metavar="FILE", help="keep what was read from a live cluster, as a .tar.gz")
    parser.add_argument("--format", choices=("text", "markdown", "html", "json"), default="text")
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--full", action="store_true", help="as text, give every step, alert and table")
    length.add_argument("--brief", action="store_true", help="as JSON, give only the verdict, roll call and alerts")
    parser.add_argument(
        "--fail-on",
        choices=SEVERITIES,
        help="exit with 1 when an alert reaches this severity, and else with 3 when a health is unknown",
    )
    parser.add_argument("--inventory", metavar="FILE", help="CSV or YAML of cluster labels")
    metrics_options.add_prometheus(parser)
    options.add_period(parser)
    options.add_settings(parser)


def run(args: argparse.Namespace) -> int:
    if args.brief and args.format != "json":
        raise InputError("--brief goes with --format json. The text report is short unless you give --full")
    since, until = options.chosen_period(args)
    settings = options.settings_from(args)
    prometheus = metrics_options.prometheus_from(args)
    with live_options.live_paths(args, args.save) as live:
        report = analyze(
            [*args.paths, *live],
            cluster=args.cluster,
            settings=settings,
            split=args.split,
            since=since,
            until=until,
            year=args.year,
            zone=args.timezone,
            progress=True,
            prometheus=prometheus,
        )
    report = _without_folders(report, live)
    _warn(report)
    write_output(_render(report if args.format == "json" else _titled(report, args), args))
    alerts = [alert for cluster in report.clusters for alert in cluster.alerts]
    alerts += report.fleet.alerts if report.fleet else []
    failing = SEVERITIES[SEVERITIES.index(args.fail_on) :] if args.fail_on else ()
    if any(alert.severity in failing for alert in alerts):
        return 1
    return _UNKNOWN_STATUS if failing and any(cluster.health == "unknown" for cluster in report.clusters) else 0


def _without_folders(report: Report, folders: list[str]) -> Report:
    """Names a live cluster's files as a saved bundle has them, and not by a temporary folder that is gone."""
    for folder in folders:
        encoded = msgspec.json.encode(report).replace(msgspec.json.encode(f"{folder}/")[1:-1], b"")
        report = msgspec.json.decode(encoded, type=Report)
    return report


def _titled(report: Report, args: argparse.Namespace) -> Report:
    """For people, a lone folder called `logs` goes by its parent's name too. In JSON it keeps its own."""
    path = Path(args.paths[0] if args.paths else "/").resolve()
    if args.cluster or path.name not in _GENERIC_FOLDERS or [each.cluster for each in report.clusters] != [path.name]:
        return report
    cluster, title = report.clusters[0], name_of(f"{path.parent.name}/{path.name}")
    alerts = [structs.replace(alert, cluster=title) for alert in cluster.alerts]
    return structs.replace(report, clusters=[structs.replace(cluster, cluster=title, alerts=alerts)])


def _render(report: Report, args: argparse.Namespace) -> bytes:
    if args.format == "json" and args.brief:
        from quorumwatch.render.brief import brief_of

        return msgspec.json.encode(brief_of(report)) + b"\n"
    if args.format == "json":
        return indented_json(report)
    if args.format == "html":
        from quorumwatch.render.html import render_html

        return render_html(report).encode()
    from quorumwatch.render.text import render_markdown, render_text

    if args.format == "markdown":
        return render_markdown(report).encode()
    return render_text(report, full=args.full, to_terminal=sys.stdout.isatty()).encode()


def _warn(report: Report) -> None:
    warnings = [f"{cluster.cluster}: {cluster.verdict}" for cluster in report.clusters if cluster.health == "unknown"]
    warnings += dict.fromkeys(note for notes in same_cluster_notes(report.clusters).values() for note in notes)
    notes = (note for each in report.clusters for note in each.notes)
    warnings += dict.fromkeys(note for note in notes if note.startswith((NO_METRICS, SEVERAL_CLUSTERS)))
    warnings += [f"{each.file}: {each.reason}" for cluster in report.clusters for each in cluster.skipped]
    if len(warnings) > _MOST_WARNINGS:
        warnings[_MOST_WARNINGS:] = [f"and {plural(len(warnings) - _MOST_WARNINGS, 'more warning')}; see the report"]
    for warning in warnings:
        warn(warning)
