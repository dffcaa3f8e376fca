"""A whole audit: one scan, then arithmetic, then the gate."""

from collections.abc import Iterable, Iterator
from functools import partial

from msgspec import structs

from fairaudit.audit.assessment import Assessment
from fairaudit.audit.monitoring import monitor
from fairaudit.audit.provenance import provenance
from fairaudit.decision.engine import decide, every_rule
from fairaudit.errors import InputError, UnsettledError
from fairaudit.gate.comparison import Check, Contrast
from fairaudit.gate.judge import judge
from fairaudit.infer.amounts import each_amount
from fairaudit.infer.direction import guess_direction
from fairaudit.infer.doubts import Guessed, doubts
from fairaudit.infer.layoffs import selection_taken_as_good
from fairaudit.infer.pay_basis import period_doubts
from fairaudit.infer.resolve import read_roles
from fairaudit.infer.stages import backwards_doubts
from fairaudit.io.source import Source
from fairaudit.outcomes.decision import assess_decisions
from fairaudit.people.levels import LevelMapping
from fairaudit.people.roles import RoleMapping
from fairaudit.people.table import Attribute
from fairaudit.presets.ll144 import add_law_tables
from fairaudit.results.audit import SCHEMA_VERSION, Audit, Decision, Gate, Report
from fairaudit.spec.model import PAY_PRESETS, Spec
from fairaudit.wording import CHECK


def measure_source(
    source: Source,
    spec: Spec,
    notes: list[str],
    more_checks: Iterable[Check] = (),
    guessed: Guessed | None = None,
) -> tuple[Report, Assessment]:
    """The report, and what it was made from. `more_checks` go to the gate beside the outcome's."""
    if spec.period and not spec.by:
        raise InputError("period says how to group dates. Name their column with by (--by COLUMN).")
    decision = decide(spec)
    result, gate = audit_and_judge(source, spec, more_checks)
    if guessed and gate.passed and not spec.pair_column:
        from fairaudit.infer.unaudited import unaudited_doubts

        for doubt in unaudited_doubts(source, spec, guessed, result.table):
            result.doubts.append(doubt._replace(is_required=True))
    if gate.status == "failed" and _has_remedy(spec):
        step = f"{gate.next_step}, and list the people with fairaudit remedy"
        gate = structs.replace(gate, next_step=step)
    if gate.status == "weak_pass" and spec.pair_column:
        gate = structs.replace(gate, next_step="test more cases, under more names")
    if reading := selection_taken_as_good(result.table, spec):
        result.notes.append(f"{CHECK}{reading}")
    notes = [*notes, *result.notes, *settle_doubts(source, spec, result, gate)]
    return structs.replace(_report(source, spec, decision, result, gate), notes=notes), result


def _report(
    source: Source, stated: Spec, decision: Decision, result: Assessment, gate: Gate
) -> Report:
    return Report(
        schema_version=SCHEMA_VERSION,
        rows=result.rows,
        notes=result.notes,
        decision=decision,
        audits=result.audits,
        gate=gate,
        provenance=provenance(source, result.spec, result.table, stated=stated),
        stratified=result.stratified,
        trends=result.trends,
        periods=result.periods,
        cutoffs=result.cutoffs,
        side_by_side=result.side_by_side(gate),
        funnel=result.funnel,
        ll144=result.ll144,
        pay_report=result.pay_report,
        layoff=result.layoff,
    )


def _has_remedy(spec: Spec) -> bool:
    amount = spec.amount
    is_unfit = amount and (amount.actual or amount.scale == "logged" or spec.estimated)
    return not (spec.is_summary or spec.ranking or spec.incumbent or spec.pair_column or is_unfit)


def audit_and_judge(
    source: Source, spec: Spec, more_checks: Iterable[Check] = (), advice: str = ""
) -> tuple[Assessment, Gate]:
    """The figures and the verdict, with the data read just as the spec says.

    `advice` replaces the usual next step after a failure.
    """
    straight, more_checks = _assess(source, spec), list(more_checks)
    gate = _judged(straight, more_checks, advice)
    if spec.incumbent:
        return straight, _against_incumbent(source, straight)
    if flexible := straight.refit():
        other = _judged(flexible, more_checks, advice)
        if _outcomes(other) != _outcomes(gate) or _rules_out(flexible.audits, straight.audits):
            return flexible, other
    return straight, gate


def _against_incumbent(source: Source, result: Assessment) -> Gate:
    from fairaudit.gate.incumbent import paired_gate
    from fairaudit.outcomes.incumbent import apart, widening

    old, new = (
        _report(source, spec, decide(spec), *audit_and_judge(source, spec))
        for spec in apart(result.spec)
    )
    test = partial(widening, result, result.joint_cells())
    return paired_gate(old, new, result.spec.incumbent or "", test)


def _outcomes(gate: Gate) -> set[object]:
    """The exit code, and who fails or is in doubt."""
    return {
        gate.exit_code,
        *((f.attribute, f.group, f.within, f.inconclusive) for f in gate.open_gaps),
    }


def _rules_out(flexible: list[Audit], straight: list[Audit]) -> bool:
    """Whether a straight fit's gap for a major group is outside the flexible fit's interval."""
    for ours, theirs in zip(flexible, straight, strict=True):
        for group, other in zip(ours.groups, theirs.groups, strict=True):
            gap, line = (each.metrics.get("adjusted_difference") for each in (group, other))
            if group.major and gap and line and gap.excludes(line.value):
                return True
    return False


def _judged(result: Assessment, more_checks: list[Check], advice: str) -> Gate:
    """The verdict on an assessment, which also gains its periods' own verdicts."""
    rules = every_rule(result.spec)
    monitored = monitor(result.period_checks, result.spec, result.outcome)
    checks = [*result.checks, *monitored.checks, *more_checks]
    gate = judge(checks, rules, result.outcome, advice or result.advice)
    result.notes += monitored.notes
    result.periods, result.trends = monitored.periods, list(map(monitored.marked, result.trends))
    return gate


def settle_doubts(source: Source, spec: Spec, result: Assessment, gate: Gate) -> Iterator[str]:
    """Notes on the other readings of the data. One that would undo a pass stops the run."""
    for doubt in (
        *doubts(source, result.table, spec),
        *period_doubts(spec, result.spec),
        *result.doubts,
    ):
        if not gate.passed:
            yield f"{CHECK}The figures would change if {doubt.supposing}. {doubt.fix}."
            continue
        try:
            _, verdict = audit_and_judge(source, doubt.spec)
        except InputError as error:
            if doubt.is_required:
                raise InputError(
                    f"The audit must also pass if {doubt.supposing}, and that cannot be tried. "
                    f"{doubt.fix}. The obstacle: {error}"
                ) from error
            continue  # The data cannot be read that way, as when `n` holds no counts.
        if verdict.exit_code == 1:
            raise UnsettledError(
                f"The audit passes as the spec stands, but not if {doubt.supposing}. {doubt.fix}.",
                *doubt.answers,
            )
        if verdict.passed:
            yield f"It also passes if {doubt.supposing}."


def _assess(source: Source, spec: Spec) -> Assessment:
    """Each kind of outcome has a module, imported only when a spec calls for it."""
    if spec.is_summary:
        from fairaudit.infer.summary import assess_summary

        return assess_summary(source, spec, _assess)
    if spec.pair_column:
        from fairaudit.outcomes.matched import assess_matched

        return assess_matched([read_roles(source, each) for each in _each_alone(spec)])
    if spec.preset in PAY_PRESETS:
        from fairaudit.presets.pay import assess_pay

        return assess_pay(read_roles(source, spec))
    if spec.amount:
        from fairaudit.outcomes.amount import AmountReading, assess_amounts

        return assess_amounts([AmountReading(read_roles(source, one)) for one in _each_alone(spec)])
    roles = read_roles(source, spec)
    if spec.ranking:
        from fairaudit.outcomes.ranking import assess_ranking

        return assess_ranking(roles)
    if isinstance(roles, LevelMapping):
        from fairaudit.outcomes.grades import assess_levels

        return assess_levels(roles)
    if spec.stages:
        from fairaudit.outcomes.funnel import assess_funnel

        result = assess_funnel(roles)
        result.doubts += backwards_doubts(spec, result.funnel) if result.funnel else []
    else:
        guess_direction(roles)
        result = assess_decisions(roles)
        for cut in _cuts(source, roles):
            result.absorb(cut)
    if spec.preset == "layoff":
        from fairaudit.presets.layoff import add_layoff_table

        add_layoff_table(result)
    if spec.preset == "ll144":
        add_law_tables(result)
    return result


def _each_alone(spec: Spec) -> list[Spec]:
    """A spec for each of several amounts."""
    amounts = each_amount(spec.amount) if spec.amount else [None]
    return [structs.replace(spec, amount=amount) for amount in amounts]


def _cuts(source: Source, roles: RoleMapping) -> Iterator[Assessment]:
    """For each of an attribute's `cuts`, those at or above it against everyone below."""
    spec = roles.spec
    for name, stated in spec.protected.items():
        for cut in stated.cuts or []:
            alone = structs.replace(stated, bins=[cut], privileged=None, unprivileged=None, cuts=[])
            parted = read_roles(source, structs.replace(spec, protected={name: alone}))
            if len((attribute := parted.attributes[0]).groups) == 2:
                parted.attributes = [
                    Attribute(f"{name} {attribute.groups[1]}", attribute.groups, 0)
                ]
                parted.spec = structs.replace(
                    parted.spec, gate=structs.replace(spec.gate, reference="privileged")
                )
                result = assess_decisions(parted)
                # Few are as old as the last cut, which so withholds no verdict.
                result.checks = [check for check in result.checks if isinstance(check, Contrast)]
                for period in result.period_checks.values():
                    period.checks = [one for one in period.checks if isinstance(one, Contrast)]
                yield result
