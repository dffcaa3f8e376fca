"""Reasons and export for an estimator that reads the user's own DataFrame."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from scipy.special import logit
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier

import fairaudit
from tests.exported import assert_same
from tests.shipping import PEOPLE, own_model

FRAME = PEOPLE.assign(
    area=PEOPLE["area"].astype("category"),
    grade=pd.Categorical(np.digitize(PEOPLE["skill"], [-1, 0, 1]) * 10),
    noise=PEOPLE["noise"].astype("float32").astype(float),
)
NUMBERS = FRAME.drop(columns=["area", "grade"])


def columns(sparse_threshold=0.0):
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    return make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["area"]),
        (numbers, make_column_selector("tenure|skill")),
        remainder="passthrough",
        sparse_threshold=sparse_threshold,
    )


@pytest.mark.parametrize("favorable", [0, 1])
@pytest.mark.parametrize(
    ("estimator", "frame"),
    [
        (LGBMClassifier(n_estimators=10, min_data_per_group=5, verbosity=-1), FRAME),
        (XGBClassifier(n_estimators=10, enable_categorical=True), FRAME),
        (HistGradientBoostingClassifier(max_iter=10), FRAME),
        (RandomForestClassifier(5, max_depth=4), NUMBERS),
        (LogisticRegression(), NUMBERS.dropna()),
    ],
    ids=["lightgbm", "xgboost", "boosting", "forest", "logistic"],
)
def test_a_bare_estimator_is_exported_and_explained(estimator, frame, favorable):
    model = own_model(estimator, frame, label={"column": "label", "favorable": [favorable]})
    new = frame.astype(dict.fromkeys(frame.select_dtypes("category"), object))
    new.loc[::5, "skill"] = np.nan
    if "area" in new:
        new.loc[::6, "area"] = ["AREA 1", "elsewhere"] * 50
        new.loc[::7, "grade"] = 15
    assert_same(model, new)
    score = model.predict_proba(new)[:, 1]
    raw = score if isinstance(estimator, RandomForestClassifier) else logit(score)
    assert np.ptp(raw - model.contributions(new).sum(axis=1)) < 1e-4


def test_a_pipelines_terms_are_summed_by_feature():
    frame = PEOPLE.fillna({"area": "area 3"})
    pipeline = make_pipeline(columns(), LogisticRegression(tol=1e-8))
    contributions = own_model(pipeline, frame).contributions(frame)
    X = frame[["skill", "tenure", "noise", "area"]]
    pipeline.fit(X, frame["label"])
    for name in X:
        # Only this feature varies, so the log odds move by its contribution alone.
        alone = X.iloc[[1] * len(X)].assign(**{name: X[name].to_numpy()})
        moved = pipeline.decision_function(alone)
        assert contributions[name].to_numpy() == pytest.approx(moved - moved.mean(), abs=1e-4)


@pytest.mark.parametrize("last", [LGBMClassifier(verbosity=-1), XGBClassifier()])
def test_a_booster_behind_sparse_columns(last):
    model = own_model(make_pipeline(columns(1.0), last.set_params(n_estimators=5)), PEOPLE)
    rest = logit(model.predict_proba(PEOPLE)[:, 1]) - model.contributions(PEOPLE).sum(axis=1)
    assert np.ptp(rest) < 1e-4
    assert_same(model, PEOPLE)


@pytest.mark.parametrize(
    ("steps", "cause"),
    [((PCA(2), LogisticRegression()), "PCA does not keep"), ((GaussianNB(),), "does not divide")],
)
def test_a_model_that_mixes_features_has_no_reasons(steps, cause):
    with pytest.raises(fairaudit.InputError, match=cause):
        own_model(make_pipeline(columns(), *steps), PEOPLE).reasons(PEOPLE)
