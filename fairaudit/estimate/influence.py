"""Estimates whose error is a sum of independent terms, one for each person."""

from math import sqrt
from typing import NamedTuple

import numpy as np

from fairaudit.estimate.intervals import Z_95
from fairaudit.estimate.significance import normal_p
from fairaudit.estimate.sums import Array
from fairaudit.results.audit import Estimate


class Linearised(NamedTuple):
    """An estimate with each row's influence on it, whose squares sum to its variance."""

    value: float
    terms: Array

    def minus(self, other: "Linearised") -> "Linearised":
        return Linearised(self.value - other.value, self.terms - other.terms)

    def estimate(self, person: Array | None = None, null: float = 0.0) -> Estimate:
        """With a 95% interval, and a p-value against `null`. One person's terms add up first."""
        terms = self.terms if person is None else np.bincount(person, self.terms)
        value, error = float(self.value), sqrt(terms @ terms)
        apart = abs(value - null)
        p_value = normal_p(apart / error) if error > 1e-12 else float(apart < 1e-9)
        return Estimate(value, value - Z_95 * error, value + Z_95 * error, p_value)


def mean(values: Array, weight: Array) -> Linearised:
    share = weight / weight.sum()
    value = float(share @ values)
    return Linearised(value, share * (values - value))


def auc(score: Array, member: Array, weight: Array) -> Linearised:
    """The chance that a member outscores another person, with DeLong's terms."""
    rank = np.unique(score, return_inverse=True)[1]

    def below(among: Array) -> Array:
        each = np.bincount(rank, among) / among.sum()
        return np.asarray((np.cumsum(each) - each / 2)[rank])

    ours, theirs = weight * member, weight * ~member
    above = mean(below(theirs), ours)
    return Linearised(above.value, above.terms - mean(below(ours), theirs).terms)
