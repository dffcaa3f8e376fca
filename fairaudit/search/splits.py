"""Seeded splits that give each part its share of every group and label.

All the rows of one person fall on one side, or a model would be tested on people it has seen.
"""

from math import ceil

import numpy as np
from sklearn.model_selection import StratifiedKFold, StratifiedShuffleSplit

from fairaudit.models.arrays import Bools, Ints, distinct_rows
from fairaudit.models.dataset import Dataset


def held_out(people: Dataset, share: float, seed: int) -> Bools:
    """A mask of the rows to test on."""
    size = round(share * len(people.first_rows()))
    splitter = StratifiedShuffleSplit(1, test_size=size, random_state=seed)
    return _test_masks(splitter, people, fewest=ceil(1 / share))[0]


def folds(people: Dataset, count: int, seed: int) -> list[Bools]:
    """A mask for each fold. Every row is in exactly one."""
    splitter = StratifiedKFold(count, shuffle=True, random_state=seed)
    return _test_masks(splitter, people, fewest=count)


def _test_masks(
    splitter: StratifiedKFold | StratifiedShuffleSplit, people: Dataset, fewest: int
) -> list[Bools]:
    """Split by person, stratified by each one's first row. Returns masks of the test rows."""
    first = people.first_rows()
    person = np.arange(len(people)) if people.person is None else people.person
    strata = _strata(people.groups[first], people.label[first], fewest)
    return [np.isin(person, person[first[test]]) for _, test in splitter.split(first, strata)]


def _strata(groups: Ints, label: Ints, fewest: int) -> Ints:
    """A code for each combination of groups and label, with at least `fewest` rows in each.

    scikit-learn refuses smaller strata, so they are pooled by label. A pool that is still too
    small joins the largest stratum.
    """
    strata = distinct_rows(np.column_stack([groups, label]))[0]
    by_label = strata.max() + 1 + distinct_rows(label[:, None])[0]
    strata = np.where(np.bincount(strata)[strata] < fewest, by_label, strata)
    sizes = np.bincount(strata)
    return np.where(sizes[strata] < fewest, sizes.argmax(), strata)
