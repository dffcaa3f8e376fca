"""Random tables, measured by fairaudit and by independent libraries."""

import numpy as np
import pandas as pd
import pytest
from aif360.datasets import BinaryLabelDataset
from aif360.metrics import ClassificationMetric
from fairlearn import metrics as fairlearn
from scipy import stats
from sklearn.calibration import calibration_curve
from sklearn.metrics import mutual_info_score
from statsmodels.stats import proportion

import fairaudit
from fairaudit.estimate.intervals import Proportion, koopman
from fairaudit.estimate.significance import fisher_exact

SPEC = {
    "protected": {"group": {"privileged": [0]}},
    "label": {"column": "label", "favorable": [1]},
    "prediction": {"column": "decision", "favorable": [1]},
}
SEEDS = range(8)


def close(expected):
    return pytest.approx(expected, abs=1e-9, rel=1e-9)


def random_table(seed, groups=2):
    random = np.random.default_rng(seed)
    rows = int(random.choice([200, 600, 5000]))
    group = random.integers(groups, size=rows)
    label = (random.random(rows) < random.uniform(0.3, 0.7, groups)[group]).astype(int)
    chance = random.uniform(0.25, 0.75, (groups, 2))[group, label]
    return pd.DataFrame(
        {
            "group": group,
            "label": label,
            "decision": (random.random(rows) < chance).astype(int),
            "w": random.uniform(0.2, 3, rows),
            "score": random.random(rows),
        }
    )


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("seed", SEEDS)
def test_fairlearn_rates(seed, weighted):
    table = random_table(seed, groups=4)
    audit = fairaudit.measure(table, SPEC | {"weight": "w" if weighted else None}).audit("group")
    names = ["selection_rate", "true_positive_rate", "false_positive_rate", "false_negative_rate"]
    theirs = fairlearn.MetricFrame(
        metrics={name: getattr(fairlearn, name) for name in [*names, "true_negative_rate"]},
        y_true=table.label,
        y_pred=table.decision,
        sensitive_features=table.group,
        sample_params={
            n: {"sample_weight": table.w} for n in [*names, "true_negative_rate"] if weighted
        },
    )
    for group in audit.groups:
        for name, expected in theirs.by_group.loc[int(group.name)].items():
            assert group.rates[name].value == close(expected)
    assert min(g.impact_ratio for g in audit.groups) == close(theirs.ratio()["selection_rate"])


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("seed", SEEDS)
def test_aif360_metrics(seed, weighted):
    table = random_table(seed, groups=2 + seed % 2)
    truth = BinaryLabelDataset(
        df=table,
        label_names=["label"],
        protected_attribute_names=["group"],
        instance_weights_name="w" if weighted else None,
    )
    decided = truth.copy()
    decided.labels = table[["decision"]].to_numpy(float)
    theirs = ClassificationMetric(truth, decided, [{"group": 1}, {"group": 2}], [{"group": 0}])
    expected = {
        "statistical_parity_difference": theirs.statistical_parity_difference(),
        "disparate_impact_ratio": theirs.disparate_impact(),
        "average_odds_difference": theirs.average_odds_difference(),
        "average_absolute_odds_difference": theirs.average_abs_odds_difference(),
        "average_predictive_value_difference": theirs.average_predictive_value_difference(),
        "true_positive_rate_difference": theirs.true_positive_rate_difference(),
    }
    for rate in ("false_positive", "false_negative", "false_omission", "false_discovery"):
        for name in (f"{rate}_rate_difference", f"{rate}_rate_ratio"):
            expected[name] = getattr(theirs, name)()
    if not weighted:  # AIF360's entropy indices ignore weights.
        expected["theil_index"] = theirs.theil_index()
        expected["between_group_theil_index"] = theirs.between_all_groups_theil_index()
    ours = fairaudit.measure(table, SPEC | {"weight": "w" if weighted else None}).audit("group")
    assert {name: ours.metrics[name].value for name in expected} == close(expected)


@pytest.mark.parametrize("seed", SEEDS)
def test_statsmodels_intervals_and_tests(seed):
    table = random_table(seed)
    report = fairaudit.measure(table, SPEC)
    for outcome, column in (("prediction", "decision"), ("label", "label")):
        audit = report.audit("group", outcome)
        (k0, n0), (k1, n1) = table.groupby("group")[column].agg(["sum", "size"]).to_numpy()
        rate = audit.group("1").rates["selection_rate"]
        assert (rate.low, rate.high) == close(
            proportion.proportion_confint(k1, n1, method="wilson")
        )
        gap = audit.metrics["statistical_parity_difference"]
        assert (gap.low, gap.high) == close(
            proportion.confint_proportions_2indep(k1, n1, k0, n0, method="newcomb")
        )
        cells = [[k1, n1 - k1], [k0, n0 - k0]]
        if stats.contingency.expected_freq(cells).min() >= 100:
            assert gap.p_value == close(proportion.proportions_ztest([k1, k0], [n1, n0])[1])
        else:
            assert gap.p_value == close(stats.fisher_exact(cells).pvalue)
        assert audit.metrics["mutual_information"].value == close(
            mutual_info_score(table.group, table[column])
        )


@pytest.mark.parametrize(
    "counts",
    [(36, 40, 16, 80), (0, 20, 5, 20), (20, 20, 5, 20), (5, 20, 20, 20), (1, 2, 50, 100),
     (1, 10**6, 3, 10**6), (4 * 10**6, 10**7, 5 * 10**6, 10**7), (1, 1, 1, 30)],
)  # fmt: skip
def test_ratio_limits_are_where_the_statsmodels_score_test_turns(counts):
    k1, n1, k0, n0 = counts
    low, high = koopman(Proportion(k1 / n1, n1), Proportion(k0 / n0, n0))
    assert low <= (k1 / n1) / (k0 / n0) < high
    for limit in filter(None, (low, high)):
        test = proportion.score_test_proportions_2indep(
            k1, n1, k0, n0, value=limit, compare="ratio", correction=False
        )
        assert test.pvalue == close(0.05)


def test_ratio_limits_when_everyone_is_selected():
    """By hand: the limits are n1 / (n1 + z^2) and (n0 + z^2) / n0."""
    z2 = stats.norm.ppf(0.975) ** 2
    limits = koopman(Proportion(1, 10), Proportion(1, 25))
    assert limits == close((10 / (10 + z2), (25 + z2) / 25))


def test_fisher_against_scipy():
    random = np.random.default_rng(0)
    for _ in range(400):
        n1, n0 = (int(random.choice([1, 2, 9, 10, 25, 300, 2000])) for _ in range(2))
        k1, k0 = int(random.integers(n1 + 1)), int(random.integers(n0 + 1))
        expected = stats.fisher_exact([[k1, n1 - k1], [k0, n0 - k0]]).pvalue
        assert fisher_exact(k1, n1, k0, n0) == pytest.approx(expected, rel=1e-9, abs=1e-290)


@pytest.mark.parametrize("seed", SEEDS[:3])
def test_scikit_learn_calibration(seed):
    table = random_table(seed)
    audit = fairaudit.measure(table, SPEC | {"score": {"column": "score"}}).audit("group")
    for name, rows in table.groupby("group"):
        observed, promised = calibration_curve(
            rows.label, rows.score, n_bins=10, strategy="uniform"
        )
        ours = audit.group(str(name)).calibration
        assert [part.favorable_rate.value for part in ours.bins] == close(list(observed))
        assert [part.mean_score for part in ours.bins] == close(list(promised))
        sizes = np.histogram(rows.score, 10, (0, 1))[0]
        error = np.average(abs(observed - promised), weights=sizes[sizes > 0])
        assert ours.expected_calibration_error.value == close(error)
