"""Follows what another program writes: standard input, a named pipe, or `journalctl`."""

import asyncio
import os
import re
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import orjson

from quorumwatch.sources.chunks import whole_lines_end
from quorumwatch.sources.discover import STANDARD_INPUT, LogFile
from quorumwatch.streams.errors import InputError
from quorumwatch.streams.state.rows import Rows
from quorumwatch.text import name_of
from quorumwatch.watch.feed import MOST_WAITING_BYTES, Feed, Stream
from quorumwatch.watch.intake import Intake

_BLOCK_BYTES = 2**18
_SPELL_SECONDS = 0.5
_FIRST_BYTE_SECONDS, _LONGEST_CATCH_UP_SECONDS = 3, 30
# Run as a service, this process writes its alerts to the journal, and they quote etcd's errors.
_OWN_ENTRY = re.compile(rb'^.*"_CMDLINE" ?: ?"[^"\n]*quorumwatch watch\b.*\n', re.MULTILINE)


class _Pipe(Feed):
    """Bytes that come in blocks. What was there before comes at once, so it has caught up when they slow down."""

    def __init__(self, file: LogFile) -> None:
        self.is_caught_up = False
        self._stream, self._waiting = Stream(file), bytearray()
        self._is_closed = self._has_slowed = False

    async def _gather(self, reader: asyncio.StreamReader) -> None:
        began, has_begun = time.monotonic(), False
        while not reader.at_eof():
            size = 0
            with suppress(TimeoutError):
                async with asyncio.timeout(_SPELL_SECONDS):
                    while len(self._waiting) <= MOST_WAITING_BYTES and (block := await reader.read(_BLOCK_BYTES)):
                        self._waiting += block
                        size += len(block)
            if len(self._waiting) > MOST_WAITING_BYTES:
                await asyncio.sleep(0.01)
            else:
                waited_seconds = time.monotonic() - began
                has_begun |= size > 0 or waited_seconds > _FIRST_BYTE_SECONDS
                self._has_slowed |= has_begun and (size < _BLOCK_BYTES or waited_seconds > _LONGEST_CATCH_UP_SECONDS)
        self._is_closed = True

    def _take(self) -> bytes:
        data = bytes(self._waiting)
        end = len(data) if self._is_closed else whole_lines_end(data) or len(data) * (len(data) > MOST_WAITING_BYTES)
        del self._waiting[:end]
        self.is_caught_up, self.has_ended = self._has_slowed or self._is_closed, self._is_closed
        return data[:end]


class PipeFeed(_Pipe):
    """Standard input or a named pipe. It has no place to go back to."""

    def __init__(self, path: str) -> None:
        super().__init__(LogFile("stdin" if path == STANDARD_INPUT else name_of(path), name_of(path), None))
        self.name, self._path = f"pipe {name_of(path)}", path

    async def start(self, rows: dict[str, bytes]) -> None:
        if self._path == STANDARD_INPUT and sys.stdin is None:
            raise InputError("cannot read standard input: it is closed")
        if self._path != STANDARD_INPUT and not os.access(self._path, os.R_OK):
            raise InputError(f"cannot read {self._path}: Permission denied")

    async def run(self) -> None:
        # Standard input may be a file or a terminal, for which the event loop cannot wait. A thread can.
        theirs, ours = os.pipe()
        threading.Thread(target=self._copy, args=(ours,), daemon=True).start()
        reader = asyncio.StreamReader(_BLOCK_BYTES)
        with os.fdopen(theirs, "rb") as pipe:
            transport, _ = await asyncio.get_running_loop().connect_read_pipe(
                lambda: asyncio.StreamReaderProtocol(reader), pipe
            )
            try:
                await self._gather(reader)
            finally:
                transport.close()

    def read(self, intake: Intake) -> Iterator[None]:
        return self._stream.hand_over(self._take(), intake)

    def _copy(self, output: int) -> None:
        with suppress(OSError), os.fdopen(output, "wb") as copy:
            source = sys.stdin.fileno() if self._path == STANDARD_INPUT else os.open(self._path, os.O_RDONLY)
            while block := os.read(source, _BLOCK_BYTES):
                copy.write(block)
                copy.flush()


class JournalFeed(_Pipe):
    """The machine's journal, or the one in `folder`. At first it is read from `since_seconds` ago."""

    def __init__(self, folder: str | None, since_seconds: int) -> None:
        super().__init__(LogFile("journal", "journal", None))
        self.name = f"journal {name_of(Path(folder).resolve())}" if folder else "journal"
        # Without --merge, --follow leaves out the boots before this one.
        self._command = ["journalctl", "--follow", "--no-tail", "--all", "--output=json"]
        self._command.append(f"--directory={folder}" if folder else "--merge")
        self._since = f"--since=-{since_seconds}s"
        self._rows: Rows = {}

    async def start(self, rows: dict[str, bytes]) -> None:
        place = f"--after-cursor={rows['cursor'].decode()}" if "cursor" in rows else self._since
        try:
            self._process = await asyncio.create_subprocess_exec(
                *self._command, place, stdin=asyncio.subprocess.DEVNULL, stdout=asyncio.subprocess.PIPE
            )
        except FileNotFoundError:
            raise InputError("--journal needs journalctl, which is not installed here") from None

    async def run(self) -> None:
        assert self._process.stdout
        try:
            await self._gather(self._process.stdout)
            raise InputError(f"journalctl ended, with status {await self._process.wait()}")
        finally:
            with suppress(ProcessLookupError):
                self._process.kill()

    def read(self, intake: Intake) -> Iterator[None]:
        data = self._take()
        self.has_ended = False
        with suppress(orjson.JSONDecodeError, LookupError):
            self._rows["cursor"] = orjson.loads(data[data.rfind(b"\n", 0, -1) + 1 :])["__CURSOR"].encode()
        return self._stream.hand_over(_OWN_ENTRY.sub(b"", data) if b"quorumwatch watch" in data else data, intake)

    def take_rows(self) -> Rows:
        rows, self._rows = self._rows, {}
        return rows
