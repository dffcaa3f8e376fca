"""Logistic regression on groups and controls, with the engine doing the work on each row.

Each of Newton's steps is a weighted least-squares fit, so it takes the same sums as an amount's
adjusted gap does, and memory stays flat.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from copy import copy
from typing import NamedTuple

from fairaudit.audit.amounts.adjusted import MAX_ADJUSTED_GROUPS, THIN_OVERLAP, AdjustedGaps, Pair
from fairaudit.estimate.counts import UndefinedError
from fairaudit.estimate.odds import from_log_odds
from fairaudit.estimate.regression import Coefficients, LeastSquares
from fairaudit.estimate.vectors import dot
from fairaudit.io.sql import literal
from fairaudit.people.control_sums import ControlSums, Design
from fairaudit.people.controls import Control
from fairaudit.people.people_rows import Cell, product
from fairaudit.results.audit import Estimate
from fairaudit.wording import listing, quoted

OUTCOME = "outcome"  # The column of `PeopleRows` that is 1 if favorable, and otherwise 0.
# A fit that has an answer takes under ten steps, or about twenty if a number decides some rows.
_MOST_STEPS = 30
_SETTLED = 1e-6  # A step's change in a log odds ratio, and the relative change in its variance.
_SURE = 30  # Log odds beyond this are 0 or 1 to thirteen decimals.
_RUNAWAY = 0.01  # A last step that still moves log odds this much, over a control's range.
_PEOPLE_A_LEVEL = 10  # With m people to a level, a log odds ratio is about m / (m - 1) too large.
_ONE_OUTCOME = "the reference's people who have every control all get the same outcome"


class _Gap(NamedTuple):
    """A log odds ratio, and its variance where every row is an unweighted person."""

    value: float
    variance: float
    influence: Coefficients

    def is_near(self, other: "_Gap") -> bool:
        change = abs(self.value - other.value), abs(self.variance / other.variance - 1)
        return max(change) < _SETTLED


class AdjustedOdds:
    """Each group's odds of the favorable outcome over a reference's, at equal controls."""

    def __init__(
        self,
        sums: ControlSums,
        group_of: Mapping[Cell, int],
        controls: Sequence[Control],
        reference: int,
    ) -> None:
        """`group_of` numbers the groups from 0. Raises UndefinedError."""
        if max(group_of.values()) >= MAX_ADJUSTED_GROUPS:
            raise UndefinedError(f"controls serve up to {MAX_ADJUSTED_GROUPS} groups")
        self._rows, self._controls = sums.rows, controls
        self.separating: list[Control] = []  # Those with values that always give one outcome.
        self.estimates = dict.fromkeys(
            set(group_of.values()) - {reference},
            Estimate.undefined("its people who have every control all get the same outcome"),
        )
        self.thin_overlaps: dict[int, str] = {}  # By group, the controls that nearly give it away.
        sums, kept = self._without_sure_rows(sums, group_of)
        if reference not in kept:
            raise UndefinedError(self._decided if self.separating else _ONE_OUTCOME)
        self._group_of = {cell: kept.index(n) for cell, n in group_of.items() if n in kept}
        linear = AdjustedGaps(sums, self._group_of, controls, [])
        self.design, self._distinct = linear.design, sums.distinct
        for control, levels in self.design.levels.items():
            if self.design.people < _PEOPLE_A_LEVEL * len(levels):
                raise UndefinedError(
                    f"{quoted(control.column.name)} has under {_PEOPLE_A_LEVEL} people for each "
                    "value, which would push the ratio away from 1. Name it under strata"
                )
        pairs: dict[int, Pair] = {}
        for group in set(kept) - {reference}:
            pair = (kept.index(group),), (kept.index(reference),)
            try:
                linear.value(pair)  # Names a control that gives the group away.
            except UndefinedError as error:
                self.estimates[group] = Estimate.undefined(str(error))
            else:
                pairs[group] = pair
                if linear.overlap(pair) < THIN_OVERLAP:
                    self.thin_overlaps[group] = linear.giveaway(pair)
        if pairs:
            self._fit(sums, pairs)

    @property
    def _decided(self) -> str:
        names = listing(control.column.name for control in self.separating)
        return f"the outcome follows from {names} alone, which leaves no odds to compare"

    def _without_sure_rows(
        self, sums: ControlSums, group_of: Mapping[Cell, int]
    ) -> tuple[ControlSums, list[int]]:
        """A level or a group with one outcome has infinite odds, and says nothing of the rest.

        Leaving its rows out gives the limit that the fit would creep toward. Also returns the
        groups that remain.
        """
        while True:
            design, origin = Design(sums, group_of, self._controls), sums.origins[-1]
            kept = [
                group
                for group, weight in enumerate(design.weights)
                if weight and _is_mixed(origin + design.mean([group]))
            ]
            group_of = {cell: group for cell, group in group_of.items() if group in kept}
            tests = []
            for control in design.texts:
                if texts := _sure_levels(sums, control, group_of):
                    tests.append(f"{control.name} NOT IN ({', '.join(map(literal, texts))})")
                    self.separating += [control] if control not in self.separating else []
            if not tests:
                return sums, kept
            rows = copy(sums.rows)
            rows.relation = f"(SELECT * FROM {rows.relation} WHERE {' AND '.join(tests)})"
            self._rows, sums = rows, ControlSums(rows, self._controls, OUTCOME)

    def _fit(self, sums: ControlSums, pairs: dict[int, Pair]) -> None:
        design = self.design
        # Newton's first step from even odds is the straight-line fit of 4 x (outcome - 0.5).
        slopes, levels = LeastSquares(design.cross_products).coefficients
        first, shift = len(design.numbers), 4 * (sums.origins[-1] - 0.5)
        numeric = [4 * own + (shift if place >= first else 0) for place, own in enumerate(slopes)]
        coefficients = Coefficients(numeric, [4 * own for own in levels])
        gaps: dict[int, _Gap] = {}
        settled: dict[int, _Gap] = {}
        for _ in range(_MOST_STEPS):
            earlier, before = gaps, coefficients
            design, fit, coefficients = self._step(design, coefficients)
            gaps = {n: own for n, pair in pairs.items() if (own := _gap(design, fit, pair))}
            settled = {
                n: own for n, own in gaps.items() if n in earlier and own.is_near(earlier[n])
            }
            if len(settled) == len(gaps):
                break
        for control, old, new in zip(
            design.numbers, before.numeric, coefficients.numeric, strict=False
        ):
            low, high = design.span(range(design.groups), control)
            if abs(new - old) * (high - low) > _RUNAWAY:
                self.separating.append(control)
        self.separating = self.separating or (
            [] if len(settled) == len(pairs) else [*self._controls]
        )
        self.estimates |= dict.fromkeys(pairs, Estimate.undefined(self._decided))
        variances = self._variances(design, coefficients, list(settled.values()))
        for (group, gap), variance in zip(settled.items(), variances, strict=True):
            self.estimates[group] = from_log_odds(gap.value, variance)

    def _step(
        self, design: Design, coefficients: Coefficients
    ) -> tuple[Design, LeastSquares, Coefficients]:
        """One pass: least squares on the working outcome, weighted by p(1 - p)."""
        rows = self._rows
        relation, [log_odds] = design.predictions([coefficients], rows.relation)
        kept = [*rows.groups, *(control.name for control in self._controls)]
        kept += [name for name in (rows.size, rows.weight) if name != "1"]
        fitted = (
            f"SELECT *, {_probability('log_odds')} AS p, {_probability('-log_odds')} AS q FROM "
            f"(SELECT {', '.join(kept)}, {OUTCOME}, {log_odds} AS log_odds FROM {relation})"
        )
        working = copy(rows)
        working.mass = product(rows.mass, "spread")
        working.relation = (
            f"(SELECT {', '.join(kept)}, p * q AS spread, "
            f"log_odds + {OUTCOME} / p - (1 - {OUTCOME}) / q AS {OUTCOME} FROM ({fitted}))"
        )
        sums = ControlSums(working, self._controls, OUTCOME, self._distinct)
        design = Design(sums, self._group_of, self._controls)
        fit = LeastSquares(design.cross_products)
        # The sums measure the outcome from an origin, which the groups' coefficients take back.
        first, (slopes, levels) = len(design.numbers), fit.coefficients
        numeric = [*slopes[:first], *(own + sums.origins[-1] for own in slopes[first:])]
        return design, fit, Coefficients(numeric, levels)

    def _variances(self, design: Design, fit: Coefficients, gaps: list[_Gap]) -> list[float]:
        """The model's own or, with weights or several rows for a person, the sandwich."""
        rows = self._rows
        if not gaps or (rows.weight == "1" and not rows.clustered):
            return [gap.variance for gap in gaps]
        fits = [fit, *(gap.influence for gap in gaps)]
        relation, (log_odds, *influences) = design.predictions(fits, rows.relation)
        residual = f"({OUTCOME} - {_probability(log_odds)})"
        squares = [(place, place) for place in range(len(gaps))]
        return rows.pull_products(relation, residual, influences, squares)


def _gap(design: Design, fit: LeastSquares, pair: Pair) -> _Gap | None:
    if not all(map(design.weight, pair)):
        return None
    contrast = design.contrast(*pair)
    influence = fit.influence(contrast)
    if not influence or (variance := dot(contrast, influence.numeric)) <= 0:
        return None
    return _Gap(dot(contrast, fit.coefficients.numeric), variance, influence)


def _sure_levels(sums: ControlSums, control: Control, group_of: Mapping[Cell, int]) -> list[str]:
    """The texts of the levels in which everyone has one outcome."""
    keys = sums.keys[control]
    weights: dict[str, float] = defaultdict(float)
    totals: dict[str, float] = defaultdict(float)
    for (*cell, text), (_, weight, *_, total) in sums.by_level[control]:
        if tuple(cell) in group_of:
            weights[keys[text]] += weight
            totals[keys[text]] += total
    sure = {key for key in weights if not _is_mixed(sums.origins[-1] + totals[key] / weights[key])}
    return [text for text, key in keys.items() if key in sure]


def _is_mixed(rate: float) -> bool:
    return 1e-12 < rate < 1 - 1e-12


def _probability(log_odds: str) -> str:
    return f"(1 / (1 + exp(-greatest(least({log_odds}, {_SURE}), -{_SURE}))))"
