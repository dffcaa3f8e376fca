"""Summary tables, whose rows count a group's applicants and how many of them were selected."""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations, pairwise
from typing import NamedTuple

from msgspec import structs

from fairaudit.data.cells.filters import row_filters
from fairaudit.data.cells.numbers import NumberReader
from fairaudit.data.guess import describes_person
from fairaudit.data.summary_names import is_impact_ratio_name, is_rate_name
from fairaudit.errors import InputError
from fairaudit.io.opening import open_source
from fairaudit.io.scratch import scratch_file
from fairaudit.io.source import Column, ReadOptions, Source
from fairaudit.io.sql import literal
from fairaudit.results.audit import Rows
from fairaudit.spec.model import PredictionSpec, Spec, StagesSpec
from fairaudit.values import MISSING_MARKERS, gives_no_answer, name_key, tidy, value_key
from fairaudit.wording import CHECK, counted, listing, number_text, percent, quoted

MAX_ROWS = 100_000  # Twenty groups in each of the 5,000 strata that an audit can have.

_TOTAL = re.compile(
    r"(.* )?(sub-?)?totals?:?|totals? (for|of|all) .*|(all|overall|everyone|combined|both)|"
    r"(all|total) (applicants|candidates|categories|departments|genders|groups|jobs|races|sexes)"
)
_TABLE_NAMES = re.compile(r"\b(age|ethnicity|gender|intersection\w*|race|sex)\b")
_FIGURE = re.compile(r"(?=.*\d)(\d*)[.,]?(\d*) ?(%?)")
PEOPLE = "people in the table's row"  # A name that no user's column has.


class Line(NamedTuple):
    """One row of the table."""

    number: int
    labels: tuple[str | None, ...]  # None where the row sums over every value of that column.
    counts: tuple[float | None, ...]  # Applicants, then those selected at each step.
    rate: str  # As printed, if the table has one column of selection rates.
    ratio: str  # Likewise, of impact ratios.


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
        self.notes = list(source.notes)
        self._left_out: Counter[str] = Counter()
        self._rates = [c for c in source.columns if is_rate_name(c.name) and not spec.stages][:2]
        self._ratios = [
            c for c in source.columns if is_impact_ratio_name(c.name) and not spec.stages
        ]
        self._labels += self._other_labels()
        self._lines = self._without_totals(self._read())
        self._refuse_stacked_tables()
        self._refuse_pivot()
        self.notes += [*self._misprinted_rates(), *self._misprinted_ratios()]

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
        path = scratch_file(self._source.cleanup, ".csv")
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, quoting=csv.QUOTE_ALL)
            writer.writerow([PEOPLE, *names, *steps])
            for line in self._lines:
                labels = [line.labels[place] for place in places]
                counts = [int(count or 0) for count in line.counts]
                for passed, (reached, beyond) in enumerate(pairwise([*counts, 0])):
                    decisions = [*["selected"] * passed, *["not selected"] * (len(steps) - passed)]
                    if reached > beyond:
                        writer.writerow([reached - beyond, *labels, *decisions])
        rows = self._source.cleanup.enter_context(open_source(path, ReadOptions([PEOPLE])))
        rows.name = self._source.name
        plain = structs.replace(
            spec,
            applicants=None,
            selected=None,
            rejected=None,
            count=PEOPLE,
            person="none",
            strata=strata,
            keep={},
            drop={},
            decimal=None,
            prediction=None if spec.stages else PredictionSpec(steps[0]),
            stages=StagesSpec(columns=steps) if spec.stages else None,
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
        reasons = "".join(f"WHEN {test} THEN {literal(why)} " for why, test in filters.items())
        selected = [
            f"CASE {reasons}END" if reasons else "NULL",
            self._rates[0].as_text() if len(self._rates) == 1 else "NULL",
            self._ratios[0].as_text() if len(self._ratios) == 1 else "NULL",
            *(source.local_time(column) for column in (*self._labels, *self._counts)),
            *map(numbers.sql, self._counts),
        ]
        found = source.rows(f"SELECT {', '.join(selected)} FROM people LIMIT {MAX_ROWS + 1}")
        if len(found) > MAX_ROWS:
            raise InputError(
                f"{source.name} has over {MAX_ROWS:,} rows, the limit for a summary table. If each "
                "row is a person, name the decision with --prediction."
            )
        lines, width = [], len(self._counts)
        for number, (reason, rate, ratio, *cells) in enumerate(found, 1):
            texts = [tidy(cell or "") for cell in cells[:-width]]
            labels = tuple(map(self._label, self._labels, texts))
            line = Line(number, labels, tuple(cells[-width:]), tidy(rate or ""), tidy(ratio or ""))
            if reason := reason or self._why_unusable(line, texts[-width:]):
                self._left_out[reason] += 1
            elif self._spec.rejected:
                rejected, chosen = (count or 0 for count in line.counts)
                lines.append(line._replace(counts=(rejected + chosen, chosen)))
            else:
                lines.append(line)
        return lines

    def _label(self, column: Column, text: str) -> str | None:
        key = value_key(text)
        is_known = key in map(value_key, self._numbers.unknowns(column).known)
        return None if _TOTAL.fullmatch(key) and not is_known else text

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
            if (count or 0) > (most or 0) and not self._spec.rejected:
                raise InputError(
                    f"{where}: {quoted(later.name)} is {count:,.0f}, which is more than "
                    f"{quoted(earlier.name)}, {most:,.0f}. Are the columns swapped?"
                )
        return None

    def _without_totals(self, lines: list[Line]) -> list[Line]:
        """The finest rows that name a group. Totals are checked against them, and left out."""
        lines = _with_blanks_as_totals(lines)
        named = [line for line in lines if None not in line.labels[: self._roles]]
        if not named:
            raise InputError(
                f"No row of {self._source.name} has counts for a value of each of "
                f"{listing(c.name for c in self._labels[: self._roles])}. If it holds a table for "
                "each, audit one at a time with --protected COLUMN."
            )
        finest = min((_summed_over(line) for line in named), key=len)
        kept = [line for line in named if _summed_over(line) == finest]
        sums: dict[tuple[int, ...], dict[tuple[str, ...], list[float]]] = {}
        for total in lines:
            over = _summed_over(total)
            if over == finest:
                continue
            if not set(over) >= set(finest):
                self._left_out["another table's row"] += 1
                continue
            self._left_out["total row"] += 1
            if over not in sums:
                sums[over] = _sums(kept, over)
            self._check_total(total, sums[over], kept)
        return kept

    def _check_total(
        self, total: Line, sums: dict[tuple[str, ...], list[float]], kept: list[Line]
    ) -> None:
        """One that is labelled only "Sales Total" may sum the rows above it, or those below."""
        counts = list(total.counts)
        if counts == sums.get(_key(total, _summed_over(total))):
            return
        above = [line for line in reversed(kept) if line.number < total.number]
        below = [line for line in kept if line.number > total.number]
        for block in (above, below):
            running = [0.0] * len(counts)
            for line in block:
                running = [a + (b or 0) for a, b in zip(running, line.counts, strict=True)]
                if running[0] >= (counts[0] or 0):
                    break
            if running == counts:
                return
        summed = sums.get(_key(total, _summed_over(total)), [0] * len(counts))
        raise InputError(
            f"{self._source.name}, data row {total.number:,}, is a total of "
            f"{' and '.join(number_text(own or 0) for own in counts)}, but the rows that it covers "
            f"add up to {' and '.join(map(number_text, summed))}. Add the missing people as "
            "Unknown, correct the total or leave it out with --drop. If it is a group and no "
            "total, pass --known COLUMN=VALUE."
        )

    def _refuse_stacked_tables(self) -> None:
        """Under a column that says Sex or Race, each person is counted once in every table."""
        for place, column in enumerate(self._labels):
            names = {line.labels[place] or "" for line in self._lines} - {""}
            are_tables = all(_TABLE_NAMES.search(name.lower()) for name in names)
            if place >= len(self._spec.protected) and len(names) > 1 and are_tables:
                raise InputError(
                    f"{self._source.name} holds the tables {listing(sorted(names))}, which count "
                    f"the same people. Audit one at a time, with --keep "
                    f"{quoted(f'{column.name}={min(names)}')}."
                )
        for place, column in enumerate(self._labels[: len(self._spec.protected)]):
            keys = {value_key(line.labels[place] or "") for line in self._lines}
            if {"male", "female"} <= keys and {"white", "asian"} & keys:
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

    def _strata(self) -> list[str]:
        """Columns that tell apart the rows of one group, such as a department."""
        groups = Counter(line.labels[: self._roles] for line in self._lines)
        found = []
        for place, column in list(enumerate(self._labels))[self._roles :]:
            values = {line.labels[place] for line in self._lines}
            splits = len({(own.labels[: self._roles], own.labels[place]) for own in self._lines})
            is_shared = 1 < len(values) < len(self._lines) and all(values)
            if is_shared and splits > len(groups) and not describes_person(column.name):
                found.append(column.name)
        if found:
            self.notes.append(f"The table's strata are {listing(found)}.")
        return found

    def _misprinted_rates(self) -> Iterator[str]:
        """The counts decide. A printed rate must match them to its last digit."""
        wrong = []
        for line in self._lines:
            if printed := _FIGURE.fullmatch(line.rate):
                rate = _rate(line)
                value = float(f"0{printed[1]}.{printed[2]}0")
                slack = max(10.0 ** -len(printed[2]), 1e-6)  # It may be rounded or cut off.
                scales = [100] if printed[3] else [1, 100]
                if all(abs(value - scale * rate) > slack for scale in scales):
                    wrong.append(f"{line.rate} on data row {line.number:,} is {percent(rate)}")
        if wrong:
            yield _disagreement(self._rates[0], wrong)

    def _misprinted_ratios(self) -> Iterator[str]:
        """A printed ratio may be against the highest rate, or against the group printed as 1."""
        groups = len(self._spec.protected)
        blocks: dict[tuple[str | None, ...], list[Line]] = defaultdict(list)
        for line in self._lines:
            blocks[line.labels[groups:]].append(line)
        wrong = []
        for lines in blocks.values():
            if len(lines) == 1:
                continue  # Its reference is not in the rows that were kept.
            printed = {line: found for line in lines if (found := _printed_ratio(line.ratio))}
            highest = max(map(_rate, lines))
            stated = max((_rate(own) for own in printed if printed[own][0] == 1), default=highest)
            for line, (value, slack) in printed.items():
                ratios = [_rate(line) / reference for reference in (highest, stated) if reference]
                if ratios and all(abs(value - ratio) > slack for ratio in ratios):
                    wrong.append(f"{line.ratio} on data row {line.number:,} is {ratios[-1]:.3f}")
        if wrong:
            yield _disagreement(self._ratios[0], wrong)


def _disagreement(column: Column, wrong: list[str]) -> str:
    return (
        f"{CHECK}{quoted(column.name)} disagrees with the counts on {counted(len(wrong), 'row')}: "
        f"{'; '.join(wrong[:3])}. The audit uses the counts."
    )


def _rate(line: Line) -> float:
    return (line.counts[1] or 0) / (line.counts[0] or 1)


def _printed_ratio(text: str) -> tuple[float, float] | None:
    """Its value and how far off it may be: by its last digit, or by 0.01 from rounded rates."""
    if not (printed := _FIGURE.fullmatch(text)):
        return None
    value = float(f"0{printed[1]}.{printed[2]}0")
    if printed[3]:
        return value / 100, 0.01
    return value, 0.1 if len(printed[2]) == 1 and value != 1 else 0.01


def _summed_over(line: Line) -> tuple[int, ...]:
    return tuple(place for place, label in enumerate(line.labels) if label is None)


def _key(line: Line, over: tuple[int, ...]) -> tuple[str, ...]:
    return tuple(value_key(own or "") for place, own in enumerate(line.labels) if place not in over)


def _sums(lines: list[Line], over: tuple[int, ...]) -> dict[tuple[str, ...], list[float]]:
    sums: dict[tuple[str, ...], list[float]] = defaultdict(lambda: [0] * len(lines[0].counts))
    for line in lines:
        for place, count in enumerate(line.counts):
            sums[_key(line, over)][place] += count or 0
    return sums


def _with_blanks_as_totals(lines: list[Line]) -> list[Line]:
    """A blank label means "all" beside a total, in tables that are stacked, or on a bare sum."""
    places = range(len(lines[0].labels)) if lines else range(0)
    filled = [{n for n, line in enumerate(lines) if line.labels[place]} for place in places]
    stacked = {
        place
        for pair in combinations(places, 2)
        if all(len(filled[own]) > 1 for own in pair) and not filled[pair[0]] & filled[pair[1]]
        for place in pair
    }
    whole = [line for line in lines if None not in line.labels]
    everyone = _sums(whole, tuple(places)).get((), []) if whole else []

    def marked(line: Line) -> Line:
        is_sum = not any(line.labels) and [2 * (own or 0) for own in line.counts] == everyone
        blanks = places if is_sum or None in line.labels else stacked
        labels = (None if not own and n in blanks else own for n, own in enumerate(line.labels))
        return line._replace(labels=tuple(labels))

    return list(map(marked, lines))
