"""A winner keeps each feature's direction, judged by what it decides about new people."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fairaudit
from fairaudit.models.features.encoding import FeatureMatrix
from fairaudit.models.logistic import LogisticFitter
from fairaudit.search.directions import directions, reversed_in_bands
from tests.applicants import spec, tuner

FEW = ["guarded_fit", "fair_score_transformer_pre"]


def admissions(rows, seed):
    """A 7% group scores far lower on both features, so only a reversal can close the gap."""
    random = np.random.default_rng(seed)
    behind = random.random(rows) < 0.07
    ability = random.normal(-1.3 * behind)
    test, grades = (random.normal(ability - 0.5 * behind, 0.6) for _ in range(2))
    label = random.random(rows) < expit(0.8 + test + 0.7 * grades)
    columns = {"group": np.where(behind, "B", "A"), "test": test, "grades": grades}
    return pd.DataFrame(columns).assign(label=label * 1)


def borrowers(rows, seed):
    """Debt rises with income, and so with repaying, though it counts against people."""
    random = np.random.default_rng(seed)
    behind = random.random(rows) < 0.4
    income, area = random.normal(size=rows), random.normal(-1.5 * behind)
    debt = random.normal(0.9 * income, 0.45)
    label = random.random(rows) < expit(3 * income - 1.5 * debt + 0.8 * area + 0.5)
    columns = {"group": np.where(behind, "B", "A"), "income": income, "debt": debt, "area": area}
    return pd.DataFrame(columns).assign(label=label * 1)


def deepest_fall(model, people, name):
    rates = (
        pd.Series(model.predict(people)).groupby(pd.qcut(people[name], 20), observed=True).mean()
    )
    return (rates.cummax() - rates).max()


def scores_along(model, people, name):
    """A line of scores for each value of one feature, with all else equal."""
    return np.array([model.predict_proba(people.assign(**{name: v}))[:, 1] for v in range(-3, 4)])


@pytest.mark.parametrize(
    ("keys", "estimator"),
    [
        ({"model": "lightgbm"}, None),
        ({"model": None}, make_pipeline(StandardScaler(), GaussianNB())),
        ({"methods": ["guarded_threshold"], "model": "boosting"}, None),
    ],
)
def test_the_lowest_scorers_are_never_favored_unless_that_is_allowed(keys, estimator):
    keys, new = {"methods": FEW, "capacity": 0.5} | keys, admissions(20_000, 1)
    result = fairaudit.mitigate(admissions(5000, 0), spec(**keys), estimator=estimator)
    assert result.directions == {"test": "up", "grades": "up"}
    assert max(deepest_fall(result.model, new, name) for name in ("test", "grades")) < 0.15
    assert (result.gate.exit_code, result.binding[0].group) == (1, "B")
    chosen, baseline = result.candidate(result.chosen), result.candidates[0]
    assert baseline.tuning.auc - chosen.tuning.auc <= 0.02


def test_allowing_a_reversal_lifts_the_rule_and_the_report_shows_it():
    keys = spec(methods=FEW, model="lightgbm", capacity=0.5, allow=["reversal"], max_loss=0.2)
    result = fairaudit.mitigate(admissions(5000, 0), keys)
    assert deepest_fall(result.model, admissions(20_000, 1), "test") > 0.4
    effect = next(one for one in result.feature_effects if one.feature == "test")
    assert (effect.direction, effect.ends) == (None, ("low", "high"))
    assert effect.after[0] > effect.before[0] + 0.2


@pytest.mark.parametrize("favorable", [0, 1])
@pytest.mark.parametrize("model", ["logistic", "boosting", "forest", "xgboost", LGBMClassifier()])
def test_a_stated_direction_holds_for_everyone_whatever_the_labels_coding(model, favorable):
    frame, is_named = borrowers(700, 0), isinstance(model, str)
    frame["label"] = (frame["label"] == favorable) * 1
    keys = spec(
        label={"column": "label", "favorable": [favorable]},
        features={"direction": {"Debt": "down", "area": "down"}},  # The second is against the data.
        methods=["reweighing"],
        model=model if is_named else None,
        refit=False,
    )
    result = fairaudit.mitigate(frame, keys, estimator=None if is_named else model)
    assert result.candidates[0].reverses[-1] == "area"
    for name in ("debt", "area"):
        assert np.diff(scores_along(result.model, borrowers(200, 1), name), axis=0).max() <= 0


def test_no_model_is_chosen_if_the_estimator_cannot_keep_a_stated_direction():
    keys = spec(features={"direction": {"income": "down"}}, methods=["reweighing"], model=None)
    result = fairaudit.mitigate(borrowers(600, 0), keys, estimator=LogisticRegression())
    assert (result.chosen, result.gate.exit_code) == (None, 1)


def test_debt_that_rises_with_income_still_counts_against_people():
    result = fairaudit.mitigate(borrowers(5000, 0), spec(methods=["guarded_fit"]))
    assert (result.chosen, result.gate.passed) == ("guarded_fit", True)
    assert any("run against the trend in 'debt'" in line for line in result.summary)
    assert np.diff(scores_along(result.model, borrowers(200, 1), "debt").mean(axis=1)).max() < -0.02


def test_a_constraint_does_not_make_a_blank_the_best_value():
    frame = borrowers(3000, 0)
    frame.loc[(frame.label == 0) & (frame.index % 3 == 0), "debt"] = np.nan
    keys = spec(features={"direction": {"debt": "down"}}, methods=["massaging"], model="lightgbm")
    model, new = fairaudit.mitigate(frame, keys).model, borrowers(500, 1)
    assert model.predict(new.assign(debt=np.nan)).mean() < 0.05
    assert np.diff(scores_along(model, new, "debt"), axis=0).max() <= 0


def test_bounded_slopes_are_those_of_a_plain_bounded_search():
    frame = borrowers(1000, 0)
    x, y = frame[["income", "debt", "area"]].to_numpy(), frame["label"].to_numpy()
    matrix = FeatureMatrix(x, np.zeros(x.shape, int), [1] * 3, [True] * 3, y, names="abc")
    ours = LogisticFitter(matrix, y, np.ones(1000), {"a": 1, "b": 1}).plain

    def loss(point):
        logits = x @ point[:3] + point[3]
        return (np.logaddexp(0, logits) - y * logits).sum() + point[:3] @ point[:3] / 2

    bounds = [(0, None), (0, None), (None, None), (None, None)]
    theirs = minimize(loss, np.zeros(4), bounds=bounds, tol=1e-12).x
    assert [*ours.slopes, ours.intercept] == pytest.approx(theirs, abs=1e-3)
    assert ours.slopes[1] == 0


@pytest.mark.parametrize("name", ["group", "incom"])
def test_a_direction_for_no_numeric_feature_is_refused(name):
    with pytest.raises(fairaudit.InputError, match="'income', 'debt', 'area'"):
        fairaudit.mitigate(borrowers(100, 0), spec(features={"direction": {name: "up"}}))


def test_age_is_no_feature_in_lending():
    frame = borrowers(600, 0).assign(age=["Under 62", "62 and over"] * 300)
    keys = spec(methods=["reweighing"], protected={"group": {"privileged": ["A"]}})
    result = fairaudit.mitigate(frame, keys | {"preset": "lending"})
    assert "age" not in result.model.columns


def test_a_gap_is_not_closed_by_favoring_those_who_leave_a_feature_blank():
    def with_blanks(rows, seed):
        frame = borrowers(rows, seed)
        chance = np.where(frame.group == "B", 0.3, 0.02)
        frame.loc[np.random.default_rng(9).random(rows) < chance, "income"] = np.nan
        return frame

    people, new = with_blanks(5000, 0), with_blanks(10_000, 1)
    keys = spec(features={"direction": {"income": "up"}}, methods=FEW, model="lightgbm")
    decided = fairaudit.mitigate(people, keys).model.predict(new)
    upper_half = new.income > 0.3
    assert decided[new.income.isna()].mean() < decided[upper_half].mean() + 0.04


@pytest.mark.parametrize("band", [(1.5, 1.75), (2.4, 9)])
def test_a_pipeline_that_breaks_a_stated_direction_in_a_narrow_band_cannot_win(band):
    frame = borrowers(5000, 0)
    frame.loc[frame.income.between(*band), "label"] = 0
    keys = spec(features={"direction": {"income": "up"}}, methods=["reweighing"], model=None)
    pipeline = make_pipeline(StandardScaler(), LGBMClassifier(n_estimators=30, verbose=-1))
    assert fairaudit.mitigate(frame, keys, estimator=pipeline).chosen is None


@pytest.mark.parametrize(("blanks_chosen", "names"), [(0.5, []), (1.0, ["income"])])
def test_blanks_may_not_overtake_those_whom_the_baseline_puts_above_them(blanks_chosen, names):
    frame = borrowers(5000, 0)
    frame.loc[::5, "income"] = np.nan
    search, is_blank = tuner(frame, aware=False), frame["income"].isna().to_numpy()
    lots = np.random.default_rng(1).random(len(frame))
    before = lots < expit(frame["income"].fillna(-0.5).to_numpy())
    kept = directions(search.people, ["income"], before, search.plan.data.spec)
    after = np.where(is_blank, lots < blanks_chosen, before)
    assert reversed_in_bands(kept, search.people, after) == names
