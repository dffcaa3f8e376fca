import pandas as pd
import pytest

from sample_data.make_sospital import sospital
from tests.tables import ROOT


def test_the_generator_reproduces_the_file():
    stored = pd.read_csv(ROOT / "sample_data/sospital.csv")
    pd.testing.assert_frame_equal(sospital(), stored, check_dtype=False)


def test_need_is_equal_and_every_observed_label_is_biased():
    rates = sospital(100_000, seed=1).groupby("race").mean(numeric_only=True)
    ratios = rates.loc["Black"] / rates.loc["White"]
    assert ratios.high_need == pytest.approx(1, abs=0.05)
    assert ratios.outpatient_visits == pytest.approx(0.6, abs=0.02)
    assert ratios[["high_cost", "high_utilisation", "enrolled"]].max() < 0.6
