"""A worker whose ingest stands still in the first flood that it meets, until the file `go-on` is in its folder."""

import asyncio
import sys
from pathlib import Path

from quorumwatch.agents.ingest.batch_reader import BatchReader
from quorumwatch.cli import main

_read = BatchReader.read


async def _read_and_hold(reader, partition, batches, choose=None):
    async for _ in _read(reader, partition, batches, choose):
        while reader.floods and not choose and not Path("go-on").exists():
            await asyncio.sleep(0.1)
        yield


if __name__ == "__main__":
    BatchReader.read = _read_and_hold
    sys.exit(main())
