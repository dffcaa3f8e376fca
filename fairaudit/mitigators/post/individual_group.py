"""Individual and group post-processing (Lohia and others 2019): correct the most biased scores."""

import numpy as np

from fairaudit.mitigators.training import FitAtStrength, Fitted, Training, UnsuitedError
from fairaudit.models.arrays import quantiles
from fairaudit.models.policies import Counterfactual
from fairaudit.spec.model import Fairness


def prepare(training: Training, fairness: Fairness) -> FitAtStrength:
    favoured, estimates = training.favoured_cell, training.estimates
    other = estimates.score_in(favoured)
    bias = other - estimates.score
    would_flip = training.cutoff.probabilities(other) > training.decisions
    eligible = [
        would_flip & (training.cell == cell) & (cell != favoured)
        for cell in range(training.cells.rest)
    ]
    if not np.any(eligible):
        raise UnsuitedError("no decision would improve if only the person's group changed")

    def at(strength: float) -> Fitted:
        """The strength is the share of those decisions that is corrected, the most biased first."""
        limits = [
            float(np.nextafter(quantiles(bias[rows], 1 - strength, training.weight[rows]), 0))
            if rows.any()
            else 1.0
            for rows in eligible
        ]
        return Fitted(policy=Counterfactual(favoured, [*limits, 1.0]))

    return at
