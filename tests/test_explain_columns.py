"""What `explain` makes of the order of a file's columns, and of words among their numbers."""

import numpy as np
import pandas as pd

import fairaudit

SPEC = {"protected": ["sex"], "prediction": {"column": "hired", "favorable": [1]}}


def applicants(rows=300):
    random = np.random.default_rng(0)
    male = random.integers(2, size=rows)
    skills = {name: (male + random.normal(size=rows)).round(1) for name in ("pay", "test", "years")}
    hired = (skills["pay"] + random.normal(size=rows) > 0.5).astype(int)
    return pd.DataFrame({"sex": np.where(male, "M", "F"), "hired": hired, **skills})


def test_the_order_of_columns_changes_no_figure():
    frame = applicants()
    forward, backward = (
        fairaudit.explain(own, SPEC).to_dict() for own in (frame, frame.iloc[:, ::-1])
    )
    assert forward["proxies"]
    for report in (forward, backward):
        del report["notes"], report["provenance"]
    assert forward == backward


def test_words_among_numbers_are_reported_but_units_are_not(command):
    header, first, *rest = applicants().to_csv(index=False).splitlines()

    def notes(*lines):
        return " ".join(command("explain", "\n".join([header, *lines]), **SPEC).report["notes"])

    assert "Text among the numbers of 'pay'" in notes("M,1,#DIV/0!,1,1", *rest)
    assert "Text among" not in notes(",,USD,points,years", first, *rest)
