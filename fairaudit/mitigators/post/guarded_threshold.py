"""Our own mitigator: the most accurate shift of the threshold that clears the gate with margin.

A score is shifted by an amount for each cell (or cell and label), weighted by the probability that
the person is in it. That is the form of the best rule under any constraints on groups' rates. The
amounts are set on cross-fitted rows against the gate's own rules, so errors in the estimated
probabilities cost some accuracy and no fairness.
"""

import numpy as np
from scipy.optimize import minimize

from fairaudit.mitigators.constraints import Constraints
from fairaudit.mitigators.training import FitAtStrength, Fitted, Training
from fairaudit.models.arrays import Floats, quantiles, sigmoid
from fairaudit.models.estimates import Basis
from fairaudit.models.policies import Shifted
from fairaudit.people.groupings import major_groups
from fairaudit.spec.model import Fairness

# The penalty starts this many widths inside the margin, so that a finite weight clears it.
_INSET = 0.1
_LIGHTEST, HEAVIEST = 1e-4, 10.0  # Penalty weights, from no effect to outweighing any accuracy.
_FILLED = 1e-7  # How near the softened selection rate must come to the capacity.
_MOST_OFFSET_STEPS = 60  # Enough for bisection alone.
_RIDGE = 1e-5  # Only to keep the amounts finite where cells are hard to tell apart.
# A minor cell's estimated probability is small and mostly noise. Left free, its amount grows
# tenfold or more to fit that noise, and the shift then does something else on other people.
_MINOR_RIDGE = 1e-3
# Each round corrects for the softening in the last. Two are enough, unless nearly all scores are
# close to 0 or 1.
_FEWEST_ROUNDS, _MOST_ROUNDS = 2, 12


def prepare(training: Training, fairness: Fairness) -> FitAtStrength:
    assert training.constraints
    search = ShiftSearch(training, training.constraints)
    return lambda strength: Fitted(
        policy=search.best(_LIGHTEST * (HEAVIEST / _LIGHTEST) ** strength)
    )


class ShiftSearch:
    """Maximises expected accuracy less a weighted penalty on gaps beyond their margin."""

    def __init__(self, training: Training, constraints: Constraints) -> None:
        self._constraints = constraints
        self._capacity = training.settings.capacity
        self._kind: Basis = "cell and label" if constraints.needs_labels else "cell"
        self._share = training.share
        score = training.estimates.score
        self._spread = max(float(score.std()), 1e-6)
        self._gain = (score - training.cutoff.threshold) / self._spread
        # Decisions are softened for a gradient: less with more rows, more between coarse scores.
        steps = np.diff(np.unique(self._gain))
        coarseness = float(np.median(steps)) / 2 if len(steps) else 0.0
        self._temperature = max(len(score) ** (-1 / 3), coarseness)
        basis = training.estimates.basis(self._kind)
        self._ridge = np.resize(_ridges(training), basis.shape[1])
        # Whiten the basis, so that L-BFGS converges in few steps.
        sizes, axes = np.linalg.eigh(basis.T @ (basis * self._share[:, None]))
        self._axes = (axes / np.sqrt(np.maximum(sizes, 0) + 1e-4))[:, sizes > 1e-10]
        if self._capacity:  # It would undo a shift that all share, which hides the others' size.
            self._axes -= self._share @ basis @ self._axes
        self._directions = basis @ self._axes
        self._offset = 0.0  # What every score was last moved by, to fill the capacity.
        self._solved = {0.0: np.zeros(self._axes.shape[1])}

    def best(self, weight: float) -> Shifted:
        """The shifts at this penalty weight, starting from the nearest lighter solution."""
        position = self._solved[max(lighter for lighter in self._solved if lighter <= weight)]
        tallies = self._constraints.tallies
        correction = 0.0 * tallies.selected(self._share)
        for rounds in range(1, _MOST_ROUNDS + 1):
            allowances = self._constraints.allowances(
                tallies.selected(self._soft(position)) + correction
            )
            position = minimize(
                self._loss,
                position,
                (weight, allowances, correction),
                jac=True,
                method="L-BFGS-B",
                options={"maxiter": 60, "gtol": 1e-6, "ftol": 1e-8},
            ).x
            # The next round aims the real decisions, not the softened ones, at the margin.
            shifted = self._gain + self._directions @ position
            cutoff = quantiles(shifted, 1 - self._capacity, self._share) if self._capacity else 0.0
            real, soft = map(tallies.selected, ((shifted > cutoff) * 1.0, self._soft(position)))
            hoped, reached = (
                self._constraints.penalty(selected, allowances, 0.0)[0]
                for selected in (soft + correction, real)
            )
            correction = real - soft
            if rounds >= _FEWEST_ROUNDS and (hoped or not reached):
                break
        self._solved[weight] = position
        return Shifted(self._kind, (self._spread * self._axes @ position).tolist())

    def _soft(self, position: Floats) -> Floats:
        """Decisions smoothed by a sigmoid, with all scores offset to fill any capacity."""
        logits = (self._gain + self._directions @ position) / self._temperature
        if not self._capacity:
            return sigmoid(logits)
        low, high = -logits.max() - 20, -logits.min() + 20
        for _ in range(_MOST_OFFSET_STEPS):  # Newton's method, kept within a bracket.
            soft = sigmoid(logits + self._offset)
            over = self._share @ soft - self._capacity
            if abs(over) < _FILLED:
                break
            low, high = (low, self._offset) if over > 0 else (self._offset, high)
            step = self._offset - over / max(self._share @ (soft * (1 - soft)), 1e-12)
            self._offset = step if low < step < high else (low + high) / 2
        return soft

    def _loss(
        self, position: Floats, weight: float, allowances: list[Floats], correction: Floats
    ) -> tuple[float, Floats]:
        tallies, soft = self._constraints.tallies, self._soft(position)
        penalty, tally_gradient = self._constraints.penalty(
            tallies.selected(soft) + correction, allowances, _INSET
        )
        amounts = self._axes @ position
        shrinkage = self._ridge * amounts
        value = weight * penalty - (self._share * self._gain) @ soft + shrinkage @ amounts
        slopes = weight * tallies.row_slopes(tally_gradient) - self._share * self._gain
        steepness = soft * (1 - soft) / self._temperature
        if self._capacity:  # Selecting one more person displaces one near the cutoff.
            slopes -= self._share * (slopes @ steepness) / max(self._share @ steepness, 1e-12)
        gradient = (slopes * steepness) @ self._directions
        return value, gradient + 2 * shrinkage @ self._axes


def _ridges(training: Training) -> Floats:
    """The ridge penalty on each cell's amount, which is heavier for minor cells."""
    shares = training.cell_shares
    ridges = np.full(len(shares), _MINOR_RIDGE)
    ridges[major_groups(range(len(shares)), shares.item)] = _RIDGE
    return ridges
