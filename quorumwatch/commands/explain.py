"""`quorumwatch explain`."""

import argparse
import os
import sys
import textwrap
from functools import lru_cache
from pathlib import Path

from quorumwatch.schemas.explanation import ExplainedLine
from quorumwatch.streams.errors import InputError
from quorumwatch.streams.output.explain.explainer import Explainer
from quorumwatch.text import decode_text, indented_json, name_of, printable, write_output

_MOST_LINES, _MOST_BYTES = 100_000, 2**26
_WIDTH = 110


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "lines", nargs="*", default=["-"], metavar="LINE", help="a line in quotes, a text file, or - (the default)"
    )
    parser.add_argument("--format", choices=("text", "json"), default="text")


def run(args: argparse.Namespace) -> int:
    explanation = Explainer().explain("\n".join(map(_text_of, args.lines)), _MOST_LINES)
    if args.format == "json":
        write_output(indented_json(explanation))
    else:
        write_output("\n".join(map(_in_words, explanation.lines)).encode())
    return 0


def _text_of(argument: str) -> str:
    if argument == "-":
        if sys.stdin is None:
            raise InputError("standard input is closed")
        if sys.stdin.isatty():
            print("Paste the lines, and then press Ctrl-D.", file=sys.stderr)
        data = sys.stdin.buffer.read(_MOST_BYTES + 1)
    elif os.path.exists(argument):  # noqa: PTH110  `Path.exists` raises for a line that is too long to be a name
        with Path(argument).open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
    else:
        return name_of(argument)
    text = decode_text(data)
    if len(data) > _MOST_BYTES or data.startswith((b"\x1f\x8b", b"PK\x03")):
        raise InputError(f"{argument} is packed, or larger than {_MOST_BYTES >> 20} MiB; use `quorumwatch analyze`")
    return text


def _in_words(line: ExplainedLine) -> str:
    text = printable(line.text)
    runbook = line.runbook and f" Runbook: {line.runbook}."
    paragraphs = [f"{line.concern.upper()}. {line.meaning}", line.next_step and f"Next: {line.next_step}{runbook}"]
    wrapped = (_wrapped(each) for each in paragraphs if each)
    return "\n".join([text[: 2 * _WIDTH] + "…" * (len(text) > 2 * _WIDTH), *wrapped, ""])


@lru_cache(maxsize=1024)
def _wrapped(paragraph: str) -> str:
    return textwrap.fill(paragraph, _WIDTH, initial_indent="  ", subsequent_indent="  ")
