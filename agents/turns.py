"""Share the event loop: heartbeats, probes and Faust's own tasks run on it too."""

import asyncio
import time

_TURN_SECONDS = 0.02
# Not zero, which is one pass of the loop: a record needs a dozen passes to get through Faust, or to a broker and back.
_GIVE_WAY_SECONDS = 0.001


class Turn:
    """Long work calls `give_way` between its pieces."""

    def __init__(self) -> None:
        self._began = time.monotonic()

    async def give_way(self) -> None:
        if time.monotonic() - self._began > _TURN_SECONDS:
            await asyncio.sleep(_GIVE_WAY_SECONDS)
            self._began = time.monotonic()
