"""An additive model, which splits a value for each row into a term for each feature."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse.linalg import lsqr

from fairaudit.models.arrays import Floats
from fairaudit.models.features.encoding import FeatureMatrix

_BINS = 8  # Of a number, so that its effect need not be a straight line.
_RIDGE = 10.0  # In rows. It keeps a rare level from explaining its own few people.


def additive_terms(X: FeatureMatrix, target: Floats, weight: Floats) -> Floats:
    """Fit an additive model of the centred target. Returns each feature's term as a column."""
    slots = np.column_stack(list(_binned(X)))
    widths = (slots.max(axis=0) + 1).tolist()
    levels = FeatureMatrix(np.ones(slots.shape), slots, widths, [False] * len(widths), X.score)
    root = np.sqrt(weight / weight.mean())
    centred = target - np.average(target, weights=weight)
    effects = lsqr(levels.sparse.multiply(root[:, None]), centred * root, damp=_RIDGE**0.5)[0]
    return np.asarray(effects[slots + levels.starts])


def _binned(X: FeatureMatrix) -> Iterator[Floats]:
    for column, slots, is_number in zip(X.compact.T, X.slots.T, X.is_number, strict=True):
        if is_number:
            edges = np.unique(np.quantile(column, np.arange(1, _BINS) / _BINS))
            # A value that many people share, such as 0, gets a bin of its own.
            yield np.searchsorted(edges, column) + np.searchsorted(edges, column, side="right")
        else:
            yield slots
