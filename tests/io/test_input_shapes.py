"""Every kind of input gives the clean file's numbers, or a message that names the cause."""

import gzip
import json
import subprocess
import sys
from datetime import date
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fairaudit
from tests.applicants import applicants, spec
from tests.files import CLEAN, EXPECTED, ROWS, SCORED, counts, workbook
from tests.tables import ROOT, selections

RECORDS = [
    {"group": "Zoë", "hired": True, "s": 0.75},
    {"s": "0.5", "group": "zoë ", "hired": "Yes"},
    {"group": "Zoë", "hired": 0, "s": 0.25, "late": [1]},
    {"group": "B", "hired": 1.0, "s": 0.9},
    {"group": "B", "hired": "FALSE", "s": 0},
]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)


CELLS = [["Hiring, 2026"], [], [None, "Group", "Hired", "s", "on"]] + [
    [None, r["group"], r["hired"], r["s"], date(2026, 1, 5)] for r in RECORDS
]
FORMS = {
    "gzip": lambda: gzip.compress(CLEAN.encode("cp1252")),
    "json lines": lambda: LINES,
    "json lines from Windows": lambda: LINES.replace("\n", "\r\n\r\n").encode("utf-16"),
    "json with a mark": lambda: LINES.encode("utf-8-sig"),
    "gzipped json": lambda: gzip.compress(LINES.encode()),
    "json array": lambda: json.dumps(RECORDS, indent=2),
    "xlsx": lambda: workbook(Empty=[], Notes=[["group"], ["Read me"]], Data=CELLS),
}


@pytest.mark.parametrize("keys", [{}, SCORED], ids=["prediction", "score"])
@pytest.mark.parametrize("form", FORMS)
def test_other_file_formats(measure, form, keys):
    assert counts(measure(FORMS[form](), **keys)) == EXPECTED


@pytest.mark.parametrize("separator", ",;\t|")
def test_a_file_with_no_header(measure, separator):
    table = "\n".join(ROWS[1:]).replace(",", separator)
    assert counts(measure(table, columns=ROWS[0].split(","))) == EXPECTED
    assert counts(measure(table, "--columns", ROWS[0])) == EXPECTED
    assert "rows of data.csv have 4 cells" in measure(table, columns=["group", "hired", "s"]).err


def test_a_stated_encoding_overrules(measure):
    table = CLEAN.replace("Zoë", "Зоя").encode("cp1251")
    assert counts(measure(table, encoding="cp1251")) == {"B": (1, 2), "Зоя": (2, 3)}


def test_a_merged_cell_holds_for_each_of_its_rows(measure):
    workbook(Data=[[], [None, "group", "hired"], [None, "A", 1], [None, None, 0], [None, "B", 1]])
    book = openpyxl.load_workbook("book.xlsx")
    book["Data"].merge_cells("B3:B4")
    book.save("book.xlsx")
    assert counts(measure(Path("book.xlsx"))) == {"A": (1, 2), "B": (1, 1)}


def test_sheets_that_fit_equally_are_asked_about(measure):
    book = workbook(Old=CELLS[:-1], New=CELLS)
    assert "--sheet" in measure(book).err
    assert counts(measure(book, "--sheet", "new")) == EXPECTED


@pytest.mark.parametrize(
    "content", [CLEAN.encode(), gzip.compress(LINES.encode())], ids=["csv", "gzip"]
)
def test_standard_input(content):
    command = [sys.executable, "-m", "fairaudit", "measure", "-", "--json", "-"]
    done = subprocess.run(command, input=content, capture_output=True)
    groups = json.loads(done.stdout)["audits"][0]["groups"]
    assert {group["name"]: (group["favorable"], group["n"]) for group in groups} == EXPECTED


def test_arrow_polars_and_indexed_frames():
    frame, keys = applicants(300), spec(score={"column": "skill", "top": 0.3})
    expected = fairaudit.measure(frame, keys)
    table, polars = pa.Table.from_pandas(frame), pl.from_pandas(frame)
    others = [
        table,
        table.to_reader(),
        polars,
        polars.lazy(),
        polars.cast({"group": pl.Categorical}),
    ]
    for other in [*others, frame.set_index("group")]:
        assert fairaudit.measure(other, keys).gate == expected.gate
    result = fairaudit.mitigate(polars, spec(methods=["reweighing"]), out="out")
    assert (result.model.predict(table) == result.model.predict(frame)).all()


def test_parquet_columns_that_differ_only_in_case_stay_apart(measure):
    pq.write_table(
        pa.table({"Group": ["x", "y"], "group": ["A", "B"], "hired": [1, 0]}), "t.parquet"
    )
    assert list(counts(measure(Path("t.parquet")))) == ["A", "B"]


def respelled(key):
    """Four records, of which the last two write one key in capitals."""
    records = [{"group": group, "hired": hired} for group in "AB" for hired in (1, 0)]
    return records[:2] + [{k.upper() if k == key else k: r[k] for k in r} for r in records[2:]]


@pytest.mark.parametrize("key", ["group", "hired"])
@pytest.mark.parametrize("write", [json.dumps, lambda rows: "\n".join(map(json.dumps, rows))])
def test_a_json_key_in_two_cases_stops_the_run(measure, key, write):
    result = measure(write(respelled(key)))
    assert (result.code, f"'{key}' and '{key.upper()}'" in result.err) == (2, True)


def test_json_keys_are_read_as_they_are_written(measure):
    records = [{"": 0, "a.b/c": g, "hired_1": "x", "hired": h} for g in "AB" for h in (1, 0)]
    assert counts(measure(json.dumps(records), protected="a.b/c")) == {"A": (1, 2), "B": (1, 2)}


def test_files_may_each_spell_a_json_key_in_their_own_way(measure):
    Path("parts").mkdir()
    for number, record in enumerate(respelled("group")):
        Path(f"parts/{number}.jsonl").write_text(json.dumps(record))
    assert counts(measure(Path("parts"))) == {"A": (1, 2), "B": (1, 2)}


@pytest.mark.parametrize("key", ["group", "hired"])
@pytest.mark.parametrize("form", ["pandas", "polars", "csv", "parquet"])
def test_a_column_that_is_split_between_two_spellings_stops_the_run(key, form):
    frame = pd.DataFrame(respelled(key))
    frame.to_csv("csv", index=False)
    frame.to_parquet("parquet")
    data = {"pandas": frame, "polars": pl.DataFrame(respelled(key))}.get(form, form)
    with pytest.raises(fairaudit.InputError, match=f"'{key}' and '{key.upper()}'"):
        fairaudit.measure(data, {"protected": "group", "prediction": "hired"})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: gzip.compress((CLEAN * 999).encode())[:-30], "cut short"),
        (lambda: LINES[:-12], "cut short"),
        (lambda: workbook(Data=CELLS)[:-200], "as a workbook"),
        (lambda: CLEAN[:-7], "line 6"),
        (lambda: "x" * 5_000_000, "Is it a table?"),
        (lambda: CLEAN + "A,1,0," + "x" * 20_000_000, "over 2,000,000 bytes"),
    ],
)
def test_truncated_and_oversized_files(measure, content, cause):
    result = measure(content())
    assert (result.code, result.err.count("\n")) == (2, 1)
    assert cause in result.err


STATUSES = (
    "group,hired,status,age,s\nA,1,Done,30,9\nA,0,Done,17,1\nA,0, "
    "withdrawn,40,n.a.\nB,1,,50,8\nB,0,Done,,2\n"
)


@pytest.mark.parametrize(
    ("keys", "expected", "left_out"),
    [
        (
            {"drop": {"status": ["Withdrawn", "Void"]}},
            {"A": (1, 2), "B": (1, 2)},
            {"dropped by status": 1},
        ),
        ({"keep": {"status": "Done"}}, {"A": (1, 2), "B": (0, 1)}, {"not kept by status": 2}),
        ({"keep": {"age": ">= 18"}}, {"A": (1, 2), "B": (1, 1)}, {"not kept by age": 2}),
        ({"drop": {"age": "< 18"}}, {"A": (1, 2), "B": (1, 2)}, {"dropped by age": 1}),
    ],
)
def test_row_filters(measure, keys, expected, left_out):
    result = measure(STATUSES, **keys)
    assert (counts(result), result.report["rows"]["left_out"]) == (expected, left_out)


def test_a_filter_comes_before_the_capacity_and_a_typo_is_refused(measure):
    scored = {"prediction": None, "score": {"column": "s", "top": 0.5, "higher_is": "favorable"}}
    assert counts(measure(STATUSES, "--drop", "status=withdrawn", **scored)) == {
        "A": (1, 2),
        "B": (1, 2),
    }
    assert "Values present" in measure(STATUSES, drop={"status": ["Gone"]}).err
    assert (
        "Did you mean 'withdrawn'" in measure(STATUSES, drop={"status": ["Done", "Withdrew"]}).err
    )


def test_merged_spellings_and_values_that_mean_unknown(measure):
    table = selections({"F": (1, 4), "female": (2, 4), "M": (3, 4), "Declined to state": (0, 2)})
    assert "Join them with merge" in measure(table).text
    own = {
        "merge": {"Female": ["F", "W"], "Male": ["M"]},
        "unknown": ["declined to state"],
        "privileged": ["Male"],
    }
    expected = {"Male": (3, 4), "Female": (3, 8), "(unknown)": (0, 2)}
    assert counts(measure(table, protected={"group": own})) == expected
    ages = selections({"30": (1, 2), "50": (2, 2), "Refused": (1, 1), "8888": (0, 1)})
    result = measure(ages, "--bins", "40", "--unknown", "refused", "--unknown", "8888")
    assert counts(result) == {"< 40": (1, 2), ">= 40": (2, 2), "(unknown)": (1, 2)}


def test_a_model_knows_the_merged_spellings():
    frame = applicants(600)
    own = {"merge": {"B": ["Bee"]}, "unknown": ["Declined"]}
    model = fairaudit.mitigate(
        frame, spec(True, protected={"group": own}, methods=["reject_option"])
    ).model
    score = model.predict_proba(frame.iloc[[0] * 4].assign(group=["B", "bee", "Declined", None]))[
        :, 1
    ]
    assert score[0] == score[1] != score[2] == score[3]


def test_a_second_file_in_reverse_order_gives_the_same_numbers(measure):
    frame = (
        applicants(200)
        .rename(columns={"label": "hired"})
        .assign(id=[f"{i:04}" for i in range(200)])
    )
    expected = measure(frame.to_csv(index=False)).report["audits"]
    decisions = frame[["id", "hired"]].astype({"id": int}).rename(columns={"id": "person"})[::-1]
    decisions.to_excel("decisions.xlsx", index=False)
    people = frame.drop(columns="hired").to_csv(index=False, sep=";")
    join = {"join": {"data": "decisions.xlsx", "id": "id", "their_id": "person"}}
    assert measure(people, **join).report["audits"] == expected
    trained = [spec(label="hired", methods=["massaging"]) | own for own in ({}, join)]
    whole, joined = (
        fairaudit.mitigate(frame, trained[0]),
        fairaudit.mitigate(frame.drop(columns="hired"), trained[1]),
    )
    assert whole.candidates == joined.candidates

    decisions.assign(person=decisions["person"] + 3).to_excel("decisions.xlsx", index=False)
    result = measure(people, **join)
    assert result.report["rows"] == {
        "read": 200,
        "used": 197,
        "left_out": {"missing prediction": 3},
    }
    assert "197 matched; 3 rows of the data had no match" in result.text
    assert "3 rows of the joined file" in result.text
    decisions.iloc[[0, 1, 0]].to_excel("decisions.xlsx", index=False)
    assert "'199' on data rows 1 and 3" in measure(people, **join).err


def test_the_hmda_config_on_a_synthetic_register(cli):
    random, rows = np.random.default_rng(0), 20_000
    race = random.choice(
        ["White", "Black or African American", "Joint", "Race Not Available"], rows
    )
    denied = random.random(rows) < np.where(race == "Black or African American", 0.45, 0.15)
    action = np.where(
        random.random(rows) < 0.3,
        random.integers(4, 9, rows),
        np.where(denied, 3, random.integers(1, 3, rows)),
    )
    register = pd.DataFrame(
        {
            "derived_ethnicity": random.choice(
                ["Not Hispanic or Latino", "Hispanic or Latino", "Ethnicity Not Available"], rows
            ),
            "derived_race": race,
            "derived_sex": random.choice(["Male", "Female", "Joint", "Sex Not Available"], rows),
            "action_taken": action,
            **{f"field_{n}": random.choice(["NA", "Exempt", "3.5"], rows) for n in range(95)},
        }
    )
    register.to_csv("lar.txt", sep="|", index=False)
    result = cli("measure", "lar.txt", "-c", ROOT / "configs/hmda.yaml", "--json", "-")
    report, decided = json.loads(result.out), register[action <= 3]
    rates = (decided["action_taken"] < 3).groupby(decided["derived_race"]).mean()
    expected = rates.rename({"Race Not Available": "(unknown)"}).to_dict()
    assert {
        group["name"]: group["rate"] for group in report["audits"][0]["groups"]
    } == pytest.approx(expected)
    assert (result.code, report["rows"]["left_out"]) == (
        1,
        {"not kept by action_taken": rows - len(decided)},
    )


def test_a_drop_flag_adds_to_the_specs_list(measure):
    table = "group,hired\nA,1\nA,0\nA,Withdrawn\nB,1\nB,0\nB,Pending\n"
    assert "if 'Pending', 'Withdrawn' in 'hired' is no decision" in measure(table).text
    result = measure(table, "--drop", "Hired=Pending", drop={"hired": "Withdrawn"})
    assert counts(result) == {"A": (1, 2), "B": (1, 2)}
