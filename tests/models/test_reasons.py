"""`apply --reasons` agrees with each model's own account of its score."""

from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from msgspec import structs
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

import fairaudit
from fairaudit.models.boosters import LightGBM
from fairaudit.models.shapley import tree_contributions
from fairaudit.models.trees import LEAF, Tree, Trees
from tests.applicants import applicants, spec
from tests.shipping import KINDS, PEOPLE, plain_model

REASONS = ["fair_reason_1", "fair_reason_2", "fair_reason_3"]


def test_a_logistic_regressions_contributions_are_its_centred_terms():
    frame = PEOPLE.dropna()
    numbers = frame[["skill", "tenure", "noise"]]
    X = ((numbers - numbers.mean()) / numbers.std(ddof=0)).join(pd.get_dummies(frame["area"]) * 1.0)
    terms = (X - X.mean()) * LogisticRegression(tol=1e-8).fit(X, frame["label"]).coef_[0]
    expected = terms[list(numbers)].assign(area=terms.drop(columns=list(numbers)).sum(axis=1))
    contributions = plain_model("logistic", frame).contributions(frame)
    assert contributions.to_numpy() == pytest.approx(expected.to_numpy(), abs=2e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_contributions_add_up_to_the_score(kind):
    model = plain_model(kind)
    score = model.predict_proba(PEOPLE)[:, 1]
    raw = score if kind == "forest" else logit(score)
    rest = raw - model.contributions(PEOPLE).sum(axis=1)
    assert np.ptp(rest) < 1e-3
    assert rest.mean() == pytest.approx(raw.mean(), abs=0.25 if "boost" in kind else 0.02)


def test_our_shapley_values_are_lightgbms():
    random = np.random.default_rng(0)
    X = random.normal(size=(500, 7))
    fitted = LGBMClassifier(n_estimators=5, min_child_samples=3, verbosity=-1, n_jobs=1)
    booster = fitted.fit(X, X[:, 0] * X[:, 1] + random.normal(size=500) > 0).booster_
    counts = booster.trees_to_dataframe().set_index("node_index")["count"]
    trees = []
    for index, tree in enumerate(LightGBM(booster).trees().trees):
        splits = len(tree.value) // 2
        nodes = [*(f"S{n}" for n in range(splits)), *(f"L{n}" for n in range(splits + 1))]
        trees.append(structs.replace(tree, cover=[counts[f"{index}-{node}"] for node in nodes]))
    theirs = booster.predict(X, pred_contrib=True)[:, :-1]
    assert tree_contributions(Trees(trees, "logits"), X) == pytest.approx(theirs, abs=1e-9)


def test_shapley_values_of_a_small_tree_match_their_definition():
    feature, left, right = [0, 1, 0, 0, 0], [1, 3, LEAF, LEAF, LEAF], [2, 4, LEAF, LEAF, LEAF]
    tree = Tree(feature, [0.0] * 5, left, right, [0, 0, 1.0, 0.0, 0.5], cover=[10, 8, 2, 2, 6])
    # The expected score of a person at (-1, -1), given which of their features are known.
    worth = {(): 0.2 + 0.6 * 0.5, (0,): 0.75 * 0.5, (1,): 0.2, (0, 1): 0.0}
    expected = np.zeros(2)
    for first, second in permutations((0, 1)):
        expected[first] += (worth[first,] - worth[()]) / 2
        expected[second] += (worth[0, 1] - worth[first,]) / 2
    contributions = tree_contributions(Trees([tree], "mean"), np.array([[-1.0, -1.0]]))
    assert contributions[0] == pytest.approx(expected)


@pytest.mark.parametrize("kind", KINDS)
def test_apply_names_what_lowered_each_refused_score(cli, kind):
    model = plain_model(kind)
    model.save("m")
    PEOPLE.to_parquet("new.parquet")
    for count in (9, 3):  # A second run replaces the first one's file.
        assert cli("apply", "m", "new.parquet", "--out", "o.csv", "--reasons", count).code == 0
    out = pd.read_csv("o.csv")
    assert list(out)[-5:] == ["fair_decision", "fair_score", *REASONS]
    refused = out["fair_decision"] == 0
    assert out.loc[~refused, REASONS].isna().all(axis=None)
    for row, values in model.contributions(PEOPLE)[refused].head(100).iterrows():
        lowest = values.sort_values()
        expected = list(lowest[lowest < 0].index[:3]) or [lowest.index[0]]
        assert [text.split(": ")[0] for text in out.loc[row, REASONS].dropna()] == expected
    assert model.reasons(PEOPLE, 3).fillna("").equals(out[REASONS].fillna(""))


def test_a_model_with_no_reasons_says_so_and_writes_nothing(cli):
    frame = applicants(300)
    frame.to_csv("new.csv", index=False)
    score = {"column": "skill", "threshold": 0, "higher_is": "favorable"}
    fairaudit.mitigate(frame, spec(True, score=score, intervene=["post"]), out="m")
    result = cli("apply", "m", "new.csv", "--out", "o.csv", "--reasons", 2)
    assert result.code == 2
    assert "no reasons" in result.err
    assert not Path("o.csv").exists()


@pytest.mark.parametrize("count", [0, -1, 10**9])
def test_the_number_of_reasons_is_checked(cli, count):
    plain_model("logistic").save("m")
    PEOPLE.to_csv("new.csv", index=False)
    assert cli("apply", "m", "new.csv", "--out", "o.csv", "--reasons", count).code == 2


def test_a_reason_says_which_way_the_persons_own_value_is_off():
    random = np.random.default_rng(7)
    frame = applicants(3000, gap=0)[["group"]].assign(
        car_years=random.integers(0, 21, 3000), kind=random.choice(["Van", "Sedan"], 3000)
    )
    frame["label"] = ((frame.car_years.between(4, 15)) & (frame.kind == "Sedan")) * 1
    keys = spec(model="boosting", methods=["reweighing"], features={"allow": ["kind"]})
    model = fairaudit.mitigate(frame, keys).model
    new = pd.DataFrame({"car_years": [1, 19, 9, 9], "kind": ["Sedan", "Sedan", "Van", "Sedan"]})
    assert model.reasons(new, 1)["fair_reason_1"].fillna("").tolist() == [
        "car_years: low, 1",
        "car_years: high, 19",
        "kind: Van",
        "",
    ]
