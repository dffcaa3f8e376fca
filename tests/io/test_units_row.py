"""A row of units under the header is no person."""

from pathlib import Path

import pandas as pd
import pytest

HEADER = "id,group,hired,age,pay\n"
PEOPLE = "".join(f"{n},{'AB'[n % 2]},{n % 3 % 2},{20 + n},{900 + n * n % 47}\n" for n in range(60))
PAY = {"prediction": None, "amount": {"column": "pay", "higher_is": "favorable"}}


@pytest.mark.parametrize("keys", [{}, PAY | {"controls": ["age"]}], ids=["decision", "amount"])
@pytest.mark.parametrize(
    "units",
    [
        ",,,years,USD",
        ",,-,-,$",
        ",A/B,1 = yes,(full),\u20ac per week",
        "id,group,hired,years,EUR",
        "Case number,Group stated,Got the job,Age at the time,Weekly pay",
    ],
)
def test_units_are_left_out_and_counted(measure, units, keys):
    clean = measure(HEADER + PEOPLE, **keys).report
    report = measure(f"{HEADER}{units}\n{PEOPLE}", **keys).report
    assert report["rows"] == {"read": 61, "used": 60, "left_out": {"row of units": 1}}
    assert report["audits"] == clean["audits"]


def test_units_in_a_workbook(measure):
    rows = [line.split(",") for line in f"{HEADER},,,years,USD\n{PEOPLE}".splitlines()]
    pd.DataFrame(rows).to_excel("data.xlsx", index=False, header=False)
    assert measure(Path("data.xlsx"), **PAY).report["rows"]["left_out"] == {"row of units": 1}


@pytest.mark.parametrize("first", ["x,A,,years,USD", "x,C,,,pending", "x,C,,absent,withdrew"])
def test_a_first_person_with_words_among_numbers_is_no_row_of_units(measure, first):
    result = measure(f"{HEADER}{first}\n{PEOPLE}", **PAY)
    assert (result.code, "is not a number" in result.err) == (2, True)


def test_a_word_among_numbers_is_found_below_the_units(measure):
    result = measure(f"{HEADER},,,years,USD\n{PEOPLE}60,A,1,30,lots\n", **PAY)
    assert "data row 62, column 'pay': 'lots'" in result.err
