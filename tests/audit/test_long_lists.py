"""A ranking of one list, or a few, in which ten places say little."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import mannwhitneyu, rankdata

import fairaudit

RANKING = {"column": "score", "higher_is": "favorable"}


def one_list(rows=2000, women=0.2, penalty=0.0, seed=0):
    random = np.random.default_rng(seed)
    woman = np.arange(rows) < women * rows
    scores = random.normal(size=rows) - penalty * woman
    return pd.DataFrame({"sex": np.where(woman, "F", "M"), "score": scores})


def audit(frame, **keys):
    return fairaudit.measure(frame, {"protected": ["sex"], "ranking": RANKING | keys})


@pytest.mark.parametrize(("rows", "women"), [(2000, 0.2), (2000, 0.5), (600, 0.4)])
def test_a_fair_list_nearly_always_exits_0(rows, women):
    reports = [audit(one_list(rows, women, seed=seed)) for seed in range(15)]
    assert sum(not report for report in reports) <= 2


@pytest.mark.parametrize(("rows", "women"), [(2000, 0.2), (2000, 0.01), (60, 0.13), (20_000, 0.5)])
def test_every_woman_below_every_man_fails(rows, women):
    report = audit(one_list(rows, women, penalty=100))
    assert report.gate.status == "failed"
    assert "percentile_ratio" in [own.rule for own in report.gate.violations]


def test_the_top_k_grows_with_the_list_unless_it_is_given():
    def tops(report):
        return [own.name for own in report.audits if own.kind == "top"]

    assert tops(audit(one_list())) == ["top 3", "top 10", "top 100"]
    assert tops(audit(one_list(100))) == ["top 3", "top 10"]
    assert tops(audit(one_list(), top=[5])) == ["top 5"]


def test_a_top_that_only_men_reach_fails_though_the_rest_is_fair():
    frame = one_list(women=0.5)
    frame.loc[frame.index[-80:], "score"] += 100
    assert "top 100" in [own.audit for own in audit(frame).gate.violations]


def test_percentiles_and_their_test_are_those_of_the_ranks():
    frame = one_list(400, 0.3, penalty=0.3).round(1)  # With ties.
    woman = frame["sex"] == "F"
    percentiles = (rankdata(frame["score"]) - 0.5) / len(frame)
    metrics = audit(frame).audit("sex", name="exposure").group("F").metrics
    assert metrics["mean_percentile"].value == pytest.approx(percentiles[woman].mean())
    ratio = metrics["percentile_ratio"]
    assert ratio.value == pytest.approx(percentiles[woman].mean() / percentiles[~woman].mean())
    expected = mannwhitneyu(frame["score"][woman], frame["score"][~woman]).pvalue
    assert ratio.p_value == pytest.approx(expected, rel=0.05)
