"""`compare`: a known gap may stay, but not grow."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fairaudit
from tests.tables import selections


@pytest.fixture
def compare(measure, cli):
    def invoke(old, new, **keys):
        measure(selections(old))
        Path("report.json").rename("old.json")
        measure(selections(new), **keys)
        return cli("compare", "old.json", "report.json")

    return invoke


@pytest.mark.parametrize(
    ("old", "new", "code", "said"),
    [
        (700, 700, 0, "no new violation"),
        (660, 630, 1, "1 new violation"),
        (400, 390, 0, "1 known violation"),
        (400, 300, 1, "worsened from 0.500 to 0.375"),
        (800, 680, 1, "worsened from 1.000 to 0.850"),
        (400, 700, 0, "Resolved four-fifths, for group 'B'"),
    ],
)
def test_exit_codes(compare, old, new, code, said):
    result = compare(*({"A": (800, 1000), "B": (own, 1000)} for own in (old, new)))
    assert (result.code, said in result.text) == (code, True)


def test_a_new_group_or_a_reversal_is_a_new_violation_but_a_respelling_is_not(compare):
    old = {"A": (80, 100), "B": (40, 100)}
    assert compare(old, {"a": (80, 100), "b": (40, 100)}).code == 0
    assert compare(old, old | {"C": (10, 100)}).code == 1
    assert compare(old, {"A": (40, 100), "B": (80, 100)}).code == 1


def test_an_unchanged_process_is_rarely_called_worse():
    random = np.random.default_rng(0)

    def audit():
        hired = random.binomial(300, [0.7, 0.35])
        frame = pd.DataFrame(
            {"group": [*"ABAB"], "hired": [1, 1, 0, 0], "n": [*hired, *(300 - hired)]}
        )
        return fairaudit.measure(frame, {"protected": "group", "prediction": "hired", "count": "n"})

    reports = [audit() for _ in range(200)]
    failed = [
        not fairaudit.compare(reports[i], reports[i - lag]).passed
        for i in range(200)
        for lag in range(1, 9)
    ]
    assert 0 < np.mean(failed) <= 0.05


def test_a_dropped_rule_is_no_pass(compare):
    same = {"A": (80, 100), "B": (40, 100)}
    result = compare(same, same, gate={"rules": {"statistical_parity_difference": 0.9}})
    assert (result.code, "no longer judges 'four_fifths'" in result.err) == (2, True)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:200], "damaged"),
        (lambda text: json.dumps(json.loads(text) | {"schema_version": 2}), "Upgrade"),
        (lambda text: json.dumps(json.loads(text) | {"gate": None}), "damaged"),
    ],
)
def test_a_damaged_or_newer_report_is_a_clear_error(measure, cli, damage, cause):
    measure(selections({"A": (8, 10), "B": (4, 10)}))
    Path("bad.json").write_text(damage(Path("report.json").read_text()))
    result = cli("compare", "bad.json", "report.json")
    assert (result.code, cause in result.err) == (2, True)


def test_a_failing_group_that_vanishes_is_not_resolved(compare):
    result = compare(
        {"A": (80, 100), "B": (40, 100), "C": (79, 100)}, {"A": (80, 100), "C": (79, 100)}
    )
    assert (result.code, "can no longer be judged" in result.err) == (2, True)
