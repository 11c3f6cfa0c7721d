"""Which members belong together. One namespace or folder may hold several raft groups, in turn or at once."""

from collections import Counter

from quorumwatch.streams.facts.index import FactIndex
from quorumwatch.streams.model.activity import MemberActivity
from quorumwatch.streams.model.members import NAMING_FIELDS, Members
from quorumwatch.streams.model.timers import REPLAY_MS
from quorumwatch.streams.signals.raft import BECAME_LEADER, LEADER_SEEN
from quorumwatch.streams.signals.server import MEMBERSHIP, STARTED


def raft_groups(facts: FactIndex, members: Members, activity: MemberActivity) -> dict[str, str]:
    """For each member, its group: the smallest id that it is linked to by any chain of lines.

    A member that no line links to another, and that never led, is taken to be of the group that was there at the time.
    """
    parents: dict[str, str] = {}
    first_ms: dict[str, int] = {}

    def root(member: str) -> str:
        while (parent := parents.setdefault(member, member)) != member:
            parents[member] = member = parents[parent]
        return member

    for each in members.telling_lines:
        if ids := [id_ for id_ in map(each.fields.get, NAMING_FIELDS) if id_]:
            named = set(map(root, ids))
            parents.update(dict.fromkeys(named, min(named)))
            first_ms.update((id_, min(each.at_ms, first_ms.get(id_, each.at_ms))) for id_ in ids)
    groups = {member: root(member) for member in list(parents)}
    led = {groups[each.get("writer")] for each in facts.of(BECAME_LEADER, LEADER_SEEN)}
    real = led | {group for group, size in Counter(groups.values()).items() if size > 1}
    born = sorted((min(first_ms[id_] for id_ in groups if groups[id_] == group), group) for group in real)
    for member in members.ids | members.with_logs:
        if groups.get(member) not in real:
            last_ms = activity.last_ms(member) or float("inf")
            earlier = [group for at_ms, group in born if at_ms <= last_ms]
            groups[member] = earlier[-1] if earlier else born[0][1] if born else ""
    return groups


def old_hands(facts: FactIndex, members: Members, activity: MemberActivity) -> set[str]:
    """The members whose coming and going no line shows. They belonged to their group before its logs begin."""
    newcomers = {members.author(each) for each in facts[STARTED] if not each.get("again")}
    for each in facts[MEMBERSHIP]:
        replayed = activity.wrote(members.author(each), each.at_ms - REPLAY_MS, each.at_ms + 1000, STARTED)
        if not (replayed or each.get("recovered") or each.is_carried):
            newcomers.add(each.get("peer"))
    return (members.ids | members.with_logs) - newcomers - members.removed
