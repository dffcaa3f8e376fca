"""With controls, `explain` leads with the gap between people who are alike in them."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import fairaudit
from fairaudit.explanation.controls import with_adjusted_gaps
from fairaudit.job import open_job
from fairaudit.report.formats import rendered

SPEC = {"protected": {"group": {"privileged": ["A"]}}, "controls": ["level"]}


def staff(groups="AB", rows=1500):
    """B is mostly junior, and is treated like A at each level. C is treated worse at each."""
    random = np.random.default_rng(0)
    group = random.choice(list(groups), rows)
    senior = random.random(rows) < np.where(group == "B", 0.15, 0.85)
    chance = np.where(senior, 0.85, 0.2) - 0.18 * (group == "C")
    return pd.DataFrame(
        {
            "group": group,
            "level": np.where(senior, "senior", "junior"),
            "hired": (random.random(rows) < chance) * 1,
            "salary": (40_000 + 20_000 * senior + random.normal(0, 3000, rows)).round(),
        }
    )


def first_of(explanation, *figures):
    return min(figures, key=rendered(explanation, "text").index)


def test_the_adjusted_odds_ratio_leads_and_the_raw_gap_follows():
    frame = staff().drop(columns="salary")
    explanation = fairaudit.explain(frame, SPEC | {"prediction": "hired"})
    [gap] = explanation.gaps
    odds_ratio = np.exp(smf.logit("hired ~ group + level", frame).fit(disp=0).params["group[T.B]"])
    raw = frame.groupby("group")["hired"].mean().diff()["B"]
    assert (gap.adjusted.value, gap.difference.value) == pytest.approx((odds_ratio, raw), 1e-4)
    assert first_of(explanation, f"{100 * raw:.1f}", f"{odds_ratio:.3f}") == f"{odds_ratio:.3f}"


def test_a_group_that_is_behind_only_at_equal_controls_leads():
    frame = staff("ABC").drop(columns="salary")
    gaps = fairaudit.explain(frame, SPEC | {"prediction": "hired"}).gaps
    fit = smf.logit("hired ~ group + level", frame).fit(disp=0)
    rates = frame.groupby("group")["hired"].mean()
    assert [gap.group for gap in gaps] == ["C", "B"]
    for gap in gaps:
        odds_ratio = np.exp(fit.params[f"group[T.{gap.group}]"])
        assert gap.adjusted.value == pytest.approx(odds_ratio, 1e-4)
        assert gap.difference.value == pytest.approx(rates[gap.group] - rates["A"])


def test_groups_known_as_probabilities_get_an_adjusted_gap_in_points():
    frame = staff()
    p_b = np.where(frame.pop("group") == "B", 0.9, 0.1)
    frame = frame.drop(columns="salary").assign(p_b=p_b, p_a=1 - p_b)
    group = {"privileged": ["A"], "probabilities": {"A": "p_a", "B": "p_b"}}
    spec = SPEC | {"protected": {"group": group}, "prediction": "hired"}
    [gap] = fairaudit.explain(frame, spec).gaps
    assert gap.adjusted_metric == "adjusted_rate_difference"
    fit = smf.ols("hired ~ p_b + level", frame).fit()
    assert gap.adjusted.value == pytest.approx(fit.params["p_b"])


def test_a_control_that_is_the_group_gives_no_adjusted_figure():
    frame = staff().assign(level=lambda frame: frame["group"] + " grade")
    [gap] = fairaudit.explain(frame, SPEC | {"prediction": "hired"}).gaps
    assert gap.adjusted.value is None
    assert gap.adjusted.reason


def test_an_amount_is_adjusted_for_the_controls_and_for_no_other_column():
    frame = staff()
    with open_job(frame, SPEC | {"amount": "salary"}) as job:
        explanation = with_adjusted_gaps(job.explain(), job.source, job.spec)
    [gap] = explanation.gaps
    adjusted = smf.ols("salary ~ group + level", frame).fit().params["group[T.B]"]
    raw = frame.groupby("group")["salary"].mean().diff()["B"]
    assert (gap.adjusted.value, gap.difference.value) == pytest.approx((adjusted, raw))
    assert first_of(explanation, f"{raw:,.0f}", f"{adjusted:,.0f}") == f"{adjusted:,.0f}"
