"""Adds the gap at equal controls, exactly as `measure` gives it, to each raw gap."""

from msgspec import structs

from fairaudit.io.source import Source
from fairaudit.measuring import audit_and_judge
from fairaudit.results.audit import Audit, Estimate
from fairaudit.results.explanation import Explanation, Gap
from fairaudit.spec.model import Spec
from fairaudit.wording import CHECK

# The first of these that an audit has is the one shown.
_ADJUSTED = ("adjusted_difference", "adjusted_rate_difference", "adjusted_odds_ratio")


def with_adjusted_gaps(explanation: Explanation, source: Source, spec: Spec) -> Explanation:
    """The explanation, with each gap adjusted for the spec's controls, if it has any."""
    # `measure` adjusts a regression's predictions, and not its errors.
    if not spec.controls or explanation.decision.metric == "mean_error_difference":
        return explanation
    assessment, _ = audit_and_judge(source, structs.replace(spec, by=None, period=None))
    audits = [audit for audit in assessment.audits if audit.outcome == explanation.outcome]
    gaps = []
    for attribute in dict.fromkeys(gap.attribute for gap in explanation.gaps):
        audit = next(audit for audit in audits if audit.attribute == attribute)
        gaps += _adjusted(audit, [gap for gap in explanation.gaps if gap.attribute == attribute])
    cautions = [note for note in assessment.notes if note.startswith(CHECK)]
    notes = list(dict.fromkeys([*explanation.notes, *cautions]))
    return structs.replace(explanation, gaps=gaps, notes=notes)


def _adjusted(audit: Audit, gaps: list[Gap]) -> list[Gap]:
    """One attribute's gaps, led by the group whose adjusted gap is surest if that is another."""
    metric = next((m for m in _ADJUSTED if any(m in g.metrics for g in audit.groups)), None)
    adjusted = {g.name: g.metrics[metric] for g in audit.groups if metric and metric in g.metrics}
    p_values = {
        name: estimate.p_value
        for name, estimate in adjusted.items()
        if estimate.p_value is not None and not audit.group(name).small
    }
    leading = min((p_values.get(gap.group, 1.0) for gap in gaps), default=1.0)
    if audit.reference and min(p_values.values(), default=1.0) < leading:
        surest = audit.group(min(p_values, key=p_values.__getitem__))
        raw = "mean_difference" if audit.outcome == "amount" else "statistical_parity_difference"
        gaps = [Gap(audit.attribute, surest.name, audit.reference, surest.metrics[raw]), *gaps]
    lacking = Estimate.undefined("these two groups cannot be compared at equal controls")
    return [
        structs.replace(
            gap,
            adjusted=adjusted.get(gap.group, lacking)
            if gap.reference == audit.reference
            else lacking,
            adjusted_metric=metric,
        )
        for gap in gaps
    ]
