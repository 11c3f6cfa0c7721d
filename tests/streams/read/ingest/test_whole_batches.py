"""A batch against its records read one by one, on lines and records that are bent in many ways."""

import json
from collections import Counter, defaultdict
from datetime import timedelta
from random import Random

import pytest
from msgspec import structs

from benchmarks.corpus.records import Records, Shape
from benchmarks.corpus.sources import as_journal_record, as_otlp, as_record
from quorumwatch.streams.facts.identity import unpack
from quorumwatch.streams.facts.merging import merged
from quorumwatch.streams.read.decoding.line import Record
from quorumwatch.streams.read.ingest import repeats
from quorumwatch.streams.read.ingest.records import RecordReader
from quorumwatch.streams.signals.catalog import BUILT_IN
from tests.envelopes import RECORDS
from tests.scenario import START, START_MS, Scenario, Written
from tests.support import settings_of

CRI = "2026-01-01T00:00:00Z stderr F "
EXAMPLES = [example for entry in BUILT_IN for example in entry.examples]
SHIPPERS = ["openshift-pods", "vector-pods", "fluent-bit", "fluent-bit-unparsed", "fluentd", "filebeat"]
KEYS = """
    log message MESSAGE time @timestamp timestamp date __REALTIME_TIMESTAMP REALTIME_TIMESTAMP __CURSOR occurrence
    @metadata _p source_type openshift hostname level severity error err logger caller cluster k8s k8s.cluster.name
    fields orchestrator offset payload structured stream docker zone kubernetes namespace_name pod_namespace namespace
    pod_name pod pod.name container_name container pod_node_name host node node.name labels cluster_id sequence ts
""".split()  # noqa: SIM905
VALUES = ["a", "b", "", "a\nb", 0, 1, 1.0, True, None, [], {}, {"name": "n"}, {"cluster": "c"}, {"offset": 5}]
VALUES += [{"cluster": {"name": "d"}}, "2026-03-05T10:00:07Z", 1772704807.5]
TIMES = ["%Y-%m-%dT%H:%M:%S.%fZ"] * 6 + ["%Y-%m-%dT%H:%M:%S.123Z"] * 3
TIMES += ["%Y-%m-%dT%H:%M:%S.%f+0800", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-45T%H:%M:%S.%fZ", "0000-01-01T00:00:00.%fZ"]
MESSAGES = ["apply request took too long"] * 4 + ["finished scheduled compaction", "it took too long"]
MESSAGES += ["apply request took too long #033[0m", "finished scheduled compaction, slow fdatasync"]
MESSAGES += ["trace[7] transaction"]
NUMBERS = [
    {"prefix": "read-only range ", "request": 'key:"/registry/pods/a/b" ', "response": "range_response_count:1 size:9"},
    {"prefix": "", "request": 'header:<ID:1 > put:<key:"/registry/secrets/a/b" value_size:99000 >'},
    {"request": 7, "response": None},
    {"duration": "1.5s", "steps": ["trace[7] 'process raft request'  (duration: 1.4s)"]},
]


def bent(fields, chance):
    while chance.random() < 0.35:
        target = chance.choice([fields, *(each for each in fields.values() if isinstance(each, dict))])
        if target and chance.random() < 0.3:
            del target[chance.choice(list(target))]
        else:
            target[chance.choice(KEYS)] = json.loads(json.dumps(chance.choice(VALUES)))
    return fields


def lines(chance):
    for _ in range(1500):
        at = START + timedelta(seconds=chance.randrange(150), microseconds=chance.choice([0, 1, 999_999]))
        own = {"level": "warn", "ts": at.strftime(chance.choice(TIMES)), "msg": chance.choice(MESSAGES)}
        own |= chance.choice(NUMBERS) | {"took": f"{chance.randrange(100, 900)}ms"}
        text = json.dumps(bent(own, chance), separators=(",", ":"))
        text = chance.choices([text, text[:-1], chance.choice(EXAMPLES)], [8, 1, 2])[0]
        yield Written(at, chance.choice(["m0", "m1"]), "etcd", text, chance.choice(["kube-system", "tenant"]))


def records(chance):
    for line in lines(chance):
        shipper = chance.choice(SHIPPERS if chance.random() < 0.9 else ["openshift-journal", "vector-journal"])
        yield json.dumps(bent(json.loads(RECORDS[shipper](line)), chance)).encode()


def sent(updates, signals):
    """All that the updates say, joined as a cluster's store joins it."""
    events, newest = defaultdict(list), {}
    for update in updates:
        for event in update.events:
            if signals[event.signal].excerpt_from:  # lines of one millisecond may sort another way once they are cut
                event.text, event.origin = "", None
            events[update.cluster, event.signal].append(event)
        spans = {("last", name): last for name, (_, last) in update.clients_ms.items()}
        spans |= {("first", name): -first for name, (first, _) in update.clients_ms.items()}
        for key, value in ({"record": update.record_ms} | update.heard | update.labels | spans).items():
            newest[update.cluster, key] = max(value, newest.get((update.cluster, key), value))
    return newest, Counter(
        (cluster, repr(structs.replace(event, lines=sorted(unpack(event.lines)))))
        for (cluster, signal), same in events.items()
        for event in merged(same, signals[signal].resolution_seconds * 1000)
    )


def outcome(settings, values, at_a_time):
    """What is sent on, the records that were refused, and the counts."""
    reader, updates, refused = RecordReader(settings), [], []
    batch = [Record(offset, START_MS + offset, value) for offset, value in enumerate(values)]
    for first in range(0, len(batch), at_a_time):
        refused += [(each.offset, error.reason) for each, error in reader.read(batch[first:][:at_a_time], "logs")]
        updates += reader.take()
    return sent(updates, reader.catalog.entries), refused, reader.counts


SIGNAL = {"name": "slow", "literals": ["took too long"], "examples": ["took too long"]}


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"records": {"label_fields": {"zone": "zone"}, "default_cluster": "other"}},
        {"signals": [SIGNAL], "api_groups": ["compaction"]},
    ],
)
def test_a_batch_gives_what_its_records_give_one_by_one(settings):
    values = list(records(Random(repr(settings))))
    found = outcome(settings_of(**settings), values, len(values))
    assert found == outcome(settings_of(**settings), values, 1)
    assert found[2]["known"] > 500


@pytest.mark.parametrize("envelope", [as_record, as_journal_record, as_otlp])
def test_repeated_messages_are_recognised_once_and_give_the_same(envelope, monkeypatch):
    values = b"".join(Records(Shape(2, lines_per_hit=1, storm=True, envelope=envelope)).until(1500)).splitlines()
    Random(1).shuffle(values)
    recognise, texts = repeats.recognise_masked, []
    monkeypatch.setattr(repeats, "recognise_masked", lambda *given: texts.append(given[1].text) or recognise(*given))
    found = outcome(settings_of(), values, len(values))
    assert [sum(words in text for text in texts) for words in ("remote-addr", "watch chan error")] == [1, 1]
    monkeypatch.setattr(repeats, "_LONGEST_MESSAGE", 0)
    assert found == outcome(settings_of(), values, 1)


def test_a_line_that_is_wrapped_too_deep_loses_no_other_line_of_its_record():
    first, last = (line.text for line in Scenario(founded=False).fsync(0, "m0").fsync(9, "m0").lines)
    value = "\n".join(CRI * depth + text for depth, text in [(1, first), (13, first), (1, last)]).encode()
    _, refused, counts = outcome(settings_of(records={"default_cluster": "c"}), [value], 1)
    assert (refused, counts["known"]) == ([(0, "too_deep")], 2)


def test_a_fault_of_our_own_costs_only_the_record_that_met_it(monkeypatch):
    lines = Scenario(founded=False).fsync(0, "m0").error(1).fsync(9, "m0").lines
    recognise = repeats.recognise_masked
    monkeypatch.setattr(repeats, "recognise_masked", lambda *given: recognise(*given) if given[1].by_etcd else 1 / 0)
    reader = RecordReader(settings_of())
    ((record, error),) = reader.read([Record(n, START_MS, line.record()) for n, line in enumerate(lines)], "logs")
    assert (record.offset, type(error), reader.counts["known"]) == (1, ZeroDivisionError, 2)


def test_an_otlp_line_that_fails_the_screen_is_not_read_but_keeps_its_place():
    (hit,) = Scenario(founded=False).fsync(0, "m0").lines
    entries = [{"body": {"stringValue": "noise"}, "attributes": "unreadable"}, {"body": {"stringValue": hit.text}}]
    value = json.dumps({"resourceLogs": [{"scopeLogs": [{"logRecords": entries}]}]}).encode()
    reader = RecordReader(settings_of(records={"default_cluster": "c"}))
    assert reader.read([Record(0, START_MS, value)], "logs") == []
    ((event,),) = (update.events for update in reader.take())
    assert (event.signal, event.origin.index, reader.counts) == ("slow_fsync", 1, {"known": 1})
