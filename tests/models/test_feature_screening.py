"""What `mitigate` will not learn from: protected features, leaks, and labels of the selected."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

import fairaudit
from fairaudit.job import open_job
from fairaudit.models.features.encoding import encode, learn_codings
from fairaudit.models.inner_splits import fit_by_person
from fairaudit.models.learners import Learner
from fairaudit.search import splits
from fairaudit.search.mitigation_data import read_mitigation_data
from tests.applicants import applicants, spec
from tests.tables import ROOT

GERMAN = ROOT / "sample_data" / "german_credit.csv"
ROWS = 2000
PEOPLE = applicants(ROWS)
IN_B, GOOD = PEOPLE["group"] == "B", PEOPLE["label"] == 1
DRAW, NOISE = np.random.default_rng(1).random(ROWS), np.random.default_rng(2).normal(size=ROWS)


def read(frame, **options):
    with open_job(frame, spec(**options)) as job:
        return read_mitigation_data(job.source, job.spec, None)


def left_out(frame, **options):
    return {one.name: one.cause for one in read(frame, **options).left_out_features}


def either(mask, yes, no):
    return np.where(mask, yes, no)


def test_other_protected_characteristics_and_their_probabilities_are_left_out():
    protected = {
        "applicant_race-1": either(DRAW < 0.5, 3, 5),
        "co-applicant_sex": either(DRAW < 0.5, 1, 2),
        "isFemale": DRAW < 0.5,
        "Marital Status": either(DRAW < 0.5, "M", "S"),
        "native_country": either(DRAW < 0.9, "Peru", "Chile"),
        "q7": either(DRAW < 0.5, "Male", "Female"),
        "p_black": DRAW / 2,
        "p_white": 1 - DRAW,
        "p_other": DRAW / 2,
        "bisg_prob_hispanic": DRAW,
    }
    harmless = {
        "white_collar": DRAW < 0.5,
        "charge_degree": either(DRAW < 0.5, "M", "F"),
        "car": either(DRAW < 0.5, "black", "white"),
        "p_default": DRAW,
        "account_age": DRAW,
        "age": 20 + (50 * DRAW).round(),
    }
    data = read(PEOPLE.assign(**protected, **harmless))
    assert [one.name for one in data.left_out_features] == list(protected)
    assert data.features == ["skill", "tenure", "noise", "area", *harmless]
    assert any(note.startswith("Check: Age") and "'age'." in note for note in data.notes)


def test_features_that_give_the_attribute_away_are_left_out_and_proxies_stay():
    giveaways = {
        "household": either(DRAW < 0.45, either(IN_B, "head", "partner"), "alone"),
        "household_code": either(DRAW < 0.45, either(IN_B, 4, 2), 3),
        "leave_weeks": either(IN_B & (DRAW < 0.4), 1 + DRAW, 0),
        "team": either(IN_B ^ (DRAW < 0.003), "x", "y"),
        "club": [f"club {2 * int(40 * draw) + b}" for draw, b in zip(DRAW, IN_B, strict=True)],
    }
    proxies = {
        "trade": either(IN_B ^ (DRAW < 0.08), "nurse", "welder"),
        "height": 2 * IN_B + NOISE,
        "zip": either(DRAW < 0.5, either(IN_B, "z1", "z2"), "z3"),
    }
    frame = PEOPLE.assign(**giveaways, **proxies)
    assert left_out(frame) == dict.fromkeys(giveaways, "reveals_attribute")
    assert left_out(frame, aware=True) == {}


def test_features_that_give_the_label_away_are_left_out_and_strong_predictors_stay():
    leaks = {
        "paid": GOOD * (1 + DRAW),
        "collections": either(~GOOD & (DRAW < 0.5), "sent", "none"),
        "recovered": either(~GOOD & (DRAW < 0.6), 100 * DRAW, np.nan),
        "income_band": either(GOOD, 5, 0) + (6 * DRAW).astype(int),
    }
    frame = PEOPLE.assign(**leaks, bureau=2.5 * GOOD + NOISE)  # An AUC of 0.96.
    assert left_out(frame) == dict.fromkeys(leaks, "reveals_label")


@pytest.mark.parametrize("key", ["allow", "include"])
def test_a_feature_that_is_asked_for_comes_back_with_a_caution(key):
    frame = PEOPLE.assign(Married=DRAW < 0.5, religion=DRAW < 0.2)
    data = read(frame, features={key: ["married", "skill"]})
    assert "Married" in data.features
    assert "religion" not in data.features
    assert any(note.startswith("Check: Used because") for note in data.notes)


@pytest.mark.parametrize(("name", "words"), [("maried", "maried"), ("label", "features.allow")])
def test_allow_must_name_a_feature(name, words):
    with pytest.raises(fairaudit.InputError, match=words):
        read(PEOPLE, features={"allow": [name]})


def test_german_credit_by_age_delivers_a_model_without_sex(command):
    keys = spec(
        methods=["reweighing"],
        protected={"age": {"privileged": "> 25"}},
        label={"column": "credit", "favorable": ["good"]},
        prediction=None,
    )
    result = command("mitigate", GERMAN, "--out", "model", **keys)
    names = [one["name"] for one in result.report["left_out_features"]]
    assert names == ["personal_status_sex", "foreign_worker"]
    assert "'personal_status_sex' holds sex" in result.text
    assert "personal_status_sex" not in Path("model/model.json").read_text()
    assert "personal_status_sex" not in result.report["features"]


def test_explain_still_sees_every_feature(command):
    frame = PEOPLE.head(400).assign(married=IN_B.head(400))
    result = command("explain", frame.to_csv(index=False), **spec(prediction=None))
    assert "married" in json.dumps({**result.report, "notes": []})


APPROVED = PEOPLE["skill"] + 0.3 * NOISE > 0
OF_APPROVED = PEOPLE.assign(label=PEOPLE["label"].where(APPROVED))
DECIDED = {"prediction": {"column": "approved", "favorable": [1]}}
SCORED = {"score": {"column": "skill", "threshold": 0, "higher_is": "favorable"}}


@pytest.mark.parametrize(
    ("frame", "keys"),
    [
        (OF_APPROVED.assign(approved=APPROVED * 1), DECIDED),
        (OF_APPROVED.assign(approved=APPROVED * 1), {}),
        (OF_APPROVED, {}),
        (PEOPLE.assign(label=PEOPLE["label"].where(PEOPLE["skill"] >= 0)), SCORED),
        (PEOPLE.assign(approved=APPROVED * 1, label=PEOPLE["label"].where(APPROVED, 1)), DECIDED),
    ],
    ids=["decisions", "undeclared", "unrecorded", "score", "filled in"],
)
def test_labels_known_only_for_the_selected_stop_the_run(command, frame, keys):
    result = command("mitigate", frame.to_csv(index=False), **{"prediction": None} | spec(**keys))
    assert result.code == 2
    assert "only for the people selected" in " ".join(result.err.split())
    assert "What works" in " ".join(result.err.split())


def test_labels_missing_at_random_are_trained_on():
    frame = PEOPLE.assign(approved=APPROVED * 1, label=PEOPLE["label"].where(DRAW < 0.4))
    label = {"column": "label", "favorable": [1], "missing": "exclude"}
    assert read(frame, label=label, **DECIDED).people.labelled


@pytest.mark.parametrize("column", ["id", "customer_id", "Applicant No"])
def test_one_person_stays_on_one_side_of_every_split(column):
    once = applicants(300).assign(**{column: np.arange(300)})
    people = read(pd.concat([once] * 4).sample(frac=1, random_state=0)).people
    held, folds = splits.held_out(people, 0.3, 0), splits.folds(people, 5, 0)
    assert held.sum() == 360
    assert (np.sum(folds, axis=0) == 1).all()
    skill = people.columns["skill"]
    for side in [held, *folds]:
        assert not set(skill[side]) & set(skill[~side])


def test_boosting_stops_early_on_people_it_has_not_seen():
    once = applicants(400).assign(id=np.arange(400))
    people = read(pd.concat([once] * 4)).people
    X = encode(learn_codings(people, ["skill", "tenure", "noise"]), people)
    boosting, label = Learner.named("boosting", 0), people.label * 1.0
    by_row = boosting.fit(replace(X, person=None), label, people.weight)
    by_person = boosting.fit(X, label, people.weight)
    assert len(by_person.trees) < 40 < len(by_row.trees)


def test_an_estimators_own_folds_hold_whole_people():
    once = applicants(200).assign(id=np.arange(200), label=(DRAW[:200] < 0.5) * 1)
    people = read(pd.concat([once] * 4).sample(frac=1, random_state=0)).people
    X = encode(learn_codings(people, ["skill", "tenure", "noise"]), people)
    search = GridSearchCV(DecisionTreeClassifier(random_state=0), {"max_depth": [None]}, cv=3)
    fit_by_person(search, X.compact, people.label, {}, X.person)
    assert search.best_score_ < 0.65  # The labels are coin tosses.


def test_held_out_accuracy_holds_for_new_people_when_each_has_four_rows():
    once = applicants(600).assign(applicant_id=[f"A{number}" for number in range(600)])
    result = fairaudit.mitigate(
        pd.concat([once] * 4), spec(model="boosting", methods=["reweighing"])
    )
    new = applicants(3000, seed=5)
    on_new_people = (result.model.predict(new) == new["label"]).mean()
    claimed = result.candidate(result.chosen).held_out.accuracy
    assert claimed == pytest.approx(on_new_people, abs=0.08)
