"""A row gets the same decision alone, in a frame and in a file."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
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


@pytest.fixture(scope="module")
def applicants():
    rng = np.random.default_rng(1)
    people = pd.DataFrame(
        {
            "group": rng.choice(["a", "b"], 900),
            "rate": rng.integers(1, 99, 900) / 100,
            "years": rng.choice([-1, *range(30)], 900),
            "loans": rng.integers(0, 9, 900),
            "home": rng.choice(["rent", "own", None], 900),
            "insured": rng.random(900) < 0.5,
        }
    )
    merit = 20 * people.rate + people.years + people.loans + 9 * (people.home == "own")
    merit += 3 * people.insured
    spec = {
        "protected": ["group"],
        "label": {"column": "hired", "favorable": [1]},
        "unknown": {"years": [-1]},  # This column needs a query, and the others may not.
        "mitigate": {"methods": ["reweighing"], "model": "logistic", "repeats": 1},
    }
    return people, fairaudit.mitigate(people.assign(hired=(merit > 32) * 1), spec).model


def in_pieces(people):
    table = pa.table(people)
    return pa.concat_tables([table.slice(start, 7) for start in range(0, len(table), 7)])


def run_end_encoded(people):
    table = pa.table(people)
    return table.set_column(4, "home", pa.compute.run_end_encode(table["home"]))


STORED_AS = {
    "categories": lambda people: people.astype({"home": "category", "loans": "category"}),
    "narrow": lambda people: people.astype({"rate": "float32", "loans": "int8"}),
    "nullable": lambda people: people.convert_dtypes(),
    "arrow dtypes": lambda people: people.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda people: people.astype(object),
    "ones and zeros": lambda people: people.astype({"insured": int}),
    "repeated index": lambda people: people.set_axis([3] * len(people)),
    "arrow in pieces": in_pieces,
    "arrow runs": run_end_encoded,
    "polars": pl.from_pandas,
    "polars categories": lambda own: pl.from_pandas(own).cast({"home": pl.Categorical}),
    "polars enum": lambda own: pl.from_pandas(own).cast({"home": pl.Enum(["rent", "own"])}),
}


@pytest.mark.parametrize("stored", STORED_AS.values(), ids=STORED_AS)
def test_how_a_frame_stores_its_cells_changes_no_score(applicants, stored, monkeypatch):
    people, model = applicants
    people = pd.concat([people] * 3, ignore_index=True)
    people.to_csv("people.csv", index=False)
    expected = model.predict_proba("people.csv")
    monkeypatch.setattr("fairaudit.io.source._BATCH_VALUES", 1)  # Several batches.
    assert np.array_equal(model.predict_proba(stored(people)), expected)
