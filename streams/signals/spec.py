"""The declaration of a signal: how its lines are recognised, what is kept of them, and what they are used for."""

from collections.abc import Callable
from types import ModuleType
from typing import Any, Literal

from msgspec import Struct, field

from quorumwatch.schemas.rules import Signal
from quorumwatch.streams.read.decoding.line import Line

MEMBER_ID = r"[0-9a-f]{1,16}"
DURATION = r"[0-9][0-9.hmsnuµÂ]*s"


class Reading(Struct, gc=False):
    """What a measured line says, in the order of its signal's `group_by` and `measures`.

    `quote` is kept as evidence in place of a line that may hold private data.
    """

    group: tuple[str, ...]
    values: tuple[int, ...]
    quote: str = ""


class Counted(Struct, frozen=True):
    """How a signal's lines are counted in summaries, reports and metrics.

    The count goes under the signal's name in `signals`, unless it has a `field` of its own in `Counts`.
    """

    meaning: str
    field: str = ""
    by_node: bool = False


class SignalSpec(Signal, frozen=True, kw_only=True):
    """A kind of line that Quorumwatch knows. Code refers to it by its constant, so a misspelling fails the type check.

    Give a new signal a name with a dot, such as `tls.refused`. A user's signal cannot have one, so they never clash.
    """

    meaning: str

    # Recognising.
    by: Literal["etcd", "client", "anyone"] = "anyone"
    """Who writes such a line. `etcd` leaves out other programs' quotes, and `client` etcd's own and debug lines."""
    attributes: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Fields that structured lines carry under keys of their own. A field named `took` is a duration."""
    exclusive: bool = False
    """Such a line can quote anything, so it is tried first, and no other built-in signal is tried on it."""
    fallback: bool = False
    """It is tried last, and only on a line that no other built-in signal matched."""
    refine: Callable[[Line, dict[str, str]], dict[str, str] | None] | None = None
    """Is given the line and the fields found so far, and gives those to keep. None if it is no such line."""
    levels: tuple[str, ...] = ()
    """The levels that such a line has, where they matter."""

    # Measuring.
    measures: tuple[str, ...] = ()
    """The numbers in such a line, with their units. Samples of them are kept, and the worst lines by the first."""
    group_by: tuple[str, ...] = ()
    """The fields by which measures are kept apart. Each takes few values, and a line may leave out the last."""
    measure: Callable[[str, dict[str, Any] | None], Reading | None] | None = None
    """Reads the groups and measures from a line's text and, if it is JSON, its keys. None if it is no such line."""

    # Keeping.
    resolution_seconds: int = 1
    """Lines that differ only in time are merged into one fact within this time, which divides a minute."""
    count_only: bool = False
    """No detector reads such lines, and their text is not kept."""
    excerpt_from: str = ""
    """Of such a line, only a short excerpt that begins with these words is kept as evidence."""
    outlives_retention: bool = False
    """The newest such line is kept past the retention horizon."""
    series_days: int = 0
    """Each node's largest measure or duration in each hour is kept for this many days past the horizon."""

    # Roles.
    is_trouble: Callable[[dict[str, str]], bool] | None = None
    """Tells by its fields whether a line matters. Harmless lines open no incident and are not drawn."""
    opens_incident: bool = False
    lane: str = ""
    """How its lines look on the timeline. They are not drawn without one."""
    counter: Counted | None = None

    @property
    def is_bulk(self) -> bool:
        """Whether such lines can come by the thousand. They are kept by the window, and left out of `FactIndex`."""
        return self.count_only or bool(self.measures)


def never(_fields: dict[str, str]) -> bool:
    """The `is_trouble` of a signal whose lines are all routine."""
    return False


def signals_in(*modules: ModuleType) -> tuple[SignalSpec, ...]:
    """Every signal that the modules declare, with the exclusive ones first and the fallbacks last."""
    found = {each.name: each for module in modules for each in vars(module).values() if isinstance(each, SignalSpec)}
    return tuple(sorted(found.values(), key=lambda signal: (not signal.exclusive, signal.fallback)))
