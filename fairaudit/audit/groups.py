"""What a report says of a group whatever the kind of outcome: its part in the audit, its size."""

from typing import Literal

from fairaudit.estimate.counts import Counts
from fairaudit.people.groupings import Grouping
from fairaudit.results.audit import Audit, Group


def bare_group(grouping: Grouping, counts: Counts, reference: Counts | None) -> Group:
    """With no figures yet."""
    role: Literal["reference", "compared"] = "reference" if counts is reference else "compared"
    return Group(
        name=counts.name,
        role="unknown" if counts is grouping.unknown else role,
        small=grouping.is_small(counts),
        major=counts in grouping.majors,
        n=counts.records,
        persons=None if counts.people == counts.records else counts.people,
        favorable=None,
        rate=None,
        impact_ratio=None,
        rates={},
        metrics={},
        calibration=None,
        scores=None,
        adverse_impact=None,
    )


def bare_audit(
    grouping: Grouping, groups: list[Group], reference: Counts | None, gate_reference: Counts | None
) -> Audit:
    """With no figures but those of its groups."""
    return Audit(
        attribute=grouping.name,
        attributes=[attribute.name for attribute in grouping.attributes],
        outcome=grouping.outcome,
        reference=reference.name if reference else None,
        gate_reference=gate_reference.name if gate_reference else None,
        outside=grouping.outside,
        metrics={},
        groups=groups,
        score_bins=[],
        name=grouping.words.name,
        estimated=grouping.is_estimated,
    )
