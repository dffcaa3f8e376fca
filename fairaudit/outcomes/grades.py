"""Audits of ratings and classes: a yes/no audit for each cut or class, under one gate."""

from dataclasses import replace

from msgspec import structs

from fairaudit.audit.assessment import Assessment
from fairaudit.audit.rarity import Sides, allow_for_rarity
from fairaudit.estimate.catalog import TOTAL_VARIATION
from fairaudit.gate.sentences import EXPLAIN
from fairaudit.outcomes.decision import assess_yes_no, yes_no_question
from fairaudit.people.levels import LevelMapping
from fairaudit.results.audit import Audit, Estimate, Group
from fairaudit.spec.model import Spec

_NO_PAIR = Estimate.undefined("there are not two groups that are large enough")


def assess_levels(roles: LevelMapping) -> Assessment:
    """Every cut of an outcome with `order`, or every class of one with `classes`."""
    spec = roles.spec
    assert spec.levels
    is_ordered, notes = bool(spec.levels.order), []
    if not is_ordered and spec.gate.reference == "privileged":
        # Against one fixed group, a class that others land in too often would pass.
        gate = structs.replace(spec.gate, reference="highest")
        spec = roles.spec = structs.replace(spec, gate=gate)
        notes.append("Classes have no direction, so each is gated against its highest rate.")
    questions = []
    for outcome, table in roles.count_tables():
        sides = Sides(table)
        # A table with no `columns` is not asked what its blanks mean. Few would ask by chance.
        asked = replace(table, columns={}) if sides.is_rare or sides.is_tiny else table
        questions.append(yes_no_question(roles, outcome, asked, "cut" if is_ordered else "class"))
    result = assess_yes_no(questions, spec)
    allow_for_rarity(result, [question.table for question in questions])
    result.notes += notes
    result.audits = _with_distances(result.audits, spec)
    result.advice = f"{EXPLAIN}, naming the good values with --favorable"
    return result


def _with_distances(audits: list[Audit], spec: Spec) -> list[Audit]:
    """Each audit carries the total variation distance, which is over all cuts or classes."""
    series: dict[tuple[str, str], list[Audit]] = {}
    label_is_yes_no = _label_is_yes_no(audits)
    for audit in audits:
        if audit.outcome != "label" or not label_is_yes_no:
            series.setdefault((audit.outcome, audit.attribute), []).append(audit)
    distances = {key: _distances(cuts, spec) for key, cuts in series.items()}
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

    def shares(reached: list[float]) -> list[float]:
        if first.kind == "class":
            return [*reached, 1 - sum(reached)]  # Blanks, if they count as in no class.
        return [reach - beyond for reach, beyond in zip([1, *reached], [*reached, 0], strict=True)]

    theirs = shares(rates.pop(reference))
    return {
        name: sum(abs(a - b) for a, b in zip(shares(ours), theirs, strict=True)) / 2
        for name, ours in rates.items()
    }


def _with_metric(group: Group, distance: float | None) -> Group:
    if distance is None:
        return group
    metrics = group.metrics | {TOTAL_VARIATION: Estimate(distance, None, None)}
    return structs.replace(group, metrics=metrics)
