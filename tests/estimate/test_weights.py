"""Sampling weights: intervals that keep their coverage, and shortfalls on the weights' scale."""

import numpy as np
import pytest
import statsmodels.api as sm

from fairaudit.estimate.intervals import koopman, mean_difference, wilson
from tests.tables import selection_rate


def sampled_rate(random, rows, share, weight_if_selected, spread):
    selected = random.random(rows) < share
    weight = np.where(selected, weight_if_selected, 1.0) * random.lognormal(0, spread, rows)
    return selection_rate(selected, weight)


@pytest.mark.parametrize(
    ("rows", "share", "weight", "spread"),
    [
        (1000, 0.04, 5, 0),
        (200, 0.05, 5, 0),
        (500, 0.1, 5, 0.5),
        (500, 0.3, 0.1, 0),
        (300, 0.2, 1, 0.8),
    ],
)
def test_intervals_cover_the_truth_when_weights_depend_on_the_outcome(rows, share, weight, spread):
    random = np.random.default_rng(0)
    truth = share * weight / (share * weight + 1 - share)
    covered = []
    for _ in range(1500):
        pair = tuple(sampled_rate(random, rows, share, weight, spread) for _ in range(2))
        intervals = [(wilson(pair[0]), truth), (mean_difference([pair]), 0), (koopman(*pair), 1)]
        covered.append([low <= true <= high for (low, high), true in intervals])
    assert all(0.93 <= coverage <= 0.975 for coverage in np.mean(covered, axis=0))


def test_the_effective_size_gives_the_robust_error_of_statsmodels():
    random = np.random.default_rng(1)
    selected = (random.random(2000) < 0.1).astype(int)
    weight = (1 + 4 * selected) * random.uniform(0.5, 2, 2000)
    rate, size = selection_rate(selected, weight)
    fit = sm.WLS(selected, np.ones(2000), weight).fit(cov_type="HC0")
    assert (rate, np.sqrt(rate * (1 - rate) / size)) == pytest.approx((*fit.params, *fit.bse))


def test_shortfalls_are_on_the_scale_of_the_weights(measure):
    # B weighs 100 at 30% and A weighs 100 at 60%: 30 short of parity, 18 short of 48%.
    rows = "group,hired,w,n\nA,1,0.1,600\nA,0,0.1,400\nB,1,0.1,300\nB,0,0.1,700\n"
    impact = measure(rows, weight="w", count="n").group("B")["adverse_impact"]
    assert impact["shortfall_to_parity"] == pytest.approx(30)
    assert impact["shortfall_to_pooled_rate"] == pytest.approx(15)
    assert impact["shortfall_to_four_fifths"] == 18


def test_an_outcome_that_never_occurs_weighs_what_it_does_in_the_other_groups(measure):
    """One approval in fifty is sampled. At A's rate, B's 100 refusals come with 0.9 of one."""
    rows = "A,1,50\n" * 90 + "A,0,1\n" * 10_000 + "B,0,1\n" * 100
    result = measure("group,hired,w\n" + rows, weight="w")
    # Wilson's upper limit for none of 100 / 50 people.
    assert result.group("B")["rates"]["selection_rate"]["high"] == pytest.approx(0.6576, abs=1e-4)
    assert result.report["gate"]["status"] == "inconclusive"
    assert measure("group,hired,w\n" + rows.replace("A,0,1", "A,0,50"), weight="w").code == 1
