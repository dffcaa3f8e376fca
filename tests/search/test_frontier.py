"""The frontier's figures, against scikit-learn and a bootstrap, and how they are told."""

import numpy as np
import pytest
from sklearn.metrics import precision_score, roc_auc_score

import fairaudit
from fairaudit.search.frontier import paired, performance
from fairaudit.search.splits import held_out
from fairaudit.search.swaps import feature_shifts
from tests.applicants import applicants, spec, tuner

SCORE = {"column": "points", "threshold": -0.4, "higher_is": "favorable"}


@pytest.fixture(scope="module")
def search():
    frame = applicants(2000).assign(
        points=lambda rows: (rows["skill"] + rows["tenure"] / 2).round(1)
    )
    result = fairaudit.mitigate(frame, spec(score=SCORE, refit=False))
    return result, frame[held_out(tuner(frame).people, 0.3, 0)]


def test_the_figures_are_scikit_learns(search):
    result, held = search
    points = {point.name: point for point in result.frontier}
    scores = {"incumbent": held["points"], result.chosen: result.model.predict_proba(held)[:, 1]}
    decisions = {"incumbent": held["points"] >= -0.4, result.chosen: result.model.predict(held)}
    for name, score in scores.items():
        assert points[name].auc == pytest.approx(roc_auc_score(held["label"], score))
        precision = precision_score(held["label"], decisions[name])
        assert points[name].bad_rate == pytest.approx(1 - precision)
    change = points[result.chosen].changes["auc"]
    assert change.value == pytest.approx(points[result.chosen].auc - points["incumbent"].auc)


def test_paired_intervals_are_as_wide_as_a_bootstraps():
    frame = applicants(1000).assign(w=np.random.default_rng(0).uniform(0.5, 2, 1000))
    people = tuner(frame, weight="w").people
    label, weight = frame["label"].to_numpy(), frame["w"].to_numpy()
    old, new = (frame["skill"] + frame["tenure"]).to_numpy(), frame["skill"].round(1).to_numpy()

    def figures(score, rows):
        y, s, w = label[rows], score[rows], weight[rows]
        right, bad = np.average((s > 0) == y, weights=w), np.average(1 - y, weights=w * (s > 0))
        return np.array([roc_auc_score(y, s, sample_weight=w), right, bad])

    draws = np.random.default_rng(1).integers(1000, size=(200, 1000))
    errors = np.std([figures(new, rows) - figures(old, rows) for rows in draws], axis=0)
    after, before = (performance(people, score > 0, score) for score in (new, old))
    for name, error in zip(("auc", "accuracy", "bad_rate"), errors, strict=True):
        change = paired(after[name], before[name], people)
        assert change.high - change.value == pytest.approx(1.96 * error, rel=0.15)


def test_every_other_candidate_has_its_reason_and_its_marks(search):
    result, _ = search
    points = {point.name: point for point in result.frontier}
    assert [name for name, point in points.items() if not point.why_not] == [result.chosen]
    assert "mitigate.allow: [inference]" in points["guarded_threshold"].why_not
    assert "mitigate.allow: [lottery]" in points["reductions"].why_not
    assert points["reweighing"].why_not == "It did not pass in tuning."
    assert (points["retrained"].loss_within_chance, points["reductions"].loss_within_chance) == (
        True,
        False,
    )
    assert max(result.frontier, key=lambda point: (point.accuracy, point.impact_ratio)).efficient
    assert not all(point.efficient for point in result.frontier)


def test_swaps_count_the_people_whose_decision_changes(search):
    result, held = search
    before, after = held["points"] >= -0.4, result.model.predict(held) == 1
    assert [swap.group for swap in result.swaps] == ["A", "B"]
    for swap in result.swaps:
        members = held["group"] == swap.group
        gained, lost = members & after & ~before, members & before & ~after
        assert (swap.swapped_in, swap.swapped_out) == (gained.sum(), lost.sum())
        assert swap.bad_rate_out == pytest.approx(1 - held["label"][lost].mean())


def test_the_feature_that_carries_a_change_is_named():
    frame = applicants(4000)
    before = (frame["skill"] + frame["tenure"] > -0.7).to_numpy()
    after = (frame["skill"] > 0).to_numpy()
    features = ["skill", "tenure", "noise", "area"]
    shifts = feature_shifts(tuner(frame).people, features, before, after)
    gain = (frame.assign(change=after * 1 - before).groupby("group")["change"].mean()).diff()["B"]
    assert (shifts[0].feature, shifts[0].group, shifts[0].reference) == ("tenure", "B", "A")
    assert shifts[0].gain == pytest.approx(gain, rel=0.15)
    assert sum(shift.gain for shift in shifts) == pytest.approx(gain)


@pytest.mark.parametrize(("stated", "reference"), [({}, "A"), ({"privileged": ["B"]}, "B")])
def test_a_shift_is_against_the_privileged_group_or_else_the_highest(stated, reference):
    frame = applicants(4000, "ABC")
    before, after = (frame["tenure"] > -0.7).to_numpy(), (frame["skill"] > 0).to_numpy()
    people = tuner(frame, protected={"group": stated}).people
    shifts = feature_shifts(people, ["skill", "tenure"], before, after)
    gains = frame.assign(change=after * 1 - before).groupby("group")["change"].mean()
    assert {(shift.group, shift.reference) for shift in shifts} == {("C", reference)}
    assert sum(shift.gain for shift in shifts) == pytest.approx(gains["C"] - gains[reference])


def test_the_terminal_shows_a_screenful_and_all_shows_the_rest(command):
    data, keys = applicants(1000).to_csv(index=False), {"prediction": None} | spec(refit=False)
    brief, whole = command("mitigate", data, **keys), command("mitigate", data, "--all", **keys)
    names = [one["name"] for one in whole.report["candidates"]]
    assert len(brief.out.splitlines()) <= 40
    assert sum(f"  {name} " in brief.out or f"  {name}*" in brief.out for name in names) <= 5
    assert all(name in whole.text for name in names)
    assert "decides by lot" in whole.text
    assert max(map(len, (brief.out + whole.out).splitlines())) <= 80
