"""The wall clock, which the stream logic is only ever told."""

import time


def wall_ms() -> int:
    return time.time_ns() // 10**6
