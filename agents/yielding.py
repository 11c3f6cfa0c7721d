"""Share the event loop: heartbeats, probes and Faust's own tasks run on it too."""

import asyncio
import time
from contextlib import nullcontext
from weakref import WeakKeyDictionary

_SLICE_SECONDS = 0.01
# Not zero, which is one pass of the loop: a record needs a dozen passes to get through Faust, or to a broker and back.
_YIELD_SECONDS = 0.001
_queues: WeakKeyDictionary[asyncio.AbstractEventLoop, tuple[asyncio.Lock, asyncio.Lock]] = WeakKeyDictionary()


class TimeSlice:
    """Limits how long one task holds the event loop. Long work calls `yield_if_due` between its pieces.

    Busy tasks wait in one queue, so that the loop is free after each slice, however many of them there are.
    New trouble is seen only once it is read, so all but a `reader` share one place in that queue.
    """

    def __init__(self, seconds: float = _SLICE_SECONDS, reader: bool = False) -> None:
        self._seconds, self._is_reader, self._began = seconds, reader, time.monotonic()

    async def yield_if_due(self) -> None:
        if time.monotonic() - self._began > self._seconds:
            shared_place, turn = _queues.setdefault(asyncio.get_running_loop(), (asyncio.Lock(), asyncio.Lock()))
            async with nullcontext() if self._is_reader else shared_place, turn:
                await asyncio.sleep(0)  # the pause begins after the slice of the task before
                await asyncio.sleep(_YIELD_SECONDS)
            self._began = time.monotonic()
