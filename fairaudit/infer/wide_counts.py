"""Tables with columns of counts for each group, as schools and agencies publish them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from msgspec import structs

from fairaudit.errors import Answer, InputError
from fairaudit.infer.favorable import BAD, DIRECTION_BLANK, LIKELY_BAD
from fairaudit.infer.races import RACE_VALUES
from fairaudit.infer.sexes import sexes_of
from fairaudit.infer.summary_names import (
    SELECTED,
    counts_everyone,
    is_impact_ratio_name,
    is_rate_name,
)
from fairaudit.infer.totals import TOTAL_LABEL
from fairaudit.io.opening import open_columns
from fairaudit.io.source import Source
from fairaudit.people.cells.numbers import NumberReader
from fairaudit.spec.flags import as_cells
from fairaudit.spec.model import Spec
from fairaudit.values import NO, YES, name_key, name_words, value_key
from fairaudit.wording import CHECK, counted, number_text, quoted

MAX_ROWS = 100_000  # Twenty groups in each of the 5,000 strata that an audit can have.
_EVERYONE = "people counted"
# Of a group's people. Small counts are the suppressed ones, so more is bias.
_MOST_SUPPRESSED = 0.1


def counts_answer(values: Mapping[str, set[str]]) -> Iterator[Answer]:
    """Where names such as `black_all` and `black_selected` are there for two or more groups."""
    names = [
        name
        for name, cells in values.items()
        if cells - {YES, NO} and not any("." in c for c in cells)
    ]
    by_ending: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    for name in names:
        words = name_words(name)
        for word in words:
            if (word in RACE_VALUES or (len(word) > 2 and sexes_of([word]))) and not is_rate_name(
                name
            ):
                by_ending[tuple(w for w in words if w != word)][word] = name
    shared = [ending for ending, groups in by_ending.items() if len(groups) > 1]
    wholes = [ending for ending in shared if counts_everyone(ending)]
    if len(shared) != 2 or len(wholes) != 1:
        return
    everyone, selected = (by_ending[e] for e in sorted(shared, key=lambda e: e not in wholes))
    # A group that no word list has is known by its columns being named alike.
    word = next(iter(everyone.keys() & selected), "")
    if not word:
        return
    (before, _, after), pattern = (
        everyone[word].casefold().partition(word),
        selected[word].casefold(),
    )
    by_key, races, sexes = {name.casefold(): name for name in names}, list[str](), list[str]()
    for key, name in by_key.items():
        group = name[len(before) : len(name) - len(after)]
        partner = by_key.get(pattern.replace(word, group.casefold()))
        if (
            key.startswith(before)
            and key.endswith(after)
            and partner
            and not counts_everyone(name_words(group))
        ):
            flags = ["--counts", f"{group}={as_cells([name, partner])}"]
            (sexes if sexes_of([group]) else races).extend(flags)
    for attribute, flags in (("race", races), ("sex", sexes)):
        if len(flags) > 2:
            meaning = f"Each {attribute} has its own columns of counts"
            lacks = "" if _is_plain(name_words(pattern)) else DIRECTION_BLANK
            yield Answer(meaning, ("--protected", attribute, *flags), not (races and sexes), lacks)


def _is_plain(words: list[str]) -> bool:
    """Whether a name says which way its counts point."""
    return not (BAD | LIKELY_BAD | SELECTED).isdisjoint(words)


def with_count_directions(spec: Spec) -> Spec:
    """Counts are of those who were selected, unless their names or the preset say otherwise."""
    protected = dict(spec.protected)
    for name in spec.counted:
        is_harm = spec.preset == "layoff" or not (BAD | LIKELY_BAD).isdisjoint(_event(spec, name))
        direction = protected[name].higher_is or ("unfavorable" if is_harm else "favorable")
        protected[name] = structs.replace(protected[name], higher_is=direction)
    return structs.replace(spec, protected=protected)


def as_summary(source: Source, spec: Spec, name: str) -> tuple[Source, Spec]:
    """One attribute's counts as a summary table, with a row for each group in each row."""
    stated, numbers = spec.protected[name], NumberReader(source, spec.decimal, spec.unknowns)
    groups = {
        group: list(map(source.column, pair)) for group, pair in (stated.counts or {}).items()
    }
    counts = [column for pair in groups.values() for column in pair]
    numbers.tally(counts)  # It settles how they are written.
    event = " ".join(_event(spec, name)) or "selected"
    ordinary = {n: keys for n, keys in spec.protected.items() if not keys.counts}
    taken = {name_key(n) for n in (*spec.group_columns, name, event)} - set(map(name_key, ordinary))
    source.expose_every_column()
    others = [
        column
        for column in source.columns
        if column.name and not (column.fault or name_key(column.name) in taken)
        if not (is_rate_name(column.name) or is_impact_ratio_name(column.name))
    ]
    selected = [
        *map(numbers.sql, counts),
        *(f"coalesce({source.local_time(c)}, '')" for c in others),
    ]
    most = MAX_ROWS // len(groups)
    rows = source.rows(f"SELECT {', '.join(selected)} FROM people LIMIT {most + 1}")
    if len(rows) > most:
        raise InputError(
            f"{source.name} has over {most:,} rows, the limit for counts of {len(groups)} groups. "
            "Add them up by a wider unit, or audit a part of the file."
        )
    lines, notes = [], list[str]()
    are_totals = [
        any(TOTAL_LABEL.fullmatch(value_key(c)) for c in row[len(counts) :]) for row in rows
    ]
    for index, (group, columns) in enumerate(groups.items()):
        pairs = [(row[2 * index], row[2 * index + 1]) for row in rows]
        parts = [pair for pair, is_total in zip(pairs, are_totals, strict=True) if not is_total]
        notes += _suppression_notes(group, columns[1].name, parts)
        # A total also holds what was suppressed, so the other rows cannot be checked against it.
        adds_up = all(all(map(_is_given, pair)) for pair in parts)
        for row, pair, is_total in zip(rows, pairs, are_totals, strict=True):
            is_used = all(map(_is_given, pair)) and (adds_up or not is_total)
            cells = list(map(number_text, pair)) if is_used else ["", ""]
            lines.append((group, *cells, *row[len(counts) :]))
    if not lines:
        raise InputError(f"{source.name} has no rows.")
    titles = [name, _EVERYONE, event, *(column.name for column in others)]
    long = open_columns(source.name, dict(zip(titles, zip(*lines, strict=True), strict=True)))
    is_harm = stated.higher_is == "unfavorable"
    long.notes = [
        *source.notes,
        f"{'' if is_harm or _is_plain(event.split()) else CHECK}For {name}, being counted as "
        f"{quoted(event)} is {stated.higher_is}, and each of the file's rows is a row for each "
        "group.",
        *notes,
    ]
    return source.cleanup.enter_context(long), structs.replace(
        spec,
        protected={
            name: structs.replace(stated, counts=None, higher_is=None),
            **(ordinary if name == spec.counted[0] else {}),
        },
        applicants=_EVERYONE,
        selected=None if is_harm else event,
        rejected=event if is_harm else None,
        decimal=None,
    )


def _is_given(count: float | None) -> bool:
    """Agencies write a suppressed count as *, <5 or a negative code."""
    return count is not None and count >= 0


def _suppression_notes(group: str, column: str, pairs: list[tuple[float, float]]) -> Iterator[str]:
    known = [(everyone, _is_given(some)) for everyone, some in pairs if _is_given(everyone)]
    lost = sum(everyone for everyone, is_given in known if not is_given)
    if lost > _MOST_SUPPRESSED * sum(everyone for everyone, _ in known):
        raise InputError(
            f"{quoted(column)} is blank or suppressed on rows with "
            f"{counted(lost, 'person', 'people')} of {quoted(group)}, so the rest would misstate "
            "their rate. Use a table of wider units, or write 0 where none were counted."
        )
    if lost:
        yield (
            f"{CHECK}Left out, as {quoted(column)} is blank or suppressed: "
            f"{counted(lost, 'person', 'people')} of {quoted(group)}."
        )


def _event(spec: Spec, name: str) -> list[str]:
    """The words that the columns of the selected share, such as "suspended"."""
    first, *others = (name_words(pair[1]) for pair in (spec.protected[name].counts or {}).values())
    return [word for word in first if all(word in words for words in others)]
