"""Who is in the data, and whose values are missing."""

from fairaudit.estimate.intervals import mean_difference, wilson
from fairaudit.estimate.rates import Counts
from fairaudit.estimate.significance import ALPHA, bonferroni, equal_rates_p
from fairaudit.estimate.summing import counts_by
from fairaudit.explanation.context import CannotRunError
from fairaudit.explanation.uncertainty import proportion
from fairaudit.models.arrays import Bools
from fairaudit.models.dataset import Dataset
from fairaudit.people.cells.groups import named_group
from fairaudit.results.audit import Estimate
from fairaudit.results.explanation import Missingness, Representation
from fairaudit.spec.model import Spec

_SMALLEST_DIFFERENCE = 0.01  # Large files make gaps under one point significant, but not important.


def representation(people: Dataset, spec: Spec) -> list[Representation]:
    """Shares are of the people whose group is known."""
    shares = []
    for attribute, groups in zip(people.attributes, people.groups.T, strict=True):
        for name, expected in (spec.protected[attribute.name].population or {}).items():
            group = named_group(attribute, name, "population")
            share = proportion(groups[groups >= 0] == group, people.take(groups >= 0))
            estimate = Estimate(share.value, *wilson(share))
            shares.append(
                Representation(attribute.name, attribute.groups[group], estimate, expected)
            )
    if not shares:
        raise CannotRunError(
            "it needs population shares. Give an attribute population: {GROUP: 0.4}"
        )
    return shares


def missingness(people: Dataset, missing: dict[str, Bools]) -> list[Missingness]:
    """Columns that one group lacks more often than the others, beyond chance."""
    gappy = {column: blanks for column, blanks in missing.items() if blanks.any()}
    tests = len(gappy) * sum(len(attribute.groups) for attribute in people.attributes)
    gaps = []
    for attribute, groups in zip(people.attributes, people.groups.T, strict=True):
        known = groups >= 0
        person = None if people.person is None else people.person[known]
        for column, blanks in gappy.items():
            counts = counts_by(groups[known], blanks[known], people.weight[known], person)
            for group in counts if len(counts) > 1 else ():
                others = Counts.pooled("", (counts[other] for other in counts if other != group))
                ours, theirs = (side.rate("selection_rate") for side in (counts[group], others))
                gap = ours.value - theirs.value
                if gap < _SMALLEST_DIFFERENCE:
                    continue
                if (p_value := bonferroni(equal_rates_p(ours, theirs), tests)) < ALPHA:
                    names = column, attribute.name, attribute.groups[group]
                    difference = Estimate(gap, *mean_difference([(ours, theirs)]), p_value)
                    gaps.append(Missingness(*names, ours.value, theirs.value, difference))
    return sorted(gaps, key=lambda gap: gap.others_share - gap.share)
