"""Summary tables, whose rows count a group's applicants and how many of them were selected."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache, partial
from itertools import combinations, pairwise

from msgspec import structs

from fairaudit.errors import InputError
from fairaudit.infer.columns import describes_person
from fairaudit.infer.races import RACE_VALUES
from fairaudit.infer.sexes import holds_both_sexes
from fairaudit.infer.summary_figures import Line, misprints
from fairaudit.infer.summary_names import is_impact_ratio_name, is_rate_name
from fairaudit.infer.totals import TOTAL_LABEL, find_totals, maybe_a_total
from fairaudit.infer.wide_counts import MAX_ROWS
from fairaudit.io.opening import open_columns
from fairaudit.io.source import Column, Source
from fairaudit.people.cells.filters import first_reason, row_filters
from fairaudit.people.cells.numbers import NumberReader
from fairaudit.results.audit import Rows
from fairaudit.spec.model import PredictionSpec, Spec, StagesSpec
from fairaudit.values import (
    MISSING_MARKERS,
    NO,
    YES,
    gives_no_answer,
    name_key,
    tidy,
    value_key,
)
from fairaudit.wording import CHECK, counted, listing, number_text, quoted

_TABLE_NAMES = re.compile(r"\b(age|ethnicity|gender|intersection\w*|race|sex)\b")
PEOPLE = "people in the table's row"  # A name that no user's column has.


class SummaryTable:
    """Checks the table, and spells it out as counted yes/no rows that any audit can read."""

    def __init__(self, source: Source, spec: Spec) -> None:
        assert spec.is_summary
        self._source, self._spec = source, spec
        self._numbers = NumberReader(source, spec.decimal, spec.unknowns)
        self._counts = [source.column(name) for name in spec.hiring_columns]
        named = [*spec.protected, *spec.strata, *filter(None, [spec.by])]
        self._labels = [source.column(name) for name in named]
        self._roles = len(self._labels)
        self._counts_harms = bool(spec.applicants and spec.rejected)
        self.notes = list(source.notes)
        self._left_out: Counter[str] = Counter()
        self._printed = [
            column
            for column in source.columns
            if not (spec.stages or self._counts_harms)
            and (is_rate_name(column.name) or is_impact_ratio_name(column.name))
        ]
        self._labels += self._other_labels()
        further = list(enumerate(self._labels))[self._roles :]
        unaudited = (index for index, column in further if describes_person(column.name))
        self._attributes = {*range(len(spec.protected)), *unaudited}  # Places among the labels.
        self.maybe_totals: dict[str, str] = {}  # By column, a label that was audited as a group.
        self._lines, margins = self._without_totals(self._read())
        self._refuse_stacked_tables()
        self._refuse_pivot()
        self.notes += self._misprints([*self._lines, *margins])

    @property
    def rows(self) -> Rows:
        used = len(self._lines)
        return Rows(used + self._left_out.total(), used, dict(sorted(self._left_out.items())))

    def spelled_out(self) -> tuple[Source, Spec]:
        """Rows with a yes or no for each step and their number of people, and a spec for them."""
        spec, steps = self._spec, [column.name for column in self._counts[1:]]
        strata = spec.strata or self._strata()
        names = [*spec.protected, *strata, *filter(None, [spec.by])]
        places = [self._labels.index(self._source.column(name)) for name in names]
        cells = []
        for line in self._lines:
            labels = [line.labels[index] or "" for index in places]
            counts = [float(count or 0) for count in line.counts]
            for passed, (reached, beyond) in enumerate(pairwise([*counts, 0])):
                decisions = [*[YES] * passed, *[NO] * (len(steps) - passed)]
                cells += [[reached - beyond, *labels, *decisions]] if reached > beyond else []
        columns = dict(zip([PEOPLE, *names, *steps], zip(*cells, strict=True), strict=True))
        rows = self._source.cleanup.enter_context(open_columns(self._source.name, columns))
        known = {n: [*spec.known.get(n, []), label] for n, label in self.maybe_totals.items()}
        plain = structs.replace(
            spec,
            known=spec.known | known,
            applicants=None,
            selected=None,
            rejected=None,
            count=PEOPLE,
            person="none",
            strata=strata,
            keep={},
            drop={},
            decimal=None,
            prediction=None
            if spec.stages
            else PredictionSpec(steps[0], [NO if self._counts_harms else YES]),
            stages=StagesSpec(columns=steps, favorable=[YES]) if spec.stages else None,
        )
        return rows, plain

    def _other_labels(self) -> list[Column]:
        """Columns of words that have no role. A total may be announced in any of them."""
        source = self._source
        source.expose_every_column()
        taken = {name_key(column.name) for column in (*self._labels, *self._counts)}
        others = [c for c in source.columns if name_key(c.name) not in taken and not c.fault]
        first_count = min(map(source.names.index, (column.name for column in self._counts)))
        contents = self._numbers.tally([*self._counts, *others])
        return [
            column
            for column in others
            if not is_rate_name(column.name)
            if source.columns.index(column) < first_count
            or contents[column].words > contents[column].numbers
        ]

    def _read(self) -> list[Line]:
        source, numbers = self._source, self._numbers
        filters, notes = row_filters(source, numbers, self._spec)
        self.notes += notes
        selected = [
            first_reason(filters),
            *(column.as_text() for column in self._printed),
            *(source.local_time(column) for column in (*self._labels, *self._counts)),
            *map(numbers.sql, self._counts),
        ]
        rows = source.rows(f"SELECT {', '.join(selected)} FROM people LIMIT {MAX_ROWS + 1}")
        if len(rows) > MAX_ROWS:
            raise InputError(
                f"{source.name} has over {MAX_ROWS:,} rows, the limit for a summary table. If each "
                "row is a person, name the decision with --prediction."
            )
        lines, width, figures = [], len(self._counts), len(self._printed)
        for number, (reason, *cells) in enumerate(rows, 1):
            texts = [tidy(cell or "") for cell in cells[:-width]]
            labels = tuple(map(self._label, self._labels, texts[figures:]))
            line = Line(number, labels, tuple(cells[-width:]), tuple(texts[:figures]))
            if reason := reason or self._why_unusable(line, texts[-width:]):
                self._left_out[reason] += 1
            elif not self._spec.applicants:
                rejected, chosen = (count or 0 for count in line.counts)
                lines.append(line._replace(counts=(rejected + chosen, chosen)))
            else:
                lines.append(line)
        return lines

    def _label(self, column: Column, text: str) -> str | None:
        key = value_key(text)
        is_known = key in map(value_key, self._numbers.unknowns(column).known)
        return None if TOTAL_LABEL.fullmatch(key) and not is_known else text

    def _why_unusable(self, line: Line, texts: list[str]) -> str | None:
        """The reason to leave a row out. A count that cannot be right stops the run."""
        if all(value_key(text) in MISSING_MARKERS for text in texts):
            return "no counts"
        if all(name_key(t) == name_key(c.name) for t, c in zip(texts, self._counts, strict=True)):
            return "repeated header"
        if line.counts[0] == 0 and not any(line.counts):
            return "no applicants"
        groups = [value_key(label or "") for label in line.labels[: len(self._spec.protected)]]
        if line.counts[0] and not any(texts[1:]) and any(map(gives_no_answer, groups)):
            self.notes.append(
                f"{CHECK}{counted(line.counts[0], 'applicant')} of unknown group have no outcomes "
                "in the table."
            )
            return "no counts"
        where = f"{self._source.name}, data row {line.number:,}"
        for column, text, count in zip(self._counts, texts, line.counts, strict=True):
            if count is None or not 0 <= count < 1e15 or count != int(count):
                raise InputError(
                    f"{where}: {quoted(text) if text else 'an empty cell'} in "
                    f"{quoted(column.name)} is not a count. Give a whole number from 0, or leave "
                    "the row out with --drop."
                )
        for (earlier, most), (later, count) in pairwise(
            zip(self._counts, line.counts, strict=True)
        ):
            if (count or 0) > (most or 0) and self._spec.applicants:
                raise InputError(
                    f"{where}: {quoted(later.name)} is {count:,.0f}, which is more than "
                    f"{quoted(earlier.name)}, {most:,.0f}. Are the columns swapped?"
                )
        return None

    def _without_totals(self, lines: list[Line]) -> tuple[list[Line], list[Line]]:
        """The rows to audit, and the tables of single attributes that were checked against them."""
        lines = _with_blanks_as_totals(lines)
        named = [line for line in lines if None not in line.labels[: self._roles]]
        if not named:
            raise InputError(
                f"No row of {self._source.name} has counts for a value of each of "
                f"{listing(c.name for c in self._labels[: self._roles])}. If it holds a table for "
                "each, audit one at a time with --protected COLUMN."
            )
        sizes: Counter[tuple[int, ...]] = Counter()
        for line in named:
            sizes[_summed_over(line)] += int(line.counts[0] or 0)
        finest = min(map(set[int], sizes), key=len)
        # A table by sex also holds the people of unknown race, whom one by sex and race lacks.
        tables = (over for over in sizes if finest <= set(over) <= finest | self._attributes)
        chosen = max(tables, key=lambda over: (sizes[over], len(over)))
        kept = self._without_sums([line for line in named if _summed_over(line) == chosen])
        columns = zip(*(line.labels for line in kept), strict=True)
        used = [{value_key(label or "") for label in set(column)} for column in columns]
        sums_over, margins = cache(partial(_sums, kept)), []
        for total in lines:
            if not set(_summed_over(total)) >= set(chosen):
                self._left_out["another table's row"] += 1
            elif _summed_over(total) != chosen:
                self._left_out["total row"] += 1
                # A label that no audited row has, such as a table's name, narrows nothing.
                keys = enumerate(value_key(label or "") for label in total.labels)
                over = {*_summed_over(total), *(n for n, key in keys if key not in used[n])}
                summed = sums_over(places := tuple(over)).get(_key(total, places), [0, 0])
                if list(total.counts) != summed:
                    self._check_total(total, summed, lines)
                if set(_summed_over(total)) - set(chosen) < self._attributes:
                    margins.append(total)
        return kept, margins

    def _without_sums(self, lines: list[Line]) -> list[Line]:
        """Leave out the totals that only their arithmetic shows, one level at a time."""
        places = [*range(self._roles), *self._splitting(lines)]
        rows = [([x.labels[n] for n in places], [c or 0 for c in x.counts]) for x in lines]
        for position, index in enumerate(places):
            column = self._labels[index]
            totals = dict(find_totals(rows, position, self._numbers.unknowns(column).known))
            if any(totals.values()):
                rest = [line for line in lines if line.labels[index] not in totals]
                self._left_out["total row"] += len(lines) - len(rest)
                self.notes.append(
                    f"Left out as a total, since it adds up the other rows: {listing(totals)} in "
                    f"{quoted(column.name)}. If it is a group, pass --known COLUMN=VALUE."
                )
                return self._without_sums(rest)
            for label in totals:
                if not label or len({line.rates for line in lines}) > 1:
                    raise maybe_a_total(column.name, label)
                self.maybe_totals[column.name] = label  # No ratio depends on the answer.
        return lines

    def _check_total(self, total: Line, summed: list[float], lines: list[Line]) -> None:
        """One that is labelled only "Sales Total" may sum the rows above it, or those below."""
        counts, depth = list(total.counts), len(_summed_over(total))
        finer = [line for line in lines if len(_summed_over(line)) < depth]
        above = [line for line in reversed(finer) if line.number < total.number]
        below = [line for line in finer if line.number > total.number]
        for block in (above, below):
            running = [0.0] * len(counts)
            for line in block:
                running = [a + (b or 0) for a, b in zip(running, line.counts, strict=True)]
                if running[0] >= (counts[0] or 0):
                    break
            if running == counts:
                return
        is_stacked = {total.labels[index] is None for index in self._attributes} == {True, False}
        fix = (
            "If the file holds several tables, audit one at a time, with --protected or --keep."
            if is_stacked
            else "If it is a group and no total, pass --known COLUMN=VALUE."
        )
        raise InputError(
            f"{self._source.name}, data row {total.number:,}, is a total of "
            f"{' and '.join(number_text(count or 0) for count in counts)}, but the rows that "
            f"it covers add up to {' and '.join(map(number_text, summed))}. Add the missing people "
            f"as Unknown, correct the total or leave it out with --drop. {fix}"
        )

    def _refuse_stacked_tables(self) -> None:
        """Under a column that says Sex or Race, each person is counted once in every table."""
        for index, column in enumerate(self._labels):
            names = {line.labels[index] or "" for line in self._lines} - {""}
            are_tables = all(_TABLE_NAMES.search(name.lower()) for name in names)
            if index >= len(self._spec.protected) and len(names) > 1 and are_tables:
                raise InputError(
                    f"{self._source.name} holds the tables {listing(sorted(names))}, which count "
                    f"the same people. Audit one at a time, with --keep "
                    f"{quoted(f'{column.name}={min(names)}')}."
                )
        for index, column in enumerate(self._labels[: len(self._spec.protected)]):
            keys = {value_key(line.labels[index] or "") for line in self._lines}
            if holds_both_sexes(keys) and keys & RACE_VALUES:
                raise InputError(
                    f"{quoted(column.name)} holds both sexes and races, which count the same "
                    f"people. Audit one at a time, with --keep {column.name}=Male --keep "
                    f"{column.name}=Female."
                )

    def _refuse_pivot(self) -> None:
        """A label that is given once, and left blank on the rows below, is not an unknown."""
        order = sorted(self._labels, key=lambda column: self._source.names.index(column.name))
        for column in order[:-1]:
            cells = [line.labels[self._labels.index(column)] for line in self._lines]
            starts = sum(bool(a and not b) for a, b in pairwise(cells))
            is_repeated = any(a and a == b for a, b in pairwise(cells))
            is_used = self._labels.index(column) < self._roles
            if is_used and cells[0] and starts > 1 and not is_repeated and not cells[1]:
                raise InputError(
                    f"{quoted(column.name)} is blank below each label, as in a pivot table or "
                    "merged cells. Repeat the label on every row. Where it is not known, write "
                    "Unknown."
                )

    def _splitting(self, lines: list[Line]) -> list[int]:
        """The places of further labels that tell rows apart, as a department does and no remark."""
        places = list(range(self._roles))
        for index in range(self._roles, len(self._labels)):
            before = [tuple(line.labels[n] for n in places) for line in lines]
            cells = [line.labels[index] for line in lines]
            splits = len(set(zip(before, cells, strict=True))) > len(set(before))
            if splits and len(set(cells)) < len(lines):
                places.append(index)
        return places[self._roles :]

    def _strata(self) -> list[str]:
        """Columns that tell apart the rows of one group, such as a department."""
        names = [
            self._labels[index].name
            for index in self._splitting(self._lines)
            if index not in self._attributes and all(line.labels[index] for line in self._lines)
        ]
        if names:
            self.notes.append(f"The table's strata are {listing(names)}.")
        return names

    def _misprints(self, lines: list[Line]) -> Iterator[str]:
        """A ratio's reference stands in the same table and the same stratum."""
        strata = {*range(self._roles), *self._splitting(self._lines)} - self._attributes
        blocks: dict[object, list[Line]] = defaultdict(list)
        for line in lines:
            blocks[_summed_over(line), *(line.labels[index] for index in strata)].append(line)
        return misprints([column.name for column in self._printed], list(blocks.values()))


def _people(lines: set[Line]) -> float:
    return sum(line.counts[0] or 0 for line in lines)


def _summed_over(line: Line) -> tuple[int, ...]:
    return tuple(index for index, label in enumerate(line.labels) if label is None)


def _key(line: Line, over: tuple[int, ...]) -> tuple[str, ...]:
    return tuple(
        value_key(label or "") for index, label in enumerate(line.labels) if index not in over
    )


def _sums(lines: list[Line], over: tuple[int, ...]) -> dict[tuple[str, ...], list[float]]:
    sums: dict[tuple[str, ...], list[float]] = defaultdict(lambda: [0] * len(lines[0].counts))
    for line in lines:
        for index, count in enumerate(line.counts):
            sums[_key(line, over)][index] += count or 0
    return sums


def _with_blanks_as_totals(lines: list[Line]) -> list[Line]:
    """A blank label means "all" beside a total, in tables that are stacked, or on a bare sum."""
    places = range(len(lines[0].labels)) if lines else range(0)
    filled = [{line for line in lines if line.labels[index]} for index in places]

    def are_stacked(one: set[Line], other: set[Line]) -> bool:
        """Each has a table of its own, with too many people to be the other's unknowns."""
        both = _people(one & other)
        return all(len(a) > 1 and 2 * _people(a) > both for a in (one - other, other - one))

    pairs = combinations(places, 2)
    stacked = {index for a, b in pairs if are_stacked(filled[a], filled[b]) for index in (a, b)}
    whole = [line for line in lines if None not in line.labels]
    everyone = _sums(whole, tuple(places)).get((), []) if whole else []

    def marked(line: Line) -> Line:
        is_sum = not any(line.labels) and [2 * (count or 0) for count in line.counts] == everyone
        blanks = places if is_sum or None in line.labels else stacked
        labels = (
            None if not label and n in blanks else label for n, label in enumerate(line.labels)
        )
        return line._replace(labels=tuple(labels))

    return list(map(marked, lines))
