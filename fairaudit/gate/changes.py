"""What changed between two audits."""

from collections.abc import Iterator
from math import hypot
from pathlib import Path
from typing import Literal

import msgspec

from fairaudit.errors import InputError
from fairaudit.io.text import decoded
from fairaudit.results.audit import SCHEMA_VERSION, Estimate, Finding, Report, Saved
from fairaudit.results.comparison import Change, Comparison
from fairaudit.stats.catalog import FOUR_FIFTHS, METRICS, Index, is_ratio
from fairaudit.stats.intervals import Z_95
from fairaudit.stats.significance import ALPHA, bonferroni, normal_p
from fairaudit.values import name_key, value_key
from fairaudit.wording import counted, listing, p_text, quoted, spoken

MAX_REPORT_BYTES = 500 * 2**20

_Subject = tuple[str, frozenset[str], frozenset[str]]


def read_report(path: Path) -> Report:
    try:
        if path.stat().st_size > MAX_REPORT_BYTES:
            raise InputError(f"{path} is over {MAX_REPORT_BYTES >> 20} MB, the limit for a report.")
        text = decoded(path.read_bytes())
        version = msgspec.json.decode(text, type=Saved).schema_version
        if version > SCHEMA_VERSION:
            raise InputError(
                f"{path} has schema version {version}, and this fairaudit reads up to "
                f"{SCHEMA_VERSION}. Upgrade fairaudit."
            )
        return msgspec.json.decode(text, type=Report)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(
            f"{path} is damaged or is no audit report ({str(error)[:200]}). Write one with "
            "fairaudit measure --json."
        ) from error


def compare_reports(old: Report, new: Report) -> Comparison:
    _refuse_incomparable(old, new)
    before, after = (
        {_subject(f.rule, f.attribute, f.group): f for f in own.gate.violations}
        for own in (old, new)
    )
    appeared = [finding for subject, finding in after.items() if subject not in before]
    present = {_subject("", a.attribute, g.name)[1:] for a in new.audits for g in a.groups}
    gone = {subject for subject, own in before.items() if own.group and subject[1:] not in present}
    for finding in (before[subject] for subject in sorted(gone, key=str) if len(subject[1]) == 1):
        raise InputError(
            f"{finding.attribute} {quoted(finding.group)} had a violation and is not in the new "
            "report, so it can no longer be judged. Check the data, or accept the new report."
        )
    changes = _changes(old, new)
    worse = [change for change in changes if change.direction == "worse"]
    return Comparison(
        schema_version=SCHEMA_VERSION,
        passed=not appeared and not worse,
        verdict=_verdict(appeared, worse, len(after)),
        new_violations=appeared,
        resolved_violations=[
            finding
            for subject, finding in before.items()
            if subject not in after and subject not in gone
        ],
        changes=changes,
        notes=list(_notes(old, new)),
    )


def _refuse_incomparable(old: Report, new: Report) -> None:
    if new.gate.status == "not_judged":
        raise InputError(f"The new report has no verdict to compare. {new.gate.verdict}")
    if old.gate.outcome != new.gate.outcome:
        raise InputError(
            f"The old report gates the {old.gate.outcome} and the new one the {new.gate.outcome}. "
            "Make both with one spec."
        )
    kept = {name_key(audit.attribute) for audit in new.audits}
    singles = dict.fromkeys(audit.attribute for audit in old.audits if len(audit.attributes) == 1)
    dropped = [name for name in singles if name_key(name) not in kept]
    rules = {rule.name for rule in new.gate.rules}
    dropped += [rule.name for rule in old.gate.rules if rule.name not in rules]
    if dropped:
        raise InputError(
            f"The new report no longer judges {listing(dropped)}, so a worse gap there would go "
            "unseen. Make both with one spec."
        )


def _subject(rule: str, attribute: str, group: str | None) -> _Subject:
    """Equal however the spec orders the attributes, or the data spells the groups."""
    names, groups = attribute.split(" & "), (group or "").split(" & ")
    if len(names) != len(groups):
        return rule, frozenset(map(name_key, names)), frozenset([value_key(group or "")])
    pairs = (f"{name_key(n)}={value_key(g)}" for n, g in zip(names, groups, strict=True))
    return rule, frozenset(map(name_key, names)), frozenset(pairs)


def _estimates(report: Report, rules: list[str]) -> Iterator[tuple[str, str, str | None, Estimate]]:
    for audit in report.audits:
        for rule in rules if audit.outcome == report.gate.outcome else []:
            name = "impact_ratio" if rule == FOUR_FIFTHS else rule
            owners: dict[str | None, dict[str, Estimate]] = {
                g.name: g.metrics for g in audit.groups
            }
            if isinstance(METRICS.get(rule), Index):
                owners = {None: audit.metrics}
            for group, metrics in owners.items():
                if name in metrics and metrics[name].value is not None:
                    yield rule, audit.attribute, group, metrics[name]


def _changes(old: Report, new: Report) -> list[Change]:
    rules = [rule.name for rule in new.gate.rules]
    earlier = {_subject(*own[:3]): own[3] for own in _estimates(old, rules)}
    paired = [
        (rule, attribute, group, was, now, _widening(rule, was, now))
        for rule, attribute, group, now in _estimates(new, rules)
        if (was := earlier.get(_subject(rule, attribute, group)))
    ]
    tests = sum(z is not None for *_, z in paired)
    changes = []
    for rule, attribute, group, was, now, z in paired:
        p_value = None if z is None else bonferroni(normal_p(z), tests)
        direction: Literal["worse", "better"] | None = None
        if z and p_value is not None and p_value < ALPHA:
            direction = "worse" if z > 0 else "better"
        changes.append(Change(rule, attribute, group, was, now, p_value, direction))
    return changes


def _widening(rule: str, old: Estimate, new: Estimate) -> float | None:
    """The z of the change in a gap's size, from the ends of the intervals that face each other.

    It takes the two samples as independent, which is cautious when they share people.
    """

    def size_and_ends(estimate: Estimate) -> tuple[float, float, float] | None:
        if estimate.value is None or estimate.low is None or estimate.high is None:
            return None
        value, low, high = estimate.value, estimate.low, estimate.high
        if is_ratio(rule) and value > 1:
            value, low, high = 1 / value, 1 / high, 1 / low
        if is_ratio(rule):
            return 1 - value, 1 - high, 1 - low
        return (value, low, high) if value >= 0 else (-value, -high, -low)

    was, now = size_and_ends(old), size_and_ends(new)
    if known := was or now:
        # The reference has a gap of 0 and no interval, and borrows the other's width.
        as_reference = 0.0, known[1] - known[0], known[2] - known[0]
        narrow, wide = sorted((was or as_reference, now or as_reference))
        reach = hypot(narrow[2] - narrow[0], wide[0] - wide[1])
        return (
            Z_95 * ((now or as_reference)[0] - (was or as_reference)[0]) / reach if reach else None
        )
    return None


def _verdict(appeared: list[Finding], worse: list[Change], remaining: int) -> str:
    if appeared:
        return f"{counted(len(appeared), 'new violation')}. {appeared[0].message}"
    if worse:
        first = min(worse, key=lambda change: change.p_value or 0)
        return (
            f"The {spoken(first.rule)} figure for {first.attribute} {quoted(first.group)} worsened "
            f"from {first.old.value:.3f} to {first.new.value:.3f}, which is beyond chance "
            f"({p_text(first.p_value or 0)})."
        )
    known = f" Still open: {counted(remaining, 'known violation')}." if remaining else ""
    return f"There is no new violation, and no gap has widened beyond chance.{known}"


def _notes(old: Report, new: Report) -> Iterator[str]:
    yield f"Rows used: {old.rows.used:,} before, {new.rows.used:,} now."
    before, after = old.provenance.spec, new.provenance.spec
    if differing := sorted(key for key in {*before, *after} if before.get(key) != after.get(key)):
        yield f"The specs differ in {listing(differing)}."
    for word, ours, theirs in (("New", new, old), ("Gone", old, new)):
        known = {_subject("", a.attribute, g.name) for a in theirs.audits for g in a.groups}
        singles = (
            a for a in ours.audits if len(a.attributes) == 1 and a.outcome == ours.gate.outcome
        )
        if only := [
            g.name
            for a in singles
            for g in a.groups
            if _subject("", a.attribute, g.name) not in known
        ]:
            yield f"{word}: the groups {listing(only)}."
