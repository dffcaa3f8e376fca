"""Real local Spark and DuckDB give equal reports."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pyspark.sql import SparkSession

import fairaudit
from tests.people import applicants
from tests.tables import flattened

pytestmark = pytest.mark.xdist_group("spark")

EVERYTHING = {
    "protected": {"group": {"privileged": ["A"]}, "age": {"bins": [30, 50], "unknown": ["999"]}},
    "label": {"column": "label", "favorable": [1]},
    "score": {"column": "skill", "top": 0.3},
    "weight": "w",
    "count": "n",
    "strata": ["area"],
    "by": "day",
    "drop": {"status": ["it's \\ gone"]},
}
THRESHOLD = {"protected": ["group"], "score": {"column": "single", "threshold": 0.7}}


@pytest.fixture(scope="module")
def spark():
    builder = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false")
    builder = builder.config("spark.driver.host", "127.0.0.1").config(
        "spark.sql.shuffle.partitions", "2"
    )
    session = builder.getOrCreate()
    yield session
    session.stop()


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


def figures(report):
    return flattened(report.to_dict() | {"provenance": None})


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
    Path("data.csv").write_text("group,hired\nA,1\nB,0\nB,1\n")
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


def test_a_missing_extra_is_named():
    Path("data.csv").write_text("group,hired\nA,1\nB,0\n")
    script = (
        "import sys; sys.modules['pyspark'] = None; from fairaudit.__main__ import main; main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, "measure", "data.csv", "--engine", "spark"],
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "pip install '.[spark]'" in done.stderr) == (2, True)
