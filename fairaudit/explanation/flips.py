"""The flip test: does a model's decision change when only the person's group does?"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fairaudit.errors import InputError
from fairaudit.estimate.intervals import wilson
from fairaudit.explanation.context import CannotRunError, ExplainContext, Flipper
from fairaudit.explanation.copies import attribute_columns
from fairaudit.explanation.uncertainty import proportion
from fairaudit.io.source import Source
from fairaudit.models.arrays import Bools, Ints, at_most
from fairaudit.models.columns import describe_features, feature_sql
from fairaudit.models.dataset import Dataset
from fairaudit.models.features.leakage import settles_decision
from fairaudit.people.roles import RoleMapping
from fairaudit.results.audit import Estimate
from fairaudit.results.explanation import Flip, FlipTest
from fairaudit.values import NO, YES, outcome_key
from fairaudit.wording import listing, quoted

_ROWS = 20_000  # Of each group: enough for an interval within 0.7 points either way.
_ASSUMPTIONS = (
    "Only the attribute is changed, not the features that it shapes. A model with no flips may "
    "still lean on proxies."
)


def flip_test(context: ExplainContext) -> FlipTest:
    """Move each pair's people to the other group, and count the decisions that change."""
    if not context.flipper:
        raise CannotRunError("it needs a model. Pass --model DIR, or an estimator in Python")
    decide, reads, _ = context.flipper
    flips = []
    for pair in context.pairs:
        names = context.people.attributes[pair.column].groups
        for group, to in ((pair.group, pair.reference), (pair.reference, pair.group)):
            if reads[pair.column]:
                rows = context.sample("flip test", _ROWS, context.members(pair.column, group))
                before, after = decide(rows, None), decide(rows, (pair.column, to))
                weight = context.people.weight[rows]
                changed = proportion(before != after, context.people.take(rows))
                gained, lost = (
                    float(np.average(m, weights=weight)) for m in (after > before, after < before)
                )
                share = Estimate(changed.value, *wilson(changed))
                flips.append(Flip(pair.attribute, names[group], names[to], share, gained, lost))
    blind_to = [
        a.name for a, read in zip(context.people.attributes, reads, strict=True) if not read
    ]
    return FlipTest(flips, blind_to, _ASSUMPTIONS)


def untried_flips(context: ExplainContext) -> Iterator[tuple[str, str]]:
    """Each attribute for which the test shows nothing, or not enough to pass, and why."""
    assert context.flipper
    _, reads, unflipped = context.flipper
    for index, name in enumerate(attribute.name for attribute in context.people.attributes):
        if unflipped:
            yield name, f"the model decides by {listing(unflipped)}, which can tell the group"
        elif reads[index] and all(pair.column != index for pair in context.pairs):
            yield name, "it has no two groups that are large enough to flip between"


def frame_flipper(model: Any, roles: RoleMapping, people: Dataset, features: list[str]) -> Flipper:
    """Ask a saved model, or any estimator of DataFrames, about the file's own rows."""
    if not hasattr(model, "predict"):
        raise InputError("model must be a folder that mitigate wrote, or have a predict method.")
    source = roles.fields.source
    protected = [source.column(attribute.name) for attribute in people.attributes]
    is_ours = hasattr(model, "decider")
    names = list(model.columns if is_ours else getattr(model, "feature_names_in_", []))
    names = names or [n for n in source.names if n in features or n in (c.name for c in protected)]
    columns = [source.column(name) for name in names]
    # For each attribute, the indices of the model's columns that hold it.
    sources = [
        set(map(source.column, attribute_columns(roles.spec, a.name))) for a in people.attributes
    ]
    held_in = [[i for i, column in enumerate(columns) if column in held] for held in sources]
    reads = list(map(bool, held_in))
    file_rows, table_row = np.unique(people.row, return_inverse=True)
    table = _table(source, roles, names, file_rows)
    meanings = _meanings(roles)
    if is_ours:
        refusal, approval = (outcome_key(str(label)) for label in model.labels or (NO, YES))
        meanings = {refusal: False, approval: True}

    def decide(rows: Ints, change: tuple[int, int] | None) -> Bools:
        part = table.take(table_row[rows])
        if change:
            # Where a group is a range, such as of ages, its members lend their own values.
            members = table_row[people.groups[:, change[0]] == change[1]]
            lenders = np.random.default_rng(0).choice(members, len(rows))
            for index in held_in[change[0]]:
                part = part.set_column(index, names[index], table.column(index).take(lenders))
        return favorable(part)

    def favorable(part: Any) -> Bools:
        try:
            answers = np.ravel(model.predict(part.to_pandas()))
        except InputError:
            raise
        except (ValueError, TypeError, KeyError) as error:
            raise InputError(f"The model could not decide these rows: {error}") from error
        if len(answers) != len(part):
            raise InputError(f"The model gave {len(answers):,} answers for {len(part):,} rows.")
        distinct, code = np.unique(answers.astype(str), return_inverse=True)
        for answer in distinct:
            if outcome_key(answer) not in meanings:
                raise InputError(f"The model predicts {quoted(answer)}, which is no outcome here.")
        return np.asarray(np.array([meanings[outcome_key(answer)] for answer in distinct])[code])

    def can_tell_group(index: int) -> bool:
        """Whether it is a copy of an attribute, or text that is no feature, such as a name."""
        if (name := columns[index].name) not in features:
            return not columns[index].is_number
        return any(settles_decision(people.columns[name], groups) for groups in people.groups.T)

    unflipped = []
    some = table.take(at_most(_ROWS, len(table)))
    shuffled = some.take(np.random.default_rng(0).permutation(len(some)))
    for index, name in enumerate(names):
        if all(index not in held for held in held_in) and can_tell_group(index):
            changed = some.set_column(index, name, shuffled.column(index))
            unflipped += [name] if (favorable(changed) != favorable(some)).any() else []
    return Flipper(decide, reads, unflipped)


def _table(source: Source, roles: RoleMapping, names: list[str], rows: Ints) -> Any:
    """These rows of the file, typed as pandas would: a text file's numbers are numbers."""
    numbers, columns = roles.fields.numbers, [source.column(name) for name in names]
    kinds = describe_features(source, numbers, columns)
    sql = [
        feature_sql(kinds[c], c, numbers) if c.type == "VARCHAR" and source.files else c.sql
        for c in columns
    ]
    typed = [column._replace(sql=text) for column, text in zip(columns, sql, strict=True)]
    return source.take(typed, rows).rename_columns(names)


def _meanings(roles: RoleMapping) -> dict[str, bool]:
    """Whether each value that an estimator may predict is favorable, by the file's outcomes."""
    meanings = {YES: True, NO: False}
    for role in ("prediction", "label"):
        for cell, state in roles.state_of.get(role, {}).items():
            if isinstance(cell, str) and state >= 0:
                meanings[outcome_key(cell)] = bool(state)
    return meanings
