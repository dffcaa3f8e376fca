"""The prejudice remover (Kamishima and others 2012): penalise what scores tell of the group."""

import numpy as np

from fairaudit.mitigators.training import FitAtStrength, Training, penalised
from fairaudit.models.arrays import Floats, log_loss, logit
from fairaudit.spec.model import Fairness


def prepare(training: Training, fairness: Fairness) -> FitAtStrength:
    def penalty(_: Floats, probabilities: Floats) -> tuple[float, Floats]:
        return prejudice_index(training, probabilities)

    return penalised(training, penalty, lightest=0.1, heaviest=300)


def prejudice_index(training: Training, probabilities: Floats) -> tuple[float, Floats]:
    """The mutual information of cell and a decision at these probabilities, and its gradient."""
    shares = training.cell_shares * training.compared
    means = training.cell_means(probabilities)
    overall = np.asarray(shares @ means / shares.sum())
    index = shares @ (log_loss(means, overall) - log_loss(means, means))
    by_cell = (logit(means) - logit(overall)) * training.compared
    gradient = by_cell[training.cell] * probabilities * (1 - probabilities)
    return index, gradient * training.weight / len(probabilities)
