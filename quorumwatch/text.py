"""Text in and out of the process."""

import os
import sys
from pathlib import Path

import msgspec
import webencodings

from quorumwatch.streams.errors import InputError
from quorumwatch.streams.printable import printable as printable


def decode_text(data: bytes) -> str:
    text: str = webencodings.decode(data, "utf-8")[0]
    return text


def read_text(path: Path) -> str:
    try:
        return decode_text(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def write_output(data: bytes) -> None:
    """Writes to standard output, and flushes it. Raises `InputError` if that fails, unless a pipe was closed."""
    try:
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        discard_output()
        raise InputError(f"cannot write the output: {error.strerror}") from error


def indented_json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=1) + b"\n"


def warn(sentence: str) -> None:
    print(f"quorumwatch: warning: {printable(sentence)}", file=sys.stderr)


def discard_output() -> None:
    """Drops what could not be written to standard output, or Python would fail on it again as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def name_of(path: str | Path) -> str:
    """A file's name as text, though it may be any bytes."""
    return os.fsencode(path).decode(errors="replace")
