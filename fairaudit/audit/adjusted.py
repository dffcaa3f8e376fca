"""Gaps between people with equal controls, from one least-squares fit on the groups' columns."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from math import sqrt
from typing import NamedTuple

import numpy as np

from fairaudit.audit.fit_summary import summary
from fairaudit.audit.gaps import Gaps, Pair
from fairaudit.estimate.disclosure import FEWEST_PEOPLE
from fairaudit.estimate.fits import Coefficients, Columns, Fit
from fairaudit.estimate.means import Moments, SamplingError, estimate
from fairaudit.estimate.rates import EVERYONE, Counts
from fairaudit.estimate.sums import Array, UndefinedError
from fairaudit.estimate.variance import FEWEST_FOR_OWN_SPREAD, Members
from fairaudit.people.control_sums import ControlSums
from fairaudit.people.controls import Control, control_names
from fairaudit.people.groupings import Grouping, group_key
from fairaudit.people.summing import totals
from fairaudit.people.table import Part
from fairaudit.results.audit import Coefficient, Estimate, FitSummary
from fairaudit.values import name_key
from fairaudit.wording import listing, percent

# The work on each row grows with the number of groups. Censuses have fewer categories than this.
MAX_ADJUSTED_GROUPS = 250
# Overlap is the inverse of the variance inflation factor, whose usual limits are 4 and 10.
THIN_OVERLAP, NO_OVERLAP = 0.25, 0.1
# Ranges that only touch leave a straight line to guess what the other group would get.
_LEAST_SHARED_RANGE = 0.05
_FEWEST_SPARE_ROWS = 3  # Beyond one for each coefficient. Fewer say nothing about the noise.


class _Gap(NamedTuple):
    value: float
    factors: Array  # Of the coefficients.
    influence: Coefficients
    overlap: float


def held_equal(gaps: Gaps) -> list[Control]:
    """An attribute is no control in its own audit, though it may be one in another's."""
    attributes, people = set(map(name_key, gaps.grouping.names)), gaps.question.people
    return [
        c for c in (people.controls if people else ()) if name_key(c.column.name) not in attributes
    ]


class AdjustedGaps:
    """One fit on an attribute's groups and the controls, and any gap that it gives."""

    def __init__(
        self,
        sums: ControlSums,
        part: Part,
        grouping: Grouping,
        controls: Sequence[Control],
        groups: Collection[Counts] = (),
    ) -> None:
        """`groups` are those in the fit, if not the grouping's own. Raises UndefinedError."""
        self.sums, self.part, self.grouping, self.controls = sums, part, grouping, controls
        self._groups = groups or grouping.groups
        if len(self._groups) > MAX_ADJUSTED_GROUPS:
            raise UndefinedError(f"controls serve up to {MAX_ADJUSTED_GROUPS} groups")
        self._numbers: dict[tuple[tuple[int, ...], int], int] = {}
        for key in (key for group in self._groups for key in grouping.keys(group)):
            rows, shares, _ = grouping.entries(key)
            for entry in shares:
                self._numbers.setdefault((rows, entry), len(self._numbers))
        if part not in sums.parts or not (self.column_of(sums) >= 0).any():
            raise UndefinedError(f"nobody has a value in all of {_names(sums.numbers)}")
        self.fit = sums.fit(part, self.column_of(sums), controls)
        self._spare = self.fit.people - self.fit.rank
        self._errors: dict[Pair, SamplingError] = {}
        self._bases: dict[Pair, float] = {}
        self.columns = cache(self._columns)
        self.gap = cache(lambda pair: self._gap_in(self.fit, pair))
        self._alone = cache(lambda control: sums.fit(part, self.fit.column_of, [control]))

    def column_of(self, sums: ControlSums) -> Array:
        """As `Fit` takes it, for the cells of these or like sums."""
        keys = (group_key(cell, self.grouping.places) for cell in sums.parts[self.part].cells)
        entries = range(1 + len(sums.people.shares))
        return np.array(
            [[self._numbers.get((key, entry), -1) for entry in entries] for key in keys]
        )

    def _columns(self, group: Counts) -> Columns:
        each = map(self.grouping.entries, self.grouping.keys(group))
        return tuple(self._numbers[rows, entry] for rows, _, entries in each for entry in entries)

    def weight(self, group: Counts) -> float:
        """That of its people who have every numeric control."""
        return self.fit.weight(self.columns(group))

    def value(self, pair: Pair) -> float:
        """The gap alone. Raises UndefinedError, which names the controls at fault."""
        fit, sums, is_estimated = self.fit, self.sums, self.grouping.is_estimated
        if not all(map(self.weight, pair)):
            names = _names(sums.numbers)
            raise UndefinedError(f"nobody in one of the groups has a value in all of {names}")
        if self._spare < (FEWEST_FOR_OWN_SPREAD if is_estimated else _FEWEST_SPARE_ROWS):
            finest = (
                [sums.texts[np.bincount(fit.text_of).argmax()]] if fit.texts else self.controls[:1]
            )
            raise UndefinedError(
                f"there are too few people for so many levels of {_names(finest)}. Use a coarser "
                "control"
            )
        for number in fit.numbers:
            ours, theirs = (fit.span(self.columns(group), number) for group in pair)
            shared = min(ours[1], theirs[1]) - max(ours[0], theirs[0])
            narrower, control = min(ours[1] - ours[0], theirs[1] - theirs[0]), sums.numbers[number]
            if shared < (_LEAST_SHARED_RANGE * narrower if control.is_continuous else 0):
                raise UndefinedError(
                    f"the groups have no overlap in {_names([control])}. Remove that control"
                )
        if is_estimated and self.overlap(pair) < NO_OVERLAP:
            names = _names(self.controls)
            raise UndefinedError(f"the probabilities say almost nothing beyond {names}. Use fewer")
        if not (gap := self.gap(pair)):
            raise UndefinedError(f"{self.giveaway(pair)}, so no two people can be compared")
        return gap.value

    def estimate(self, pair: Pair) -> Estimate:
        """With an interval and a test if `measure_errors` has been given the pair."""
        try:
            value = self.value(pair)
        except UndefinedError as error:
            return Estimate.undefined(str(error))
        return (
            estimate(value, self._errors[pair])
            if pair in self._errors
            else Estimate(value, None, None)
        )

    def base(self, pair: Pair) -> float:
        """What the group would get on the reference's terms, where the two are compared.

        The reference's own mean would not do: if men hold the best-paid jobs, a gap of 8% in every
        job is a much smaller share of it. An estimated group's is known only with its error.
        """
        gap, origin = self.gap(pair), self.sums.origins[-1]
        assert gap
        if pair[0].is_estimated:
            return origin + self._bases.get(pair, self.fit.totals[-1] / self.fit.weights.sum())
        return origin + self.fit.balanced_mean(self.columns(pair[0]), gap.influence) - gap.value

    @property
    def noise(self) -> float:
        """The variance of what the groups and the controls leave unexplained."""
        fit = self.fit
        return float(fit.residual_squares / fit.weights.sum() * fit.people / max(self._spare, 1))

    def overlap(self, pair: Pair) -> float:
        """The share of the data's evidence on a gap that is left once the controls are held equal.

        It is 1 where the groups are alike in the controls, and 0 where these tell them apart.
        """
        return gap.overlap if (gap := self.gap(pair)) else 0.0

    def giveaway(self, pair: Pair) -> str:
        """Names the controls that leave two groups little overlap."""

        def alone(control: Control) -> float:
            return gap.overlap if (gap := self._gap_in(self._alone(control), pair)) else 0.0

        ranked, overlap = sorted(self.controls, key=alone), self.overlap(pair)
        named = [control for control in ranked if alone(control) < THIN_OVERLAP]
        culprits = named or ranked
        subject, verb = f"the control {_names(culprits)}", "gives"
        if len(control_names(culprits)) > 1:
            subject = f"the controls {_names(culprits)} {'each' if named else 'together'}"
            verb = "give"
        if not overlap:
            return f"{subject} {verb} the group away"
        return f"{subject} nearly {verb} the group away (the overlap is {percent(overlap)})"

    def uncontrolled(self, group: Counts, other: Counts) -> float:
        """The share of a group that a missing control keeps out of its comparison with another."""
        fit = self.fit
        blanks = fit.by_level[[not self.sums.level_names[level] for level in fit.levels]]
        ours, theirs = (
            blanks[:, [fit.first + c for c in self.columns(side) if c < fit.groups]].sum(axis=1)
            / self.weight(side)
            for side in (group, other)
        )
        compared = self.weight(group) * (1 - (ours - theirs).max(initial=0))
        return float(1 - compared / group.total(EVERYONE).weight)

    def explained(self, pair: Pair) -> dict[str, float]:
        """Oaxaca and Blinder's split, pooled with group indicators: each control's part of the gap.

        With the adjusted gap, the parts add up to the raw gap among the people in the fit.
        """
        fit, gap = self.fit, self.gap(pair)
        assert gap
        numbers, levels = fit.explained(gap.factors)
        each = {self.sums.numbers[n]: part for n, part in zip(fit.numbers, numbers, strict=True)}
        each |= {self.sums.texts[n]: levels[fit.text_of == n].sum() for n in fit.texts}
        # Columns that are crossed have one part between them, since any split would fit as well.
        names = {control.column.name: control.column.name for control in self.controls}
        names |= {
            name: control.column.name for control in self.controls for name in control.crosses
        }
        parts = dict.fromkeys(names.values(), 0.0)
        for control, part in each.items():
            parts[names[control.column.name]] += float(part)
        return parts

    def summary(self, gaps: Iterable[Pair]) -> FitSummary | None:
        """With a term for each of these pairs. Too few spare rows would give amounts away."""
        fit = self.fit
        if self._spare < FEWEST_PEOPLE:
            return None
        noise, terms = fit.residual_squares / self._spare, []
        for pair in gaps:
            if (gap := self.gap(pair)) and (term := fit.term(gap.factors)):
                terms.append(Coefficient(pair[0].name, gap.value, sqrt(noise * term.variance)))
        squares = float(fit.products[-1, -1] - fit.totals[-1] ** 2 / fit.weights.sum())
        r_squared = 1 - fit.residual_squares / squares if squares > 0 else None
        return summary("linear", self.sums, fit, noise, r_squared, terms)

    def standard_errors(self, pair: Pair) -> tuple[float, float]:
        """The one behind the interval, and the classical one that takes all noise to be alike."""
        return sqrt(self._errors[pair].variance), sqrt(self._classical_variance(pair))

    def _gap_in(self, fit: Fit, pair: Pair) -> _Gap | None:
        factors = fit.contrast((self.columns(pair[0]), self.columns(pair[1])))
        if not (term := fit.term(factors)):
            return None
        value, variance, influence = term
        # Where amounts follow the controls exactly, rounding error would be a gap beyond chance.
        if value**2 * fit.weights.sum() <= 1e-18 * fit.products[-1, -1]:
            value = 0.0
        plain = float(factors[fit.first :] @ fit.plain_influence(factors))
        return _Gap(value, factors, influence, min(plain / variance, 1))

    def _predictors(self, pairs: Sequence[Pair], slots: int) -> list[Coefficients]:
        """The fit and each pair's influence; for estimated groups, also what their bases need."""
        fit = self.fit
        nothing = Coefficients(*(0 * array for array in fit.coefficients))
        spare = [nothing] * (slots - len(pairs))
        sets = [fit.coefficients, *(gap.influence for gap in map(self.gap, pairs) if gap), *spare]
        if self.grouping.is_estimated:
            columns = np.arange(len(nothing.columns)) - fit.first
            sets.append(fit.coefficients._replace(columns=fit.coefficients.columns * (columns < 0)))
            ours = (1.0 * np.isin(columns, self.columns(group)) for group, _ in pairs)
            sets += [*(nothing._replace(columns=indicator) for indicator in ours), *spare]
        return sets

    def _take_errors(self, pairs: Sequence[Pair], slots: int, each: Sequence[Members]) -> None:
        """`each` has the sums of the residuals, of each pair's pulls, and of any bases."""
        residuals = Moments(each[0], 0)
        skewness = residuals.error.skewness * sqrt(residuals.size)
        for number, pair in enumerate(pairs, 1):
            pull = Moments(each[number], 0)
            # A small group may not show the skew that everyone's residuals do.
            ours, theirs = (1 / self._size(group) for group in pair)
            expected = skewness * (ours**2 - theirs**2) / (ours + theirs) ** 1.5
            error = pull.total_error.at_least_as_skewed(expected)
            self._errors[pair] = self._corrected(pair, error)
            if self.grouping.is_estimated and (gap := self.gap(pair)):
                effect = np.maximum(-gap.factors, 0) @ self.fit.coefficients.columns
                self._bases[pair] = float(effect) + each[slots + number].total("weighted", 1)

    def _corrected(self, pair: Pair, error: SamplingError) -> SamplingError:
        """The sandwich variance, scaled up for the coefficients that were fitted (HC1)."""
        fit, spare = self.fit, self._spare
        compared = min(map(self._size, pair)) * self.overlap(pair)
        degrees_of_freedom = max(min(compared - 1, spare), 1)
        # Those who are alone in a level are fitted exactly by its coefficient.
        alone = np.bincount(fit.text_of, fit.level_people == 1).max(initial=0)
        fitted = float(max(fit.people - alone - fit.groups, spare)) / spare
        robust = error.variance * fitted * (1 + 1 / degrees_of_freedom)
        # A few people can be fitted almost exactly, which says nothing of their noise.
        if (
            compared < FEWEST_FOR_OWN_SPREAD
            and (classical := self._classical_variance(pair)) > robust
        ):
            persons = sum(group.people for group in self._groups)
            return SamplingError(classical, error.third_moment, max(min(spare, persons - 2), 1))
        return SamplingError(robust, error.third_moment, degrees_of_freedom)

    def _classical_variance(self, pair: Pair) -> float:
        return self.noise * sum(1 / self._size(group) for group in pair) / self.overlap(pair)

    def _size(self, group: Counts) -> float:
        """The effective number of its persons in the fit."""
        return group.size * self.weight(group) / group.total(EVERYONE).weight


def measure_errors(wanted: Mapping[AdjustedGaps, Iterable[Pair]]) -> None:
    """Sum each person's pull on each gap, in one more pass for all these fits of the same sums.

    A pull is a row's influence times its residual, so a gap's error is that of their total.
    """
    pairs = {
        gaps: known
        for gaps, listed in wanted.items()
        if (known := [p for p in dict.fromkeys(listed) if gaps.estimate(p).value is not None])
    }
    if not pairs:
        return
    sums, slots = next(iter(pairs)).sums, max(map(len, pairs.values()))
    fits = {
        gaps.part: (gaps.fit, gaps._predictors(listed, slots)) for gaps, listed in pairs.items()
    }
    people, (fitted, *columns) = sums.predictions(fits)
    residual, influences = f"({sums.terms[-1]} - {fitted})", columns[:slots]
    values = [residual, *(f"{influence} * {residual}" for influence in influences)]
    for influence, indicator in zip(influences, columns[slots + 1 :], strict=False):
        values.append(f"{indicator} * {influence} * {columns[slots]}")
    by_part = totals(people, values, sums.scope)
    for gaps, listed in pairs.items():
        gaps._take_errors(listed, slots, by_part[gaps.part])


def _names(controls: Sequence[Control]) -> str:
    return listing(control_names(controls))
