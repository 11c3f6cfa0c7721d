"""Follows a file, or all files in a folder, through rotation. It polls, which also works on a network file system."""

import os
import stat
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import chain
from pathlib import Path
from typing import IO

from msgspec import structs

from quorumwatch.sources.chunks import CHUNK_BYTES, blocks_between, line_breaks, split_into_chunks, whole_lines_end
from quorumwatch.sources.discover import LogFile, discover
from quorumwatch.sources.file_kinds import is_plain_log
from quorumwatch.streams.errors import InputError
from quorumwatch.streams.state.rows import Rows
from quorumwatch.text import name_of
from quorumwatch.watch.bookmarks import HEAD_BYTES, Bookmark, Bookmarks, digest_of
from quorumwatch.watch.feed import TAIL_BYTES, Feed, tail_of
from quorumwatch.watch.intake import Intake

# A file that can only be read whole may still be being written. At the start, the judge waits for it a little.
_SETTLED_SECONDS, _LONGEST_WAIT_SECONDS = 1, 5
# A writer may pause in the middle of a line. One that ends as JSON does is likelier to be whole.
_OPEN_LINE_SECONDS, _OPEN_JSON_SECONDS = 60, 3
_MOST_HELD = 32
_GONE = " (rotated)"

_Found = dict[str, tuple[LogFile, os.stat_result]]


class FileFeed(Feed):
    """`own` has what this process writes, which it must not read back. It may grow until `start`."""

    def __init__(self, path: str, own: list[os.stat_result]) -> None:
        self.name = f"path {name_of(Path(path).resolve())}"
        self.is_caught_up, self._is_waiting, self._path, self._own_files = False, False, path, own
        # A log that is deleted or moved away may hold lines that were not yet read, and may get a few more.
        self._held: dict[str, tuple[LogFile, IO[bytes]]] = {}
        self._changed_at: dict[str, tuple[tuple[int, int], float]] = {}

    async def start(self, rows: dict[str, bytes]) -> None:
        self._bookmarks, self._began = Bookmarks(rows), time.monotonic()
        self._own = {_inode(each) for each in self._own_files}
        next(discover(self._path, [], []), None)

    def take_rows(self) -> Rows:
        return self._bookmarks.take_rows()

    def read(self, intake: Intake) -> Iterator[None]:
        found, bookmarks = self._look(intake), self._bookmarks
        gone = self._held.keys() - found.keys()
        for inode in gone:
            file, opened = self._held[inode]
            # Another file may have its name by now, and the two must not be taken for one log.
            found[inode] = structs.replace(file, name=file.name.removesuffix(_GONE) + _GONE), os.fstat(opened.fileno())
        self._is_waiting = False
        for inode, (file, status) in found.items():
            bookmark = bookmarks.current.get(inode)
            if not bookmark or (bookmark.size, bookmark.modified_ns) != (status.st_size, status.st_mtime_ns):
                try:
                    yield from self._read_file(inode, file, status, intake)
                except OSError as error:
                    intake.warn(f"{file.name}: {error.strerror}")
        self.is_caught_up |= not self._is_waiting or time.monotonic() - self._began > _LONGEST_WAIT_SECONDS
        for inode in gone & self._held.keys():
            if self._quiet_seconds(inode, found[inode][1]) > _OPEN_LINE_SECONDS:
                self._held.pop(inode)[1].close()
        for inode in bookmarks.current.keys() - found.keys() if found else ():
            bookmarks.retire(inode)
        self._changed_at = {inode: each for inode, each in self._changed_at.items() if inode in found}

    def _look(self, intake: Intake) -> _Found:
        """The files as they are at one moment, so that no member's log is read much further than another's."""
        files: list[LogFile] = []
        try:
            files += (file for file, _ in discover(self._path, intake.scan.skipped, []))
        except InputError as error:
            intake.warn(f"{error}; waiting for it")
        found: _Found = {}
        is_own: dict[Path, bool] = {}
        for file in files:
            with suppress(OSError):  # it was rotated just now
                path = Path(file.path)
                if path.parent not in is_own:
                    is_own[path.parent] = _inode(path.parent.stat()) in self._own
                if not is_own[path.parent] and (inode := _inode(status := path.stat())) not in self._own:
                    found[inode] = file, status
        if not Path(self._path).is_dir() and self._bookmarks.current.keys() - found.keys():
            found = self._renamed() | found
        return found

    def _renamed(self) -> _Found:
        """The names that rotation has given to a file that is followed by itself, also while this process was away."""
        found: _Found = {}
        path = Path(self._path)
        with suppress(OSError):
            for each in (each for each in path.parent.iterdir() if each.name.startswith(path.stem)):
                inode = _inode(status := each.lstat())
                if stat.S_ISREG(status.st_mode) and (bookmark := self._bookmarks.current.get(inode)):
                    with each.open("rb") as opened:
                        if bookmark.tail_in(opened) is not None:
                            found[inode] = LogFile(name_of(each), str(each.absolute()), status.st_mtime), status
        return found

    def _quiet_seconds(self, inode: str, status: os.stat_result) -> float:
        """How long the file has been unchanged. Its own date may come from another machine's clock."""
        version, now = (status.st_size, status.st_mtime_ns), time.monotonic()
        if inode not in self._changed_at:
            self._changed_at[inode] = version, now - max(0, time.time() - status.st_mtime)
        elif self._changed_at[inode][0] != version:
            self._changed_at[inode] = version, now
        return now - self._changed_at[inode][1]

    def _read_file(self, inode: str, file: LogFile, status: os.stat_result, intake: Intake) -> Iterator[None]:
        with ExitStack() as stack:
            held = self._held.pop(inode, None)
            opened = stack.enter_context(held[1] if held else Path(file.path).open("rb", buffering=0))  # noqa: SIM115
            if _inode(os.fstat(opened.fileno())) != inode:
                return  # it was rotated since it was found
            bookmark, tail = self._place_in(inode, file, opened, intake)
            if bookmark.offset or not status.st_size or file.name.endswith(_GONE) or is_plain_log(file):
                end = self._end_of_lines(inode, opened, status, bookmark.offset, intake.longest_line)
                if end > bookmark.offset:
                    yield from _hand_over(
                        structs.replace(file, path=name_of(file.path)), opened, bookmark, tail, end, intake
                    )
                self._held[inode] = file, opened
                stack.pop_all()
            elif self._quiet_seconds(inode, status) >= _SETTLED_SECONDS:
                yield from self._read_whole(file, intake)
                end = status.st_size
            else:
                self._is_waiting = True
                return
        if end == status.st_size:
            bookmark.size, bookmark.modified_ns = status.st_size, status.st_mtime_ns
        if bookmark != self._bookmarks.current.get(inode):
            self._bookmarks.put(inode, bookmark)
        if len(self._held) > _MOST_HELD:
            self._held.pop(next(iter(self._held)))[1].close()

    def _read_whole(self, file: LogFile, intake: Intake) -> Iterator[None]:
        """Reads a file that is no plain log, such as an archive. Of a log that rotation has packed, only the rest."""
        lines: Counter[LogFile] = Counter()
        known: dict[LogFile, int] = {}
        for log, chunk in intake.scanner.chunks_of(file, None, intake.scan, lambda _size: None):
            if log not in known:
                original = None if log.section else self._bookmarks.original_of(log.name, chunk.data)
                known[log] = original.lines if original else 0
                if original:
                    intake.rename(original.name, log)
            before, count = lines[log], line_breaks(chunk.data)
            lines[log] += count
            if before + count > known[log]:
                repeated = max(0, known[log] - before)
                intake.add(log, chunk, (log.section.lines_before if log.section else 0) + before + repeated, repeated)
            yield

    def _place_in(self, inode: str, file: LogFile, opened: IO[bytes], intake: Intake) -> tuple[Bookmark, bytes]:
        """Where to go on in a file, and the last lines before that."""
        own, head = self._bookmarks.current.get(inode), os.pread(opened.fileno(), HEAD_BYTES, 0)
        known, tail = own, own.tail_in(opened) if own else None
        if tail is None:
            if own and own.offset:  # it was truncated, or its inode is now another file's
                self._bookmarks.retire(inode)
            known = self._bookmarks.original_of(file.name, head)
            tail = known.tail_in(opened) if known else None
        if known is None or tail is None:
            # A writer that does not append goes on at its old offset after a truncation, which leaves a hole.
            has_hole = own is not None and head == bytes(HEAD_BYTES)
            return Bookmark(file.name, offset=os.lseek(opened.fileno(), 0, os.SEEK_DATA) if has_hole else 0), b""
        if known.name != file.name:
            intake.rename(known.name, file)
        return structs.replace(known, name=file.name), tail

    def _end_of_lines(self, inode: str, opened: IO[bytes], status: os.stat_result, offset: int, longest: int) -> int:
        """How far to read now. A last line with no end is taken once the file has been quiet for long enough."""
        size, quiet_seconds = status.st_size, self._quiet_seconds(inode, status)
        for most in (TAIL_BYTES, longest + CHUNK_BYTES):
            start = max(offset, size - most)
            data = os.pread(opened.fileno(), max(0, size - start), start)
            end = whole_lines_end(data)
            if start == offset or end > data.find(b"\n") + 1:
                break
        is_over = quiet_seconds >= (_OPEN_JSON_SECONDS if data.endswith(b"}") else _OPEN_LINE_SECONDS)
        return size if is_over else start + end if end or start == offset else offset


def _hand_over(
    file: LogFile, opened: IO[bytes], bookmark: Bookmark, tail: bytes, end: int, intake: Intake
) -> Iterator[None]:
    """Reads from the bookmark up to `end`, and moves it there."""
    repeated = line_breaks(tail) + (not tail.endswith(b"\n") and bool(tail))
    blocks = chain([tail], blocks_between(opened, bookmark.offset, end))
    for chunk in split_into_chunks(blocks, intake.longest_line):
        bookmark.lines += intake.add(file, chunk, bookmark.lines, repeated)
        repeated = 0
        yield
    start = max(0, end - TAIL_BYTES - 1)
    tail = tail_of(os.pread(opened.fileno(), end - start, start))
    bookmark.offset, bookmark.tail, bookmark.tail_bytes = end, digest_of(tail), len(tail)
    bookmark.head = digest_of(os.pread(opened.fileno(), min(end, HEAD_BYTES), 0))


def _inode(status: os.stat_result) -> str:
    return f"{status.st_dev}:{status.st_ino}"
