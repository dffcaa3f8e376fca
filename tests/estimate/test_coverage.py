"""Seeded simulation: how often do the 95% intervals hold the truth with 20 rows a group?"""

from collections import Counter
from itertools import product

import numpy as np
import pytest

from fairaudit.estimate.catalog import METRICS
from fairaudit.estimate.rates import FN, FP, TN, TP, Counts
from fairaudit.estimate.sums import Tally

ROWS = 20
RATES = np.linspace(0.1, 0.9, 9)


def group(*sizes):
    cells = zip((TP, FP, FN, TN), map(int, sizes), strict=True)
    return Counts("", {cell: Tally(n, n, n) for cell, n in cells if n})


def mean_coverage(name, probabilities, draws):
    """`chances` holds pairs of cell probabilities. Samples with no value are passed over."""
    random = np.random.default_rng(0)
    coverages = []
    for pair in probabilities:
        truth = true_value(name, *pair)
        samples = zip(*(map(tuple, random.multinomial(ROWS, p, draws)) for p in pair), strict=True)
        held = defined = 0
        for (ours, theirs), times in Counter(samples).items():
            estimate = METRICS[name].estimate(group(*ours), group(*theirs))
            if estimate.value is not None:
                defined += times
                held += times * (estimate.low - 1e-12 <= truth <= estimate.high + 1e-12)
        coverages.append(held / defined)
    return np.mean(coverages)


def true_value(name, *pair):
    selected, odds, values = np.array([]), [], []
    for tp, fp, fn, tn in pair:
        selected = np.append(selected, tp + fp)
        odds.append(np.array([tp / (tp + fn), fp / (fp + tn)]))
        values.append(np.array([tp / (tp + fp), fn / (fn + tn)]))
    return {
        "statistical_parity_difference": selected[0] - selected[1],
        "disparate_impact_ratio": selected[0] / selected[1],
        "true_positive_rate_difference": odds[0][0] - odds[1][0],
        "true_positive_rate_ratio": odds[0][0] / odds[1][0],
        "average_odds_difference": np.mean(odds[0] - odds[1]),
        "average_absolute_odds_difference": np.mean(abs(odds[0] - odds[1])),
        "average_predictive_value_difference": np.mean(values[0] - values[1]),
        "average_absolute_predictive_value_difference": np.mean(abs(values[0] - values[1])),
    }[name]


def cells(rate):
    """Half of the labels are favorable, and decisions lean toward them."""
    lean = 0.5 * min(rate, 1 - rate)
    return np.array([rate + lean, rate - lean, 1 - rate - lean, 1 - rate + lean]) / 2


def test_rates():
    random = np.random.default_rng(0)
    estimates = [group(k, 0, 0, ROWS - k).rate_estimate("selection_rate") for k in range(ROWS + 1)]
    held = [
        estimates[k].low <= rate <= estimates[k].high
        for rate in RATES
        for k in random.binomial(ROWS, rate, 2000)
    ]
    print(f"selection_rate {np.mean(held):.3f}")
    assert 0.93 <= np.mean(held) <= 0.975


@pytest.mark.parametrize(
    "name",
    [
        "statistical_parity_difference",
        "disparate_impact_ratio",
        "true_positive_rate_difference",
        "true_positive_rate_ratio",
        "average_odds_difference",
        "average_absolute_odds_difference",
        "average_predictive_value_difference",
        "average_absolute_predictive_value_difference",
    ],
)
def test_comparisons(name):
    coverage = mean_coverage(name, [(cells(a), cells(b)) for a, b in product(RATES, RATES)], 300)
    print(f"{name} {coverage:.3f}")
    # An interval that always held would be no use; only the absolute forms are meant to be wide.
    assert 0.93 <= coverage <= (0.9995 if "absolute" in name else 0.975)
