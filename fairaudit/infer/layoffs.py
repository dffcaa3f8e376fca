"""Layoff lists, in which being selected is the harm."""

import re
import shlex
from pathlib import Path

from msgspec import structs

from fairaudit.errors import Answer, UnsettledError, either
from fairaudit.infer.words import word_list, yes_or_no
from fairaudit.io.source import SAMPLE_ROWS, Source
from fairaudit.people.cells.groups import group_cuts
from fairaudit.people.cells.numbers import NumberReader
from fairaudit.people.cells.spellings import distinct_texts
from fairaudit.people.table import CountTable, State
from fairaudit.spec.model import AGE_EDGE, Spec
from fairaudit.values import MISSING_MARKERS, NO, YES, is_age, name_words, outcome_key, tidy
from fairaudit.wording import quoted

_LAYOFFS = re.compile(
    r"\b(lay ?offs?|laid ?off|rif|redundanc(y|ies)|(reduction in|workforce) (force|reduction)|"
    r"severance|downsizing|owbpa|decisional unit|furloughs?)\b"
)
_GOING, _STAYING = word_list("layoffs.going"), word_list("layoffs.staying")
_EARLIER = word_list("layoffs.earlier")
_AGES = (40.0, 50.0, 55.0, 60.0)
_MOST_VALUES = 5


def is_about_layoffs(source: Source) -> bool:
    """Whether the name of the file, or of any column, says so."""
    names = [Path(source.name).name, *source.names]
    return any(_LAYOFFS.search(" ".join(name_words(name))) for name in names)


def is_earlier_age(name: str) -> bool:
    """Whether an age is that of another day than the layoff's, as `age_at_hire` is."""
    return not _EARLIER.isdisjoint(name_words(name))


def says_selected(text: str) -> bool:
    return "selected" in name_words(text)


def with_layoff_keys(source: Source, spec: Spec) -> Spec:
    """Taken as favorable, selection for a layoff would name the spared group as the harmed one."""
    if spec.preset != "layoff" and not is_about_layoffs(source):
        return spec
    for outcome in filter(None, [*(spec.prediction.each if spec.prediction else []), spec.label]):
        if outcome.favorable or outcome.unfavorable or outcome.has_levels:
            continue
        texts = distinct_texts(source, source.column(outcome.column), source.is_person, SAMPLE_ROWS)
        cells = sorted(set(map(tidy, texts)) - {""})
        if spec.preset != "layoff" and not any(map(says_selected, [outcome.column, *cells])):
            continue
        marks = harms(outcome.column, cells)
        if not (marks and spec.preset == "layoff"):
            is_clear = len(marks) == 1
            fits = is_clear and not (spec.preset or spec.is_side_by_side)
            meanings = {cell: f"{quoted(cell)} is bad" for cell in cells[:_MOST_VALUES]}
            raise UnsettledError(
                f"{source.name} seems to be about layoffs, where being selected is the harm. Name "
                f"the value of {quoted(outcome.column)} that is bad for the person with "
                "--unfavorable VALUE, or under unfavorable in the spec. For a plain list, --preset "
                "layoff does that.",
                *either("--unfavorable", meanings, marks[0] if is_clear and not fits else None),
                *([Answer("It is a layoff list", ("--preset", "layoff"), True)] if fits else []),
            )
        spared = [
            cell for cell in cells if cell not in marks and outcome_key(cell) not in MISSING_MARKERS
        ]
        missing = outcome.missing or (None if spared else "favorable")
        role = "label" if outcome is spec.label else "prediction"
        settled = structs.replace(
            outcome, unfavorable=marks, favorable=spared or None, missing=missing
        )
        spec = structs.replace(spec, **{role: settled})
    return with_age_cuts(source, spec) if spec.preset == "layoff" else spec


def harms(column: str, cells: list[str]) -> list[str]:
    """The cells that plainly say that a person is to go, if the rest plainly say that they stay."""
    keys = {
        cell: yes_or_no(outcome_key(cell))
        for cell in cells
        if outcome_key(cell) not in MISSING_MARKERS
    }
    if len(keys) == 1 and _goes(column) and NO not in keys.values():
        return list(keys)  # A mark, beside blanks.
    if set(keys.values()) <= {YES, NO}:
        harm = {True: YES, False: NO, None: ""}[_goes(column)]
        return [cell for cell, key in keys.items() if key == harm]
    meanings = {cell: _goes(cell) for cell in keys}
    return [] if None in meanings.values() else [cell for cell in keys if meanings[cell]]


def _goes(text: str) -> bool | None:
    """True for "Selected for RIF", False for "Retained" or "Not selected", and else None."""
    words = name_words(text)
    stays, goes = (
        bool(_STAYING & set(words)),
        bool(_GOING & set(words) or _LAYOFFS.search(" ".join(words))),
    )
    return (goes and not stays) != ("not" in words) if stays or goes else None


def with_age_cuts(source: Source, spec: Spec) -> Spec:
    """A layoff of those over 55 can hide among everyone over 40."""
    protected = dict(spec.protected)
    for name, stated in spec.protected.items():
        if stated.counts or not (stated.born or is_age(name)):
            continue
        numbers = NumberReader(source, spec.decimal, spec.unknowns)
        if spec.is_summary or not (
            stated.born or group_cuts(stated) or not numbers.holds_words(source.column(name))
        ):
            continue
        grouped = stated if group_cuts(stated) else structs.replace(stated, bins=[AGE_EDGE])
        cuts = [age for age in _AGES if group_cuts(grouped) != [age]]
        protected[name] = structs.replace(
            grouped, cuts=cuts if stated.cuts is None else stated.cuts
        )
    return structs.replace(spec, protected=protected)


def selection_taken_as_good(table: CountTable, spec: Spec) -> str:
    """A caution, where only the word "selected" says which outcome is favorable.

    It nearly always is, so the run does not stop to ask. A layoff list has to be told apart.
    """
    if spec.rejected and spec.selected and name_words(spec.selected)[-1:] == ["selected"]:
        return f"Being counted in {quoted(spec.selected)} was taken as good for the person."
    outcome = spec.prediction or (None if spec.has_decision else spec.label)
    if not outcome or spec.levels or spec.ranking or outcome.favorable or outcome.unfavorable:
        return ""
    _, states = table.readings[0]
    for cell in sorted(tidy(c) for c, state in states.items() if c and state is State.FAVORABLE):
        if says_selected(outcome.column) or says_selected(cell):
            return (
                f"{quoted(cell)} in {quoted(outcome.column)} was taken as good for the person; "
                f"for a layoff list, pass --unfavorable {shlex.quote(cell)}."
            )
    return ""
