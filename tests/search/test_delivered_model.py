"""The delivered model is judged by the audit that `measure` would make of its decisions."""

import numpy as np
import pytest

import fairaudit
from tests.applicants import applicants, ratio, spec

DECIDED = {"prediction": {"column": "fair_decision", "favorable": [1]}}
QUICK = {"methods": ["reweighing"]}


def with_counts(hidden):
    """Each row counted once is fair. With `hidden`, B's weakest rows stand for many people."""
    frame = applicants(2000, gap=0)
    return frame.assign(n=np.where(hidden & (frame.group == "B") & (frame.skill < 0), 6, 1))


def test_a_pass_that_another_reading_would_undo_is_refused_as_measure_refuses_it():
    frame, keys = with_counts(hidden=True), spec(features={"exclude": ["n"]}, **QUICK)
    model = fairaudit.mitigate(frame, keys | {"weight": "none"}).model
    assert model.passed
    with pytest.raises(fairaudit.InputError) as measured:
        fairaudit.measure(fairaudit.apply(model, frame), keys | DECIDED)
    with pytest.raises(fairaudit.InputError, match="'n' is each row's count") as mitigated:
        fairaudit.mitigate(frame, keys)
    assert str(mitigated.value) == str(measured.value)


def test_a_pass_that_holds_under_the_other_reading_says_so():
    frame = with_counts(hidden=False).assign(n=lambda rows: 1 + rows.index % 2)
    result = fairaudit.mitigate(frame, spec(features={"exclude": ["n"]}, **QUICK))
    assert result.gate.passed
    assert "It also passes if 'n' is each row's count." in result.notes


def test_the_report_gives_the_delivered_models_ratio_on_the_whole_file():
    frame = applicants(2000)
    frame["label"] = frame.label.mask(frame.index % 10 == 0)
    label = {"column": "label", "favorable": [1], "missing": "exclude"}
    result = fairaudit.mitigate(frame, spec(label=label, methods=["guarded_fit"]))
    expected = ratio(frame.group, result.model.predict(frame))
    assert result.whole_file.rows == 2000
    assert result.whole_file.impact_ratio == pytest.approx(expected)
    said = f"On the whole file, its lowest ratio is {expected:.3f}."
    assert said in " ".join(result.summary)


def test_an_incumbent_that_wins_is_not_said_to_be_refitted():
    frame = applicants(4000, gap=0)
    score = {"column": "skill", "threshold": 0.0, "higher_is": "favorable"}
    result = fairaudit.mitigate(frame, spec(score=score, **QUICK))
    assert (result.chosen, result.refitted) == ("incumbent", False)
    assert "refit" not in " ".join(result.summary)
    assert (result.model.predict(frame) == (frame.skill >= 0)).all()


@pytest.mark.parametrize(("shift", "passes"), [(0, True), (1, False)])
def test_an_audit_sample_is_judged_within_its_strata(shift, passes):
    sample = applicants(3000, gap=0, seed=1)
    sample["site"] = np.where(sample.index % 2, "north", "south")
    sample["skill"] += np.where((sample.site == "north") == (sample.group == "A"), shift, -shift)
    sample.to_csv("sample.csv", index=False)
    keys = spec(audit_data="sample.csv", methods=["dro"]) | {"strata": ["site"]}
    result = fairaudit.mitigate(applicants(1000, gap=0).drop(columns="group"), keys)
    assert result.candidate(result.chosen).held_out.passed
    assert result.gate.passed is passes


def test_an_incumbent_that_wins_is_judged_within_the_strata():
    frame = applicants(4000, gap=0)
    frame["site"] = np.where(frame.index % 2, "north", "south")
    frame["old"] = frame.skill + np.where((frame.site == "north") == (frame.group == "A"), 1, -1)
    score = {"column": "old", "threshold": 0.0, "higher_is": "favorable"}
    result = fairaudit.mitigate(frame, spec(score=score, **QUICK) | {"strata": ["site"]})
    assert (result.chosen, result.gate.status) == ("incumbent", "failed")
    assert (result.whole_file.passed, "lowest ratio" in " ".join(result.summary)) == (False, False)
    assert "fair_decision" not in result.gate.verdict


def test_a_misspelt_stratum_stops_the_run_whatever_the_verdict_would_be():
    with pytest.raises(fairaudit.InputError, match="'aera' is not in"):
        fairaudit.mitigate(applicants(500, gap=3), spec(**QUICK) | {"strata": ["aera"]})


def test_a_model_can_learn_from_an_earlier_models_decisions():
    frame = applicants(1000, gap=0).rename(columns={"label": "fair_decision"})
    result = fairaudit.mitigate(frame, spec(label=DECIDED["prediction"], **QUICK))
    expected = ratio(frame.group, result.model.predict(frame))
    assert result.whole_file.impact_ratio == pytest.approx(expected)
