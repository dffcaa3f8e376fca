"""Approvals with controls, where race is known only as probabilities."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import fairaudit

RACE = {"probabilities": {"White": "p_white", "Black": "p_black"}, "privileged": ["White"]}
SPEC = {"protected": {"race": RACE}, "prediction": "approved", "preset": "lending"}


@pytest.fixture(scope="module")
def loans():
    """Synthetic. At equal scores, Black applicants are approved 15 points less often."""
    random = np.random.default_rng(0)
    chance = random.beta(0.3, 0.6, 3000)
    black, score = random.random(3000) < chance, random.random(3000)
    return pd.DataFrame(
        {
            "p_black": chance,
            "p_white": 1 - chance,
            "sex": random.choice(["F", "M"], 3000),
            "fico": 600 + 200 * score,
            "surname": random.choice(["Ash", "Birch", "Cedar"], 3000),
            "approved": (random.random(3000) < 0.3 + 0.6 * score - 0.15 * black) * 1,
        }
    )


def test_the_adjusted_gap_agrees_with_statsmodels(loans):
    spec = SPEC | {"protected": {"race": RACE, "sex": {}}, "controls": ["fico"]}
    report = fairaudit.measure(loans, spec)
    gap = report.audit("race").group("Black").metrics["adjusted_rate_difference"]
    fit = smf.ols("approved ~ p_black + fico", loans).fit(cov_type="HC1")
    assert gap.value == pytest.approx(fit.params["p_black"])
    assert [gap.low, gap.high] == pytest.approx([*fit.conf_int().loc["p_black"]], abs=2e-3)
    assert gap.low < -0.15 < gap.high
    assert f"{100 * gap.value:.1f}" in report.to_markdown()
    assert report.audit("sex").group("F").metrics["adjusted_odds_ratio"].value


def test_explain_does_not_list_a_surname_that_it_left_out(loans):
    [note] = (own for own in fairaudit.explain(loans, SPEC).notes if "Features:" in own)
    assert "'fico'" in note
    assert "surname" not in note
