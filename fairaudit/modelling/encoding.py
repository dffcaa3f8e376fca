"""Feature columns to a matrix: numbers standardised, categories one-hot."""

from collections.abc import Mapping

import numpy as np
from msgspec import Struct

from fairaudit.modelling.arrays import Floats
from fairaudit.modelling.columns import Categories, Values

MAX_LEVELS = 100


class NumberCoding(Struct, frozen=True, tag="number"):
    """A missing value becomes the mean, with a flag if training had any."""

    column: str
    mean: float
    scale: float
    flags_missing: bool

    @property
    def width(self) -> int:
        return 1 + self.flags_missing

    def write(self, values: Values, block: Floats) -> None:
        assert not isinstance(values, Categories)
        missing = np.isnan(values)
        block[:, 0] = np.where(missing, 0.0, (values - self.mean) / self.scale)
        if self.flags_missing:
            block[:, 1] = missing


class CategoryCoding(Struct, frozen=True, tag="category"):
    """A rare or unseen level is all zeros."""

    column: str
    levels: list[str]

    @property
    def width(self) -> int:
        return len(self.levels)

    def write(self, values: Values, block: Floats) -> None:
        assert isinstance(values, Categories)
        own = {level: place for place, level in enumerate(self.levels)}
        places = np.array([own.get(level, -1) for level in values.levels], int)[values.codes]
        rows = np.flatnonzero(places >= 0)
        block[rows, places[rows]] = 1.0


Coding = NumberCoding | CategoryCoding


def learn_codings(columns: Mapping[str, Values]) -> list[Coding]:
    return [_learn(name, values) for name, values in columns.items()]


def encode(codings: list[Coding], columns: Mapping[str, Values], rows: int) -> Floats:
    matrix = np.zeros((rows, sum(coding.width for coding in codings)))
    start = 0
    for coding in codings:
        coding.write(columns[coding.column], matrix[:, start : start + coding.width])
        start += coding.width
    return matrix


def _learn(name: str, values: Values) -> Coding:
    if isinstance(values, Categories):
        counts = np.bincount(values.codes)
        commonest = np.argsort(-counts, kind="stable")[:MAX_LEVELS]
        return CategoryCoding(name, [values.levels[c] for c in sorted(commonest) if counts[c]])
    present = values[~np.isnan(values)]
    mean, scale = (float(present.mean()), float(present.std())) if len(present) else (0.0, 0.0)
    return NumberCoding(name, mean, scale or 1.0, len(present) < len(values))
