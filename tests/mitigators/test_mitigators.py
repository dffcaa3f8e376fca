"""Each mitigator's defining property, on three groups with sampling weights."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.stats import ks_2samp
from sklearn.linear_model import LinearRegression, LogisticRegression

from fairaudit.mitigators import fair_score_transformer
from fairaudit.mitigators.inprocess.adversarial_reweighting import play
from fairaudit.mitigators.inprocess.dro import robust_loss
from fairaudit.mitigators.inprocess.fair_mixup import path_slopes
from fairaudit.mitigators.inprocess.prejudice_remover import prejudice_index
from fairaudit.mitigators.pre.optimized_preprocessing import best_mapping
from fairaudit.mitigators.registry import MITIGATORS
from fairaudit.mitigators.training import Training, UnsuitedError
from fairaudit.models.estimates import cell_probabilities
from fairaudit.models.layout import EncodedData
from fairaudit.models.policies import transformed
from tests.applicants import SEPARATION, applicants, tuner

CELLS = range(3)


@pytest.fixture(scope="module")
def frame():
    frame = applicants(3000, "ABC")
    return frame.assign(w=np.random.default_rng(1).uniform(0.5, 2, len(frame)))


@pytest.fixture(scope="module")
def training(frame):
    return tuner(frame, weight="w").training


@pytest.fixture(scope="module")
def blind(frame):
    return tuner(frame, aware=False, weight="w").training


def family(name, training, fairness="independence"):
    return MITIGATORS[name](training, fairness)


def means(training, values, among=1):
    weights = training.people.weight * among
    return np.array([np.average(values, weights=weights * (training.cell == c)) for c in CELLS])


def data_means(training, data):
    cell = training.cells.of(data.people.groups)
    return [np.average(data.target, weights=data.people.weight * (cell == c)) for c in CELLS]


def scores(training, fitted):
    return training.decider(fitted, training.cutoff).scores(training.encoded)


def overall(training, values):
    return np.average(values, weights=training.people.weight)


def test_the_logistic_learner_is_scikit_learns(training):
    x = training.encoded.X.sparse.toarray()
    theirs = LogisticRegression(tol=1e-10, max_iter=1000).fit(x, training.label, training.weight)
    assert training.estimates.score == pytest.approx(theirs.predict_proba(x)[:, 1], abs=2e-4)


def test_data_augmentation_with_every_copy_leaves_no_gap(training):
    at = family("data_augmentation", training)
    assert data_means(training, at(1).data) == pytest.approx(
        [overall(training, training.label)] * 3
    )
    assert [len(at(strength).data.people) for strength in (0, 0.25, 1)] == [3000, 4500, 9000]


def test_data_augmentation_keeps_corrected_features_equal():
    frame = applicants(200)
    training = tuner(frame, protected={"group": {"offsets": {"b": {"Tenure": 2}}}}).training
    people = family("data_augmentation", training)(1).data.people
    is_b = people.groups[:, 0] == 1
    corrected = people.columns["tenure"] + 2 * is_b
    assert corrected[200:] == pytest.approx(corrected[:200])
    assert (is_b[200:] != is_b[:200]).all()
    assert (people.columns["skill"][200:] == frame["skill"]).all()


def test_reweighing_gives_every_group_the_overall_rate(training):
    data = family("reweighing", training)(1).data
    assert data_means(training, data) == pytest.approx([overall(training, training.label)] * 3)
    assert data.people.weight.sum() == pytest.approx(training.people.weight.sum())


def test_reweighing_needs_both_labels_in_each_group():
    frame = applicants(100)
    frame.loc[frame["group"] == "B", "label"] = 0
    with pytest.raises(UnsuitedError, match="only one label"):
        family("reweighing", tuner(frame).training)


def test_massaging_relabels_the_nearest_rows_to_within_half_a_row(training):
    data = family("massaging", training)(1).data
    sizes = np.bincount(training.cell, training.people.weight)
    gaps = np.abs(data_means(training, data) - overall(training, training.label))
    assert (gaps <= 0.5 * training.people.weight.max() / sizes).all()
    behind = (training.cell == np.argmin(means(training, training.label))) & (training.label == 0)
    score = training.estimates.score
    assert score[behind & (data.target == 1)].min() > score[behind & (data.target == 0)].max()


def test_disparate_impact_remover_aligns_distributions_and_keeps_order(training):
    at, before = family("disparate_impact_remover", training), training.people.columns["tenure"]
    assert (at(0).data.people.columns["tenure"] == before).all()
    after = at(1).data.people.columns["tenure"]
    for cell in CELLS:
        rows = training.cell == cell
        assert (np.diff(after[rows][np.argsort(before[rows])]) >= 0).all()
        assert ks_2samp(after[rows], after).statistic < 0.02
    assert max(ks_2samp(before[training.cell == c], before).statistic for c in CELLS) > 0.2


def test_optimized_preprocessing_meets_its_constraints():
    # Two bands by two labels, in two cells whose label rates are 0.7 and 0.3.
    joint = np.array([[0.10, 0.10, 0.05, 0.25], [0.25, 0.05, 0.10, 0.10]])
    cost = np.array([[0, 1, 1, 2], [1, 0, 2, 1], [1, 2, 0, 1], [2, 1, 1, 0]])
    mapping = best_mapping(joint, cost, np.array([True, True]), 0.05)
    new = np.einsum("cs,cst->ct", joint, mapping)
    assert new[:, 1::2].sum(axis=1) / 0.5 == pytest.approx([0.55, 0.45])
    assert new.sum(axis=0) == pytest.approx(joint.sum(axis=0))
    assert (mapping * cost).sum(axis=2).max() <= 1 + 1e-9
    assert best_mapping(joint, cost, np.array([True, True]), 1) == pytest.approx(
        np.tile(np.eye(4), (2, 1, 1))
    )
    with pytest.raises(UnsuitedError):
        best_mapping(joint, 100 * cost, np.array([True, True]), 0.05)


def test_optimized_preprocessing_evens_the_labels(training):
    assert np.ptp(means(training, training.label)) > 0.2
    assert np.ptp(data_means(training, family("optimized_preprocessing", training)(1).data)) < 0.04


def test_the_score_transform_has_its_worked_values():
    assert transformed(np.full(3, 0.5), np.array([0, 1, -1])) == pytest.approx(
        [0.5, 0.29289, 0.70711], abs=1e-5
    )


def test_the_score_transforms_dual_is_tight(training):
    score, share = training.estimates.score, training.weight / 3000
    members = np.eye(3)[training.cell]
    features = members / (share @ members) - 1
    multipliers, minimum = fair_score_transformer.solve_dual(score, features, share, 0.02)
    new = transformed(score, features @ multipliers)
    assert np.abs((share * new) @ features).max() == pytest.approx(0.02, abs=1e-4)
    assert minimum == pytest.approx(
        share @ (score * np.log(new) + (1 - score) * np.log(1 - new)), abs=1e-5
    )
    assert not fair_score_transformer.solve_dual(score, features, share, 1.0)[0].any()


def test_fair_score_transformer_post_equalises_mean_scores(training):
    at, score = family("fair_score_transformer_post", training), training.estimates.score
    assert scores(training, at(0)) == pytest.approx(score, abs=1e-4)
    assert np.ptp(means(training, scores(training, at(fair_score_transformer.EQUAL_MEANS)))) < 1e-4
    odds = scores(training, family("fair_score_transformer_post", training, "separation")(0.5))
    assert max(np.ptp(means(training, odds, among)) for among in (score, 1 - score)) < 1e-3


def test_fair_score_transformer_pre_equalises_the_targets(training):
    data = family("fair_score_transformer_pre", training)(fair_score_transformer.EQUAL_MEANS).data
    assert np.ptp(data_means(training, data)) < 1e-4


def test_prejudice_remover_starts_as_logistic_regression_and_sheds_information(blind):
    def information(score):
        joint = (
            np.array([np.bincount(blind.cell, blind.weight * s) for s in (score, 1 - score)]) / 3000
        )
        return (joint * np.log(joint / np.outer(joint.sum(axis=1), joint.sum(axis=0)))).sum()

    at = family("prejudice_remover", blind)
    assert scores(blind, at(0)) == pytest.approx(blind.estimates.score, abs=1e-4)
    indices = [information(scores(blind, at(strength))) for strength in (0, 0.3, 0.6, 1)]
    assert all(later < earlier / 1.5 for earlier, later in pairwise(indices))
    ours = prejudice_index(blind, blind.estimates.score)[0]
    assert ours == pytest.approx(indices[0], rel=1e-3)


@pytest.mark.parametrize("fairness", ["independence", "separation"])
def test_reductions_meet_their_constraints_in_expectation(blind, fairness):
    probabilities = scores(blind, family("reductions", blind, fairness)(1))
    strata = [1] if fairness == "independence" else [blind.label, 1 - blind.label]
    assert max(np.ptp(means(blind, probabilities, among)) for among in strata) < 1e-6
    assert overall(blind, np.where(blind.label, probabilities, 1 - probabilities)) > 0.66


def test_meta_fair_brings_implied_predictive_values_together(training):
    def spreads(favorable):
        score = training.estimates.score
        return [np.ptp(means(training, score, among)) for among in (favorable, ~favorable)]

    before = spreads(training.estimates.score >= 0.5)
    after = spreads(scores(training, family("meta_fair", training, "sufficiency")(0.4)) >= 0.5)
    assert max(before) > 0.06
    assert all(new <= 0.6 * old + 0.02 for old, new in zip(before, after, strict=True))
    assert sum(after) < 0.8 * sum(before)


def test_fair_mixups_path_slope_integrates_to_the_gap():
    start, end = np.random.default_rng(0).normal([[[0]], [[1]]], 2, (2, 1, 50))
    stops = (np.arange(400)[:, None, None] + 0.5) / 400
    slopes, at_start, _ = path_slopes(start, end, stops)
    assert slopes.mean() == pytest.approx(
        (1 / (1 + np.exp(-end)) - 1 / (1 + np.exp(-start))).mean(), abs=1e-5
    )
    numeric = approx_fprime(start[0], lambda logits: path_slopes(logits[None], end, stops)[0][7, 0])
    assert at_start[7, 0] / 50 == pytest.approx(numeric, abs=1e-6)


def test_fair_mixup_closes_the_gap(blind):
    gaps = [np.ptp(means(blind, scores(blind, family("fair_mixup", blind)(s)))) for s in (0, 1)]
    assert gaps[1] < 0.02 < 0.15 < gaps[0]


def test_causal_regularizer_removes_the_direct_effect():
    training = tuner(applicants(3000)).training
    propensity = cell_probabilities(training.cell_scorers, training.encoded.blind_X)[
        :, 1 - training.favoured_cell
    ]
    treated = training.cell != training.favoured_cell
    terms = np.column_stack([propensity, treated, treated * propensity])
    at = family("causal_regularizer", training)
    fits = [
        LinearRegression().fit(terms, scores(training, at(strength))) for strength in (0, 0.4, 1)
    ]
    sizes = [np.sum(fit.coef_[1:] ** 2) for fit in fits]
    assert sizes[2] < sizes[1] < sizes[0] / 2
    assert sizes[2] < sizes[0] / 100


def test_dro_bounds_the_loss_of_every_large_subset():
    losses, share = np.sort(np.random.default_rng(0).exponential(size=200)), np.full(200, 1 / 200)
    for size in (40, 100, 200):
        assert losses[-size:].mean() <= robust_loss(losses, share, size / 200)[0] + 1e-12
    value, weights = robust_loss(losses, share, 0.5)
    levels = np.linspace(-2, 6, 8001)[:, None]
    by_search = np.sqrt(3 * (np.maximum(losses - levels, 0) ** 2).mean(axis=1)) + levels[:, 0]
    assert (value, weights @ losses) == pytest.approx((by_search.min(), value), abs=1e-5)


def test_dro_lowers_the_worst_losses(blind):
    def worst_fifth(strength):
        score = scores(blind, family("dro", blind)(strength))
        return np.sort(-np.log(np.where(blind.label, score, 1 - score)))[-600:].mean()

    assert worst_fifth(1) < worst_fifth(0.3) < worst_fifth(0)


def test_adversarial_weights_start_at_one_average_two_and_seek_loss(blind):
    score = blind.estimates.score
    scorer, factors = play(blind, 0.0)
    assert factors == pytest.approx(2)
    assert scorer.predict_proba(blind.encoded.X) == pytest.approx(score, abs=1e-4)
    _, factors = play(blind, 0.3)
    losses = -np.log(np.where(blind.label, score, 1 - score))
    assert factors.min() >= 1
    assert overall(blind, factors) == pytest.approx(2)
    assert overall(blind, factors * losses) > 2.01 * overall(blind, losses)


@pytest.mark.parametrize("fairness", ["independence", "separation"])
def test_equalized_odds_gives_equal_expected_rates(training, fairness):
    probabilities = scores(training, family("equalized_odds", training, fairness)(1))
    strata = [1] if fairness == "independence" else [training.label, 1 - training.label]
    assert max(np.ptp(means(training, probabilities, among)) for among in strata) < 1e-6
    assert overall(training, np.where(training.label, probabilities, 1 - probabilities)) > 0.7


def test_calibrated_equalized_odds_gives_equal_costs_and_keeps_calibration():
    training = tuner(applicants(20_000, "ABC", gap=0.4), **SEPARATION).training
    new = scores(training, family("calibrated_equalized_odds", training, "separation")(1))
    assert np.ptp(means(training, 1 - training.estimates.score, training.label)) > 0.04
    assert np.ptp(means(training, 1 - new, training.label)) < 0.006
    for part in np.array_split(np.argsort(new, kind="stable"), 5):
        assert training.label[part].mean() == pytest.approx(new[part].mean(), abs=0.02)


@pytest.mark.parametrize("groups", ["AB", "ABC"])
def test_reject_option_changes_only_the_band_and_narrows_steadily(groups):
    training = tuner(applicants(3000, groups)).training
    at, score, gaps = family("reject_option", training), training.estimates.score, []
    for strength in np.linspace(0, 0.95, 6):
        fitted = at(strength)
        favorable = scores(training, fitted) >= 0.5
        outside = np.abs(score - 0.5) > np.abs(fitted.policy.amounts)[training.cell]
        assert (favorable == (score >= 0.5))[outside].all()
        gaps.append(
            np.ptp([favorable[training.cell == cell].mean() for cell in range(len(groups))])
        )
    assert gaps == sorted(gaps, reverse=True)
    assert gaps[-1] < 0.03


def test_individual_group_gives_changed_rows_their_counterfactual(training):
    at, score, favoured = (
        family("individual_group", training),
        training.estimates.score,
        training.favoured_cell,
    )
    moved = replace(training.people, groups=np.zeros((3000, 1), int))
    counterfactual = training.scorer.predict_proba(EncodedData(moved, training.settings.layout).X)
    half, whole = (scores(training, at(strength)) for strength in (0.5, 1))
    assert training.cells.keys[favoured] == [0]
    assert (whole == score)[training.cell == favoured].all()
    assert (half == counterfactual)[half != score].all()
    assert ((whole >= 0.5) == (counterfactual >= 0.5)).all()
    assert (score >= 0.5).sum() < (half >= 0.5).sum() < (whole >= 0.5).sum()


def test_guarded_threshold_is_the_best_pair_of_thresholds_at_its_ratio():
    tuning = tuner(applicants(4000))
    training = Training(
        tuning.people, tuning.training.settings, tuning.estimates, tuning.constraints
    )
    score, behind = tuning.estimates.score, tuning.people.groups[:, 0] == 1
    favorable = family("guarded_threshold", training)(0.8).policy.scores(tuning.estimates) >= 0.5
    reached = favorable[behind].mean() / favorable[~behind].mean()
    # z = 1.645 sqrt(1 + 4000 / 1000), on the standard error of the log ratio.
    error = np.sqrt(
        sum((1 - favorable[rows].mean()) / favorable[rows].sum() for rows in (behind, ~behind))
    )
    assert 0 < np.log(reached / 0.8) - 3.678 * error < 0.03
    gains = [np.cumsum(np.sort(score[rows] - 0.5)[::-1]) for rows in (behind, ~behind)]
    rates = [np.arange(1, len(gain) + 1) / len(gain) for gain in gains]
    best = np.add.outer(*gains)[np.divide.outer(*rates) >= reached].max()
    assert (score - 0.5) @ favorable > best - 0.0005 * 4000
