"""`mitigate.model: lightgbm` and `xgboost`, and `mitigate.params`."""

import json
import random
import re
from hashlib import sha256
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost

import fairaudit
from fairaudit.models.boosters import fitted_booster, load_booster
from fairaudit.models.estimators import named_estimator

QUICK = {"methods": ["reweighing"], "repeats": 1}
SPEC = {"protected": {"group": {}}, "label": {"column": "hired", "favorable": [1]}}


def applicants(rows=600):
    rng = np.random.default_rng(0)
    group = rng.choice(["a", "b"], rows)
    skill = rng.normal(size=rows) + 0.3 * (group == "a")
    job = rng.choice(["clerk", "driver", "nurse"], rows)
    hired = (skill + (job == "nurse") + rng.normal(size=rows) > 0.5).astype(int)
    skill[::17] = np.nan
    return pd.DataFrame({"group": group, "skill": skill, "job": job, "hired": hired})


def mitigated(model, params, **keys):
    options = QUICK | {"model": model, "params": params}
    return fairaudit.mitigate(applicants(), SPEC | {"mitigate": options}, **keys)


def saved_text(folder="model"):
    stored = json.loads(Path(folder, "model.json").read_text())
    return stored["model"]["decider"]["scorer"]["native"]["model"]


@pytest.mark.parametrize("model", ["lightgbm", "xgboost"])
def test_a_booster_is_saved_as_its_library_reads_it(model):
    result = mitigated(model, {"n_estimators": "7", "eta": "0.3"}, out="model")
    if model == "lightgbm":
        native = lightgbm.Booster(model_str=saved_text())
        assert (native.num_trees(), native.params["learning_rate"]) == (7, 0.3)
    else:
        native = xgboost.Booster(model_file=bytearray(saved_text().encode()))
        assert native.num_boosted_rounds() == 7
    people = applicants()
    loaded = fairaudit.load("model").predict_proba(people)
    assert np.array_equal(loaded, result.model.predict_proba(people))
    assert np.corrcoef(loaded[:, 1], people.hired)[0, 1] > 0.4


@pytest.mark.parametrize(
    ("alias", "keyword"),
    [("eta", "learning_rate"), ("lambda_l2", "reg_lambda"), ("max_bins", "max_bin")],
)
def test_lightgbms_private_list_of_aliases_is_still_read(alias, keyword):
    """The pairs are from the page of parameters in LightGBM's manual."""
    assert named_estimator("lightgbm", {alias: 7}).get_params()[keyword] == 7


def test_params_reach_the_built_in_models():
    forest = mitigated("forest", {"n_estimators": 3, "max_leaf_nodes": None, "bootstrap": "false"})
    assert len(forest.model.decider.scorer.trees) == 3
    shrunk = mitigated(None, {"C": "1e-3"}).model.decider.scorer
    assert 0 < max(map(abs, shrunk.slopes)) < 0.2


@pytest.mark.parametrize(
    ("model", "params", "message"),
    [
        ("lightgbm", {"num_leafs": 15}, "no parameter 'num_leafs'"),
        ("xgboost", {"max_dept": 3}, "max_depth"),
        ("boosting", {"max_itr": 3}, "max_iter"),
        ("logistic", {"num_leaves": 3}, "logistic has no parameter"),
        ("lightgbm", {"eta": 0.1, "learning_rate": 0.2}, "two names"),
        ("lightgbm", {"num_leaves": "many"}, "num_leaves"),
        ("xgboost", {"max_depth": -4}, "max_depth"),
        ("forest", {"n_estimators": 0}, "n_estimators"),
    ],
)
def test_a_bad_parameter_is_refused(command, model, params, message):
    options = QUICK | {"model": model, "params": params}
    data = applicants().to_csv(index=False)
    outcome = command("mitigate", data, prediction=None, **SPEC, mitigate=options)
    assert outcome.code == 2
    assert message in " ".join(outcome.err.split())


def fitted(library):
    """A model with blanks and a category, its numbers, and its own probabilities."""
    people = applicants()
    X = people[["skill"]].assign(job=people.job.astype("category"))
    model = {
        "lightgbm": lightgbm.LGBMClassifier(
            n_estimators=4, num_leaves=5, verbosity=-1, min_data_per_group=5, n_jobs=1
        ),
        "xgboost": xgboost.XGBClassifier(n_estimators=4, max_depth=3, enable_categorical=True),
    }[library].fit(X, people.hired)
    matrix = np.column_stack([X.skill, X.job.cat.codes])
    return fitted_booster(model, matrix), matrix, model.predict_proba(X)[:, 1]


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_a_saved_booster_and_its_plain_trees_agree_with_the_library(library):
    native, matrix, expected = fitted(library)
    loaded = load_booster(native.saved())
    assert loaded.predict_matrix(matrix) == pytest.approx(expected, abs=1e-6)
    assert any(tree.left_levels for tree in loaded.trees().trees)
    assert loaded.trees().predict_matrix(matrix) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_a_saved_booster_holds_nobodys_number(library):
    native, matrix, _ = fitted(library)
    numbers = re.findall(r"-?\d+\.\d+(?:[eE][-+]?\d+)?", native.to_text())
    held = np.array(numbers, float).clip(-1e30, 1e30).astype(np.float32)
    assert len(held) > 50
    assert not np.isin(held, matrix[:, 0].astype(np.float32)).any()


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_damage_to_a_booster_never_ends_the_process(library):
    native, matrix, _ = fitted(library)
    text, rng, refused = native.to_text(), random.Random(0), 0
    numbers = list(re.finditer(r"-?\d[\d.]*", text))
    for _ in range(300):
        start, end = rng.choice(numbers).span()
        end += rng.choice([0, 0, 0, 1, 40])
        other = rng.choice(["", "-1", "0", "1", "7", "-99", "2000000000", "x"])
        try:
            damaged = load_booster({"library": library, "model": text[:start] + other + text[end:]})
            damaged.predict_matrix(matrix)
        except (ValueError, LookupError, TypeError, ArithmeticError):
            refused += 1
    assert refused > 50


def test_a_negative_size_in_an_xgboost_model_is_refused():
    text = fitted("xgboost")[0].to_text().replace('leaf_vector":"1"', 'leaf_vector":"-99"', 1)
    with pytest.raises(ValueError, match="tree"):
        load_booster({"library": "xgboost", "model": text})


def test_a_damaged_booster_is_one_clear_message(cli):
    mitigated("lightgbm", {"n_estimators": 3}, out="model")
    body = Path("model/model.json").read_text().partition(',"model":')[2].rstrip()[:-1]
    body = body.replace("left_child=", "left_child=99 ", 1)
    digest = sha256(body.encode()).hexdigest()
    Path("model/model.json").write_text(
        f'{{"format_version":2,"sha256":"{digest}","model":{body}}}'
    )
    applicants().to_csv("new.csv", index=False)
    outcome = cli("apply", "model", "new.csv", "--out", "decided.csv")
    assert outcome.code == 2
    assert "damaged" in outcome.err
