"""The presets eu-pay and uk-pay, against hand calculations."""

import pandas as pd
import pytest

import fairaudit
from fairaudit import InputError
from tests.payroll import audit, payroll

FULL_TIME = {"column": "salary", "hours": 40}
WITH_BONUS = {"column": "salary", "variable": "bonus"}


def test_uk_figures_with_ties_split_in_proportion():
    # Sixteen people. The six on 20 straddle the lower boundary, and four of them are women.
    women = {"salary": [10, 10, 20, 20, 20, 20, 30, 40], "bonus": [1, 2, 3, 4, 10, 0, 0, None]}
    men = {"salary": [20, 20, 30, 30, 30, 50, 60, 80], "bonus": [2, 4, 6, 8, 10, 30, 0, 0]}
    frame = pd.concat([pd.DataFrame(women).assign(sex="F"), pd.DataFrame(men).assign(sex="M")])
    pay = audit(frame, amount=WITH_BONUS, preset="uk-pay", protected=["sex"]).pay_report
    assert (pay.gaps[0].mean_gap, pay.gaps[0].median_gap) == pytest.approx((1 - 170 / 320, 1 / 3))
    assert (pay.gaps[1].mean_gap, pay.gaps[1].median_gap) == pytest.approx((1 - 4 / 10, 1 - 3 / 7))
    assert (pay.receiving.women, pay.receiving.men) == (5 / 8, 6 / 8)
    expected = [3 / 4, 3 / 4, 1 / 4, 1 / 4]  # Two of the six go below: a woman and a man.
    assert [own.women for own in pay.quartiles] == pytest.approx(expected)


def test_overtime_is_no_bonus_in_the_uk():
    frame = payroll(200).assign(bonus=100, Overtime_Pay=50)
    amount = {"column": "salary", "variable": ["bonus", "Overtime_Pay"], "hours": 40}
    with pytest.raises(fairaudit.InputError, match="overtime as neither pay nor bonus"):
        audit(frame, amount=amount, preset="uk-pay", protected=["sex"])


def test_quartiles_of_a_large_file_are_exact():
    frame = payroll(40_000, penalty=0.1)
    frame["salary"] += frame.index * 1e-7
    expected = (frame["sex"] == "F").groupby(pd.qcut(frame["salary"], 4), observed=True).mean()
    quartiles = audit(frame, amount=FULL_TIME, preset="uk-pay").pay_report.quartiles
    assert [own.women for own in quartiles] == pytest.approx(list(expected), abs=1e-9)


def test_the_eu_trigger_is_by_category_and_counts_variable_pay():
    frame = payroll(12_000).assign(bonus=0.0)
    report = audit(frame, amount=WITH_BONUS, preset="eu-pay", strata=["level"])
    assert report.gate.status == "passed"
    frame.loc[(frame["level"] == "L2") & (frame["sex"] == "M"), "bonus"] = 6000
    report = audit(frame, amount=WITH_BONUS, preset="eu-pay", strata=["level"])
    means = (frame["salary"] + frame["bonus"]).groupby([frame["sex"], frame["level"]]).mean()
    categories = report.pay_report.categories
    assert [own.mean_gap for own in categories] == pytest.approx(list(1 - means["F"] / means["M"]))
    assert [own.name for own in categories if own.triggered] == ["L2"]
    assert [own.group for own in report.gate.violations] == ["F in L2"]
    page = report.to_html()
    assert "joint pay assessment" in page
    assert "FAILED" not in page


def test_a_tiny_category_reaches_the_trigger_without_showing_anyones_pay():
    board = pd.DataFrame({"sex": ["F", "M"], "level": "Board", "salary": [83_210, 100_000]})
    report = audit(pd.concat([payroll(12_000), board]), preset="eu-pay", strata=["level"])
    category = report.pay_report.categories[0]
    assert (category.name, category.triggered, category.mean_gap) == ("Board", True, None)
    assert report.gate.status == "inconclusive"
    assert "16.8" not in report.gate.verdict
    assert report.gate.within_chance[0].value == pytest.approx(0.15)


def test_what_is_missing_is_asked_for():
    frame = payroll(200)
    assert len(audit(frame, preset="eu-pay").pay_report.missing) == 2
    frame["sex"] = frame["sex"].map({"M": 1, "F": 2})
    with pytest.raises(InputError, match="privileged="):
        audit(frame, amount=FULL_TIME, preset="uk-pay", protected=["sex"])
    coded = audit(
        frame, amount=FULL_TIME, preset="uk-pay", protected={"sex": {"privileged": ["1"]}}
    )
    assert coded.pay_report.men == (frame["sex"] == 1).sum()


def test_categories_of_one_sex_give_no_verdict():
    frame = payroll(penalty=0.3).assign(job=lambda f: f["job"] + f["sex"])
    assert audit(frame, preset="eu-pay", strata=["job"]).gate.status == "not_judged"


def test_compare_sees_a_categorys_gap_widen():
    old, new = (
        audit(payroll(4000, penalty=n), preset="eu-pay", strata=["level"]) for n in (0.1, 0.2)
    )
    change = fairaudit.compare(old, new)
    assert (change.passed, change.new_violations) == (False, [])
    assert fairaudit.compare(new, old).passed


@pytest.mark.parametrize(("share", "status"), [(1, "passed"), (0.1, "failed"), (None, "passed")])
def test_uk_pay_does_not_pass_a_plain_gap_in_bonuses(share, status):
    bonuses = [1000 + 50 * n for n in range(100)]
    both = [*bonuses, *(share * own for own in bonuses)] if share else [0] * 200
    frame = pd.DataFrame(
        {"sex": ["Male"] * 100 + ["Female"] * 100, "pay": [*range(100, 200)] * 2, "bonus": both}
    )
    amount = {"column": "pay", "variable": "bonus"}
    gate = fairaudit.measure(frame, {"protected": "sex", "amount": amount, "preset": "uk-pay"}).gate
    assert gate.status == status
    assert {own.audit for own in gate.violations} <= {"bonus"}
