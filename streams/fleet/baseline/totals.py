"""Each cluster's sums over a day or more: what baselines are made of."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from quorumwatch.streams.fleet.arrays import Flags, Floats, Ints, SmallInts
from quorumwatch.streams.fleet.baseline.matrix import WindowMatrix
from quorumwatch.streams.fleet.grid import Grid
from quorumwatch.streams.fleet.store.window_counts import MEASURES

# Columns of `Totals.general`: periods observed, windows in which an incident could begin, incidents begun.
PERIODS, AT_RISK, ONSETS = range(3)
# Columns of `Totals.measures`: periods with any, those that only continue a run, their sizes, and the plain count.
TROUBLED, FOLLOWING, SIZE, COUNT = range(4)

_CALM_WINDOWS = 2
_ENOUGH_WINDOWS = 12


@dataclass(frozen=True)
class Totals:
    """Sums for each cluster. `general` is clusters by 3, and `measures` is clusters by measures by 4."""

    clusters: list[str]
    general: Floats
    measures: Floats

    def of(self, clusters: list[str]) -> "Totals":
        """The same sums for other clusters; zeros for one that is not here."""
        return summed([self], clusters)


def summed(parts: Sequence[Totals], clusters: list[str] | None = None) -> Totals:
    if clusters is None:
        clusters = sorted({cluster for part in parts for cluster in part.clusters})
    row_of = {cluster: row for row, cluster in enumerate(clusters)}
    # The spare last row takes the clusters that were not asked for.
    general = np.zeros((len(clusters) + 1, 3))
    measures = np.zeros((len(clusters) + 1, len(MEASURES), 4))
    for part in parts:
        rows = slice(-1) if part.clusters == clusters else [row_of.get(cluster, -1) for cluster in part.clusters]
        general[rows] += part.general
        measures[rows] += part.measures
    return Totals(clusters, general[:-1], measures[:-1])


def day_totals(grid: Grid, matrix: WindowMatrix) -> Totals:
    at_risk, onsets = incident_onsets(matrix)
    general = np.stack([matrix.observed_periods(grid).sum(1), at_risk.sum(1), onsets.sum(1)], axis=1)
    measures = np.zeros((len(matrix.clusters), len(MEASURES), 4))
    for measure in range(len(MEASURES)):
        rows, _, sums = troubled_periods(grid, matrix, matrix.counts[:, measure])
        np.add.at(measures[:, measure], rows, sums)
    return Totals(matrix.clusters, general.astype(np.float64), measures)


def troubled_periods(grid: Grid, matrix: WindowMatrix, counts: SmallInts) -> tuple[Ints, Ints, Floats]:
    """Row, period and the four sums wherever the count is above zero, sorted. `counts` is by troubled window."""
    width = matrix.label_ids.shape[1]
    order = np.argsort(matrix.rows, kind="stable")
    rows, columns = matrix.rows[order], matrix.columns[order]
    # Trouble of any kind keeps a run going: a long incident does not log every signal in every window.
    runs = ((np.diff(rows, prepend=-1) != 0) | (np.diff(columns, prepend=-1) != 1)).cumsum()
    kept = counts[order] > 0
    some, rows, columns, begins = order[kept], rows[kept], columns[kept], np.diff(runs[kept], prepend=0) > 0
    cells, inverse = np.unique(rows * width + columns // grid.period_windows, return_inverse=True)
    totals = np.bincount(inverse, counts[some])
    # Bursts differ by orders of magnitude, so their size is a logarithm.
    sums = np.stack([np.ones(len(cells)), np.bincount(inverse, begins) == 0, np.log1p(totals), totals], axis=1)
    return cells // width, cells % width, sums


def incident_onsets(matrix: WindowMatrix) -> tuple[Flags, Flags]:
    """The windows in which an incident could begin, as the ones before were calm, and those in which one did."""
    at_risk = matrix.observed.copy()
    for back in range(1, _CALM_WINDOWS + 1):
        at_risk[:, back:] &= ~matrix.in_incident[:, :-back]
    # In a cluster that is nearly always in trouble, what follows a gap in the logs is no beginning.
    observed = matrix.observed.sum(1)
    chronic = (observed >= _ENOUGH_WINDOWS) & (2 * matrix.in_incident.sum(1) > observed)
    at_risk[chronic, 0] = False
    at_risk[chronic, 1:] &= matrix.observed[chronic, :-1]
    return at_risk, at_risk & matrix.in_incident
