"""Gaps within pairs: rows that are one case under names of different groups.

The gap is that of a fit with an effect for each pair. Pairs and names are two crossed samples, so
its variance is the pairs' part plus the names', less the rows' own (Cameron, Gelbach and Miller
2011), and never less than either part.
"""

from collections.abc import Sequence
from math import copysign, sqrt

import numpy as np

from fairaudit.estimate import means
from fairaudit.estimate.means import Moments, SamplingError
from fairaudit.estimate.significance import normal_p
from fairaudit.estimate.sums import NOBODY, PAIR, PERSON, Array, Sums, UndefinedError
from fairaudit.estimate.variance import GroupCell, Linearised, Members
from fairaudit.results.audit import Estimate

# Fewer names say nothing of a group. Fewer pairs say nothing of other cases.
FEWEST = 5
_SKEW_OF_CASES = 2.0  # Keeps 95% from ten cases. It lengthens only the end that is far from 0.
# A case's own z: one that luck gives twice in a billion times, and one that speaks against it.
_BLATANT, _CONTRARY = 6.0, 2.0
FEWEST_FOR_A_CASE = _BLATANT**2  # Rows. Among fewer, no z is so large.
_ROUNDING = 1e-9


class WithinPairs:
    """Its sums have a row for each pair and name."""

    def __init__(self, centred: Sums[GroupCell], inverse: Sums[GroupCell]) -> None:
        """Of each value less its pair's mean, and of 1 over its pair's weight."""
        self._centred, self._inverse, self._cells = centred, inverse, list(centred)
        self._means = [self._moments([cell]) for cell in self._cells]
        self._weights = np.array([mean.weight for mean in self._means])
        met, never = inverse.units[PAIR], np.zeros((2, 2))
        shared = [[met[a].get(b, never)[0, 1] for b in self._cells] for a in self._cells]
        # The normal equations of the groups' effects. Groups that never meet leave them singular.
        self._normal = np.diag(self._weights) - np.array(shared)
        roots, vectors = np.linalg.eigh(self._normal)
        kept = roots > _ROUNDING * self._weights.sum()
        self._solver = vectors[:, kept] / roots[kept] @ vectors[:, kept].T
        self._totals = self._weights * [mean.offset for mean in self._means]
        self._everyone = Members.recorded(centred, self._cells)

    @property
    def pairs(self) -> float:
        """Their effective number."""
        return self._everyone.clusters(PAIR)

    @property
    def noise(self) -> float:
        """The standard deviation between names of one group on one case."""
        squares = sum(mean.variance * mean.weight for mean in self._means) / self._weights.sum()
        return sqrt(squares / max(1 - self._own_share(self._cells), _ROUNDING))

    def level(self, cells: Sequence[GroupCell]) -> float:
        """A group's effect. Only its difference from another's means anything."""
        return float(self._shares(cells) @ self._solver @ self._totals)

    def gap(
        self, ours: Sequence[GroupCell], theirs: Sequence[GroupCell], is_rate: bool
    ) -> Estimate:
        """The first group less the second. Raises UndefinedError where too few of them meet."""
        contrast = self._shares(ours) - self._shares(theirs)
        pulls = self._solver @ contrast
        if not np.allclose(self._normal @ pulls, contrast, atol=1e-6):
            raise UndefinedError("no pair holds both. Check that pair names the case")
        sides = self._moments(ours), self._moments(theirs)
        # It is 1 where every pair holds both groups alike, and less where some rows tell nothing.
        efficiency = min(sum(1 / side.weight for side in sides) / float(contrast @ pulls), 1)
        tallies = [sum(map(self._centred.__getitem__, cells), NOBODY) for cells in (ours, theirs)]
        rows = min(tally.weight**2 / tally.weight_squared for tally in tallies)
        if round(efficiency * min(tally.people for tally in tallies), 6) < FEWEST or rows < 2:
            raise UndefinedError(f"they meet in under {FEWEST} pairs. Add more cases")
        names = [max(side.size, 2) for side in sides]
        pairs = efficiency * min(side.members.clusters(PAIR) for side in sides)

        influence = {
            cell: pull * np.array([-mean.offset, 1])
            for cell, pull, mean in zip(self._cells, pulls, self._means, strict=True)
        }
        fitted = Linearised(float(pulls @ self._totals), influence, self._centred)
        of_pairs = fitted.covariance(fitted, PAIR) * _bessel(pairs)

        plain, rest = (
            sides[0].linearised.minus(sides[1].linearised),
            1 - self._own_share([*ours, *theirs]),
        )
        of_rows, of_names = plain.covariance(plain) * _bessel(rows), 0.0
        if PERSON in self._centred.units:
            # Centring takes away a row's share of its name's effect, unless its pair holds all
            # the names of its group.
            beside = (rows / min(side.members.clusters(PAIR) for side in sides) - 1) / (
                min(names) - 1
            )
            left = 1 - (1 - rest) * (1 - min(max(beside, 0), 1))
            of_names = (plain.covariance(plain, PERSON) * _bessel(min(names)) - of_rows) / left**2
        variance = max(of_pairs + of_names, of_pairs, of_rows / rest / efficiency + of_names, 0)
        if is_rate:  # As if two more pairs had differed, since a few that do can agree by luck.
            variance += sum((t.weight_squared / t.weight**2 / efficiency) ** 2 for t in tallies)

        by_names = means.error_of_sum([SamplingError(1 / k, 0, k - 1) for k in names])
        freedom = min(by_names.degrees_of_freedom, max(pairs, FEWEST) - 1)
        # Groups that are treated just alike differ by rounding, and with no variance.
        is_zero = abs(fitted.value) <= _ROUNDING * sqrt(Moments(self._everyone, 0).variance)
        # A gap in decisions falls on the few cases near the cutoff, which a sample may miss.
        skewness = is_rate * copysign(_SKEW_OF_CASES, fitted.value) / max(pairs, FEWEST)
        error = SamplingError(variance, skewness * variance**1.5, freedom)
        return means.estimate(0.0 if is_zero else fitted.value, error)

    def _moments(self, cells: Sequence[GroupCell]) -> Moments:
        return Moments(Members.recorded(self._centred, cells), 0)

    def _shares(self, cells: Sequence[GroupCell]) -> Array:
        weights: Array = self._weights * [cell in cells for cell in self._cells]
        return weights / float(weights.sum())

    def _own_share(self, cells: Sequence[GroupCell]) -> float:
        """How much of its pair a row is, on average."""
        members = Members.recorded(self._inverse, cells)
        return members.total("squared", 1) / members.total("weighted")


def blatant_cases(ours: Array, theirs: Array) -> tuple[Array, Estimate]:
    """The cases that treat two groups plainly unlike, if no case goes the other way, and their gap.

    A model may turn one group away from three cases in ten, and the mean over so few cases is still
    within chance. Each row of the arrays is a case: its names, their mean and their variance.
    """
    (size, mean, variance), (their_size, their_mean, their_variance) = ours.T, theirs.T
    with np.errstate(all="ignore"):
        gaps, both = mean - their_mean, size + their_size
        within = (size * variance + their_size * their_variance) / both
        # The z of a test that permutes the case's names.
        z = gaps / np.sqrt((within * both**2 / size / their_size + gaps**2) / (both - 1))
    z = np.nan_to_num(z, nan=0, posinf=0, neginf=0)
    z *= np.sign(z[np.abs(z).argmax()])
    cases = np.flatnonzero((z > _BLATANT) & (z.min() > -_CONTRARY))
    if not len(cases):
        return cases, Estimate(None, None, None)
    return cases, Estimate(float(gaps[cases].mean()), None, None, normal_p(z.max()) * len(z))


def _bessel(units: float) -> float:
    return units / (units - 1) if units > 1.5 else 1.0
