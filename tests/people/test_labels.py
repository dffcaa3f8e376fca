"""Labels that only look alike: the grades 1.1 and 1.10, and M for male or for mujer."""

from pathlib import Path

import pandas as pd
import pytest

import fairaudit
from fairaudit.infer.sexes import sexes_of
from tests.payroll import audit
from tests.tables import selections


def grades(first="1.1", second="1.10"):
    """Women get 10% less in both grades, and are mostly in the better paid one."""
    rows = [(first, "M", 40_000, 60), (first, "F", 36_000, 20)]
    rows += [(second, "M", 60_000, 40), (second, "F", 54_000, 40)]
    people = [(g, s, pay + 100 * (i % 2 - 0.5)) for g, s, pay, n in rows for i in range(n)]
    pd.DataFrame(people, columns=["grade", "sex", "salary"]).to_csv("pay.csv", index=False)
    return "pay.csv"


@pytest.mark.parametrize("names", [("1.1", "1.10"), ("12.20", "12.2")], ids=str)
@pytest.mark.parametrize(
    "keys",
    [{"strata": ["grade"]}, {"controls": ["grade"]}, {"controls": "grade", "categorical": "grade"}],
    ids=str,
)
def test_two_grades_stay_two_as_strata_or_levels(names, keys):
    assert audit(grades(*names)).gate.passed
    assert audit(grades(*names), **keys).gate.violations[0].value == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("names", "keys", "are_one"),
    [
        (("NA", "?"), {}, True),
        (("NA", "?"), {"known": {"grade": ["NA"]}}, False),
        (("tbd", "?"), {}, False),
        (("tbd", "?"), {"unknown": {"grade": ["TBD"]}}, True),
    ],
    ids=str,
)
def test_the_spec_says_which_levels_of_a_control_are_missing(names, keys, are_one):
    gate = audit(grades(*names), controls="grade", **keys).gate
    assert [gap.value for gap in gate.violations] == ([] if are_one else [pytest.approx(0.1)])


def test_two_months_stay_two_periods():
    report = audit(grades("2025.1", "2025.10"), by="grade")
    assert [(own.name, own.gated) for own in report.periods] == [
        ("2025.1", False),
        ("2025.10", True),
    ]
    assert report.gate.violations[0].value == pytest.approx(0.1)


def test_two_grades_stay_two_in_a_filter_and_as_groups(cli):
    assert audit(grades(), keep={"grade": ["1.10"]}).rows.used == 80
    Path("spec.yaml").write_text("protected: {grade: {privileged: [1.10]}}\namount: salary")
    audited = fairaudit.measure("pay.csv", "spec.yaml").audits[0]
    assert (audited.reference, audited.group("1.1").n, audited.group("1.10").n) == ("1.10", 80, 80)


@pytest.mark.parametrize(
    ("reading", "name"),
    [
        ({"classes": "all"}, "1.10"),
        ({"order": ["1.1", "1.10"]}, "1.10"),
        ({"favorable": ["1.10"]}, "grade"),
    ],
)
def test_two_grades_stay_two_outcomes(reading, name):
    spec = {"protected": ["sex"], "prediction": {"column": "grade"} | reading}
    audited = fairaudit.measure(grades(), spec).audit("sex", name=name)
    assert (audited.group("F").rate, audited.group("M").rate) == pytest.approx((2 / 3, 0.4))


def test_zeros_that_only_pad_numbers_make_no_second_label():
    frame = pd.DataFrame({"sex": [*"FM"] * 60, "salary": range(120)})
    frame["band"] = ["2.5", "2.5", "2.50", "2.50", "3.00", "3"] * 20
    assert [own.n for own in audit(frame, strata=["band"]).stratified[0].strata] == [40, 20]


@pytest.mark.parametrize(
    ("values", "male", "female"),
    [
        ("MF", "M", "F"),
        ("mfx", "m", "f"),
        ("MWD", "M", "W"),
        ("HF", "H", "F"),
        (["M", "Female"], "M", "Female"),
        (["Hombre", "Mujer"], "Hombre", "Mujer"),
        ("HM", None, None),  # Hombre and mujer, or hembra and macho.
        ("VM", None, None),  # Varón and mujer, or vrouw and man.
        (["Hombre", "M"], "Hombre", None),
        ("MSDW", None, None),  # Married, single, divorced, widowed.
    ],
)
def test_a_letter_is_a_sex_only_if_the_other_values_fit(values, male, female):
    expected = {value: sex for value, sex in ((male, "Male"), (female, "Female")) if value}
    assert sexes_of(values) == expected


@pytest.mark.parametrize("men", ["H", "V"])
@pytest.mark.parametrize("preset", ["lending", "ll144"])
def test_m_for_mujer_is_never_taken_as_male(measure, preset, men):
    data = selections({f"{men},White": (80, 100), "M,White": (40, 100)}, "sexo,race,hired")
    keys = {"preset": preset, "protected": {"sexo": {}}}
    if preset == "ll144":
        keys["ll144"] = {"sex": "sexo", "race": "race"}
    assert measure(data, **keys).code == 2
    keys["protected"] = {"sexo": {"merge": {"Male": [men], "Female": ["M"]}}}
    assert measure(data, **keys).violations[0]["group"] == "Female"
