"""Files as people save them give the clean file's numbers, or a message that names the cause."""

from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fairaudit
from tests.files import CLEAN, EXPECTED, ROWS, SCORED, counts

FORMS = {
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace("0.", "0,"),
    "quoted decimal commas": CLEAN.replace("0.75", '"0,75"').replace("0.5", '"0,5"')
    .replace("0.25", '"0,25"').replace("0.9", '"0,9"').replace("0.1", '"0,1"'),
    "percentages": CLEAN.replace("0.75", "75%").replace("0.25", "25 %"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 3),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "title": 'Hiring, 2026\n\nBy "group",,,\n' + CLEAN,
    "excel separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("x\n", "x\n\n,,,\n  \n"),
    "header case": CLEAN.replace("group,hired,s", " GROUP ,Hired,S"),
    "line break in a header": CLEAN.replace("\n", "\r\n").replace("note", '"a\nnote"'),
    "line break in a cell": CLEAN.replace(",z", ',"one,\n""two"""'),
    "repeated header": CLEAN.replace("B,1", f"{ROWS[0]}\nB,1"),
    "total row": CLEAN + "Total,3,2.5,\n",
    "full stops and wide letters": CLEAN.replace("B,0", "B.,0").replace("B,1", "B,\uff11"),
    "no final line end": CLEAN.rstrip(),
}  # fmt: skip


@pytest.mark.parametrize("keys", [{}, SCORED], ids=["prediction", "score"])
@pytest.mark.parametrize("form", FORMS)
def test_ordinary_forms(measure, form, keys):
    result = measure(FORMS[form], **keys)
    assert counts(result) == EXPECTED
    rows = result.report["rows"]
    assert rows["read"] == 5 + sum(rows["left_out"].values())


LINE_END = st.sampled_from(["\n", "\r\n", "\r"])
NOTE = st.text(alphabet='a,;"\r\n ', max_size=4).map(lambda s: '"' + s.replace('"', '""') + '"')


@settings(max_examples=150)
@given(
    titles=st.lists(NOTE | st.just(""), max_size=2),
    notes=st.lists(NOTE | st.just("x"), min_size=6, max_size=6),
    ends=st.lists(LINE_END, min_size=1, max_size=3) | st.lists(LINE_END, min_size=8, max_size=8),
)
def test_line_breaks_anywhere_lose_no_row(titles, notes, ends):
    lines = [f"{row.rpartition(',')[0]},{note}" for row, note in zip(ROWS, notes, strict=True)]
    text = "".join(line + ends[min(i, len(ends) - 1)] for i, line in enumerate(titles + lines))
    Path("data.csv").write_bytes(text.encode())
    groups = (
        fairaudit.measure("data.csv", {"protected": "group", "label": "hired"}).audits[0].groups
    )
    assert {group.name: (group.favorable, group.n) for group in groups} == EXPECTED


def test_late_rows_settle_encoding_quotes_and_number_format_too(measure):
    table = "group,s\n" + "A,1\nA,0\n" * 50_000 + '"Zoë, M","0,75"\n'
    expected = {"A": (50_000, 100_000), "Zoë, M": (1, 1)}
    assert counts(measure(table.encode("cp1252"), **SCORED)) == expected


def test_a_total_is_alone_or_adds_up(measure):
    table = "group,hired,n\nA,1,6\nA,0,4\nB,1,5\nB,0,5\nTotal,1,11\nTotal,0,9\n"
    result = measure(table, count="n")
    assert counts(result) == {"A": (6, 10), "B": (5, 10)}
    assert result.report["rows"]["left_out"] == {"total row": 2}
    disability = "group,hired\nPartial,1\nPartial,0\nTotal,1\nTotal,0\n"
    assert counts(measure(disability)) == {"Partial": (1, 2), "Total": (1, 2)}


def test_thousands_marks(measure):
    table = 'group,hired,n\nA,1,"1,200"\nA,0,800\nB,1,"1,000"\nB,0,"1,000"\n'
    assert counts(measure(table, count="n")) == {"A": (1200, 2000), "B": (1000, 2000)}
    european = "group;hired;n\nA;1;1.200\nA;0;800\nB;1;1.000\nB;0;1.000\n"
    assert "decimal mark" in measure(european, count="n").err
    assert counts(measure(european, count="n", decimal=","))["A"] == (1200, 2000)


@pytest.mark.parametrize(
    ("table", "keys", "cause"),
    [
        (CLEAN.replace("0.25,z", "0.25"), {}, "line 4: the header has 4 cells and this row has 3"),
        (CLEAN.replace("0.25,z", "0.25,z,z"), {}, "line 4: the header has 4 cells"),
        (CLEAN.replace(",z", ',"z'), {}, "a quote is out of place"),
        (CLEAN.replace("note", "hired"), {}, "2 columns named 'hired'"),
        (CLEAN.replace("hired", "hird"), {}, "Did you mean 'hird'?"),
        (CLEAN.replace("0.25", "high"), SCORED, "data row 3, column 's': 'high' is not a number"),
        (CLEAN.replace("0.25", "inf"), SCORED, "'inf' is not a number"),
        (CLEAN.replace("0.25", "-1"), {"weight": "s"}, "row 3, column 's': '-1' is not a weight"),
        (CLEAN.replace("0.25", ""), {"weight": "s"}, "an empty cell is not a weight"),
        (CLEAN, {"count": "s"}, "'0.75' is not a count"),
        (CLEAN, {"protected": {"group": {"privileged": "> 1"}}}, "give a list of values"),
        (ROWS[0], {}, "no rows"),
        ("", {}, "is empty"),
        (b"PAR1 cut short", {}, "export it again"),
        (b"PK\x03\x04", {}, "as a workbook"),
        ("group,hired\n" + "".join(f"{i},{i % 2}\n" for i in range(1001)), {}, "Is it an id?"),
        (Path("nowhere.csv"), {}, "No data file"),
        (Path("https://localhost/data.csv"), {}, "No data file"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_bad_input_gets_one_message(measure, table, keys, cause):
    result = measure(table, **keys)
    assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
    assert cause in result.err


def test_zero_weights_are_counted(measure):
    result = measure(CLEAN + "C,1,0,x\n", weight="s")
    assert result.report["rows"] == {"read": 6, "used": 5, "left_out": {"zero weight or count": 1}}


def test_csv_parquet_and_frames_give_one_result(measure):
    from_csv = measure(CLEAN).report
    frame = pd.read_csv("data.csv")
    frame.to_parquet("data.parquet")
    from_parquet = measure(Path("data.parquet")).report
    assert from_parquet | {"provenance": None} == from_csv | {"provenance": None}
    assert fairaudit.measure("data.csv", "spec.yaml").to_dict() == from_csv
    for kind in ("bool", "float", "Int64", "category", "object"):
        report = fairaudit.measure(frame.astype({"hired": kind}), "spec.yaml").to_dict()
        assert report["audits"] == from_csv["audits"]


def test_frames_with_gaps_intervals_and_mixed_objects():
    frame = pd.DataFrame(
        {"band": pd.cut([1, 1, 5, 5, float("nan")], [0, 2, 9]), 7: [1, "no", True, 1.0, 0]},
        index=[3] * 5,
    )
    spec = {"protected": ["band"], "label": {"column": 7, "favorable": True}}
    groups = fairaudit.measure(frame, spec).audits[0].groups
    assert [(group.favorable, group.n) for group in groups] == [(1, 2), (2, 2), (0, 1)]
    assert list(frame.columns) == ["band", 7]


def test_folders_and_globs(measure):
    Path("parts").mkdir()
    Path("parts/a.csv").write_text("\n".join(ROWS[:4]), encoding="utf-8")
    Path("parts/b.csv").write_text("Note;S;Hired;Group\nx;0,9;1;B\ny;0,1;0;B\n")
    assert counts(measure(Path("parts"))) == counts(measure(Path("parts/*.csv"))) == EXPECTED
    Path("parts/c.csv").write_text("Note;S;Hired;Group\nx;0,9;1\ny;0,1;0;B\n")
    assert "c.csv, line 2" in measure(Path("parts")).err
    measure(CLEAN)
    pd.read_csv("data.csv").to_parquet("lake", partition_cols=["group"])
    assert counts(measure(Path("lake"))) == EXPECTED


def test_names_and_paths_stay_text(measure):
    name = "g\"); DROP VIEW people; --'"
    folder = Path("hired=0")
    folder.mkdir()
    frame = pd.DataFrame({name: ["a'b", "a'b", "c"], "hired": [1, 0, 1]})
    frame.head(1).to_csv(folder / "it's 1.csv", index=False)
    frame.to_csv(folder / "it's [1].csv", index=False)
    frame.to_parquet(folder / "it's [1].parquet")
    for path in ("it's [1].csv", "it's [1].parquet"):
        assert counts(measure(folder / path, protected={name: {}})) == {"a'b": (1, 2), "c": (1, 1)}
