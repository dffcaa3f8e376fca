"""The audits that a file with no clear outcome could be meant for, to offer as answers."""

import shlex
from collections.abc import Iterator
from itertools import pairwise
from statistics import StatisticsError, correlation

from fairaudit.errors import Answer
from fairaudit.infer.amounts import named_amounts
from fairaudit.infer.favorable import DIRECTION_BLANK, ORDER_BLANK, level_readings, likely_favorable
from fairaudit.infer.layoffs import harms, is_about_layoffs, says_selected
from fairaudit.infer.orders import rising_order
from fairaudit.infer.rankings import is_position, list_columns, names_lists, top_end, within
from fairaudit.infer.words import word_list, yes_or_no
from fairaudit.io.source import Source
from fairaudit.people.cells.numbers import is_plain_number
from fairaudit.values import MISSING_MARKERS, NO, YES, name_words, outcome_key, tidy
from fairaudit.wording import listing, quoted

Cells = dict[str, list[str | None]]  # The first rows of each column that has no role.
Values = dict[str, list[str]]  # One spelling of each value in those rows.

_JUDGEMENTS = word_list("candidates.judgements")
_ID_WORDS = word_list("persons.id_words") | word_list("persons.number_words")
_MOST_LEVELS, _MOST_ANSWERS = 7, 8
_SURE_CORRELATION = 4  # In standard errors.


def outcome_answers(source: Source, cells: Cells) -> list[Answer]:
    """One answer is likely if a name speaks for it, and it has no rival."""
    values = {name: _distinct(column) for name, column in cells.items() if not _counts_up(column)}
    for named in (
        _layoffs(source, values),
        _judgements(cells, values),
        _yes_or_no(values),
        _rankings(source, values),
        _amounts(values),
    ):
        if answers := list(named):
            break
    taken = {word for answer in answers for word in answer.flags}
    # Any other yes or no could be the decision, and pay, a rating or an order only its input.
    rivals = [name for name in values if name not in taken and _is_yes_or_no(values[name])]
    if len(answers) == 1 and not answers[0].lacks and (answers[0].is_likely or not rivals):
        return [answers[0]._replace(is_likely=True), *_reversed(answers[0])]
    answers += (answer for answer in _any(values) if answer.flags[1] not in taken)
    answers.sort(key=lambda answer: answer.flags[1] not in rivals)
    return [answer._replace(is_likely=False) for answer in answers[:_MOST_ANSWERS]]


def _reversed(answer: Answer) -> Iterator[Answer]:
    """Some employers give their best people a 1."""
    *flags, order = answer.flags
    if flags[-1] == "--order" and order[0].isdigit():
        other = order.split(",")[::-1]
        yield Answer(f"The same, if {other[-1]} is best", (*flags, ",".join(other)))


def _is_yes_or_no(values: list[str]) -> bool:
    return {yes_or_no(outcome_key(text)) for text in values} == {YES, NO}


def _counts_up(cells: list[str | None]) -> bool:
    """Whether they are ids, under any name."""
    numbers = [int(cell) for cell in cells if cell and cell.isascii() and cell.isdecimal()]
    return len(numbers) == len(cells) > _MOST_LEVELS and all(a < b for a, b in pairwise(numbers))


def _distinct(cells: list[str | None]) -> list[str]:
    shown = {outcome_key(cell): tidy(cell) for cell in cells if cell}
    return [shown[key] for key in sorted(shown) if key not in MISSING_MARKERS]


def _layoffs(source: Source, values: Values) -> Iterator[Answer]:
    for name in filter(says_selected, values if is_about_layoffs(source) else []):
        if harms(name, values[name]):
            flags = "--prediction", name, "--preset", "layoff"
            yield Answer(f"Who is laid off, by {quoted(name)}", flags, is_likely=True)


def _labels(values: Values) -> dict[str, str]:
    """The favorable value of each column of two values whose name points to one."""
    likely = {name: likely_favorable(name, two) for name, two in values.items() if len(two) == 2}
    return {name: good for name, good in likely.items() if good}


def _yes_or_no(values: Values) -> Iterator[Answer]:
    for name, good in _labels(values).items():
        yield Answer(
            f"Who has {quoted(good)} in {quoted(name)}", ("--label", name, "--favorable", good)
        )


def _judgements(cells: Cells, values: Values) -> Iterator[Answer]:
    """Ratings and bands of risk. A lone label beside them shows which end is good."""
    labels = list(_labels(values).items())
    for name, levels in values.items():
        rising, is_worded = rising_order(levels) if len(levels) > 2 else ([], False)
        is_named = len(levels) <= _MOST_LEVELS and not _JUDGEMENTS.isdisjoint(name_words(name))
        if not (rising and (is_named or is_worded)):
            continue
        flags, higher_is_good = ["--prediction", name], None
        if len(labels) == 1:
            [(label, good)] = labels
            flags += ["--label", label, "--label-favorable", good]
            higher_is_good = _goes_with(cells[name], rising, cells[label], good)
        likely = [a.flags for a in level_readings(name, levels, higher_is_good) if a.is_likely]
        lacks = "" if likely else ORDER_BLANK
        yield Answer(
            f"The grades in {quoted(name)}, worst first", (*flags, *sum(likely, ())), lacks=lacks
        )


def _goes_with(
    grades: list[str | None], rising: list[str], labels: list[str | None], good: str
) -> bool | None:
    """Whether high grades go with good labels. None unless that is plain."""
    places = {outcome_key(grade): place for place, grade in enumerate(rising)}
    pairs = [
        (places[outcome_key(grade)], outcome_key(label) == outcome_key(good))
        for grade, label in zip(grades, labels, strict=True)
        if grade and label and outcome_key(grade) in places
    ]
    try:
        z = correlation([x for x, _ in pairs], [y for _, y in pairs]) * len(pairs) ** 0.5
    except StatisticsError:
        return None
    return z > 0 if abs(z) > _SURE_CORRELATION else None


def _rankings(source: Source, values: Values) -> Iterator[Answer]:
    lists = [name for name in values if names_lists(name) and len(values[name]) > _MOST_LEVELS]
    for name in filter(top_end, _numbers(values)):
        if columns := list_columns(source, name) if is_position(name) else lists[:1]:
            flags = "--ranking", name, "--higher-is", top_end(name) or "", *within(columns)
            yield Answer(f"The order by {quoted(name)} in each {listing(columns)}", flags)


def _amounts(values: Values) -> Iterator[Answer]:
    """They can stand side by side, so none has to be chosen."""
    if names := named_amounts(_numbers(values)):
        flags = tuple(word for name in names for word in ("--amount", name))
        yield Answer(f"The amounts in {listing(names)}", flags)


def _any(values: Values) -> Iterator[Answer]:
    """Columns that could be an outcome by their values alone."""
    for name in sorted(values, key=lambda name: len(values[name])):
        levels, flags = values[name], ("--prediction", name)
        if len(levels) == 2:
            lacks = shlex.join(["--favorable", f"<{'|'.join(levels)}>"])
            yield Answer(f"Yes or no, in {quoted(name)}", flags, lacks=lacks)
        elif 2 < len(levels) <= _MOST_LEVELS and rising_order(levels)[0]:
            yield Answer(f"The grades in {quoted(name)}", flags, lacks=ORDER_BLANK)
        elif 2 < len(levels) <= _MOST_LEVELS:
            yield Answer(f"Who is in each class of {quoted(name)}", (*flags, "--classes", "all"))
        elif name in _numbers({name: levels}):
            lacks = DIRECTION_BLANK
            yield Answer(f"The amounts in {quoted(name)}", ("--amount", name), lacks=lacks)


def _numbers(values: Values) -> list[str]:
    """The columns that mostly hold quantities, and are no ids."""
    return [
        name
        for name, texts in values.items()
        if len(texts) > 2 and _ID_WORDS.isdisjoint(name_words(name))
        if 2 * sum(is_plain_number(text.strip("$%").replace(",", "")) for text in texts)
        > len(texts)
    ]
