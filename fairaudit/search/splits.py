"""Seeded splits that give each part its share of every group and label."""

from math import ceil

import numpy as np
from sklearn.model_selection import StratifiedKFold, StratifiedShuffleSplit

from fairaudit.models.arrays import Bools, Ints, distinct_rows
from fairaudit.models.dataset import Dataset


def held_out(people: Dataset, share: float, seed: int) -> Bools:
    """A mask of the rows to test on."""
    splitter = StratifiedShuffleSplit(1, test_size=round(share * len(people)), random_state=seed)
    return _test_masks(splitter, _strata(people, fewest=ceil(1 / share)))[0]


def folds(people: Dataset, count: int, seed: int) -> list[Bools]:
    """A mask for each fold. Every row is in exactly one."""
    splitter = StratifiedKFold(count, shuffle=True, random_state=seed)
    return _test_masks(splitter, _strata(people, fewest=count))


def _test_masks(splitter: StratifiedKFold | StratifiedShuffleSplit, strata: Ints) -> list[Bools]:
    rows = np.arange(len(strata))
    return [np.isin(rows, test) for _, test in splitter.split(rows, strata)]


def _strata(people: Dataset, fewest: int) -> Ints:
    """A code for each combination of groups and label, with at least `fewest` rows in each.

    scikit-learn refuses smaller strata, so they are pooled by label. A pool that is still too
    small joins the largest stratum.
    """
    strata = distinct_rows(np.column_stack([people.groups, people.label]))[0]
    by_label = strata.max() + 1 + distinct_rows(people.label[:, None])[0]
    strata = np.where(np.bincount(strata)[strata] < fewest, by_label, strata)
    sizes = np.bincount(strata)
    return np.where(sizes[strata] < fewest, sizes.argmax(), strata)
