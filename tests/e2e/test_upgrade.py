"""A rolling upgrade from the first release, with that release's real worker and its ACLs."""

import asyncio
import time

from benchmarks.chaos.outages import outage_records
from benchmarks.chaos.verdict import Published
from harness.kafka_acls import least_acls
from harness.kafka_operator import Operator
from harness.outputs import newest, produce, read_records
from harness.release import FIRST_RELEASE, environment_for
from harness.worker import Worker, settings_for
from quorumwatch.streams.state.fleet import FLEET_VIEW
from tests.support import eventually


async def test_the_old_worker_hands_its_state_over_and_stops_before_it_can_drop_anything(broker, name, tmp_path):
    environment = environment_for(FIRST_RELEASE, tmp_path / "release")
    await Operator(broker.bootstrap).create_acls(least_acls(name, [f"{name}-logs"]))
    config = settings_for(broker.bootstrap, name, kafka=broker.security.login() | {"session_timeout_seconds": 6})
    sent = {}

    async def send(cluster, records):
        sent.setdefault(cluster, []).extend(records)
        await produce(broker.bootstrap, f"{name}-logs", records)

    async def alerts():
        return {each["cluster"]: each for each in (await newest(broker.bootstrap, f"{name}.alerts")).values()}

    async def alerted():
        assert (await alerts()).keys() >= sent.keys()

    async def elections():
        summaries = (await newest(broker.bootstrap, f"{name}.summaries")).values()
        return sum(each["counts"]["elections"] for each in summaries)

    async def summarised():
        assert await elections() == len(sent)

    new = Worker(tmp_path / "new", config)
    with Worker(tmp_path / "old", config, environment) as old:
        before = outage_records("before", time.time())
        await send("before", before[:-3])
        await eventually(alerted)
        first_id = (await alerts())["before"]["id"]
        await eventually(summarised)
        assert {record.value[:1] for record in await read_records(broker.bootstrap, f"{name}.changelog")} == {b"\x01"}
        new.launch()
        try:
            while old.running:
                assert len(sent) < 60, "the old worker should have stopped"
                await send(cluster := f"during-{len(sent)}", outage_records(cluster, time.time()))
                await asyncio.sleep(2)
            # Kubernetes starts it again, until the rollout removes its pod.
            assert (old.process.returncode, "upgrade this worker" in old.process.output()) == (2, True)
            old.launch()
            await send("before", before[-3:])
            await send("after", outage_records("after", time.time()))

            async def nothing_is_lost():
                await alerted()
                assert not old.running
                found = await alerts()
                assert found["before"]["id"] == first_id
                assert {found[cluster]["severity"] for cluster in sent} == {"critical"}
                await summarised()
                fleet = (await newest(broker.bootstrap, f"{name}.views")).get(FLEET_VIEW, {"fleet": {"ranking": []}})
                assert {rank["cluster"] for rank in fleet["fleet"]["ranking"]} == sent.keys()

            await eventually(nothing_is_lost, 120)
            assert (old.process.returncode, "upgrade this worker" in old.process.output()) == (2, True)
            assert await Published(broker.bootstrap, name).reused_revisions() == []
            assert (
                new.metric("drops_total", reason="foreign_record")
                == new.metric("recoveries_total", reason="rebuild")
                == 0
            )
        finally:
            new.kill()
