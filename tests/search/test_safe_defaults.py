"""What `mitigate` may deliver when nothing is asked for, on synthetic data."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import fairaudit
from fairaudit.search import final
from tests.applicants import SEPARATION, SUFFICIENCY, applicants, ratio, spec

FIT = ["guarded_fit"]


def loans(rows, seed=0):
    """Nine in ten repay, so a model cut at 0.5 approves nearly all. The lender approves 52%."""
    frame = applicants(rows, seed=seed)
    random, merit = np.random.default_rng(seed + 1), frame["skill"] + 0.5 * frame["tenure"]
    frame["label"] = (random.random(rows) < 1 / (1 + np.exp(-3.2 - 1.3 * merit))) * 1
    frame["points"] = (600 + 50 * merit + random.normal(0, 15, rows)).round()
    return frame


def defendants(rows, seed):
    """Weak features, uneven races and a second attribute: parity is near, but costs nearly all."""
    random = np.random.default_rng(seed)
    race = random.choice([*"ABCD"], rows, p=[0.51, 0.34, 0.09, 0.06])
    sex = random.choice([*"MF"], rows, p=[0.8, 0.2])
    priors = random.poisson(random.gamma(0.8, np.where(race == "A", 5, 2.4) / (1 + (sex == "F"))))
    youth = random.normal(0.4 * (race == "A")).round(1)
    label = random.random(rows) > 1 / (1 + np.exp(0.8 - 0.16 * priors - 0.5 * youth))
    columns = {"race": race, "sex": sex, "priors": priors, "youth": youth, "label": label * 1}
    return pd.DataFrame(columns)


def measured(frame, decisions, **keys):
    return fairaudit.measure(
        frame.assign(decided=decisions),
        spec(prediction={"column": "decided", "favorable": [1]}, **keys),
    )


SCORE = {"column": "points", "threshold": 579, "higher_is": "favorable"}


@pytest.mark.parametrize("role", ["score", "prediction"])
def test_the_model_in_use_is_the_baseline_and_its_selection_rate_is_held(role):
    frame, new = loans(4000), loans(20_000, seed=5)
    approved = frame["points"] >= 579
    roles = {"score": SCORE}
    if role == "prediction":
        frame, roles = frame.drop(columns="points").assign(hired=approved), {"prediction": "hired"}
    result = fairaudit.mitigate(frame, spec(**roles, methods=FIT))
    incumbent = result.candidates[0]
    assert (incumbent.name, incumbent.held_out.passed) == ("incumbent", False)
    assert result.capacity == pytest.approx(approved.mean())
    assert 0.5 < result.capacity < 0.54
    assert (result.chosen, result.gate.passed) == ("guarded_fit", True)
    assert result.model.columns == ["skill", "tenure", "noise", "area"]
    decisions = result.model.predict(new)
    assert decisions.mean() == pytest.approx(approved.mean(), abs=0.02)
    assert ratio(new["group"], decisions) > 0.8
    [point] = (point for point in result.frontier if point.name == "incumbent")
    assert (point.auc is None) == (role == "prediction")


def test_a_free_capacity_lifts_the_hold():
    frame = applicants(2000).assign(points=lambda own: own["skill"] + own["tenure"])
    score = {"column": "points", "threshold": 0.8, "higher_is": "favorable"}
    result = fairaudit.mitigate(frame, spec(score=score, methods=FIT, capacity="free"))
    assert result.capacity is None
    assert result.model.predict(frame).mean() > (frame["points"] >= 0.8).mean() + 0.2


def test_an_incumbent_that_passes_is_kept_as_it_is():
    frame = applicants(4000).assign(points=lambda own: own["skill"].round(2))
    score = {"column": "points", "threshold": 0, "higher_is": "favorable"}
    result = fairaudit.mitigate(frame, spec(score=score, methods=["reweighing"]))
    assert (result.chosen, result.gate.passed) == ("incumbent", True)
    assert (result.model.predict(frame[["points"]]) == (frame["points"] >= 0)).all()


def test_people_whom_the_incumbent_did_not_score_are_counted():
    frame = loans(1000)
    frame.loc[:19, "points"] = None
    options = spec(score=SCORE | {"missing": "exclude"}, methods=["reweighing"])
    result = fairaudit.mitigate(frame, options)
    assert (result.rows.used, result.rows.left_out) == (980, {"missing score": 20})


def test_an_estimator_is_the_incumbent():
    frame = applicants(600).drop(columns="area")
    result = fairaudit.mitigate(frame, spec(methods=FIT), estimator=LogisticRegression())
    assert result.candidates[0].name == "incumbent"


@pytest.mark.parametrize("seed", [0, 1, 5])
def test_exit_0_means_a_useful_model_that_passes_on_the_whole_file(seed):
    frame, protected = defendants(3000, seed), ["race", "sex"]
    methods = ["guarded_fit", "meta_fair", "prejudice_remover"]
    result = fairaudit.mitigate(frame, spec(protected=protected, methods=methods, seed=seed))
    baseline, winner = result.candidates[0], result.candidate(result.chosen)
    decisions = result.model.predict(frame)
    assert decisions.mean() == pytest.approx(baseline.tuning.selection_rate, abs=0.02)
    assert winner.tuning.balanced_accuracy - 0.5 >= (baseline.tuning.balanced_accuracy - 0.5) / 2
    lead, before = (one.held_out.balanced_accuracy - 0.5 for one in (winner, baseline))
    fine = lead >= before / 2 and measured(frame, decisions, protected=protected).gate.passed
    assert fine or not result.gate.passed


def test_a_pass_on_held_out_rows_is_not_enough(command):
    # Group B's unlabelled people, whom tuning never sees, are nearly all refused.
    frame, others = applicants(3000, gap=0), applicants(2000, seed=1, gap=0)
    others = others[(others["group"] == "B") == (others["skill"] < -0.2)].assign(label=None)
    frame = pd.concat([frame, others])
    keys = {"prediction": None} | spec(methods=["reweighing"])
    keys["label"] = keys["label"] | {"missing": "exclude"}
    result = command("mitigate", frame.to_csv(index=False), "--out", "model", **keys)
    chosen = next(c for c in result.report["candidates"] if c["name"] == result.report["chosen"])
    assert chosen["held_out"]["passed"]
    assert ratio(frame["group"], fairaudit.load("model").predict(frame)) < 0.8
    assert (result.code, result.report["gate"]["passed"]) == (1, False)
    assert "not on the whole file" in result.text


def test_a_refit_that_fails_on_the_whole_file_gives_way_to_the_tested_model(monkeypatch):
    frame = applicants(2000)
    unfair = fairaudit.mitigate(frame, spec(methods=["reweighing"])).model.decider
    refit = final._refitted
    monkeypatch.setattr(final, "_refitted", lambda own: refit(own)._replace(decider=unfair))
    result = fairaudit.mitigate(frame, spec(methods=FIT))
    assert (result.gate.passed, result.refitted) == (True, False)
    assert measured(frame, result.model.predict(frame)).gate.passed


def test_parity_bought_with_all_the_accuracy_is_exit_1(command):
    # The one feature that predicts the label is nearly the group itself.
    random = np.random.default_rng(0)
    behind = random.random(2000) < 0.5
    x, noise = random.normal(-2.0 * behind), random.normal(size=2000)
    label = (random.random(2000) < 1 / (1 + np.exp(-1.5 * (x + 1)))) * 1
    frame = pd.DataFrame({"group": np.where(behind, "B", "A"), "x": x, "n": noise, "label": label})
    keys = {"prediction": None} | spec(fairness=["sufficiency"], allow=["inference"])
    result = command("mitigate", frame.to_csv(index=False), **keys)
    assert result.code == 1
    assert "The frontier" in result.out
    before, after = (
        next(c for c in result.report["candidates"] if c["name"] == name)["tuning"]
        for name in ("baseline", result.report["chosen"])
    )
    assert after["balanced_accuracy"] - 0.5 >= (before["balanced_accuracy"] - 0.5) / 2


@pytest.mark.parametrize(
    ("options", "wins"),
    [
        ({}, False),
        ({"allow": ["lottery"]}, False),
        ({"allow": ["inference"]}, True),
        ({"intervene": ["post"]}, True),
        ({"methods": ["guarded_threshold"]}, True),
    ],
)
def test_a_model_that_estimates_the_group_wins_only_if_allowed(options, wins):
    frame = loans(2000).drop(columns="label")
    result = fairaudit.mitigate(frame, spec(label=None, score=SCORE, **options))
    assert result.candidate("guarded_threshold").tuning.passed
    assert (result.gate.passed, result.chosen != "incumbent") == (wins, wins)
    assert ("mitigate.allow: [inference]" in " ".join(result.summary)) is not wins


def test_ties_at_the_cutoff_are_not_decided_by_lot():
    frame = applicants(2000).drop(columns="noise").round(0)
    result = fairaudit.mitigate(frame, spec(methods=FIT, capacity=0.4))
    assert not any("lots" in one.marks for one in result.candidates)


@pytest.mark.parametrize(
    ("keys", "rule"),
    [
        ({}, {"four_fifths": 0.8}),
        (SEPARATION, {"average_absolute_odds_difference": 0.1}),
        (SUFFICIENCY, {"average_absolute_predictive_value_difference": 0.1}),
    ],
)
def test_guarded_fit_serves_three_groups_and_each_type_of_fairness(keys, rule):
    def people(rows, seed):
        frame = applicants(rows, "ABC", seed)
        if keys is SUFFICIENCY:  # A gap in the label that the features of merit do not show.
            lost = np.random.default_rng(seed + 9).random(rows) < 0.08 * (frame["group"] == "C")
            frame["label"] &= ~lost
        return frame

    keys_and_rule = {**keys, "gate": {"rules": rule}}
    options = spec(**keys_and_rule, methods=FIT, refit=False, audit_size=50_000)
    result, new = fairaudit.mitigate(people(12_000, 0), options, out="model"), people(50_000, 1)
    assert not result.candidate("baseline").tuning.passed
    decisions = fairaudit.load("model").predict(new.drop(columns=["group", "label"]))
    assert measured(new, decisions, **keys_and_rule).gate.passed
    assert '"cell_scorers":[]' in Path("model/model.json").read_text()
    assert not {"lots", "infers_groups"} & set(result.candidate(result.chosen).marks)


def test_a_proxy_that_adds_little_is_dropped_and_no_longer_needed():
    frame = applicants(3000, gap=0)
    behind = frame["group"] == "B"
    random = np.random.default_rng(3)
    frame["district"] = random.normal(-1.5 * behind)
    frame["label"] &= ~(behind & (random.random(3000) < 0.35))
    result = fairaudit.mitigate(frame.drop(columns="area"), spec(methods=["drop_features"]))
    assert result.candidate("drop_features").dropped == ["district"]
    assert (result.gate.passed, result.model.columns) == (True, ["skill", "tenure", "noise"])


def test_another_kind_of_learner_is_tried_unless_the_model_is_fixed():
    frame = applicants(1500)
    frame["label"] = (frame["skill"].abs() + 0.2 * frame["tenure"] > 0.5) * 1
    free, fixed = (
        fairaudit.mitigate(frame, spec(methods=FIT, model=model, refit=False))
        for model in (None, "logistic")
    )
    assert free.candidate(free.chosen).variant == "boosting, max_leaf_nodes 4"
    assert free.candidate(free.chosen).held_out.accuracy > 0.8
    assert not any(one.variant for one in fixed.candidates)


@pytest.mark.parametrize(("stated", "variants"), [({}, {"C 0.05"}), ({"C": 3}, set())])
def test_a_hyperparameter_is_varied_unless_it_was_stated(stated, variants):
    frame, estimator = applicants(600).drop(columns="area"), LogisticRegression(**stated)
    result = fairaudit.mitigate(frame, spec(methods=FIT, refit=False), estimator=estimator)
    assert {one.variant for one in result.candidates} - {None} == variants
