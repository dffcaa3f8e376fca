"""Massaging (Kamiran and Calders 2012): relabel the rows nearest the boundary."""

import numpy as np

from fairaudit.mitigators.training import FitAtStrength, Fitted, Training
from fairaudit.spec.model import Fairness


def prepare(training: Training, fairness: Fairness) -> FitAtStrength:
    label, weight, score = training.label, training.weight, training.estimates.score
    overall = np.average(label, weights=weight * training.compared[training.cell])
    # The strength at which each row is relabelled.
    flips_at = np.full(len(label), np.inf)
    for cell in np.flatnonzero(training.compared):
        members = training.cell == cell
        lacking = weight[members] @ (overall - label[members])
        if lacking:
            rows = np.flatnonzero(members & (label == (lacking < 0)))
            rows = rows[np.argsort(-np.sign(lacking) * score[rows], kind="stable")]
            flips_at[rows] = (np.cumsum(weight[rows]) - weight[rows] / 2) / abs(lacking)

    def at(strength: float) -> Fitted:
        target = np.where(flips_at <= strength, 1 - label, label)
        return training.fit_repaired(training.people, target)

    return at
