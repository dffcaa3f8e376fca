"""Audits of yes/no outcomes: everything that can be read from count tables."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from fairaudit.audit.assessment import Assessment
from fairaudit.audit.estimated.rates import estimate_notes
from fairaudit.audit.monitoring import PeriodChecks
from fairaudit.audit.yes_no.ll144 import local_law_144, with_exclusions
from fairaudit.audit.yes_no.rate_checks import judge_table, rate_checks
from fairaudit.audit.yes_no.rates import audit
from fairaudit.audit.yes_no.side_by_side import alternatives, cutoff_curve
from fairaudit.audit.yes_no.slices import parts_of, stratified, trends
from fairaudit.audit.yes_no.strata_checks import strata_checks
from fairaudit.decision.engine import every_rule, gate_rules
from fairaudit.errors import InputError
from fairaudit.estimate.counts import NOBODY, Tally
from fairaudit.gate.comparison import Check
from fairaudit.gate.judge import judge
from fairaudit.gate.sentences import EXPLAIN
from fairaudit.io.source import Source
from fairaudit.people.groupings import Grouping, groupings
from fairaudit.people.roles import RoleMapping
from fairaudit.people.table import CountTable, Key, State
from fairaudit.results.audit import Audit, Gate, Unjudged
from fairaudit.spec.model import OutcomeSpec, ScoreSpec, Spec
from fairaudit.wording import counted, quoted


def assess_yes_no(source: Source, spec: Spec) -> Assessment:
    """Every decision that the spec names, or else its label."""
    roles = RoleMapping(source, spec)
    resolved = None if roles.decisions else roles.with_direction()
    spec, tables = resolved or spec, roles.count_tables()
    found = replace(assess_tables(tables, spec), resolved=resolved)
    if spec.controls or spec.preset == "lending":
        from fairaudit.audit.yes_no.odds_ratios import add_odds_ratios

        add_odds_ratios(found, roles, roles.predictions or [*filter(None, [roles.label])], tables)
    found.sections["cutoffs"] = cutoff_curve(tables[0], spec)
    if spec.is_side_by_side:
        found = replace(found, advice=f"{EXPLAIN} on that decision alone")
        joint = roles.joint_cells()
        found.after_gate["side_by_side"] = lambda gate: alternatives(tables, joint, gate, spec)
    return found


def assess_tables(tables: list[CountTable], spec: Spec) -> Assessment:
    """Audit and compare each table. The report's rows and fingerprint are the first one's."""
    first, gated = tables[0], tables[0].outcomes[0]
    found = Assessment(gated, first, first.rows, list(first.notes))
    audits: dict[tuple[str, str, str], Audit] = {}
    found.sections.update(stratified=[], trends=[])
    for table in tables:
        split = [with_exclusions(own, spec) for own in groupings(table, table.outcomes, spec.gate)]
        for own in split:
            key = own.outcome, own.words.name, own.name
            if key not in audits:  # Several decisions may share one label.
                audits[key] = audit(own, table, not spec.score or spec.score.higher_is_favorable)
            if own.outcome == gated:
                found.checks.extend(rate_checks(own, gate_rules(spec), len(table.outcomes) > 1))
        refuse_unexplained_blanks(table, spec)
        singles = [own for own in split if own.outcome == gated and not own.is_intersection]
        found.notes.extend(note for own in singles for note in estimate_notes(own))
        for own in split:
            if own.outcome == gated:
                _add_slices(found, own, table, spec)
        if table.rows != first.rows and table.columns:
            used = counted(table.rows.used, "row")
            found.notes.append(f"For {quoted(table.words[gated].name)}, {used} could be used.")
    found.audits.extend(audits.values())
    found.checks.extend(_undivided(tables, spec))
    found.notes.extend(_unlabelled_notes(first))
    if spec.preset == "ll144":
        found.sections["ll144"] = local_law_144(tables, spec)
    return found


def _undivided(tables: list[CountTable], spec: Spec) -> Iterator[Unjudged]:
    """An outcome that everyone shares would pass at a ratio of 1, and it shows nothing.

    A cut or a step that everyone passes is ordinary, as long as another one tells people apart.
    """
    gated = tables[0].outcomes[0]
    states = [{getattr(key, gated) for key in table.cells} for table in tables]
    divided = [{State.FAVORABLE, State.UNFAVORABLE} <= seen for seen in states]
    if spec.ranking or (any(divided) and not spec.is_side_by_side):
        return
    for table, seen in zip(tables, states, strict=True):
        if State.UNFAVORABLE not in seen:
            name = table.words[gated].name
            reason = (
                f"everybody has the favorable outcome in {quoted(name)}, so there is nothing to "
                "compare. Check that the file also holds the people who did not get it"
            )
            yield Unjudged(
                every_rule(spec)[0].name, table.attributes[0].name, None, reason, True, name
            )


def _add_slices(found: Assessment, grouping: Grouping, table: CountTable, spec: Spec) -> None:
    """One split of the gated outcome, within each stratum and each period."""
    rules, labelled = gate_rules(spec), len(table.outcomes) > 1
    periods = parts_of(grouping, table, table.periods)
    for name, part in periods.items():
        checks = rate_checks(part, rules, labelled)
        found.periods.setdefault(name, PeriodChecks()).add(part.people, checks)
    if not grouping.is_intersection:
        strata = parts_of(grouping, table, table.strata)
        found.checks.extend(strata_checks(grouping, strata, rules, labelled, spec.strata))
        found.sections["stratified"] += stratified(grouping, strata)
        found.sections["trends"] += trends(grouping, periods, spec)


def assess(
    table: CountTable, spec: Spec, more_checks: Iterable[Check], advice: str
) -> tuple[list[Audit], Gate]:
    """Every audit of one count table, and the verdict on them."""
    found = assess_tables([table], spec)
    checks = [*found.checks, *more_checks]
    return found.audits, judge(checks, every_rule(spec), found.outcome, advice)


def refuse_unexplained_blanks(table: CountTable, spec: Spec) -> None:
    """Some files leave a rejection blank. Where that would change the answer, ask."""
    for outcome, column in table.columns.items():
        role = "score" if isinstance(column, ScoreSpec) else outcome
        key_name = "ranking" if spec.ranking and outcome == "prediction" else role
        people = dict.fromkeys(State, 0.0)
        for key, tally in table.cells.items():
            people[getattr(key, outcome)] += tally.people
        if column.missing or not people[State.BLANK]:
            continue
        if not people[State.FAVORABLE]:
            if isinstance(column, OutcomeSpec) and column.unfavorable and not column.favorable:
                raise InputError(
                    f"Every value of {quoted(column.column)} is unfavorable or blank. If a blank "
                    "means that the person was spared, pass --missing favorable, or add "
                    f"`missing: favorable` under {role} in the spec."
                )
            continue
        if not people[State.UNFAVORABLE]:
            why = "no other outcome is unfavorable"
        elif outcome == table.outcomes[0] and _blanks_hide_a_failure(table, spec):
            why = "the gate would fail if they were unfavorable"
        else:
            continue
        section = "stages" if spec.stages else key_name
        blank = counted(people[State.BLANK], "person", "people")
        raise InputError(
            f"{quoted(column.column)} is blank for {blank}, and {why}. Say what blank means: add "
            f"`missing: unfavorable` or `missing: exclude` under {section} in the spec, or pass "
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


def _unlabelled_notes(table: CountTable) -> Iterator[str]:
    if len(table.outcomes) > 1:
        unlabelled = sum(t.people for k, t in table.cells.items() if k.label < 0 <= k.prediction)
        if unlabelled:
            yield (
                f"Decisions with no label ({unlabelled:,.0f}) count toward selection rates, but "
                "not toward error rates."
            )
