"""The paired gate, which judges only how a new decision differs from the one in use."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import fairaudit

SPEC = {
    "protected": "sex",
    "prediction": {"column": ["old", "new"], "favorable": 1},
    "incumbent": "old",
}


def decided(rates, refused=0, rows=2000):
    """The new model refuses so many more women, and is otherwise the same."""
    sides = [np.arange(rows) < rate * rows for rate in rates]
    frame = pd.DataFrame({"sex": np.repeat(["F", "M"], rows), "old": np.concatenate(sides) * 1})
    return frame.assign(new=frame["old"] * (frame.index >= refused))


def test_a_known_gap_that_stays_passes_and_is_still_named():
    report = fairaudit.measure(decided([0.3, 0.5]), SPEC)
    assert (report.gate.exit_code, report.gate.violations) == (0, [])
    assert [(gap.audit, gap.group) for gap in report.gate.inherited] == [("new", "F")]
    sheets = pd.read_excel(io.BytesIO(report.to_xlsx()), None, engine="calamine")
    assert any("known" in sheet.to_numpy() for sheet in sheets.values())
    assert report.gate.inherited[0].message[:20] in report.to_junit()
    assert not fairaudit.measure(decided([0.3, 0.5]), SPEC | {"incumbent": None})


def test_the_paired_test_sees_a_fall_that_two_reports_cannot():
    frame = decided([0.3, 0.5], refused=30)  # The ratio falls from 0.6 to 0.57.
    old, new = (
        fairaudit.measure(frame, protected="sex", prediction=n, favorable=1) for n in ("old", "new")
    )
    assert fairaudit.compare(old, new).passed
    gate = fairaudit.measure(frame, SPEC).gate
    assert (gate.exit_code, [(gap.audit, gap.value) for gap in gate.violations]) == (
        1,
        [("new", pytest.approx(0.57))],
    )


@pytest.mark.parametrize(("refused", "code"), [(100, 0), (250, 1)])
def test_a_fall_fails_only_if_it_ends_beyond_the_bound(refused, code):
    assert fairaudit.measure(decided([0.5, 0.5], refused), SPEC).gate.exit_code == code


def test_the_incumbent_may_stand_anywhere_and_a_gain_passes(cli):
    decided([0.3, 0.5], refused=100).to_csv("data.csv", index=False)
    flags = "measure data.csv --protected sex --prediction old --prediction new".split()
    flags += "--favorable 1 --json -".split()
    codes = [cli(*flags, "--incumbent", name).code for name in ("OLD", "new", "other")]
    assert codes == [1, 0, 2]
    report = json.loads(cli(*flags, "--incumbent", "new").out)
    assert [one["is_incumbent"] for one in report["side_by_side"]] == [False, True]


def test_two_models_that_differ_by_noise_seldom_fail():
    random, failures = np.random.default_rng(0), 0
    for _ in range(60):
        sex = random.choice(["F", "M"], 20_000)
        merit = random.normal(-0.5 * (sex == "F"))
        old, new = ((random.normal(merit, 0.3) > 0) * 1 for _ in "ab")
        failures += not fairaudit.measure(pd.DataFrame({"sex": sex, "old": old, "new": new}), SPEC)
    assert failures <= 5


def test_a_rule_on_errors_is_paired_too():
    frame = decided([0.3, 0.5], refused=30).assign(y=lambda d: (d.index % 2000 < 1100) * 1)
    keys = {
        "label": "y",
        "favorable": 1,
        "rules": {"true_positive_rate_difference": 0.1},
        "tolerance": 0.9,
    }
    assert fairaudit.measure(frame, SPEC, **keys).gate.exit_code == 1
    assert fairaudit.measure(frame.assign(new=frame.old), SPEC, **keys).gate.exit_code == 0


@pytest.mark.parametrize(
    ("rule", "bound"),
    [
        ("equalized_odds_difference", 0.1),
        ("equalized_odds_ratio", 0.8),
        ("average_absolute_odds_difference", 0.05),
    ],
)
@pytest.mark.parametrize(("found", "code"), [((0.6, 0.9), 0), ((0.9, 0.6), 1)])
def test_a_gap_with_no_sign_fails_once_it_harms_the_other_group(rule, bound, found, code):
    """The old model finds 50% of deserving women and 90% of deserving men."""
    place, label = np.tile(np.arange(1000) / 1000, 4), np.tile(np.repeat([1, 0], 1000), 2)
    frame = pd.DataFrame({"sex": np.repeat(["F", "M"], 2000), "label": label})
    for name, (women, men) in {"old": (0.5, 0.9), "new": found}.items():
        frame[name] = (place < np.repeat([women, 0.2, men, 0.2], 1000)) * 1
    keys = {"label": "label", "favorable": 1, "rules": {rule: bound}}
    assert fairaudit.measure(frame, SPEC, **keys).gate.exit_code == code
    old, new = (
        fairaudit.measure(frame, protected="sex", prediction=n, **keys) for n in ("old", "new")
    )
    assert fairaudit.compare(old, new).passed == (code == 0)


def test_a_new_harm_to_people_of_unknown_group_is_a_violation():
    frame = decided([0.5, 0.5])
    frame.loc[::5, ["sex", "new"]] = None, 0
    gate = fairaudit.measure(frame, SPEC).gate
    assert (gate.status, gate.inherited) == ("failed", [])
    assert [gap.rule for gap in gate.violations] == ["unknown_group"]


def test_an_inherited_gap_still_counts_against_an_earlier_report():
    fair, unfair = (fairaudit.measure(decided([rate, 0.5]), SPEC) for rate in (0.5, 0.3))
    assert (bool(fair), bool(unfair), fairaudit.compare(fair, unfair).passed) == (True, True, False)
