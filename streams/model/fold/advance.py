"""The loop of the fold. It hands each line to the part that follows it, and never looks at a later one."""

from collections.abc import Callable

from quorumwatch.streams.facts.index import Fact, FactIndex
from quorumwatch.streams.facts.measurements import Measurements
from quorumwatch.streams.model.activity import START_UP
from quorumwatch.streams.model.clock_offsets import ClockOffsets, moved
from quorumwatch.streams.model.fold import alarms, membership, peers, planning, processes, quorum
from quorumwatch.streams.model.fold.callers import Callers
from quorumwatch.streams.model.fold.order import in_fold_order
from quorumwatch.streams.model.fold.phases import note_phases
from quorumwatch.streams.model.fold.state import EtcdState, Member
from quorumwatch.streams.model.timers import COMPLAINTS_REPEAT_MS
from quorumwatch.streams.signals import clients, failures, joining, latency, node, platform, raft, server, size, storage
from quorumwatch.streams.signals.metrics import KEEPS_UP
from quorumwatch.streams.signals.spec import SignalSpec
from quorumwatch.streams.signals.symptoms import CLIENT_CHECK_FAILED

# A member that writes one of these, and has a leader, is running.
_SIGNS_OF_LIFE = {
    each.name for each in (server.PEER_TROUBLE, server.PEER_BACK, server.LATE_HEARTBEAT, server.SLOW_FSYNC)
}


def _by_name(*rows: tuple[Callable[..., None], tuple[SignalSpec, ...]]) -> dict[str, Callable[..., None]]:
    return {signal.name: handler for handler, signals in rows for signal in signals}


# What a member says of itself, or its node says of it.
_OF_A_MEMBER = _by_name(
    (processes.on_start_up, START_UP),
    (processes.on_end, (server.STOPPING, failures.FATAL, failures.BAD_FLAGS)),
    (processes.on_end, (node.STOP_ORDERED, node.EXITED, node.LIVENESS_KILL)),
    (processes.on_oom_kill, (node.OOM_KILL,)),
    (processes.on_defragmentation, (size.DEFRAG_STARTED, size.DEFRAG_ENDED)),
    (quorum.on_no_leader, (raft.LEADER_LOST, raft.CAMPAIGN, joining.NO_QUORUM)),
)
# What a member says of another. It counts even if it is not known which member says it.
_OF_A_PEER = _by_name(
    (peers.on_report, (server.PEER_TROUBLE,)),
    (peers.on_peer_back, (server.PEER_BACK,)),
    (planning.on_transfer, (raft.TRANSFER,)),
    (membership.on_change, (server.MEMBERSHIP,)),
    (membership.on_learner, (joining.LEARNER,)),
    (membership.on_promotion, (joining.PROMOTION,)),
    (membership.on_refused_as_removed, (joining.REFUSED_AS_REMOVED,)),
)
_OF_THE_CLUSTER = _by_name(
    (alarms.on_shown, (server.QUOTA_ALARM, storage.CORRUPT_ALARM, storage.ALARM_ACTIVE)),
    (alarms.on_cleared, (server.QUOTA_CLEARED, storage.CORRUPT_CLEARED, storage.NO_ALARM)),
    (alarms.on_compaction, (storage.COMPACTED,)),
    (planning.on_node_work, (platform.REBOOT, platform.ROLLOUT)),
    (planning.on_installing, (platform.UPGRADING, platform.UPGRADE_RECORDED)),
    (membership.on_listed, (server.LISTED,)),
)
_CALLERS_FAILURES = {
    each.name
    for each in (
        clients.CLIENT_RETRY,
        clients.SURFACED_ERROR,
        clients.DIAL_FAILED,
        clients.CALLER_GAVE_UP,
        clients.CUT_OFF,
        CLIENT_CHECK_FAILED,
    )
}
_LEADERS = {raft.BECAME_LEADER.name, raft.LEADER_SEEN.name}
# For each proof of a quorum, how long before its line the work may have been committed. A request's line says that.
_PROOFS_MS = dict.fromkeys((*_LEADERS, joining.READY.name, latency.SLOW_APPLY.name, latency.SLOW_WRITE.name), 0)
_PROOFS_MS |= dict.fromkeys((storage.COMPACTED.name, storage.HASH.name, server.ROUTINE.name), COMPLAINTS_REPEAT_MS)
# Metrics have another clock, and a member notices late that it has no leader. So they end no trouble that is fresh.
_PROOFS_MS[KEEPS_UP.name] = COMPLAINTS_REPEAT_MS
# Any other line of a member that serves changes nobody's phase.
_NEWS = {*_OF_A_MEMBER, *_OF_A_PEER, *_OF_THE_CLUSTER, *_SIGNS_OF_LIFE, *_LEADERS} - {storage.COMPACTED.name}
_NEWS |= {each.name for each in (joining.READY, joining.MEMBER_HEALTHY, joining.MEMBER_UNHEALTHY, KEEPS_UP)}


def fold(state: EtcdState, facts: FactIndex, etcd: str, measurements: Measurements, offsets: ClockOffsets) -> None:
    """Moves the state through all of one etcd's facts."""
    callers = Callers(state, etcd, measurements, offsets)
    work = [moved(each, offsets) for each in measurements.work]
    for line in in_fold_order([*facts.all(), *work]):
        _advance(state, callers, line)
    _settle_lone_kills(state)


def _advance(state: EtcdState, callers: Callers, line: Fact) -> None:
    signal = line.signal
    if signal in _CALLERS_FAILURES:
        callers.on_failure(line)
        return
    if signal == clients.CALLER_STOPPING.name or (signal == platform.PLATFORM_VERSION.name and line.get("kubernetes")):
        callers.on_start_or_stop(line)
        return
    member = _subject(state, line)
    is_more_work = signal not in _NEWS and member is not None and _is_serving(member) and len(state.groups) == 1
    if member and line.component == "etcd":
        _hear(member, line)
        is_more_work &= not peers.end_old_complaints(state, member, line.at_ms)
        if signal in _SIGNS_OF_LIFE:
            quorum.reconsider(state, member)
    if handler := _OF_THE_CLUSTER.get(signal):
        handler(state, line)
    if (handler := _OF_A_PEER.get(signal)) or (member and (handler := _OF_A_MEMBER.get(signal))):
        handler(state, member, line)
    elif member and signal == joining.MEMBER_UNHEALTHY.name:
        member.unhealthy = None if member.removal else line
    elif member and (signal in _PROOFS_MS or line.is_a(joining.MEMBER_HEALTHY)):
        _prove(state, callers, member, line)
    if signal in _SIGNS_OF_LIFE and member and _is_serving(member):
        callers.on_work(until_ms=line.last_ms if line.is_joined else 0)
    if not is_more_work:
        for group in [member.group] if member else state.live_groups:
            note_phases(group, line.at_ms)


def _is_serving(member: Member) -> bool:
    return member.state == "serving" and not member.group.open_gap


def _subject(state: EtcdState, line: Fact) -> Member | None:
    """The member that wrote the line, or that a node's or a bundle's line is about."""
    directory = state.directory
    if line.component == "etcd":
        id_ = directory.author(line)
    elif line.is_a(joining.MEMBER_HEALTHY, joining.MEMBER_UNHEALTHY, KEEPS_UP):
        id_ = directory.called(line.get("peer"))
    elif line.signal in _OF_A_MEMBER:
        # Without etcd's log, the node's word that it failed is all there is. Many a node stops a k3s that has no etcd.
        id_ = directory.beside(line) or ("" if line.is_a(node.STOP_ORDERED) else line.node)
    else:
        return None
    return state.member(id_, line.at_ms) if id_ else None


def _hear(member: Member, line: Fact) -> None:
    if (kill := member.suspected_kill) and line.at_ms > kill.at_ms + 1000 and not line.is_a(*START_UP):
        member.suspected_kill = None
    if member.running_since_ms is None and not member.is_down:
        member.running_since_ms = line.at_ms
    if exit_ := member.exit and member.open_exit:
        exit_.end_ms = max(exit_.end_ms, line.last_ms)
    if line.signal == joining.READY.name:
        member.replays_until_ms = 0
    if line.last_ms > member.heard_ms:
        member.first_heard_ms, member.heard_ms = member.first_heard_ms or line.at_ms, line.last_ms


def _prove(state: EtcdState, callers: Callers, member: Member, line: Fact) -> None:
    group, successions = member.group, len(state.successions)
    is_first = not group.proofs_ms and not any(each.proofs_ms for each in state.groups.values())
    if line.signal in _LEADERS:
        membership.before_leader(state, member, line, callers.ran_through)
    lead_ms = _PROOFS_MS.get(line.signal, 0) or line.took_ms
    if quorum.prove(state, member, line, line.at_ms - lead_ms):
        group.ended_ms = None
        member.running_since_ms = member.running_since_ms or line.at_ms
        membership.end_former_groups(state, group, line, callers.ran_through)
        callers.on_work()
        if is_first and group.founding:
            callers.on_first_election()
    if line.signal in _LEADERS:
        membership.after_leader(member, line)
    for succession in state.successions[successions:]:
        alarms.on_cleared(state, succession.lines[-1])


def _settle_lone_kills(state: EtcdState) -> None:
    """The only member's log ends at the kernel's kill, and there is no peer to miss it."""
    for group in state.live_groups:
        for member in group.members.values():
            if (kill := member.suspected_kill) and state.directory.with_logs == {member.id}:
                processes.confirm_kill(state, member, kill.at_ms, 0)
                note_phases(group, kill.at_ms)
