"""A plan for an amount: the adjustments, the audit of the new amounts, and what it all costs."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from math import log10

import numpy as np
import pyarrow as pa
from msgspec import structs

from fairaudit.audit.amounts.gaps import AmountGaps
from fairaudit.audit.assessment import Assessment
from fairaudit.estimate.catalog import ADVERSE_GAP
from fairaudit.estimate.disclosure import FEWEST_FOR_A_MEAN, suppressed
from fairaudit.estimate.sums import PERSON
from fairaudit.io.source import Source, batch_rows
from fairaudit.io.spreadsheet import NUMBER_FORMAT
from fairaudit.models.arrays import Floats
from fairaudit.people.groupings import UNKNOWN_NAME
from fairaudit.people.pay_basis import A_YEAR, AN_HOUR
from fairaudit.people.table import STRATUM
from fairaudit.remedies.adjustments import Adjustments
from fairaudit.remedies.fitted_gaps import Fits, FittedGap, distinct, figure_of
from fairaudit.remedies.shares import gains_of
from fairaudit.remedies.wanted import PARTS, Wanted, against_reference, open_gaps
from fairaudit.results.audit import Estimate, Report, Rule
from fairaudit.results.remedy import Cost, Limit, Plan, PlannedGap
from fairaudit.spec.model import Spec
from fairaudit.wording import CHECK, counted

ADDED = EXPECTED, ADJUSTMENT, AMOUNT = "fair_expected", "fair_adjustment", "fair_amount"
REFUND = "fair_refund"
_BUDGETS = np.linspace(0, 1, 11)  # Parts of the whole plan, at which the chart has points.
_LARGE = 0.25  # Of a person's own amount.
_CLOSED = 1e-6  # Of a gap.
_NO_FIT = Estimate.undefined("the new amounts give no such gap"), None

Measure = Callable[[Spec], tuple[Report, Assessment]]


class AmountRemedy:
    def __init__(self, result: Assessment, wanted: Sequence[Wanted]) -> None:
        self._spec, fits = result.spec, Fits(result)
        singles = [gaps for gaps in result.gaps if not gaps.grouping.is_intersection]
        assert isinstance(singles[0], AmountGaps)
        self._whole, self._singles = singles[0], singles
        self._name = self._whole.grouping.words.name
        self._source: Source = self._whole.people.source
        self._source.refuse_taken([*ADDED, REFUND])
        assert self._spec.amount
        cells = self._source.first_rows.get(self._source.column(self._spec.amount.column).name, [])
        self._is_percent = any("%" in cell for cell in cells if cell)
        wanted = list(map(fits.facing_the_harm, wanted))
        self._closed = closed = fits.to_close(wanted)
        # People outside every gap to close have an expected amount too.
        rule = Rule(ADVERSE_GAP, 0, "balanced")
        usual = [gap for gaps in singles for gap in against_reference(gaps, rule)]
        is_whole = any(gap.wanted.scope not in PARTS for gap in closed)
        others = [*fits.together(closed), *filter(None, map(fits.find, [] if is_whole else usual))]
        self._made = Adjustments(self._whole, self._spec, closed, others)
        self._shown = distinct([*(gap.wanted for gap in closed), *filter(fits.find, wanted)])
        self._before = fits.published(self._shown)
        self.unplanned = [gap for gap in distinct(wanted) if gap not in self._before]
        self._size = self._made.rows.column(self._whole.people.size)
        self._costs, self._unassessed = list(self._by_group()), self._count_unassessed()
        self.repeats_people = self._repeats_people()
        self._made.rows.close()
        self.is_within_budget = self._made.part == 1

    def audit_after(self, measure: Measure) -> tuple[Report, list[Wanted]]:
        """A whole audit of the new amounts, as if it read the written file, and its open gaps."""
        spec, source = self._spec, self._source
        assert spec.amount
        with source.beside(ADJUSTMENT, pa.array(self._made.changes), "DOUBLE"):
            change = f"coalesce({source.added[source.column(ADJUSTMENT)]}, 0)"
            source.add_column(AMOUNT, f"round({self._whole.amount.stated} + {change}, 9)", "DOUBLE")
            report, result = measure(
                structs.replace(spec, amount=structs.replace(spec.amount, column=AMOUNT))
            )
            name = result.gaps[0].grouping.words.name
            after = Fits(result).published([gap._replace(audit=name) for gap in self._shown])
        self._after = {gap: after.get(gap._replace(audit=name), _NO_FIT) for gap in self._shown}
        return report, [
            g._replace(audit=self._name) for g in open_gaps(report.gate) if g.audit == name
        ]

    def plan(self) -> Plan:
        """Once the new amounts are audited."""
        made, behind = self._made, self._made.behind
        size, whole = self._size[made.index], behind.rounded(made.shares)
        free = whole
        if self._spec.remedy.max_raise is not None:
            free = made.uncapped.rounded(made.closing_shares(made.uncapped))

        def cost(adjustments: Floats) -> float | None:
            is_private = 0 < size[adjustments > 0].sum() < FEWEST_FOR_A_MEAN
            return None if is_private else round(behind.total(adjustments), 2)

        budgets, lefts = [], []
        for part in _BUDGETS if cost(whole) else ():
            budgets.append(behind.total(step := behind.adjustments(part * made.shares)))
            lefts.append(self._left(step))
        aims = dict(zip((gap.wanted for gap in self._closed), range(len(made.aims)), strict=True))
        is_capped = (made.given == behind.cap) & (behind.cap < made.uncapped.cap) & (whole > 0)
        return Plan(
            figure=figure_of(self._whole),
            basis=self._cost_basis(),
            adjusted=round(size[made.given > 0].sum()),
            cost=cost(made.given),
            cost_without_budget=cost(whole),
            cost_without_limits=cost(free),
            at_max_raise=round(size[is_capped].sum()),
            unassessed=self._unassessed,
            gaps=[self._planned(gap, aims.get(gap), lefts) for gap in self._shown],
            costs=self._costs,
            budgets=budgets,
        )

    def cautions(self) -> Iterator[str]:
        """What to look at before anything is paid."""
        made = self._made
        if large := int((made.given > _LARGE * np.abs(made.stated[made.index])).sum()):
            yield (
                f"{CHECK}The plan moves over a quarter of the amount in {counted(large, 'row')}. "
                "Look there for a wrong amount or a missing control, or set --max-raise."
            )
        if self.repeats_people:
            yield (
                f"{CHECK}Some people have several rows, and each row is adjusted, as for back pay. "
                "To plan raises, keep one row for each, as with --keep year=2026."
            )

    def batches(self, as_text: bool) -> Iterator[pa.RecordBatch]:
        """Every row and column of the source, with ours after them."""
        source, made, start = self._source, self._made, 0
        source.expose_every_column()
        selected = {column.sql: column.sql for column in source.columns}
        selected |= {"stated": self._whole.amount.stated, "is_record": source.is_record}
        changes, expected = made.changes, np.round(made.expected, made.decimals)
        money = made.by_row(made.behind.costs(made.given))

        for batch in source.select(selected, batch_rows(len(selected) + 10)):
            stated, is_record = (c.to_numpy(zero_copy_only=False) for c in batch.columns[-2:])

            def part(array: Floats, rest: float, rows: int = len(batch), at: int = start) -> Floats:
                some = array[at : at + rows]
                return np.append(some, np.full(rows - len(some), rest))

            planned = part(made.stated, np.nan)
            is_audited = ~np.isnan(planned)
            # Or an adjustment would stand beside somebody else.
            assert np.array_equal(planned[is_audited], stated[is_audited]), "rows changed order"
            stated = np.where(is_audited | is_record, stated, np.nan)
            change = part(changes, 0) + 0 * stated
            added = {EXPECTED: part(expected, np.nan), ADJUSTMENT: change + 0.0}
            added[AMOUNT] = np.round(stated + change, 9)
            if self._spec.remedy.base:
                added[REFUND] = part(money, 0) + 0 * stated
            batch = pa.record_batch(batch.columns[:-2], source.names)
            for name, numbers in added.items():
                batch = batch.append_column(*self._column(name, numbers, as_text))
            yield batch
            start += len(batch)

    def _column(self, name: str, numbers: Floats, as_text: bool) -> tuple[pa.Field, pa.Array]:
        """Written as the amounts beside it are: with their decimal mark, and any percent sign."""
        import pyarrow.compute as pc

        sign = "%" * (self._is_percent and name != REFUND)
        column = pa.array(
            np.round(100 * numbers, 7) if sign and as_text else numbers, from_pandas=True
        )
        if as_text and (sign or self._whole.amount.decimal == ","):
            text = pc.replace_substring(column.cast(pa.string()), ".", self._whole.amount.decimal)
            column = pc.binary_join_element_wise(text, sign, "")
        decimals = 2 if name == REFUND else self._made.decimals
        if points := self._whole.amount.basis_points * (name != REFUND):
            decimals = round(log10(points)) + 1  # A tenth of a basis point.
        style = f"#,##0.{'0' * (decimals - 2 * len(sign))}{sign}"
        return pa.field(name, column.type, metadata={NUMBER_FORMAT: style}), column

    def _left(self, adjustments: Floats) -> list[float]:
        """What is left of each aim's gap."""
        gains = gains_of(self._made.behind, adjustments)
        return [aim.left(gains) for aim in self._made.aims]

    def _planned(self, wanted: Wanted, number: int | None, lefts: list[list[float]]) -> PlannedGap:
        """`number` is that of its aim. With strata, a gap over all rows has none of its own."""
        (before, coefficient), (after, new) = self._before[wanted], self._after[wanted]
        names = wanted.attribute, wanted.group, wanted.reference, wanted.scope, wanted.within
        planned = PlannedGap(*names, before, after, coefficient, new, None)
        if number is None:
            is_open = (after.low or 0) > 0 and self.is_within_budget
            return structs.replace(planned, open_because="strata" if is_open else None)
        made, aim = self._made, self._made.aims[number]
        left = (each[number] for each in lefts if before.value is not None)
        return structs.replace(
            planned,
            share=made.part * float(made.shares[aim.group].min() if len(aim.group) else 0),
            open_because=self._limit(number),
            by_budget=[self._figure(self._closed[number], before, gap) for gap in left],
        )

    def _limit(self, number: int) -> Limit | None:
        tolerance = _CLOSED * abs(self._made.aims[number].gap)
        planned, whole, capped, uncapped = (each[number] for each in self._left_if_freer)
        if planned <= tolerance:
            return None
        if whole < planned - tolerance:
            return "budget"
        return "max_raise" if uncapped < capped - tolerance else "expected"

    @cached_property
    def _left_if_freer(self) -> list[list[float]]:
        """The gaps as planned, with no budget, at each cap, and at each expected amount."""
        made = self._made
        planned = map(made.behind.adjustments, (made.part * made.shares, made.shares))
        return list(map(self._left, [*planned, made.behind.cap, made.uncapped.cap]))

    def _figure(self, gap: FittedGap, before: Estimate, left: float) -> float:
        """What is left of a coefficient, as the report gives gaps."""
        if gap.gaps.in_logs:
            logs = Estimate(-self._made.sign * left, None, None)
            return gap.gaps.adverse_share(logs, 1, in_logs=True).value or 0.0
        return (before.value or 0) * left / (gap.adverse or 1)

    def _cost_basis(self) -> str:
        amount = self._whole.amount
        if amount.basis_points:
            return A_YEAR if self._spec.remedy.base else "points of the rate"
        if amount.units:
            return amount.basis.replace(AN_HOUR, A_YEAR).replace(" at full time", "")
        return amount.basis

    def _by_group(self) -> Iterator[Cost]:
        """For each attribute, over all rows and in each stratum."""
        made, people = self._made, self._whole.people
        rows = np.flatnonzero(~np.isnan(made.rows.column(self._whole.question.value)))
        money = made.by_row(made.behind.costs(made.given) * made.behind.mass)
        terms = self._size[rows], (self._size * (made.changes != 0))[rows], money[rows]
        strata = people.slices.get(STRATUM, [""])
        stratum = made.rows.column(STRATUM)[rows].astype(int) if self._spec.strata else 0
        for grouping in (g.grouping for g in self._singles if not g.grouping.is_estimated):
            names = [*grouping.attributes[0].groups, UNKNOWN_NAME]
            codes = made.rows.column(people.groups[grouping.places[0]])[rows].astype(int)
            cells = np.where(codes < 0, len(names) - 1, codes) * len(strata) + stratum
            size = len(names) * len(strata)
            sums = np.array([np.bincount(cells, term, size) for term in terms])
            sums = sums.reshape(len(terms), len(names), len(strata))
            yield from _costs(grouping.name, names, [""], sums.sum(axis=2, keepdims=True))
            yield from _costs(grouping.name, names, strata, sums) if self._spec.strata else ()

    def _repeats_people(self) -> bool:
        """Whether anyone is adjusted in more than one row."""
        made = self._made
        if PERSON not in self._whole.people.units:
            return False
        persons = made.rows.column(f"{PERSON} >> 12")[made.index[made.given > 0]]
        return len(np.unique(persons, equal_nan=False)) < len(persons)

    def _count_unassessed(self) -> int:
        """Those in a group that is remedied, who lack a control."""
        made, people = self._made, self._whole.people
        lacking = np.isnan(made.expected) & ~np.isnan(made.rows.column(self._whole.question.value))
        if not (lacking.any() and self._closed):
            return 0
        rows, is_member = np.flatnonzero(lacking), np.zeros(lacking.sum(), bool)
        codes = {name: made.rows.column(name)[rows] for name in (*people.groups, *people.slices)}
        for gap in self._closed:
            grouping, part = gap.gaps.grouping, gap.fit.sums.parts[gap.fit.part].codes
            names = [*(people.groups[n] for n in grouping.places), *gap.fit.sums.scope]
            for key in grouping.keys(gap.pair[0]):
                pairs = zip(names, (*key, *part), strict=True)
                is_member |= np.all([codes[name] == code for name, code in pairs], axis=0)
        return round(float(self._size[rows[is_member]].sum()))


def _costs(
    attribute: str, groups: Sequence[str], strata: Sequence[str], sums: Floats
) -> Iterator[Cost]:
    """`sums` has the people, the adjusted and the money, each by group and stratum."""
    people, adjusted, money = sums
    hidden = suppressed(dict(np.ndenumerate(adjusted)), (0, 1))
    for cell in zip(*np.nonzero(adjusted), strict=True):
        cost = None if cell in hidden else round(float(money[cell]), 2)
        counts = round(people[cell]), round(adjusted[cell])
        yield Cost(attribute, groups[cell[0]], strata[cell[1]], *counts, cost)
