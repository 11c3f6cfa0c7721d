"""`quorumwatch inspect`."""

import argparse
from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from quorumwatch.agents.clock import wall_ms
from quorumwatch.commands import options
from quorumwatch.render.markup import Plain
from quorumwatch.schemas.common import Origin, to_datetime
from quorumwatch.schemas.settings import Settings
from quorumwatch.sources.inputs import read_inputs
from quorumwatch.sources.time_and_node import Assumptions
from quorumwatch.streams.errors import InputError, UnusableRecord
from quorumwatch.streams.facts.masking import mask
from quorumwatch.streams.read.decoding.line import Line
from quorumwatch.streams.read.decoding.timing import time_of
from quorumwatch.streams.read.ingest.events import node_of
from quorumwatch.streams.read.ingest.records import RecordReader
from quorumwatch.streams.signals.catalog import Match
from quorumwatch.streams.wording import plural

_SAMPLE_RECORDS = 2000
_TEXT_WIDTH = 200


class _Reading(Struct, frozen=True):
    origin: Origin
    line: Line
    matches: list[Match]
    cluster: str
    at_ms: int | None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_paths(parser, "*")
    parser.add_argument("--topic", nargs=1, metavar="NAME", help="sample the newest records of this topic instead")
    parser.add_argument("-n", "--lines", type=int, default=20, metavar="N", help="lines to show (default: 20)")
    options.add_settings(parser, kafka=True)


def run(args: argparse.Namespace) -> int:
    if bool(args.paths) == bool(args.topic):
        raise InputError("give either PATH or --topic NAME")
    settings, out = options.settings_from(args), Plain()
    notes: list[str] = []
    readings = options.run_briefly(_from_topic(settings, notes)) if args.topic else _from_files(args, settings, notes)
    tallies: dict[str, Counter[str]] = {name: Counter() for name in ("format", "cluster", "node", "signal")}
    examples: dict[tuple[str, ...], _Reading] = {}
    total = 0
    for each in readings:
        total += 1
        signals = [match.signal for match in each.matches] or ["(none)"]
        tallies["format"][_format(each.line)] += 1
        tallies["cluster"][each.cluster or "(none)"] += 1
        tallies["node"][node_of(each.line) or "(none)"] += 1
        tallies["signal"].update(signals)
        examples.setdefault((_format(each.line), *signals), each)
    out.paragraph(f"{plural(total, 'line')}, {total - tallies['signal']['(none)']:,} of them known.")
    rows = [
        (name, value, count)
        for name, tally in tallies.items()
        for value, count in tally.most_common(40 if name == "signal" else 10)
    ]
    if rows:
        out.table(("What", "Understood as", "Lines"), rows)
    for each in sorted(examples.values(), key=lambda each: not each.matches)[: max(0, args.lines)]:
        out.log(_describe(each))
    if tallies["cluster"]["(none)"]:
        notes.append("Known lines with no cluster become dead letters: see `records` in the settings.")
    if total == tallies["signal"]["(none)"]:
        notes.append("No line is known. Check that etcd's and the API servers' logs are here, as plain text.")
    if notes:
        out.items(list(dict.fromkeys(notes))[:40])
    print(out, end="")
    return 0


def _format(line: Line) -> str:
    return " > ".join(line.layers.split())


def _describe(reading: _Reading) -> list[str]:
    line = reading.line
    when = f"{to_datetime(reading.at_ms):%FT%T.%f}"[:-3] + "Z" if reading.at_ms else "(none)"
    signals = "; ".join(
        mask(" ".join([each.signal, *(f"{k}={v}" for k, v in each.fields.items())])) for each in reading.matches
    )
    return [
        f"{reading.origin}  {mask(line.text)[:_TEXT_WIDTH]}",
        f"  format: {_format(line)}  cluster: {reading.cluster or '(none)'}  node: {node_of(line) or '(none)'}"
        f"  component: {line.component or '(none)'}  time: {when}",
        f"  signal: {signals or '(none)'}",
    ]


def _from_files(args: argparse.Namespace, settings: Settings, notes: list[str]) -> Iterator[_Reading]:
    assumptions = Assumptions(wall_ms(), args.year, args.timezone)
    with read_inputs(
        args.paths, args.cluster, settings, assumptions, every_line=True, split=args.split, progress=True
    ) as inputs:
        for source in inputs:
            for each in source.resolver.lines():
                yield _Reading(
                    Origin(each.file, each.hit.number), each.hit.line, each.hit.matches, source.name, each.at_ms
                )
            notes += source.resolver.notes + [f"Skipped {each.file}: {each.reason}." for each in source.scan.skipped]


async def _from_topic(settings: Settings, notes: list[str]) -> list[_Reading]:
    from quorumwatch.agents.kafka.clients import connected, new_reader, read_to_end
    from quorumwatch.agents.kafka.topics import list_topics, partitions_of

    topic = settings.topics.logs[0]
    partitions = partitions_of(topic, (await list_topics(settings)).get(topic, 0))
    if not partitions:
        raise InputError(f"there is no topic {topic}")
    reader, readings = RecordReader(settings), []
    async with connected(new_reader(settings.kafka), settings.kafka) as consumer:
        firsts, ends = await consumer.beginning_offsets(partitions), await consumer.end_offsets(partitions)
        start = {each: max(firsts[each], ends[each] - _SAMPLE_RECORDS // len(partitions) - 1) for each in partitions}
        async for record in read_to_end(consumer, partitions, start):
            origin = Origin(None, None, topic, record.partition, record.offset)
            try:
                for line, matches in reader.lines(record.value or b""):
                    cluster = reader.cluster_of(line, topic, record.headers)
                    readings.append(_Reading(origin, line, matches, cluster, time_of(line, record.timestamp)))
                    if matches and not reader.catalog.screen.find(record.value):
                        notes.append("Some known lines are encoded, so the byte screen drops them: ship them as text.")
            except UnusableRecord as error:
                notes.append(f"Some records are unusable ({error.reason}): {error}.")
    return readings
