"""A row's result never depends on the rows that come with it. All data here is synthetic."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBClassifier

import fairaudit
from tests.applicants import applicants, spec
from tests.shipping import own_model, plain_model

pytestmark = pytest.mark.filterwarnings("ignore:.*in training")


def pipeline(last):
    columns = make_column_transformer(
        (SimpleImputer(), ["skill", "tenure", "loans", "insured"]),
        (OneHotEncoder(handle_unknown="ignore"), ["area"]),
    )
    return make_pipeline(columns, last)


def people(rows, seed):
    frame = applicants(rows, seed=seed)
    frame["rate"] = frame.pop("noise").round(3).astype(str).mask(frame.index % 12 == 0, "Exempt")
    frame.loc[::20, "tenure"] = np.nan
    return frame.assign(loans=frame.index % 5, insured=frame.index % 3 == 0)


# Each makes 40 new rows unusual in the same way.
ODDITIES = [
    {},
    {"tenure": np.nan},
    {"skill": np.nan},
    {"loans": np.nan},
    {"insured": None},
    {"area": None},
    {"area": ["zone 1", "zone 2"] * 20},
    {"rate": "Exempt"},
    {"skill": 1e-9},
]
NEW = pd.concat([people(40, seed).assign(**odd) for seed, odd in enumerate(ODDITIES, 1)])


@cache
def decided(kind):
    last = {"pipeline": LogisticRegression(), "xgboost pipeline": XGBClassifier(n_estimators=5)}
    old = people(600, 0)
    model = own_model(pipeline(last[kind]), old) if kind in last else plain_model(kind, old)
    return model, fairaudit.apply(model, NEW, reasons=2)


@pytest.mark.parametrize("kind", ["logistic", "boosting", "pipeline", "xgboost pipeline"])
@pytest.mark.parametrize("oddity", range(len(ODDITIES)))
def test_any_batch_gives_the_same_decisions_scores_and_reasons(kind, oddity):
    model, everyone = decided(kind)
    random = np.random.default_rng(oddity)
    alike = 40 * oddity + random.permutation(40)
    mixed = [*alike[:20], *random.integers(len(NEW), size=random.integers(1, 60))]
    for rows in (alike[:1], alike[:9], alike, mixed):
        batch = fairaudit.apply(model, NEW.iloc[rows], reasons=2)
        pd.testing.assert_frame_equal(batch, everyone.iloc[rows], check_exact=True)


def test_blanks_that_a_pipeline_imputes_are_scored_alone_as_it_scores_them():
    old = people(600, 0)
    new = old[:158].assign(tenure=np.nan)
    expected = pipeline(LogisticRegression()).fit(old, old.label).predict_proba(new)
    scores = own_model(pipeline(LogisticRegression()), old).predict_proba(new)
    assert scores == pytest.approx(expected, abs=1e-6)


def test_a_blank_id_gets_the_same_lot_alone_and_among_others():
    frame = applicants(900)[["group", "label"]].assign(id=range(900), risk=np.arange(900) % 3 / 2)
    score = {"column": "risk", "threshold": 0.5, "higher_is": "favorable"}
    options = spec(True, score=score, intervene=["post"], methods=["equalized_odds"], max_loss=0.5)
    frame.loc[(frame.group == "B") & (frame.index % 2 == 0), "risk"] = 0
    model = fairaudit.mitigate(frame, options).model
    assert "id" in model.columns
    frame.loc[:9, "id"] = None
    with pytest.warns(UserWarning, match="same random draw"):
        assert model.predict(frame[:10]).tolist() == model.predict(frame)[:10].tolist()
