"""Weighted least squares on groups and controls, from sums of products.

A row's terms are its membership vector, its numeric controls and, last, its outcome. The levels of
text controls, of which there may be thousands, are projected out first (Frisch, Waugh and Lovell).
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fairaudit.estimate.sums import Array, UndefinedError

# A direction in which the columns leave less than this share unexplained adds nothing to them. It
# lies well above the rounding error of the sums.
_COLLINEAR = 1e-9
_MOST_DENSE_LEVELS = 250  # Beyond it, a sparse solver is quicker. No result depends on it.
_MOST_STEPS = 20_000

Columns = tuple[int, ...]  # Those of one group, or of a pool of several.
Pair = tuple[Columns, Columns]  # A group and its reference.


class CrossProducts(NamedTuple):
    """Sums over rows, with a row of each array for a cell, a level in a cell, or two levels."""

    people: Array
    products: Array  # Of every two terms, weighted.
    lowest: Array  # Of each numeric control.
    highest: Array
    level_keys: Array  # The cell, the level, and which text control it is of.
    level_people: Array
    level_totals: Array  # Of each term, weighted.
    shared_keys: Array  # The cell, and two levels of different text controls.
    shared_weights: Array


class Coefficients(NamedTuple):
    """One for each numeric control and then each group's column, and one for each level."""

    columns: Array
    levels: Array


class Term(NamedTuple):
    """A contrast's value, and its variance for a noise of 1."""

    value: float
    variance: float
    influence: Coefficients


class Fit:
    """One fit. Columns that repeat each other share a coefficient."""

    def __init__(
        self, sums: CrossProducts, column_of: Array, numbers: Sequence[int], texts: Sequence[int]
    ) -> None:
        """`column_of` numbers the groups' columns by cell and entry of the membership vector.

        It is -1 for an entry that is in none. `numbers` and `texts` pick the controls.
        """
        self.sums, self.column_of, self.numbers = sums, column_of, list(numbers)
        self.texts = list(texts)
        self.first = len(numbers)  # Where the groups' columns begin.
        self.groups = int(column_of.max(initial=-1)) + 1
        self.is_fitted: Array = np.asarray((column_of >= 0).any(axis=1))  # By cell.
        self.people = float(sums.people[self.is_fitted].sum())
        # For each cell, from a row's terms to the fit's columns, of which the last is the outcome.
        cells, entries = np.nonzero(column_of >= 0)
        self.basis = np.zeros((*sums.products.shape[:2], self.first + self.groups + 1))
        self.basis[cells, entries, self.first + column_of[cells, entries]] = 1
        terms = [*(column_of.shape[1] + number for number in numbers), -1]
        self.basis[:, terms, [*range(self.first), -1]] = self.is_fitted[:, None]
        self.products = np.tensordot(self.basis, sums.products @ self.basis, ((0, 1), (0, 1)))
        self.totals = np.einsum("cz,czk->k", sums.products[:, 0], self.basis)
        self.weights = self.totals[self.first : -1]  # Of each group's column.

        keys = sums.level_keys
        self._rows = np.flatnonzero(self.is_fitted[keys[:, 0]] & np.isin(keys[:, 2], texts))
        cell, totals = keys[self._rows, 0], sums.level_totals[self._rows]
        self.levels, first, self._level = np.unique(
            keys[self._rows, 1], return_index=True, return_inverse=True
        )
        self.text_of = keys[self._rows[first], 2]  # By level.
        self.level_people = np.bincount(self._level, sums.level_people[self._rows])
        self.level_weights = np.bincount(self._level, totals[:, 0])
        self.by_level = np.zeros((len(self.levels), self.basis.shape[2]))
        plain = np.array([*range(self.first), -1])
        np.add.at(self.by_level, (self._level[:, None], plain), totals[:, terms])
        rows, entries = np.nonzero(column_of[cell] >= 0)
        columns = self.first + column_of[cell[rows], entries]
        np.add.at(self.by_level, (self._level[rows], columns), totals[rows, entries])
        # The inverse of the levels' own products and the directions that it lacks, unless the
        # levels share no rows, or are too many.
        self._level_inverse: tuple[Array, Array] | None = None
        self._solve()

    def _solve(self) -> None:
        self._on_levels, level_rank = self._fitted_on_levels()
        within = self.products - self.by_level.T @ self._on_levels
        self._scale = inverse_root(np.diag(self.products)[:-1])
        self._inverse, self._null = _pseudo_inverse(within[:-1, :-1], self._scale)
        self.rank = level_rank + len(self._null) - self._null.shape[1]
        slopes = self._inverse @ within[:-1, -1]
        self.coefficients = Coefficients(slopes, self._on_levels @ np.append(-slopes, 1))
        self.residual_squares = max(float(within[-1, -1] - slopes @ within[:-1, -1]), 0.0)

    def _fitted_on_levels(self) -> tuple[Array, int]:
        """Each column's coefficients on the levels' indicators, and the rank of those."""
        count, weights, keys = len(self.levels), self.level_weights, self.sums.shared_keys
        kept = self.is_fitted[keys[:, 0]] & np.isin(keys[:, 1:], self.levels).all(axis=1)
        if not kept.any():
            return self.by_level / weights[:, None], count
        first, second = np.searchsorted(self.levels, keys[kept, 1:]).T
        shared = self.sums.shared_weights[kept]
        if count <= _MOST_DENSE_LEVELS:
            upper = np.bincount(first * count + second, shared, count**2).reshape(count, count)
            inverse, null = _pseudo_inverse(upper + upper.T + np.diag(weights), weights**-0.5)
            self._level_inverse = inverse, null
            return inverse @ self.by_level, count - null.shape[1]
        from scipy.sparse import csgraph, csr_array, diags_array, linalg

        upper = csr_array((shared, (first, second)), (count, count))
        matrix, solved = upper + upper.T + diags_array(weights), []
        for column in self.by_level.T:
            options = {"rtol": 1e-11, "maxiter": _MOST_STEPS, "M": diags_array(1 / weights)}
            solution, unfinished = linalg.cg(matrix, column, **options)
            if unfinished:
                raise UndefinedError("the text controls are too thinly connected to be fitted")
            solved.append(solution)
        # Each set of levels that rows connect to those of the largest control loses one degree of
        # freedom. That is exact for two text controls.
        largest, rank = np.bincount(self.text_of).argmax(), count
        for text in set(self.text_of.tolist()) - {largest}:
            both = np.isin(self.text_of, (text, largest))
            rank -= csgraph.connected_components(matrix[both][:, both])[0]
        return np.column_stack(solved), rank

    def by_term(self, coefficients: Coefficients) -> Array:
        """For each cell, the factor of each of a row's terms but its outcome."""
        return np.asarray(self.basis[:, :-1, :-1] @ coefficients.columns)

    def weight(self, columns: Columns) -> float:
        """Of a group or a pool. A group with no row in the fit has none."""
        return float(sum(self.weights[column] for column in columns if column < self.groups))

    def contrast(self, pair: Pair) -> Array:
        """Factors of the coefficients, for a group's mean effect less its reference's."""
        factors = np.zeros(self.first + self.groups)
        for columns, sign in zip(pair, (1, -1), strict=True):
            for column in (column for column in columns if column < self.groups):
                factors[self.first + column] += sign * self.weights[column] / self.weight(columns)
        return factors

    def influence(self, contrast: Array) -> Coefficients | None:
        """Coefficients that give, from a row's columns, the pull of its outcome on a contrast.

        It is None if the data cannot settle the contrast.
        """
        scaled = contrast * self._scale
        if np.linalg.norm(scaled @ self._null) > 1e-6 * np.linalg.norm(scaled):
            return None
        slopes = self._inverse @ contrast
        return Coefficients(slopes, -self._on_levels[:, :-1] @ slopes)

    def term(self, contrast: Array) -> Term | None:
        """None if the data cannot settle the contrast."""
        influence = self.influence(contrast)
        if not influence or not (variance := float(contrast @ influence.columns)) > 0:
            return None
        return Term(float(contrast @ self.coefficients.columns), variance, influence)

    def level_term(self, level: int, base: int) -> tuple[float, float] | None:
        """The value and variance of one level's effect less another's of the same control."""
        contrast = 1.0 * (np.arange(len(self.levels)) == level)
        contrast[base] = -1
        variance = contrast @ (contrast / self.level_weights)
        if self._level_inverse:
            inverse, null = self._level_inverse
            scaled = contrast * self.level_weights**-0.5
            if np.linalg.norm(scaled @ null) > 1e-6 * np.linalg.norm(scaled):
                return None
            variance = contrast @ inverse @ contrast
        elif len(self.texts) > 1:
            return None
        shift = contrast @ self._on_levels[:, :-1]
        shift[np.abs(shift) < 1e-12] = 0  # Rounding error, as where the groups are balanced.
        if not (influence := self.influence(shift)):
            return None
        return float(contrast @ self.coefficients.levels), float(
            variance + shift @ influence.columns
        )

    def plain_influence(self, contrast: Array) -> Array:
        """As `influence`, on the groups' columns, for a fit that has no controls."""
        return np.asarray(self._plain_inverse @ contrast[self.first :])

    def explained(self, contrast: Array) -> tuple[Array, Array]:
        """Each numeric control's and each level's part of the gap that the controls account for."""
        plain, groups = self.plain_influence(contrast), slice(self.first, -1)
        slopes, effects = self.coefficients
        numbers = slopes[: self.first] * (self.products[: self.first, groups] @ plain)
        return numbers, effects * (self.by_level[:, groups] @ plain)

    def cells_of(self, columns: Columns) -> Array:
        """Whether each cell has rows in these columns."""
        return np.asarray(np.isin(self.column_of, columns).any(axis=1))

    def balanced_mean(self, columns: Columns, influence: Coefficients) -> float:
        """A recorded group's mean outcome, with each person weighted by their influence on a gap.

        A coefficient is a difference of two such means, between people who are alike in the
        controls (Chattopadhyay and Zubizarreta 2023).
        """
        cells = self.cells_of(columns)
        by_term = self.by_term(influence)[cells]
        rows = cells[self.sums.level_keys[self._rows, 0]]
        by_level = (
            influence.levels[self._level[rows]] @ self.sums.level_totals[self._rows[rows], -1]
        )
        return float((by_term * self.sums.products[cells, -1, :-1]).sum() + by_level)

    def span(self, columns: Columns, number: int) -> tuple[float, float]:
        """The lowest and highest value of a numeric control."""
        cells = self.cells_of(columns)
        return self.sums.lowest[cells, number].min(), self.sums.highest[cells, number].max()

    @cached_property
    def _plain_inverse(self) -> Array:
        groups = slice(self.first, -1)
        return _pseudo_inverse(self.products[groups, groups], self._scale[self.first :])[0]


def inverse_root(squares: Array) -> Any:
    return np.divide(1, np.sqrt(np.abs(squares)), out=np.zeros(len(squares)), where=squares > 0)


def _pseudo_inverse(matrix: Array, scale: Array) -> tuple[Array, Array]:
    """Of a symmetric matrix, with the directions that it lacks once it is scaled."""
    scales = np.outer(scale, scale)
    values, vectors = np.linalg.eigh(matrix * scales)
    kept = values > _COLLINEAR
    return vectors[:, kept] / values[kept] @ vectors[:, kept].T * scales, vectors[:, ~kept]
