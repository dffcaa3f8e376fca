"""What must not change a result, and what must change it in one known way."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fairaudit
from tests.tables import LABEL, flattened

SPEC = {
    "protected": {"group": {"privileged": ["A"]}, "sex": {}},
    "label": LABEL,
    "prediction": {"column": "hired", "favorable": [1]},
}
COLUMNS = ["group", "sex", "label", "hired", "score", "w"]
ANCHORS = [("A", "F", 1, 1, 0.9, 1.0), ("B", "M", 0, 0, 0.1, 1.0), ("B", "F", 1, 1, 0.5, 2.5)]


def tables(groups=("A", "B", "C", "")):
    bit = st.integers(0, 1)
    scores, weights = st.sampled_from([0.1, 0.25, 0.5, 0.9]), st.sampled_from([0.1, 1.0, 2.5])
    row = st.tuples(st.sampled_from(groups), st.sampled_from("FM"), bit, bit, scores, weights)
    rows = st.lists(row, min_size=5, max_size=80)
    return rows.map(lambda drawn: pd.DataFrame(ANCHORS + drawn, columns=COLUMNS))


SPECS = st.sampled_from(
    [
        SPEC,
        SPEC | {"weight": "w"},
        SPEC | {"prediction": None, "score": {"column": "score", "top": 0.3}},
        SPEC | {"prediction": None, "score": {"column": "score", "top": 0.3}, "weight": "w"},
    ]
)


def figures(table, spec):
    report = fairaudit.measure(table, spec).to_dict()
    return flattened([report["audits"], report["gate"]])


@given(tables(), SPECS, st.integers(0, 99))
def test_row_order_changes_nothing(table, spec, seed):
    shuffled = table.sample(frac=1, random_state=seed)
    assert figures(shuffled, spec) == pytest.approx(figures(table, spec), abs=1e-9)


@given(tables(), SPECS)
def test_counts_stand_for_rows(table, spec):
    counts = table.value_counts().rename("n").reset_index()
    assert figures(counts, spec | {"count": "n"}) == pytest.approx(figures(table, spec), abs=1e-9)


@given(tables(), st.sampled_from([1e-3, 0.1, 1 / 3, 7.0]))
def test_equal_weights_change_nothing(table, weight):
    weighted = figures(table.assign(w=weight), SPEC | {"weight": "w"})
    plain = figures(table, SPEC)
    # These two need whole people, and are withheld under any weights.
    plain |= (
        {key: None for key in plain if key.endswith(("fisher_p_value", "flip_one_reverses"))}
        if weight != 1
        else {}
    )
    # Shortfalls are on the weights' scale.
    shortfalls = [key for key in plain if "shortfall" in key]
    weighted |= {key: weighted[key] / weight for key in shortfalls}
    plain |= {key: weighted[key] for key in shortfalls if key.endswith("four_fifths")}  # Rounded.
    assert weighted == pytest.approx(plain, abs=1e-9)


@given(tables(groups=("A", "B")))
def test_swapping_the_groups_negates_differences_and_inverts_ratios(table):
    one, other = (
        fairaudit.measure(table, SPEC | {"protected": {"group": {"privileged": [name]}}})
        for name in "AB"
    )
    assert (one.gate.status, one.gate.open_gaps) == (other.gate.status, other.gate.open_gaps)
    for name, ours in one.audits[0].metrics.items():
        theirs = other.audits[0].metrics[name]
        if "absolute" in name or "equalized" in name:
            assert theirs.value == pytest.approx(ours.value)
        elif name.endswith("_ratio"):
            if ours.value and theirs.value:
                expected = (1 / ours.value, 1 / ours.high, 1 / ours.low)
                assert (theirs.value, theirs.low, theirs.high) == pytest.approx(expected)
        elif name.endswith("_difference") and ours.value is not None:
            expected = (-ours.value, -ours.high, -ours.low, ours.p_value)
            assert (theirs.value, theirs.low, theirs.high, theirs.p_value) == pytest.approx(
                expected
            )
        else:
            assert theirs.value == pytest.approx(ours.value)


@given(tables(), SPECS)
def test_every_row_is_accounted_for_and_every_interval_holds_its_value(table, spec):
    report = fairaudit.measure(table, spec)
    assert report.rows.read == len(table) == report.rows.used
    for audit in report.audits:
        assert sum(group.n for group in audit.groups) == len(table)
        for group in audit.groups:
            for estimate in [*group.metrics.values(), *group.rates.values()]:
                assert (estimate.value is None) == bool(estimate.reason)
                if estimate.low is not None:
                    assert estimate.low - 1e-12 <= estimate.value <= estimate.high + 1e-12
