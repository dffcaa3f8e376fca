"""Whose decisions the winner changes, and which features the changes go with."""

import numpy as np

from fairaudit.models.additive import additive_terms
from fairaudit.models.arrays import Bools, Floats
from fairaudit.models.dataset import Dataset
from fairaudit.models.features.encoding import encode, learn_codings
from fairaudit.results.mitigation import FeatureShift, Swap
from fairaudit.search.evaluation import single_attributes
from fairaudit.spec.model import GateSpec


def swaps(people: Dataset, before: Bools, after: Bools) -> list[Swap]:
    """Count who gains and loses in each group that is not small, linearly for estimated groups."""

    def bad_rate(rows: Floats) -> float | None:
        weight = people.weight * rows * (people.label >= 0)
        if weight.sum() <= 0:
            return None
        return float(np.clip(np.average(people.label == 0, weights=weight), 0, 1))

    results = []
    for attribute, groups in _groups(people).items():
        for group, members in groups.items():
            gained, lost = members * (after & ~before), members * (before & ~after)
            size, gains, losses = (max(round(rows.sum()), 0) for rows in (members, gained, lost))
            rates = bad_rate(gained), bad_rate(lost)
            results.append(Swap(attribute, group, size, gains, losses, *rates))
    return results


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
    terms = additive_terms(encode(learn_codings(people, features), people), change, people.weight)
    shifts: list[FeatureShift] = []
    for attribute, groups in _groups(people).items():
        shares = {
            group: people.weight * members / (people.weight @ members)
            for group, members in groups.items()
        }
        by_rate = sorted(shares, key=lambda group: float(shares[group] @ before))
        if len(by_rate) < 2:
            continue
        group, reference = by_rate[0], by_rate[-1]
        contrast = shares[group] - shares[reference]
        gains = contrast @ terms
        parts = [*zip(features, gains, strict=True), (None, contrast @ change - gains.sum())]
        shifts += (FeatureShift(attribute, group, reference, f, float(g)) for f, g in parts)
    return sorted(shifts, key=lambda shift: -abs(shift.gain))


def _groups(people: Dataset) -> dict[str, dict[str, Floats]]:
    """By attribute, how much each row counts toward each group that is not small."""
    table = people.count_table(np.ones(len(people), bool))
    return {
        split.name: {g.name: people.shares(split, g) for g in split.groups if not split.is_small(g)}
        for split in single_attributes(table, GateSpec())
    }
