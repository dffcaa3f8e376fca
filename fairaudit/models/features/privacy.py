"""Keeps people's names and their own values out of a saved model."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fairaudit.estimate.disclosure import FEWEST_PEOPLE
from fairaudit.models.arrays import Bools, Floats
from fairaudit.models.columns import Categories

# One person may have several rows, so a level needs more rows than a number needs people. A column
# with many levels is the likeliest to be a list of people, and needs the most.
SHARED_ROWS, _SHARED_ROWS_AMONG_MANY, _MANY_LEVELS = 10, 30, 20

# scikit-learn's transformers that store a column's largest or smallest value.
_KEEP_EXTREMES = frozenset(
    "KBinsDiscretizer MaxAbsScaler MinMaxScaler QuantileTransformer SplineTransformer".split()
)


def stand_ins(texts: Iterable[str]) -> dict[str, str]:
    """Map each text to a numbered stand-in, such as value_1, that sorts the same way."""
    ordered = sorted(texts)
    return {text: f"value_{n:0{len(str(len(ordered)))}}" for n, text in enumerate(ordered, 1)}


def nameable_levels(values: Categories) -> Bools:
    """For each level, whether so many rows have it that a model may hold its name."""
    counts = np.bincount(values.codes, minlength=len(values.levels))
    many = np.count_nonzero(counts) > _MANY_LEVELS
    return np.asarray(counts >= (_SHARED_ROWS_AMONG_MANY if many else SHARED_ROWS))


def blurred(values: Floats) -> Floats:
    """Replace each value that few people share by the mean of five to nine neighbouring ones."""
    distinct, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    is_rare = counts < FEWEST_PEOPLE
    rare = np.flatnonzero(is_rare[inverse])
    rare = rare[np.argsort(values[rare], kind="stable")]
    result = values.copy()
    if blocks := len(rare) // FEWEST_PEOPLE:
        block = np.arange(len(rare)) * blocks // len(rare)
        result[rare] = (np.bincount(block, values[rare]) / np.bincount(block))[block]
    elif is_rare.all():
        result[:] = float(f"{values.mean():.2g}")
    else:  # Too few for a block of their own, so they join the nearest common value.
        common = distinct[~is_rare]
        result[rare] = common[np.abs(values[rare, None] - common).argmin(axis=1)]
    return result


def steps_keeping_extremes(estimator: Any) -> list[str]:
    """The names of the estimator's parts that would store somebody's own number."""
    kinds = {type(part).__name__ for part in estimator.get_params().values()}
    return sorted(kinds & _KEEP_EXTREMES)


def keeps_medians(estimator: Any) -> bool:
    """Whether a part stores a median, or a mode, which for a quantity is one person's too."""
    settings = [
        part if isinstance(part, str) else type(part).__name__
        for part in estimator.get_params().values()
    ]
    return bool({"median", "most_frequent", "RobustScaler"}.intersection(settings))


def blurred_table(table: Any, quantiles: tuple[float, float]) -> Any:
    """A copy of a DataFrame or a matrix, with each column `blurred` between these quantiles."""
    import pandas as pd

    frame = pd.DataFrame(table).copy()
    for name in frame.select_dtypes("number"):
        numbers = frame[name].to_numpy(float, na_value=np.nan, copy=True)
        if (known := np.isfinite(numbers)).any():
            low, high = np.quantile(numbers[known], quantiles, method="nearest")
            known &= (low <= numbers) & (numbers <= high)
        if known.any() and not np.array_equal(new := blurred(numbers[known]), numbers[known]):
            numbers[known] = new
            frame[name] = numbers
    return frame if isinstance(table, pd.DataFrame) else frame.to_numpy()


def just_below(threshold: float, values: Floats) -> float:
    """Lower a threshold that is a rare value halfway to the next one. The same values pass it."""
    lower = values[values < threshold]
    if not len(lower) or not 0 < np.count_nonzero(values == threshold) < FEWEST_PEOPLE:
        return threshold
    halfway = float(lower.max() / 2 + threshold / 2)
    return halfway if halfway > lower.max() else threshold
