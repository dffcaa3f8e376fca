"""The figures that the EU's and the UK's pay gap reports ask for. Gaps are shares of men's pay."""

from collections.abc import Iterator
from itertools import pairwise
from math import floor

from msgspec import structs

from fairaudit.audit.amounts.amount_gaps import AmountGaps, rescaled
from fairaudit.audit.amounts.justification import adjusted_category_gap
from fairaudit.audit.amounts.slices import MOST_STRATA_READ
from fairaudit.audit.assessment import Assessment
from fairaudit.audit.checks import unjudged
from fairaudit.data.cells.slices import natural_order
from fairaudit.data.sums.amounts import AmountData
from fairaudit.data.sums.distributions import Distributions
from fairaudit.decision.amounts import GAP_BOUND
from fairaudit.decision.engine import every_rule
from fairaudit.errors import InputError
from fairaudit.gate.comparison import GroupComparison
from fairaudit.gate.rules import is_beyond
from fairaudit.results.audit import Estimate, Rule
from fairaudit.results.pay import PayCategory, PayGap, PayReport, Quartile, Shares
from fairaudit.spec.amount_names import VARIABLE_PAY
from fairaudit.stats import means
from fairaudit.stats.catalog import CATEGORY_GAP
from fairaudit.stats.counts import Counts, UndefinedError
from fairaudit.stats.disclosure import FEWEST_FOR_A_MEAN, FEWEST_PEOPLE
from fairaudit.stats.means import Moments
from fairaudit.values import name_words, value_key
from fairaudit.wording import CHECK, listing, percent, quoted

_MEN = frozenset("h hombre homme m male males man mann männlich men uomo".split())
_WOMEN = frozenset("donna f female females femme frau mujer v vrouw w weiblich woman women".split())
_QUARTILES = ("Lower", "Lower middle", "Upper middle", "Upper")
_CUTS = (0.25, 0.5, 0.75)


class PayFigures:
    """Women against men, whatever other groups and attributes the audit has."""

    def __init__(self, data: AmountData, split: list[AmountGaps]) -> None:
        self._data = data
        self.gaps, self.women, self.men = _sexes(split, data.spec.preset or "")
        self._sexes = self.women, self.men
        self._cells = [self.gaps.cells(own) for own in self._sexes]
        self._everyone = self._cells[0] + self._cells[1]
        self.wanted_quantiles = [(self._everyone, cut) for cut in _CUTS]

    def add_to(self, found: Assessment, distributions: Distributions) -> None:
        """Add the report, and the EU's trigger by category for the gate."""
        spec, is_eu = self._data.spec, self._data.spec.preset == "eu-pay"
        gaps, receiving, missing = [self._gap("Pay", "amount", distributions)], None, []
        if self._data.amount.variable:
            if is_eu:
                gaps += [self._gap("Basic pay", "basic"), self._gap("Variable pay", "variable")]
            kind = "Variable pay" if is_eu else "Bonus"
            gaps.append(self._gap(f"{kind}, among those who got any", "received"))
            receiving = Shares(*map(self._share_receiving, self._sexes))
        else:
            names = [n for n in self._data.rows.source.names if VARIABLE_PAY & set(name_words(n))]
            hint = f", perhaps {listing(names, 3)}" if names else ""
            missing.append(
                f"The figures on {'variable pay' if is_eu else 'bonuses'} need its column{hint}: "
                "pass --variable-pay COLUMN."
            )
        categories = []
        if is_eu and (spec.strata or spec.by):
            categories = list(self._categories(found, distributions))
        if is_eu and not categories:
            missing.append("The gaps by category of worker need its column: pass --strata COLUMN.")
        alone = sum(own.women + own.men for own in categories if own.triggered is None)
        if 2 * alone > self.women.people + self.men.people:
            reason = (
                "most people are in a category of worker with only one sex, where no gap can be "
                "seen. Use wider categories, each of work of equal value"
            )
            found.checks.append(unjudged(self.gaps.grouping, CATEGORY_GAP, reason))
        found.notes.extend(f"{CHECK}{sentence}" for sentence in missing)
        found.sections["pay_report"] = PayReport(
            law="eu-pay" if is_eu else "uk-pay",
            women=self.women.people,
            men=self.men.people,
            others=self.gaps.grouping.people - self.women.people - self.men.people,
            gaps=gaps,
            receiving=receiving,
            quartiles=self._quartiles(distributions),
            categories=categories,
            missing=missing,
        )

    def _gap(self, name: str, column: str, distributions: Distributions | None = None) -> PayGap:
        try:
            women, men = (self.gaps.shown(own, column) for own in self._sexes)
        except UndefinedError:
            return PayGap(name, None, None)
        if not distributions:
            distributions = Distributions(self._data.rows, column)
            distributions.make_exact([(cells, 0.5) for cells in self._cells])
        ours, theirs = (distributions.of(cells).quantile(0.5) for cells in self._cells)
        shown = theirs and min(women.persons, men.persons) >= FEWEST_PEOPLE
        return PayGap(name, _share_of_mens(women, men).value, 1 - ours / theirs if shown else None)

    def _share_receiving(self, sex: Counts) -> float:
        try:
            return self.gaps.moments(sex, "received").w / self.gaps.moments(sex, "variable").w
        except UndefinedError:
            return 0.0

    def _quartiles(self, distributions: Distributions) -> list[Quartile]:
        """People who are tied at a boundary are split across it in proportion to their sex."""
        women, everyone = distributions.of(self._cells[0]), distributions.of(self._everyone)
        below = [0.0]
        for cut in _CUTS:
            pay, _, tied = everyone.buckets[everyone.places_at(cut)[0]]
            tied_share = (cut * everyone.weight - everyone.weight_below(pay)) / tied
            below.append(women.weight_below(pay, tied_share))
        shares = [4 * (b - a) / everyone.weight for a, b in pairwise([*below, women.weight])]
        return [
            Quartile(name, round(share, 12), round(1 - share, 12))
            for name, share in zip(_QUARTILES, shares, strict=True)
        ]

    def _categories(self, found: Assessment, distributions: Distributions) -> Iterator[PayCategory]:
        spec = self._data.spec
        key = "stratum" if spec.strata else "period"
        columns = ["amount", *(["basic", "variable"] if self._data.amount.variable else [])]
        sums = [[self.gaps.by_slice(sex, key, column) for sex in self._sexes] for column in columns]
        rule = next(rule for rule in every_rule(spec) if rule.name == CATEGORY_GAP)
        trigger = Rule(CATEGORY_GAP, GAP_BOUND, spec.gate.evidence)
        fitted = self._to_adjust(rule, found, *sums[0])
        for name in sorted({*sums[0][0], *sums[0][1]}, key=natural_order):
            women, men = (round(own[name].persons) if name in own else 0 for own in sums[0])
            if not (women and men):
                yield PayCategory(name, women, men)
                continue
            gap, *parts = (_share_of_mens(ours[name], theirs[name]) for ours, theirs in sums)
            triggered = None if gap.value is None else is_beyond(trigger, gap.value)
            is_shown = min(women, men) >= FEWEST_FOR_A_MEAN
            adjusted = None
            if name in fitted:
                adjusted = adjusted_category_gap(self.gaps, self._sexes, (key, name), distributions)
            if gap.value is not None:
                people = women + men
                found.checks.append(self._comparison(rule, name, gap, adjusted, people, is_shown))
            values = [own.value if is_shown else None for own in (gap, *parts)]
            category = PayCategory(name, women, men, triggered, *values)
            yield structs.replace(category, adjusted_gap=adjusted.value if adjusted else None)

    def _to_adjust(
        self, rule: Rule, found: Assessment, women: dict[str, Moments], men: dict[str, Moments]
    ) -> set[str]:
        """The categories with a gap to justify, and enough people for the controls to do so."""
        if not self.gaps.controls or self.gaps.grouping.is_estimated:
            return set()
        names = [
            name
            for name in women.keys() & men.keys()
            if min(women[name].persons, men[name].persons) >= FEWEST_PEOPLE
            and is_beyond(rule, _share_of_mens(women[name], men[name]).value or 0)
        ]
        if len(names) > MOST_STRATA_READ:
            found.notes.append(
                f"The controls are held equal in only the {MOST_STRATA_READ} largest categories "
                "that have a gap. The others are judged on their raw gaps."
            )
        names.sort(key=lambda name: (-women[name].persons - men[name].persons, name))
        return set(names[:MOST_STRATA_READ])

    def _comparison(
        self,
        rule: Rule,
        category: str,
        raw: Estimate,
        adjusted: Estimate | None,
        people: int,
        is_shown: bool,
    ) -> GroupComparison:
        """The gap that the controls leave, or else the raw one."""
        gap = adjusted or raw
        value, about = gap.value or 0, ""
        if not is_shown:  # The exact gap would give somebody's pay away.
            value = floor(abs(value) / GAP_BOUND + 1e-9) * GAP_BOUND * (1 if value > 0 else -1)
            gap, about = Estimate(value, None, None, 1.0), "at least "
        side = "below" if value > 0 else "above"
        harm = (
            f"In the category {quoted(category)}, women's mean {quoted(self._data.name)} is "
            f"{about}{percent(abs(value))} {side} men's"
        )
        if adjusted:
            harm += f" with the controls held equal (the raw gap is {percent(raw.value or 0)})"
        return GroupComparison(
            rule,
            self._data.name,
            self.gaps.grouping.name,
            f"{self.women.name} in {category}",
            f"{self.men.name} in {category}",
            value,
            gap,
            harm,
            people=people if is_shown else 0,
        )


def trigger_headline(categories: list[PayCategory]) -> str:
    """Opens a verdict that rests on controls, which must not hide what the raw gaps trigger."""
    reached = [own for own in categories if own.triggered]
    if not reached:
        return ""
    names = listing((own.name for own in reached), len(reached))
    return f"The raw gap reaches the 5% trigger in {names}, which the employer must justify."


def _share_of_mens(women: Moments, men: Moments) -> Estimate:
    return rescaled(means.ratio(women, men), lambda ratio: 1 - ratio)


def _sexes(split: list[AmountGaps], preset: str) -> tuple[AmountGaps, Counts, Counts]:
    """The attribute that tells women from men, and those two groups."""
    singles = [gaps for gaps in split if not gaps.grouping.is_intersection]
    for gaps in singles:
        groups = gaps.grouping.groups
        women, men = ([g for g in groups if value_key(g.name) in own] for own in (_WOMEN, _MEN))
        if len(women) == len(men) == 1:
            return gaps, women[0], men[0]
    for gaps in singles:
        groups, named = gaps.grouping.groups, gaps.grouping.privileged
        is_sex = len(singles) == 1 or {"gender", "sex"} & set(name_words(gaps.grouping.name))
        if is_sex and named and len(groups) == 2:
            return gaps, next(group for group in groups if group is not named), named
    found = listing(group.name for gaps in singles for group in gaps.grouping.groups)
    raise InputError(
        f"{preset} compares women with men, and the groups are {found}. Name the value for men "
        "with --privileged and the one for women with --unprivileged, or join spellings with merge."
    )
