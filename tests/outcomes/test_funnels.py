"""Funnels: each step among those who reached it, withdrawals, and the bottom line."""

from pathlib import Path

import pandas as pd
import pytest

import fairaudit
from fairaudit.io.source import Source
from tests.tables import ENDS, ORDER, by_stage


def by_column(after_refusal):
    rows = [
        ",".join([group, *[*["Yes"] * end, "No", after_refusal, after_refusal][:3]]) + "\n"
        for group, counts in ENDS.items()
        for end, people in enumerate(counts)
        for _ in range(people)
    ]
    return "group,eligible,passed_screen,offered\n" + "".join(rows)


@pytest.fixture
def funnel(measure):
    return lambda data, *flags, stages=ORDER, **keys: measure(
        data, *flags, prediction=None, stages=stages, **keys
    )


def rates(result, group):
    return [result.group(group, n)["rate"] for n in range(len(result.report["audits"]))]


def steps(result, group):
    return next(own for own in result.report["funnel"]["groups"] if own["name"] == group)["steps"]


def test_a_step_fails_though_the_offers_look_even(funnel):
    result = funnel(by_stage())
    names = [audit["name"] for audit in result.report["audits"]]
    assert names == ["Applied", "Screen", "Interview", "bottom line"]
    assert rates(result, "B") == pytest.approx([0.8, 0.41, 66 / 164, 0.132])
    assert [own["cumulative_rate"] for own in steps(result, "A")] == pytest.approx(
        [0.8, 0.48, 0.144]
    )
    assert result.group("B", 3)["impact_ratio"] == pytest.approx(66 / 72)
    assert result.code == 1
    assert {(own["audit"], own["group"]) for own in result.violations} == {("Screen", "B")}
    assert "The rate of passing Screen is 41.0% for group 'B'" in result.text
    assert "The bottom line does not fail" in result.text


@pytest.mark.parametrize("after_refusal", ["", "No", "N/A"])
def test_a_column_for_each_step_gives_the_same(funnel, after_refusal):
    result = funnel(by_column(after_refusal), stages=["eligible", "passed_screen", "offered"])
    assert rates(result, "B") == pytest.approx([0.8, 0.41, 66 / 164, 0.132])
    assert {own["audit"] for own in result.violations} == {"passed_screen"}


def test_both_forms_have_a_flag(cli):
    Path("a.csv").write_text(by_stage())
    Path("b.csv").write_text(by_column(""))
    first = cli("measure", "a.csv", "--stages", "stage=Applied,Screen,Interview,Offer")
    second = cli("measure", "b.csv", "--stages", "eligible,passed_screen,offered")
    assert (first.code, second.code) == (1, 1)
    assert "B 400 0 32.8% 41.0% 0.683 FAILS" in first.text
    assert "B 400 0 32.8% 41.0% 0.683 FAILS" in second.text


def test_connecticut_v_teal_fails_at_the_exam_and_passes_at_the_bottom_line(funnel):
    """457 U.S. 440 (1982): the exam's ratio was 68%, and 22.9% and 13.5% were promoted."""
    ends = {"White": [53, 171, 35], "Black": [22, 15, 11]}
    data = "group,exam,promoted,n\n" + "".join(
        f"{race},0,0,{a}\n{race},1,0,{b}\n{race},1,1,{c}\n" for race, (a, b, c) in ends.items()
    )
    white = {"group": {"privileged": ["White"]}}
    keys = {"stages": ["exam", "promoted"], "count": "n", "protected": white}
    result = funnel(data, "--reference", "privileged", **keys)
    assert round(result.group("Black")["impact_ratio"], 2) == 0.68
    assert [round(result.group(race, 2)["rate"], 3) for race in ends] == [0.135, 0.229]
    gate = result.report["gate"]
    assert {own["audit"] for own in gate["violations"] + gate["within_chance"]} == {"exam"}
    assert funnel(data, **keys).violations[0]["audit"] == "exam"


@pytest.mark.parametrize(
    "row",
    ["B,Screen,Candidate withdrew", "B,Withdrew after screen,", "B,Withdrew before Interview,"],
)
def test_withdrawals_leave_at_the_step_where_they_left(funnel, row):
    result = funnel(by_stage(f"{row}\n" * 100))
    assert rates(result, "B") == pytest.approx([500 / 600, 0.41, 66 / 164, 0.132])
    assert [(own["reached"], own["withdrew"]) for own in steps(result, "B")] == [
        (600, 0),
        (500, 100),
        (164, 0),
    ]
    assert "100 people withdrew" in result.text


def test_a_withdrawal_with_no_stage_leaves_at_once_and_a_late_one_keeps_its_offer(funnel):
    result = funnel(by_stage("B,Withdrawn,\n" * 9 + "B,Offer,Offer declined\n" * 36))
    assert result.report["rows"]["left_out"] == {"withdrew before any decision": 9}
    assert result.group("B", 2)["rate"] == pytest.approx(102 / 200)


def test_listed_withdrawals_replace_the_plain_words(funnel):
    data = by_stage("B,Screen,W1\n" * 100 + "B,Screen,No show\n" * 10)
    result = funnel(data, "--withdrawn", "disposition=W1")
    assert result.group("B", 1)["rate"] == pytest.approx(164 / 410)


def test_an_offer_that_the_employer_withdraws_is_a_refusal(funnel):
    result = funnel(by_stage("B,Interview,Requisition withdrawn\n" * 36))
    assert result.group("B", 2)["rate"] == pytest.approx(66 / 200)


def test_a_withdrawal_in_a_yes_no_column(funnel):
    data = by_column("No") + "B,Yes,Withdrew,No\n" * 50
    result = funnel(data, stages=["eligible", "passed_screen", "offered"])
    assert rates(result, "B") == pytest.approx([450 / 550, 0.41, 66 / 164, 0.132])


def test_blanks_that_could_be_refusals_are_asked_about(funnel):
    data, columns = by_column("").replace("No", ""), ["eligible", "passed_screen", "offered"]
    asked = funnel(data, stages=columns)
    assert (asked.code, "under stages" in asked.err) == (2, True)
    result = funnel(data, "--missing", "unfavorable", stages=columns)
    assert result.group("B", 1)["rate"] == pytest.approx(0.41)


@pytest.mark.parametrize("last", [[30, 0, 0], [29, 1, 0], [29, 0, 1]])
def test_a_late_step_too_thin_to_compute_blocks_no_verdict(funnel, last):
    ends = {"A": [300, *last], "B": [300, 30, 0, 0]}
    result = funnel(by_stage(ends=ends), "--evidence", "significant", "--html", "a.html")
    assert result.code == 0
    assert "Interview" in {own["audit"] for own in result.report["gate"]["not_judged"]}


def test_what_cannot_be_placed_stops_the_run(funnel):
    result = funnel(by_stage("B,Rejected,\nB,Phone call,\n"))
    assert (result.code, "'Phone call'" in result.err, "'Rejected'" in result.err) == (2, 1, 1)
    merged = ORDER | {"merge": {"Screen": ["Phone call"], "Applied": ["Rejected"]}}
    placed = funnel(by_stage("B,Rejected,\nB,Phone call,\n"), stages=merged)
    assert [own["reached"] for own in steps(placed, "B")] == [502, 401, 164]
    backwards = funnel(by_column("No"), stages=["offered", "passed_screen", "eligible"])
    assert (backwards.code, "from first to last" in backwards.err) == (2, True)
    negative = funnel(by_column("No").replace("eligible", "screened_out"), stages=["screened_out"])
    assert (negative.code, "pass the step?" in negative.err) == (2, True)


def test_weights_persons_strata_and_periods(funnel):
    frame = pd.read_csv(pd.io.common.StringIO(by_stage()))
    frame["w"] = 1 + (frame.stage == "Offer")
    frame["candidate_id"], frame["site"] = frame.index // 2, frame.index % 2
    frame["day"] = ["2026-01-15", "2026-02-15"] * 500
    result = funnel(frame.to_csv(index=False), weight="w", strata=["site"], by="day")
    assert steps(result, "B")[2]["rate"] == result.group("B", 2)["rate"] == pytest.approx(132 / 230)
    for section in ("stratified", "trends"):
        assert len({own["audit"] for own in result.report[section]}) == 4
    assert "The rows belong to 500 people." in result.report["notes"]


def test_a_funnel_is_one_scan(monkeypatch):
    Path("a.csv").write_text(by_stage())
    queries, rows = [], Source.rows
    monkeypatch.setattr(Source, "rows", lambda own, sql: queries.append(sql) or rows(own, sql))
    fairaudit.measure("a.csv", {"protected": "group", "stages": ORDER})
    assert len(queries) == 1


def test_compare_follows_each_step(funnel, cli):
    funnel(by_stage(ends={"A": ENDS["A"], "B": ENDS["A"]}), "--json", "old.json")
    funnel(by_stage(), "--json", "new.json", "--markdown", "a.md", "--junit", "a.xml")
    result = cli("compare", "old.json", "new.json")
    assert (result.code, "Screen" in result.text) == (1, True)
    assert cli("compare", "new.json", "old.json").code == 0


def test_explain_takes_the_step_that_does_the_harm(command):
    frame = pd.read_csv(pd.io.common.StringIO(by_stage()))
    frame["school"] = frame.group.where(frame.index % 10 > 0, "C")
    keys = {"prediction": None, "stages": ORDER}
    result = command("explain", frame.to_csv(index=False), **keys)
    assert "This is about 'Screen to Interview'" in result.text
    assert result.report["rows"]["used"] == 800
    other = command("explain", frame.to_csv(index=False), "--step", "Interview", **keys)
    assert other.report["rows"]["used"] == 404
    refused = command("mitigate", frame.to_csv(index=False), **keys)
    assert (refused.code, "--prediction" in refused.err) == (2, True)


def test_a_date_for_each_stage_reached(funnel):
    data = by_column("").replace("No", "").replace("Yes", "3/4/2026")
    result = funnel(data, stages=["eligible", "passed_screen", "offered"])
    assert rates(result, "B") == pytest.approx([0.8, 0.41, 66 / 164, 0.132])


def test_a_stage_listed_as_known_is_no_blank():
    rows = [{"sex": sex, "stage": stage} for sex in "FM" for stage in ["Unknown", "Offer"] * 20]
    stages = {"column": "stage", "order": ["Applied", "Offer"]}
    with pytest.raises(fairaudit.InputError, match="Unknown"):
        fairaudit.measure(rows, protected="sex", stages=stages, known={"stage": ["Unknown"]})
