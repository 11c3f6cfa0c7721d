"""The roll call: who is serving, who is not, and how many more may fail."""

from bisect import bisect_right
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_low
from typing import Literal, NamedTuple

from quorumwatch.schemas.common import to_datetime
from quorumwatch.schemas.report import MemberState
from quorumwatch.streams.durations import DAY_MS
from quorumwatch.streams.facts.calm import RECENT_PROOFS
from quorumwatch.streams.model.fold.state import EtcdState, Group, Member
from quorumwatch.streams.model.history import EtcdHistory
from quorumwatch.streams.wording import listed

Quorum = Literal["proven", "lost", "unknown"]

_USUAL_PAUSES = 3
# What is said of one member in each state, and of several.
_WORDS: dict[MemberState, tuple[str, str]] = {
    "failed": ("failed at {at}", "have failed"),
    "stopped": ("was stopped at {at}", "were stopped"),
    "unreachable": ("has not answered since {at}", "do not answer"),
    "leaderless": ("has had no leader since {at}", "have no leader"),
    "starting": ("is starting", "are starting"),
    "joining": ("was added at {at}, and has not joined yet", "were added, and have not joined yet"),
    "unseen": ("is not seen", "are not seen"),
}


class Attendance(NamedTuple):
    """One member in a roll call. `since_ms` is when it came into its state, and is 0 if that is not known."""

    id: str
    name: str
    state: MemberState
    voter: bool
    since_ms: int

    @property
    def is_away(self) -> bool:
        return self.state not in ("serving", "unseen", "removed")


@dataclass(slots=True, frozen=True)
class RollCall:
    """One etcd at one moment. It holds until `valid_until_ms`, when a member's proof of work expires.

    `failures_tolerated` is 0 without a quorum, and None when it is not known. Unless `is_complete`, there may be
    members that no line names.
    """

    members: list[Attendance]
    quorum: Quorum
    failures_tolerated: int | None
    is_complete: bool
    valid_until_ms: int | None

    @property
    def voters(self) -> list[Attendance]:
        return [each for each in self.members if each.voter and each.state != "removed"]

    @property
    def text(self) -> str:
        """As in "2 of 3 are up. master-1 was stopped at 17:20. Do not stop another." Times are UTC."""
        voters = self.voters
        if not voters:
            return ""
        up = sum(each.state == "serving" for each in voters)
        known = "" if self.is_complete else " known"
        said = [f"{up} of {len(voters)}{known} {'is' if up == 1 else 'are'} up"]
        if self.quorum == "lost":
            said[0] += ", and there is no quorum"
        for state, (one, many) in _WORDS.items():
            same = [each for each in self.members if each.state == state]
            at = f"{to_datetime(same[0].since_ms):%H:%M}" if same else ""
            said += [f"{listed(each.name for each in same)} {many if same[1:] else one.format(at=at)}"] if same else []
        if learners := [each.name for each in self.members if not each.voter and each.state == "serving"]:
            said.append(f"{listed(learners)} {'are learners' if learners[1:] else 'is a learner'}, with no vote")
        if self.failures_tolerated == 0 and self.quorum == "proven" and any(each.is_away for each in voters):
            said.append("Do not stop another")
        return ". ".join(said) + "."


def roll_call_now(history: EtcdHistory, now_ms: int) -> RollCall:
    """The roll call after the last line. `now_ms` may be by a fast clock, or a moment behind that line."""
    now_ms -= max(
        [
            0,
            *(
                each.by_ms
                for spans in history.clock_offsets.by_node.values()
                for each in spans
                if each.until_ms > now_ms
            ),
        ]
    )
    changes = (
        member.phases[-1].at_ms
        for group in history.state.groups.values()
        for member in group.members.values()
        if member.phases
    )
    proofs = (group.proven_ms for group in history.state.groups.values())
    return roll_call(history, max([now_ms, *(at_ms for at_ms in (*changes, *proofs) if at_ms < now_ms + DAY_MS)]))


def roll_call(history: EtcdHistory, at_ms: int) -> RollCall:
    """The roll call at any time up to now. Of several raft groups that run at once, the worst off speaks for all."""
    state = history.state
    groups = [each for each in state.groups.values() if each.first_ms <= at_ms < (each.ended_ms or at_ms + 1)]
    groups = [each for each in groups if not _is_a_strangers(each)] or groups
    calls = [_of_group(history, group, at_ms) for group in sorted(groups, key=lambda each: -len(each.members))]
    if not calls:
        return RollCall([], "lost" if _is_unserved(history, at_ms) else "unknown", None, False, None)
    by_name: dict[str, Attendance] = {}
    # A machine that came back under a new id is one member.
    for each in sorted((each for call in calls for each in call.members), key=lambda each: each.state == "removed"):
        by_name.setdefault(each.name, each)
    tolerated = [call.failures_tolerated for call in calls]
    return RollCall(
        sorted(by_name.values(), key=lambda each: each.name),
        min((call.quorum for call in calls), key=("lost", "unknown", "proven").index),
        0 if 0 in tolerated else None if None in tolerated else min(filter(None, tolerated)),
        all(call.is_complete for call in calls),
        min(filter(None, (call.valid_until_ms for call in calls)), default=None),
    )


def _is_a_strangers(group: Group) -> bool:
    """Whether only strangers were heard of it. Its other members exist only in the strangers' flags."""
    members = group.members.values()
    return any(each.is_stranger for each in members) and all(each.is_stranger or not each.heard_ms for each in members)


def _of_group(history: EtcdHistory, group: Group, at_ms: int) -> RollCall:
    state = history.state
    gap = group.open_gap if group.open_gap and group.open_gap.start_ms <= at_ms else None
    gap = gap or next((each for each in reversed(state.gaps) if each.start_ms <= at_ms < each.end_ms), None)
    is_lost = gap is not None or _is_unserved(history, at_ms)
    members, expiries = [], []
    # A machine that ran as a stranger is still the member that its peers know.
    known = {_name(state, each) for each in group.members.values() if not each.is_stranger}
    for member in (each for each in group.members.values() if not (each.is_stranger and _name(state, each) in known)):
        if index := bisect_right(member.phases, at_ms, key=lambda phase: phase.at_ms):
            _, word, voter, since_ms = member.phases[index - 1]
            expires_ms = _expiry_ms(state, member.proofs_ms, at_ms)
            if word == "serving" and (is_lost or expires_ms <= at_ms):
                word = "unseen"
            expiries += [expires_ms] if word == "serving" else []
            if word != "removed" or member.heard_ms:
                members.append(Attendance(member.id, _name(state, member), word, voter, since_ms * (word != "unseen")))
    is_proven = not is_lost and _expiry_ms(state, group.proofs_ms, at_ms) > at_ms
    voters = list({each.name: each for each in members if each.voter and each.state != "removed"}.values())
    size = max(len(voters), 0 if group.is_listed else state.size_of(group))
    is_complete = size == len(voters) and (group.is_listed or size > 1 or group.founders == 1)
    majority = size // 2 + 1
    at_least = sum(each.state == "serving" for each in voters) - majority
    at_most = size - sum(each.is_away for each in voters) - majority
    is_known = is_proven and is_complete and at_least == at_most
    tolerated = 0 if is_lost or (at_most <= 0 and (is_complete or size > 1)) else at_least if is_known else None
    quorum: Quorum = "lost" if is_lost else "proven" if is_proven and at_most >= 0 else "unknown"
    return RollCall(members, quorum, tolerated, is_complete, min(expiries, default=None))


def _name(state: EtcdState, member: Member) -> str:
    return state.directory.name(member.id)


def _is_unserved(history: EtcdHistory, at_ms: int) -> bool:
    return any(each.start_ms <= at_ms and (not each.ended or at_ms <= each.end_ms) for each in history.unserved)


def _expiry_ms(state: EtcdState, proofs_ms: list[int], at_ms: int) -> int:
    """When the last proof up to that time expires: after three usual pauses, and `silent_seconds` at the least."""
    end = bisect_right(proofs_ms, at_ms)
    recent = proofs_ms[max(0, end - RECENT_PROOFS) : end]
    pauses = [later - earlier for earlier, later in pairwise(recent) if later - earlier > 60_000]
    usual_ms = median_low(pauses) if len(pauses) >= _USUAL_PAUSES else 0
    return recent[-1] + max(_USUAL_PAUSES * usual_ms, round(state.thresholds.silent_seconds * 1000)) if recent else 0


def control_plane_of(histories: list[EtcdHistory]) -> list[EtcdHistory]:
    """The etcds that a cluster's health rests on."""
    own = [each for each in histories if each.role == "own"]
    return [each for each in own if each.state.groups] or own
