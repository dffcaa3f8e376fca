"""`mitigate` and `explain`, for groups that are known only as probabilities."""

import numpy as np
import pytest

import fairaudit
from benchmarks.probabilistic_groups import SPEC, applicants
from fairaudit.infer.resolve import read_roles
from fairaudit.job import open_job
from fairaudit.models.loading import load_dataset

TRAINING = {
    "protected": {"race": {"probabilities": {"White": "p_white", "Black": "p_black"}}},
    "label": {"column": "repaid", "favorable": [1]},
    "mitigate": {"methods": ["guarded_fit", "reweighing"], "repeats": 1},
}


def borrowers(rows, seed):
    """Black applicants have less equity, which alone makes the gap."""
    people, random = applicants(rows, 1, seed), np.random.default_rng(seed + 1000)
    people["credit"] = random.normal(size=rows)
    people["equity"] = random.normal(size=rows) - 1.5 * (people.true_race == "Black")
    ability = 1.5 * people.credit + 0.7 * people.equity
    people["approved"] = 1 * (ability > -0.4)
    people["repaid"] = 1 * (ability + random.logistic(size=rows) > -0.4)
    return people.assign(zip=(people.p_black * 9).round() + 60601, bisg_black=people.p_black)


def true_ratio(people, decisions):
    rates = decisions.groupby(people.true_race).mean()
    return rates["Black"] / rates["White"]


def test_the_model_is_fair_by_true_race_and_never_reads_the_probabilities():
    people, later = borrowers(8000, seed=1), borrowers(40_000, seed=2)
    result = fairaudit.mitigate(people.drop(columns=["true_race", "approved"]), TRAINING, out="out")
    assert result.gate.passed
    assert sorted(result.model.columns) == ["credit", "equity"]
    decided = later.assign(new=result.model.predict(later[["credit", "equity"]]))
    assert true_ratio(later, later.approved) < 0.65
    assert true_ratio(later, decided.new) > 0.8
    assert result.feature_shifts[0].feature == "equity"


def test_rows_in_memory_are_counted_as_the_scan_counts_them():
    people = borrowers(600, seed=3).assign(
        who=lambda own: own.index // 3, w=lambda own: 1 + own.zip % 4
    )
    with open_job(people, SPEC | {"person": "who", "weight": "w"}) as job:
        roles = read_roles(job.source, job.spec)
        scanned, loaded = roles.count_table(), load_dataset(roles, []).people
    counted = loaded.count_table(loaded.prediction == 1)
    for key, tally in scanned.cells.items():
        for name, sums in tally.terms.items():
            np.testing.assert_allclose(counted.cells[key].terms[name], sums)
        for other, product in scanned.cells.units["person"][key].items():
            np.testing.assert_allclose(counted.cells.units["person"][key][other], product)


def test_no_model_may_decide_on_estimated_race():
    people = borrowers(300, seed=1)
    for keys, message in (
        ({"mitigate": {"protected_in_deployment": True}}, "must never decide about a person"),
        ({"features": {"include": ["credit", "p_black"]}}, "are no features"),
    ):
        with pytest.raises(fairaudit.InputError, match=message):
            fairaudit.mitigate(people, TRAINING | keys)


@pytest.mark.parametrize("recorded", [{}, {"sex": {}}])
def test_explain_finds_the_feature_that_carries_the_gap(recorded):
    people = borrowers(3000, seed=4).drop(columns=["true_race", "repaid"])
    people["sex"] = np.where(people.index % 2, "F", "M")
    found = fairaudit.explain(people, SPEC | {"protected": SPEC["protected"] | recorded})
    assert [gap.attribute for gap in found.gaps] == ["race", *recorded]
    assert found.findings[0].text.startswith("'equity' carries")
    assert found.findings[0].size == pytest.approx(-found.gaps[0].difference.value, rel=0.3)
    assert not any("p_" in proxy.feature for proxy in found.proxies)
