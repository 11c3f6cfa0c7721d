"""A log line with what its envelope, wrappers and format say about it."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct

from quorumwatch.streams.read.decoding.stamps import Stamp

# Panics count as fatal. Both are empty where the line does not show them.
Level = Literal["", "debug", "info", "warn", "error", "fatal"]
Author = Literal["", "etcd", "etcd_client", "other"]
Headers = Sequence[tuple[str, bytes | None]]


class Record(Struct, gc=False):
    """A Kafka record, which holds one line or several. `timestamp` is in milliseconds."""

    offset: int
    timestamp: int
    value: bytes
    headers: Headers = ()


class Line(Struct, array_like=True, gc=False):
    """One log line. Each envelope and wrapper that is removed from `text` fills in what it knows.

    `own` is the program's timestamp and `wrapped` that of the layers around it.
    `route` names the way that the line came, and `cursor` tells equal lines on that route apart.
    `layers` names what was removed, outermost first, for people to read.
    `copied_from` is the file that grep named, if the line is grep's output.
    `broken_record` says that the whole record began as JSON, but is not valid or was cut off.
    `is_message` says that the layers so far have named the writer, so that all of `text` is what that writer chose.
    `topic` is the Kafka topic that a dump of it names.
    `author` is `etcd` for a member's own line, `etcd_client` for etcd's client library in any program, and `other`
    for a program that is certainly not etcd, so that a line of etcd's in it is only a quote.
    `attributes` holds the line's fields, when it is JSON.
    """

    text: str
    own: Stamp | None = None
    wrapped: Stamp | None = None
    cluster: str = ""
    node: str = ""
    namespace: str = ""
    pod: str = ""
    component: str = ""
    route: str = ""
    cursor: str = ""
    layers: str = ""
    level: Level = ""
    author: Author = ""
    labels: dict[str, str] | None = None
    attributes: dict[str, Any] | None = None
    copied_from: str = ""
    broken_record: bool = False
    from_loki: bool = False
    topic: str = ""
    is_message: bool = False

    @property
    def by_etcd(self) -> bool:
        """Whether etcd's code wrote the line, as a member or as a client library."""
        return self.author in ("etcd", "etcd_client")
