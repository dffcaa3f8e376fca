"""Logistic regression on groups and controls, with the engine doing the work on each row.

Each of Newton's steps is a weighted least-squares fit, so it takes the same sums as an amount's
adjusted gap does, and memory stays flat.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from math import log, sqrt
from typing import NamedTuple

import numpy as np

from fairaudit.audit.adjusted import THIN_OVERLAP, AdjustedGaps
from fairaudit.audit.fit_summary import summary
from fairaudit.audit.gaps import Pair
from fairaudit.estimate.fits import Coefficients, Columns, Fit, Term
from fairaudit.estimate.means import Moments
from fairaudit.estimate.odds import from_log_odds
from fairaudit.estimate.rates import Counts
from fairaudit.estimate.sums import Array, UndefinedError
from fairaudit.io.keeping import discard, kept
from fairaudit.io.sql import literal, product
from fairaudit.people.control_sums import ControlSums, control_sums
from fairaudit.people.controls import Control
from fairaudit.people.groupings import Grouping
from fairaudit.people.people import People, Stored
from fairaudit.people.summing import totals
from fairaudit.results.audit import Coefficient, Estimate, FitSummary
from fairaudit.wording import listing, quoted

# A fit that has an answer takes under ten steps, or about twenty if a number decides some rows.
_MOST_STEPS = 30
_SETTLED = 1e-6  # A step's change in a log odds ratio, and the relative change in its variance.
_SURE = 30  # Log odds beyond this are 0 or 1 to thirteen decimals.
_RUNAWAY = 0.01  # A last step that still moves log odds this much, over a control's range.
_PEOPLE_A_LEVEL = 10  # With m people to a level, a log odds ratio is about m / (m - 1) too large.
_ONE_OUTCOME = "{} people who have every control all get the same outcome"
_MOST_TEXTS_UNKEPT = 2  # With more, a step takes so many queries that its rows are kept.


class FittedOdds(NamedTuple):
    """A fit whose predictions for these people are their log odds."""

    people: People
    sums: ControlSums
    fit: Fit
    groups: Collection[Counts]  # Those that it can compare.
    columns: Callable[[Counts], Columns]


class AdjustedOdds:
    """Each group's odds of the favorable outcome over a reference's, at equal controls."""

    def __init__(
        self,
        people: People,
        value: str,
        grouping: Grouping,
        controls: Sequence[Control],
        reference: Counts,
        leaders: Sequence[Counts],
    ) -> None:
        """`value` is SQL for a row's share of the favorable outcome. Raises UndefinedError.

        Groups are set against the reference, and against the one of `leaders` with the best odds.
        """
        self._people, self._value, self._controls = people, value, controls
        self._reference, groups = reference, grouping.groups
        self.separating: list[Control] = []  # Those with values that always give one outcome.
        self.thin_overlaps: dict[Counts, str] = {}  # The controls that nearly give a group away.
        self.leader: Counts | None = None
        self.summary: FitSummary | None = None
        self.fitted: FittedOdds | None = None
        self._ratios: dict[Pair, Estimate] = {}
        self._reasons = dict.fromkeys(groups, _ONE_OUTCOME.format("its"))
        self._linear, groups = self._without_sure_rows(grouping)
        fit, texts = self._linear.fit, self._linear.sums.texts
        for text, levels in enumerate(np.bincount(fit.text_of)):
            if fit.people < _PEOPLE_A_LEVEL * levels:
                raise UndefinedError(
                    f"{quoted(texts[text].column.name)} has under {_PEOPLE_A_LEVEL} people for "
                    "each value, which would push the ratio away from 1. Name it under strata"
                )
        compared = []
        for group in (group for group in groups if group is not reference):
            pair = group, reference
            if reason := self._linear.estimate(pair).reason:  # It names a control at fault.
                self._reasons[group] = reason
                continue
            compared.append(group)
            if self._linear.overlap(pair) < THIN_OVERLAP:
                self.thin_overlaps[group] = self._linear.giveaway(pair)
        if compared:
            self._fit(compared, leaders)

    def ratio(self, group: Counts, other: Counts) -> Estimate:
        """A group's odds over those of the reference or the leader."""
        return self._ratios.get((group, other)) or Estimate.undefined(self._reasons[group])

    @property
    def why_not(self) -> str:
        """Why there is no leader."""
        return next(why for group, why in self._reasons.items() if group is not self._reference)

    @property
    def _decided(self) -> str:
        names = listing(control.column.name for control in self.separating)
        return f"the outcome follows from {names} alone, which leaves no odds to compare"

    def _without_sure_rows(self, grouping: Grouping) -> tuple[AdjustedGaps, list[Counts]]:
        """A level or a group with one outcome has infinite odds, and says nothing of the rest.

        Leaving its rows out gives the limit that the fit would creep toward. Returns the
        straight-line fit of the rest, and the groups that remain.
        """
        groups = grouping.groups
        while True:
            sums = control_sums(self._people, self._value)
            try:
                linear = AdjustedGaps(sums, (), grouping, self._controls, groups)
            except UndefinedError:
                if not self.separating:
                    raise
                raise UndefinedError(self._decided) from None
            fit, origin = linear.fit, sums.origins[-1]
            is_mixed = _are_mixed(fit.products[fit.first : -1, -1], fit.weights, origin)
            mixed = [g for g in groups if linear.weight(g) and is_mixed[linear.columns(g)[0]]]
            if self._reference not in mixed:
                raise UndefinedError(
                    self._decided if self.separating else _ONE_OUTCOME.format("the reference's")
                )
            if len(mixed) < len(groups):
                groups = mixed
                continue
            sure = set(fit.levels[~_are_mixed(fit.by_level[:, -1], fit.level_weights, origin)])
            tests = []
            for control, level_of in zip(sums.texts, sums.levels, strict=True):
                if texts := [literal(text) for text, level in level_of.items() if level in sure]:
                    tests.append(f"{control.name} NOT IN ({', '.join(texts)})")
                    self.separating += [control] if control not in self.separating else []
            if not tests:
                return linear, groups
            self._people = self._people.selecting({}, where=" AND ".join(tests))

    def _fit(self, groups: list[Counts], leaders: Sequence[Counts]) -> None:
        sums, fit, reference = self._linear.sums, self._linear.fit, self._reference
        # Newton's first step from even odds is the straight-line fit of 4 x (outcome - 0.5).
        columns, levels = fit.coefficients
        shift = (sums.origins[-1] - 0.5) * (np.arange(len(columns)) >= fit.first)
        coefficients = before = Coefficients(4 * (columns + shift), 4 * levels)
        gaps: dict[Counts, Term] = {}
        settled: dict[Counts, Term] = {}
        for _ in range(_MOST_STEPS):
            earlier, before = gaps, coefficients
            sums, fit = self._step(sums, fit, coefficients)
            coefficients = fit.coefficients
            gaps = {group: gap for group in groups if (gap := self._gap(fit, group, reference))}
            settled = {
                g: gap for g, gap in gaps.items() if g in earlier and _is_near(gap, earlier[g])
            }
            if len(settled) == len(gaps):
                break
        for number, move in zip(fit.numbers, coefficients.columns - before.columns, strict=False):
            low, high = fit.span(tuple(range(fit.groups)), number)
            if abs(move) * (high - low) > _RUNAWAY:
                self.separating.append(sums.numbers[number])
        if len(settled) < len(groups) and not self.separating:
            self.separating = list(self._controls)
        self._reasons |= dict.fromkeys(groups, self._decided)
        if not settled:
            return
        self.fitted = FittedOdds(
            self._people, sums, fit, [reference, *settled], self._linear.columns
        )
        odds = {reference: 0.0} | {group: gap.value for group, gap in settled.items()}
        leader = self.leader = max(
            (g for g in leaders if g in odds), key=odds.__getitem__, default=None
        )
        pairs = {(group, reference): gap for group, gap in settled.items()}
        for group in odds if leader and leader is not reference else ():
            if leader and group is not leader and (gap := self._gap(fit, group, leader)):
                pairs[group, leader] = gap
        likelihood, variances = self._last_pass(sums, fit, list(pairs.values()))
        for (pair, gap), variance in zip(pairs.items(), variances, strict=True):
            self._ratios[pair] = from_log_odds(gap.value, variance)
        terms = [Coefficient(g.name, gap.value, sqrt(gap.variance)) for g, gap in settled.items()]
        self.summary = summary("logistic", sums, fit, 1, self._mcfadden(likelihood), terms)

    def _mcfadden(self, mean_log_likelihood: float) -> float:
        """The share of the log-likelihood of a constant rate that the fit makes up."""
        fit = self._linear.fit
        rate = self._linear.sums.origins[-1] + float(fit.totals[-1] / fit.weights.sum())
        return 1 - mean_log_likelihood / (rate * log(rate) + (1 - rate) * log(1 - rate))

    def _step(
        self, sums: ControlSums, fit: Fit, coefficients: Coefficients
    ) -> tuple[ControlSums, Fit]:
        """One pass: least squares on the working outcome, weighted by p(1 - p)."""
        people, [log_odds] = sums.predictions({(): (fit, [coefficients])}, self._people)
        people = people.selecting({"p": _probability(log_odds), "q": _probability(f"-{log_odds}")})
        working = f"{log_odds} + {self._value} / p - (1 - {self._value}) / q"
        people = people.selecting({"spread": product(people.weight, "p", "q"), "working": working})
        people, count = replace(people, weight="spread"), people.stored.count
        if len(sums.texts) > _MOST_TEXTS_UNKEPT:
            query = f"SELECT * FROM {people.relation}"
            rows = kept(people.source, query, count * (len(people.controls) + 10))
            people = replace(people, stored=Stored(people.source, [rows], count), view=str)
        sums = ControlSums(people, "working", like=sums)
        discard(people.source, people.relation)
        return sums, sums.fit((), self._linear.column_of(sums), self._controls)

    def _gap(self, fit: Fit, group: Counts, other: Counts) -> Term | None:
        """A log odds ratio, and its variance where every row is an unweighted person."""
        pair = self._linear.columns(group), self._linear.columns(other)
        return fit.term(fit.contrast(pair)) if all(map(fit.weight, pair)) else None

    def _last_pass(
        self, sums: ControlSums, fit: Fit, gaps: list[Term]
    ) -> tuple[float, list[float]]:
        """The mean log-likelihood, and each gap's variance: with weights or units, the sandwich."""
        is_plain = self._people.weight == "1" and not self._reference.members
        sets = [fit.coefficients, *(gap.influence for gap in gaps if not is_plain)]
        people, (log_odds, *influences) = sums.predictions({(): (fit, sets)}, self._people)
        value, p, q = self._value, _probability(log_odds), _probability(f"-{log_odds}")
        [(likelihood,)] = people.source.rows(
            f"SELECT sum({people.mass} * ({value} * ln({p}) + (1 - {value}) * ln({q}))) "
            f"/ sum({people.mass}) FROM {people.relation}"
        )
        if is_plain:
            return likelihood, [gap.variance for gap in gaps]
        pulls = totals(people, [f"{one} * ({value} - {p})" for one in influences])[()]
        return likelihood, [Moments(pull, 0).total_error.variance for pull in pulls]


def _is_near(gap: Term, earlier: Term) -> bool:
    return max(abs(gap.value - earlier.value), abs(gap.variance / earlier.variance - 1)) < _SETTLED


def _are_mixed(outcomes: Array, weights: Array, origin: float) -> Array:
    """Whether rows with these weighted totals, less the origin, have both outcomes."""
    favorable = outcomes + origin * weights
    return np.asarray((1e-12 * weights < favorable) & (favorable < (1 - 1e-12) * weights))


def _probability(log_odds: str) -> str:
    return f"(1 / (1 + exp(-greatest(least({log_odds}, {_SURE}), -{_SURE}))))"
