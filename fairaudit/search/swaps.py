"""Whose decisions the winner changes, and which features the changes go with."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse.linalg import lsqr

from fairaudit.data.groupings import is_small
from fairaudit.models.arrays import Bools, Floats
from fairaudit.models.dataset import Dataset
from fairaudit.models.encoding import FeatureMatrix, encode, learn_codings
from fairaudit.results.mitigation import FeatureShift, Swap

_BINS = 8  # Of a number, so that its effect need not be a straight line.
_RIDGE = 10.0  # In rows. It keeps a rare level from explaining its own few people.


def swaps(people: Dataset, before: Bools, after: Bools) -> list[Swap]:
    """For each group that is not small."""

    def bad_rate(rows: Bools) -> float | None:
        weight = people.weight * rows * (people.label >= 0)
        return float(np.average(people.label == 0, weights=weight)) if weight.any() else None

    found = []
    for place, attribute in enumerate(people.attributes):
        for group, members in _groups(people, place).items():
            gained, lost = members & after & ~before, members & before & ~after
            size, gains, losses = (int(rows.sum()) for rows in (members, gained, lost))
            rates = bad_rate(gained), bad_rate(lost)
            found.append(Swap(attribute.name, group, size, gains, losses, *rates))
    return found


def feature_shifts(
    people: Dataset, features: list[str], before: Bools, after: Bools
) -> list[FeatureShift]:
    """Splits the narrowing of each attribute's widest gap among the features.

    The change in each person's decision is regressed on the features. A feature's part is the
    difference between the two groups in its term, as in an Oaxaca-Blinder decomposition. It needs
    only the decisions, so it serves for an incumbent that cannot be called.
    """
    change = after * 1.0 - before
    if not features or not change.any():
        return []
    terms = _additive_terms(encode(learn_codings(people, features), people), change, people.weight)
    found: list[FeatureShift] = []
    for place, attribute in enumerate(people.attributes):
        shares = {
            group: people.weight * members / people.weight[members].sum()
            for group, members in _groups(people, place).items()
        }
        by_rate = sorted(shares, key=lambda group: float(shares[group] @ before))
        if len(by_rate) < 2:
            continue
        group, reference = by_rate[0], by_rate[-1]
        contrast = shares[group] - shares[reference]
        gains = contrast @ terms
        parts = [*zip(features, gains, strict=True), (None, contrast @ change - gains.sum())]
        found += (FeatureShift(attribute.name, group, reference, f, float(g)) for f, g in parts)
    return sorted(found, key=lambda shift: -abs(shift.gain))


def _groups(people: Dataset, place: int) -> dict[str, Bools]:
    if place in people.probabilities:
        return {}  # Nobody's own group is known.
    members = {
        name: people.groups[:, place] == code
        for code, name in enumerate(people.attributes[place].groups)
    }
    sizes = {name: int(rows.sum()) for name, rows in members.items()}
    return {n: members[n] for n, size in sizes.items() if size and not is_small(size, len(people))}


def _additive_terms(X: FeatureMatrix, target: Floats, weight: Floats) -> Floats:
    """A column for each feature, which add up to the best additive fit of the centred target."""
    slots = np.column_stack(list(_binned(X)))
    widths = (slots.max(axis=0) + 1).tolist()
    levels = FeatureMatrix(np.ones(slots.shape), slots, widths, [False] * len(widths), X.score)
    root = np.sqrt(weight / weight.mean())
    centred = target - np.average(target, weights=weight)
    effects = lsqr(levels.sparse.multiply(root[:, None]), centred * root, damp=_RIDGE**0.5)[0]
    return np.asarray(effects[slots + np.cumsum([0, *widths[:-1]])])


def _binned(X: FeatureMatrix) -> Iterator[Floats]:
    for column, slots, is_number in zip(X.compact.T, X.slots.T, X.is_number, strict=True):
        if is_number:
            edges = np.unique(np.quantile(column, np.arange(1, _BINS) / _BINS))
            # A value that many people share, such as 0, gets a bin of its own.
            yield np.searchsorted(edges, column) + np.searchsorted(edges, column, side="right")
        else:
            yield slots
