"""Numbers as people write them, each against its value by hand."""

import pandas as pd
import pytest

from fairaudit.io.opening import open_source
from fairaudit.io.source import ReadOptions
from fairaudit.people.cells.numbers import NumberReader
from tests.payroll import audit, payroll, women

WITH_POINTS = {
    "$1,234.50": 1234.5,
    "-$5": -5,
    "$-5": -5,
    "\u2212 \u20ac 5.5": -5.5,
    " 1 234 567.5 \xa3 ": 1234567.5,
    "'1'234.5": 1234.5,
    "(0.53)": -0.53,
    "($1,200.50)": -1200.5,
    " $ (7) ": -7,
    "45 %": 0.45,
    ".5": 0.5,
    "5.": 5,
    "+1.5E3": 1500,
    "\uff11\uff12\uff0e\uff15": 12.5,
}
WITH_COMMAS = {
    "1.234,5 \u20ac": 1234.5,
    "0,75": 0.75,
    "-,5": -0.5,
    "8,25%": 0.0825,
    "1\xa0234": 1234,
}
NO_NUMBERS = [
    "12\u20ac50",
    "1.2.3",
    "1,23,4",
    "$",
    ".",
    "e5",
    "25_34",
    "5-",
    "--5",
    "(5",
    "(-5)",
    "1 2",
]


@pytest.mark.parametrize("numbers", [WITH_POINTS, WITH_COMMAS], ids=["points", "commas"])
def test_a_cell_is_its_number_or_no_number_at_all(numbers):
    pd.DataFrame({"id": 0, "pay": [*numbers, *NO_NUMBERS]}).to_csv("pay.csv", sep=";", index=False)
    with open_source("pay.csv", ReadOptions(["id", "pay"])) as source:
        sql = NumberReader(source, None, {})._number(source.column("pay"))
        found = [number for (number,) in source.rows(f"SELECT {sql} FROM people")]
    assert found == [*numbers.values(), *[None] * len(NO_NUMBERS)]


def test_negatives_in_brackets_give_the_same_pay_audit():
    frame = payroll(400).assign(rating=lambda own: (own["tenure"] - 6).round(2))
    expected = women(audit(frame, controls=["rating"])).metrics["adjusted_difference"]
    frame["rating"] = [f"({-own})" if own < 0 else str(own) for own in frame["rating"]]
    found = women(audit(frame, controls=["rating"])).metrics["adjusted_difference"]
    assert (found.value, found.low) == pytest.approx((expected.value, expected.low))
