"""Layoff lists, in which being selected is the harm."""

import re
from pathlib import Path

from fairaudit.errors import InputError
from fairaudit.io.source import Source
from fairaudit.spec.model import Spec
from fairaudit.values import name_words
from fairaudit.wording import quoted

_LAYOFFS = re.compile(
    r"\b(lay ?offs?|laid ?off|rif|redundanc(y|ies)|reduction in force|severance|downsizing|owbpa)\b"
)
_ROWS_TO_TELL = 2000


def is_about_layoffs(source: Source) -> bool:
    """Whether the name of the file, or of any column, says so."""
    names = [Path(source.name).name, *source.names]
    return any(_LAYOFFS.search(" ".join(name_words(name))) for name in names)


def says_selected(text: str) -> bool:
    return "selected" in name_words(text)


def refuse_selection_as_good(source: Source, spec: Spec) -> None:
    """Taken as favorable, selection for a layoff would name the spared group as the harmed one."""
    if not is_about_layoffs(source):
        return
    for own in filter(None, [*(spec.prediction.each if spec.prediction else []), spec.label]):
        if own.favorable or own.unfavorable or own.has_levels:
            continue
        cell = source.column(own.column).as_text()
        rows = source.rows(f"SELECT {cell} FROM people LIMIT {_ROWS_TO_TELL}")
        if any(map(says_selected, {own.column, *(text for (text,) in rows if text)})):
            raise InputError(
                f"{source.name} seems to be about layoffs, where being selected is the harm. Name "
                f"the value of {quoted(own.column)} that is bad for the person with --unfavorable "
                "VALUE, or under unfavorable in the spec."
            )
