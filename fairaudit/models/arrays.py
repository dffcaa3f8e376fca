"""Array types, and the few operations on them that numpy lacks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[Any]
Ints = NDArray[Any]
Bools = NDArray[np.bool_]

_NEARLY_CERTAIN = 1e-6  # Caps a row's log loss at about 14, so that no one row dominates a mean.


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.maximum(logits, -700))))


def clipped(probabilities: Floats) -> Floats:
    """Safe to take the logarithm of, and of one minus it."""
    return np.asarray(np.clip(probabilities, _NEARLY_CERTAIN, 1 - _NEARLY_CERTAIN))


def logit(probabilities: Floats) -> Floats:
    return np.asarray(np.log(clipped(probabilities) / (1 - clipped(probabilities))))


def log_loss(label: Floats, probabilities: Floats) -> Floats:
    """Each row's own, not their mean."""
    probabilities = clipped(probabilities)
    return np.asarray((label - 1) * np.log1p(-probabilities) - label * np.log(probabilities))


def divided(top: Floats, bottom: Floats) -> Floats:
    """0 where there is nothing to divide by."""
    return np.asarray(np.where(bottom != 0, top / np.where(bottom != 0, bottom, 1), 0.0))


def means_by(code: Ints, values: Floats, weight: Floats, size: int) -> Floats:
    """The weighted mean of `values` for each code from 0 to `size` - 1, or 0 if it has no rows."""
    return divided(np.bincount(code, values * weight, size), np.bincount(code, weight, size))


def quantiles(values: Floats, levels: Floats | float, weight: Floats) -> Floats:
    """Weighted, and always one of the values."""
    return np.asarray(np.quantile(values, levels, weights=weight, method="inverted_cdf"))


def distinct_rows(keys: Ints) -> tuple[Ints, Ints]:
    """A number for each distinct row of integers from -2 up, and the first row that has it."""
    code, first = np.zeros(len(keys), np.int64), np.zeros(min(len(keys), 1), np.int64)
    for column in keys.T:
        mixed = code * (int(column.max(initial=0)) + 3) + column + 2
        _, first, code = np.unique(mixed, return_index=True, return_inverse=True)
    return code, first


def at_most(limit: int, rows: int, seed: int = 0) -> Ints:
    """Every row, or a seeded sample of them in their own order."""
    if rows <= limit:
        return np.arange(rows)
    return np.sort(np.random.default_rng(seed).choice(rows, limit, replace=False))
