"""Columns as a few regressors each, flexible enough to follow a curve."""

import numpy as np

from fairaudit.explanation.binning import binned
from fairaudit.models.arrays import Floats
from fairaudit.models.columns import Categories, Values

_FEW_VALUES = 8


def regressors(values: Values, knots: int = 6) -> Floats:
    """Orthonormal and centred: indicators of a few levels, or a broken line through quantiles."""
    if isinstance(values, Categories) or len(np.unique(values)) <= _FEW_VALUES:
        codes = binned(values, _FEW_VALUES).codes
        columns = np.eye(codes.max() + 1)[codes]
    else:
        missing = np.isnan(values)
        levels = np.linspace(0.005, 0.995, knots + 2)
        bends = np.unique([*np.quantile(values[~missing], levels), np.min(values[~missing])])
        hats = [np.interp(values, bends, own) for own in np.eye(len(bends))]
        columns = np.column_stack([*np.nan_to_num(hats), missing])
    directions, sizes, _ = np.linalg.svd(columns - columns.mean(axis=0), full_matrices=False)
    return np.asarray(directions[:, sizes > 1e-6])
