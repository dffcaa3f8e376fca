"""What changed between two audits, and whether that is a regression."""

from collections.abc import Callable, Iterator
from math import hypot, inf, sqrt
from typing import Literal, NamedTuple

from fairaudit.decision.engine import ADVERSE_BOUND
from fairaudit.errors import InputError
from fairaudit.estimate.catalog import (
    ADVERSE_GAP,
    CATEGORY_GAP,
    FOUR_FIFTHS,
    METRICS,
    SCREENS,
    Index,
    PairMetric,
)
from fairaudit.estimate.intervals import Z_95
from fairaudit.estimate.significance import ALPHA, normal_p
from fairaudit.gate.comparable import former_bounds, refuse_incomparable
from fairaudit.gate.comparison import Contrast, Family
from fairaudit.gate.figures import Figures, GroupKey, Subject
from fairaudit.gate.judge import Correction
from fairaudit.gate.rules import UNKNOWN_RULE, Limit, gap_size, is_beyond, limit_facing, limit_of
from fairaudit.results.audit import SCHEMA_VERSION, Estimate, Finding, Report, Rule, Scope
from fairaudit.results.comparison import TOLERANCE, Change, ChangeReport
from fairaudit.wording import counted, listing, p_text, quoted, spoken

_FOUR_FIFTHS_RULE = Rule(FOUR_FIFTHS, 0.8, "balanced")
_LARGE_PART = 0.1  # Of everyone, as for a major group. Fewer people's rates move with any seed.
_ABSENT = Estimate.undefined("the old report has no such group")
_OPPOSITE = Estimate.undefined("the old gap ran the other way")
_NOT_STORED = Estimate.undefined("the old report shows only that it was no finding")

# For a gap over all rows that has its reference named: the z of its widening, if there is a test.
PairedTest = Callable[[Contrast], float | None]


class _Pair(NamedTuple):
    """One gap in both reports."""

    change: Contrast  # Its value is the z of the gap's widening, with that test's p-value.
    subject: Subject
    old: Estimate
    new: Estimate
    finding: Finding | None = None  # If the new gate holds the gap against the group.
    is_worse: bool = False  # Whatever the test says.


def compare_reports(
    old: Report, new: Report, tolerance: float | None = None, test: PairedTest | None = None
) -> ChangeReport:
    """It fails on a gap that ends beyond its bound, and has really worsened.

    That means beyond chance or, for a major group of a fixed test set, by over the `tolerance`.
    """
    refuse_incomparable(old, new)
    if tolerance is None:
        tolerance = new.provenance.spec.get("gate", {}).get("tolerance", TOLERANCE)
    if not isinstance(tolerance, int | float) or not 0 <= tolerance < 1:
        raise InputError("The tolerance is a fall in the four-fifths ratio, such as 0.05.")
    by_name = len({audit.name for audit in old.gated_audits}) > 1
    by_name |= any(audit.kind == "answered" for audit in new.audits)
    before, pairs = Figures(old, by_name), list[_Pair]()
    # Each of several new models is held against the one old model.
    for outcome in dict.fromkeys(None if by_name else audit.name for audit in new.gated_audits):
        after = Figures(new, by_name, outcome)
        pairs += [*_findings(before, after, tolerance), *_other_gaps(before, after)]
    pairs = [_with_paired_test(pair, test) for pair in pairs] if test else pairs
    correction = Correction([*(pair.change for pair in pairs), *_other_looks(new)])
    changes = [_change(pair, correction) for pair in pairs]
    failing = [(p, change) for p, change in zip(pairs, changes, strict=True) if change.fails]
    known = {key for key, finding in before.counted.items() if not finding.inconclusive}
    known |= {
        (pair.change.rule.name, pair.subject)
        for pair in pairs
        if pair.change.rule.name in former_bounds(old, new) and pair.finding in new.gate.violations
        if pair.old.value is not None and is_beyond(pair.change.rule, pair.old.value)
    }
    failing.sort(
        key=lambda failure: (
            (failure[1].rule, failure[0].subject) in known,
            failure[0].change.value < Z_95,
        )
    )
    appeared = [p.finding for p, c in failing if p.finding and (c.rule, p.subject) not in known]
    after = Figures(new, by_name)
    resolved = list(_resolved(before, after))
    return ChangeReport(
        schema_version=SCHEMA_VERSION,
        passed=not failing,
        verdict=_verdict(failing, len(appeared), len(known) - len(resolved), new),
        new_violations=appeared,
        resolved_violations=resolved,
        changes=changes,
        notes=list(_notes(before, after, tolerance)),
    )


def _with_paired_test(pair: _Pair, test: PairedTest) -> _Pair:
    if pair.subject.scope != "whole" or pair.old is _OPPOSITE or (z := test(pair.change)) is None:
        return pair
    estimate = Estimate(z, None, None, normal_p(z))
    return pair._replace(change=pair.change._replace(value=z, estimate=estimate, tests=1))


def _findings(before: Figures, after: Figures, tolerance: float) -> Iterator[_Pair]:
    """Each gap that the new gate counts, beside what it was."""
    growth = sqrt(after.report.rows.used / max(before.report.rows.used, 1))
    former = former_bounds(before.report, after.report)
    for (_, subject), finding in after.counted.items():
        rule, reference = Rule(finding.rule, finding.bound, "balanced"), finding.reference
        if rule.name == UNKNOWN_RULE:  # Its value is only their share, so their rate is followed.
            rule, reference = _FOUR_FIFTHS_RULE, after.audits[subject[:2]].gate_reference
        against = after.group_key(finding.attribute, reference)
        # A finding may allow for more than a table does, so like is compared with like.
        as_found = (rule.name, subject) in before.findings or rule.name == CATEGORY_GAP
        new = after.figure(rule.name, subject, against, as_found)
        if not new and finding.rule == UNKNOWN_RULE:
            continue
        new = new or Estimate(inf, None, None)
        limit = limit_facing(rule, new.value or 0)
        olds = (
            before.figure(rule.name, earlier, against, as_found)
            for earlier in _earlier(subject, before)
        )
        old = max(
            (figure or _NOT_STORED for figure in olds),
            key=lambda figure: _size(rule, limit, figure),
        )
        is_fixed = _is_fixed_and_major(finding, subject, before, after)
        if old is _NOT_STORED and is_fixed and rule.name == ADVERSE_GAP:
            # Among the same people, an adjusted gap moves as the raw one does.
            then, now = (
                figures.gap_in_part(subject, against, False) for figures in (before, after)
            )
            old, new = (then, now) if then and now else (old, new)
        if old is _NOT_STORED and _is_measured_anew(finding, subject, before, after):
            continue
        if (
            old is _NOT_STORED
            and (bound := former.get(rule.name))
            and subject.whole in before.groups
        ):
            rule = Rule(rule.name, bound, rule.evidence)  # All that is known: it was within this.
            if not is_beyond(rule, new.value or 0):
                continue
        if subject.whole in after.groups and subject.whole not in before.groups:
            old, z = _ABSENT, None
        elif _has_changed_sides(rule, subject, against, before, after):
            old, z = _OPPOSITE, None
        else:
            z = _widening(rule, limit, old, new, growth)
        # With no test of the change, the gate's own word on the gap stands.
        is_untested = z is None and not finding.inconclusive
        is_worse = is_untested
        if old.value is not None:
            is_sure = is_untested or is_fixed
            is_worse = is_sure and _is_beyond_tolerance(rule, limit, old, new, tolerance)
        change = _record(rule, finding.audit, finding.attribute, finding.group, subject, after, z)
        change = change._replace(within=finding.within, reference=reference)
        yield _Pair(change, subject, old, new, finding, is_worse)


def _other_gaps(before: Figures, after: Figures) -> Iterator[_Pair]:
    """Every other group's gap over all rows, against the new report's reference."""
    for rule in after.report.gate.rules:
        for audit in after.audits.values():
            reference = audit.gate_reference if rule.name in SCREENS else audit.reference
            against = after.group_key(audit.attribute, reference)
            names = [g.name for g in audit.groups if g.role != "unknown" and g.name != reference]
            for name in [None] if isinstance(METRICS.get(rule.name), Index) else names:
                subject = after.subject(audit.name, audit.attribute, name)
                old, new = (
                    figures.figure(rule.name, subject, against) for figures in (before, after)
                )
                if old and new and (rule.name, subject) not in after.counted:
                    # A fix that overshoots a little has not widened the gap.
                    z = _widening(rule, limit_of(rule.name)._replace(harm="either"), old, new, 1)
                    change = _record(rule, audit.name, audit.attribute, name, subject, after, z)
                    yield _Pair(change._replace(reference=reference), subject, old, new)


def _earlier(subject: Subject, before: Figures) -> list[Subject]:
    """A new stratum is held against the old whole, and a new period against the old latest too."""
    if (
        subject.scope == "strata"
        and (ADVERSE_GAP, subject) not in before.findings
        and (ADVERSE_GAP, subject.whole) in before.findings
    ):
        return [subject, subject.whole]  # Reports of 0.2.0 give a group only its first finding.
    latest = before.latest if subject.scope == "latest" else []
    if not subject.within or subject in before.sizes or subject.within in latest:
        return [subject]
    return [subject.whole, *(subject._replace(within=name) for name in latest)]


def _is_measured_anew(finding: Finding, subject: Subject, before: Figures, after: Figures) -> bool:
    """Whether a group's known violation only shows under a further top k, or a rule new in 0.3.0.

    A rule that the user has added since may be about another harm, which nobody has accepted.
    """
    old, new = before.report, after.report
    is_upgrade = old.schema_version < 3 and old.decision.metric == new.decision.metric
    is_new = (is_upgrade and finding.rule not in {rule.name for rule in old.gate.rules}) or (
        bool(old.provenance.spec.get("ranking")) and subject[:2] not in before.audits
    )
    return is_new and any(
        where[1:3] == subject[1:3] and not was.inconclusive
        for (_, where), was in before.counted.items()
    )


def _has_changed_sides(
    rule: Rule, subject: Subject, against: GroupKey, before: Figures, after: Figures
) -> bool:
    """For a gap that has no sign: whether the rate that now differs most did so the other way."""
    metric = METRICS.get(rule.name)
    if not isinstance(metric, PairMetric) or metric.is_signed:
        return False
    gaps = (
        [figures.figure(f"{rate}_difference", subject, against) for figures in (after, before)]
        for rate in metric.rates
    )
    values = ((now.value or 0, then.value or 0) for now, then in gaps if now and then)
    now, then = max(values, key=lambda both: abs(both[0]), default=(0, 0))
    return now * then < 0


def _size(rule: Rule, limit: Limit, gap: Estimate) -> float:
    """A gap that was not stored is taken to have been right on its bound."""
    if gap.value is None:
        return float(gap_size(limit._replace(harm="either"), rule.bound))
    return float(gap_size(limit, gap.value))


def _widening(
    rule: Rule, limit: Limit, old: Estimate, new: Estimate, growth: float
) -> float | None:
    """The z of the change in a gap's size, from the ends of the intervals that face each other.

    It takes the samples as independent, which is cautious when they share people. An old gap with
    no interval gets the new one's, times the `growth` in precision.
    """

    def half_widths(gap: Estimate) -> list[float]:
        if gap.low is None or gap.high is None:
            return []
        side = limit_facing(rule, gap.value or 0) if limit.harm == "either" else limit
        size, *ends = (float(gap_size(side, end or 0)) for end in (gap.value, gap.low, gap.high))
        sign = -1 if limit.harm == "either" and size < 0 else 1
        ends = sorted(sign * (end - size) for end in ends)
        return [-ends[0], ends[1]]

    if not (now := half_widths(new)):
        return None
    then = half_widths(old) or [growth * max(now)] * 2
    change = _size(rule, limit, new) - _size(rule, limit, old)
    half_width = hypot(then[1], now[0]) if change > 0 else hypot(then[0], now[1])
    return Z_95 * change / half_width if half_width else None


def _is_beyond_tolerance(
    rule: Rule, limit: Limit, old: Estimate, new: Estimate, tolerance: float
) -> bool:
    """Any rule may lose the same part of the way to its bound as four-fifths may."""
    if rule.name != FOUR_FIFTHS:
        tolerance *= abs(rule.bound - limit.is_ratio) / (1 - _FOUR_FIFTHS_RULE.bound)
    change = _size(rule, limit, new) - _size(rule, limit, old)
    if limit.is_ratio and rule.bound > 1:  # In the bound's own units.
        change = (new.value or 0) - (old.value or 0)
    return change > tolerance + 1e-9


def _is_fixed_and_major(
    finding: Finding, subject: Subject, before: Figures, after: Figures
) -> bool:
    """Whether the groups are as large as they were, and this one is major where the gap is."""
    audit = after.audits.get(subject[:2]) or after.audits.get(("", subject.attributes))
    if not audit:
        return False
    groups = {
        after.subject(audit.name, audit.attribute, group.name): group for group in audit.groups
    }
    if any(key not in before.groups or before.groups[key].n != groups[key].n for key in groups):
        return False
    is_major = any(key.group == subject.group and groups[key].major for key in groups)
    if not subject.within:
        return is_major or finding.rule == CATEGORY_GAP or finding.group is None
    now, then = (report.sizes.get(subject, (0, None))[0] for report in (after, before))
    return is_major and now == then >= _LARGE_PART * sum(group.n for group in audit.groups)


def _record(
    rule: Rule,
    audit: str,
    attribute: str,
    group: str | None,
    subject: Subject,
    after: Figures,
    z: float | None,
) -> Contrast:
    """The test of a change, as the gate's correction takes it."""
    members = after.groups.get(subject.whole)
    family: Family = "major" if subject.within or not members or members.major else "minor"
    return Contrast(
        Rule(rule.name, rule.bound, "balanced"),
        audit,
        after.columns(attribute),
        group,
        reference=None,
        value=z or 0.0,
        estimate=Estimate(z, None, None, None if z is None else normal_p(z)),
        family="intersection" if len(subject.attributes) > 1 else family,
        tests=z is not None and not subject.within,
        scope=subject.scope,
    )


def _other_looks(report: Report) -> Iterator[Contrast]:
    """Counts the strata, periods and categories, any of which could have been a finding."""
    counts: dict[Scope, int] = {
        "stratum": sum(len(strata.strata) for strata in report.stratified),
        "latest": len(report.trends),
        "whole": len(report.pay_report.categories) if report.pay_report else 0,
    }
    for scope, tests in counts.items():
        nothing = Estimate(None, None, None)
        yield Contrast(_FOUR_FIFTHS_RULE, "", (), None, None, 0, nothing, tests=tests, scope=scope)


def _change(pair: _Pair, correction: Correction) -> Change:
    one, p_value = pair.change, correction.p_value(pair.change)
    direction: Literal["worse", "better"] | None = "worse" if pair.is_worse else None
    if p_value is not None and p_value < ALPHA:
        direction = "worse" if one.value > 0 else "better"
    old, new = (
        Estimate(None, estimate.low, None, reason="it is infinite")
        if estimate.value == inf
        else estimate
        for estimate in (pair.old, pair.new)
    )
    fails = direction == "worse" and pair.finding is not None
    about = one.rule.name, one.attribute, one.group
    where = one.audit, one.within
    return Change(*about, old, new, p_value, direction, *where, fails, list(one.attributes))


def _resolved(before: Figures, after: Figures) -> Iterator[Finding]:
    """A gap is not resolved because its group has become too small to fail."""
    for (name, subject), finding in before.counted.items():
        if finding.inconclusive:
            continue
        was, now = before.groups.get(subject.whole), after.groups.get(subject.whole)
        audit = before.audits.get(subject[:2])
        if audit and audit.kind == "answered" and subject[:2] not in after.audits:
            yield finding  # Every row now has an answer.
            continue
        if was and not now and len(subject.attributes) == 1:
            raise InputError(
                f"{finding.attribute} {quoted(finding.group)} had a violation and is not in the "
                "new report, so it can no longer be judged. Check the data, or accept the new "
                "report."
            )
        if was and (not now or (now.small and now.n < was.n / 2)):
            continue
        against = before.group_key(finding.attribute, finding.reference)
        subjects = [subject]
        if subject.scope == "latest":
            subjects = [subject._replace(within=period) for period in after.latest]
        gaps = [after.figure(name, where, against) for where in subjects]
        bounds = {rule.name: rule.bound for rule in after.report.gate.rules}
        rule = Rule(name, bounds.get(name, finding.bound), "balanced")
        is_open = any((name, where) in after.findings for where in subjects)
        if subject.within:  # There, a gap can stay beyond its bound and be no finding.
            is_open = is_open or not all(
                gap and not is_beyond(rule, gap.value or 0) for gap in gaps
            )
        if not is_open:
            yield finding


def _verdict(
    failing: list[tuple[_Pair, Change]], appeared: int, remaining: int, new: Report
) -> str:
    if not failing:
        parts = ["There is no new violation: no gap beyond its bound has really worsened."]
        if remaining:
            parts.append(f"Still open: {counted(remaining, 'known violation')}.")
        if not new.gate.passed and len(new.gate.violations) + (not remaining) > remaining:
            parts.append(
                f"By itself, the new audit is {spoken(new.gate.status)}: {new.gate.verdict}"
            )
        return " ".join(parts)
    pair, change = failing[0]
    assert pair.finding
    parts = [f"{counted(appeared, 'new violation')}."] if appeared else []
    if change.old.value is not None and change.new.value is not None:
        group = f" {quoted(change.group)}" if change.group else ""
        where = f" in {quoted(change.within)}" if pair.subject.scope != "whole" else ""
        where += f" in {quoted(change.audit)}" if pair.subject.audit else ""
        why = "by more than the tolerance"
        if change.p_value is not None and change.p_value < ALPHA:
            why = f"which is beyond chance ({p_text(change.p_value)})"
        parts.append(
            f"The {spoken(change.rule)} figure for {change.attribute}{group}{where} worsened from "
            f"{change.old.value:.3f} to {change.new.value:.3f}, {why}."
        )
    return " ".join([*parts, pair.finding.message] if appeared or not parts else parts)


def _notes(before: Figures, after: Figures, tolerance: float) -> Iterator[str]:
    old, new = before.report, after.report
    for name, bound in former_bounds(old, new).items():
        yield (
            f"The default bound of {name} was {bound:g} when the old report was written. Both are "
            f"judged under the new one, {ADVERSE_BOUND:g}."
        )
    yield f"Rows used: {old.rows.used:,} before, {new.rows.used:,} now."
    sizes = [
        {subject: group.n for subject, group in figures.groups.items()}
        for figures in (before, after)
    ]
    if sizes[0] == sizes[1]:
        yield (
            f"Every group has the same size in both, so a tolerance of {tolerance:g} applies. For "
            "a paired test, put both decisions in one file, and run measure with --prediction OLD "
            "--prediction NEW."
        )
    ours, theirs = old.provenance.spec, new.provenance.spec
    if differing := sorted(key for key in {*ours, *theirs} if ours.get(key) != theirs.get(key)):
        yield f"The specs differ in {listing(differing)}."
    for word, one, other in (("New", after, before), ("Gone", before, after)):
        only = (p for p in one.groups if p not in other.groups and len(p.attributes) == 1)
        if names := list(dict.fromkeys(one.groups[subject].name for subject in only)):
            yield f"{word}: the groups {listing(names)}."
