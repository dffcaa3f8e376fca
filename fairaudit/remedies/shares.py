"""Gives everyone who is behind the same share of their shortfall: the least that closes a gap.

A gap is a coefficient, and so a weighted sum of the amounts. Each person's weight in it, their
pull, says how it moves without fitting again. It never decides who is paid.
"""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from fairaudit.models.arrays import Floats, Ints

CENTS = 2  # Decimals.
_MOST_ROUNDS, _SETTLED = 200, 1e-9
_STEPS = 2**40  # Of the way from no plan to the whole one. A step is far under a cent.

Gains = Callable[[bool], Floats]  # Each person's, on a fit's scale: in logs or not.


class Behind(NamedTuple):
    """The people who are short of their expected amount. All is in each one's own units."""

    shortfall: Floats
    cap: Floats  # The most that each may get.
    factor: Floats  # What one unit is on the audit's basis.
    amount: Floats  # On that basis, and negative where a higher amount is worse.
    cost: Floats  # Of giving them one unit.
    mass: Floats  # How many people each stands for.
    decimals: int
    is_refund: bool  # Whether each one's cost is itself paid out, in whole cents.

    def take(self, rows: Ints) -> "Behind":
        return Behind._make(v[rows] if isinstance(v, np.ndarray) else v for v in self)

    def adjustments(self, shares: Floats) -> Floats:
        return np.asarray(np.minimum(shares * self.shortfall, self.cap))

    def rounded(self, shares: Floats) -> Floats:
        """To the nearest cent, which keeps equal people equal. A cap is a whole number of cents."""
        return np.asarray(np.minimum(np.round(shares * self.shortfall, self.decimals), self.cap))

    def costs(self, adjustments: Floats) -> Floats:
        costs = adjustments * np.nan_to_num(self.cost)
        return np.asarray(np.round(costs, CENTS) if self.is_refund else costs)

    def total(self, adjustments: Floats) -> float:
        return round(float(self.costs(adjustments) @ self.mass), 6)

    def gains(self, adjustments: Floats, in_logs: bool) -> Floats:
        """How far each person moves toward the reference, on the scale of a fit."""
        gains = adjustments * self.factor
        return np.sign(self.amount) * np.log1p(gains / self.amount) if in_logs else gains


class Aim(NamedTuple):
    """One gap to close."""

    gap: float  # On the scale of its fit, and positive where the group is worse off.
    in_logs: bool
    rows: Ints  # Those behind who are in its fit, of any group.
    pulls: Floats
    group: Ints  # Those of them who are in the group.
    own_pulls: Floats
    layer: int  # Aims of one layer share no rows, as in different strata.

    def left(self, gains: Gains) -> float:
        return self.gap - float(self.pulls @ gains(self.in_logs)[self.rows])


def gains_of(people: Behind, adjustments: Floats) -> Gains:
    return cache(partial(people.gains, adjustments))


def closing_shares(aims: Sequence[Aim], people: Behind, least: Floats | float = 0) -> Floats:
    """Each person's share, which is the largest of those of their groups.

    Raising women also moves the gap by race, so the aims take turns until none changes.
    """
    least, shares = np.broadcast_to(least, len(people.shortfall)), [0.0] * len(aims)
    cells, count = _cells(aims, len(least))
    layers = np.zeros((1 + max((aim.layer for aim in aims), default=0), count))
    gains = gains_of(people, people.adjustments(least))
    scales = {aim.in_logs: gains(aim.in_logs) for aim in aims}
    for _ in range(_MOST_ROUNDS):
        before = list(shares)
        for number, aim in enumerate(aims):
            left, share = aim.left(gains), shares[number]
            if abs(left) <= _SETTLED * abs(aim.gap) or share == (left > 0):  # Or it is at an end.
                continue
            rows, pulls, layer = aim.group, aim.own_pulls, layers[aim.layer]
            members, own = people.take(rows), cells[rows]
            layer[own] = 0
            given = np.maximum(layers.max(axis=0)[own], least[rows])
            gap = left + pulls @ scales[aim.in_logs][rows]
            terms = gap, pulls, members, given, aim.in_logs
            end = float(left > 0)
            is_short = _left(end, *terms) * left >= 0
            shares[number] = share = end if is_short else brentq(_left, share, end, terms, 1e-10)
            layer[own] = share
            adjustments = members.adjustments(np.maximum(given, share))
            for in_logs, values in scales.items():
                values[rows] = members.gains(adjustments, in_logs)
        if shares == before:
            break
    return np.asarray(np.maximum(layers.max(axis=0)[cells], least))


def _cells(aims: Sequence[Aim], people: int) -> tuple[Ints, int]:
    """A code that people share if they are in the same groups, and the number of codes."""
    cells, count = np.zeros(people, int), 1
    for aim in aims:
        present, codes = np.unique(cells[aim.group], return_inverse=True)
        cells[aim.group] = count + codes
        count += len(present)
    return cells, count


def _left(
    share: float, gap: float, pulls: Floats, members: Behind, given: Floats, in_logs: bool
) -> float:
    """What a share leaves of a gap. `given` is the share that each member gets for other aims."""
    adjustments = members.adjustments(np.maximum(given, share))
    return float(gap - pulls @ members.gains(adjustments, in_logs))


def affordable_part(people: Behind, shares: Floats, budget: float | None) -> float:
    """The most, from 0 to 1, that all the shares can be multiplied by."""

    def cost(steps: int) -> float:
        return people.total(people.rounded(shares * (steps / _STEPS)))

    if budget is None or cost(_STEPS) <= budget:
        return 1.0
    return (bisect_right(range(_STEPS), budget, key=cost) - 1) / _STEPS
