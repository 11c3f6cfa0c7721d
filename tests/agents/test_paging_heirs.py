"""An alert that late lines give another id goes on under the page that it began."""

from itertools import count

import msgspec
import pytest

from quorumwatch.agents.paging.schedule import Schedule
from quorumwatch.agents.read_model import ReadModel
from quorumwatch.schemas.common import to_datetime
from tests.scenario import START_MS, Scenario
from tests.stream import Stream


def without_leader(start, end):
    return Scenario(founded=False).lost(start, "m0", "m1", "m2").campaign(start, end, "m0", "m1", "m2").lines


class Outage(Stream):
    """A live outage, whose first lines are still to come."""

    def __init__(self):
        super().__init__(START_MS + 40_000)
        self.feed([*Scenario().lines, *without_leader(2, 40)]).wait(1)

    def take(self):
        """The alerts that were published since the last call, each with its first id."""
        records = [(alert, self.first_ids.get(alert.id, "")) for alert in self.alerts]
        self.alerts, self.first_ids = [], {}
        return records


class Desk:
    """One worker's paging. `hear` gives each notice that is due as its label, its alert, and why it ended."""

    def __init__(self, stream):
        self.read_model = ReadModel()
        self.schedule, self._stream = Schedule(stream.settings, self.read_model), stream

    def hear(self, records, after_seconds=0):
        for alert, first_id in records:
            self.read_model.take_alert(msgspec.json.encode(alert), first_id)
        due = self.schedule.due("replica", to_datetime(self._stream.wall_ms + after_seconds * 1000))
        return [(each.labels["alert_id"], each.alert_id, each.annotations.get("resolution")) for each in due]


@pytest.mark.parametrize("heir_first", [True, False])
def test_first_lines_that_come_late_do_not_page_again(heir_first):
    stream = Outage()
    desk = Desk(stream)
    [(first, _, _)] = desk.hear(stream.take())
    heir, former = stream.feed(without_leader(-10, 2)).wait(1).take()
    assert (former[0].id, former[0].superseded_by) == (first, heir[0].id)
    one, other = (heir, former) if heir_first else (former, heir)
    assert [(label, ended) for label, _, ended in desk.hear([one])] == [(first, None)]
    assert desk.hear([other], after_seconds=30) == [(first, heir[0].id, None)]


def test_the_page_ends_with_the_heir():
    stream = Outage()
    desk = Desk(stream)
    [(first, _, _)] = desk.hear(stream.take())
    desk.hear(stream.feed(without_leader(-10, 2)).wait(1).take())
    stream.feed(Scenario(founded=False).elect(42).routine(400).lines).wait(400)
    assert [(label, ended) for label, _, ended in desk.hear(stream.take())] == [(first, "Over")]


def test_the_page_ends_if_the_heir_never_comes():
    stream = Outage()
    desk = Desk(stream)
    desk.hear(stream.take())
    (heir, _), former = stream.feed(without_leader(-10, 2)).wait(1).take()
    assert [ended for _, _, ended in desk.hear([former]) + desk.hear([], 60)] == [None, f"Replaced by {heir.id}"]


def test_a_worker_that_saw_only_the_last_of_several_ids_uses_the_same_label():
    stream = Outage()
    [(first, _)] = stream.take()
    stream.feed(without_leader(-10, 2)).wait(1).take()
    heir, _ = stream.feed(without_leader(-310, -10)).wait(1).take()
    assert Desk(stream).hear([heir]) == [(first.id, heir[0].id, None)]


def test_a_held_warning_does_not_interrupt_its_page():
    stream = Outage()
    desk = Desk(stream)

    def as_warnings(records):
        return [(msgspec.structs.replace(alert, severity="warning"), first_id) for alert, first_id in records]

    assert desk.hear(as_warnings(stream.take())) == []
    [(first, _, _)] = desk.hear([], after_seconds=15)
    heir, former = as_warnings(stream.feed(without_leader(-10, 2)).wait(1).take())
    assert desk.hear([heir, former], after_seconds=15) == [(first, heir[0].id, None)]


def test_a_crash_after_any_row_keeps_the_first_id():
    for rows_kept in count():
        stream = Outage()
        [(first, _)] = stream.take()
        stream.feed(without_leader(-10, 2)).wait(1, rows_kept=rows_kept).restart()
        has_stored_all = stream.rows["case\nhead"] != Outage().rows["case\nhead"]
        stream.feed(without_leader(-10, 2)).wait(1)
        assert [first_id for alert, first_id in stream.take() if alert.status == "firing"] == [first.id]
        if has_stored_all:
            break
    assert rows_kept > 2


def test_an_heir_of_another_severity_has_a_page_of_its_own():
    stream = Stream(START_MS + 40_000).feed(Scenario().error(30).lines).wait(1)
    stream.feed(without_leader(-10, 40)).wait(1)
    former, heir = stream.newest()
    assert (former.superseded_by, former.severity, heir.severity) == (heir.id, "info", "critical")
    assert stream.first_ids == {}
