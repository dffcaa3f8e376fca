"""The prejudice remover (Kamishima and others 2012): penalise what scores tell of the group."""

import numpy as np

from fairaudit.mitigators.inprocess.penalties import penalised
from fairaudit.mitigators.training import FitAtStrength, Training
from fairaudit.models.arrays import Floats, log_loss, logit
from fairaudit.spec.model import Fairness


def prepare(training: Training, fairness: Fairness) -> FitAtStrength:
    return penalised(
        training, lambda _, probabilities: prejudice_index(training, probabilities), 0.1, 300
    )


def prejudice_index(training: Training, probabilities: Floats) -> tuple[float, Floats]:
    """The mutual information of cell and a decision drawn at these chances, and its slopes."""
    shares = training.cell_shares * training.compared
    means = training.cell_means(probabilities)
    overall = np.asarray(shares @ means / shares.sum())
    index = shares @ (log_loss(means, overall) - log_loss(means, means))
    pulls = (logit(means) - logit(overall)) * training.compared
    return index, pulls[training.cell] * probabilities * (
        1 - probabilities
    ) * training.weight / len(probabilities)
