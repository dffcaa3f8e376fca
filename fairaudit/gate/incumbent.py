"""The gate on new decisions, by how they differ from the incumbent's about the same people."""

from msgspec import structs

from fairaudit.gate.changes import PairedTest, compare_reports
from fairaudit.gate.rules import UNKNOWN_RULE
from fairaudit.gate.sentences import EXPLAIN
from fairaudit.results.audit import Gate, Report
from fairaudit.wording import counted, quoted


def paired_gate(old: Report, new: Report, name: str, test: PairedTest) -> Gate:
    """`compare`'s rule: a gap fails if it ends beyond its bound, and has really worsened."""
    gate = new.gate
    if gate.status == "not_judged":
        return gate
    comparison = compare_reports(old, new, test=test)
    failing = [change for change in comparison.changes if change.fails]
    where = {(one.audit, one.attribute, one.group, one.within, one.rule) for one in failing}
    where |= {(*place[:-1], UNKNOWN_RULE) for place in where}  # It is followed by their rate.
    worse = [
        gap
        for gap in gate.open_gaps
        if (gap.audit, gap.attribute, gap.group, gap.within, gap.rule) in where
    ]
    inherited = [gap for gap in gate.open_gaps if gap not in worse]
    verdict = f"Against {quoted(name)}, no gap beyond its bound has really worsened."
    if failing:
        verdict = f"Against {quoted(name)}: {comparison.verdict}"
    elif inherited:
        verdict += f" Still open: {counted(len(inherited), 'gap')}."
    is_weak = gate.status == "weak_pass" and not failing
    return structs.replace(
        gate,
        passed=gate.passed if is_weak else comparison.passed,
        status="failed" if failing else "weak_pass" if is_weak else "passed",
        verdict=verdict,
        violations=[structs.replace(gap, inconclusive=False) for gap in worse],
        within_chance=[gap for gap in gate.within_chance if not gap.inconclusive],
        not_ruled_out=gate.not_ruled_out if is_weak else [],
        inherited=inherited,
        next_step=f"{EXPLAIN} on that decision alone" if failing else "",
    )
