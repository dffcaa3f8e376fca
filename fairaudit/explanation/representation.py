"""Who is in the data, and whose values are missing."""

import numpy as np

from fairaudit.data.groups import named_group
from fairaudit.explanation.context import CannotRunError
from fairaudit.explanation.uncertainty import proportion, tally
from fairaudit.models.arrays import Bools
from fairaudit.models.dataset import Dataset
from fairaudit.results.audit import Estimate
from fairaudit.results.explanation import Missingness, Representation
from fairaudit.spec.model import Spec
from fairaudit.stats.counts import Tally
from fairaudit.stats.intervals import mean_difference, wilson
from fairaudit.stats.significance import ALPHA, bonferroni, equal_rates_p

_SMALLEST_DIFFERENCE = 0.01  # Large files make gaps under one point significant, but not important.


def representation(people: Dataset, spec: Spec) -> list[Representation]:
    """Shares are of the people whose group is known."""
    found = []
    for attribute, groups in zip(people.attributes, people.groups.T, strict=True):
        for name, expected in (spec.protected[attribute.name].population or {}).items():
            group = named_group(attribute, name, "population")
            share = proportion(groups[groups >= 0] == group, people.weight[groups >= 0])
            estimate = Estimate(share.value, *wilson(share))
            found.append(
                Representation(attribute.name, attribute.groups[group], estimate, expected)
            )
    if not found:
        raise CannotRunError(
            "it needs population shares. Give an attribute population: {GROUP: 0.4}"
        )
    return found


def missingness(people: Dataset, missing: dict[str, Bools]) -> list[Missingness]:
    """Columns that one group lacks more often than the others, beyond chance."""
    gappy = {column: own for column, own in missing.items() if own.any()}
    tests = len(gappy) * sum(len(attribute.groups) for attribute in people.attributes)
    found = []
    for attribute, groups in zip(people.attributes, people.groups.T, strict=True):
        known = groups >= 0
        code, weight = groups[known], people.weight[known]
        everyone, squares = tally(weight), np.bincount(code, weight**2)
        sizes = np.bincount(code, weight)
        for column, own in gappy.items():
            absent = np.bincount(code, weight * own[known])
            for group in np.flatnonzero((sizes > 0) & (sizes < sizes.sum())):
                rest = Tally(
                    0, everyone.weight - sizes[group], everyone.weight_squared - squares[group]
                )
                ours = Tally(0, absent[group]).share_of(Tally(0, sizes[group], squares[group]))
                theirs = Tally(0, absent.sum() - absent[group]).share_of(rest)
                gap = float(ours.value - theirs.value)
                if (
                    gap >= _SMALLEST_DIFFERENCE
                    and (p := bonferroni(equal_rates_p(ours, theirs), tests)) < ALPHA
                ):
                    low, high = map(float, mean_difference([(ours, theirs)]))
                    names = column, attribute.name, attribute.groups[group]
                    shares = float(ours.value), float(theirs.value)
                    found.append(Missingness(*names, *shares, Estimate(gap, low, high, float(p))))
    return sorted(found, key=lambda own: own.others_share - own.share)
