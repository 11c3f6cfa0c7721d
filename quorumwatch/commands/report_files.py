"""Gathers what `report` shows from files."""

import argparse
from datetime import datetime

from quorumwatch.analysis import analyze
from quorumwatch.schemas.alert import Alert
from quorumwatch.schemas.report import Report
from quorumwatch.schemas.settings import Settings
from quorumwatch.schemas.summary import Summary
from quorumwatch.streams.errors import InputError
from quorumwatch.streams.output.period.records import PeriodRecords
from quorumwatch.text import warn


def period_of_files(
    args: argparse.Namespace, settings: Settings, since: datetime | None, until: datetime | None
) -> PeriodRecords:
    """Reads the files from their start, so that the period before is known and no incident loses its beginning."""
    summaries: list[Summary] = []
    report = _analyzed(args, settings, until, summaries)
    times = [at for cluster in report.clusters for at in (cluster.first_at, cluster.last_at) if at]
    if not times:
        raise InputError("the files hold no line that Quorumwatch knows" + " before --until" * bool(until))
    since, until = since or min(times), until or max(times)
    if since > max(times):
        raise InputError(f"the logs end at {max(times):%Y-%m-%d %H:%M} UTC, before the period; leave out --since")
    records = PeriodRecords(since, until)
    for summary in summaries:
        records.add_summary(summary)
    for alert in _alerts_of(report):
        records.add_alert(alert)
    for cluster in report.clusters:
        records.add_cluster(cluster)
    return records


def incident_of_files(args: argparse.Namespace, settings: Settings) -> list[Alert]:
    """The alert that `--incident` names, then the incidents that it explains."""
    alerts = {alert.id: alert for alert in _alerts_of(_analyzed(args, settings))}
    if (alert := alerts.get(args.incident)) is None:
        raise InputError(f"these files show no alert {args.incident}; an id depends on the cluster's name too")
    return [alert, *(alerts[each] for each in alert.incidents if each in alerts)]


def _analyzed(
    args: argparse.Namespace, settings: Settings, until: datetime | None = None, summaries: list[Summary] | None = None
) -> Report:
    report = analyze(
        args.paths,
        cluster=args.cluster,
        split=args.split,
        settings=settings,
        until=until,
        year=args.year,
        zone=args.timezone,
        progress=True,
        summaries=summaries,
    )
    for skipped in (each for cluster in report.clusters for each in cluster.skipped):
        warn(f"{skipped.file}: {skipped.reason}")
    return report


def _alerts_of(report: Report) -> list[Alert]:
    alerts = [alert for cluster in report.clusters for alert in cluster.alerts]
    return alerts + (report.fleet.alerts if report.fleet else [])
