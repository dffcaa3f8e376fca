"""Amounts with no controls: the figures against pandas and scipy, the gate and the formats."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fairaudit
from fairaudit import InputError
from tests.payroll import audit, payroll, women


def by_sex(frame):
    return frame["salary"][frame["sex"] == "F"], frame["salary"][frame["sex"] == "M"]


@pytest.mark.parametrize(
    ("rows", "shift", "scale"), [(501, 0, 1), (60_000, 0, 1), (30_000, 1e9, 1e-4)]
)
def test_figures_agree_with_pandas(rows, shift, scale):
    frame = payroll(rows, penalty=0.1)
    frame["salary"] = shift + scale * frame["salary"]
    ours, theirs = (own - shift for own in by_sex(frame))
    metrics = women(audit(frame)).metrics
    gap = ours.mean() - theirs.mean()
    pooled = ((len(ours) - 1) * ours.var() + (len(theirs) - 1) * theirs.var()) / (rows - 2)
    assert metrics["mean_difference"].value == pytest.approx(gap, rel=1e-9)
    assert metrics["median_difference"].value == pytest.approx(
        ours.median() - theirs.median(), abs=1e-6
    )
    assert metrics["mean_ratio"].value == pytest.approx(
        1 + gap / (theirs.mean() + shift), rel=1e-12
    )
    assert metrics["standardized_mean_difference"].value == pytest.approx(
        gap / pooled**0.5, rel=1e-8
    )
    welch = stats.ttest_ind(ours, theirs, equal_var=False).confidence_interval()
    ends = metrics["mean_difference"].low, metrics["mean_difference"].high
    assert ends == pytest.approx(tuple(welch), abs=0.02 * (welch.high - welch.low))


def test_medians_are_exact_among_outliers_and_ties():
    frame = payroll(150_000)
    frame.loc[::3, "salary"] = frame["salary"].round(-4)
    frame.loc[:2, "salary"] = 1e13
    report = audit(frame, protected={"sex": {}, "race": {}})
    medians = frame.groupby(["sex", "race"])["salary"].median()
    crossed = report.audit("sex & race")
    reference = medians[tuple(crossed.reference.split(" & "))]
    for group in (own for own in crossed.groups if own.role == "compared"):
        expected = medians[tuple(group.name.split(" & "))] - reference
        assert group.metrics["median_difference"].value == pytest.approx(expected, abs=1e-6)


def test_counts_equal_repeated_rows_and_weights_give_weighted_means():
    frame = payroll(400, penalty=0.1).assign(n=lambda f: f["w"].round().astype(int))
    counted = women(audit(frame, count="n", controls=["level", "tenure"]))
    repeated = women(audit(frame.loc[frame.index.repeat(frame["n"])], controls=["level", "tenure"]))
    for name, own in counted.metrics.items():
        other = repeated.metrics[name]
        assert (own.value, own.low, own.high) == pytest.approx((other.value, other.low, other.high))
    means = [np.average(own, weights=frame["w"][own.index]) for own in by_sex(frame)]
    weighted = women(audit(frame, weight="w")).metrics["mean_difference"]
    assert weighted.value == pytest.approx(means[0] - means[1])


def test_repeating_a_persons_row_does_not_narrow_the_interval():
    frame = payroll(300).assign(employee_id=range(300))
    once = women(audit(frame)).metrics["mean_difference"]
    repeated = women(audit(pd.concat([frame] * 12)))
    persons = (frame["sex"] == "F").sum()
    assert (repeated.n, repeated.persons) == (12 * persons, persons)
    monthly = repeated.metrics["mean_difference"]
    assert (monthly.low, monthly.high) == pytest.approx((once.low, once.high))


@pytest.mark.parametrize(
    ("penalty", "status"), [(0.05, "inconclusive"), (0.049, "weak_pass"), (0.4, "failed")]
)
def test_the_bound_is_five_percent_or_more(penalty, status):
    pay = np.tile([30_000.0, 50_000, 70_000], 12)
    frame = pd.DataFrame({"sex": ["M"] * 36 + ["F"] * 36, "salary": [*pay, *pay * (1 - penalty)]})
    assert audit(frame).gate.status == status


def test_direction_comes_from_a_plain_name_or_is_asked_for():
    frame = payroll(penalty=0.1)
    for name, behind in (("Base Pay (USD)", "F"), ("APR", "M"), ("interest_rate", "M")):
        report = audit(frame.rename(columns={"salary": name}), amount=name)
        assert [own.group for own in report.gate.violations] == [behind]
    for name in ("price", "pay_cut", "y"):
        with pytest.raises(InputError, match="higher_is="):
            audit(frame.rename(columns={"salary": name}), amount=name)
    stated = audit(frame, amount={"column": "salary", "higher_is": "unfavorable"})
    assert stated.gate.violations[0].group == "M"


def test_a_column_of_logarithms_is_judged_in_percent_of_the_amount():
    frame = payroll(penalty=0.15).assign(ln_wage=lambda f: np.log(f["salary"]))
    [finding] = audit(frame, amount={"column": "ln_wage", "scale": "logged"}).gate.violations
    assert finding.value == pytest.approx(0.15, abs=0.03)


def test_a_minor_group_and_a_pool_of_tiny_ones_fail():
    frame = payroll(3000)
    frame.loc[:149, "race"] = [f"R{n % 50}" for n in range(150)]
    frame.loc[:149, "salary"] *= 0.8
    report = audit(frame, protected=["race"], controls=["level", "job"])
    assert any("groups" in own.group for own in report.gate.violations)


def test_people_of_unknown_group_must_not_hide_a_gap():
    frame = payroll(3000, penalty=0.0)
    hidden = (frame["sex"] == "F") & (frame.index % 2 == 0)
    frame.loc[hidden, "sex"] = "Prefer not to say"
    assert audit(frame).gate.status == "passed"
    frame.loc[hidden, "salary"] *= 0.8
    assert audit(frame).gate.status == "inconclusive"
    frame.loc[:1800, "sex"] = None
    assert audit(frame).gate.status == "not_judged"


def test_no_report_holds_one_persons_pay():
    frame = payroll(301).assign(site=lambda f: np.where(f.index < 2, "tiny", "large"))
    frame.loc[0, ["race", "sex", "salary"]] = "Alone", "F", 987_654.32
    report = audit(frame, protected=["sex", "race"], strata=["site"], controls=["level"])
    assert report.audit("race").group("Alone").amount is None
    text = report.to_json() + report.to_markdown(every=True) + report.to_junit()
    numbers = {float(n.replace(",", "")) for n in re.findall(r"\d[\d,]*\.?\d*", text)}
    assert not numbers & set(frame["salary"]) - set(frame["salary"].round(-1))
    assert not any(900_000 < number < 1_000_000 for number in numbers)


def test_money_as_people_write_it_and_blank_rows(cli):
    frame = payroll(200, penalty=0.2)
    expected = np.subtract(*(own.mean() for own in by_sex(frame[3:])))
    frame["salary"] = [
        f"{pay:,.2f} \u20ac".translate(str.maketrans(",.", ".,")) for pay in frame["salary"]
    ]
    frame.loc[:2, "salary"] = ["", "n/a", " "]
    frame[["sex", "salary"]].to_csv("pay.csv", sep=";", index=False)
    report = json.loads(cli("measure", "pay.csv", "--json", "-").out)
    assert report["rows"]["left_out"] == {"missing amount": 3}
    assert report["audits"][0]["metrics"]["mean_difference"]["value"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("cell", "flags", "cause"),
    [
        ("fifty", [], "'fifty' is not a number"),
        ("9999999", [], "What does 9999999 mean"),
        ("0", ["--scale", "log"], "has no logarithm"),
        ("1e200", [], "the limit"),
    ],
)
def test_bad_amounts_are_named(cli, cell, flags, cause):
    frame = payroll(200).astype({"salary": str})
    frame.loc[7, "salary"] = cell
    frame.to_csv("pay.csv", index=False)
    done = cli("measure", "pay.csv", "--protected", "sex", "--amount", "salary", *flags)
    assert (done.code, cause in done.err) == (2, True), done.err


def test_other_commands_know_an_amount(cli):
    payroll(penalty=0.2).to_csv("pay.csv", index=False)
    done = cli("measure", "pay.csv", "--protected", "sex", "--score", "salary")
    assert (done.code, "--amount" in done.err) == (2, True)
    assert cli("init", "pay.csv", "--controls", "level,tenure").code == 0
    assert "higher_is: favorable" in Path("fairaudit.yaml").read_text()
    assert "at equal controls" in cli("measure").text
    assert "adjusted difference" in cli("advise").text
    done = cli("mitigate")
    assert (done.code, "yes/no outcomes" in done.err) == (2, True)


def test_every_format_with_filters_a_join_and_periods():
    frame = payroll(penalty=0.2).assign(key=range(1500), year=lambda f: 2024 + f.index % 2)
    frame[["key", "sex"]].to_csv("people.csv", index=False)
    join = {"data": "people.csv", "id": "key"}
    report = audit(frame.drop(columns="sex"), join=join, drop={"level": ["L4"]}, by="year")
    kept = frame[(frame["level"] != "L4") & (frame["year"] == 2025)]
    expected = np.subtract(*(own.mean() for own in by_sex(kept)))
    assert report.trends[0].periods[1].metric.value == pytest.approx(expected)
    assert "The distribution of salary by sex" in report.to_html()
    assert "FAILED" in report.to_markdown()
    assert ElementTree.fromstring(report.to_junit()).get("failures") == "1"
    assert report.to_pandas()["mean"].min() == women(report).amount.mean.value


def test_compare_follows_the_gap():
    fair, narrow, wide = (audit(payroll(6000, penalty=own)) for own in (0, 0.08, 0.2))
    assert fairaudit.compare(fair, narrow).new_violations
    assert [own.direction for own in fairaudit.compare(narrow, wide).changes] == ["worse"]
    assert not fairaudit.compare(narrow, wide).passed
    Path("wide.json").write_text(wide.to_json())
    assert fairaudit.compare("wide.json", fair).passed


def predictions(bias=0.0, noise=1.0, penalty=0.2):
    frame, random = payroll(4000, penalty=penalty), np.random.default_rng(1)
    errors = random.normal(0, 3000, 4000)
    errors = np.where(frame["sex"] == "F", noise * errors + bias, errors)
    return frame.assign(predicted_salary=frame["salary"] + errors)


MODEL = {"column": "predicted_salary", "actual": "salary"}


def test_a_regression_model_is_judged_by_predictions_or_errors():
    assert audit(predictions(), amount=MODEL).gate.violations[0].rule == "adverse_gap"
    faithful = audit(predictions(), amount=MODEL, worldview="WYSIWYG")
    assert (faithful.gate.status, faithful.decision.fairness) == ("passed", "separation")
    for keys, rule in (
        ({"bias": -6000}, "adverse_error_gap"),
        ({"noise": 2}, "mean_absolute_error_ratio"),
    ):
        finding = audit(predictions(**keys), amount=MODEL, worldview="WYSIWYG").gate.violations[0]
        assert (finding.rule, finding.group) == (rule, "F")


def test_errors_agree_with_pandas_where_some_true_values_are_missing():
    frame = predictions(bias=-500, noise=1.5)
    frame.loc[::7, "salary"] = np.nan
    errors = frame["predicted_salary"] - frame["salary"]
    bias, size = (own.groupby(frame["sex"]).mean() for own in (errors, errors.abs()))
    metrics = women(audit(frame, amount=MODEL)).metrics
    assert metrics["mean_error_difference"].value == pytest.approx(bias["F"] - bias["M"])
    assert metrics["mean_absolute_error_ratio"].value == pytest.approx(size["F"] / size["M"])


def test_explain_finds_the_column_behind_a_gap_and_the_one_that_gives_the_group_away():
    frame = payroll(3000)
    frame = frame[(frame["sex"] == "M") | (frame["level"] < "L3") | (frame.index % 4 == 0)]
    frame = frame.assign(
        honorific=frame["sex"].map({"F": "Ms", "M": "Mr"}), monthly=frame["salary"] / 12
    )
    found = fairaudit.explain(frame, {"protected": ["sex"], "amount": "salary"})
    assert found.gaps[0].difference.value == pytest.approx(
        np.subtract(*(s.mean() for s in by_sex(frame)))
    )
    first = {own.part: own.text for own in reversed(found.findings)}
    assert "'level'" in first["control"]
    assert "'honorific'" in first["proxy"]
    assert "monthly" in str(found)


def test_a_scale_from_0_to_9_holds_no_code():
    rows = [{"sex": sex, "raise": points} for sex in "FM" for points in [*range(10)] * 5]
    assert fairaudit.measure(rows, protected="sex", amount="raise").gate.passed
