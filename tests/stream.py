"""Run records through ingest and the cluster state with no broker, on a clock that the test moves."""

from collections import defaultdict

import msgspec

from harness.outputs import comparable
from quorumwatch.agents.paging.selection import Selection
from quorumwatch.agents.read_model import ReadModel
from quorumwatch.schemas.common import to_datetime, to_ms
from quorumwatch.schemas.event import EventBatch, Tick
from quorumwatch.streams.read.decoding.line import Record
from quorumwatch.streams.read.ingest.records import RecordReader
from quorumwatch.streams.state.partition import Clusters
from quorumwatch.streams.state.rows import Output
from tests.scenario import START_MS
from tests.support import plain, settings_of

LATER_MS = 2 * 10**12  # a wall time at which all test logs are old


class Stream:
    """Ingest and the cluster agent with no broker, and a wall clock that the test moves."""

    def __init__(self, wall_ms=START_MS, listed=None, **settings):
        self.settings, self.wall_ms, self.inventory = settings_of(**settings), wall_ms, listed or {}
        self.reader = RecordReader(self.settings)
        self.rows, self.alerts, self.summaries, self.views = {}, [], [], {}
        self.first_ids = {}
        self.restart()

    def restart(self):
        self.clusters = Clusters(self.settings, self.inventory)
        self.clusters.load(dict(self.rows), self.wall_ms)
        return self

    def feed(self, records, record_ms=None):
        """`record_ms` is the records' Kafka timestamp, if it is not the present."""
        record_ms = record_ms or self.wall_ms
        hits = []
        for offset, each in enumerate(records):
            record = Record(offset, record_ms, each if isinstance(each, bytes) else each.record())
            if self.reader.catalog.screen.find(record.value):
                hits.append(record)
            else:
                self.reader.sample(record, "logs")
        for _, error in self.reader.read(hits, "logs"):
            raise error
        self.clusters.add(EventBatch(sent_ms=self.wall_ms, updates=self.reader.take()))
        return self

    def step(self, rows_kept=None, published=True, survives=()):
        """To stand for a crash, only the first `rows_kept` rows are stored, or nothing is `published`.

        An exception of a type in `survives` is handled as a worker handles it.
        """
        output, stepped = Output(), list(self.clusters.due(self.wall_ms))
        for tracker in stepped:
            try:
                self.clusters.step(tracker, self.wall_ms, output)
            except survives:
                tracker.store_facts(output)
        output.rows |= self.clusters.take_waiting_rows()
        for key, value in list(output.rows.items())[:rows_kept]:
            self.rows.pop(key, None) if value is None else self.rows.update({key: value})
        if published and rows_kept is None:
            self.alerts += output.alerts
            self.first_ids |= output.first_ids
            self.summaries += output.summaries
            self.views |= output.views
            self.published(output)
            for tracker in stepped:
                self.rows |= tracker.confirm()
        return self

    def published(self, output):
        """A hook for what reads the topics."""

    def wait(self, seconds, caught_up=True, **how):
        self.wall_ms += int(seconds * 1000)
        tick = Tick("reader", 1, 1, self.wall_ms if caught_up else None)
        self.clusters.add(EventBatch(sent_ms=self.wall_ms, tick=tick))
        return self.step(**how)

    def newest(self, kind=None):
        return [each for each in {alert.id: alert for alert in self.alerts}.values() if kind in (None, each.kind)]

    def newest_summaries(self):
        return plain(list({(each.cluster, each.window_start): each for each in self.summaries}.values()))

    @property
    def gauges(self):
        return self.clusters.trackers["case"].gauges

    @property
    def facts(self):
        return self.clusters.trackers["case"]._state.facts


class PagingStream(Stream):
    """A stream whose output goes on to the read model and the paging selection.

    `pages` gets an alert each time that it begins to be paged, and `paging` has those that are paged now.
    As in Alertmanager, a page is known by its first id.
    """

    def __init__(self, *arguments, **settings):
        super().__init__(*arguments, **settings)
        self.read_model, self.pages, self.paging = ReadModel(self.inventory), [], {}
        self._selection = Selection(self.settings, self.read_model)

    def published(self, output):
        for alert in output.alerts:
            self.read_model.take_alert(msgspec.json.encode(alert), output.first_ids.get(alert.id, ""))
        for key, view in output.views.items():
            self.read_model.take_view(key, view and msgspec.json.encode(view))
        self.select()

    def select(self):
        due = self._selection.at(to_datetime(self.wall_ms))
        due = {self.read_model.first_ids.get(alert_id, alert_id): alert for alert_id, alert in due.items()}
        self.pages += [alert for first_id, alert in due.items() if first_id not in self.paging]
        self.paging = due

    def paged(self, kind="etcd_incident"):
        return [alert for alert in self.pages if alert.kind == kind]


def followed(story, until, every):
    """A worker that got each of a scenario's lines within `every` seconds, up to that second."""
    by_step = defaultdict(list)
    for line in sorted(story.lines, key=lambda line: line.at):
        by_step[(to_ms(line.at) - START_MS) // 1000 // every + 1].append(line)
    stream = PagingStream(START_MS + min(by_step) * every * 1000)
    for step in range(min(by_step), until // every + 1):
        stream.feed(by_step[step]).wait(0).wait(every)
    return stream


def assert_ends_as(stream, alerts, summaries):
    """The stream's newest records are these comparable ones, and each key's revisions only rose."""
    assert comparable(plain(stream.newest())) == alerts
    assert comparable(stream.newest_summaries()) == summaries
    assert not [each for each in stream.newest() if each.superseded_by is not None and each.status == "firing"]
    revisions = {}
    for each in stream.alerts + stream.summaries:
        key = getattr(each, "id", None) or each.window_start
        assert each.revision > revisions.get(key, 0)
        revisions[key] = each.revision
