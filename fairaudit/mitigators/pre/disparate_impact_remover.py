"""The disparate impact remover (Feldman and others 2015): align each number's distributions."""

import numpy as np

from fairaudit.mitigators.training import FitAtStrength, Fitted, Training, UnsuitedError
from fairaudit.models.features.quantile_map import quantile_maps
from fairaudit.models.repairs import QuantileRepair
from fairaudit.spec.model import Fairness


def prepare(training: Training, fairness: Fairness) -> FitAtStrength:
    maps = quantile_maps(training.people, training.features, training.cell, training.cells.size)
    maps = [mapping for mapping in maps if any(mapping.knots)]
    if not maps:
        raise UnsuitedError("it repairs numeric features, and there are none")
    shared = [np.median([k for k in mapping.knots if k], axis=0).tolist() for mapping in maps]

    def at(strength: float) -> Fitted:
        repair = QuantileRepair(maps, shared, strength, snaps=strength > 0)
        return training.fit_repaired(repair.repaired(training.encoded), training.label, repair)

    return at
