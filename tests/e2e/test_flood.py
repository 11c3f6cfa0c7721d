"""A real worker under a flood of names."""

import sys
import time
from pathlib import Path

from benchmarks import noise
from benchmarks.chaos.outages import outage_records
from harness.outputs import newest, produce
from harness.web import fetch_json
from harness.worker import Worker, settings_for
from tests.support import eventually

HELD = (sys.executable, str(Path(__file__).with_name("held_worker.py")))


async def test_a_new_cluster_behind_a_flood_of_names_overtakes_it_and_the_page_tells_of_the_flood(
    broker, name, tmp_path
):
    """Ingest is held in the flood, so only the second reader can find the outage, however fast the machine is."""
    logs = f"{name}-logs"
    broker.create_topic(logs)
    with Worker(tmp_path, settings_for(broker.bootstrap, name, topics={"partitions": 1}), command=HELD) as worker:
        worker.process.wait_until(lambda: worker.metric("read_to_timestamp_seconds"))
        junk = noise.routine([f"pod-{number}" for number in range(20_000)])
        await produce(broker.bootstrap, logs, [*junk, *outage_records("new", time.time())])

        async def paged():
            alerts = (await newest(broker.bootstrap, f"{name}.alerts")).values()
            assert [(each["cluster"], each["severity"]) for each in alerts] == [("new", "critical")]

        def told():
            assert "heard only once" in " ".join(fetch_json(f"{worker.url}/api/page/fleet")["limits"])
            assert worker.metric("waiting_names") == 19_500

        await eventually(paged)
        assert worker.metric("waiting_names") < 19_500
        (tmp_path / "go-on").touch()
        await eventually(told)
        await paged()
