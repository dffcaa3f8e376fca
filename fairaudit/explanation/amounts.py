"""Where a gap in an amount comes from: what each other column explains, and where it is widest."""

from collections.abc import Iterator
from math import sqrt
from typing import Any

import pyarrow as pa
from msgspec import structs

from fairaudit.audit.amounts.adjusted import NO_OVERLAP, AdjustedGaps, Pair
from fairaudit.audit.amounts.amount_gaps import AmountGaps
from fairaudit.audit.provenance import provenance
from fairaudit.decision.engine import decide
from fairaudit.errors import InputError
from fairaudit.estimate import means
from fairaudit.estimate.catalog import ADVERSE_GAP, ERROR_GAP
from fairaudit.estimate.counts import Counts, UndefinedError
from fairaudit.estimate.disclosure import FEWEST_PEOPLE
from fairaudit.estimate.significance import ALPHA, normal_p
from fairaudit.io.source import Column, Source
from fairaudit.models.columns import Categories, as_categories
from fairaudit.models.features.privacy import stand_ins
from fairaudit.models.features.selection import (
    candidate_columns,
    is_identifier,
    is_unquoted,
    unquoted_note,
)
from fairaudit.people.amounts import AmountData, RestatedAmountError
from fairaudit.people.control_sums import ControlSums
from fairaudit.people.controls import Control, level_keys, read_controls
from fairaudit.people.distributions import Distributions
from fairaudit.people.fields import Fields
from fairaudit.people.groupings import groupings
from fairaudit.people.people_rows import pooled_by
from fairaudit.results.audit import SCHEMA_VERSION, Estimate
from fairaudit.results.explanation import Explanation, Gap, Insight, Skipped
from fairaudit.spec.amount_names import direction_by_name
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
            data = AmountData(source, structs.replace(spec, controls=names))
            break
        except RestatedAmountError as error:
            if name_key(error.column) in map(name_key, spec.controls):
                raise
            names.remove(error.column)
            skipped[error.column] = "it is the amount in other units"
    decision = decide(spec)
    by_errors = decision.metric == "mean_error_difference"
    sums = ControlSums(data.rows, data.controls, "error") if by_errors else data.sums
    distributions, found = Distributions(data.rows, "amount"), []
    texts = {c.column.name: _levels(source, c.column) for c in data.controls if c.is_text}
    unquoted = {n: stand_ins(v.spellings) for n, v in texts.items() if is_unquoted(n, v, spec)}
    findings: list[Insight] = []
    for grouping in groupings(data.table, data.table.outcomes, spec.gate, intersections=False):
        gaps = AmountGaps(data, grouping, distributions)
        if not (both := _widest(gaps, ERROR_GAP if by_errors else ADVERSE_GAP)):
            skipped[grouping.name] = "it has no two groups that are large enough to compare"
            continue
        column = "error" if by_errors else "amount"
        gap = means.difference(*(gaps.shown(own, column) for own in both))
        found.append(Gap(grouping.name, both[0].name, both[1].name, gap))
        try:
            findings += _Sources(gaps, *both, column).findings(sums, unquoted) if sums else []
        except UndefinedError as error:
            skipped[grouping.name] = str(error)
    return Explanation(
        schema_version=SCHEMA_VERSION,
        rows=data.table.rows,
        notes=[*notes, *data.notes, *([unquoted_note(list(unquoted))] if unquoted else [])],
        decision=decision,
        outcome="amount",
        gaps=found,
        findings=sorted(findings, key=lambda own: -own.size),
        skipped=[Skipped(f"column {quoted(name)}", why) for name, why in skipped.items()],
        provenance=provenance(source, spec, data.table),
    )


def _columns(source: Source, spec: Spec) -> tuple[list[str], dict[str, str]]:
    """The columns that may explain a gap, and why any other is left out."""
    names, skipped, fields = list(spec.controls), {}, Fields(source, spec)
    taken = set(map(name_key, [*names, spec.person or ""]))
    for column in candidate_columns(source, spec, with_identifiers=False):
        if name_key(column.name) in taken:
            continue
        try:
            [control] = read_controls(fields, spec, [column.name])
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
    if not (reference := gaps.reference(rule)):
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

    def __init__(self, gaps: AmountGaps, group: Counts, reference: Counts, column: str) -> None:
        self._gaps, self._both, self._column = gaps, (group, reference), column
        self._pair: Pair = gaps.pair(group, reference)
        self._who = f"{gaps.grouping.name} {quoted(group.name)}"
        in_logs = gaps.data.fits_logarithms and column == "amount"
        self._units = " in logs" if in_logs else ""
        # Sizes rank the findings, so they are all in the amount's own units.
        self._scale = abs(gaps.shown(reference).mean) if in_logs else 1.0

    def findings(self, sums: ControlSums, unquoted: dict[str, dict[str, str]]) -> Iterator[Insight]:
        gaps, pair, controls = self._gaps, self._pair, []
        raw = means.difference(*(gaps.shown(own, self._column) for own in self._both))
        for control in gaps.controls:
            alone = gaps.fit(sums, [control])
            if alone.estimate(pair).value is not None and alone.overlap(pair) >= NO_OVERLAP:
                controls.append(control)
            elif alone.design.weight(pair[0]) and alone.design.weight(pair[1]):
                text = (
                    f"{quoted(control.column.name)} all but tells who has {self._who}, so it "
                    "would explain any gap away. It is left out of the other findings."
                )
                yield Insight("proxy", abs(raw.value or 0), text)
        if not controls:
            return
        fit = gaps.fit(sums, controls)
        fit.measure_errors([pair])
        rest = fit.estimate(pair)
        if rest.value is None:
            raise UndefinedError(rest.reason)
        yield from self._parts(fit, rest)
        places = [
            own
            for control in controls
            for own in self._places(control, unquoted.get(control.column.name))
        ]
        sure = [own for p_value, own in places if p_value * len(places) < ALPHA]
        yield from sorted(sure, key=lambda own: -own.size)[:_MOST_PLACES]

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
        both = [self._gaps.by_slice(own, control.name, self._column) for own in self._both]
        texts = {
            v: v if control.is_text else number_text(float(v))
            for own in both
            for v in own
            if v is not None
        }
        keys = level_keys(set(texts.values()))
        spelt = {keys[text]: tidy(text) for text in sorted(texts.values(), reverse=True)}
        if shown:  # Stand-ins for values that could be names.
            spelt = {key: key and shown.get(outcome_key(key), "(other)") for key in spelt}
        ours, theirs = (
            pooled_by(((spelt[keys[texts[v]]],), own[v]) for v in own.keys() & texts)
            for own in both
        )
        shared = [
            k for k in ours.keys() & theirs if min(ours[k].size, theirs[k].size) >= FEWEST_PEOPLE
        ]
        if not 1 < len(shared) <= _MOST_LEVELS_SEARCHED:
            return
        gaps = {key: means.difference(ours[key], theirs[key]) for key in sorted(shared)}
        variances = {key: means.gap_error(ours[key], theirs[key]).variance for key in shared}
        everyone = sum(own.w for own in ours.values())
        for key, gap in gaps.items():
            weights = {other: ours[other].w for other in shared if other != key}
            total = sum(weights.values())
            elsewhere = sum(w * (gaps[other].value or 0) for other, w in weights.items()) / total
            variance = variances[key] + sum(
                (w / total) ** 2 * variances[o] for o, w in weights.items()
            )
            excess = (gap.value or 0) - elsewhere
            text = (
                f"The gap for {self._who} is {amount_interval(gap)} where "
                f"{quoted(control.column.name)} is {quoted(key[0] or '(blank)')}, against "
                f"{amount_text(elsewhere, excess)} at its other values."
            )
            p_value = normal_p(excess / sqrt(variance)) if variance else float(not excess)
            is_wider = abs(gap.value or 0) > abs(elsewhere)
            size = abs(excess) * ours[key].w / everyone
            yield p_value if is_wider else 1.0, Insight("subgroup", size, text)
