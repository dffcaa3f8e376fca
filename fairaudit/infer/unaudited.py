"""Columns that a run with no spec leaves out, though the user may expect a pass to cover them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from itertools import product
from math import sqrt
from typing import Any, NamedTuple

from msgspec import structs

from fairaudit.audit.assessment import Doubt
from fairaudit.errors import InputError
from fairaudit.infer.doubts import Guessed
from fairaudit.io.source import Source
from fairaudit.io.sql import literal
from fairaudit.people.cells.ages import add_ages, age_rules
from fairaudit.people.cells.codes import OLDEST_AGE
from fairaudit.people.cells.dates import are_dates, day_texts, possible_days
from fairaudit.people.cells.direction import point_biserial
from fairaudit.people.fields import Fields
from fairaudit.people.guess import (
    SAMPLE_ROWS,
    Guesser,
    describes_person,
    is_birth_date,
    is_named_like_decisions,
)
from fairaudit.people.lending import ELDERLY
from fairaudit.people.table import CountTable, State
from fairaudit.spec.model import (
    AGE_EDGE,
    MAX_ATTRIBUTES,
    PredictionSpec,
    ProtectedSpec,
    ScoreSpec,
    Spec,
)
from fairaudit.values import NO, YES, Unknowns, name_key, name_words, outcome_key
from fairaudit.wording import quoted

# One of these words makes a name a model's.
_ALGORITHMS = frozenset(
    "catboost classifier clf gbdt gbm lgb lgbm lightgbm logreg mlp svm xgb xgboost".split()
)
# A name that has only these is a model's too: `risk_score`, but not `test_score` or `model_year`.
_MODEL_WORDS = frozenset(
    "ai algo algorithm baseline bert boost challenger champion forest glm gpt knn llm logistic "
    "logit lr ml model nn output p prob probability rf score scores tool tree vendor".split()
)
_BESIDE_MODEL_WORDS = frozenset(
    "a b class current final flag new old prod random raw result risk v version".split()
)
_ATTRIBUTE_STARTS = frozenset({"had", "has", "is", "owns", "was"})
# These name a fact about the person or the loan, however well it foretells the outcome.
_FEATURE_WORDS = frozenset(
    "account attendance balance bankruptcy car certification certified collateral complaint "
    "contract cosigner debt degree delinquency delinquent dependents diploma dti education "
    "employed employment experience graduate guarantor history home homeowner housing income "
    "insurance insured internship license ltv member membership mortgage overtime paid payment "
    "percent percentage previous prior priors property ratio referral referred remote satisfaction "
    "savings secured share smoker student tenure trained training union utilisation utilization "
    "verified".split()
)
_OUTPUT_WORDS = _MODEL_WORDS | {"estimate", "forecast", "pred", "predicted", "prediction", "risk"}
# Under any other name, it takes this correlation with the outcome. Useful models reach it, and a
# single yes/no feature seldom does. Features that are shares, such as a debt ratio, come closer.
_LIKE_DECISIONS, _LIKE_SCORES = 0.3, 0.5
_SHOWS_DIRECTION = 2.0  # Standard errors of that correlation.
_EVENT_WORDS = frozenset("applied application decided decision".split())
_PRESETS_WITHOUT_AGE = ("eu-pay", "uk-pay", "ll144")  # Each law says which attributes it covers.


class _Candidate(NamedTuple):
    """A column that may hold a model's output."""

    name: str
    value: str | None  # One of a decision's two values. A score has none.
    number: str  # SQL for the score, or for 1 where the row has that value.
    least_correlation: float  # With the outcome. It is 0 where the name alone shows a model.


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
        fields = Fields(source, spec)
        score = _Candidate(
            spec.score.column, None, fields.numbers.sql(source.column(spec.score.column)), 0
        )
        [agreement] = _agreements(fields, table, [score])
        yield Doubt(f"{name} decides", fix, _deciding(spec, table, score, agreement))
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
    if not (are_serial or are_dates(born, texts)):
        return
    fix = f"Pass --born {quoted(born)} and --at with the day of the decisions, {alone}"
    left_out = ""
    if strays := _no_birth_dates(source, born, today):
        listed = spec.unknowns.get(name_key(born), Unknowns()).listed
        spec = structs.replace(spec, unknown={**spec.unknown, born: [*listed, *strays]})
        left_out = ", with each cell that is no birth date taken as unknown"
    # Where the order of day and month is open, either puts nearly everyone in the same band.
    for at, order in product([*_event_dates(source), str(today)], (spec.date_order, "month-first")):
        age = ProtectedSpec(bins=[edge], born=born, at=at)
        other = structs.replace(spec, protected={**spec.protected, "age": age}, date_order=order)
        with suppress(InputError):
            add_ages(source, age_rules(other))
            break
    yield Doubt(f"age is audited too, from {quoted(born)} at {quoted(at)}{left_out}", fix, other)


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
        if are_dates(name, day_texts(source, source.column(name), SAMPLE_ROWS))
    ]


def _about_models(source: Source, spec: Spec, table: CountTable) -> Iterator[Doubt]:
    """Beside true outcomes any column may be a model's; beside decisions, its name must hint."""
    if spec.prediction and is_named_like_decisions(spec.prediction.column):
        return
    taken = {*map(name_key, [*spec.role_columns, *spec.strata, *spec.controls, spec.by or ""])}
    names = [
        name
        for name in source.names
        if name_key(name) not in taken and name_words(name) and not describes_person(name)
        if _is_named_like_model(name)
        or not (spec.prediction or _is_named_like_feature(name))
        or re.fullmatch(r"v\d+", name_words(name)[-1])
    ]
    if not names:
        return
    fields, guesser = Fields(source, spec), Guesser(source)
    outcomes = {outcome_key(str(key)) for key in table.states[table.outcomes[0]]}
    found = list(filter(None, (_candidate(fields, guesser, own, outcomes) for own in names)))
    if spec.prediction:  # A score beside decisions is what they were made from.
        found = [own for own in found if own.value]
    for own, agreement in zip(found, _agreements(fields, table, found), strict=True):
        agrees = agreement.is_sure and abs(agreement.correlation) >= own.least_correlation
        if agrees or not own.least_correlation:
            role, audited = table.outcomes[0], table.columns[table.outcomes[0]].column
            flags = "--prediction and --favorable" if own.value else "--score and --threshold"
            yield Doubt(
                f"{quoted(own.name)} is a model's output, and decides",
                f"Audit it with {flags}, or pass --{role} {quoted(audited)} to audit that alone",
                _deciding(spec, table, own, agreement),
            )


def _is_named_like_model(name: str) -> bool:
    words = {word.rstrip("0123456789") for word in name_words(name)} - {""}
    telling = words - _BESIDE_MODEL_WORDS
    return bool(words & _ALGORITHMS or (telling and telling <= _MODEL_WORDS))


def _is_named_like_feature(name: str) -> bool:
    """True for `has_degree` and `credit_history`, but not for `delinquency_risk`."""
    words = name_words(name)
    is_fact = not _FEATURE_WORDS.isdisjoint(words) and _OUTPUT_WORDS.isdisjoint(words)
    return is_fact or words[0] in _ATTRIBUTE_STARTS


def _candidate(
    fields: Fields, guesser: Guesser, name: str, outcomes: set[str]
) -> _Candidate | None:
    """None unless the column's first values are those of a decision or a score."""
    values, is_named = guesser.values[name], _is_named_like_model(name)
    column, *repeats = fields.source.columns_named(name)
    if not values or repeats or column.fault:
        return None
    if len(values) <= 2 and (values <= {YES, NO} or values <= outcomes):
        value = max(values)
        cells = ", ".join(literal(own) for own in guesser.cells[name] if outcome_key(own) == value)
        is_blank = fields.numbers.is_blank(column)
        number = f"CASE WHEN {column.as_text()} IN ({cells}) THEN 1 WHEN NOT {is_blank} THEN 0 END"
        return _Candidate(name, value, number, 0 if is_named else _LIKE_DECISIONS)
    numbers = []
    for text in values:
        with suppress(ValueError):
            numbers.append(float(text.replace(",", ".").replace("%", "e-2")))
    if 2 * len(numbers) > len(values) and (is_named or all(0 <= n <= 1 for n in numbers)):
        return _Candidate(name, None, fields.numbers.sql(column), 0 if is_named else _LIKE_SCORES)
    return None


class _Agreement(NamedTuple):
    """Between a column and the favorable outcome."""

    correlation: float
    rows: int

    @property
    def is_sure(self) -> bool:
        return abs(self.correlation) * sqrt(self.rows) >= _SHOWS_DIRECTION


def _agreements(fields: Fields, table: CountTable, columns: list[_Candidate]) -> list[_Agreement]:
    """From the first rows, or from all if the file is sorted so that those do not vary."""
    if not columns:
        return []
    outcome, states = fields.prediction or fields.label, table.states[table.outcomes[0]]
    assert outcome
    numbers = ", ".join(f"{own.number} AS x{place}" for place, own in enumerate(columns))
    sums = ", ".join(f"count(x{n}), sum(x{n}), sum(x{n} * x{n})" for n in range(len(columns)))
    for limit in (f"LIMIT {SAMPLE_ROWS}", ""):
        rows = fields.source.rows(
            f"SELECT outcome, {sums} FROM (SELECT {outcome.readable(outcome.key)} AS outcome, "
            f"{numbers} FROM {fields.relation} WHERE aside IS NULL {limit}) GROUP BY outcome"
        )
        found = [
            _agreement(
                [(states.get(row[0], State.BLANK), *row[3 * n + 1 : 3 * n + 4]) for row in rows]
            )
            for n in range(len(columns))
        ]
        if all(found):
            break
    return [own or _Agreement(0, 0) for own in found]


def _agreement(parts: list[tuple[Any, ...]]) -> _Agreement | None:
    """Each part has a state, and the count, sum and sum of squares of the column's numbers."""
    known = [part for part in parts if part[0] >= 0 and part[1]]
    if not known:
        return None
    rows, total, squares = (sum(float(part[place]) for part in known) for place in (1, 2, 3))
    good, good_total = (sum(float(part[place]) for part in known if part[0]) for place in (1, 2))
    correlation = point_biserial(rows, total, squares, good, good_total)
    return None if correlation is None else _Agreement(correlation, round(rows))


def _deciding(spec: Spec, table: CountTable, own: _Candidate, agreement: _Agreement) -> Spec:
    """The spec that audits the column. A score favors as many people as the outcome does."""
    role = table.outcomes[0]
    is_good = agreement.correlation > 0 or not agreement.is_sure
    if own.value:
        if not agreement.is_sure:  # Then its values mean what the outcome's do.
            meanings = {outcome_key(str(key)): state for key, state in table.states[role].items()}
            is_good = bool(meanings.get(own.value, own.value == YES))
        good, bad = ([own.value], None) if is_good else (None, [own.value])
        return structs.replace(spec, prediction=PredictionSpec(own.name, good, bad, "exclude"))
    if spec.score and spec.score.higher_is:
        is_good = spec.score.higher_is_favorable
    favorable, unfavorable = (
        sum(tally.weight for key, tally in table.cells.items() if getattr(key, role) is state)
        for state in (State.FAVORABLE, State.UNFAVORABLE)
    )
    top = (favorable if is_good else unfavorable) / (favorable + unfavorable)
    score = ScoreSpec(
        own.name,
        top=top if 0 < top < 1 else 0.5,
        higher_is="favorable" if is_good else "unfavorable",
        missing="exclude",
    )
    return structs.replace(spec, prediction=None, score=score)
