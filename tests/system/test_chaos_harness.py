"""A chaos run of a worker that is broken on purpose, which must fail."""

import pytest

from benchmarks.chaos.__main__ import BROKEN
from benchmarks.chaos.run import Plan, run_chaos

pytestmark = pytest.mark.system


async def test_the_harness_notices_a_restart_and_offsets_committed_before_delivery(tmp_path):
    problems = await run_chaos(tmp_path, Plan(["blackout"] * 3, brokers=1, command=BROKEN, settle_seconds=15))
    assert any("is missing or differs" in problem for problem in problems)
    assert "worker-1 restarted itself: Stalled: on purpose" in problems
