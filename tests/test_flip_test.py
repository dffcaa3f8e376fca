"""The flip test finds a model that reads an attribute through the columns it is made from."""

from typing import ClassVar

import numpy as np
import pandas as pd

import fairaudit


class YoungOnly:
    feature_names_in_: ClassVar = ["skill", "dob"]

    def predict(self, frame):
        return frame.dob.str.startswith("1999").astype(int)


def test_a_model_that_reads_the_date_of_birth_reads_age():
    frame = pd.DataFrame({"skill": np.arange(200) % 7, "dob": ["1999-03-15", "1960-03-15"] * 100})
    frame["hired"] = YoungOnly().predict(frame)
    spec = {
        "protected": {"age": {"born": "dob", "at": "2026-06-30", "bins": [40]}},
        "prediction": {"column": "hired", "favorable": [1]},
        "gate": {"rules": {"flip_rate": 0.05}},
    }
    explanation = fairaudit.explain(frame, spec, model=YoungOnly())
    assert [own.changed.value for own in explanation.flip_test.flips] == [1, 1]
    assert not explanation.gate.passed
