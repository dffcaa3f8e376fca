"""Finds the column that says whose row each is, where one person may have several."""

from collections import Counter
from collections.abc import Iterator
from enum import IntEnum
from itertools import chain
from typing import NamedTuple

from msgspec import structs

from fairaudit.errors import UnsettledError, either
from fairaudit.infer.columns import describes_person
from fairaudit.infer.words import word_list
from fairaudit.io.source import Column, Source
from fairaudit.people.fields import Fields
from fairaudit.people.scan import Scan
from fairaudit.spec.model import Spec
from fairaudit.values import name_key, name_words
from fairaudit.wording import quoted

PERSONS = word_list("persons.persons")
PERSONAL_IDS = word_list("persons.personal_ids")
_OWNED_BY_ONE_PERSON = word_list("persons.owned_by_one_person")
_SHARED_BY_MANY = word_list("persons.shared_by_many")
_JOBS = word_list("persons.jobs")
ID_WORDS = word_list("persons.id_words")
NUMBER_WORDS = word_list("persons.number_words")
_NAMES = word_list("persons.names")

# Up to here a second query checks every id in a moment. Beyond, the scan samples one id in 128
# with all its rows. That is about 400 ids or more, which miss 1% of repeats once in 50 files.
_CHECK_ALL_UP_TO = 50_000
_SAMPLE_ONE_IN = 128
_FEWEST_IDS = 10  # A column with fewer values is a category, unless its name says otherwise.
_MOST_MIXED = 0.25  # People do change their answers, but strangers differ far more often.
_WORTH_ASKING = 0.05  # Fewer repeated rows move a standard error by a few percent at most.


class _Naming(IntEnum):
    """What a column's name says it identifies."""

    PERSON = 0  # candidate_id
    LIKELY_PERSON = 1  # id, candidate, loan_id
    UNCLEAR = 2  # household_id


class _Repeats(NamedTuple):
    ids: int
    surplus: float  # The share of rows whose id stands on an earlier row.
    same_groups: bool  # Whether rows with one id mostly agree on the protected attributes.


def id_probes(fields: Fields, spec: Spec) -> list[str]:
    """Aggregates that let the scan list some ids of each possible person column."""
    return [id_sample(column) for column, _ in _id_columns(fields, spec)]


def application_ids(source: Source, spec: Spec | None) -> list[Column]:
    """The columns that would name an application: its own id, or a person's and a job's."""
    names = [n for n in source.names if source.names.count(n) == 1 and n not in source.merged]
    namings = {name: _naming(name, spec) for name in names}
    for name in names:  # As in "Person : System ID".
        first, last = (name_words(name) or [""])[0], (name_words(name) or [""])[-1]
        if first in PERSONS and last in ID_WORDS and namings[name] is not _Naming.PERSON:
            namings[name] = _Naming.LIKELY_PERSON
    ids = sorted(
        (n for n in names if namings[n] in (_Naming.PERSON, _Naming.LIKELY_PERSON)),
        key=lambda n: namings[n] or 0,
    )
    own = [name for name in ids if "application" in _words(name)]
    plain = _JOBS | ID_WORDS | NUMBER_WORDS | {"code", "name", "title"}
    jobs = [n for n in names if _JOBS & set(_words(n)) and set(_words(n)) <= plain]
    jobs.sort(key=lambda name: ID_WORDS.isdisjoint(_words(name)))
    return list(map(source.column, own[:1] or (ids and [ids[0], *jobs[:1]])))


def may_repeat(scan: Scan, column: Column) -> bool:
    """False where the scan's sample of a large file's ids has none twice."""
    seen = Counter(chain.from_iterable(scan.probed(id_sample(column))))
    return scan.row_count <= _CHECK_ALL_UP_TO or len(seen) < seen.total()


def sampled_sql(scan: Scan, column: Column) -> str:
    """SQL for the rows by which to judge a column of ids."""
    return _is_sampled(column) if scan.row_count > _CHECK_ALL_UP_TO else "true"


def with_person(scan: Scan, spec: Spec) -> Spec:
    """The spec, with a repeating id that plainly is a person's. It asks when in doubt."""
    column = _find_person(scan, spec)
    return structs.replace(spec, person=column.name) if column else spec


def _find_person(scan: Scan, spec: Spec) -> Column | None:
    fields, sampled = scan.fields, scan.row_count > _CHECK_ALL_UP_TO
    for column, naming in _id_columns(fields, spec):
        if not may_repeat(scan, column):
            continue
        repeats = _repeats(scan, column)
        if not repeats.surplus:
            continue
        few_ids = repeats.ids * (_SAMPLE_ONE_IN if sampled else 1) < _FEWEST_IDS
        if naming is not _Naming.PERSON and (few_ids or not repeats.same_groups):
            continue
        if repeats.same_groups and naming is not _Naming.UNCLEAR:
            return column
        if repeats.surplus >= _WORTH_ASKING:
            raise UnsettledError(
                f"Values of {quoted(column.name)} repeat. Rows of one person are not independent, "
                f"so say what they are: --person {quoted(column.name)} if one value is one person, "
                "or --person none if every row is another person. The spec's key is person.",
                *either(
                    "--person",
                    {column.name: "One value is one person", "none": "Every row is another person"},
                ),
            )
    return None


def _id_columns(fields: Fields, spec: Spec) -> list[tuple[Column, _Naming]]:
    """The columns without a role that might identify a person, the likeliest first."""
    if spec.person:
        return []
    source = fields.source
    taken = {name_key(field.column.name) for field in fields.every}
    taken |= {name_key(column.name) for column in (*fields.within, fields.pair) if column}
    keys = Counter(map(name_key, source.names))
    candidates = [
        (source.column(name), naming)
        for name in source.names
        if (naming := _naming(name, spec)) is not None
        and name_key(name) not in taken
        and keys[name_key(name)] == 1
        and name not in source.merged
    ]
    return sorted(candidates, key=lambda pair: pair[1])


def _naming(name: str, spec: Spec | None) -> _Naming | None:
    words = list(_words(name))
    if spec and spec.pair_column and "".join(w for w in words if w not in PERSONS) in _NAMES:
        return _Naming.PERSON  # The same few names stand on many cases.
    is_join_id = spec and spec.join and name_key(spec.join.id) == name_key(name)
    if is_join_id and not set(words) & (PERSONS | _SHARED_BY_MANY):
        return _Naming.LIKELY_PERSON
    if " ".join(words) in PERSONAL_IDS:
        return _Naming.PERSON
    if len(words) == 1:
        return _Naming.LIKELY_PERSON if words[0] in PERSONS | ID_WORDS else None
    if words and words[0] in ID_WORDS:
        words = [*words[1:], words[0]]
    if not words or words[-1] not in ID_WORDS | NUMBER_WORDS | PERSONAL_IDS:
        return None
    noun = words[-2]
    if noun in PERSONS:
        return _Naming.PERSON
    if noun in _OWNED_BY_ONE_PERSON:
        return _Naming.LIKELY_PERSON
    if words[-1] in ID_WORDS and noun not in _SHARED_BY_MANY and not describes_person(noun):
        return _Naming.UNCLEAR
    return None


def _words(name: str) -> Iterator[str]:
    """As `name_words`, and 'CUSTID' gives 'cust' and 'id'."""
    for word in name_words(name):
        noun = word.removesuffix("id")
        if noun != word and noun in PERSONS | _OWNED_BY_ONE_PERSON:
            yield from (noun, "id")
        else:
            yield word


def id_sample(column: Column) -> str:
    return f"array_agg(hash({column.sql})) FILTER (WHERE {_is_sampled(column)})"


def _is_sampled(column: Column) -> str:
    return f"hash({column.sql}) % {_SAMPLE_ONE_IN} = 0"


def _repeats(scan: Scan, column: Column) -> _Repeats:
    """One person's age changes, so it counts as evidence only where there is nothing else."""
    fields = scan.fields
    lasting = [f for f in fields.protected if "age" not in name_words(f.column.name)]
    differs = " OR ".join(f"min({f.key}) <> max({f.key})" for f in lasting or fields.protected)
    [(ids, rows, repeated, mixed)] = fields.source.rows(
        "SELECT count(*), sum(size), count(CASE WHEN size > 1 THEN 1 END), "
        "count(CASE WHEN mixed THEN 1 END) "
        f"FROM (SELECT {fields.person_sql(column)} AS person, count(*) AS size, "
        f"{differs or 'false'} AS mixed FROM {fields.relation} WHERE aside IS NULL "
        f"AND {sampled_sql(scan, column)} GROUP BY person) "
        "WHERE person IS NOT NULL"
    )
    return _Repeats(ids, 1 - ids / rows if ids else 0, mixed <= _MOST_MIXED * repeated)
