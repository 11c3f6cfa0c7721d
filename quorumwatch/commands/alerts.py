"""`quorumwatch alerts`."""

import argparse
import sys

import msgspec

from quorumwatch.agents.kafka.clients import connected, new_reader
from quorumwatch.agents.kafka.topics import ALERTS
from quorumwatch.commands import options
from quorumwatch.commands.published import decoded, published
from quorumwatch.configuration import inventory_of
from quorumwatch.render.changes import alert_line, gist
from quorumwatch.schemas.alert import Alert
from quorumwatch.schemas.common import SEVERITIES
from quorumwatch.schemas.past import brief_of
from quorumwatch.schemas.selector import label_terms
from quorumwatch.schemas.settings import Settings
from quorumwatch.streams.errors import InputError
from quorumwatch.streams.output.past.alert_filter import AlertFilter, Inventory


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-a", "--all", action="store_true", help="list resolved alerts too, as --since and --until do")
    parser.add_argument("-f", "--follow", action="store_true", help="go on, and show each change")
    options.add_period(parser)
    parser.add_argument("--cluster", metavar="PATTERN", help="a name, a shell pattern, or inventory labels: env=prod")
    parser.add_argument("--cause", help="only this cause or kind, such as slow_disk")
    parser.add_argument("--severity", choices=SEVERITIES, help="only this severity or worse")
    parser.add_argument("--inventory", metavar="FILE", help="CSV or YAML of cluster labels")
    parser.add_argument("--format", choices=("text", "json"), default="text", help="json is one alert to a line")
    options.add_settings(parser, kafka=True)


def run(args: argparse.Namespace) -> int:
    settings = options.settings_from(args)
    wanted = AlertFilter(*options.period_of(args), args.cluster, args.cause, args.severity)
    by_label = bool(label_terms(args.cluster or ""))
    if by_label and not settings.inventory:
        raise InputError("--cluster with a label needs an inventory: give --inventory, or the workers' settings")
    options.run_briefly(_list(settings, args, wanted, inventory_of(settings) if by_label else {}))
    return 0


async def _list(settings: Settings, args: argparse.Namespace, wanted: AlertFilter, inventory: Inventory) -> None:
    revisions: dict[str, int] = {}
    newest: dict[str, Alert] = {}

    def take(value: bytes | None) -> Alert | None:
        """The alert, if it says something new and is wanted, or was until now."""
        alert = decoded(value, Alert)
        if alert is None or revisions.get(alert.id, -1) >= alert.revision:
            return None
        revisions[alert.id], known = alert.revision, newest.pop(alert.id, None)
        if wanted.matches(brief_of(alert), inventory):
            newest[alert.id] = alert
        elif known is None:
            return None
        return alert if args.format == "json" or known is None or gist(known) != gist(alert) else None

    async with connected(new_reader(settings.kafka), settings.kafka) as reader:
        async for record in published(reader, settings, ALERTS):
            take(record.value)
        past = args.all or args.since or args.until
        shown = [each for each in newest.values() if each.status == "firing" or (past and each.superseded_by is None)]
        for alert in sorted(shown, key=lambda each: (each.started_at, each.id)):
            _show(alert, args.format)
        if not shown and not args.follow:
            alert_is = "alert" if wanted == AlertFilter() else "matching alert"
            print(
                f"No {alert_is}s." if past else f"No {alert_is} is firing; --all lists resolved ones.", file=sys.stderr
            )
        if args.follow:
            async for record in reader:
                if changed := take(record.value):
                    _show(changed, args.format)


def _show(alert: Alert, form: str) -> None:
    print(msgspec.json.encode(alert).decode() if form == "json" else alert_line(alert), flush=True)
