"""Retrains without the features that add most to the gap for what they add to accuracy.

Retraining the learner without each feature in turn would take hundreds of fits. A least-squares
model stands in for it while the features are ranked, since its refits need no pass over the data.
"""

from functools import cache
from math import ceil

import numpy as np

from fairaudit.mitigators.training import FitAtStrength, Fitted, Training, UnsuitedError
from fairaudit.models.arrays import Bools, Floats, at_most, divided, quantiles
from fairaudit.spec.model import Fairness

_MOST_DROPPED = 4  # A model that lacks more is hardly the user's model any longer.
_RANKING_ROWS = 5000  # Enough to rank by; the tuner judges the result on all rows.
_RIDGE = 1.0  # In rows. It only keeps one-hot columns, which sum to 1, from being singular.
# The accuracy that closing a gap of one point is worth, in points. At lower prices the features
# that go first are those that the model never needed.
_PRICE_OF_GAP = 0.5


def prepare(training: Training, fairness: Fairness) -> FitAtStrength:
    order = drop_order(training, fairness)
    if not order:
        raise UnsuitedError("there is only one feature")

    @cache
    def without(count: int) -> Fitted:
        dropped = tuple(order[:count])
        fewer = Training(training.people, training.settings.without(dropped))
        return Fitted(fewer.scorer, dropped=dropped)

    return lambda strength: without(max(ceil(strength * len(order)), 1))


def drop_order(training: Training, fairness: Fairness) -> list[str]:
    """Choose the features to drop greedily, each time the one whose loss costs least."""
    stand_in = _LeastSquares(training, fairness)
    kept, order = list(range(len(training.features))), []
    for _ in range(min(_MOST_DROPPED, len(kept) - 1)):
        scores = stand_in.scores_without_each(kept)
        order.append(kept.pop(int(np.argmin([stand_in.cost(score) for score in scores]))))
    return [training.features[index] for index in order]


class _LeastSquares:
    """A linear model of the label, which selects as many people as the baseline."""

    def __init__(self, training: Training, fairness: Fairness) -> None:
        rows = at_most(_RANKING_ROWS, len(training.people))
        X = training.encoded.X.take(rows)
        self._feature = np.repeat(np.arange(len(X.widths)), X.widths)  # Of each column.
        self._features = len(training.features)  # Any others are the protected attributes.
        self._weight, self._label = training.weight[rows], training.label[rows]
        self._cell, self._compared = training.cell[rows], training.compared
        self._fairness = fairness
        self._rate = training.settings.capacity or float(training.share @ training.label)
        matrix = X.sparse.toarray()
        self._matrix = matrix - np.average(matrix, axis=0, weights=self._weight)
        weighted = self._matrix.T * self._weight
        self._gram = weighted @ self._matrix + _RIDGE * np.eye(matrix.shape[1])
        self._moments = weighted @ self._label

    def scores_without_each(self, kept: list[int]) -> Floats:
        """Refit without each kept feature in turn. Returns a row of scores for each refit."""
        columns = np.isin(self._feature, kept) | (self._feature >= self._features)
        inverse = np.linalg.inv(self._gram[np.ix_(columns, columns)])
        slopes, refits = inverse @ self._moments[columns], []
        for feature in kept:
            block = self._feature[columns] == feature
            solved = np.linalg.solve(inverse[np.ix_(block, block)], slopes[block])
            refits.append(slopes - inverse[:, block] @ solved)
        return np.asarray(np.array(refits) @ self._matrix[:, columns].T)

    def cost(self, score: Floats) -> float:
        """The error of deciding by this score, plus the price of its gap."""
        selected = score >= quantiles(score, 1 - self._rate, self._weight)
        favorable = self._label == 1
        if self._fairness == "separation":
            gap = (self._spread(selected, favorable) + self._spread(selected, ~favorable)) / 2
        elif self._fairness == "sufficiency":
            gap = (self._spread(favorable, selected) + self._spread(favorable, ~selected)) / 2
        else:
            gap = self._spread(selected, np.ones(len(score), bool))
        return float(np.average(selected != favorable, weights=self._weight) + _PRICE_OF_GAP * gap)

    def _spread(self, counted: Bools, among: Bools) -> float:
        """Twice the mean distance of a cell's rate from everyone's: the gap, for equal halves."""
        weight = self._weight * among * self._compared[self._cell]
        sizes, totals = np.bincount(self._cell, weight), np.bincount(self._cell, weight * counted)
        rate = divided(totals.sum(), sizes.sum())
        return float(2 * divided(np.abs(totals - rate * sizes).sum(), sizes.sum()))
