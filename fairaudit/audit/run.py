"""A whole audit: one scan, then arithmetic."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from fairaudit.audit.ll144 import local_law_144
from fairaudit.audit.provenance import provenance
from fairaudit.audit.rate_checks import judge_table, rate_checks
from fairaudit.audit.rates import audit
from fairaudit.audit.slices import stratified, trends
from fairaudit.data.groupings import groupings
from fairaudit.data.guess import unused_weights
from fairaudit.data.roles import RoleMapping
from fairaudit.data.table import CountTable, Key, State
from fairaudit.decision.engine import decide, every_rule, gate_rules
from fairaudit.errors import InputError
from fairaudit.gate.comparison import Check
from fairaudit.gate.judge import judge
from fairaudit.io.source import Source
from fairaudit.results.audit import SCHEMA_VERSION, Audit, Gate, Report
from fairaudit.spec.model import OutcomeSpec, ScoreSpec, Spec
from fairaudit.stats.counts import NOBODY, Tally
from fairaudit.wording import CHECK, counted, listing, quoted

_MANY_NUMERIC_GROUPS = 20


def measure_source(
    source: Source, spec: Spec, notes: list[str], more_checks: Iterable[Check] = ()
) -> Report:
    """`more_checks` go to the gate beside those of the counts."""
    decision = decide(spec)
    table = RoleMapping(source, spec).count_table()
    audits, gate = assess(table, spec, more_checks)
    refuse_unexplained_blanks(table, spec)
    notes = [*notes, *table.notes, *_cautions(source, table, spec)]
    singles = (
        [g for g in groupings(table, table.outcomes[:1], spec.gate) if not g.is_intersection]
        if table.strata or table.periods
        else []
    )
    return Report(
        schema_version=SCHEMA_VERSION,
        rows=table.rows,
        notes=notes,
        decision=decision,
        audits=audits,
        gate=gate,
        stratified=stratified(singles, table),
        trends=trends(singles, table, spec),
        ll144=local_law_144(audits, table, spec) if spec.preset else None,
        provenance=provenance(source, spec, table),
    )


def assess(
    table: CountTable, spec: Spec, more_checks: Iterable[Check] = ()
) -> tuple[list[Audit], Gate]:
    """Every audit of a count table, and the verdict on them."""
    split, gated = groupings(table, table.outcomes, spec.gate), table.outcomes[0]
    higher_is_favorable = not spec.score or spec.score.higher_is_favorable
    audits = [audit(grouping, table, higher_is_favorable) for grouping in split]
    checks = [
        check
        for grouping in split
        if grouping.outcome == gated
        for check in rate_checks(grouping, gate_rules(spec), len(table.outcomes) > 1)
    ]
    return audits, judge([*checks, *more_checks], every_rule(spec), gated)


def refuse_unexplained_blanks(table: CountTable, spec: Spec) -> None:
    """Some files leave a rejection blank. Where that would change the answer, ask."""
    for outcome in table.outcomes:
        role = "score" if outcome == "prediction" and not spec.prediction else outcome
        column: OutcomeSpec | ScoreSpec = getattr(spec, role)
        people = dict.fromkeys(State, 0.0)
        for key, tally in table.cells.items():
            people[getattr(key, outcome)] += tally.people
        if column.missing or not people[State.BLANK] or not people[State.FAVORABLE]:
            continue
        if not people[State.UNFAVORABLE]:
            why = "no other outcome is unfavorable"
        elif outcome == table.outcomes[0] and _blanks_hide_a_failure(table, spec):
            why = "the gate would fail if they were unfavorable"
        else:
            continue
        blank = counted(people[State.BLANK], "person", "people")
        raise InputError(
            f"{quoted(column.column)} is blank for {blank}, and {why}. Say what blank means: add "
            f"`missing: unfavorable` or `missing: exclude` under {role} in the spec, or pass "
            "--missing."
        )


def _blanks_hide_a_failure(table: CountTable, spec: Spec) -> bool:
    def severity(counts: CountTable) -> tuple[bool, bool]:
        gate = judge_table(counts, gate_rules(spec), spec.gate)
        return gate.status == "failed", not gate.passed

    cells: dict[Key, Tally] = {}
    for key, tally in table.cells.items():
        if getattr(key, table.outcomes[0]) is State.BLANK:
            gated_label = table.outcomes[0] == "label"
            key = Key(
                key.groups, State.UNFAVORABLE if gated_label else key.label, State.UNFAVORABLE
            )
        cells[key] = cells.get(key, NOBODY) + tally
    return severity(replace(table, cells=cells)) > severity(table)


def _cautions(source: Source, table: CountTable, spec: Spec) -> Iterator[str]:
    for attribute in table.attributes:
        names = attribute.groups
        if len(names) > _MANY_NUMERIC_GROUPS and all(n.replace(".", "").isdecimal() for n in names):
            yield (
                f"{CHECK}Each of the {len(names)} values of {quoted(attribute.name)} is its own "
                f"group. "
                "If it is a quantity, give it bins."
            )
    if len(table.outcomes) > 1:
        unlabelled = sum(t.people for k, t in table.cells.items() if k.label < 0 <= k.prediction)
        if unlabelled:
            yield (
                f"Decisions with no label ({unlabelled:,.0f}) count toward selection rates, but "
                "not toward error rates."
            )
    if not (spec.weight or spec.count) and (unused := unused_weights(source, spec.role_columns)):
        yield (
            f"{CHECK}Each row counts once. To weight rows by {listing(unused)}, set count or "
            f"weight."
        )
    if spec.strata or spec.by:
        yield "The gate judges all rows pooled."
