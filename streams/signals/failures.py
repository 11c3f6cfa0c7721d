"""etcd's fatal lines, and the warnings and errors that no other signal knows."""

from quorumwatch.streams.read.decoding.line import Line
from quorumwatch.streams.signals.harmless import is_harmless
from quorumwatch.streams.signals.messages import error_of, group_of, message_of
from quorumwatch.streams.signals.spec import Counted, SignalSpec, never

# A line names its package as its caller. Screening for these, and not for a level, keeps other programs' warnings out.
_DISTINCTIVE_PACKAGES = (
    "etcdserver",
    "etcdmain",
    "etcdhttp",
    "rafthttp",
    "v3rpc",
    "v3compactor",
    "v3discovery",
    "mvcc",
)
_OTHER_PACKAGES = (
    *("embed", "membership", "wal", "snap", "backend", "lease", "auth", "schema", "txn", "apply", "read", "raft"),
    *("storage", "version", "transport", "fileutil", "netutil", "flags", "verify", "v3alarm", "v2http"),
)
# For fatal lines and errors, zap's own start is screened for too, which finds packages that are not listed here.
_ETCD_LINES = (
    *(f"{package}/" for package in _DISTINCTIVE_PACKAGES),
    *(f'"{package}/' for package in _OTHER_PACKAGES),
    *('"v3@v3', "bbolt@v", "local-member-id"),
)


def _by_a_member(line: Line, fields: dict[str, str]) -> dict[str, str] | None:
    return fields if line.author == "etcd" else None


def _unknown_message(line: Line, _fields: dict[str, str]) -> dict[str, str] | None:
    message = message_of(line.text)
    # A start applies the log again, and etcd 3.6 then repeats each refusal that the log holds.
    is_replayed = '"shouldApplyV3":false' in line.text
    if line.author != "etcd" or is_replayed or is_harmless(message, error_of(line.text)):
        return None
    return {"message": group_of(message)}


FATAL = SignalSpec(
    name="etcd.fatal",
    meaning="A member exits: a fatal line, a Go panic, or flags that it refuses",
    by="etcd",
    literals=(*_ETCD_LINES, '"fatal","ts', '"panic","ts', " C | ", "panic: ", "fatal error: "),
    levels=("fatal",),
    refine=_by_a_member,
    lane="exit",
    examples=(
        '{"level":"fatal","ts":"2026-01-05T10:00:00Z","caller":"etcdmain/etcd.go:204","msg":"discovery failed"}',
        "2019-01-05 10:00:00.000001 C | etcdmain: listen tcp 10.0.0.1:2380: bind: address already in use",
    ),
    counter_examples=('{"level":"fatal","ts":"2026-01-05T10:00:00Z","caller":"cmd/main.go:20","msg":"no config"}',),
)

BAD_FLAGS = SignalSpec(
    name="etcd.bad_flags",
    meaning="A member exits at its start with only a warning, because its flags are wrong",
    by="etcd",
    literals=(
        *("failed to verify flags", "error verifying flags", "forgot to set --initial-"),
        *("flag provided but not defined: -", "flag needs an argument: -", " for flag -", "invalid boolean value "),
    ),
    patterns=(
        "failed to verify flags|error verifying flags|forgot to set --initial-",
        r"(?P<by_go>flag (?:provided but not defined|needs an argument)|invalid (?:boolean )?value .* for (?:flag )?-)",
    ),
    # Go's own words are the same in every program.
    refine=lambda line, fields: {} if line.author == "etcd" or not fields else None,
    lane="exit",
    examples=('{"level":"warn","msg":"failed to verify flags","error":"flag provided but not defined: -x"}',),
    counter_examples=("flag provided but not defined: -x",),
)

UNKNOWN_ERROR = SignalSpec(
    name="etcd.unknown_error",
    meaning="An error of etcd's that is no other signal, and is not known to be harmless",
    by="etcd",
    literals=(*_ETCD_LINES, '"error","ts', " E | "),
    levels=("error",),
    fallback=True,
    refine=_unknown_message,
    resolution_seconds=10,
    lane="unknown error",
    counter=Counted("Errors of etcd's that Quorumwatch does not know"),
    examples=('{"level":"error","ts":"2026-01-05T10:00:00Z","caller":"mvcc/kvstore.go:1","msg":"something new"}',),
    counter_examples=(
        '{"level":"error","caller":"embed/etcd.go:1","msg":"setting up serving from embedded etcd failed.",'
        '"error":"http: Server closed"}',
    ),
)

UNKNOWN_WARNING = SignalSpec(
    name="etcd.unknown_warning",
    meaning="A warning of etcd's that is no other signal, and is not known to be harmless",
    by="etcd",
    literals=(*_ETCD_LINES, " W | "),
    levels=("warn",),
    fallback=True,
    refine=_unknown_message,
    resolution_seconds=60,
    is_trouble=never,
    counter=Counted("Warnings of etcd's that Quorumwatch does not know"),
    examples=("2019-01-05 10:00:00.000001 W | etcdserver: something new about member 5820dbf64e1a7c93",),
    counter_examples=(
        '{"level":"warn","caller":"embed/config_logging.go:1","msg":"rejected connection","error":"EOF"}',
        '{"level":"warn","caller":"controller/sync.go:1","msg":"something new"}',
    ),
)
