"""Trouble that is close together in time."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import TypeVar

from quorumwatch.schemas.settings import Thresholds
from quorumwatch.streams.catalog.clients import is_harmful_retry
from quorumwatch.streams.diagnosis.leaderless import Adrift, Leaderless
from quorumwatch.streams.diagnosis.ledger import Term
from quorumwatch.streams.diagnosis.lives import between
from quorumwatch.streams.diagnosis.outages import SILENT, Outage
from quorumwatch.streams.diagnosis.story import Story
from quorumwatch.streams.facts.observed import Seen
from quorumwatch.streams.gaps import split_at_gaps

Item = TypeVar("Item")
Span = tuple[int, int]
_MINUTE_MS = 60_000
# Calls that were in flight fail up to a request timeout later.
_AFTERMATH_MS = 15_000
_RUN_UP_MS = 10_000


@dataclass
class Episode:
    """`steady_until_ms` is set where separate elections add up to churn: until then, one more would join it."""

    story: Story
    start_ms: int
    end_ms: int
    moments: list[Span]
    steady_until_ms: int | None = None
    margin_ms: int = _AFTERMATH_MS

    def lines(self, signal: str) -> list[Seen]:
        run_up_ms = min(_RUN_UP_MS, self.margin_ms)
        return between(self.story.seen[signal], self.start_ms - run_up_ms, self.end_ms + self.margin_ms)

    def terms_between(self, start_ms: int, end_ms: int) -> list[Term]:
        terms = _starting_within(self.story.terms, max(start_ms, self.start_ms), min(end_ms, self.end_ms), "at_ms")
        return [term for term in terms if term.kind != "initial"]

    @cached_property
    def terms(self) -> list[Term]:
        return self.terms_between(self.start_ms, self.end_ms)

    @cached_property
    def unplanned(self) -> list[Term]:
        return [term for term in self.terms if term.kind == "unplanned"]

    @cached_property
    def gaps(self) -> list[Leaderless]:
        return _starting_within(self.story.gaps, self.start_ms, self.end_ms, "start_ms")

    @cached_property
    def adrift(self) -> list[Adrift]:
        return _starting_within(self.story.adrift, self.start_ms, self.end_ms, "start_ms")

    @cached_property
    def outages(self) -> list[Outage]:
        start_ms, end_ms = self.start_ms - self.margin_ms, self.end_ms + self.margin_ms
        return [each for each in self.story.outages if each.start_ms <= end_ms and each.end_ms >= start_ms]

    @cached_property
    def timeouts(self) -> dict[str, list[Seen]]:
        """For each member, its peers' reports that it did not answer."""
        by_member: dict[str, list[Seen]] = {}
        for outage in self.outages:
            by_member.setdefault(outage.member, []).extend(outage.reported(*SILENT))
        return by_member


def _starting_within(items: list[Item], start_ms: int, end_ms: int, time: str) -> list[Item]:
    key = attrgetter(time)
    return items[bisect_left(items, start_ms, key=key) : bisect_right(items, end_ms, key=key)]


def is_near_timeout(seen: Seen, story: Story) -> bool:
    return seen.took_ms * 2 >= story.timeout_ms


def retry_storms(retries: list[Seen], thresholds: Thresholds) -> list[list[Seen]]:
    """The harmful retries of each minute that has too many."""
    by_minute: dict[int, list[Seen]] = defaultdict(list)
    for each in retries:
        if is_harmful_retry(each.fields):
            by_minute[each.at_ms // _MINUTE_MS].append(each)
    return [same for same in by_minute.values() if sum(each.count for each in same) >= thresholds.retries_per_minute]


def is_overdue(outage: Outage, thresholds: Thresholds) -> bool:
    limit = thresholds.planned_absence_seconds if outage.plan else thresholds.member_lost_seconds
    return not outage.removed and outage.end_ms - outage.start_ms >= limit * 1000


def episodes(story: Story, thresholds: Thresholds) -> list[Episode]:
    quiet_ms = round(thresholds.quiet_seconds * 1000)
    margin_ms = min(_AFTERMATH_MS, quiet_ms // 2)
    found = [
        Episode(story, run[0][0], max(end for _, end in run), run, margin_ms=margin_ms)
        for run in split_at_gaps(sorted(_moments(story, thresholds)), lambda span: span, quiet_ms)
    ]
    return _join_steady_churn(found, thresholds)


def _moments(story: Story, thresholds: Thresholds) -> list[Span]:
    """What opens an incident or keeps it open. A trickle of retries does neither, or none would ever end."""
    seen = story.seen
    lines = seen.of("slow_fsync", "stepped_down", "surfaced_error", "quota_alarm", "write_refused")
    lines += [each for each in seen["late_heartbeat"] if is_near_timeout(each, story)]
    lines += [each for each in seen["read_delayed"] if each.get("timed_out")]
    lines += [each for storm in retry_storms(seen["client_retry"], thresholds) for each in storm]
    moments = [(each.at_ms, each.last_ms) for each in lines]
    moments += [(term.at_ms, term.at_ms) for term in story.terms if term.kind != "initial"]
    moments += [(gap.start_ms, gap.end_ms) for gap in story.gaps]
    founding = [term.at_ms for term in story.terms if term.kind == "initial"]
    moments += [
        (span.start_ms, span.end_ms)
        for span in story.adrift
        if not (span.found and any(span.start_ms <= at_ms + 1000 and at_ms <= span.end_ms for at_ms in founding))
    ]
    moments += [(each.start_ms, each.end_ms) for each in story.outages if not each.plan or is_overdue(each, thresholds)]
    # An alarm lasts until it is disarmed, however quiet the logs are in between.
    alarm_ms = None
    for each in seen.of("quota_alarm", "quota_cleared"):
        if each.signal == "quota_cleared" and alarm_ms is not None:
            moments.append((alarm_ms, each.at_ms))
        alarm_ms = (alarm_ms or each.at_ms) if each.signal == "quota_alarm" else None
    return moments


def _join_steady_churn(found: list[Episode], thresholds: Thresholds) -> list[Episode]:
    """Single elections that keep coming are one incident, which lasts while their rate stays high."""
    window_ms, needed = round(thresholds.steady_window_seconds * 1000), thresholds.steady_episodes
    result: list[Episode] = []
    starts: list[int] = []
    for episode in found:
        result.append(episode)
        if not episode.unplanned:
            continue
        starts.append(episode.unplanned[0].at_ms)
        if len(starts) >= needed and starts[-1] - starts[-needed] <= window_ms:
            first = bisect_left(result, starts[-needed], key=attrgetter("end_ms"))
            moments = result[first].moments
            moments += [moment for part in result[first + 1 :] for moment in part.moments]
            until_ms = starts[1 - needed] + window_ms
            result[first:] = [
                Episode(episode.story, result[first].start_ms, episode.end_ms, moments, until_ms, episode.margin_ms)
            ]
    return result
