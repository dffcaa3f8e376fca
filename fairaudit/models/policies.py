"""Rules from a model's estimates to a final score, and from that to a decision."""

from typing import ClassVar, NamedTuple

import numpy as np
from msgspec import Struct

from fairaudit.models.arrays import Bools, Floats, clipped, quantiles
from fairaudit.models.estimates import Basis, Estimates
from fairaudit.models.features.privacy import just_below
from fairaudit.models.layout import EncodedData, Layout
from fairaudit.models.repairs import RandomRemap, Repair, as_shown
from fairaudit.models.scorers import Scorer
from fairaudit.people.capacity import Cutoff, find_cutoff

# Tied people under this share are all selected: so small an excess does not justify a lottery.
_TIES_THAT_MATTER = 0.005
_WITHHOLDING = 1  # The `purpose` of these random draws, which keeps them apart from others.


def filling_cutoff(capacity: float, score: Floats, weight: Floats) -> Cutoff:
    """The cutoff that selects the share `capacity` of the people, by the audit's rule for ties."""
    threshold = -float(quantiles(-score, capacity, weight))
    above = float(np.average(score > threshold, weights=weight))
    tied = float(np.average(score == threshold, weights=weight))
    if tied < _TIES_THAT_MATTER or np.count_nonzero(score == threshold) == 1:
        return Cutoff(just_below(threshold, score))
    return find_cutoff([(threshold, tied)], max(capacity - above, 0.0))


class _Policy(Struct, frozen=True, tag=str.lower):
    # Whether the score is the probability of a favorable decision, with no cutoff after it.
    is_lottery: ClassVar[bool] = False

    @property
    def is_randomized(self) -> bool:
        return self.is_lottery

    @property
    def reads(self) -> Basis | None:
        """The estimates of a person's group that it needs, if any."""
        return None

    def scores(self, estimates: Estimates) -> Floats:
        return estimates.score


class Plain(_Policy, frozen=True):
    """Decides on the model's own score."""


class Lottery(_Policy, frozen=True):
    """The score is the probability of a favorable decision."""

    is_lottery = True


class Shifted(_Policy, frozen=True):
    """Adds an amount for each cell, or cell and label, in proportion to its probability."""

    basis: Basis
    amounts: list[float]

    @property
    def reads(self) -> Basis:
        return self.basis

    def shifts(self, estimates: Estimates) -> Floats:
        # Not a matrix product, whose rounding can depend on a row's position.
        return np.asarray((estimates.basis(self.basis) * self.amounts).sum(axis=1))

    def scores(self, estimates: Estimates) -> Floats:
        return estimates.score + self.shifts(estimates)


class Transformed(Shifted, frozen=True):
    """The fair score transformer, whose multiplier is the shift."""

    def scores(self, estimates: Estimates) -> Floats:
        return transformed(estimates.score, self.shifts(estimates))


class MixedThresholds(_Policy, frozen=True):
    """Each cell draws one of its cutoffs."""

    is_lottery = True

    cutoffs: list[list[Cutoff]]
    shares: list[list[float]]

    def scores(self, estimates: Estimates) -> Floats:
        probabilities = np.zeros(len(estimates.score))
        for cell, (cutoffs, shares) in enumerate(zip(self.cutoffs, self.shares, strict=True)):
            rows = estimates.encoded.cell == cell
            for cutoff, share in zip(cutoffs, shares, strict=True):
                probabilities[rows] += share * cutoff.probabilities(estimates.score[rows])
        return probabilities


class Withheld(_Policy, frozen=True):
    """A share of each cell gets the cell's base rate in place of their own score."""

    shares: list[float]
    base_rates: list[float]

    @property
    def is_randomized(self) -> bool:
        return True

    def scores(self, estimates: Estimates) -> Floats:
        cell = estimates.encoded.cell
        withheld = estimates.encoded.random_draws(_WITHHOLDING) < np.array(self.shares)[cell]
        return np.where(withheld, np.array(self.base_rates)[cell], estimates.score)


class Counterfactual(_Policy, frozen=True):
    """Scores people as members of `cell` where that would gain them more than a limit."""

    cell: int
    limits: list[float]

    def scores(self, estimates: Estimates) -> Floats:
        other = estimates.score_in(self.cell)
        biased = other - estimates.score > np.array(self.limits)[estimates.encoded.cell]
        return np.where(biased, other, estimates.score)


Policy = Plain | Lottery | Shifted | Transformed | MixedThresholds | Withheld | Counterfactual


class Decisions(NamedTuple):
    score: Floats
    favorable: Bools


def transformed(score: Floats, mu: Floats) -> Floats:
    """The r' that maximises r ln r' + (1 - r) ln(1 - r') - mu r' (Wei and others 2020)."""
    score = clipped(score)
    return np.asarray(2 * score / (1 + mu + np.sqrt((1 + mu) ** 2 - 4 * score * mu)))


def make_decisions(
    policy: Policy, cutoff: Cutoff, score: Floats, encoded: EncodedData
) -> Decisions:
    """Apply the cutoff, or each person's random draw where the rule is a lottery."""
    probabilities = score if policy.is_lottery else cutoff.probabilities(score)
    favorable = (
        encoded.random_draws() < probabilities
        if policy.is_lottery or cutoff.is_randomized
        else probabilities > 0
    )
    if encoded.layout.reads_score:
        favorable &= ~np.isnan(encoded.people.score)  # No rule lifts a person who has no score.
    return Decisions(np.clip(score, 0, 1), favorable)


class Decider(Struct, frozen=True):
    """A complete model: it repairs features, scores them, applies a policy and then a cutoff."""

    layout: Layout
    repair: Repair | None
    scorer: Scorer
    cell_scorers: list[Scorer | None]
    cell_scorers_by_label: list[Scorer | None]
    policy: Policy
    cutoff: Cutoff

    @property
    def is_randomized(self) -> bool:
        by_cutoff = self.cutoff.is_randomized
        return by_cutoff or self.policy.is_randomized or isinstance(self.repair, RandomRemap)

    @property
    def estimates_groups(self) -> bool:
        return bool(self.cell_scorers or self.cell_scorers_by_label)

    def scores(self, encoded: EncodedData) -> Floats:
        if self.repair:
            encoded = EncodedData(as_shown(self.repair.repaired(encoded), self.repair), self.layout)
        return self.policy.scores(Estimates(encoded, self))

    def decide(self, encoded: EncodedData) -> Decisions:
        return make_decisions(self.policy, self.cutoff, self.scores(encoded), encoded)
