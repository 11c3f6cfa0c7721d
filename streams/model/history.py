"""One etcd's history: its facts, who its members are, and all that the fold made of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from quorumwatch.schemas.settings import Thresholds
from quorumwatch.streams.facts.index import Fact, FactIndex
from quorumwatch.streams.facts.measurements import Measurements
from quorumwatch.streams.facts.sequences import last_ms
from quorumwatch.streams.model.activity import MemberActivity
from quorumwatch.streams.model.clock_offsets import ClockOffsets, aligned, clock_offsets
from quorumwatch.streams.model.elections import Election, elections
from quorumwatch.streams.model.fold.advance import fold
from quorumwatch.streams.model.fold.state import EtcdState
from quorumwatch.streams.model.groups import old_hands, raft_groups
from quorumwatch.streams.model.hashes import HashComparison, hash_comparisons
from quorumwatch.streams.model.members import Members
from quorumwatch.streams.model.misleading import without_misleading_lines
from quorumwatch.streams.model.periods import Periods
from quorumwatch.streams.model.plans import Plan
from quorumwatch.streams.model.records import Exit, Leaderless, Outage, Unserved, WithoutLeader
from quorumwatch.streams.model.roles import Role, sorted_by_etcd
from quorumwatch.streams.model.strangers import strangers
from quorumwatch.streams.model.timers import COMPLAINTS_REPEAT_MS
from quorumwatch.streams.signals.joining import OTHER_CLUSTER
from quorumwatch.streams.signals.latency import SLOW_APPLY


@dataclass
class EtcdHistory:
    """What happened to one etcd. `state` is where the fold ended, and the lists are its records in time order.

    `etcd` is empty for the cluster's own. The times in `facts` are lined up by `clock_offsets`.
    """

    etcd: str
    role: Role
    facts: FactIndex
    members: Members
    activity: MemberActivity
    clock_offsets: ClockOffsets
    measurements: Measurements
    state: EtcdState
    plans: Periods[Plan]
    terms: list[Election]
    outages: Periods[Outage]
    exits: Periods[Exit]
    without_leader: list[WithoutLeader]
    gaps: list[Leaderless]
    hash_comparisons: list[HashComparison]

    @property
    def timeout_ms(self) -> int:
        return self.members.election_timeout_ms or round(self.state.thresholds.election_timeout_seconds * 1000)

    @property
    def is_leaderless(self) -> bool:
        """Whether the last lines show no leader."""
        return not all(gap.ended for gap in self.gaps[-1:])

    @cached_property
    def unserved(self) -> list[Unserved]:
        """The times in which callers failed, with no member at work, for long enough to be an outage."""
        least_ms = self.state.thresholds.unserved_seconds * 1000
        return [each for each in self.state.unserved if each.end_ms - each.start_ms >= least_ms]

    def shows_silence(self, member: str) -> bool:
        """Whether the lack of a line in the member's log means anything. What grep left of one message does not."""
        has_others = len({each.signal for each in self.activity.lines(member)}) > 1
        return has_others or any(
            each.is_a(SLOW_APPLY) and self.members.author(each) == member for each in self.measurements.work
        )

    @property
    def writers(self) -> set[str]:
        """The nodes, or pods, that etcd's own lines came from."""
        return {each.node for each in self.members.telling_lines}

    def went_on_after(self, complaints: list[Fact], for_ms: int = COMPLAINTS_REPEAT_MS) -> bool:
        """Whether a member that complained went on logging for that long without the complaint."""
        writers = self.members.by_author([each for each in complaints if each.component == "etcd"])
        until_ms = last_ms(complaints) + for_ms
        return any(self.activity.last_ms(member) > until_ms for member in writers or self.members.with_logs)

    def outage_ms(self, term: Election) -> int:
        """What callers felt: followers miss a leader for about one election timeout before they act."""
        return term.gap_ms + (self.timeout_ms if term.kind == "unplanned" else 0)


def etcd_histories(
    facts: FactIndex, thresholds: Thresholds, measurements: Measurements, moved_ms: int = 0, listed: Sequence[str] = ()
) -> list[EtcdHistory]:
    """The history of each etcd. `listed` has the patterns of the namespaces that count as the control plane's."""
    return [
        _history(etcd, role, FactIndex(lines), thresholds, measurements.of(etcd), moved_ms)
        for etcd, (role, lines) in sorted_by_etcd(facts, listed).items()
    ]


def _history(
    etcd: str, role: Role, facts: FactIndex, thresholds: Thresholds, measurements: Measurements, moved_ms: int
) -> EtcdHistory:
    facts = without_misleading_lines(facts)
    offsets = clock_offsets(facts, moved_ms)
    facts = aligned(facts, offsets)
    members = Members(facts)
    activity = MemberActivity(facts, members)
    groups, outsiders = raft_groups(facts, members, activity), strangers(facts[OTHER_CLUSTER], members)
    state = EtcdState(members, activity, groups, old_hands(facts, members, activity), outsiders, thresholds)
    fold(state, facts, etcd, measurements, offsets)
    plans, gaps = Periods(state.plans), sorted(state.gaps, key=lambda gap: gap.start_ms)
    return EtcdHistory(
        etcd,
        role,
        facts,
        members,
        activity,
        offsets,
        measurements,
        state,
        plans,
        elections(facts, groups, activity, plans, gaps),
        Periods(state.outages),
        Periods(state.exits),
        sorted(state.spans, key=lambda span: span.start_ms),
        gaps,
        hash_comparisons(members, activity, outsiders),
    )
