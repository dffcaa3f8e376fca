"""A column as a few bins, or as a few regressors that can follow a curve."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fairaudit.estimate.disclosure import roundest_above
from fairaudit.models.arrays import Floats, Ints
from fairaudit.models.columns import Categories, Values
from fairaudit.values import tidy
from fairaudit.wording import number_text

MISSING, OTHER = "(missing)", "(other)"
_NUMBER_BINS = 20  # Twentieths: finer bins hold too few people to confirm a subgroup.
_FEW_NUMBERS = 12  # So few distinct numbers, such as months, may be codes with no order.
_LEVEL_BINS = 60  # Enough for the US states; rarer categories share one bin.
_MOST_INDICATORS = 8  # Each regressor costs a test one degree of freedom.


class Bins(NamedTuple):
    """Each row's bin. Ordered bins start at `edges`, and one more holds the missing values."""

    codes: Ints
    names: list[str]
    edges: list[float] | None = None

    def described(self, chosen: Sequence[int]) -> list[str]:
        """The chosen bins in words: their names, or one range."""
        if self.edges is None or chosen[0] == len(self.edges):
            return [self.names[code] for code in chosen]
        low = [f">= {number_text(self.edges[chosen[0]])}"] if chosen[0] else []
        after = chosen[-1] + 1
        high = [f"< {number_text(self.edges[after])}"] if after < len(self.edges) else []
        return [" and ".join(low + high) or "(present)"]


def binned(values: Values, most: int | None = None) -> Bins:
    """Quantile bins of a number, or the commonest categories, at most `most` of either."""
    if isinstance(values, Categories):
        sizes = np.bincount(values.codes, minlength=len(values.levels))
        kept = np.sort(np.argsort(-sizes, kind="stable")[: most or _LEVEL_BINS])
        code = np.full(len(sizes), len(kept))
        code[kept] = np.arange(len(kept))
        levels = [values.levels[level] for level in kept]
        names = [tidy(values.spellings.get(level, level)) or MISSING for level in levels]
        return Bins(code[values.codes], [*names, OTHER])
    missing = np.isnan(values)
    edges = np.unique(values[~missing])
    few = len(edges) <= min(_FEW_NUMBERS, most or _FEW_NUMBERS)
    if not few:
        count = most or _NUMBER_BINS
        starts = np.quantile(values[~missing], np.arange(count) / count, method="lower")
        # A value that most people share needs an edge just above it too.
        shared = np.searchsorted(edges, starts[1:][np.diff(starts) == 0]) + 1
        indices = np.union1d(np.searchsorted(edges, starts), shared[shared < len(edges)])
        # Rounded within the gap below it, an edge makes the same bins and is nobody's own value.
        edges = np.array([edges[0], *(roundest_above(*edges[p - 1 : p + 1]) for p in indices[1:])])
    codes = np.where(missing, len(edges), np.searchsorted(edges, values, side="right") - 1)
    return Bins(codes, [*map(number_text, edges), MISSING], None if few else edges.tolist())


def regressors(values: Values, knots: int = 6) -> Floats:
    """A centred orthonormal basis for a column: level indicators, or a linear spline."""
    if isinstance(values, Categories) or len(np.unique(values)) <= _MOST_INDICATORS:
        codes = binned(values, _MOST_INDICATORS).codes
        columns = np.eye(codes.max() + 1)[codes]
    else:
        missing = np.isnan(values)
        levels = np.linspace(0.005, 0.995, knots + 2)
        bends = np.unique([*np.quantile(values[~missing], levels), np.min(values[~missing])])
        hats = [np.interp(values, bends, unit) for unit in np.eye(len(bends))]
        columns = np.column_stack([*np.nan_to_num(hats), missing])
    directions, sizes, _ = np.linalg.svd(columns - columns.mean(axis=0), full_matrices=False)
    return np.asarray(directions[:, sizes > 1e-6])
