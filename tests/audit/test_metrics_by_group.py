"""Metrics by group. Expected values come from scikit-learn and Fairlearn."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fairlearn
from scipy.special import expit
from scipy.stats import norm
from sklearn import metrics as sklearn

import fairaudit
from tests.applicants import applicants, spec

THEIRS = {
    "balanced_accuracy": sklearn.balanced_accuracy_score,
    "precision": sklearn.precision_score,
    "recall": sklearn.recall_score,
    "f1": sklearn.f1_score,
    "accuracy": sklearn.accuracy_score,
}
NAMES = ["roc_auc", *THEIRS]
ROLES = {"protected": "sex", "label": "y", "prediction": "decided", "score": "score"}
ROLES |= {"favorable": 1}


def people(rows=3000, seed=0, noise=2.0):
    """The score says less about women. It has ties."""
    random = np.random.default_rng(seed)
    sex, y = random.choice(["F", "M"], rows), (random.random(rows) < 0.3) * 1
    score = expit(2 * y - 1 + random.normal(size=rows) * np.where(sex == "F", noise, 1)).round(3)
    return pd.DataFrame({"sex": sex, "y": y, "score": score, "decided": (score > 0.5) * 1}).assign(
        race=random.choice(list("ABC"), rows), w=random.integers(1, 4, rows)
    )


def expected(rows, weight=None):
    keys = {"sample_weight": rows[weight] if weight else None}
    figures = {name: one(rows.y, rows.decided, **keys) for name, one in THEIRS.items()}
    return {"roc_auc": sklearn.roc_auc_score(rows.y, rows.score, **keys), **figures}


def of_arrays(rows, **keys):
    arrays = {"y_true": rows.y, "y_pred": rows.decided, "y_score": rows.score}
    return fairaudit.measure(**{"sensitive_features": rows.sex} | arrays | keys)


@pytest.mark.parametrize("favorable", [0, 1])
@pytest.mark.parametrize("weight", [None, "w"])
def test_each_metric_is_scikit_learns_whichever_label_is_favorable(favorable, weight):
    rows = people()
    report = of_arrays(
        rows,
        sensitive_features=rows[["sex", "race"]],
        sample_weight=rows[weight] if weight else None,
        favorable=favorable,
        metrics=NAMES,
    )
    table = report.by_group
    for where, query in {
        ("sex", "F"): "sex == 'F'",
        ("race", "B"): "race == 'B'",
        ("sex & race", "M & C"): "sex == 'M' and race == 'C'",
    }.items():
        assert table.loc[where, NAMES].to_dict() == pytest.approx(
            expected(rows.query(query), weight)
        )
    assert report.overall.to_dict() == pytest.approx(expected(rows, weight))
    assert (table.roc_auc_low < table.roc_auc).all()
    assert len(table.columns) == 1 + 3 * len(NAMES)


def test_counts_equal_repeated_rows_and_a_persons_copies_add_nothing():
    rows = people(600).rename_axis("id").reset_index()
    copies = rows.loc[rows.index.repeat(rows.w)]
    counted, repeated = (
        fairaudit.measure(data, **ROLES, metrics=NAMES, person="none", **keys).by_group
        for data, keys in ((rows, {"count": "w"}), (copies, {}))
    )
    pd.testing.assert_frame_equal(counted, repeated)
    once, thrice = (
        fairaudit.measure(pd.concat([rows] * n), **ROLES, metrics=NAMES, person="id").by_group
        for n in (1, 3)
    )
    assert thrice.roc_auc_low.tolist() == pytest.approx(once.roc_auc_low.tolist(), abs=0.002)


@pytest.mark.parametrize("rows", [40, 400])
def test_the_intervals_cover_the_truth(rows):
    """Each of 300 groups is a draw. A score of N(1.5 y, 1) is cut at 0.75."""
    random = np.random.default_rng(1)
    y = (random.random(300 * rows) < 0.3) * 1
    score = random.normal(1.5 * y)
    table = fairaudit.measure(
        y_true=y,
        y_pred=(score > 0.75) * 1,
        y_score=score,
        sensitive_features=np.repeat([f"g{n}" for n in range(300)], rows),
        metrics=NAMES,
    ).by_group.dropna()
    recall = norm.cdf(0.75)
    truth = {"roc_auc": norm.cdf(1.5 / 2**0.5), "balanced_accuracy": recall}
    truth["f1"] = 0.6 * recall / (0.6 * recall + 1 - recall)
    for name, value in truth.items():
        covered = (table[f"{name}_low"] <= value) & (value <= table[f"{name}_high"])
        assert 0.92 <= covered.mean() <= 0.99, name


@pytest.mark.parametrize("rule", ["roc_auc_difference", "f1_ratio", "recall_difference"])
@pytest.mark.parametrize(("noise", "code"), [(1, 0), (3, 1)])
def test_each_can_be_a_rule(rule, noise, code):
    rules = {rule: 0.85 if "ratio" in rule else 0.08}
    gate = fairaudit.measure(people(8000, noise=noise), **ROLES, rules=rules).gate
    assert (gate.exit_code, {gap.rule for gap in gate.violations}) == (code, set([rule] * code))


def test_a_gap_in_auc_within_a_stratum_fails_and_compare_follows_it():
    def audit(noise):
        sites = people(2000, noise=noise).assign(site="a"), people(20_000, 1, 1).assign(site="b")
        rules = {"roc_auc_difference": 0.05}
        return fairaudit.measure(pd.concat(sites), **ROLES, strata="site", rules=rules)

    assert [gap.within for gap in audit(4).gate.violations] == ["a"]
    old, new = (of_arrays(people(noise=n), rules={"roc_auc_difference": 0.05}) for n in (1, 3))
    assert (fairaudit.compare(old, new).passed, fairaudit.compare(new, old).passed) == (False, True)


def test_the_command_shows_them_and_auc_needs_no_cutoff(cli):
    rows = people()
    rows.to_csv("data.csv", index=False)
    flags = "--protected sex --label y --favorable 1 --score score --metrics roc_auc".split()
    done = cli("measure", "data.csv", *flags)
    assert f"{expected(rows[rows.sex == 'F'])['roc_auc']:.3f}" in done.out


@pytest.mark.parametrize("seed", range(4))
def test_equalized_odds_is_fairlearns(seed):
    rows = people(900, seed)
    arrays = rows.y, rows.decided
    ours = (
        of_arrays(rows, sensitive_features=rows.race + rows.sex, favorable=seed % 2)
        .audits[0]
        .metrics
    )
    for name in ("equalized_odds_difference", "equalized_odds_ratio"):
        theirs = getattr(fairlearn, name)(*arrays, sensitive_features=rows.race + rows.sex)
        assert ours[name].low <= ours[name].value == pytest.approx(theirs)


def test_equalized_odds_fails_what_the_average_would_pass_and_mitigate_aims_at_it():
    rows = people(20_000, noise=1)
    rows.loc[(rows.sex == "F") & (rows.y == 1) & (rows.index % 6 == 0), "decided"] = 0
    names = "average_absolute_odds_difference", "equalized_odds_difference"
    assert [of_arrays(rows, rules={name: 0.1}).gate.exit_code for name in names] == [0, 1]
    keys = spec(True, methods=["guarded_threshold"], gate={"rules": {names[1]: 0.1}})
    model, new = fairaudit.mitigate(applicants(8000), keys).model, applicants(30_000, seed=1)
    gap = fairlearn.equalized_odds_difference(
        new.label, model.predict(new), sensitive_features=new.group
    )
    assert gap < 0.1


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("demographic_parity_difference", "called statistical_parity_difference."),
        ("demographic_parity_ratio", "called disparate_impact_ratio."),
        ("equal_opportunity_difference", "called true_positive_rate_difference."),
        ("average_abs_odds_difference", "called average_absolute_odds_difference."),
        ("recall_score_ratio", "called recall_ratio."),
        ("roc_auc_score", "roc_auc_difference or roc_auc_ratio."),
        ("error_rate_ratio", "Nothing here is just the same"),
        ("f1_score_group_min", "Nothing here is just the same"),
    ],
)
def test_another_librarys_name_gets_its_equal_or_none(name, said):
    with pytest.raises(fairaudit.InputError) as error:
        of_arrays(people(100), rules={name: 0.5})
    assert said in str(error.value)


def test_a_function_gets_the_users_own_labels_and_a_seeded_interval():
    rows = people(1500).replace({"y": {0: "no", 1: "bad"}, "decided": {0: "no", 1: "bad"}})

    def recall(y_true, y_pred):
        return np.mean(y_pred[y_true == "bad"] == "bad")

    def spread(y_true, y_score):
        return y_score.std()

    keys = ROLES | {"favorable": "no", "metrics": {"own": recall, "spread": spread}}
    first, second = (fairaudit.measure(rows, higher_is="unfavorable", **keys) for _ in "ab")
    women, table = rows[rows.sex == "F"], first.by_group.loc["sex", "F"]
    assert (table.own, table.spread) == pytest.approx(
        (recall(women.y, women.decided), women.score.std(ddof=0))
    )
    reach = 1.96 * (table.own * (1 - table.own) / (women.y == "bad").sum()) ** 0.5
    assert table.own_high - table.own_low == pytest.approx(2 * reach, rel=0.15)
    assert first.to_json() == second.to_json()
    assert f"{table.own:.3f}" in str(first)


def test_a_function_takes_weights_and_is_undefined_for_a_group_that_it_refuses():
    rows = people(300)
    rows.loc[:4, ["sex", "y"]] = "X", 1
    table = of_arrays(rows, sample_weight=rows.w, metrics=[sklearn.log_loss]).by_group
    men = rows[rows.sex == "M"]
    assert table.log_loss["sex", "M"] == pytest.approx(
        sklearn.log_loss(men.y, men.score, sample_weight=men.w)
    )
    assert np.isnan(table.log_loss["sex", "X"])
    with pytest.raises(fairaudit.InputError, match="sample_weight="):
        of_arrays(rows, sample_weight=rows.w, metrics={"own": lambda a, b: 0})
    with pytest.raises(fairaudit.InputError, match="name of its own"):
        of_arrays(rows, metrics=[partial(sklearn.fbeta_score, beta=b) for b in (1, 2)])


def test_probabilities_of_one_give_the_figures_of_recorded_groups():
    rows = people().assign(p_f=lambda d: (d.sex == "F") * 1.0, p_m=lambda d: 1 - d.p_f)
    keys = ROLES | {"protected": {"group": {"probabilities": {"F": "p_f", "M": "p_m"}}}}
    table = fairaudit.measure(rows.drop(columns="sex"), **keys, metrics=[*THEIRS]).by_group
    theirs = expected(rows[rows.sex == "F"])
    assert table.loc[("group", "F"), [*THEIRS]].to_dict() == pytest.approx(
        {n: theirs[n] for n in THEIRS}
    )


def test_showing_further_metrics_does_not_stop_a_comparison():
    rows = people(600)
    assert fairaudit.compare(of_arrays(rows), of_arrays(rows, metrics=["f1", "roc_auc"])).passed
