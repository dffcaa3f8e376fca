"""The user's estimator gets the user's own DataFrame and labels."""

import io
import json
import zipfile
from base64 import b64decode
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from xgboost import XGBClassifier

import fairaudit
from tests.shipping import own_model

FEATURES = ["Debt Ratio", "years", "Home", "grade", "insured"]


def loans(rows=800):
    """Synthetic. `default` is 0 for the favorable outcome."""
    rng = np.random.default_rng(0)
    sex = rng.choice(["F", "M"], rows)
    frame = pd.DataFrame(
        {
            "Debt Ratio": (rng.normal(size=rows) + 0.3 * (sex == "F")).astype("float32"),
            "years": rng.integers(0, 30, rows),
            "Home": rng.choice(["Rents", "OWNS", "?"], rows),
            "grade": pd.Categorical(rng.choice(["Low", "High"], rows), ["Low", "High"], True),
            "insured": rng.random(rows) < 0.5,
            "sex": sex,
        }
    )
    risk = 2 * frame["Debt Ratio"] + (frame.Home == "Rents") - (frame.grade == "High")
    return frame.assign(default=(risk + rng.normal(size=rows) > 0.5).astype(int))


def mitigated(data, estimator, favorable=0, out=None, **options):
    spec = {"protected": ["sex"], "label": {"column": "default", "favorable": [favorable]}}
    options = {"methods": ["reweighing"], "repeats": 1, "refit": False} | options
    return fairaudit.mitigate(data, spec | {"mitigate": options}, estimator=estimator, out=out)


def accuracy(model, frame):
    return np.mean(model.predict(frame) == (loans().default == 0))


class Spy(ClassifierMixin, BaseEstimator):
    """Records what it is given, and learns from the first column."""

    fits: ClassVar[list] = []
    asked: ClassVar[list] = []

    def fit(self, X, y, sample_weight=None):
        self.fits.append((X, y, sample_weight))
        self.model_ = LogisticRegression().fit(X[["Debt Ratio"]], y, sample_weight)
        self.classes_ = self.model_.classes_
        return self

    def predict_proba(self, X):
        self.asked.append(X)
        return self.model_.predict_proba(X[["Debt Ratio"]])


@pytest.mark.parametrize("as_file", [False, True])
def test_the_estimator_sees_the_users_frame_labels_and_weights(as_file):
    Spy.fits.clear()
    frame = loans().assign(default=lambda rows: rows.default.map({0: "Repaid", 1: "Written off"}))
    frame.to_csv("loans.csv", index=False)
    data, expected = ("loans.csv", pd.read_csv("loans.csv")) if as_file else (frame, frame)
    model = mitigated(
        data, make_pipeline("passthrough", make_pipeline(Spy())), "Repaid", refit=True
    ).model
    X, y, _ = next(fit for fit in Spy.fits if len(fit[0]) == len(frame))
    pd.testing.assert_frame_equal(X, expected[FEATURES])
    assert list(y) == list(frame.default)
    assert any(weight is not None and np.ptp(weight) for *_, weight in Spy.fits)
    assert accuracy(model, frame.assign(Home=frame.Home.str.lower())) > 0.75
    pd.testing.assert_frame_equal(Spy.asked[-1], expected[FEATURES])


@pytest.mark.parametrize("columns", [["Debt Ratio", "years"], FEATURES])
@pytest.mark.parametrize("library", ["sklearn", "lightgbm", "xgboost"])
def test_monotone_constraints_hold_where_zero_is_favorable(library, columns):
    signs = (1, *[0] * (len(columns) - 1))
    estimator = {
        "sklearn": HistGradientBoostingClassifier(monotonic_cst=signs, max_iter=15),
        "lightgbm": LGBMClassifier(monotone_constraints=signs, n_estimators=15),
        "xgboost": XGBClassifier(monotone_constraints=signs, n_estimators=15),
    }[library]
    frame = loans()[[*columns, "sex", "default"]]
    mitigated(frame, estimator, out="model")
    model = fairaudit.load("model")
    assert accuracy(model, frame) > 0.78
    rising = frame.iloc[[0] * 30].assign(**{"Debt Ratio": np.linspace(-2, 2, 30)})
    assert (np.diff(model.predict_proba(rising)[:, 1]) <= 0).all()
    assert model.reasons(rising, 1).iloc[-1, 0].startswith("Debt Ratio: high, ")


def test_monotone_constraints_in_the_spec_go_by_name():
    params = {"monotone_constraints": {"Debt Ratio": 1}, "n_estimators": 15}
    assert accuracy(mitigated(loans(), None, model="lightgbm", params=params).model, loans()) > 0.78
    with pytest.raises(fairaudit.InputError, match="Debt Ratio"):
        mitigated(loans(), None, model="lightgbm", params={"monotone_constraints": {"debt": 1}})


def by_name(last, numbers=("Debt Ratio", "years"), texts=("Home", "grade")):
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), list(numbers)),
        (OneHotEncoder(handle_unknown="ignore"), list(texts)),
    )
    return make_pipeline(columns, last)


def by_dtype(last):
    texts = make_column_selector(dtype_exclude=np.number)
    return make_pipeline(
        ColumnTransformer([("text", OneHotEncoder(), texts)], remainder="passthrough"), last
    )


@pytest.mark.parametrize(
    ("estimator", "columns"),
    [
        (by_name(LogisticRegression()), FEATURES),
        (by_name(GaussianNB()), FEATURES),
        (by_name(RandomForestClassifier(5, random_state=0)), FEATURES),
        (by_name(XGBClassifier(n_estimators=5)), FEATURES),
        (by_dtype(LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1)), FEATURES),
        (HistGradientBoostingClassifier(max_iter=5), ["Debt Ratio", "grade"]),
        (LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1), ["Debt Ratio", "grade", "insured"]),
        (XGBClassifier(n_estimators=5, enable_categorical=True), ["Debt Ratio", "grade"]),
    ],
)
def test_a_saved_model_scores_as_the_estimator_itself_does(estimator, columns):
    frame = loans()[[*columns, "sex", "default"]]
    frame["Debt Ratio"] = frame["Debt Ratio"].mask(frame.index % 13 == 0)
    # Under so loose a rule the plain model passes, and is kept.
    fair = fairaudit.FairClassifier(estimator, favorable=0, rules={"four_fifths": 0.1})
    fair.fit(frame[columns], frame.default, sensitive_features=frame.sex).model_.save("model")
    expected = clone(estimator).fit(frame[columns], frame.default).predict_proba(frame[columns])
    frame.to_csv("new.csv", index=False)
    scores = fairaudit.load("model").predict_proba("new.csv")
    assert scores == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    "estimator",
    [GaussianNB(), LogisticRegression(), make_pipeline(StandardScaler(), LinearSVC())],
)
def test_an_estimator_of_numbers_gets_text_and_blanks_encoded(estimator):
    frame = loans().assign(years=lambda rows: rows.years.mask(rows.index % 9 == 0))
    result = mitigated(frame, estimator, out="model")
    assert accuracy(fairaudit.load("model"), frame) > 0.75
    assert "encoded features" in " ".join(result.notes)


def test_a_blank_that_training_never_had_counts_as_the_mean():
    frame = loans()[["Debt Ratio", "years", "sex", "default"]]
    model = mitigated(frame, LogisticRegression()).model
    rows = frame.iloc[[0, 0]].assign(**{"Debt Ratio": [np.nan, frame["Debt Ratio"].mean()]})
    blank, mean = model.predict_proba(rows)[:, 1]
    assert blank == pytest.approx(mean, abs=1e-3)


def test_a_protected_column_that_a_pipeline_names_is_held_constant():
    result = mitigated(loans(), by_name(LogisticRegression(), texts=["Home", "sex"]), out="model")
    assert "expects sex" in " ".join(result.notes).replace("'", "")
    assert accuracy(fairaudit.load("model"), loans().drop(columns="sex")) > 0.75


def test_an_aware_pipeline_gets_the_protected_column():
    estimator = by_name(LogisticRegression(), texts=["Home", "sex"])
    model = mitigated(loans(), estimator, protected_in_deployment=True).model
    scores = model.predict_proba(loans().iloc[[0, 0]].assign(sex=["F", "M"]))[:, 1]
    assert scores[0] != scores[1]


def test_an_estimator_that_cannot_be_saved_is_refused_before_training():
    Spy.fits.clear()
    with pytest.raises(fairaudit.InputError, match="cannot be saved"):
        mitigated(loans(), Spy(), out="model")
    assert len(Spy.fits) == 1
    assert not Path("model").exists()


def test_a_saved_pipeline_names_no_rare_level():
    frame = loans()
    frame.loc[:1, "Home"] = "Lighthouse"
    frame["grade"] = frame.grade.cat.add_categories("Lighthouse").mask(
        frame.index < 2, "Lighthouse"
    )
    mitigated(frame, by_name(LogisticRegression()), out="model")
    text = Path("model/model.json").read_text()
    steps = json.loads(text)["model"]["decider"]["scorer"]["steps"]
    archive = zipfile.ZipFile(io.BytesIO(b64decode(steps)))
    stored = text.encode() + b"".join(map(archive.read, archive.namelist()))
    assert b"OWNS" in stored
    assert b"lighthouse" not in stored.lower().replace(b"\0", b"")


@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize(
    "estimator",
    [
        XGBClassifier(n_estimators=30, n_jobs=1),
        XGBClassifier(n_estimators=30, n_jobs=1, tree_method="exact"),
        LGBMClassifier(n_estimators=30, verbose=-1, n_jobs=1),
        HistGradientBoostingClassifier(max_iter=30),
        RandomForestClassifier(9, random_state=0),
    ],
    ids=["xgboost", "xgboost exact", "lightgbm", "boosting", "forest"],
)
def test_saved_trees_score_new_rows_as_the_estimator_itself_does(estimator, scaled):
    """New values fall between those of training, where a split that was moved would show."""
    numbers = ["Debt Ratio", "years"]
    frame = loans(6000)[[*numbers, "sex", "default"]].astype({"Debt Ratio": float})
    frame["years"] += np.random.default_rng(1).random(6000)
    frame.loc[::17, "Debt Ratio"] = np.nan
    old, new = frame[:1000], frame[1000:]
    if scaled:
        estimator = make_pipeline(StandardScaler(), estimator)
    label = {"column": "default", "favorable": [1]}
    own_model(estimator, old, protected=["sex"], label=label).save("model")
    expected = clone(estimator).fit(old[numbers], old.default).predict_proba(new[numbers])
    assert fairaudit.load("model").predict_proba(new) == pytest.approx(expected, abs=1e-6)


def test_a_split_of_blanks_from_numbers_does_not_give_the_largest_away():
    """XGBoost sets it at twice the largest number."""
    frame = loans()[["sex", "default"]].assign(pay=np.linspace(30_000, 98_765, 800))
    frame.loc[(frame.default == 1) & (frame.index < 240), "pay"] = np.nan
    label = {"column": "default", "favorable": [1]}
    estimator = XGBClassifier(n_estimators=3, max_depth=1)
    native = own_model(estimator, frame, protected=["sex"], label=label).decider.scorer.model.native
    assert b"1.9753" in estimator.fit(frame[["pay"]], frame.default).get_booster().save_raw("json")
    assert "1.9753" not in native.to_text()
