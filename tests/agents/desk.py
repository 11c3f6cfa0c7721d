"""A paging schedule on a clock that the test moves."""

from datetime import UTC, datetime, timedelta

import msgspec

from quorumwatch.agents.paging.schedule import Schedule
from quorumwatch.agents.read_model import ClusterRow, ReadModel
from quorumwatch.schemas.alert import Alert
from quorumwatch.schemas.common import Counts
from tests.support import settings_of

HOUR = 3600


def at(seconds):
    return datetime(2026, 1, 5, 15, tzinfo=UTC) + timedelta(seconds=seconds)


class Desk:
    """One worker's read_model and schedule."""

    def __init__(self, read_model=None, **settings):
        self.read_model = read_model or ReadModel()
        self.schedule = Schedule(settings_of(alertmanager=settings), self.read_model)

    def publish(self, id="a", **changes):
        if known := self.read_model.alert(id):
            alert = msgspec.structs.replace(known, revision=known.revision + 1, **changes)
        else:
            usual = {"kind": "etcd_incident", "status": "firing", "severity": "critical", "cluster": "east"}
            times = {"started_at": at(0), "ended_at": None, "resolves_at": at(HOUR)}
            alert = Alert(id=id, summary="Trouble", **usual | times | changes)
        self.read_model.take_alert(msgspec.json.encode(alert))

    def hear(self, seconds):
        self.read_model.rows["east"] = ClusterRow("east", "ok", "", Counts(), at(seconds), {})

    def send(self, seconds, replica="one"):
        due = self.schedule.due(replica, at(seconds))
        self.schedule.delivered(replica, due, at(seconds))
        return [self.schedule.dated(notice, at(seconds)) for notice in due]

    def told(self, seconds, replica="one"):
        """Each notice as its severity, and why it ended if it did."""
        sent = self.send(seconds, replica)
        assert all((each.ends_at <= at(seconds)) == ("resolution" in each.annotations) for each in sent)
        return [": ".join(filter(None, (each.labels["severity"], each.annotations.get("resolution")))) for each in sent]
