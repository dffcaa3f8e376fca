"""A report's resolved spec gives the same result under any column names. All data is synthetic."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import fairaudit
from benchmarks.known_truth import FEATURES, KINDS, Cell, draw, is_accepted, spec_of
from tests.tables import flattened

# Keys whose values are columns, and keys whose own keys are.
NAMING = set(
    "actual applicants by categorical column columns controls count ethnicity person probabilities "
    "race rejected selected sex strata variable weight within".split()
)
KEYED = {"drop", "keep", "known", "pending", "protected", "unknown", "withdrawn"}


def renamed(value, names, key=None):
    if isinstance(value, list):
        return [renamed(item, names, key) for item in value]
    if not isinstance(value, dict):
        return names.get(value, value) if key in NAMING else value
    if key in KEYED:
        return {names.get(name, name): renamed(item, names) for name, item in value.items()}
    inherited = key if key == "probabilities" else None
    return {name: renamed(item, names, inherited or name) for name, item in value.items()}


def figures(report, names):
    every = flattened(report.to_dict()).items()
    return {
        "/".join(names.get(key, key) for key in path.split("/")): float(value)
        for path, value in every
        if isinstance(value, int | float) and not re.match("/(provenance|rows/left_out)", path)
    }


def assert_names_do_not_matter(frame, spec):
    """Returns the resolved spec."""
    report = fairaudit.measure(frame, spec)
    names = {name: f"col{number}" for number, name in enumerate(frame, 1)}
    resolved = json.loads(json.dumps(report.provenance.spec))
    other = fairaudit.measure(frame.rename(columns=names), renamed(resolved, names))
    assert (other.gate.status, other.gate.exit_code) == (report.gate.status, report.gate.exit_code)
    assert figures(other, names) == pytest.approx(figures(report, names), rel=1e-9, abs=1e-12)
    return resolved


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=3, deadline=None, derandomize=True, phases=[Phase.generate])
@given(data=st.data())
def test_any_cell_of_the_matrix(kind, data):
    presets = st.sampled_from([None, *KINDS[kind].presets])
    features = st.sets(st.sampled_from(FEATURES), max_size=3).map(sorted).map(tuple)
    cell = data.draw(st.builds(Cell, st.just(kind), presets, features).filter(is_accepted))
    frame = draw(cell, unfair=data.draw(st.booleans()), seed=data.draw(st.integers(0, 99)))
    assert_names_do_not_matter(frame, spec_of(cell))


def applicants():
    """Each column here would be read otherwise under another name."""
    random, rows = np.random.default_rng(0), 1200
    person = np.arange(rows) % 600
    woman = person % 2 == 0
    chosen = random.random(rows) < np.where(woman, 0.25, 0.5)

    def pick(*values):
        return random.choice(values, rows)

    return pd.DataFrame(
        {
            "sex": np.where(woman, "F", "M"),
            "race": np.array(["White", "Black", "None", "White", "Asian"])[person % 5],
            "candidate_id": person,
            "rejected": np.where(chosen, "nein", "ja"),
            "screened": np.where(chosen | (random.random(rows) < 0.3), "pass", "fail"),
            "hired": np.where(chosen, "yes", "no"),
            "withdrew": np.where(chosen, "no", pick("no", "no", "yes")),
            "stage": np.where(chosen, "Offer", pick("Applied", "Withdrew after screen", "Pending")),
            "job_code": pick(1, 4, 2, 3),
            "round": pick(1, 2, 3),
            "store": pick(2019, 2020, 2021),
            "branch": pick(40001, 40002, 40400),
            "salary": random.integers(30_000, 50_000, rows) - 500 * woman,
            "apr": random.normal(6 + woman, 1).round(2),
            "risk": (random.random(rows) - 0.5 * chosen).round(3),
            "applicant_race_1": np.array([5, 3, 5, 2, 7])[person % 5],
            "applicant_ethnicity_1": np.array([2, 2, 1])[person % 3],
        }
    )


HIRED, FUNNEL = (
    {"prediction": "hired"},
    {"column": "stage", "order": ["Applied", "Screen", "Offer"]},
)
HMDA = {"race": "applicant_race_1", "ethnicity": "applicant_ethnicity_1"}


@pytest.mark.parametrize(
    ("keys", "path", "value"),
    [
        ({"prediction": "rejected"}, "/prediction/favorable/0", "nein"),
        (HIRED, "/person", "candidate_id"),
        (HIRED, "/unknown/race/0", "None"),
        (HIRED | {"controls": ["job_code"]}, "/categorical/0", "job_code"),
        (HIRED | {"by": "round"}, "/by_holds", "time"),
        (HIRED | {"by": "store"}, "/by_holds", "labels"),
        (HIRED | {"by": "branch"}, "/by_holds", "labels"),
        (HIRED | {"keep": {"salary": ">= 2020"}}, "/keep/salary", ">= 2020.0"),
        (HIRED | {"score": "risk"}, "/score/higher_is", "unfavorable"),
        (HIRED | {"preset": "ll144"}, "/ll144/race", "race"),
        (HIRED | {"protected": {"both": HMDA}}, "/protected/both/hmda_codes/1", "ethnicity"),
        ({"amount": ["salary", "apr"]}, "/amount/beside/0/higher_is", "unfavorable"),
        ({"stages": ["screened", "hired"]}, "/stages/withdrawn/withdrew/0", "yes"),
        ({"stages": FUNNEL}, "/stages/merge/Screen/0", "Withdrew after screen"),
        ({"stages": FUNNEL}, "/stages/pending/stage/0", "Pending"),
    ],
)
def test_each_guess_becomes_a_key(keys, path, value):
    resolved = assert_names_do_not_matter(applicants(), {"protected": ["sex", "race"]} | keys)
    assert flattened(resolved)[path] == value


def test_a_key_that_the_data_fills_in_does_not_stop_a_comparison():
    frame, spec = applicants(), {"protected": ["sex", "race"], "amount": "salary"}
    old = fairaudit.measure(frame.replace({"race": {"None": "Unknown"}}), spec)
    new = fairaudit.measure(frame, spec)
    assert ["race" in report.provenance.spec["unknown"] for report in (old, new)] == [False, True]
    assert fairaudit.compare(old, new).passed
    assert fairaudit.compare(new, fairaudit.measure(frame, new.provenance.spec)).passed
    reversed_ = spec | {"amount": {"column": "salary", "higher_is": "unfavorable"}}
    with pytest.raises(fairaudit.InputError, match="amount"):
        fairaudit.compare(new, fairaudit.measure(frame, reversed_))
