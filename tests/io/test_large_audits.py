"""Large data is split into parts by query or by person, which changes no result."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fairaudit
from fairaudit.io import csv_reader, database, file_source
from fairaudit.io.opening import open_source
from fairaudit.io.source import FILE_NUMBER, ReadOptions
from tests.tables import flattened

RANKING = {"column": "score", "within": "query", "top": [3], "higher_is": "favorable"}
DECISION = {"column": "hired", "favorable": [1]}


def applications(rows=900):
    random = np.random.default_rng(0)
    who = random.integers(200, size=rows)
    return pd.DataFrame(
        {
            "who": [None if own % 10 == 0 else f"p{own}" for own in who],
            "sex": np.where(who % 2, "F", "M"),
            "query": random.integers(60, size=rows),
            "score": random.normal(who % 7, 2).round(),
            "hired": random.integers(2, size=rows),
            "site": random.choice(["north", "south"], rows),
            "day": random.choice(["2026-01-05", "2026-02-07"], rows),
            "w": random.uniform(0.5, 2, rows),
        }
    )


@pytest.mark.parametrize(
    "outcome",
    [
        {"ranking": RANKING, "strata": ["site"]},
        {"prediction": DECISION, "strata": ["site"], "by": "day", "controls": ["score"]},
        {"amount": {"column": "score", "higher_is": "favorable"}, "controls": ["site"]},
    ],
    ids=["ranking", "decision", "amount"],
)
def test_parts_and_row_order_change_nothing_and_leave_no_copy(outcome, monkeypatch):
    frame, spec = applications(), outcome | {"protected": ["sex"], "person": "who", "weight": "w"}
    whole = flattened(fairaudit.measure(frame, spec).to_dict()["audits"])
    monkeypatch.setattr("fairaudit.people.people.ROWS_A_PART", 400)
    scratch = Path("scratch [*]").absolute()
    scratch.mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    report = fairaudit.measure(frame.sample(frac=1, random_state=0), spec)
    assert flattened(report.to_dict()["audits"]) == pytest.approx(whole)
    assert not list(scratch.iterdir())


def test_tied_rows_with_no_id_are_each_a_person():
    frame = applications()
    spec = {"protected": ["sex"], "ranking": RANKING, "person": "who"}
    named = frame.assign(who=frame["who"].fillna(frame.index.to_series().map("alone{}".format)))
    blank, expected = (fairaudit.measure(own, spec).to_dict()["audits"] for own in (frame, named))
    assert flattened(blank) == pytest.approx(flattened(expected))


def test_a_list_too_long_for_memory_is_named_as_the_cause(monkeypatch):
    small = database._open()
    small.execute("SET threads = 1; SET memory_limit = '40MB'")
    monkeypatch.setattr(database, "_spare", [small])
    rows = np.arange(500_000)
    frame = pd.DataFrame({"sex": rows % 2, "score": rows / 7})
    spec = {"protected": ["sex"], "ranking": RANKING | {"within": []}}
    with pytest.raises(fairaudit.InputError, match="the longest has 500,000 rows"):
        fairaudit.measure(frame, spec)


def test_large_csv_files_are_scanned_a_few_at_a_time_and_small_ones_together():
    assert csv_reader.files_at_once([500_000_000] * 10, threads=2) == 4
    assert csv_reader.files_at_once([30_000_000] * 1000, threads=2) >= 1000


def test_files_that_are_scanned_apart_keep_their_rows_order_and_folders(monkeypatch):
    for year in range(2010, 2021):
        Path(f"data/year={year}").mkdir(parents=True)
        Path(f"data/year={year}/part.csv").write_text(f"sex,id\nF,{year}a\nM,{year}b\n")
    monkeypatch.setattr(file_source, "files_at_once", lambda *_: 4)
    with open_source("data", ReadOptions()) as source:
        assert len(source.stack.runs) == 3
        names = ", ".join(source.column(name).sql for name in ("id", "year"))
        found = source.rows(f"SELECT {names}, {FILE_NUMBER} FROM people")
    years = enumerate(range(2010, 2021))
    assert found == [(f"{year}{row}", str(year), n) for n, year in years for row in "ab"]
