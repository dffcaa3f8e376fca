"""Arithmetic on short lists of numbers. Importing numpy would take longer than an audit."""

from collections.abc import Iterable, Sequence
from operator import mul

Vector = list[float]


def dot(first: Sequence[float], second: Sequence[float]) -> float:
    """The sum of products, as far as the shorter one goes."""
    total: float = sum(map(mul, first, second))
    return total


def plus(base: Vector, factor: float, other: Vector) -> Vector:
    """`base` + `factor` x `other`."""
    return [a + factor * b for a, b in zip(base, other, strict=True)]


def summed(vectors: Iterable[Sequence[float]]) -> Vector:
    """Place by place. The sum of no vectors is empty."""
    return [sum(column) for column in zip(*vectors, strict=True)]
