"""A short chaos run on one broker. `make chaos` is the long one, on three."""

from benchmarks.chaos.run import Plan, run_chaos


async def test_faults_lose_nothing(tmp_path):
    faults = ["terminate", "black_hole", "delete_output", "abort", "delete_changelog", "kill_leader"]
    assert await run_chaos(tmp_path, Plan(faults, brokers=1)) == []
