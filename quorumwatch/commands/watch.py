"""`quorumwatch watch`."""

import argparse
import asyncio
import logging
import os
import re
import socket
import stat
import sys
from collections import defaultdict
from contextlib import AsyncExitStack, suppress
from hashlib import blake2b
from pathlib import Path

import msgspec
from msgspec import structs

from quorumwatch.agents.clock import wall_ms
from quorumwatch.commands import live_options, options
from quorumwatch.configuration import inventory_of
from quorumwatch.kube.target import Target
from quorumwatch.render.changes import alert_line, gist, health_line
from quorumwatch.schemas.common import to_datetime
from quorumwatch.schemas.settings import Limits, Settings, Thresholds
from quorumwatch.sources.discover import STANDARD_INPUT
from quorumwatch.sources.inputs import cluster_names
from quorumwatch.sources.scratch import scratch_folder
from quorumwatch.sources.spill import ScanResult
from quorumwatch.sources.time_and_node import Assumptions
from quorumwatch.streams.errors import InputError
from quorumwatch.streams.state.rows import Output
from quorumwatch.text import name_of, write_output
from quorumwatch.watch.feed import Feed
from quorumwatch.watch.files import FileFeed
from quorumwatch.watch.intake import Scanning
from quorumwatch.watch.pipes import JournalFeed, PipeFeed
from quorumwatch.watch.state import opened
from quorumwatch.watch.watcher import Watcher

_CLUSTER_STATE_BYTES = 2**26
_NEVER_LATE_SECONDS = 1e10
_MOST_REMEMBERED = 10_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="a file, a folder or -; each is one cluster")
    live_options.add_live(parser)
    parser.add_argument("--journal", action="store_true", help="follow this machine's journal")
    parser.add_argument("--journal-dir", metavar="DIR", help="follow the journal files in this folder")
    parser.add_argument("--cluster", metavar="NAME", help="read all inputs as one cluster of this name")
    parser.add_argument("--state", metavar="DIR", help="where to keep its state (default: under ~/.local/state)")
    parser.add_argument("--host", help="address that the page is served on (default: 127.0.0.1)")
    parser.add_argument("--port", help="its port (default: 6066)")
    parser.add_argument("--format", choices=("text", "json"), default="text", help="json is one alert to a line")
    parser.add_argument("--inventory", metavar="FILE", help="CSV or YAML of cluster labels")
    options.add_assumptions(parser)
    options.add_settings(parser)


def run(args: argparse.Namespace) -> int:
    targets = live_options.targets_of(args, bool(args.paths or args.journal or args.journal_dir))
    if args.cluster is not None and len(targets) > 1:
        raise InputError("--cluster cannot make one cluster of several contexts")
    logging.basicConfig(format="quorumwatch: %(message)s", level="WARNING")
    logging.getLogger("quorumwatch").setLevel("INFO")
    asyncio.run(_watch(args, targets, _with_own_defaults(options.settings_from(args), bool(args.paths))))
    return 0


def _with_own_defaults(settings: Settings, reads_files: bool) -> Settings:
    """A worker shares its memory among thousands of clusters. And lines in a file may be a copy of any age."""
    limits, thresholds = settings.limits, settings.thresholds
    if limits.cluster_state_bytes == Limits().cluster_state_bytes:
        limits = structs.replace(limits, cluster_state_bytes=_CLUSTER_STATE_BYTES)
    if reads_files and thresholds.lag_seconds == Thresholds().lag_seconds:
        thresholds = structs.replace(thresholds, lag_seconds=_NEVER_LATE_SECONDS)
    return structs.replace(settings, limits=limits, thresholds=thresholds)


async def _watch(args: argparse.Namespace, targets: list[Target], settings: Settings) -> None:
    inventory, own = inventory_of(settings), _outputs()
    async with AsyncExitStack() as stack:
        feeds: dict[str, list[Feed]] = defaultdict(list)
        for name, feed in [*_local_feeds(args, settings, own), *await _live_feeds(targets, settings, stack)]:
            name = name_of(name if args.cluster is None else args.cluster)
            if not (name and name.isprintable()):
                raise InputError(f"{name!r} cannot be a cluster's name; give another with --cluster")
            if feed.name not in (each.name for each in feeds[name]):
                feeds[name].append(feed)
        # What came through a pipe need have nothing to do with what comes through the next one.
        is_passing = all(isinstance(feed, PipeFeed) for each in feeds.values() for feed in each)
        folder = args.state or (stack.enter_context(scratch_folder()) if is_passing else _usual_folder(feeds))
        state = stack.enter_context(opened(Path(folder)))
        scanning = Scanning(settings, state.folder / "scratch", Assumptions(wall_ms(), args.year, args.timezone))
        own += [each.stat() for each in (state.folder / "scratch", *state.folder.glob("state.db*"))]
        show = _print_json if args.format == "json" else _TextPrinter().show
        await Watcher(feeds, inventory, scanning, state, show).run()


def _outputs() -> list[os.stat_result]:
    with suppress(OSError, AttributeError):
        return [os.fstat(each.fileno()) for each in (sys.stdout, sys.stderr)]
    return []


def _local_feeds(args: argparse.Namespace, settings: Settings, own: list[os.stat_result]) -> list[tuple[str, Feed]]:
    paths = list(dict.fromkeys(args.paths))
    feeds: list[tuple[str, Feed]] = []
    for name, path in zip(cluster_names(paths, [ScanResult() for _ in paths]), paths, strict=True):
        is_pipe = path == STANDARD_INPUT or (Path(path).exists() and stat.S_ISFIFO(Path(path).stat().st_mode))
        if not (is_pipe or Path(path).is_dir() or Path(path).is_file()):
            raise InputError(f"cannot read {path}: it is no file, folder or pipe that exists")
        feeds.append((name, PipeFeed(path) if is_pipe else FileFeed(path, own)))
    if args.journal or args.journal_dir:
        feeds.append((socket.gethostname(), JournalFeed(args.journal_dir, settings.retention_seconds)))
    return feeds


async def _live_feeds(targets: list[Target], settings: Settings, stack: AsyncExitStack) -> list[tuple[str, Feed]]:
    feeds: list[tuple[str, Feed]] = []
    for target in targets:
        from quorumwatch.kube.api import connected
        from quorumwatch.watch.pods import PodFeed

        api = await stack.enter_async_context(connected(target))
        feeds.append((api.name, PodFeed(api, settings)))
    return feeds


def _usual_folder(feeds: dict[str, list[Feed]]) -> Path:
    """One for each set of inputs, so that the same command goes on where it was, and another does not meet it."""
    inputs = sorted((name, feed.name, feed.address) for name, each in feeds.items() for feed in each)
    digest = blake2b(msgspec.json.encode(inputs), digest_size=4).hexdigest()
    home = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
    return home / "quorumwatch" / f"{re.sub(r'[^A-Za-z0-9-]+', '_', inputs[0][0])[:40]}-{digest}"


def _print_json(output: Output) -> None:
    if output.alerts:
        write_output(b"".join(msgspec.json.encode(alert) + b"\n" for alert in output.alerts))


class _TextPrinter:
    """Prints an alert when its gist changes, and a cluster when its health or its roll call does."""

    def __init__(self) -> None:
        self._alerts: dict[str, tuple[object, ...]] = {}
        self._clusters: dict[str, tuple[object, ...]] = {}

    def show(self, output: Output) -> None:
        lines = []
        for alert in sorted(output.alerts, key=lambda each: each.started_at):
            if self._alerts.pop(alert.id, None) != gist(alert):
                lines.append(alert_line(alert))
            self._alerts[alert.id] = gist(alert)
        while len(self._alerts) > _MOST_REMEMBERED:
            del self._alerts[next(iter(self._alerts))]
        for report in (view.cluster for view in output.views.values() if view and view.cluster):
            standing = report.health, [(each.name, each.state) for each in report.members]
            if self._clusters.get(report.cluster) != standing:
                self._clusters[report.cluster] = standing
                lines.append(health_line(report, to_datetime(wall_ms())))
        if lines:
            write_output("".join(f"{line}\n" for line in lines).encode())
