"""Models and reports hold no person's name and no person's own value."""

import io
import json
import re
import zipfile
from base64 import b64decode
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, RobustScaler
from sklearn.svm import SVC

import fairaudit
from fairaudit.estimate.disclosure import rounded_outward, roundest_above
from fairaudit.infer.features import names_people
from fairaudit.models.features.privacy import blurred
from tests.applicants import SEPARATION, applicants, spec
from tests.shipping import own_model, plain_model

ROWS = 1000


def people():
    """`who` names 200 people in a way that nothing but their few rows gives away."""
    frame = applicants(ROWS)
    frame["salary"] = np.round(np.exp(11 + frame.pop("skill") / 2), 3)
    frame["risk"] = np.round(1 / (1 + np.exp(-frame.pop("tenure") - 1)), 9)
    frame["who"] = [f"Zyx{place % 200} Qworp" for place in range(ROWS)]
    frame = frame.sort_values("label", ignore_index=True)
    frame["contact"] = [f"Zyx{place // 5} Qworp" for place in range(ROWS)]  # A strong predictor.
    officers = product(["Maria", "Tunde", "James", "Anneke"], ["Qworp", "Qworpson"])
    frame["desk"] = np.resize([" ".join(name) for name in officers], ROWS)
    return frame.drop(columns="noise")


def own_values(text, frame):
    numbers = {float(found) for found in re.findall(r"\d+\.\d+", text)}
    return numbers & {*frame["salary"], *frame["risk"]}


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("reweighing", {}),
        ("disparate_impact_remover", {}),
        ("optimized_preprocessing", {}),
        ("guarded_threshold", {"score": {"column": "risk", "top": 0.3}, "intervene": ["post"]}),
        (
            "equalized_odds",
            {"score": {"column": "risk", "threshold": 0.5}, "intervene": ["post"], **SEPARATION},
        ),
    ],
)
def test_a_model_and_its_report(method, options):
    frame = people()
    result = fairaudit.mitigate(frame, spec(True, methods=[method], **options), out="m")
    assert result.chosen == method
    text = Path("m/model.json").read_text() + result.to_json()
    assert "qworp" not in text.lower()
    assert not own_values(text, frame)
    assert len(result.model.predict(frame[::50])) == 20


@pytest.mark.parametrize("model", ["boosting", "forest"])
def test_no_tree_splits_on_a_persons_value(model):
    frame = people()[["group", "salary", "label"]]
    fairaudit.mitigate(frame, spec(True, model=model, methods=["reject_option"]), out="m")
    decider = json.loads(Path("m/model.json").read_text())["model"]["decider"]
    [coding] = decider["layout"]["codings"]
    standard = ((frame["salary"] - coding["mean"]) / coding["scale"]).astype(np.float32)
    splits = {
        threshold
        for tree in decider["scorer"]["trees"]
        for feature, threshold, left in zip(
            *map(tree.get, ("feature", "threshold", "left")), strict=True
        )
        if feature == 0 and left >= 0
    }
    assert splits
    assert not splits & set(standard.astype(float))


@pytest.mark.parametrize("estimator", [KNeighborsClassifier(algorithm="brute"), SVC()])
def test_an_estimator_that_keeps_rows_is_not_saved(estimator):
    with pytest.raises(fairaudit.InputError, match="in memory"):
        fairaudit.mitigate(
            applicants(200), spec(methods=["massaging"]), estimator=estimator, out="m"
        )
    assert not Path("m/model.json").exists()


@pytest.mark.parametrize(
    "score", [{"column": "risk", "threshold": 0.5}, {"column": "salary", "threshold": 60_000}]
)
def test_an_audit_of_scores(score):
    frame = people()
    frame.loc[0, "group"] = "alone"
    report = fairaudit.measure(frame, spec(score=score | {"higher_is": "favorable"}))
    assert not own_values(report.to_json() + report.to_markdown(every=True), frame)
    bins = report.audits[0].score_bins
    assert all(any(low <= own <= high for low, high in bins) for own in frame[score["column"]])


def test_an_explanation():
    frame = applicants(4000, gap=0).assign(
        **people()[["desk", "who"]].iloc[np.arange(4000) % ROWS].reset_index(drop=True)
    )
    frame["salary"] = frame["risk"] = np.round(np.exp(11 + frame.pop("noise") / 2), 3)
    frame.loc[(frame["group"] == "B") & (frame["salary"] > 80_000), "label"] = 0
    frame.loc[(frame["group"] == "B") & (frame["desk"] == "Maria Qworp"), "label"] = 0
    result = fairaudit.explain(frame.drop(columns="risk"), spec())
    assert any("salary" in own.conditions for own in result.subgroups)
    assert "qworp" not in result.to_json().lower()
    assert not own_values(result.to_json(), frame)


@pytest.mark.parametrize(
    ("name", "levels", "expected"),
    [
        ("loan_officer", [f"x{n}" for n in range(13)], True),
        ("ManagerName", ["x", "y"], True),
        ("a", ["smith, john", "lee, anna", "diaz, luis", "x"], True),
        ("a", ["a@x.org", "b@x.org", "c@x.org"], True),
        ("customer", ["new", "returning"], False),
        ("state_name", [f"x{n}" for n in range(50)], False),
        ("city", ["san jose", "st paul", "san antonio", *"bcdefghijklmnopq"], False),
    ],
)
def test_which_columns_name_people(name, levels, expected):
    assert names_people(name, levels) is expected


def test_rounding_and_blurring():
    assert rounded_outward(0.0312, 0.2899) == (0.031, 0.29)
    assert rounded_outward(-1234, 987_654) == (-1300, 990_000)
    assert rounded_outward(1e9 + 12.5, 1e9 + 77.5) == (1e9 + 10, 1e9 + 80)
    assert roundest_above(53_190.5, 53_211.37) == 53_200
    assert blurred(np.array([0.0] * 5 + [1, 2, 3, 4, 90])).tolist() == [0] * 5 + [20] * 5
    assert blurred(np.array([0.0] * 5 + [90])).tolist() == [0] * 6


STAFF = {
    "titles": ["Fr. Zielinski", "Hr. Oberhuber", "Hr. Yilmaz"],
    "surnames": ["Achterberg", "Okonkwo", "Wojciechowski"],
    "particles": ["de Vries", "van der Berg", "Al-Rashid"],
    "cyrillic": ["Иванова", "Кузнецов", "Смирнов"],
    "japanese": ["佐藤", "田中", "鈴木"],
}


def with_staff(names, rows=900):
    """The last of the three refuses most of group B."""
    frame = applicants(rows, gap=0)[["group", "skill", "label"]]
    frame["Sachbearbeiter"] = np.resize(names, rows)
    frame.loc[(frame.index % 3 == 2) & (frame.group == "B") & (frame.skill < 1), "label"] = 0
    return frame


def named_in(names, *paths):
    """The names that the files hold, also within the archive of a Pipeline's steps."""
    stored = b"".join(Path(path).read_bytes() for path in paths)
    for packed in re.findall(rb'"(UEsD[^"]+)"', stored):
        archive = zipfile.ZipFile(io.BytesIO(b64decode(packed)))
        stored += b"".join(map(archive.read, archive.namelist()))
    text = stored.replace(b"\0", b"").decode(errors="ignore").casefold()
    return [name for name in names if name.split()[-1].casefold() in text]


@pytest.mark.parametrize("names", STAFF.values(), ids=STAFF)
def test_a_model_knows_names_without_holding_them(cli, names):
    frame = with_staff(names)
    plain_model("logistic", frame).save("m")
    assert not named_in(names, "m/model.json")
    rows = frame.iloc[[0] * 4].assign(Sachbearbeiter=[*names, f" {names[2].upper()}"])
    first, second, third, respelled = fairaudit.load("m").predict_proba(rows)[:, 1]
    assert min(first, second) > third == respelled
    refused = cli("export", "m", "--out", "m.onnx")
    assert (refused.code, "features.allow" in refused.err) == (2, True)


@pytest.mark.parametrize("method", ["reweighing", "optimized_preprocessing"])
def test_a_search_decides_alike_whether_or_not_it_may_spell_the_names(method):
    names = STAFF["titles"]
    frame, options = with_staff(names), spec(True, methods=[method])
    result = fairaudit.mitigate(frame, options, out="m")
    Path("report.html").write_text(result.to_html(), encoding="utf-8")
    assert result.chosen == method
    assert not named_in(names, "m/model.json", "m/report.json", "report.html")
    assert set(pd.read_csv(f"m/{method}.csv").Sachbearbeiter) == set(names)
    if method == "reweighing":  # The other draws lots, from the hashes.
        allowed = fairaudit.mitigate(frame, options | {"features": {"allow": ["Sachbearbeiter"]}})
        scores = fairaudit.load("m").predict_proba(frame)
        assert np.array_equal(scores, allowed.model.predict_proba(frame))


def test_many_logins_are_not_held_either():
    names = [f"{initial}kowalcz" for initial in "abcdefghijklmno"]
    plain_model("logistic", with_staff(names)).save("m")
    assert not named_in(names, "m/model.json")


@pytest.mark.parametrize(
    "words", [["all paid", "critical", "delayed"], ["Not set", "Own home", "Rented room"]]
)
def test_ordinary_words_can_be_exported(words):
    plain_model("logistic", with_staff(words)).export("m.onnx")


def test_allowed_values_can_be_exported():
    frame = with_staff(["Einkauf", "Lager", "Vertrieb"])
    plain_model("logistic", frame, features={"allow": ["Sachbearbeiter"]}).export("m.onnx")


def encoding(encoder, last):
    columns = make_column_transformer((encoder, ["Sachbearbeiter"]), remainder="passthrough")
    return make_pipeline(columns, last)


@pytest.mark.parametrize(
    "estimator",
    [
        encoding(OneHotEncoder(), LogisticRegression()),
        encoding(OrdinalEncoder(), RandomForestClassifier(5, random_state=0)),
        LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1),
    ],
)
def test_the_users_estimator_holds_no_names_and_scores_as_with_them(estimator):
    names = STAFF["surnames"]
    frame = with_staff(names).astype({"Sachbearbeiter": "category"})
    own_model(estimator, frame).save("m")
    assert not named_in(names, "m/model.json")
    X = frame[["skill", "Sachbearbeiter"]]
    expected = clone(estimator).fit(X, frame.label).predict_proba(X)
    assert fairaudit.load("m").predict_proba(frame) == pytest.approx(expected, abs=1e-6)


def test_a_column_of_people_that_a_pipeline_expects_does_not_hold_the_commonest():
    names = ["Anna Achterberg", "John Okonkwo", "Maria Virtanen"]
    own_model(encoding(OneHotEncoder(), LogisticRegression()), with_staff(names)).save("m")
    assert not named_in(names, "m/model.json")


@pytest.mark.parametrize(
    ("names", "outcome", "expected"),
    [
        (STAFF["titles"], {"label": "label"}, "value_3"),
        (STAFF["japanese"], {"label": "label"}, "value_3"),
        (STAFF["surnames"], {"amount": "salary"}, "value_3"),
        (["Anna Huber", "John Okonkwo", "Maria Virtanen"], {"amount": "salary"}, "names people"),
        (
            ["Anna Huber", "John Okonkwo", "Maria Virtanen"],
            {"amount": "salary", "controls": ["Sachbearbeiter"]},
            "value_3",
        ),
    ],
)
def test_an_explanation_points_to_a_name_without_quoting_it(names, outcome, expected):
    frame = with_staff(names, 1800)
    if "amount" in outcome:
        frame["salary"] = 50_000 + 9000 * frame.pop("label") + 500 * frame.skill
    keys = {"protected": ["group"]} | (spec() if "label" in outcome else outcome)
    result = fairaudit.explain(frame, keys)
    text = result.to_json() + result.to_html() + result.to_markdown() + str(result)
    Path("every format").write_text(text, encoding="utf-8")
    assert expected in text
    assert not named_in(names, "every format")
    allowed = fairaudit.explain(frame, keys | {"features": {"allow": ["Sachbearbeiter"]}})
    assert names[2] in allowed.to_markdown()


@pytest.mark.parametrize(
    ("step", "stored"),
    [
        (SimpleImputer(strategy="median"), "statistics_"),
        (SimpleImputer(strategy="most_frequent"), "statistics_"),
        (RobustScaler(), "center_"),
    ],
)
def test_a_pipelines_median_is_nobodys_number(step, stored):
    frame = applicants(601)[["group", "skill", "label"]]
    plain = make_pipeline(step, LogisticRegression()).fit(frame[["skill"]], frame.label)
    assert getattr(plain[0], stored)[0] in set(frame.skill)
    own_model(plain, frame).save("m")
    model = fairaudit.load("m")
    assert getattr(model.decider.scorer.steps.estimator[0], stored)[0] not in set(frame.skill)
    expected = plain.predict_proba(frame[["skill"]])
    assert model.predict_proba(frame) == pytest.approx(expected, abs=1e-3)
