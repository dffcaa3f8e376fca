"""A whole audit: one scan, then arithmetic, then the gate."""

from collections.abc import Iterable

from msgspec import structs

from fairaudit.audit.assessment import Assessment
from fairaudit.audit.monitoring import monitor
from fairaudit.audit.provenance import provenance
from fairaudit.audit.yes_no import assess_yes_no
from fairaudit.decision.engine import decide, every_rule
from fairaudit.errors import InputError
from fairaudit.gate.comparison import Check
from fairaudit.gate.judge import judge
from fairaudit.io.source import Source
from fairaudit.results.audit import SCHEMA_VERSION, Report
from fairaudit.spec.model import Spec


def measure_source(
    source: Source, spec: Spec, notes: list[str], more_checks: Iterable[Check] = ()
) -> Report:
    """`more_checks` go to the gate beside those of the outcome."""
    if spec.period and not spec.by:
        raise InputError("period says how to group dates. Name their column with by (--by COLUMN).")
    decision = decide(spec)
    found = _assess(source, spec)
    rules = every_rule(spec)
    monitored = monitor(found.periods, spec.by or "", rules, found.outcome)
    gate = judge([*found.checks, *monitored.checks, *more_checks], rules, found.outcome)
    if found.periods:
        found.sections["periods"] = monitored.periods
        found.sections["trends"] = list(map(monitored.marked, found.sections.get("trends", [])))
    if found.headline:
        gate = structs.replace(gate, verdict=f"{found.headline(gate)} {gate.verdict}".lstrip())
    return Report(
        schema_version=SCHEMA_VERSION,
        rows=found.rows,
        notes=[*notes, *found.notes, *monitored.notes],
        decision=decision,
        audits=found.audits,
        gate=gate,
        provenance=provenance(source, spec, found.table),
        **found.sections,
        **{name: section(gate) for name, section in found.after_gate.items()},
    )


def _assess(source: Source, spec: Spec) -> Assessment:
    """Each kind of outcome has a module, imported only when a spec calls for it."""
    if spec.applicants:
        from fairaudit.audit.summary import assess_summary

        return assess_summary(source, spec, _assess)
    if spec.stages:
        from fairaudit.audit.funnel import assess_funnel

        return assess_funnel(source, spec)
    if spec.amount:
        from fairaudit.audit.amounts import assess_amount

        return assess_amount(source, spec)
    if spec.ranking:
        from fairaudit.audit.ranking import assess_ranking

        return assess_ranking(source, spec)
    if spec.levels:
        from fairaudit.audit.levels import assess_levels

        return assess_levels(source, spec)
    return assess_yes_no(source, spec)
