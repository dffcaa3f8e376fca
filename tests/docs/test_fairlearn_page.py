"""The page's ports of Fairlearn's examples, against Fairlearn on the same synthetic people."""

import ast
from inspect import getsource

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fl
from fairlearn.postprocessing import ThresholdOptimizer
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression

import fairaudit
from tests.applicants import applicants, ratio
from tests.guides import blocks

PEOPLE = applicants(4000, "ABC", gap=1.2)
X, y, race = PEOPLE[["skill", "tenure", "noise"]], PEOPLE["label"], PEOPLE["group"].rename("race")
model = LogisticRegression().fit(X, y)
y_pred, y_score = model.predict(X), model.predict_proba(X)[:, 1]


def quickstart():
    metrics = {"accuracy": sk.accuracy_score, "precision": sk.precision_score}
    metrics |= {"selection_rate": fl.selection_rate, "false_positive_rate": fl.false_positive_rate}
    frame = fl.MetricFrame(metrics=metrics, y_true=y, y_pred=y_pred, sensitive_features=race)
    table, overall = frame.by_group, frame.overall
    fair = ExponentiatedGradient(LogisticRegression(), DemographicParity())
    decisions = fair.fit(X, y, sensitive_features=race).predict(X, random_state=0)
    return locals()


def credit():
    metrics = {"balanced_accuracy": sk.balanced_accuracy_score, "recall": sk.recall_score}
    metrics |= {"false_alarms": fl.false_positive_rate}
    arrays = {"y_true": y, "sensitive_features": race}
    table = fl.MetricFrame(metrics=metrics, y_pred=y_pred, **arrays).by_group
    table["roc_auc"] = fl.MetricFrame(metrics=sk.roc_auc_score, y_pred=y_score, **arrays).by_group
    gap = fl.equalized_odds_difference(y_pred=y_pred, **arrays)
    return locals()


def readmission():
    metrics = {"false_negative_rate": fl.false_negative_rate, "selection_rate": fl.selection_rate}
    frame = fl.MetricFrame(metrics=metrics, y_true=y, y_pred=y_pred, sensitive_features=race)
    table, gap = frame.by_group, frame.difference()
    fair = ThresholdOptimizer(
        estimator=model, constraints="false_negative_rate_parity", prefit=True
    )
    fair.fit(X, y, sensitive_features=race)
    decisions = fair.predict(X, sensitive_features=race, random_state=0)
    return locals()


def missed(decisions):
    return np.ptp(pd.Series(decisions)[y == 1].groupby(race).mean())


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(("number", "example"), list(enumerate([quickstart, credit, readmission])))
def test_a_port_is_no_longer_and_gives_the_same_figures(number, example):
    code, theirs = blocks("python.md", "python")[2 + number], example()
    ours = {"fairaudit": fairaudit, "false_positive_rate": fl.false_positive_rate} | globals()
    exec(code, ours)
    assert len(code.splitlines()) <= len(ast.parse(getsource(example)).body[0].body) - 1
    assert ours["table"][list(theirs["table"])].to_numpy() == pytest.approx(
        theirs["table"].to_numpy()
    )
    for name in {"overall", "gap"} & set(theirs):
        assert pd.Series(ours[name]).to_dict() == pytest.approx(pd.Series(theirs[name]).to_dict())
    if example is quickstart:
        assert ratio(race, y_pred) < 0.7 < 0.8 < ratio(race, ours["decisions"])
    if example is readmission:
        assert missed(ours["decisions"]) < 0.1 < missed(y_pred)
        as_others = ours["fair"].predict(X, sensitive_features=race.to_numpy()[::-1])
        assert (as_others != ours["decisions"]).any()
