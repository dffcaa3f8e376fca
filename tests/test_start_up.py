"""What a small audit must not pay for: unused imports, and a new database for every frame."""

import gc
import multiprocessing
import os
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import fairaudit
from fairaudit.io.database import connect

SPEC = {"protected": {"sex": {"privileged": "m"}}, "prediction": {"column": "hired"}}
FLAGS = ["people.csv", "--protected", "sex", "--privileged", "m", "--prediction", "hired"]
HEAVY = "joblib matplotlib numpy pandas pyarrow pydantic pyspark scipy sklearn sqlglot".split()
OTHER_JOBS = """
    audit.amounts audit.rates.odds_ratios outcomes.amount outcomes.funnel outcomes.grades
    outcomes.ranking infer.summary infer.summary_table people.people
    report.amounts report.charts report.html
    explanation mitigators models scikit search
""".split()


def people(women_hired):
    """Half of 100 men are hired, so the ratio is `women_hired` over 50."""
    hired = [1] * 50 + [0] * 50 + [1] * women_hired + [0] * (100 - women_hired)
    return pd.DataFrame({"sex": ["m"] * 100 + ["f"] * 100, "hired": hired})


def ratio(women_hired):
    report = fairaudit.measure(people(women_hired), SPEC)
    return report.audits[0].metrics["disparate_impact_ratio"].value


def imported_by(folder, *arguments):
    people(50).to_csv(folder / "people.csv", index=False)
    command = [sys.executable, "-X", "importtime", "-m", "fairaudit", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True, cwd=folder)
    return {line.split("|")[-1].strip() for line in done.stderr.splitlines()}


@pytest.mark.parametrize("arguments", [FLAGS, ["people.csv", "-c", "spec.yaml"]])
def test_a_plain_measure_loads_no_other_job_and_no_heavy_library(tmp_path, arguments):
    (tmp_path / "spec.yaml").write_text("protected: sex\nprediction: hired\n")
    imported = imported_by(tmp_path, "measure", *arguments)
    assert "fairaudit.outcomes.decision" in imported
    assert not imported & {*HEAVY, *(f"fairaudit.{name}" for name in OTHER_JOBS)}


def test_init_loads_no_heavy_library(tmp_path):
    imported = imported_by(tmp_path, "init", "people.csv")
    assert "fairaudit.cli.drafting" in imported
    assert not imported & {*HEAVY}


def test_threads_each_measure_their_own_frame():
    with ThreadPoolExecutor(4) as threads:
        found = list(threads.map(ratio, range(1, 25)))
    assert found == pytest.approx([hired / 50 for hired in range(1, 25)])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_process_measures_after_its_parent_has():
    assert ratio(10) == pytest.approx(0.2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.map_async(ratio, [20, 30]).get(60) == pytest.approx([0.4, 0.6])
    assert ratio(40) == pytest.approx(0.8)


def test_nothing_of_a_frame_outlives_its_audit():
    frame = people(25).astype({"sex": "category"})
    values = frame["hired"].to_numpy()
    while values.base is not None:
        values = values.base
    watched = [weakref.ref(frame), weakref.ref(values)]
    report = fairaudit.measure(frame, SPEC)
    del frame, values
    gc.collect()
    assert report.rows.used == 200
    assert [own() is None for own in watched] == [True, True]
    with connect() as connection:
        for kind in ("views", "tables", "types"):
            assert not connection.sql(f"FROM duckdb_{kind}() WHERE NOT internal").fetchall()
