"""Brings the audited rows into memory, read under the same rules as the count table."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from fairaudit.data.codebook import Codebook
from fairaudit.data.codes import find_codes, refuse_codes
from fairaudit.data.fields import Field
from fairaudit.data.numbers import region
from fairaudit.data.outcomes import outcome_cuts, read_outcome
from fairaudit.data.persons import person_sql
from fairaudit.data.roles import RoleMapping
from fairaudit.data.scan import is_empty
from fairaudit.data.table import OUTSIDE, EstimatedAttribute, State
from fairaudit.errors import InputError
from fairaudit.io.source import Column
from fairaudit.models.arrays import Floats, Ints
from fairaudit.models.columns import (
    Categories,
    Feature,
    as_numbers,
    describe_features,
    feature_sql,
    feature_values,
    looked_up,
)
from fairaudit.models.dataset import Dataset
from fairaudit.models.memberships import drawn_groups
from fairaudit.models.selection import column_kinds
from fairaudit.results.audit import Outcome
from fairaudit.spec.model import OutcomeSpec

MAX_VALUES = 50_000_000  # People times columns.
_NUMBERS_SHOWN = 1000


class Sampling(NamedTuple):
    """A seeded share of the rows, picked in SQL so that the rest are never loaded."""

    share: float
    seed: int

    @property
    def sql(self) -> str:
        """Squaring a row's place leaves no period that the file's order could share."""
        mixed = f"((place + {self.seed}) * 48271 % 2147483647)"
        return f"{mixed} * {mixed} % 2147483647 * 16807 % 2147483647 < {self.share * 2147483647}"


EVERYONE = Sampling(1.0, 0)


class Loaded(NamedTuple):
    people: Dataset
    features: dict[str, Feature]


def load_dataset(
    roles: RoleMapping,
    columns: list[Column],
    like: dict[str, Feature] | None = None,
    sample: Sampling = EVERYONE,
) -> Loaded:
    """Everyone with a weight who is inside the listed groups of some attribute.

    `like` gives the kinds of the features, where another file has settled them.
    """
    fields = roles.fields
    _refuse_too_many(round(roles.people * sample.share), len(columns))
    features = describe_features(fields.source, fields.numbers, columns, like)
    selected = {"aside": "aside IS NOT NULL"}
    selected |= {f"key_{f.column.sql}": f.readable(f.key) for f in fields.every}
    selected |= {f.number: f.number for f in (fields.score, fields.count, fields.weight) if f}
    selected |= {c.sql: feature_sql(features[c], c, fields.numbers) for c in columns}
    selected |= {name: f"coalesce({name}, 0)" for own in fields.estimated for name in own.shares}
    if roles.spec.construct:
        selected["construct"] = _construct_sql(roles, roles.spec.construct)
    if roles.person:
        selected["person"] = person_sql(fields, roles.person)
    relation, by_rows = fields.relation, sample.share < 1 and not fields.count
    if by_rows:
        selected["place"] = "place"
        relation = (
            f"(SELECT *, row_number() OVER () - 1 AS place FROM {relation}) WHERE {sample.sql}"
        )
    table: Any = fields.source.fetch(
        f"SELECT {', '.join(f'{sql} AS out_{name}' for name, sql in selected.items())} "
        f"FROM {relation}",
        lambda result: result.to_arrow_table(),
    )

    def codes(field: Field, codebook: Codebook) -> Ints:
        """Rows that are set aside may hold anything, and so get no error here."""
        keys = table[f"out_key_{field.column.sql}"]
        return looked_up(keys, lambda cell: codebook.codes.get(codebook.key(cell), OUTSIDE))

    def states(role: Outcome) -> Ints:
        if role not in roles.outcome_codebooks:
            return np.full(len(table), State.BLANK, np.int32)
        return codes(getattr(fields, role), roles.outcome_codebooks[role])

    def numbers(field: Field | None, otherwise: float) -> Floats:
        return as_numbers(table[f"out_{field.number}"]) if field else np.full(len(table), otherwise)

    groups = np.empty((len(table), len(fields.protected)), np.int32)
    for place, field in enumerate(fields.protected):
        groups[:, place] = codes(field, roles.group_codebooks[place])
    empty = [looked_up(table[f"out_key_{f.column.sql}"], is_empty) for f in fields.every]
    kept = ~np.all(empty, axis=0) & ~table["out_aside"].to_numpy()
    kept &= numbers(fields.weight, 1.0) > 0
    if fields.protected:
        kept &= (groups != OUTSIDE).any(axis=1)
    people = Dataset(
        attributes=roles.attributes,
        row=table["out_place"].to_numpy() if by_rows else np.arange(len(table)),
        groups=groups,
        label=states("label"),
        prediction=states("prediction"),
        score=numbers(fields.score, np.nan),
        construct=_construct(roles, table),
        weight=numbers(fields.weight, 1.0),
        columns={
            features[c].name: feature_values(features[c], table[f"out_{c.sql}"]) for c in columns
        },
    )
    counts = np.where(kept, np.nan_to_num(numbers(fields.count, 1.0)), 0).astype(int)
    if fields.count and sample.share < 1:
        counts = np.random.default_rng(sample.seed).binomial(counts, sample.share)
    by_name = {feature.name: feature for feature in features.values()}
    rows = np.repeat(np.arange(len(table)), counts)
    people = people.take(rows)
    for place, (field, attribute) in enumerate(
        zip(fields.protected, roles.attributes, strict=True)
    ):
        if field.probabilities and isinstance(attribute, EstimatedAttribute):
            each = [as_numbers(table[f"out_{name}"])[rows] for name in field.probabilities.shares]
            people.probabilities[place] = np.column_stack(each)
            people.groups[:, place] = drawn_groups(people.probabilities[place], attribute.layout)
    if roles.person:
        people.person = _person_numbers(table["out_person"].take(rows))
        people.person_column = roles.person.name
    _refuse_coded_features(roles, people)
    return Loaded(people, by_name)


def _person_numbers(ids: Any) -> Ints:
    """A number for each distinct id. A row with no id is a person of its own."""
    codes = ids.combine_chunks().dictionary_encode().indices.fill_null(-1).to_numpy()
    return np.where(codes < 0, len(codes) + np.arange(len(codes)), codes)


def _refuse_coded_features(roles: RoleMapping, people: Dataset) -> None:
    """A model would learn from an income of -1 as from a real one. Identifiers may be anything."""
    fields = roles.fields
    for name, values in people.columns.items():
        if isinstance(values, Categories):
            continue
        numbers, unknowns = _distinct(values), fields.numbers.unknowns(fields.source.column(name))
        if (
            find_codes(name, numbers, unknowns)
            and name in column_kinds(people, roles.spec).features
        ):
            refuse_codes(name, numbers, unknowns)


def _distinct(numbers: Floats) -> list[float]:
    """Of very many, only enough to show their spread, with all of those at either end."""
    distinct = np.unique(numbers[~np.isnan(numbers)])
    step = max(len(distinct) // _NUMBERS_SHOWN, 1)
    parts = distinct[:_NUMBERS_SHOWN], distinct[::step], distinct[-_NUMBERS_SHOWN:]
    return list(map(float, np.concatenate(parts)))


def _refuse_too_many(people: int, columns: int) -> None:
    if people * (columns + 10) > MAX_VALUES:
        most = MAX_VALUES // (columns + 10)
        raise InputError(
            f"{people:,} people with {columns} features do not fit in memory; the limit "
            f"is {most:,}. Use a random sample, or name fewer features with features.include."
        )


def _construct_sql(roles: RoleMapping, construct: OutcomeSpec) -> str:
    """With no favorable value named it is a quantity, of which more is favorable."""
    numbers = roles.fields.numbers
    column = roles.fields.source.column(construct.column)
    cuts = outcome_cuts(construct)
    if (construct.favorable or construct.unfavorable) and not cuts:
        return column.as_text()
    if numbers.holds_words(column):
        raise numbers.refuse_text(column, " To match text, list values in construct.favorable.")
    number = numbers.sql(column)
    return region(number, numbers.is_blank(column), cuts) if cuts else number


def _construct(roles: RoleMapping, table: Any) -> Floats:
    if not (construct := roles.spec.construct):
        return np.full(len(table), np.nan)
    unknowns = roles.fields.numbers.unknowns(roles.fields.source.column(construct.column))
    keys = table["out_construct"]
    if not (construct.favorable or construct.unfavorable):
        refuse_codes(construct.column, _distinct(as_numbers(keys)), unknowns)
        return as_numbers(keys)
    codebook, _ = read_outcome("construct", construct, Counter(keys.unique().to_pylist()), unknowns)
    state = looked_up(keys, codebook.code)
    return np.where(state >= 0, state, np.nan)
