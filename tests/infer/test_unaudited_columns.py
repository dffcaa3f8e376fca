"""With no spec, a pass must hold for a model or a birth date that was not taken. All synthetic."""

import random
from pathlib import Path

import pytest

PEOPLE = [("FM"[n % 2], int(n // 2 % 10 < 6), n) for n in range(3000)]  # Sex, outcome and number.


@pytest.fixture
def audit(cli):
    def invoke(header, cell, *flags, people=PEOPLE):
        rows = (f"{sex},{good},{cell(sex, good, n)}" for sex, good, n in people)
        Path("data.csv").write_text("\n".join([header, *rows]))
        return cli("measure", "data.csv", *flags)

    return invoke


def biased(sex, good, n):
    """Right about every man, and refuses a third of the women who qualify."""
    return int(good and (sex == "M" or n % 3 > 0))


def biased_score(sex, good, n):
    return round(0.4 * good + 0.3 * (sex == "M") + 0.3 * random.Random(n).random(), 3)


@pytest.mark.parametrize(
    ("outcome", "model"),
    [("qualified", "xgb_v2"), ("hired", "rf"), ("hired", "athena_v2")],
)
def test_fair_outcomes_do_not_pass_for_a_biased_model(audit, outcome, model):
    header = f"sex,{outcome},{model}"
    asked = audit(header, biased)
    assert (asked.code, f"'{model}' is a model's output" in asked.err) == (2, True)
    assert audit(header, lambda *person: 1 - biased(*person)).code == 2
    assert audit(header, biased, "--label", outcome).code == 0
    assert audit(header, lambda sex, good, n: good).code == 0


def test_a_file_sorted_by_its_label_does_not_hide_the_model(audit):
    people = sorted(PEOPLE * 2, key=lambda person: person[1])
    assert audit("sex,qualified,athena_v3", biased, people=people).code == 2


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        ("sex,qualified,part_time", lambda sex, good, n: int(sex == "F" and n % 3 > 0)),
        ("sex,qualified,has_degree", biased),
        ("sex,hired,referred", biased),
        ("sex,repaid,model_year", lambda sex, good, n: 2010 + n % 7 + 5 * (sex == "M")),
        ("sex,repaid,credit_score", lambda *person: 500 + 300 * biased_score(*person)),
        ("sex,hired,child_dob", lambda sex, good, n: f"{1970 + 40 * good}-01-13"),
        ("sex,hired,born", lambda sex, good, n: ["Peru", "Chile"][good]),
    ],
)
def test_an_ordinary_feature_is_left_alone(audit, header, cell):
    assert audit(header, cell).code == 0


@pytest.mark.parametrize("name", ["score", "risk_score", "athena_v3"])
def test_a_score_beside_a_label_must_pass_too(audit, name):
    header = f"sex,qualified,{name}"
    assert "--score and --threshold" in audit(header, biased_score).err
    assert audit(header, lambda *person: round(1 - biased_score(*person), 3)).code == 2
    assert audit(header, lambda sex, good, n: biased_score("M", good, n)).code == 0


def test_a_score_with_no_cutoff_must_pass_too(audit):
    flags = "--label", "qualified", "--score", "merit"
    asked = audit("sex,qualified,merit", biased_score, *flags)
    assert (asked.code, "--threshold" in asked.err) == (2, True)


@pytest.mark.parametrize(
    ("header", "written"),
    [("date_of_birth", "{}-03-14"), ("DOB", "03/04/{}"), ("birth_year", "{}")],
)
def test_a_skipped_birth_date_must_pass_too(audit, header, written):
    def the_old_are_refused(sex, good, n):
        return written.format(2020 if good or n % 7 == 0 else 1960)

    header = f"sex,hired,{header}"
    asked = audit(header, the_old_are_refused)
    assert (asked.code, "age is audited too" in asked.err) == (2, True)
    assert audit(header, the_old_are_refused, "--protected", "sex").code == 0
    assert audit(header, lambda sex, good, n: written.format(2020 - 60 * (n // 20 % 2))).code == 0


def test_age_is_taken_on_the_day_of_the_application(audit):
    """Everyone is over 40 today."""
    asked = audit(
        "sex,hired,dob,application_date",
        lambda sex, good, n: f"{1975 if good or n % 7 == 0 else 1950}-03-14,2005-06-01",
    )
    assert (asked.code, "at 'application_date'" in asked.err) == (2, True)


def test_the_verdict_says_that_selection_was_taken_as_good(audit):
    said = "'1' in 'Selected' was taken as good for the person; for a layoff list, pass"
    assert said in audit("sex,Selected,x", lambda *_: "").text.partition("Metric:")[0]
    assert "taken as good" not in audit("sex,Selected,x", lambda *_: "", "--favorable", "1").text
    assert "taken as good" not in audit("sex,hired,x", lambda *_: "").text


@pytest.mark.parametrize("header", ["sex,hired,score", "sex,fair_decision,xgb_v2"])
def test_decisions_need_not_pass_for_what_came_before_them(audit, header):
    assert audit(header, biased if "xgb" in header else biased_score, "--favorable", "1").code == 0


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("score", lambda *person: f"{biased_score(*person):e}"),
        ("score", lambda *person: f"{biased_score(*person):.1%}"),
        ("score", lambda sex, good, n: biased_score(sex, good, n) if n else "#DIV/0!"),
        ("dob", lambda sex, good, n: 43000 if good or n % 7 == 0 else 22000),
        ("dob", lambda sex, good, n: f"{2020 if good else 1960}-03-{14 if n else 44}"),
    ],
)
def test_no_way_of_writing_such_a_column_gives_a_pass(audit, name, cell):
    asked = audit(f"sex,qualified,{name}", cell)
    assert (asked.code, f"'{name}'" in asked.err) == (2, True)
