"""The sentences with which the review of a period opens."""

from math import floor

from quorumwatch.schemas.past import AlertBrief
from quorumwatch.schemas.period import CauseFigures, ClusterFigures, Figures, Filling
from quorumwatch.streams.wording import duration, listed, plural

_LEVEL = 0.05


def summary_of(
    figures: Figures,
    seen: Figures,
    previous: Figures | None,
    clusters: list[ClusterFigures],
    causes: list[CauseFigures],
    incidents: list[AlertBrief],
    filling: list[Filling],
) -> list[str]:
    """What happened, how that compares with the period before, and what was not seen.

    `seen` are the figures of the clusters whose etcd was heard.
    """
    heard = [each for each in clusters if each.figures]
    if not heard:
        return ["No logs were read for this period, so nothing can be said of it."]
    sentences = [_incidents(figures, heard)]
    most = max((each.incidents for each in causes), default=0)
    if most > 1:
        commonest = listed(each.cause.replace("_", " ") for each in causes if each.incidents == most)
        sentences.append(f"The commonest cause was {commonest} ({plural(most, 'incident')}).")
    if firing := sorted({each.cluster for each in incidents if each.status == "firing"}):
        sentences.append(f"An incident is still open in {listed(firing)}.")
    if seen.availability is not None:
        lost = seen.seconds_without_quorum
        sentences.append(
            f"etcd had a quorum for {percentage(seen.availability)} of the time that was seen"
            + (f", and none for at least {duration(lost * 1000)} in all." if lost else ".")
        )
    if full := [each.cluster for each in filling if each.share >= 1]:
        sentences.append(f"The database was full in {listed(full)} when it was last measured.")
    if soonest := next((each for each in filling if each.full_at and each.share < 1), None):
        sentences.append(
            f"The database of {soonest.cluster} is forecast to be full at {soonest.full_at:%Y-%m-%d %H:%M} UTC."
        )
    sentences.append(_change(figures, previous))
    if silent := [each.cluster for each in clusters if not (each.figures and each.figures.observed_hours)]:
        sentences.append(
            f"No known line came from {listed(silent)} in this period, so nothing can be said of etcd there."
        )
    if blind := [each.cluster for each in heard if not each.etcd_heard and each.cluster not in silent]:
        sentences.append(f"None of etcd's own lines were read from {listed(blind)}, so elections there are unknown.")
    return sentences


def percentage(availability: float) -> str:
    """Rounded down, so that an outage never reads as 100%."""
    return f"{floor(availability * 100_000) / 1000:g}%"


def _incidents(figures: Figures, heard: list[ClusterFigures]) -> str:
    if not figures.incidents:
        return f"The logs of {plural(len(heard), 'cluster')} show no incident."
    hit = sum(bool(each.causes) for each in heard)
    critical = f"{figures.critical:,} {'was' if figures.critical == 1 else 'were'}" if figures.critical else "None was"
    return (
        f"{hit:,} of {plural(len(heard), 'cluster')} had {plural(figures.incidents, 'incident')}. {critical} critical."
    )


def _change(now: Figures, before: Figures | None) -> str:
    if before is None or not before.observed_hours or not now.observed_hours:
        return "There are no logs of the period before to compare with."
    from quorumwatch.streams.fleet.rate_ratio import RateRatio  # scipy takes longer to load than a small file to read

    ratio = RateRatio(now.incidents, now.observed_hours, before.incidents, before.observed_hours)
    if ratio.p_value() >= _LEVEL:
        verdict = "the difference is within chance"
    else:
        verdict = f"incidents have become {'less' if ratio.estimate < 1 else 'more'} frequent"
    return f"The period before had {plural(before.incidents, 'incident')}. For the time observed, {verdict}."
