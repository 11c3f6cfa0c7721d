"""`quorumwatch check`."""

import argparse
import os

from quorumwatch.agents.clock import wall_ms
from quorumwatch.checks.cleartext import secrets_in_the_clear
from quorumwatch.checks.examples import failed_examples
from quorumwatch.checks.labels import unknown_labels, unused_labels
from quorumwatch.commands import options
from quorumwatch.configuration import SettingsSource, inventory_of
from quorumwatch.streams.errors import InputError
from quorumwatch.streams.wording import plural
from quorumwatch.text import warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", metavar="FILE", help="the same as --config")
    options.add_settings(parser)


def run(args: argparse.Namespace) -> int:
    source = SettingsSource(args.file or args.config or os.environ.get("QUORUMWATCH_CONFIG"), os.environ, args.set)
    settings = source.load()
    inventory = inventory_of(settings)
    if failures := [*unknown_labels(settings, inventory), *failed_examples(settings, wall_ms())]:
        raise InputError("\n".join(f"{source.place(path)}: {problem}" for path, problem in failures))
    for path, problem in [*unused_labels(settings, inventory), *secrets_in_the_clear(settings)]:
        warn(f"{source.place(path)}: {problem}")
    examples = sum(len(each.examples + each.counter_examples) for each in settings.signals)
    examples += sum(bool(each.examples) + bool(each.counter_examples) for each in settings.rules)
    counts = plural(len(settings.signals), "signal"), plural(len(settings.rules), "rule"), plural(examples, "example")
    print("The settings are valid: {}, {}, {} passed.".format(*counts))
    return 0
