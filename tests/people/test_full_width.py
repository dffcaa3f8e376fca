"""Full-width digits, as East Asian keyboards type them, are the same numbers everywhere."""

import numpy as np
import pandas as pd
import pytest

import fairaudit
from tests.applicants import applicants
from tests.shipping import plain_model

WIDE = {ord(char): ord(char) + 0xFEE0 for char in "0123456789.,-"}
PEOPLE = applicants(600).round(2)


def partly_wide(numbers):
    return [str(own) if row % 20 else str(own).translate(WIDE) for row, own in enumerate(numbers)]


@pytest.mark.parametrize("word", [None, "Exempt"])
def test_a_model_learns_and_decides_as_from_plain_digits(word):
    plain = PEOPLE.assign(skill=PEOPLE.skill.astype(str).mask(PEOPLE.index == 1, word))
    wide = plain.assign(skill=partly_wide(plain.skill.fillna("")))
    model = plain_model("logistic", plain)
    assert plain_model("logistic", wide).to_json() == model.to_json()
    assert np.array_equal(model.predict_proba(wide), model.predict_proba(plain))


@pytest.mark.parametrize("layout", [{}, {"sep": ";", "decimal": ","}])
def test_apply_reads_them_in_a_file(cli, layout):
    model = plain_model("logistic", PEOPLE)
    model.save("m")
    cells = [str(own).replace(".", layout.get("decimal", ".")) for own in PEOPLE.skill]
    PEOPLE.assign(skill=partly_wide(cells)).to_csv("new.csv", index=False, **layout)
    assert cli("apply", "m", "new.csv", "--out", "out.parquet").code == 0
    found = pd.read_parquet("out.parquet").fair_score
    assert found.tolist() == model.predict_proba(PEOPLE)[:, 1].tolist()


def test_measure_reads_them_as_scores():
    spec = {"protected": ["group"], "score": {"column": "skill", "threshold": 0.005}}
    report = fairaudit.measure(PEOPLE.assign(skill=partly_wide(PEOPLE.skill)), spec)
    rates = (PEOPLE.skill > 0).groupby(PEOPLE.group).mean()
    ratio = report.audits[0].metrics["disparate_impact_ratio"].value
    assert ratio == pytest.approx(rates.min() / rates.max())
