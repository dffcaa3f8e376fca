"""Several rows for one person: clustered intervals and tests, and undeclared ids."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import norm, t
from statsmodels.stats.proportion import proportion_confint

import fairaudit
from fairaudit.estimate.intervals import mean_difference
from fairaudit.estimate.significance import equal_rates_mid_p
from fairaudit.explanation.reading import read_context
from fairaudit.infer import persons
from fairaudit.job import open_job
from tests.tables import selection_rate

SPEC = {"protected": {"sex": {"privileged": ["M"]}}, "prediction": "hired"}


def applications(people=300, seed=0):
    """Synthetic: each person applies one to six times, and tends to get the same answer."""
    random = np.random.default_rng(seed)
    who = np.repeat(np.arange(people), random.integers(1, 7, people))
    merit, rows = random.normal(0, 2, people)[who], len(who)
    return pd.DataFrame(
        {
            "who": who,
            "sex": np.where(who % 2, "F", "M"),
            "hired": (random.logistic(merit) > 0).astype(int),
            "good": (random.logistic(merit) > 0).astype(int),
            "score": random.logistic(merit).round(),
            "w": random.uniform(0.5, 2, rows),
            "site": random.choice(["North", "north ", "South"], rows),
            "age": random.integers(38, 42, people)[who] + random.integers(0, 2, rows),
        }
    )


def clustered_interval(rows, outcome, weight=1.0):
    """Wilson's interval at the size that statsmodels' clustered error implies, as in Korn and
    Graubard (1998), with Kish's count of the persons."""
    model = sm.WLS(outcome.to_numpy(float), np.ones(len(rows)), weight)
    options = {"groups": rows["who"].to_numpy(), "use_correction": False}
    fit = model.fit(cov_type="cluster", cov_kwds=options)
    size = fit.params[0] * (1 - fit.params[0]) / fit.bse[0] ** 2
    totals = pd.Series(weight, rows.index).groupby(rows["who"]).sum()
    persons = totals.sum() ** 2 / (totals**2).sum()
    size *= (persons - 1) / persons * (norm.ppf(0.975) / t.ppf(0.975, persons - 1)) ** 2
    return pytest.approx(proportion_confint(fit.params[0] * size, size, method="wilson"), rel=1e-3)


def interval(report, group, rate="selection_rate"):
    [own] = [own.rates[rate] for own in report.audits[0].groups if own.name == group]
    return own.low, own.high


@pytest.mark.parametrize("rows_a_pass", [10**6, 400])
def test_every_rate_has_the_clustered_error_of_statsmodels(rows_a_pass, monkeypatch):
    monkeypatch.setattr("fairaudit.people.people.ROWS_A_PART", rows_a_pass)
    frame = applications()
    # People cross from one age band to the other, and are still one cluster.
    spec = SPEC | {"protected": {"sex": {}, "age": {"bins": [40]}}, "person": "who", "weight": "w"}
    report = fairaudit.measure(frame, spec | {"label": {"column": "good", "favorable": [1]}})
    women = frame[frame["sex"] == "F"]
    able = women[women["good"] == 1]
    right = women["hired"] == women["good"]
    assert interval(report, "F") == clustered_interval(women, women["hired"], women["w"])
    assert interval(report, "F", "accuracy") == clustered_interval(women, right, women["w"])
    expected = clustered_interval(able, able["hired"], able["w"])
    assert interval(report, "F", "true_positive_rate") == expected


def test_places_shared_at_a_cutoff_are_clustered_too():
    frame = applications()
    frame["score"] += (frame["who"] % 3) / 1e6
    spec = {"protected": ["sex"], "score": {"column": "score", "top": 0.4}, "person": "who"}
    places = int(0.4 * len(frame))
    cutoff = frame["score"].nlargest(places).min()
    above, tied = frame["score"] > cutoff, frame["score"] == cutoff
    share, women = above + tied * (places - above.sum()) / tied.sum(), frame["sex"] == "F"
    expected = clustered_interval(frame[women], share[women])
    assert interval(fairaudit.measure(frame, spec), "F") == expected


def figures(report):
    [audit], [stratified] = report.audits, report.stratified
    estimates = [
        audit.metrics["statistical_parity_difference"],
        audit.metrics["standardized_mean_difference"],
        stratified.common_ratio,
        *(own.ratio for own in stratified.strata),
    ]
    return [part for own in estimates for part in (own.value, own.low, own.high, own.p_value)]


def test_copies_of_each_row_add_no_certainty():
    once = applications().drop_duplicates("who")
    spec = SPEC | {"score": "score", "strata": ["site"], "person": "who"}
    alone, copied = (fairaudit.measure(rows, spec) for rows in (once, pd.concat([once] * 4)))
    assert figures(copied) == pytest.approx(figures(alone))
    assert [group.n for group in copied.audits[0].groups] == [600, 600]


def test_strata_that_share_people_add_no_certainty():
    once = applications().drop_duplicates("who")
    spec = SPEC | {"strata": ["site"], "person": "who"}
    alone = fairaudit.measure(once.assign(site="A"), spec).stratified[0]
    copied = fairaudit.measure(pd.concat(once.assign(site=site) for site in "ABC"), spec)
    [own] = copied.stratified
    assert own.strata[0].ratio.low == pytest.approx(alone.strata[0].ratio.low)
    assert own.common_ratio.low == pytest.approx(alone.common_ratio.low)


def test_rows_with_no_id_are_separate_people():
    frame = applications()
    blank = frame["who"] < 100
    numbered = frame.assign(who=frame["who"].where(~blank, 1000 + frame.index.to_numpy()))
    report = fairaudit.measure(frame.assign(who=frame["who"].mask(blank)), SPEC | {"person": "who"})
    women = numbered[numbered["sex"] == "F"]
    assert interval(report, "F") == clustered_interval(women, women["hired"])


def test_small_counts_persons(measure):
    rows = [f"{who},{'AC'[who // 500]},{who % 2}" for who in range(1000)]
    rows += ["x,B,0", "y,B,0", " X,B,0"] * 40
    result = measure("who,group,hired\n" + "\n".join(rows), "--person", "who")
    assert (result.code, result.group("B")["small"]) == (0, True)
    assert "1,002 people" in result.text


def test_one_person_is_one_observation_however_many_rows():
    frame = applications()
    report = fairaudit.measure(frame.assign(who=frame["sex"]), SPEC | {"person": "who"})
    rate = frame["hired"][frame["sex"] == "F"].mean()
    assert interval(report, "F") == pytest.approx(proportion_confint(rate, 1, method="wilson"))


def test_clustered_intervals_cover_the_truth():
    random, covered = np.random.default_rng(0), 0
    for _ in range(400):
        rates = []
        for _ in range(2):
            who = np.repeat(np.arange(40), random.geometric(0.25, 40))
            hired = random.logistic(random.normal(-1, 2, 40)[who]) > 0
            rates.append(selection_rate(hired, person=who))
        low, high = mean_difference([tuple(rates)])
        covered += low <= 0 <= high
    assert covered / 400 >= 0.93


def test_few_persons_do_not_make_small_p_values_common():
    """A gate of ten comparisons reads each p-value at 0.005."""
    random, alarms, draws = np.random.default_rng(0), 0, 2000
    for _ in range(draws):
        rates = []
        for people in (10, 100):
            who = np.repeat(np.arange(people), 6)
            hired = random.logistic(random.normal(0, 2, people)[who]) > 0
            rates.append(selection_rate(hired, person=who))
        alarms += equal_rates_mid_p(*rates) < 0.005
    assert alarms / draws < 0.009


@pytest.mark.parametrize("name", ["candidate_id", "Employee No", "CUSTID", "id", "loan_id"])
@pytest.mark.parametrize("check_all_up_to", [10**6, 100])
def test_an_id_that_is_plainly_a_person_is_taken(name, check_all_up_to, monkeypatch):
    monkeypatch.setattr(persons, "_CHECK_ALL_UP_TO", check_all_up_to)
    monkeypatch.setattr(persons, "_SAMPLE_ONE_IN", 8)
    frame = applications()
    report = fairaudit.measure(frame.rename(columns={"who": name}), SPEC)
    women = frame[frame["sex"] == "F"]
    assert interval(report, "F") == clustered_interval(women, women["hired"])
    assert any(f"same '{name}' are taken as one person" in note for note in report.notes)


def test_doubt_is_exit_2_and_none_settles_it(cli):
    frame = applications()[["who", "sex", "hired"]]
    frame.rename(columns={"who": "household_id"}).to_csv("unclear.csv", index=False)
    frame.assign(applicant_id=frame.index // 9).to_csv("strangers.csv", index=False)
    for file in ("unclear.csv", "strangers.csv"):
        asked = cli("measure", file)
        assert (asked.code, "--person none" in " ".join(asked.err.split())) == (2, True)
        assert cli("measure", file, "--person", "none").code in (0, 1)


def test_ids_of_other_things_are_no_persons():
    frame = applications()
    others = frame.assign(requisition_id=frame["who"], batch7_id=frame.index // 9, id=frame.index)
    others = others.assign(applicant_id=frame.index, gender_id=frame["who"] % 2)
    assert fairaudit.measure(others, SPEC).audits == fairaudit.measure(frame, SPEC).audits


def test_rows_in_memory_know_their_person_and_it_is_no_feature():
    frame = applications()[["who", "sex", "hired", "w"]]
    with open_job(frame, SPEC | {"person": "who"}) as job:
        context = read_context(job.source, job.spec, None).context
    assert context.features == ["w"]
    assert pd.factorize(context.people.person)[0].tolist() == frame["who"].tolist()
    folds = pd.Series(context.folds(np.arange(len(frame)), 3))
    assert folds.groupby(frame["who"]).nunique().max() == 1
    [gap] = fairaudit.explain(frame, SPEC | {"person": "who"}).gaps
    measured = fairaudit.measure(frame, SPEC | {"person": "who"}).audits[0].metrics
    assert gap.difference.low == pytest.approx(measured["statistical_parity_difference"].low)


def test_init_keeps_the_person(cli):
    applications().to_csv("data.csv", index=False)
    assert cli("init", "data.csv", "--prediction", "hired", "--person", "who").code == 0
    assert "\nperson: who\n" in Path("fairaudit.yaml").read_text()
