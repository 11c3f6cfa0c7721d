"""Consecutive days of the whole fleet, laid out as arrays of clusters by windows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from quorumwatch.streams.fleet.arrays import Flags, Ints, SmallInts
from quorumwatch.streams.fleet.grid import Grid
from quorumwatch.streams.fleet.store.cluster_day import ClusterDay, Labels
from quorumwatch.streams.fleet.store.window_counts import MEASURES


@dataclass(frozen=True)
class WindowMatrix:
    """A matrix of clusters by windows, with a sparse list of the windows that had trouble.

    Everything is sorted, so that sums do not depend on the order in which summaries came.
    `label_ids` indexes `label_sets`, and is -1 where a window was not observed.
    `rows`, `columns`, `counts`, `is_incident` and `has_new_incident` have one entry for each troubled window.
    """

    first_window: int
    clusters: list[str]
    label_sets: list[Labels]
    label_ids: Ints
    rows: Ints
    columns: Ints
    counts: SmallInts
    is_incident: Flags
    has_new_incident: Flags

    @cached_property
    def observed(self) -> Flags:
        return self.label_ids >= 0

    @cached_property
    def in_incident(self) -> Flags:
        flags = np.zeros(self.label_ids.shape, dtype=np.bool_)
        flags[self.rows[self.is_incident], self.columns[self.is_incident]] = True
        return flags

    @cached_property
    def incident_begins(self) -> Flags:
        """The windows in which an incident began, or was first seen."""
        flags = self.in_incident.copy()
        flags[:, 1:] &= ~self.in_incident[:, :-1]
        flags[self.rows[self.has_new_incident], self.columns[self.has_new_incident]] = True
        return flags

    @cached_property
    def row_of(self) -> dict[str, int]:
        return {cluster: row for row, cluster in enumerate(self.clusters)}

    def observed_periods(self, grid: Grid) -> Flags:
        step = grid.period_windows
        flags: Flags = np.logical_or.reduce([self.observed[:, offset::step] for offset in range(step)])
        return flags

    def active(self, grid: Grid) -> Flags:
        """The clusters that were observed after the first day."""
        return np.asarray(self.observed[:, grid.day_windows :].any(1))

    def period_label_ids(self, grid: Grid) -> Ints:
        """The labels of each period: those that it ends with."""
        step = grid.period_windows
        label_ids = self.label_ids[:, ::step]
        for offset in range(1, step):
            later = self.label_ids[:, offset::step]
            label_ids = np.where(later >= 0, later, label_ids)
        return label_ids

    def window_of(self, grid: Grid, period: np.int64) -> int:
        return self.first_window + int(period) * grid.period_windows


def day_matrix(grid: Grid, day: int, held: Mapping[str, ClusterDay]) -> WindowMatrix:
    clusters = sorted(held)
    days = [held[cluster] for cluster in clusters]
    label_sets = sorted({labels for each in days for labels in each.label_sets})
    id_of = {labels: index for index, labels in enumerate(label_sets)}
    lookup: list[int] = []
    offsets = []
    for each in days:
        offsets.append(len(lookup))
        lookup += [-1, *(id_of[labels] for labels in each.label_sets)]
    own_ids = np.frombuffer(b"".join(each.label_ids for each in days), np.uint16).reshape(-1, grid.day_windows)
    label_ids = np.array(lookup, np.int64)[own_ids + np.array(offsets, np.int64)[:, None]]

    rows = np.repeat(np.arange(len(days)), [len(each.troubled) for each in days])
    columns = np.frombuffer(b"".join(each.troubled for each in days), np.uint16).astype(np.int64)
    counts = np.frombuffer(b"".join(each.counts for each in days), np.intc).reshape(-1, len(MEASURES))
    cells = rows * grid.day_windows + columns
    listed = [row * grid.day_windows + slot for row, each in enumerate(days) for slot in each.incidents]
    is_incident = (counts[:, 0] > 0) | np.isin(cells, listed)
    first_window = day * grid.day_windows
    begun = [
        row * grid.day_windows + slot
        for row, each in enumerate(days)
        for slot, incidents in each.incidents.items()
        if any(incident.started_ms // grid.window_ms == first_window + slot for incident in incidents)
    ]
    order = np.argsort(cells)
    troubled = rows[order], columns[order], counts[order], is_incident[order], np.isin(cells[order], begun)
    return WindowMatrix(first_window, clusters, label_sets, label_ids, *troubled)


def joined(matrices: Sequence[WindowMatrix]) -> WindowMatrix:
    """One matrix of consecutive days."""
    clusters = sorted({cluster for matrix in matrices for cluster in matrix.clusters})
    label_sets = sorted({labels for matrix in matrices for labels in matrix.label_sets})
    row_of = {cluster: row for row, cluster in enumerate(clusters)}
    id_of = {labels: index for index, labels in enumerate(label_sets)}
    width = matrices[0].label_ids.shape[1]
    label_ids = np.full((len(clusters), width * len(matrices)), -1, np.int64)
    rows = []
    for place, matrix in enumerate(matrices):
        new_rows = np.array([row_of[cluster] for cluster in matrix.clusters], np.int64)
        new_ids = np.array([*(id_of[labels] for labels in matrix.label_sets), -1], np.int64)
        label_ids[new_rows, place * width : (place + 1) * width] = new_ids[matrix.label_ids]
        rows.append(new_rows[matrix.rows])
    return WindowMatrix(
        matrices[0].first_window,
        clusters,
        label_sets,
        label_ids,
        np.concatenate(rows),
        np.concatenate([matrix.columns + place * width for place, matrix in enumerate(matrices)]),
        np.concatenate([matrix.counts for matrix in matrices]),
        np.concatenate([matrix.is_incident for matrix in matrices]),
        np.concatenate([matrix.has_new_incident for matrix in matrices]),
    )
