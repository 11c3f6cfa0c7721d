"""The lines that etcd writes about slow requests.

One request can write a warning, a trace and a line of statistics. Reads and applies are counted from the warning, and
writes from the trace. The other lines only say where the time went, and what was written.
"""

import re
from typing import Any

from quorumwatch.streams.signals.spec import DURATION, Counted, Reading, SignalSpec
from quorumwatch.streams.signals.values import NO_KEY, duration_ms, resource_of

READ, LARGE_READ, APPLY, LARGE_APPLY, WRITE, LARGE_WRITE = (
    "read",
    "large_read",
    "apply",
    "large_apply",
    "write",
    "large_write",
)
LOCK_WAIT, CPU_WAIT, SCAN = "lock_wait", "cpu_wait", "scan"
FAILED = "failed"
AUTHENTICATION, COMPACTION = "(authentication)", "(compaction)"

# A page of 500 ordinary objects is about a megabyte, and an ordinary object is a few kilobytes.
LARGE_ANSWER_BYTES = 1_000_000
_LARGE_VALUE_BYTES = 64_000
_SHORTEST_STEP_MS = 50

_TOOK = re.compile(rf'(?:too long [(\[]|took\\*"?[:=] ?\\*"?)({DURATION})').search
# Python finds a pattern that starts with plain text several times as fast, hence the look-behinds.
_ANSWER_BYTES = re.compile(r"size:(?<!\wsize:)(\d{1,12})").search
_VALUE_BYTES = re.compile(r"value_size:(\d{1,12})").search
# From 3.7 the operation is a key of its own, and a step no longer begins with the trace's number.
_TRACED_WRITE = re.compile(r'(?:trace\[\d+\] |operation\\*"?[:=] ?\\*"?)(?:put|transaction)\b').search
_TRACE_DURATION = re.compile(rf'duration\\*"?[:=] ?\\*"({DURATION})').search
_TIME_SPENT = re.compile(rf'time spent\\*"?[:=] ?\\*"({DURATION})').search
# Every answer to a write has a header, so only a write that failed has none.
_NO_RESPONSE = re.compile(r'response size\\*"?[:=] ?0\b').search
_STEPS = re.compile(rf"'(?<=[ \"]')([a-z][\w' -]{{1,80}})' [^()']{{0,200}}\(duration: ({DURATION})\)").findall
_UNANSWERED = re.compile(
    r"context (?:deadline|canceled)|etcdserver: (?:request timed|leader changed|no leader|server st)"
).search
_LOCKING_STEPS = ("compare", "check requests", "get key")
_LOCAL_STEPS = ("range keys", "keys only", "count revisions", "filter and sort", "assemble the")


def _measure_warning(text: str, keys: dict[str, Any] | None) -> Reading:
    if keys is None:
        took = found[1] if (found := _TOOK(text)) else ""
        prefix = request = answer = error = text
    else:
        took, prefix = str(keys.get("took", "")), str(keys.get("prefix", ""))
        request, answer = str(keys.get("request", "")), str(keys.get("response", ""))
        error = str(keys.get("error", ""))
    resource, outcome = resource_of(request), (FAILED,) if _UNANSWERED(error) else ()
    if "read-only" in prefix:
        size = int(found[1]) if (found := _ANSWER_BYTES(answer)) else 0
        operation = LARGE_READ if size >= LARGE_ANSWER_BYTES else READ
        return Reading((operation, resource, *outcome), (duration_ms(took), size))
    if resource == NO_KEY:
        resource = AUTHENTICATION if "authenticate:" in request else COMPACTION if "compaction:" in request else NO_KEY
    size = int(found[1]) if (found := _VALUE_BYTES(request)) else 0
    return Reading(
        (LARGE_APPLY if size >= _LARGE_VALUE_BYTES else APPLY, resource, *outcome), (duration_ms(took), size)
    )


def _measure_write(text: str, _keys: dict[str, Any] | None) -> Reading | None:
    if not (_TRACED_WRITE(text) and (took := _TRACE_DURATION(text))):
        return None
    waited = any(
        name.startswith(_LOCKING_STEPS) and duration_ms(step) >= _SHORTEST_STEP_MS for name, step in _STEPS(text)
    )
    return Reading((WRITE, LOCK_WAIT if waited else ""), (duration_ms(took[1]),))


def _measure_write_statistics(text: str, _keys: dict[str, Any] | None) -> Reading | None:
    if "request stats" not in text or not (took := _TIME_SPENT(text)) or (took_ms := duration_ms(took[1])) < 100:
        return None  # at debug level, etcd writes such a line for every call
    size = int(found[1]) if (found := _VALUE_BYTES(text)) else 0
    outcome = (FAILED,) if _NO_RESPONSE(text) else ()
    return Reading((LARGE_WRITE if size >= _LARGE_VALUE_BYTES else WRITE, resource_of(text), *outcome), (took_ms, size))


def _measure_read_steps(text: str, _keys: dict[str, Any] | None) -> Reading | None:
    """The time of a read's own steps, by what the longest one waited for."""
    steps = [(duration_ms(took), name) for name, took in _STEPS(text) if name.startswith(_LOCAL_STEPS)]
    if not steps or max(steps)[0] < _SHORTEST_STEP_MS or "range_begin:" not in text:
        return None
    # For one key, each step is microseconds of work. The index step takes the backend's lock; the others take none.
    wait = SCAN if "range_end:;" not in text else LOCK_WAIT if "index tree" in max(steps)[1] else CPU_WAIT
    return Reading((wait, resource_of(text)), (sum(took_ms for took_ms, _ in steps),))


SLOW_APPLY = SignalSpec(
    name="slow_apply",
    meaning="A read, or the applying of a write, took over 100 ms (200 ms on OpenShift). Thousands a day are normal",
    by="etcd",
    literals=("took too long",),
    patterns=("apply request took too long", r"apply entries took too long|took too long \([^)]*\) to execute"),
    exclusive=True,
    measures=("took_ms", "size_bytes"),
    group_by=("operation", "resource", "outcome"),
    measure=_measure_warning,
    resolution_seconds=60,
    counter=Counted("Requests that etcd logged as slow", field="slow_applies"),
    examples=(
        '{"level":"warn","msg":"apply request took too long","took":"168ms","error":"etcdserver: leader changed"}',
        'etcdserver: read-only range request "key:\\"/a\\" " took too long (291.550432ms) to execute',
        "apply entries took too long [57.204118ms for 9 entries]",
    ),
    counter_examples=("waiting for ReadIndex response took too long, retrying",),
)
SLOW_WRITE = SignalSpec(
    name="latency.write",
    meaning="The trace of a write for which its caller waited over 100 ms",
    by="etcd",
    literals=("process raft request",),
    exclusive=True,
    measures=("took_ms",),
    group_by=("operation", "wait"),
    measure=_measure_write,
    resolution_seconds=60,
    examples=(
        '{"msg":"trace[7] transaction","duration":"945.6ms",'
        '"steps":["trace[7] \'process raft request\'  (duration: 902.4ms)"]}',
    ),
    counter_examples=("could not process raft request 7",),
)
WRITE_STATISTICS = SignalSpec(
    name="latency.write_statistics",
    meaning="The key and size of a write that took over 300 ms",
    by="etcd",
    literals=("KV/Txn", "KV/Put"),
    exclusive=True,
    measures=("took_ms", "size_bytes"),
    group_by=("operation", "resource", "outcome"),
    measure=_measure_write_statistics,
    resolution_seconds=60,
    examples=(
        '{"msg":"request stats","time spent":"773.7ms","response type":"/etcdserverpb.KV/Put",'
        '"request content":"key:\\"/registry/secrets/a/b\\" value_size:409600 "}',
    ),
    counter_examples=('{"msg":"request stats","time spent":"1.2ms","response type":"/etcdserverpb.KV/Put"}',),
)
READ_STEPS = SignalSpec(
    name="latency.read_steps",
    meaning="The trace of a read that was slow on its own member: it waited for the backend's lock, or read a range",
    by="etcd",
    literals=(
        "range keys from",
        "keys only range from",
        "count revisions from",
        "filter and sort the",
        "assemble the r",
    ),
    exclusive=True,
    measures=("took_ms",),
    group_by=("wait", "resource"),
    measure=_measure_read_steps,
    resolution_seconds=60,
    examples=(
        '{"msg":"trace[7] range","detail":"{range_begin:/registry/pods/a/b; range_end:; }",'
        '"steps":["trace[7] \'range keys from in-memory index tree\'  (duration: 142.5ms)"]}',
    ),
    counter_examples=(
        '{"msg":"trace[7] range","detail":"{range_begin:/registry/pods/a/b; range_end:; }",'
        '"steps":["trace[7] \'agreement among raft nodes before linearized reading\'  (duration: 142.5ms)"]}',
    ),
)
