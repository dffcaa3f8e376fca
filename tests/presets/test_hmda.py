"""The HMDA loan register is recognised by its layout. All of these files are synthetic."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import fairaudit


def register(rows=3000, separator="-"):
    """Black applicants are denied twice as often. A fifth of everybody withdraws."""
    random = np.random.default_rng(0)
    race = random.choice([5, 3, 6, 7], rows, p=[0.5, 0.3, 0.15, 0.05])
    denied = random.random(rows) < np.where(race == 3, 0.5, 0.25)
    action = np.where(random.random(rows) < 0.2, 4, np.where(denied, 3, 1))
    system = np.where(
        race == 3, random.choice([2, 1111], rows), random.choice([1, 2, 6, 1111], rows)
    )
    price = (
        6 + pd.Series(system).map({1: 0, 2: 0.8, 6: -0.3, 1111: 0.4}) + random.normal(0, 0.1, rows)
    )
    columns = {
        "action_taken": action,
        f"applicant_race{separator}1": race,
        f"applicant_ethnicity{separator}1": 2,
        "applicant_sex": random.choice([1, 2, 3, 4], rows, p=[0.45, 0.4, 0.1, 0.05]),
        "applicant_age": random.choice(["25-34", "45-54", "8888"], rows, p=[0.5, 0.4, 0.1]),
        f"aus{separator}1": system,
        "applicant_credit_score_type": system,
        "derived_msa-md": random.choice([10180, 36084, 99999], rows),
        "interest_rate": price.round(3).astype(str).mask(random.random(rows) < 0.02, "Exempt"),
    }
    return pd.DataFrame(columns)


def groups(report):
    return {
        own.name for audit in report.audits if len(audit.attributes) == 1 for own in audit.groups
    }


@pytest.mark.parametrize("separator", ["-", "_"])
def test_with_no_flags_a_register_gets_the_lending_review(cli, separator):
    frame = register(separator=separator)
    frame.to_csv("lar.csv", index=False)
    plain, named = (
        json.loads(cli("measure", "lar.csv", *flags, "--json", "-").out)
        for flags in ([], ["--preset", "lending"])
    )
    assert (plain["audits"], plain["gate"]) == (named["audits"], named["gate"])
    assert plain["gate"]["violations"][0]["group"] == "Black or African American"
    assert plain["rows"]["used"] == (frame["action_taken"] < 4).sum()
    assert (cli("init", "lar.csv").code, cli("measure").code) == (0, 1)


@pytest.mark.parametrize("flags", [[], ["--preset", "lending"]])
@pytest.mark.parametrize("dropped", [[], ["applicant_ethnicity-1"]])
def test_its_codes_are_known_in_an_extract_with_another_outcome(cli, flags, dropped):
    frame = register().assign(approved=lambda own: own["action_taken"] == 1)
    frame.drop(columns=["action_taken", *dropped]).to_csv("lar.csv", index=False)
    report = json.loads(cli("measure", "lar.csv", *flags, "--json", "-").out)
    names = {g["name"] for a in report["audits"] if len(a["attributes"]) == 1 for g in a["groups"]}
    assert {"Black or African American", "Female", "(unknown)"} < names
    assert not any(name.isdecimal() for name in names)


def test_its_codes_are_known_where_the_spec_names_every_role():
    frame = register()
    spec = {
        "protected": {"applicant_race-1": {"privileged": [5]}, "applicant_age": {}},
        "prediction": {"column": "action_taken", "favorable": [1]},
    }
    report = fairaudit.measure(frame, spec)
    assert groups(report) == {"5", "3", "25-34", "45-54", "(unknown)"}
    assert report.rows.left_out == {"dropped by action_taken": (frame["action_taken"] == 4).sum()}
    assert "6" in groups(fairaudit.measure(frame, spec | {"known": {"applicant_race-1": [6]}}))


@pytest.mark.parametrize("control", ["aus-1", "applicant_credit_score_type"])
def test_its_coded_fields_are_categories_as_controls(control):
    frame = register()
    spec = {"preset": "lending", "amount": "interest_rate", "controls": [control, "derived_msa-md"]}
    black = (
        fairaudit.measure(frame, spec).audit("race_ethnicity").group("Black or African American")
    )
    loans = frame[(frame["action_taken"] == 1) & (frame["interest_rate"] != "Exempt")]
    loans = loans[loans["applicant_race-1"] < 6].astype({"interest_rate": float})
    held = " + ".join(f"C(Q('{name}'))" for name in spec["controls"])
    formula = f"interest_rate ~ I(Q('applicant_race-1') == 3) + {held}"
    expected = smf.ols(formula, loans).fit().params.iloc[1]
    assert black.metrics["adjusted_difference"].value == pytest.approx(expected)


@pytest.mark.parametrize("flags", [(), ("--prediction", "action_taken", "--unfavorable", "3")])
def test_a_protected_column_that_the_lender_added_is_audited_too(cli, flags):
    frame = register().assign(action_taken=np.resize([1, 1, 1, 3], 3000))
    frame["marital_status"] = np.resize(["Married", "Single"], 3000)
    frame.to_csv("lar.csv", index=False)
    result = cli("measure", "lar.csv", *flags)
    assert (result.code, "marital_status 'Single'" in result.text) == (1, True)


def test_another_files_action_taken_is_left_alone():
    frame = pd.DataFrame({"sex": [*"FFMM"] * 30, "action_taken": [1, 4] * 60})
    spec = {"protected": ["sex"], "prediction": {"column": "action_taken", "favorable": [1]}}
    assert fairaudit.measure(frame, spec).rows.used == 120
