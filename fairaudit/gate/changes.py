"""What changed between two audits, and whether that is a regression."""

from collections.abc import Iterator
from math import hypot
from typing import Literal, NamedTuple

from msgspec import structs

from fairaudit.errors import InputError
from fairaudit.gate.comparison import Family, GroupComparison
from fairaudit.gate.judge import Correction
from fairaudit.gate.rules import Limit, gap_size, is_beyond, limit_of
from fairaudit.gate.stored import StoredRates, gated_audits, refuse_incomparable
from fairaudit.results.audit import SCHEMA_VERSION, Audit, Estimate, Finding, Group, Report, Rule
from fairaudit.results.comparison import Change, ChangeReport
from fairaudit.stats.catalog import METRICS, SCREENS, PairMetric, metric_of
from fairaudit.stats.intervals import Z_95
from fairaudit.stats.significance import ALPHA, normal_p
from fairaudit.values import name_key, value_key
from fairaudit.wording import counted, listing, p_text, quoted, spoken


class _Place(NamedTuple):
    """Equal however a spec orders the attributes, or the data spells the groups."""

    audit: str
    attributes: frozenset[str]
    group: frozenset[str]


class _Index:
    """A report's groups and findings, by their places."""

    def __init__(self, report: Report, by_name: bool) -> None:
        """Unless `by_name`, an outcome may be renamed, as when a new model has a new column."""
        self.report, self._by_name = report, by_name
        audits = gated_audits(report)
        self.audits = {self.place(own.name, own.attribute, None): own for own in audits}
        self.groups = {self.place(a.name, a.attribute, g.name): g for a in audits for g in a.groups}
        self.failed = self._by_rule(report.gate.violations)
        self.doubtful = self._by_rule(report.gate.within_chance)
        self.beyond = self.doubtful | self.failed
        self.separate_tests = _separate_tests(report)

    def place(self, audit: str, attribute: str, group: str | None) -> _Place:
        names, groups = attribute.split(" & "), (group or "").split(" & ")
        parts = [value_key(group or "")]
        if group and len(names) == len(groups):
            parts = [f"{name_key(n)}={value_key(g)}" for n, g in zip(names, groups, strict=True)]
        name = name_key(audit) if self._by_name else ""
        return _Place(name, frozenset(map(name_key, names)), frozenset(parts))

    def _by_rule(self, findings: list[Finding]) -> dict[tuple[str, _Place], Finding]:
        return {(f.rule, self.place(f.audit, f.attribute, f.group)): f for f in reversed(findings)}


def compare_reports(old: Report, new: Report) -> ChangeReport:
    """It fails on a violation that is new and sure, or on a gap that widened beyond chance."""
    refuse_incomparable(old, new)
    by_name = len({audit.name for audit in gated_audits(old)}) > 1
    before, after = _Index(old, by_name), _Index(new, by_name)
    appeared = [own for own in new.gate.violations if _is_new(own, before, after)]
    resolved = list(_resolved(before, after))
    changes = _changes(before, after, resolved)
    worse = [change for change in changes if change.direction == "worse"]
    return ChangeReport(
        schema_version=SCHEMA_VERSION,
        passed=not appeared and not worse,
        verdict=_verdict(appeared, worse, len(before.failed) - len(resolved), new),
        new_violations=appeared,
        resolved_violations=resolved,
        changes=changes,
        notes=list(_notes(before, after)),
    )


def _is_new(finding: Finding, before: _Index, after: _Index) -> bool:
    if finding.p_value is not None and finding.p_value * after.separate_tests >= ALPHA:
        return False
    place = after.place(finding.audit, finding.attribute, finding.group)
    if (finding.rule, place) in before.failed:
        return False
    if finding.rule in SCREENS and any((rule, place) in before.failed for rule in SCREENS):
        return False  # The same gap, under the other screen. Whether it widened is tested apart.
    # More rows may only have confirmed a gap that was already beyond the bound.
    earlier = before.doubtful.get((finding.rule, place))
    if earlier and earlier.inconclusive and finding.value is not None:
        return not (earlier.low or 0) <= finding.value <= (earlier.high or 0)
    return finding.rule in {rule.name for rule in before.report.gate.rules} or _widened(
        place, before, after
    )


def _separate_tests(report: Report) -> int:
    """Under `evidence: point`, each attribute, its small groups and their pool stand alone."""
    if all(rule.evidence != "point" for rule in report.gate.rules):
        return 1
    audits = gated_audits(report)
    return len(audits) + 2 * sum(any(group.small for group in own.groups) for own in audits)


def _widened(place: _Place, before: _Index, after: _Index) -> bool:
    """For a rule that the old report lacked: whether the group's rate fell, or it is new."""
    old, new = before.groups.get(place), after.groups.get(place)
    if not (old and new and "selection_rate" in old.rates):
        return new is not None or any(place[:2] == own[:2] for own in before.groups)
    return (new.rate or 0) < (old.rates["selection_rate"].low or 0)


def _resolved(before: _Index, after: _Index) -> Iterator[Finding]:
    """A group that has become too small to fail is not resolved."""
    for (rule, place), finding in reversed(before.failed.items()):
        was, now = before.groups.get(place), after.groups.get(place)
        if was and not now and len(place.attributes) == 1:
            raise InputError(
                f"{finding.attribute} {quoted(finding.group)} had a violation and is not in the "
                "new report, so it can no longer be judged. Check the data, or accept the new "
                "report."
            )
        faded = was and (not now or (now.small and now.n < was.n / 2))
        if not faded and (rule, place) not in after.beyond:
            yield finding


def _changes(before: _Index, after: _Index, resolved: list[Finding]) -> list[Change]:
    found = [
        own
        for audit in gated_audits(after.report)
        for rule in after.report.gate.rules
        for own in _paired(rule, audit, before, after)
    ]
    followed = {(r.rule.name, after.place(r.audit, r.attribute, r.group)) for r, *_ in found}
    found += _paired_findings(before, after, followed)
    correction = Correction(record for record, *_ in found)
    mended = {before.place(own.audit, own.attribute, None) for own in resolved}
    changes = []
    for record, was, now, z in found:
        p_value = correction.p_value(record)
        direction: Literal["worse", "better"] | None = None
        if z and p_value is not None and p_value < ALPHA:
            direction = "worse" if z > 0 else "better"
        # Closing one gap moves the other groups, which is no harm while they stay within bounds.
        whole = after.place(record.audit, record.attribute, None)
        in_fix = any(
            own.audit == whole.audit and own.attributes <= whole.attributes for own in mended
        )
        if direction == "worse" and in_fix and not is_beyond(record.rule, record.value):
            direction = None
        where = record.rule.name, record.attribute, record.group
        changes.append(Change(*where, was, now, p_value, direction, record.audit))
    return changes


def _paired(
    rule: Rule, audit: Audit, before: _Index, after: _Index
) -> Iterator[tuple[GroupComparison, Estimate, Estimate, float | None]]:
    """Each group's figure in both reports, against the new report's reference."""
    earlier = before.audits.get(after.place(audit.name, audit.attribute, None))
    if not earlier:
        return
    name = audit.gate_reference if rule.name in SCREENS else audit.reference

    def both(group: str | None) -> tuple[Group, Group] | None:
        place = after.place(audit.name, audit.attribute, group)
        old = before.groups.get(place)
        return (old, audit.group(group)) if old and group else None

    limit, references = limit_of(rule.name), both(name)
    if after.report.provenance.spec.get("gate", {}).get("reference") != "privileged":
        limit = limit._replace(harm="either")  # A picked reference may have been the one behind.
    metric = metric_of(rule.name) if rule.name in (*METRICS, *SCREENS) else None
    figures: list[tuple[Group | None, Estimate | None, Estimate | None]] = []
    if metric and not isinstance(metric, PairMetric):
        figures.append((None, earlier.metrics.get(rule.name), audit.metrics.get(rule.name)))
    for group in audit.groups:
        if group.role == "unknown" or group.name == name or not (groups := both(group.name)):
            continue
        if isinstance(metric, PairMetric) and references:
            pairs = zip(map(StoredRates, groups), map(StoredRates, references), strict=True)
            old, new = (metric.estimate(*pair) for pair in pairs)
            figures.append((group, old, new))
        elif not metric and references and references[0].name == earlier.reference:
            figures.append((group, groups[0].metrics.get(rule.name), group.metrics.get(rule.name)))
    for own, was, now in figures:
        if was and now and was.value is not None and now.value is not None:
            z = _widening(limit, was, now)
            record = GroupComparison(
                structs.replace(rule, evidence="balanced"),
                audit.name,
                audit.attribute,
                own.name if own else None,
                name,
                now.value,
                Estimate(z, None, None, None if z is None else normal_p(z)),
                family=_family(audit, own),
                tests=z is not None,
            )
            yield record, was, now, z


def _paired_findings(
    before: _Index, after: _Index, followed: set[tuple[str, _Place]]
) -> Iterator[tuple[GroupComparison, Estimate, Estimate, float | None]]:
    """Known gaps that no group's metrics follow: in a category, or against a new reference."""
    earlier = before.beyond
    for key, finding in after.failed.items():
        of_rates = finding.rule in (*METRICS, *SCREENS)  # Those are worked out from stored rates.
        if of_rates or key in followed or key not in earlier or not finding.significant:
            continue
        was, now = (Estimate(own.value, own.low, own.high) for own in (earlier[key], finding))
        z = _widening(limit_of(finding.rule), was, now)
        if z is not None and finding.value is not None:
            rule = Rule(finding.rule, finding.bound, "balanced")
            where = finding.audit, finding.attribute, finding.group, finding.reference
            test = Estimate(z, None, None, normal_p(z))
            yield GroupComparison(rule, *where, finding.value, test), was, now, z


def _family(audit: Audit, group: Group | None) -> Family:
    if len(audit.attributes) > 1:
        return "intersection"
    return "major" if not group or group.major else "minor"


def _widening(limit: Limit, old: Estimate, new: Estimate) -> float | None:
    """The z of the change in a gap's size, from the ends of the intervals that face each other.

    It takes the two samples as independent, which is cautious when they share people.
    """
    sides = []
    for own in (old, new):
        if own.value is None or own.low is None or own.high is None:
            return None
        signed = limit._replace(harm="low") if limit.harm == "either" else limit
        size, *ends = (float(gap_size(signed, v)) for v in (own.value, own.low, own.high))
        if limit.harm == "either" and size < 0:
            size, ends = -size, [-end for end in ends]
        sides.append((max(size, 0), size - min(ends), max(ends) - size))
    narrow, wide = sorted(sides)
    reach = hypot(narrow[2], wide[1])
    return Z_95 * (sides[1][0] - sides[0][0]) / reach if reach else None


def _verdict(appeared: list[Finding], worse: list[Change], remaining: int, new: Report) -> str:
    if appeared:
        return f"{counted(len(appeared), 'new violation')}. {appeared[0].message}"
    if worse:
        first = worse[0]
        return (
            f"The {spoken(first.rule)} figure for {first.attribute} {quoted(first.group)} worsened "
            f"from {first.old.value:.3f} to {first.new.value:.3f}, which is beyond chance "
            f"({p_text(first.p_value or 0)})."
        )
    parts = ["There is no new violation, and no gap has widened beyond chance."]
    if remaining:
        parts.append(f"Still open: {counted(remaining, 'known violation')}.")
    elif not new.gate.passed:
        parts.append(f"By itself, the new audit is {new.gate.status}: {new.gate.verdict}")
    return " ".join(parts)


def _notes(before: _Index, after: _Index) -> Iterator[str]:
    old, new = before.report, after.report
    yield f"Rows used: {old.rows.used:,} before, {new.rows.used:,} now."
    sizes = [{place: group.n for place, group in own.groups.items()} for own in (before, after)]
    if sizes[0] == sizes[1]:
        yield (
            "Every group has the same size in both. If they are the same people, a paired test is "
            "sharper: put both decisions in one file, and run measure with --prediction OLD "
            "--prediction NEW."
        )
    ours, theirs = old.provenance.spec, new.provenance.spec
    if differing := sorted(key for key in {*ours, *theirs} if ours.get(key) != theirs.get(key)):
        yield f"The specs differ in {listing(differing)}."
    for word, one, other in (("New", after, before), ("Gone", before, after)):
        only = (p for p in one.groups if p not in other.groups and len(p.attributes) == 1)
        if names := list(dict.fromkeys(one.groups[place].name for place in only)):
            yield f"{word}: the groups {listing(names)}."
