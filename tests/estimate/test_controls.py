"""Adjusted gaps against statsmodels, and controls that would explain a gap away."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from fairaudit import InputError
from tests.payroll import audit, payroll, women

WOMEN = "C(sex, Treatment('M'))"
CONTROLS = ["level", "job", "tenure"]


def assert_agrees(group, fit, term=f"{WOMEN}[T.F]"):
    assert group.metrics["adjusted_difference"].value == pytest.approx(fit.params[term], rel=1e-6)
    assert group.amount.standard_error == pytest.approx(fit.bse[term], rel=0.01)


@pytest.mark.parametrize("rows", [900, 60_000])
def test_weighted_and_plain_fits(rows):
    frame = payroll(rows, penalty=0.05)
    formula = f"salary ~ {WOMEN} + level + job + tenure"
    plain = women(audit(frame, controls=CONTROLS))
    assert_agrees(plain, smf.ols(formula, frame).fit(cov_type="HC1"))
    classical = smf.ols(formula, frame).fit().bse[f"{WOMEN}[T.F]"]
    assert plain.amount.classical_standard_error == pytest.approx(classical, rel=1e-6)
    weighted = smf.wls(formula, frame, weights=frame["w"]).fit(cov_type="HC1")
    assert_agrees(women(audit(frame, controls=CONTROLS, weight="w")), weighted)


def test_amounts_and_controls_near_a_billion_with_a_small_spread():
    frame = payroll(penalty=0.05)
    frame = frame.assign(salary=1e9 + frame["salary"] / 1e4, tenure=1e9 + frame["tenure"])
    centred = frame.assign(salary=frame["salary"] - 1e9, tenure=frame["tenure"] - 1e9)
    fit = smf.ols(f"salary ~ {WOMEN} + level + tenure", centred).fit(cov_type="HC1")
    assert_agrees(women(audit(frame, controls=["level", "tenure"])), fit)


def test_logs_repeated_columns_and_each_intersection():
    frame = payroll(4000, penalty=0.1).assign(
        months=lambda f: 12 * f["tenure"], band=lambda f: f["level"] < "L3"
    )
    frame["cell"] = frame["sex"] + " & " + frame["race"]
    report = audit(
        frame,
        protected={"sex": {"privileged": ["M"]}, "race": {"privileged": ["A"]}},
        amount={"column": "salary", "scale": "log"},
        controls=["tenure", "months", "level", "band"],
    )
    cells = "C(cell, Treatment('M & A'))"
    fit = smf.ols(f"np.log(salary) ~ {cells} + level + tenure", frame).fit(cov_type="HC1")
    for group in report.audit("sex & race").groups:
        if group.role == "compared":
            assert_agrees(group, fit, f"{cells}[T.{group.name}]")
    metrics = women(report).metrics
    assert metrics["adjusted_ratio"].value == pytest.approx(
        np.exp(metrics["adjusted_difference"].value)
    )


def test_errors_are_clustered_by_person():
    frame = payroll(600).assign(person_id=range(600))
    frame = pd.concat([frame.assign(tenure=frame["tenure"] + year) for year in range(4)])
    frame["salary"] += np.random.default_rng(0).normal(0, 500, len(frame))
    fit = smf.ols(f"salary ~ {WOMEN} + level + tenure", frame).fit(
        cov_type="cluster", cov_kwds={"groups": frame["person_id"]}
    )
    assert_agrees(women(audit(frame, controls=["level", "tenure"])), fit)


def test_two_text_controls_with_thousands_of_levels():
    frame, random = payroll(20_000, penalty=0.07, jobs=2500), np.random.default_rng(2)
    sites = random.integers(0, 2000, len(frame))
    frame = frame.assign(site=[f"S{n}" for n in sites], female=(frame["sex"] == "F") * 1.0)
    frame["salary"] += random.normal(0, 4000, 2000)[sites]
    within = frame[["salary", "female"]]
    for _ in range(40):  # Alternating projections: another way to the same fit.
        for name in ("job", "site"):
            within = within - within.groupby(frame[name]).transform("mean")
    expected = within["salary"] @ within["female"] / (within["female"] @ within["female"])
    found = women(audit(frame, controls=["job", "site"])).metrics["adjusted_difference"]
    assert found.value == pytest.approx(expected, rel=1e-6)


def test_the_parts_add_up_to_the_raw_gap_and_the_cost_closes_the_rest():
    frame = payroll(penalty=0.1)
    group = women(audit(frame, controls=CONTROLS))
    fit = smf.ols(f"salary ~ {WOMEN} + level + job + tenure", frame).fit()
    tenure = frame.groupby("sex")["tenure"].mean()
    parts, gap = group.amount.explained, group.metrics["adjusted_difference"].value
    assert parts["tenure"] == pytest.approx(fit.params["tenure"] * (tenure["F"] - tenure["M"]))
    assert sum(parts.values()) + gap == pytest.approx(group.metrics["mean_difference"].value)
    frame.loc[frame["sex"] == "F", "salary"] += group.amount.cost_to_close / group.n
    closed = women(audit(frame, controls=CONTROLS)).metrics["adjusted_difference"]
    assert closed.value == pytest.approx(0, abs=1e-5)


def test_women_paid_less_at_equal_level_fail_though_their_mean_is_higher(cli):
    frame = payroll(3000, penalty=0.099)
    frame = frame[(frame["sex"] == "M") | (frame["level"] > "L2") | (frame.index % 6 == 0)]
    assert frame.groupby("sex")["salary"].mean().idxmax() == "F"
    frame.to_csv("pay.csv", index=False)
    flags = "--protected", "sex", "--amount", "salary", "--controls", "level,tenure"
    done = cli("measure", "pay.csv", *flags, "--json", "-")
    [finding] = json.loads(done.out)["gate"]["violations"]
    assert (done.code, finding["group"], finding["reference"]) == (1, "F", "M")


@pytest.mark.parametrize("kind", ["text", "number", "range", "nearly", "names", "blank"])
def test_a_control_that_gives_the_group_away_is_named_and_never_passes(kind):
    frame = payroll(penalty=0.0)
    female, few = frame["sex"] == "F", frame.index % 100 == 0
    frame["proxy"] = {
        "text": frame["job"] + frame["sex"],
        "number": female * 1,
        "range": frame["tenure"] % 5 + 4.9 * female,
        "nearly": np.where(female ^ few, "Ms", "Mr"),
        "names": [f"Person {n}" for n in frame.index],
        "blank": np.where(female & (frame.index % 2 == 0), "", frame["job"]),
    }[kind]
    frame.loc[frame["proxy"].eq("") if kind == "blank" else female ^ few, "salary"] *= 0.8
    report = audit(frame, controls=["level", "proxy"])
    assert report.gate.status == "not_judged"
    assert ("is missing" if kind == "blank" else "'proxy'") in report.gate.verdict
    assert "'level'" not in report.gate.verdict


def test_the_amount_is_no_control_under_any_name():
    frame = payroll().assign(monthly=lambda f: (f["salary"] / 12).round())
    for name in ("salary", "sex", "monthly"):
        with pytest.raises(InputError, match="explain any gap away"):
            audit(frame, controls=[name])


def test_pay_set_by_a_scale_has_no_gap_beyond_chance():
    frame = payroll().assign(salary=lambda f: 10_000.1 * f["level"].str[1].astype(int))
    gap = women(audit(frame, controls=["level", "tenure"])).metrics["adjusted_difference"]
    assert (gap.value, gap.p_value) == (0, 1)


def test_controls_as_people_type_them():
    frame = payroll(3000, penalty=0.1)
    frame["hired"] = pd.Timestamp("2026-01-01") - pd.to_timedelta(
        (frame["tenure"] * 100).round(), "D"
    )
    frame["job_code"] = frame["job"].str[1:].astype(int)
    frame.loc[:4, ["tenure", "hired"]] = None
    fit = smf.ols(f"salary ~ {WOMEN} + level + job + tenure", frame).fit(cov_type="HC1")
    frame.loc[::3, "level"] = " " + frame["level"].str.lower()
    frame["months"] = [f"{n:,.0f}" if n == n else "n/a" for n in frame["tenure"] * 1200]
    frame.to_csv("pay.csv", index=False)
    for tenure in ("tenure", "months", "hired"):
        report = audit("pay.csv", controls=["level", "job_code", tenure])
        assert_agrees(women(report), fit)
        assert "missing for 5 people" in " ".join(report.notes)


@pytest.mark.parametrize(("cell", "cause"), [("ten", "is not a number"), ("999", "What does 999")])
def test_a_stray_cell_in_a_numeric_control_is_named(cell, cause):
    frame = payroll(3000).astype({"tenure": str})
    frame.loc[2900, "tenure"] = cell
    with pytest.raises(InputError, match=cause):
        audit(frame, controls=["tenure"])
