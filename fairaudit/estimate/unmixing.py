"""The linear estimator for groups that are known only as probabilities.

With probabilities b and an outcome y, the groups' means are the coefficients of y on b with no
intercept (Chen and others 2019; Elzayn and others 2023). A group's mean is then the sum over rows
of weight * (a . b) * y for a fixed vector a, its *direction*. So every variance is a quadratic form
in sums of b times b, which one scan can give.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from math import sqrt
from typing import NamedTuple

from fairaudit.estimate.vectors import Vector, plus

THRESHOLD = 0.8  # The usual one for assigning a person to a group (Chen and others 2019).
# Keeps the inverse finite where two groups' probabilities move together. It is far too small to
# change an estimate otherwise.
_RIDGE = 1e-10
# With a larger variance inflation factor, rounding error would decide a group's estimate.
_MOST_INFLATION = 1e5

Triangle = Sequence[float]  # A symmetric matrix, in the order of `triangle`.


class ProbabilityLayout(NamedTuple):
    """Where one attribute's sums stand in `Tally.probabilities`, and which groups they are for."""

    size: int  # How many probabilities a row has.
    members: tuple[tuple[int, ...], ...]  # For each group, those that add up to it.
    start: int
    person_start: int  # In `CrossProduct.probabilities`.

    @property
    def pairs(self) -> int:
        return self.size * (self.size + 1) // 2

    @property
    def end(self) -> int:
        return self.start + 2 * self.pairs + 2 * self.size

    def by_weight(self, sums: Sequence[float]) -> Triangle:
        """The sums of b times b times the weight."""
        return sums[self.start : self.start + self.pairs]

    def by_squared_weight(self, sums: Sequence[float]) -> Triangle:
        return sums[self.start + self.pairs : self.start + 2 * self.pairs]

    def by_person(self, products: Sequence[float]) -> Triangle:
        return products[self.person_start : self.person_start + self.pairs]

    def people(self, sums: Sequence[float]) -> Sequence[float]:
        """The sums of b alone."""
        return sums[self.end - 2 * self.size : self.end - self.size]

    def assigned(self, sums: Sequence[float]) -> Sequence[float]:
        """The weight of the rows with each probability above the threshold."""
        return sums[self.end - self.size : self.end]

    def indicator(self, places: Iterable[int]) -> Vector:
        """The direction in which a . b is the sum of these probabilities."""
        chosen = set(places)
        return [float(place in chosen) for place in range(self.size)]


@cache
def triangle(size: int) -> list[tuple[int, int]]:
    """The places of a symmetric matrix's upper half, row after row."""
    return [(j, k) for j in range(size) for k in range(j, size)]


def paired(first: Vector, second: Vector) -> Vector:
    """The factors whose dot product with a triangle M is first' M second."""
    return [
        first[j] * second[k] + first[k] * second[j] if j != k else first[j] * second[j]
        for j, k in triangle(len(first))
    ]


def directions(products: Triangle, size: int) -> list[Vector | None]:
    """For each group, the a for which a . b shares out each row's weight to it without bias.

    A share may be negative, and those of one row add up to 1. A group has None where the rows
    cannot tell it from the others, as when everyone has the same probabilities.
    """
    matrix = [[0.0] * size for _ in range(size)]
    for (j, k), product in zip(triangle(size), products, strict=True):
        matrix[j][k] = matrix[k][j] = product
    found: list[Vector | None] = []
    for place, row in enumerate(_inverse(matrix)):
        is_settled = 0 < row[place] * matrix[place][place] < _MOST_INFLATION
        found.append([sum(matrix[place]) * own for own in row] if is_settled else None)
    return found


def _inverse(matrix: list[Vector]) -> list[Vector]:
    """Gauss and Jordan's method, on the matrix scaled to a diagonal of ones."""
    size = len(matrix)
    scales = [1 / sqrt(row[j]) if row[j] > 0 else 0.0 for j, row in enumerate(matrix)]
    rows = [
        [row[k] * scales[j] * scales[k] + (_RIDGE if j == k else 0) for k in range(size)]
        + [float(j == k) for k in range(size)]
        for j, row in enumerate(matrix)
    ]
    for j in range(size):
        pivot = rows[j] = [own / rows[j][j] for own in rows[j]]
        for k, row in enumerate(rows):
            if k != j:
                rows[k] = plus(row, -row[j], pivot)
    return [
        [own * scales[j] * scale for own, scale in zip(row[size:], scales, strict=True)]
        for j, row in enumerate(rows)
    ]
