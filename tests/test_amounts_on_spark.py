"""Real local Spark and DuckDB give equal reports on amounts."""

import pandas as pd
import pytest

import fairaudit
from tests.payroll import payroll
from tests.test_spark import figures, spark  # noqa: F401

pytestmark = pytest.mark.xdist_group("spark")

CONTROLLED = {
    "protected": {"sex": {}},
    "amount": {
        "column": "salary",
        "scale": "log",
    },
    "controls": ["level", "hired"],
    "weight": "w",
    "person": "who",
}
FILING = {
    "protected": {"sex": {}, "tenure": {"bins": [5]}},
    "amount": {"column": "salary", "higher_is": "favorable"},
    "preset": "uk-pay",
}


@pytest.mark.parametrize(
    ("rows", "spec"), [(600, CONTROLLED), (21_000, FILING)], ids=["fit", "pay"]
)
def test_equal_reports(spark, rows, spec):  # noqa: F811
    frame = payroll(rows, penalty=0.1)
    frame.assign(
        level=frame["level"].replace("L1", "it's \\ 1"),
        who=frame["sex"] + (frame.index // 3).astype(str),
        hired=(pd.Timestamp("2020-01-01") + pd.to_timedelta(frame.index % 700, "D")).astype(str),
    ).to_parquet("pay")
    expected = figures(fairaudit.measure("pay", spec))
    found = figures(fairaudit.measure("pay", spec, engine="spark"))
    assert found == pytest.approx(expected, abs=1e-5)
