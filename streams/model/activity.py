"""An index of etcd's lines by the member that wrote them."""

from bisect import bisect_right
from collections import defaultdict
from operator import attrgetter

from quorumwatch.streams.facts.index import Fact, FactIndex, in_order
from quorumwatch.streams.facts.sequences import between
from quorumwatch.streams.model.members import Members
from quorumwatch.streams.model.timers import COMPLAINTS_REPEAT_MS, SAME_MOMENT_MS
from quorumwatch.streams.signals.failures import FATAL
from quorumwatch.streams.signals.joining import READY, RESTARTING
from quorumwatch.streams.signals.raft import BECAME_LEADER, LEADER_SEEN
from quorumwatch.streams.signals.server import CONFIGURED, ETCD_VERSION, PEER_BACK, STARTED
from quorumwatch.streams.signals.spec import SignalSpec
from quorumwatch.streams.signals.storage import COMPACTED

START_UP = (RESTARTING, CONFIGURED, ETCD_VERSION, STARTED)
# A member writes these only while it is part of a quorum.
IN_QUORUM = (LEADER_SEEN, BECAME_LEADER, READY)
_time = attrgetter("at_ms")


def first_after(facts: list[Fact], at_ms: int) -> Fact | None:
    index = bisect_right(facts, at_ms, key=_time)
    return facts[index] if index < len(facts) else None


class MemberActivity:
    """Answers what a member wrote, and when."""

    def __init__(self, facts: FactIndex, members: Members) -> None:
        self._lines: dict[tuple[str, str], list[Fact]] = defaultdict(list)
        self._in_quorum: dict[str, list[Fact]] = defaultdict(list)
        self._answering: dict[str, list[Fact]] = defaultdict(list)
        for each in sorted((each for each in facts.all() if each.component == "etcd"), key=in_order):
            if member := members.author(each):
                self._lines[member, ""].append(each)
                self._lines[member, each.signal].append(each)
        for each in facts.of(*IN_QUORUM):
            if each.component == "etcd" and (member := members.author(each)):
                self._in_quorum[member].append(each)
        # A machine that is rebuilt or restored comes back under its old name with a new id.
        self._namesakes: dict[str, list[str]] = defaultdict(list)
        self._name = members.name
        for member in sorted(members.with_logs):
            self._namesakes[members.name(member)].append(member)
        for each in facts[PEER_BACK]:
            self._answering[each.get("peer")].append(each)

    def lines(self, member: str, signal: SignalSpec | None = None) -> list[Fact]:
        """The member's lines: of one signal, or all."""
        return self._lines.get((member, signal.name if signal else ""), [])

    def wrote(self, member: str, start_ms: float, end_ms: float, signal: SignalSpec | None = None) -> list[Fact]:
        """The member's lines in a span: of one signal, or all."""
        return between(self.lines(member, signal), start_ms, end_ms)

    def last_ms(self, member: str) -> int:
        """The time of the member's last line, or 0 if it wrote none."""
        return max((each.last_ms for each in self.lines(member)[-1:]), default=0)

    def in_quorum_after(self, member: str, at_ms: int) -> Fact | None:
        """The member's first later line that proves a quorum. A compaction that ends soon was committed earlier."""
        proofs = (
            first_after(self._in_quorum[member], at_ms),
            first_after(self.lines(member, COMPACTED), at_ms + COMPLAINTS_REPEAT_MS),
        )
        return min(filter(None, proofs), key=_time, default=None)

    def back_after(self, member: str, at_ms: int) -> Fact | None:
        """The first later line that shows the member at work: its own or, if its log ends, a peer's."""
        for each in (member, *self._namesakes[self._name(member)]):
            if proof := self.in_quorum_after(each, at_ms):
                return proof
        return first_after(self._answering[member], max(at_ms, self.last_ms(member) - 1000))

    def died_after(self, member: str, at_ms: int) -> bool:
        """Whether the member wrote a fatal line at that time, or just after."""
        return bool(self.wrote(member, at_ms, at_ms + SAME_MOMENT_MS, FATAL))
