"""The refusals to review, each beside a comparator. No decision is changed."""

from collections.abc import Iterator, Sequence
from math import ceil
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from msgspec import structs

from fairaudit.audit.assessment import Assessment
from fairaudit.audit.gaps import Pair
from fairaudit.audit.rates.gaps import RateGaps
from fairaudit.estimate.catalog import ADJUSTED_ODDS_RATIO
from fairaudit.estimate.sums import ASSIGNED_ABOVE
from fairaudit.gate.rules import limit_of
from fairaudit.io.source import Column, Source
from fairaudit.io.spreadsheet import NUMBER_FORMAT
from fairaudit.models.arrays import Bools, Floats, Ints
from fairaudit.people.controls import level_keys, missing_levels
from fairaudit.people.people import People, Stored
from fairaudit.people.table import STRATUM
from fairaudit.remedies.chances import Chances
from fairaudit.remedies.comparators import Files, comparators
from fairaudit.remedies.rows import Rows
from fairaudit.remedies.shortfalls import shortfalls
from fairaudit.remedies.wanted import PARTS, Wanted
from fairaudit.results.audit import Rule
from fairaudit.results.remedy import Review, Shortfall
from fairaudit.values import name_key
from fairaudit.wording import whom

ADDED = "fair_row", "fair_finding", "fair_expected", "fair_comparator"
_MORE_LIKELY_THAN_NOT = 0.5
_ANY_RULE = Rule("", 0, "balanced")
_PERCENT = {NUMBER_FORMAT: "0.0%"}


class _Cases(NamedTuple):
    rows: Ints
    expected: Floats
    comparators: Ints
    their_expected: Floats
    in_each: Bools  # Whether the comparator is no better in any one control.
    findings: Ints


class DecisionRemedy:
    def __init__(self, source: Source, result: Assessment, wanted: Sequence[Wanted]) -> None:
        self._source, self._spec = source, result.spec
        source.refuse_taken(ADDED)
        self._id = source.column(self._spec.remedy.id) if self._spec.remedy.id else None
        self._match = list(map(source.column, self._spec.remedy.match))
        self._rows: dict[Stored, Rows] = {}
        self._found: list[_Cases] = []
        self._findings: list[str] = []
        self._listed: dict[Wanted, Ints] = {}
        self._unmatched, self._unassessed = set[int](), set[int]()
        self._shortfalls: list[Shortfall] = []
        self._better: dict[str, str] = {}
        self.unplanned: list[Wanted] = []
        located = [(gap, gaps) for gap in wanted if isinstance(gaps := gap.whole(result), RateGaps)]
        for gap, gaps in _without_covered(located):
            self._add(gap, gaps)
        for rows in self._rows.values():
            rows.close()
        none = _Cases(*(np.zeros(0, kind) for kind in (int, float, int, float, bool, int)))
        cases = _Cases(*map(np.concatenate, zip(none, *self._found, strict=True)))
        first = np.unique(cases.rows, return_index=True)[1]  # Each is listed for the worst finding.
        first = first[np.argsort(-np.round(cases.expected[first], 9), kind="stable")]
        self._cases = _Cases(*(array[first] for array in cases))

    def review(self) -> Review:
        listed = set(self._cases.rows.tolist())
        unmatched = self._unmatched - listed
        unassessed = self._unassessed - listed - unmatched
        first: dict[object, Shortfall] = {}  # A stratum may have a finding of its own too.
        for row in self._shortfalls:
            first.setdefault(structs.astuple(row)[:6], row)
        return Review(len(listed), len(unmatched), len(unassessed), [*first.values()], self._better)

    def _add(self, wanted: Wanted, gaps: RateGaps) -> None:
        pair, people = wanted.pair(gaps.grouping), gaps.question.people
        assert people
        chances = Chances.of(gaps, pair) if pair else None
        if chances and limit_of(wanted.rule.name).harm == "either" and not chances.is_behind:
            wanted, chances = wanted.reversed(), chances._replace(pair=chances.pair[::-1])
        if not chances:
            self.unplanned.append(wanted)
            self._shortfalls += shortfalls(gaps, wanted)
            return
        self._better = self._better or chances.better
        rows, outcome = self._rows_of(people), gaps.question.value
        if kind := PARTS.get(wanted.scope):
            code = people.slices[kind].index(wanted.within)
            outcome = f"CASE WHEN {kind} = {code} THEN {outcome} END"
        strata = STRATUM if self._spec.strata else "0"
        keys = ", ".join([strata, *(f"match{n}" for n in range(len(self._match)))])
        # A double holds 52 bits of the hash exactly.
        value, cells = rows.column(outcome), rows.column(f"hash({keys}) >> 12")
        members, selected = chances.files(rows, (value >= 0, value == 1), cells)
        is_refused = rows.column(f"if({outcome} = 0, {_membership(people, gaps, chances.pair)}, 0)")
        lacking = np.setdiff1d(np.flatnonzero(is_refused > ASSIGNED_ABOVE), members.rows)
        self._unassessed.update(lacking.tolist())
        if (key := wanted._replace(rule=_ANY_RULE)) not in self._listed:
            refused = members.take(value[members.rows] == 0)
            self._listed[key] = self._add_cases(wanted, chances, refused, selected)

        codes, names = rows.column(strata), people.slices.get(STRATUM, [""])
        mass, got = rows.column(people.mass)[members.rows], value[members.rows]

        def total(at: Ints, terms: Floats | None = None) -> dict[str, float]:
            each = np.bincount(codes[at].astype(int), terms, len(names)).tolist()
            return dict(zip(names, each, strict=True)) | {wanted.within: sum(each)}

        def short(odds_ratio: float) -> dict[str, float]:
            return total(members.rows, mass * (chances.expected(members, odds_ratio) - got))

        by_odds = wanted.rule.name == ADJUSTED_ODDS_RATIO and chances.is_logistic
        counts, to_parity, to_pass = (
            total(self._listed[key]),
            short(1),
            short(wanted.rule.bound or 1),
        )
        for row in shortfalls(gaps, wanted):
            fitted = None if gaps.grouping.is_estimated else max(to_parity[row.within], 0)
            row = structs.replace(row, cases=int(counts[row.within]), at_equal_controls=fitted)
            more = max(ceil(round(to_pass[row.within], 6)), 0)
            self._shortfalls.append(structs.replace(row, to_pass=more) if by_odds else row)

    def _add_cases(self, wanted: Wanted, chances: Chances, refused: Files, selected: Files) -> Ints:
        """Returns their rows."""
        # Where few are selected, nobody is likely to be, so it is enough to be above the average.
        least = min(_MORE_LIKELY_THAN_NOT, float(chances.pair[1].exact_selection_rate))
        cases = refused.take(np.round(chances.expected(refused) - least, 9) >= 0)
        chosen, in_each = comparators(cases, selected, chances.is_text)
        self._unmatched.update(cases.rows[chosen < 0].tolist())
        cases, theirs = cases.take(chosen >= 0), selected.take(chosen[chosen >= 0])
        finding = np.full(len(cases.rows), len(self._findings))
        self._findings.append(self._finding_text(wanted))
        both = cases.rows, chances.expected(cases), theirs.rows, chances.expected(theirs)
        self._found.append(_Cases(*both, in_each[chosen >= 0], finding))
        return cases.rows

    def _rows_of(self, people: People) -> Rows:
        """Each cut of age has its own people."""
        if people.stored not in self._rows:
            levels = {f"match{n}": self._level(column) for n, column in enumerate(self._match)}
            self._rows[people.stored] = Rows(people, levels)
        return self._rows[people.stored]

    def _level(self, column: Column) -> str:
        """SQL for a number that is equal for the spellings of one value."""
        text = f"coalesce({column.as_text()}, '')"
        cells = [cell for (cell,) in self._source.rows(f"SELECT DISTINCT {text} FROM people")]
        keys = level_keys(cells, missing_levels(self._spec.unknowns_of(column.name)))
        numbers = {key: number for number, key in enumerate(set(keys.values()))}
        return self._source.lookup(text, {cell: numbers[key] for cell, key in keys.items()})

    def _finding_text(self, wanted: Wanted) -> str:
        who = whom(wanted.attribute, wanted.group, str) + (wanted.within and f" in {wanted.within}")
        return f"{wanted.audit}: {who}, against {wanted.reference}"

    def batches(self, as_text: bool) -> Iterator[pa.RecordBatch]:
        """Each case's row, its comparator's id, and then the two people's controls side by side."""
        source, cases = self._source, self._cases
        source.expose_every_column()
        names = {name_key(name): name for name in [*self._spec.controls, *self._spec.remedy.match]}
        shown = list(map(source.column, names.values()))
        columns = list(dict.fromkeys([*source.columns, *shown]))
        rows = np.union1d(cases.rows, cases.comparators)
        table = source.take(columns, rows).combine_chunks()
        ours, theirs = (
            table.take(np.searchsorted(rows, side)) for side in (cases.rows, cases.comparators)
        )
        added = {
            "row": cases.rows + 1,
            "finding": pa.array(self._findings, pa.string()).take(cases.findings),
            "expected": np.round(cases.expected, 6).clip(0, 1),
            "comparator": theirs[self._id.sql] if self._id else cases.comparators + 1,
            "comparator_row": cases.comparators + 1,
            "comparator_expected": np.round(cases.their_expected, 6).clip(0, 1),
            "no_better": pa.array(["overall", "in each control"]).take(cases.in_each.astype(int)),
        }
        for column in shown:
            added[f"case {column.name}"] = ours[column.sql]
            added[f"comparator {column.name}"] = theirs[column.sql]
        table = ours.select(range(len(source.columns))).rename_columns(source.names)
        for name, values in added.items():
            values = pa.chunked_array([values]) if isinstance(values, np.ndarray) else values
            style = _PERCENT if name in ("expected", "comparator_expected") else None
            table = table.append_column(
                pa.field(f"fair_{name}", values.type, metadata=style), values
            )
        yield from table.to_batches() or [pa.RecordBatch.from_pylist([], table.schema)]


def _without_covered(located: list[tuple[Wanted, RateGaps]]) -> Iterator[tuple[Wanted, RateGaps]]:
    """An intersection adds nothing, if one of its groups is reviewed as a whole."""
    reviewed = {gap[:3] for gap, _ in located if gap.scope not in PARTS}
    for gap, gaps in sorted(located, key=lambda each: each[1].grouping.is_intersection):
        grouping, pair = gaps.grouping, gap.pair(gaps.grouping)
        keys = grouping.keys(pair[0]) if pair and grouping.is_intersection else []
        values = (
            zip(grouping.names, grouping.values(grouping.by_key[k]), strict=True) for k in keys
        )
        if reviewed.isdisjoint((gap.audit, *value) for each in values for value in each):
            yield gap, gaps


def _membership(people: People, gaps: RateGaps, pair: Pair) -> str:
    """SQL for the probability that a row is in the group. It is 0 or 1 where that is recorded."""
    grouping, terms = gaps.grouping, []
    for key in grouping.keys(pair[0]):
        codes, _, entries = grouping.entries(key)
        pairs = zip(grouping.places, codes, strict=True)
        same = " AND ".join(f"{people.groups[place]} = {code}" for place, code in pairs)
        shares = " + ".join(["1", *people.shares][entry] for entry in entries)
        terms.append(f"if({same}, {shares}, 0)")
    return " + ".join(terms)
