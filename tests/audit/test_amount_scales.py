"""Amounts at or around 0, in logarithms, or in mixed units."""

import numpy as np
import pandas as pd
import pytest

import fairaudit
from tests.payroll import audit, payroll, women


@pytest.mark.parametrize(
    "keys",
    [
        {"preset": "lending", "protected": ["sex", "race"]},
        {"preset": "lending", "protected": ["sex", "job"], "controls": ["tenure"], "weight": "w"},
        {"preset": "lending", "protected": ["sex", "race"], "strata": ["level"]},
        {"protected": ["job"], "gate": {"rules": {"adverse_gap": 0, "mean_difference": 0}}},
    ],
    ids=str,
)
def test_nobody_fails_where_everybody_pays_the_same(keys):
    gate = audit(payroll(900).assign(apr=6.1), amount="apr", **keys).gate
    assert (gate.status, gate.violations, gate.within_chance) == ("passed", [], [])


def test_fair_prices_pass_beside_an_attribute_of_many_minor_groups():
    frame = payroll(3000).assign(apr=np.random.default_rng(1).normal(6, 0.3, 3000))
    assert audit(frame, amount="apr", preset="lending", protected=["sex", "job"]).gate.passed


@pytest.mark.parametrize("womens_overtime", [0, 1234.56])
@pytest.mark.parametrize("keys", [{}, {"weight": "w"}], ids=str)
def test_a_gap_is_undefined_where_mens_sum_is_0(womens_overtime, keys):
    frame = payroll(900, jobs=6).assign(overtime=lambda own: own["tenure"] * 317.13)
    frame.loc[frame["job"] == "J0", "overtime"] = (frame["sex"] == "F") * womens_overtime
    amount = {"column": "salary", "variable": "overtime"}
    report = audit(frame, preset="eu-pay", amount=amount, strata=["job"], **keys)
    first, *others = report.pay_report.categories
    assert (first.variable_gap, first.basic_gap is None) == (None, False)
    assert all(abs(own.variable_gap) < 0.5 for own in others)


def z_scores(gap, shift=0.0, rows=20_000):
    """A model's predictions, `gap` standard deviations lower for women."""
    half = np.random.default_rng(0).normal(size=(2, rows // 2))
    half = (half - half.mean(axis=1, keepdims=True)) / half.std(axis=1, ddof=1, keepdims=True)
    actual = np.tile(half[0], 2) + 0.1 + shift
    woman = np.arange(rows) < rows // 2
    predicted = actual + np.tile(0.1 * half[1], 2) - gap * woman
    return pd.DataFrame({"sex": np.where(woman, "F", "M"), "y": actual, "z": predicted})


def z_audit(frame, scale=None, **keys):
    amount = {"column": "z", "actual": "y", "higher_is": "favorable", "scale": scale}
    return audit(frame, amount=amount, **keys)


@pytest.mark.parametrize("worldview", ["WAE", "WYSIWYG"])
@pytest.mark.parametrize("shift", [0, -0.1, -1, 1, 3])
def test_a_verdict_on_z_scores_does_not_depend_on_where_zero_lies(shift, worldview):
    rule = {"WAE": "adverse_gap", "WYSIWYG": "adverse_error_gap"}[worldview]
    small, large = (z_audit(z_scores(gap, shift), worldview=worldview) for gap in (0.013, 0.3))
    assert small.gate.passed
    finding = next(own for own in large.gate.violations if own.rule.startswith("adverse"))
    if shift < 3:
        assert (finding.value, finding.bound) == (pytest.approx(0.3, abs=0.003), 0.2)
        assert women(large).metrics[rule].value is None
        assert large.provenance.spec["amount"]["scale"] == "standardized"


def test_any_amount_can_be_judged_in_standard_deviations():
    frame = z_scores(0.3, shift=100).assign(level=np.tile([*"ab"], 10_000))
    assert z_audit(frame).gate.passed
    [finding] = z_audit(frame, "standardized", controls=["level"]).gate.violations
    assert finding.value == pytest.approx(0.3, abs=0.003)


def test_a_rule_in_percent_on_z_scores_is_asked_about(cli):
    frame = z_scores(0.013, rows=2000)
    with pytest.raises(fairaudit.InputError, match="scale='linear'"):
        z_audit(frame, gate={"rules": {"adverse_gap": 0.05}})
    frame.to_csv("z.csv", index=False)
    cli("init", "z.csv", "--amount", "z", "--higher-is", "favorable")
    assert cli("measure").code == 0


def test_a_few_negative_corrections_leave_pay_in_percent():
    frame = payroll(penalty=0.1)
    frame.loc[:14, "salary"] = -2000
    assert audit(frame).gate.violations[0].rule == "adverse_gap"


@pytest.mark.parametrize(
    ("plain", "name", "mean"), [("minutes", "call_log_minutes", 45), ("amount", "ln_amount", 9000)]
)
def test_a_name_with_log_in_it_changes_nothing_where_the_values_are_none(plain, name, mean):
    frame = payroll(penalty=0.02).assign(value=lambda own: own["salary"] * mean / 60_000)
    first, second = (
        women(
            audit(
                frame.assign(**{n: frame["value"]}), amount={"column": n, "higher_is": "favorable"}
            )
        )
        for n in (plain, name)
    )
    assert first.metrics == second.metrics


@pytest.mark.parametrize("name", ["ln_int_rate", "log_wage", "lnwage", "lwage"])
def test_where_the_values_too_could_be_logarithms_the_run_asks(name):
    frame = pd.DataFrame({"sex": [*"FM"] * 100, name: [6.9, 7.0, 7.1, 7.2] * 50})
    amount = {"column": name, "higher_is": "favorable"}
    with pytest.raises(fairaudit.InputError, match="scale='logged'"):
        audit(frame, amount=amount)
    linear, logged = (
        women(audit(frame, amount=amount | {"scale": scale})).metrics["adverse_gap"].value
        for scale in ("linear", "logged")
    )
    assert (linear, logged) == pytest.approx((0.1 / 7.1, 1 - np.exp(-0.1)))


def prices(odd, even, separator=","):
    """Women pay 7.5 and men 6.5, written in two ways."""
    cells = [
        (own, (odd if row % 4 < 2 else even)(price))
        for row, (own, price) in enumerate([("F", 7.5), ("M", 6.5)] * 50)
    ]
    pd.DataFrame(cells, columns=["sex", "apr"]).to_csv("prices.csv", index=False, sep=separator)
    return "prices.csv"


@pytest.mark.parametrize("separator", [",", ";"])
@pytest.mark.parametrize(
    ("odd", "even"), [("{}%", "{}"), ("{} %", "{}"), ("${}", "\u20ac{}"), ("{}%", "${}")]
)
def test_a_column_in_two_units_is_refused(odd, even, separator):
    with pytest.raises(fairaudit.InputError, match="'apr' mixes units"):
        audit(prices(odd.format, even.format, separator), amount="apr")


@pytest.mark.parametrize(("odd", "even"), [("{}%".format, lambda n: n / 100), ("${}".format, str)])
def test_one_unit_written_in_two_ways_is_read(odd, even):
    [finding] = audit(prices(odd, even), amount="apr").gate.violations
    assert finding.value == pytest.approx(1 / 6.5)


def test_a_score_or_a_control_in_two_units_is_refused():
    frame = payroll(200).assign(share=["75%", "40", "55.5", "20.1%"] * 50)
    frame["share"] = [own.replace("5", str(row % 10), 1) for row, own in enumerate(frame["share"])]
    score = {"column": "share", "threshold": 0.5, "higher_is": "favorable"}
    for keys in ({"controls": ["share"]}, {"amount": None, "score": score}):
        with pytest.raises(fairaudit.InputError, match="'share' mixes units"):
            audit(frame, **keys)
