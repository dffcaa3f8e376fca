"""Each person's expected amount and adjustment, from the audit's own fits."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from fairaudit.audit.adjusted import AdjustedGaps
from fairaudit.audit.amounts.gaps import AmountGaps
from fairaudit.errors import InputError
from fairaudit.estimate.fits import Coefficients
from fairaudit.models.arrays import Floats
from fairaudit.people.cells.numbers import NumberReader, finite
from fairaudit.remedies.fitted_gaps import FittedGap
from fairaudit.remedies.rows import Rows, of_groups, on_terms_of
from fairaudit.remedies.shares import CENTS, Aim, Behind, affordable_part, closing_shares
from fairaudit.spec.model import Spec
from fairaudit.wording import counted, quoted

_FINE = 6  # Decimals, for rates and other small numbers.
_BASIS_POINTS_IN_ONE = 10_000


class Adjustments:
    """Its arrays are by row of the source, and in each row's own currency and period."""

    def __init__(
        self,
        whole: AmountGaps,
        spec: Spec,
        closed: Sequence[FittedGap],
        others: Sequence[FittedGap],
    ) -> None:
        """`closed` are the gaps to close. The fits of `others` only say what is expected."""
        amount, people, self._limits = whole.amount, whole.people, spec.remedy
        columns = {"stated": amount.stated, "factor": amount.factor, "base": _base(whole, spec)}
        self.rows, self.sign = Rows(people, columns), amount.sign
        self.stated, factor, value, mass = map(
            self.rows.column, ("stated", "factor", whole.question.value, people.mass)
        )
        self.expected = self.stated + (self._expected([*closed, *others]) - value) / factor
        is_fine = amount.basis_points or np.nanmedian(np.abs(self.stated)) < 1
        self.decimals = _FINE if is_fine else CENTS

        shortfall = self.sign * (self.expected - self.stated)
        if self.sign < 0 and np.nanmin(self.stated) >= 0:  # No price is cut below 0.
            shortfall = np.minimum(shortfall, self.stated)
        self.index = index = np.flatnonzero(self._whole_cents(shortfall) > 0)
        self.uncapped = Behind(
            shortfall[index],
            self._whole_cents(shortfall[index]),
            factor[index],
            self.sign * value[index],
            (factor * self.rows.column(f"{amount.units or 1} * base"))[index],
            mass[index],
            self.decimals,
            bool(spec.remedy.base),
        )
        del factor, value, mass, shortfall  # Each has a value for every row.
        self.behind = self.uncapped
        if self._limits.max_raise is not None:
            most = self._whole_cents(self._limits.max_raise * np.abs(self.stated[index]))
            self.behind = self.behind._replace(cap=np.minimum(self.behind.cap, most))
        by_gap = dict(self._aims(closed))
        self.aims = [by_gap[gap] for gap in closed]
        self._closed = closed
        self.shares = self.closing_shares(self.behind)
        self._refuse_unknown_costs()
        self.part = affordable_part(self.behind, self.shares, self._limits.budget)
        self.given = self.behind.rounded(self.part * self.shares)

    @property
    def changes(self) -> Floats:
        """What is added to each amount, which for a price is negative."""
        return self.by_row(self.sign * self.given + 0.0)

    def by_row(self, values: Floats) -> Floats:
        """From the values of those who are behind, with 0 for the rest."""
        every = np.zeros(self.rows.count)
        every[self.index] = values
        return every

    def closing_shares(self, people: Behind) -> Floats:
        """In a stratum too thin for a fit of its own, people get at least their group's share."""
        pairs = list(zip((gap.wanted for gap in self._closed), self.aims, strict=True))
        common = [(gap, aim) for gap, aim in pairs if gap.scope == "strata"]
        shares = closing_shares([aim for _, aim in common], people)
        least = np.zeros(len(shares))
        for whole, aim in common:
            is_thin = np.zeros(len(shares), bool)
            is_thin[aim.group] = True
            for gap, part in pairs:
                if gap.scope == "stratum" and gap[:3] == whole[:3]:
                    is_thin[part.group] = False
            least[is_thin] = shares[is_thin]
        return closing_shares(self.aims, people, least)

    def _whole_cents(self, amounts: Floats) -> Floats:
        """Rounded down, though not by the error of a float."""
        cents = 10**self.decimals
        return np.asarray(np.floor(np.round(amounts * cents, 4)) / cents)

    def _expected(self, gaps: Sequence[FittedGap]) -> Floats:
        """On the audit's basis: the best that a reference's terms give, NaN where no fit says.

        A fit within a stratum or period outranks one of all rows.
        """
        best = np.full((2, self.rows.count), np.nan)
        references = {(gap.fit, gap.pair[1]): gap for gap in gaps if gap.fit.weight(gap.pair[1])}
        for layer in _layers(references.values()):
            sets = {gap.fit.part: (gap.fit.fit, _expected_sets(gap)) for gap in layer}
            sums, in_logs = layer[0].fit.sums, layer[0].gaps.in_logs
            line = best[int(bool(sums.scope))]
            for rows, _, (fitted, is_comparable) in self.rows.predicted(sums, sets):
                rows, fitted = rows[is_comparable > 0], fitted[is_comparable > 0] + sums.origins[-1]
                line[rows] = np.fmax(
                    line[rows], self.sign * (np.exp(fitted) if in_logs else fitted)
                )
        return np.asarray(self.sign * np.where(np.isnan(best[1]), best[0], best[1]))

    def _aims(self, closed: Sequence[FittedGap]) -> Iterator[tuple[FittedGap, Aim]]:
        is_behind = np.zeros(self.rows.count, bool)
        is_behind[self.index] = True
        for number, layer in enumerate(_layers(closed)):
            sets = {gap.fit.part: (gap.fit.fit, _aim_sets(gap)) for gap in layer}
            by_part = self.rows.predictions(layer[0].fit.sums, sets, is_behind)
            for gap in layer:
                rows, (influence, is_member) = by_part[gap.fit.part]
                pulls, members = influence * self.behind.mass[rows], np.flatnonzero(is_member > 0)
                group = rows[members], pulls[members]
                yield gap, Aim(gap.adverse or 0, gap.gaps.in_logs, rows, pulls, *group, number)

    def _refuse_unknown_costs(self) -> None:
        lacking = np.isnan(self.behind.cost) & (self.shares > 0)
        if lacking.any():
            raise InputError(
                f"The cost is unknown for {counted(int(lacking.sum()), 'row')} that would be "
                f"adjusted, since {quoted(self._limits.base or 'their working time')} is blank or "
                "negative there. Fill it in."
            )


def _layers(gaps: Iterable[FittedGap]) -> list[list[FittedGap]]:
    """Sets of gaps that one query serves: of one family, and each in another stratum or period."""
    layers: dict[object, list[FittedGap]] = defaultdict(list)
    taken: dict[AdjustedGaps, int] = defaultdict(int)
    for gap in gaps:
        layers[gap.family, taken[gap.fit]].append(gap)
        taken[gap.fit] += 1
    return list(layers.values())


def _expected_sets(gap: FittedGap) -> list[Coefficients]:
    """The prediction on the reference's terms, and whether the row's group can be compared."""
    fit, reference = gap.fit, gap.pair[1]
    comparable = np.zeros(fit.fit.groups)
    for group in filter(fit.weight, fit.grouping.groups):
        comparable[list(fit.columns(group))] = bool(
            group is reference or fit.gap((group, reference))
        )
    return [on_terms_of(fit.fit, fit.columns(reference)), of_groups(fit.fit, comparable)]


def _aim_sets(gap: FittedGap) -> list[Coefficients]:
    """A row's influence on the gap, and whether it is in the group."""
    fit, coefficient = gap.fit, gap.fit.gap(gap.pair)
    assert coefficient
    is_member = np.isin(range(fit.fit.groups), fit.columns(gap.pair[0]))
    return [coefficient.influence, of_groups(fit.fit, 1.0 * is_member)]


def _base(whole: AmountGaps, spec: Spec) -> str:
    """SQL for the money a year that one unit of an interest rate is."""
    source, points = whole.people.source, whole.amount.basis_points
    name = quoted(whole.grouping.words.name)
    if not spec.remedy.base:
        if points and spec.remedy.budget is not None:
            raise InputError(
                f"A budget is money, and {name} is an interest rate. Name the column of the sums "
                "that it is paid on with --base, or remedy.base."
            )
        return "1"
    if not points:
        raise InputError(
            f"base turns an interest rate into money. If {name} is one, say how it is written "
            "with `unit: percent` or `unit: fraction` under amount. If not, leave out base."
        )
    numbers, column = (
        NumberReader(source, spec.decimal, spec.unknowns),
        source.column(spec.remedy.base),
    )
    if numbers.holds_words(column):
        raise numbers.refuse_text(column)
    base = finite(numbers.sql(column))
    return f"CASE WHEN {base} >= 0 THEN {base} * {points / _BASIS_POINTS_IN_ONE} END"
