"""Where AIF360 or Fairlearn implements the same method, the results agree."""

import numpy as np
import pytest
from aif360.algorithms.postprocessing import (
    CalibratedEqOddsPostprocessing,
    EqOddsPostprocessing,
    RejectOptionClassification,
)
from aif360.algorithms.preprocessing import Reweighing
from aif360.datasets import BinaryLabelDataset
from fairlearn.postprocessing import ThresholdOptimizer
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from sklearn.linear_model import LogisticRegression

from fairaudit.mitigators.registry import MITIGATORS
from tests.applicants import applicants, tuner

SIDES = {"unprivileged_groups": [{"ahead": 0}], "privileged_groups": [{"ahead": 1}]}


@pytest.fixture(scope="module")
def frame():
    return applicants(4000, gap=0.6)


def dataset(frame, labels=None, scores=None):
    table = frame[["label"]].assign(ahead=(frame["group"] == "A") * 1)
    data = BinaryLabelDataset(df=table, label_names=["label"], protected_attribute_names=["ahead"])
    if labels is not None:
        data.labels = np.asarray(labels, float).reshape(-1, 1)
    if scores is not None:
        data.scores = scores.reshape(-1, 1)
    return data


def fitted(name, training, fairness="independence", strength=1):
    return MITIGATORS[name](training, fairness)(strength)


def scores(training, fit):
    return training.decider(fit, training.cutoff).scores(training.encoded)


def accuracy(frame, probabilities):
    return np.where(frame["label"], probabilities, 1 - probabilities).mean()


def test_reweighing(frame):
    theirs = Reweighing(**SIDES).fit_transform(dataset(frame)).instance_weights
    assert fitted("reweighing", tuner(frame).training).data.people.weight == pytest.approx(theirs)


def test_equalized_odds_on_decisions(frame):
    hired = (frame["skill"] + frame["tenure"] > 0) * 1
    decision = {"column": "hired", "favorable": [1]}
    training = tuner(frame.assign(hired=hired), prediction=decision, intervene=["post"]).training
    ours = scores(training, fitted("equalized_odds", training, "separation"))
    peer = EqOddsPostprocessing(**SIDES).fit(dataset(frame), dataset(frame, hired))
    keep_a, promote_a, keep_b, promote_b = peer.model_params.x
    theirs = np.where(
        frame["group"] == "A",
        np.where(hired, keep_a, promote_a),
        np.where(hired, keep_b, promote_b),
    )
    assert ours == pytest.approx(theirs, abs=1e-6)


@pytest.mark.parametrize(
    ("fairness", "constraints"),
    [("independence", "demographic_parity"), ("separation", "equalized_odds")],
)
def test_equalized_odds_on_scores(frame, fairness, constraints):
    training = tuner(frame).training
    x = training.encoded.X.sparse.toarray()
    peer = ThresholdOptimizer(estimator=LogisticRegression(), constraints=constraints)
    peer.fit(x, frame["label"], sensitive_features=frame["group"])
    theirs = peer._pmf_predict(x, sensitive_features=frame["group"])[:, 1]
    ours = scores(training, fitted("equalized_odds", training, fairness))
    # Fairlearn picks thresholds by their errors on these very rows, which flatters it a little.
    assert accuracy(frame, ours) == pytest.approx(accuracy(frame, theirs), abs=0.007)


def test_calibrated_equalized_odds(frame):
    training = tuner(frame).training
    score = training.estimates.score
    peer = CalibratedEqOddsPostprocessing(**SIDES, cost_constraint="fnr")
    peer.fit(dataset(frame), dataset(frame, score > 0.5, score))
    ours = fitted("calibrated_equalized_odds", training, "separation").policy.shares
    by_group = [ours[training.cells.keys.index([group])] for group in (0, 1)]
    assert by_group == pytest.approx([peer.priv_mix_rate, peer.unpriv_mix_rate], abs=1e-9)
    assert max(by_group) > 0.1


def test_reject_option(frame):
    training = tuner(frame).training
    ours = fitted("reject_option", training, strength=0.7)
    peer = RejectOptionClassification(**SIDES)
    peer.classification_threshold, peer.ROC_margin = 0.5, max(ours.policy.amounts)
    theirs = peer.predict(dataset(frame, scores=training.estimates.score)).labels.ravel()
    assert ((scores(training, ours) >= 0.5) == theirs).all()
    assert (theirs != training.decisions).sum() > 100


def test_reductions(frame):
    training = tuner(frame, aware=False).training
    x = training.encoded.X.sparse.toarray()
    peer = ExponentiatedGradient(LogisticRegression(), DemographicParity(difference_bound=1e-6))
    theirs = peer.fit(x, frame["label"], sensitive_features=frame["group"])._pmf_predict(x)[:, 1]
    ours = scores(training, fitted("reductions", training))
    assert accuracy(frame, ours) == pytest.approx(accuracy(frame, theirs), abs=0.004)
    assert np.abs(ours - theirs).mean() < 0.05
