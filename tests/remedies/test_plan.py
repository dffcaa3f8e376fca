"""Raises and refunds. Expected values come from statsmodels, or from a hand calculation."""

import json
import stat
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq

import fairaudit
from tests.payroll import payroll

SPEC = {"protected": "sex", "amount": "salary", "controls": ["level", "tenure"]}
FLAGS = "--protected", "sex", "--amount", "salary", "--controls", "level,tenure"
WOMAN = "I(sex == 'F')[T.True]"
FEW = settings(max_examples=10)


def remedy(frame, scale="linear", **keys):
    limits = {key: keys.pop(key) for key in ("budget", "max_raise", "groups") if key in keys}
    amount = {"column": "salary", "scale": scale}
    return fairaudit.remedy(frame, SPEC | {"amount": amount, "remedy": limits} | keys)


def fit(frame, value, terms="level + tenure", weights=None):
    formula = f"{value} ~ I(sex == 'F') + {terms}"
    return smf.wls(formula, frame, weights=frame[weights] if weights else 1.0).fit()


def by_hand():
    """At each level men get 100 more than its base, and women 80, 90 and 103. The gap is 9."""
    pay = [("M", 100), ("M", 100), ("M", 100), ("F", 80), ("F", 90), ("F", 103)]
    rows = [(sex, f"L{n}", 10 * n + salary) for n in range(4) for sex, salary in pay]
    return pd.DataFrame(rows * 3, columns=["sex", "level", "salary"])


def test_those_who_are_behind_get_one_share_of_their_shortfall():
    # Shortfalls of 20, 10 and 0 must yield 27, so the share is 0.9.
    report = remedy(by_hand(), controls=["level"])
    first = report.to_pandas()[:6]
    assert first["fair_expected"].tolist() == [100] * 6
    assert first["fair_adjustment"].tolist() == [0, 0, 0, 18, 9, 0]
    assert first["fair_amount"].tolist() == [100, 100, 100, 98, 99, 103]
    [gap] = report.plan.gaps
    assert (gap.share, gap.coefficient_before) == pytest.approx((0.9, -9))
    assert (report.plan.cost, report.plan.adjusted, report.gate.exit_code) == (324, 24, 0)


def test_a_cap_moves_money_to_others_as_far_as_their_expected_amount():
    report = remedy(by_hand(), controls=["level"], max_raise=0.125)
    assert report.to_pandas()["fair_adjustment"][:6].tolist() == [0, 0, 0, 10, 10, 0]
    assert report.plan.gaps[0].open_because == "max_raise"
    assert (report.plan.at_max_raise, report.plan.cost_without_limits) == (12, 324)


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize(("scale", "form"), [("linear", "{}"), ("log", "np.log({})")])
def test_the_plan_is_that_of_statsmodels(scale, form, weights):
    frame = payroll(600, penalty=0.08)
    report = remedy(frame, scale, **({"weight": weights} if weights else {}))
    expected = fit(frame, form.format("salary"), weights=weights).predict(frame.assign(sex="M"))
    expected = np.exp(expected) if scale == "log" else expected
    shortfall = (expected - frame["salary"]).clip(lower=0) * (frame["sex"] == "F")

    def gap(share):
        raised = frame.assign(new=frame["salary"] + share * shortfall)
        return fit(raised, form.format("new"), weights=weights).params[WOMAN]

    share, people = brentq(gap, 0, 1), report.to_pandas()
    assert people["fair_expected"].tolist() == pytest.approx(expected.tolist(), abs=0.006)
    assert people["fair_adjustment"].tolist() == pytest.approx(list(share * shortfall), abs=0.011)
    assert report.plan.cost == pytest.approx(
        share * shortfall @ frame.get(weights, 0 * expected + 1)
    )


@pytest.mark.parametrize("budget", [0, 150_000.37])
def test_the_written_file_gives_the_gap_that_the_report_promised(cli, budget):
    payroll(600, penalty=0.1).to_csv("pay.csv", index=False)
    flags = "--scale", "log", "--budget", budget, "--out", "plan.csv", "--json", "-"
    done = cli("remedy", "pay.csv", *FLAGS, *flags)
    plan, written = json.loads(done.out)["plan"], pd.read_csv("plan.csv")
    [gap] = plan["gaps"]
    refitted = fit(written, "np.log(fair_amount)").params[WOMAN]
    assert gap["coefficient_after"] == pytest.approx(refitted, abs=1e-9)
    assert gap["after"]["value"] == pytest.approx(1 - np.exp(refitted))
    assert np.interp(budget, plan["budgets"], gap["by_budget"]) == pytest.approx(
        gap["after"]["value"], abs=1e-4
    )
    assert (done.code, gap["open_because"]) == (1, "budget")
    assert budget - 0.02 <= written["fair_adjustment"].sum() <= budget + 1e-6


@FEW
@given(
    st.integers(0, 99), st.integers(0, 10**8), st.floats(0, 0.3), st.sampled_from(["linear", "log"])
)
def test_the_budget_and_the_caps_are_kept_to_the_cent(seed, cents, cap, scale):
    people = remedy(payroll(300, seed, 0.12), scale, budget=cents / 100, max_raise=cap).to_pandas()
    given = people["fair_adjustment"]
    assert np.round(100 * given).sum() <= cents
    assert np.allclose(100 * given, np.round(100 * given), rtol=0, atol=1e-6)
    assert given.between(0, cap * people["salary"] + 1e-6).all()
    assert (people["fair_amount"] <= people["fair_expected"])[given > 0].all()
    assert not given[people["sex"] == "M"].any()


@FEW
@given(st.integers(0, 99), st.lists(st.integers(0, 10**6), min_size=2, max_size=2))
def test_a_larger_budget_never_leaves_a_wider_gap(seed, budgets):
    frame = payroll(300, seed, 0.12)
    small, large = (
        remedy(frame, "log", budget=n).plan.gaps[0].after.value for n in sorted(budgets)
    )
    assert large <= small + 1e-12


@FEW
@given(st.integers(0, 99), st.floats(0, 0.06), st.sampled_from(["balanced", "significant"]))
def test_only_data_that_does_not_exit_0_gets_adjustments(seed, penalty, evidence):
    report = remedy(payroll(60, seed, penalty), gate={"evidence": evidence})
    assert report.to_pandas()["fair_adjustment"].any() != report.before.gate.passed


@FEW
@given(st.integers(0, 99), st.sampled_from([None, 90_000]), st.booleans())
def test_the_order_of_the_rows_does_not_matter(seed, budget, by_level):
    frame = payroll(400, seed, 0.1)
    keys = {"protected": ["sex", "race"], "strata": ["level"] if by_level else [], "budget": budget}
    ours, theirs = (
        remedy(f, **keys).to_pandas() for f in (frame, frame.sample(frac=1, random_state=seed))
    )
    pd.testing.assert_frame_equal(ours, theirs.sort_index())


def test_a_named_group_is_remedied_though_the_audit_passes():
    frame = payroll(3000, penalty=0.02)
    assert remedy(frame).plan.adjusted == 0
    people = remedy(frame, groups=["Sex=f"]).to_pandas()
    assert fit(people, "fair_amount").params[WOMAN] == pytest.approx(0, abs=0.01)


def test_two_attributes_are_closed_together_even_where_pay_follows_a_formula():
    frame = payroll(900)
    base = 40_000 + 5000 * frame["level"].str[1].astype(int)
    frame["salary"] = base - 4000 * (frame["sex"] == "F") - 5000 * (frame["race"] == "B")
    report = remedy(frame, protected=["sex", "race"])
    assert report.to_pandas()["fair_amount"].tolist() == pytest.approx(base.tolist(), abs=1)
    assert report.gate.passed


def test_a_gap_that_only_one_intersection_has_is_paid_to_it():
    frame = payroll(4000)
    is_harmed = (frame["sex"] == "F") & (frame["race"] == "B")
    frame["salary"] *= 1 - 0.2 * is_harmed
    report = remedy(frame, "log", protected=["sex", "race"])
    given = report.to_pandas()["fair_adjustment"]
    assert given[is_harmed].sum() > 0.9 * given.sum()
    assert report.gate.passed


def test_a_gap_that_the_raises_open_is_closed_too_if_the_money_lasts():
    frame = payroll(150, seed=11, penalty=0.12)
    report = remedy(frame, protected=["sex", "race"])
    assert "race" not in {gap.attribute for gap in report.before.gate.open_gaps}
    assert ("race" in {gap.attribute for gap in report.plan.gaps}, report.gate.passed) == (
        True,
        True,
    )
    short = remedy(frame, protected=["sex", "race"], budget=report.plan.cost - 1)
    assert "race" not in {gap.attribute for gap in short.plan.gaps}


@pytest.mark.parametrize("keys", [{}, {"preset": "eu-pay"}])
def test_with_strata_the_gap_closes_in_each(keys):
    frame = payroll(3000)
    frame["salary"] *= 1 - (frame["sex"] == "F") * (0.04 + 0.03 * frame["level"].str[1].astype(int))
    report = remedy(frame, strata=["level"], **keys)
    for _, level in report.to_pandas().groupby("level"):
        assert fit(level, "fair_amount", "tenure").params[WOMAN] == pytest.approx(0, abs=25)
    by_level = [cost.cost for cost in report.plan.costs if cost.within]
    assert by_level == pytest.approx(
        report.to_pandas().groupby("level")["fair_adjustment"].sum().tolist()
    )
    assert report.gate.passed


def test_a_gap_in_one_stratum_leaves_the_others_alone():
    frame = payroll(3000)
    frame["salary"] *= 1 - 0.12 * ((frame["sex"] == "F") & (frame["level"] == "L2"))
    people = remedy(frame, strata=["level"]).to_pandas()
    assert set(people["level"][people["fair_adjustment"] > 0]) == {"L2"}


def test_the_latest_period_is_remedied_by_itself():
    frame = payroll(3000).assign(year=lambda rows: 2022 + rows.index % 5)
    frame["salary"] *= 1 - 0.12 * ((frame["sex"] == "F") & (frame["year"] == 2026))
    people = remedy(frame, by="year").to_pandas()
    assert set(people["year"][people["fair_adjustment"] > 0]) == {2026}
    assert fit(people[people["year"] == 2026], "fair_amount").params[WOMAN] == pytest.approx(
        0, abs=0.01
    )


def test_each_person_is_paid_in_their_own_currency_and_period():
    frame = payroll(900, penalty=0.1)
    kind = frame.index % 3
    mixed = frame.assign(
        per=np.array(["year", "month", "hour"])[kind],
        ccy=np.where(frame.index % 2, "EUR", "SEK"),
        hours=40,
    )
    in_a_year = np.array([1, 12, 2080])[kind] * np.where(frame.index % 2, 1, 0.1)
    mixed["salary"] /= in_a_year
    currency = {"column": "ccy", "rates": {"EUR": 1, "SEK": 0.1}}
    amount = {"column": "salary", "per": "per", "hours": "hours", "currency": currency}
    plain, report = remedy(frame, budget=500_000), remedy(mixed, amount=amount, budget=500_000)
    yearly = report.to_pandas()["fair_adjustment"] * in_a_year
    assert yearly.tolist() == pytest.approx(plain.to_pandas()["fair_adjustment"].tolist(), abs=12)
    assert 499_979 <= yearly.sum() <= 500_000
    assert (report.plan.cost, report.plan.basis) == (pytest.approx(yearly.sum()), "a year in EUR")


def loans():
    frame = payroll(900).assign(loan=lambda rows: 100_000 + 1000 * rows.index)
    noise = np.random.default_rng(1).normal(0, 0.3, len(frame))
    return frame.assign(
        apr=(7 - 0.1 * frame["tenure"] + 0.4 * (frame["sex"] == "F") + noise).round(3)
    )


def test_a_price_is_cut_and_a_base_turns_points_into_money():
    spec = SPEC | {"amount": "apr", "preset": "lending", "remedy": {"base": "loan"}}
    report = fairaudit.remedy(loans(), spec)
    people = report.to_pandas()
    assert people["fair_adjustment"].max() == 0
    assert (people["fair_amount"] >= people["fair_expected"])[people["fair_adjustment"] < 0].all()
    assert fit(people, "fair_amount").params[WOMAN] == pytest.approx(0, abs=1e-6)
    money = -people["fair_adjustment"] / 100 * people["loan"]
    assert people["fair_refund"].tolist() == pytest.approx(money.tolist(), abs=0.006)
    assert report.plan.cost == pytest.approx(money.sum())
    assert report.plan.gaps[0].before.value == pytest.approx(100 * fit(people, "apr").params[WOMAN])


def test_refunds_keep_to_a_budget_as_they_are_written():
    spec = SPEC | {"amount": "apr", "remedy": {"base": "loan", "budget": 100_000}}
    refunds = fairaudit.remedy(loans(), spec).to_pandas()["fair_refund"]
    assert 99_990 < round(refunds.sum(), 2) <= 100_000


def test_rows_outside_the_audit_keep_their_place_and_their_pay(cli):
    frame = payroll(400, penalty=0.12).astype({"tenure": object, "salary": object})
    frame.loc[frame.index[frame["sex"] == "F"][:3], "tenure"] = None
    frame.loc[[50, 399], "salary"] = None
    frame.to_csv("pay.csv", index=False)
    flags = "--drop", "job=J1", "--out", "plan.csv", "--json", "-"
    done, written = cli("remedy", "pay.csv", *FLAGS, *flags), pd.read_csv("plan.csv")
    pd.testing.assert_frame_equal(written[frame.columns], pd.read_csv("pay.csv"))
    unassessed = written["tenure"].isna() | (written["job"] == "J1") | written["salary"].isna()
    assert written["fair_expected"].isna().equals(unassessed)
    assert written["fair_amount"][unassessed].equals(written["salary"][unassessed])
    lacking = (written["tenure"].isna() & (written["job"] != "J1")).sum()
    assert json.loads(done.out)["plan"]["unassessed"] == lacking > 0


def test_a_european_file_gets_decimal_commas_and_a_joined_one_the_same_plan(cli):
    frame = payroll(400, penalty=0.12).rename_axis("id").reset_index()
    frame.to_csv("plain.csv", index=False)
    frame.drop(columns="sex").to_csv("pay.csv", index=False, sep=";", decimal=",")
    frame[["id", "sex"]][::-1].to_csv("sexes.csv", index=False)
    cli("remedy", "plain.csv", *FLAGS, "--out", "a.csv")
    cli("remedy", "pay.csv", *FLAGS, "--join", "sexes.csv", "--join-id", "id", "--out", "b.csv")
    plain, european = pd.read_csv("a.csv"), pd.read_csv("b.csv", sep=";", decimal=",")
    assert european["fair_amount"].tolist() == plain["fair_amount"].tolist()


def test_the_list_is_private_and_replaces_only_an_earlier_one(cli):
    payroll(300, penalty=0.12).assign(note="=1+1").to_csv("pay.csv", index=False)
    for out in ("plan.csv", "plan.parquet", "plan.xlsx"):
        for _ in range(2):
            assert cli("remedy", "pay.csv", *FLAGS, "--out", out).code == 0
            assert stat.S_IMODE(Path(out).stat().st_mode) == 0o600
            Path(out).chmod(0o644)
    sheet = openpyxl.load_workbook("plan.xlsx").active
    assert (sheet["H2"].data_type, sheet["K2"].number_format) == ("s", "#,##0.00")
    assert (sheet["A1"].font.bold, sheet.freeze_panes, sheet.auto_filter.ref) == (
        True,
        "A2",
        "A1:K301",
    )
    assert pd.read_csv("plan.csv")["note"][0] == "'=1+1"
    pd.read_csv("plan.csv").assign(approved_by="HR").to_csv("plan.csv", index=False)
    for out in ("plan.csv", "pay.csv"):
        before = Path(out).read_bytes()
        assert cli("remedy", "pay.csv", *FLAGS, "--out", out).code == 2
        assert Path(out).read_bytes() == before


def test_no_report_holds_what_one_or_two_people_get():
    frame = payroll(600, penalty=0.12)
    frame["site"] = np.where(frame.index % 2, "North", "South")
    frame.loc[frame[frame["sex"] == "F"]["salary"].idxmin(), "site"] = "Island"
    report = remedy(frame, strata=["site"])
    costs = {cost.within: cost.cost for cost in report.plan.costs}
    # Beside the total, a second blank keeps the first from being worked out.
    assert costs["Island"] is None
    assert [costs["North"], costs["South"]].count(None) == 1
    people, text = report.to_pandas(), report.to_json() + report.to_html(every=True)
    given = people[people["fair_adjustment"] > 100]
    for column in ("salary", "fair_adjustment", "fair_amount"):
        assert not [n for n in given[column] if f" {n:.2f}" in text or f">{n:,.2f}" in text]


def test_compare_and_report_take_the_audits_before_and_after(cli, opened):
    payroll(900, penalty=0.1).to_csv("pay.csv", index=False)
    assert "fairaudit remedy" in cli("measure", "pay.csv", *FLAGS, "--json", "before.json").text
    cli(
        "remedy",
        "pay.csv",
        *FLAGS,
        "--out",
        "plan.csv",
        "--json",
        "after.json",
        "--html",
        "plan.html",
    )
    again = "--protected", "sex", "--amount", "fair_amount", "--higher-is", "favorable"
    cli("measure", "plan.csv", *again, "--controls", "level,tenure", "--json", "again.json")
    for after in ("after.json", "again.json"):
        change = fairaudit.compare("before.json", after)
        assert (change.passed, len(change.resolved_violations)) == (True, 1)
    assert "Plan to close the gaps" in cli("report", "before.json", "after.json").text
    assert opened("plan.html").locator("figure svg").count() == 1


@pytest.mark.parametrize(
    ("flags", "fix"),
    [
        (["--controls", ""], "--controls"),
        (["--budget", "lots"], "such as 0.5 or 25000"),
        (["--budget", "250,000"], "no unit or thousands mark"),
        (["--budget", "nan"], "such as 0.5 or 25000"),
        (["--budget", "-1"], "from 0"),
        (["--max-raise", "15"], "0.15 for 15%"),
        (["--group", "Women"], "'sex=F'"),
        (["--base", "loan"], "unit: percent"),
        (["--match", "job"], "under controls"),
        (["--id", "nobody"], "Columns:"),
        (["--amount", "apr", "--budget", "5"], "--base"),
        (["--amount", "apr", "--base", "gappy"], "Fill it in"),
        (["--amount", "salary", "--amount", "apr"], "one amount"),
    ],
)
def test_bad_input_exits_2_with_the_fix_and_writes_nothing(cli, flags, fix):
    loans().assign(gappy=lambda rows: rows["loan"].where(rows.index % 2 == 0)).to_csv(
        "pay.csv", index=False
    )
    Path("spec.yaml").write_text(json.dumps(SPEC))
    done = cli("remedy", "pay.csv", "--config", "spec.yaml", *flags, "--out", "plan.csv")
    assert (done.code, fix in done.err, Path("plan.csv").exists()) == (2, True, False)


def test_people_with_several_rows_are_counted_as_rows():
    staff = by_hand().rename_axis("id").reset_index()
    report = remedy(pd.concat([staff, staff]), controls=["level"], person="id")
    assert "in 48 rows" in report.summary  # Two of three women, at four levels, six times over.
    assert any("several rows" in note for note in report.notes)


def test_an_adjustment_of_over_a_quarter_is_counted_in_a_check():
    staff = by_hand()
    assert not any("quarter" in note for note in remedy(staff, controls=["level"]).notes)
    staff.loc[3, "salary"] = 40
    assert any("amount in 1 row." in note for note in remedy(staff, controls=["level"]).notes)


def test_a_rate_with_a_percent_sign_keeps_it_and_dates_stay_dates(tmp_path):
    loans = by_hand().assign(apr=lambda d: (20 - d["salary"] / 10).map("{:.2f}%".format))
    loans.drop(columns="salary").assign(day="2024-03-05").to_csv(tmp_path / "in.csv", index=False)
    spec = {"protected": "sex", "amount": {"column": "apr", "higher_is": "unfavorable"}}
    for name in ("out.csv", "out.xlsx"):
        fairaudit.remedy(tmp_path / "in.csv", spec | {"controls": ["level"]}, out=tmp_path / name)
    # Women pay 2 and 1 points too much and 0.3 too little, so nine tenths of the excess goes.
    assert list(pd.read_csv(tmp_path / "out.csv")["fair_amount"][2:5]) == ["10%", "10.2%", "10.1%"]
    row = openpyxl.load_workbook(tmp_path / "out.xlsx").active[5]
    assert (row[-1].value, row[-1].number_format[-1]) == (pytest.approx(0.102), "%")
    assert row[3].is_date
