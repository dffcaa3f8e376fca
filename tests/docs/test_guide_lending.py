"""The lending guide runs, shows real output, and says what is true of the hidden race."""

import pandas as pd
import pytest

from sample_data.make_loans import loans
from tests.guides import follow
from tests.tables import ROOT


@pytest.fixture(scope="module")
def truth():
    return loans()


def test_the_generator_reproduces_the_file(truth):
    stored = pd.read_csv(ROOT / "sample_data/loans.csv", dtype={"zip": str})
    pd.testing.assert_frame_equal(truth.drop(columns="race"), stored, check_dtype=False)


def test_the_guide(cli, truth):
    assert follow("docs/guide-lending.md", cli) == [0, 1, 1, 0, 0, 0, 0, 0, 1]

    before = truth.groupby("race").approved.mean()
    assert (before[["black", "hispanic"]] / before.white).round(3).tolist() == [0.497, 0.740]
    decided = pd.read_csv("decided.csv").fair_decision
    after = decided.groupby(truth.race).mean()
    assert min(after[["black", "hispanic"]] / after.white) > 0.8
    assert decided.mean() == pytest.approx(0.6, abs=0.02)
    price = truth.repaid[truth.approved == 1].mean() - truth.repaid[decided == 1].mean()
    assert price == pytest.approx(0.02, abs=0.015)
