"""etcd 3.4 gives raft's lines whole seconds, and its other lines microseconds."""

import pytest

from tests.support import analyzed

MEMBER = "8e9e05c52164694d"


def started(verb, term):
    """A lone member that starts, wins an election and serves, all in one second."""
    own, raft = "2026-01-05 10:00:00", "raft2026/01/05 10:00:00 INFO:"
    return [
        f"{own}.010000 I | etcdmain: etcd Version: 3.4.23",
        f"{own}.020000 I | etcdserver: {verb} member {MEMBER} in cluster cdf818194e3a8c32",
        f"{raft} {MEMBER} became candidate at term {term}",
        f"{raft} {MEMBER} became leader at term {term}",
        f"{raft} raft.node: {MEMBER} elected leader {MEMBER} at term {term}",
        f"{own}.630000 I | embed: ready to serve client requests",
    ]


@pytest.mark.parametrize(("verb", "term"), [("starting", 2), ("restarting", 7)])
def test_a_member_that_serves_in_the_second_of_its_election_was_never_out_of_touch(verb, term, tmp_path):
    log = tmp_path / "etcd.log"
    log.write_text("\n".join(started(verb, term)))
    report = analyzed(log)
    assert ([each.summary for each in report.alerts], report.leaderless_seconds) == ([], 0)
    assert [each.state for each in report.members] == ["serving"]


@pytest.mark.parametrize(
    ("end", "state"),
    [
        ("N | pkg/osutil: received terminated signal, shutting down...", "stopped"),
        ("C | etcdserver: raft save state and entries error: no space left on device", "failed"),
    ],
)
def test_a_member_that_ends_later_in_that_second_is_not_serving(end, state, tmp_path):
    log = tmp_path / "etcd.log"
    log.write_text("\n".join([*started("restarting", 7), f"2026-01-05 10:00:00.800000 {end}"]))
    assert [each.state for each in analyzed(log).members] == [state]
