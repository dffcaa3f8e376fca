"""Seeded splits that give each part its share of every group and label."""

import numpy as np

from fairaudit.models.arrays import Bools, Ints, distinct_rows
from fairaudit.models.dataset import Dataset


def held_out(people: Dataset, share: float, seed: int) -> Bools:
    places = _places(people, seed)
    return np.asarray(np.floor((places + 1) * share + 0.5) > np.floor(places * share + 0.5))


def folds(people: Dataset, count: int, seed: int) -> list[Bools]:
    fold = _places(people, seed) % count
    return [fold == number for number in range(count)]


def _places(people: Dataset, seed: int) -> Ints:
    """Each row's place in a queue that is sorted by stratum and shuffled within it."""
    stratum = distinct_rows(np.column_stack([people.groups, people.label]))[0]
    shuffled = np.random.default_rng(seed).permutation(len(people))
    places = np.empty(len(people), int)
    places[shuffled[np.argsort(stratum[shuffled], kind="stable")]] = np.arange(len(people))
    return places
