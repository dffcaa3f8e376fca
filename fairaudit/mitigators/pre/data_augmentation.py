"""Data augmentation (Sharma and others 2020): add each person as a member of the other groups."""

import numpy as np
from scipy.cluster.vq import kmeans

from fairaudit.mitigators.training import FitAtStrength, Fitted, Training
from fairaudit.models.arrays import Floats, at_most
from fairaudit.models.features.correction import MOST_COPIES
from fairaudit.models.layout import EncodedData
from fairaudit.spec.model import Fairness

_CLUSTERS = 5  # They only rank the copies by realism, so a rough outline will do.
_CLUSTERED_ROWS = 1000  # Enough rows to find that many centres.


def prepare(training: Training, fairness: Fairness) -> FitAtStrength:
    layout = training.settings.layout
    copies = EncodedData(training.correction.copies(training.people, layout.seed), layout)
    most_realistic = np.argsort(_distances(training, copies), kind="stable")

    sampled = training.cells.rest - 1 > MOST_COPIES
    limit = f"copied each person into {MOST_COPIES} of the other groups" if sampled else ""

    def at(strength: float) -> Fitted:
        added = most_realistic[: round(strength * len(most_realistic))]
        people = training.people.joined(copies.people.take(np.sort(added)))
        return training.fit_repaired(people, people.label * 1.0)._replace(limit=limit)

    return at


def _distances(training: Training, copies: EncodedData) -> Floats:
    """Each copy's squared distance to the nearest cluster of real rows of its cell and label."""
    distances = np.full(len(copies.people), np.inf)
    for cell in np.flatnonzero(training.compared):
        for label in (0, 1):
            real = np.flatnonzero((training.cell == cell) & (training.label == label))
            rows = (copies.cell == cell) & (copies.people.label == label)
            if len(real) and rows.any():
                real = real[at_most(_CLUSTERED_ROWS, len(real))]
                centres = training.encoded.blind_X.sparse[real].toarray()
                if len(real) > _CLUSTERS:
                    seeds = centres[at_most(_CLUSTERS, len(real))]
                    centres, _ = kmeans(centres, seeds, thresh=1e-2)
                X = copies.blind_X.take(rows)
                apart = (centres**2).sum(axis=1) - 2 * X.sparse @ centres.T
                distances[rows] = apart.min(axis=1) + (X.values**2).sum(axis=1)
    return distances
