"""FairClassifier and scorer inside scikit-learn."""

import pickle
import subprocess
import sys
import traceback
from pathlib import Path
from unittest import SkipTest

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import sklearn
from fairlearn import metrics as fairlearn
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import estimator_checks_generator

import fairaudit
from fairaudit import FairClassifier, scorer
from fairaudit.decision.tables import TABLE_10_2
from fairaudit.scikit.scoring import NO_GROUPS


def people(rows=1500, seed=0):
    rng = np.random.default_rng(seed)
    group = pd.Series(rng.choice(["a", "b"], rows), name="group")
    X = pd.DataFrame(
        {"skill": rng.normal(size=rows), "area": rng.normal(size=rows) + 1.2 * (group == "a")}
    )
    return X, (X.skill + X.area + rng.normal(size=rows) > 0.8).astype(int), group


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


def test_the_default_is_fair_on_new_people_and_needs_no_group():
    X, y, group = people()
    labels = y.map({1: "hire", 0: "pass"})  # The favorable label sorts first.
    fair = FairClassifier(LogisticRegression(), favorable="hire")
    fair = clone(fair).fit(X.assign(group=group), labels, sensitive_features=group)
    new, merit, new_group = people(4000, seed=1)
    plain = LogisticRegression().fit(X, y).predict(new)
    hired = pickle.loads(pickle.dumps(fair)).predict(new) == "hire"
    assert fairlearn.demographic_parity_ratio(merit, plain, sensitive_features=new_group) < 0.6
    assert fairlearn.demographic_parity_ratio(merit, hired, sensitive_features=new_group) > 0.8
    assert hired.mean() == pytest.approx(plain.mean(), abs=0.03)
    assert np.mean(hired == merit) > 0.65
    assert fair.predict_proba(new)[hired, 0].min() > fair.predict_proba(new)[~hired, 0].max()


@pytest.mark.usefixtures("routing")
def test_groups_are_routed_through_pipelines_and_searches():
    X, y, group = people()
    pipeline = make_pipeline(StandardScaler(), FairClassifier(LogisticRegression()))
    scoring = {"accuracy": "accuracy", "ratio": scorer("four_fifths")}
    params = {"sensitive_features": group.to_numpy()}
    scores = cross_validate(pipeline, X, y, scoring=scoring, params=params, cv=2)
    assert scores["test_ratio"].min() > 0.75
    assert scores["test_accuracy"].min() > 0.6
    grid = {"fairclassifier__rules": [{"four_fifths": 0.2}, {"four_fifths": 0.85}]}
    search = GridSearchCV(pipeline, grid, scoring=scorer("statistical_parity_difference"), cv=2)
    assert search.fit(X, y, **params).best_index_ == 1
    assert search.predict(X).shape == y.shape


@pytest.mark.filterwarnings("ignore:.*found no useful model")
@pytest.mark.parametrize("row", TABLE_10_2, ids=lambda row: row.name)
def test_each_mitigator_can_be_named(row):
    X, y, group = people(600)
    fair = FairClassifier(method=row.name).fit(X, y, sensitive_features=group)
    assert fair.model_.method == row.name
    told = {"sensitive_features": group} if row.aware else {}
    assert fair.score(X, y, **told) > 0.55
    if row.aware:
        with pytest.raises(fairaudit.InputError, match="decides by group"):
            fair.predict(X)


def test_fitting_without_groups_is_refused():
    X, y, _ = people(100)
    with pytest.raises(fairaudit.InputError, match="enable_metadata_routing"):
        FairClassifier().fit(X, y)


def test_one_is_not_taken_as_favorable_where_it_names_a_harm():
    X, y, group = people(100)
    with pytest.raises(fairaudit.InputError, match="favorable="):
        FairClassifier().fit(X, y.rename("default"), sensitive_features=group)


def test_a_fit_that_misses_the_rules_says_so():
    X, y, group = people(600)
    with pytest.warns(UserWarning, match="no useful model"):
        fair = FairClassifier(method="reweighing").fit(X[["area"]], y, sensitive_features=group)
    assert not fair.passed_


class WithGroups(FairClassifier):
    """scikit-learn's checks pass no groups, so this supplies two, and names the favorable label."""

    def fit(self, X, y, sample_weight=None):
        rows = X.shape[0] if hasattr(X, "shape") else len(np.asarray(X))
        groups = np.arange(rows) // 2 % 2
        self._last = None if y is None else max(np.ravel(np.asarray(y)), default=None)
        return super().fit(X, y, sensitive_features=groups, sample_weight=sample_weight)

    def _whole_spec(self, groups, roles, favorable):
        # One feature of the checks' data often gives the label away, and would be left out.
        features = {"include": list(map(str, self._labels))}
        return super()._whole_spec(groups, roles, self._last) | {"features": features}


# Each of these fits many times over.
SLOW_CHECKS = (
    "check_classifiers_train",
    "check_estimator_sparse_array",
    "check_estimator_sparse_matrix",
    "check_estimators_dtypes",
)


def failed_checks(estimator, skipped=()):
    failed = {}
    for instance, check in estimator_checks_generator(estimator):
        try:
            if check.func.__name__ not in skipped:
                check(instance)
        except SkipTest:
            pass
        except Exception as error:
            failed[check.func.__name__] = error
    return failed


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [FairClassifier, WithGroups])
def test_an_estimator_check_fails_only_for_want_of_groups_or_rows(kind):
    failed = failed_checks(kind(method="guarded_threshold"), SLOW_CHECKS)
    for name, error in failed.items():
        told = "".join(traceback.format_exception(error))
        assert "InputError" in told, name
        causes = [
            "too few",
            "no rows",
            "needs 4 rows",
            *([NO_GROUPS] if kind is FairClassifier else []),
        ]
        assert any(cause in told for cause in causes), told


@pytest.mark.parametrize(
    ("metric", "peer", "sign"),
    [
        ("disparate_impact_ratio", fairlearn.demographic_parity_ratio, 1),
        ("statistical_parity_difference", fairlearn.demographic_parity_difference, -1),
        ("true_positive_rate_difference", fairlearn.equal_opportunity_difference, -1),
        ("false_positive_rate_ratio", fairlearn.false_positive_rate_ratio, 1),
    ],
)
def test_scores_agree_with_fairlearn(metric, peer, sign):
    X, y, group = people()
    rng = np.random.default_rng(1)
    told = {
        "sensitive_features": pd.DataFrame({"group": group, "age": rng.integers(0, 3, len(y))}),
        "sample_weight": rng.random(len(y)),
    }
    model = LogisticRegression().fit(X, y)
    expected = sign * peer(y, model.predict(X), **told)
    assert scorer(metric)(model, X, y, **told) == pytest.approx(expected)
    flipped = LogisticRegression().fit(X, 1 - y)
    assert scorer(metric, favorable=0)(flipped, X, 1 - y, **told) == pytest.approx(expected)


def test_an_undefined_metric_is_not_a_score_of_zero():
    X, y, group = people(200)
    nobody = DummyClassifier(strategy="constant", constant=0).fit(X, y)
    for metric, groups in [
        ("disparate_impact_ratio", group),
        ("positive_predictive_value_difference", group),
        ("statistical_parity_difference", ["a", "A ", "unknown", None] * 50),
    ]:
        with pytest.warns(UndefinedMetricWarning):
            assert np.isnan(scorer(metric)(nobody, X, y, sensitive_features=groups))


def test_a_scorer_never_guesses():
    X, y, group = people(200)
    model = LogisticRegression().fit(X, y + 1)
    with pytest.raises(fairaudit.InputError, match="which of"):
        scorer("four_fifths")(model, X, y + 1, sensitive_features=group)
    with pytest.raises(fairaudit.InputError, match="four_fifths"):
        scorer("four_fifth")


def test_a_scorer_refuses_groups_in_another_order_than_the_rows():
    X, y, group = people(200)
    X, y, group = pd.DataFrame(X), pd.Series(y), pd.Series(group)
    model = LogisticRegression().fit(X, y)
    with pytest.raises(fairaudit.InputError, match="order"):
        scorer("four_fifths")(model, X, y, sensitive_features=group[::-1])


def test_importing_fairaudit_loads_no_scikit_learn():
    code = "import sys, fairaudit; fairaudit.measure; sys.exit('sklearn' in sys.modules)"
    root = Path(fairaudit.__file__).parents[1]
    assert subprocess.run([sys.executable, "-c", code], cwd=root, check=False).returncode == 0


@pytest.mark.filterwarnings("ignore:reweighing found no useful model")
def test_a_scorer_finds_the_favorable_class_inside_a_fitted_search(routing):
    X, y, group = people(600)
    fair = FairClassifier(method="reweighing", favorable=0)
    search = GridSearchCV(fair, {"capacity": [0.2]}, cv=[(np.arange(500), np.arange(500, 600))])
    search.fit(X, 1 - y, sensitive_features=group)
    chosen = search.predict(X) == 0
    expected = fairlearn.demographic_parity_ratio(y, chosen, sensitive_features=group)
    ratio = scorer("disparate_impact_ratio")(search, X, 1 - y, sensitive_features=group)
    assert ratio == pytest.approx(expected)


@pytest.mark.parametrize(
    ("bad", "good"),
    [(1, 0), (0, 1), (True, False), ("pass", "hire"), ("a", "b"), (1, -1), (2.0, 1.0)],
)
def test_what_is_saved_predicts_the_classifiers_labels(cli, bad, good):
    X, merit, group = people(400)
    y = merit.map({0: bad, 1: good})
    fair = FairClassifier(LogisticRegression(), favorable=good, rules={"four_fifths": 0.1})
    fair.set_params(capacity="free").fit(X, y, sensitive_features=group).model_.save("m")
    plain, saved = LogisticRegression().fit(X, y), fairaudit.load("m")
    expected = plain.predict(X).tolist()
    for model in (fair, saved):
        assert repr(model.predict(X).tolist()) == repr(expected)
        assert model.predict_proba(X) == pytest.approx(plain.predict_proba(X), abs=1e-6)
        rates = pd.Series(expected).eq(good).groupby(group).mean()
        ratio = scorer("four_fifths")(model, X, sensitive_features=group)
        assert ratio == pytest.approx(rates.min() / rates.max())

    X.to_csv("new.csv", index=False)
    for out in ("out.csv", "out.csv", "out.parquet", "out.xlsx"):
        assert cli("apply", "m", "new.csv", "--out", out, "--reasons", 1).code == 0
    for decided in (pd.read_csv("out.csv"), pd.read_parquet("out.parquet")):
        assert decided.fair_prediction.tolist() == expected
        assert decided.fair_decision.tolist() == [label == good for label in expected]
        assert decided.fair_reason_1.isna().tolist() == decided.fair_decision.tolist()

    saved.export("m.onnx")
    feed = {name: np.append(X[name], np.nan)[:, None] for name in X}  # The last row is empty.
    [labels] = onnxruntime.InferenceSession("m.onnx").run(["fair_prediction"], feed)
    assert labels[:-1].tolist() == expected
    assert labels[-1] not in (bad, good)


def test_the_flip_test_knows_which_of_a_saved_classifiers_labels_is_favorable():
    X, merit, group = people(600)
    fair = FairClassifier(method="reject_option", favorable=0)
    fair.fit(X, 1 - merit, sensitive_features=group)
    spec = {"protected": ["group"], "label": {"column": "merit", "favorable": [1]}}
    test = fairaudit.explain(X.assign(group=group, merit=merit), spec, model=fair.model_).flip_test
    [to_b] = (flip for flip in test.flips if flip.to == "b")
    assert to_b.gained > to_b.lost == 0  # The method lifts b, which is behind.
