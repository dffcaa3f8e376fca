"""Exports as applicant tracking systems write them: dates, joins, subtotals and footers."""

from datetime import date, timedelta
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairaudit.people.cells.dates import read_dates

SPELLINGS = {
    "iso": lambda day: f"{day}",
    "stamped": lambda day: f"{day}T23:59:30",
    "us": lambda day: f"{day.month}/{day.day}/{day.year} 4:05 PM",
    "us, short": lambda day: f"{day:%m/%d/%y}",
    "german": lambda day: f"{day:%d.%m.%Y}",
    "oracle": lambda day: f"{day:%d-%b-%y}".upper(),
    "prose": lambda day: f'"{day:%A, %B} {day.day}th, {day.year}"',
    "compact": lambda day: f"{day:%Y%m%d}",
    "serial": lambda day: f"{(day - date(1899, 12, 30)).days}.75",
}


def daily(spelling):
    """One A, hired, and one B, hired on even days, for each of 90 days from 1 December 2025."""
    days = [date(2025, 12, 1) + timedelta(days=number) for number in range(90)]
    rows = [
        f"{group},{int(group == 'A' or day.day % 2 == 0)},{SPELLINGS[spelling](day)}\n"
        for day in days
        for group in "AB"
    ]
    return "group,hired,applied\n" + "".join(rows)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_date_filter_takes_the_same_days_in_every_spelling(measure, spelling):
    result = measure(daily(spelling), keep={"applied": ">= 2026-01-01 and <= 2026-01-31"})
    assert (result.group("B")["n"], result.group("B")["favorable"]) == (31, 15)
    assert result.report["rows"]["left_out"] == {"not kept by applied": 118}


@pytest.mark.parametrize(
    ("selection", "days"),
    [
        ("2026-01", 31),
        ("January 2026", 31),
        ("2025", 31),
        (">= 2026", 59),
        ("> Jan 2026", 28),
        ("<= 2026-01", 62),
        ("before 15 Dec 2025", 14),
        ("since 2/14/2026", 15),
        ("2025-12-30 to 2026-01-02", 4),
        ("2025-12-30..2026-01-02", 4),
        ("between Dec 2025 and Jan 2026", 62),
        (["2025-12-30", "Feb 2026"], 29),
        ([">= 2026-01-01", "< 2026-01-11"], 10),
    ],
)
def test_dates_are_selected_as_people_write_them(measure, selection, days):
    assert measure(daily("us"), keep={"applied": selection}).group("A")["n"] == days


def test_drop_takes_dates_too(measure):
    result = measure(daily("serial"), drop={"applied": ["< 2026", ">= 2026-02-01"]})
    assert result.group("A")["n"] == 31


def test_an_ambiguous_date_is_never_guessed(measure):
    result = measure(daily("iso"), keep={"applied": ">= 02/01/2026"})
    assert (result.code, "--date-order" in result.err) == (2, True)
    ordered = measure(daily("iso"), keep={"applied": ">= 02/01/2026"}, date_order="day-first")
    assert ordered.group("A")["n"] == 58
    unclear = measure(
        "group,hired,applied\nA,1,03/04/2026\nB,0,04/03/2026\n", "--keep", "applied=>= 2026-04-01"
    )
    assert (unclear.code, "--date-order" in unclear.err) == (2, True)


def test_a_cell_or_a_bound_that_is_no_date_stops_the_run(measure):
    result = measure(daily("iso") + "A,1,2026-02-30\n", keep={"applied": ">= 2026-01-01"})
    assert (result.code, "'2026-02-30'" in result.err) == (2, True)
    result = measure(daily("iso"), keep={"applied": ">= 2026-02-30"})
    assert (result.code, "no date" in result.err) == (2, True)


@given(st.dates(date(1970, 1, 1), date(2060, 1, 1)), st.sampled_from(["%m/%d/%y", "%b %d %Y"]))
def test_any_day_is_read_back(day, spelling):
    [span] = read_dates("day", [day.strftime(spelling)], "month-first").values()
    assert span == (day, day)


def applications():
    """Forty people, of whom the first twenty apply twice. Even ones are A, and are hired."""
    people = [*range(40), *range(20)]
    return "pid,hired\n" + "".join(f"{n},{int(n % 2 == 0 or n % 3 == 0)}\n" for n in people)


def demographics(extra=""):
    rows = "".join(f"{n:04},{'AB'[n % 2]},web\n" for n in range(45))
    Path("people.csv").write_text(f"pid,group,form\n{rows}{extra}")
    return {"data": "people.csv", "id": "pid"}


def test_several_applications_join_one_row_of_demographics(measure):
    result = measure(applications(), join=demographics("0003,b,paper\n"))
    assert (result.group("B")["n"], result.group("B")["favorable"]) == (30, 10)
    assert "60 matched" in result.text
    assert "5 rows of the joined file had no match" in result.text
    assert "The rows belong to 40 people" in result.text


def test_two_answers_for_one_person_stop_the_run(measure):
    result = measure(applications(), join=demographics("0003,A,web\n"))
    assert result.code == 2
    assert "data rows 4 and 46, which differ in 'group'" in result.err


def blocks(label, footer=""):
    """Two requisitions, each with A hired 6 of 10 and B 3 of 10, and a subtotal."""
    rows = ["req,group,hired,applied"]
    for req in ("R1", "R2"):
        rows += [f"{req},A,{int(n < 6)},2026-01-20" for n in range(10)]
        rows += [f"{req},B,{int(n < 3)},2026-01-21" for n in range(10)]
        rows.append(label.format(req))
    return "\n".join([*rows, "Grand Total,,18,"]) + f"\n{footer}"


@pytest.mark.parametrize(
    "label", ["{} Total,,9,", "Subtotal,,9,", "Total,,9,", "{},Subtotal,9,", "Total {},20,9,"]
)
@pytest.mark.parametrize(
    ("footer", "lines"),
    [("", 0), ("\nGenerated on Jan 5, 2026\nFor internal use\n", 2), ("Source: HR,,,\n", 1)],
)
def test_subtotals_and_footers_are_counted_and_left_out(measure, label, footer, lines):
    result = measure(blocks(label, footer), "--missing", "unfavorable", keep={"applied": "2026"})
    assert [(g["name"], g["n"]) for g in result.report["audits"][0]["groups"]] == [
        ("A", 20),
        ("B", 20),
    ]
    assert result.group("B")["impact_ratio"] == pytest.approx(0.5)
    left_out = result.report["rows"]["left_out"]
    assert left_out.pop("footer", 0) == lines
    assert sum(left_out.values()) == 3
    assert set(left_out) <= {"total row", "subtotal row"}


def test_people_who_look_like_subtotals_stay(measure):
    rows = "Total Rewards,A,1\nTotal Rewards,B,0\nTotal Rewards,,1\nSales,A,1\nSales,B,1\n" * 4
    assert measure(f"team,group,hired\n{rows}").report["rows"]["left_out"] == {}


def test_a_row_that_was_cut_short_is_no_footer(measure):
    result = measure("group,hired,team\nA,1,x\nB,0,y\nBlack or Afr")
    assert (result.code, "line 4" in result.err) == (2, True)


def test_another_sheet_of_the_workbook_is_joined(cli):
    demographics()
    Path("applications.csv").write_text(applications())
    with pd.ExcelWriter("book.xlsx") as book:
        pd.read_csv("people.csv").to_excel(book, sheet_name="EEO", index=False)
        pd.read_csv("applications.csv").to_excel(book, sheet_name="Log", index=False)
    joined = ["book.xlsx", "--join-sheet", "eeo", "--join-id", "pid"]
    for roles in ([], ["--protected", "group", "--prediction", "hired"]):
        assert "B 30 66.7%" in cli("measure", *joined, *roles).text


def test_decisions_in_the_joined_file_are_never_merged(measure):
    demographics()
    Path("applications.csv").write_text(applications())
    result = measure(Path("people.csv"), join={"data": "applications.csv", "id": "pid"})
    assert (result.code, "audit that file and join the other" in result.err) == (2, True)


def test_a_flag_may_compare_a_column_directly(measure):
    result = measure(daily("us"), "--keep", "applied>=2026-01-01", "--keep", "applied < 2026-01-11")
    assert result.group("A")["n"] == 10


def test_a_last_person_with_blanks_is_no_footer(measure):
    rows = "".join(f"2026-01-05T10:{n:02},{'AB'[n % 2]},1,x\n" for n in range(10))
    result = measure(
        f"at,group,hired,team\n{rows}2026-01-05T11:00,B,,\n", "--missing", "unfavorable"
    )
    assert (result.group("B")["n"], result.report["rows"]["left_out"]) == (6, {})


def test_the_last_line_of_a_quoted_cell_is_no_footer(measure):
    rows = [f'{group},{n % 2},"Seen.\nNote: {n}"\n' for group in "AB" for n in range(20)]
    assert measure("group,hired,remark\n" + "".join(rows)).report["rows"]["used"] == 40
