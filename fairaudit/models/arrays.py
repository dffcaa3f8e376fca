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
    """Clip probabilities away from 0 and 1, so that their logarithms are finite."""
    return np.asarray(np.clip(probabilities, _NEARLY_CERTAIN, 1 - _NEARLY_CERTAIN))


def logit(probabilities: Floats) -> Floats:
    return np.asarray(np.log(clipped(probabilities) / (1 - clipped(probabilities))))


def log_loss(label: Floats, probabilities: Floats) -> Floats:
    """The log loss of each row."""
    probabilities = clipped(probabilities)
    return np.asarray((label - 1) * np.log1p(-probabilities) - label * np.log(probabilities))


def divided(top: Floats, bottom: Floats) -> Floats:
    """Divide elementwise, giving 0 where the denominator is 0."""
    return np.asarray(np.where(bottom != 0, top / np.where(bottom != 0, bottom, 1), 0.0))


def means_by(code: Ints, values: Floats, weight: Floats, size: int) -> Floats:
    """The weighted mean of `values` for each code from 0 to `size` - 1, or 0 if it has no rows."""
    return divided(np.bincount(code, values * weight, size), np.bincount(code, weight, size))


def quantiles(values: Floats, levels: Floats | float, weight: Floats) -> Floats:
    """Weighted quantiles, with no interpolation between values."""
    return np.asarray(np.quantile(values, levels, weights=weight, method="inverted_cdf"))


def distinct_rows(keys: Ints) -> tuple[Ints, Ints]:
    """Number the distinct rows of integers (-2 or more). Also returns each one's first index."""
    code, first = np.zeros(len(keys), np.int64), np.zeros(min(len(keys), 1), np.int64)
    for column in keys.T:
        mixed = code * (int(column.max(initial=0)) + 3) + column + 2
        _, first, code = np.unique(mixed, return_index=True, return_inverse=True)
    return code, first


def at_most(limit: int, rows: int, seed: int = 0) -> Ints:
    """The sorted indices of a seeded sample of `limit` rows, or of all if there are fewer."""
    if rows <= limit:
        return np.arange(rows)
    return np.sort(np.random.default_rng(seed).choice(rows, limit, replace=False))
