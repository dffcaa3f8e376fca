"""Strata that cannot hold a sure gap are passed over, and that never changes a verdict."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

import fairaudit
from fairaudit.audit.gaps import Gaps
from fairaudit.audit.rates.gaps import RateGaps
from fairaudit.estimate.intervals import Proportion
from fairaudit.estimate.significance import equal_rates_mid_p, likelihoods

sizes = st.one_of(st.integers(1, 40), st.integers(1, 5000), st.integers(1, 10**6))
rates = st.builds(lambda n, share: Proportion(round(n * share) / n, n), sizes, st.floats(0, 1))


def test_likelihoods_are_binomial():
    found = likelihoods([Proportion(3 / 10, 10), Proportion(17 / 30, 30)])
    assert found == pytest.approx([binom.pmf(3, 10, 0.5), binom.pmf(17, 30, 0.5)])


@settings(max_examples=400)
@given(st.lists(rates, min_size=2, max_size=3))
def test_a_p_value_that_could_count_never_lies_far_under_its_floor(groups):
    ours, theirs, *_ = likelihoods(groups)
    # No audit corrects for 5e10 tests, so smaller p-values all count alike.
    assert max(equal_rates_mid_p(*groups[:2]), 1e-12) >= ours * theirs / 2 * (1 - 1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_the_gate_is_as_if_every_stratum_were_examined(seed, monkeypatch):
    random = np.random.default_rng(seed)
    rows, shares = 6000, [0.5, 0.3, 0.08, 0.06, 0.045, 0.015]
    frame = pd.DataFrame(
        {
            "group": random.choice(list("ABCDEF"), rows, p=shares),
            "site": random.integers(0, 12, rows),
            "repaid": random.integers(0, 2, rows),
        }
    )
    # One group fares worse at one site, by enough to lie near the gate's threshold.
    harmed = (frame["group"] == "ABCD"[seed % 4]) & (frame["site"] == 0)
    frame["hired"] = random.random(rows) < np.where(harmed, [0.38, 0.38, 0.2, 0.15][seed % 4], 0.6)
    spec = {
        "protected": {"group": {"privileged": ["B"]} if seed % 3 == 0 else {}},
        "prediction": {"column": "hired", "favorable": [True]},
        "label": {"column": "repaid", "favorable": [1]},
        "strata": ["site"],
        "gate": {"rules": {"four_fifths": 0.8, "average_odds_difference": 0.1}},
    }
    quick = fairaudit.measure(frame, spec).to_dict()["gate"]
    monkeypatch.setattr(RateGaps, "screen", Gaps.screen)
    assert quick == fairaudit.measure(frame, spec).to_dict()["gate"]
