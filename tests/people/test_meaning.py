"""Small inputs that trip fairness tools, and how cells and spec values are read."""

import pytest

from tests.tables import LABEL, confusions, selections

YES_OR_BLANK = "group,hired\n" + "A,Yes\n" * 8 + "A,\n" * 2 + "B,Yes\n" * 2 + "B,\n" * 8
AGES = "age,hired\n" + "".join(f"{age},{int(age >= 40 or age % 2)}\n" for age in range(20, 70))


def hired(**keys):
    return {"column": "hired", "favorable": [1], **keys}


def sizes(result):
    return {group["name"]: group["n"] for group in result.report["audits"][0]["groups"]}


def test_na_is_a_group_and_empty_is_unknown(measure):
    result = measure(selections({"A": (2, 4), "B": (2, 4), "": (0, 2), "NA": (1, 2)}))
    assert [own["rule"] for own in result.report["gate"]["within_chance"]] == ["unknown_group"]
    assert result.report["rows"] == {"read": 12, "used": 12, "left_out": {}}
    assert sizes(result) == {"A": 4, "B": 4, "NA": 2, "(unknown)": 2}
    assert result.group("(unknown)")["rate"] == 0


def test_a_tiny_group_has_a_wide_interval_and_is_marked(measure):
    result = measure(selections({"A": (50, 100), "B": (1, 2)}))
    rate = result.group("B")["rates"]["selection_rate"]
    assert (result.code, result.group("B")["small"]) == (0, True)
    assert rate["high"] - rate["low"] > 0.8
    assert "B (small)" in result.out


def test_weights(measure):
    result = measure("group,hired,w\nA,1,9\nA,0,1\nB,1,1\nB,0,9\n", weight="w")
    assert (result.group("A")["rate"], result.group("B")["rate"]) == (0.9, 0.1)
    assert (result.code, result.group("B")["impact_ratio"]) == (1, pytest.approx(1 / 9))
    # Wilson's interval on Kish's size, 10^2 / 82, from statsmodels.
    assert result.group("A")["rates"]["selection_rate"]["low"] == pytest.approx(0.195767, abs=1e-6)


def test_a_rate_with_no_denominator_is_null_with_a_reason(measure):
    result = measure(confusions({"A": (4, 1, 1, 4), "B": (5, 0, 5, 0)}), label=LABEL)
    undefined = {"value": None, "low": None, "high": None, "reason": "B has no unfavorable labels"}
    assert result.code == 0
    assert result.group("B")["rates"]["false_positive_rate"] == undefined
    assert result.metric("average_odds_difference") == undefined
    assert result.metric("average_absolute_odds_difference") == undefined


def test_favorable_zero(measure):
    result = measure(selections({"A": (1, 10), "B": (4, 10)}), prediction=hired(favorable=[0]))
    assert (result.group("A")["rate"], result.group("B")["rate"]) == (0.9, 0.6)
    assert (result.code, result.group("B")["impact_ratio"]) == (1, pytest.approx(2 / 3))


def test_a_third_group_is_compared_too(measure):
    result = measure(selections({"A": (10, 20), "B": (9, 20), "C": (2, 20)}))
    assert (result.code, result.group("C")["impact_ratio"]) == (1, pytest.approx(0.2))
    assert result.metric("disparate_impact_ratio")["value"] == pytest.approx(0.55)


def test_yes_or_blank_is_never_a_pass(measure):
    result = measure(YES_OR_BLANK)
    assert result.code == 2
    assert "missing: unfavorable" in result.err
    result = measure(YES_OR_BLANK, prediction=hired(missing="unfavorable"))
    assert (result.code, result.group("B")["impact_ratio"]) == (1, 0.25)


def test_blanks_that_could_hide_a_failure_are_asked_about(measure):
    fair = selections({"A": (10, 20), "B": (10, 20)})
    assert measure(fair + "B,\n" * 10).code == 2
    assert measure(fair + "C,\n" * 10).code == 2
    assert measure(fair + "B,\n" * 10, "--missing", "exclude").code == 0
    result = measure(fair + "A,NA\nA,?\nB,null\nB,NaN\n")
    assert result.code == 0
    assert result.report["rows"] == {"read": 44, "used": 40, "left_out": {"missing prediction": 4}}


def test_no_favorable_decision_at_all(measure):
    result = measure(selections({"A": (0, 10), "B": (0, 10)}))
    assert result.code == 2
    assert "Values present: '0'" in result.err


def test_a_listed_value_must_match_a_cell(measure):
    table = selections({"A": (5, 10), "B": (5, 10)})
    assert measure(table, prediction=hired(favorable=["1"])).code == 0
    result = measure(table, prediction=hired(favorable=["approved"]))
    assert result.code == 2
    assert "Values present: '0', '1'" in result.err
    assert "Values present: 'A', 'B'" in measure(table, "--privileged", "Z").err


def test_decisions_without_labels_skip_the_odds_with_a_reason(measure):
    result = measure(selections({"A": (5, 10), "B": (4, 10)}), worldview="WAE")
    assert result.code == 0
    assert result.metric("statistical_parity_difference")["value"] == pytest.approx(-0.1)
    assert result.metric("average_odds_difference")["value"] is None
    assert "no label" in result.metric("average_odds_difference")["reason"]


def test_a_decision_with_no_label_counts_toward_selection_rates(measure):
    result = measure(confusions({"A": (2, 1, 1, 2), "B": (2, 1, 1, 2)}) + "B,,0\n" * 6, label=LABEL)
    assert (result.group("B")["n"], result.group("B")["rate"]) == (12, 0.25)
    assert result.group("B")["rates"]["true_negative_rate"]["value"] == pytest.approx(2 / 3)


def test_cells_match_as_people_read_them(measure):
    table = "group,hired\nWhite,TRUE\n white ,1.0\nWHITE,no\nWhite,Yes\n2,false\n2.0,1\n"
    result = measure(table, "--privileged", "wHITE", "--favorable", "yes")
    assert [(g["name"], g["favorable"], g["n"]) for g in result.report["audits"][0]["groups"]] == [
        ("White", 3, 4),
        ("2", 1, 2),
    ]


def test_unlisted_outcomes_are_unfavorable_and_named_unless_narrowed(measure):
    table = "group,hired\n" + "A,in\nA,out\nB,in\nB,out\nB,withdrew\nB,withdrew\n"
    result = measure(table, prediction=hired(favorable=["in"]))
    assert result.group("B")["rate"] == 0.25
    assert "unfavorable 'out', 'withdrew'" in result.text
    result = measure(table, prediction=hired(favorable=["in"], unfavorable=["out"]))
    assert result.group("B")["rate"] == 0.5
    assert result.report["rows"]["left_out"] == {"unlisted prediction": 2}


def test_list_items_are_literals_and_a_bare_string_is_a_condition(measure):
    result = measure(
        "group,hired\nA,>50\nA,60\nB,>50\nB,>50\n", prediction=hired(favorable=[">50"])
    )
    assert (result.group("A")["rate"], result.group("B")["rate"]) == (0.5, 1)
    result = measure("group,hired\nA,50\nA,60\nB,51\nB,70\n", prediction=hired(favorable=">50"))
    assert (result.group("A")["rate"], result.group("B")["rate"]) == (0.5, 1)


def test_privileged_values_pool_and_unprivileged_narrows(measure):
    table = selections({"A": (6, 10), "B": (4, 10), "C": (4, 10), "D": (0, 10)})
    result = measure(table, protected={"group": {"privileged": ["A", "B"], "unprivileged": ["C"]}})
    assert (result.code, sizes(result)) == (0, {"A + B": 20, "C": 10})
    assert result.report["rows"]["left_out"] == {"outside the listed groups": 10}


def test_narrowing_one_attribute_leaves_the_others_whole(measure):
    table = selections({"A,F": (5, 10), "B,M": (5, 10), "C,M": (1, 10)}, "group,sex,hired")
    result = measure(table, protected={"group": {"unprivileged": ["A", "B"]}, "sex": {}})
    assert (result.report["audits"][0]["outside"], result.group("M", audit=1)["n"]) == (10, 20)


@pytest.mark.parametrize(
    ("grouping", "expected"),
    [
        ({"privileged": "> 25"}, {"> 25": 44, "<= 25": 6}),
        ({"privileged": ">= 25 and < 60"}, {">= 25 and < 60": 35, "< 25 or >= 60": 15}),
        ({"privileged": "< 30", "unprivileged": ">= 65"}, {"< 30": 10, ">= 65": 5}),
        ({"bins": [25, 40]}, {"< 25": 5, "25 to < 40": 15, ">= 40": 30}),
        ({"bins": [25, 40], "privileged": "< 40"}, {"< 25 + 25 to < 40": 20, ">= 40": 30}),
    ],
)
def test_numeric_attributes(measure, grouping, expected):
    result = measure(AGES + ",1\nNA,0\n", protected={"age": grouping})
    assert sizes(result) == expected | {"(unknown)": 2}


def test_scores_named_as_a_prediction_are_refused(measure):
    table = "group,hired\n" + "".join(f"{'AB'[i % 2]},{i / 40}\n" for i in range(41))
    assert "If it is a score" in measure(table).err
