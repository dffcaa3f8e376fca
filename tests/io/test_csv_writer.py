"""CSV as `apply` writes it, read back by Python's own reader."""

import csv
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import fairaudit
from fairaudit.io.writing import write_batches


def written(table, delimiter=","):
    write_batches(Path("out.csv"), ".csv", table.to_reader(), delimiter)
    with Path("out.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter=delimiter))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.none() | st.text('a1é,;|#"\n\r '), min_size=2), st.sampled_from(",;|\t"))
def test_any_text_comes_back_as_it_was(cells, delimiter):
    cells = [cell and cell.lstrip("\r") for cell in cells]  # Those could be guarded as formulas.
    table = pa.table({"a": pa.array(cells, pa.string()), 'b "c", d': range(len(cells))}).slice(1)
    expected = [[cell or "", str(place)] for place, cell in enumerate(cells)]
    assert written(table, delimiter) == [["a", 'b "c", d'], *expected[1:]]


def test_formulas_are_guarded_and_other_types_keep_their_spelling():
    table = pa.table(
        {
            "=name": pa.array(["=1+1", "-5", " @x"]).dictionary_encode(),
            "number": [1.0, -2.5, None],
            "day": [date(2024, 2, 29), None, None],
            "flag": [True, False, None],
            "list": [[1, 2], [], None],
            "nothing": pa.nulls(3),
        }
    )
    assert written(table) == [
        ["'=name", "number", "day", "flag", "list", "nothing"],
        ["'=1+1", "1.0", "2024-02-29", "true", "[1, 2]", ""],
        ["-5", "-2.5", "", "false", "[]", ""],
        ["' @x", "", "", "", "", ""],
    ]


def test_a_double_of_any_size_is_written_as_python_writes_it():
    random = np.random.default_rng(0)
    numbers = random.normal(size=20_000) * 10.0 ** random.integers(-9, 22, 20_000)
    edges = [0.0, -0.0, 1e-4, 1e15, 1e16, np.inf, -np.inf, np.nan]
    numbers = [*numbers.tolist(), *numbers.round(2).tolist(), *numbers.round().tolist(), *edges]
    assert written(pa.table({"x": numbers}))[1:] == [[repr(number)] for number in numbers]


def test_a_formatted_number_late_in_the_file_is_read_and_a_word_is_refused(cli, monkeypatch):
    monkeypatch.setattr("fairaudit.io.source._BATCH_VALUES", 1)
    random = np.random.default_rng(0)
    income = random.integers(500, 5000, 5000)
    frame = pd.DataFrame({"group": ["a", "b"] * 2500, "income": income, "good": income > 2500})
    spec = {"protected": ["group"], "label": {"column": "good", "favorable": [True]}}
    spec |= {"features": {"allow": ["income"]}}
    options = {"methods": ["reweighing"], "repeats": 1}
    frame["good"] ^= random.random(5000) < 0.2
    fairaudit.mitigate(frame[:600], spec | {"mitigate": options}, out="model")
    frame["income"] = [*map(str, income[:-2]), "4900", "$4,900"]
    frame.to_csv("new.csv", index=False)
    assert cli("apply", "model", "new.csv", "--out", "out.csv").code == 0
    decided = pd.read_csv("out.csv")
    assert len(decided) == 5000
    assert decided.fair_score.iloc[-1] == decided.fair_score.iloc[-2]
    frame.loc[4999, "income"] = "plenty"
    frame.to_csv("new.csv", index=False)
    refused = cli("apply", "model", "new.csv", "--out", "other.csv")
    assert refused.code == 2
    assert "'plenty' is not a number" in " ".join(refused.err.split())
    assert not Path("other.csv").exists()
