"""The series that are read, and their samples as they were scraped."""

from collections.abc import Mapping
from math import isfinite

from msgspec import Struct

UP = "up"
SERVER_ID = "etcd_server_id"
HAS_LEADER = "etcd_server_has_leader"
COMMITTED = "etcd_server_proposals_committed_total"
APPLIED = "etcd_server_proposals_applied_total"
PENDING = "etcd_server_proposals_pending"
SIZE = "etcd_mvcc_db_total_size_in_bytes"
IN_USE = "etcd_mvcc_db_total_size_in_use_in_bytes"
QUOTA = "etcd_server_quota_backend_bytes"
STARTED = "process_start_time_seconds"
IS_LEADER = "etcd_server_is_leader"
CPU = "process_cpu_seconds_total"
MEMORY = "process_resident_memory_bytes"
PUTS = "etcd_mvcc_put_total"
SENT = "etcd_network_client_grpc_sent_bytes_total"
FAILED_SENDS = "etcd_network_peer_sent_failures_total"
FSYNC = "etcd_disk_wal_fsync_duration_seconds"
COMMIT = "etcd_disk_backend_commit_duration_seconds"
LINK = "etcd_network_peer_round_trip_time_seconds"
SERIES = (
    *(UP, SERVER_ID, HAS_LEADER, COMMITTED, APPLIED, PENDING, SIZE, IN_USE, QUOTA, STARTED),
    *(IS_LEADER, CPU, MEMORY, PUTS, SENT, FAILED_SENDS),
    *(f"{histogram}_{part}" for histogram in (FSYNC, COMMIT, LINK) for part in ("sum", "count")),
)
# etcd's own labels. Any other is the scraper's, and tells one target from another.
OWN_LABELS = ("server_id", "To")


class Scrape(Struct):
    """One member's values at one time, by series and by the id that the series is about, if any."""

    values: dict[tuple[str, str], float] = {}

    def add(self, name: str, labels: Mapping[str, str], value: float) -> None:
        if isfinite(value) and abs(value) < 2**62:
            self.values[name, next((labels[each] for each in OWN_LABELS if each in labels), "")] = value

    @property
    def has_answer(self) -> bool:
        """A scrape that failed has only Prometheus's own `up`."""
        return any(name != UP for name, _ in self.values)

    def get(self, name: str, about: str = "") -> float | None:
        return self.values.get((name, about))

    def is_of_same_process(self, other: "Scrape") -> bool:
        """The time of the start is worked out at each scrape, and wavers by a second as the clock is adjusted."""
        return abs((self.get(STARTED) or 0) - (other.get(STARTED) or 0)) < 2

    def ids_in(self, name: str) -> list[str]:
        return sorted(about for series, about in self.values if series == name and about)


class Target(Struct):
    """What was scraped from one address, or saved in one file. A scrape at time 0 has no known time.

    `hints` may name its node. `last_id` is the id that it had before the first of these scrapes.
    """

    source: str
    hints: list[str]
    scrapes: dict[int, Scrape] = {}
    is_saved: bool = False
    last_id: str = ""
