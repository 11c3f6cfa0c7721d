"""How busy tasks share the event loop."""

import asyncio

import pytest

from quorumwatch.agents.yielding import TimeSlice


@pytest.mark.parametrize("others", [1, 6])
async def test_a_reader_gets_every_second_slice_however_many_other_tasks_are_busy(others):
    slices = []

    async def work(name, time_slice):
        while len(slices) < 40:
            await time_slice.yield_if_due()
            slices.append(name)

    steps = [work(index, TimeSlice(-1)) for index in range(others)]
    await asyncio.gather(work("reader", TimeSlice(-1, reader=True)), *steps)
    assert slices[:40].count("reader") in range(19, 22)
    assert set(slices[:40]) == {"reader", *range(others)}
