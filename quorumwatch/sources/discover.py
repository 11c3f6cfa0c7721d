"""Finds the files under a path that the user gave."""

import stat
import sys
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from quorumwatch.schemas.report import Skipped
from quorumwatch.streams.errors import InputError
from quorumwatch.streams.read.decoding.layout import Place, place_of
from quorumwatch.text import name_of

STANDARD_INPUT = "-"


class Section(Struct, frozen=True):
    """One log in a file that holds several. `place` says whose it is."""

    title: str
    place: Place
    lines_before: int


class LogFile(Struct, frozen=True):
    """A file to read, on disk or in an archive, or one section of it.

    `name` is how the user knows it. `path` is its whole path, which may show its node and pod.
    `in_subfolder` says that its folder is inside the path that the user gave, and so may be a machine's.
    """

    name: str
    path: str
    modified: float | None
    in_subfolder: bool = False
    section: Section | None = None

    @property
    def place(self) -> Place:
        return self.section.place if self.section else place_of(self.path)

    @property
    def title(self) -> str:
        return f"{self.name} ({self.section.title})" if self.section else self.name


def discover(path: str, skipped: list[Skipped], passed_over: list[Skipped]) -> Iterator[tuple[LogFile, int | None]]:
    """Yields each file with its size, if it has one, and adds what cannot be read to `skipped`.

    A file that is linked from two places comes once, and its other name is added to `passed_over`.
    Raises `InputError` if the path itself cannot be read.
    """
    if path == STANDARD_INPUT:
        if sys.stdin is None:
            raise InputError("cannot read standard input: it is closed")
        yield LogFile("stdin", path, None), None
        return
    root = Path(path)
    try:
        status = root.stat()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if not stat.S_ISDIR(status.st_mode):
        yield LogFile(name_of(path), str(root.absolute()), status.st_mtime), status.st_size if root.is_file() else None
        return
    visited, folders = {(status.st_dev, status.st_ino)}, [root]
    while folders:
        folder = folders.pop()
        try:
            children = sorted(folder.iterdir())
        except OSError as error:
            skipped.append(Skipped(name_of(folder), error.strerror or "unreadable"))
            continue
        for child in children:
            try:
                status = child.stat()
            except OSError as error:
                skipped.append(Skipped(name_of(child), error.strerror or "unreadable"))
                continue
            if (status.st_dev, status.st_ino) in visited:
                passed_over.append(Skipped(name_of(child), "a link to what was read under another name"))
                continue
            visited.add((status.st_dev, status.st_ino))
            if stat.S_ISDIR(status.st_mode):
                folders.append(child)
            elif stat.S_ISREG(status.st_mode):
                yield LogFile(name_of(child), str(child.absolute()), status.st_mtime, folder != root), status.st_size
            else:
                skipped.append(Skipped(name_of(child), "not a regular file"))
