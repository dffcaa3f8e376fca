"""The figures that the EU's and the UK's pay gap reports ask for. Gaps are shares of men's pay."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import ceil, floor
from typing import Literal

from msgspec import structs

from fairaudit.audit.amounts.gaps import AmountGaps
from fairaudit.audit.assessment import Assessment
from fairaudit.errors import InputError
from fairaudit.estimate.catalog import CATEGORY_GAP
from fairaudit.estimate.disclosure import FEWEST_FOR_A_MEAN, FEWEST_PEOPLE
from fairaudit.estimate.rates import Counts
from fairaudit.estimate.sums import UndefinedError
from fairaudit.gate.comparison import Check, Contrast
from fairaudit.infer.amounts import VARIABLE_PAY
from fairaudit.infer.resolve import read_roles
from fairaudit.infer.sexes import FEMALE, MALE, SEX_NAMES, sexes_of
from fairaudit.io.source import Source
from fairaudit.outcomes.amount import BASIC, VARIABLE, AmountReading, assess_amounts
from fairaudit.people.cells.periods import in_time_order
from fairaudit.people.distributions import distributions
from fairaudit.people.groupings import Grouping, groupings
from fairaudit.people.pay_basis import A_YEAR, AN_HOUR
from fairaudit.people.roles import RoleMapping
from fairaudit.people.slices import BLANK_NAME
from fairaudit.presets.pay_categories import Category, category_rows, judge_categories
from fairaudit.results.pay import PayGap, PayReport, Quartile, Shares
from fairaudit.spec.model import AmountsSpec, Spec
from fairaudit.spec.pay_periods import YEAR
from fairaudit.values import name_words
from fairaudit.wording import CHECK, listing, quoted

_QUARTILES = ("Lower", "Lower middle", "Upper middle", "Upper")
_CUTS = (0.25, 0.5, 0.75)
# The UK's report gives no level of bonuses, so its gap tells nobody what two people got. From the
# EU's three gaps and the mean pay, the levels follow.
_FEWEST_WITH_A_BONUS = {"uk-pay": 2, "eu-pay": FEWEST_FOR_A_MEAN}


def assess_pay(roles: RoleMapping) -> Assessment:
    """An amount against men's, with the law's report."""
    reading, spec = AmountReading(roles), roles.spec
    table = reading.table()
    grouping, _, men = _sexes(groupings(table, table.outcomes, spec.gate, False), spec)
    reading.reference = grouping.name, men.name

    def add_sections(result: Assessment) -> None:
        _add_report(result)
        result.checks += bonus

    bonus = _bonus_checks(roles) if spec.preset == "uk-pay" else []
    return assess_amounts([reading], add_sections)


def _bonus_checks(roles: RoleMapping) -> list[Check]:
    """Hourly pay leaves bonuses out. They vary so widely that only a sure gap counts."""
    spec = roles.spec
    if not (spec.amount and spec.amount.variable_columns):
        return []
    for name in (name for name in spec.amount.variable_columns if "overtime" in name_words(name)):
        raise InputError(
            f"The UK's rules count overtime as neither pay nor bonus, and {quoted(name)} is given "
            "as variable pay. Name the bonuses alone with --variable-pay, or none."
        )
    first, *others = spec.amount.variable_columns
    bonus = AmountsSpec(first, "favorable", "linear", missing="zero", variable=others, hours="none")
    bonus = structs.replace(bonus, per=YEAR, currency=spec.amount.currency)
    alone = structs.replace(spec, amount=bonus, preset=None, strata=[], by=None, period=None)
    result = assess_amounts([AmountReading(read_roles(roles.fields.source, alone))])
    return [
        check._replace(primary=False, margin=None)
        for check in (result.refit() or result).checks
        if isinstance(check, Contrast) and check.family != "unknown"
    ]


def _add_report(result: Assessment) -> None:
    """Add the law's report to an amount's assessment, and the EU's trigger by category."""
    spec, is_eu = result.spec, result.spec.preset == "eu-pay"
    singles = {
        gaps.grouping.name: gaps for gaps in result.gaps if not gaps.grouping.is_intersection
    }
    grouping, *sexes = _sexes([gaps.grouping for gaps in singles.values()], spec)
    gaps = singles[grouping.name]
    assert isinstance(gaps, AmountGaps)
    categories = judge_categories(result, gaps, *sexes) if is_eu and spec.strata else []
    periods = result.period_checks.keys() - {BLANK_NAME}
    if is_eu and spec.by and not (categories or in_time_order(periods, spec.by_holds)):
        raise InputError(
            f"{quoted(spec.by)} holds no periods. If it holds the categories of worker, name "
            "it with --strata, and not --by."
        )
    report = _PayFigures(gaps, sexes, spec, categories).report(gaps.amount.basis)
    if is_eu and gaps.amount.units:
        yearly = _PayFigures(gaps, sexes, spec, categories, gaps.amount.units)
        basis = gaps.amount.basis.replace(AN_HOUR, A_YEAR)
        report = structs.replace(report, yearly=yearly.report(basis))
    alone = sum(row.women + row.men for row in report.categories if row.triggered is None)
    if 2 * alone > report.women + report.men:
        reason = (
            "most people are in a category of worker with only one sex, where no gap can be "
            "seen. Use wider categories, each of work of equal value"
        )
        result.checks.append(gaps.unjudged(CATEGORY_GAP, reason))
    reached = [row.name for row in report.categories if row.triggered]
    if spec.controls and reached:  # A verdict that rests on controls must not hide these.
        result.notes.append(
            f"{CHECK}The raw gap reaches the 5% trigger in {listing(reached, len(reached))}, "
            "which the employer must justify."
        )
    missing = list(_missing(spec, gaps.people.source, bool(categories)))
    result.notes.extend(f"{CHECK}{sentence}" for sentence in missing)
    result.pay_report = structs.replace(report, missing=missing)


def _missing(spec: Spec, source: Source, has_categories: bool) -> Iterator[str]:
    is_eu = spec.preset == "eu-pay"
    if not (spec.amount and spec.amount.variable):
        names = [name for name in source.names if VARIABLE_PAY & set(name_words(name))]
        hint = f", perhaps {listing(names, 3)}" if names else ""
        yield (
            f"The figures on {'variable pay' if is_eu else 'bonuses'} need its column{hint}: "
            "pass --variable-pay COLUMN, or none if nobody got any."
        )
    if is_eu and not has_categories:
        yield "The gaps by category of worker need its column: pass --strata COLUMN."


class _PayFigures:
    """Women against men, whatever other groups and attributes the audit has."""

    def __init__(
        self,
        gaps: AmountGaps,
        sexes: Sequence[Counts],
        spec: Spec,
        categories: list[Category],
        units: str = "1",
    ) -> None:
        """`units` is SQL for what each person's amounts are multiplied by."""
        assert spec.amount
        self._gaps, self._sexes, self._categories = gaps, sexes, categories
        self._amount, self._is_eu = spec.amount, spec.preset == "eu-pay"
        self._pay, self._basic, self._variable = (
            value if units == "1" else f"({value} * {units})"
            for value in (gaps.question.value, BASIC, VARIABLE)
        )
        self._received = f"(CASE WHEN {self._variable} > 0 THEN {self._variable} END)"
        self._cohorts = [gaps.cohorts(sex) for sex in sexes]
        self._exposing: list[str] = []

    def report(self, basis: str) -> PayReport:
        gaps, parts = [self._gap("Pay", self._pay)], None
        receiving = Shares(0, 0) if self._amount.variable else None
        law: Literal["eu-pay", "uk-pay"] = "eu-pay" if self._is_eu else "uk-pay"
        if self._amount.variable_columns:
            fewest = _FEWEST_WITH_A_BONUS[law]
            if self._is_eu:
                parts = self._basic, self._variable
                variable = self._gap("Variable pay", self._variable, fewest)
                # Beside the total, basic pay would give withheld variable pay away.
                is_exposed = variable.name in self._exposing
                basic = PayGap("Basic pay", None, None)
                gaps += [basic if is_exposed else self._gap(basic.name, self._basic), variable]
            name = f"{'Variable pay' if self._is_eu else 'Bonus'}, among those who got any"
            gaps.append(self._gap(name, self._received, fewest))
            receiving = Shares(*map(self._share_receiving, self._sexes))
        rows, exposing = category_rows(self._categories, self._pay, parts)
        women, men = (sex.people for sex in self._sexes)
        return PayReport(
            law=law,
            women=women,
            men=men,
            others=self._gaps.grouping.people - women - men,
            gaps=gaps,
            receiving=receiving,
            quartiles=self._quartiles(),
            categories=rows,
            missing=[],
            basis=basis,
            exposing=[*self._exposing, *exposing],
        )

    def _gap(self, name: str, value: str, fewest: int = FEWEST_PEOPLE) -> PayGap:
        """`fewest` people of each sex must stand behind its median."""
        try:
            women, men = (self._gaps.moments(sex, value) for sex in self._sexes)
        except UndefinedError:
            return PayGap(name, None, None)
        behind = min(side.members.nonzero_persons or side.persons for side in (women, men))
        if behind < fewest:
            self._exposing.append(name)
        if behind < min(fewest, FEWEST_FOR_A_MEAN):
            return PayGap(name, None, None)
        amounts = distributions(self._gaps.people, value)
        amounts.make_exact([(cohorts, 0.5) for cohorts in self._cohorts])
        ours, theirs = (amounts.of(cohorts).quantile(0.5) for cohorts in self._cohorts)
        median = 1 - ours / theirs if theirs and behind >= fewest else None
        return PayGap(name, 1 - women.mean / men.mean if men.mean > 0 else None, median)

    def _share_receiving(self, sex: Counts) -> float:
        try:
            some, everyone = (self._gaps.moments(sex, v) for v in (self._received, self._variable))
        except UndefinedError:
            return 0.0
        return some.weight / everyone.weight

    def _quartiles(self) -> list[Quartile]:
        """Bands of whole people. Those tied at a boundary are shared in proportion to their sex.

        Any left over go to the lower band, then the upper middle, and then the lower middle.
        """
        amounts = distributions(self._gaps.people, self._pay)
        both = self._cohorts[0] + self._cohorts[1]
        size, is_weighted = amounts.of(both).weight, self._gaps.people.weight != "1"
        ends = [cut * size if is_weighted else ceil(cut * size) for cut in _CUTS]
        amounts.make_exact([(both, end / size) for end in ends])
        women, everyone = amounts.of(self._cohorts[0]), amounts.of(both)
        below = [0.0]
        for end in ends:
            pay, _, tied = everyone.buckets[everyone.places_at(end / size)[0]]
            count = women.weight_below(pay, (end - everyone.weight_below(pay)) / tied)
            below.append(count if is_weighted else floor(count + 0.5))
        bands = zip(pairwise([*below, women.weight]), pairwise([0, *ends, size]), strict=True)
        shares = [(b - a) / (high - low) if high > low else 0 for (a, b), (low, high) in bands]
        return [
            Quartile(name, round(share, 12), round(1 - share, 12))
            for name, share in zip(_QUARTILES, shares, strict=True)
        ]


def _sexes(singles: list[Grouping], spec: Spec) -> tuple[Grouping, Counts, Counts]:
    """The attribute that tells women from men, and those two groups."""
    for grouping in singles:
        groups = grouping.groups
        sex_of = sexes_of(group.name for group in groups)
        women, men = ([g for g in groups if sex_of.get(g.name) == sex] for sex in (FEMALE, MALE))
        if len(women) == len(men) == 1:
            return grouping, women[0], men[0]
    for grouping in singles:
        groups, named = grouping.groups, grouping.privileged
        is_sex = len(singles) == 1 or SEX_NAMES & set(name_words(grouping.name))
        if is_sex and named and len(groups) == 2:
            return grouping, next(group for group in groups if group is not named), named
    names = listing(group.name for grouping in singles for group in grouping.groups)
    raise InputError(
        f"{spec.preset} compares women with men, and the groups are {names}. Name the value for "
        "men with --privileged and the one for women with --unprivileged, or join spellings with "
        "merge."
    )
