"""Logistic models under any smooth loss: the one optimiser that every in-processor shares."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize

from fairaudit.models.arrays import Floats, at_most, sigmoid
from fairaudit.models.encoding import FeatureMatrix
from fairaudit.models.scorers import Linear

# From each row's logit and chance to a value and its slope in each logit.
Loss = Callable[[Floats, Floats], tuple[float, Floats]]

_CURVATURE_ROWS = 5000
_ROUGH_STEPS = 8
_MOST_STEPS = 200


def row_losses(target: Floats, logits: Floats) -> Floats:
    return np.asarray(np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits))) - target * logits)


def cross_entropy(target: Floats, weight: Floats) -> Loss:
    """A target may be any chance from 0 to 1."""
    share = weight / weight.sum()
    return lambda logits, probabilities: (
        share @ row_losses(target, logits),
        share * (probabilities - target),
    )


class LogisticFitter:
    """Fits `plain`, which equals scikit-learn's LogisticRegression, and then variations on it.

    Each search starts at that fit, in coordinates where its loss is round, and so needs few steps.
    """

    def __init__(self, X: FeatureMatrix, target: Floats, weight: Floats) -> None:
        self._design = X
        self._ridge = np.append(np.full(sum(X.widths), 1 / len(X)), 0.0)
        self._start = np.zeros(len(self._ridge))
        rows = at_most(_CURVATURE_ROWS, len(X))
        sample = np.column_stack([X.take(rows).sparse.toarray(), np.ones(len(rows))])
        for steps in (_ROUGH_STEPS, _MOST_STEPS):
            self._axes = self._round_axes(sample, weight[rows])
            self.plain = self.minimise(cross_entropy(target, weight), steps=steps)
            self._start = np.array([*self.plain.slopes, self.plain.intercept])

    def minimise(
        self, loss: Loss, X: FeatureMatrix | None = None, steps: int = _MOST_STEPS
    ) -> Linear:
        matrix = (self._design if X is None else X).sparse
        transposed = matrix.T

        def penalised(position: Floats) -> tuple[float, Floats]:
            point = self._start + self._axes @ position
            logits = matrix @ point[:-1] + point[-1]
            value, slope = loss(logits, sigmoid(logits))
            gradient = np.append(transposed @ slope, slope.sum()) + self._ridge * point
            return value + self._ridge @ point**2 / 2, gradient @ self._axes

        options = {"maxiter": steps, "gtol": 1e-5, "ftol": 1e-9, "maxcor": 20}
        found = minimize(penalised, 0 * self._start, jac=True, method="L-BFGS-B", options=options)
        *slopes, intercept = (self._start + self._axes @ found.x).tolist()
        return Linear(slopes, intercept)

    def _round_axes(self, sample: Floats, weight: Floats) -> Floats:
        probabilities = sigmoid(sample @ self._start)
        scaled = (
            sample
            * np.sqrt((probabilities * (1 - probabilities) + 1e-3) * weight / weight.sum())[:, None]
        )
        curvature = scaled.T @ scaled + np.diag(self._ridge + 1e-9)
        return np.asarray(solve_triangular(cholesky(curvature), np.eye(len(curvature))))
