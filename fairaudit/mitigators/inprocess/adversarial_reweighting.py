"""Adversarially reweighted learning (Lahoti and others 2020). It never sees the groups."""

import numpy as np

from fairaudit.mitigators.training import FitAtStrength, Fitted, Training
from fairaudit.models.arrays import Floats, log_loss, sigmoid
from fairaudit.models.scorers import Scorer
from fairaudit.spec.model import Fairness

_ROUNDS = 6  # Each is a full refit, so they are few.
_LONGEST_STEP = 0.5  # Standard deviations of the logits: mild enough not to chase outliers.


def prepare(training: Training, fairness: Fairness) -> FitAtStrength:
    return lambda strength: Fitted(play(training, strength * _LONGEST_STEP)[0])


def play(training: Training, step: float) -> tuple[Scorer, Floats]:
    """Train the learner and the adversary in turns. Returns the learner and the row weights."""
    X, share = training.encoded.X, training.share
    adversary_X = X.with_category(training.people.label, 2).sparse
    scorer, logits = training.scorer, np.zeros(len(share))
    for _ in range(_ROUNDS):
        losses, adversary = log_loss(training.label, scorer.predict_proba(X)), sigmoid(logits)
        above_mean = losses - np.average(losses, weights=share * adversary)
        ascent = adversary_X @ (adversary_X.T @ (share * adversary * (1 - adversary) * above_mean))
        logits += step * ascent / (ascent.std() or 1)
        factors = 1 + sigmoid(logits) / (share @ sigmoid(logits))
        scorer = training.fit(training.label, training.weight * factors)
    return scorer, factors
