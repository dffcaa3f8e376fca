"""Generated data with a planted truth."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from aif360.sklearn.metrics import consistency_score
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import fairaudit
from fairaudit.estimate.influence import auc
from fairaudit.explanation import reading
from fairaudit.explanation.consistency import measure_consistency
from fairaudit.explanation.effects import treatment_effects
from fairaudit.explanation.parts import Parts
from fairaudit.explanation.proxies import find_proxies
from fairaudit.explanation.subgroups import find_subgroups
from fairaudit.job import open_job
from tests.applicants import SEPARATION, SUFFICIENCY, applicants, spec
from tests.tables import ROOT

SPEC = {"protected": {"group": {"privileged": ["A"]}}, "prediction": "hired"}


def subject(frame, **keys):
    with open_job(frame, SPEC | keys) as job:
        return reading.read_context(job.source, job.spec, None).context


def crowd(rows, seed):
    """Features that have nothing to do with the group."""
    random = np.random.default_rng(seed)
    return random, pd.DataFrame(
        {
            "group": random.choice(["A", "B"], rows),
            "region": random.choice(["North", "South", "East", "West"], rows),
            "job": random.choice(["Clerk", "Driver", "Nurse"], rows),
            "x": random.normal(size=rows),
            "y": random.normal(size=rows),
            "years": random.integers(0, 40, rows),
        }
    )


def hired(random, chance):
    return (random.random(len(chance)) < chance) * 1


def sigmoid(logit):
    return 1 / (1 + np.exp(-logit))


def test_auc_is_scikit_learns_with_ties_and_weights():
    random = np.random.default_rng(0)
    score, member, weight = random.integers(0, 9, 300), random.random(300) < 0.3, random.random(300)
    assert auc(score, member, weight).value == pytest.approx(
        roc_auc_score(member, score, sample_weight=weight)
    )


def test_a_proxy_with_no_correlation_ranks_first_and_shows_what_dropping_does():
    random, frame = crowd(8000, 0)
    behind = frame["group"] == "B"
    frame["spread"] = random.normal(0, np.where(behind, 3, 0.5))
    frame["echo"] = frame["spread"].abs() + random.normal(0, 1.0, 8000)
    frame["weak"] = random.normal(0.3 * behind)
    frame["hired"] = hired(random, sigmoid(1 - frame["spread"].abs()))
    assert abs(np.corrcoef(frame["spread"], behind)[0, 1]) < 0.03
    [whole], proxies = find_proxies(subject(frame))
    assert [proxy.feature for proxy in proxies] == ["spread", "echo", "weak"]
    gap = frame["hired"][behind].mean() - frame["hired"][~behind].mean()
    assert gap - 0.04 < proxies[0].gap_carried.value < 0.6 * gap
    assert gap / 2 < proxies[0].gap_lost_if_dropped.value < 0  # Its echo takes over.
    assert abs(proxies[2].gap_carried.value) < 0.01
    assert whole.auc.low > 0.85


def test_proxies_that_tell_only_together_are_found():
    random, frame = crowd(8000, 1)
    frame["group"] = np.where(
        (frame["x"] > 0.3) ^ frame["region"].isin(["North", "East"]), "A", "B"
    )
    _, proxies = find_proxies(subject(frame.assign(hired=hired(random, np.full(8000, 0.5)))))
    assert {proxy.feature for proxy in proxies} == {"x", "region"}


@pytest.mark.parametrize("seed", range(3))
def test_a_subgroup_of_four_percent_is_recovered(seed):
    random, frame = crowd(40_000, seed)
    planted = (frame["group"] == "B") & (frame["region"] == "South") & (frame["job"] == "Nurse")
    frame["hired"] = hired(random, np.where(planted, 0.3, 0.5))
    [found] = find_subgroups(subject(frame))
    assert found.conditions == {"group": ["B"], "region": ["South"], "job": ["Nurse"]}
    assert found.n == planted.sum()
    assert (found.rate, found.others_rate) == pytest.approx((0.3, 0.5), abs=0.05)
    assert found.gap.low < found.gap.value < found.gap.high < 0


def test_a_subgroup_can_be_a_range_and_another_attribute():
    random, frame = crowd(40_000, 5)
    planted = (frame["group"] == "B") & (frame["job"] == "Clerk") & (frame["years"] >= 30)
    frame["hired"] = hired(random, np.where(planted, 0.3, 0.5))
    found = find_subgroups(subject(frame, protected=["group", "job"]))[0].conditions
    assert (found["group"], found["job"], len(found)) == (["B"], ["Clerk"], 3)
    assert found["years"] in ([">= 29"], [">= 30"], [">= 31"])


@pytest.mark.parametrize("view", [SEPARATION, SUFFICIENCY])
def test_subgroups_follow_the_chosen_metric(view):
    random, frame = crowd(20_000, 0)
    planted = (frame["group"] == "B") & (frame["region"] == "West")
    frame["label"] = hired(random, sigmoid(2 * frame["x"]))
    frame["hired"] = (frame["x"] > np.where(planted, 1, 0)) * 1
    found = find_subgroups(
        subject(frame.drop(columns="x"), **view, label={"column": "label", "favorable": 1})
    )[0]
    assert found.conditions == {"group": ["B"], "region": ["West"]}
    assert (found.gap.high < 0) if view is SEPARATION else (found.gap.low > 0)


def test_fair_data_rarely_yields_a_subgroup():
    alarms = 0
    for seed in range(100):
        random, frame = crowd(3000, seed)
        frame["hired"] = hired(random, sigmoid(frame["x"] + (frame["job"] == "Nurse")))
        alarms += bool(find_subgroups(subject(frame)))
    print("fair data sets with a subgroup:", alarms)
    assert alarms <= 5


def test_a_known_effect_is_covered():
    covered = 0
    for seed in range(100):
        random, frame = crowd(1000, seed)
        behind = hired(random, sigmoid(0.8 * frame["x"]))
        frame["hired"] = hired(
            random, 0.3 + 0.5 * sigmoid(2 * frame["x"] + frame["y"]) - 0.15 * behind
        )
        [effect] = treatment_effects(subject(frame.assign(group=np.where(behind, "B", "A"))))
        covered += effect.effect.low < -0.15 < effect.effect.high
    print("runs that cover the effect:", covered)
    assert 91 <= covered <= 99


def test_the_effect_is_withheld_without_overlap_but_not_for_being_a_minority():
    random, frame = crowd(4000, 0)
    frame["hired"] = hired(random, np.full(4000, 0.5))
    [apart] = treatment_effects(subject(frame.assign(x=frame["x"] + 10 * (frame["group"] == "B"))))
    assert (apart.effect.value, apart.trimmed > 0.9) == (None, True)
    [minority] = treatment_effects(
        subject(frame.assign(group=np.where(frame.index % 30, "A", "B")))
    )
    assert minority.trimmed < 0.01


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("direct", [0, 0.8])
def test_planted_causal_paths_are_found_and_no_others(seed, direct):
    random, frame = crowd(10_000, seed)
    behind = frame["group"] == "B"
    frame["school"] = random.normal(-1.0 * behind)
    frame["degree"] = random.normal(frame["school"])
    frame["hobby"] = random.normal(1.0 * behind)
    frame["hired"] = hired(random, sigmoid(frame["degree"] + frame["x"] - direct * behind))
    expected = [["group", "hired"]] * bool(direct) + [["group", "school", "degree", "hired"]]
    assert [(path.nodes, path.certain) for path in Parts(subject(frame)).graph.paths] == [
        (p, True) for p in expected
    ]


def test_a_given_graph_is_followed():
    frame = crowd(100, 0)[1].assign(hired=[0, 1] * 50)
    graph = {"Group": ["school", "hobby"], "school": ["x", "hired"], "x": "hired", "y": ["hired"]}
    paths = Parts(subject(frame, explain={"graph": graph})).graph.paths
    assert [path.nodes[1:-1] for path in paths] == [["school"], ["school", "x"]]
    with pytest.raises(fairaudit.InputError, match="cycle"):
        fairaudit.explain(frame, SPEC | {"explain": {"graph": graph | {"hired": ["x"]}}})


def test_consistency_is_aif360s_without_the_row_itself():
    random, frame = crowd(2000, 0)
    frame = frame[["group", "x", "y"]].assign(hired=hired(random, sigmoid(3 * frame["x"])))
    standard = (frame[["x", "y"]] - frame[["x", "y"]].mean()) / frame[["x", "y"]].std()
    # With itself among six, a row's gap from the mean is 5/6 of its gap from the other five.
    theirs = 1 - (1 - consistency_score(standard, frame["hired"], n_neighbors=6)) * 6 / 5
    assert measure_consistency(subject(frame)).uncorrected == pytest.approx(theirs, abs=1e-12)


def test_tied_neighbours_share_their_places():
    frame = pd.DataFrame({"group": ["A", "B"] * 50, "kind": "same", "hired": [1] * 20 + [0] * 80})
    assert measure_consistency(subject(frame)).value == pytest.approx(0.2 * 19 / 99 + 0.8 * 79 / 99)


def test_offsets_show_that_people_alike_in_truth_fare_differently():
    need = np.tile(np.arange(2, 12), 20)
    frame = pd.DataFrame(
        {"group": np.repeat(["A", "B"], 100), "visits": need - np.repeat([0, 2], 100)}
    )
    frame["hired"] = (frame["visits"] >= 6) * 1
    protected = {"group": {"offsets": {"B": {"visits": 2}}}}
    found = measure_consistency(subject(frame, protected=protected))
    # At a need of 6 or 7, 10 of each person's 19 neighbours have the other outcome.
    assert (found.uncorrected, found.value) == pytest.approx((1, 1 - 0.2 * 10 / 19))
    one, other = (
        frame.iloc[row - 1]
        for row in (found.pairs[0].favorable_row, found.pairs[0].unfavorable_row)
    )
    assert (one["group"], one["hired"], other["hired"], one["visits"] - other["visits"]) == (
        "A",
        1,
        0,
        2,
    )
    assert measure_consistency(subject(frame)).value == pytest.approx(found.value, abs=0.06)


def test_the_flip_test_on_an_estimator():
    frame = applicants(1500).assign(label=lambda own: own["label"].map({1: "good", 0: "bad"}))
    encoder = make_column_transformer((OneHotEncoder(), ["group", "area"]), remainder="passthrough")
    model = make_pipeline(encoder, LogisticRegression()).fit(
        frame.drop(columns="label"), frame["label"]
    )
    frame.to_csv("data.csv", index=False)
    behind = frame[frame["group"] == "B"].drop(columns="label")
    changed = (model.predict(behind) != model.predict(behind.assign(group="A"))).mean()
    for data in (frame, "data.csv"):
        up, down = fairaudit.explain(
            data, {"protected": "group", "label": "label"}, model=model
        ).flip_test.flips
        assert (up.group, up.changed.value, up.gained, up.lost) == (
            "B",
            pytest.approx(changed),
            pytest.approx(changed),
            0,
        )
        assert down.lost > 0 == down.gained


def test_saved_models_and_the_flip_rule(command):
    frame = applicants(800)
    fairaudit.mitigate(frame, spec(methods=["guarded_threshold"]), out="blind")
    fairaudit.mitigate(frame, spec(True, methods=["reject_option"]), out="aware")
    keys = spec(prediction=None, gate={"rules": {"flip_rate": 0.01}})
    blind = command("explain", frame.to_csv(index=False), "--model", "blind", **keys)
    assert (blind.code, blind.report["flip_test"]["blind_to"]) == (0, ["group"])
    assert "nothing flips" in blind.text
    assert command("measure", Path("data.csv"), **keys, explain={"model": "aware"}).code == 1
    assert "needs a model" in command("measure", Path("data.csv"), **keys).err
    assert not fairaudit.mitigate(
        frame, spec(True, methods=["reject_option"], gate=keys["gate"])
    ).gate.passed


@pytest.mark.parametrize("name", ["measure", "explain"])
@pytest.mark.parametrize(
    ("rules", "code"),
    [
        ({"consistency": 0.5}, 0),
        ({"consistency": 0.95}, 1),
        ({"treatment_effect": 0.5}, 0),
        ({"treatment_effect": 0.05}, 1),
        ({"treatment_effect": {"bound": 0.25, "evidence": "significant"}}, 0),
        ({"causal_paths": 0}, 1),
    ],
)
def test_individual_measures_can_be_gate_rules(command, name, rules, code):
    random, frame = crowd(450, 0)
    frame["hired"] = hired(random, 0.4 + 0.5 * (frame["x"] > 0) - 0.27 * (frame["group"] == "B"))
    result = command(
        name, frame[["group", "x", "hired"]].to_csv(index=False), gate={"rules": rules}
    )
    assert (result.code, [v["rule"] for v in result.violations]) == (code, list(rules)[:code])


def test_sampling_and_label_bias_recover_what_was_planted():
    random, frame = crowd(6000, 0)
    behind = frame["group"] == "B"
    frame["need"] = frame["x"] + 0.5 * behind + random.normal(0, 0.3, 6000)
    frame.loc[behind & (frame.index % 5 == 0), "years"] = None
    frame.loc[frame.index % 7 == 0, "job"] = None
    protected = {"group": {"privileged": "A", "population": {"b": 0.6}}}
    keys = {
        "protected": protected,
        "score": {"column": "x", "threshold": 0, "higher_is": "favorable"},
        "construct": "need",
    }
    found = fairaudit.explain(frame, keys)
    assert (
        found.label_bias[0].construct_gap.low < 0.5 < found.label_bias[0].construct_gap.high < 0.53
    )
    assert (found.representation[0].share.value, found.representation[0].population) == (
        pytest.approx(behind.mean()),
        0.6,
    )
    [gaps] = found.missingness
    assert (gaps.column, gaps.group, gaps.share) == (
        "years",
        "B",
        pytest.approx(frame["years"][behind].isna().mean()),
    )


def test_fair_data_has_no_findings_and_no_personal_values(command):
    random, frame = crowd(3000, 0)
    table = frame.assign(hired=hired(random, sigmoid(frame["x"]))).to_csv(index=False)
    result = command("explain", table)
    assert [result.report[key] for key in ("findings", "proxies", "subgroups")] == [[]] * 3
    assert (result.code, result.report["graph"]["paths"]) == (0, [])
    assert [own["part"] for own in result.report["skipped"]] == [
        "flip test",
        "label bias",
        "population shares",
    ]
    assert "Nurse" not in json.dumps(result.report) + result.out
    [pair, *_] = command("explain", table, "--values").report["consistency"]["pairs"]
    assert pair["values"]["job"][0] == frame["job"][pair["favorable_row"] - 1]


def test_a_file_with_no_features_says_what_is_missing(command):
    result = command("explain", "group,hired\n" + "A,1\nA,0\nB,0\nB,0\nB,1\n" * 20)
    assert (result.code, result.report["consistency"]) == (0, None)
    assert "Proxies: it needs features" in result.text


def test_large_data_is_sampled_by_seed_and_says_so(monkeypatch):
    monkeypatch.setattr(reading, "_MOST_PEOPLE", 1000)
    frame = crowd(10_000, 0)[1].assign(hired=[0, 1] * 5000)
    first, again, other = (subject(frame, explain={"seed": seed}).people for seed in (1, 1, 2))
    assert first.row.tolist() == again.row.tolist() != other.row.tolist()
    assert (len(first), (first.row % 2).mean()) == pytest.approx((1000, 0.5), rel=0.1)
    assert (first.columns["x"] == frame["x"][first.row]).all()
    assert "seeded sample" in fairaudit.explain(frame, SPEC).notes[-1]


def test_the_sospital_story(cli):
    result = cli("explain", "--config", ROOT / "configs/sospital_independence.yaml")
    assert "1. At equal 'risk', race 'Black' has 0.5" in result.text
    assert "'provider' is the strongest proxy for race" in result.text
    assert "race -> outpatient_visits -> enrolled" in result.text
    assert "race -> enrolled" not in result.text
    assert max(map(len, result.out.splitlines())) <= 80


def test_paths_that_were_not_all_counted_do_not_pass():
    """Each of the 32 subsets of five features is a path."""
    names = ["a", "b", "c", "d", "e"]
    frame = applicants(200).assign(**{name: np.arange(200) % 7 for name in names})
    nodes = ["group", *names, "label"]
    graph = {node: nodes[place + 1 :] for place, node in enumerate(nodes[:-1])}
    keys = spec(gate={"rules": {"causal_paths": 25}}) | {"explain": {"graph": graph}}
    assert fairaudit.measure(frame, keys).gate.status == "not_judged"
