"""Where a gap in an amount comes from: what each other column explains, and where it is widest."""

from collections.abc import Iterator
from math import sqrt
from typing import Any

import pyarrow as pa
from msgspec import structs

from fairaudit.audit.adjusted import NO_OVERLAP, AdjustedGaps, measure_errors
from fairaudit.audit.amounts.gaps import AmountGaps
from fairaudit.audit.provenance import provenance
from fairaudit.decision.engine import decide
from fairaudit.errors import InputError
from fairaudit.estimate import means
from fairaudit.estimate.catalog import ADVERSE_GAP, ERROR_GAP
from fairaudit.estimate.disclosure import FEWEST_PEOPLE
from fairaudit.estimate.means import Moments
from fairaudit.estimate.rates import Counts
from fairaudit.estimate.significance import ALPHA, normal_p
from fairaudit.estimate.sums import UndefinedError
from fairaudit.infer.amounts import direction_by_name
from fairaudit.infer.numbers import with_categorical
from fairaudit.infer.resolve import read_roles
from fairaudit.io.source import Column, Source
from fairaudit.models.columns import Categories, as_categories
from fairaudit.models.features.privacy import stand_ins
from fairaudit.models.features.selection import (
    candidate_columns,
    is_identifier,
    is_unquoted,
    unquoted_note,
)
from fairaudit.outcomes.amount import AmountReading, RestatedAmountError
from fairaudit.people.control_sums import control_sums
from fairaudit.people.controls import Control, level_keys, read_controls
from fairaudit.people.fields import Fields
from fairaudit.people.groupings import groupings, within
from fairaudit.people.summing import value_sums
from fairaudit.results.audit import SCHEMA_VERSION, Estimate, Rule
from fairaudit.results.explanation import Explanation, Gap, Insight, Skipped
from fairaudit.spec.model import MAX_CONTROLS, Spec
from fairaudit.values import name_key, outcome_key, tidy
from fairaudit.wording import amount_interval, amount_text, number_text, percent, quoted

_WORTH_TELLING = 0.05  # A column's part, as a share of the gap.
_MOST_LEVELS_SEARCHED = 200  # More leave too few people in each for a gap to stand out.
_MOST_PLACES = 3
_MOST_LEVELS_READ = 10_000  # Enough to tell what a column holds.


def explain_amount(source: Source, spec: Spec, notes: list[str], model: Any = None) -> Explanation:
    """Split each attribute's widest gap among the spec's controls and the file's other columns."""
    if model is not None:
        raise InputError("The flip test serves yes/no outcomes. Leave out the model for an amount.")
    for name in spec.estimated:
        raise InputError(
            f"To explain an amount, each person's group is needed, and {name} is known only as "
            "probabilities. Run measure with --controls COLUMN to see how much of the gap a "
            "column accounts for, or name a recorded attribute with --protected."
        )
    names, skipped = _columns(source, spec)
    while True:
        try:
            reading = AmountReading(read_roles(source, structs.replace(spec, controls=names)))
            break
        except RestatedAmountError as error:
            if name_key(error.column) in map(name_key, spec.controls):
                raise
            names.remove(error.column)
            skipped[error.column] = "it is the amount in other units"
    decision = decide(spec)
    rule = ERROR_GAP if decision.metric == "mean_error_difference" else ADVERSE_GAP
    question = reading.question(reading.people)._replace(rules=[Rule(rule, 0, spec.gate.evidence)])
    table, controls, widest = question.table, reading.people.controls, []
    texts = {c.column.name: _levels(source, c.column) for c in controls if c.is_text}
    unquoted = {n: stand_ins(v.spellings) for n, v in texts.items() if is_unquoted(n, v, spec)}
    findings: list[Insight] = []
    for grouping in groupings(table, table.outcomes, spec.gate, intersections=False):
        gaps = AmountGaps(question, grouping)
        if not (both := _widest(gaps, rule)):
            skipped[grouping.name] = "it has no two groups that are large enough to compare"
            continue
        value = gaps.judged_value(rule)
        gap = means.difference(*(gaps.shown(side, value) for side in both))
        widest.append(Gap(grouping.name, both[0].name, both[1].name, gap))
        try:
            findings += _Sources(gaps, *both, value).findings(unquoted)
        except UndefinedError as error:
            skipped[grouping.name] = str(error)
    return Explanation(
        schema_version=SCHEMA_VERSION,
        rows=table.rows,
        notes=[*notes, *table.notes, *([unquoted_note(list(unquoted))] if unquoted else [])],
        decision=decision,
        outcome="amount",
        gaps=widest,
        findings=sorted(findings, key=lambda finding: -finding.size),
        skipped=[Skipped(f"column {quoted(name)}", why) for name, why in skipped.items()],
        provenance=provenance(source, spec, reading.headcounts),
    )


def _columns(source: Source, spec: Spec) -> tuple[list[str], dict[str, str]]:
    """The columns that may explain a gap, and why any other is left out."""
    names, skipped, fields = list(spec.controls), {}, Fields(source, spec)
    taken = set(map(name_key, [*names, spec.person or ""]))
    for column in candidate_columns(source, spec, with_identifiers=False):
        if name_key(column.name) in taken:
            continue
        try:
            alone = with_categorical(source, structs.replace(spec, controls=[column.name]))
            [control] = read_controls(fields, alone, alone.controls)
        except InputError:
            skipped[column.name] = "it holds dates, or both numbers and text"
            continue
        if direction_by_name(column.name) and "income" not in name_key(column.name):
            skipped[column.name] = "it is named like another part of the outcome"
        elif control.is_text and control.is_mostly_distinct:
            skipped[column.name] = "few of its values repeat"
        elif control.is_text and is_identifier(column.name, _levels(source, column), spec):
            skipped[column.name] = "it names people"
        elif len(names) == MAX_CONTROLS:
            skipped[column.name] = f"only {MAX_CONTROLS} columns are tried"
        else:
            names.append(column.name)
    return names, skipped


def _levels(source: Source, column: Column) -> Categories:
    """A row for each of the column's texts."""
    cells = source.rows(
        f"SELECT DISTINCT {column.as_text()} FROM people WHERE {source.is_person} "
        f"ORDER BY 1 LIMIT {_MOST_LEVELS_READ}"
    )
    return as_categories(pa.array([cell for (cell,) in cells], pa.string()))


def _widest(gaps: AmountGaps, rule: str) -> tuple[Counts, Counts] | None:
    """The group that is most surely behind, before or after the controls, and its reference."""
    if not (reference := gaps.reference):
        return None
    raw = "mean_error_difference" if rule == ERROR_GAP else "mean_difference"
    sureness = {}
    for group in gaps.grouping.groups:
        gap = gaps.published(raw, group, reference)
        if group is not reference and gap.value is not None:
            reach = (gap.high or 0) - (gap.low or 0)
            sureness[group] = abs(gap.value) / reach if reach else abs(gap.value)
    return (max(sureness, key=sureness.__getitem__), reference) if sureness else None


class _Sources:
    """The findings on one group's gap to its reference."""

    def __init__(self, gaps: AmountGaps, group: Counts, reference: Counts, value: str) -> None:
        self._gaps, self._pair, self._value = gaps, (group, reference), value
        self._who = f"{gaps.grouping.name} {quoted(group.name)}"
        self._fitted = gaps.fitted if value == gaps.question.value else value
        in_logs = self._fitted != value
        self._units = " in logs" if in_logs else ""
        # Sizes rank the findings, so they are all in the amount's own units.
        self._scale = abs(gaps.shown(reference).mean) if in_logs else 1.0

    def _fit(self, controls: list[Control]) -> AdjustedGaps:
        sums = control_sums(self._gaps.people, self._fitted)
        return AdjustedGaps(sums, (), self._gaps.grouping, controls)

    def findings(self, unquoted: dict[str, dict[str, str]]) -> Iterator[Insight]:
        gaps, pair, controls = self._gaps, self._pair, []
        raw = means.difference(*(gaps.shown(side, self._value) for side in pair))
        for control in gaps.controls:
            alone = self._fit([control])
            if alone.estimate(pair).value is not None and alone.overlap(pair) >= NO_OVERLAP:
                controls.append(control)
            elif all(map(alone.weight, pair)):
                text = (
                    f"{quoted(control.column.name)} all but tells who has {self._who}, so it "
                    "would explain any gap away. It is left out of the other findings."
                )
                yield Insight("proxy", abs(raw.value or 0), text)
        if not controls:
            return
        fit = self._fit(controls)
        measure_errors({fit: [pair]})
        rest = fit.estimate(pair)
        if rest.value is None:
            raise UndefinedError(rest.reason)
        yield from self._parts(fit, rest)
        places = [
            level
            for control in controls
            for level in self._places(control, unquoted.get(control.column.name))
        ]
        sure = [level for p_value, level in places if p_value * len(places) < ALPHA]
        yield from sorted(sure, key=lambda level: -level.size)[:_MOST_PLACES]

    def _parts(self, fit: AdjustedGaps, rest: Estimate) -> Iterator[Insight]:
        parts, left = fit.explained(self._pair), rest.value or 0
        whole = sum(parts.values()) + left
        for name, part in parts.items():
            if part and abs(part) >= _WORTH_TELLING * max(abs(whole), abs(left)):
                how = "and works against the rest of it"
                if part * whole > 0:
                    how = f"or {percent(part / whole, 0)} of it"
                text = (
                    f"The groups differ in {quoted(name)}, which accounts for {amount_text(part)} "
                    f"of the gap{self._units} for {self._who}, {how}."
                )
                yield Insight("control", abs(part) * self._scale, text)
        chance = "is beyond chance" if (rest.p_value or 0) < ALPHA else "could be chance"
        text = (
            f"Between people who are alike in the other columns, a gap{self._units} of "
            f"{amount_interval(rest)} remains for {self._who}, which {chance}."
        )
        yield Insight("unexplained", abs(left) * self._scale, text)

    def _places(
        self, control: Control, shown: dict[str, str] | None
    ) -> Iterator[tuple[float, Insight]]:
        """The gap at each of a column's values, with a p-value for its being the wider there."""
        if control.is_continuous:
            return
        whole, people = self._gaps, self._gaps.people
        query = f"SELECT DISTINCT {control.name} FROM {people.relation}"
        cells = [cell for (cell,) in people.source.rows(query) if cell is not None]
        texts = {cell: cell if control.is_text else number_text(cell) for cell in cells}
        keys = level_keys(set(texts.values()), control.missing)
        spelt = {keys[text]: tidy(text) for text in sorted(texts.values(), reverse=True)}
        if shown:  # Stand-ins for values that could be names.
            spelt = {key: key and shown.get(outcome_key(key), "(other)") for key in spelt}
        names = [spelt[keys[text]] for text in texts.values()]
        table = people.source.table_of({"cell": cells, "level": names})
        people = people.selecting(
            {"level": "names.level"}, f"JOIN {table} AS names ON {control.name} = cell"
        )
        parts, [origin] = value_sums(people, self._value, ("level",)), people.origins(self._value)
        splits = {name: within(whole.grouping, sums) for (name,), sums in parts.items()}
        ours, theirs = (
            {
                name: Moments(there.members, origin)
                for name, split in splits.items()
                if (there := whole.counterpart(side, split)) and there.members
            }
            for side in self._pair
        )
        shared = [
            k for k in ours.keys() & theirs if min(ours[k].size, theirs[k].size) >= FEWEST_PEOPLE
        ]
        if not 1 < len(shared) <= _MOST_LEVELS_SEARCHED:
            return
        gaps = {key: means.difference(ours[key], theirs[key]) for key in sorted(shared)}
        variances = {key: means.gap_error(ours[key], theirs[key]).variance for key in shared}
        everyone = sum(moments.weight for moments in ours.values())
        for key, gap in gaps.items():
            weights = {other: ours[other].weight for other in shared if other != key}
            total = sum(weights.values())
            elsewhere = sum(w * (gaps[other].value or 0) for other, w in weights.items()) / total
            variance = variances[key] + sum(
                (w / total) ** 2 * variances[o] for o, w in weights.items()
            )
            excess = (gap.value or 0) - elsewhere
            text = (
                f"The gap for {self._who} is {amount_interval(gap)} where "
                f"{quoted(control.column.name)} is {quoted(key or '(blank)')}, against "
                f"{amount_text(elsewhere, excess)} at its other values."
            )
            p_value = normal_p(excess / sqrt(variance)) if variance else float(not excess)
            is_wider = abs(gap.value or 0) > abs(elsewhere)
            size = abs(excess) * ours[key].weight / everyone
            yield p_value if is_wider else 1.0, Insight("subgroup", size, text)
