"""Reductions (Agarwal and others 2018): a lottery over cost-sensitive classifiers."""

from typing import Any

import numpy as np

from fairaudit.mitigators.training import FitAtStrength, Fitted, Training, contrasts, linear_program
from fairaudit.models.arrays import Floats
from fairaudit.models.policies import Lottery
from fairaudit.models.scorers import Constant, Scorer, Vote
from fairaudit.spec.model import Fairness

_FITS_PER_CONSTRAINT = 6  # At one strength. Later strengths reuse these fits.
_MOST_MEMBERS = 120  # Bounds the training time with many groups.
_COST_OF_VIOLATION = 100.0  # Far above any error, so that the constraints come first.
_CLOSE_ENOUGH = 1e-3  # A duality gap, in error, that no held-out sample could detect.
_FIRST_STEP = 0.1  # Of one decision's cost. The trust region then adapts.


def prepare(training: Training, fairness: Fairness) -> FitAtStrength:
    solver = _SaddlePoint(training, by_label=fairness == "separation")
    return lambda strength: solver.solve((1 - strength) * solver.widest)


class _SaddlePoint:
    """Finds the paper's saddle point by cutting planes, which reuse every fit at every strength."""

    def __init__(self, training: Training, by_label: bool) -> None:
        self._training = training
        self._stratum = training.cell + training.cells.size * training.people.label * by_label
        shares = np.bincount(self._stratum, training.share, training.cells.size * (1 + by_label))
        matrix = contrasts(training, shares)
        self._is_gap = np.ones(matrix.shape[1])
        self._goal = np.zeros(matrix.shape[1])
        if capacity := training.settings.capacity:
            matrix = np.column_stack([matrix, np.ones(len(matrix))])
            self._is_gap, self._goal = np.append(self._is_gap, 0), np.append(self._goal, capacity)
        self._matrix = matrix
        self._cost = 2 * (training.cutoff.threshold - training.label)
        self._members: list[Scorer] = []
        self._errors: list[float] = []
        self._moments: list[Floats] = []
        self._multipliers = np.zeros(matrix.shape[1])
        for member in (Constant(0.0), Constant(1.0), self._best_response(self._multipliers)):
            self._add(member)
        self.widest = float(np.abs(self._moments[-1] * self._is_gap).max())

    def solve(self, slack: float) -> Fitted:
        """The most accurate lottery whose gaps are all within `slack`."""
        slacks = slack * self._is_gap
        radius = _FIRST_STEP / np.abs(self._matrix).max(axis=0)
        for _ in range(_FITS_PER_CONSTRAINT * (len(slacks) + 1)):
            reached = self._lagrangian(self._multipliers, slacks)
            if self._best_lottery(slacks).fun - reached < _CLOSE_ENOUGH:
                break
            proposal = self._best_multipliers(slacks, radius)
            self._add(self._best_response(proposal))
            if self._lagrangian(proposal, slacks) > self._lagrangian(self._multipliers, slacks):
                self._multipliers = proposal
                radius *= 1.5
            else:
                radius *= 0.8
            if len(self._members) >= _MOST_MEMBERS:
                break
        shares = self._best_lottery(slacks).x[:-1]
        used = np.flatnonzero(shares > 1e-9)
        vote = Vote([self._members[member] for member in used], shares[used].tolist())
        limit = f"stopped at its limit of {_MOST_MEMBERS} classifiers"
        return Fitted(vote, Lottery(), limit=limit if len(self._members) >= _MOST_MEMBERS else "")

    def _best_lottery(self, slacks: Floats) -> Any:
        """Solve for the members' shares. A last unknown, the violation, keeps it feasible."""
        moments = np.transpose(self._moments)
        return linear_program(
            [*self._errors, _COST_OF_VIOLATION],
            A_ub=np.pad(np.vstack([moments, -moments]), ((0, 0), (0, 1)), constant_values=-1),
            b_ub=np.tile(slacks, 2),
            A_eq=[[1.0] * len(self._errors) + [0.0]],
            b_eq=[1],
        )

    def _best_response(self, multipliers: Floats) -> Scorer:
        cost = self._cost + (self._matrix @ multipliers)[self._stratum]
        return self._training.fit((cost < 0) * 1.0, self._training.weight * np.abs(cost))

    def _add(self, member: Scorer) -> None:
        selected = self._training.share * (member.predict_proba(self._training.encoded.X) >= 0.5)
        by_stratum = np.bincount(self._stratum, selected, len(self._matrix))
        self._members.append(member)
        self._errors.append(float(selected @ self._cost))
        self._moments.append(by_stratum @ self._matrix - self._goal)

    def _lagrangian(self, multipliers: Floats, slacks: Floats) -> float:
        lowest = (np.array(self._moments) @ multipliers + self._errors).min()
        return float(lowest - slacks @ np.abs(multipliers))

    def _best_multipliers(self, slacks: Floats, radius: Floats) -> Floats:
        """Maximise the Lagrangian of the members so far, within a trust region."""
        low, high = self._multipliers - radius, self._multipliers + radius
        parts = np.maximum(np.column_stack([np.append(low, -high), np.append(high, -low)]), 0)
        moments = np.array(self._moments)
        result = linear_program(
            np.append(np.tile(slacks, 2), -1),
            A_ub=np.column_stack([-moments, moments, np.ones(len(moments))]),
            b_ub=self._errors,
            bounds=[*parts, (None, None)],
        )
        return np.asarray(np.subtract(*np.split(result.x[:-1], 2)))
