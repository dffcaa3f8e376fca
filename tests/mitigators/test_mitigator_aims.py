"""Mitigators act on what they are meant to, on data where that is planted."""

import numpy as np
import pandas as pd
import pytest

from fairaudit.mitigators.registry import MITIGATORS
from tests.applicants import SEPARATION, applicants, tuner


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_causal_regularizer_takes_the_weight_off_a_pure_proxy(seed):
    random = np.random.default_rng(seed)
    behind, skill = random.random(4000) < 0.5, random.normal(size=4000)
    chance = 1 / (1 + np.exp(-(0.7 + 1.5 * skill - 1.5 * behind)))
    frame = pd.DataFrame({"skill": skill, "proxy": random.normal(1.2 * behind)}).assign(
        group=np.where(behind, "B", "A"), label=(random.random(4000) < chance) * 1
    )
    at = MITIGATORS["causal_regularizer"](tuner(frame, aware=False).training, "counterfactual")
    on_skill, on_proxy = np.abs([at(strength).scorer.slopes for strength in (0, 0.1, 0.3, 1)]).T
    assert on_proxy[0] > on_proxy[1] > on_proxy[2]
    assert on_proxy[3] < on_proxy[0] / 5
    assert on_skill[3] > 1


@pytest.mark.parametrize("groups", ["AB", "ABC"])
def test_reject_option_balances_both_error_rates(groups):
    frame = applicants(6000, groups, gap=2)
    training = tuner(frame, **SEPARATION).training
    at = MITIGATORS["reject_option"](training, "separation")

    def mean_odds(strength):
        decider = training.decider(at(strength), training.cutoff)
        decided = frame.assign(favorable=decider.decide(training.encoded).favorable)
        return decided.groupby(["group", "label"])["favorable"].mean().groupby("group").mean()

    assert np.ptp(mean_odds(0)) > 0.2
    assert np.ptp(mean_odds(0.98)) < 0.01
