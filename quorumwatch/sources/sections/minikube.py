"""Reads `minikube logs`: the last lines of one node's containers and services, each under a `==> name <==` heading."""

import re
from collections.abc import Iterable, Iterator

from msgspec import structs

from quorumwatch.schemas.report import Skipped
from quorumwatch.sources.chunks import Chunk, line_breaks
from quorumwatch.sources.discover import LogFile, Section
from quorumwatch.sources.sections.dmesg import as_journal
from quorumwatch.sources.sections.pieces import has_marker, pieces_of
from quorumwatch.sources.spill import ScanResult
from quorumwatch.streams.read.decoding.layout import Place
from quorumwatch.streams.wording import listed

# Releases write a container's id as `etcd [ID]`, `etcd ["ID"]` or `etcd_ID`, and the oldest leave it out.
_ID = rb'(?: \["?[0-9a-f]{6,64}"?\]|_[0-9a-f]{6,64})'
_END = rb" <==[ \t\r]{0,64}\n"
_HEADING = re.compile(rb"==> (?P<title>(?P<name>[A-Za-z][A-Za-z0-9 -]{0,62}?)%b?)%b" % (_ID, _END))
# `head` and `tail` write such headings too, with the names of files.
_OWN_HEADING = re.compile(rb"==> (?:Audit|Last Start|container status|describe nodes|[a-z-]{1,63}%b)%b" % (_ID, _END))
# "Last Start" is minikube's own log, in the local time of the user's computer, and it quotes the containers' logs.
_NO_LOGS = ("Audit", "Last Start", "container status", "describe nodes", "kernel")
_JOURNALS = ("kubelet", "Docker", "containerd", "CRI-O")
_STAR = re.compile(rb"^[ \t]{0,16}\*(?: |(?=\r?$))", re.MULTILINE)
_UNAME = re.compile(rb"^[ \t]{0,16}Linux ([\w.-]{1,253}) \d", re.MULTILINE)
_JOURNAL_HOST = re.compile(rb" \d\d:\d\d:\d\d ([\w.-]{1,253}) [\w.-]{1,64}\[\d{1,10}\]: ")


def is_minikube_log(start: bytes) -> bool:
    return has_marker(start, _OWN_HEADING)


def minikube_logs(file: LogFile, chunks: Iterable[Chunk], scan: ScanResult) -> Iterator[tuple[LogFile, Chunk]]:
    """Yields each section that is a log, and tells the scan's bundle the node's name."""
    name, section = "", Section("from line 1", Place(), 0)
    nodes, left_out = scan.bundle.nodes_by_file, {}
    for piece in pieces_of(chunks, _HEADING):
        data = _STAR.sub(b"", piece.data) if b"*" in piece.data[:64] + piece.data[-8:] else piece.data
        if name == "kernel" and (host := _UNAME.search(data)):
            nodes[file.path] = host[1].decode()
        elif name in _JOURNALS and (host := _JOURNAL_HOST.search(data)):
            nodes.setdefault(file.path, host[1].decode())
        if name in _NO_LOGS:
            left_out[name] = True
        elif data.strip():
            # Empty lines come before a heading, and a chunk's last line shows how far its log goes.
            data = data.rstrip() + b"\n" if piece.marker else data
            yield structs.replace(file, section=section), Chunk(as_journal(data) if name == "dmesg" else data)
        if heading := piece.marker:
            name, lines_before = heading["name"].decode(), piece.lines_before + line_breaks(piece.data) + 1
            section = Section(heading["title"].decode(), Place(component=name.lower()), lines_before)
    if left_out:
        reason = f"sections that are no logs of the cluster: {listed(left_out)}"
        scan.passed_over.append(Skipped(file.name, reason))
