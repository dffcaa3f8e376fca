"""Years of daily dates are counted by period, however many groups share each day."""

import numpy as np
import pandas as pd
import pytest

import fairaudit
from fairaudit.people import scan
from tests.tables import flattened

SPEC = {"protected": {"sex": {}}, "prediction": {"column": "hired", "favorable": [1]}, "by": "day"}


def applications(rows, spelling="%Y-%m-%d"):
    random = np.random.default_rng(0)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 1800, rows), "D")
    return pd.DataFrame(
        {
            "sex": random.choice(["F", "M"], rows),
            "state": random.integers(0, 150, rows),
            "hired": random.integers(0, 2, rows),
            "salary": random.normal(50_000, 5000, rows).round(),
            "day": days.strftime(spelling) if spelling else days,
        }
    )


def figures(data, spec, **options):
    return flattened(fairaudit.measure(data, spec, **options).to_dict() | {"provenance": None})


def test_days_and_groups_may_form_more_combinations_than_the_limit():
    frame = applications(800_000, None)
    assert len(frame.drop(columns="salary").drop_duplicates()) > scan.MAX_CELLS
    report = fairaudit.measure(frame, SPEC | {"period": "year", "strata": ["state"]})
    [trend] = report.trends
    found = {own.name: own.n + own.reference_n for own in trend.periods}
    assert found == frame["day"].dt.year.astype(str).value_counts().to_dict()


@pytest.mark.parametrize(
    ("spelling", "keys"),
    [
        ("%d/%m/%Y", {"period": "quarter"}),
        ("%b %d, %Y", {"prediction": None, "amount": "salary", "period": "year"}),
        ("%Y-%m-%d %H:%M", {"keep": {"day": ">= 2023-06-15"}}),
        ("batch %j", {}),
    ],
)
def test_merging_days_first_changes_no_figure(spelling, keys, monkeypatch):
    frame = applications(3000, spelling)
    frame.loc[:20, "day"] = None
    spec = {key: value for key, value in (SPEC | keys).items() if value}
    expected = figures(frame, spec)
    monkeypatch.setattr(scan, "_MOST_CELLS_BY_DAY", 10)
    assert figures(frame, spec) == pytest.approx(expected, abs=1e-6)


@pytest.mark.xdist_group("spark")
def test_spark_merges_days_alike(spark, monkeypatch):
    applications(3000, "%d/%m/%Y").to_parquet("data")
    expected = figures("data", SPEC | {"period": "year"})
    monkeypatch.setattr(scan, "_MOST_CELLS_BY_DAY", 10)
    found = figures("data", SPEC | {"period": "year"}, engine="spark")
    assert found == pytest.approx(expected, abs=1e-9)
