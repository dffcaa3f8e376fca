"""The layoff preset: who was selected against chance, and age at several cuts."""

import shlex

import numpy as np
import pandas as pd
import pytest
from scipy.stats import hypergeom

import fairaudit
from tests.hr_exports import layoffs

AGE = {"born": "Date of Birth", "at": "2026-06-30"}
SPEC = {"protected": {"age": AGE}, "prediction": "Selected for RIF", "preset": "layoff"}


def ages(frame):
    born = pd.to_datetime(frame["Date of Birth"])
    return 2026 - born.dt.year - (born.dt.month > 6)


def draw(is_member, is_selected):
    chance = hypergeom(len(is_member), is_selected.sum(), is_member.sum())
    return np.array([(is_member & is_selected).sum(), chance.mean(), chance.var()])


@pytest.mark.parametrize("age", [40, 50, 55, 60])
def test_standard_deviations_are_those_of_the_hypergeometric_distribution(age):
    frame = layoffs()
    table = fairaudit.measure(frame, SPEC | {"strata": ["Department"]}).layoff
    is_older, is_selected = ages(frame) >= age, frame["Selected for RIF"] == "Yes"
    units = {
        name: draw(is_older[rows.index], is_selected[rows.index])
        for name, rows in frame.groupby("Department")
    }
    for rows, unit, (selected, expected, variance) in (
        (table.overall, None, draw(is_older, is_selected)),
        (table.across_units, None, sum(units.values())),
        (table.by_unit, "Engineering", units["Engineering"]),
    ):
        [row] = [row for row in rows if (row.group, row.unit) == (f">= {age}", unit)]
        assert (row.selected, row.expected) == pytest.approx((selected, expected))
        assert row.standard_deviations == pytest.approx((selected - expected) / variance**0.5)


def test_one_department_is_a_finding_whatever_a_few_swaps_elsewhere():
    frame = layoffs()
    sales = frame.index[frame.Department == "Sales"]
    frame.loc[sales, "Selected for RIF"] = frame["Selected for RIF"][sales].to_numpy()[::-1]
    gate = fairaudit.measure(frame, SPEC | {"strata": ["Department"]}).gate
    assert "Engineering" in {finding.within for finding in gate.violations}


def by_age(rates):
    rows = [(age, int(n < 400 * rate)) for age, rate in rates.items() for n in range(400)]
    return pd.DataFrame(rows, columns=["age", "selected"])


def test_harm_to_the_oldest_is_found_where_the_split_at_40_hides_it():
    frame = by_age({30: 0.1, 35: 0.1, 42: 0.05, 47: 0.05, 62: 0.2})
    spec = {"protected": "age", "prediction": "selected", "preset": "layoff"}
    gate = fairaudit.measure(frame, spec).gate
    assert {gap.attribute for gap in gate.violations} == {"age >= 50", "age >= 55", "age >= 60"}
    assert fairaudit.measure(frame, spec | {"protected": {"age": {"cuts": []}}}).gate.passed


def test_the_bound_is_1_25():
    frame = pd.concat([by_age({30: 0.1, 45: 0.135})] * 10)
    gate = fairaudit.measure(
        frame, {"protected": "age", "prediction": "selected", "preset": "layoff"}
    ).gate
    assert [(gap.bound, gap.value) for gap in gate.violations] == [(1.25, pytest.approx(1.35))]


def test_fair_layoffs_seldom_fail():
    spec = SPEC | {"protected": {"age": AGE, "Gender": {}}, "strata": ["Department"]}
    gates = [fairaudit.measure(layoffs(400, 0.1, seed), spec).gate for seed in range(40)]
    assert sum(gate.status == "failed" for gate in gates) <= 5  # At 5%, more has a chance of 1.4%.


@pytest.mark.parametrize(
    ("name", "going", "staying"),
    [("Retained", "no", "yes"), ("Status", "Selected", "Not selected"), ("Impacted", "X", None)],
)
def test_any_plain_spelling_of_the_harm_gives_the_same_table(name, going, staying):
    frame = layoffs()
    expected = fairaudit.measure(frame, SPEC).layoff
    frame[name] = frame.pop("Selected for RIF").map({"Yes": going, "No": staying})
    assert fairaudit.measure(frame, SPEC | {"prediction": name}).layoff == expected


def test_a_column_that_does_not_say_which_way_it_points_is_asked_about():
    frame = layoffs().rename(columns={"Selected for RIF": "decision"})
    with pytest.raises(fairaudit.InputError, match="unfavorable="):
        fairaudit.measure(frame, SPEC | {"prediction": "decision"})


def test_in_a_summary_table_the_selected_are_the_harmed():
    frame = pd.DataFrame({"sex": ["Female", "Male"], "staff": 500, "selected": [100, 50]})
    spec = {"protected": "sex", "applicants": "staff", "selected": "selected", "preset": "layoff"}
    report = fairaudit.measure(frame, spec)
    assert [(gap.group, gap.value) for gap in report.gate.violations] == [
        ("Female", pytest.approx(2))
    ]
    assert (report.layoff.overall[0].selected, report.layoff.overall[0].expected) == (100, 75)


def test_a_spec_that_leaves_age_out_cannot_pass_over_it(cli):
    frame = by_age({30: 0.1, 62: 0.3}).assign(sex=lambda rows: rows.index % 2)
    frame.assign(dob=(2026 - frame.pop("age")).astype(str) + "-01-15").to_csv(
        "rif.csv", index=False
    )
    with pytest.raises(fairaudit.InputError, match="born="):
        fairaudit.measure(
            "rif.csv", {"protected": "sex", "prediction": "selected", "preset": "layoff"}
        )
    assert "protected.age.at" in "".join(cli("init", "rif.csv", "--preset", "layoff")[1:3])
    assert cli("measure", "--at", "2026-06-30").code == 1


def test_an_age_at_some_day_is_an_age(cli):
    by_age({30: 0.1, 62: 0.3}).rename(columns={"age": "Age at Notice"}).to_csv(
        "rif.csv", index=False
    )
    assert cli("measure", "rif.csv", "--preset", "layoff").code == 1


def test_the_age_at_hire_does_not_stand_in_for_the_age_at_the_layoff(cli):
    frame = by_age({30: 0.1, 62: 0.3})
    born = (2026 - frame.pop("age")).astype(str) + "-01-15"
    frame.assign(dob=born, age_at_hire=20 + frame.index % 23).to_csv("rif.csv", index=False)
    asked = cli("measure", "rif.csv", "--preset", "layoff")
    assert (asked.code, "--born dob" in asked.err) == (2, True)
    flags = "--preset", "layoff", "--born", "dob", "--at", "2026-06-30"
    assert cli("measure", "rif.csv", *flags).code == 1


def test_the_first_try_ends_in_a_command_that_tests_age_in_each_department(cli):
    layoffs().to_csv("list.csv", index=False)
    command = shlex.split(cli("measure", "list.csv").err.splitlines()[-1])
    done = cli(*command[1:-1], "2026-06-30")  # In place of today.
    assert (done.code, "Engineering" in done.text) == (1, True)


def test_a_cut_that_nobody_in_the_latest_period_reaches_withholds_no_verdict():
    rows = [
        {"year": year, "age": age, "kept": int(n > 3)}
        for year, oldest in ((2025, 65), (2026, 55))
        for age in range(25, oldest)
        for n in range(20)
    ]
    protected = {"age": {"bins": [40], "cuts": [60]}}
    assert fairaudit.measure(rows, protected=protected, prediction="kept", favorable=1, by="year")
