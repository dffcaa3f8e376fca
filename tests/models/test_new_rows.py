"""Rows that a model must not decide as if they were ordinary. All data here is synthetic."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fairaudit
from tests.incomes import SPEC, applicants

FEATURES = ["income", "tenure", "region"]


@pytest.fixture(scope="module")
def model():
    return fairaudit.mitigate(applicants(), SPEC).model


@pytest.fixture
def apply(cli, model):
    def invoke(text):
        model.save("m")
        Path("new.csv").write_text(text)
        return cli("apply", "m", "new.csv", "--out", "out.csv")

    return invoke


@pytest.mark.parametrize("column", FEATURES)
def test_a_wholly_blank_feature_is_warned_of(apply, column):
    result = apply(applicants().assign(**{column: None}).to_csv(index=False))
    assert (result.code, f"'{column}' is blank on all 600 rows" in result.err) == (0, True)


@pytest.mark.parametrize("first", ["group", "income", "region"])
@pytest.mark.parametrize("footer", ["Source: bank,,,,", ",,,,", "Total,,,,321"])
def test_a_footer_gets_no_decision(apply, model, first, footer):
    frame = applicants(50)
    frame = frame[[first, *(name for name in frame if name != first)]]
    assert apply(f"{frame.to_csv(index=False)}{footer}\n").code == 0
    decisions = pd.read_csv("out.csv")["fair_decision"]
    assert list(decisions[:50]) == list(model.predict(frame))
    assert decisions[50:].isna().all()


@pytest.mark.parametrize(
    "change",
    [{"tenure": 9999}, {"tenure": 999}, {"income": -1}, {"income": 0.5}, dict.fromkeys(FEATURES)],
)
def test_an_impossible_row_is_refused_alone_and_in_any_batch(model, change):
    others = applicants(40)
    row = others[:1].assign(**change)
    for batch in (row, pd.concat([row] * 10), pd.concat([others.astype(object), row])):
        with pytest.raises(fairaudit.InputError, match=r"in training|cannot decide"):
            model.predict(batch)


@pytest.mark.parametrize("change", [{"income": np.nan}, {"income": 200}, {"region": "west"}])
def test_an_unusual_row_is_decided_alike_alone_and_in_any_batch(model, change):
    others = applicants(40)
    row = others[:1].assign(**change)
    batches = (row, pd.concat([row] * 10), pd.concat([others, row]))
    assert len({model.predict_proba(batch)[-1, 1] for batch in batches}) == 1


def test_explain_shares_tied_places_as_measure_does_in_any_row_order(command):
    # 80 places: 30 go to the 9s, and the 200 people on 5 share 50, a quarter of a place each.
    counts = {("A", 9): 25, ("A", 5): 135, ("A", 1): 40, ("B", 9): 5, ("B", 5): 65, ("B", 1): 130}
    rows = [f"{group},{score},{i % 7}\n" for (group, score), n in counts.items() for i in range(n)]
    keys = {"prediction": None, "score": {"column": "s", "top": 0.2, "higher_is": "favorable"}}
    for order in (rows, rows[::-1], np.random.default_rng(0).permutation(rows)):
        [gap] = command("explain", "group,s,x\n" + "".join(order), **keys).report["gaps"]
        expected = (5 + 65 / 4) / 200 - (25 + 135 / 4) / 200
        assert gap["difference"]["value"] == pytest.approx(expected)
