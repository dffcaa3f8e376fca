"""The refusals to review. Expected values come from statsmodels, or from trying every pair."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit

import fairaudit
from fairaudit.remedies import comparators

SPEC = {"protected": "race", "prediction": "approved", "controls": ["score", "debt", "kind"]}


def applications(rows=1200, penalty=1.6, seed=0, level=0.8):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "id": [f"A{n}" for n in range(rows)],
            "race": random.choice(["White", "Black"], rows, p=[0.65, 0.35]),
            "score": random.normal(680, 50, rows).round(),
            "debt": random.uniform(0.1, 0.6, rows).round(3),
            "kind": random.choice(["Purchase", "Refinance"], rows),
            "branch": random.choice(["East", "North", "West"], rows),
        }
    )
    odds = (
        (frame["score"] - 680) / 40
        - 5 * (frame["debt"] - 0.35)
        + 0.6 * (frame["kind"] == "Purchase")
    )
    chance = expit(level + odds - penalty * (frame["race"] == "Black"))
    return frame.assign(approved=(random.random(rows) < chance).astype(int))


def with_chances(frame):
    fit = smf.logit("approved ~ race + score + debt + kind", frame).fit(disp=0)
    return frame.assign(chance=fit.predict(frame.assign(race="White")))


@pytest.mark.parametrize("match", [[], ["branch"]])
def test_each_case_stands_beside_the_closest_person_who_is_no_better(match):
    frame = with_chances(applications())
    report = fairaudit.remedy(frame, SPEC | {"remedy": {"id": "id", "match": match}})
    cases = report.to_pandas()
    refused = frame.query("race == 'Black' and approved == 0 and chance >= 0.5")
    selected = frame.query("race == 'White' and approved == 1")
    assert cases["id"].tolist() == refused.sort_values("chance", ascending=False)["id"].tolist()
    assert cases["fair_expected"].tolist() == pytest.approx(cases["chance"].tolist(), abs=1e-6)
    spread = pd.concat([refused, selected])[["score", "debt"]].std(ddof=0)
    for _, case in cases.iterrows():
        alike = selected[(selected[match] == case[match]).all(axis=1)]
        alike = alike[alike["chance"] <= case["chance"]]
        no_better = (alike["score"] <= case["score"]) & (alike["debt"] >= case["debt"])
        no_better &= alike["kind"] == case["kind"]
        alike = alike[no_better] if no_better.any() else alike
        apart = ((alike[spread.index] - case[spread.index].astype(float)) / spread) ** 2
        closest = alike.loc[(apart.sum(axis=1) + (alike["kind"] != case["kind"])).idxmin()]
        assert (case["fair_comparator"], case["fair_comparator score"]) == (
            closest["id"],
            closest["score"],
        )
        assert (case["fair_no_better"] == "in each control") == no_better.any()
    assert (report.review.cases, report.gate.exit_code) == (len(refused), 1)
    assert report.review.better == {"score": "higher", "debt": "lower"}
    assert list(frame["id"][cases["fair_comparator_row"] - 1]) == list(cases["fair_comparator"])


def test_a_large_file_still_gets_comparators_who_are_no_better(monkeypatch):
    monkeypatch.setattr(comparators, "_MOST_WORK", 1)
    frame = with_chances(applications())
    cases = fairaudit.remedy(frame, SPEC).to_pandas()
    theirs = frame.iloc[cases["fair_comparator"] - 1]
    assert (theirs["chance"].to_numpy() <= cases["chance"].to_numpy()).all()
    assert {*theirs["race"], *theirs["approved"]} == {"White", 1}


def test_the_order_of_the_rows_does_not_matter():
    frame, spec = applications(), SPEC | {"remedy": {"id": "id"}}
    ours, theirs = (fairaudit.remedy(f, spec).to_pandas() for f in (frame, frame[::-1]))
    rows = ["fair_row", "fair_comparator_row"]
    pd.testing.assert_frame_equal(ours.drop(columns=rows), theirs.drop(columns=rows))


def test_the_shortfall_in_each_stratum_is_under_the_rule_that_failed():
    frame = with_chances(applications())
    rules = {"four_fifths": 0.8, "adverse_ratio": 1.5, "adjusted_odds_ratio": 0.8}
    report = fairaudit.remedy(frame, SPEC | {"strata": ["branch"], "gate": {"rules": rules}})
    rows = {(row.rule, row.within): row for row in report.review.shortfalls}
    for name, part in [("", frame), *frame.groupby("branch")]:
        black, rate = (
            part[part["race"] == "Black"],
            part.query("race == 'White'")["approved"].mean(),
        )
        n, got, chance = len(black), black["approved"].sum(), black["chance"]
        to_pass = {
            "four_fifths": np.ceil(0.8 * rate * n - got),
            "adverse_ratio": np.floor(n - got - 1.5 * (1 - rate) * n) + 1,
            "adjusted_odds_ratio": np.ceil((0.8 * chance / (1 - 0.2 * chance)).sum() - got),
        }
        assert {rule: rows[rule, name].to_pass for rule in rules} == to_pass
        row = rows["four_fifths", name]
        assert (row.to_parity, row.at_equal_controls) == pytest.approx(
            (rate * n - got, chance.sum() - got)
        )
    cases = report.to_pandas()
    assert frame["branch"].iloc[cases["fair_comparator"] - 1].tolist() == cases["branch"].tolist()


def test_where_few_are_selected_a_case_need_only_be_above_the_average():
    frame = with_chances(applications(4000, level=-3.5))
    cases = fairaudit.remedy(frame, SPEC).to_pandas()
    rate = frame.query("race == 'White'")["approved"].mean()
    assert rate <= cases["chance"].min() < rate + 0.01 < 0.2


def test_a_group_of_which_nobody_was_selected_is_reviewed():
    frame = applications()
    frame.loc[frame["race"] == "Black", "approved"] = 0
    cases = fairaudit.remedy(frame, SPEC).to_pandas()
    fit = smf.ols("approved ~ race + score + debt + kind", frame).fit()
    chances = fit.predict(cases.assign(race="White"))
    assert cases["fair_expected"].tolist() == pytest.approx(chances.clip(0, 1).tolist(), abs=1e-6)
    assert (
        len(cases)
        == (fit.predict(frame.query("race == 'Black'").assign(race="White")) >= 0.5).sum()
    )


def test_those_with_no_comparator_or_no_control_are_counted():
    frame = applications()
    chances = with_chances(frame).query("race == 'Black' and approved == 0")["chance"]
    alone, lacking = chances.nlargest(2).index, chances.nsmallest(3).index
    frame.loc[alone, "branch"], frame.loc[lacking, "score"] = "South", None
    review = fairaudit.remedy(frame, SPEC | {"remedy": {"match": ["branch"]}}).review
    assert (review.unmatched, review.unassessed) == (2, 3)


def test_with_probabilities_only_those_very_probably_in_a_group_are_listed():
    frame = applications(4000)
    is_black = frame.pop("race") == "Black"
    frame["p_black"] = np.where(frame.index % 3, np.where(is_black, 0.97, 0.02), 0.35)
    frame["p_white"] = 1 - frame["p_black"]
    race = {"probabilities": {"Black": "p_black", "White": "p_white"}}
    cases = fairaudit.remedy(frame, SPEC | {"protected": {"race": race}}).to_pandas()
    assert set(cases["p_black"]) == {0.97}
    assert set(frame["p_black"].iloc[cases["fair_comparator"] - 1]) == {0.02}


def test_a_layoff_lists_older_people_beside_younger_ones_who_were_kept():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"age": random.integers(22, 66, 900), "rating": random.integers(1, 6, 900)}
    )
    chance = 0.3 - 0.05 * frame["rating"] + 0.3 * (frame["age"] >= 55)
    frame["selected"] = np.where(random.random(900) < chance, "Yes", "No")
    spec = {
        "protected": "age",
        "prediction": "selected",
        "controls": ["rating"],
        "preset": "layoff",
    }
    cases = fairaudit.remedy(frame, spec).to_pandas()
    theirs = frame.iloc[cases["fair_comparator"] - 1].set_axis(cases.index)
    assert cases.index.is_unique
    assert set(frame.query("age >= 55 and selected == 'Yes'").index) <= set(cases.index)
    assert ({*cases["selected"]}, {*theirs["selected"]}) == ({"Yes"}, {"No"})
    assert ((theirs["age"] < cases["age"]) & (theirs["rating"] <= cases["rating"])).all()


def test_a_funnel_is_reviewed_at_the_step_that_failed():
    frame = applications(3000).rename(columns={"approved": "interviewed"})
    frame["hired"] = frame["interviewed"] * (frame.index % 2)
    spec = {"protected": "race", "stages": ["interviewed", "hired"], "controls": ["score"]}
    cases = fairaudit.remedy(frame, spec).to_pandas()
    first = cases[cases["fair_finding"].str.startswith("interviewed")]
    assert (len(first) > 100, set(first["interviewed"])) == (True, {0})


def test_the_command_changes_no_decision_and_a_pass_lists_nobody(cli):
    Path("spec.yaml").write_text(json.dumps(SPEC))
    for penalty, code in ((1.6, 1), (0, 0)):
        applications(penalty=penalty).to_csv("loans.csv", index=False)
        done = cli(
            "remedy", "loans.csv", "-c", "spec.yaml", "--out", "cases.xlsx", "--xlsx", "r.xlsx"
        )
        cases = pd.read_excel("cases.xlsx", engine="openpyxl")
        assert (done.code, "unlawful" in done.text) == (code, bool(code))
        assert set(cases["approved"]) == ({0} if code else set())
    assert cli("remedy", "loans.csv", "-c", "spec.yaml", "--budget", 5, "--out", "c.csv").code == 2


@pytest.mark.parametrize("separator", [",", ";"])
def test_a_second_run_replaces_its_own_list(separator):
    applications().to_csv("data.csv", sep=separator, index=False)
    first = fairaudit.remedy("data.csv", SPEC, out="cases.csv").review.cases
    fewer = fairaudit.remedy("data.csv", SPEC | {"keep": {"branch": "East"}}, out="cases.csv")
    assert len(pd.read_csv("cases.csv", sep=separator)) == fewer.review.cases < first
