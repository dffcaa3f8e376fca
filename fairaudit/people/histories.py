"""Reduces a history, which has a row for each event, to a row for each application."""

from collections.abc import Iterator, Mapping

from fairaudit.errors import InputError
from fairaudit.io.keeping import grouped
from fairaudit.io.source import FILE_NUMBER, Column, Source
from fairaudit.io.sql import aliased, literal
from fairaudit.people.cells.numbers import NumberReader
from fairaudit.people.cells.spellings import Spellings
from fairaudit.people.fields import ENDING
from fairaudit.people.stages import listed_for, stage_places
from fairaudit.spec.conditions import as_literals
from fairaudit.spec.model import Spec, StagesSpec
from fairaudit.values import (
    BLANK_MARKERS,
    MISSING_MARKERS,
    NO_ANSWER,
    is_age,
    name_key,
    outcome_key,
)
from fairaudit.wording import CHECK, counted, listing, quoted

MAX_STATUSES = 1000
_MOST_ODD = 0.05  # Of the applications. More means that the ids do not name one application.
# A withdrawal is often closed as a rejection too, and either ends a wait.
_PENDING, _REJECTED, _WITHDREW = 1, 2, 3
_FIRST_LETTER = ord("0")


def statuses(source: Source, column: Column) -> dict[str | None, int]:
    """How many events have each text."""
    rows = source.rows(
        f"SELECT {column.as_text()}, count(*) FROM people WHERE {source.is_record} "
        f"GROUP BY {column.sql} LIMIT {MAX_STATUSES + 1}"
    )
    if len(rows) > MAX_STATUSES:
        raise InputError(
            f"{quoted(column.name)} has over {MAX_STATUSES:,} values, the limit for a history's "
            "statuses. Name another column."
        )
    return dict(rows)


class History:
    """Each column of an application comes from its earliest event that has a value.

    The status is the furthest stage, and a column that says how it ended comes from its last event.
    """

    def __init__(
        self, source: Source, spec: Spec, seen: Mapping[str, Mapping[str | None, int]]
    ) -> None:
        """`seen` has the `statuses` of the column of stages, and of each column of dispositions."""
        assert spec.stages
        assert spec.stages.column
        source.expose_every_column()
        self._source, self._spec, self._stages, self._seen = source, spec, spec.stages, seen
        self._numbers = NumberReader(source, spec.decimal, spec.unknowns)
        self._status = source.column(spec.stages.column)
        self._spellings = Spellings(self._status.name, seen[spec.stages.column], outcome_key)
        self._events = sum(seen[spec.stages.column].values())
        places = stage_places(spec.stages, self._spellings)
        self._places = {c: places[k] for c, k in self._spellings.key_of.items() if k in places}
        self._endings = _endings(spec.stages, self._status.name, self._spellings)
        drop = {name_key(name): as_literals(values) for name, values in spec.drop.items()}
        dropped = set(map(self._spellings.key, drop.get(name_key(self._status.name), [])))
        self._dropped = {c: 1 for c, key in self._spellings.key_of.items() if key in dropped}
        self._refuse_unread()

    def applications(self) -> Source:
        """With the same columns, and the status that ended each application as `ENDING`."""
        source, last = self._source, len(self._stages.order)
        ids = [source.column(name) for name in self._stages.application_columns]
        keys = {
            f"id{n}": f"if({self._numbers.is_blank(c)}, '', lower(trim({c.as_text()})))"
            for n, c in enumerate(ids)
        }
        status = self._status.as_text()
        keys["stage"] = _by_text(status, self._places, "NULL")
        keys["finality"] = _by_text(status, self._endings, "0")
        ranks = {}
        for name in self._spec.disposition_columns:
            column, spellings = source.column(name), Spellings(name, self._seen[name], outcome_key)
            ranks[column] = _by_text(column.as_text(), _endings(self._stages, name, spellings), "0")
        is_named = " OR ".join(f"id{n} <> ''" for n in range(len(ids)))
        rows = (
            f"(SELECT * FROM (SELECT *, {aliased(keys)} FROM people WHERE {source.is_record}) "
            f"WHERE {is_named})"
        )
        when = f"coalesce(stage, {last})"
        selected = {c.sql: _picked("min", c, when) for c in source.columns if not c.fault}
        selected |= {column.sql: f"min({column.sql})" for column in ids}
        for column, rank in ranks.items():
            later = f"2 * {when} + if({rank} = {_PENDING}, 0, 1)"
            latest = f"if({rank} = {_WITHDREW}, {2 * last + 2}, {later})"
            selected[column.sql] = _picked("max", column, latest)
        selected |= self._progress(status)
        if any(column.file_sql == FILE_NUMBER for column in source.columns):
            selected[FILE_NUMBER] = f"min({FILE_NUMBER})"
        result = grouped(source, rows, ", ".join(list(keys)[: len(ids)]), selected, self._events)
        index = result.columns.index(self._status)
        result.columns[index] = self._status._replace(type="VARCHAR")
        result.notes = [*result.notes, *self._notes(result)]
        return result

    def _progress(self, status: str) -> dict[str, str]:
        """Aggregates for how far an application got, how it ended, and how plausible it is."""
        stages = " ".join(
            f"WHEN {n} THEN {literal(name)}" for n, name in enumerate(self._stages.order)
        )
        furthest = f"CASE coalesce(max(stage), 0) {stages} END"
        if self._dropped:  # The filter then finds it, and leaves the whole application out.
            is_dropped = f"{_by_text(status, self._dropped, '0')} = 1"
            furthest = f"coalesce(min(CASE WHEN {is_dropped} THEN {status} END), {furthest})"
        lasting = [name for name in self._spec.group_columns if not is_age(name)]
        columns = map(self._source.column, filter(self._source.has_column, lasting))
        differs = " OR ".join(map(_differs, columns)) or "false"
        return {
            self._status.sql: furthest,
            ENDING: _picked("max", self._status, "finality", "finality > 0"),
            "events": "count(*)",
            "has_skipped": "bit_count(bit_or(1 << coalesce(stage, 0)) | 1) <= max(stage)",
            "is_restarted": "count(CASE WHEN stage = 0 AND finality = 0 THEN 1 END) > 1",
            "is_mixed": f"coalesce({differs}, false)",
        }

    def _notes(self, result: Source) -> Iterator[str]:
        ids, last = listing(self._stages.application_columns), literal(self._stages.order[-1])
        [(applications, events, restarted, mixed, skipped, unended)] = result.rows(
            "SELECT count(*), sum(events), count_if(is_restarted), count_if(is_mixed), "
            f"count_if(has_skipped), count_if({ENDING} IS NULL AND {self._status.sql} <> {last}) "
            "FROM people"
        )
        if unnamed := self._events - (events or 0):
            if unnamed > _MOST_ODD * self._events:
                raise InputError(
                    f"{counted(unnamed, 'event')} have no {ids}, so their applications are not "
                    "known. Give each row its id."
                )
            yield f"{CHECK}Left out for having no {ids}: {counted(unnamed, 'event')}."
        if mixed > _MOST_ODD * applications:
            raise InputError(
                f"Events with the same {ids} are often of different groups, so those ids do not "
                "name one application. List all the ids that do under stages.history."
            )
        yield f"By {ids}, {counted(events, 'event')} make {counted(applications, 'application')}."
        if restarted > _MOST_ODD * applications and not self._stages.application_columns[1:]:
            yield (
                f"{CHECK}{counted(restarted, 'application')} start more than once, and each counts "
                "once, at its furthest stage. If people apply for several jobs, add the job's id."
            )
        if skipped:
            yield (
                f"{CHECK}Counted as passing a stage that they skipped: "
                f"{counted(skipped, 'application')}."
            )
        if unended and _REJECTED in self._endings.values():
            yield (
                "Counted as stopped, though no status ends them: "
                f"{counted(unended, 'application')}."
            )
        if self._stages.rejected:
            yield (
                f"Read as rejections in {quoted(self._status.name)}: "
                f"{listing(self._stages.rejected)}."
            )

    def _refuse_unread(self) -> None:
        read, order = {*self._places, *self._endings, *self._dropped}, self._stages.order
        missing = BLANK_MARKERS | self._numbers.unknowns(self._status).keys
        unread = {k for c, k in self._spellings.key_of.items() if c not in read} - missing
        if texts := sorted(map(self._spellings.shown.__getitem__, unread)):
            raise InputError(
                f"{quoted(self._status.name)} holds {listing(texts)}, which the stages "
                f"{listing(order)} do not place. Add each to stages.order, or list it under "
                "stages.rejected or stages.withdrawn if it ends an application. If it changes "
                f"nothing, merge it with the first stage: {{{order[0]}: [{texts[0]}]}}."
            )
        events = self._seen[self._stages.column or ""]
        first, last = (
            sum(events[cell] for cell, place in self._places.items() if place == end)
            for end in (0, len(order) - 1)
        )
        if 0 < first < last and not self._stages.favorable:
            raise InputError(
                f"More events are {quoted(order[-1])} than {quoted(order[0])}, so the order seems "
                "backwards. Turn it around, or confirm the last with --favorable "
                f"{quoted(order[-1])}."
            )


def _endings(stages: StagesSpec, name: str, spellings: Spellings) -> dict[str | None, int]:
    """How final each text of a column is, where it ends an application or holds it up."""
    ranks = dict.fromkeys(listed_for(name, stages.pending), _PENDING)
    ranks |= dict.fromkeys(map(outcome_key, stages.rejected), _REJECTED)
    ranks |= dict.fromkeys(listed_for(name, stages.withdrawn or {}), _WITHDREW)
    return {cell: ranks[key] for cell, key in spellings.key_of.items() if key in ranks}


def _by_text(text: str, numbers: Mapping[str | None, int], otherwise: str) -> str:
    cases = " ".join(f"WHEN {literal(cell)} THEN {n}" for cell, n in numbers.items() if cell)
    return f"CASE {text} {cases} ELSE {otherwise} END" if cases else f"CAST({otherwise} AS INT)"


def _picked(end: str, column: Column, rank: str, among: str = "true") -> str:
    """An aggregate for the filled cell of the lowest or highest rank. Its value breaks a tie."""
    if column.type == "VARCHAR":  # A letter for the rank sorts far sooner than a struct.
        ranked = f"chr({_FIRST_LETTER} + {rank}) || {column.sql}"
        return (
            f"substr({end}(CASE WHEN {column.sql} NOT IN ('', ' ') AND {among} THEN {ranked} END), "
            "2)"
        )
    ranked = f"{{'place': {rank}, 'cell': {column.sql}}}"
    return f"({end}(CASE WHEN {column.sql} IS NOT NULL AND {among} THEN {ranked} END)).cell"


def _differs(column: Column) -> str:
    """An aggregate for whether some events give two answers."""
    ends = [f"lower(trim({end}({column.as_text()})))" for end in ("min", "max")]
    markers = ", ".join(map(literal, sorted(MISSING_MARKERS)))
    are_answers = (
        f"{end} NOT IN ({markers}) AND NOT regexp_matches({end}, {literal(NO_ANSWER)})"
        for end in ends
    )
    return f"CASE WHEN {' <> '.join(ends)} THEN {' AND '.join(are_answers)} END"
