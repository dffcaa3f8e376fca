"""Distributionally robust optimisation (Hashimoto and others 2018). It never sees the groups."""

from math import sqrt

import numpy as np
from scipy.optimize import brentq

from fairaudit.mitigators.training import PENALISED_STEPS, FitAtStrength, Fitted, Training
from fairaudit.models.arrays import Floats
from fairaudit.models.logistic import row_losses
from fairaudit.spec.model import Fairness

SMALLEST_SHARE = 0.2  # The smallest group protected at full strength. Less would fit outliers.


def prepare(training: Training, fairness: Fairness) -> FitAtStrength:
    def at(strength: float) -> Fitted:
        protected = 1 - strength * (1 - SMALLEST_SHARE)

        def loss(logits: Floats, probabilities: Floats) -> tuple[float, Floats]:
            losses = row_losses(training.label, logits)
            value, weights = robust_loss(losses, training.share, protected)
            return value, weights * (probabilities - training.label)

        return Fitted(training.logistic.minimise(loss, steps=PENALISED_STEPS))

    return at


def robust_loss(losses: Floats, share: Floats, group_share: float) -> tuple[float, Floats]:
    """A bound on the mean loss of every subset of at least this share, and its slopes."""
    factor = sqrt(2 * (1 / group_share - 1) ** 2 + 1)
    spread = sqrt(share @ (losses - share @ losses) ** 2)
    if factor < 1 + 1e-9 or spread < 1e-9:
        return float(share @ losses), share

    def weights(level: float) -> Floats:
        excess = np.maximum(losses - level, 0)
        return np.asarray(factor * share * excess / sqrt(share @ excess**2))

    lowest, level = losses.min() - 2 * spread / sqrt(factor**2 - 1), losses.max() - 1e-6 * spread
    if weights(level).sum() < 1:
        level = brentq(lambda level: weights(level).sum() - 1, lowest, level, xtol=1e-9)
    return factor * sqrt(share @ np.maximum(losses - level, 0) ** 2) + level, weights(level)
