"""Joins a cluster's excesses into one alert for each spell of illness."""

from collections.abc import Iterable, Iterator

from quorumwatch.schemas.alert import Alert
from quorumwatch.streams.fleet.excess import Excess
from quorumwatch.streams.fleet.grid import Grid
from quorumwatch.streams.fleet.lifetime import lifetime
from quorumwatch.streams.ids import alert_id
from quorumwatch.streams.wording import plural

_HOLD_SECONDS = 6 * 3600


def outlier_alerts(grid: Grid, excesses: Iterable[Excess], now_window: int, cut_day: int | None) -> Iterator[Alert]:
    """`cut_day` is the first day judged, where earlier ones no longer are: a spell that reaches it lost its start."""
    spells: list[list[Excess]] = []
    for excess in sorted(excesses, key=lambda each: (each.cluster, each.last_window)):
        last = spells[-1][-1] if spells else None
        if last and last.cluster == excess.cluster and excess.last_window - last.last_window <= grid.day_windows:
            spells[-1].append(excess)
        else:
            spells.append([excess])
    for spell in spells:
        # The day, since the moment of first discovery moves while that day's peers are still coming in.
        day = spell[0].last_window // grid.day_windows
        alert = _alert(grid, spell, "standing" if day == cut_day else day, now_window)
        if day != cut_day or alert.status == "firing":
            yield alert


def _alert(grid: Grid, spell: list[Excess], since: str | int, now_window: int) -> Alert:
    last_window = spell[-1].last_window
    latest = [each for each in spell if each.last_window > last_window - grid.day_windows]
    worst = min(latest, key=lambda each: (each.chance, each.measure))
    opening = min(spell, key=lambda each: (each.last_window, each.chance))
    measure = worst.measure
    hours = worst.horizon_periods * grid.period_seconds / 3600
    standard = "its peers average" if worst.against == "peers" else "it used to average"
    return Alert(
        id=alert_id("fleet_outlier", worst.cluster, since),
        kind="fleet_outlier",
        severity="warning",
        cluster="",
        started_at=grid.start_of(opening.first_window),
        **lifetime(grid, opening.first_window, last_window, _HOLD_SECONDS // grid.window_seconds, now_window),
        summary=(
            f"{worst.cluster} had {plural(worst.count, measure.one, measure.many)} in the {hours:.0f} h to "
            f"{grid.clock(worst.last_window + 1)}, spread over {worst.troubled} of {worst.periods} observed "
            f"{grid.periods}; in as much time {standard} {worst.usual_count:,.1f}, in {worst.usual_troubled:.1f} "
            "periods."
        ),
        clusters=[worst.cluster],
        next_steps=["Read this cluster's own incidents for that period, and look for a cause or member that repeats."],
        details={
            "measure": measure.name,
            "measures": sorted({each.measure.name for each in spell}),
            "against": worst.against,
            "count": worst.count,
            "usual_count": round(worst.usual_count, 2),
            "troubled_periods": worst.troubled,
            "usual_troubled_periods": round(worst.usual_troubled, 2),
            "observed_periods": worst.periods,
            "p_value": float(f"{worst.chance:.2g}"),
        },
    )
