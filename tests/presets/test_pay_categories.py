"""The EU's trigger by category, with controls and with a list of rules. The data is synthetic."""

import numpy as np
import pandas as pd
import pytest

import fairaudit
from tests.payroll import adjusted_share, audit, payroll


def staff(penalty=0.0):
    """A year of tenure earns 1,000. In sales, which is small, women have five years less."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"job": ["sales"] * 200 + ["plant"] * 2000, "sex": ["F", "M"] * 1100})
    behind = (frame["job"] == "sales") & (frame["sex"] == "F")
    frame["tenure"] = random.uniform(5, 20, len(frame)) - 5 * behind
    pay = 40_000 + 1000 * frame["tenure"] + random.normal(0, 1000, len(frame))
    return frame.assign(salary=pay - penalty * behind)


def eu_audit(frame, **keys):
    return audit(frame, preset="eu-pay", strata=["job"], **keys)


@pytest.mark.parametrize("controls", [[], ["job"], ["job", "tenure"]])
def test_a_list_of_rules_does_not_drop_the_trigger(controls):
    report = eu_audit(staff(4000), controls=controls, gate={"rules": {"adverse_gap": 0.05}})
    assert [(own.rule, own.group) for own in report.gate.violations] == [
        ("category_gap", "F in sales")
    ]


def test_a_list_of_rules_can_move_the_bound():
    assert eu_audit(staff(), gate={"rules": {"category_gap": 0.2}}).gate.passed


@pytest.mark.parametrize("scale", ["linear", "log"])
@pytest.mark.parametrize(("penalty", "status"), [(0, "passed"), (4000, "failed")])
def test_a_category_is_judged_on_what_the_controls_leave(penalty, status, scale):
    frame = staff(penalty)
    report = eu_audit(
        frame, controls=["job", "tenure"], amount={"column": "salary", "scale": scale}
    )
    sales = frame[frame["job"] == "sales"]
    plant, found = report.pay_report.categories
    assert found.adjusted_gap == pytest.approx(adjusted_share(sales, ["tenure"]))
    assert (found.triggered, plant.triggered, plant.adjusted_gap) == (True, False, None)
    assert report.gate.status == status
    assert any("5% trigger in 'sales'" in note for note in report.notes)


@pytest.mark.parametrize("fault", ["gives the sex away", "is blank for the underpaid"])
def test_a_control_that_cannot_compare_people_justifies_nothing(fault):
    frame = staff()
    behind = (frame["job"] == "sales") & (frame["sex"] == "F")
    if fault == "gives the sex away":
        frame.loc[behind, "tenure"] -= 14
        frame.loc[behind, "salary"] -= 14_000
    else:
        frame.loc[behind & (frame["tenure"] < 5), "tenure"] = np.nan
    report = eu_audit(frame, controls=["tenure"])
    assert report.pay_report.categories[1].adjusted_gap is None
    assert report.gate.status == "failed"


def test_years_are_periods_and_not_categories_of_worker():
    years = [payroll(900, seed, jobs=8).assign(year=2024 + seed) for seed in range(3)]
    last = years[-1]
    last.loc[(last["sex"] == "F") & (last["job"] == "J0"), "salary"] *= 0.7
    frame = pd.concat(years)
    report = audit(frame, preset="eu-pay", by="year")
    assert report.pay_report.categories == []
    assert [(own.name, own.gated) for own in report.periods][1:] == [
        ("2025", False),
        ("2026", True),
    ]
    findings = audit(frame, preset="eu-pay", by="year", strata=["job"]).gate.violations
    assert ("F in J0", "2026") in [(own.group, own.within) for own in findings]
    last.loc[last["sex"] == "F", "salary"] *= 0.9
    findings = audit(pd.concat(years), preset="eu-pay", by="year").gate.violations
    assert "2026" in [own.within for own in findings]
    with pytest.raises(fairaudit.InputError, match="strata="):
        audit(frame, preset="eu-pay", by="job")
