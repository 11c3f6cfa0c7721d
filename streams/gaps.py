"""Split what happened into runs, at the pauses."""

from collections.abc import Callable, Iterable
from typing import TypeVar

Item = TypeVar("Item")


def split_at_gaps(
    items: Iterable[Item], span_of: Callable[[Item], tuple[int, int]], apart_ms: float
) -> list[list[Item]]:
    """Items come in the order of their starts. A run ends where more than `apart_ms` passes with none."""
    runs: list[list[Item]] = []
    run_end_ms = 0
    for item in items:
        start_ms, end_ms = span_of(item)
        if not runs or start_ms - run_end_ms > apart_ms:
            runs.append([])
        runs[-1].append(item)
        if end_ms > run_end_ms:
            run_end_ms = end_ms
    return runs
