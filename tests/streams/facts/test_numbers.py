"""Samples, worst lines and long series."""

from random import Random

import msgspec
import pytest

from quorumwatch.schemas.common import Origin
from quorumwatch.schemas.event import ClusterUpdate, Event
from quorumwatch.streams.durations import DAY_MS
from quorumwatch.streams.facts import budget
from quorumwatch.streams.facts.measurements import Measurements
from quorumwatch.streams.facts.remnants import Remnants
from quorumwatch.streams.facts.samples import LARGEST, UNIFORM, weighted
from quorumwatch.streams.facts.store import FactStore
from quorumwatch.streams.read.ingest.events import direct_event, packed
from quorumwatch.streams.signals.catalog import signals_of
from quorumwatch.streams.signals.latency import SLOW_APPLY
from quorumwatch.streams.signals.size import DB_SIZE
from tests.scenario import START_MS
from tests.support import settings_of

SIGNALS = signals_of(settings_of())


def slow_read(at_ms, took_ms, resource="pods"):
    fields = {"operation": "read", "resource": resource}
    return direct_event(SLOW_APPLY, at_ms, f"{took_ms} at {at_ms}", Origin(), fields=fields, values=(took_ms, 0))


def size(at_ms, size_bytes):
    return direct_event(DB_SIZE, at_ms, "size", Origin(), values=(size_bytes, 0, 0, 0), node="m0")


def store_of(*batches):
    store = FactStore(SIGNALS, settings_of(), bounded=True)
    for batch in batches:
        store.add(ClusterUpdate("case", packed([msgspec.structs.replace(each) for each in batch], SIGNALS)))
        store.take_in_waiting()
    return store


@pytest.mark.parametrize("seed", range(5))
def test_order_and_repeats_change_no_sample_quote_or_series(seed):
    chance = Random(seed)
    events = [
        slow_read(START_MS + chance.randrange(400_000), chance.randrange(100, 130), chance.choice(["pods", "nodes"]))
        for _ in range(900)
    ]
    events += [size(START_MS + chance.randrange(9_000_000), chance.randrange(1, 9)) for _ in range(60)]
    again = chance.sample(events * 2, 2 * len(events))
    once, shuffled = store_of(events), store_of(*(again[at : at + 37] for at in range(0, len(again), 37)))
    assert Measurements(shuffled).between(SLOW_APPLY) == Measurements(once).between(SLOW_APPLY)
    assert shuffled.series.rows == once.series.rows


def test_a_storm_keeps_its_count_its_worst_and_a_fair_sample_in_a_fixed_space():
    store = store_of([slow_read(START_MS + index, 100 + index) for index in range(5000)])
    (fact,) = Measurements(store).between(SLOW_APPLY)
    assert (fact.count, fact.text) == (5000, f"5099 at {START_MS + 4999}")
    assert len(fact.samples) <= LARGEST + UNIFORM
    assert [sample[0] for sample in fact.samples[-LARGEST:]] == list(range(5092, 5100))
    mean = sum(sample[0] * lines for sample, lines in weighted(fact.samples, fact.count)) / fact.count
    assert mean == pytest.approx(2600, rel=0.2)


def test_a_sealed_page_still_counts_and_takes_a_worse_line(monkeypatch):
    monkeypatch.setattr(budget, "largest_page_bytes", lambda _: 5000)
    batches = [[slow_read(START_MS + at + index, 200) for index in range(300)] for at in (0, 1000)]
    store = store_of(*batches, [slow_read(START_MS + 9000, 25_000)])
    (fact,) = Measurements(store).between(SLOW_APPLY)
    assert (fact.count, store.meta.dropped) == (601, {})
    assert fact.text.startswith("25000 at")


def test_a_series_outlives_its_pages_for_its_own_retention():
    store = store_of([size(START_MS, 5), size(START_MS + 60_000, 9), size(START_MS + 120_000, 7)])
    store.expire(Remnants(horizon_ms=START_MS + DB_SIZE.series_days * DAY_MS))
    assert not store.pages
    assert [point.sample[0] for point in store.series.points(DB_SIZE)] == [9]
    store.expire(Remnants(horizon_ms=START_MS + (DB_SIZE.series_days + 1) * DAY_MS))
    assert store.series.points(DB_SIZE) == []


def test_an_event_without_samples_opens_and_its_reader_ignores_ours():
    released = msgspec.defstruct("Released", list(Event.__annotations__.items())[:-1], array_like=True)
    theirs = msgspec.msgpack.decode(msgspec.msgpack.encode(slow_read(START_MS, 200)), type=released)
    ours = msgspec.msgpack.decode(msgspec.msgpack.encode(theirs), type=Event)
    assert (ours.signal, ours.at_ms, ours.samples) == ("slow_apply", START_MS, ())


def test_a_direct_event_needs_every_measure():
    with pytest.raises(ValueError, match="size_bytes"):
        direct_event(DB_SIZE, START_MS, "size", Origin(), values=(1,))
