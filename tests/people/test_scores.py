import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import fairaudit
from tests.tables import LABEL

SCORES = "group,score\nA,0.9\nA,0.7\nA,0.5\nA,0.1\nB,0.8\nB,0.5\nB,0.5\nB,0.2\n"


@pytest.fixture
def scored(measure):
    def invoke(table, label=None, **score):
        return measure(table, prediction=None, label=label, score={"column": "score", **score})

    return invoke


def favorable(result):
    return [group["favorable"] for group in result.report["audits"][0]["groups"]]


def test_a_threshold_includes_its_own_value(scored):
    assert favorable(scored(SCORES, threshold=0.7)) == [2, 1]
    assert favorable(scored(SCORES, threshold=0.7, higher_is="unfavorable")) == [2, 3]


def test_a_float32_score_on_the_threshold_is_in(scored, tmp_path):
    frame = pd.DataFrame({"group": list("AABB"), "score": np.float32([0.7, 0.1, 0.7, 0.6])})
    frame.to_parquet(tmp_path / "scores.parquet")
    assert favorable(scored(tmp_path / "scores.parquet", threshold=0.7)) == [1, 1]


def test_tied_people_share_the_last_places(scored):
    assert favorable(scored(SCORES, top=0.375)) == [2, 1]
    result = scored(SCORES, top=0.5)
    assert favorable(result) == pytest.approx([2 + 1 / 3, 1 + 2 / 3])
    assert "33.3% of a place each" in result.text


def test_capacity_is_whole_people_in_exact_arithmetic(scored):
    table = "group,score\n" + "".join(f"{'AB'[i % 2]},{i}\n" for i in range(100))
    assert sum(favorable(scored(table, top=0.29))) == 29  # 0.29 * 100 is 28.999... in floats.
    assert sum(favorable(scored(table, top=0.295))) == 29


@pytest.mark.parametrize("centre", [0, -3, 1e9])
def test_capacity_matches_a_full_sort_however_crowded_the_scores(centre):
    random = np.random.default_rng(1)
    frame = pd.DataFrame({"group": random.choice(["A", "B"], 60_000)})
    frame["score"] = centre + random.permutation(60_000) / 1e4 - 3
    report = fairaudit.measure(
        frame, {"protected": "group", "score": {"column": "score", "top": 0.3}}
    )
    expected = frame.nlargest(18_000, "score").group.value_counts()
    assert {g.name: g.favorable for g in report.audits[0].groups} == expected.to_dict()


def test_blank_scores_are_left_out_or_asked_about(scored):
    result = scored(SCORES + "A,\nB,NA\n", threshold=0.5)
    assert result.report["rows"]["left_out"] == {"missing prediction": 2}
    assert "under score" in scored(SCORES + "B,\n" * 4, threshold=0.5).err
    assert scored(SCORES + "B,\n" * 4, threshold=0.5, missing="unfavorable").code == 1


def test_a_threshold_on_another_scale_is_refused(scored):
    assert "another scale" in scored(SCORES, threshold=50, higher_is="unfavorable").err


def test_a_risk_score_is_not_silently_read_as_merit(scored):
    table = "group,label,score\n" + "A,1,0.1\nA,0,0.9\nB,1,0.2\nB,0,0.8\n" * 20
    assert "higher_is" in scored(table, LABEL, threshold=0.5).err
    result = scored(table, LABEL, threshold=0.5, higher_is="unfavorable")
    calibration = result.group("B")["calibration"]
    assert calibration["expected_calibration_error"]["value"] == pytest.approx(0.2)


def test_scores_that_are_no_probabilities_get_rates_but_no_error(scored):
    rows = [f"{g},{int(i < s)},{s}\n" for g in "AB" for s in range(1, 11) for i in range(10)]
    calibration = scored("group,label,score\n" + "".join(rows), LABEL, threshold=5).group("A")[
        "calibration"
    ]
    rates = {part["mean_score"]: part["favorable_rate"]["value"] for part in calibration["bins"]}
    assert rates == {s: s / 10 for s in range(1, 11)}
    assert calibration["expected_calibration_error"]["value"] is None


@pytest.mark.parametrize("name", ["pd", "score", "xgb"])
@pytest.mark.parametrize(
    "keys", [{}, {"prediction": "approved"}], ids=["alone", "beside decisions"]
)
def test_the_outcomes_show_that_a_score_is_one_of_risk(name, keys):
    # Calibrated for A. In B, 30% default at a score of 0.2 and 70% at 0.6.
    cells = [("A", 0.2, 20, 100), ("A", 0.6, 30, 50), ("B", 0.2, 15, 50), ("B", 0.6, 70, 100)]
    rows = [(g, s, int(i < k), s < 0.5) for g, s, k, n in cells for i in range(n)]
    frame = pd.DataFrame(rows, columns=["group", name, "default", "approved"])
    label = {"column": "default", "favorable": [0]}
    report = fairaudit.measure(frame, {"protected": "group", "label": label, "score": name} | keys)
    first, second = (report.audits[0].group(own) for own in "AB")
    errors = [own.calibration.expected_calibration_error.value for own in (first, second)]
    assert errors == pytest.approx([0, 0.1])
    assert second.metrics["standardized_mean_difference"].value < 0
    assert report.provenance.spec["score"]["higher_is"] == "unfavorable"


@given(
    st.lists(
        st.tuples(st.sampled_from("abc"), st.integers(1, 99), st.integers(1, 3)),
        min_size=2,
        max_size=7,
    )
)
@example([("a", 46, 2), ("a", 70, 1), ("b", 19, 3), ("a", 40, 1), ("b", 47, 2), ("b", 81, 3)])
def test_a_few_weighted_rows_of_a_few_persons_get_a_report(rows):
    frame = pd.DataFrame(rows, columns=["pid", "score", "w"])
    frame = frame.assign(
        sex=frame["pid"].map({"a": "M", "b": "F", "c": "F"}), score=frame.score / 100
    )
    spec = {"protected": "sex", "score": "score", "person": "pid", "weight": "w"}
    assert fairaudit.measure(frame, spec).rows.used == len(rows)
