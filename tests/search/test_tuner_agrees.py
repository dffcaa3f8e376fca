"""The tuner and the gate apply one set of rules."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fairaudit
from fairaudit.decision.engine import gate_rules
from fairaudit.infer.resolve import read_roles
from fairaudit.job import open_job
from fairaudit.mitigators.constraints import Constraints
from fairaudit.models.loading import load_dataset


def constrained(groups, **keys):
    """From each group's selected and size: the rows, their spec, the constraints and decisions."""
    rows = [(f"g{g}", y, n) for g, (k, m) in enumerate(groups) for y, n in ((1, k), (0, m - k))]
    frame = pd.DataFrame(rows, columns=["group", "hired", "n"])
    spec = {"protected": "group", "prediction": "hired", "count": "n"} | keys
    with open_job(frame, spec) as job:
        people = load_dataset(read_roles(job.source, job.spec), []).people
        constraints = Constraints(people, gate_rules(job.spec), job.spec.gate, len(people))
    return frame, spec, constraints, np.asarray(people.prediction == 1)


def verdicts(groups, gate):
    """Whether the tuner clears the decisions, whether it says they pass, and whether they do."""
    frame, spec, constraints, favorable = constrained(groups, gate=gate)
    measured = fairaudit.measure(frame, spec).gate.passed
    return constraints.violation(favorable).clears, constraints.passes(favorable), measured


@given(
    st.lists(
        st.tuples(st.sampled_from([12, 25, 150, 4000]), st.sampled_from([0, 0, 0, 0.02, 0.1, 0.4])),
        min_size=2,
        max_size=7,
    ),
    st.sampled_from([0.1, 0.5, 0.95]),
    st.sampled_from(["balanced", "point", "significant"]),
)
def test_the_tuner_never_clears_what_the_gate_refuses(groups, rate, evidence):
    counts = [(max(round(size * rate * (1 - lag)), 1), size) for size, lag in groups]
    clears, passes, measured = verdicts(counts, {"evidence": evidence})
    assert passes == measured
    assert measured or not clears


@pytest.mark.parametrize(("selected", "expected"), [(4, False), (7, False), (12, True)])
def test_a_small_group_beside_five_large_ones(selected, expected):
    assert verdicts([(2000, 4000)] * 5 + [(selected, 25)], {}) == (expected,) * 3


@pytest.mark.parametrize("others", [1, 4])
def test_the_risk_of_a_later_failure_is_a_chance(others):
    """Each group at exactly four-fifths of the reference fails half of its later audits."""
    counts = [(50_000, 100_000), *[(40_000, 100_000)] * others]
    *_, constraints, favorable = constrained(counts, protected={"group": {"privileged": ["g0"]}})
    risk = constraints.violation(favorable).risk
    assert risk == pytest.approx(1 - 0.5**others, abs=0.01)
