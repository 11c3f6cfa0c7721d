"""What the fleet keeps of a backlog, during which it is not judged."""

import pytest

from quorumwatch.schemas.common import Counts, to_datetime
from quorumwatch.schemas.event import FleetBatch, Tick
from quorumwatch.schemas.summary import IncidentRef, Summary
from quorumwatch.streams.durations import DAY_MS, HOUR_MS, MINUTE_MS
from quorumwatch.streams.fleet import Fleet
from quorumwatch.streams.state.fleet import FleetTracker
from quorumwatch.streams.state.rows import Output
from tests.scenario import START_MS
from tests.support import settings_of

CLUSTERS, DAYS, BASELINE_DAYS = 12, 40, 2
FIRST_MS = START_MS - START_MS % DAY_MS
WALL_MS = FIRST_MS + DAYS * DAY_MS


def summary(cluster, at_ms, troubled=False):
    start = to_datetime(at_ms)
    return Summary(
        cluster=cluster,
        window_start=start,
        window_end=to_datetime(at_ms + 5 * MINUTE_MS),
        counts=Counts(elections=int(troubled), unplanned_elections=int(troubled)),
        incidents=[IncidentRef(f"{cluster}/{at_ms}", start, "warning", "slow_disk")] * troubled,
    )


def day_of_fleet(day):
    """A window an hour. Half of the fleet has trouble at once, at an hour that differs from day to day."""
    return [
        summary(f"c{cluster}", FIRST_MS + day * DAY_MS + hour * HOUR_MS, hour == day % 24 and cluster % 2 == 0)
        for hour in range(24)
        for cluster in range(CLUSTERS)
    ]


class Backlog:
    """A fleet that reads batches without catching up. `most_rows` is the most days of clusters that it stored."""

    def __init__(self, batches):
        self.tracker = FleetTracker(settings_of(fleet={"baseline_days": BASELINE_DAYS}))
        stored, self.most_rows = {}, 0
        for summaries in batches:
            output = Output()
            self.tracker.add(FleetBatch(sent_ms=WALL_MS, summaries=summaries, tick=Tick("0", 1, 1, None)))
            self.tracker.step(WALL_MS, output, judge=True)
            stored |= output.rows
            self.most_rows = max(self.most_rows, sum("counts" in key for key, row in stored.items() if row))

    def caught_up(self):
        self.tracker.add(FleetBatch(sent_ms=WALL_MS, tick=Tick("0", 1, 1, WALL_MS)))
        self.tracker.step(WALL_MS, Output(), judge=True)
        return self.tracker.report


def test_old_days_are_let_go_and_the_findings_are_as_if_they_had_been_kept(monkeypatch):
    let_go = Backlog(map(day_of_fleet, range(DAYS)))
    monkeypatch.setattr(Fleet, "expire_backlog", lambda *_: None)
    kept = Backlog(map(day_of_fleet, range(DAYS)))
    assert (let_go.most_rows, kept.most_rows) == (CLUSTERS * (2 * BASELINE_DAYS + 3), CLUSTERS * DAYS)
    assert let_go.caught_up() == kept.caught_up()
    assert let_go.tracker.report.alerts
    assert let_go.tracker.dropped == 0


@pytest.mark.parametrize("days_ahead", [DAYS - 1, 400])
def test_one_cluster_far_ahead_of_the_backlog_expires_nothing_that_is_needed(days_ahead):
    batches = [day_of_fleet(day) for day in range(15)]
    backlog = Backlog([[summary("ahead", FIRST_MS + days_ahead * DAY_MS)], *batches])
    assert backlog.tracker.dropped == 0
    assert backlog.most_rows == CLUSTERS * (2 * BASELINE_DAYS + 3) + 1


def test_a_report_at_a_time_whose_days_are_gone_finds_nothing():
    backlog = Backlog(map(day_of_fleet, range(DAYS)))
    backlog.tracker.add(FleetBatch(sent_ms=WALL_MS + HOUR_MS, summaries=[summary("c0", WALL_MS)]))
    report = backlog.caught_up()
    assert (report.alerts, report.ranking) == ([], [])
