"""Reject option (Kamiran and others 2012): near the threshold, decide for the group behind."""

import numpy as np
from scipy.optimize import bisect

from fairaudit.mitigators.training import FitAtStrength, Fitted, Training
from fairaudit.models.arrays import Floats, divided, quantiles
from fairaudit.models.policies import Shifted
from fairaudit.spec.model import Fairness

_PAST_PARITY = 1.02  # So that full strength takes in the people on the margin's edge.


def prepare(training: Training, fairness: Fairness) -> FitAtStrength:
    distance = training.estimates.score - training.cutoff.threshold
    among = _both_labels_alike(training) if fairness == "separation" else np.ones(len(distance))
    rates, compared = training.cell_means(training.decisions, among), training.compared
    pooled = np.average(training.decisions, weights=training.weight * among)
    margins = np.zeros(training.cells.size)
    if compared.sum() == 2:
        sides = np.where(rates > rates[compared].mean(), -1, 1) * compared

        def gap(margin: float) -> float:
            favorable = distance + margin * sides[training.cell] > 0
            return float(sides @ training.cell_means(favorable, among))

        if gap(0) < 0 < gap(1.01):
            margins = sides * bisect(gap, 0, 1.01, xtol=1e-4)
    else:
        for cell in np.flatnonzero(compared):
            weight = training.weight * among * (training.cell == cell)
            margins[cell] = -quantiles(distance, 1 - pooled, weight) if weight.any() else 0
    return lambda strength: Fitted(
        policy=Shifted("cell", (strength * _PAST_PARITY * margins).tolist())
    )


def _both_labels_alike(training: Training) -> Floats:
    """Row weights under which a cell's selection rate is the mean of its TPR and FPR.

    One margin moves both rates the same way, so it cannot always close both gaps. Where their mean
    is zero, the larger of the two is as small as a margin can make it.
    """
    base_rate = training.cell_means(training.label, training.has_label)[training.cell]
    return divided(training.has_label, np.where(training.label, base_rate, 1 - base_rate))
