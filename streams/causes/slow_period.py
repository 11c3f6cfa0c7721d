"""Why a period was slow: an overload, a slow disk, a starved process or a slow link, and whose."""

from dataclasses import dataclass, field
from functools import cached_property

from quorumwatch.schemas.alert import Confidence, Detail
from quorumwatch.streams.facts.index import Fact
from quorumwatch.streams.facts.sequences import between, total
from quorumwatch.streams.model.history import EtcdHistory
from quorumwatch.streams.model.size.wording import size_in_words
from quorumwatch.streams.model.slowness.clients import calls_between, client_name, probable_client
from quorumwatch.streams.model.slowness.expected_waits import ExpectedWaits
from quorumwatch.streams.model.slowness.load import Overload, read_overload, write_overload
from quorumwatch.streams.model.slowness.requests import (
    by_member,
    count,
    of_kind,
    requests_of,
    slots,
    slow_requests,
    total_bytes,
    total_seconds,
    worst_lines,
)
from quorumwatch.streams.model.slowness.symptoms import Symptoms
from quorumwatch.streams.signals import latency
from quorumwatch.streams.signals.server import LATE_HEARTBEAT, SLOW_FSYNC
from quorumwatch.streams.wording import duration, listed, plural

_FEWEST_FSYNC_OCCASIONS = 3
_FEWEST_LINK_OCCASIONS = 5
_SLOWEST_LINK_MS = 3000  # a link that is any slower breaks the members' streams
_LONG_HEARTBEAT_MS = 400  # long enough for a running leader to warn of a waiting read
_WAKING_MS = 50
_FLOOD_WRITES_PER_READ = 5


@dataclass(slots=True, frozen=True)
class Explanation:
    """The cause of slowness. `reasons` has a sentence for each culprit, or one under "" if no member is blamed."""

    cause: str
    headline: str
    confidence: Confidence
    reasons: dict[str, str]
    lines: list[Fact] = field(default_factory=list)
    details: dict[str, Detail] = field(default_factory=dict)
    is_write_flood: bool = False


def explain(history: EtcdHistory, start_ms: int, end_ms: int) -> Explanation:
    """The most particular cause that the lines of the span prove, or `unknown` with what cannot be told apart."""
    key, memo = ("explanation", start_ms, end_ms), history.measurements.memo
    if key not in memo:
        period = _Period(history, start_ms, end_ms)
        # A flood of writes makes any disk slow, and a slow disk makes any large read slow. A slow leader delays all.
        memo[key] = (
            period.overload(write_overload(period.requests, period.statistics, period.span_ms))
            or period.slow_disks()
            or period.overload(read_overload(period.requests, period.steps, period.span_ms))
            or period.slow_leader()
            or period.slow_members()
        )
    explanation: Explanation = memo[key]
    return explanation


class _Period:
    """The lines of a span that were not expected to be slow, and the tests for each cause."""

    def __init__(self, history: EtcdHistory, start_ms: int, end_ms: int) -> None:
        self._history, self._span, self._name = history, (start_ms, end_ms), history.members.name
        self._expected = expected = ExpectedWaits(history, start_ms, end_ms)
        self.span_ms = end_ms - start_ms
        self.requests = expected.without(slow_requests(history, start_ms, end_ms))
        self.steps = expected.without(requests_of(history, latency.READ_STEPS, start_ms, end_ms))
        self.statistics = expected.without(requests_of(history, latency.WRITE_STATISTICS, start_ms, end_ms))

    @cached_property
    def _members(self) -> list[Symptoms]:
        requests, steps = by_member(self.requests), by_member(self.steps)
        late = self._history.members.by_author(between(self._history.facts[LATE_HEARTBEAT], *self._span))
        is_traced = bool(self.steps or of_kind(self.requests, latency.WRITE))
        found = []
        for member in sorted({*requests, *steps, *late}, key=self._name):
            applies = [each for each in of_kind(requests[member], latency.APPLY) if each.resource != latency.COMPACTION]
            hashing = [each for each in applies if each.resource == latency.AUTHENTICATION]
            storing = [each for each in applies if each.resource != latency.AUTHENTICATION]
            writes = of_kind(requests[member], latency.WRITE)
            # A write that waited for the lock shows in its trace and, if it waited long, as a slow apply too.
            storing = max(storing, [each for each in writes if each.fact.get("wait")], key=count)
            symptoms = Symptoms(
                member,
                self.span_ms,
                is_traced,
                reads=of_kind(requests[member], latency.READ, latency.LARGE_READ),
                writes=writes,
                lock_waits=storing + of_kind(steps[member], latency.LOCK_WAIT),
                cpu_waits=hashing + of_kind(steps[member], latency.CPU_WAIT),
                late_heartbeats=[
                    each for each in late.get(member, []) if not self._expected.covers(member, each.at_ms)
                ],
            )
            found.append(symptoms)
        return found

    def overload(self, load: Overload | None) -> Explanation | None:
        if load is None:
            return None
        sort, requests = "write" if load.by_writes else "list", load.requests
        size = total_bytes(requests)
        cost = f"moved {size_in_words(size)}" if size else f"took {duration(total_seconds(requests) * 1000)} of work"
        headline = f"Overload by large {sort}s of {load.resource}"
        reason = f"{plural(count(requests), f'slow {sort}')} of {load.resource} {cost} in {duration(self.span_ms)}."
        lines, details = worst_lines(requests), dict[str, Detail](resource=load.resource)
        if found := probable_client(calls_between(self._history, *self._span), load.resource, load.by_writes):
            client, proof = found
            headline += f", probably from {client_name(client)}"
            reason += f" In that time {client_name(client)} made {plural(client.slow + client.failed, 'such call')}."
            lines += proof
            details |= {"user": client.user, "user_agent": client.agent}
        else:
            reason += " No audit event or API server trace shows which client sent most of them."
        return Explanation("overload", headline, "high", {"": reason}, lines, details, load.by_writes)

    def slow_disks(self) -> Explanation | None:
        reasons, lines = {}, []
        fsyncs = self._history.members.by_author(between(self._history.facts[SLOW_FSYNC], *self._span))
        for member, own in fsyncs.items():
            if slots(own) >= _FEWEST_FSYNC_OCCASIONS and self._kept_running(member, own):
                reasons[member] = f"{self._who(member)} logged {plural(total(own), 'fsync')} of over a second."
                lines.append(max(own, key=lambda each: each.took_ms))
        for each in self._members:
            if each.waits_for_disk:
                reasons[each.member] = (
                    f"On {self._who(each.member)}, {plural(count(each.lock_waits), 'small request')} waited for the"
                    " database's lock, which a commit holds while it syncs the disk."
                )
                lines += worst_lines(each.lock_waits, 2)
        # A process that is short of CPU holds the lock for long too. Only an fsync or a quick peer rules that out.
        is_sure = any(each.is_a(SLOW_FSYNC) for each in lines) or len(reasons) < self._history.members.size
        return (
            self._blame("slow_disk", "Slow disk", "high" if is_sure else "medium", reasons, lines) if reasons else None
        )

    def slow_leader(self) -> Explanation | None:
        """Late heartbeats with few lock waits: the leader lacks CPU, or its log is on a slow disk of its own."""
        leaders = [each for each in self._members if each.misses_heartbeats]
        if not leaders:
            return None
        leader = max(leaders, key=lambda each: total(each.late_heartbeats))
        member, late = leader.member, leader.late_heartbeats
        opening = f"{self._who(member)} led, and was late with heartbeats {plural(total(late), 'time')}."
        lines = [max(late, key=lambda each: each.took_ms), *worst_lines(leader.cpu_waits + leader.lock_waits, 2)]
        # A paused process cannot start the clock for a request, so it may log far fewer slow ones than its peers.
        is_unaware = 4 * leader.slow < max(each.slow for each in self._members)
        if not leader.is_paused and self._kept_running(member, late):
            reason = f"{opening} It kept running meanwhile, so it waited for its write-ahead log's disk."
            return self._blame("slow_disk", "Slow disk", "medium", {member: reason}, lines)
        if self._history.shows_silence(member) and (leader.is_paused or (is_unaware and not leader.has_own_waits)):
            reason = f"{opening} Few of its requests waited for a commit, so the process itself was held up."
            return self._blame("process_stall", "Starved process", "medium", {member: reason}, lines)
        reason = f"{opening} The lines do not tell whether it waited for its disk or lacked CPU."
        return self._blame("unknown", "Slow disk or starved process", "low", {member: reason}, lines)

    def slow_members(self) -> Explanation:
        """What is left when the leader keeps time: a starved follower, a slow link, or no telling."""
        most = max((each.slow for each in self._members), default=0)
        slow = [each for each in self._members if each.slow and 4 * each.slow >= most]
        lines = worst_lines(each for member in slow for each in member.reads + member.writes)
        heard = len(self._history.members.with_logs | {each.member for each in self._members})
        few = slow if 2 * len(slow) < heard else []
        if paused := [each for each in few if each.is_paused]:
            reason = "alone was slow, also in steps that need no peer, but seldom while it waited for a commit."
            reasons = {each.member: f"{self._who(each.member)} {reason}" for each in paused}
            lines = [line for each in paused for line in worst_lines(each.cpu_waits + each.lock_waits, 2)] + lines
            return self._blame("process_stall", "Starved process", "medium", reasons, lines)
        # One stall also releases its requests after about the same time.
        is_steady = slots(each for member in slow for each in member.reads + member.writes) >= _FEWEST_LINK_OCCASIONS
        is_even = all(0 < (each.even_delay_ms or 0) <= _SLOWEST_LINK_MS for each in slow)
        if heard > 1 and is_steady and is_even and (ends := few or self._leader(slow)):
            delay = duration(max(each.even_delay_ms or 0 for each in slow))
            reason = (
                f"Requests that crossed its links were all slow by about the same time, up to {delay}, and none waited"
                " in a member's own steps. etcd logs no round trips, so this is by exclusion."
            )
            reasons = {each.member: f"{self._who(each.member)}: {reason}" for each in ends}
            return self._blame("network", "Slow link", "medium" if few else "low", reasons, lines)
        doubt = "disk or starved process" if any(each.has_own_waits for each in slow) else "link or starved process"
        reason = f"The lines do not tell a slow {doubt.replace(' or ', ' from a ')}."
        if not few:
            return Explanation("unknown", "Slow requests", "low", {"": reason}, lines)
        if all(count(each.writes) > _FLOOD_WRITES_PER_READ * count(each.reads) for each in few):
            doubt, reason = "writes", f"{reason} A flood of writes to it looks the same, as traces show no sizes."
        reasons = {each.member: f"{self._who(each.member)} alone was slow. {reason}" for each in few}
        return self._blame("unknown", f"Slow {doubt}", "low", reasons, lines)

    def _leader(self, slow: list[Symptoms]) -> list[Symptoms]:
        """When every member is slow, the links that they share are the leader's."""
        leaders = [term.leader for term in self._history.terms if term.at_ms <= self._span[1]]
        return [each for each in slow if each.member in leaders[-1:]]

    def _kept_running(self, member: str, delays: list[Fact]) -> bool:
        """Whether it wrote other lines in the middle of most of its long delays. A paused process cannot."""
        long = [
            each for each in delays if each.took_ms >= _LONG_HEARTBEAT_MS and each.last_ms - each.at_ms < _WAKING_MS
        ]
        wrote = self._history.activity.wrote
        ran = sum(bool(wrote(member, each.at_ms - each.took_ms + _WAKING_MS, each.at_ms - _WAKING_MS)) for each in long)
        return ran >= _FEWEST_FSYNC_OCCASIONS and 2 * ran >= len(long)

    def _who(self, member: str) -> str:
        return self._name(member) or "A member"

    def _blame(
        self, cause: str, what: str, confidence: Confidence, reasons: dict[str, str], lines: list[Fact]
    ) -> Explanation:
        names = listed(sorted(self._name(member) for member in reasons if member))
        return Explanation(cause, f"{what} on {names}" if names else what, confidence, reasons, lines)
