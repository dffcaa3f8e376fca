"""Tells a summary table from a table of people, by its columns' names and numbers."""

import re
from collections.abc import Collection
from itertools import pairwise
from typing import Any

from fairaudit.errors import InputError
from fairaudit.infer.favorable import GOOD_DECISIONS
from fairaudit.infer.words import word_list
from fairaudit.io.source import SAMPLE_ROWS, Source
from fairaudit.spec.model import Spec
from fairaudit.values import name_key, name_words
from fairaudit.wording import listing, quoted

_COUNTING = word_list("summary_names.counting")
_APPLICANTS = word_list("summary_names.applicants")
_EVERYONE = word_list("summary_names.everyone")
SELECTED = GOOD_DECISIONS | word_list("summary_names.selected")
_REJECTED = word_list("summary_names.rejected")
_STEPS = word_list("summary_names.steps")
_RATES = word_list("summary_names.rates")
_BOUNDS = word_list("summary_names.bounds")
_MOST_GROUPS = 16  # Two sexes by seven races, unknown and a total.


def is_rate_name(name: str) -> bool:
    """Whether a column holds selection rates, and neither impact ratios nor shares of the pool."""
    words = set(name_words(name))
    return _is_share(name) and not words & {"impact", "ratio", "share", *_APPLICANTS, *_BOUNDS}


def is_impact_ratio_name(name: str) -> bool:
    """Whether a column holds impact ratios, and not the ends of their intervals."""
    return {"impact", "ratio"} <= set(name_words(name)) and _BOUNDS.isdisjoint(name_words(name))


def counts_everyone(words: Collection[str]) -> bool:
    """Whether a name's words, less any group's, are such as "all" or "total enrolled"."""
    return set(words) <= _COUNTING | _APPLICANTS | _EVERYONE


def counts_above_median(name: str) -> bool:
    return {"above", "median"} <= set(name_words(name))


def summary_roles(source: Source) -> dict[str, Any]:
    """The spec's keys for a table that plainly counts applicants and selections, or none."""
    plain = [name for name in source.names if name_words(name) and not _is_share(name)]
    telling = {name: set(name_words(name)) - _COUNTING for name in plain}
    applicants = [name for name in plain if telling[name] and telling[name] <= _APPLICANTS]
    applicants = applicants or [n for n in plain if set(name_words(n)) <= {"count", "n", "total"}]
    selected = [
        name
        for name, words in telling.items()
        if (words & SELECTED and words <= SELECTED | _APPLICANTS | _STEPS)
        or (counts_above_median(name) and "not" not in words)
    ]
    rejected = [name for name, words in telling.items() if _counts_rejections(words)]
    if not applicants and len(selected) == len(rejected) == 1:
        rows = _first_numbers(source, [*selected, *rejected])
        are_counts = any(row[0] > 1 for row in rows)
        return {"selected": selected[0], "rejected": rejected[0]} if are_counts else {}
    if len(applicants) != 1 or not selected:
        return {}
    rows = _first_numbers(source, [*applicants, *selected])
    # Beside a count, a 0 or 1 is a decision; and a person's row may say how often they applied.
    are_counts = any(row[1] > 1 for row in rows)
    if not rows or not (are_counts or _counts_few(source, applicants[0], selected, rows)):
        return {}
    if len(selected) == 1:
        return {"applicants": applicants[0], "selected": selected[0]}
    if not all(a >= b for row in rows for a, b in pairwise(row)):
        raise InputError(
            f"{listing(selected)} could each count those selected. Pass --applicants "
            f"{quoted(applicants[0])} with --selected COLUMN, or with --stages A,B,C for a funnel."
        )
    return {"applicants": applicants[0], "stages": selected}


def refuse_summary_as_people(source: Source, spec: Spec) -> None:
    """Read as a decision or a score, a count or a rate would make one person of each group."""
    if spec.is_summary or not any(map(_might_summarise, spec.outcome_columns)):
        return
    roles = summary_roles(source)
    selected: Collection[str] = roles.get("stages") or [roles.get("selected", "")]
    base = "rejected" if "rejected" in roles else "applicants"
    counts = set(map(name_key, [roles.get(base, ""), *selected]))
    if roles and any(name_key(n) in counts or _is_share(n) for n in spec.outcome_columns):
        steps = f"--stages {quoted(','.join(selected))}" if "stages" in roles else None
        raise InputError(
            f"{source.name} is a summary table: each row counts a group's applicants, and is not "
            f"one person. Pass --{base} {quoted(roles[base])} "
            f"{steps or '--selected ' + quoted(roles['selected'])}."
        )


def _counts_few(
    source: Source, applicants: str, selected: list[str], counts: list[tuple[float, ...]]
) -> bool:
    """Whether a table with at most one hire a row is a summary, as for jobs with one opening.

    There, no two rows have the same labels. Among people some do, unless they have an id.
    """
    if not _APPLICANTS & set(name_words(applicants)) or max(row[0] for row in counts) <= 1:
        return False
    source.expose_every_column()
    others = [c for c in source.columns if c.name not in (applicants, *selected)]
    texts = ", ".join(column.as_text() for column in others if not _is_share(column.name))
    rows = source.rows(f"SELECT {texts or 'NULL'} FROM people LIMIT {SAMPLE_ROWS}")
    has_id = len(rows) > _MOST_GROUPS and any(
        len(set(column)) > len(rows) / 2 for column in zip(*rows, strict=True)
    )
    return len(set(rows)) == len(rows) and not has_id


def _counts_rejections(words: set[str]) -> bool:
    words = words - _APPLICANTS
    if "not" in words:
        return len(words) == 2 and bool(words & SELECTED)
    return len(words) == 1 and words <= _REJECTED


def _is_share(name: str) -> bool:
    return "%" in name or not _RATES.isdisjoint(name_words(name))


def _might_summarise(name: str) -> bool:
    words = set(name_words(name))
    return (
        _is_share(name)
        or bool(words & (SELECTED | _REJECTED | _APPLICANTS))
        or counts_above_median(name)
    )


def _first_numbers(source: Source, names: list[str]) -> list[tuple[float, ...]]:
    """Of the rows that have a number in every one of the columns, if most rows do."""
    texts = ", ".join(source.column(name).as_text() for name in names)
    rows = source.rows(f"SELECT {texts} FROM people LIMIT {SAMPLE_ROWS}")
    counts = [tuple(map(_count, row)) for row in rows if any(row)]
    numeric = [row for row in counts if min(row) >= 0]
    return numeric if 2 * len(numeric) >= len(counts) else []


def _count(cell: str | None) -> float:
    """A whole number, with or without thousands marks; -1 for anything else."""
    try:
        number = float(re.sub(r"[\s,.'](?=\d{3}(?![\deE]))", "", cell or ""))
    except ValueError:
        return -1
    return number if number.is_integer() else -1
