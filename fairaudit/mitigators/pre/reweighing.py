"""Reweighing (Kamiran and Calders 2012): weights that make group and label independent."""

from dataclasses import replace

import numpy as np

from fairaudit.mitigators.training import FitAtStrength, Fitted, Training, UnsuitedError
from fairaudit.spec.model import Fairness


def prepare(training: Training, fairness: Fairness) -> FitAtStrength:
    people, label = training.people, training.label
    base_rates = training.cell_means(label)
    if np.isin(base_rates[training.compared], (0, 1)).any():
        raise UnsuitedError("a group has only one label, which no weights can balance")
    compared = training.compared[training.cell]
    overall = np.average(label, weights=training.weight * compared)
    rate = np.where(compared, base_rates[training.cell], overall)
    factors = np.where(label, overall / rate, (1 - overall) / (1 - rate))

    def at(strength: float) -> Fitted:
        weight = people.weight * (1 + strength * (factors - 1))
        return training.fit_repaired(replace(people, weight=weight), label)

    return at
