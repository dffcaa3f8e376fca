"""What a column's name says about its numbers: they may be quantities, labels, periods or dates."""

import re
from collections.abc import Collection

from msgspec import structs

from fairaudit.infer.amounts import direction_by_name
from fairaudit.infer.words import word_list
from fairaudit.io.source import Source
from fairaudit.people.cells.dates import are_dates, are_serial_dates, day_texts
from fairaudit.people.cells.periods import TIME_UNITS
from fairaudit.people.controls import holds_dates
from fairaudit.spec.model import Selection, Spec
from fairaudit.values import name_key, name_words

_LABEL_WORDS = word_list("numbers.label_words")
_QUANTITY_WORDS = word_list("numbers.quantity_words")
_NOT_DATES = word_list("numbers.not_dates")
_SUMS_OF_MONEY = word_list("numbers.sums_of_money")
_DATE_WORDS = word_list("numbers.date_words")
BIRTH_WORDS = word_list("numbers.birth_words")
_SAMPLE_ROWS = 1000
_YEAR_OR_DAY = re.compile(r"(?<![\w./-])(\d{4}|\d{6}|\d{8})(?![\w./-])")


def with_categorical(source: Source, spec: Spec) -> Spec:
    """The spec, with each control that is named like a label listed under `categorical`."""
    stated = set(map(name_key, spec.categorical))
    labels = [
        name
        for name in spec.controls
        if name_key(name) not in stated
        if (words := set(name_words(name))) & _LABEL_WORDS and not words & _QUANTITY_WORDS
        if not holds_dates(source, source.column(name))
    ]
    return structs.replace(spec, categorical=[*spec.categorical, *labels])


def with_by_holds(source: Source, spec: Spec) -> Spec:
    """Round 2 follows round 1. Store 2019 is no year, and a year of birth is no period."""
    if not spec.by or spec.by_holds:
        return spec
    words = set(name_words(spec.by))
    if words & BIRTH_WORDS:
        return structs.replace(spec, by_holds="labels")
    if words & TIME_UNITS:
        return structs.replace(spec, by_holds="time")
    if _is_named_like_number(spec.by):
        texts = day_texts(source, source.column(spec.by), _SAMPLE_ROWS)
        if all(map(str.isdecimal, texts)) and not reads_as_dates(spec.by, texts):
            return structs.replace(spec, by_holds="labels")
    return spec


def with_plain_filters(source: Source, spec: Spec) -> Spec:
    """Write 2025 as 2025.0 under `keep` and `drop`, where it would wrongly be read as a year."""

    def plain(name: str, selection: Selection) -> Selection:
        column = source.column(name)
        is_number = column.is_number and not _DATE_WORDS & set(name_words(name))
        if not (_YEAR_OR_DAY.search(str(selection)) and (is_number or _is_named_like_number(name))):
            return selection
        texts = day_texts(source, column, _SAMPLE_ROWS)
        if not (are_serial_dates(texts) or (is_number and are_dates(texts))):
            return selection
        if isinstance(selection, str):
            return _YEAR_OR_DAY.sub(r"\1.0", selection)
        return [_YEAR_OR_DAY.sub(r"\1.0", text) for text in selection]

    keep, drop = (
        {n: plain(n, selection) for n, selection in f.items()} for f in (spec.keep, spec.drop)
    )
    return structs.replace(spec, keep=keep, drop=drop)


def reads_as_dates(column: str, texts: Collection[str]) -> bool:
    """As `are_dates`, except that ids and sums of money are no serial dates."""
    return are_dates(texts) and not (are_serial_dates(texts) and _is_named_like_number(column))


def _is_named_like_number(column: str) -> bool:
    words = set(name_words(column))
    return bool(words & (_NOT_DATES | _SUMS_OF_MONEY) or direction_by_name(column))
