"""Linear constraints that each cell's mean equal everyone's, overall or within each label."""

import numpy as np

from fairaudit.mitigators.training import Training
from fairaudit.models.arrays import Floats, divided
from fairaudit.models.estimates import Basis
from fairaudit.spec.model import Fairness


def basis_for(fairness: Fairness) -> Basis:
    return "cell" if fairness == "independence" else "cell and label"


def contrasts(training: Training, shares: Floats) -> Floats:
    """A column for each constraint. `shares` is the mean of a basis, whose columns are the rows.

    mean((basis @ column) * h) is then the cell's mean of h minus everyone's.
    """
    size = training.cells.size
    stratum = np.arange(len(shares)) // size
    everyone = divided(stratum[:, None] == stratum, np.bincount(stratum, shares)[stratum])
    matrix = np.diag(divided(np.ones(len(shares)), shares)) - everyone
    return np.asarray(matrix[:, np.resize(training.compared, len(shares)) & (shares > 1e-9)])
