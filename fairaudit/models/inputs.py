"""The columns that a model needs, and reading them from new data as they were in training."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil, floor, log2
from typing import Annotated, Any

import numpy as np
import pyarrow.compute as pc
from msgspec import Meta, Struct, structs

from fairaudit.errors import InputError
from fairaudit.estimate.disclosure import rounded_outward
from fairaudit.io.source import Source
from fairaudit.models.arrays import Bools, Floats, Ints
from fairaudit.models.columns import (
    Feature,
    Values,
    as_numbers,
    feature_sql,
    feature_values,
    is_missing,
    looked_up,
)
from fairaudit.models.dataset import Dataset
from fairaudit.models.features.encoding import Coding, NumberCoding
from fairaudit.models.features.privacy import blurred
from fairaudit.people.cells.ages import AgeRule, add_ages, age_rules
from fairaudit.people.cells.codebook import Codebook
from fairaudit.people.cells.numbers import NumberReader, region
from fairaudit.people.roles import Role, RoleMapping
from fairaudit.people.table import OUTSIDE, UNKNOWN
from fairaudit.spec.model import Spec
from fairaudit.values import Unknowns
from fairaudit.wording import listing

_OFTEN_BLANK = 0.9  # Assumed of a column with blanks, by a model that stored no share of them.
_FEWEST_FOR_A_PERSON = 3  # Nobody has this many inputs and lacks them all.


class Profile(Struct, frozen=True):
    """What a column held in training. The bounds are powers of two, so they are nobody's value."""

    blank_share: Annotated[float, Meta(ge=0, le=1)]
    bounds: tuple[float, float] | None = None  # Of a number.

    @classmethod
    def of(cls, values: Values, is_quantity: bool) -> "Profile":
        blank = is_missing(values)
        share = ceil(100 * blank.mean()) / 100
        if not is_quantity or blank.all():
            return cls(share)
        numbers = np.asarray(values)[~blank]
        return cls(share, (-_power_above(-numbers.min()), _power_above(numbers.max())))


def _power_above(number: float) -> float:
    """The nearest power of two, of the same sign, that is not less than the number."""
    if number > 0:
        return float(2.0 ** min(ceil(log2(number)), 1023))
    return float(-(2.0 ** floor(log2(-number)))) if number else 0.0


class Inputs(Struct, frozen=True):
    """How the training data was read. It is stored with the model."""

    features: list[Feature]
    attributes: list[Codebook]
    score: str | None = None
    decision: Codebook | None = None  # Of an existing model that gives no score.
    blank_is_refusal: bool = False
    decimal: str | None = None
    identifier: str | None = None  # The column that seeds each person's random draws.
    spans: dict[str, tuple[float, float]] = {}  # Each number's least and greatest size, roughly.
    score_unknown: list[str] = []
    profiles: dict[str, Profile] = {}
    ages: list[AgeRule] = []  # For attributes that were worked out from birth dates.

    @property
    def codebooks(self) -> list[Codebook]:
        return [book for book in (*self.attributes, self.decision) if book]

    @property
    def hashed(self) -> list[str]:
        """The features whose levels could be people's names."""
        return [feature.name for feature in self.features if feature.is_hashed]

    @property
    def unknown(self) -> dict[str, list[str]]:
        """The values that count as missing, by column."""
        listed = {feature.name: feature.unknown for feature in self.features}
        listed |= {book.column: book.unknown for book in self.codebooks}
        return listed | ({self.score: self.score_unknown} if self.score else {})

    @property
    def columns(self) -> list[str]:
        coded = [book.column for book in self.codebooks]
        return [*(f.name for f in self.features), *coded, *filter(None, [self.score])]

    def profile(self, name: str, codings: list[Coding]) -> Profile:
        """The column's stored profile. For an older model, what its codings and spans imply."""
        if name in self.profiles:
            return self.profiles[name]
        coding = next((coding for coding in codings if coding.column == name), None)
        if isinstance(coding, NumberCoding):
            had_blanks = coding.flags_missing
        else:
            had_blanks = coding is None or "" in coding.levels
        _, greatest = self.spans.get(name, (0.0, 0.0))
        return Profile(_OFTEN_BLANK if had_blanks else 0.0, (-greatest, greatest))

    def decides_empty_rows(self, codings: list[Coding]) -> bool:
        """Whether a row with every input blank gets a decision, as with few, often blank inputs."""
        names = [*(f.name for f in self.features), *(a.column for a in self.attributes)]
        is_ordinary = len(names) < _FEWEST_FOR_A_PERSON and all(
            self.profile(name, codings).blank_share for name in names
        )
        return is_ordinary or self.blank_is_refusal


# The name under which an existing model's score helps to estimate a person's group.
SCORE_FEATURE = "\0score"
# With only two columns, a row with one filled cell may well be a person with a blank.
_FEWEST_COLUMNS_FOR_A_NOTE = 3


def model_inputs(
    roles: RoleMapping,
    role: Role,
    people: Dataset,
    features: list[Feature],
    identifier: str | None,
) -> Inputs:
    """The inputs of a model that uses every column. `role` is what it learns from or adjusts."""
    spec, score = roles.spec, roles.fields.score
    numbers = [f.name for f in features if f.is_number and f.name != identifier]
    if role == "score":
        numbers.append(SCORE_FEATURE)
    spans = {}
    for name in numbers:
        sizes = np.abs(np.asarray(people.columns[name]))
        if len(sizes := sizes[sizes > 0]):
            sizes = blurred(sizes)
            spans[name] = rounded_outward(float(sizes.min()), float(sizes.max()))
    profiles = {
        name: Profile.of(people.columns[name], name in numbers)
        for name in dict.fromkeys([*(feature.name for feature in features), *numbers])
    }
    for attribute, groups in zip(people.attributes, people.groups.T, strict=True):
        profiles[attribute.name] = Profile.of(np.where(groups < 0, np.nan, 0), is_quantity=False)
    return Inputs(
        features=features,
        attributes=[_without_outsiders(codebook, roles) for codebook in roles.group_codebooks],
        score=spec.score.column if spec.score and role == "score" else None,
        decision=roles.outcome_codebooks["prediction"] if role == "prediction" else None,
        blank_is_refusal=role != "label" and getattr(spec, role).missing == "unfavorable",
        decimal=spec.decimal,
        identifier=identifier,
        spans=spans,
        profiles=profiles,
        ages=age_rules(spec),
        score_unknown=list(roles.fields.numbers.unknowns(score.column).listed) if score else [],
    )


def _without_outsiders(codebook: Codebook, roles: RoleMapping) -> Codebook:
    """Drop the codes of unlisted groups. With several attributes, they read as unknown."""
    codes = {key: code for key, code in codebook.codes.items() if code != OUTSIDE}
    if len(roles.attributes) > 1:
        codes = dict.fromkeys(codebook.codes, UNKNOWN) | codes
    return structs.replace(codebook, codes=codes)


class InputReader:
    """Checks a source against a model's inputs, and gives the SQL that reads them."""

    def __init__(
        self, inputs: Inputs, source: Source, decimal: str | None = None, assume_plain: bool = False
    ) -> None:
        """`assume_plain` skips the pass that studies how numbers are written.

        The caller must then hold every batch to `reads_every_number`.
        """
        self._inputs = inputs
        ages = {rule.name: rule for rule in inputs.ages if rule.name in inputs.columns}
        add_ages(source, (rule for rule in ages.values() if source.has_column(rule.born)))
        if missing := [name for name in inputs.columns if not source.has_column(name)]:
            missing = [ages[name].born if name in ages else name for name in missing]
            raise InputError(
                f"The model needs {listing(missing)}, which {source.name} lacks. "
                f"Columns: {listing(source.names, 40)}."
            )
        unknowns = {name: Unknowns(listed) for name, listed in inputs.unknown.items()}
        self._source = source
        self._numbers = NumberReader(source, decimal or inputs.decimal, unknowns)
        like = {feature.name: feature for feature in inputs.features}
        like |= {inputs.score: Feature(inputs.score, is_number=True)} if inputs.score else {}
        banded = [source.column(book.column) for book in inputs.codebooks if book.cuts]
        self._numbers.tally([column for column in banded if not column.is_number])
        is_footer = self._footer_sql()
        is_person = f"NOT {is_footer}" if is_footer else "true"
        self._assumed: dict[str, str] = {}  # The column that each selected number is read from.
        if assume_plain:
            for index, name in enumerate(inputs.columns):
                if name in like and like[name].is_number and not source.column(name).is_number:
                    self._assumed[f"input{index}"] = source.column(name).sql
        else:
            numbers = {source.column(name): one for name, one in like.items() if one.is_number}
            texts = [column for column in numbers if not column.is_number]
            for column, contents in self._numbers.tally(texts, is_person).items():
                if contents.words and not numbers[column].holds_words:
                    raise self._numbers.refuse_text(column)
        self.selected = {f"input{index}": sql for index, sql in enumerate(self._sql())}
        if is_footer:
            self.selected["is_footer"] = is_footer

    def reads_every_number(self, batch: Any) -> bool:
        """Whether each filled cell gave a number. `batch` also has the source's own columns."""
        for number, cell in self._assumed.items():
            if batch[number].null_count > batch[cell].null_count:
                unread = pc.and_(batch[number].is_null(), batch[cell].is_valid())
                if (np.asarray(unread) & ~footers(batch)).any():
                    return False
        return True

    def _footer_sql(self) -> str | None:
        """SQL that is true on a file's row that is no person: a total, a note or an empty row."""
        source, tests = self._source, list(self._source.margins.values())
        if source.files and len(source.columns) >= _FEWEST_COLUMNS_FOR_A_NOTE:
            first, *others = source.columns
            blanks = [f"{column.sql} IS NULL" for column in others]
            if self._inputs.blank_is_refusal:  # A refused person's row may be nearly empty.
                blanks.append(f"coalesce({first.as_text()}, ':') LIKE '%:%'")
            tests.append(" AND ".join([*blanks, f"try_cast({first.as_text()} AS DOUBLE) IS NULL"]))
        if source.total_rows:
            # On more rows than one for each table, "Total" is an ordinary value.
            [(totals,)] = source.rows(f"SELECT count(*) FROM people WHERE {source.total_rows}")
            if totals <= len(source.tables):
                tests.append(source.total_rows)
        return f"coalesce({' OR '.join(tests)}, false)" if tests else None

    def _sql(self) -> Iterator[str]:
        inputs, column = self._inputs, self._source.column
        for feature in inputs.features:
            yield feature_sql(feature, column(feature.name), self._numbers)
        for coded in inputs.codebooks:
            coded_column = column(coded.column)
            if coded.cuts:
                blank = self._numbers.is_blank(coded_column, protected=not coded.is_outcome)
                yield region(self._numbers.sql(coded_column), blank, coded.cuts)
            else:
                yield coded_column.as_text()
        if inputs.score:
            yield self._numbers.sql(column(inputs.score))


def footers(batch: Any) -> Bools:
    """The rows that are no person, in a batch that holds the columns of `InputReader.selected`."""
    if "is_footer" in batch.schema.names:
        return np.asarray(batch["is_footer"])
    return np.zeros(len(batch), bool)


def read_people(inputs: Inputs, batch: Any) -> Dataset:
    """`batch` is an Arrow table that holds the columns of `InputReader.selected`."""
    rows = len(batch)
    is_footer = footers(batch)
    arrays = (batch[f"input{index}"] for index in range(len(inputs.columns)))
    if is_footer.any():  # Its text is no value of any column.
        arrays = (pc.if_else(is_footer, None, array) for array in arrays)
    columns = {f.name: feature_values(f, next(arrays)) for f in inputs.features}
    groups = np.empty((rows, len(inputs.attributes)), np.int32)
    for index, attribute in enumerate(inputs.attributes):
        groups[:, index] = looked_up(next(arrays), attribute.code)
    nothing = np.full(rows, np.nan)
    score = as_numbers(next(arrays)) if inputs.score else nothing
    if inputs.decision:
        score = decisions_as_scores(looked_up(next(arrays), inputs.decision.code))
    blank = np.full(rows, -1)
    columns[SCORE_FEATURE] = score
    return Dataset(
        [], np.arange(rows), groups, blank, blank, score, nothing, np.ones(rows), columns
    )


def with_role(people: Dataset, role: Role, spec: Spec) -> Dataset:
    """The rows that have this role filled in, with any existing score as a column."""
    if role == "label":
        return people.take(people.label >= 0)
    score = people.score if role == "score" else decisions_as_scores(people.prediction)
    people = replace(people, score=score, columns={**people.columns, SCORE_FEATURE: score})
    keeps_blanks = role == "score" and spec.score and spec.score.blank_is_refusal
    return people if keeps_blanks else people.take(~np.isnan(score))


def decisions_as_scores(states: Ints) -> Floats:
    """1 for favorable, 0 for unfavorable and NaN for no decision."""
    return np.where(states >= 0, states, np.nan)
