"""Real local Spark and DuckDB give equal reports."""

import datetime
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fairaudit
from benchmarks import probabilistic_groups
from fairaudit.io.opening import Engine
from fairaudit.job import open_job
from tests import mixes
from tests.applicants import applicants
from tests.files import BOTH, FAIR, UNFAIR, save
from tests.tables import figures

pytestmark = pytest.mark.xdist_group("spark")

EVERYTHING = {
    "protected": {"group": {"privileged": ["A"]}, "age": {"bins": [30, 50], "unknown": ["999"]}},
    "label": {"column": "label", "favorable": [1]},
    "score": {"column": "skill", "top": 0.3},
    "metrics": ["roc_auc", "f1"],
    "weight": "w",
    "count": "n",
    "strata": ["area"],
    "by": "day",
    "drop": {"status": ["it's \\ gone"]},
}
HIRED = {"protected": ["group"], "prediction": {"column": "hired", "favorable": [1]}}
THRESHOLD = {
    "protected": ["group"],
    "score": {"column": "single", "threshold": 0.7, "higher_is": "favorable"},
}


@pytest.fixture(scope="module")
def frame():
    frame, random = applicants(2000, "ABC"), np.random.default_rng(0)
    frame = frame.assign(
        skill=(frame["skill"] * 40).round(),
        single=random.choice([0.1, 0.7, 0.9], 2000).astype("float32"),
        age=random.choice([20, 30, 45, 50, 70, 999], 2000),
        w=random.uniform(0.5, 2, 2000),
        n=random.integers(1, 4, 2000),
        day=random.choice(["2026-01-03 10:00", "2026-02-14"], 2000),
        status=random.choice(['open, "new"\nline', "it's \\ gone"], 2000, p=[0.9, 0.1]),
    )
    for step, column in enumerate(["group", "age", "label", "skill"], 17):
        frame.loc[::step, column] = None
    frame.loc[1::40, "group"] = " b "
    return frame


@pytest.mark.parametrize("spec", [EVERYTHING, THRESHOLD], ids=["everything", "threshold"])
@pytest.mark.parametrize("form", ["parquet", "csv", "european", "frame"])
def test_equal_reports(spark, frame, form, spec):
    if form in ("parquet", "frame"):
        frame.to_parquet("data")
    else:
        frame.to_csv(
            "data", index=False, **({"sep": ";", "decimal": ","} if form == "european" else {})
        )
    expected = figures(fairaudit.measure("data", spec))
    data = spark.read.parquet(str(Path("data").absolute())) if form == "frame" else "data"
    assert figures(fairaudit.measure(data, spec, engine="spark")) == pytest.approx(
        expected, abs=1e-9
    )
    assert not spark.catalog.listTables()


@pytest.mark.parametrize(
    "spec", [EVERYTHING | {"person": "who"}, THRESHOLD], ids=["named", "found"]
)
def test_equal_reports_with_several_rows_for_one_person(spark, frame, spec):
    who = frame["group"].fillna("") + (frame.index // 9).astype(str)
    frame.assign(who=who.mask(frame.index < 50), candidate_id=who).to_parquet("data")
    report = fairaudit.measure("data", spec, engine="spark")
    assert any("The rows belong to" in note for note in report.notes)
    assert figures(report) == pytest.approx(figures(fairaudit.measure("data", spec)), abs=1e-9)


@pytest.mark.parametrize(
    "outcome",
    [
        {"prediction": {"column": "n", "order": [1, 2, 3]}},
        {
            "ranking": {"column": "skill", "within": "query", "top": 3, "higher_is": "favorable"},
            "by": "day",
            "person": "who",
        },
    ],
    ids=["order", "ranking"],
)
def test_equal_reports_for_grades_and_rankings(spark, frame, outcome):
    frame = frame.assign(
        query=frame.index % 150, who=frame.index // 2, skill=frame["skill"].fillna(0)
    )
    frame.to_parquet("data.parquet")
    spec = outcome | {"protected": ["group"], "weight": "w"}
    on_spark = fairaudit.measure(spark.read.parquet(str(Path.cwd() / "data.parquet")), spec)
    assert figures(on_spark) == pytest.approx(figures(fairaudit.measure("data.parquet", spec)))


def test_partitions_urls_and_files_that_spark_cannot_read_itself(spark, frame):
    frame.dropna(subset="group").to_parquet("lake", partition_cols=["area"])
    frame.dropna(subset="group").to_csv("titled.csv", index=False)
    Path("titled.csv").write_text("Export\n" + Path("titled.csv").read_text(), encoding="utf-16")
    spec = THRESHOLD | {"protected": ["area"]}
    expected = fairaudit.measure("lake", spec).gate
    for data in ("lake", Path("lake").absolute().as_uri(), "titled.csv"):
        assert fairaudit.measure(data, spec, engine="spark").gate == expected


@pytest.mark.parametrize(
    ("row", "cause"), [("A,0.5", "line 4"), ("A,high,x", "'high' is not a number")]
)
def test_bad_rows_are_refused_on_spark_too(spark, row, cause):
    Path("data.csv").write_text(f"group,single,note\nA,1,x\nB,0,x\n{row}\n")
    with pytest.raises(fairaudit.InputError, match=cause):
        fairaudit.measure("data.csv", THRESHOLD, engine="spark")


def test_the_command_starts_its_own_session():
    Path("data.csv").write_text("group,hired\n" + "A,1\nB,0\nB,1\n" * 20)
    command = [
        sys.executable,
        "-m",
        "fairaudit",
        "measure",
        "data.csv",
        "--engine",
        "spark",
        "--json",
        "-",
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, json.loads(done.stdout)["gate"]["violations"][0]["value"]) == (1, 0.5)


def same_on_both(data, spec, copied=None):
    """Both engines give one report. `copied` says whether Spark may need a copy of the files."""
    expected = fairaudit.measure(data, spec)
    with open_job(data, spec, engine=Engine("spark")) as job:
        found = job.measure()
        read = job.source.spark.table(job.source.view).inputFiles()
    assert figures(found) == pytest.approx(figures(expected))
    assert found.provenance.data.files == expected.provenance.data.files
    if copied is not None:
        assert any("copy.parquet" in file for file in read) == copied
    return {group.name: (group.favorable, group.n) for group in found.audits[0].groups}


@pytest.mark.parametrize("seed", range(14))
def test_any_mix_of_files(spark, seed):
    report = fairaudit.measure(mixes.write_mix(seed), mixes.SPEC, engine="spark")
    mixes.assert_is_the_table(report)
    expected = fairaudit.measure(mixes.people(), mixes.SPEC)
    assert mixes.figures(report) == pytest.approx(mixes.figures(expected))


def test_spark_reads_the_files_of_the_list(spark):
    save("hired=1/lake/top.parquet", FAIR)
    save("hired=1/lake/a+b %20 [c]/feb.parquet", UNFAIR)
    save("hired=1/lake/README.md", "Words")
    assert same_on_both("hired=1/lake", HIRED, copied=False) == BOTH
    save("hired=1/lake/a.parquet.bak", FAIR)
    with pytest.raises(fairaudit.InputError, match=r"a\.parquet\.bak"):
        fairaudit.measure("hired=1/lake", HIRED, engine="spark")
    for name, rows in UNFAIR.groupby("group"):
        save(f"parts/group={name}/hired=1/a.csv", rows[["hired"]])
    assert same_on_both("parts", HIRED, copied=False) == {"A": (4, 4), "B": (1, 4)}
    save("jan.csv", FAIR)
    save("_late.csv", UNFAIR)
    assert same_on_both("*.csv", HIRED) == BOTH


def test_each_file_keeps_its_decimal_mark_on_spark(spark):
    save("lake/a.csv", "group;single\nA;0.25\nB;5.250\n")
    save("lake/b.csv", "group;single\nA;0,5\nB;7,5\n")
    spec = {"protected": ["group"], "score": THRESHOLD["score"] | {"threshold": 6}}
    assert same_on_both("lake", spec, copied=False) == {"A": (0, 2), "B": (1, 2)}


@pytest.mark.parametrize("cell", ["30d", "1_000", "0x1p3"])
def test_both_engines_have_one_idea_of_a_number(spark, cell):
    save("a.csv", f"group,single\nA,1\nB,0\nB,{cell}\n")
    for engine in ("duckdb", "spark"):
        with pytest.raises(fairaudit.InputError, match=f"'{cell}' is not a number"):
            fairaudit.measure("a.csv", THRESHOLD, engine=engine)


@pytest.mark.parametrize(
    "rows",
    [b'B, "1"\n', b'"B" ,1\n', b"B,1\r\n", b"B,1\n\n \n", b"B,1,\n", b"B,1\n\xe9,1\n"],
)
def test_rows_that_spark_would_parse_in_its_own_way(spark, rows):
    # Far enough down that the start of the file does not give it away.
    Path("a.csv").write_bytes(b"group,hired\n" + b"A,1\nA,0\n" * 40_000 + b"B,0\n" + rows)
    assert same_on_both("a.csv", HIRED)["B"] == (1, 2)


def test_a_quote_that_never_closes_swallows_no_rows(spark):
    save("a.csv", 'group,hired,note\nA,1,x\nB,0,x\nB,1,"x\nB,0,x\nB,0,x\n')
    with pytest.raises(fairaudit.InputError, match="quote"):
        fairaudit.measure("a.csv", HIRED, engine="spark")


def test_floats_are_spelled_alike(spark):
    values = [12345678.0, 1e16, 1.5e-5, 1e-4, -2.5e8, 1e100, 0.7, float("inf"), 1e7]
    save("a.parquet", pd.DataFrame({"group": values * 2, "hired": [0, 1] * 9, "z": 12345678.0}))
    found = same_on_both("a.parquet", HIRED | {"keep": {"z": [12345678]}}, copied=False)
    assert (len(found), found["12345678"]) == (9, (1, 2))


def test_types_that_spark_lacks(spark):
    table = UNFAIR.assign(
        at=pd.to_datetime(["2026-01-31 23:00", "2026-02-01 01:00"] * 4).as_unit("ns"),
        shift=[datetime.time(9), datetime.time(17)] * 4,
    )
    save("a.parquet", table)
    assert same_on_both("a.parquet", HIRED, copied=False) == {"A": (4, 4), "B": (1, 4)}
    same_on_both("a.parquet", HIRED | {"by": "at", "strata": ["shift"]})


def test_a_url_is_read_whole_or_refused(spark):
    def measured():
        return fairaudit.measure(Path("lake").absolute().as_uri(), HIRED, engine="spark")

    save("lake/jan.parquet", FAIR)
    save("lake/feb.parquet", UNFAIR.iloc[:, ::-1])
    save("lake/_SUCCESS", "")
    assert measured().rows.used == 12
    faults = {
        "more/mar.parquet": (FAIR, "mar.parquet"),
        "_late.parquet": (FAIR, "_late.parquet"),
        "jan.parquet.bak": (FAIR, "jan.parquet.bak"),
        "mar.parquet": (FAIR.rename(columns={"group": "gender"}), "different columns"),
        "_delta_log/0.json": ("{}", "Delta Lake"),
    }
    for name, (content, cause) in faults.items():
        path = save(f"lake/{name}", content)
        with pytest.raises(fairaudit.InputError, match=cause):
            measured()
        path.unlink()


def test_zones_codes_and_words_for_unknown_are_read_alike(spark):
    when = pd.to_datetime(["2024-03-01 00:30", "2024-04-30 23:30"] * 60).tz_localize("Asia/Tokyo")
    ages = ["30", "50", "999", "Prefer not to say", "I don't wish to answer"] * 24
    pd.DataFrame({"age": ages, "hired": [0, 1, 1] * 40, "when": when}).to_parquet("a.parquet")
    spec = HIRED | {"protected": {"age": {"bins": [40]}}, "by": "when"}

    def on_spark(spec):
        with open_job("a.parquet", spec, engine=Engine("spark")) as job:
            return job.measure()

    with pytest.raises(fairaudit.InputError, match="What does 999 mean"):
        on_spark(spec)
    spec["unknown"] = {"age": [999]}
    report = on_spark(spec)
    assert [period.name for period in report.trends[0].periods] == ["2024-03", "2024-04"]
    assert figures(report) == pytest.approx(figures(fairaudit.measure("a.parquet", spec)))


@pytest.mark.parametrize(
    "outcome",
    [
        {"prediction": "approved", "person": "who"},
        {"amount": {"column": "apr", "higher_is": "unfavorable"}, "controls": ["risk"]},
    ],
)
def test_probabilities_give_the_same_report(spark, outcome):
    people = probabilistic_groups.applicants(900, 0.6, seed=0)
    people = people.assign(who=people.index // 2, risk=people.index % 7, w=1 + people.index % 3)
    people = people.assign(apr=people.risk + people.approved).drop(columns="true_race")
    people["p_rest"] = 1 - people.p_black
    people.loc[:9, ["p_black", "p_rest"]] = None
    people.to_parquet("data")
    race = {"probabilities": {"Black": "p_black", "Rest": "p_rest"}}
    spec = {"protected": {"race": race}, "weight": "w", **outcome}
    on_spark = fairaudit.measure("data", spec, engine="spark")
    assert figures(on_spark) == pytest.approx(figures(fairaudit.measure("data", spec)))


def test_adjusted_odds_ratios_and_the_lending_preset(spark, frame):
    race = frame["group"].map({"A": "White", "B": "White", "C": "Asian"})
    ethnicity = np.where(frame["group"] == "B", "Hispanic or Latino", "Not Hispanic or Latino")
    frame.assign(
        derived_race=race, derived_ethnicity=ethnicity, action_taken=3 - 2 * frame["label"]
    ).to_parquet("data")
    spec = {"preset": "lending", "controls": ["tenure", "area"], "weight": "w"}
    spec["unknown"] = {"age": [999]}
    report = fairaudit.measure("data", spec, engine="spark")
    assert report.audits[0].group("Asian").metrics["adjusted_odds_ratio"].value
    assert figures(report) == pytest.approx(figures(fairaudit.measure("data", spec)), abs=1e-6)
