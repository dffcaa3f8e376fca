"""Amounts as lenders and payroll offices name and fill them."""

import numpy as np
import pytest

from tests.payroll import audit, payroll, women


@pytest.mark.parametrize("controls", [[], ["tenure"]])
def test_a_mean_below_zero_gives_no_percent_of_the_wrong_sign(controls):
    frame = payroll(800)
    noise = np.random.default_rng(0).normal(0, 0.01, 800)
    frame["rate_spread"] = np.where(frame.sex == "F", 0.2, -0.05) + noise
    report = audit(frame, amount="rate_spread", preset="lending", controls=controls)
    assert report.gate.status == "failed"
    assert float(report.gate.verdict.split(" is ")[1].split()[0]) == pytest.approx(0.25, abs=0.003)
    assert "% above" not in report.gate.verdict
    ratios = [own for name, own in women(report).metrics.items() if name.endswith("_ratio")]
    assert {own.value for own in ratios} == {None}


def test_ordinary_names_need_no_direction():
    frame = payroll(300).assign(**{"Hourly Rate": lambda f: f.salary / 1950})
    assert (
        "A higher 'Hourly Rate' is favorable."
        in audit(frame, amount="Hourly Rate", preset="uk-pay").notes
    )
    frame["Contract APR"] = frame.tenure
    assert "A higher 'Contract APR' is unfavorable." in audit(frame, amount="Contract APR").notes


def test_hmda_codes_are_categories():
    frame = payroll(300)
    frame["loan_purpose"] = np.resize([1, 2, 31, 32, 4], 300)
    frame["lien_status"] = np.resize([1, 2], 300)
    notes = audit(frame, controls=["loan_purpose", "lien_status"]).notes
    assert "Controls were read thus: 'loan_purpose', 'lien_status' as categories." in notes
