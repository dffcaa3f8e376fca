"""Users' text stays text when a written file is opened in a spreadsheet."""

import csv
from datetime import UTC, date, datetime
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

import fairaudit
from fairaudit.io.writing import write_batches
from tests.applicants import applicants, spec

FORMULAS = ["=1+1", "@SUM(A1)", "+A1", "-2+3", " =1", "\t=1", "+1-555-0100", "-1\n=1", "{=1}"]
NUMBERS = ["-5", "+5", "-1.5e-3", "-1,234.50", "-1 234,5", "-5%", "-$5", "-.5", "-", "007"]
OTHERS = ["a=1", "https://example.org", "<r><t>x</t></r>", "12345678901234567"]
CELLS = [*FORMULAS, *NUMBERS, *OTHERS]


def people(rows):
    frame = applicants(rows).assign(**{"=note": (CELLS * rows)[:rows]})
    return frame.replace({"group": {"A": "=A", "B": "@B"}})


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    options = spec(True, methods=["massaging"], features={"exclude": ["=note"]})
    fairaudit.mitigate(people(400), options, out=folder)
    return folder


@pytest.fixture
def apply(cli, model):
    def invoke(out):
        people(100).to_csv("new.csv", index=False)
        assert cli("apply", model, "new.csv", "--out", out).code == 0
        return out

    return invoke


def column(path, name):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return [row[name] for row in csv.DictReader(file)]


def test_csv_guards_formulas_and_nothing_else(apply, model):
    expected = [*(f"'{cell}" for cell in FORMULAS[:-1]), FORMULAS[-1], *NUMBERS, *OTHERS]
    assert column(apply("out.csv"), "'=note")[: len(CELLS)] == expected
    assert column("out.csv", "tenure") == column("new.csv", "tenure")
    assert set(column(model / "massaging.csv", "'=note")) == set(expected)


def test_parquet_is_exact(apply):
    assert pd.read_parquet(apply("out.parquet"))["=note"][: len(CELLS)].tolist() == CELLS


def test_a_workbook_holds_no_formula_and_no_link(apply):
    sheet = openpyxl.load_workbook(apply("out.xlsx")).active
    assert not [c for row in sheet.rows for c in row if c.data_type == "f" or c.hyperlink]
    notes = [cell.value for cell in sheet["G"]]
    assert notes[: len(CELLS) + 1] == ["=note", *(-5 if cell == "-5" else cell for cell in CELLS)]
    assert {cell.value for cell in sheet["H"]} == {"fair_decision", 0, 1}


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.xlsx", "out.parquet"])
def test_an_audit_of_the_output_finds_the_same_groups(apply, name):
    options = {"protected": {"group": {"privileged": ["=A"]}}, "prediction": "fair_decision"}
    options["drop"] = {"=note": ["=1+1"]}
    groups = fairaudit.measure(apply(name), options).audits[0].groups
    kept = people(100)[lambda frame: frame["=note"] != "=1+1"]
    assert {group.name: group.n for group in groups} == kept["group"].value_counts().to_dict()


def test_typed_columns_keep_their_values():
    table = pa.table(
        {
            "kind": pa.array(["=x"]).dictionary_encode(),
            "id": [2**60 + 1],
            "loss": [-0.1],
            "day": [date(2026, 3, 4)],
            "at": [datetime(2026, 3, 4, 5, tzinfo=UTC)],
            "blank": [float("nan")],
        }
    )
    for suffix in (".xlsx", ".csv"):
        write_batches(Path(f"out{suffix}"), suffix, table.to_reader())
    _, row = openpyxl.load_workbook("out.xlsx").active.values
    assert row == ("=x", str(2**60 + 1), -0.1, datetime(2026, 3, 4), str(table["at"][0]), None)
    assert column("out.csv", "kind") + column("out.csv", "loss") == ["'=x", "-0.1"]


def test_a_cell_too_long_for_a_workbook_is_refused_and_not_cut():
    with pytest.raises(fairaudit.InputError, match="32,767 characters"):
        write_batches(Path("out.xlsx"), ".xlsx", pa.table({"a": ["x" * 40_000]}).to_reader())
