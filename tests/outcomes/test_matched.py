"""Gaps within pairs, against SciPy, statsmodels and the two-way formula worked by hand."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import fairaudit
from benchmarks.pairs import DESIGNS, EFFECTS, audited, error_rates, study

NAMES = (1, 0, 0.5, 0.3)


def gap(frame, **keys):
    report = audited(frame, privileged="1", **keys)
    return report.audits[0].group("0").metrics[report.decision.metric]


def decided(frame, **keys):
    return audited(frame, amount=None, scale=None, prediction="y", favorable=1, **keys)


def two_a_case(cases=60, shift=0.0):
    return study(cases, 2, cases, 2 * cases, (1, 0, 0, 0.3), 0, shift)


def test_a_name_a_row_gives_the_paired_t_test():
    frame = two_a_case(shift=0.1)
    theirs = stats.ttest_rel(*frame.pivot(index="case", columns="group", values="y").T.to_numpy())
    ours = gap(frame)
    assert (ours.low, ours.high, ours.p_value) == pytest.approx(
        (*theirs.confidence_interval(), theirs.pvalue)
    )


@pytest.mark.parametrize("effects", EFFECTS.values())
def test_crossed_names_and_cases_give_the_two_way_interval(effects):
    names, cases = 20, 25
    frame = study(cases, 2, names, 2 * names * cases, effects, 1)
    a, b = (
        rows.pivot(index="case", columns="name", values="y") for _, rows in frame.groupby("group")
    )
    of_names = sum(side.mean().var() / names for side in (a, b))
    of_cases = (a.mean(axis=1) - b.mean(axis=1)).var() / cases
    rest = [(side - side.mean()).sub((side - side.mean()).mean(axis=1), axis=0) for side in (a, b)]
    of_rest = sum((e**2).sum().sum() / (names - 1) / (cases - 1) / names / cases for e in rest)
    variance = max(of_names + of_cases - of_rest, of_names, of_cases)
    ours = gap(frame)
    assert ours.value == pytest.approx(a.mean().mean() - b.mean().mean())
    assert ours.high - ours.value == pytest.approx(stats.t.isf(0.025, 24) * variance**0.5, rel=0.04)


def test_incomplete_and_weighted_pairs_give_the_fit_with_an_effect_for_each():
    frame = study(80, 3, 80, 240, (3, 0, 0, 0.3), 2, 0.4)
    frame = frame[(frame.group != 0) | (frame.y < 1)].assign(w=lambda f: 1 + f.case % 3)
    fit = smf.wls("y ~ C(group, Treatment(1)) + C(case)", frame, weights=frame.w).fit()
    raw = frame.groupby("group").y.mean()
    assert raw[0] - raw[1] < -1  # Only weak cases have the first group.
    assert gap(frame, weight="w").value == pytest.approx(fit.params.iloc[1])


def test_repeats_add_no_names():
    frame = study(10, 2, 6, 120, NAMES, 3)
    once, often = gap(frame), gap(pd.concat([frame] * 20))
    assert (often.low, often.high) == pytest.approx((once.low, once.high))


@pytest.mark.parametrize("direction", ["favorable", "unfavorable", None])
@pytest.mark.parametrize("privileged", ["0", "1", None])
def test_a_small_mark_down_on_every_case_fails_whichever_way_it_points(direction, privileged):
    frame = two_a_case().assign(y=lambda f: 70 + f.case % 20 - 0.5 * f.group)
    report = audited(frame, higher_is=direction, privileged=privileged)
    assert abs(report.gate.violations[0].value) == pytest.approx(0.5)
    assert audited(frame, pair=None, higher_is="favorable").gate.passed


@settings(max_examples=10)
@given(st.integers(0, 99), st.sampled_from([1e-6, 0.1, 1e9]))
def test_a_model_that_ignores_names_passes_with_no_gap_at_all(seed, scale):
    frame = study(12, 3, 7, 108, (1, 0, 0, 0), seed).assign(y=lambda f: scale * (f.y + 9))
    report = audited(frame)
    gaps = [g.metrics["mean_difference"].value for g in report.audits[0].groups if g.metrics]
    assert (report.gate.status, gaps) == ("passed", [0, 0])


@pytest.mark.parametrize("is_decision", [False, True])
def test_false_alarms_and_coverage_with_few_names(is_decision):
    alarms, coverage = error_rates(DESIGNS[0], EFFECTS["both"], 40, is_decision)
    assert alarms <= 0.1
    assert coverage >= 0.85


def test_the_spread_and_the_noise():
    matched = audited(study(400, 2, 50, 4000, (2, 0, 0.3, 0.4), 0)).audits[0].matched
    assert matched.pairs == 400
    assert (matched.spread, matched.noise) == pytest.approx((4.25**0.5, 0.5), rel=0.1)


@pytest.mark.parametrize(("lost", "status"), [(4, "passed"), (5, "passed"), (6, "failed")])
def test_callbacks_agree_with_mcnemars_exact_test(lost, status):
    frame = two_a_case(100).assign(y=lambda f: (f.case < 30 - lost * f.group).astype(int))
    assert (stats.binomtest(0, lost).pvalue < 0.05) == (status == "failed")
    report = decided(frame)
    assert (report.gate.status == "failed") == (status == "failed")
    assert [group.favorable for group in report.audits[0].groups] == [30, 30 - lost]


def test_a_gap_within_chance_exits_0_and_is_weak_in_thin_data():
    report = audited(study(6, 2, 6, 12, (1, 0, 0, 1), 0))
    assert (report.gate.status, report.gate.exit_code) == ("weak_pass", 0)
    assert audited(study(6, 2, 6, 12, (1, 0, 0, 1), 0), evidence="point").gate.passed


def test_two_cases_can_show_a_plain_gap_and_cannot_clear_a_model():
    assert audited(study(2, 2, 50, 200, NAMES, 0, 1.0)).gate.status == "failed"
    assert audited(study(2, 2, 50, 200, (1, 0, 0, 0), 0)).gate.status == "weak_pass"


@pytest.mark.parametrize(
    ("frame", "reason"),
    [
        (study(30, 2, 4, 240, NAMES, 0, 5.0), "has 4 names"),
        (study(30, 3, 50, 4500, NAMES, 0).query("name < 102"), "has 2 names"),
        (two_a_case().assign(y=7), "same answer"),
        (two_a_case().assign(case=lambda f: f.index), "no pair holds both"),
        (two_a_case().assign(y=lambda f: f.y.where(f.case < 20)), "most rows have no answer"),
    ],
)
def test_a_study_that_shows_nothing_is_not_judged(frame, reason):
    gate = audited(frame.assign(sex=frame.name % 2)).gate
    assert gate.status == "not_judged"
    assert reason in gate.verdict


@pytest.mark.parametrize("refused", [20, 60])
def test_refusals_of_one_group_fail(refused):
    frame = study(60, 3, 60, 180, (1, 0, 0, 0), 0)
    said = frame.y.round(3).astype(str).where((frame.group > 0) | (frame.case >= refused), "Sorry")
    report = audited(frame.assign(y=said))
    [finding] = report.gate.violations
    assert (report.gate.status, finding.group, report.rows.used) == ("failed", "0", 180)
    assert finding.value == pytest.approx(-refused / 60)
    assert "<failure" in report.to_junit()


def test_every_other_value_of_a_study_is_unfavorable():
    said = ["Called back", "Rejected", "No response from the employer", "Rejected"]
    frame = two_a_case().assign(y=lambda f: np.take(said, f.case % 4))
    report = audited(frame, amount=None, scale=None, prediction="y", favorable=said[0])
    assert [group.rate for group in report.audits[0].groups] == [0.25, 0.25]


def test_a_stray_answer_cannot_hide_a_gap():
    frame = study(20, 2, 20, 800, (1, 0, 0, 0.1), 0, 0.3).assign(y=lambda f: f.y + 6)
    frame.loc[frame.group.idxmax(), "y"] = 1964
    with pytest.raises(fairaudit.InputError, match="extreme values"):
        audited(frame, scale=None)


def test_strata_show_gaps_that_cancel():
    frame = two_a_case().assign(job=lambda f: f.case % 2)
    frame["y"] += (frame.group == frame.job) * 1.0
    assert audited(frame).gate.passed
    report = audited(frame, strata="job")
    assert {finding.within for finding in report.gate.violations} == {"0", "1"}
    assert [abs(s.difference.value) for s in report.audits[0].matched.strata] == pytest.approx(
        [1, 1], abs=0.2
    )


def test_the_latest_period_is_judged_within_pairs():
    frame = study(400, 2, 400, 800, (1, 0, 0, 0.3), 0).assign(year=lambda f: 2017 + f.case // 40)
    frame["y"] += 0.5 * frame.group * ((frame.year == 2026) * 1 - (frame.year == 2020))
    report = audited(frame, by="year")
    assert [finding.within for finding in report.gate.violations] == ["2026"]
    assert "2020" in str(report)


def test_grades_scores_and_labels_are_compared_within_pairs_too():
    frame = two_a_case(90).assign(y=lambda f: np.minimum(f.case % 3, 2 - f.group))
    keys = {"amount": None, "scale": None}
    for outcome in ({"prediction": "y", "order": "0,1,2"}, {"label": "y", "favorable": 2}):
        assert audited(frame, **keys, **outcome).gate.violations[0].value == pytest.approx(-1 / 3)
    assert audited(frame, **keys, score="y").gate.violations[0].value == pytest.approx(-1 / 3)


def test_the_names_are_found_and_a_blank_pair_is_counted():
    frame = study(30, 2, 5, 300, NAMES, 0).rename(columns={"name": "First Name"})
    frame["case"] = frame.case.astype(str).where(frame.index > 2, " ")
    report = fairaudit.measure(frame, protected="group", amount="y", pair="case")
    assert report.provenance.spec["person"] == "First Name"
    assert report.rows.left_out == {"missing pair": 3}


def test_compare_sees_a_new_gap_and_new_refusals():
    fair = study(40, 2, 40, 80, (1, 0, 0, 0.1), 0).assign(y=lambda f: f.y + 9)
    marked = fair.assign(y=fair.y - 0.2 * fair.group)
    refused = fair.assign(y=fair.y.where((fair.group == 0) | (fair.case > 15)))
    Path("refused.json").write_text(audited(refused).to_json())
    assert fairaudit.compare("refused.json", "refused.json").passed
    for worse in (marked, refused):
        assert not fairaudit.compare(audited(fair), audited(worse)).passed
        assert fairaudit.compare(audited(worse), audited(fair)).passed
        assert fairaudit.compare(audited(worse), audited(worse)).passed


def test_spark_gives_the_same_interval(spark):
    frame = study(8, 2, 6, 96, NAMES, 0)
    ours, theirs = gap(spark.createDataFrame(frame)), gap(frame)
    assert (ours.low, ours.high) == pytest.approx((theirs.low, theirs.high))


def test_init_writes_a_spec_that_measure_follows(cli):
    two_a_case(shift=1.0).to_csv("study.csv", index=False)
    flags = "--protected group --amount y --higher-is favorable --pair case".split()
    assert cli("init", "study.csv", *flags).code == 0
    done = cli("measure", "--json", "report.json", "--xlsx", "report.xlsx")
    assert done.code == 1
    assert "not the impact on real applicants" in done.text
    assert json.loads(Path("report.json").read_text())["decision"]["fairness"] == "counterfactual"
    assert "real applicants" in cli("report", "report.json").text
    for command in (["explain"], ["mitigate"], ["remedy", "--out", "list.csv"]):
        assert "test cases" in cli(*command).err


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"controls": ["name"]}, "takes no controls"),
        ({"rules": {"adverse_gap": 0.05}}, "the one rule is mean_difference"),
        ({"pair": "name"}, "two roles"),
    ],
)
def test_keys_that_cannot_stand_beside_pair(keys, message):
    with pytest.raises(fairaudit.InputError, match=message):
        audited(two_a_case(), **keys)
