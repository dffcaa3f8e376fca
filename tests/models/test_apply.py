"""A saved model on new data."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.naive_bayes import GaussianNB

import fairaudit
from fairaudit.models.learners import Learner
from fairaudit.models.trees import Tree
from tests.applicants import applicants, spec, tuner


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder, frame = tmp_path_factory.mktemp("models"), applicants(1500)
    fairaudit.mitigate(frame, spec(methods=["reductions"]), out=folder / "lottery")
    fairaudit.mitigate(frame, spec(True, methods=["guarded_threshold"]), out=folder / "aware")
    return folder


@pytest.fixture
def apply(cli, models):
    def invoke(data, model="lottery", out="out.csv"):
        Path("new.csv").write_bytes(
            data if isinstance(data, bytes) else data.to_csv(index=False).encode()
        )
        return cli("apply", models / model, "new.csv", "--out", out, "--force")

    return invoke


def test_each_person_gets_the_same_lot_in_any_order_and_form(apply, models):
    new = applicants(3000, seed=1).drop(columns=["group", "label"])
    assert apply(new).code == 0
    first, written = pd.read_csv("out.csv"), Path("out.csv").read_bytes()
    apply(new)
    assert Path("out.csv").read_bytes() == written
    by_lot = first[first["fair_score"].between(0.01, 0.99)]
    assert by_lot["fair_decision"].mean() == pytest.approx(by_lot["fair_score"].mean(), abs=0.15)
    shuffled = new.sample(frac=0.5, random_state=0)
    apply(shuffled.iloc[:, ::-1].rename(columns=str.upper), out="out.parquet")
    expected = first["fair_decision"][shuffled.index].tolist()
    assert pd.read_parquet("out.parquet")["fair_decision"].tolist() == expected
    model = fairaudit.load(models / "lottery")
    assert model.predict(shuffled).tolist() == expected
    assert model.predict_proba(new)[:, 1] == pytest.approx(first["fair_score"])


def test_every_row_column_and_cell_is_kept(apply):
    rows = [
        ";x;x;skill;tenure;noise;area",
        '007;"a;b";Zoë;1,50;0;0;area 0',
        ";;;;;;",
        '1;"""";a=1;;-2;0;elsewhere',
    ]
    result = apply("\r\n".join(rows).encode("cp1252"))
    lines = Path("out.csv").read_text(encoding="utf-8").splitlines()
    assert [line.rsplit(";", 2)[0] for line in lines] == rows
    assert [line.split(";")[-2] for line in lines[:3]] == ["fair_decision", "1", ""]
    assert "3 rows" in result.err


def test_batches_keep_their_order(cli, models):
    new = applicants(400_000, seed=2).assign(place=range(400_000))
    new.to_parquet("new.parquet", row_group_size=50_000)
    assert cli("apply", models / "aware", "new.parquet", "--out", "out.csv").code == 0
    out = pd.read_csv("out.csv")
    assert (out["place"] == new["place"]).all()
    assert (out["fair_decision"][-50:] == fairaudit.load(models / "aware").predict(new[-50:])).all()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda new: new.assign(group=["A"] * 99 + ["C"]), "holds 'C'"),
        (lambda new: new.drop(columns="group"), "needs 'group'"),
        (lambda new: new.drop(columns="skill"), "needs 'skill'"),
        (lambda new: new.assign(skill=[1] * 99 + ["high"]), "row 100, column 'skill'"),
        (lambda new: new.assign(skill=new["skill"] * 1000), "Check its unit"),
        (lambda new: new.assign(fair_score=1), "already has"),
        (lambda new: new[:0], "no rows"),
    ],
)
def test_unusable_data_keeps_the_previous_output(apply, change, cause):
    Path("out.csv").write_text("previous")
    result = apply(change(applicants(100)), "aware")
    assert (result.code, Path("out.csv").read_text()) == (2, "previous")
    assert cause in result.err


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda new: new.assign(area=["north", "south"] * 50), "Code it as it was"),
        (lambda new: new.replace("area 1", "zone 1"), "Code it as it was"),
        (lambda new: new.assign(skill=new["skill"] / 1e6), "Check its unit"),
    ],
)
def test_a_column_that_is_unlike_training_as_a_whole_fails_the_run(apply, change, cause):
    result = apply(change(applicants(100)), "aware")
    assert (result.code, cause in result.err) == (1, True)


def test_a_late_unseen_group_leaves_no_partial_output(apply):
    new = pd.concat([applicants(100)] * 2000).assign(group=["A"] * 199_999 + ["C"])
    result = apply(new, "aware")
    assert (result.code, [path.name for path in Path().iterdir()]) == (2, ["new.csv"])
    assert "holds 'C'" in result.err


def test_a_late_change_of_encoding_loses_and_repeats_no_row(apply):
    new = pd.concat([applicants(100)] * 3000).assign(
        place=range(300_000), note=["x"] * 299_999 + ["Zoë"]
    )
    assert apply(new.to_csv(index=False).encode("cp1252")).code == 0
    assert pd.read_csv("out.csv")[["place", "note"]].equals(
        new[["place", "note"]].reset_index(drop=True)
    )


def test_inputs_are_never_overwritten(apply):
    assert "is an input" in apply(applicants(20), out="new.csv").err


def test_numeric_groups_keep_their_cut():
    frame = applicants(2000)
    frame["group"] = np.where(frame["group"] == "A", 30, 20) + frame.index % 3
    options = spec(True, protected={"group": {"privileged": "> 25"}}, methods=["reject_option"])
    person = frame.iloc[[0] * 4].assign(group=[20, 25, 25.5, 31])
    score = fairaudit.mitigate(frame, options).model.predict_proba(person)[:, 1]
    assert score[0] == score[1] != score[2] == score[3]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:-40], "damaged"),
        (lambda text: text.replace('"passed":', '"passed": '), "checksum"),
        (lambda text: text.replace('"format_version":3', '"format_version":4'), "Upgrade"),
        (lambda text: "[" * 100_000, "damaged"),
    ],
)
def test_a_damaged_or_newer_model_is_a_clear_error(models, damage, cause):
    Path("model.json").write_text(damage((models / "aware/model.json").read_text()))
    with pytest.raises(fairaudit.InputError, match=cause):
        fairaudit.load(".")


@pytest.mark.parametrize("estimator", [HistGradientBoostingClassifier, RandomForestClassifier])
def test_plain_trees_predict_as_scikit_learns(estimator):
    frame = applicants(500)
    frame.loc[::9, "skill"] = None
    training = tuner(frame).training
    X = training.encoded.X
    ours = Learner(estimator(random_state=0)).fit(X, training.label, training.weight)
    theirs = estimator(random_state=0).fit(X.compact, training.label)
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X.compact)[:, 1])


def test_boosting_under_weights_learns_the_weighted_rate():
    training = tuner(applicants(6000)).training
    weight = 1 + 3 * training.label
    probabilities = (
        Learner.named("boosting", 0)
        .fit(training.encoded.X, training.label, weight)
        .predict_proba(training.encoded.X)
    )
    assert np.average(probabilities, weights=weight) == pytest.approx(
        np.average(training.label, weights=weight), abs=0.01
    )
    assert np.corrcoef(probabilities, training.estimates.score)[0, 1] > 0.85


def test_a_tree_cannot_loop_or_leave_its_nodes():
    for child in (0, 3, -2):
        with pytest.raises(ValueError, match="lead nowhere"):
            Tree([0, 0, 0], [0.0] * 3, [child, -1, -1], [2, -1, -1], [0.0] * 3)


def test_another_estimator_is_saved_without_pickle():
    frame = applicants(500)
    result = fairaudit.mitigate(frame, spec(methods=["massaging"]), estimator=GaussianNB(), out="m")
    assert (
        json.loads(Path("m/model.json").read_text())["model"]["decider"]["scorer"]["type"]
        == "skops"
    )
    assert (fairaudit.load("m").predict_proba(frame) == result.model.predict_proba(frame)).all()


def test_a_model_keeps_the_decimal_mark_and_the_values_that_mean_unknown():
    frame = applicants(800)
    frame["skill"] = [f"{value:,.0f}".replace(",", ".") for value in 50_000 + 9000 * frame["skill"]]
    frame["group"] = np.where(frame.index % 9, np.where(frame["group"] == "A", "50", "30"), "999")
    frame.loc[0, "group"] = "Declined"
    frame.to_csv("data.csv", index=False)
    protected = {"group": {"bins": [40], "unknown": ["999", "Declined"]}}
    options = spec(True, protected=protected, methods=["reject_option"]) | {"decimal": ","}
    model = fairaudit.mitigate("data.csv", options).model
    assert (model.predict("data.csv") == frame["label"]).mean() > 0.65
    score = model.predict_proba(frame.iloc[[1] * 4].assign(group=["999", None, "Declined", "50"]))
    assert score[0, 1] == score[1, 1] == score[2, 1] != score[3, 1]


def test_people_narrowed_out_of_one_attribute_can_still_be_decided():
    frame = applicants(900, "ABC").assign(sex=["F", "M"] * 450)
    protected = {"group": {"privileged": ["A"], "unprivileged": ["B"]}, "sex": {}}
    model = fairaudit.mitigate(frame, spec(True, protected=protected, methods=["massaging"])).model
    assert (model.predict(frame) == frame["label"]).mean() > 0.65


def test_our_own_decisions_are_audited_the_right_way_round(apply, cli):
    apply(applicants(2000, seed=3).assign(hired=0).rename(columns={"label": "failed"}))
    rates = pd.read_csv("out.csv").groupby("group")[["fair_decision", "failed"]].mean()
    Path("spec.yaml").write_text("{protected: group, label: {column: failed, favorable: 0}}")
    ours = ["-c", "spec.yaml", "--prediction", "fair_decision"]
    for flags in (
        [],
        [*ours, "--favorable", "1"],
        [*ours, "--label", "failed", "--favorable", "0"],
    ):
        audits = json.loads(cli("measure", "out.csv", *flags, "--json", "-").out)["audits"]
        assert audits[0]["groups"][0]["rate"] == pytest.approx(rates["fair_decision"]["A"])
        assert not flags or audits[1]["groups"][0]["rate"] == pytest.approx(
            1 - rates["failed"]["A"]
        )
    assert (
        len(
            json.loads(cli("measure", "out.csv", *ours, "--label", "", "--json", "-").out)["audits"]
        )
        == 1
    )


def test_a_formatted_number_early_in_a_file_of_many_batches(cli):
    frame = applicants(1000)
    fairaudit.mitigate(frame, spec(methods=["massaging"]), out="model")
    rows = frame.astype({"noise": object})
    rows.loc[0, "noise"] = "$1.50"
    text = rows.to_csv(index=False)
    Path("large.csv").write_text(text + text.partition("\n")[2] * 400)
    assert cli("apply", "model", "large.csv", "--out", "out.parquet").code == 0
    decided = pd.read_parquet("out.parquet")["fair_decision"]
    frame.loc[0, "noise"] = 1.5
    assert decided.tolist() == fairaudit.load("model").predict(frame).tolist() * 401
