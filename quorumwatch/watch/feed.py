"""What every source of lines has in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from quorumwatch.sources.chunks import Chunk, line_breaks, split_into_chunks
from quorumwatch.sources.discover import LogFile
from quorumwatch.streams.state.rows import Rows
from quorumwatch.watch.intake import Intake

TAIL_BYTES = 4096
MOST_WAITING_BYTES = 2**24  # that a feed holds before it stops reading from its source


class Feed(ABC):
    """A source of one cluster's lines. `name` tells it from the cluster's other feeds, and is the same after a restart.

    It `is_caught_up` once it has handed over what its source held at the start. It `has_ended` if no more can come.
    """

    name: str
    address = ""  # of its source, where the name does not say it
    is_caught_up = True
    has_ended = False

    async def start(self, rows: dict[str, bytes]) -> None:  # noqa: B027
        """Goes back to the place that `take_rows` gave. Raises `InputError` if the source cannot be read."""

    async def run(self) -> None:  # noqa: B027
        """Gathers lines until it is cancelled, where the source has to be waited for."""

    @abstractmethod
    def read(self, intake: Intake) -> Iterator[None]:
        """Hands over the new lines, without waiting for any. It yields where other work may run."""

    def take_rows(self) -> Rows:
        """What has changed of its place, which is just after the last line that it handed over."""
        return {}


class Stream:
    """A log that cannot be read twice, so that its last lines are kept in memory. `lines` counts all so far."""

    def __init__(self, file: LogFile, lines: int = 0) -> None:
        self.lines, self._file, self._tail = lines, file, b""

    def hand_over(self, data: bytes, intake: Intake) -> Iterator[None]:
        """Takes whole lines."""
        blocks = (data[start : start + 2**18] for start in range(0, len(data), 2**18))
        for chunk in split_into_chunks(blocks, intake.longest_line):
            with_tail = Chunk(self._tail + chunk.data, chunk.too_long)
            self.lines += intake.add(self._file, with_tail, self.lines, line_breaks(self._tail))
            self._tail = tail_of(with_tail.data)
            yield


def tail_of(data: bytes) -> bytes:
    """The last few lines. It is empty if the last one is very long."""
    if len(data) <= TAIL_BYTES:
        return data
    start = data.find(b"\n", -TAIL_BYTES - 1) + 1
    return data[start:] if start else b""
