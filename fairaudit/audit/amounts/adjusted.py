"""Gaps in an amount between people with equal controls, from one least-squares fit."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from math import sqrt
from typing import NamedTuple

from fairaudit.estimate.counts import UndefinedError
from fairaudit.estimate.means import FEWEST_FOR_OWN_SPREAD, Moments, SamplingError, estimate
from fairaudit.estimate.regression import Coefficients, LeastSquares
from fairaudit.estimate.vectors import dot
from fairaudit.people.control_sums import ControlSums, Design
from fairaudit.people.controls import Control, control_names
from fairaudit.people.people_rows import Cell
from fairaudit.results.audit import Estimate
from fairaudit.wording import listing, percent

# The work on each row grows with the number of groups. Censuses have fewer categories than this.
MAX_ADJUSTED_GROUPS = 250
# Overlap is the inverse of the variance inflation factor, whose usual limits are 4 and 10.
THIN_OVERLAP, NO_OVERLAP = 0.25, 0.1
# Ranges that only touch leave a straight line to guess what the other group would get.
_LEAST_SHARED_RANGE = 0.05
_FEWEST_SPARE_ROWS = 3  # Beyond one for each coefficient. Fewer say nothing about the noise.

Groups = tuple[int, ...]  # One group, or a pool of several.
Pair = tuple[Groups, Groups]  # And its reference.


class _Contrast(NamedTuple):
    value: float
    influence: Coefficients
    overlap: float


class AdjustedGaps:
    """One fit on an attribute's groups and the controls, and any gap that it gives."""

    def __init__(
        self,
        sums: ControlSums,
        group_of: Mapping[Cell, int],
        controls: Sequence[Control],
        moments: Sequence[Moments],
    ) -> None:
        """`moments` are each group's, with or without controls. Raises UndefinedError."""
        if len(moments) > MAX_ADJUSTED_GROUPS:
            raise UndefinedError(f"controls serve up to {MAX_ADJUSTED_GROUPS} groups")
        self._sums, self._group_of, self._moments = sums, group_of, moments
        self.controls = controls
        self.design = design = Design(sums, group_of, controls)
        if not design.people:
            raise UndefinedError(f"nobody has a value in all of {self._names(design.numbers)}")
        self._fit = LeastSquares(design.cross_products)
        self._spare = design.people - design.level_rank - self._fit.numeric_rank
        self._errors: dict[Pair, SamplingError] = {}
        self._contrast = cache(lambda pair: _contrast(design, self._fit, pair))
        self._alone = cache(self._fit_alone)

    def value(self, pair: Pair) -> float:
        """The gap alone. Raises UndefinedError, which names the controls at fault."""
        if not all(map(self.design.weight, pair)):
            names = self._names(self.design.numbers)
            raise UndefinedError(f"nobody in one of the groups has a value in all of {names}")
        if self._spare < _FEWEST_SPARE_ROWS:
            finest = max(self.controls, key=lambda own: len(self.design.levels.get(own, ())))
            raise UndefinedError(
                f"there are too few people for so many levels of {self._names([finest])}. Use a "
                "coarser control"
            )
        for control in self.design.numbers:
            ours, theirs = (self.design.span(groups, control) for groups in pair)
            shared = min(ours[1], theirs[1]) - max(ours[0], theirs[0])
            narrower = min(ours[1] - ours[0], theirs[1] - theirs[0])
            if shared < (_LEAST_SHARED_RANGE * narrower if control.is_continuous else 0):
                raise UndefinedError(
                    f"the groups have no overlap in {self._names([control])}. Remove that control"
                )
        if not (contrast := self._contrast(pair)):
            raise UndefinedError(f"{self.giveaway(pair)}, so no two people can be compared")
        return contrast.value

    def base(self, pair: Pair) -> float:
        """What the group would get on the reference's terms, where the two are compared.

        The reference's own mean would not do: if men hold the best-paid jobs, a gap of 8% in every
        job is a much smaller share of it.
        """
        contrast = self._contrast(pair)
        assert contrast
        return self.design.balanced_mean(pair[0], contrast.influence) - contrast.value

    @property
    def noise(self) -> float:
        """The variance of what the groups and the controls leave unexplained."""
        mean_square = self._fit.residual_squares / sum(self.design.weights)
        return mean_square * self.design.people / max(self._spare, 1)

    def overlap(self, pair: Pair) -> float:
        """The share of the data's evidence on a gap that is left once the controls are held equal.

        It is 1 where the groups are alike in the controls, and 0 where these tell them apart.
        """
        contrast = self._contrast(pair)
        return contrast.overlap if contrast else 0.0

    def giveaway(self, pair: Pair) -> str:
        """Names the controls that leave two groups little overlap."""

        def alone(control: Control) -> float:
            contrast = _contrast(*self._alone(control), pair)
            return contrast.overlap if contrast else 0.0

        ranked, overlap = sorted(self.controls, key=alone), self.overlap(pair)
        named = [own for own in ranked if alone(own) < THIN_OVERLAP]
        culprits = named or ranked
        subject, verb = f"the control {self._names(culprits)}", "gives"
        if len(control_names(culprits)) > 1:
            subject = f"the controls {self._names(culprits)} {'each' if named else 'together'}"
            verb = "give"
        if not overlap:
            return f"{subject} {verb} the group away"
        return f"{subject} nearly {verb} the group away (the overlap is {percent(overlap)})"

    def uncontrolled(self, pair: Pair) -> float:
        """The share of the group that a missing control keeps out of the comparison."""
        design, (ours, theirs) = self.design, pair
        whole = sum(self._moments[group].w for group in ours)
        apart = 0.0
        for blank in (levels[""] for levels in design.levels.values() if "" in levels):
            own, other = (
                sum(design.level_weights[g].get(blank, 0) for g in groups) / design.weight(groups)
                for groups in (ours, theirs)
            )
            apart = max(apart, own - other)
        return 1 - design.weight(ours) * (1 - apart) / whole

    def explained(self, pair: Pair) -> dict[str, float]:
        """Oaxaca and Blinder's split, pooled with group indicators: each control's part of the gap.

        With the adjusted gap, the parts add up to the raw gap among the people in the fit.
        """
        design, (slopes, effects) = self.design, self._fit.coefficients
        # Columns that are crossed have one part between them, since any split would fit as well.
        names = {control.column.name: control.column.name for control in self.controls}
        names |= {name: own.column.name for own in self.controls for name in own.crosses}
        found = dict.fromkeys(names.values(), 0.0)
        for control in self.controls:
            if control.is_text:
                levels = design.levels[control].values()
                ours, theirs = (
                    sum(effects[n] * design.level_weights[g].get(n, 0) for n in levels for g in own)
                    / design.weight(own)
                    for own in pair
                )
            else:
                slope = slopes[design.numbers.index(control)]
                ours, theirs = (slope * design.mean(own, control) for own in pair)
            found[names[control.column.name]] += ours - theirs
        return found

    def estimate(self, pair: Pair) -> Estimate:
        """With an interval and a test if `measure_errors` has been given the pair."""
        try:
            value = self.value(pair)
        except UndefinedError as error:
            return Estimate.undefined(str(error))
        if pair not in self._errors:
            return Estimate(value, None, None)
        return estimate(value, self._errors[pair])

    def standard_errors(self, pair: Pair) -> tuple[float, float]:
        """The one behind the interval, and the classical one that takes all noise to be alike."""
        return sqrt(self._errors[pair].variance), sqrt(self._classical_variance(pair))

    def measure_errors(self, pairs: Iterable[Pair]) -> None:
        """Sum each person's pull on each gap, squared and cubed, in one more pass over the rows."""
        contrasts = {
            pair: contrast
            for pair in pairs
            if self.estimate(pair).value is not None and (contrast := self._contrast(pair))
        }
        if not contrasts:
            return
        fits = [self._fit.coefficients, *(own.influence for own in contrasts.values())]
        relation, (fitted, *influences) = self.design.predictions(fits)
        influences.append("1")  # Its pull is the residual itself.
        powers = [(place,) * power for place in range(len(influences)) for power in (2, 3)]
        residual = f"({self._sums.centred[-1]} - {fitted})"
        totals = self._sums.rows.pull_products(relation, residual, influences, powers)
        *errors, noise = (
            SamplingError(*own, 1) for own in zip(totals[::2], totals[1::2], strict=True)
        )
        skewness = noise.skewness * sqrt(self._size(tuple(range(self.design.groups))))
        for pair, error in zip(contrasts, errors, strict=True):
            # A small group may not show the skew that everyone's residuals do.
            ours, theirs = (1 / self._size(groups) for groups in pair)
            expected = skewness * (ours**2 - theirs**2) / (ours + theirs) ** 1.5
            second, third, _ = error.at_least_as_skewed(expected)
            self._errors[pair] = self._error(pair, second, third)

    def _error(self, pair: Pair, second: float, third: float) -> SamplingError:
        """The sandwich variance, scaled up for the coefficients that were fitted (HC1)."""
        design, overlap = self.design, self.overlap(pair)
        compared = min(map(self._size, pair)) * overlap
        freedom = max(min(compared - 1, self._spare), 1)
        fitted = max(design.people - design.lone_people - design.groups, self._spare) / self._spare
        robust = SamplingError(second * fitted * (1 + 1 / freedom), third, freedom)
        # A few people can be fitted almost exactly, which says nothing of their noise.
        classical = self._classical_variance(pair)
        if compared < FEWEST_FOR_OWN_SPREAD and classical > robust.variance:
            persons = sum(own.persons for own in self._moments)
            return SamplingError(classical, third, max(min(self._spare, persons - 2), 1))
        return robust

    def _classical_variance(self, pair: Pair) -> float:
        return self.noise * sum(1 / self._size(groups) for groups in pair) / self.overlap(pair)

    def _size(self, groups: Groups) -> float:
        """The effective number of persons in the fit."""
        whole = Moments.pooled(self._moments[group] for group in groups)
        return whole.size * self.design.weight(groups) / whole.w

    def _fit_alone(self, control: Control) -> tuple[Design, LeastSquares]:
        design = Design(self._sums, self._group_of, [control])
        return design, LeastSquares(design.cross_products)

    @staticmethod
    def _names(controls: Sequence[Control]) -> str:
        return listing(control_names(controls))


def _contrast(design: Design, fit: LeastSquares, pair: Pair) -> _Contrast | None:
    weights = design.contrast(*pair)
    if not (influence := fit.influence(weights)):
        return None
    plain = sum(1 / design.weight(groups) for groups in pair)
    variance = dot(weights, influence.numeric)
    if not variance > 0:
        return None
    value = dot(weights, fit.coefficients.numeric)
    # Where amounts follow the controls exactly, rounding error would be a gap beyond chance.
    if value**2 * sum(design.weights) <= 1e-18 * design.cross_products.numeric[-1][-1]:
        value = 0.0
    return _Contrast(value, influence, min(plain / variance, 1))
