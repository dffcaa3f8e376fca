"""A beam search for the subgroup in which one group fares worst against the others."""

from math import log
from typing import NamedTuple

import numpy as np

from fairaudit.explanation.binning import Bins
from fairaudit.models.arrays import Bools, Floats, Ints, divided

_MOST_CONDITIONS = 3  # A longer description is hard to act on, and holds few people.
_BEAM = 6  # Descriptions kept at each step. Time grows in proportion.
_FEWEST_ROWS = 10  # Behind each rate, for the normal approximation to hold.
# In squared z. The best of many useless conditions sometimes just pays its cost, so a longer
# description must win clearly.
_MARGIN = 4.0
_COST_OF_A_LEVEL = 4.0  # In squared z: a further category must add two standard errors.


class Description(NamedTuple):
    """Conditions on some columns, which together describe a subgroup."""

    quality: float  # Squared z, less a cost for each choice made.
    conditions: dict[int, tuple[int, ...]]  # By column, its bins.
    cost: float = 0.0

    def holds(self, columns: list[Bins], rows: Ints) -> Bools:
        """Which of these rows meet every condition."""
        inside = np.ones(len(rows), bool)
        for column, chosen in self.conditions.items():
            allowed = np.zeros(len(columns[column].names), bool)
            allowed[list(chosen)] = True
            inside &= allowed[columns[column].codes[rows]]
        return inside


def worst_subgroup(
    columns: list[Bins], rows: Ints, kind: Ints, weight: Floats
) -> Description | None:
    """The description of highest quality, or None if none is worth its cost.

    `kind` codes each row as 4 x stratum + 2 x member + good. The gap is the members' rate of good
    less the others', averaged over the strata.
    """
    kinds = 4 * (int(kind.max(initial=0)) // 4 + 1)
    weight = weight * weight.sum() / (weight @ weight)  # Sums are now effective sizes.
    everyone = np.bincount(kind, weight, kinds)
    cost_of_a_condition = 2 * log(max(sum(len(bins.names) for bins in columns), 2))
    beam, best = [Description(0.0, {})], None
    for _ in range(_MOST_CONDITIONS):
        grown: dict[frozenset[tuple[int, tuple[int, ...]]], Description] = {}
        for description in beam:
            inside = np.flatnonzero(description.holds(columns, rows))
            among = rows[inside], kind[inside], weight[inside]
            for column, bins in enumerate(columns):
                if column not in description.conditions:
                    quality, chosen, cost = _best_bins(bins, *among, everyone)
                    spent = description.cost + cost_of_a_condition
                    conditions = {**description.conditions, column: chosen}
                    if quality > 0:
                        grown[frozenset(conditions.items())] = Description(
                            quality - spent, conditions, spent + cost
                        )
        beam = sorted(grown.values(), key=lambda description: -description.quality)[:_BEAM]
        if beam and beam[0].quality > (best.quality + _MARGIN if best else 0):
            best = beam[0]
    return best and _refined(best, columns, rows, kind, weight, everyone)


def gap_test(inside: Floats, outside: Floats) -> tuple[Floats, Floats, Bools]:
    """Test each candidate subgroup, given as a row of counts by kind.

    Returns the gaps inside and elsewhere; the least extreme z of the gap inside against 0, against
    the gap elsewhere and against the overall gap; and whether every rate has enough people.
    """
    parts = _gap_and_variance(np.vstack([inside, outside, inside + outside]))
    gaps, variances, enough = (part.reshape(3, -1) for part in parts)
    against_others = (gaps[0] - gaps[1:].min(axis=0)) / np.sqrt(variances[:2].sum(axis=0))
    return (
        gaps[:2],
        np.maximum(gaps[0] / np.sqrt(variances[0]), against_others),
        np.asarray(enough.all(axis=0)),
    )


def _gap_and_variance(counts: Floats) -> tuple[Floats, Floats, Bools]:
    counts = counts.reshape(len(counts), -1, 2, 2)
    sizes = counts.sum(axis=3)
    rates = divided(counts[..., 1], sizes)
    pooled = (counts[..., 1].sum(axis=2) + 1) / (sizes.sum(axis=2) + 2)
    variance = pooled * (1 - pooled) * (1 / np.maximum(sizes, 1)).sum(axis=2)
    gap = (rates[..., 1] - rates[..., 0]).mean(axis=1)
    return gap, variance.mean(axis=1) / counts.shape[1], (sizes >= _FEWEST_ROWS).all(axis=(1, 2))


def _best_bins(
    bins: Bins, rows: Ints, kind: Ints, weight: Floats, everyone: Floats
) -> tuple[float, tuple[int, ...], float]:
    """Choose the bins with the worst gap. Returns their quality, the bins and their cost."""
    kinds = len(everyone)
    cells = bins.codes[rows] * kinds + kind
    counts = np.bincount(cells, weight, len(bins.names) * kinds).reshape(-1, kinds)
    if bins.edges is None:
        gap, variance, _ = _gap_and_variance(counts)
        order = np.argsort(gap / np.sqrt(variance), kind="stable")
        order = order[counts[order].any(axis=1) | (not counts.any())]
        starts, ends = np.zeros(len(order), int), np.arange(1, len(order) + 1)
        costs = _COST_OF_A_LEVEL * (ends - 1)
    else:
        order = np.arange(len(counts))
        starts, ends = np.triu_indices(len(counts), 1)
        starts, ends = np.append(starts, len(counts) - 1), np.append(ends, len(counts))
        costs = _COST_OF_A_LEVEL * ((starts > 0) & (ends < len(counts) - 1))
    running = np.vstack([np.zeros_like(everyone), counts[order].cumsum(axis=0)])
    inside = running[ends] - running[starts]
    _, z, enough = gap_test(inside, everyone - inside)
    qualities = np.where(enough & (z < 0), z**2, 0) - costs
    best = int(np.argmax(qualities))
    chosen = tuple(sorted(order[starts[best] : ends[best]].tolist()))
    return float(qualities[best]), chosen, float(costs[best])


def _refined(
    description: Description,
    columns: list[Bins],
    rows: Ints,
    kind: Ints,
    weight: Floats,
    everyone: Floats,
) -> Description:
    """Choose each condition's bins again, now that the other conditions narrow the rows."""
    conditions = dict(description.conditions)
    for column in description.conditions:
        others = Description(0.0, {c: chosen for c, chosen in conditions.items() if c != column})
        inside = others.holds(columns, rows)
        quality, chosen, _ = _best_bins(columns[column], rows, kind, weight * inside, everyone)
        if quality > 0:
            conditions[column] = chosen
    return description._replace(conditions=conditions)
