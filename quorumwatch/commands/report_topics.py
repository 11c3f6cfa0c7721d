"""Gathers what `report` shows from the workers' topics."""

from collections.abc import Collection
from datetime import datetime, timedelta

from aiokafka import AIOKafkaConsumer

from quorumwatch.agents.kafka.clients import connected, new_reader
from quorumwatch.agents.kafka.topics import ALERTS, SUMMARIES, VIEWS
from quorumwatch.commands.published import decoded, published
from quorumwatch.schemas.alert import Alert
from quorumwatch.schemas.report import View
from quorumwatch.schemas.settings import Settings
from quorumwatch.schemas.summary import Summary
from quorumwatch.streams.errors import InputError
from quorumwatch.streams.output.period.records import PeriodRecords

# A cluster whose clock is ahead has its summaries written before their own time.
_CLOCK_SLACK = timedelta(days=1)


async def period_of_topics(settings: Settings, since: datetime, until: datetime) -> PeriodRecords:
    records = PeriodRecords(since, until)
    async with connected(new_reader(settings.kafka), settings.kafka) as reader:
        async for record in published(reader, settings, ALERTS):
            if alert := decoded(record.value, Alert):
                records.add_alert(alert)
        async for record in published(reader, settings, SUMMARIES, records.previous.since - _CLOCK_SLACK):
            if summary := decoded(record.value, Summary):
                records.add_summary(summary)
        views = {record.key: record.value async for record in published(reader, settings, VIEWS)}
    for value in views.values():
        if (view := decoded(value, View)) and view.cluster:
            records.add_cluster(view.cluster)
    return records


async def incident_of_topics(settings: Settings, alert_id: str) -> list[Alert]:
    """The alert of this id, then the incidents that it explains."""
    async with connected(new_reader(settings.kafka), settings.kafka) as reader:
        found = await _newest(reader, settings, {alert_id})
        if not found:
            raise InputError(f"the alerts topic holds no alert {alert_id}; `quorumwatch alerts --all` lists the ids")
        return found + (await _newest(reader, settings, set(found[0].incidents)) if found[0].incidents else [])


async def _newest(reader: AIOKafkaConsumer, settings: Settings, ids: Collection[str]) -> list[Alert]:
    newest: dict[str, Alert] = {}
    async for record in published(reader, settings, ALERTS):
        alert = decoded(record.value, Alert)
        if alert and alert.id in ids and newest.get(alert.id, alert).revision <= alert.revision:
            newest[alert.id] = alert
    return sorted(newest.values(), key=lambda alert: (alert.started_at, alert.id))
