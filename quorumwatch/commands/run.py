"""`quorumwatch run`."""

import argparse
import asyncio
import logging
import os
import sys

from quorumwatch.commands import options
from quorumwatch.configuration import inventory_of
from quorumwatch.streams.errors import InputError
from quorumwatch.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_settings(parser, kafka=True)
    parser.add_argument("--topic", action="append", metavar="NAME", help="a log topic; may be repeated")
    parser.add_argument("--host", help="address that the HTTP server listens on")
    parser.add_argument("--port", help="its port")
    parser.add_argument("--inventory", metavar="FILE", help="CSV or YAML of cluster labels")
    parser.add_argument("-v", "--verbose", action="store_true", help="log all that Faust and aiokafka do")


def run(args: argparse.Namespace) -> int:
    settings = options.settings_from(args)
    inventory = inventory_of(settings)
    # The worker turns the libraries' warnings on as soon as it has reached Kafka.
    logging.basicConfig(
        format="%(asctime)s %(levelname)s %(name)s: %(message)s", level="INFO" if args.verbose else "CRITICAL"
    )
    logging.getLogger("quorumwatch").setLevel("INFO")
    from quorumwatch.agents.worker import Worker

    status = 0
    try:
        asyncio.new_event_loop().run_until_complete(Worker(settings, inventory).run())
    except InputError as error:
        print(f"quorumwatch: {printable(str(error))}", file=sys.stderr, flush=True)
        status = 2
    os._exit(status)  # Faust's consumer thread would keep the process alive after an error
