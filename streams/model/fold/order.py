"""The order in which the fold takes lines. Times alone do not give it, since some are whole seconds."""

from collections.abc import Iterable

from quorumwatch.streams.facts.index import Fact, in_order
from quorumwatch.streams.signals.failures import BAD_FLAGS, FATAL
from quorumwatch.streams.signals.joining import LEARNER, PROMOTION, READY, RESTARTING
from quorumwatch.streams.signals.latency import SLOW_APPLY, SLOW_WRITE
from quorumwatch.streams.signals.node import EXITED, LIVENESS_KILL, OOM_KILL, STOP_ORDERED
from quorumwatch.streams.signals.platform import UPGRADE_RECORDED
from quorumwatch.streams.signals.raft import BECAME_LEADER, CAMPAIGN, LEADER_LOST, LEADER_SEEN, TRANSFER
from quorumwatch.streams.signals.server import (
    CONFIGURED,
    ETCD_VERSION,
    MEMBERSHIP,
    PEER_BACK,
    PEER_TROUBLE,
    STARTED,
    STOPPING,
)

_RAFT = (LEADER_LOST, CAMPAIGN, BECAME_LEADER, LEADER_SEEN)
# Within one timestamp, lines come in the order in which a member writes them. Any other comes after its peers' reports.
_STAGES = (
    *((STOP_ORDERED, STOPPING), (RESTARTING,), (CONFIGURED,), (ETCD_VERSION,), (STARTED,)),
    *((LEARNER,), (MEMBERSHIP,), (PROMOTION,), (TRANSFER,), _RAFT, (READY,), (PEER_TROUBLE,), (PEER_BACK,)),
    (FATAL, BAD_FLAGS, LIVENESS_KILL, OOM_KILL, EXITED),
)
_STAGE_OF = {signal.name: stage for stage, signals in enumerate(_STAGES) for signal in signals}
_OTHER_STAGE = _STAGE_OF[PEER_BACK.name]
_RAFT_STAGE = _STAGE_OF[CAMPAIGN.name]
_OF_THE_JOURNAL = {OOM_KILL.name, EXITED.name, LIVENESS_KILL.name}


def in_fold_order(facts: Iterable[Fact]) -> list[Fact]:
    """Raft's lines in etcd 3.4, and a journal's, have whole seconds beside finer ones. They go last in their second."""
    lines = sorted(facts, key=in_order)
    fine = {
        (each.node, each.at_ms // 1000)
        for each in lines
        if each.at_ms % 1000 and _STAGE_OF.get(each.signal) == _RAFT_STAGE
    }

    coarse = {each.at_ms // 1000 for each in lines if each.at_ms % 1000 == 0 and each.is_a(BECAME_LEADER, LEADER_SEEN)}

    def place(line: Fact) -> tuple[int, int, int, int]:
        at_ms, stage = line.at_ms, _STAGE_OF.get(line.signal, _OTHER_STAGE)
        if line.signal == UPGRADE_RECORDED.name:
            return int(line.get("started_ms")), 0, 0, 0
        if at_ms // 1000 in coarse and line.is_a(SLOW_APPLY, SLOW_WRITE, READY):
            return at_ms - at_ms % 1000 + 999, len(_STAGES), 0, 0  # it waited for that second's election
        is_raft = stage == _RAFT_STAGE
        if at_ms % 1000 == 0 and (line.signal in _OF_THE_JOURNAL or is_raft or line.signal == READY.name):
            at_ms += 999 * ((line.node, at_ms // 1000) not in fine or line.signal in _OF_THE_JOURNAL)
        if not is_raft:
            return at_ms, stage, 0, line.get("change") == "removed"
        # A term is asked for, won, and then perhaps left with a pre-vote.
        return at_ms, stage, line.term, 2 if line.get("pre") else line.is_a(BECAME_LEADER, LEADER_SEEN)

    return sorted(lines, key=place)
