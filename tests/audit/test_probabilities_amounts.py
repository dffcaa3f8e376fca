"""Amounts, for groups that are known only as probabilities."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import fairaudit
from benchmarks.probabilistic_groups import GROUPS, SPEC, applicants

COLUMNS = [f"p_{group.lower()}" for group in GROUPS]
RACE = SPEC["protected"]["race"] | {"privileged": ["White"]}
PRICES = {"protected": {"race": RACE}, "amount": {"column": "apr", "higher_is": "unfavorable"}}


def borrowers(rows, markup, seed):
    people, random = applicants(rows, 1, seed), np.random.default_rng(seed + 1000)
    black = people.true_race == "Black"
    people["risk"] = random.normal(size=rows)
    people["product"] = random.choice(["car", "card", "home"], rows)
    people["apr"] = 9 + people.risk + (people["product"] == "card") + markup * black
    people["apr"] += random.normal(size=rows)
    return people.assign(w=random.uniform(0.5, 3, rows), sex=random.choice(["F", "M"], rows))


@pytest.fixture(scope="module")
def people():
    return borrowers(5000, 1.0, seed=1)


def black_less_white(people, columns=(), weights=1.0, **options):
    X = pd.get_dummies(people[[*COLUMNS, *columns]], drop_first=True, dtype=float)
    fit = sm.WLS(people.apr, X, weights).fit(**options or {"cov_type": "HC1"})
    return fit.t_test([-1, 1, *[0] * (X.shape[1] - 2)])


@pytest.mark.parametrize("controls", [[], ["risk", "product"]])
@pytest.mark.parametrize("design", ["plain", "weighted", "clustered"])
def test_gaps_match_statsmodels(people, controls, design):
    keys, options = {"controls": controls}, {}
    if design == "weighted":
        keys["weight"], options = "w", {"weights": people.w}
    if design == "clustered":
        people = people.assign(who=range(len(people)))
        people = pd.concat([people, *[people[people.p_black > 0.5]] * 3])
        keys["person"] = "who"
        options = {"cov_type": "cluster", "cov_kwds": {"groups": people.who}}
    report = fairaudit.measure(people, PRICES | keys)
    name = "adjusted_difference" if controls else "mean_difference"
    gap = report.audit("race").group("Black").metrics[name]
    expected = black_less_white(people, controls, **options)
    [(low, high)] = expected.conf_int()
    assert gap.value == pytest.approx(expected.effect[0])
    assert 0.98 < (gap.high - gap.low) / (high - low) < (1.02 if controls else 1.1)
    assert (report.gate.status, report.gate.violations[0].group) == ("failed", "Black")


def test_the_other_estimates_stand_beside_it(people, measure):
    found = measure(people.to_csv(index=False), "--html", "r.html", **PRICES, prediction=None)
    black, b = found.group("Black")["metrics"], people.p_black
    assert black["weighted_mean"]["value"] == pytest.approx(np.average(people.apr, weights=b))
    assert black["threshold_mean"]["value"] == pytest.approx(people.apr[b > 0.8].mean())
    assert black["median_difference"]["value"] is None
    assert "weighted one tends to understate" in found.text


def test_intersections_and_strata_are_fits_within_their_rows(people):
    spec = PRICES | {"protected": {"race": RACE, "sex": {}}, "strata": ["product"]}
    report = fairaudit.measure(people, spec)
    women = people[people.sex == "F"]
    expected = sm.OLS(women.apr, women[COLUMNS]).fit().params.p_black
    assert report.audit("race & sex").group("Black & F").amount.mean.value == pytest.approx(
        expected
    )
    [black] = (own for own in report.stratified if own.group == "Black")
    cars = black.strata[0]
    expected = black_less_white(people[people["product"] == "car"]).effect[0]
    assert cars.mean - cars.reference_mean == pytest.approx(expected)


def test_a_control_that_gives_the_probabilities_away_is_no_pass(people):
    report = fairaudit.measure(
        people.assign(area=people.p_black.round(2).astype(str) + "x"), PRICES | {"controls": "area"}
    )
    assert report.gate.status == "not_judged"
    assert "say almost nothing beyond 'area'" in report.gate.verdict


def test_equal_prices_pass():
    assert fairaudit.measure(borrowers(5000, 0, seed=2), PRICES).gate.status == "passed"


@pytest.mark.parametrize("rows", [4, 5, 7, 12])
def test_a_handful_of_rows_ends_in_a_verdict(people, rows):
    race = {"probabilities": RACE["probabilities"]}
    outcomes = [{"prediction": SPEC["prediction"], "person": "who"}, PRICES | {"controls": "risk"}]
    for start in (0, 50, 100):
        few = people[start : start + rows].round(2).assign(who=lambda own: own.index // 2)
        for outcome in [*outcomes, PRICES]:
            report = fairaudit.measure(few, outcome | {"protected": {"race": race, "sex": {}}})
            assert report.gate.status != "passed" or rows > 4
