"""Audits of ratings and classes: a yes/no audit for each cut or class, under one gate."""

from collections.abc import Iterator
from dataclasses import replace
from math import inf

from msgspec import structs

from fairaudit.audit.assessment import Assessment
from fairaudit.audit.yes_no.run import assess_tables
from fairaudit.data.groupings import MAJOR_PERCENT, Grouping, groupings, is_small
from fairaudit.data.levels import LevelMapping
from fairaudit.data.table import CountTable, State
from fairaudit.gate.comparison import Check, GroupComparison
from fairaudit.gate.rules import UNKNOWN_RULE
from fairaudit.gate.sentences import EXPLAIN
from fairaudit.io.source import Source
from fairaudit.results.audit import Audit, Estimate, Group, Unjudged
from fairaudit.spec.model import Spec
from fairaudit.stats.catalog import TOTAL_VARIATION
from fairaudit.stats.counts import Counts
from fairaudit.stats.significance import ALPHA, equal_rates_p
from fairaudit.wording import listing

_NO_PAIR = Estimate.undefined("there are not two groups that are large enough")


def assess_levels(source: Source, spec: Spec) -> Assessment:
    """Every cut of an outcome with `order`, or every class of one with `classes`."""
    assert spec.levels
    is_ordered, notes = bool(spec.levels.order), []
    if not is_ordered and spec.gate.reference == "privileged":
        # Against one fixed group, a class that others land in too often would pass.
        spec = structs.replace(spec, gate=structs.replace(spec.gate, reference="highest"))
        notes.append("Classes have no direction, so each is gated against its highest rate.")
    tables = LevelMapping(source, spec).count_tables()
    sizes = {table.words[table.outcomes[0]].name: _Sides(table) for table in tables}
    # A table with no `columns` is not asked what its blanks mean. Few people would ask by chance.
    tables = [
        replace(table, columns={}) if own.is_rare or own.is_tiny else table
        for table, own in zip(tables, sizes.values(), strict=True)
    ]
    found = assess_tables(tables, spec)
    if tiny := [name for name, own in sizes.items() if own.is_tiny]:
        notes.append(
            f"Few people are on one side of {listing(tiny)}, so only a gap beyond chance counts "
            "there."
        )
    found.notes.extend(notes)
    singles = {
        (own.words.name, own.name): own
        for table in tables
        for own in groupings(table, table.outcomes[:1], spec.gate, intersections=False)
    }
    checks = list(_allowing_for_rarity(found.checks, sizes, singles))
    for period in found.periods.values():
        period.checks = list(_allowing_for_rarity(period.checks, sizes, singles))
        still = [own for own in period.checks if isinstance(own, Unjudged) and own.blocking]
        period.blocking = [own for own in period.blocking if own in still]
    audits = [structs.replace(own, kind="cut" if is_ordered else "class") for own in found.audits]
    advice = f"{EXPLAIN}, naming the good values with --favorable"
    return replace(found, checks=checks, audits=_with_distances(audits, spec), advice=advice)


class _Sides:
    """How many people a cut or class has on each side."""

    def __init__(self, table: CountTable) -> None:
        inside, outside = (
            sum(t.people for key, t in table.cells.items() if getattr(key, table.outcomes[0]) is s)
            for s in (State.FAVORABLE, State.UNFAVORABLE)
        )
        # The limits are those that make a group minor or small.
        self.is_rare = 100 * inside < MAJOR_PERCENT * (inside + outside)
        self.is_tiny = is_small(round(min(inside, outside)), round(inside + outside))


def _allowing_for_rarity(
    checks: list[Check], sizes: dict[str, _Sides], singles: dict[tuple[str, str], Grouping]
) -> Iterator[Check]:
    """A rare cut or class is judged as a rare group is: its ratio alone proves nothing."""
    judged = {
        (own.rule.name, own.attribute, name)
        for own in checks
        if isinstance(own, GroupComparison)
        for name in (None, own.group, own.reference)
    }
    rare = sum(own.is_rare and not own.is_tiny for own in sizes.values())
    for check in checks:
        sides = sizes[check.audit]
        if isinstance(check, Unjudged):
            excused = (check.rule, check.attribute, check.group) in judged
            if check.rule == UNKNOWN_RULE:  # Too many unknown people block every other cut too.
                excused = sides.is_tiny and not all(own.is_tiny for own in sizes.values())
            yield structs.replace(check, blocking=check.blocking and not excused)
        elif not (sides.is_rare or sides.is_tiny):
            yield check
        elif check.family == "unknown":
            surely = _unknown_p(singles[check.audit, check.attribute]) * len(sizes) < ALPHA
            yield check if surely else check._replace(value=0.0)
        else:
            family = "minor" if check.family == "major" and check.group else check.family
            looks = inf if sides.is_tiny else rare
            yield check._replace(family=family, small=check.small or sides.is_tiny, looks=looks)


def _unknown_p(grouping: Grouping) -> float:
    assert grouping.unknown  # Any period or stratum that has such people is part of the whole.
    sides = grouping.unknown, Counts.pooled("", grouping.groups)
    return equal_rates_p(*(own.rate("selection_rate") for own in sides))


def _with_distances(audits: list[Audit], spec: Spec) -> list[Audit]:
    """Each audit carries the total variation distance, which is over all cuts or classes."""
    series: dict[tuple[str, str], list[Audit]] = {}
    label_is_yes_no = _label_is_yes_no(audits)
    for audit in audits:
        if audit.outcome != "label" or not label_is_yes_no:
            series.setdefault((audit.outcome, audit.attribute), []).append(audit)
    distances = {key: _distances(own, spec) for key, own in series.items()}
    described = []
    for audit in audits:
        by_group = distances.get((audit.outcome, audit.attribute))
        if by_group is None:
            described.append(structs.replace(audit, kind=None))
            continue
        groups = [_with_metric(group, by_group.get(group.name)) for group in audit.groups]
        ordinary = [by_group[g.name] for g in groups if g.name in by_group and not g.small]
        widest = Estimate(max(ordinary), None, None) if ordinary else _NO_PAIR
        metrics = audit.metrics | {TOTAL_VARIATION: widest}
        described.append(structs.replace(audit, groups=groups, metrics=metrics))
    return described


def _label_is_yes_no(audits: list[Audit]) -> bool:
    """Whether the label is one outcome of its own, and was not cut as the prediction was."""
    names = {o: {a.name for a in audits if a.outcome == o} for o in ("label", "prediction")}
    return bool(names["prediction"]) and names["label"] != names["prediction"]


def _distances(series: list[Audit], spec: Spec) -> dict[str, float]:
    """Half the sum of the gaps in shares, from the privileged group or else the largest.

    Shares of (0.5, 0.5, 0) and (0.2, 0.5, 0.3) are 0.3 apart.
    """
    rates: dict[str, list[float]] = {}
    for group in (group for audit in series for group in audit.groups if group.role != "unknown"):
        rates.setdefault(group.name, []).append(group.rate or 0.0)
    first = series[0]
    if not rates:
        return {}
    reference = max((g for g in first.groups if g.name in rates), key=lambda g: g.n).name
    if first.reference and all(spec.protected[name].privileged for name in first.attributes):
        reference = first.reference

    def shares(own: list[float]) -> list[float]:
        if first.kind == "class":
            return [*own, 1 - sum(own)]  # Blanks, if they count as in no class.
        return [reach - beyond for reach, beyond in zip([1, *own], [*own, 0], strict=True)]

    theirs = shares(rates.pop(reference))
    return {
        name: sum(abs(a - b) for a, b in zip(shares(own), theirs, strict=True)) / 2
        for name, own in rates.items()
    }


def _with_metric(group: Group, distance: float | None) -> Group:
    if distance is None:
        return group
    metrics = group.metrics | {TOTAL_VARIATION: Estimate(distance, None, None)}
    return structs.replace(group, metrics=metrics)
