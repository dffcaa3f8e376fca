"""An adjusted gap is a share of what alike people get, and its controls need not be straight."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import fairaudit
from tests.payroll import adjusted_share, audit, payroll, women

PAY = np.array([30_000, 65_000, 70_000, 280_000])


def hospital(womens_shares, penalty=0.08, rows=3000):
    """Women hold these shares of four jobs, and get `penalty` less in each."""
    random = np.random.default_rng(0)
    job = random.integers(4, size=rows)
    woman = random.random(rows) < np.array(womens_shares)[job]
    fair = PAY[job] * random.lognormal(0, 0.05, rows)
    columns = {"sex": np.where(woman, "F", "M"), "job": np.array([*"abcd"])[job], "fair": fair}
    return pd.DataFrame(columns).assign(salary=fair * (1 - penalty * woman))


SEGREGATED = [
    (0.9, 0.85, 0.5, 0.1),
    (0.1, 0.15, 0.5, 0.9),
    (0.5, 0.5, 0.5, 0.5),
    (0.6, 0.6, 0.6, 0),
]


@pytest.mark.parametrize("shares", SEGREGATED, ids=str)
@pytest.mark.parametrize("held", ["controls", "strata"])
def test_the_same_gap_in_every_job_is_that_gap_however_segregated_the_jobs(shares, held):
    frame = hospital(shares)
    findings = audit(frame, **{held: ["job"]}).gate.violations
    finding = next(f for f in findings if f.group == "F" and bool(f.within) == (held == "strata"))
    assert finding.value == pytest.approx(0.08, abs=0.006)
    assert finding.value == pytest.approx(adjusted_share(frame, ["job"]))


def test_a_small_gap_does_not_swell_where_women_hold_the_best_jobs():
    assert audit(hospital((0.3, 0.3, 0.3, 0.7), penalty=0.035), controls=["job"]).gate.passed


def test_the_share_holds_among_three_groups_with_weights():
    frame = hospital(SEGREGATED[0], rows=9000).assign(w=np.tile([1, 2, 3], 3000))
    frame.loc[::7, ["sex", "salary"]] = np.array([["X"] * 1286, frame["fair"][::7]], object).T
    gap = women(audit(frame, controls=["job"], weight="w")).metrics["adverse_gap"]
    assert gap.value == pytest.approx(0.08, abs=0.006)


def test_the_share_holds_for_estimated_groups():
    random, rows = np.random.default_rng(0), 40_000
    job = random.integers(4, size=rows)
    chance = random.beta(*np.array([[0.9, 0.6, 0.3, 0.1], [0.3, 0.4, 0.6, 1.5]])[:, job])
    pay = PAY[job] * random.lognormal(0, 0.05, rows) * (1 - 0.08 * (random.random(rows) < chance))
    frame = pd.DataFrame({"b": chance, "w": 1 - chance, "job": job, "salary": pay})
    race = {"probabilities": {"Black": "b", "White": "w"}}
    report = audit(frame, protected={"race": race}, controls=["job"])
    assert report.gate.violations[0].value == pytest.approx(0.08, abs=0.006)


def test_a_models_error_is_a_share_of_what_the_group_is_owed():
    frame = hospital(SEGREGATED[0])
    report = audit(frame, amount={"column": "salary", "actual": "fair"}, worldview="WYSIWYG")
    assert women(report).metrics["adverse_error_gap"].value == pytest.approx(0.08)


def price_grid(seed, markup=0.0, decimals=0):
    """Prices step with a credit score, on which Black borrowers are lower."""
    random = np.random.default_rng(seed)
    black = random.random(5000) < 0.2
    score = np.clip(random.normal(730 - 45 * black, 50), 580, 850).round(decimals)
    steps = np.array([2.2, 1.4, 0.7, 0.3, 0.1, 0])[np.digitize(score, [620, 660, 700, 740, 780])]
    apr = 6 + steps + random.normal(0, 0.15, 5000) + markup * black
    return pd.DataFrame({"race": np.where(black, "Black", "White"), "fico": score, "apr": apr})


def price_review(frame):
    spec = {"preset": "lending", "protected": ["race"], "amount": "apr", "controls": ["fico"]}
    return fairaudit.measure(frame, spec)


@pytest.mark.parametrize("decimals", [0, 3], ids=["few values", "bins"])
def test_fair_prices_that_step_with_the_score_pass(decimals):
    frames = [price_grid(seed, decimals=decimals) for seed in range(10)]
    assert all(smf.ols("apr ~ race + fico", own).fit().pvalues.iloc[1] < 0.05 for own in frames)
    reports = list(map(price_review, frames))
    assert sum(not report for report in reports) <= 1
    assert "the flexible fit decides" in " ".join(reports[0].notes)


def test_a_markup_on_stepped_prices_is_that_of_a_fit_with_a_level_for_each_score():
    frame = price_grid(0, markup=0.05)
    gap = price_review(frame).audit("race").group("Black").metrics["adjusted_difference"]
    expected = -smf.ols("apr ~ race + C(fico)", frame).fit().params["race[T.White]"]
    assert (gap.value, gap.low < 0.05 < gap.high) == (pytest.approx(expected), True)


@pytest.mark.parametrize(("penalty", "passed"), [(0, True), (0.08, False)])
@pytest.mark.parametrize("keys", [{}, {"strata": ["site"]}, {"weight": "w"}], ids=str)
def test_pay_that_multiplies_with_each_level(penalty, passed, keys):
    random, rows = np.random.default_rng(0), 2000
    woman = random.random(rows) < 0.5
    ends = random.choice([1, 2, 3, 4, 5, 6, 7, 8, 9, 10], rows, p=[0.2, *[0.075] * 8, 0.2])
    level = np.where(woman, random.binomial(9, 0.5, rows) + 1, ends)
    pay = 20_000 * 1.3**level * random.lognormal(0, 0.05, rows) * (1 - penalty * woman)
    frame = pd.DataFrame({"sex": np.where(woman, "F", "M"), "level": level, "salary": pay})
    frame = frame.assign(site=np.tile([*"AB"], 1000), w=np.tile([1, 1, 2, 3], 500))
    report = audit(frame, controls=["level"], **keys)
    assert report.gate.passed == passed
    assert women(report).metrics["adverse_gap"].value == pytest.approx(penalty, abs=0.01)


@pytest.mark.parametrize("codes", [[1, 2, 3], [7120, 1510, 9340], list(range(100, 160))], ids=len)
def test_job_codes_give_one_gap_under_any_name(codes):
    random = np.random.default_rng(0)
    job = random.integers(len(codes), size=900)
    woman = random.random(900) < np.where(job % 3 == 1, 0.75, 0.35)
    pay = np.where(job % 3 == 1, 56_000, 42_000) * random.lognormal(0, 0.03, 900)
    frame = pd.DataFrame({"sex": np.where(woman, "F", "M"), "salary": pay * (1 - 0.1 * woman)})
    for name in ("job_code", "Stellencode"):
        report = audit(frame.assign(**{name: np.array(codes)[job]}), controls=[name])
        expected = adjusted_share(frame.assign(job=job), ["C(job)"])
        assert report.gate.violations[0].value == pytest.approx(expected)


def test_job_codes_give_one_odds_ratio_under_any_name():
    frame = hospital(SEGREGATED[0]).assign(
        code=lambda own: own["job"].map({"a": 1, "b": 4, "c": 2, "d": 3})
    )
    frame["hired"] = np.random.default_rng(0).random(3000) < np.where(frame["job"] == "c", 0.8, 0.3)
    spec = {"protected": ["sex"], "prediction": "hired", "controls": ["job"]}
    by_words = fairaudit.measure(frame, spec)
    coded = frame.rename(columns={"code": "job_code"})
    by_name = fairaudit.measure(coded, spec | {"controls": ["job_code"]})
    assert by_name.provenance.spec["categorical"] == ["job_code"]
    renamed = json.loads(json.dumps(by_name.provenance.spec).replace("job_code", "Stellencode"))
    by_spec = fairaudit.measure(frame.rename(columns={"code": "Stellencode"}), renamed)
    odds = [r.audits[0].metrics["adjusted_odds_ratio"].value for r in (by_words, by_name, by_spec)]
    assert odds == pytest.approx([odds[0]] * 3)


@pytest.mark.parametrize("penalty", [0, 0.08])
@pytest.mark.parametrize("levels", [[1, 2, 3, 4, 5, 6], [*"abcdef"]], ids=["numbers", "words"])
def test_pay_that_multiplies_with_two_controls(penalty, levels):
    random, rows = np.random.default_rng(0), 4000
    woman = random.random(rows) < 0.5
    step = np.clip(random.normal(np.where(woman, 1.5, 3.5), 1.3).round(), 0, 5).astype(int)
    abroad = random.random(rows) < np.where(woman, 0.25, 0.7)
    pay = 30_000 * 1.4**step * (1 + abroad) * (1 - penalty * woman) * random.normal(1, 0.05, rows)
    sex, place = np.where(woman, "F", "M"), np.where(abroad, "abroad", "home")
    frame = pd.DataFrame(
        {"sex": sex, "level": np.take(levels, step), "place": place, "salary": pay}
    )
    report = audit(frame, controls=["level", "place"])
    gap = report.audit("sex").group("F").metrics["adverse_gap"].value
    assert (gap, report.gate.passed) == (pytest.approx(penalty, abs=0.01), not penalty)
    assert list(report.audit("sex").group("F").amount.explained) == ["level & place"]


def test_a_slight_bend_counts_where_the_groups_lie_on_different_parts_of_it():
    """The step is under 1% of the variance, and women are mostly on it."""
    random, rows = np.random.default_rng(0), 60_000
    woman = random.random(rows) < 0.5
    score = np.where(woman, random.integers(8, 13, rows), random.integers(0, 21, rows))
    apr = 6 + 0.2 * (abs(score - 10) < 3) + random.normal(0, 1, rows)
    frame = pd.DataFrame({"sex": np.where(woman, "Female", "Male"), "score": score, "apr": apr})
    spec = {"protected": ["sex"], "preset": "lending", "amount": "apr", "controls": ["score"]}
    assert fairaudit.measure(frame, spec).gate.passed


def test_the_line_stands_where_it_gives_the_same_result():
    frame = payroll(penalty=0.1).assign(salary=lambda own: own["salary"] + 30 * own["tenure"] ** 2)
    gap = women(audit(frame, controls=["level", "tenure"])).metrics["adjusted_difference"]
    assert gap.value == pytest.approx(
        -smf.ols("salary ~ sex + level + tenure", frame).fit().params.iloc[1]
    )


def test_a_flexible_fit_does_not_depend_on_the_order_of_the_rows():
    frame = price_grid(0, decimals=3)
    first, second = (
        price_review(own).audit("race").group("Black").metrics["adjusted_difference"]
        for own in (frame, frame.sort_values("fico"))
    )
    assert (first.value, first.low) == pytest.approx((second.value, second.low))


@pytest.mark.parametrize("style", ["%m/%d/%y", "%d-%b-%y", "%B %d, %Y", "%d.%m.%Y", "%Y%m%d"])
@pytest.mark.parametrize(("name", "days", "step"), [("hired", 15_000, 1), ("job_start", 12, 407)])
def test_a_control_of_dates_counts_days_however_they_are_written(style, name, days, step):
    frame = payroll(600)
    frame["days"] = np.random.default_rng(0).integers(days, size=600) * step
    frame["salary"] -= frame["days"] / 2
    dates = pd.Timestamp("1966-03-31") + pd.to_timedelta(frame["days"], "D")
    frame.assign(**{name: dates.dt.strftime(style)}).to_csv("pay.csv", index=False)
    gap = women(audit("pay.csv", controls=[name])).metrics["adjusted_difference"]
    assert gap.value == pytest.approx(-smf.ols("salary ~ sex + days", frame).fit().params.iloc[1])
