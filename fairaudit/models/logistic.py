"""Logistic models under any smooth loss: the one optimiser that every in-processor shares."""

from collections.abc import Callable, Mapping

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import Bounds, minimize

from fairaudit.models.arrays import Floats, at_most, divided, sigmoid
from fairaudit.models.features.encoding import FeatureMatrix
from fairaudit.models.scorers import Linear

# From each row's logit and probability to a value and its gradient in the logits.
Loss = Callable[[Floats, Floats], tuple[float, Floats]]

_HESSIAN_ROWS = 5000  # A preconditioner need only be rough.
_ROUGH_STEPS = 8  # Enough to find where the Hessian is worth estimating again.
_MOST_STEPS = 200  # A backstop: preconditioned fits converge far sooner.


def row_losses(target: Floats, logits: Floats) -> Floats:
    """Each row's log loss, computed from its logit so that it cannot overflow."""
    return np.asarray(np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits))) - target * logits)


def cross_entropy(target: Floats, weight: Floats) -> Loss:
    """The weighted mean log loss. A target may be any probability."""
    share = weight / weight.sum()
    return lambda logits, probabilities: (
        share @ row_losses(target, logits),
        share * (probabilities - target),
    )


class LogisticFitter:
    """Fits `plain`, which equals scikit-learn's LogisticRegression, and then variations on it.

    Each search starts at that fit and is preconditioned by its Hessian, so L-BFGS needs few steps.
    """

    def __init__(
        self, X: FeatureMatrix, target: Floats, weight: Floats, signs: Mapping[str, int] = {}
    ) -> None:
        """`signs` gives the features whose slopes may not fall below 0, or rise above it."""
        self._design = X
        self._ridge = np.append(np.full(sum(X.widths), 1 / len(X)), 0.0)
        self._coefficients = np.zeros(len(self._ridge))
        self._signs = np.zeros(len(self._ridge))
        self._signs[X.starts[: len(X.names)]] = [signs.get(name, 0) for name in X.names]
        rows = at_most(_HESSIAN_ROWS, len(X))
        sample = np.column_stack([X.take(rows).sparse.toarray(), np.ones(len(rows))])
        for steps in (_ROUGH_STEPS, _MOST_STEPS):
            self._preconditioner = self._inverse_hessian_root(sample, weight[rows])
            self.plain = self.minimise(cross_entropy(target, weight), steps=steps)
            self._coefficients = np.array([*self.plain.slopes, self.plain.intercept])

    def minimise(
        self, loss: Loss, X: FeatureMatrix | None = None, steps: int = _MOST_STEPS
    ) -> Linear:
        """Minimise `loss` plus the L2 penalty, on `X` or else on the original rows."""
        matrix = (self._design if X is None else X).sparse
        transposed = matrix.T

        def penalised(position: Floats) -> tuple[float, Floats]:
            point = self._coefficients + self._preconditioner @ position
            logits = matrix @ point[:-1] + point[-1]
            value, by_logit = loss(logits, sigmoid(logits))
            gradient = np.append(transposed @ by_logit, by_logit.sum()) + self._ridge * point
            return value + self._ridge @ point**2 / 2, gradient @ self._preconditioner

        options = {"maxiter": steps, "gtol": 1e-5, "ftol": 1e-9, "maxcor": 20}
        at_zero = divided(-self._coefficients, np.diag(self._preconditioner))
        bounds = Bounds(
            np.where(self._signs > 0, at_zero, -np.inf), np.where(self._signs < 0, at_zero, np.inf)
        )
        result = minimize(
            penalised, 0 * at_zero, jac=True, method="L-BFGS-B", bounds=bounds, options=options
        )
        point = self._coefficients + self._preconditioner @ result.x
        point[(self._signs != 0) & (result.x == at_zero)] = 0  # And not a rounding error past it.
        *slopes, intercept = point.tolist()
        return Linear(slopes, intercept)

    def _inverse_hessian_root(self, sample: Floats, weight: Floats) -> Floats:
        probabilities = sigmoid(sample @ self._coefficients)
        variance = probabilities * (1 - probabilities) + 1e-3  # Never 0, so it can be inverted.
        scaled = sample * np.sqrt(variance * weight / weight.sum())[:, None]
        hessian = scaled.T @ scaled + np.diag(self._ridge + 1e-9)
        # Bounded slopes come last and are only scaled, so that their bounds stay simple ones.
        order, free = np.argsort(self._signs != 0, kind="stable"), np.sum(self._signs == 0)
        root = cholesky(hessian[np.ix_(order, order)])
        root[free:, free:] = np.diag(np.linalg.norm(root[free:, free:], axis=0))
        back = np.argsort(order)
        return np.asarray(solve_triangular(root, np.eye(len(root)))[np.ix_(back, back)])
