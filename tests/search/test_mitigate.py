"""Mitigation as a whole: what is tried, what is chosen, and what is said about it."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import fairaudit
from fairaudit.decision.tables import TABLE_10_2
from fairaudit.search.splits import held_out
from tests.applicants import SEPARATION, SUFFICIENCY, applicants, ratio, spec, tuner
from tests.tables import ROOT

EVERY = [row.name for row in TABLE_10_2]
GUARDED = ["guarded_threshold"]


@pytest.fixture
def mitigate(command):
    def invoke(frame, *flags, **options):
        keys = {"prediction": None} | spec(**options)
        return command("mitigate", frame.to_csv(index=False), *flags, **keys)

    return invoke


def candidate(result, name):
    return {one["name"]: one for one in result.report["candidates"]}[name]


def test_the_default_run_delivers_a_blind_model_that_passes_on_new_people(mitigate):
    result = mitigate(applicants(), "--out", "model", repeats=3)
    report, new = result.report, applicants(50_000, seed=1)
    assert (result.code, report["refitted"], report["rows"]["used"]) == (0, True, 3000)
    assert (report["training_rows"], report["held_out_rows"]) == (2100, 900)
    methods = [one["method"] for one in report["candidates"]]
    assert list(dict.fromkeys(methods)) == [
        None,
        *(m["name"] for m in report["decision"]["mitigators"] if m["eligible"]),
    ]
    assert not candidate(result, "baseline")["held_out"]["passed"]
    assert sum(one["repeats"] is not None for one in report["candidates"]) == 2
    safe = [
        one
        for one in report["candidates"]
        if one["margin"] != "none" and not {"lots", "infers_groups"} & {*one["marks"]}
    ]
    assert report["chosen"] == max(safe, key=lambda one: one["tuning"]["accuracy"])["name"]
    decisions = fairaudit.load("model").predict(new.drop(columns=["group", "label"]))
    assert 0.8 < ratio(new["group"], decisions) < 0.97
    assert max(map(len, result.out.splitlines())) <= 80
    assert "Caution" not in result.out


def test_every_mitigator_runs_on_awkward_data_and_survives_saving():
    frame = applicants(1200, "ABC", gap=0.5)
    frame["w"] = np.random.default_rng(0).uniform(0.5, 2, len(frame))
    frame.loc[::7, "tenure"] = frame.loc[::11, "area"] = frame.loc[::50, "group"] = None
    result = fairaudit.mitigate(frame, spec(True, methods=EVERY, weight="w"), out="model")
    assert {one.name for one in result.candidates} >= {"baseline", *EVERY}
    assert not any(one.reason for one in result.candidates)
    assert (fairaudit.load("model").predict(frame) == result.model.predict(frame)).all()
    assert "42 U.S.C. 2000e-2(l)" in " ".join(result.summary)


def test_held_out_rows_have_no_part_in_fitting_tuning_or_choosing():
    frame = applicants(1000)
    held = held_out(tuner(frame).people, 0.3, 0)
    changed = frame.assign(skill=np.where(held, -frame["skill"], frame["skill"]))
    first, second = (fairaudit.mitigate(f, spec(refit=False)) for f in (frame, changed))
    assert first.model.decider == second.model.decider
    assert [one.tuning for one in first.candidates] == [one.tuning for one in second.candidates]
    decisions = first.model.predict(frame[held])
    figures = first.candidate(first.chosen).held_out
    assert figures.accuracy == pytest.approx((decisions == frame["label"][held]).mean())
    assert figures.impact_ratio == pytest.approx(ratio(frame["group"][held], decisions))
    assert second.candidate(second.chosen).held_out.accuracy < 0.5


def test_roles_identifiers_and_excluded_columns_are_never_features():
    frame = applicants(400).sort_values("label", ignore_index=True)
    leaks = dict.fromkeys(["s", "hired", "secret", "truth", "fair_decision"], frame["label"])
    ids = {
        "number": range(400),
        "person_id": frame.index // 2,
        "code": [f"x{i}" for i in range(400)],
    }
    frame = frame.assign(**leaks, **ids, w=1 + frame["label"], fnlwgt=frame["label"])
    roles = {"score": "s", "prediction": "hired", "weight": "w", "construct": "truth"}
    keys = spec(**roles, features={"exclude": ["secret"]}, methods=GUARDED, max_loss=0.5)
    result = fairaudit.mitigate(frame, keys | {"person": "none"})
    assert result.features == result.model.columns == ["skill", "tenure", "noise", "area"]
    with pytest.raises(fairaudit.InputError, match="'group'"):
        fairaudit.mitigate(
            frame, spec(features={"include": ["skill", "group"]}) | {"person": "none"}
        )


def test_naming_an_aware_method_is_no_opt_in(mitigate):
    result = mitigate(applicants(200), methods=["reject_option"])
    assert result.code == 2
    assert "protected_in_deployment is false" in result.err


def test_the_same_seed_gives_the_same_bytes(mitigate):
    def files(folder, seed):
        mitigate(applicants(500), "--out", folder, seed=seed, repeats=2)
        return {path.name: path.read_bytes() for path in Path(folder).iterdir()}

    first = files("one", 3)
    assert first == files("two", 3)
    assert first["report.json"] != files("three", 4)["report.json"]


def test_a_baseline_that_passes_is_kept(mitigate):
    result = mitigate(applicants(4000, gap=0))
    assert (result.code, result.report["chosen"]) == (0, "baseline")
    assert "no mitigation is needed" in result.text


def test_when_nothing_passes_the_rule_and_group_that_bind_are_named(mitigate, cli):
    result = mitigate(applicants(gap=2), "--out", "model", methods=["reweighing"])
    assert (result.code, result.report["chosen"]) == (1, "reweighing")
    first = result.report["binding"][0]
    assert (first["rule"], first["group"], first["reference"]) == ("four_fifths", "B", "A")
    assert "beyond the four-fifths bound" in result.text
    assert "did not pass" in cli("apply", "model", "data.csv", "--out", "new.csv").err


def test_conflicting_rules_serve_the_worldview_and_say_how_to_accept(mitigate):
    frame = applicants(12_000, gap=1.5)
    options = {**SUFFICIENCY, "aware": True, "methods": GUARDED, "capacity": "free"}
    name = "average_absolute_predictive_value_difference"
    result = mitigate(frame, **options, gate={"rules": {"four_fifths": 0.9, name: 0.1}})
    assert result.code == 1
    for_errors, for_rates, for_both = (one["held_out"] for one in result.report["by_rule"])
    assert (
        for_errors["absolute_metric"] < for_both["absolute_metric"] < for_rates["absolute_metric"]
    )
    assert for_errors["impact_ratio"] < for_both["impact_ratio"] < for_rates["impact_ratio"]
    line = next(s for s in result.report["summary"] if "gate.rules" in s).partition("gate.rules: ")[
        2
    ]
    assert mitigate(frame, **options, gate={"rules": yaml.safe_load(line)}).code == 0


def test_a_near_constant_model_never_wins(mitigate):
    frame = applicants(500).assign(same=1)[["group", "same", "label"]]
    result = mitigate(frame, "--out", "model", methods=["reweighing"], capacity=None)
    assert (result.code, result.report["chosen"]) == (1, None)
    assert not Path("model/model.json").exists()


def test_a_rare_label_gets_a_capacity_in_place_of_an_empty_selection():
    frame = applicants(6000)
    frame["label"] &= np.random.default_rng(5).random(6000) < 0.2
    result = fairaudit.mitigate(frame, spec(methods=GUARDED))
    assert result.model.predict(frame).mean() == pytest.approx(frame["label"].mean(), abs=0.02)
    assert "nearly everyone the same decision" in " ".join(result.notes)


def test_one_failing_candidate_is_a_row_with_its_reason(mitigate):
    frame = applicants(400)
    frame.loc[frame["group"] == "B", "label"] = 0
    result = mitigate(frame, aware=True, methods=["reweighing", "reject_option"])
    assert "only one label" in candidate(result, "reweighing")["reason"]
    assert candidate(result, "reject_option")["held_out"]
    assert "Not run reweighing" in result.text


def test_fairest_chooses_the_best_metric():
    result = fairaudit.mitigate(
        applicants(), spec(select="fairest", allow=["inference", "lottery"])
    )
    passing = [one for one in result.candidates if one.tuning.passed]
    assert result.chosen == min(passing, key=lambda one: abs(one.tuning.metric)).name
    assert abs(result.candidate(result.chosen).tuning.metric) < 0.01


@pytest.mark.parametrize("aware", [False, True])
def test_guarded_threshold_serves_several_attributes_within_a_capacity(aware):
    def people(rows, seed):
        other = applicants(rows, "FM", seed + 10)
        frame = applicants(rows, "ABC", seed).assign(sex=other["group"], hours=other["tenure"])
        return frame.assign(label=frame["label"] & (other["tenure"] > -1.5))

    options = spec(aware, protected=["group", "sex"], methods=GUARDED, capacity=0.4)
    result, new = fairaudit.mitigate(people(12_000, 0), options), people(50_000, 1)
    decisions = result.model.predict(new)
    assert result.candidate("baseline").held_out.impact_ratio < 0.7
    assert min(ratio(new[name], decisions) for name in ("group", "sex")) > 0.8
    assert decisions.mean() == pytest.approx(0.4, abs=0.02)


@pytest.mark.parametrize(("view", "gap"), [(SEPARATION, 1), (SUFFICIENCY, 1.5)])
def test_guarded_threshold_serves_error_rates(view, gap):
    name = "odds" if view is SEPARATION else "predictive_value"
    rules = {"gate": {"rules": {f"average_absolute_{name}_difference": 0.08}}}
    result = fairaudit.mitigate(
        applicants(12_000, gap=gap), spec(True, **view, **rules, methods=GUARDED)
    )
    new = applicants(50_000, seed=1, gap=gap)
    audit = spec(**view, **rules, prediction="hired")
    assert not result.candidate("baseline").tuning.passed
    assert fairaudit.measure(new.assign(hired=result.model.predict(new)), audit).gate.passed


def test_an_index_can_be_the_rule():
    options = spec(methods=GUARDED, gate={"rules": {"mutual_information": 0.005}})
    result = fairaudit.mitigate(applicants(), options)
    assert (result.candidate("baseline").tuning.passed, result.gate.passed) == (False, True)


def vendor(rows, seed):
    frame = applicants(rows, seed=seed)
    points = (600 + 60 * frame["skill"] + 30 * frame["tenure"]).round()
    return frame.assign(points=points, risk=1000 - points).drop(columns="label")


@pytest.mark.parametrize("aware", [False, True])
@pytest.mark.parametrize(
    "score",
    [
        {"column": "points", "threshold": 580, "higher_is": "favorable"},
        {"column": "risk", "threshold": 421, "higher_is": "unfavorable"},
    ],
)
def test_a_vendors_scores_need_no_labels(aware, score):
    frame, new = vendor(5000, 0), vendor(30_000, 1)
    features = {"include": ["tenure", "area"]}
    options = spec(aware, label=None, score=score, features=features, allow=["inference"])
    result = fairaudit.mitigate(frame, options)
    held = held_out(
        tuner(frame.assign(label=frame.index % 2), label=None, score=score).people, 0.3, 0
    )
    baseline = result.candidate("baseline").held_out
    assert baseline.selection_rate == pytest.approx((frame["points"][held] >= 580).mean())
    assert (baseline.accuracy, baseline.passed, result.gate.passed) == (None, False, True)
    decisions = result.model.predict(new)
    assert ratio(new["group"], decisions) > 0.8
    assert (decisions == (new["points"] >= 580)).mean() > 0.85


def test_a_vendors_decisions_are_mended_by_lot():
    frame = vendor(6000, 0).assign(applicant_id=range(6000))
    frame = frame.assign(hired=np.where(frame["points"] > 580, "Yes", "No"))[
        ["applicant_id", "group", "hired"]
    ]
    result = fairaudit.mitigate(frame, spec(True, label=None, prediction="hired"))
    assert (result.chosen, result.model.columns) == (
        "equalized_odds",
        ["applicant_id", "group", "hired"],
    )
    assert ratio(frame["group"], result.model.predict(frame)) > 0.8


def test_training_rows_may_lack_the_attribute(mitigate):
    frame = applicants(4000)
    frame["label"] = np.where(
        (frame["area"] == "area 1") & (frame["tenure"] < -2), 1 - frame["label"], frame["label"]
    )
    frame[:800].to_csv("sample.csv", index=False)
    result = mitigate(frame.drop(columns="group"), audit_data="sample.csv")
    losses = {one["name"]: one["tuning"]["worst_group_loss"] for one in result.report["candidates"]}
    assert list(losses) == ["baseline", "dro", "adversarial_reweighting"]
    assert result.report["chosen"] == min(losses, key=losses.get)
    assert result.report["rows"] == {
        "read": 4000,
        "used": 3200,
        "left_out": {"also in the audit sample": 800},
    }
    assert "mitigate.audit_data" in mitigate(frame.drop(columns="group")).err


@pytest.mark.parametrize("model", ["boosting", "forest"])
def test_tree_models_learn_what_a_line_cannot(model):
    def people(rows, seed):
        frame = applicants(rows, seed=seed)
        return frame.assign(label=(frame["skill"].abs() + 0.3 * frame["tenure"] > 0.4) * 1)

    keys = spec(True, model=model, methods=GUARDED, refit=False, allow=["reversal"])
    fairaudit.mitigate(people(1500, 0), keys, out="model")
    new = people(10_000, 1)
    decisions = fairaudit.load("model").predict(new)
    assert (decisions == new["label"]).mean() > 0.8
    assert ratio(new["group"], decisions) > 0.8


@pytest.mark.parametrize(
    "estimator",
    [GaussianNB(), make_pipeline(StandardScaler(), KNeighborsClassifier(15)), LinearSVC()],
)
def test_any_estimator_can_be_the_model(estimator):
    frame = applicants(900)
    result = fairaudit.mitigate(frame, spec(methods=["reweighing", *GUARDED]), estimator=estimator)
    assert [one.reason for one in result.candidates] == [None] * 3
    assert (
        result.candidate("reweighing").tuning.impact_ratio
        > result.candidate("baseline").tuning.impact_ratio
    )
    assert (result.model.predict(frame) == frame["label"]).mean() > 0.65


def test_counts_stand_for_people_and_every_row_is_counted(mitigate):
    frame = applicants(300).assign(n=3).astype({"label": object})
    frame.loc[:5, "label"] = None
    report = mitigate(frame, count="n", methods=GUARDED).report
    assert report["rows"]["left_out"] == {"missing label": 6}
    assert report["training_rows"] + report["held_out_rows"] == 3 * 294


def test_a_gap_of_a_fifth_is_not_called_within_a_tenth():
    frame = pd.DataFrame({"group": [*"A" * 10, *"B" * 10], "x": range(20), "label": [0, 1] * 10})
    tuning = tuner(frame, gate={"rules": {"statistical_parity_difference": 0.1}})
    assert not tuning.constraints.violation(np.arange(20) % 10 < np.repeat([6, 4], 10)).clears
    assert tuning.constraints.violation(np.arange(20) % 10 < 5).clears


def test_repairing_features_leaves_the_labels_ratio(mitigate):
    label = np.tile([1] * 8 + [0] * 2 + [1] * 4 + [0] * 6, 10)
    x = label + np.random.default_rng(0).normal(size=200)
    frame = pd.DataFrame({"group": [*"A" * 10, *"B" * 10] * 10, "x": x, "label": label})
    result = mitigate(frame, "--all", aware=True, methods=["disparate_impact_remover"])
    row = candidate(result, "disparate_impact_remover")
    assert (row["dataset"]["ratio_before"], row["dataset"]["ratio_after"]) == (0.5, 0.5)
    assert row["held_out"]["impact_ratio"] > 0.6
    assert ".500 to .500" in result.out


def test_small_data_shows_its_spread():
    result = fairaudit.mitigate(applicants(200), spec(methods=GUARDED, repeats=20))
    for one in result.candidates:
        spread = one.repeats.figures["impact_ratio"]
        assert one.repeats.splits == 20
        assert spread.lowest < spread.median < spread.highest
        assert spread.deviation > 0.02


def test_sampling_weights_decide_the_rates_that_are_evened():
    def people(rows, seed):
        frame = applicants(rows, seed=seed, gap=0)
        return frame.assign(w=np.where((frame["group"] == "B") & (frame["skill"] < 0), 4, 1))

    result, new = fairaudit.mitigate(people(6000, 0), spec(True, weight="w")), people(40_000, 1)
    assert result.candidate("baseline").held_out.impact_ratio < 0.7
    assert ratio(new["group"], result.model.predict(new), new["w"]) > 0.8


def test_pre_processors_export_their_data(mitigate):
    frame = applicants(600).assign(note_id=range(600))
    methods = [row.name for row in TABLE_10_2 if row.stage == "pre"]
    result = mitigate(frame, "--out", "out", aware=True, methods=methods)
    for name in methods:
        data = pd.read_csv(f"out/{name}.csv")
        assert list(data.columns) == [*frame.columns, "fair_label", "fair_weight"]
        assert set(data["note_id"]) == set(range(600))
        assert set(data["area"]) == set(frame["area"])
        after = ratio(data["group"], data["fair_label"], data["fair_weight"])
        assert after == pytest.approx(candidate(result, name)["dataset"]["ratio_after"], abs=0.1)
    mitigate(frame, "--out", "out", methods=GUARDED)
    assert sorted(path.name for path in Path("out").iterdir()) == ["model.json", "report.json"]
    assert json.loads(Path("out/report.json").read_text())["chosen"] == "guarded_threshold"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda frame: frame[:10], "too few"),
        (lambda frame: frame.assign(label=1), "rows of each outcome"),
        (lambda frame: frame.assign(group="A"), "two groups"),
        (lambda frame: frame[["group", "label"]], "No column is left"),
    ],
)
def test_unusable_data_gets_one_message(mitigate, change, cause):
    result = mitigate(change(applicants(100)))
    assert (result.code, result.err.count("\n")) == (2, 1)
    assert cause in result.err


def test_sospital_tells_the_chapters_story():
    config = yaml.safe_load((ROOT / "configs/sospital_independence.yaml").read_text())
    data = ROOT / "sample_data/sospital.csv"
    aware = {"protected_in_deployment": True, "model": "logistic", "repeats": 3}
    result = fairaudit.mitigate(data, config | {"mitigate": aware})
    before, after = (result.candidate(name).repeats.figures for name in ("baseline", result.chosen))
    assert result.gate.passed
    assert after["accuracy"].mean < before["accuracy"].mean
    assert after["construct_accuracy"].mean > before["construct_accuracy"].mean

    def retrained_ratio(*features):
        keys = {
            "label": {"column": "high_need", "favorable": [1]},
            "features": {"include": features},
        }
        options = {"mitigate": {"capacity": 0.2, "methods": ["reweighing"], "repeats": 1}}
        result = fairaudit.mitigate(data, config | keys | options)
        return result.candidate("retrained").tuning.impact_ratio

    separate = retrained_ratio("outpatient_visits", "inpatient_nights", "emergency_visits")
    assert retrained_ratio("utilisation") < separate - 0.1


def test_features_are_told_from_ids_and_dates():
    frame, random = applicants(400), np.random.default_rng(0)
    others = {
        "EMPID": random.choice(10**6, 400, replace=False),
        "position": [None, *range(399)],
        "applied": random.choice(["2026-01-05", "2026-02-11"], 400),
    }
    features = {
        "has_photo_id": frame.index % 2,
        "email_verified": frame.index % 3,
        "income": np.where(frame.index % 5, random.normal(size=400).astype(str), "Exempt"),
    }
    result = fairaudit.mitigate(frame.assign(**others, **features), spec(methods=GUARDED))
    assert result.features == ["skill", "tenure", "noise", "area", *features]


@pytest.mark.parametrize("column", ["LABEL", "Group"])
def test_a_filter_lets_no_role_in_as_a_feature(column):
    options = spec(features={"include": ["skill", column]}) | {"keep": {column: [0, 1, "A", "B"]}}
    with pytest.raises(fairaudit.InputError, match="are no features"):
        fairaudit.mitigate(applicants(100), options)


def test_a_file_that_no_earlier_run_wrote_is_not_removed():
    Path("massaging.csv").write_text("mine")
    for _ in range(2):
        fairaudit.mitigate(applicants(200), spec(methods=GUARDED), out=".")
    assert Path("massaging.csv").read_text() == "mine"


def test_a_lottery_needs_people_told_apart():
    frame = pd.DataFrame({"group": [*"AABB"], "hired": [1, 0] * 2, "n": [600, 400, 300, 700]})
    result = fairaudit.mitigate(frame, spec(True, label=None, prediction="hired", count="n"))
    assert "id column" in result.candidate("equalized_odds").reason
    assert not result.gate.passed


def test_a_capacity_is_a_share_of_the_people_with_scores():
    frame = vendor(4000, 0)
    frame.loc[::4, "points"] = None
    score = {"column": "points", "top": 0.2, "missing": "unfavorable", "higher_is": "favorable"}
    result = fairaudit.mitigate(frame, spec(True, label=None, score=score, methods=GUARDED))
    assert result.model.predict(frame).sum() == pytest.approx(0.2 * 3000, rel=0.05)


def test_an_unused_score_is_said_up_front(mitigate):
    result = mitigate(applicants(500), score={"column": "noise"}, methods=GUARDED)
    assert "'noise' was not used" in result.text.partition("Metric:")[0]


def test_a_candidate_that_widens_the_gap_is_marked():
    # The score selects both groups alike, so equal error rates need unequal selection rates.
    frame = applicants(6000, gap=2)
    rules = {"rules": {"average_absolute_odds_difference": 0.02}}
    score = {"column": "skill", "threshold": 0}
    options = spec(True, score=score, intervene=["post"], gate=rules, methods=GUARDED)
    assert [one.marks for one in fairaudit.mitigate(frame, options).candidates] == [
        [],
        ["worse", "uses_attribute"],
    ]


@pytest.mark.parametrize(
    ("ahead", "behind", "levels_down", "warns_of_volume"),
    [
        ((1000, 0.9), (4000, 0.1), True, True),  # 26% selected falls to about 10%.
        ((4500, 0.5), (500, 0.2), False, False),  # 47% rises to about 50%.
    ],
)
def test_levelling_down_and_a_changed_volume_are_said(ahead, behind, levels_down, warns_of_volume):
    # Moving the smaller group to the other's rate changes the fewest decisions.
    hired = np.concatenate([np.arange(size) < size * rate for size, rate in (ahead, behind)])
    frame = pd.DataFrame({"group": np.repeat(["A", "B"], [ahead[0], behind[0]]), "hired": hired})
    frame["applicant_id"] = frame.index
    result = fairaudit.mitigate(frame, spec(True, label=None, prediction="hired", capacity="free"))
    assert ("levels_down" in result.candidate("equalized_odds").marks) is levels_down
    assert ("set mitigate.capacity" in " ".join(result.summary)) is warns_of_volume
