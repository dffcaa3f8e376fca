"""The EU's trigger by category, with controls and with a list of rules. The data is synthetic."""

import numpy as np
import pandas as pd
import pytest

from tests.payroll import audit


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
    design = np.column_stack([sales["sex"] == "F", sales["tenure"], np.ones(len(sales))])
    effect = np.linalg.lstsq(design, sales["salary"], rcond=None)[0][0]
    plant, found = report.pay_report.categories
    assert found.adjusted_gap == pytest.approx(
        -effect / sales["salary"][sales["sex"] == "M"].mean()
    )
    assert (found.triggered, plant.triggered, plant.adjusted_gap) == (True, False, None)
    assert report.gate.status == status
    assert "The raw gap reaches the 5% trigger in 'sales'" in report.gate.verdict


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
