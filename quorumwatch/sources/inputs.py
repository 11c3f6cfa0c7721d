"""Reads the paths that a user gives, and groups what they hold into named clusters."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct, structs

from quorumwatch.schemas.report import Skipped
from quorumwatch.schemas.settings import Settings
from quorumwatch.sources.discover import STANDARD_INPUT
from quorumwatch.sources.file_scanner import ScanOptions
from quorumwatch.sources.parallel import scan_paths
from quorumwatch.sources.scratch import scratch_folder
from quorumwatch.sources.skipped import listing
from quorumwatch.sources.spill import ScanResult
from quorumwatch.sources.time_and_node import Assumptions, LineResolver
from quorumwatch.streams.errors import InputError
from quorumwatch.text import name_of

_SUFFIXES = re.compile(r"(?:\.(?:log|txt|json|jsonl|ndjson|tar|tgz|zip|gz|xz|bz2|zst|age)){1,3}$")
_UNTELLING_NAME = re.compile(r"must-gather(?:\.local.*|[._-]\d.*)?|artifacts|gather-.*")


class ClusterInput(Struct):
    """One cluster's scanned files. `resolver` yields their lines."""

    name: str
    scan: ScanResult
    resolver: LineResolver


@contextmanager
def read_inputs(
    paths: Sequence[str],
    cluster: str | None,
    settings: Settings,
    assumptions: Assumptions,
    *,
    every_line: bool = False,
    split: bool = False,
    progress: bool = False,
) -> Iterator[list[ClusterInput]]:
    """Scans the paths. Each is one cluster, unless `cluster` names them all.

    Lines from Loki belong to the cluster in their labels. With `split`, so does any record that names a cluster.
    The lines can be read until the context ends. Raises `InputError` if nothing could be read.
    """
    paths = list(dict.fromkeys(paths))
    _check_count(len(paths) if cluster is None else 1, settings)
    with scratch_folder() as scratch:
        scans = scan_paths(paths, ScanOptions(settings, scratch, every_line, split), progress)
        skipped = [skip for each in scans for skip in each.skipped]
        if skipped and not any(each.chunks or each.bundle for each in scans):
            raise InputError(f"nothing could be read: {skipped[0].file}: {skipped[0].reason}")
        clusters: dict[str, ScanResult] = defaultdict(ScanResult)
        for path_name, scan in zip(cluster_names(paths, scans), scans, strict=True):
            for name, part in ({cluster: scan} if cluster is not None else _by_cluster(scan, path_name)).items():
                clusters[name_of(name)].update(part)
        _check_count(len(clusters), settings)
        for scan in clusters.values():
            scan.skipped = listing(scan.skipped, scan.passed_over)
        yield [ClusterInput(name, scan, LineResolver(scan, assumptions)) for name, scan in clusters.items()]


def _check_count(clusters: int, settings: Settings) -> None:
    if clusters > settings.limits.clusters:
        raise InputError(f"{clusters} clusters are more than limits.clusters allows ({settings.limits.clusters})")


def _by_cluster(scan: ScanResult, path_name: str) -> dict[str, ScanResult]:
    """Splits what a path holds by the clusters that its lines were given. Those that name none go by the path."""
    named = sorted({chunk.cluster for chunk in scan.chunks} - {""})
    if not named:
        return {path_name: scan}
    has_more = scan.bundle or any(chunk.has_known_lines for chunk in scan.chunks if not chunk.cluster)
    rest = path_name if has_more else named[0]
    parts: dict[str, ScanResult] = {name: ScanResult() for name in named}
    parts[rest] = structs.replace(scan, chunks=[])
    for chunk in scan.chunks:
        part = parts[chunk.cluster or rest]
        if chunk.cluster or has_more:
            part.chunks.append(chunk)
            part.lines_by_file[chunk.file] = scan.lines_by_file[chunk.file]
    kept = {chunk.file.name for part in parts.values() for chunk in part.chunks}
    dropped = {chunk.file.name for chunk in scan.chunks} - kept
    parts[rest].passed_over += [Skipped(name, "names no cluster, and has no known line") for name in dropped]
    return parts


def cluster_names(paths: list[str], scans: list[ScanResult]) -> list[str]:
    """Names each cluster after its path's last part, or for a must-gather by the name inside it."""
    names = []
    for path, scan in zip(paths, scans, strict=True):
        last = Path(path).resolve().name if Path(path).name in ("", "..") else Path(path).name
        name = "stdin" if path == STANDARD_INPUT else _SUFFIXES.sub("", last) or path
        inside = scan.bundle.name or scan.bundle.labels.get("cluster_id")
        names.append(inside if inside and _UNTELLING_NAME.fullmatch(name) else name)
    uses = Counter(names)
    return [name if uses[name] == 1 else path for name, path in zip(names, paths, strict=True)]
