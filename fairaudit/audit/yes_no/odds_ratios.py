"""Adds odds ratios to the audits of a yes/no outcome: raw, and with the controls held equal."""

from collections.abc import Iterator, Sequence
from functools import cache

from fairaudit.audit.assessment import Assessment
from fairaudit.audit.estimated.adjusted import EstimatedFit
from fairaudit.audit.yes_no.logistic import OUTCOME, AdjustedOdds
from fairaudit.audit.yes_no.scores import MEAN_DIFFERENCE
from fairaudit.estimate import odds
from fairaudit.estimate.catalog import ADVERSE, PairMetric
from fairaudit.estimate.counts import UndefinedError
from fairaudit.estimate.estimated_counts import EstimatedCounts
from fairaudit.io.sql import literal
from fairaudit.people.cells.numbers import BLANK, double
from fairaudit.people.control_sums import ControlSums
from fairaudit.people.controls import Control, controls_note, read_controls, refuse_coded_control
from fairaudit.people.groupings import Grouping, group_key, groupings
from fairaudit.people.people_rows import PeopleRows
from fairaudit.people.roles import RoleMapping, YesNo
from fairaudit.people.table import CountTable, State
from fairaudit.results.audit import Audit, Estimate
from fairaudit.spec.model import ScoreSpec
from fairaudit.values import name_key
from fairaudit.wording import CHECK, counted, listing, quoted

ODDS_RATIO, ADJUSTED_ODDS_RATIO = "odds_ratio", "adjusted_odds_ratio"
ADJUSTED_RATE_DIFFERENCE = "adjusted_rate_difference"
_NEEDS_GROUPS = "a logistic regression needs each person's group, and these are probabilities"


def add_odds_ratios(
    found: Assessment, roles: RoleMapping, outcomes: Sequence[YesNo], tables: Sequence[CountTable]
) -> None:
    """For each single attribute. `tables` are the outcomes' own, in the same order."""
    spec = roles.spec
    notes: list[str] = []
    for outcome, table in zip(outcomes, tables, strict=True):
        sums = None
        if spec.controls:
            sums = _control_sums(roles, outcome, table)
            notes += _reading_notes(sums, table)
        for grouping in groupings(table, table.outcomes[:1], spec.gate, intersections=False):
            where = grouping.outcome, grouping.words.name, grouping.name
            audit = next(a for a in found.audits if (a.outcome, a.name, a.attribute) == where)
            _add_raw(audit, grouping, spec.preset == "lending")
            if sums and grouping.is_estimated:
                shares = next(
                    e.shares for e in roles.fields.estimated if e.attribute == grouping.name
                )
                notes += _add_adjusted_difference(audit, grouping, sums, shares)
            elif sums:
                notes += _add_adjusted(audit, grouping, table, sums)
            compared = [group for group in audit.groups if group.role == "compared"]
            for group in compared if len(compared) == 1 else []:
                audit.metrics.update({n: e for n, e in group.metrics.items() if ODDS_RATIO in n})
    found.notes.extend(dict.fromkeys(notes))


def _add_raw(audit: Audit, grouping: Grouping, for_lending: bool) -> None:
    """A score's standardised difference stands where there is one."""
    by_name = {group.name: group for group in grouping.groups}
    for group in audit.groups:
        if group.role == "compared" and audit.reference:
            pair = by_name[group.name], by_name[audit.reference]
            rates = [own.rate("selection_rate") for own in pair]
            group.metrics[ODDS_RATIO] = odds.odds_ratio(*rates)
            if for_lending:
                group.metrics["denial_ratio"] = PairMetric("ratio", ADVERSE).estimate(*pair)
                group.metrics.setdefault(MEAN_DIFFERENCE, odds.standardized_difference(*rates))


def _add_adjusted(
    audit: Audit, grouping: Grouping, table: CountTable, sums: ControlSums
) -> list[str]:
    """Returns notes on the fit."""
    names = [group.name for group in grouping.groups]
    if not audit.reference or len(names) < 2:
        return []
    numbers = {key: number for number, key in enumerate(grouping.by_key)}
    keys = {key.groups: group_key(key.groups, grouping.places) for key in table.cells}
    group_of = {cell: numbers[key] for cell, key in keys.items() if key in numbers}
    try:
        # An attribute is no control in its own audit, though it may be one in another's.
        every = [*sums.numbers, *sums.texts]
        controls = [own for own in every if name_key(own.column.name) != name_key(grouping.name)]
        fit = AdjustedOdds(sums, group_of, controls, names.index(audit.reference))
        estimates, notes = fit.estimates, list(_fit_notes(fit, grouping))
    except UndefinedError as error:
        estimates, notes = dict.fromkeys(numbers.values(), Estimate.undefined(str(error))), []
    for group in audit.groups:
        if group.role == "compared":
            own = group.metrics[ADJUSTED_ODDS_RATIO] = estimates[names.index(group.name)]
            if own.reason and group.major:
                notes.append(
                    f"{CHECK}By {grouping.name}, an adjusted odds ratio is lacking: {own.reason}."
                )
    return notes


def _add_adjusted_difference(
    audit: Audit, grouping: Grouping, sums: ControlSums, shares: Sequence[str]
) -> list[str]:
    """For groups known as probabilities. Only a linear fit on them gives the groups' own gap."""
    if not audit.reference:
        return []
    by_name = {own.name: own for own in grouping.groups if isinstance(own, EstimatedCounts)}
    controls, [place] = [*sums.numbers, *sums.texts], grouping.places
    fit = cache(lambda: EstimatedFit(sums.rows, OUTCOME, controls, shares, place))
    notes = []
    for group in (own for own in audit.groups if own.role == "compared"):
        ours, theirs = by_name[group.name], by_name[audit.reference]
        freedom = max(min(ours.people, theirs.people) - 1, 1)
        try:
            gap = fit().gap(ours.parts[0].members, theirs.parts[0].members, freedom)
        except UndefinedError as error:
            gap = Estimate.undefined(str(error))
            if group.major:
                notes.append(f"{CHECK}By {grouping.name}, an adjusted gap is lacking: {error}.")
        group.metrics[ADJUSTED_RATE_DIFFERENCE] = gap
        group.metrics[ADJUSTED_ODDS_RATIO] = Estimate.undefined(_NEEDS_GROUPS)
    return notes


def _fit_notes(fit: AdjustedOdds, grouping: Grouping) -> Iterator[str]:
    if all(own.reason for own in fit.estimates.values()):
        return
    if fit.separating:
        yield (
            f"Some values of {listing(own.column.name for own in fit.separating)} always give the "
            "same outcome (separation), so those people do not count toward adjusted odds ratios."
        )
    for number, why in fit.thin_overlaps.items():
        if (group := grouping.groups[number]) in grouping.majors:
            yield (
                f"{CHECK}For {grouping.name} {quoted(group.name)}, {why}. The adjusted odds ratio "
                "rests on the few people who can be compared."
            )


def _control_sums(roles: RoleMapping, outcome: YesNo, table: CountTable) -> ControlSums:
    def read(controls: list[Control]) -> ControlSums:
        columns = {OUTCOME: _outcome_sql(roles, outcome)} | {own.name: own.sql for own in controls}
        columns |= {name: name for own in roles.fields.estimated for name in own.shares}
        clustered = any(tally.clusters for tally in table.cells.values())
        return ControlSums(PeopleRows(roles, columns, clustered), controls, OUTCOME)

    fields, spec = roles.fields, roles.spec
    controls = read_controls(fields, spec, spec.controls)
    sums = read(controls)
    if _incomplete(sums, table):  # Blank, or numbers in a format that the first rows did not show.
        again = read_controls(fields, spec, spec.controls, doubted=sums.numbers)
        sums = sums if again == controls else read(again)
    for place, control in enumerate(sums.numbers if sums.cells else []):
        low = min(own.lowest[place] for own in sums.cells.values())
        high = max(own.highest[place] for own in sums.cells.values())
        refuse_coded_control(fields, control, sums.rows.relation, low, high)
    return sums


def _incomplete(sums: ControlSums, table: CountTable) -> int:
    """How many people have the outcome but lack a numeric control."""
    cells = table.cells.items()
    everyone = sum(own.people for key, own in cells if getattr(key, table.outcomes[0]) >= 0)
    return round(everyone - sum(own.people for own in sums.cells.values()))


def _reading_notes(sums: ControlSums, table: CountTable) -> Iterator[str]:
    yield controls_note([*sums.numbers, *sums.texts])
    if incomplete := _incomplete(sums, table):
        yield (
            f"A numeric control is missing for {counted(incomplete, 'person', 'people')}, who "
            "count toward the raw odds ratio but not the adjusted one."
        )


def _outcome_sql(roles: RoleMapping, outcome: YesNo) -> str:
    """On `Fields.relation`: 1 if favorable, 0 if not, and NULL where a row has no outcome."""
    fields = roles.fields
    if isinstance(outcome.spec, ScoreSpec):
        return _cutoff_sql(roles, outcome.spec)
    deciding = [
        fields.label,
        fields.prediction,
        *fields.beside,
        *fields.stages,
        *fields.dispositions,
    ]
    places = {fields.every.index(field): field for field in deciding if field}
    cases = {}
    for cell in roles.cells:
        if (state := outcome.state(cell)) in (State.FAVORABLE, State.UNFAVORABLE):
            tests = (
                f"coalesce({field.readable(field.key)}, '') = {literal(cell.keys[place] or '')}"
                if field.cuts is None
                else f"{field.key} = {cell.keys[place]}"
                for place, field in places.items()
            )
            cases[" AND ".join(tests)] = int(state)
    listed = " ".join(f"WHEN {test} THEN {state}" for test, state in cases.items())
    return f"(CASE {listed} END)::DOUBLE" if cases else "NULL::DOUBLE"


def _cutoff_sql(roles: RoleMapping, spec: ScoreSpec) -> str:
    """People who tie at a fixed capacity's cutoff each have a share of a place."""
    score = roles.fields.score
    assert score
    assert roles.decisions
    cutoff = roles.decisions.cutoff
    threshold, tied = (
        (cutoff.threshold, cutoff.tied_share) if spec.threshold is None else (spec.threshold, 1.0)
    )
    at = double(threshold)
    number = score.number
    high = f"CASE WHEN {number} > {at} THEN 1 WHEN {number} = {at} THEN {double(tied)} ELSE 0 END"
    favorable = high if spec.higher_is_favorable else f"1 - {high}"
    blank = "0" if spec.blank_is_refusal else "NULL"
    return f"(CASE WHEN {score.key} = {BLANK} THEN {blank} ELSE {favorable} END)::DOUBLE"
