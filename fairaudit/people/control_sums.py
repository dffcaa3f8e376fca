"""The sums that a regression on groups and controls needs, computed by the engine."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import combinations, combinations_with_replacement
from math import inf
from operator import add
from typing import Any, NamedTuple

from fairaudit.errors import InputError
from fairaudit.estimate.regression import Coefficients, CrossProducts
from fairaudit.estimate.vectors import Vector, dot
from fairaudit.io.keeping import discard, kept
from fairaudit.io.sql import literal
from fairaudit.people.controls import Control, level_keys
from fairaudit.people.people_rows import Cell, PeopleRows, product, total
from fairaudit.wording import listing

# Of one text control's levels, or of the pairs of levels that two share, within groups. More
# would not fit in flat memory.
MAX_LEVELS = 1_500_000
# No result depends on these. Rows that agree on every text control are summed first, if that
# leaves no more than so many sums.
_MOST_COMBINED_SUMS = 3_000_000
_WORTH_COMBINING = 50_000  # Rows.


class _CellSums(NamedTuple):
    people: float
    products: Vector  # Of 1, the numeric controls and the outcome: each with itself and the later.
    lowest: Vector  # Of each numeric control.
    highest: Vector


class ControlSums:
    """Cross-products by cell, of the rows that have the outcome and every numeric control."""

    def __init__(
        self, rows: PeopleRows, controls: Sequence[Control], outcome: str, distinct: int = 0
    ) -> None:
        """`distinct` is about how many combinations groups and texts form, if that is known."""
        self.rows, self.distinct = rows, distinct
        self.numbers = [control for control in controls if not control.is_text]
        self.texts = [control for control in controls if control.is_text]
        names = [*(control.name for control in self.numbers), outcome]
        origins = dict(zip(names, rows.origins(*names), strict=True))
        self.origins = list(origins.values())
        # SQL for each numeric control and, last, for the outcome.
        self.centred = [f"({name} - {_number(origin)})" for name, origin in origins.items()]
        self.complete = " AND ".join(f"{name} IS NOT NULL" for name in names)
        pairs = combinations_with_replacement(["1", *self.centred], 2)
        terms = [rows.size, *(product(rows.mass, *pair) for pair in pairs)]
        sums = [*map(total, terms)]
        sums += [f"{end}({c.name})" for end in ("min", "max") for c in self.numbers]
        self._relation, sums = self._combined(sums)

        products, count = len(terms), len(self.numbers)
        self.cells = {
            cell: _CellSums(own[0], own[1:products], own[products:][:count], own[products:][count:])
            for cell, own in self._grouped([], sums)
        }
        # By a cell and a level's text: people, weight, and the weighted sum of each column.
        self.by_level = {c: list(self._grouped([c], sums[: len(names) + 2])) for c in self.texts}
        self.shared = {
            pair: [(key, weight) for key, [weight] in self._grouped(pair, sums[1:2])]
            for pair in combinations(self.texts, 2)
        }
        discard(rows.source, self._relation)
        self.keys = {
            control: level_keys({key[-1] for key, _ in found})
            for control, found in self.by_level.items()
        }

    def _combined(self, sums: list[str]) -> tuple[str, list[str]]:
        """A relation to sum from, and the aggregates to use on it."""
        rows = self.rows
        complete = f"(SELECT * FROM {rows.relation} WHERE {self.complete})"
        if not self.texts or rows.count < _WORTH_COMBINING or rows.source.is_distributed:
            return complete, sums
        keys = ", ".join([*rows.groups, *(control.name for control in self.texts)])
        if not self.distinct:
            [(self.distinct,)] = rows.source.rows(
                f"SELECT approx_count_distinct(hash({keys})) FROM {rows.relation}"
            )
        values = self.distinct * len(sums)
        if values > _MOST_COMBINED_SUMS:
            return complete, sums
        named = ", ".join(f"{sql} AS sum{place}" for place, sql in enumerate(sums))
        relation = kept(
            rows.source, f"SELECT {keys}, {named} FROM {complete} GROUP BY {keys}", values
        )
        again = (sql[:3] if sql.startswith(("min", "max")) else "sum" for sql in sums)
        return relation, [f"{function}(sum{place})" for place, function in enumerate(again)]

    def _grouped(self, texts: Sequence[Control], sums: list[str]) -> Iterator[tuple[Cell, Vector]]:
        keys = [*self.rows.groups, *(control.name for control in texts)]
        listed = ", ".join(keys)
        found = self.rows.source.rows(
            f"SELECT {listed}, {', '.join(f'({sql})::DOUBLE' for sql in sums)} "
            f"FROM {self._relation} GROUP BY {listed} ORDER BY {listed} LIMIT {MAX_LEVELS + 1}"
        )
        if len(found) > MAX_LEVELS:
            raise InputError(
                f"The values of {listing(control.column.name for control in texts)} form over "
                f"{MAX_LEVELS:,} combinations with the groups, the limit. Use a coarser control."
            )
        return ((row[: len(keys)], list(row[len(keys) :])) for row in found)


class Design:
    """The columns of one fit: numeric controls, then groups, and the levels of text controls."""

    def __init__(
        self, sums: ControlSums, group_of: Mapping[Cell, int], controls: Sequence[Control]
    ) -> None:
        """`group_of` numbers the groups from 0. Cells that it lacks stay out of the fit."""
        self._sums, self._group_of = sums, group_of
        self.numbers = [control for control in sums.numbers if control in controls]
        self.texts = [control for control in sums.texts if control in controls]
        self.groups = max(group_of.values(), default=-1) + 1
        # Places among 1, every numeric control and the outcome.
        self._places = [1 + sums.numbers.index(control) for control in self.numbers]
        self._outcome = 1 + len(sums.numbers)
        self.people = 0.0
        self._products: dict[tuple[int, int], float] = defaultdict(float)
        self._totals = [[0.0] * (self._outcome + 1) for _ in range(self.groups)]
        # By group, the sums of the outcome times 1 and times each numeric control.
        self._with_outcome = [[0.0] * (self._outcome + 1) for _ in range(self.groups)]
        pairs = list(combinations_with_replacement(range(self._outcome + 1), 2))
        for cell, own in sums.cells.items():
            if (group := group_of.get(cell)) is not None:
                self.people += own.people
                self._totals[group] = list(map(add, self._totals[group], own.products))
                for pair, value in zip(pairs, own.products, strict=True):
                    self._products[pair] += value
                    if pair[1] == self._outcome:
                        self._with_outcome[group][pair[0]] += value
        self.weights = [own[0] for own in self._totals]

        self.levels: dict[Control, dict[str, int]] = {}  # Each level's number, by its key.
        self.level_people: Vector = []
        self._level_totals: list[Vector] = []
        self.level_weights: list[dict[int, float]] = [{} for _ in range(self.groups)]  # By group.
        self._level_outcomes: list[dict[int, float]] = [defaultdict(float) for _ in self.weights]
        for control in self.texts:
            self._add_levels(control)

    def _add_levels(self, control: Control) -> None:
        levels, keys = self.levels.setdefault(control, {}), self._sums.keys[control]
        for key, (people, *totals) in self._sums.by_level[control]:
            if (group := self._group_of.get(key[:-1])) is None:
                continue
            level = levels.setdefault(keys[key[-1]], len(self.level_people))
            if level == len(self.level_people):
                self.level_people.append(0)
                self._level_totals.append([0.0] * len(totals))
            self.level_people[level] += people
            self._level_totals[level] = list(map(add, self._level_totals[level], totals))
            self.level_weights[group][level] = self.level_weights[group].get(level, 0) + totals[0]
            self._level_outcomes[group][level] += totals[-1]

    @cached_property
    def cross_products(self) -> CrossProducts:
        """In the form that a fit takes."""

        def beside(place: int) -> Vector:
            *controls, outcome = (
                self._products[min(place, other), max(place, other)]
                for other in (*self._places, self._outcome)
            )
            return [*controls, *(own[place] for own in self._totals), outcome]

        groups = [
            [*(own[p] for p in self._places), *self._alone(group, own[0]), own[self._outcome]]
            for group, own in enumerate(self._totals)
        ]
        numeric = [*map(beside, self._places), *groups, beside(self._outcome)]
        if not self.texts:
            return CrossProducts(numeric, [[own] for own in beside(0)], [sum(self.weights)], {})
        weights, *columns = map(list, zip(*self._level_totals, strict=True))
        by_group = [[own.get(n, 0.0) for n in range(len(weights))] for own in self.level_weights]
        by_level = [*(columns[place - 1] for place in self._places), *by_group, columns[-1]]
        return CrossProducts(numeric, by_level, weights, self._shared)

    @cached_property
    def _shared(self) -> dict[tuple[int, int], float]:
        shared: dict[tuple[int, int], float] = defaultdict(float)
        for pair in combinations(self.texts, 2):
            first, second = map(self._numbers_by_text, pair)
            for key, weight in self._sums.shared[pair]:
                if key[:-2] in self._group_of:
                    shared[first[key[-2]], second[key[-1]]] += weight
        return shared

    @property
    def level_rank(self) -> int:
        """How many free coefficients the levels have. It is exact for two text controls."""
        if not self.texts:
            return 1
        # Each set of levels that rows connect to those of the largest control loses one.
        largest = max(self.levels.values(), key=len)
        anchors, rank = set(largest.values()), len(largest)
        for levels in (own for own in self.levels.values() if own is not largest):
            wanted = anchors | set(levels.values())
            links = [pair for pair in self._shared if wanted.issuperset(pair)]
            rank += len(levels) - _connected_sets(wanted, links)
        return rank

    @property
    def lone_people(self) -> int:
        """Those who are alone in a level. Their own coefficient fits them exactly."""
        alone = Counter(
            control
            for control, levels in self.levels.items()
            for level in levels.values()
            if self.level_people[level] == 1
        )
        return max(alone.values(), default=0)

    def contrast(self, ours: Sequence[int], theirs: Sequence[int]) -> Vector:
        """Weights on the numeric columns, for some groups' mean effect less that of others."""
        found = [0.0] * (len(self.numbers) + self.groups)
        for groups, sign in ((ours, 1), (theirs, -1)):
            for group in groups:
                found[len(self.numbers) + group] = sign * self.weights[group] / self.weight(groups)
        return found

    def weight(self, groups: Sequence[int]) -> float:
        return sum(self.weights[group] for group in groups)

    def mean(self, groups: Sequence[int], control: Control | None = None) -> float:
        """Of a numeric control or else of the outcome, measured from its origin."""
        place = 1 + self._sums.numbers.index(control) if control else self._outcome
        return sum(self._totals[group][place] for group in groups) / self.weight(groups)

    def balanced_mean(self, groups: Sequence[int], influence: Coefficients) -> float:
        """The groups' mean outcome, with each person weighted by their influence on a gap.

        A coefficient is a difference of two such means, between people who are alike in the
        controls (Chattopadhyay and Zubizarreta 2023).
        """
        first, mean = len(self.numbers), self._sums.origins[-1]
        for group in groups:
            sums = self._with_outcome[group]
            by_level = self._level_outcomes[group] if self.texts else {0: sums[0]}
            mean += influence.numeric[first + group] * sums[0]
            mean += dot(influence.numeric, [sums[place] for place in self._places])
            mean += sum(influence.levels[level] * total for level, total in by_level.items())
        return mean

    def span(self, groups: Sequence[int], control: Control) -> tuple[float, float]:
        """The lowest and highest value of a numeric control."""
        place = self._sums.numbers.index(control)
        cells = [own for c, own in self._sums.cells.items() if self._group_of.get(c) in groups]
        return (
            min((own.lowest[place] for own in cells), default=inf),
            max((own.highest[place] for own in cells), default=-inf),
        )

    def predictions(self, fits: Sequence[Coefficients], rows: str = "") -> tuple[str, list[str]]:
        """The fit's rows as a relation, and SQL on it for what each set of coefficients gives.

        `rows` is a relation with the same columns, to read in place of the one that was summed.
        """
        sums, first = self._sums, len(self.numbers)
        intercepts = [0.0 if self.texts else fit.levels[0] for fit in fits]
        by_cell = {
            ", ".join(map(str, cell)): [
                fit.numeric[first + group] + own for fit, own in zip(fits, intercepts, strict=True)
            ]
            for cell, group in self._group_of.items()
        }
        joins = {"of_group": _join("of_group", sums.rows.groups, by_cell)}
        for control in self.texts:
            by_text = {
                literal(text) if isinstance(text, str) else _number(text): [
                    fit.levels[level] for fit in fits
                ]
                for text, level in self._numbers_by_text(control).items()
            }
            joins[f"of_{control.name}"] = _join(f"of_{control.name}", [control.name], by_text)
        columns = [sums.centred[place - 1] for place in self._places]
        terms = [
            [f"{table}.effect{number}" for table in joins]
            + [f"{_number(b)} * {x}" for b, x in zip(fit.numeric, columns, strict=False)]
            for number, fit in enumerate(fits)
        ]
        relation = f"{rows or sums.rows.relation} {' '.join(joins.values())} WHERE {sums.complete}"
        return relation, [f"({' + '.join(own)})" for own in terms]

    def _numbers_by_text(self, control: Control) -> dict[str, int]:
        levels = self.levels[control]
        return {
            text: levels[key] for text, key in self._sums.keys[control].items() if key in levels
        }

    def _alone(self, group: int, weight: float) -> Vector:
        return [weight if other == group else 0.0 for other in range(self.groups)]


def _connected_sets(nodes: set[int], links: Sequence[tuple[int, int]]) -> int:
    parent = {node: node for node in nodes}

    def root(node: int) -> int:
        while parent[node] != node:
            parent[node] = parent[parent[node]]
            node = parent[node]
        return node

    for first, second in links:
        parent[root(first)] = root(second)
    return sum(parent[node] == node for node in nodes)


def _join(name: str, keys: Sequence[str], effects: Mapping[str, Vector]) -> str:
    """Looks up `effect0`, `effect1`... by the keys. `effects` is by SQL for the keys' values."""
    values = ", ".join(f"({key}, {', '.join(map(_number, own))})" for key, own in effects.items())
    columns = [f"{key}_is" for key in keys]
    columns += [f"effect{number}" for number in range(len(next(iter(effects.values()))))]
    same = " AND ".join(f"{key} = {name}.{key}_is" for key in keys)
    return f"JOIN (VALUES {values}) AS {name}({', '.join(columns)}) ON {same}"


def _number(value: Any) -> str:
    """With an exponent, both engines read it as a double, and far sooner than a cast."""
    return f"{value:.17e}"
