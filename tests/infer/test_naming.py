"""Columns and values are found by the names that the file gives them. The data is synthetic."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
import yaml

import fairaudit
from tests.tables import selections

BANDS = selections({"<25": (8, 10), "25-34": (4, 10), ">=35": (2, 10)})


def write_races(header):
    rows = {"White,Male": (40, 50), "White,Female": (40, 50)}
    rows |= {"Black,Male": (20, 50), "Black,Female": (20, 50)}
    Path("data.csv").write_text(selections(rows, f"{header},applicant_sex,approved"))


@pytest.mark.parametrize(
    "name",
    [
        "applicant_race-1",
        "Race1",
        "RACE_CD",
        "applicantrace",
        "Self-Identified Race",
        "RAC1P",
        "Race/Ethnicity (optional)",
        "national_origin",
    ],
)
def test_a_plainly_protected_column_is_audited_without_a_spec(cli, name):
    write_races(name)
    result = cli("measure", "data.csv")
    assert (result.code, f"{name} 'Black'" in result.text) == (1, True)
    assert name in yaml.safe_load(cli("init", "data.csv", "--out", "-").out)["protected"]


@pytest.mark.parametrize("name", ["co-applicant_race-1", "date_of_birth"])
def test_a_doubtful_column_is_named_if_it_is_skipped(cli, name):
    write_races(name)
    skipped = f"Not audited, though named like a protected attribute: '{name}'"
    assert skipped in cli("measure", "data.csv").text
    assert skipped in cli("init", "data.csv", "--out", "-").text.replace(" # ", " ")


def test_a_flag_can_name_a_band(measure):
    assert measure(BANDS, "--privileged", "<25").group("<25")["role"] == "reference"
    for flags in (["--unprivileged", "25-34"], ["--drop", "group=>=35"]):
        assert measure(BANDS, "--privileged", "<25", *flags).report["rows"]["used"] == 20
    assert measure(BANDS, "--privileged", "<25", "--unprivileged", ">=35").group(">=35")["n"] == 10
    paid = "group,hired\nA,>50\nA,<=50\nB,<=50\nB,<=50\n"
    assert measure(paid, "--favorable", ">50").group("A")["rate"] == 0.5


@pytest.mark.parametrize("name", ["Race, ethnicity", "sex (1=male)", "a,b=c"])
def test_a_flag_can_name_a_column_with_a_comma_or_an_equals_sign(measure, name):
    data = selections({"A": (8, 10), "B": (4, 10), "C=D": (1, 10)}, f'"{name}",hired')
    assert measure(data, "--protected", name).group("B")["impact_ratio"] == 0.5
    flags = ["--protected", name, "--privileged", f"{name}=B", "--drop", f"{name}=C=D"]
    result = measure(data, *flags)
    assert (result.group("B")["role"], result.report["rows"]["used"]) == ("reference", 20)


def test_serial_dates_go_by_month(measure):
    # Spreadsheets count 1 January 2024 as day 45292.
    rows = [
        f"{g},{day % 2},{day}{time}\n"
        for g in "AB"
        for day in range(45292, 45352)
        for time in ("", ".75")
    ]
    trend = measure("group,hired,when\n" + "".join(rows), "--by", "when").report["trends"][0]
    assert [period["name"] for period in trend["periods"]] == ["2024-01", "2024-02"]


def zoned(zone):
    """Half past midnight on 1 March and half past eleven on 30 April, by the zone's own clock."""
    when = pd.to_datetime(["2024-03-01 00:30", "2024-04-30 23:30"] * 60).tz_localize(zone)
    return pd.DataFrame({"sex": ["F"] * 60 + ["M"] * 60, "hired": [0, 1, 1] * 40, "when": when})


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/Los_Angeles", "+05:30", "UTC"])
@pytest.mark.parametrize("unit", ["us", "ns"])
def test_zoned_timestamps_go_by_the_months_of_their_own_zone(zone, unit):
    frame = zoned(zone).assign(when=lambda own: own["when"].dt.as_unit(unit))
    frame.to_parquet("a.parquet")
    frame.to_csv("a.csv", index=False)
    for data in (frame, pa.table(frame), "a.parquet", "a.csv"):
        report = fairaudit.measure(
            data, {"protected": ["sex"], "prediction": "hired", "by": "when"}
        )
        assert [period.name for period in report.trends[0].periods] == ["2024-03", "2024-04"]


def test_months_do_not_follow_the_machines_zone():
    zoned("UTC").to_parquet("a.parquet")
    run = [sys.executable, "-m", "fairaudit", "measure", "a.parquet", "--by", "when"]
    shown = subprocess.run(
        run, env=os.environ | {"TZ": "Asia/Tokyo"}, capture_output=True, check=False
    )
    assert (b"2024-04" in shown.stdout, b"2024-05" in shown.stdout) == (True, False)


@pytest.mark.parametrize("value", ["Hispanic", "Veteran", "Male"])
def test_a_persons_row_is_not_taken_for_the_header(cli, value):
    rows = {value: (40, 100), "Other": (80, 100)}
    Path("data.csv").write_text(selections(rows, "applicant_ethnicity,approved"))
    assert cli("measure", "data.csv").code == 1
