"""The tables of New York City's Local Law 144 (6 RCNY 5-301), and its published summary (5-303)."""

from collections.abc import Iterator
from itertools import product

from msgspec import structs

from fairaudit.audit.assessment import Assessment
from fairaudit.estimate.rates import SELECTED, Counts
from fairaudit.people.groupings import Grouping, groupings, without_rare_groups
from fairaudit.people.table import CountTable
from fairaudit.presets.eeo1 import recoded
from fairaudit.presets.ll144_keys import FACTS, category_columns, missing_keys
from fairaudit.results.audit import Category, CategoryTable, LocalLaw144
from fairaudit.spec.model import LocalLaw144Spec, Spec


def add_law_tables(result: Assessment) -> None:
    """Add the law's tables, and say in the spec which columns they took as sex and race."""
    spec = result.spec
    result.ll144 = _local_law_144(result.decisions, spec)
    keys = structs.replace(spec.ll144 or LocalLaw144Spec(), **category_columns(spec))
    result.spec = structs.replace(spec, ll144=keys)


def _local_law_144(tables: list[CountTable], spec: Spec) -> LocalLaw144:
    """Tables for each outcome: one decision, several, or each stage of a funnel."""
    score = spec.score if spec.score and spec.score.above_median and not spec.prediction else None
    heading = "Selected"
    if score:
        heading = "Above median" if score.higher_is_favorable else "Below median"
    splits = [
        split for table in tables for split in groupings(table, table.outcomes[:1], spec.gate)
    ]
    facts = {key: getattr(spec.ll144, key, None) for key in (*FACTS, "employer")}
    return LocalLaw144(
        rate="scoring" if score else "selection",
        exclusion_reason=spec.exclude_small,
        tables=[_table(_with_exclusions(split, spec)) for split in splits],
        heading=heading,
        counts_applications=any(g.records != g.people for split in splits for g in split.groups),
        facts={key: text for key, text in facts.items() if text},
        missing=missing_keys(spec),
        published=[published for table in tables for published in _published(table, spec)],
    )


def _with_exclusions(grouping: Grouping, spec: Spec) -> Grouping:
    return without_rare_groups(grouping) if spec.exclude_small else grouping


def _published(table: CountTable, spec: Spec) -> Iterator[CategoryTable]:
    """By sex, by race/ethnicity and by both, in the EEO-1 categories."""
    columns = category_columns(spec)
    eeo1 = recoded(table, columns) if {"sex", "race"} <= columns.keys() else None
    if not eeo1:
        return
    for grouping in groupings(eeo1.table, table.outcomes[:1], spec.gate):
        groups = dict(grouping.by_key)
        if all(eeo1.is_complete[index] for index in grouping.places):
            for key in product(
                *(range(len(attribute.groups)) for attribute in grouping.attributes)
            ):
                names = (a.groups[g] for a, g in zip(grouping.attributes, key, strict=True))
                groups.setdefault(key, Counts(" & ".join(names), {}))
        yield _table(_with_exclusions(grouping, spec), [groups[key] for key in sorted(groups)])


def _table(grouping: Grouping, listed: list[Counts] | None = None) -> CategoryTable:
    """Unlike the gate, the rule lets any category be the highest, however few its people."""
    rates = {group: group.rate("selection_rate").value for group in grouping.groups}
    highest = max((rates[group] for group in grouping.included), default=0)

    def category(group: Counts) -> Category:
        selected, rate = round(group.total(SELECTED).people, 9), rates.get(group)
        excluded = group in grouping.excluded
        return Category(
            name=group.name,
            n=group.records,
            selected=int(selected) if selected == int(selected) else selected,
            rate=rate,
            impact_ratio=rate / highest if rate is not None and highest and not excluded else None,
            excluded=excluded,
        )

    return CategoryTable(
        title=grouping.name,
        categories=[category(group) for group in listed or grouping.groups],
        unknown=grouping.unknown.records if grouping.unknown else 0,
        audit=grouping.words.name,
        wording=grouping.words.favorable,
    )
