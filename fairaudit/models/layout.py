"""How a model sees people: their feature matrix, their cell and their random draws."""

from hashlib import blake2b

import numpy as np
from msgspec import Struct, field

from fairaudit.models.arrays import Floats, Ints
from fairaudit.models.columns import Categories
from fairaudit.models.dataset import Dataset, GroupCells
from fairaudit.models.features.encoding import Coding, FeatureMatrix, encode
from fairaudit.models.threads import once


class Layout(Struct, frozen=True):
    """How rows are encoded for one model. It is saved with the model."""

    codings: list[Coding]
    cells: GroupCells
    group_counts: list[int]  # Of each attribute; empty for a blind model.
    draw_columns: list[str] = field(name="lot_columns")  # Their values seed a person's draw.
    seed: int
    reads_score: bool = False  # Of an existing model.

    @property
    def aware(self) -> bool:
        """Whether the model reads the protected attributes."""
        return bool(self.group_counts)


class EncodedData:
    """People as a layout encodes them. Each part is computed when first asked for."""

    def __init__(self, people: Dataset, layout: Layout) -> None:
        self.people = people
        self.layout = layout

    @once
    def blind_X(self) -> FeatureMatrix:
        """The features alone."""
        return encode(self.layout.codings, self.people)

    @once
    def X(self) -> FeatureMatrix:
        """The features and, for an aware model, the protected attributes."""
        X = self.blind_X
        for index, count in enumerate(self.layout.group_counts):
            groups = self.people.groups[:, index]
            X = X.with_category(np.where(groups < 0, count, groups), count + 1)
        return X

    @once
    def cell(self) -> Ints:
        return self.layout.cells.of(self.people.groups)

    def random_draws(self, purpose: int = 0) -> Floats:
        """A number from 0 to 1 for each person, and another for each `purpose`.

        It comes from the person's own values, so it never depends on the run or the row order.
        """
        return uniform(self._fingerprints, self.layout.seed + (purpose << 32))

    @once
    def _fingerprints(self) -> Ints:
        return fingerprints(self.people, self.layout.draw_columns)


def fingerprints(people: Dataset, columns: list[str]) -> Ints:
    """A 64-bit hash of each person's values in these columns and of any score."""
    mixed = _bits(people.score)
    for name in columns:
        values = people.columns[name]
        if isinstance(values, Categories):
            digests = (blake2b(level.encode(), digest_size=8).digest() for level in values.levels)
            bits = np.frombuffer(b"".join(digests), "<u8")[values.codes]
        else:
            bits = _bits(values)
        mixed = _scrambled(mixed) ^ bits
    return _scrambled(mixed)


def uniform(keys: Ints, salt: int) -> Floats:
    """Turn hashes into uniform draws in [0, 1). Different salts give independent draws."""
    salted = keys ^ _scrambled(np.array([salt], np.uint64))
    return np.asarray((_scrambled(salted) >> np.uint64(11)) / 2.0**53)


def _bits(numbers: Floats) -> Ints:
    return (np.where(np.isnan(numbers), np.inf, numbers) + 0.0).view(np.uint64)  # -0.0 is 0.0.


def _scrambled(bits: Ints) -> Ints:
    """The SplitMix64 finaliser."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(bits ^ (bits >> np.uint64(31)))
