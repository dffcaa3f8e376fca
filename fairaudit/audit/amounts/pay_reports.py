"""The figures that the EU's and the UK's pay gap reports ask for. Gaps are shares of men's pay."""

from itertools import pairwise

from fairaudit.audit.amounts.amount_gaps import AmountGaps
from fairaudit.audit.amounts.categories import Categories, share_of_mens
from fairaudit.audit.amounts.slices import gaps_in_slice
from fairaudit.audit.assessment import Assessment
from fairaudit.audit.checks import unjudged
from fairaudit.errors import InputError
from fairaudit.estimate.catalog import CATEGORY_GAP
from fairaudit.estimate.counts import Counts, UndefinedError
from fairaudit.estimate.disclosure import FEWEST_PEOPLE
from fairaudit.people.amounts import AmountData
from fairaudit.people.cells.periods import in_time_order
from fairaudit.people.cells.sexes import FEMALE, MALE, sexes_of
from fairaudit.people.cells.slices import BLANK_NAME
from fairaudit.people.distributions import Distributions
from fairaudit.results.pay import PayCategory, PayGap, PayReport, Quartile, Shares
from fairaudit.spec.amount_names import VARIABLE_PAY
from fairaudit.values import name_words
from fairaudit.wording import CHECK, listing, quoted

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
        categories = self._add_categories(found, distributions) if is_eu and spec.strata else []
        if (
            is_eu
            and spec.by
            and not (categories or in_time_order(spec.by, found.periods.keys() - {BLANK_NAME}))
        ):
            raise InputError(
                f"{quoted(spec.by)} holds no periods. If it holds the categories of worker, name "
                "it with --strata, and not --by."
            )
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
            women, men = (self.gaps.moments(sex, column) for sex in self._sexes)
            # Beside the total, basic pay would give the rest away.
            rest = (self.gaps.moments(sex, "variable") for sex in self._sexes if column == "basic")
            if any(own.is_private for own in (women, men, *rest)):
                return PayGap(name, None, None)
        except UndefinedError:
            return PayGap(name, None, None)
        if not distributions:
            distributions = Distributions(self._data.rows, column)
            distributions.make_exact([(cells, 0.5) for cells in self._cells])
        ours, theirs = (distributions.of(cells).quantile(0.5) for cells in self._cells)
        shown = theirs and min(women.persons, men.persons) >= FEWEST_PEOPLE
        return PayGap(name, share_of_mens(women, men).value, 1 - ours / theirs if shown else None)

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

    def _add_categories(self, found: Assessment, distributions: Distributions) -> list[PayCategory]:
        """Gate each category, over all rows and in each period."""
        whole = Categories(self.gaps, *self._sexes, distributions)
        found.checks.extend(whole.checks())
        keys = [self.gaps.grouping.key_of[sex] for sex in self._sexes]
        for name, cells in self._data.table.periods.items():
            where = "period", name
            for gaps in gaps_in_slice(self._data, [self.gaps], distributions, [], where, cells):
                women, men = map(gaps.grouping.by_key.get, keys)
                if women and men:
                    found.periods[name].checks += Categories(
                        gaps, women, men, distributions
                    ).checks()
        return list(whole.rows())


def trigger_headline(categories: list[PayCategory]) -> str:
    """Opens a verdict that rests on controls, which must not hide what the raw gaps trigger."""
    reached = [own for own in categories if own.triggered]
    if not reached:
        return ""
    names = listing((own.name for own in reached), len(reached))
    return f"The raw gap reaches the 5% trigger in {names}, which the employer must justify."


def _sexes(split: list[AmountGaps], preset: str) -> tuple[AmountGaps, Counts, Counts]:
    """The attribute that tells women from men, and those two groups."""
    singles = [gaps for gaps in split if not gaps.grouping.is_intersection]
    for gaps in singles:
        groups = gaps.grouping.groups
        sex_of = sexes_of(group.name for group in groups)
        women, men = ([g for g in groups if sex_of.get(g.name) == sex] for sex in (FEMALE, MALE))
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
