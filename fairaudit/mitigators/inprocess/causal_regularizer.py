"""The causal regulariser (Di Stefano and others 2020): penalise the group's direct effect."""

import numpy as np

from fairaudit.mitigators.training import FitAtStrength, Training, UnsuitedError, penalised
from fairaudit.models.arrays import Floats, divided
from fairaudit.models.estimates import cell_probabilities
from fairaudit.models.logistic import Loss
from fairaudit.spec.model import Fairness

_OVERLAP = 0.05  # A propensity under this part of its mean leaves nobody to compare with.
_LEAST_OVERLAPPING = 0.1  # With fewer comparable people, the effect is extrapolation.


def prepare(training: Training, fairness: Fairness) -> FitAtStrength:
    return penalised(training, direct_effects(training), lightest=0.3, heaviest=300)


def direct_effects(training: Training) -> Loss:
    """A penalty on the coefficients found when scores are regressed on 1, e, T and T e.

    T marks a cell against the favoured one, and e is its propensity. The coefficients of T and T e
    are the direct effect, and should be zero. A blind model cannot see T, and passes the effect
    through proxies into the coefficient of e. So that should equal its value in the same
    regression of the labels, where T has taken the direct effect out.
    """
    probabilities = cell_probabilities(training.cell_scorers, training.encoded.blind_X)
    favoured, effects = training.favoured_cell, []
    for cell in np.flatnonzero(training.compared):
        rows = np.flatnonzero(np.isin(training.cell, (int(cell), favoured)))
        treated = training.cell[rows] == cell
        propensity = divided(
            probabilities[rows, cell], probabilities[rows, cell] + probabilities[rows, favoured]
        )
        alike = _OVERLAP * treated.mean() < propensity
        alike &= _OVERLAP * (1 - treated.mean()) < 1 - propensity
        if cell != favoured and alike.mean() >= _LEAST_OVERLAPPING:
            root = np.sqrt(training.weight[rows])
            # Centred and scaled, T e is no near copy of T, whose coefficients would be noise.
            e = propensity - propensity.mean()
            terms = np.column_stack([np.ones(len(rows)), e, treated, treated * e / (e.std() or 1)])
            projection = np.linalg.pinv(terms * root[:, None], 1e-2)[1:] * root
            wanted = np.array([projection[0] @ training.label[rows], 0, 0])
            effects.append((rows, projection, wanted))
    if not effects:
        raise UnsuitedError("the features give the group away, so no people are comparable")

    def penalty(_: Floats, scores: Floats) -> tuple[float, Floats]:
        total, gradient = 0.0, np.zeros(len(scores))
        for rows, projection, wanted in effects:
            excess = projection @ scores[rows] - wanted
            total += excess @ excess
            gradient[rows] += 2 * excess @ projection
        return total, gradient * scores * (1 - scores)

    return penalty
