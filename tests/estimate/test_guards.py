"""Three rules that no ordinary audit shows, each against a hand calculation."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from statsmodels.stats.proportion import proportions_ztest

import fairaudit
from tests.payroll import audit, payroll, women

# A and B are major. Every expected count is over 100, so each test is the pooled Z test.
RACES = {"A": (1500, 5000), "B": (880, 4000), "C": (110, 600), "D": (200, 500)}


def hiring(**keys):
    rows = [(g, ok, k if ok else n - k) for g, (k, n) in RACES.items() for ok in (0, 1)]
    frame = pd.DataFrame(rows, columns=["race", "hired", "n"])
    halves = [
        frame.assign(n=frame["n"] // 2, site=own, year=2025 + n) for n, own in enumerate("XY")
    ]
    spec = {"protected": ["race"], "prediction": "hired", "count": "n"}
    return fairaudit.measure(pd.concat(halves), spec | keys).gate


@pytest.mark.parametrize(
    ("keys", "whole"),
    [
        ({}, 1),
        ({"by": "year"}, 2 / 3),
        ({"strata": ["site"]}, 1 / 2),
        ({"strata": ["site"], "by": "year"}, 2 / 5),
    ],
    ids=str,
)
def test_the_chance_of_a_false_alarm_is_shared_among_families_and_scopes(keys, whole):
    """Of 19 parts, one pair of major groups gets 8, four of a minor and a major 8, the pool's two
    pairs 2, and the one pair of minor groups 1."""
    factors = {("B", "A"): 1 * 19 / 8, ("C", "A"): 4 * 19 / 8, ("A", "D"): 4 * 19 / 8}
    findings = {
        (own.group, own.reference): own.p_value
        for own in hiring(**keys).violations
        if not own.within
    }
    for pair, factor in factors.items():
        _, plain = proportions_ztest(*zip(*map(RACES.get, pair), strict=True))
        assert findings[pair] == pytest.approx(plain * factor / whole, rel=1e-6, abs=0)


def test_a_small_samples_robust_error_is_scaled_up():
    frame = payroll(120, seed=1)
    frame["salary"] += (frame["sex"] == "F") * np.tile([-9000, 9000], 60)
    fit = smf.ols("salary ~ sex + level + tenure", frame).fit(cov_type="HC0")
    overlap = 1 - smf.ols("I(1.0 * (sex == 'F')) ~ level + tenure", frame).fit().rsquared
    comparable = frame["sex"].value_counts().min() * overlap
    # For the controls' coefficients, and then as Bessel's correction among those who compare.
    scale = (len(frame) - 2) / fit.df_resid * comparable / (comparable - 1)
    error = women(audit(frame, controls=["level", "tenure"])).amount.standard_error
    assert error == pytest.approx(fit.bse["sex[T.M]"] * scale**0.5)


def test_a_few_people_who_happen_to_be_alike_are_no_surer_than_everyone():
    frame = payroll(400).assign(sex="M")
    frame.loc[:3, "sex"] = "F"
    frame.loc[:3, "salary"] = smf.ols("salary ~ level", frame).fit().fittedvalues[:4] - 4000
    classical = smf.ols("salary ~ sex + level", frame).fit()
    report = audit(frame, controls=["level"])
    assert women(report).amount.standard_error == pytest.approx(classical.bse["sex[T.M]"])
    assert report.gate.status != "failed"


@pytest.mark.parametrize(("mixed", "fails"), [(0.6, False), (0.4, True)])
def test_a_common_gap_between_estimated_groups_needs_the_weighted_rates_to_agree(mixed, fails):
    """People who may be Black or Asian get `mixed`, Asian people 0.8 and White people 0.55.

    The linear estimate for Black people is 0.4 or 0, both far behind. Their weighted rate is
    `mixed`, which only in the second case is behind too.
    """
    kinds = [((1, 0, 0), 0.55), ((0, 0.5, 0.5), mixed), ((0, 0, 1), 0.8)]
    rows = [
        (site, *shares, hired, round(4000 * (rate if hired else 1 - rate)))
        for site in "XY"
        for shares, rate in kinds
        for hired in (0, 1)
    ]
    frame = pd.DataFrame(rows, columns=["site", "White", "Black", "Asian", "hired", "n"])
    race = {"probabilities": {own: own for own in frame.columns[1:4]}, "privileged": ["White"]}
    spec = {"protected": {"race": race}, "prediction": "hired", "count": "n", "strata": ["site"]}
    gate = fairaudit.measure(frame, spec | {"gate": {"reference": "privileged"}}).gate
    assert ("each site" in [own.within for own in gate.violations]) == fails
