"""onnxruntime gives the exported model's decisions exactly as fairaudit does."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from msgspec import structs

import fairaudit
from fairaudit.mitigators.registry import MITIGATORS
from fairaudit.mitigators.training import Training
from fairaudit.models.serving.saved import Model
from fairaudit.models.trees import LEAF
from fairaudit.people.capacity import Cutoff
from tests.applicants import SEPARATION, applicants, spec, tuner
from tests.exported import assert_same, served
from tests.guides import blocks
from tests.shipping import KINDS, PEOPLE, plain_model, with_cutoff
from tests.tables import ROOT


@pytest.mark.parametrize("kind", KINDS)
def test_missing_values_and_new_categories(kind):
    frame = PEOPLE.copy()
    frame.loc[::5, "skill"] = np.nan  # It was never missing in training.
    frame.loc[::17, "noise"] = np.inf
    frame.loc[::11, "area"] = "elsewhere"
    frame.loc[::6, "area"] = "  AREA   1 "
    assert 0.2 < assert_same(plain_model(kind), frame).mean() < 0.8


@pytest.mark.parametrize("kind", KINDS[1:])
def test_values_on_and_beside_each_split(kind):
    model = plain_model(kind)
    scorer, skill = model.decider.scorer, model.decider.layout.codings[0]
    trees = scorer.native.trees() if hasattr(scorer, "native") else scorer
    splits = np.array(
        [
            threshold
            for tree in trees.trees
            for feature, threshold, left in zip(
                tree.feature, tree.threshold, tree.left, strict=True
            )
            if feature == 0 and left != LEAF
        ]
    )
    on = splits * skill.scale + skill.mean
    values = np.concatenate([on * (1 + step) for step in (-1e-7, -3e-8, 0, 3e-8, 1e-7)])
    assert_same(
        model, PEOPLE.sample(len(values), replace=True, random_state=0).assign(skill=values)
    )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("tied_share", [0, 1])
def test_a_score_exactly_on_the_cutoff(kind, tied_share):
    frame = PEOPLE.head(5)
    for row, score in enumerate(plain_model(kind).predict_proba(frame)[:, 1]):
        model = with_cutoff(plain_model(kind), Cutoff(float(score), tied_share))
        assert served(model, frame)[0][row] == tied_share


def test_every_spelling_that_apply_reads():
    levels = ["Straße", "José", "yes", "no", "1.5", "007", "a.b (c)", "-x", "it's", "ΟΔΟΣ", "none"]
    typed = [
        *("STRASSE", "straße.", "JOSE\u0301", "\ufeffjosé\xa0", "TRUE", "1.0", "N", "-0", "1,50"),
        *("+7.", "7.1", "A.B  (C)", "aXb (c)", "'-X", "IT\u2019S", "οδος", "None", "N/A", "?", ""),
        *("Unknown", "gone", "\uff59\uff45\uff53", "yes\n", "jose", "15"),
        *("\uff17", "\uff11\uff0e\uff15", "\uff0b\uff11", "'+7", "1x5"),
    ]
    frame = applicants(1200).assign(kind=np.resize([*levels, None], 1200))
    model = plain_model("logistic", frame, unknown={"kind": ["gone"], "noise": [99]})
    new = frame.head(len(levels) + len(typed)).assign(kind=levels + typed)
    new.loc[::3, "noise"] = 99
    assert_same(model, new)


@pytest.mark.parametrize(
    ("method", "fairness", "aware"),
    [
        ("guarded_threshold", "independence", False),
        ("guarded_threshold", "separation", False),
        ("fair_score_transformer_post", "independence", False),
        ("reject_option", "independence", True),
    ],
)
def test_scores_shifted_by_group(method, fairness, aware):
    frame = applicants(600, "ABC")
    tuning = tuner(frame, aware, **(SEPARATION if fairness == "separation" else {}))
    training = tuning.training
    adjusting = Training(tuning.people, training.settings, tuning.estimates, tuning.constraints)
    fitted = MITIGATORS[method](adjusting, fairness)(0.7)
    inputs = tuning.plan.data.inputs
    inputs = inputs if aware else structs.replace(inputs, attributes=[])
    model = Model(method, True, inputs, training.decider(fitted, Cutoff()))
    frame.loc[::10, "group"] = ["b ", "Prefer not to say", None] * 20
    assert_same(model, frame)


def test_an_adjusted_score_with_age_bands():
    frame = applicants(600)
    frame["age"] = np.where(frame["group"] == "A", 30, 50) + np.arange(600) % 11
    frame["risk"] = frame["skill"] + frame["tenure"]
    keys = spec(
        True,
        protected={"age": {"bins": [40]}},
        score={"column": "risk", "threshold": 0, "higher_is": "favorable"},
        intervene=["post"],
        methods=["reject_option"],
    )
    model = fairaudit.mitigate(frame, keys).model
    assert_same(model, frame)
    assert served(model, frame.assign(risk=np.nan))[0].tolist() == [-1] * 600


def test_a_row_that_apply_leaves_blank_gets_no_decision():
    empty = PEOPLE.head(1).assign(skill=np.nan, tenure=np.nan, noise=np.nan, area="")
    decision, score = served(plain_model("logistic"), empty)
    assert decision.tolist() == [-1]
    assert np.isnan(score).all()


def test_a_model_that_draws_lots_is_refused(cli):
    with_cutoff(plain_model("logistic"), Cutoff(0.5, 0.5)).save("m")
    result = cli("export", "m", "--out", "model.onnx")
    assert result.code == 2
    assert "random draw" in result.err
    assert not Path("model.onnx").exists()


def test_export_replaces_only_an_earlier_export(cli):
    plain_model("logistic").save("m")
    Path("mine.onnx").write_text("mine")
    paths = ["a.onnx", "a.onnx", "mine.onnx", "m/model.json"]
    assert [cli("export", "m", "--out", path).code for path in paths] == [0, 0, 2, 2]


def test_the_documented_example_needs_no_fairaudit(cli):
    shutil.copytree(ROOT / "sample_data", "sample_data")
    data = Path("sample_data/german_credit.csv")
    keys = {"protected": {"age": {"privileged": "> 25"}}}
    keys["label"] = {"column": "credit", "favorable": ["good"]}
    plain_model("lightgbm", data, **keys).save("model")
    assert cli("export", "model", "--out", "model.onnx").code == 0
    assert cli("apply", "model", data, "--out", "decided.csv").code == 0
    barred = "import sys; sys.modules.update(dict.fromkeys(['fairaudit', 'lightgbm', 'onnx']))"
    script = f"{barred}\n{blocks('mitigation.md', 'python')[0]}\nnp.save('served.npy', decision)"
    subprocess.run([sys.executable, "-c", script], check=True)
    assert np.load("served.npy").tolist() == pd.read_csv("decided.csv")["fair_decision"].tolist()
