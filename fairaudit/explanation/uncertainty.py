"""Estimates whose error is a sum of independent terms, one for each row."""

from math import sqrt
from typing import NamedTuple

import numpy as np

from fairaudit.models.arrays import Bools, Floats
from fairaudit.results.audit import Estimate
from fairaudit.stats.counts import Tally
from fairaudit.stats.intervals import Z_95, Proportion
from fairaudit.stats.significance import normal_p


class Linearised(NamedTuple):
    """An estimate with each row's influence on it, whose squares sum to its variance."""

    value: float
    terms: Floats

    def minus(self, other: "Linearised") -> "Linearised":
        return Linearised(self.value - other.value, self.terms - other.terms)

    def estimate(self, null: float = 0.0) -> Estimate:
        """With a 95% interval, and a p-value against `null`."""
        value, error = float(self.value), sqrt(self.terms @ self.terms)
        apart = abs(value - null)
        p_value = normal_p(apart / error) if error > 1e-12 else float(apart < 1e-9)
        return Estimate(value, value - Z_95 * error, value + Z_95 * error, p_value)


def mean(values: Floats, weight: Floats) -> Linearised:
    share = weight / weight.sum()
    value = float(share @ values)
    return Linearised(value, share * (values - value))


def auc(score: Floats, member: Bools, weight: Floats) -> Linearised:
    """The chance that a member outscores another person, with DeLong's terms."""
    rank = np.unique(score, return_inverse=True)[1]

    def below(among: Floats) -> Floats:
        each = np.bincount(rank, among) / among.sum()
        return np.asarray((np.cumsum(each) - each / 2)[rank])

    ours, theirs = weight * member, weight * ~member
    above = mean(below(theirs), ours)
    return Linearised(above.value, above.terms - mean(below(ours), theirs).terms)


def tally(weight: Floats) -> Tally:
    return Tally(len(weight), float(weight.sum()), float(weight @ weight))


def proportion(counted: Bools, weight: Floats) -> Proportion:
    """The weighted share of rows that are `counted`."""
    return tally(weight[counted]).share_of(tally(weight))
