"""The sums that a regression on groups and controls needs, and its predictions, in SQL."""

from collections.abc import Mapping, Sequence
from itertools import combinations, groupby
from typing import Any, NamedTuple

import numpy as np

from fairaudit.errors import InputError
from fairaudit.estimate.fits import Coefficients, CrossProducts, Fit
from fairaudit.estimate.sums import Array
from fairaudit.io.keeping import discard, kept
from fairaudit.io.sql import constant, product
from fairaudit.people.aggregates import Aggregates
from fairaudit.people.controls import Control, level_keys
from fairaudit.people.people import People
from fairaudit.people.summing import grouped
from fairaudit.people.table import Part, Scope
from fairaudit.wording import listing

# Of one text control's levels, or of the pairs of levels that two share, within groups. More
# would not fit in flat memory.
MAX_LEVELS = 1_500_000
# No result depends on these. Rows that agree on every text control are summed first, if that
# leaves no more than so many sums.
_MOST_COMBINED_SUMS = 3_000_000
_WORTH_COMBINING = 50_000  # Rows.


class PartSums(NamedTuple):
    """Those of one stratum or period, or of the whole."""

    codes: tuple[Any, ...]  # The part, as the engine has it.
    cells: list[tuple[int, ...]]  # Each one's group in every attribute.
    products: CrossProducts


def control_sums(people: People, value: str, scope: Scope = ()) -> "ControlSums":
    """Those of a value, which are read once."""
    return people.once(
        ("controls", value, scope, *people.controls), lambda: ControlSums(people, value, scope)
    )


class ControlSums:
    """Cross-products in each part of a scope, of the rows that lack no value or number."""

    def __init__(
        self, people: People, value: str, scope: Scope = (), like: "ControlSums | None" = None
    ) -> None:
        """Sums `like` these, on other weights and values, lend their origins and their plan."""
        self.people, self.scope, self._keys = people, scope, [*scope, *people.groups]
        self.numbers = [control for control in people.controls if not control.is_text]
        self.texts = [control for control in people.controls if control.is_text]
        names = [*(control.name for control in self.numbers), value]
        self.origins: list[float] = [*like.origins[:-1], 0.0] if like else people.origins(*names)
        centred = [f"({n} - {constant(o)})" for n, o in zip(names, self.origins, strict=True)]
        self.terms = terms = ["1", *people.shares, *centred]  # SQL for each, the value last.
        self.complete = " AND ".join(f"{name} IS NOT NULL" for name in names)
        self._predicted: str = like._predicted if like else self.complete  # Which rows are.
        products = [[product(people.mass, a, b) for b in terms] for a in terms]
        sums = Aggregates({"people": [people.size], "products": products})
        self._combinations: int = like._combinations if like else 0
        ends = [f"{end}({c.name})" for end in ("min", "max") for c in self.numbers]
        self._rows, every = self._combined([*sums.sums, *ends])
        at, by_level = sums.positions, [0, *sums.positions["products"][0]]

        cells, matrix = self._grouped([], every)
        self.headcount = float(matrix[:, 0].sum())
        self._number_of = {cell: number for number, cell in enumerate(cells)}
        # For each text control, the level of each of its cells. Levels are numbered across all.
        self.levels: list[dict[Any, int]] = []
        self.level_names: list[str] = []  # Their keys. That of a blank is ''.
        self._spellings: dict[int, list[Any]] = {}
        level_rows = [self._levels(c, [every[n] for n in by_level]) for c in self.texts]
        pairs = combinations(range(len(self.texts)), 2)
        shared_rows = [self._shared(pair, every[by_level[1]]) for pair in pairs]
        discard(people.source, self._rows)

        levels, shared = _by_cell(level_rows, 4 + len(terms)), _by_cell(shared_rows, 4)
        self.parts: dict[Part, PartSums] = {}
        for codes, run in groupby(cells, lambda cell: cell[: len(scope)]):
            inside = list(run)
            first = self._number_of[inside[0]]
            ours, arrays = matrix[first : first + len(inside)], []
            for rows in (levels, shared):
                rows = rows[slice(*np.searchsorted(rows[:, 0], [first, first + len(inside)]))]
                arrays += [rows[:, :3].astype(int) - [first, 0, 0], rows[:, 3], rows[:, 4:]]
            lowest, highest = np.hsplit(ours[:, len(sums.sums) :], 2)
            whole = CrossProducts(
                ours[:, 0], ours[:, at["products"]], lowest, highest, *arrays[:-1]
            )
            groups = [cell[len(scope) :] for cell in inside]
            self.parts[people.part(scope, codes)] = PartSums(codes, groups, whole)

    def fit(self, part: Part, column_of: Array, controls: Sequence[Control]) -> Fit:
        """On some of the controls, and the groups' columns as `Fit` takes them."""
        numbers, texts = (
            [number for number, control in enumerate(kind) if control in controls]
            for kind in (self.numbers, self.texts)
        )
        return Fit(self.parts[part].products, column_of, numbers, texts)

    def spelling(self, level: int) -> str:
        """A level's name, as the data writes it."""
        return min(map(str, self._spellings[level])).strip() or "(blank)"

    def blank_columns(self, part: Part) -> Array:
        """A `column_of` to fill in, with no entry in any column."""
        return np.full((len(self.parts[part].cells), 1 + len(self.people.shares)), -1)

    def predictions(
        self, fits: Mapping[Part, tuple[Fit, Sequence[Coefficients]]], people: People | None = None
    ) -> tuple[People, list[str]]:
        """The rows of some fits, and their columns that hold what each set of coefficients gives.

        Every fit has as many sets. `people` have the same columns as those that were summed.
        """
        people, cells, by_term = people or self.people, [], []
        levels: list[list[Any]] = [[] for _ in self.texts]
        for part, (fit, sets) in fits.items():
            codes, groups, sums = self.parts[part]
            cells += [(*codes, *groups[cell]) for cell in np.flatnonzero(fit.is_fitted)]
            by_term.append(np.stack([fit.by_term(one)[fit.is_fitted] for one in sets], axis=1))
            effects = np.column_stack([one.levels for one in sets]).tolist()
            effect_of = dict(zip(fit.levels.tolist(), effects, strict=True))
            for level, text in {(level, text) for _, level, text in sums.level_keys.tolist()}:
                effect = effect_of.get(level, [0.0] * len(sets))
                levels[text] += [((*codes, cell), effect) for cell in self._spellings[level]]
        factors = np.concatenate(by_term)
        join, each = self._joined("of_cell", self._keys, cells, factors.reshape(len(cells), -1))
        width, joins = factors.shape[2], [join]
        terms = [
            [product(b, x) for b, x in zip(each[start:][:width], self.terms, strict=False) if b]
            for start in range(0, len(each), width)
        ]
        for control, rows in zip(self.texts, levels, strict=True):
            keys, effects = zip(*rows, strict=True)
            on = [*self.scope, control.name]
            join, each = self._joined(f"of_{control.name}", on, keys, np.array(effects))
            joins += [join] if any(each) else []
            terms = [[*some, *filter(None, [more])] for some, more in zip(terms, each, strict=True)]
        columns = {
            f"predicted{n}": " + ".join(some) or constant(0.0) for n, some in enumerate(terms)
        }
        return people.selecting(columns, " ".join(joins), self._predicted), list(columns)

    def _joined(
        self, table: str, on: Sequence[str], keys: Sequence[Sequence[Any]], numbers: Array
    ) -> tuple[str, list[str]]:
        """A join that looks up a row of numbers by keys, and SQL for each number. A 0 has none."""
        columns = {
            f"{key}_is": cells for key, cells in zip(on, zip(*keys, strict=True), strict=True)
        }
        each = []
        for number, column in enumerate(numbers.T.tolist()):
            if len(set(column)) > 1:
                columns[f"effect{number}"] = column
                each.append(f"{table}.effect{number}")
            else:
                each.append(constant(column[0]) if column[0] else "")
        same = " AND ".join(f"{key} = {table}.{key}_is" for key in on)
        return f"JOIN {self.people.source.table_of(columns)} AS {table} ON {same}", each

    def _combined(self, sums: list[str]) -> tuple[str, list[str]]:
        """A relation to sum from, and the aggregates to use on it."""
        people, source = self.people, self.people.source
        complete = f"(SELECT * FROM {people.relation} WHERE {self.complete})"
        if not self.texts or people.stored.count < _WORTH_COMBINING or source.is_distributed:
            return complete, sums
        keys = ", ".join([*self._keys, *(control.name for control in self.texts)])
        if not self._combinations:
            query = f"SELECT approx_count_distinct(hash({keys})) FROM {people.relation}"
            [(self._combinations,)] = source.rows(query)
        if (values := self._combinations * len(sums)) > _MOST_COMBINED_SUMS:
            return complete, sums
        named = ", ".join(f"{sql} AS sum{number}" for number, sql in enumerate(sums))
        relation = kept(source, f"SELECT {keys}, {named} FROM {complete} GROUP BY {keys}", values)
        again = (sql[:3] if sql.startswith(("min", "max")) else "sum" for sql in sums)
        return relation, [f"{function}(sum{number})" for number, function in enumerate(again)]

    def _grouped(self, texts: Sequence[Control], sums: list[str]) -> tuple[list[Any], Array]:
        keys = [*self._keys, *(control.name for control in texts)]
        query = grouped(keys, ", ".join(f"({sql})::DOUBLE" for sql in sums), self._rows)
        rows = self.people.source.rows(f"{query} LIMIT {MAX_LEVELS + 1}")
        if len(rows) > MAX_LEVELS:
            raise InputError(
                f"The values of {listing(control.column.name for control in texts)} form over "
                f"{MAX_LEVELS:,} combinations with the groups, the limit. Use a coarser control."
            )
        numbers = np.array([row[len(keys) :] for row in rows], float).reshape(-1, len(sums))
        return [row[: len(keys)] for row in rows], numbers

    def _levels(self, control: Control, sums: list[str]) -> Array:
        """Rows of a cell, a level, the control's number, and the sums."""
        keys, totals = self._grouped([control], sums)
        key_of = level_keys({key[-1] for key in keys}, control.missing)
        names = sorted(set(key_of.values()))
        number_of = {name: len(self.level_names) + n for n, name in enumerate(names)}
        level_of = {cell: number_of[key] for cell, key in key_of.items()}
        for cell, level in level_of.items():
            self._spellings.setdefault(level, []).append(cell)
        numbered = [(self._number_of[k[:-1]], level_of[k[-1]], len(self.levels)) for k in keys]
        self.levels.append(level_of)
        self.level_names += names
        return np.hstack([np.reshape(numbered, (-1, 3)), totals])

    def _shared(self, pair: tuple[int, int], weight: str) -> Array:
        """Rows of a cell, a level of each of two controls, and their weight."""
        keys, weights = self._grouped([self.texts[number] for number in pair], [weight])
        first, second = (self.levels[number] for number in pair)
        numbered = [(self._number_of[key[:-2]], first[key[-2]], second[key[-1]]) for key in keys]
        return np.hstack([np.reshape(numbered, (-1, 3)), weights])


def _by_cell(blocks: Sequence[Array], width: int) -> Array:
    rows = np.vstack([np.empty((0, width)), *blocks])
    return rows[np.argsort(rows[:, 0], kind="stable")]
