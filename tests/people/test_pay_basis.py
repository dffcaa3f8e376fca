"""Pay is compared in one period, working time and currency, or the run asks."""

import numpy as np
import pandas as pd
import pytest

import fairaudit
from tests.hr_exports import BASIS, RATES, census, in_euros, results

CONTROLS = ["Grade", "Country"]


def audit(frame, amount=BASIS, **keys):
    return fairaudit.measure(frame, {"protected": "Gender", "amount": amount} | keys)


def means(report):
    return {group.name: group.amount.mean.value for group in report.audits[0].groups}


def test_the_gap_is_that_of_a_regression_on_hourly_pay_in_one_currency():
    frame = in_euros(census())
    terms = pd.get_dummies(frame[["Gender", *CONTROLS]], drop_first=True).assign(one=1)
    fit = np.linalg.lstsq(terms.to_numpy(float), np.log(frame.hourly), rcond=None)[0]
    report = audit(census(), BASIS | {"scale": "log"}, controls=CONTROLS)
    women = report.audits[0].group("Female")
    assert women.metrics["adjusted_difference"].value == pytest.approx(-fit[0])
    assert (report.gate.status, report.audits[0].basis) == ("failed", "an hour in EUR")
    owed = frame.yearly[frame.Gender == "Female"].sum() * (np.exp(fit[0]) - 1)
    assert women.amount.cost_to_close == pytest.approx(owed)


def test_a_fair_payroll_with_more_women_part_time_passes():
    assert audit(census(gap=0), controls=CONTROLS).gate.exit_code == 0


def test_variable_pay_is_added_by_the_hour():
    frame = in_euros(census())
    expected = (frame.hourly + frame.variable / frame.hours).groupby(frame.Gender).mean()
    report = audit(census(), BASIS | {"variable": ["Bonus", "Overtime"]})
    assert means(report) == pytest.approx(expected.to_dict())


@pytest.mark.parametrize("preset", [None, "eu-pay"])
@pytest.mark.parametrize(("per", "periods"), [("hour", None), ("week", 52), ("month", 12)])
def test_the_same_people_give_the_same_report_in_any_period(per, periods, preset):
    frame = in_euros(census(300))
    kept = frame[["Gender", "Grade", "Weekly Hours", "variable"]]
    amount = {"column": "pay", "hours": "Weekly Hours", "variable": "variable"}
    reports = [
        audit(kept.assign(pay=pay), amount | {"per": period}, strata=["Grade"], preset=preset)
        for period, pay in (("year", frame.yearly), (per, frame.yearly / (periods or frame.hours)))
    ]
    assert results(reports[1]) == pytest.approx(results(reports[0]))


@pytest.mark.parametrize("whole", [1, 100])
def test_fte_gives_a_year_at_full_time(whole):
    frame = census().assign(FTE=lambda rows: whole * rows.pop("Weekly Hours") / 40)
    report = audit(frame, BASIS | {"hours": None, "fte": "FTE"})
    expected = in_euros(census()).groupby("Gender").hourly.mean() * 2080
    assert means(report) == pytest.approx(expected.to_dict())
    assert report.audits[0].basis == "a year at full time in EUR"


@pytest.mark.parametrize("time", [{"hours": "Weekly Hours"}, {"fte": "FTE", "hours": 40}])
def test_pay_that_is_scaled_to_full_time_is_asked_about_and_then_gives_the_same(time):
    frame = in_euros(census()).assign(FTE=lambda rows: rows["Weekly Hours"] / 40)
    frame = frame[["Gender", "Weekly Hours", "FTE", "variable"]].assign(salary=frame.hourly * 2080)
    amount = {"column": "salary", "per": "year", "variable": "variable"} | time
    with pytest.raises(fairaudit.InputError, match="for_hours="):
        audit(frame, amount)
    expected = means(audit(census(), BASIS | {"variable": ["Bonus", "Overtime"]}))
    assert means(audit(frame, amount | {"for_hours": "full-time"})) == pytest.approx(expected)


@pytest.mark.parametrize("words", [("Biweekly", "Monthly"), ("Hourly", "Salary")])
def test_a_column_that_is_not_the_period_of_the_pay_is_refused(words):
    frame = in_euros(census())
    frame = frame[["Gender"]].assign(pay=frame.hourly * 2080, paid=np.resize(words, len(frame)))
    with pytest.raises(fairaudit.InputError, match="per='year'"):
        audit(frame, {"column": "pay", "per": "paid", "hours": 40})


def test_large_sums_in_a_small_currency_are_not_taken_for_a_years():
    frame = (
        census().query("Currency == 'SEK' and `Pay Basis` == 'Monthly'").drop(columns="Pay Basis")
    )
    with pytest.raises(fairaudit.InputError, match="per="):
        audit(frame, {"column": "Base Pay", "hours": "Weekly Hours"})


def test_currency_signs_and_other_spellings_are_read():
    frame = census().replace({"Hourly": " per hour", "Annual": "SALARY", "EUR": "eur "})
    signs = frame.Currency.map({"eur ": "€", "SEK": "", "PLN": "$"})
    frame["Base Pay"] = signs + frame["Base Pay"].map("{:,.2f}".format)
    assert means(audit(frame)) == pytest.approx(means(audit(census())))


@pytest.mark.parametrize("key", ["per", "hours", "currency"])
def test_each_part_of_a_mixed_basis_is_asked_about(key):
    with pytest.raises(fairaudit.InputError, match=f"{key}="):
        audit(census(), BASIS | {key: None})


def test_a_column_that_does_not_vary_among_those_audited_is_not_asked_about():
    keep = {"Country": ["Germany"], "Pay Basis": ["Annual"], "Weekly Hours": ["40"]}
    assert audit(census(), "Base Pay", keep=keep).audits[0].basis == ""


def test_a_name_settles_its_part_and_the_resolved_spec_keeps_that():
    frame = in_euros(census()).rename(columns={"hourly": "hourly_pay_eur"}).drop(columns="hours")
    report = audit(frame, "hourly_pay_eur")
    spec = report.provenance.spec | {"amount": report.provenance.spec["amount"] | {"column": "x"}}
    renamed = fairaudit.measure(frame.rename(columns={"hourly_pay_eur": "x"}), spec)
    assert means(renamed) == pytest.approx(frame.groupby("Gender").hourly_pay_eur.mean().to_dict())


def test_hourly_beside_yearly_pay_is_asked_about_with_no_column_to_show_it():
    frame = census().query("Country == 'Germany'")[["Gender", "Base Pay"]]
    with pytest.raises(fairaudit.InputError, match="per='COLUMN'"):
        audit(frame, "Base Pay")


@pytest.mark.parametrize(("name", "flag"), [("hourly_pay", "hours="), ("pay", "per=")])
def test_a_yearly_bonus_is_never_added_to_hourly_pay(name, flag):
    frame = in_euros(census())[["Gender", "Grade", "hourly"]].assign(bonus=1500)
    amount = {"column": name, "variable": "bonus"}
    with pytest.raises(fairaudit.InputError, match=flag):
        audit(frame.rename(columns={"hourly": name}), amount, preset="eu-pay", strata=["Grade"])


def test_a_few_people_with_no_hours_are_counted_and_many_stop_the_run():
    frame = census()
    salaried = frame.index[frame["Pay Basis"] != "Hourly"]
    frame.loc[[*salaried[:5], *frame.index.difference(salaried)], "Weekly Hours"] = 0
    assert audit(frame).rows.left_out == {"missing amount": 5}  # An hourly rate needs no hours.
    frame.loc[salaried[:50], "Weekly Hours"] = 0
    with pytest.raises(fairaudit.InputError, match="50 rows"):
        audit(frame)


@pytest.mark.parametrize(
    ("change", "rates", "message"),
    [
        ({}, {code: 1 / worth for code, worth in RATES.items()}, "upside down"),
        ({}, {"EUR": 1, "SEK": 0.09}, "'PLN'"),
        ({"Weekly Hours": 2080}, RATES, "hours a week"),
        ({"Weekly Hours": 80}, RATES, "hours a week"),
        ({"Pay Basis": "Piecework"}, RATES, "'Piecework'"),
    ],
)
def test_a_basis_that_cannot_be_right_is_refused(change, rates, message):
    with pytest.raises(fairaudit.InputError, match=message):
        audit(
            census().assign(**change), BASIS | {"currency": {"column": "Currency", "rates": rates}}
        )


def test_an_extreme_amount_is_judged_on_the_common_basis():
    frame = census(300, gap=0.12).assign(Bonus=0.0, Country="Any", Grade="Any")
    frame = frame[frame.Currency == "SEK"].assign(**{"Pay Basis": "Hourly"})
    frame["Base Pay"] = np.where(frame.Gender == "Female", 176, 200) + frame.index % 5
    women = frame.index[frame.Gender == "Female"]
    frame.loc[women[:2], "Base Pay"] = 0, 176 + 26 * len(women)
    with pytest.raises(fairaudit.InputError, match="extreme"):
        audit(frame, gate={"evidence": "significant"})


def test_init_drafts_the_keys_and_leaves_the_rates(cli):
    census().to_csv("pay.csv", index=False)
    assert "amount.currency.rates" in "".join(cli("init", "pay.csv", "--amount", "Base Pay")[1:3])
    assert cli("measure").code == 2
    done = cli("measure", "--rates", "EUR=1,PLN=0.23,SEK=0.09", "--controls", "Grade,Country")
    assert (done.code, "an hour in EUR" in done.text) == (1, True)
