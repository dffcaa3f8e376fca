"""The flip test finds a model that reads an attribute through the columns it is made from."""

from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import fairaudit
from tests.applicants import applicants, spec


class YoungOnly:
    feature_names_in_: ClassVar = ["skill", "dob"]

    def predict(self, frame):
        return frame.dob.str.startswith("1999").astype(int)


def test_a_model_that_reads_the_date_of_birth_reads_age():
    frame = pd.DataFrame({"skill": np.arange(200) % 7, "dob": ["1999-03-15", "1960-03-15"] * 100})
    frame["hired"] = YoungOnly().predict(frame)
    spec = {
        "protected": {"age": {"born": "dob", "at": "2026-06-30", "bins": [40]}},
        "prediction": {"column": "hired", "favorable": [1]},
        "gate": {"rules": {"flip_rate": 0.05}},
    }
    explanation = fairaudit.explain(frame, spec, model=YoungOnly())
    assert [own.changed.value for own in explanation.flip_test.flips] == [1, 1]
    assert not explanation.gate.passed


RULE = {"gate": {"rules": {"flip_rate": 0.05}}}
HIRING = {"protected": ["sex"], "prediction": {"column": "hired", "favorable": [1]}} | RULE


def resumes():
    """Men are hired and women are not."""
    is_man = np.arange(400) % 2
    names = [f"{'Jamal' if man else 'Lakisha'} Q{row}" for row, man in enumerate(is_man)]
    return pd.DataFrame(
        {"sex": np.where(is_man, "M", "F"), "resume": names, "m": is_man, "hired": is_man}
    ).assign(skill=np.arange(400) % 7)


def reading(frame, *steps):
    pipeline = make_pipeline(make_column_transformer(*steps), LogisticRegression())
    return pipeline.fit(frame.drop(columns="hired"), frame.hired)


@pytest.mark.parametrize("is_given_sex", [False, True])
@pytest.mark.parametrize("step", [(CountVectorizer(), "resume"), ("passthrough", ["m"])])
def test_a_model_that_gets_the_group_from_another_column_does_not_pass(step, is_given_sex):
    frame = resumes()
    model = reading(frame if is_given_sex else frame.drop(columns="sex"), step)
    gate = fairaudit.explain(frame, HIRING, model=model).gate
    assert (gate.status, gate.passed) == ("not_judged", False)


def test_names_that_a_model_ignores_do_not_stand_in_the_way():
    frame = resumes().assign(hired=lambda own: (own.skill > 3) * 1)
    model = reading(frame, ("passthrough", ["skill"]), (OneHotEncoder(), ["sex"]))
    assert fairaudit.explain(frame, HIRING, model=model).gate.status == "passed"


def test_a_search_of_blind_models_meets_the_flip_rule():
    options = spec(methods=["reweighing"], **RULE)
    assert fairaudit.mitigate(applicants(600, gap=0), options).gate.passed


class RefusesF:
    feature_names_in_: ClassVar = ["group", "skill"]

    def predict(self, frame):
        return (frame.group != "F").astype(int)


def test_the_rule_covers_every_group_and_not_only_the_widest_gaps():
    """In the file, F fares as well as the reference."""
    hires = {"A": 80, "B": 40, "C": 40, "D": 40, "E": 40, "F": 79}
    rows = [(group, n % 7, int(n < hired)) for group, hired in hires.items() for n in range(100)]
    frame = pd.DataFrame(rows, columns=["group", "skill", "hired"])
    gate = fairaudit.explain(frame, HIRING | {"protected": ["group"]}, model=RefusesF()).gate
    assert (gate.status, gate.violations[0].value) == ("failed", 1)
