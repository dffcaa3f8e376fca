"""Changes to the features that must be repeated on every new row."""

from dataclasses import replace

import numpy as np
from msgspec import Struct, field

from fairaudit.models.arrays import Floats, Ints
from fairaudit.models.columns import Categories, Values
from fairaudit.models.dataset import Dataset
from fairaudit.models.features.quantile_map import QuantileMap
from fairaudit.models.layout import EncodedData
from fairaudit.people.table import UNKNOWN

_REMAPPING = 2  # The `purpose` of a remap's random draws, which keeps them apart from others.


class QuantileRepair(Struct, frozen=True, tag="quantiles"):
    """Moves each number part of the way to its rank in a distribution that all cells share."""

    maps: list[QuantileMap]
    shared: list[list[float]]
    amount: float
    # Whether it gives only values that the data holds. Others could be one group's alone.
    snaps: bool = False

    def repaired(self, encoded: EncodedData) -> Dataset:
        columns = dict(encoded.people.columns)
        for mapping, shared in zip(self.maps, self.shared, strict=True):
            values = np.asarray(columns[mapping.column])
            moved = mapping.moved(values, encoded.cell, shared)
            moved = (1 - self.amount) * values + self.amount * moved
            columns[mapping.column] = mapping.snapped(moved) if self.snaps else moved
        return replace(encoded.people, columns=columns)


class NumberBands(Struct, frozen=True, tag="number"):
    """Cuts a number into bands. A value on an edge is in the band below it."""

    column: str
    edges: list[float]
    typical: list[float]

    def band(self, values: Values) -> Ints:
        return np.asarray(
            np.searchsorted(self.edges, np.nan_to_num(np.asarray(values), nan=-np.inf))
        )

    def moved(self, values: Values, band: Ints) -> Values:
        return np.where(band == self.band(values), np.asarray(values), np.array(self.typical)[band])


class LevelBands(Struct, frozen=True, tag="category"):
    """The band of each level, and the level that stands for each band."""

    column: str
    bands: dict[str, int]
    typical: list[str]

    def band(self, values: Values) -> Ints:
        assert isinstance(values, Categories)
        return np.asarray(np.array([self.bands.get(v, 0) for v in values.levels])[values.codes])

    def moved(self, values: Values, band: Ints) -> Values:
        assert isinstance(values, Categories)
        levels = list(dict.fromkeys([*values.levels, *self.typical]))
        typical = np.array([levels.index(level) for level in self.typical])
        return Categories(np.where(band == self.band(values), values.codes, typical[band]), levels)


Bands = NumberBands | LevelBands


class RandomRemap(Struct, frozen=True, tag="remap"):
    """Draws each person's new combination of bands, given their cell and their old one."""

    bands: list[Bands]
    probabilities: list[list[list[float]]] = field(name="chances")
    shows_groups: bool = False  # To the model, which needs them to follow the new labels.

    def repaired(self, encoded: EncodedData) -> Dataset:
        probabilities = np.array(self.probabilities)[
            encoded.cell, combinations(self.bands, encoded.people)
        ]
        return moved_to(
            self.bands,
            encoded.people,
            draw_categories(probabilities, encoded.random_draws(_REMAPPING)),
        )


Repair = QuantileRepair | RandomRemap


def as_shown(people: Dataset, repair: Repair) -> Dataset:
    """Repaired people as their model sees them. It could use the group to undo the repair."""
    if isinstance(repair, RandomRemap) and repair.shows_groups:
        return people
    return replace(people, groups=np.full_like(people.groups, UNKNOWN))


def band_counts(bands: list[Bands]) -> tuple[int, ...]:
    return tuple(len(feature.typical) for feature in bands)


def combinations(bands: list[Bands], people: Dataset) -> Ints:
    """One code for each person's bands over all these features."""
    indices = [feature.band(people.columns[feature.column]) for feature in bands]
    return np.asarray(np.ravel_multi_index(indices, band_counts(bands)))


def moved_to(bands: list[Bands], people: Dataset, combination: Ints) -> Dataset:
    """The people with each feature set to the typical value of its new band, if that changed."""
    columns = dict(people.columns)
    for feature, band in zip(bands, np.unravel_index(combination, band_counts(bands)), strict=True):
        columns[feature.column] = feature.moved(columns[feature.column], band)
    return replace(people, columns=columns)


def draw_categories(probabilities: Floats, random_draws: Floats) -> Ints:
    """Draw a column index for each row of probabilities, from its uniform random draw."""
    running = probabilities.cumsum(axis=1)
    return np.asarray((running <= random_draws[:, None] * running[:, -1:]).sum(axis=1))
