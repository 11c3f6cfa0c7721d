"""An ongoing outage always pages, once, whatever the clocks, the shippers and the workers do."""

import pytest

from tests.streams.state.simulation import BEGINS, ENDS, MINUTE, random_world


@pytest.mark.parametrize("seed", [*range(40), 140])  # in the last, lining up a clock changes the id
def test_an_ongoing_outage_pages_once(seed):
    world = random_world(seed)
    lag, incidents_paged = max(world.lags.values(), default=0), {}
    logs_stop = world.logs_stop < ENDS

    def watch(seconds, stream):
        incidents_paged[seconds] = sum(alert.kind == "etcd_incident" for alert in stream.paging.values())

    # Where a fast clock stamps the records too, a silence counts from when the workers read the last of them.
    stream = world.run(max(ENDS + lag + 8 * MINUTE, world.workers_away[1] + 18 * MINUTE), watch)

    due = max(BEGINS + lag, world.workers_away[1]) + 3 * MINUTE
    assert not any(count for seconds, count in incidents_paged.items() if seconds <= BEGINS)
    assert all(count for seconds, count in incidents_paged.items() if due <= seconds < ENDS + lag)
    assert bool(stream.paged("logs_silent")) == logs_stop
    assert len(stream.paged()) == 1
    assert incidents_paged[max(incidents_paged)] == logs_stop
