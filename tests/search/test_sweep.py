"""The whole trade-off, and the choice along it."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

import fairaudit
from benchmarks import many_groups
from fairaudit.job import open_job
from fairaudit.search.mitigation_data import read_mitigation_data
from fairaudit.search.splits import held_out
from tests.applicants import SEPARATION, applicants, ratio, spec


def test_the_frontier_runs_from_the_baseline_to_parity():
    result = fairaudit.mitigate(applicants(6000), spec(methods=["guarded_fit"]))
    curve = sorted((p for p in result.frontier if p.curve), key=lambda point: point.strength)
    ratios = [result.frontier[0].impact_ratio, *(point.impact_ratio for point in curve)]
    assert sum(point.efficient for point in curve) >= 5
    assert ratios == sorted(ratios)
    assert (ratios[0] < 0.55, ratios[-1] > 0.85, np.diff(ratios).max() < 0.15) == (True,) * 3
    assert all(p.changes["auc"].low < p.changes["auc"].value < p.changes["auc"].high for p in curve)
    assert len({point.name for point in result.frontier}) == len(result.frontier)
    assert [one.name for one in result.candidates] == ["baseline", "guarded_fit"]


def test_a_larger_max_loss_buys_a_fairer_model_and_is_kept_on_new_people():
    frame, new, ratios, areas = applicants(6000), applicants(30_000, seed=1), [], []
    for cap in (0, 0.005, 0.02):
        model = fairaudit.mitigate(frame, spec(methods=["guarded_fit"], max_loss=cap)).model
        areas.append(roc_auc_score(new["label"], model.predict_proba(new)[:, 1]))
        ratios.append(ratio(new["group"], model.predict(new)))
        assert areas[0] - areas[-1] == pytest.approx(cap, abs=0.006)
    assert ratios[0] + 0.1 < ratios[1] < ratios[2] - 0.1


def test_max_loss_needs_labels():
    frame = applicants(200).rename(columns={"label": "hired"})
    keys = {"protected": "group", "prediction": "hired", "mitigate": {"max_loss": 0.02}}
    keys["mitigate"]["protected_in_deployment"] = True
    with pytest.raises(fairaudit.InputError, match="label"):
        fairaudit.mitigate(frame, keys)


@pytest.mark.parametrize(
    ("objective", "figure"), [("accuracy", "accuracy"), ("auc", "auc"), ("roc_auc", "auc")]
)
def test_the_objective_picks_among_those_with_margin(objective, figure):
    result = fairaudit.mitigate(applicants(6000, gap=0.6), spec(objective=objective))
    rivals = [c for c in result.candidates if c.margin == "full" and not c.marks]
    assert len(rivals) > 2
    assert result.chosen == max(rivals, key=lambda one: getattr(one.tuning, figure)).name


def test_balanced_accuracy_moves_a_free_cutoff():
    def people(rows, seed):
        frame = applicants(rows, seed=seed, gap=0)
        draws = np.random.default_rng(seed).random(rows)
        return frame.assign(label=(draws < expit(2 * frame["skill"] - 2.5)) * 1)

    new, scores = people(20_000, 1), []
    for objective in ("accuracy", "balanced_accuracy"):
        keys = spec(methods=["reweighing"], capacity="free", objective=objective)
        model = fairaudit.mitigate(people(4000, 0), keys).model
        scores.append(balanced_accuracy_score(new["label"], model.predict(new)))
    assert scores[1] > scores[0] + 0.08


def test_the_report_has_the_model_for_each_rule_and_for_all(cli):
    applicants(6000).to_csv("data.csv", index=False)
    result = fairaudit.mitigate("data.csv", spec(**SEPARATION, methods=["guarded_fit"]))
    for_odds, for_rates, for_all = result.by_rule
    assert for_odds.rules == ["average_absolute_odds_difference"]
    assert {*for_all.rules} == {*for_odds.rules, *for_rates.rules}
    assert (for_odds.passed, for_rates.passed) == (True, True)
    assert for_odds.held_out.accuracy > for_all.held_out.accuracy + 0.01
    assert f"{for_odds.held_out.accuracy:.3f}"[1:] in str(result)


@pytest.mark.parametrize("seed", [301, 302, 303])
def test_with_many_groups_a_margin_is_not_bought_at_any_price(seed):
    found = many_groups.trial(seed)
    assert (found["passes"], found["lead"] > -1.5) == (True, True)


@pytest.mark.parametrize(("in_tuning", "passes"), [(33, True), (22, False)])
def test_a_doubt_about_a_thin_group_is_settled_on_all_rows(in_tuning, passes):
    """Half of the others are selected, and 7 of group C's 24 held-out people. It has 56 more."""
    frame = applicants(2000, gap=0)[["group", "label"]].assign(skill=lambda d: d["label"] * 1.0)
    frame.loc[:79, "group"] = "C"
    keys = spec(methods=["drop_features"], features={"allow": ["skill"]}, refit=False)
    with open_job(frame, keys) as job:
        held = held_out(read_mitigation_data(job.source, job.spec, None).people, 0.3, 0)
    frame["skill"] = (frame.groupby("group")["label"].rank(method="first", pct=True) > 0.5) * 1.0
    for rows, count in ((held, 7), (~held, in_tuning)):
        ours = np.flatnonzero(rows[:80])
        frame.loc[ours, "skill"] = (np.arange(len(ours)) < count) * 1.0
    result = fairaudit.mitigate(frame, keys)
    assert (result.chosen, result.candidates[0].held_out.passed) == ("baseline", False)
    assert result.gate.passed is passes


def test_the_labels_gap_is_shown_with_the_rows_that_it_is_about():
    result = fairaudit.mitigate(applicants(1000), spec(methods=["reweighing"]))
    before = result.candidate("reweighing").dataset.difference_before
    assert (
        f"700 training rows, reweighing moves the widest gap in the labels from {before:.3f}"
        in (" ".join(str(result).split()))
    )
