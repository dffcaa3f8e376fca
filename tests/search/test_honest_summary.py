"""What `mitigate` says of its winner's use, cost and selection rate is so."""

import numpy as np
import pandas as pd
import pytest

import fairaudit
from tests.applicants import applicants, spec

CUTOFF = {"column": "score", "threshold": 0.0, "higher_is": "favorable"}


def scored(rows=2000):
    frame = applicants(rows)
    return frame.assign(score=frame.skill + frame.tenure + 0.7)


@pytest.mark.parametrize("cutoff", [{"threshold": 0.0}, {"threshold": None, "top": 0.5}])
def test_labels_for_a_sample_of_the_refused_keep_the_whole_files_selection_rate(cutoff):
    frame = scored(3000)
    refused = frame.score < 0
    frame["label"] = frame.label.mask(refused & (frame.index % 4 > 0))
    label = {"column": "label", "favorable": [1], "missing": "exclude"}
    keys = spec(label=label, score=CUTOFF | cutoff, methods=["guarded_fit"])
    result = fairaudit.mitigate(frame, keys)
    today = cutoff.get("top", 1 - refused.mean())
    assert result.capacity == pytest.approx(today, abs=0.02)
    assert result.model.predict(frame).mean() == pytest.approx(today, abs=0.04)


def test_a_stated_capacity_is_a_share_of_everyone():
    frame = applicants(2000)
    frame["label"] = frame.label.mask((frame.skill < 0) & (frame.index % 3 > 0))
    label = {"column": "label", "favorable": [1], "missing": "exclude"}
    result = fairaudit.mitigate(frame, spec(label=label, capacity=0.6, methods=["reweighing"]))
    assert result.model.predict(frame).mean() == pytest.approx(0.6, abs=0.02)


def test_a_model_of_noise_does_not_pass_though_the_incumbent_is_no_better():
    frame = scored()
    frame["label"] = np.random.default_rng(3).permutation(frame.label)
    result = fairaudit.mitigate(frame, spec(score=CUTOFF, methods=["guarded_fit", "massaging"]))
    assert not result
    assert "no better than chance" in result.summary[0]


def test_a_real_loss_is_said_beside_the_choice():
    frame = scored()
    frame["score"] += frame.label - 0.5  # The incumbent knows more than the features do.
    result = fairaudit.mitigate(frame, spec(score=CUTOFF, methods=["guarded_fit"]))
    assert "It does worse than the incumbent, beyond chance: its AUC is" in " ".join(result.summary)


def test_a_trivial_gap_on_a_second_attribute_is_no_levelling_down():
    frame = scored()
    frame["sex"] = np.random.default_rng(0).choice(["F", "M"], len(frame))
    keys = spec(protected=["group", "sex"], score=CUTOFF, intervene=["pre", "in"])
    baseline, *others = fairaudit.mitigate(frame, keys).candidates
    behind = baseline.held_out.rates["group"]["B"]
    lifted = [one for one in others if one.held_out and one.held_out.rates["group"]["B"] > behind]
    assert lifted
    assert not any("levels_down" in one.marks for one in lifted)


def test_a_change_of_under_a_point_is_not_put_down_to_features():
    frame = scored()
    twins = pd.concat([frame.assign(sex=sex, person_id=frame.index) for sex in "FM"])
    keys = spec(protected=["group", "sex"], score=CUTOFF, methods=["guarded_fit"])
    text = " ".join(str(fairaudit.mitigate(twins, keys | {"person": "person_id"})).split())
    assert text.count("The features that carry most of that") == 1
