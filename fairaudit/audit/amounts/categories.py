"""The EU's pay gap in each category of worker, raw and with the controls held equal."""

from collections.abc import Iterator
from copy import copy

from fairaudit.audit.amounts.adjusted import THIN_OVERLAP
from fairaudit.audit.amounts.amount_checks import coarsened
from fairaudit.audit.amounts.amount_gaps import AmountGaps, rescaled
from fairaudit.audit.amounts.slices import gaps_in_slice
from fairaudit.decision.amounts import GAP_BOUND
from fairaudit.decision.engine import every_rule
from fairaudit.estimate import means
from fairaudit.estimate.catalog import CATEGORY_GAP
from fairaudit.estimate.counts import Counts
from fairaudit.estimate.disclosure import FEWEST_PEOPLE, suppressed
from fairaudit.estimate.means import Moments
from fairaudit.gate.comparison import GroupComparison
from fairaudit.gate.rules import is_beyond
from fairaudit.people.cells.slices import natural_order
from fairaudit.people.distributions import Distributions
from fairaudit.results.audit import Estimate, Rule
from fairaudit.results.pay import PayCategory
from fairaudit.wording import percent, quoted

# If more of either sex lack a control, a gap could shrink only because they were left out.
_MOST_UNCONTROLLED = 0.1
_TRIGGER = Rule(CATEGORY_GAP, GAP_BOUND, "balanced")


class Categories:
    """Women against men in each stratum, among all rows or those of one period."""

    def __init__(
        self, gaps: AmountGaps, women: Counts, men: Counts, distributions: Distributions
    ) -> None:
        self._gaps, self._sexes, self._distributions = gaps, (women, men), distributions
        self._rule = next(rule for rule in every_rule(gaps.data.spec) if rule.name == CATEGORY_GAP)
        self._pay = self._both("amount")
        self._raw = {name: share_of_mens(*both) for name, both in self._pay.items()}
        self._adjusted = {
            name: self._share_left(name)
            for name, both in self._pay.items()
            if gaps.controls and min(sex.persons for sex in both) >= FEWEST_PEOPLE
            if is_beyond(self._rule, self._raw[name].value or 0)
        }

    def rows(self) -> Iterator[PayCategory]:
        """For the report."""
        sizes = [self._gaps.by_slice(sex, "stratum") for sex in self._sexes]
        parts = self._parts() if self._gaps.data.amount.variable else {}
        for name in sorted({*sizes[0], *sizes[1]}, key=natural_order):
            women, men = (round(sex[name].persons) if name in sex else 0 for sex in sizes)
            gap = self._raw[name].value if name in self._raw else None
            triggered = None if gap is None else is_beyond(_TRIGGER, gap)
            if gap is None or self._is_private(name):
                yield PayCategory(name, women, men, triggered)
                continue
            basic, variable = parts.get(name, (None, None))
            adjusted = self._adjusted.get(name)
            left = adjusted.value if adjusted else None
            yield PayCategory(name, women, men, triggered, gap, basic, variable, left)

    def checks(self) -> Iterator[GroupComparison]:
        """For the gate: the gap that the controls leave, or else the raw one."""
        for name in sorted(self._raw, key=natural_order):
            gap = self._adjusted.get(name) or self._raw[name]
            if gap.value is None:
                continue
            women, men = (f"{sex.name} in {name}" for sex in self._sexes)
            about = self._rule, self._gaps.data.name, self._gaps.grouping.name, women, men
            people = sum(round(sex.persons) for sex in self._pay[name])
            record = GroupComparison(*about, gap.value, gap, people=people, within=name)
            size = percent(abs(gap.value))
            if self._is_private(name):  # Nothing is beyond chance among so few.
                unsure = Estimate(gap.value, None, None, 1.0)
                record = coarsened(record._replace(estimate=unsure, people=0))
                size = f"at least {percent(abs(float(record.value)))}"
            harm = (
                f"In the category {quoted(name)}, women's mean {quoted(record.audit)} is {size} "
                f"{'below' if gap.value > 0 else 'above'} men's"
            )
            if self._adjusted.get(name):
                raw = percent(self._raw[name].value or 0)
                harm += f" with the controls held equal (the raw gap is {raw})"
            yield record._replace(harm=harm)

    def _both(self, column: str) -> dict[str, tuple[Moments, Moments]]:
        women, men = (self._gaps.by_slice(sex, "stratum", column) for sex in self._sexes)
        return {name: (women[name], men[name]) for name in women if name in men}

    def _is_private(self, name: str) -> bool:
        return any(sex.is_private for sex in self._pay[name])

    def _parts(self) -> dict[str, tuple[float | None, float | None]]:
        """The gaps in basic and variable pay. Beside the total, either one gives the other away."""
        basic, variable = self._both("basic"), self._both("variable")
        sizes = {
            (name, place): own.nonzero
            for place, sex in enumerate(self._sexes)
            for name, own in self._gaps.by_slice(sex, "stratum", "variable").items()
        }
        blank = {cell for cell in sizes if cell[0] not in self._pay or self._is_private(cell[0])}
        hidden = {name for name, _ in suppressed(sizes, (0, 1), blank)}
        return {
            name: (share_of_mens(*basic[name]).value, share_of_mens(*variable[name]).value)
            for name in (basic.keys() & variable.keys()) - hidden
        }

    def _share_left(self, name: str) -> Estimate | None:
        """From a fit on the category's rows. None where the controls cannot justify anything."""
        whole, data = self._gaps, copy(self._gaps.data)
        # The law's gap is one of means. On a log scale it could shrink with nothing explained.
        data.fits_logarithms, data.fitted_column = False, "amount"
        where, cells = ("stratum", name), data.table.strata[name]
        # The category's rows are held only until the next item is asked for.
        [gap] = (
            _adjusted_share(
                gaps, *(gaps.grouping.by_key[whole.grouping.key_of[s]] for s in self._sexes)
            )
            for gaps in gaps_in_slice(data, [whole], self._distributions, [], where, cells)
        )
        return gap


def share_of_mens(women: Moments, men: Moments) -> Estimate:
    """The gap as the laws define it. It is undefined where men's mean is 0."""
    return rescaled(means.ratio(women, men), lambda ratio: 1 - ratio)


def _adjusted_share(gaps: AmountGaps, women: Counts, men: Counts) -> Estimate | None:
    gaps.measure_errors([(women, men)])
    ratio, pair = gaps.metric("adjusted_ratio", women, men), gaps.pair(women, men)
    if not gaps.adjusted or ratio.value is None:
        return None
    uncontrolled = max(gaps.adjusted.uncontrolled(own) for own in (pair, (pair[1], pair[0])))
    if gaps.adjusted.overlap(pair) < THIN_OVERLAP or uncontrolled > _MOST_UNCONTROLLED:
        return None
    return rescaled(ratio, lambda own: 1 - own)
