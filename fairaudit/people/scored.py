"""The labelled people's scores, one by one. An exact AUC needs their order, which no bins keep."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from fairaudit.estimate.intervals import Proportion
from fairaudit.estimate.scores import roc_auc
from fairaudit.estimate.sums import Array
from fairaudit.io.sql import aliased
from fairaudit.people.groupings import group_key
from fairaudit.people.people import lookup, read_people
from fairaudit.people.table import Part, Scope

if TYPE_CHECKING:
    from fairaudit.people.roles import RoleMapping

_Index = dict[tuple[Part, tuple[int, ...]], list[Array]]


class ScoredRows:
    def __init__(self, roles: "RoleMapping") -> None:
        fields, stated = roles.fields, roles.spec.score
        assert fields.score
        assert fields.label
        assert stated
        truth = lookup(
            [fields.label], {(k,): state for k, state in roles.state_of["label"].items()}
        )
        people = read_people(roles, {"score": fields.score.number}, {"truth": truth}, unit="")
        keys = [*people.groups, *people.slices]
        # A row with no person is one of its own, as each gets another NaN.
        numbers = [
            "score",
            "truth",
            people.weight,
            people.size,
            *(f"{u} >> 12" for u in people.units),
        ]
        selected = {f"c{n}": f"({sql})::DOUBLE" for n, sql in enumerate(numbers) if sql != "1"}
        selected |= {f"k{n}": f"{key}::INTEGER" for n, key in enumerate(keys)}
        known = "truth >= 0 AND isfinite(score)"
        query = f"SELECT {aliased(selected)} FROM {people.relation} WHERE {known}"
        table = fields.source.gathered(query)

        def column(name: str) -> Array:
            return np.asarray(table[name].to_numpy())

        self._score = column("c0") * (1 if stated.higher_is_favorable else -1)
        self._is_good, ones = column("c1") > 0, np.broadcast_to(1.0, len(self._score))
        self._weight, self._size = (column(n) if n in selected else ones for n in ("c2", "c3"))
        self._person = column("c4") if people.units else None
        codes = [column(f"k{n}") for n in range(len(keys))]
        order = np.lexsort(codes)
        changes = np.any([np.diff(code[order]) for code in codes], axis=0)
        self._cells = [
            ([int(code[rows[0]]) for code in codes], rows)
            for rows in np.split(order, np.flatnonzero(changes) + 1)
            if len(rows)
        ]
        self._people = people
        self._indices: dict[tuple[Scope, tuple[int, ...]], _Index] = {}

    def auc(
        self,
        name: str,
        where: tuple[Scope, Part],
        places: tuple[int, ...],
        keys: Iterable[tuple[int, ...]],
    ) -> Proportion:
        """Of the people in a part of the rows who have one of these keys. Raises UndefinedError."""
        index = self._index(where[0], places)
        each = (rows for key in keys for rows in index.get((where[1], key), []))
        rows = np.concatenate([np.zeros(0, int), *each])
        values = (a[rows] for a in (self._score, self._is_good, self._weight, self._size))
        person = None if self._person is None else self._person[rows]
        return roc_auc(name, *values, person=person)  # type: ignore[misc]

    def _index(self, scope: Scope, places: tuple[int, ...]) -> _Index:
        if (scope, places) not in self._indices:
            index = self._indices[scope, places] = defaultdict(list)
            people = self._people
            for codes, rows in self._cells:
                slices = dict(zip(people.slices, codes[len(people.groups) :], strict=True))
                part = people.part(scope, [slices[kind] for kind in scope])
                index[part, group_key(tuple(codes), places)].append(rows)
        return self._indices[scope, places]
