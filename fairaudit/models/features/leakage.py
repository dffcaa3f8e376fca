"""Finds features that give the label or a protected attribute away.

A strong predictor shifts the odds. A feature that gives something away leaves no doubt about it,
for many people: `relationship` is Husband only for men.
"""

from collections.abc import Iterator

import numpy as np

from fairaudit.infer.features import is_place_or_job
from fairaudit.models.arrays import Bools, Floats, Ints
from fairaudit.models.columns import Categories, Values, take

_FEWEST = 20  # On each side. With fewer, some feature could match by chance.
_FEWEST_IN_LEVEL = 10  # A rarer value is all of one side by chance.
_EXCEPTIONS = 0.02  # Room for a few typing errors, and no more.
_EXPECTED_OTHERS = 8  # Where chance would put this many of the other side, none is 1 in 3,000.
# Among more values some are all of one side in any real data, as small neighbourhoods are.
_MOST_LEVELS = 20
# "Many people", as a share of one group or outcome. On UCI Adult, `relationship` settles the sex
# of 60% of men. Professors' rank, an honest predictor, settles a third of the lower salaries.
_MANY_OF_A_GROUP = 1 / 4
_MANY_OF_A_LABEL = 0.4
# The ends of any strong predictor leave no doubt, so a quantity must settle most of both sides.
# A smooth predictor does that from an AUC of about 0.99.
_MOST_OF_A_SIDE = 2 / 3


def gives_label_away(values: Values, label: Ints) -> bool:
    """Whether this feature alone settles the label of many people."""
    return _gives_away(values, label, _MANY_OF_A_LABEL, as_codes=False)


def gives_group_away(name: str, values: Values, groups: Ints) -> bool:
    """Whether this feature alone settles, for many people, whether they are in some group."""
    if is_place_or_job(name):  # These are segregated, so only an outright copy counts.
        return settles_decision(values, groups)
    return _gives_away(values, groups, _MANY_OF_A_GROUP, as_codes=True)


def settles_decision(values: Values, codes: Ints) -> bool:
    """Whether this feature alone tells some group or outcome from the rest for nearly everyone."""
    return any(_is_copy(known, side) for known, side in _sides(values, codes))


def _gives_away(values: Values, codes: Ints, least_share: float, as_codes: bool) -> bool:
    return any(
        _is_copy(known, side)
        or _ends_settle(known, side)
        or _settled_share(_levels(known, as_codes), side) >= least_share
        for known, side in _sides(values, codes)
    )


def _sides(values: Values, codes: Ints) -> Iterator[tuple[Values, Bools]]:
    """Yield the values and a mask for each large enough group or outcome against the rest."""
    known = codes >= 0
    values = take(values, known)
    sizes = np.bincount(codes[known])
    for code in np.flatnonzero(np.minimum(sizes, sizes.sum() - sizes) >= _FEWEST):
        yield values, codes[known] == code


def _is_copy(values: Values, side: Bools) -> bool:
    """Whether a set of values, or a threshold, tells the sides apart with hardly a mistake."""
    codes = values.codes if isinstance(values, Categories) else _ranks(values)
    ours, theirs = np.bincount(codes, side), np.bincount(codes, ~side)
    rarer = ours if ours.sum() < theirs.sum() else theirs
    mistakes = np.where(ours + theirs < _FEWEST_IN_LEVEL, rarer, np.minimum(ours, theirs)).sum()
    if not isinstance(values, Categories):
        by_threshold = ours.cumsum() + theirs.sum() - theirs.cumsum()
        mistakes = min(mistakes, by_threshold.min(), len(side) - by_threshold.max())
    return bool(mistakes <= _EXCEPTIONS * rarer.sum())


def _ranks(numbers: Floats) -> Ints:
    return np.unique(np.nan_to_num(numbers, nan=-np.inf), return_inverse=True)[1]


def _levels(values: Values, as_codes: bool) -> Ints:
    """Codes for a feature's values. A quantity is blank, zero or anything else.

    With `as_codes`, a few distinct numbers stand for categories.
    """
    if isinstance(values, Categories):
        return values.codes
    if (ranks := _ranks(values)).max() < (_MOST_LEVELS if as_codes else 3):
        return ranks
    return np.where(np.isnan(values), 2, values != 0)


def _settled_share(codes: Ints, side: Bools) -> float:
    """The share of this side whose value the other side hardly ever has."""
    ours, theirs = np.bincount(codes, side), np.bincount(codes, ~side)
    if np.count_nonzero(ours + theirs) > _MOST_LEVELS:
        return 0.0
    return float(ours[_leaves_no_doubt(ours, theirs, side)].sum() / side.sum())


def _ends_settle(values: Values, side: Bools) -> bool:
    """Whether a quantity's low end is all of one side and its high end all of the other."""
    if isinstance(values, Categories):
        return False
    ranks = _ranks(values)

    def settled(order: Ints, side: Bools) -> float:
        ours, theirs = np.bincount(order, side).cumsum(), np.bincount(order, ~side).cumsum()
        # Allow a quarter of the usual exceptions, or a pure extreme would hide a mixed edge.
        sure = _leaves_no_doubt(ours, 4 * theirs, side)
        return float(ours[sure].max(initial=0) / side.sum())

    return min(settled(ranks, side), settled(ranks.max() - ranks, ~side)) >= _MOST_OF_A_SIDE


def _leaves_no_doubt(ours: Floats, theirs: Floats, side: Bools) -> Bools:
    """Whether each set of people holds almost none of the other side, beyond chance."""
    expected = ours * (~side).sum() / side.sum()
    beyond_chance = (ours + theirs) * (~side).mean() >= _EXPECTED_OTHERS
    return np.asarray(beyond_chance & (theirs <= _EXCEPTIONS * np.minimum(ours, expected)))
