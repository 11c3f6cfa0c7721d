"""`logs_silent`: a cluster, or one of its members, stopped logging."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import structs

from quorumwatch.schemas.alert import Alert
from quorumwatch.schemas.common import to_datetime
from quorumwatch.streams.facts.index import in_order
from quorumwatch.streams.model.fold.state import Member
from quorumwatch.streams.model.history import EtcdHistory
from quorumwatch.streams.model.roll_call import roll_call
from quorumwatch.streams.output.alerts.spec import AlertKind, DetectorInput
from quorumwatch.streams.signals.latency import SLOW_APPLY
from quorumwatch.streams.signals.storage import COMPACTED
from quorumwatch.streams.wording import duration, listed

_REGULAR = 3


def _silences(cluster: DetectorInput) -> Iterator[Alert]:
    moment = cluster.moment
    if moment.live:
        yield from _silent_parts(cluster)
    elif moment.regular_nodes is not None:
        # Any other log may end early because its etcd had nothing to say, or because grep made it.
        for alert in _silent_parts(cluster):
            if moment.regular_nodes.issuperset(alert.culprits):
                yield alert
            else:
                cluster.notes.append(f"{alert.summary}.")


def _silent_parts(cluster: DetectorInput) -> Iterator[Alert]:
    """A member is judged against the rest of its cluster, and a `live` cluster against the time.

    Any line from its node counts for a member that logs only when it has something to say.
    A node whose lines still arrive is not silent, however far behind its clock is.
    """
    store, live, arriving = cluster.store, cluster.moment.live, cluster.moment.arriving
    limit_ms = round(cluster.thresholds.silent_seconds * 1000)
    members = _last_members(cluster)
    left = {node for node, (_, member) in members.items() if _has_left(member)}
    if live and cluster.deadline_reached(cluster.moment.latest_ms + limit_ms) and not arriving:
        if left and left >= members.keys():
            return  # it was torn down
        yield _silent(cluster, "", cluster.moment.latest_ms, limit_ms, [], "No line has come from this cluster")
        return
    heard, latest_ms = store.meta.heard, min(cluster.moment.latest_ms, cluster.moment.now_ms)
    nodes = _expected_nodes(cluster)
    others = [node for node in nodes if node in arriving or latest_ms - heard.get(node, latest_ms) < limit_ms]
    for node in nodes:
        if node in left:
            continue
        if node in others:
            if live and node in members and _fell_silent(*members[node], cluster):
                since_ms, who = members[node][1].heard_ms, f"No line has come from etcd on {node}"
                alert = _silent(cluster, node, since_ms, limit_ms, [node], who, ", while its node went on")
                yield structs.replace(alert, etcd=nodes[node])
        else:
            going_on = f", while {listed(others)} went on" if others else ""
            # In files, all of etcd's logs ending early only shows how they were collected.
            if others or live:
                alert = _silent(cluster, node, heard[node], limit_ms, [node], f"No line has come from {node}", going_on)
                yield structs.replace(alert, etcd=nodes[node])


def _expected_nodes(cluster: DetectorInput) -> dict[str, str]:
    """The nodes whose silence matters, each with its etcd if that is a hosted one. An application's pods may go."""
    meta, roles = cluster.store.meta, {each.etcd: each.role for each in cluster.histories}
    etcds: dict[str, set[str]] = defaultdict(set)
    for history in cluster.histories:
        for node in history.writers:
            etcds[node].add(history.etcd)
    # A member leaves facts that outlive the retention. A pod that logged once leaves none.
    if recent := {node for node in meta.etcd_nodes if node not in etcds and meta.heard.get(node, 0) >= meta.horizon_ms}:
        work = cluster.histories[0].measurements.digest.work
        slow = {each.node: each.etcd for each in sorted(work, key=in_order) if each.is_a(SLOW_APPLY)}
        etcds |= {node: {slow.get(node, "")} for node in recent}
    expected = {}
    for node in filter(None, meta.etcd_nodes):
        if any(not etcd or roles.get(etcd) == "own" for etcd in etcds[node]):
            expected[node] = ""
        elif hosted := [etcd for etcd in etcds[node] if roles.get(etcd) == "hosted"]:
            expected[node] = min(hosted)
    return expected


def _last_members(cluster: DetectorInput) -> dict[str, tuple[EtcdHistory, Member]]:
    """For each node, the member that was last heard on it."""
    members = [
        (history, member)
        for history in cluster.histories
        if history.role != "application"
        for group in history.state.groups.values()
        for member in group.members.values()
        if member.heard_ms
    ]
    ascending = sorted(members, key=lambda pair: (pair[1].heard_ms, pair[1].id))
    return {node: (history, member) for history, member in ascending for node in history.members.nodes_of(member.id)}


def _has_left(member: Member) -> bool:
    """A member that was stopped, removed or succeeded is not expected to log. The judge misses it if need be."""
    return member.state in ("stopped", "removed") or member.group.ended_ms is not None


def _fell_silent(history: EtcdHistory, member: Member, cluster: DetectorInput) -> bool:
    """Whether a member that compacted regularly has stopped showing work, whatever else its node writes."""
    compactions = history.activity.lines(member.id, COMPACTED)
    is_regular = len(compactions) >= _REGULAR or any(each.is_carried for each in compactions)
    limit_ms = round(cluster.thresholds.silent_seconds * 1000)
    if not is_regular or member.state != "serving" or not cluster.deadline_reached(member.heard_ms + limit_ms):
        return False
    return any(
        each.id == member.id and each.state == "unseen" for each in roll_call(history, cluster.moment.now_ms).members
    )


def _silent(
    cluster: DetectorInput, node: str, since_ms: int, limit_ms: int, culprits: list[str], who: str, more: str = ""
) -> Alert:
    forgotten_ms = since_ms + round(cluster.thresholds.forget_seconds * 1000)
    return cluster.alert(
        LOGS_SILENT,
        node,
        start_ms=since_ms,
        end_ms=forgotten_ms,
        resolves_ms=forgotten_ms,
        apart_ms=limit_ms,
        severity="warning",
        summary=f"{who} for over {duration(limit_ms)}, since {to_datetime(since_ms):%Y-%m-%d %H:%M} UTC{more}",
        lines=[],
        culprits=culprits,
    )


LOGS_SILENT = AlertKind(
    name="logs_silent",
    title="Logs have stopped",
    detect=_silences,
    next_steps=("Check that the node is up and its log shipper runs. Until then, its health is unknown.",),
    cached=False,
    ends_when_not_found=True,
)
