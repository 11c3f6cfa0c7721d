"""Follows the quorum: which members have no leader, when the cluster has none, and what proves that it has one."""

from quorumwatch.streams.durations import HOUR_MS
from quorumwatch.streams.facts.index import Fact
from quorumwatch.streams.model.fold.state import EtcdState, Group, Member
from quorumwatch.streams.model.records import Leaderless, WithoutLeader
from quorumwatch.streams.model.timers import (
    COMPLAINTS_REPEAT_MS,
    SAME_LINE_MS,
    SAME_MOMENT_MS,
    START_UP_MS,
    STOPPING_MS,
)
from quorumwatch.streams.signals.joining import NO_QUORUM
from quorumwatch.streams.signals.raft import BECAME_LEADER, CAMPAIGN, LEADER_SEEN

FOUNDING_TERM = 2
_LONGEST_SILENCE_MS = HOUR_MS  # a member without a leader keeps campaigning: after this, its log has a hole
# A majority that was running would have complained of a missing member well within this time.
_UNANSWERED_MS = 15_000


def begin_founding(state: EtcdState, group: Group, line: Fact) -> None:
    if group.founding is None:
        group.founding = state.open_plan("founding", "", line)


def on_no_leader(state: EtcdState, member: Member, line: Fact) -> None:
    """Takes a line in which a member has lost its leader, or looks for one. A stopping or removed one needs none."""
    if member.removal or _is_stopping(member, line.at_ms):
        return
    span = member.open_span
    if span and line.at_ms - span.end_ms > _LONGEST_SILENCE_MS:
        span.ended, span = True, None
    if span:
        span.end_ms = max(span.end_ms, line.last_ms)
        span.lines.append(line)
    elif line.is_a(NO_QUORUM) and member.proofs_ms and not member.start:
        return  # a member that is far behind logs that too
    else:
        is_first_vote = line.is_a(CAMPAIGN) and line.term + bool(line.get("pre")) <= FOUNDING_TERM
        if is_first_vote and not member.group.proofs_ms:
            begin_founding(state, member.group, line)
        # A member that has had a leader is past the first vote. So this one is new, whatever came before on its node.
        start = member.start or (line if line.is_a(NO_QUORUM) or is_first_vote else None)
        member.span = span = WithoutLeader(member.id, line.at_ms, line.last_ms, [line], start=start)
    if not span.counts and not _is_settling(state, member, span):
        span.counts = True
        state.spans.append(span)
    if span.counts and not member.is_stranger:
        review(state, member.group, line)
        _presume_gap(state, member, span)
        if gap := member.group.open_gap:
            witness(state, member.group, gap, line, since_ms=span.start_ms)


def _is_stopping(member: Member, at_ms: int) -> bool:
    """A member that is told to stop still votes, campaigns and learns of its successor for some seconds."""
    exit_ = member.open_exit
    if exit_ is None or exit_.restarted_ms is not None:
        return False
    return at_ms <= exit_.lines[-1].at_ms + (0 if exit_.failed else STOPPING_MS)


def _is_settling(state: EtcdState, member: Member, span: WithoutLeader) -> bool:
    """Whether a member that has just started still has time to meet a leader."""
    if span.start is None:
        return False
    group, patience_ms = member.group, state.thresholds.first_election_seconds * 1000
    # Members come up one by one, and the wait for a leader counts from when a majority has.
    running = [each for each in group.voters if ((each.heard_ms or each.was_up) and not each.is_gone) or each.start]
    arrivals = sorted(each.start.at_ms if each.start else span.start_ms for each in running)
    majority_ms = arrivals[state.size_of(group) // 2 :][:1]
    waited_ms = span.end_ms - max(span.start_ms, *majority_ms) if majority_ms else 0
    if (founding := group.founding) and founding.is_open:
        founding.extend(span.end_ms)
        return waited_ms < patience_ms and span.end_ms < founding.deadline_ms
    return span.length_ms < patience_ms and (waited_ms < START_UP_MS or not span.start.get("again"))


def review(state: EtcdState, group: Group, line: Fact) -> None:
    """Opens a gap if so many voters are gone, or have no leader, that the rest are no majority."""
    size, voters = state.size_of(group), group.voters
    needed = size - size // 2
    gone = [each for each in voters if each.is_gone]
    lost = [each.span for each in voters if each.span and _is_lost(each, each.span)]
    exits = [exit_ for each in gone if (exit_ := each.open_exit)]
    missing = {each.id for each in gone} | {each.member for each in lost}
    if len(set(map(state.directory.name, missing))) < needed or not (lost or len(gone) >= needed):
        return
    if (gap := group.open_gap) and gap.is_presumed and not _is_confirmed(state, group, gap):
        _retract(state, group, gap)  # the second member had a leader until now
    gap = group.open_gap
    if gap is None:
        newest = max(lost, key=lambda span: span.start_ms, default=None)
        group.gap = gap = Leaderless(line.at_ms, line.at_ms, 0, newest.lines[0] if newest else line, size)
        if newest and any(span.start and line is span.lines[-1] for span in lost):
            # They were given time, and have had no leader all along.
            gap.start_ms = max(newest.start_ms, group.proven_ms)
    gap.is_presumed = False
    plans = [plan for each in gone if (plan := each.plan)]
    gap.by_exits |= len(exits) >= needed and any(each.is_death for each in exits)
    if gap.by_exits:
        gap.plans = []
        witness(state, group, gap, line, since_ms=gap.start_ms)
    elif len(plans) >= needed and (gap.plans or not gap.shown_ms or line.at_ms - gap.start_ms <= SAME_LINE_MS):
        gap.plans = list(dict.fromkeys(gap.plans + plans))


def reconsider(state: EtcdState, member: Member) -> None:
    """Takes back a gap that rested on a member's being gone, now that the member is heard and still has a leader."""
    group, gap, outage = member.group, member.group.open_gap, member.open_outage
    if gap is None or outage is None or member.open_span or member.open_exit or member.start:
        return
    size = state.size_of(group)
    missing = [each for each in group.voters if each.is_gone or each.open_span]
    is_fresh = member.heard_ms - outage.start_ms <= START_UP_MS and not (outage.restarted or gap.by_exits)
    if is_fresh and member.proofs_ms and len(missing) < size - size // 2:
        _retract(state, group, gap)


def _is_lost(member: Member, span: WithoutLeader) -> bool:
    """Those that learn of an election's winner a moment later than the others do not make a new gap."""
    last = span.lines[-1]
    is_current = last.at_ms > member.group.elected_ms or last.term >= member.group.term
    return span.counts and not span.ended and not member.is_stranger and is_current and not _is_outdated(member, last)


def _is_outdated(member: Member, line: Fact) -> bool:
    return line.last_ms < member.group.proven_ms - SAME_LINE_MS or member.is_down


def _presume_gap(state: EtcdState, member: Member, span: WithoutLeader) -> None:
    """No member that is still logging has a leader. It may only be cut off, but nothing shows a leader elsewhere."""
    group = member.group
    others = [each for each in group.voters if each is not member and not each.open_span]
    is_alone = all(each.heard_ms < span.start_ms + SAME_MOMENT_MS for each in others)
    if not group.open_gap and span.length_ms >= _UNANSWERED_MS and is_alone:
        group.gap = Leaderless(span.start_ms, span.start_ms, 0, span.lines[0], state.size_of(group), is_presumed=True)


def witness(state: EtcdState, group: Group, gap: Leaderless, line: Fact, since_ms: int) -> None:
    """Takes a line which shows that the gap has lasted since `since_ms`: a survivor's, or a caller's.

    Members that were stopped leave a gap that nobody may notice. It is counted from when somebody does.
    """
    if not gap.shown_ms:
        state.gaps.append(gap)
        is_prompt = since_ms - group.heard_ms <= COMPLAINTS_REPEAT_MS and line.component != "etcd"
        gap.start_ms = max(gap.start_ms, min(since_ms, group.heard_ms) if is_prompt else since_ms)
    gap.shown_ms = gap.end_ms = max(gap.end_ms, gap.start_ms, line.last_ms)


def prove(state: EtcdState, member: Member, line: Fact, began_ms: int) -> bool:
    """Takes proof that the member had a quorum at some time from `began_ms` on. False if that is old news."""
    span, exit_, group = member.open_span, member.open_exit, member.group
    is_prompt = began_ms >= line.at_ms
    known_ms = 0
    if span or exit_ or member.start:
        start_ms = member.start.at_ms if member.start else 0
        known_ms = max(span.end_ms if span else 0, exit_.lines[-1].at_ms if exit_ else 0, start_ms)
    if member.removal or (exit_ and _is_stopping(member, began_ms)) or (not is_prompt and began_ms <= known_ms):
        return False
    if span:
        span.ended = True
        if is_prompt:
            span.end_ms, span.found = max(span.start_ms, line.at_ms), line
    if (outage := member.open_outage) and (is_prompt or began_ms > outage.end_ms):
        outage.is_over = True
    if not member.open_outage:
        welcome_back(member, line.at_ms if is_prompt else 0)
    elif exit_:
        exit_.is_back = True
    if member.unhealthy and began_ms > member.unhealthy.at_ms:
        member.unhealthy = None
    member.start, member.was_up = None, True
    member.proofs_ms.append(line.at_ms)
    gap = group.open_gap
    if not member.is_stranger and (is_prompt or not gap or began_ms > gap.end_ms):
        if gap:
            _close(state, group, gap, line, is_prompt)
        elif span and span.counts and span.found:
            _believe_one_witness(state, member, span)
        group.proofs_ms.append(line.at_ms)
        if group.founding:
            group.founding.close(line.at_ms)
    return True


def welcome_back(member: Member, at_ms: int) -> None:
    """Ends the member's absence, and the plan for it."""
    if exit_ := member.open_exit:
        exit_.is_back, exit_.end_ms = True, max(exit_.end_ms, at_ms)
    for plan in (member.restart, member.join):
        if plan:
            plan.close(at_ms)


def _close(state: EtcdState, group: Group, gap: Leaderless, line: Fact, is_prompt: bool) -> None:
    gap.ended = True
    if is_prompt:
        gap.end_ms = max(gap.start_ms, line.at_ms)
    has_found = line.is_a(LEADER_SEEN) and line.get("leader") != line.get("writer")
    if gap.is_presumed and (has_found or not _is_confirmed(state, group, gap)):
        _retract(state, group, gap)  # the member was only cut off


def _is_confirmed(state: EtcdState, group: Group, gap: Leaderless) -> bool:
    """Whether the survivor missed a majority's worth of members, none of which missed it in turn."""
    size = state.size_of(group)
    missed = [each.outage for each in group.voters if each.outage and each.outage.end_ms >= gap.start_ms]
    return len(missed) >= size - size // 2 and not any(each.member == gap.proof.get("writer") for each in missed)


def _retract(state: EtcdState, group: Group, gap: Leaderless) -> None:
    group.gap = None
    if gap.shown_ms:
        state.gaps.remove(gap)


def _believe_one_witness(state: EtcdState, member: Member, span: WithoutLeader) -> None:
    """With most logs missing, believe a member that won the election, or that was not without a leader for long."""
    group, found = member.group, span.found
    size = state.size_of(group)
    heard = sum(each.id in state.directory.with_logs for each in group.voters)
    is_election = found is not None and found.is_a(BECAME_LEADER, LEADER_SEEN) and found.term > group.term
    is_winner = found is not None and (found.get("leader") or member.id) == member.id
    if is_election and heard < size - size // 2 and (is_winner or span.length_ms <= SAME_LINE_MS):
        state.gaps.append(Leaderless(span.start_ms, span.end_ms, span.end_ms, span.lines[0], size, ended=True))
