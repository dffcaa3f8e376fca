"""Cluster-robust variances: the engine sums each person's rows, and returns only cross-products."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import product
from math import ceil
from typing import Any, NamedTuple

from msgspec import structs

from fairaudit.estimate.counts import NOBODY, Clusters, CrossProduct, Tally, added
from fairaudit.estimate.unmixing import triangle
from fairaudit.io.keeping import kept, split
from fairaudit.io.source import Column
from fairaudit.io.sql import aliased, literal
from fairaudit.people.cells.numbers import double
from fairaudit.people.fields import Field, Fields
from fairaudit.people.persons import person_sql
from fairaudit.people.scan import Scanned
from fairaudit.people.table import Cells, CountTable, Key, ScoreCells
from fairaudit.wording import counted

# Grouping by person takes memory for each, so a larger file is split into parts that each hold
# whole persons. No result depends on it.
ROWS_A_PART = 600_000

Slicing = list[tuple[Field, dict[Any, str]]]  # Each column that slices rows, with its keys' names.
_Products = dict[Hashable, dict[Hashable, CrossProduct]]


class _Pair(NamedTuple):
    """Two scanned cells that some persons have rows in, within one slice."""

    slice_name: str
    first: Scanned
    second: Scanned
    product: CrossProduct


class PersonClusters:
    """Adds to a count table what it needs to treat each person's rows as one cluster."""

    def __init__(
        self,
        fields: Fields,
        person: Column,
        cells: list[Scanned],
        threshold: float | None,
        strata: Slicing,
        periods: Slicing,
    ) -> None:
        """`threshold` is the score at the cutoff, if decisions come from scores."""
        self._fields, self._person = fields, person
        slicings = {"stratum": strata, "period": periods}
        self._slicings = {"whole": [], **{kind: own for kind, own in slicings.items() if own}}
        self._rows = sum(cell.rows for cell in cells)
        others = (fields.weight, fields.count, *fields.strata, fields.by)
        deciding = {
            place: f for place, f in enumerate(fields.every) if not any(f is o for o in others)
        }
        self._keys = [field.readable(field.key) for field in deciding.values()]
        # Near a fixed capacity's cutoff the scan keeps exact scores. Only their side matters here.
        side, score = "0", fields.score
        if score and threshold is not None and len(score.cuts or []) == 2:
            distance = f"{score.number} - {double(threshold)}"
            side = f"CASE WHEN {score.key} = 2 THEN sign({distance}) ELSE 0 END"
        self._keys.append(f"({side})::INT")
        self._names = [f"key{place}" for place in range(len(self._keys))]
        self._cell_of = {
            (*(cell.keys[place] for place in deciding), _side(cell.exact_score, threshold)): cell
            for cell in cells
        }

    def added_to(
        self, table: CountTable, keys_of: Callable[[Scanned], list[tuple[Key, float]]]
    ) -> CountTable:
        """`keys_of` says where a scanned cell is counted. Without repeats, nothing changes."""

        def clustered(slices: dict[str, Cells], kind: str) -> dict[str, Cells]:
            products = _by_key(self._pairs[kind], keys_of) if slices else {}
            return {name: _with_clusters(cells, products[name]) for name, cells in slices.items()}

        cells = clustered({"": table.cells}, "whole")[""]
        everyone = sum(cells.values(), NOBODY)
        assert everyone.clusters
        persons = round(everyone.clusters.persons)
        if persons == round(everyone.people):
            return table
        note = f"The rows belong to {counted(persons, 'person', 'people')}."
        return replace(
            table,
            cells=cells,
            notes=[*table.notes, note],
            scores=_discounted(table.scores, cells),
            labelled_scores=_discounted(table.labelled_scores, cells),
            strata=clustered(table.strata, "stratum"),
            periods=clustered(table.periods, "period"),
        )

    @cached_property
    def _pairs(self) -> dict[str, list[_Pair]]:
        """By the kind of slice, from one reading of the data. Every cut or stage reuses them."""
        source, rows, parts = (
            self._fields.source,
            self._person_rows(),
            ceil(self._rows / ROWS_A_PART),
        )
        if parts == 1:
            rows = f"SELECT * FROM {kept(source, rows, self._rows * (len(self._keys) + 5))}"
        with split(source, [rows], "person", parts) as relations:
            return {kind: list(self._read_pairs(kind, relations)) for kind in self._slicings}

    def _person_rows(self) -> str:
        """SQL for each row's person, slices, keys and weights."""
        fields = self._fields
        columns = {"person": person_sql(fields, self._person)}
        columns |= dict(zip(self._names, self._keys, strict=True))
        joins = []
        for kind, slicing in self._slicings.items():
            join, columns[kind] = slice_sql(slicing, kind)
            joins.append(join)
        numbers = [field.number for field in (fields.weight, fields.count) if field]
        shares = [share for own in fields.estimated for share in own.shares]
        columns |= {name: name for name in (*numbers, *shares)}
        return (
            f"SELECT {aliased(columns)} "
            f"FROM {fields.relation} {' '.join(joins)} WHERE aside IS NULL AND {fields.mass} > 0"
        )

    def _read_pairs(self, kind: str, relations: list[str]) -> Iterator[_Pair]:
        width = len(self._keys)
        products: dict[tuple[Any, ...], CrossProduct] = {}
        for relation in relations:
            for *keys, weight, share, sums in self._fields.source.rows(self._query(kind, relation)):
                own = CrossProduct(float(weight), float(share), tuple(map(float, sums or ())))
                _add(products, tuple(keys), own)
        for (*keys, name), own in products.items():
            first, second = tuple(keys[:width]), tuple(keys[width:])
            if first in self._cell_of and second in self._cell_of:  # Or no person's row.
                yield _Pair(name, self._cell_of[first], self._cell_of[second], own)

    def _query(self, kind: str, relation: str) -> str:
        """Rows of two cells' keys, the slice, and their cross-products."""
        fields = self._fields
        own, first, second = (", ".join(t + name for name in self._names) for t in ("", "a.", "b."))
        weight = fields.weight.number if fields.weight else "1"
        each, together, alone = _probability_sql(fields, weight)
        return f"""
            WITH parts AS (
                SELECT person, {kind} AS slice_name, {own},
                    sum(({fields.mass})::DOUBLE) AS mass, sum({fields.people}) AS size,
                    sum(({fields.mass} * {weight})::DOUBLE) AS squared{each}
                FROM {relation} GROUP BY person, slice_name, {own}
            ), shares AS (
                SELECT *, size / sum(size) OVER (PARTITION BY person, slice_name) AS share
                FROM parts WHERE person IS NOT NULL
            )
            SELECT {first}, {second}, a.slice_name, fsum(a.mass * b.mass), fsum(a.share * b.share),
                {together}
            FROM shares a JOIN shares b ON a.person = b.person AND a.slice_name = b.slice_name
            GROUP BY {first}, {second}, a.slice_name
            UNION ALL -- A row with no id is a person of its own.
            SELECT {own}, {own}, slice_name, squared, size, {alone} FROM parts WHERE person IS NULL
        """


def _probability_sql(fields: Fields, weight: str) -> tuple[str, str, str]:
    """For estimated attributes: further sums for a person's rows in a cell, the list of their
    cross-products between two cells, and that list for rows with no id."""
    if not fields.estimated:
        return "", "NULL", "NULL"
    shares = [share for own in fields.estimated for share in own.shares]
    pairs = [
        (own.shares[j], own.shares[k])
        for own in fields.estimated
        for j, k in triangle(len(own.shares))
    ]
    sums = {f"of_{share}": share for share in shares}
    sums |= {f"of_{one}_{other}": f"{weight} * {one} * {other}" for one, other in pairs}
    return (
        "".join(f", coalesce(sum({fields.mass} * {s}), 0) AS {name}" for name, s in sums.items()),
        f"[{', '.join(f'sum(a.of_{one} * b.of_{other})' for one, other in pairs)}]",
        f"[{', '.join(f'of_{one}_{other}' for one, other in pairs)}]",
    )


def _side(score: float | None, threshold: float | None) -> int:
    if score is None or threshold is None or score == threshold:
        return 0
    return 1 if score > threshold else -1


def slice_sql(slicing: Slicing, table: str = "names") -> tuple[str, str]:
    """Joins that look up each row's names, and the SQL for its slice's whole name."""
    joins, names = [], []
    for place, (field, name_of) in enumerate(slicing):
        pairs = {(literal(key or ""), literal(name)) for key, name in name_of.items()}
        values = ", ".join(f"({key}, {name})" for key, name in sorted(pairs))
        joins.append(
            f"JOIN (VALUES {values}) AS {table}{place}(cell, shown) "
            f"ON coalesce({field.readable(field.key)}, '') = {table}{place}.cell"
        )
        names.append(f"{table}{place}.shown")
    return " ".join(joins), " || ' & ' || ".join(names) or "''"


def _by_key(
    pairs: list[_Pair], keys_of: Callable[[Scanned], list[tuple[Key, float]]]
) -> dict[str, _Products]:
    """Each slice's cross-products, between the count table's cells."""
    products: dict[str, _Products] = defaultdict(dict)
    for name, first, second, own in pairs:
        for (a, a_part), (b, b_part) in product(keys_of(first), keys_of(second)):
            _add(products[name].setdefault(a, {}), b, own, a_part * b_part)
    return products


def _add(products: dict[Any, CrossProduct], key: Any, own: CrossProduct, part: float = 1) -> None:
    """Add this part of a cross-product to the one that is there."""
    sums = products.get(key, CrossProduct(0, 0))
    products[key] = CrossProduct(
        sums.weight + part * own.weight,
        sums.share + part * own.share,
        added(sums.probabilities, tuple(part * value for value in own.probabilities)),
    )


def _with_clusters(cells: Cells, products: _Products) -> Cells:
    return {
        key: structs.replace(tally, clusters=Clusters(frozenset([key]), products))
        for key, tally in cells.items()
    }


def _discounted(scores: ScoreCells, cells: Cells) -> ScoreCells:
    """Score statistics count a person's rows as one observation, which is the cautious end."""
    totals: dict[tuple[int, ...], Tally] = defaultdict(Tally)
    for key, tally in cells.items():
        totals[key.groups] += tally
    discounted = {}
    for (groups, bucket), scored in scores.items():
        effect = totals[groups].clustering_effect
        everyone, favorable = (
            structs.replace(own, weight_squared=own.weight_squared * effect)
            for own in (scored.everyone, scored.favorable)
        )
        discounted[groups, bucket] = structs.replace(scored, everyone=everyone, favorable=favorable)
    return discounted
