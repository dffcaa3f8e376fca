"""Moves a number to the same rank in another distribution."""

import numpy as np
from msgspec import Struct

from fairaudit.models.arrays import Floats, Ints, quantiles
from fairaudit.models.dataset import Dataset
from fairaudit.models.features.privacy import blurred

_KNOTS = 201  # One for every half percentile.


class QuantileMap(Struct, frozen=True):
    """A feature's evenly spaced quantiles in each cell; none where a cell has no values."""

    column: str
    knots: list[list[float]]

    def moved(self, values: Floats, cell: Ints, onto: list[float]) -> Floats:
        moved = values.copy()
        for index, knots in enumerate(self.knots):
            rows = np.flatnonzero((cell == index) & ~np.isnan(values))
            if knots and onto and knots != onto:
                levels = np.linspace(0, 1, len(onto))
                moved[rows] = np.interp(_mid_ranks(values[rows], np.array(knots)), levels, onto)
        return moved

    def snapped(self, values: Floats) -> Floats:
        """Each value's nearest among the quantiles of all cells. A blank stays one."""
        held = np.unique(np.concatenate(self.knots))
        nearest = held[np.searchsorted((held[1:] + held[:-1]) / 2, values)]
        return np.where(np.isnan(values), np.nan, nearest)


def quantile_maps(people: Dataset, features: list[str], cell: Ints, size: int) -> list[QuantileMap]:
    """Fit a map for each numeric feature. The last cell, of pooled groups, is never moved."""
    levels = np.linspace(0, 1, _KNOTS)
    maps = []
    for name, values in people.numbers(features).items():
        members = (np.flatnonzero((cell == c) & ~np.isnan(values)) for c in range(size - 1))
        knots: list[list[float]] = [
            quantiles(blurred(values[rows]), levels, people.weight[rows]).tolist()
            if len(rows)
            else []
            for rows in members
        ]
        maps.append(QuantileMap(name, [*knots, []]))
    return maps


def _mid_ranks(values: Floats, knots: Floats) -> Floats:
    """Each value's rank from 0 to 1 among the knots. A tie gets the middle of its ranks."""
    levels = np.linspace(0, 1, len(knots))
    from_above = np.interp(-values, -knots[::-1], levels[::-1])
    return np.asarray((np.interp(values, knots, levels) + from_above) / 2)
