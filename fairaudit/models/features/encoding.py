"""Feature columns to a design matrix: numbers standardised, categories one-hot."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from msgspec import Struct
from scipy.sparse import csr_array

from fairaudit.models.arrays import Bools, Floats, Ints
from fairaudit.models.columns import Categories, Values
from fairaudit.models.dataset import Dataset
from fairaudit.models.features.privacy import nameable_levels
from fairaudit.models.threads import once

MAX_LEVELS = 100  # Of one column. Rarer levels have too few rows to learn much from.
_ALL_LEVELS = 1500  # Over all columns: a logistic fit inverts a matrix of about this size.
_RAREST_LEVEL = 3  # A level with fewer rows would only memorise their labels.
_CLOSED_SHARE = 0.9  # Of the rows. Levels that cover fewer are not the whole list.
# Shrinks a rare level's label rate toward the mean, so that luck does not rank it.
_SMOOTHING_ROWS = 20
# Standard deviations. Far beyond real data; it keeps a wild value finite in float32.
FARTHEST = 1e6


@dataclass
class FeatureMatrix:
    """A sparse design matrix: for each row and feature, one value and the slot it goes in."""

    values: Floats
    slots: Ints  # Within the feature.
    widths: list[int]
    is_number: list[bool]
    score: Floats  # An existing model's, as it stands in the file.
    person: Ints | None = None  # As in `Dataset`, for a learner that holds back rows itself.
    names: Sequence[str] = ()  # Of the features that come from columns, which stand first.
    origin: tuple[Dataset, Ints] | None = None  # The people that it encodes, and which rows.

    def __len__(self) -> int:
        return len(self.values)

    @once
    def people(self) -> Dataset:
        """The rows before they were encoded, for an estimator that takes the user's own columns."""
        assert self.origin
        return self.origin[0].take(self.origin[1])

    @property
    def starts(self) -> Ints:
        """Each feature's first column in `sparse`."""
        return np.cumsum([0, *self.widths[:-1]], dtype=np.int32)

    @once
    def sparse(self) -> Any:
        rows, features = self.values.shape
        indices = self.slots + self.starts
        pointers = np.arange(rows + 1, dtype=np.int32 if self.values.size < 2**31 else int)
        parts = self.values.ravel(), indices.ravel(), pointers * features
        return csr_array(parts, shape=(rows, sum(self.widths)))

    @once
    def compact(self) -> Floats:
        """A column for each feature, for trees: levels by rank, and missing numbers lowest."""
        numbers = np.where(self.slots, -2 * FARTHEST, self.values)
        return np.where(self.is_number, numbers, self.slots).astype(np.float32)

    def take(self, rows: Ints | Bools) -> "FeatureMatrix":
        return replace(
            self,
            values=self.values[rows],
            slots=self.slots[rows],
            score=self.score[rows],
            person=None if self.person is None else self.person[rows],
            origin=self.origin and (self.origin[0], self.origin[1][rows]),
        )

    def with_category(self, codes: Ints | int, levels: int) -> "FeatureMatrix":
        slots = np.broadcast_to(codes, len(self)).astype(np.int32)
        return replace(
            self,
            values=np.column_stack([self.values, np.ones(len(self))]),
            slots=np.column_stack([self.slots, slots]),
            widths=[*self.widths, levels],
            is_number=[*self.is_number, False],
        )


class NumberCoding(Struct, frozen=True, tag="number"):
    """Standardises a number. A blank gets a slot if training had any, and otherwise the mean."""

    column: str
    mean: float
    scale: float
    flags_missing: bool
    missing_share: float = 0.0  # Of the training rows, which reasons compare a person with.

    @property
    def width(self) -> int:
        return 1 + self.flags_missing

    def encode(self, values: Values) -> tuple[Floats | float, Ints]:
        assert not isinstance(values, Categories)
        missing = np.isnan(values)
        standard = np.clip((values - self.mean) / self.scale, -FARTHEST, FARTHEST)
        return np.where(missing, self.flags_missing, standard), missing & self.flags_missing


class CategoryCoding(Struct, frozen=True, tag="category"):
    """One-hot codes a category, with levels ordered by label rate. None is any rare or new one."""

    column: str
    levels: list[str | None]
    is_open: bool = False  # Rare levels were usual in training, so they are no sign of a fault.
    shares: list[float] = []  # Of the training rows at each level.

    @property
    def width(self) -> int:
        return len(self.levels)

    def encode(self, values: Values) -> tuple[Floats | float, Ints]:
        assert isinstance(values, Categories)
        slot_of = {level: slot for slot, level in enumerate(self.levels)}
        slots = np.array([slot_of.get(level, slot_of[None]) for level in values.levels], int)
        return 1.0, slots[values.codes]


Coding = NumberCoding | CategoryCoding


def learn_codings(people: Dataset, features: list[str], saved: bool = False) -> list[Coding]:
    """Fit a coding for each feature. With `saved`, levels that could be one person are pooled."""
    textual = len(features) - len(people.numbers(features))
    levels = max(min(MAX_LEVELS, _ALL_LEVELS // max(textual, 1)), 2)
    return [
        _learn(name, people.columns[name], people.label == 1, levels, saved) for name in features
    ]


def encode(codings: list[Coding], people: Dataset) -> FeatureMatrix:
    values = np.empty((len(people), len(codings)))
    slots = np.empty(values.shape, np.int32)
    for index, coding in enumerate(codings):
        values[:, index], slots[:, index] = coding.encode(people.columns[coding.column])
    is_number = [isinstance(coding, NumberCoding) for coding in codings]
    widths, names = [coding.width for coding in codings], [coding.column for coding in codings]
    origin = people, np.arange(len(people))
    return FeatureMatrix(
        values, slots, widths, is_number, people.score, people.person, names, origin
    )


def _learn(name: str, values: Values, favorable: Bools, most_levels: int, saved: bool) -> Coding:
    if not isinstance(values, Categories):
        present = np.clip(values[~np.isnan(values)], -1e150, 1e150)  # Their squares must fit.
        mean, scale = (float(present.mean()), float(present.std())) if len(present) else (0.0, 0.0)
        missing = float(np.isnan(values).mean())
        return NumberCoding(name, mean, scale or 1.0, missing > 0, missing)
    counts = np.bincount(values.codes)
    lift = np.bincount(values.codes, favorable - favorable.mean()) / (counts + _SMOOTHING_ROWS)
    commonest = np.argsort(-counts, kind="stable")[:most_levels]
    common = nameable_levels(values) if saved else counts >= _RAREST_LEVEL
    kept = commonest[common[commonest]]
    rank: dict[str | None, float] = {values.levels[code]: lift[code] for code in kept}
    rank[None] = 0.0
    is_open = bool(counts[kept].sum() < _CLOSED_SHARE * counts.sum())
    levels = sorted(rank, key=rank.__getitem__)
    slots = CategoryCoding(name, levels).encode(values)[1]
    shares = np.bincount(slots, minlength=len(levels)) / len(slots)
    return CategoryCoding(name, levels, is_open, shares.tolist())
