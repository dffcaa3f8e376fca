"""Asks a saved model, or any estimator of DataFrames, about the file's own rows."""

from typing import Any

import numpy as np

from fairaudit.data.roles import RoleMapping
from fairaudit.errors import InputError
from fairaudit.explanation.context import Flipper
from fairaudit.io.source import Source
from fairaudit.models.arrays import Bools, Ints
from fairaudit.models.columns import describe_features, feature_sql
from fairaudit.models.dataset import Dataset
from fairaudit.values import NO, YES, outcome_key
from fairaudit.wording import quoted


def frame_flipper(model: Any, roles: RoleMapping, people: Dataset, features: list[str]) -> Flipper:
    if not hasattr(model, "predict"):
        raise InputError("model must be a folder that mitigate wrote, or have a predict method.")
    source = roles.fields.source
    protected = [source.column(attribute.name) for attribute in people.attributes]
    is_ours = hasattr(model, "decider")
    names = list(model.columns if is_ours else getattr(model, "feature_names_in_", []))
    names = names or [n for n in source.names if n in features or n in (c.name for c in protected)]
    columns = [source.column(name) for name in names]
    reads = [column in columns for column in protected]
    table = _table(source, roles, names) if any(reads) else None
    meanings = {YES: True, NO: False} if is_ours else _meanings(roles)

    def decide(rows: Ints, change: tuple[int, int] | None) -> Bools:
        assert table is not None
        part = table.take(people.row[rows])
        if change:
            # Where a group is a range, such as of ages, its members lend their own values.
            members = people.row[people.groups[:, change[0]] == change[1]]
            place = columns.index(protected[change[0]])
            lent = table.column(place).take(np.random.default_rng(0).choice(members, len(rows)))
            part = part.set_column(place, names[place], lent)
        try:
            answers = np.ravel(model.predict(part.to_pandas()))
        except InputError:
            raise
        except (ValueError, TypeError, KeyError) as error:
            raise InputError(f"The model could not decide these rows: {error}") from error
        distinct, code = np.unique(answers.astype(str), return_inverse=True)
        for answer in distinct:
            if outcome_key(answer) not in meanings:
                raise InputError(f"The model predicts {quoted(answer)}, which is no outcome here.")
        return np.asarray(np.array([meanings[outcome_key(answer)] for answer in distinct])[code])

    return Flipper(decide, reads)


def _table(source: Source, roles: RoleMapping, names: list[str]) -> Any:
    """Typed as pandas would read it: a text file's numbers are numbers."""
    numbers, columns = roles.fields.numbers, [source.column(name) for name in names]
    kinds = describe_features(source, numbers, columns)
    sql = [
        feature_sql(kinds[c], c, numbers) if c.type == "VARCHAR" and source.files else c.sql
        for c in columns
    ]
    fetched = source.fetch(f"SELECT {', '.join(sql)} FROM people", lambda r: r.to_arrow_table())
    return fetched.rename_columns(names)


def _meanings(roles: RoleMapping) -> dict[str, bool]:
    """An estimator answers in the values of the outcome that it was trained on."""
    meanings = {YES: True, NO: False}
    for role in ("prediction", "label"):
        for cell, state in roles.state_of.get(role, {}).items():
            if isinstance(cell, str) and state >= 0:
                meanings[outcome_key(cell)] = bool(state)
    return meanings
