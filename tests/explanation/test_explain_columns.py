"""What `explain` makes of the order of columns, of copies, and of words among numbers."""

import numpy as np
import pandas as pd
import pytest

import fairaudit

SPEC = {"protected": ["sex"], "prediction": {"column": "hired", "favorable": [1]}}


def applicants(rows=300):
    random = np.random.default_rng(0)
    male = random.integers(2, size=rows)
    skills = {name: (male + random.normal(size=rows)).round(1) for name in ("pay", "test", "years")}
    hired = (skills["pay"] + random.normal(size=rows) > 0.5).astype(int)
    return pd.DataFrame({"sex": np.where(male, "M", "F"), "hired": hired, **skills})


def test_the_order_of_columns_changes_no_figure():
    frame = applicants()
    forward, backward = (
        fairaudit.explain(own, SPEC).to_dict() for own in (frame, frame.iloc[:, ::-1])
    )
    assert forward["proxies"]
    for report in (forward, backward):
        del report["notes"], report["provenance"]
    assert forward == backward


def test_words_among_numbers_are_reported_but_units_are_not(command):
    header, first, *rest = applicants().to_csv(index=False).splitlines()

    def notes(*lines):
        return " ".join(command("explain", "\n".join([header, *lines]), **SPEC).report["notes"])

    assert "Text among the numbers of 'pay'" in notes("M,1,#DIV/0!,1,1", *rest)
    assert "Text among" not in notes(",,USD,points,years", first, *rest)


def figures(frame, spec=SPEC):
    report = fairaudit.explain(frame, spec).to_dict()
    return {key: part for key, part in report.items() if key not in ("notes", "provenance")}


@pytest.mark.filterwarnings("error")
def test_copies_of_the_attribute_and_the_outcome_are_named_and_change_no_figure():
    frame = applicants()
    copies = {
        "gender": frame["sex"].map({"M": 7, "F": 3}),
        "c2": 1 - frame["hired"],
        "c3": frame["test"].where(frame["hired"] == 1),  # Recorded only for the hired.
        "c4": np.where(frame["hired"], "none", np.where(frame["test"] > 0, "late", "weak")),
    }
    assert figures(frame.assign(**copies)) == figures(frame)
    [note] = (n for n in fairaudit.explain(frame.assign(**copies), SPEC).notes if "'gender'" in n)
    assert all(name in note for name in copies)


def test_a_copy_that_the_spec_asks_for_is_used():
    frame = applicants().assign(gender=lambda frame: frame["sex"] == "M")
    strongest = figures(frame, SPEC | {"features": {"allow": ["gender"]}})["proxies"][0]
    assert (strongest["feature"], strongest["auc"]["value"]) == ("gender", pytest.approx(1))


def test_a_score_whose_cutoff_makes_the_decision_is_no_copy():
    frame = applicants().assign(hired=lambda frame: (frame["pay"] > 0.5) * 1)
    assert "pay" in {proxy["feature"] for proxy in figures(frame)["proxies"]}


def test_the_columns_that_an_attribute_is_made_from_are_no_proxies_for_it():
    frame, random = applicants(600).drop(columns="sex"), np.random.default_rng(1)
    frame["a"] = random.choice(["White", "Black or African American"], 600)
    frame["b"] = random.choice(["Hispanic or Latino", "Not Hispanic or Latino"], 600)
    spec = SPEC | {"protected": {"origin": {"race": "a", "ethnicity": "b"}}}
    assert not figures(frame, spec)["proxies"]
