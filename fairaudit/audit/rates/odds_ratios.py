"""Odds ratios beside a yes/no outcome's rates, with nothing held equal."""

from fairaudit.audit.rates.scores import MEAN_DIFFERENCE
from fairaudit.estimate import odds
from fairaudit.estimate.catalog import HARM_RATIO
from fairaudit.people.groupings import Grouping
from fairaudit.results.audit import Audit, Estimate


def add_odds_ratios(audit: Audit, grouping: Grouping, with_denials: bool) -> None:
    """To a single attribute's groups. A score's standardised difference stands if it has one."""
    reference = grouping.reference
    for counts, group in zip(grouping.groups, audit.groups, strict=False):
        if not reference or counts is reference:
            continue
        rates = [side.rate("selection_rate") for side in (counts, reference)]
        add_both_sides(audit, group.metrics, "", odds.odds_ratio(*rates))
        if with_denials:
            group.metrics["denial_ratio"] = HARM_RATIO.estimate(counts, reference)
            group.metrics.setdefault(MEAN_DIFFERENCE, odds.standardized_difference(*rates))


def add_both_sides(
    audit: Audit, metrics: dict[str, Estimate], prefix: str, ratio: Estimate
) -> None:
    """An odds ratio of the favorable outcome, and its inverse, which is that of a denial."""
    both = {f"{prefix}odds_ratio": ratio, f"{prefix}denial_odds_ratio": odds.inverse(ratio)}
    metrics.update(both)
    if sum(group.role == "compared" for group in audit.groups) == 1:
        audit.metrics.update(both)
