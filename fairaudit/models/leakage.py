"""Features that are the label or a protected attribute under another name."""

from collections.abc import Iterator

import numpy as np

from fairaudit.models.arrays import Bools, at_most
from fairaudit.models.columns import Categories, Values
from fairaudit.models.dataset import Dataset
from fairaudit.wording import CHECK, listing

_ROWS = 5000  # A copy shows in any sample.
_FEWEST = 20  # On each side. With fewer, some feature could match by chance.
_MOST_LEVELS = 20  # With more, the levels could fit any column by chance.
_MISSED = 0.02  # Of the smaller side: room for a few typing errors, and no more.


def leakage_notes(people: Dataset, features: list[str], blind: bool) -> Iterator[str]:
    """A caution for features that alone predict the label or, if `blind`, an attribute."""
    people = people.take(at_most(_ROWS, len(people)))
    sides = {"the label": people.label}
    if blind:
        sides |= {own.name: people.groups[:, n] for n, own in enumerate(people.attributes)}
    for what, codes in sides.items():
        known = people.take(codes >= 0)
        side = codes[codes >= 0] == np.bincount(codes[codes >= 0], minlength=1).argmax()
        fewer = min(side.sum(), (~side).sum())
        if fewer < _FEWEST:
            continue
        if copies := [n for n in features if _mistakes(known.columns[n], side) <= _MISSED * fewer]:
            yield (
                f"{CHECK}{listing(copies)} alone gives away {what}. If it is a copy of it, or is "
                "known only afterwards, list it under features.exclude."
            )


def _mistakes(values: Values, side: Bools) -> float:
    """Of the best rule on this one feature: a set of levels, or a threshold."""
    if isinstance(values, Categories):
        ours, every = np.bincount(values.codes, side), np.bincount(values.codes)
        few = np.count_nonzero(every) <= _MOST_LEVELS
        return float(np.minimum(ours, every - ours).sum()) if few else np.inf
    rank = np.unique(np.nan_to_num(values, nan=-np.inf), return_inverse=True)[1]
    ours, theirs = (np.bincount(rank, own).cumsum() for own in (side, ~side))
    wrong = ours + theirs[-1] - theirs
    return float(np.minimum(wrong, len(side) - wrong).min())
