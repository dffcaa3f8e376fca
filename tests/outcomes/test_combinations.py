"""Features that meet in one audit. All data is synthetic."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import fairaudit
from fairaudit.io.source import Source


def staff(rows=3000):
    random = np.random.default_rng(0)
    sex, tenure = random.choice(["F", "M"], rows), random.integers(0, 20, rows)
    return pd.DataFrame(
        {
            "sex": sex,
            "site": random.choice(["north", "south"], rows),
            "tenure": tenure,
            "salary": 40_000 + 1000 * tenure + random.normal(0, 2000, rows),
            "bonus": random.normal(np.where(sex == "F", 4000, 5000), 500),
            "apr": random.normal(np.where(sex == "F", 7, 6), 0.5),
        }
    )


def test_each_amount_side_by_side_has_its_own_gap_and_direction():
    frame = staff()
    report = fairaudit.measure(frame, {"protected": ["sex"], "amount": ["salary", "bonus", "apr"]})
    means = frame.groupby("sex")[["salary", "bonus", "apr"]].mean()
    for name in means:
        groups = report.audit("sex", name=name).groups
        assert {g.name: g.amount.mean.value for g in groups} == pytest.approx(dict(means[name]))
    failed = {(finding.audit, finding.group) for finding in report.gate.violations}
    assert failed == {("bonus", "F"), ("apr", "F")}


def test_the_flag_for_an_amount_can_be_repeated(cli, tmp_path):
    staff().to_csv(path := tmp_path / "staff.csv", index=False)
    flags = "measure", path, "--protected", "sex", "--strata", "site", "--amount", "salary"
    assert cli(*flags).code == 0
    assert cli(*flags, "--amount", "bonus").code == 1
    assert cli(*flags, "--amount", "apr", "--higher-is", "favorable").code == 2


def test_a_flag_that_names_an_amount_keeps_what_the_spec_says_of_it(measure):
    frame = staff().rename(columns={"bonus": "extra"})
    frame["extra"] = np.where((frame["sex"] == "F") & (frame.index % 2 == 0), None, 5000)
    extra = {"column": "extra", "higher_is": "favorable", "missing": "zero"}
    keys = {"protected": ["sex"], "prediction": None, "amount": ["salary", extra]}
    for names in (["salary", "extra"], ["extra", "salary"], ["extra"]):
        flags = [word for name in names for word in ("--amount", name)]
        gate = measure(frame.to_csv(index=False), *flags, **keys).report["gate"]
        [finding] = gate["violations"]
        assert (finding["audit"], finding["group"]) == ("extra", "F")
        assert finding["value"] == pytest.approx(frame["extra"][frame["sex"] == "F"].isna().mean())


def test_compare_follows_each_amount_in_any_order():
    frame, spec = staff(), {"protected": ["sex"], "amount": ["salary", "bonus"]}
    old = fairaudit.measure(frame, spec)
    spec["amount"] = ["bonus", "salary"]
    assert fairaudit.compare(old, fairaudit.measure(frame, spec)).passed
    frame.loc[frame["sex"] == "F", "salary"] *= 0.9
    changes = fairaudit.compare(old, fairaudit.measure(frame, spec)).changes
    assert {change.audit for change in changes if change.fails} == {"salary"}


def test_a_column_of_dates_stands_beside_a_decision_in_words():
    frame = pd.DataFrame({"sex": [*"FM"] * 100, "hired": ["yes", "yes", "no", "no"] * 50})
    frame["promoted_on"] = np.where(frame.index % 10 < 3, "2025-03-14", None)
    prediction = {"column": ["hired", "promoted_on"], "missing": "unfavorable"}
    report = fairaudit.measure(frame, {"protected": ["sex"], "prediction": prediction})
    groups = report.audit("sex", name="promoted_on").groups
    assert {group.name: group.rate for group in groups} == {"F": 0.4, "M": 0.2}


def test_amounts_in_different_units_cannot_share_a_gate():
    frame = staff().assign(z=np.random.default_rng(1).normal(size=3000))
    amounts = ["salary", {"column": "z", "higher_is": "favorable"}]
    with pytest.raises(fairaudit.InputError, match="scale"):
        fairaudit.measure(frame, {"protected": ["sex"], "amount": amounts})


def test_people_of_unknown_group_are_judged_at_equal_controls():
    frame = staff()
    frame.loc[frame.index % 10 < np.where(frame["tenure"] < 10, 7, 1), "sex"] = "Declined"
    spec = {"protected": ["sex"], "amount": "salary"}
    assert not fairaudit.measure(frame, spec).gate.passed
    assert fairaudit.measure(frame, spec | {"controls": ["tenure"]}).gate.passed


def test_each_stratum_has_the_adjusted_gap_of_a_fit_there():
    frame = staff()
    sex = {"sex": {"privileged": ["M"]}}
    spec = {"protected": sex, "amount": "salary", "controls": ["tenure"], "strata": ["site"]}
    for stratum in fairaudit.measure(frame, spec).stratified[0].strata:
        fit = smf.ols("salary ~ sex + tenure", frame[frame["site"] == stratum.name]).fit()
        assert stratum.adjusted_difference.value == pytest.approx(-fit.params["sex[T.M]"])


def test_a_funnel_by_estimated_groups_regresses_each_step_on_the_probabilities():
    random = np.random.default_rng(0)
    chance = random.choice([0.05, 0.3, 0.9], 4000)
    screened = random.random(4000) < np.where(random.random(4000) < chance, 0.3, 0.6)
    frame = pd.DataFrame({"p_a": chance, "p_b": 1 - chance, "screened": screened})
    frame["hired"] = np.where(screened, random.random(4000) < 0.5, None)
    race = {"probabilities": {"A": "p_a", "B": "p_b"}}
    report = fairaudit.measure(
        frame, {"protected": {"race": race}, "stages": ["screened", "hired"]}
    )
    rates = np.linalg.lstsq(frame[["p_a", "p_b"]], screened, rcond=None)[0]
    assert [group.steps[0].rate for group in report.funnel.groups] == pytest.approx(list(rates))
    assert report.funnel.groups[0].applicants == round(chance.sum())


@pytest.mark.parametrize(
    "keys",
    [
        {"amount": "salary", "controls": ["tenure"]},
        {"prediction": "hired", "controls": ["tenure"]},
        {"ranking": {"column": "salary", "within": "list", "higher_is": "favorable"}},
    ],
)
def test_the_number_of_queries_does_not_grow_with_the_strata(keys, monkeypatch):
    queries, rows = [], Source.rows
    monkeypatch.setattr(Source, "rows", lambda self, sql: queries.append(sql) or rows(self, sql))
    frame = staff(6000).assign(list=lambda f: f.index // 20, who=lambda f: f.index % 2000)
    frame["hired"] = frame["bonus"] > 4500
    spec = {"protected": ["sex"], "strata": ["site"], "person": "who"} | keys
    counts = []
    for strata in (3, 100):
        queries.clear()
        fairaudit.measure(frame.assign(site=frame["list"] % strata), spec)
        counts.append(len(queries))
    assert counts[1] <= counts[0]
