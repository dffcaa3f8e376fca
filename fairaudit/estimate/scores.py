"""Metrics that are no plain rate. Each gets the size at which a rate would be as sure.

So the rates' intervals and tests serve them too.
"""

from fairaudit.estimate.intervals import Proportion
from fairaudit.estimate.rates import FN, FP, TN, TP, Counts, RateDefinition
from fairaudit.estimate.sums import Array, UndefinedError

_FEW = 5  # With so few people of a label, AUC is taken to be as unsure as it can be.
# By whether the positive class is the favorable one.
_AS_RATES = {
    "precision": ("negative_predictive_value", "positive_predictive_value"),
    "recall": ("true_negative_rate", "true_positive_rate"),
}


def of_counts(name: str, group: Counts, positive_is_favorable: bool) -> Proportion:
    """Precision, recall, F1 or balanced accuracy. Raises UndefinedError."""
    if name in _AS_RATES:
        return group.rate(_AS_RATES[name][positive_is_favorable])
    if name == "f1":
        # It is 2J / (1 + J), where J is the hits' share of the hits and errors.
        hit = TP if positive_is_favorable else TN
        share, size = group.rate_of(RateDefinition((hit,), (hit, FP, FN), "positive cases"))
        return Proportion(2 * share / (1 + share), size * (1 + share) ** 2 / 2)
    recalls = [group.rate(rate) for rate in _AS_RATES["recall"]]
    # A recall of 0 or 1 in a few rows is not certain.
    shrunk = [((rate.value * rate.size + 1) / (rate.size + 2), rate.size) for rate in recalls]
    middle = sum(value for value, _ in shrunk) / 2
    variance = sum(value * (1 - value) / size for value, size in shrunk) / 4
    return Proportion(sum(rate.value for rate in recalls) / 2, middle * (1 - middle) / variance)


def roc_auc(
    name: str,
    score: Array,
    is_good: Array,
    weight: Array,
    size: Array,
    person: Array | None,
) -> Proportion:
    """With DeLong's variance. A row stands for `size` people. Raises UndefinedError."""
    import numpy as np

    from fairaudit.estimate.influence import auc

    if is_good.all() or not is_good.any():
        raise UndefinedError(f"{name} lacks scored people with each label")
    area, terms = auc(score, is_good, weight * size)
    variance = terms**2 @ (1 / size)
    if person is not None:  # Persons never make it surer than independent rows would.
        variance = max(variance, np.sum(np.bincount(np.unique_inverse(person)[1], terms) ** 2))
    # DeLong's variance runs low when the rarer label has few people, or the two do not overlap.
    # The most that it can be is a rate's among those people (Birnbaum and Klose 1957).
    fewest = min((weight @ (size * y)) ** 2 / (weight**2 @ (size * y)) for y in (is_good, ~is_good))
    area = min(max(area, 0.0), 1.0)
    sure = area * (1 - area) / variance if variance > 1e-18 else fewest
    return Proportion(area, float(min(sure, max(fewest, fewest**2 / _FEW))))
