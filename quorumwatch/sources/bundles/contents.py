"""What a bundle's objects say, gathered from all of its files."""

from msgspec import Struct

from quorumwatch.sources.metrics.scrapes import Target
from quorumwatch.streams.signals.spec import SignalSpec


class Observation(Struct, frozen=True):
    """Something that an object shows, which will become an event.

    `text` describes it as evidence. One with no `at_ms` was true when the bundle was made.
    """

    signal: str
    file: str
    text: str
    fields: dict[str, str]
    at_ms: int | None = None
    node: str = ""
    etcd: str = ""
    values: tuple[int, ...] = ()


class Endpoint(Struct, frozen=True):
    """What etcdctl found at one client URL. `error` is empty if it answered, and `member_id` if it gave none."""

    url: str
    file: str
    error: str = ""
    member_id: str = ""


class Bundle(Struct):
    """All that a bundle's objects say.

    `saved_ms` is the newest date of their files. `members_by_url` has each started member's raft id and name,
    and `learners` the ids of those that do not vote.
    """

    name: str = ""
    saved_ms: int = 0
    labels: dict[str, str] = {}
    nodes_by_pod: dict[tuple[str, str], str] = {}
    nodes_by_folder: dict[str, str] = {}
    nodes_by_file: dict[str, str] = {}
    members_by_url: dict[str, tuple[str, str]] = {}
    learners: set[str] = set()
    endpoints: list[Endpoint] = []
    observations: list[Observation] = []
    targets: list[Target] = []
    notes: list[str] = []

    def __bool__(self) -> bool:
        return bool(self.labels or self.endpoints or self.observations or self.targets or self.notes)

    def observe(self, signal: SignalSpec, file: str, text: str, *, etcd: str = "", **fields: str) -> None:
        """Adds something that was true when the bundle was made. Empty fields are left out."""
        given = {name: value for name, value in fields.items() if value}
        self.observations.append(Observation(signal.name, file, text, given, etcd=etcd))

    def update(self, other: "Bundle") -> None:
        self.name = self.name or other.name
        self.saved_ms = max(self.saved_ms, other.saved_ms)
        self.labels |= other.labels
        self.nodes_by_pod |= other.nodes_by_pod
        self.nodes_by_folder |= other.nodes_by_folder
        self.nodes_by_file |= other.nodes_by_file
        self.members_by_url |= other.members_by_url
        self.learners |= other.learners
        self.endpoints += other.endpoints
        self.observations += other.observations
        self.targets += other.targets
        self.notes += other.notes
