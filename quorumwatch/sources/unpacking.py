"""Opens archives and compressed files, also inside one another. Their bytes tell the format, not their names."""

import bz2
import gzip
import io
import lzma
import re
import shutil
import stat
import sys
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import IO, Any, Self

from msgspec import Struct

from quorumwatch.schemas.report import Skipped
from quorumwatch.schemas.settings import Limits
from quorumwatch.sources.cut_zip import members_in_order
from quorumwatch.sources.scratch import writing_scratch

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

READ_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError, tarfile.TarError, zipfile.BadZipFile)
_DECOMPRESSORS: dict[str, Callable[[Any], Any]] = {"gz": gzip.open, "xz": lzma.open, "bz2": bz2.open, "zst": zstd.open}
_MAGIC = re.compile(rb"(?P<gz>\x1f\x8b)|(?P<xz>\xfd7zXZ\x00)|(?P<bz2>BZh.1AY&SY)|(?P<zst>\x28\xb5\x2f\xfd)")
_ZIP = b"PK\x03\x04"
HEAD_BYTES = 4096
_FREE_EXPANSION_BYTES = 2**28
_MEMBER_COST_BYTES = 4096  # so that a million empty members count too
_LINK = "a link or a device in an archive"


class LimitExceeded(Exception):
    """Raised for input past a stated limit."""


class ArchiveMember(Struct):
    """An unpacked file, or a plain one. `head` is its first bytes. `stream` is valid until the next is opened."""

    name: str
    head: bytes
    stream: IO[bytes]
    modified: float | None

    def read_whole(self, largest_bytes: int) -> bytes:
        """Raises `ValueError` if the file is larger."""
        data = bytearray()
        while block := self.stream.read(2**20):
            data += block
            if len(data) > largest_bytes:
                raise ValueError(f"larger than {largest_bytes // 2**20} MiB, which is the most for such a file")
        return bytes(data)


class _Layer(io.RawIOBase):
    """A stream whose first bytes have been looked at. A read error ends it, so what came before is kept."""

    def __init__(self, source: Any, block_bytes: int, spend: Callable[[int], None] | None) -> None:
        self._source, self._block_bytes, self._spend = source, block_bytes, spend
        self.error: Exception | None = None
        self.head = b""
        while len(self.head) < HEAD_BYTES and (more := self._next(HEAD_BYTES - len(self.head))):
            self.head += more
        self._unread = self.head

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        size = self._block_bytes if size < 0 else size
        if self._unread:
            data, self._unread = self._unread[:size], self._unread[size:]
            return data
        return self._next(min(size, self._block_bytes))

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def _next(self, size: int) -> bytes:
        try:
            data: bytes = b"" if self.error else self._source.read1(size)
        except READ_ERRORS as error:
            self.error, data = error, b""
        if self._spend:
            self._spend(len(data))
        return data


class _CheckedHeader(tarfile.TarInfo):
    """Makes a header that is cut off or damaged an error. tarfile takes it for the archive's end."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except tarfile.EOFHeaderError:  # type: ignore[attr-defined]
            raise
        except tarfile.HeaderError as error:
            raise tarfile.ReadError(str(error)) from error


class Unpacker:
    """Unpacks one file. What cannot be read is added to `skipped`, links to `passed_over`, and the rest is read."""

    def __init__(
        self, limits: Limits, skipped: list[Skipped], passed_over: list[Skipped], on_read: Callable[[int], None]
    ) -> None:
        self._limits, self._skipped, self._passed_over, self._on_read = limits, skipped, passed_over, on_read
        self._packed_bytes = self._unpacked_bytes = self._files_with_content = 0

    def members(self, name: str, file: IO[bytes], modified: float | None) -> Iterator[ArchiveMember]:
        """Yields the plain files in a file. Reading them may raise `LimitExceeded`."""
        return self._open(name, file, modified, 0, 2**22, self._count_packed)

    def _count_packed(self, size: int) -> None:
        self._packed_bytes += size
        self._on_read(size)

    def _count_unpacked(self, size: int) -> None:
        self._unpacked_bytes += size
        ratio = self._limits.expansion_ratio
        if self._unpacked_bytes > _FREE_EXPANSION_BYTES + ratio * self._packed_bytes:
            raise LimitExceeded(f"it unpacks to over {ratio} times its size (limits.expansion_ratio)")

    def _open(
        self,
        name: str,
        source: Any,
        modified: float | None,
        depth: int,
        block: int,
        spend: Callable[[int], None] | None,
    ) -> Iterator[ArchiveMember]:
        layer, files_before = _Layer(source, block, spend), self._files_with_content
        try:
            if not is_packed(layer.head):
                self._files_with_content += bool(layer.head)
                if layer.head or not layer.error:
                    yield ArchiveMember(name, layer.head, layer, modified)  # type: ignore[arg-type]
            elif depth >= self._limits.archive_depth:
                self._skipped.append(Skipped(name, f"packed more than {depth} deep (limits.archive_depth)"))
            elif _is_tar(layer.head):
                yield from self._tar(name, layer, depth + 1)
            elif decompress := _decompressor(layer.head):
                inner = decompress(io.BufferedReader(layer, 2**18))
                yield from self._open(name, inner, modified, depth + 1, 2**20, self._count_unpacked)
            else:
                yield from self._zip(name, source if depth == 0 and source.seekable() else layer, depth + 1)
        except READ_ERRORS as error:
            layer.error = layer.error or error
        if layer.error:
            read = "read up to there" if self._files_with_content > files_before else "nothing in it could be read"
            self._skipped.append(Skipped(name, f"cut short or damaged, and {read}: {layer.error}"))

    def _tar(self, name: str, layer: _Layer, depth: int) -> Iterator[ArchiveMember]:
        with tarfile.open(fileobj=layer, mode="r|", errors="replace", bufsize=2**16, tarinfo=_CheckedHeader) as archive:
            while member := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]  # or it grows with the archive
                self._count_unpacked(_MEMBER_COST_BYTES)
                path = f"{name}/{member.name.removeprefix('./')}"
                if member.isfile():
                    # A sparse member's holes are in no layer below, so they are counted here.
                    spend = self._count_unpacked if member.issparse() else None
                    yield from self._open(path, archive.extractfile(member), member.mtime, depth, 2**16, spend)
                elif not member.isdir():
                    self._passed_over.append(Skipped(path, _LINK))

    def _zip(self, name: str, source: Any, depth: int) -> Iterator[ArchiveMember]:
        with ExitStack() as stack:
            if not source.seekable():  # a zip's index is at its end
                with writing_scratch():
                    copy = stack.enter_context(tempfile.TemporaryFile(buffering=0))
                    shutil.copyfileobj(source, copy)
                source = copy
            else:
                self._count_packed(max(0, source.seek(0, io.SEEK_END) - HEAD_BYTES))
            if (archive := _with_index(source)) is None:
                yield from self._cut_zip(name, source, depth)
                return
            stack.enter_context(archive)
            for member in archive.infolist():
                path = f"{name}/{member.filename}"
                self._count_unpacked(_MEMBER_COST_BYTES)
                if stat.S_ISLNK(member.external_attr >> 16):
                    self._passed_over.append(Skipped(path, _LINK))
                    continue
                try:
                    file = archive.open(member)
                except (*READ_ERRORS, RuntimeError) as error:
                    self._skipped.append(Skipped(path, f"cannot be opened: {error}"))
                    continue
                with file:
                    if not member.is_dir():
                        yield from self._open(path, file, None, depth, 2**20, self._count_unpacked)

    def _cut_zip(self, name: str, source: IO[bytes], depth: int) -> Iterator[ArchiveMember]:
        for path, member in members_in_order(source):
            self._count_unpacked(_MEMBER_COST_BYTES)
            if not path.endswith("/"):
                yield from self._open(f"{name}/{path}", member, None, depth, 2**20, self._count_unpacked)
            while unread := member.read1(2**20):
                self._count_unpacked(len(unread))


def _with_index(source: IO[bytes]) -> zipfile.ZipFile | None:
    """Opens a zip by its index. None if it has none, or only that of another zip inside it."""
    try:
        archive = zipfile.ZipFile(source)
    except zipfile.BadZipFile:
        return None
    return archive if any(member.header_offset == 0 for member in archive.infolist()) else None


def is_packed(head: bytes) -> bool:
    """Whether a file that begins so is an archive, or compressed."""
    return _is_tar(head) or head.startswith(_ZIP) or _decompressor(head) is not None


def _is_tar(head: bytes) -> bool:
    return head[257:262] == b"ustar"


def _decompressor(head: bytes) -> Callable[[Any], Any] | None:
    magic = _MAGIC.match(head)
    return _DECOMPRESSORS[str(magic.lastgroup)] if magic else None
