"""A pass never rests on a reading of the data that the user may not have meant."""

import pytest

from tests.tables import selections

FAIR = {"X": (250, 500), "Y": (250, 500)}
# Each of these passes as it is written, and fails under the other reading.
AGES = selections({age: (14 if age < 40 else 9, 28) for age in range(20, 61)}, "age,hired")
SPELLINGS = selections(FAIR | {"Asian": (8, 25), "Asian American": (8, 25), "Other": (45, 75)})
WITHDRAWN = "group,hired\n" + "A,yes\nA,withdrawn\n" * 90 + "A,no\n" * 20 + "B,yes\nB,no\n" * 100
COUNTED = "group,hired,n\nA,1,80\nA,0,20\nB,1,40\nB,0,60\n"
SCORED = "group,hired,score\n" + "A,1,0.9\nA,0,0.8\nB,1,0.9\nB,0,0.2\n" * 50
YES = {"column": "hired", "favorable": ["yes"]}
CUTOFF = {"column": "score", "threshold": 0.5}


@pytest.mark.parametrize(
    ("table", "keys", "asked", "either", "other"),
    [
        (
            AGES,
            {"protected": {"age": {}}, "gate": {"evidence": "significant"}},
            "are a quantity, split at 40",
            {"protected": {"age": {"merge": {}}}},
            {"protected": {"age": {"bins": [40]}}},
        ),
        (
            SPELLINGS,
            {},
            "'Asian' and 'Asian American' in 'group' are one group",
            {"protected": {"group": {"merge": {}}}},
            {"protected": {"group": {"merge": {"Asian": ["Asian American"]}}}},
        ),
        (
            WITHDRAWN,
            {"prediction": YES},
            "'withdrawn' in 'hired' is no decision",
            {"prediction": YES | {"unfavorable": ["no", "withdrawn"]}},
            {"drop": {"hired": ["withdrawn"]}},
        ),
        (COUNTED, {}, "'n' is each row's count", {"weight": "none"}, {"count": "n"}),
        (
            SCORED,
            {"score": CUTOFF},
            "the cutoff on 'score'",
            {"score": "score"},
            {"prediction": None},
        ),
    ],
    ids=["quantity", "spellings", "withdrawals", "counts", "cutoff"],
)
def test_a_pass_that_another_reading_fails_is_a_question(
    measure, table, keys, asked, either, other
):
    result = measure(table, **keys)
    assert (result.code, asked in result.err) == (2, True)
    assert measure(table, **keys | either).code == 0
    assert measure(table, **keys | other).code == 1


def test_a_pass_under_every_reading_stands_and_says_so(measure):
    result = measure(selections(FAIR | {"Asian": (25, 50), "Asian American": (25, 50)}))
    assert (result.code, "Check" in result.out) == (0, False)
    assert "It also passes if 'Asian' and 'Asian American'" in result.text


def test_beside_a_failure_the_doubt_is_only_pointed_out(measure):
    result = measure(selections({"Asian": (80, 100), "Asian American": (20, 100)}))
    assert (result.code, "Check" in result.out) == (1, True)
