"""Weighted least squares from cross-products, with text columns of thousands of levels.

The levels' indicators are projected out first (Frisch, Waugh and Lovell), by conjugate gradients on
their sparse cross-products. What is left is small enough for a Cholesky factorisation. Importing
numpy would take longer than either.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from math import sqrt
from operator import itemgetter
from typing import NamedTuple

from fairaudit.estimate.counts import UndefinedError
from fairaudit.estimate.vectors import Vector, dot, plus

# A column of which the earlier ones leave less than this share unexplained adds nothing to them.
# It lies well above the rounding error of the sums.
_COLLINEAR = 1e-9
_CONVERGED = 1e-22  # A squared residual's share of the first one.
_MOST_STEPS = 20_000


@dataclass(frozen=True)
class CrossProducts:
    """Weighted sums of products. The last numeric column is the outcome.

    Levels are numbered across all text columns. With no text column, one level is the intercept.
    """

    numeric: list[Vector]  # Of each numeric column with each.
    by_level: list[Vector]  # Of each numeric column with each level's indicator.
    level_weights: Vector
    shared: Mapping[tuple[int, int], float]  # The weight in two levels of different text columns.


class Coefficients(NamedTuple):
    """One for each numeric column but the outcome, and one for each level."""

    numeric: Vector
    levels: Vector


class LeastSquares:
    """A fit. A column that repeats what earlier ones hold gets a coefficient of 0."""

    def __init__(self, sums: CrossProducts) -> None:
        levels = _Levels(sums.level_weights, sums.shared)
        self._on_levels = [levels.solve(column) for column in sums.by_level]
        self._within = [
            [
                total - dot(column, fitted)
                for total, fitted in zip(row, self._on_levels, strict=True)
            ]
            for row, column in zip(sums.numeric, sums.by_level, strict=True)
        ]
        self._squares = [row[place] for place, row in enumerate(sums.numeric)]
        self._kept: list[int] = []
        self._lower: list[Vector] = []
        for place, row in enumerate(self._within[:-1]):
            factor = self._forward(row)
            pivot = row[place] - dot(factor, factor)
            if pivot > _COLLINEAR * self._squares[place]:
                self._kept.append(place)
                self._lower.append([*factor, sqrt(pivot)])
        self.numeric_rank = len(self._kept)
        outcome = self._within[-1]
        slopes = self._solve(outcome)
        self.coefficients = Coefficients(slopes, self._levels_for([*slopes, -1.0]))
        self.residual_squares = max(outcome[-1] - dot(slopes, outcome), 0.0)

    def influence(self, contrast: Vector) -> Coefficients | None:
        """Coefficients that give, from a row's columns, the pull of its outcome on a contrast.

        `contrast` weighs the numeric coefficients. It is None if the data cannot settle their sum.
        """
        slopes = self._solve(contrast)
        variance = abs(dot(contrast, slopes))
        for place in set(range(len(contrast))) - set(self._kept):
            slack = 1e-6 * max(sqrt(self._squares[place] * variance), 1)
            if abs(dot(self._within[place], slopes) - contrast[place]) > slack:
                return None
        return Coefficients(slopes, self._levels_for(slopes))

    def _levels_for(self, slopes: Vector) -> Vector:
        """The level coefficients that best cancel this sum of numeric columns."""
        return [-dot(slopes, level) for level in zip(*self._on_levels, strict=True)]

    def _forward(self, target: Vector) -> Vector:
        found: Vector = []
        for place, row in zip(self._kept, self._lower, strict=True):
            found.append((target[place] - dot(row, found)) / row[-1])
        return found

    def _solve(self, target: Vector) -> Vector:
        rest, found = self._forward(target), [0.0] * (len(self._within) - 1)
        for place, row in zip(reversed(self._kept), reversed(self._lower), strict=True):
            found[place] = value = rest.pop() / row[-1]
            rest = [own - value * factor for own, factor in zip(rest, row, strict=False)]
        return found


class _Levels:
    """The sparse cross-products of the levels' indicators."""

    def __init__(self, weights: Vector, shared: Mapping[tuple[int, int], float]) -> None:
        self._weights = weights
        places = [[level] for level in range(len(weights))]
        self._entries = [[weight] for weight in weights]
        for (first, second), weight in shared.items():
            for level, other in ((first, second), (second, first)):
                places[level].append(other)
                self._entries[level].append(weight)
        # The spare 0 makes a getter return a tuple even for one place. `dot` never reaches it.
        self._getters = [itemgetter(*own, 0) for own in places]

    def solve(self, target: Vector) -> Vector:
        """Conjugate gradients, scaled by the levels' weights. One text column takes one step."""
        found, residual, direction = [0.0] * len(target), target, [0.0] * len(target)
        first = previous = 0.0
        for _ in range(_MOST_STEPS):
            scaled = [own / weight for own, weight in zip(residual, self._weights, strict=True)]
            size = dot(residual, scaled)
            first = first or size
            if size <= _CONVERGED * first:
                return found
            direction = plus(scaled, size / previous if previous else 0, direction)
            image = [
                dot(entries, getter(direction))
                for entries, getter in zip(self._entries, self._getters, strict=True)
            ]
            curvature = dot(direction, image)
            if curvature <= 1e-13 * size:  # Only rounding error is left, which no level can fit.
                return found
            found = plus(found, size / curvature, direction)
            residual, previous = plus(residual, -size / curvature, image), size
        raise UndefinedError("the text controls are too thinly connected to be fitted")
