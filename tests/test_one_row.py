"""A row gets the same decision alone, in a frame and in a file."""

import numpy as np
import pandas as pd
import pytest

import fairaudit


@pytest.mark.parametrize("text", [object, "string"])
def test_a_frame_and_each_of_its_rows_are_decided_as_a_file_is(text):
    rng = np.random.default_rng(0)
    cells = ["Rent", " rent", "OWN", "?", "unknown", None, "Yes", "1.0"]
    people = pd.DataFrame(
        {
            "group": rng.choice(["a", "b"], 600),
            "income": rng.normal(50, 10, 600),
            "years": rng.integers(0, 30, 600),
            "home": pd.Series(rng.choice(cells, 600), dtype=text),
        }
    )
    people["hired"] = (people.income + 9 * people.home.isin(["OWN"]) + people.years > 65) * 1
    people.loc[::9, "income"] = np.nan
    spec = {"protected": ["group"], "label": {"column": "hired", "favorable": [1]}}
    options = {"methods": ["reweighing"], "repeats": 1}
    model = fairaudit.mitigate(people, spec | {"mitigate": options}).model
    people.loc[1, "income"] = np.inf
    people.to_parquet("people.parquet")
    expected = model.predict_proba("people.parquet")
    assert np.array_equal(model.predict_proba(people), expected)
    alone = [model.predict_proba(people.iloc[[row]])[0] for row in range(25)]
    assert np.array_equal(alone, expected[:25])
