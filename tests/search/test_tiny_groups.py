"""A search among a few large groups and some tiny ones. The data is synthetic."""

import numpy as np
import pandas as pd
import pytest

import fairaudit

SPEC = {"protected": ["group"], "label": {"column": "repaid", "favorable": [1]}}
SHARES = [0.5, 0.33, 0.09, 0.068, 0.007, 0.005]


def applicants(rows, seed):
    """The largest group has lower incomes, and no feature marks out any minor group."""
    random = np.random.default_rng(seed)
    group = random.choice(list("ABCDEF"), rows, p=SHARES)
    frame = pd.DataFrame(random.normal(size=(rows, 4)), columns=["income", "savings", "age", "x"])
    frame["income"] -= 0.7 * (group == "A")
    merit = frame["income"] + 0.6 * frame["savings"] + random.logistic(size=rows)
    return frame.assign(group=group, repaid=(merit > -0.3) * 1)


def search(frame, method, **options):
    return fairaudit.mitigate(
        frame, SPEC | {"mitigate": {"methods": [method], "repeats": 1, **options}}
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_model_is_useful_and_passes_on_new_people(seed):
    result = search(applicants(6000, seed), "guarded_fit", model="logistic")
    new = applicants(40_000, 100)
    new["decision"] = result.model.predict(new)
    rates = new.groupby("group")["decision"].mean()[list("ABCD")]
    assert rates.min() / rates.max() > 0.8
    # Deciding on savings alone would be fair too, so the model must do better than that.
    assert (new["decision"] == new["repaid"]).mean() > (
        (new["savings"] > 0) == new["repaid"]
    ).mean()


@pytest.mark.parametrize("seed", range(3))
def test_no_shift_is_blown_up_to_fit_a_minor_groups_luck(seed):
    result = search(applicants(6000, seed), "guarded_threshold", model="logistic")
    # Scores lie between 0 and 1, and the features say nothing of these groups.
    assert np.abs(result.model.decider.policy.amounts[2:]).max() < 2


def test_a_tiny_groups_luck_does_not_deny_a_fair_model_its_margin():
    # Half of each large group is selected, and a third of the tiny one. Among the 21 of them in
    # tuning, that is about 1.3 standard errors, which the gate lets pass.
    selected = np.r_[np.tile([0, 1], 3000), np.tile([0, 0, 1], 10)]
    frame = pd.DataFrame({"group": ["A"] * 3000 + ["B"] * 3000 + ["C"] * 30, "old": selected})
    noise = np.random.default_rng(0).normal(size=len(frame))
    frame = frame.assign(repaid=selected, income=selected + noise)
    options = {"methods": ["reweighing"], "repeats": 1}
    decided = {"prediction": {"column": "old", "favorable": [1]}, "mitigate": options}
    result = fairaudit.mitigate(frame, SPEC | decided)
    assert result.summary[0].startswith("The incumbent already passes with margin")
