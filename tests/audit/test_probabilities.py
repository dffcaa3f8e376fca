"""Groups that are known only as probabilities."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import yaml

import fairaudit
from benchmarks.probabilistic_groups import GROUPS, SPEC, applicants, simulate
from fairaudit.spec.probabilities import PROXY_COLUMNS

COLUMNS = [f"p_{group.lower()}" for group in GROUPS]
RACE = SPEC["protected"]["race"]


@pytest.fixture(scope="module")
def people():
    frame = applicants(6000, 0.62, seed=1)
    random = np.random.default_rng(2)
    return frame.assign(
        sex=random.choice(["F", "M"], len(frame)),
        w=random.uniform(0.5, 3, len(frame)),
        month=random.choice(["2026-01", "2026-02"], len(frame)),
        repaid=1 * (random.random(len(frame)) < 0.5 + 0.3 * frame.approved),
    )


@pytest.fixture
def audit(measure):
    def invoke(frame, *flags, **keys):
        return measure(frame.to_csv(index=False), *flags, **SPEC | keys)

    return invoke


def fitted(frame, outcome="approved", **options):
    model = sm.WLS(frame[outcome], frame[COLUMNS], options.pop("weights", 1.0))
    return model.fit(**options or {"cov_type": "HC0"})


def rates(outcome, audit=0):
    return [outcome.group(group, audit)["rate"] for group in GROUPS]


def test_the_three_estimates_match_their_definitions(people, audit):
    found = audit(people)
    assert rates(found) == pytest.approx(list(fitted(people).params), abs=1e-7)
    black, b = found.group("Black")["metrics"], people.p_black
    assert black["weighted_rate"]["value"] == pytest.approx(np.average(people.approved, weights=b))
    assert black["threshold_rate"]["value"] == pytest.approx(people.approved[b > 0.8].mean())
    assert found.group("Black")["n"] == round(b.sum())
    assert (found.code, found.violations[0]["group"]) == (1, "Black")
    assert "weighted one tends to understate" in found.text


@pytest.mark.parametrize("design", ["plain", "weighted", "clustered"])
def test_a_gap_has_the_sandwich_interval(people, audit, design):
    keys, options = {}, {}
    if design == "weighted":
        keys, options = {"weight": "w"}, {"weights": people.w}
    if design == "clustered":  # Only the likeliest Black applicants come back.
        people = people.assign(who=range(len(people)))
        people = pd.concat([people, *[people[people.p_black > 0.5]] * 3])
        keys = {"person": "who"}
        options = {"cov_type": "cluster", "cov_kwds": {"groups": people.who}}
    found = audit(people, protected={"race": RACE | {"privileged": ["White"]}}, **keys)
    gap = found.group("Black")["metrics"]["statistical_parity_difference"]
    expected = fitted(people, **options).t_test([-1, 1, 0, 0, 0])
    [(low, high)] = expected.conf_int()
    assert gap["value"] == pytest.approx(expected.effect[0], abs=1e-7)
    assert 0.98 < (gap["high"] - gap["low"]) / (high - low) < 1.1


def test_certain_probabilities_give_the_audit_of_recorded_groups(people, audit):
    certain = people.assign(**{f"p_{g.lower()}": 1 * (people.true_race == g) for g in GROUPS})
    label = {"column": "repaid", "favorable": [1]}
    ours = audit(certain, label=label)
    theirs = audit(certain, label=label, protected={"true_race": {}})
    for name in ("impact_ratio", "true_positive_rate_difference", "adverse_ratio"):
        expected = theirs.group("Black")["metrics"][name]
        assert ours.group("Black")["metrics"][name] == pytest.approx(expected, rel=1e-6)
    assert ours.violations[0]["p_value"] == pytest.approx(theirs.violations[0]["p_value"], rel=1e-4)


def test_error_rates_are_ratios_of_linear_estimates(people, audit):
    found = audit(people, label={"column": "repaid", "favorable": [1]})
    hits = fitted(people.assign(hit=people.approved * people.repaid), "hit").params.p_black
    expected = hits / fitted(people, "repaid").params.p_black
    assert found.group("Black")["rates"]["true_positive_rate"]["value"] == pytest.approx(expected)


def test_intersections_periods_and_filters_are_fits_within_their_rows(people, audit):
    found = audit(people, protected={"race": RACE, "sex": {}}, by="month")
    women = fitted(people[people.sex == "F"]).params.p_black
    assert found.group("Black & F", 2)["rate"] == pytest.approx(women)
    assert found.group("F", 1)["rate"] == pytest.approx(people.approved[people.sex == "F"].mean())
    [trend] = (own for own in found.report["trends"] if own["group"] == "Black")
    january = fitted(people[people.month == "2026-01"]).params.p_black
    assert trend["periods"][0]["rate"] == pytest.approx(january)
    assert audit(people, keep={"sex": ["F"]}).group("Black")["rate"] == pytest.approx(women)


def test_percentages_and_a_remainder_give_the_same_rates(people, audit):
    expected = rates(audit(people))
    percent = people.assign(**{name: 100 * people[name] for name in COLUMNS})
    signs = people.assign(**{name: percent[name].map("{:.8f}%".format) for name in COLUMNS})
    assert rates(audit(percent)) == pytest.approx(expected)
    assert rates(audit(signs)) == pytest.approx(expected)
    four = {"race": {"probabilities": dict(list(RACE["probabilities"].items())[:4])}}
    for frame in (people, percent):
        found = audit(frame, protected=four)
        names = [*GROUPS[:4], "(other)"]
        assert [found.group(name)["rate"] for name in names] == pytest.approx(expected)


def test_one_column_is_a_group_against_the_rest(people, audit):
    found = audit(people, protected={"race": {"probabilities": {"Black": "p_black"}}})
    line = np.polyfit(people.p_black, people.approved, 1)
    assert found.group("Black")["rate"] == pytest.approx(line.sum())
    assert found.group("(other)")["rate"] == pytest.approx(line[1])


@pytest.mark.parametrize(
    ("rows", "values", "message"),
    [
        (1, [0.9, 0.5, 0, 0, 0], "do not add up on 1 row, such as 0.9 + 0.5"),
        (1, [0.3, 0.3, 0, 0, 0], "do not add up on 1 row"),
        (6000, [0.9, 0.5, 0, 0, 0], "do not add up on 6,000 rows"),
        (1, [1.2, -0.2, 0, 0, 0], "None may be negative"),
        (500, [0.5, None, 0.1, 0, 0], "0.5 + blank"),
        (1, [0.5, "high", 0, 0, 0], "'p_black': 'high' is not a number"),
    ],
)
def test_other_sums_are_refused(people, audit, rows, values, message):
    frame = people.astype(dict.fromkeys(COLUMNS, object))
    frame.loc[: rows - 1, COLUMNS] = values
    found = audit(frame)
    assert found.code == 2
    assert message in " ".join(found.err.split())


@pytest.mark.parametrize("nothing", [np.nan, 0.0])
def test_rows_with_no_probabilities_are_unknown(people, audit, nothing):
    frame = people.copy()
    frame.loc[:499, COLUMNS] = nothing
    found = audit(frame)
    assert found.group("(unknown)")["n"] == 500
    assert rates(found) == pytest.approx(list(fitted(people[500:]).params), abs=1e-7)


@pytest.mark.parametrize("sharpness", [0, 0.03])
def test_probabilities_that_say_nothing_never_pass(people, audit, sharpness):
    flat = people[COLUMNS].mean()
    frame = people.assign(
        **(flat + sharpness * (people[COLUMNS] - flat)), approved=people.sex == "F"
    )
    found = audit(frame)
    assert found.code == 2
    assert "sharper probabilities" in found.text


def test_a_gap_that_only_the_linear_estimate_shows_fails(audit):
    found = audit(applicants(20_000, 0.7, seed=3))
    assert found.group("Black")["metrics"]["weighted_impact_ratio"]["value"] > 0.8
    assert found.report["gate"]["status"] == "failed"


def test_merged_groups_are_pooled_by_their_shares(people, audit):
    merged = RACE | {"merge": {"Minority": ["Black", "Hispanic"]}}
    sizes, fit = people[COLUMNS[1:3]].sum(), fitted(people).params[COLUMNS[1:3]]
    found = audit(people, protected={"race": merged})
    assert found.group("Minority")["rate"] == pytest.approx(np.average(fit, weights=sizes))


def test_the_flag_init_and_no_spec_find_the_same_groups(people, cli):
    frame = people[[*COLUMNS, "approved", "sex"]].rename(columns={"p_asian": "p_api"})
    frame = frame.assign(p_aian=frame.p_other, p_multiple=0.0).drop(columns="p_other")
    frame.to_csv("loans.csv", index=False)
    expected = f"{fitted(people).params.p_black:.1%}"
    flag = ["--probabilities", ",".join(PROXY_COLUMNS.values()), "--prediction", "approved"]
    for flags in ([], flag, [*flag, "--protected", "sex"], ["--protected", "race"]):
        found = cli("measure", "loans.csv", *flags)
        assert (found.code, expected in found.text) == (1, True), found.err
    assert cli("init", "loans.csv").code == 0
    drafted = yaml.safe_load(Path("fairaudit.yaml").read_text())
    assert drafted["protected"] == {"race": {"probabilities": PROXY_COLUMNS}, "sex": {}}
    assert expected in cli("measure").text


def test_every_format_and_compare_take_the_report(people, audit, cli):
    formats = ["--html", "r.html", "--markdown", "r.md", "--junit", "r.xml", "--all"]
    audit(applicants(6000, 1, seed=5), "--json", "old.json")
    audit(people, "--json", "new.json", *formats)
    assert all("Threshold" in Path(name).read_text("utf-8") for name in ("r.html", "r.md"))
    assert cli("compare", "old.json", "new.json").code == 1
    assert cli("compare", "new.json", "new.json").code == 0


def test_two_estimated_attributes_are_audited_apart(people):
    frame = people.assign(p_female=np.where(people.sex == "F", 0.9, 0.1))
    protected = {"race": RACE, "gender": {"probabilities": {"Female": "p_female"}}}
    report = fairaudit.measure(frame, SPEC | {"protected": protected})
    assert [own.attribute for own in report.audits] == ["race", "gender"]
    expected = np.polyfit(frame.p_female, frame.approved, 1).sum()
    assert report.audit("gender").group("Female").rate == pytest.approx(expected)


def test_the_interval_covers_a_true_gap_and_fair_data_seldom_fails():
    unfair, fair = simulate(20_000, 0.62, draws=30), simulate(4000, 1, draws=40)
    assert unfair.covered >= 0.9
    assert unfair.exit_zero == 0
    assert unfair.linear == pytest.approx(0.62, abs=0.015)
    assert fair.failed <= 0.05


def test_counts_and_a_join_give_the_rates_of_the_plain_rows(people, audit):
    counted = people.assign(n=1 + (people.sex == "F"), id=range(len(people)))
    expected = audit(pd.concat([people, people[people.sex == "F"]])).group("Black")
    counted[["id", *COLUMNS]].to_csv("race.csv", index=False)
    found = audit(counted.drop(columns=COLUMNS), count="n", join={"data": "race.csv", "id": "id"})
    ratio = found.group("Black")["metrics"]["impact_ratio"]
    assert ratio == pytest.approx(expected["metrics"]["impact_ratio"])


def test_scores_cuts_strata_and_rival_decisions_use_the_linear_estimate(people):
    frame = people.assign(grade=people.approved + people.repaid)
    top = fitted(frame.assign(top=1 * (frame.grade == 2)), "top").params.p_black
    outcomes = [
        {"score": {"column": "grade", "threshold": 2, "higher_is": "favorable"}},
        {"score": {"column": "grade", "threshold": [1, 2], "higher_is": "favorable"}},
        {"prediction": {"column": "grade", "order": [0, 1, 2]}, "strata": ["sex"]},
    ]
    for outcome in outcomes:
        report = fairaudit.measure(frame, {"protected": SPEC["protected"]} | outcome)
        assert report.audits[-1].group("Black").rate == pytest.approx(top)


@pytest.mark.parametrize(
    "keys",
    [
        {"preset": "ll144"},
        {"gate": {"rules": {"mutual_information": 0.1}}},
        {"gate": {"rules": {"consistency": 0.8}}},
    ],
)
def test_what_needs_recorded_groups_says_so(people, audit, keys):
    found = audit(people, **keys)
    assert found.code == 2
    assert "each person's group" in " ".join((found.out + found.err).split())
