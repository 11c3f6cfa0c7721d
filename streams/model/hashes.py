"""Compares the hashes that members log at each compaction. That finds diverged data with etcd's own check off."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from quorumwatch.streams.durations import HOUR_MS
from quorumwatch.streams.facts.index import Fact, in_order
from quorumwatch.streams.facts.sequences import runs
from quorumwatch.streams.model.activity import MemberActivity
from quorumwatch.streams.model.members import Members
from quorumwatch.streams.signals.server import STARTED
from quorumwatch.streams.signals.storage import COMPACTED, HASH

SAME_COMPACTION_MS = 600_000  # a restored cluster passes through the same revisions again, much later


@dataclass(slots=True)
class HashComparison:
    """The hashes that several members logged for one compaction. `odd` are the members outside the majority."""

    lines: dict[str, Fact]
    agree: bool
    odd: list[str]

    @property
    def at_ms(self) -> int:
        return max(each.at_ms for each in self.lines.values())


def hash_comparisons(members: Members, activity: MemberActivity, strangers: set[str]) -> list[HashComparison]:
    """In time order. A hash covers the revisions since the compaction before, so both revisions must be the same."""
    by_revisions: dict[tuple[str, str], list[Fact]] = defaultdict(list)
    for member in sorted(members.with_logs - strangers):
        for since, each in _hashes(member, activity):
            by_revisions[each.get("revision"), since].append(each)
    found = []
    shared = (sorted(same, key=in_order) for same in by_revisions.values() if len(same) > 1)
    for run in (run for same in shared for run in runs(same, SAME_COMPACTION_MS)):
        lines = {member: own[-1] for member, own in members.by_author(run).items()}
        values = [each.get("hash") for each in lines.values()]
        usual = next((value for value in values if 2 * values.count(value) > len(values)), None)
        # Where the earlier revision is only inferred, it takes a majority to show that the hashes can be compared.
        if len(values) > 1 and (usual or all(each.is_a(HASH) for each in run)):
            odd = [member for member, each in lines.items() if usual and each.get("hash") != usual]
            found.append(HashComparison(lines, len(set(values)) == 1, odd))
    return sorted(found, key=lambda each: each.at_ms)


def _hashes(member: str, activity: MemberActivity) -> Iterator[tuple[str, Fact]]:
    """Each line of a member that has a hash, after the revision of the compaction before it."""
    if stored := activity.lines(member, HASH):
        yield from ((each.get("since"), each) for each in stored)
        return
    # A filtered log may hold only the line that ends a compaction. One that a restart interrupted has a wrong hash.
    before = None
    for each in activity.lines(member, COMPACTED):
        since_ms = before.at_ms if before else each.at_ms - HOUR_MS
        if each.get("hash") not in ("", "0") and not activity.wrote(member, since_ms, each.at_ms, STARTED):
            yield before.get("revision") if before else "", each
        before = each
