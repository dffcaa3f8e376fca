"""Funnels, dates, ages and summary tables give the same report on Spark."""

from pathlib import Path

import pytest

import fairaudit
from fairaudit.io.opening import Engine
from fairaudit.job import open_job
from tests.tables import ORDER, by_stage, flattened

pytestmark = [pytest.mark.xdist_group("spark"), pytest.mark.usefixtures("spark")]


def assert_same_on_spark(path, spec):
    with open_job(path, spec, engine=Engine("spark")) as job:
        theirs = job.measure()
    ours = fairaudit.measure(path, spec)
    assert flattened(theirs.to_dict()) == pytest.approx(flattened(ours.to_dict()))
    return ours


def test_a_funnel_with_ages_a_date_filter_and_margins():
    header, *rows = by_stage("B,Screen,Withdrew\n" * 20).splitlines()
    dated = [
        f"{row},6/{27 + n % 4}/86,{['2026-06-28', '29 Jun 2026', '2025-01-01'][n % 3]}"
        for n, row in enumerate(rows)
    ]
    ending = ["Subtotal,,,,", "", "Report generated: today"]
    Path("a.csv").write_text("\n".join([f"{header},dob,day", *dated, *ending]) + "\n")
    age = {"born": "dob", "at": "day", "bins": [40]}
    spec = {"protected": {"group": {}, "age": age}, "stages": ORDER, "keep": {"day": "2026"}}
    report = assert_same_on_spark("a.csv", spec)
    assert report.rows.left_out == {"footer": 1, "not kept by day": 340, "subtotal row": 1}


def test_a_summary_table():
    Path("a.csv").write_text("sex,applied,hired\nM,100,60\nF,100,30\nTotal,200,90\n")
    spec = {"protected": "sex", "applicants": "applied", "selected": "hired"}
    assert assert_same_on_spark("a.csv", spec).audits[0].group("F").impact_ratio == 0.5


def test_a_key_in_two_cases_stops_the_run(spark):
    Path("a.jsonl").write_text('{"g": "A", "hired": 1}\n{"G": "B", "hired": 0}\n')
    frame = spark.sql("VALUES ('A', NULL, 1), (NULL, 'B', 0)").toDF("g", "G", "hired")
    for data in ("a.jsonl", frame):
        with pytest.raises(fairaudit.InputError, match="'g' and 'G'"):
            fairaudit.measure(data, {"protected": "g", "prediction": "hired"}, engine="spark")


def test_a_total_among_rows_with_a_count():
    rows = ["A,1,60", "A,0,41", "B,1,30", "B,0,73", "Celkem,1,90", "Celkem,0,114"]
    Path("a.csv").write_text("\n".join(["group,hired,n", *rows]))
    spec = {"protected": "group", "prediction": "hired", "count": "n"}
    with pytest.raises(fairaudit.InputError, match="drop='group=Celkem'"):
        fairaudit.measure("a.csv", spec, engine="spark")
    assert_same_on_spark("a.csv", spec | {"drop": {"group": ["Celkem"]}})
