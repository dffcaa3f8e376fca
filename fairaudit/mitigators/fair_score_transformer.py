"""The fair score transformer (Wei and others 2020), as pre-processing and as post-processing."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from fairaudit.mitigators.training import FitAtStrength, Fitted, Training, basis_for, contrasts
from fairaudit.models.arrays import Floats, clipped, log_loss
from fairaudit.models.policies import Transformed, transformed
from fairaudit.spec.model import Fairness

# The strength at which mean scores are equal. Decisions can still differ there, so greater
# strengths carry on in the same direction.
EQUAL_MEANS = 0.5


def prepare_pre(training: Training, fairness: Fairness) -> FitAtStrength:
    """Train a new model on the transformed scores."""
    transformer = transformers(training, fairness)

    def at(strength: float) -> Fitted:
        target = transformer(strength).scores(training.estimates)
        return training.fit_repaired(training.people, target)

    return at


def prepare_post(training: Training, fairness: Fairness) -> FitAtStrength:
    """Decide on the transformed scores."""
    transformer = transformers(training, fairness)
    return lambda strength: Fitted(policy=transformer(strength))


def transformers(training: Training, fairness: Fairness) -> Callable[[float], Transformed]:
    """For each strength, the transform that narrows the gaps between mean scores."""
    kind = basis_for(fairness)
    basis, share = training.estimates.basis(kind), training.share
    matrix = contrasts(training, share @ basis)
    features, score = basis @ matrix, clipped(training.estimates.score)
    widest = np.abs((share * score) @ features).max()

    def at(strength: float) -> Transformed:
        part = strength / EQUAL_MEANS
        multipliers, _ = solve_dual(score, features, share, widest * max(1 - part, 0))
        return Transformed(kind, (matrix @ multipliers * max(part, 1)).tolist())

    return at


def solve_dual(
    score: Floats, features: Floats, share: Floats, slack: float
) -> tuple[Floats, float]:
    """Solve for multipliers that keep each |mean(feature * new score)| within `slack`."""
    scale = 1 / np.sqrt(share @ features**2 + 1e-6)
    count = len(scale)

    def dual(parts: Floats) -> tuple[float, Floats]:
        mu = features @ (scale * (parts[:count] - parts[count:]))
        new = transformed(score, mu)
        value = slack * np.tile(scale, 2) @ parts - share @ (log_loss(score, new) + mu * new)
        slope = (share * new) @ features
        return value, np.concatenate([scale * (slack - slope), scale * (slack + slope)])

    result = minimize(
        dual,
        np.zeros(2 * count),
        jac=True,
        method="L-BFGS-B",
        bounds=[(0, 100)] * 2 * count,
        options={"gtol": 1e-6, "ftol": 1e-11, "maxiter": 100},
    )
    return scale * (result.x[:count] - result.x[count:]), result.fun
