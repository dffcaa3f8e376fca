"""Which files a path means, and how their columns line up. All data is synthetic."""

import gzip
import json
import shutil
import zipfile
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fairaudit
from fairaudit.io import file_formats
from tests.applicants import applicants
from tests.files import ALONE, BOTH, FAIR, UNFAIR, counts, save
from tests.tables import ROOT

LAKE = Path("lake")


def refusal(result):
    assert (result.code, result.out) == (2, "")
    return " ".join(result.err.split())


def scored(threshold, **keys):
    score = {"column": "s", "threshold": threshold, "higher_is": "favorable"}
    return {"prediction": None, "score": score, **keys}


@pytest.mark.parametrize(
    "name",
    [
        *("feb.txt", "feb.xlsx", "feb.parquet", "feb.json", "feb.jsonl", "feb.csv.gz"),
        *("feb.csv.zip", "FEB.CSV", "_late.csv", "000000_0", "more/feb.csv", "readme.csv"),
    ],
)
def test_every_table_in_a_folder_is_read(measure, name):
    save("lake/jan.csv", FAIR)
    save(LAKE / name, UNFAIR)
    assert counts(measure(LAKE)) == counts(measure(LAKE / "*")) == BOTH


def test_a_folder_of_workbooks_and_the_files_in_each_report(measure):
    save("lake/jan.xlsx", FAIR)
    save("lake/q1/feb.xlsx", UNFAIR)
    save("lake/~$jan.xlsx", "lock")
    result = measure(LAKE, "--html", "r.html", "--markdown", "r.md")
    data = result.report["provenance"]["data"]
    assert (counts(result), data["files"], data["files_skipped"]) == (
        BOTH,
        ["jan.xlsx", "q1/feb.xlsx"],
        1,
    )
    for page in (result.text, Path("r.html").read_text(), Path("r.md").read_text()):
        assert "jan.xlsx, q1/feb.xlsx" in page.replace("\\", "")


def test_files_that_hold_no_data_are_skipped(measure, cli):
    save("lake/feb.csv", UNFAIR)
    for name in (".old.csv", ".git/x.csv", "_temporary/0/x.csv", "__MACOSX/x.csv"):
        save(LAKE / name, FAIR)
    for name in ("README.md", "readme.txt", "_metadata", "a.crc", "spec.yaml", "Thumbs.db"):
        save(LAKE / name, "words")
    save("lake/_SUCCESS", "")
    save("lake/part-00001.csv", "")
    outputs = ("--html", "lake/r.html", "--junit", "lake/r.xml", "--markdown", "lake/r.md")
    save("lake/r.json", json.dumps(measure(LAKE / "feb.csv", *outputs).report))
    cli("compare", "report.json", "report.json", "--json", "lake/change.json")
    cli("advise", "--config", "spec.yaml", "--json", "lake/advice.json")
    shutil.copytree(ROOT / "tests/formats/v1/trees", "lake/model")
    assert len(list(LAKE.glob("*.json"))) == 3
    assert counts(measure(LAKE)) == ALONE


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("jan.parquet.bak", FAIR),
        ("feb.pdf", "%PDF"),
        ("feb.html", "<table>"),
        ("feb.csv", ""),
        ("notes.txt", "Exported on Monday\n"),
        ("feb.json", '{"schema_version": 1, "rows": [{"group": "A", "hired": 1}]}'),
        ("feb.parquet", "PAR1 cut short"),
        ("_old/feb.csv", UNFAIR),
        ("scored.csv", FAIR.assign(fair_decision=1)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_any_other_file_stops_the_run(measure, name, content):
    save("lake/jan.parquet", FAIR)
    save(LAKE / name, content)
    assert name in refusal(measure(LAKE))


def test_links_are_followed_and_count_once(measure):
    save("lake/jan.csv", FAIR)
    save("elsewhere/feb.csv", UNFAIR)
    for link, target in {"more": "../elsewhere", "latest.csv": "jan.csv", "loop": "."}.items():
        (LAKE / link).symlink_to(target)
    assert counts(measure(LAKE)) == BOTH
    (LAKE / "mar.csv").symlink_to("gone.csv")
    assert "mar.csv is a broken link" in refusal(measure(LAKE))


def test_a_glob_reads_the_folders_that_it_matches(measure):
    save("lake/jan.csv", FAIR)
    save("lake/feb.csv/part-0.csv", UNFAIR)
    assert counts(measure(LAKE / "*.csv")) == counts(measure(LAKE / "**")) == BOTH


@pytest.mark.parametrize("suffix", [".parquet", ".csv", ".jsonl", ".xlsx"])
def test_spellings_line_up_and_a_missing_column_stops_the_run(measure, suffix):
    outcome = {"prediction": {"column": "hire_status", "favorable": [1]}}
    save(f"lake/a{suffix}", FAIR.rename(columns={"hired": "hire_status"}))
    other = UNFAIR.rename(columns={"hired": "Hire Status"}).assign(note="x").iloc[:, ::-1]
    save(f"lake/b{suffix}", other)
    assert counts(measure(LAKE, **outcome)) == BOTH
    save(f"lake/b{suffix}", other.rename(columns={"group": "gender"}))
    assert f"b{suffix} has no column 'group'" in refusal(measure(LAKE, **outcome))


def test_one_json_file_with_two_spellings_of_a_key(measure):
    path = save("a.jsonl", '{"group":"A","is_hired":1}\n{"group":"B","is hired":0}\n')
    assert "'is_hired' and 'is hired'" in refusal(measure(path))


@pytest.mark.parametrize("suffix", [".parquet", ".csv"])
def test_folder_names_give_columns_only_below_the_one_named(measure, suffix):
    save(f"hired=1/out/a{suffix}", UNFAIR)
    for path in ("hired=1/out", "hired=1/out/*", "hired=1", ".//hired=*"):
        assert counts(measure(Path(path))) == ALONE
    save(f"group=A/out/a{suffix}", UNFAIR[["hired"]])
    assert "'group' is not in" in refusal(measure(Path("group=A/out")))
    for folder, name in (("A", "A"), ("B%2FC", "B"), ("__HIVE_DEFAULT_PARTITION__", "B")):
        save(f"lake/group={folder}/a{suffix}", UNFAIR[UNFAIR.group == name][["hired"]])
    found = counts(measure(LAKE))
    assert (found.pop("A"), found.pop("B/C"), list(found.values())) == ((4, 4), (1, 4), [(1, 4)])
    save(f"lake/top{suffix}", FAIR[["hired"]])
    assert f"top{suffix} has no column 'group'" in refusal(measure(LAKE))


@pytest.mark.parametrize(
    ("log", "kind"),
    [
        ("_delta_log/00000000000000000000.json", "Delta Lake"),
        ("metadata/v1.metadata.json", "Iceberg"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("_spark_metadata/0", "Spark stream"),
    ],
)
def test_tables_with_a_log_are_refused_by_name(measure, log, kind):
    save("lake/t/data/old.parquet", FAIR)
    save("lake/t/data/new.parquet", UNFAIR)
    save(f"lake/t/{log}", "{}")
    with zipfile.ZipFile("t.zip", "w") as archive:
        for path in LAKE.rglob("*"):
            archive.write(path)
    for path in ("lake", "lake/t", "lake/t/data", "lake/t/data/*.parquet", "t.zip"):
        assert kind in refusal(measure(Path(path)))
    assert counts(measure(Path("lake/t/data/new.parquet"))) == ALONE


@pytest.mark.parametrize("other", ["b.parquet", "b.csv"])
def test_single_and_double_floats_keep_their_values(measure, other):
    table = pd.DataFrame({"group": list("AABB"), "s": [0.7, 0.7, 0.7, 0.1]})
    save("lake/a.parquet", table.astype({"s": "float32"}))
    save(LAKE / other, table)
    assert counts(measure(LAKE, **scored(0.7))) == {"A": (4, 4), "B": (2, 4)}


def test_types_that_differ_between_files(measure):
    save("lake/a.parquet", FAIR.astype({"hired": bool, "group": "category"}))
    save("lake/b.parquet", UNFAIR.astype({"hired": float}).iloc[[3, 1, 2, 0, 7, 5, 6, 4]])
    assert counts(measure(LAKE)) == BOTH


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.xlsx", "a.jsonl"])
def test_each_file_keeps_its_decimal_mark(measure, name):
    save(LAKE / name, pd.DataFrame({"group": list("AB"), "s": [5.125, 7.125]}))
    save("lake/b.csv", "group;s\nA;0,5\nB;1.000,5\n")
    assert counts(measure(LAKE, **scored(6))) == {"A": (0, 2), "B": (2, 2)}


def test_a_stated_decimal_mark_settles_only_the_files_in_doubt(measure):
    save("lake/a.csv", "group;s\nA;5,250\nB;7,250\n")
    save("lake/b.csv", "group;s\nA;0,5\nB;6,5\n")
    save("lake/c.parquet", pd.DataFrame({"group": list("AB"), "s": [5.125, 7.125]}))
    save("lake/d.xlsx", pd.DataFrame({"group": list("AB"), "s": [5.125, 7.5]}))
    assert "'5,250' could hold" in refusal(measure(LAKE, **scored(6)))
    assert counts(measure(LAKE, **scored(6, decimal=","))) == {"A": (0, 4), "B": (4, 4)}
    save("lake/e.csv", "group,s\nA,5.250\n")
    assert "'5.250' could hold" in refusal(measure(LAKE, **scored(6, decimal=",")))


def test_each_side_of_a_join_keeps_its_decimal_mark(measure):
    save("groups.csv", "id;group\n1;A\n2;A\n3;B\n4;B\n")
    save("lake/a.csv", "id,s\n1,5.250\n3,7.250\n")
    save("lake/b.csv", "id;s\n2;0,5\n4;6,5\n")
    for data, other in ((LAKE, "groups.csv"), (Path("groups.csv"), "lake")):
        result = measure(data, **scored(6, join={"data": other, "id": "id"}))
        assert counts(result) == {"A": (0, 2), "B": (2, 2)}
        assert sorted(result.report["provenance"]["data"]["files"]) == [
            *("a.csv", "b.csv", "groups.csv")
        ]


def test_a_total_row_in_any_file_is_left_out(measure):
    save("lake/a.csv", FAIR)
    for name, table in (("b.csv", UNFAIR[:4]), ("c.csv", UNFAIR[4:])):
        save(LAKE / name, table.to_csv(index=False) + "Total,1\n")
    with zipfile.ZipFile("all.zip", "w") as archive:
        for path in LAKE.iterdir():
            archive.write(path)
    assert counts(measure(LAKE)) == counts(measure(Path("all.zip"))) == BOTH


def test_archives(measure, monkeypatch):
    def packed(members):
        with zipfile.ZipFile("a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        return measure(Path("a.zip"))

    table = UNFAIR.to_csv(index=False)
    assert counts(packed({"../feb.csv": table, "README.txt": "Hello"})) == ALONE
    assert not list(Path().absolute().parent.glob("feb.csv"))
    result = packed({"a/jan.parquet": FAIR.to_parquet(), "b.gz": gzip.compress(table.encode())})
    assert counts(result) == BOTH
    assert result.report["provenance"]["data"]["files"] == ["a/jan.parquet", "b.gz"]
    assert "a.zip/feb.pdf" in refusal(packed({"jan.csv": table, "feb.pdf": "%PDF"}))
    assert "inside an archive" in refusal(packed({"b.zip": Path("a.zip").read_bytes()}))
    assert "one name" in refusal(packed({"jan.csv": table, "./jan.csv": table}))
    assert "holds no table" in refusal(packed({"README": "Hello"}))
    Path("a.zip").write_bytes(Path("a.zip").read_bytes()[:-30])
    assert "damaged" in refusal(measure(Path("a.zip")))
    monkeypatch.setattr(file_formats, "ALWAYS_UNPACKED_BYTES", 1000)
    assert "the limit" in refusal(packed({"bomb.csv": table + "A,1\n" * 100_000}))


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.parquet"])
def test_repeated_columns_are_read_if_alike_or_not_needed(measure, name):
    def repeated(second):
        table = pd.concat([UNFAIR, second.rename("hired"), UNFAIR.group.rename("x")], axis=1)
        table.insert(0, "x", 1, allow_duplicates=True)
        if name == "a.parquet":
            arrays = [pa.array(table.iloc[:, place]) for place in range(table.shape[1])]
            pq.write_table(pa.table(arrays, list(table)), name)
        else:
            save(name, table)
        return measure(Path(name))

    assert counts(repeated(UNFAIR.hired.astype(float))) == ALONE
    assert "2 columns named 'hired', which differ" in refusal(repeated(1 - UNFAIR.hired))


def test_repeated_and_sparse_columns_of_a_frame():
    spec = {"protected": ["group"], "prediction": {"column": "hired", "favorable": [1]}}
    sparse = UNFAIR.astype({"hired": pd.SparseDtype(int, 0), "group": pd.SparseDtype(object)})
    for frame in (sparse, UNFAIR[["group", "hired", "hired"]]):
        groups = fairaudit.measure(frame, spec).audits[0].groups
        assert {group.name: (group.favorable, group.n) for group in groups} == ALONE
    with pytest.raises(fairaudit.InputError, match="which differ"):
        fairaudit.measure(pd.concat([UNFAIR, 1 - UNFAIR.hired], axis=1), spec)


def test_a_repeated_feature_in_every_command(command, cli):
    """ProPublica's COMPAS file repeats two of its columns in this way."""
    table = applicants(600)
    table = pd.concat(
        [table, table.tenure, table.area.rename("x"), table.skill.rename("x")], axis=1
    )
    keys = {"label": {"column": "label", "favorable": [1]}, "prediction": None}
    methods = {"methods": ["disparate_impact_remover"], "protected_in_deployment": True}
    keys |= {"worldview": "wae", "mitigate": methods}
    path = save("people.csv", table)
    assert "2 columns named 'x'" in refusal(command("explain", path, **keys))
    keys["features"] = {"exclude": ["x"]}
    assert command("explain", path, **keys).code in (0, 1)
    assert command("mitigate", path, "--out", "model", **keys).code in (0, 1)
    repaired = pd.read_csv("model/disparate_impact_remover.csv")
    assert repaired["tenure"].equals(repaired["tenure.1"])
    assert cli("apply", "model", path, "--out", "out.csv").code == 0
    header = Path("out.csv").read_text().splitlines()[0].split(",")
    assert header == [*table, "fair_decision", "fair_score"]


def test_a_repeated_column_is_guessed_with_no_spec(cli):
    save("a.csv", "race,sex,sex,hired\nX,M,M,1\nY,M,M,1\nX,F,F,0\nY,F,F,0\n")
    report = json.loads(cli("measure", "a.csv", "--json", "-").out)
    assert list(report["provenance"]["spec"]["protected"]) == ["race", "sex"]
    save("a.csv", "race,sex,sex,hired\nX,M,F,1\nY,M,M,1\nX,F,F,0\nY,F,F,0\n")
    assert "2 columns named 'sex'" in refusal(cli("measure", "a.csv"))


@pytest.mark.parametrize("kind", ["float16", "float32", "longdouble", ">f8", "category", "arrow"])
def test_every_kind_of_float_in_a_frame_keeps_its_value(kind):
    frame = pd.DataFrame({"group": list("AABB"), "s": [0.7, 0.7, 0.7, 0.1]})
    if kind == "category":
        frame = frame.astype({"s": "float32"}).astype({"s": kind})
    elif kind == "arrow":
        frame = pa.table(frame.assign(s=[0.1, 0.1, 0.1, 0.05]).astype({"s": "float16"}))
    else:
        frame = frame.astype({"s": kind})
    spec = {"protected": ["group"], **scored(0.1 if kind == "arrow" else 0.7)}
    assert [group.favorable for group in fairaudit.measure(frame, spec).audits[0].groups] == [2, 1]


def test_a_bad_cell_is_placed_in_its_own_file(measure):
    save("lake/a.csv", "group,s\nA,1\nB,0\nB,1\n")
    save("lake/b.csv", "group,s\nA,1\nB,high\n")
    assert "b.csv, data row 2, column 's'" in refusal(measure(LAKE, **scored(0.5)))


def test_many_files_that_are_laid_out_differently(measure):
    for number in range(100):
        save(f"lake/{number:03}.csv", UNFAIR.iloc[:, :: (-1) ** number])
    assert counts(measure(LAKE)) == {"A": (400, 400), "B": (100, 400)}


def test_gzip_past_the_limit_is_refused(measure, monkeypatch):
    monkeypatch.setattr("fairaudit.io.file_formats.ALWAYS_UNPACKED_BYTES", 1000)
    result = measure(gzip.compress(b"group,hired\n" + b"A,1\nB,0\n" * 100_000))
    assert (result.code, "100 times its size" in result.err) == (2, True)


@pytest.mark.parametrize("copy", ["a.parquet", "a.csv.gz"])
def test_one_table_in_two_formats_is_not_counted_twice(measure, copy):
    LAKE.mkdir()
    UNFAIR.to_csv(LAKE / "a.csv", index=False)
    (UNFAIR.to_parquet if copy == "a.parquet" else UNFAIR.to_csv)(LAKE / copy, index=False)
    result = measure(LAKE)
    assert (result.code, "one table in two formats" in result.err) == (2, True)
    assert measure(LAKE / "*.csv").report["rows"]["read"] == 8
