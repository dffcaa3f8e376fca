"""`apply` gives the same rows on Spark as on one machine."""

import sys
from pathlib import Path

import pandas as pd
import pytest
from msgspec import structs

import fairaudit
from tests.shipping import PEOPLE, plain_model

pytestmark = pytest.mark.xdist_group("spark")


@pytest.fixture(autouse=True)
def _workers_have_fairaudit(request):
    request.getfixturevalue("spark").sparkContext.pythonExec = sys.executable


@pytest.mark.parametrize("labels", [None, (1, 0), (True, False)])
def test_a_dataframe(request, labels):
    model = structs.replace(plain_model("boosting"), labels=labels)
    people = PEOPLE.assign(place=range(len(PEOPLE)))
    people.to_parquet("people.parquet")
    frame = request.getfixturevalue("spark").read.parquet(str(Path("people.parquet").absolute()))
    # Each partition holds one area, which alone would look like a recoded column.
    decided = fairaudit.apply(model, frame.repartition(2, "area"), reasons=2).toArrow()
    found = decided.sort_by("place").to_pandas()
    pd.testing.assert_frame_equal(found, fairaudit.apply(model, people, reasons=2))
    assert (
        found["fair_prediction" if labels else "fair_decision"].tolist()
        == model.predict(people).tolist()
    )


def test_a_folder_keeps_its_order_and_a_workers_refusal_is_plain(cli, monkeypatch):
    plain_model("logistic").save("m")
    Path("lake").mkdir()
    PEOPLE.head(50).assign(area=["AREA 1"] * 49 + ["new"]).to_csv(
        "lake/a.csv", index=False, sep=";"
    )
    PEOPLE.tail(500).to_csv("lake/b.csv", index=False, sep=";")
    here = cli("apply", "m", "lake", "--out", "o.csv")
    expected = Path("o.csv").read_text()
    assert cli("apply", "m", "lake", "--out", "o.csv", "--engine", "spark") == here
    assert Path("o.csv").read_text() == expected

    monkeypatch.setattr("fairaudit.models.serving.applying._CHECKED_ROWS", 20)
    pd.concat([PEOPLE, PEOPLE.head(1).assign(skill=1e9)]).to_csv("wild.csv", index=False)
    refused = cli("apply", "m", "wild.csv", "--out", "o.csv", "--engine", "spark")
    assert refused == cli("apply", "m", "wild.csv", "--out", "o.csv")
    assert refused.code == 2
    assert Path("o.csv").read_text() == expected
