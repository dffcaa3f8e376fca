"""Adds odds ratios to the audit of a yes/no outcome: raw, and with the controls held equal."""

from collections.abc import Iterator

from fairaudit.audit.adjusted import AdjustedGaps, held_equal, measure_errors
from fairaudit.audit.gaps import Gaps
from fairaudit.audit.rates.logistic import AdjustedOdds
from fairaudit.audit.rates.scores import MEAN_DIFFERENCE
from fairaudit.estimate import odds
from fairaudit.estimate.catalog import ADVERSE, PairMetric
from fairaudit.estimate.rates import Counts
from fairaudit.estimate.sums import UndefinedError
from fairaudit.people.control_sums import control_sums
from fairaudit.people.controls import controls_notes
from fairaudit.people.people import People
from fairaudit.results.audit import Audit, Estimate
from fairaudit.wording import CHECK, listing, quoted

ODDS_RATIO, ADJUSTED_ODDS_RATIO = "odds_ratio", "adjusted_odds_ratio"
ADJUSTED_RATE_DIFFERENCE = "adjusted_rate_difference"
_NEEDS_GROUPS = Estimate.undefined(
    "a logistic regression needs each person's group, and these are probabilities"
)


def add_odds_ratios(audit: Audit, gaps: Gaps, with_denials: bool) -> None:
    """To a single attribute's groups. A score's standardised difference stands if it has one."""
    grouping, people, table = gaps.grouping, gaps.question.people, gaps.question.table
    if people and people.controls:
        fitted = control_sums(people, gaps.question.value).headcount
        everyone = sum(
            t.people for key, t in table.cells.items() if getattr(key, grouping.outcome) >= 0
        )
        gaps.notes += controls_notes(people.controls, round(everyone - fitted), "odds ratio")
    if not (reference := grouping.reference):
        return
    metrics = {c: group.metrics for c, group in zip(grouping.groups, audit.groups, strict=False)}
    del metrics[reference]
    for group, figures in metrics.items():
        rates = [side.rate("selection_rate") for side in (group, reference)]
        figures[ODDS_RATIO] = odds.odds_ratio(*rates)
        if with_denials:
            figures["denial_ratio"] = PairMetric("ratio", ADVERSE).estimate(group, reference)
            figures.setdefault(MEAN_DIFFERENCE, odds.standardized_difference(*rates))
    if people and people.controls and metrics:
        name, what, adjusted = ADJUSTED_ODDS_RATIO, "odds ratio", _odds_ratios
        if grouping.is_estimated:
            name, what, adjusted = ADJUSTED_RATE_DIFFERENCE, "gap", _differences
        try:
            estimates = adjusted(gaps, people, reference)
        except UndefinedError as error:
            estimates = dict.fromkeys(metrics, Estimate.undefined(str(error)))
        for group, figures in metrics.items():
            figures[name] = estimates[group]
            figures.setdefault(ADJUSTED_ODDS_RATIO, _NEEDS_GROUPS)
            if (why := estimates[group].reason) and group in grouping.majors:
                gaps.notes.append(
                    f"{CHECK}By {grouping.name}, an adjusted {what} is lacking: {why}."
                )
    for figures in metrics.values() if len(metrics) == 1 else ():
        audit.metrics.update({name: figures[name] for name in figures if ODDS_RATIO in name})


def _odds_ratios(gaps: Gaps, people: People, reference: Counts) -> dict[Counts, Estimate]:
    fit = AdjustedOdds(people, gaps.question.value, gaps.grouping, held_equal(gaps), reference)
    if not all(estimate.reason for estimate in fit.estimates.values()):
        gaps.notes += _fit_notes(fit, gaps)
    return fit.estimates


def _differences(gaps: Gaps, people: People, reference: Counts) -> dict[Counts, Estimate]:
    """For groups known as probabilities. Only a linear fit on them gives the groups' own gap."""
    fit = AdjustedGaps(
        control_sums(people, gaps.question.value), (), gaps.grouping, held_equal(gaps)
    )
    pairs = [(group, reference) for group in gaps.grouping.groups if group is not reference]
    measure_errors({fit: pairs})
    return {pair[0]: fit.estimate(pair) for pair in pairs}


def _fit_notes(fit: AdjustedOdds, gaps: Gaps) -> Iterator[str]:
    if fit.separating:
        yield (
            f"Some values of {listing(c.column.name for c in fit.separating)} always give the "
            "same outcome (separation), so those people do not count toward adjusted odds ratios."
        )
    for group, why in fit.thin_overlaps.items():
        if group in gaps.grouping.majors:
            yield (
                f"{CHECK}For {gaps.grouping.name} {quoted(group.name)}, {why}. The adjusted odds "
                "ratio rests on the few people who can be compared."
            )
