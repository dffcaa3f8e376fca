"""Whose decisions the winner changes, and which features the changes go with."""

from collections.abc import Iterator

import numpy as np

from fairaudit.models.additive import additive_terms
from fairaudit.models.arrays import Bools, Floats
from fairaudit.models.dataset import Dataset
from fairaudit.models.features.encoding import encode, learn_codings
from fairaudit.people.groupings import Grouping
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
    for split, groups in _groups(people):
        for group, members in groups.items():
            gained, lost = members * (after & ~before), members * (before & ~after)
            size, gains, losses = (max(round(rows.sum()), 0) for rows in (members, gained, lost))
            rates = bad_rate(gained), bad_rate(lost)
            results.append(Swap(split.name, group, size, gains, losses, *rates))
    return results


def feature_shifts(
    people: Dataset, features: list[str], before: Bools, after: Bools
) -> list[FeatureShift]:
    """Splits among the features what the lowest group gains on the privileged or highest one.

    The change in each person's decision is regressed on the features. A feature's part is the
    difference between the two groups in its term, as in an Oaxaca-Blinder decomposition. It needs
    only the decisions, so it serves for an incumbent that cannot be called.
    """
    change = after * 1.0 - before
    if not features or not change.any():
        return []
    terms = additive_terms(encode(learn_codings(people, features), people), change, people.weight)
    shifts: list[FeatureShift] = []
    for split, groups in _groups(people):
        shares = {
            group: people.weight * members / (people.weight @ members)
            for group, members in groups.items()
        }
        by_rate = sorted(shares, key=lambda group: float(shares[group] @ before))
        if len(by_rate) < 2:
            continue
        reference = split.usable_privileged.name if split.usable_privileged else by_rate[-1]
        group = next(name for name in by_rate if name != reference)
        contrast = shares[group] - shares[reference]
        gains = contrast @ terms
        parts = [*zip(features, gains, strict=True), (None, contrast @ change - gains.sum())]
        shifts += (FeatureShift(split.name, group, reference, f, float(g)) for f, g in parts)
    return sorted(shifts, key=lambda shift: -abs(shift.gain))


def _groups(people: Dataset) -> Iterator[tuple[Grouping, dict[str, Floats]]]:
    """By attribute, how much each row counts toward each group that is not small."""
    for split in single_attributes(people.count_table(np.ones(len(people), bool)), GateSpec()):
        yield (
            split,
            {g.name: people.shares(split, g) for g in split.groups if not split.is_small(g)},
        )
