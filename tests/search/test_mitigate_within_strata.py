"""Exit 0 from mitigate covers the strata that measure would gate."""

import numpy as np
import pytest

import fairaudit
from tests.applicants import applicants, spec


@pytest.mark.parametrize(("shift", "passes"), [(0, True), (1, False)])
def test_a_model_that_is_fair_only_when_pooled_does_not_pass(shift, passes):
    frame = applicants(4000, gap=0)
    frame["site"] = np.where(frame.index % 2, "north", "south")
    # A leads at one site and B at the other, so the pooled rates are equal.
    frame["skill"] += np.where((frame.site == "north") == (frame.group == "A"), shift, -shift)
    keys = spec(methods=["reweighing"], features={"exclude": ["site"]})
    assert fairaudit.mitigate(frame, keys).gate.passed
    result = fairaudit.mitigate(frame, keys | {"strata": ["site"]})
    decided = frame.assign(fair_decision=result.model.predict(frame))
    audit = {"protected": "group", "prediction": {"column": "fair_decision", "favorable": [1]}}
    measured = fairaudit.measure(decided, audit | {"strata": ["site"]})
    assert (result.gate.passed, measured.gate.passed) == (passes, passes)
