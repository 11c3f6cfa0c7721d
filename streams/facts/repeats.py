"""Joins the repeats of a complaint, so that a day with a member down costs a worker no more than a few minutes do.

Members repeat some lines every few seconds for as long as a condition lasts. While nothing else happens, only their
number and their span matter. So the middle of such a run becomes one fact. The lines near its ends, and near any other
news, stay as they are. Files are judged on every line, and a test holds the two to the same findings.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec import structs

from quorumwatch.schemas.settings import Settings
from quorumwatch.streams.durations import MINUTE_MS
from quorumwatch.streams.facts.digest import BULK_WORK
from quorumwatch.streams.facts.index import Fact
from quorumwatch.streams.facts.sequences import runs, total
from quorumwatch.streams.signals import clients, connections, failures, joining, platform, raft, server, setup, storage
from quorumwatch.streams.signals.built_in import BUILT_IN
from quorumwatch.streams.signals.spec import signals_in

_REPORT, _DIAL = server.PEER_TROUBLE.name, clients.DIAL_FAILED.name
# The longest pause within a run. Nothing that reads the signal may make anything of a pause that is this short.
_PAUSES_MS = {
    _REPORT: 15_000,
    _DIAL: 20_000,
    raft.CAMPAIGN.name: MINUTE_MS,
    joining.NO_QUORUM.name: MINUTE_MS,
    joining.OTHER_CLUSTER.name: MINUTE_MS,
    server.NAMED.name: MINUTE_MS,
    connections.LOOKUP_FAILED.name: MINUTE_MS,
}
ROUTINE = BULK_WORK | {storage.COMPACTED.name, storage.HASH.name, setup.DISTRIBUTION.name}
# These change no member's state, and nothing looks for repeats around them. Every other built-in signal is news.
_BYSTANDERS = {
    *ROUTINE,
    *(each.name for each in (clients.CLIENT_RETRY, clients.SURFACED_ERROR, clients.DIAL_FAILED)),
    failures.UNKNOWN_WARNING.name,
    *{each.name for each in signals_in(platform)}.difference(
        each.name for each in (platform.REBOOT, platform.ROLLOUT, platform.UPGRADING, platform.PLATFORM_VERSION)
    ),
}
_NEWS = {each.name for each in BUILT_IN} - _BYSTANDERS
# Lines stay apart for longer after news than the kubelet's back-off, and before it than two rounds of the probers.
_AFTER_NEWS_MS, _BEFORE_NEWS_MS = 390_000, 90_000
_FEW_REPEATS = 50
# An incident may end at a plan's deadline, where there is no line. No joined fact may lie across that.
LONGEST_PLAN_MS = 30 * MINUTE_MS


def optional_signals(settings: Settings) -> frozenset[str]:
    """The signals that may be joined or thinned out. A user's rule, or a very short threshold, needs each line."""
    thresholds = settings.thresholds
    if thresholds.quiet_seconds <= 60 or thresholds.unserved_seconds <= 25:
        return frozenset()
    optional = ROUTINE.union(_PAUSES_MS)
    if thresholds.planned_absence_seconds * 1000 <= LONGEST_PLAN_MS:
        optional |= {clients.CLIENT_RETRY.name}
    return optional.difference(*(rule.signals for rule in settings.rules))


def with_repeats_joined(facts: list[Fact], optional: frozenset[str]) -> list[Fact]:
    """The facts, in no order, with the same counts. The result may be given again, together with later facts."""
    joinable = optional.intersection(_PAUSES_MS)
    if sum(each.signal in joinable for each in facts) < _FEW_REPEATS:
        return facts
    found, repeats = _apart(facts, joinable)
    news_ms = _times_of_news(found, repeats)
    for run in (run for run in repeats if run[0].signal != _DIAL):
        found += _joined(run, _calm_spans(news_ms, run[0].at_ms, run[-1].last_ms))
    # A caller's failures are no outage while members show work, so they are joined only well within members' reports.
    reported = {
        (each.etcd, each.at_ms + MINUTE_MS, each.last_ms - MINUTE_MS)
        for each in found
        if each.signal == _REPORT and each.is_joined
    }
    for run in (run for run in repeats if run[0].signal == _DIAL):
        first_ms, last_ms = run[0].at_ms + _AFTER_NEWS_MS, run[-1].last_ms - _BEFORE_NEWS_MS
        spans = [(max(start, first_ms), min(end, last_ms)) for etcd, start, end in reported if etcd == run[0].etcd]
        found += _joined(run, sorted(spans))
    return found


def as_one(same: list[Fact]) -> Fact:
    """One fact for several that say the same, and are in time order."""
    longest_ms = max(each.took_ms for each in same)
    return structs.replace(same[0], last_ms=same[-1].last_ms, took_ms=longest_ms, count=total(same))


def _apart(facts: list[Fact], joinable: frozenset[str]) -> tuple[list[Fact], list[list[Fact]]]:
    """The facts that do not repeat, and the runs of those that do."""
    others, by_sort = [], defaultdict(list)
    for each in facts:
        if each.signal in joinable and not each.is_carried:
            by_sort[each.signal, each.etcd, each.node, each.component, *each.fields.items()].append(each)
        else:
            others.append(each)
    in_time = (sorted(same, key=lambda each: each.at_ms) for same in by_sort.values())
    return others, [run for same in in_time for run in runs(same, _PAUSES_MS[same[0].signal])]


def _times_of_news(others: list[Fact], repeats: list[list[Fact]]) -> list[int]:
    """That a complaint begins or ends is news too."""
    lines = [*others, *(each for run in repeats for each in (run[0], run[-1]))]
    return sorted(at_ms for each in lines if each.signal in _NEWS for at_ms in (each.at_ms, each.last_ms))


def _calm_spans(news_ms: list[int], start_ms: int, end_ms: int) -> Iterator[tuple[int, int]]:
    for index in range(bisect_left(news_ms, start_ms), bisect_left(news_ms, end_ms)):
        yield news_ms[index] + _AFTER_NEWS_MS, news_ms[index + 1] - _BEFORE_NEWS_MS


def _joined(run: list[Fact], spans: Iterable[tuple[int, int]]) -> list[Fact]:
    """The run, with the facts that lie within each of the spans as one."""
    found, taken = [], 0
    for start_ms, end_ms in spans:
        first = bisect_left(run, start_ms, lo=taken, key=lambda each: each.at_ms)
        end = bisect_right(run, end_ms, lo=first, key=lambda each: each.last_ms)
        if len(same := run[first:end]) > 1:
            found += [*run[taken:first], as_one(same)]
            taken = end
    return found + run[taken:]
