"""Who is who: raft ids joined to nodes, names and addresses."""

import re
from collections import defaultdict
from itertools import pairwise

from quorumwatch.streams.facts.index import Fact, FactIndex
from quorumwatch.streams.model.timers import START_UP_MS
from quorumwatch.streams.signals.catalog import duration_ms
from quorumwatch.streams.signals.failures import FATAL
from quorumwatch.streams.signals.joining import CANNOT_JOIN, OTHER_CLUSTER, REFUSED_AS_REMOVED
from quorumwatch.streams.signals.server import CONFIGURED, LISTED, MEMBERSHIP, NAMED, PEER_TROUBLE

# Stands for the one member of a log in which no line and no path names it.
UNNAMED = "etcd"
NAMING_FIELDS = ("writer", "leader", "previous", "peer", "target")
_NAMING = frozenset(NAMING_FIELDS)
_ADDRESS = re.compile(r"(?://|dial tcp )(\[[0-9a-f:]{2,45}\]|[\w.-]{1,253}):(\d{1,5})")


def removed_members(facts: FactIndex) -> set[str]:
    return {each.get("peer") for each in facts[MEMBERSHIP] if each.get("change") == "removed"}


class Members:
    """The members of one etcd. A member is known by its raft id or, where no line shows that, by its node."""

    def __init__(self, facts: FactIndex) -> None:
        self.telling_lines = own_lines = _telling_lines(facts)
        self.ids = {id_ for each in own_lines for id_ in map(each.get, ("writer", "leader", "previous", "peer")) if id_}
        self.ids.update(each.get("peer") for each in facts[LISTED])
        self.removed = removed_members(facts)
        self._tenants = _tenants_by_node(own_lines)
        # Members that write to one log at the same time cannot be told apart by it.
        self._shared = {
            node
            for node, tenants in self._tenants.items()
            if any(later[0] <= earlier[1] for earlier, later in pairwise(tenants)) or (not node and len(tenants) > 1)
        }
        self._nodes = {each.node for each in own_lines}
        self._addresses = _peer_addresses(facts)
        self._names: dict[str, str] = {}
        self._ids_by_node: dict[str, str] = {}
        self._by_node: dict[str, str] = {}
        self._learn_names(facts)
        settled = (node for node in self._nodes if len(self._tenants.get(node, ())) <= 1)
        self._by_node = {node: self._on_node(node, 0) for node in settled}
        self.with_logs = {self.author(each) for each in own_lines if each.origin} - {""}
        timeouts = [duration_ms(each.get("timeout")) for each in facts[CONFIGURED] if each.get("timeout")]
        self.election_timeout_ms = timeouts[-1] if timeouts else None
        founders = [{peer.partition("=")[0] for peer in each.get("peers").split(",")} for each in facts[CONFIGURED]]
        current = {self.name(member) for member in (self.ids | self.with_logs) - self.removed}
        self.has_unnamed_peers = _has_peers(facts)
        self.size = max(len(current), *map(len, founders[-1:] if not self.removed else ()), 1 + self.has_unnamed_peers)
        """How many members the lines show where they end, as a hint for diagnosis. The fold knows it at each time."""

    def author(self, fact: Fact) -> str:
        """The member that wrote one of etcd's lines, or nothing if that is unclear."""
        return fact.fields.get("writer") or self._by_node.get(fact.node) or self._on_node(fact.node, fact.at_ms)

    def by_author(self, facts: list[Fact]) -> dict[str, list[Fact]]:
        grouped: dict[str, list[Fact]] = defaultdict(list)
        for each in facts:
            grouped[self.author(each)].append(each)
        return dict(sorted(grouped.items()))

    def beside(self, fact: Fact) -> str:
        """The member on the node whose kernel, systemd or kubelet wrote a line, if one is known to run there."""
        host = fact.node.partition(".")[0]
        for node in (fact.node, *sorted(node for node in self._nodes if node.partition(".")[0] == host)):
            if node in self._nodes or node in self._ids_by_node:
                return self._on_node(node, fact.at_ms)
        return ""

    def nodes_of(self, member: str) -> set[str]:
        own = {node for node, tenants in self._tenants.items() if any(id_ == member for _, _, id_ in tenants)}
        return own | {self.name(member)}

    def name(self, member: str) -> str:
        return self._names.get(member, member)

    def name_and_address(self, member: str) -> str:
        """Its name or, where only its id is known, that and its address."""
        name, address = self.name(member), self.address(member)
        return f"{name} ({address})" if name == member and member in self.ids and address else name

    def called(self, name_or_id: str) -> str:
        """The member that has this name or id."""
        return name_or_id if name_or_id in self.ids else self._ids_by_node.get(name_or_id, name_or_id)

    def address(self, member: str) -> str:
        """The host and port at which its peers reach it, if a line shows them."""
        return ":".join(self._addresses.get(member, ()))

    def at_host(self, host: str) -> str:
        """The member that has this host in its peer address, unless several have."""
        found = [member for member, address in sorted(self._addresses.items()) if address[0].strip("[]") == host]
        current = [member for member in found if member not in self.removed] or found
        return current[0] if len(set(map(self.name, current))) == 1 else ""

    def _on_node(self, node: str, at_ms: int) -> str:
        if node in self._shared:
            return ""
        if tenants := self._tenants.get(node):
            if len(tenants) == 1:
                return tenants[0][2]
            # A process logs its id only some way into its start, and an idle one may not log it again for days.
            begun = [tenant for tenant in tenants if tenant[0] - START_UP_MS <= at_ms] or tenants[:1]
            return min(begun[-2:], key=lambda tenant: max(tenant[0] - at_ms, at_ms - tenant[1], 0))[2]
        return self._ids_by_node.get(node, node or ("" if self._nodes - {""} else UNNAMED))

    def _learn_names(self, facts: FactIndex) -> None:
        """Weakest source first: the node, then the peers' lists, then the member's own word."""
        for node, tenants in sorted(self._tenants.items()):
            if node and node not in self._shared:
                self._names.update((id_, node) for _, _, id_ in tenants if self._names.get(id_, id_) == id_)
        names_by_address = {
            found.groups(): name
            for each in facts[CONFIGURED]
            for name, _, url in (peer.partition("=") for peer in each.get("peers").split(","))
            if (found := _ADDRESS.search(url)) and not name.isdigit()  # discovery through DNS only numbers its peers
        }
        self._names |= {id_: names_by_address[at] for id_, at in self._addresses.items() if at in names_by_address}
        self._names.update((each.get("peer"), each.get("name")) for each in facts[LISTED])
        self._ids_by_node = {name: id_ for id_, name in sorted(self._names.items())}
        self._learn_own_addresses(facts)
        self._learn_by_host()
        self._learn_by_elimination()
        self._learn_own_names(facts)
        self._ids_by_node = {name: id_ for id_, name in sorted(self._names.items()) if name} | self._ids_by_node

    def _learn_own_names(self, facts: FactIndex) -> None:
        """A name that members on different nodes all give themselves, as with one host name, tells none apart."""
        before = dict(self._names)
        claims: dict[str, dict[str, str]] = defaultdict(dict)
        for each in facts.of(CONFIGURED, NAMED):
            if each.get("name") not in ("", "default") and (member := self.author(each)):
                claims[each.get("name")][member] = self.address(member).rpartition(":")[0]
                self._names[member] = each.get("name")
        for name, hosts in claims.items():
            current = {member: host for member, host in hosts.items() if member not in self.removed and host}
            if len(set(current.values())) > 1:
                fallbacks = {member: before.get(member, name) for member in current if self._names[member] == name}
                self._names |= {member: current[member] if it == name else it for member, it in fallbacks.items()}

    def _learn_by_host(self) -> None:
        """A log that never shows its own id is that of the member whose address has the log's node as its host."""
        placed = {id_ for tenants in self._tenants.values() for _, _, id_ in tenants} | set(self._ids_by_node.values())
        for node in sorted(self._nodes - self._tenants.keys() - self._ids_by_node.keys() - {""}):
            same = [id_ for id_, (host, _) in self._addresses.items() if node in (host, host.partition(".")[0])]
            if len(current := [id_ for id_ in same if id_ not in self.removed | placed]) == 1:
                self._ids_by_node[node], self._names[current[0]] = current[0], node

    def _learn_own_addresses(self, facts: FactIndex) -> None:
        """A member that dies before it logs its id is still known by the address that it advertises."""
        ids_by_address = {address: id_ for id_, address in sorted(self._addresses.items()) if id_ not in self.removed}
        for each in facts[CONFIGURED]:
            if found := _ADDRESS.search(each.get("url")):
                address = found[1], found[2]
                if each.node not in self._tenants and address in ids_by_address:
                    self._ids_by_node[each.node] = ids_by_address[address]
                    self._names.setdefault(ids_by_address[address], each.node or ids_by_address[address])
                if member := self.author(each):
                    self._addresses.setdefault(member, address)

    def _learn_by_elimination(self) -> None:
        """A log that never shows its own id, but names all other members as its peers, is the remaining one's."""
        named_by: dict[str, set[str]] = defaultdict(set)
        for each in self.telling_lines:
            if each.node not in self._tenants and not each.is_a(MEMBERSHIP):
                named_by[each.node].add(each.get("peer"))
        placed = {id_ for tenants in self._tenants.values() for _, _, id_ in tenants} | set(self._ids_by_node.values())
        current = self.ids - self.removed
        for node, peers in sorted(named_by.items()):
            rest = current - peers - placed
            if (
                node
                and node not in self._ids_by_node
                and len(rest) == 1
                and len(peers & current) == len(current) - 1 >= 2
            ):
                (member,) = rest
                self._ids_by_node[node], self._names[member] = member, node


def _telling_lines(facts: FactIndex) -> list[Fact]:
    """Of etcd's lines that have the same signal, node and ids, the first and the last. The rest tell no more."""
    first: dict[tuple[object, ...], Fact] = {}
    last = {}
    for each in facts.all():
        if each.component == "etcd":
            ids = () if _NAMING.isdisjoint(each.fields) else tuple(map(each.fields.get, NAMING_FIELDS))
            first.setdefault(sort := (each.signal, each.node, each.origin is None, ids), each)
            last[sort] = each
    return [*first.values(), *(each for sort, each in last.items() if each is not first[sort])]


def _has_peers(facts: FactIndex) -> bool:
    """Whether a line shows that there are other members, without naming one."""
    return (
        bool(facts.of(OTHER_CLUSTER, REFUSED_AS_REMOVED))
        or any(each.get("lost_data") or each.get("wrong_peers") for each in facts[CANNOT_JOIN])
        or any("peer urls" in each.text for each in facts[FATAL])
    )


def _tenants_by_node(own_lines: list[Fact]) -> dict[str, list[tuple[int, int, str]]]:
    """For each node, the ids that wrote its log, each after the times of its first and last line."""
    spans: dict[str, dict[str, tuple[int, int]]] = defaultdict(dict)
    for each in own_lines:
        if writer := each.get("writer"):
            first, last = spans[each.node].get(writer, (each.at_ms, each.at_ms))
            spans[each.node][writer] = min(first, each.at_ms), max(last, each.at_ms)
    return {node: sorted((*span, id_) for id_, span in by_id.items()) for node, by_id in spans.items()}


def _peer_addresses(facts: FactIndex) -> dict[str, tuple[str, str]]:
    """Each member's host and port, from the lists of members or else from a failed attempt to reach it."""
    addresses = {each.get("peer"): found for each in facts[MEMBERSHIP] if (found := _ADDRESS.search(each.get("url")))}
    for each in facts[PEER_TROUBLE]:
        if each.get("peer") not in addresses and (found := _ADDRESS.search(each.text)):
            addresses[each.get("peer")] = found
    return {member: (found[1], found[2]) for member, found in addresses.items() if member}
