"""The EU's pay gap in each category of worker, raw and with the controls held equal."""

from collections.abc import Iterator, Sequence

from msgspec import structs

from fairaudit.audit.adjusted import THIN_OVERLAP
from fairaudit.audit.amounts.details import coarsened
from fairaudit.audit.amounts.gaps import AmountGaps
from fairaudit.audit.amounts.metrics import rescaled
from fairaudit.audit.assessment import Assessment
from fairaudit.decision.amounts import GAP_BOUND
from fairaudit.decision.engine import every_rule
from fairaudit.estimate import means
from fairaudit.estimate.catalog import CATEGORY_GAP
from fairaudit.estimate.disclosure import FEWEST_PEOPLE, suppressed
from fairaudit.estimate.means import Moments
from fairaudit.estimate.rates import Counts
from fairaudit.gate.comparison import Contrast
from fairaudit.gate.rules import is_beyond, one_sided_limits, open_margin
from fairaudit.people.groupings import SMALL_PERCENT
from fairaudit.people.table import PERIOD, STRATUM
from fairaudit.results.audit import Detail, Estimate, Rule
from fairaudit.results.pay import PayCategory

# If more of either sex lack a control, a gap could shrink only because they were left out.
_MOST_UNCONTROLLED = 0.1
_TRIGGER = Rule(CATEGORY_GAP, GAP_BOUND, "balanced")


def judge_categories(
    result: Assessment, gaps: AmountGaps, women: Counts, men: Counts
) -> list["Category"]:
    """Gate each category, over all rows and in each period. Returns those of all rows."""
    spec = result.spec
    rule = next(rule for rule in every_rule(spec) if rule.name == CATEGORY_GAP)
    whole = gaps.in_means()
    keys = [gaps.grouping.key_of[sex] for sex in (women, men)]
    categories = _categories([whole], keys, rule)
    result.checks += (check for category in categories for check in category.checks())
    for category in _categories([*whole.within(PERIOD).values()] if spec.by else [], keys, rule):
        result.period_checks[category.gaps.part[0]].checks += category.checks()
    return categories


def category_rows(
    categories: list["Category"], pay: str, parts: tuple[str, str] | None
) -> tuple[list[PayCategory], list[str]]:
    """The report's table, and the categories in which a gap would give pay away.

    `pay` is SQL for the whole, and `parts` for the basic and the variable pay in it.
    """
    no_means = _hidden(categories, pay)
    no_parts = _hidden(categories, parts[1]) if parts else set()
    rows, exposing = [], []
    for category in categories:
        shows_parts = parts and category.name not in no_parts
        rows.append(
            category.row(pay, parts if shows_parts else None, category.name not in no_means)
        )
        values = [pay, parts[1]] if parts else [pay]
        if any(category.gaps.moments(s, v).is_private for s in category.pair or () for v in values):
            exposing.append(category.name)
    return rows, exposing


def _share_of_mens(women: Moments, men: Moments) -> Estimate:
    """The gap as the laws define it. It is undefined where men's mean is 0."""
    return rescaled(means.ratio(women, men), lambda ratio: 1 - ratio)


class Category:
    """Women against men in one stratum, among all rows or those of one period."""

    def __init__(self, gaps: AmountGaps, keys: Sequence[tuple[int, ...]], rule: Rule) -> None:
        self.gaps, self.name, self._rule = gaps, gaps.part[-1], rule
        self.sexes = women, men = [gaps.grouping.by_key.get(key) for key in keys]
        self.pair = (women, men) if women and men else None
        both = [gaps.moments(sex) for sex in self.pair or ()]
        self.raw = _share_of_mens(*both) if both else Estimate(None, None, None)
        self.is_private = any(moments.is_private for moments in both)
        is_large = both and min(moments.persons for moments in both) >= FEWEST_PEOPLE
        self.needs_fit = bool(gaps.controls and is_large and is_beyond(rule, self.raw.value or 0))

    @property
    def adjusted(self) -> Estimate | None:
        """From a fit on the category's rows. None where the controls cannot justify anything."""
        if not (self.needs_fit and self.pair and (fit := self.gaps.adjusted)):
            return None
        ratio = self.gaps.metric("adjusted_ratio", *self.pair)
        if ratio.value is None or fit.overlap(self.pair) < THIN_OVERLAP:
            return None
        if (
            max(fit.uncontrolled(*self.pair), fit.uncontrolled(*self.pair[::-1]))
            > _MOST_UNCONTROLLED
        ):
            return None
        return rescaled(ratio, lambda share: 1 - share)

    def row(self, pay: str, parts: tuple[str, str] | None, shows_means: bool) -> PayCategory:
        """For the report. The trigger and the adjusted gap are those of the audited amount."""
        women, men = (sex.people if sex else 0 for sex in self.sexes)
        triggered = None if self.raw.value is None else is_beyond(_TRIGGER, self.raw.value)
        row = PayCategory(self.name, women, men, triggered)
        if shows_means and not self.is_private:
            ours, theirs = (self.gaps.moments(sex, pay).mean if sex else None for sex in self.sexes)
            row = structs.replace(row, women_pay=ours, men_pay=theirs)
        if triggered is None or self.is_private:
            return row
        basic, variable = map(self._gap, parts) if parts else (None, None)
        left = adjusted.value if (adjusted := self.adjusted) else None
        return structs.replace(
            row, mean_gap=self._gap(pay), basic_gap=basic, variable_gap=variable, adjusted_gap=left
        )

    def _gap(self, value: str) -> float | None:
        return _share_of_mens(*(self.gaps.moments(sex, value) for sex in self.pair or ())).value

    def checks(self) -> Iterator[Contrast]:
        """For the gate: the gap that the controls leave, or else the raw one."""
        gap = self.adjusted or self.raw
        if gap.value is None or not self.pair:
            return
        names = (f"{sex.name} in {self.name}" for sex in self.pair)
        people = sum(sex.people for sex in self.pair)
        limits = one_sided_limits(self._rule, gap)
        margin = open_margin(self._rule, limits, 2 * self._rule.bound)
        assert self.gaps.whole
        is_large = 100 * people >= SMALL_PERCENT * self.gaps.whole.grouping.people
        record = self.gaps.contrast(self._rule, *names)._replace(
            value=gap.value,
            estimate=gap,
            hypothesis="",
            people=people,
            within=self.name,
            margin=margin if is_large else None,
        )
        held_equal = "" if gap is self.raw else "controls"
        measure = f"mean {record.audit} {self.gaps.amount.basis}".strip()
        detail = Detail(measure, is_rate=False, held_equal=held_equal)
        if self.is_private:  # Nothing is beyond chance among so few.
            untested = Estimate(gap.value, None, None, 1.0)
            yield coarsened(record._replace(estimate=untested, people=0, detail=detail))
        else:
            yield record._replace(detail=detail)


def _categories(
    wholes: list[AmountGaps], keys: Sequence[tuple[int, ...]], rule: Rule
) -> list[Category]:
    """Those with women or men, in each of some parts of one scope."""
    every = (
        Category(gaps, keys, rule) for whole in wholes for gaps in whole.within(STRATUM).values()
    )
    categories = [category for category in every if any(category.sexes)]
    pairs = {c.gaps: [c.pair] for c in categories if c.needs_fit and c.pair}
    AmountGaps.prepare(list(pairs), pairs.__getitem__)
    return categories


def _hidden(categories: list[Category], value: str) -> set[str]:
    """Those whose means of a value are withheld. Beside the gap, one sex's gives the other's."""
    sizes = {
        (category.name, side): category.gaps.moments(sex, value).members.nonzero_persons
        for category in categories
        for side, sex in enumerate(category.sexes)
        if sex
    }
    blank = {(c.name, side) for c in categories if not c.pair or c.is_private for side in (0, 1)}
    return {name for name, _ in suppressed(sizes, (0, 1), blank)}
