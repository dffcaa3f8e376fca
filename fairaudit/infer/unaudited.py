"""Columns that a run with no spec leaves out, though the user may expect a pass to cover them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from itertools import product

from msgspec import structs

from fairaudit.audit.assessment import Doubt
from fairaudit.errors import Answer, InputError
from fairaudit.infer.columns import (
    Guesser,
    is_birth_date,
    is_named_like_decisions,
)
from fairaudit.infer.direction import guess_direction
from fairaudit.infer.doubts import Guessed
from fairaudit.infer.layoffs import with_age_cuts
from fairaudit.infer.resolve import read_roles
from fairaudit.infer.words import word_list
from fairaudit.io.source import SAMPLE_ROWS, Source
from fairaudit.people.cells.ages import OLDEST_AGE, add_ages, age_rules
from fairaudit.people.cells.dates import are_dates, day_texts, possible_days
from fairaudit.people.table import CountTable, State
from fairaudit.spec.flags import for_values
from fairaudit.spec.model import (
    AGE_EDGE,
    ELDERLY,
    MAX_ATTRIBUTES,
    PredictionSpec,
    ProtectedSpec,
    ScoreSpec,
    Spec,
)
from fairaudit.values import NO, YES, name_key, name_words, outcome_key, unnumbered_words
from fairaudit.wording import quoted

_ALGORITHMS = word_list("unaudited.algorithms")
_MODEL_WORDS = word_list("unaudited.model_words")
_BESIDE_MODEL_WORDS = word_list("unaudited.beside_model_words")
_EVENT_WORDS = word_list("unaudited.event_words")
_PRESETS_WITHOUT_AGE = ("eu-pay", "uk-pay", "ll144")  # Each law says which attributes it covers.


def unaudited_doubts(
    source: Source, spec: Spec, guessed: Guessed, table: CountTable
) -> Iterator[Doubt]:
    """Audits of a skipped birth date, and of a model's output beside the audited outcome."""
    has_age = any("age" in name_words(name) for name in spec.protected)
    if guessed.attributes and not has_age and spec.preset not in _PRESETS_WITHOUT_AGE:
        for name in filter(is_birth_date, source.names):
            yield from _about_age(source, spec, name)
    if spec.amount or spec.ranking or spec.levels or spec.hiring_columns:
        return
    if spec.score and not spec.has_decision:
        name = quoted(spec.score.column)
        fix = "Give it its cutoff with --threshold or --top, or leave out --score"
        yield Doubt(f"{name} decides", fix, _with_cutoff(source, spec, table))
    elif guessed.outcome and not spec.score:
        yield from _about_models(source, spec, table)


def _about_age(source: Source, spec: Spec, born: str) -> Iterator[Doubt]:
    if len(spec.protected) == MAX_ATTRIBUTES or spec.is_summary:
        return
    edge = ELDERLY if spec.preset == "lending" else AGE_EDGE
    texts, today = day_texts(source, source.column(born), SAMPLE_ROWS), date.today()
    alone = "or name the attributes to audit with --protected"
    if texts and all(re.fullmatch(r"(19|20)\d\d(\.0)?", text) for text in texts):
        year = today.year - edge + 1
        yield Doubt(
            f"age is audited too, with {quoted(born)} split at {year}",
            f"Add it with --protected and --bins {quoted(f'{born}={year}')}, {alone}",
            structs.replace(spec, protected={**spec.protected, born: ProtectedSpec(bins=[year])}),
        )
        return
    are_serial = bool(texts) and all(re.fullmatch(r"\d{4,5}", text) for text in texts)
    if not (are_serial or are_dates(texts)):
        return
    fix = f"Pass --born {quoted(born)} and --at with the day of the decisions, {alone}"
    left_out = ""
    if strays := _no_birth_dates(source, born, today):
        listed = spec.unknowns_of(born).listed
        spec = structs.replace(spec, unknown={**spec.unknown, born: [*listed, *strays]})
        left_out = ", with each cell that is no birth date taken as unknown"
    # Where the order of day and month is open, either puts nearly everyone in the same band.
    for at, order in product([*_event_dates(source), str(today)], (spec.date_order, "month-first")):
        age = ProtectedSpec(bins=[edge], born=born, at=at)
        other = structs.replace(spec, protected={**spec.protected, "age": age}, date_order=order)
        with suppress(InputError):
            add_ages(source, age_rules(other))
            break
    flags = "--born", born, "--at", at, *for_values("--unknown", born, strays)
    yield Doubt(
        f"age is audited too, from {quoted(born)} at {quoted(at)}{left_out}",
        fix,
        with_age_cuts(source, other) if spec.preset == "layoff" else other,
        [Answer(f"Audit age at {quoted(at)}", flags, is_likely=True)],
    )


def _no_birth_dates(source: Source, born: str, today: date) -> list[str]:
    """Texts such as `REDACTED` or 2085-01-01, which need not stop an audit that left age out."""
    earliest = date(today.year - OLDEST_AGE, 1, 1)
    return [
        text
        for text in day_texts(source, source.column(born))
        if not any(earliest <= day <= today for day in possible_days(text, today.year))
    ]


def _event_dates(source: Source) -> list[str]:
    """The columns that say when each decision was made."""
    return [
        name
        for name in source.names
        if (words := set(name_words(name))) and words <= _EVENT_WORDS | {"at", "date", "of", "on"}
        if are_dates(day_texts(source, source.column(name), SAMPLE_ROWS))
    ]


def _about_models(source: Source, spec: Spec, table: CountTable) -> Iterator[Doubt]:
    """An audit of each column of decisions or scores that is named like a model."""
    if spec.prediction and is_named_like_decisions(spec.prediction.column):
        return
    taken = {*map(name_key, [*spec.role_columns, *spec.strata, *spec.controls, spec.by or ""])}
    names = [n for n in source.names if name_key(n) not in taken and _is_named_like_model(n)]
    first_values = Guesser(source).values if names else {}
    role, (audited, states) = table.outcomes[0], table.readings[0]
    # A model's values are taken to mean what the outcome's do.
    meanings = {YES: State.FAVORABLE, NO: State.UNFAVORABLE}
    meanings |= {outcome_key(str(cell)): state for cell, state in states.items()}
    for name in names:
        values, (column, *repeats) = first_values[name], source.columns_named(name)
        if not values or repeats or column.fault:
            continue
        if len(values) <= 2 and values <= meanings.keys():
            flags, value = "--prediction and --favorable", max(values)
            good, bad = ([value], None) if meanings[value] > 0 else (None, [value])
            other = structs.replace(spec, prediction=PredictionSpec(name, good, bad, "exclude"))
        elif not spec.prediction and 2 * sum(map(_is_number, values)) > len(values):
            flags = "--score and --threshold"
            other = _with_cutoff(source, structs.replace(spec, score=ScoreSpec(name)), table)
        else:
            continue  # A score beside decisions is what they were made from.
        yield Doubt(
            f"{quoted(name)} is a model's output, and decides",
            f"Audit it with {flags}, or pass --{role} {quoted(audited.column)} to audit that alone",
            other,
        )


def _is_named_like_model(name: str) -> bool:
    words = set(unnumbered_words(name))
    telling = words - _BESIDE_MODEL_WORDS
    is_version = re.search(r"\bv\d+$", " ".join(name_words(name)))
    return bool(words & _ALGORITHMS or (telling and telling <= _MODEL_WORDS) or is_version)


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"-?[\d.,]+(e-?\d+)?%?", text))


def _with_cutoff(source: Source, spec: Spec, table: CountTable) -> Spec:
    """The spec, with a cutoff at which its score favors as many people as the outcome does."""
    with suppress(InputError):  # The audit meets the same obstacle, and says so.
        roles = read_roles(source, spec)
        guess_direction(roles)
        spec = structs.replace(spec, score=roles.spec.score)
    assert spec.score
    role, is_good = table.outcomes[0], spec.score.higher_is_favorable
    favorable, unfavorable = (
        sum(tally.weight for key, tally in table.cells.items() if getattr(key, role) is state)
        for state in (State.FAVORABLE, State.UNFAVORABLE)
    )
    top = (favorable if is_good else unfavorable) / (favorable + unfavorable)
    score = ScoreSpec(
        spec.score.column,
        top=top if 0 < top < 1 else 0.5,
        higher_is="favorable" if is_good else "unfavorable",
        missing="exclude",
    )
    return structs.replace(spec, score=score)
