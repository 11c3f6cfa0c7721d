"""`quorumwatch report`: the review of a period, or the export of one incident."""

import argparse
from collections.abc import Callable
from datetime import UTC, datetime

from quorumwatch.agents.web.document import document
from quorumwatch.commands import options, report_files
from quorumwatch.configuration import inventory_of
from quorumwatch.render.incident import write_incident
from quorumwatch.render.markup import Html, Markdown, Plain
from quorumwatch.render.period import period_csv, write_period
from quorumwatch.schemas.common import SCHEMA_VERSION
from quorumwatch.schemas.settings import Settings
from quorumwatch.streams.errors import InputError
from quorumwatch.streams.moments import is_age, parse_moment
from quorumwatch.streams.output.past.incident_table import incident_csv, incident_rows
from quorumwatch.streams.output.period.review import period_report
from quorumwatch.text import indented_json, write_output

_USUAL_PERIOD = "7d"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = f"With no PATH, it reads the workers' topics, by default for the last {_USUAL_PERIOD}."
    options.add_paths(parser, "*")
    options.add_period(parser)
    parser.add_argument("--incident", metavar="ID", help="export this alert, with a table of node, time and duration")
    parser.add_argument("--format", choices=("text", "markdown", "html", "json", "csv"), default="text")
    parser.add_argument("--inventory", metavar="FILE", help="CSV or YAML of cluster labels")
    options.add_settings(parser, kafka=True)


def run(args: argparse.Namespace) -> int:
    if args.cluster and not args.paths:
        raise InputError("--cluster names the cluster of the files given; `alerts --cluster` filters the topics")
    if args.incident and (args.since or args.until):
        raise InputError("--incident exports the whole alert; leave out --since and --until")
    settings = options.settings_from(args)
    write_output((_incident if args.incident else _period)(args, settings))
    return 0


def _period(args: argparse.Namespace, settings: Settings) -> bytes:
    since, until = options.period_of(args)
    now = datetime.now(UTC)
    if since and since >= (until or now):
        raise InputError(f"--since is not before {'--until' if until else 'now'}")
    if args.paths:
        records = report_files.period_of_files(args, settings, since, until or (now if is_age(args.since) else None))
    else:
        from quorumwatch.commands.report_topics import period_of_topics  # files do not need aiokafka

        until = until or now
        since = since or parse_moment(_USUAL_PERIOD, until)
        records = options.run_briefly(period_of_topics(settings, since, until))
    report = period_report(records, inventory_of(settings))
    if args.format == "csv":
        return period_csv(report).encode()
    if args.format == "json":
        return indented_json(report)
    return _document(args.format, lambda out: write_period(out, report))


def _incident(args: argparse.Namespace, settings: Settings) -> bytes:
    if args.paths:
        alert, *explained = report_files.incident_of_files(args, settings)
    else:
        from quorumwatch.commands.report_topics import incident_of_topics

        alert, *explained = options.run_briefly(incident_of_topics(settings, args.incident))
    if args.format == "csv":
        return incident_csv(alert, *explained).encode()
    if args.format == "json":
        rows = [row._asdict() for row in incident_rows(alert, *explained)]
        return indented_json({"schema_version": SCHEMA_VERSION, "alert": alert, "incidents": explained, "delays": rows})
    return _document(args.format, lambda out: write_incident(out, alert, explained))


def _document(form: str, write: Callable[[Plain], None]) -> bytes:
    out = {"text": Plain, "markdown": Markdown, "html": Html}[form]()
    write(out)
    return (document("Quorumwatch report", str(out)).html if form == "html" else str(out)).encode()
