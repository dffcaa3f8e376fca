"""The statutory pay pages, against figures worked out with pandas or by hand."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fairaudit
from tests.hr_exports import ABOUT, BASIS, census, in_euros

EU = {
    "protected": "Gender",
    "preset": "eu-pay",
    "amount": BASIS | {"variable": ["Bonus", "Overtime"]},
    "strata": ["Grade"],
    "about": ABOUT,
}
UK = {
    "protected": "sex",
    "preset": "uk-pay",
    "amount": {"column": "hourly_pay", "variable": "bonus"},
    "about": ABOUT,
}


def rows(page):
    lines = (line.replace("\\", "").strip("| ") for line in page.splitlines() if line[:1] == "|")
    return [line.split(" | ") for line in lines]


def gaps(values, sexes):
    by_sex = values.groupby(sexes).agg(["mean", "median"])
    return [f"{gap:.1%}" for gap in 1 - by_sex.loc["Female"] / by_sex.loc["Male"]]


def staff(women_with_a_bonus=5):
    """Women earn 10 to 20 and men 15.5 to 25.5, so 22 people make bands of 6, 5, 6 and 5."""
    women = pd.DataFrame({"sex": "Female", "hourly_pay": np.arange(10.0, 21), "bonus": 0})
    women.loc[: women_with_a_bonus - 1, "bonus"] = 300
    men = pd.DataFrame({"sex": "Male", "hourly_pay": np.arange(15.5, 26), "bonus": 400})
    return pd.concat([women, men], ignore_index=True)


def test_the_eu_page_gives_yearly_and_hourly_figures_and_average_pay():
    frame = in_euros(census())
    total = frame.yearly + frame.variable
    page = fairaudit.measure(census(), EU).to_page("markdown")
    table = rows(page)
    assert ["Gross annual pay in EUR", *gaps(total, frame.Gender)] in table
    assert ["Gross hourly pay in EUR", *gaps(total / frame.hours, frame.Gender)] in table
    assert ["Complementary or variable components", *gaps(frame.variable, frame.Gender)] in table
    for pay in (total, total / frame.hours):
        levels = pay[frame.Grade == "G2"].groupby(frame.Gender).mean()
        assert ["G2", *(f"{level:,.2f}" for level in levels)] in table
    assert all(fact in page for fact in ABOUT.values())
    assert not re.search("FAIL|PASS|trigger|chance|sha256", page)


def test_the_uk_page_has_bands_of_whole_people_and_gaps_for_two_bonuses():
    table = rows(fairaudit.measure(staff(2), UK).to_page("markdown"))
    assert ["Hourly rate of pay", "26.8%", "26.8%"] in table  # 1 - 15 / 20.5
    assert ["Bonus pay", "25.0%", "25.0%"] in table
    assert ["Paid bonus pay", "18.2%", "100.0%"] in table
    assert [row[1] for row in table if "quartile" in row[0]] == ["100.0%", "40.0%", "50.0%", "0.0%"]


def test_people_on_nil_pay_count_toward_bonuses_only():
    on_leave = pd.DataFrame({"sex": "Female", "hourly_pay": [0.0] * 9, "bonus": 300})
    report = fairaudit.measure(pd.concat([staff(), on_leave]), UK)
    assert report.pay_report.gaps[0].mean_gap == pytest.approx(1 - 15 / 20.5)
    assert report.pay_report.receiving.women == pytest.approx(14 / 20)
    assert report.rows.left_out == {"nil or missing pay": 9}


def test_the_uk_asks_for_hours_and_takes_a_year_as_365_and_a_quarter_days():
    frame = staff().assign(salary=lambda rows: rows.pop("hourly_pay") * 30 * 365.25 / 7)
    with pytest.raises(fairaudit.InputError, match="hours="):
        fairaudit.measure(frame, UK | {"amount": "salary"})
    report = fairaudit.measure(frame, UK | {"amount": {"column": "salary", "hours": 30}})
    assert report.audits[0].group("Female").amount.mean.value == pytest.approx(15)


@pytest.mark.parametrize(
    ("frame", "spec", "message"),
    [
        (staff(1), UK, "expose one person"),
        (staff(), UK | {"about": {"organisation": "X"}}, "about.period.*about.prepared_by"),
        (staff(), UK | {"amount": "hourly_pay"}, "--variable-pay"),
        (census(), EU | {"strata": []}, "--strata"),
        (census(60), EU | {"strata": ["Grade", "Country"]}, "expose one person"),
        (census().assign(year=lambda r: 2025 + r.index % 2), EU | {"by": "year"}, "one period"),
    ],
)
def test_a_page_that_cannot_be_filed_is_not_written(command, frame, spec, message):
    keys = spec | {"prediction": None}
    done = command("measure", frame.to_csv(index=False), "--publish", "page.html", **keys)
    assert (done.code, Path("page.html").exists()) == (2, False)
    assert re.search(message, done.err)


def test_an_employer_that_pays_no_bonuses_can_file():
    spec = UK | {"amount": {"column": "hourly_pay", "variable": "none"}}
    table = rows(fairaudit.measure(staff(), spec).to_page("markdown"))
    assert ["Paid bonus pay", "0.0%", "0.0%"] in table
    assert ["Bonus pay", "not applicable", "not applicable"] in table
