"""The command line. Only the chosen command is imported, so `analyze` never loads Faust."""

import argparse
import atexit
import gc
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module

from quorumwatch.streams.errors import InputError
from quorumwatch.text import discard_output, printable, write_output

COMMANDS = {
    "analyze": "report on log files, folders and archives, or on a live cluster",
    "watch": "follow files, a journal or live clusters, with a page and paging, and no broker",
    "explain": "say what pasted log lines mean, and whether they are harmless",
    "ready": "say whether it is safe to take one member down",
    "mcp": "serve the answers to an assistant, over the Model Context Protocol",
    "compare": "say whether a fix worked, from logs before and after it",
    "report": "review a period of the fleet, or export one incident",
    "inspect": "show how the lines of a file or a topic are understood",
    "check": "validate the settings, and run the examples of your signals and rules",
    "run": "run a worker: log topics in; alerts, summaries and metrics out",
    "ship": "publish log files to a log topic",
    "alerts": "list or follow the alerts topic",
    "forget": "make the workers drop a retired cluster",
    "filter": "print a shipper filter that keeps only the lines that matter",
}
INPUT_ERROR = 2
_INTERRUPTED = 130
_PIPE_CLOSED = 141


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_given: object, **_more: object) -> None:
        from importlib.metadata import version

        print(f"quorumwatch {version('quorumwatch')}")
        parser.exit()


def parser_for(arguments: list[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="quorumwatch", description="What happened to etcd, why, and whom it hurt.")
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, purpose in COMMANDS.items():
        subparser = commands.add_parser(
            name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.", allow_abbrev=False
        )
        if arguments[:1] == [name]:
            command = import_module(f"quorumwatch.commands.{name}")
            command.add_arguments(subparser)
            subparser.set_defaults(run=command.run)
    return parser


def kubectl_plugin() -> int:
    """`kubectl quorumwatch`. The command is `analyze` unless one is given, and the input is the current context."""
    arguments = sys.argv[1:]
    has_command = arguments and arguments[0] in (*COMMANDS, "-h", "--help", "--version")
    return main(arguments if has_command else ["analyze", *arguments], as_plugin=True)


def main(arguments: list[str] | None = None, as_plugin: bool = False) -> int:
    """Runs a command. Whatever goes wrong gives status 2, so that status 1 is only ever a finding."""
    arguments = sys.argv[1:] if arguments is None else arguments
    gc.set_threshold(100_000)  # millions of small objects are made, and almost none in cycles
    atexit.register(gc.freeze)  # or the exit searches every module for cycles
    args = parser_for(arguments).parse_args(arguments, argparse.Namespace(as_plugin=as_plugin))
    try:
        with _unwinding_on_signals():
            if sys.stdout is None:
                raise InputError("cannot write the output: standard output is closed")
            status: int = args.run(args)
            write_output(b"")
        return status
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        discard_output()
        return _PIPE_CLOSED
    except InputError as error:
        message = str(error)
    except MemoryError:
        message = "ran out of memory"
    except OSError as error:
        with suppress(InputError, OSError):  # standard output may be what failed
            write_output(b"")
        message = f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error)
    except Exception:
        traceback.print_exc()
        message = "this is a bug in Quorumwatch; please report it with the lines above"
    for line in message.splitlines():
        print(f"quorumwatch: {printable(line)}", file=sys.stderr)
    return INPUT_ERROR


class _Terminated(SystemExit):
    """Raised by a signal that ends the process, so that temporary files and child processes are cleaned up first."""


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    def unwind(number: int, _frame: object) -> None:
        for each in handled:
            signal.signal(each, signal.SIG_IGN)  # a second signal must not cut the cleaning short
        raise _Terminated(number)

    handled = [each for each in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(each) == signal.SIG_DFL]
    for each in handled:
        signal.signal(each, unwind)
    try:
        yield
    except _Terminated as ending:
        signal.signal(ending.args[0], signal.SIG_DFL)
        signal.raise_signal(ending.args[0])
        raise
    finally:
        for each in handled:
            signal.signal(each, signal.SIG_DFL)
