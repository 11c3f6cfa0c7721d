"""Finds the moments at which a cluster's recent trouble in one measure is far from its history or its peers."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import betainc, xlogy

from quorumwatch.schemas.settings import FleetSettings
from quorumwatch.streams.fleet.arrays import Flags, Floats, Ints
from quorumwatch.streams.fleet.baseline.matrix import WindowMatrix
from quorumwatch.streams.fleet.baseline.totals import (
    COUNT,
    FOLLOWING,
    PERIODS,
    SIZE,
    TROUBLED,
    Totals,
    troubled_periods,
)
from quorumwatch.streams.fleet.budget import SHARES
from quorumwatch.streams.fleet.grid import Grid
from quorumwatch.streams.fleet.outliers.hit import Against, OutlierHit, cluster_days_a_week, first_strongest_last
from quorumwatch.streams.fleet.outliers.peers import Peers, episodes
from quorumwatch.streams.fleet.outliers.version_weights import WeightedPeriods
from quorumwatch.streams.fleet.store.window_counts import MEASURES

_HORIZONS_IN_DAYS = (1 / 4, 1)
# One burst, however large, is an incident and has its own alert.
_FEWEST_PERIODS = 4
# In a cluster that lives no longer than this, as in CI, an unbroken run counts in full: it has no time for more.
_SHORT_LIFE_PERIODS = 12
# The periods of one incident are alike in size, so this many say as much as one independent burst.
_PERIODS_TO_A_BURST = 3
# Clusters differ in the size of their bursts, so all peers together count as this many of a cluster's own.
_PEER_BURSTS = 20
# Each moment takes several rows of rates. All of a day's at once would take 200 MiB for 1,000 busy clusters.
_CLUSTERS_AT_ONCE = 32


class _Stretch(NamedTuple):
    """For each moment that is judged: the sums of some time, its observed periods, and those weighted by version."""

    sums: Floats
    periods: Floats
    weighted: Floats


class MeasureScan:
    """Judges the second day of a two-day matrix, at each troubled period.

    `older` sums the baseline before the matrix, and `everyone` all of the baseline, the matrix included.
    `explained` marks the windows that shared causes account for.
    """

    def __init__(
        self,
        settings: FleetSettings,
        grid: Grid,
        matrix: WindowMatrix,
        older: Totals,
        everyone: Totals,
        explained: Flags,
    ) -> None:
        self._grid, self._matrix, self._older, self._everyone = grid, matrix, older, everyone
        self._counts = np.where(explained[matrix.rows, matrix.columns, None], 0, matrix.counts)
        self._observed = np.pad(matrix.observed_periods(grid).cumsum(1), ((0, 0), (1, 0)))
        row_of = {cluster: row for row, cluster in enumerate(everyone.clusters)}
        self._place = np.array([row_of[cluster] for cluster in matrix.clusters], np.int64)
        tests_a_week = cluster_days_a_week(matrix.active(grid)) * len(MEASURES) * len(_HORIZONS_IN_DAYS)
        self._daily_threshold = settings.false_alerts_per_week * SHARES.measure_outliers / tests_a_week

    def hits(self, measure: int, exposure: WeightedPeriods) -> Iterator[OutlierHit]:
        grid = self._grid
        rows, periods, sums = troubled_periods(grid, self._matrix, self._counts[:, measure])
        running = np.pad(sums.cumsum(0), ((1, 0), (0, 0)))
        peers = None
        for days, starts, ends in self._moments(rows, periods):
            horizon = round(days * grid.day_periods)
            peers = peers or Peers(exposure.whole, episodes(self._everyone.measures[:, measure]))
            row = rows[ends]
            recent = running[ends + 1] - running[starts]
            history = self._older.measures[row, measure] + running[starts] - running[np.searchsorted(rows, row)]
            before = self._observed[row, periods[ends] + 1 - horizon]
            observed = (self._observed[row, periods[ends] + 1] - before).astype(np.float64)
            history_periods = self._older.general[row, PERIODS] + before
            recent[history_periods + observed <= _SHORT_LIFE_PERIODS, FOLLOWING] = 0
            earlier = exposure.until[row, periods[ends] + 1 - horizon]
            results = self._judge(
                peers,
                measure,
                row,
                _Stretch(recent, observed, exposure.until[row, periods[ends] + 1] - earlier),
                _Stretch(history, history_periods, earlier),
            )
            for against, p_value, usual in results:
                found = np.flatnonzero(p_value < self._daily_threshold * days)
                for index in first_strongest_last(found, row, p_value):
                    yield OutlierHit(
                        cluster=self._matrix.clusters[row[index]],
                        measure=MEASURES[measure],
                        against=against,
                        first_window=self._matrix.window_of(grid, periods[starts[index]]),
                        last_window=self._matrix.window_of(grid, periods[ends[index]] + 1) - 1,
                        horizon_periods=horizon,
                        periods=int(observed[index]),
                        troubled=round(recent[index, TROUBLED]),
                        count=round(recent[index, COUNT]),
                        usual_count=float(usual[index, COUNT] * observed[index]),
                        usual_troubled=float(usual[index, TROUBLED] * observed[index]),
                        p_value=float(p_value[index]),
                    )

    def _moments(self, rows: Ints, periods: Ints) -> Iterator[tuple[float, Ints, Ints]]:
        """A horizon in days, and the first and last troubled period of each stretch, for a few clusters at a time."""
        day_periods = self._grid.day_periods
        cells = rows * 2 * day_periods + periods
        for days in _HORIZONS_IN_DAYS:
            starts = np.searchsorted(cells, cells - round(days * day_periods) + 1)
            enough = np.arange(len(rows)) + 1 - starts >= _FEWEST_PERIODS
            ends = np.flatnonzero(enough & (periods >= day_periods))
            firsts = np.flatnonzero(np.diff(rows[ends], prepend=-1))
            for part in np.split(ends, firsts[::_CLUSTERS_AT_ONCE])[1:]:
                yield days, starts[part], part

    def _judge(
        self, peers: Peers, measure: int, row: Ints, recent: _Stretch, history: _Stretch
    ) -> Iterator[tuple[Against, Floats, Floats]]:
        """The p-value of so much trouble, and the usual sums for one period, by each of the two standards."""
        place = self._place[row]
        sums, periods = self._everyone.measures[:, measure], self._everyone.general[:, PERIODS]
        others, other_periods = sums.sum(0) - sums[place], periods.sum() - periods[place]
        peer_bursts = others * np.minimum(1, _PEER_BURSTS / np.maximum(others[:, [TROUBLED]], 1))
        by_peers, by_history = self._episode_p_values(peers, place, recent, history)
        standards: list[tuple[Against, Floats, Floats, Floats, Floats]] = [
            ("peers", by_peers, peer_bursts, others, other_periods),
            ("history", by_history, peer_bursts + history.sums, history.sums, history.periods),
        ]
        for against, episode_p_value, bursts, usual, usual_periods in standards:
            p_value = _combined(episode_p_value, _size_p_value(recent.sums, bursts))
            p_value[usual_periods < recent.periods] = 1
            yield against, p_value, usual / np.maximum(usual_periods, 1)[:, None]

    def _episode_p_values(
        self, peers: Peers, place: Ints, recent: _Stretch, history: _Stretch
    ) -> tuple[Floats, Floats]:
        """The chance of so many episodes at each moment, going by the peers and by the cluster's own history."""
        tails = peers.tails(episodes(recent.sums), recent.weighted)
        rates = peers.rates_for(place)
        own = peers.updated(rates, episodes(history.sums), history.weighted, self._grid.day_periods)
        return (rates * tails).sum(1), (own * tails).sum(1)


def _size_p_value(recent: Floats, usual: Floats) -> Floats:
    """The chance of bursts this large, if their counts have a power-law tail. One burst of 1 is assumed."""
    usual_size = usual[:, SIZE] + np.log(2)
    bursts, sizes = recent[:, TROUBLED] / _PERIODS_TO_A_BURST, recent[:, SIZE] / _PERIODS_TO_A_BURST
    return np.asarray(betainc(usual[:, TROUBLED] + 1, bursts, usual_size / (usual_size + sizes)))


def _combined(first: Floats, second: Floats) -> Floats:
    """Fisher's method for two independent p-values."""
    product = first * second
    return np.asarray(product - xlogy(product, product))
