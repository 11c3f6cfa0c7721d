"""The end of a cluster. A stub of it stays for a while, so that its revisions go on if it comes back."""

from quorumwatch.schemas.alert import Alert
from quorumwatch.schemas.settings import Thresholds
from quorumwatch.streams.state.rows import Output
from quorumwatch.streams.state.storage import ClusterState

_END_OF_TIME_MS = 2**62


def is_stub(state: ClusterState) -> bool:
    return state.head.clock.newest is None and not state.facts.pages


def has_ended(state: ClusterState, alerts: list[Alert], thresholds: Thresholds) -> bool:
    """Whether the cluster has been silent for so long that it is taken to be retired.

    One that fell silent with a condition standing has died, and stays. That does not hold where clusters are expected
    to come and go, which a `forget_seconds` under `silent_seconds` says.
    """
    clock = state.head.clock
    if clock.newest is None or state.facts.touched:
        return False
    has_died = clock.live and any(alert.ongoing and alert.status == "firing" for alert in alerts)
    if has_died and thresholds.forget_seconds >= thresholds.silent_seconds:
        return False
    return clock.now_ms - clock.newest.log_ms >= thresholds.forget_seconds * 1000


def forget(state: ClusterState, stub: ClusterState, output: Output) -> None:
    """Resolves what fires, and has `stub`, a fresh state with the same revisions, delete the cluster's rows."""
    revisions = state.revisions
    output.alerts += revisions.revise_alerts([], state.head.clock.now_ms, _END_OF_TIME_MS)
    revisions.raise_floor()
    revisions.drop_windows_before(_END_OF_TIME_MS, state.head.window_seconds * 1000)
    stub.head.revision_floor, stub.head_changed, stub.page_rows = revisions.floor, True, state.page_rows
    stub.facts.checkpoint = state.facts.checkpoint
    stub.facts.checkpoint.discard()
    stub.facts.series.changed = {*state.facts.series.rows, *state.facts.series.changed}
    stub.facts.remnants_changed = state.facts.remnants_changed or not state.facts.remnants.is_empty


def wind_up(stub: ClusterState, thresholds: Thresholds, wall_ms: int, output: Output) -> bool:
    """Lets a stub's alerts go once their resolutions are published. True when the stub itself may be deleted."""
    output.alerts += stub.revisions.revise_alerts([], 0, _END_OF_TIME_MS)
    return not stub.revisions.alerts and wall_ms - stub.head.first_wall_ms >= thresholds.forget_seconds * 1000
