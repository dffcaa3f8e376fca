"""The engine ranks each query's rows, and returns only sums and their cross-products."""

from collections.abc import Iterator, Mapping
from math import ceil
from typing import Any, NamedTuple

from fairaudit.errors import InputError, TooLargeError
from fairaudit.io.keeping import kept, split
from fairaudit.people.cells.slices import slice_names
from fairaudit.people.fields import Field
from fairaudit.people.groupings import attribute_sets
from fairaudit.people.persons import person_sql
from fairaudit.people.roles import RoleMapping
from fairaudit.people.table import UNKNOWN, State
from fairaudit.wording import listing

# Ranking sorts rows in memory, so a larger file is split into parts that each hold whole queries.
# A part has this many rows, divided by the number of sorts. No result depends on it.
_ROWS_A_PART = 1_200_000
_USUAL_TOPS = 3, 10  # What is seen at a glance, and a first page.
_EACH = 7  # How many sums the engine returns for each kind of gain.
# SQL's default frame ends after the last row that is tied with the current one.
_IN_ORDER = "PARTITION BY query ORDER BY demerit NULLS LAST"
_WHOLE = "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"


class RankedCell(NamedTuple):
    """Rows that agree on all that an audit tells apart."""

    groups: tuple[int, ...]
    label: State
    has_place: bool  # False for a blank, unless blanks are last.
    stratum: str
    period: str


class Gains(NamedTuple):
    """Sums over a cell's rows of what each gains: its share of a top place, or the like."""

    people: float
    weight: float
    weight_squared: float


class Products(NamedTuple):
    """For two cells, sums over clusters of one cell's total times the other's."""

    weights: float
    gain_by_weight: float  # The first cell's weighted gain times the second's weight.
    gains: float
    shares: float  # Of the cluster's rows.


CellProducts = dict[RankedCell, dict[RankedCell, Products]]


class GainSums(NamedTuple):
    """One kind of gain, by cell. Rows may be clustered both by query and by person."""

    gained: dict[RankedCell, Gains]
    by_chance: dict[RankedCell, float]  # The weighted gain if every list were in random order.
    squared: dict[RankedCell, float]  # The weighted sum of the gain's square.
    by_query: CellProducts
    by_person: CellProducts


class Divergences(NamedTuple):
    """Sums over queries of their NDKL, x, and their weight, w."""

    queries: float = 0
    w: float = 0
    wx: float = 0
    ww: float = 0
    wwx: float = 0
    wwxx: float = 0


class RankSums(NamedTuple):
    """All that an audit needs to know of the lists."""

    queries: int
    longest: int  # The most ranked rows in one list.
    everyone: dict[RankedCell, Gains]  # As if each row gained 1.
    tops: dict[int, GainSums]
    exposure: GainSums
    percentile: GainSums  # The share of its list that a row is ahead of, counting itself half.
    divergences: dict[tuple[int, ...], Divergences]  # By the attributes that form the groups.

    @property
    def kinds(self) -> list[GainSums]:
        return [*self.tops.values(), self.exposure, self.percentile]


class RankedLists:
    """A row's place is its order among the rows of its query. Tied rows share their places."""

    def __init__(self, roles: RoleMapping) -> None:
        spec, fields = roles.spec, roles.fields
        assert spec.ranking
        self._roles, self._fields, self._ranking = roles, fields, spec.ranking
        # Keys become small numbers in the engine, so that spellings of one value are one.
        self._joins: list[str] = []
        self._groups = [
            self._coded(field, {key: codebook.code(key) for key in roles.seen(field)})
            for field, codebook in zip(fields.protected, roles.group_codebooks, strict=True)
        ]
        self._others = []
        if fields.label:
            self._others.append(self._coded(fields.label, roles.state_of["label"]))
        self._slice_names: list[list[str]] = []
        for field in [*fields.strata, *filter(None, [fields.by])]:
            name_of = slice_names(field, roles.seen(field), spec)
            codes = {name: code for code, name in enumerate(sorted(set(name_of.values())))}
            self._slice_names.append(list(codes))
            self._others.append(self._coded(field, {k: codes[n] for k, n in name_of.items()}))
        self._keys = [f"key{place}" for place in range(len(self._groups) + len(self._others) + 1)]
        self._sets = list(attribute_sets(len(self._groups)))

    def sums(self) -> RankSums:
        """Each cell's share of every top k and its exposure, and NDKL. The data is read once."""
        source, rows = self._fields.source, self._roles.row_count
        parts = ceil(rows * (1 + len(self._sets)) / _ROWS_A_PART) if self._fields.within else 1
        listed = self._listed()
        if parts == 1:
            listed = f"SELECT * FROM {kept(source, listed, rows * (len(self._keys) + 4))}"
        with split(source, [listed], "query", parts) as relations:
            sums = self._empty_sums(relations)
            try:
                for relation in relations:
                    self._add_queries(sums, relation)
                    self._add_divergences(sums, relation)
                if self._roles.person:
                    self._add_persons(sums, relations)
            except TooLargeError as error:
                raise InputError(
                    f"The lists do not fit in memory; the longest has {sums.longest:,} rows. If "
                    "the file holds shorter ones, name them with --within. To audit the top of one "
                    "long list, pass --score with a share, as in --top 0.1."
                ) from error
        return sums

    def _empty_sums(self, relations: list[str]) -> RankSums:
        """With only the number of lists, and the length of the longest."""
        queries = longest = rows = 0
        for relation in relations:
            [(count, most, total)] = self._fields.source.rows(
                "SELECT count(*), max(size), sum(size) FROM (SELECT count(*) AS size "
                f"FROM {relation} WHERE demerit IS NOT NULL GROUP BY query)"
            )
            queries, longest, rows = queries + count, max(longest, most or 0), rows + (total or 0)
        if longest < 2:
            raise InputError(
                f"No list has two ranked rows. Check {listing([self._ranking.column])}, and that "
                "within names the query, job or search that several rows share."
            )
        # Ten places say little about a list of thousands, so its first twentieth is audited too.
        twentieth = int(float(f"{rows / queries / 20:.1g}"))
        wanted = self._ranking.top or {*_USUAL_TOPS, max(twentieth, *_USUAL_TOPS)}
        exposure, percentile, *tops = (GainSums({}, {}, {}, {}, {}) for _ in range(len(wanted) + 2))
        by_k = dict(zip(sorted(wanted), tops, strict=True))
        return RankSums(queries, longest, {}, by_k, exposure, percentile, {})

    def _add_queries(self, sums: RankSums, relation: str) -> None:
        placed = f"({_placed(relation, sums.longest)} SELECT *, query AS unit FROM placed)"
        for first, second, numbers in self._cell_pairs(placed, sums, shares=False):
            size, mass, squared, weights, shares, *rest = numbers
            if first == second:  # Every row is in just one pair of a cell with itself.
                _add(sums.everyone, first, Gains(size, mass, squared))
            for place, kind in enumerate(sums.kinds):
                *gained, by_chance, square, mixed, gains = rest[_EACH * place :][:_EACH]
                if first == second:
                    kind.squared[first] = kind.squared.get(first, 0) + square
                    kind.by_chance[first] = kind.by_chance.get(first, 0) + by_chance
                    _add(kind.gained, first, Gains(*gained))
                products = Products(weights, mixed, gains, shares)
                _add(kind.by_query.setdefault(first, {}), second, products)

    def _add_persons(self, sums: RankSums, relations: list[str]) -> None:
        """A person's rows lie in many queries, so the placed rows are split again."""
        keys = ", ".join(self._keys)
        # A row with no id is a person of its own. Only rows that are alike can swap numbers.
        number = f", row_number() OVER ({_IN_ORDER}, person, mass, {keys}) AS number"
        unit = "coalesce(person, query || chr(31) || number::VARCHAR)"
        placed = [
            f"{_placed(relation, sums.longest, number)} SELECT {unit} AS unit, {keys}, mass, "
            "demerit, ahead, reach, exposure, percentile FROM placed"
            for relation in relations
        ]
        parts = ceil(2 * self._roles.row_count / _ROWS_A_PART)
        with split(self._fields.source, placed, "unit", parts) as by_person:
            for relation in by_person:
                for first, second, numbers in self._cell_pairs(relation, sums, shares=True):
                    weights, shares, *rest = numbers[3:]
                    for place, kind in enumerate(sums.kinds):
                        *_, mixed, gains = rest[_EACH * place : _EACH * (place + 1)]
                        products = Products(weights, mixed, gains, shares)
                        _add(kind.by_person.setdefault(first, {}), second, products)

    def _add_divergences(self, sums: RankSums, relation: str) -> None:
        [row] = self._fields.source.rows(self._divergence_query(relation, sums.longest))
        width = len(Divergences._fields)
        for number, places in enumerate(self._sets):
            own = row[width * number : width * (number + 1)]
            _add(sums.divergences, places, Divergences(*(float(total or 0) for total in own)))

    def _coded(self, field: Field, codes: Mapping[Any, int]) -> str:
        """SQL for the code of a row's key. Only rows with no weight can have an unlisted key."""
        code, join = field.looked_up(codes, f"codes{len(self._joins)}")
        self._joins.append(join)
        return f"coalesce({code}, {UNKNOWN})"

    def _listed(self) -> str:
        """SQL for the rows in the lists: their query, weight and keys, and what sorts them."""
        fields, score = self._fields, self._fields.score
        assert score
        parts = [f"lower(trim({column.as_text()}))" for column in fields.within]
        query = " || chr(31) || ".join(parts) or "'all'"
        person = f"{person_sql(fields, own)} AS person," if (own := self._roles.person) else ""
        scored = f"coalesce(isfinite({score.number}), false)"
        has_place = "1" if self._ranking.missing == "unfavorable" else f"if({scored}, 1, 0)"
        codes = [*self._groups, *self._others, has_place]
        keys = ", ".join(f"{sql} AS {key}" for sql, key in zip(codes, self._keys, strict=True))
        sign = "-" if self._ranking.higher_is == "favorable" else ""
        is_empty = " AND ".join(fields.numbers.is_blank(own.column) for own in fields.every)
        return f"""
            SELECT {query} AS query, {person} ({fields.mass})::DOUBLE AS mass, {keys},
                CASE WHEN {scored} THEN 0 + {sign}{score.number} END AS demerit
            FROM {fields.relation} {" ".join(self._joins)}
            WHERE aside IS NULL
                AND CASE WHEN {scored} THEN true ELSE {score.blank} AND NOT ({is_empty}) END
        """

    def _cell_pairs(
        self, placed: str, sums: RankSums, shares: bool
    ) -> Iterator[tuple[RankedCell, RankedCell, list[float]]]:
        """`placed` has the columns of `_placed`, and each row's cluster as `unit`."""
        width = len(self._keys)
        for row in self._fields.source.rows(self._pairs_query(placed, list(sums.tops), shares)):
            numbers = [float(number) for number in row[2 * width :]]
            yield self._cell(row[:width]), self._cell(row[width : 2 * width]), numbers

    def _pairs_query(self, placed: str, tops: list[int], shares: bool) -> str:
        """Two cells' keys, then sums in the order that `_add_queries` unpacks them."""
        gains = [
            f"if(demerit IS NULL, 0, least(greatest(({k} - ahead) / (reach - ahead), 0), 1))"
            for k in tops
        ]
        inner, outer, in_unit = [], [], "OVER (PARTITION BY unit)"
        with_place = f"sum(count(*) * {self._keys[-1]}) {in_unit}"
        for n, gain in enumerate([*gains, "exposure", "percentile"]):
            inner += [
                f"sum({gain}) AS size{n}, sum(mass * {gain}) AS mass{n}",
                f"sum(mass * mass * {gain}) AS squared{n}, sum(mass * {gain} * {gain}) AS gain{n}",
                f"sum(mass) * sum(sum({gain})) {in_unit} / greatest({with_place}, 1) AS chance{n}",
            ]
            outer += [
                f"fsum(a.size{n}), fsum(a.mass{n}), fsum(a.squared{n}), fsum(a.chance{n})",
                f"fsum(a.gain{n}), fsum(a.mass{n} * b.mass), fsum(a.mass{n} * b.mass{n})",
            ]
        own, first, second = (", ".join(t + key for key in self._keys) for t in ("", "a.", "b."))
        share = f"count(*) / sum(count(*)) {in_unit}" if shares else "0"
        return f"""
            WITH parts AS (
                SELECT unit, {own}, count(*) AS size, sum(mass) AS mass,
                    sum(mass * mass) AS squared, {share} AS share, {", ".join(inner)}
                FROM {placed} WHERE mass > 0 GROUP BY unit, {own}
            )
            SELECT {first}, {second}, fsum(a.size), fsum(a.mass), fsum(a.squared),
                fsum(a.mass * b.mass), fsum(a.share * b.share),
                {", ".join(outer)}
            FROM parts a JOIN parts b ON a.unit = b.unit GROUP BY {first}, {second} ORDER BY ALL
        """

    def _cell(self, keys: tuple[int, ...]) -> RankedCell:
        groups, (*others, has_place) = keys[: len(self._groups)], keys[len(self._groups) :]
        label = State(others.pop(0)) if self._fields.label else State.BLANK
        names = [own[code] for own, code in zip(self._slice_names, others, strict=True)]
        period = names.pop() if self._fields.by else ""
        return RankedCell(groups, label, bool(has_place), " & ".join(names), period)

    def _divergence_query(self, relation: str, longest: int) -> str:
        """`Divergences` for each set of attributes, among the people whose group is known.

        With c of a group's m people in the top r of n, the divergence is the sum over groups of
        c ln(c / m), divided by r, plus ln(n / r). Each row raises one group's c by one, so that
        sum is a running total, and no column is needed for each group.
        """
        counts, steps, totals, by_query, sums = [], [], [], [], []
        for n, places in enumerate(self._sets):
            keys = [self._keys[place] for place in places]
            known = " AND ".join([*(f"{key} >= 0" for key in keys), f"{self._keys[-1]} = 1"])
            alike = f"PARTITION BY query, {', '.join(keys)} ORDER BY demerit NULLS LAST"
            counts.append(
                f"if({known}, row_number() OVER ({alike}), NULL) AS c{n}, "
                f"count({self._keys[-1]} = 1 OR NULL) OVER ({alike} {_WHOLE}) AS m{n}"
            )
            step = (
                f"c{n} * ln(c{n}) - (c{n} - 1) * ln(greatest(c{n} - 1, 1)) - ln(greatest(m{n}, 1))"
            )
            steps.append(f"{step} AS step{n}")
            totals.append(
                f"sum(step{n}) OVER ({_IN_ORDER}) AS total{n}, count(c{n}) OVER ({_IN_ORDER}) "
                f"AS r{n}, count(c{n}) OVER ({_IN_ORDER} {_WHOLE}) AS n{n}"
            )
            divergence = f"greatest(total{n} / r{n} + ln(n{n} / r{n}), 0)"
            by_query.append(
                f"sum(CASE WHEN c{n} > 0 THEN exposure * {divergence} END) "
                f"/ nullif(sum(CASE WHEN c{n} > 0 THEN exposure END), 0) AS x{n}"
            )
            w, x = f"if(x{n} IS NULL, NULL, w)", f"x{n}"
            sums.append(
                f"count({x}), fsum({w}), fsum(w * {x}), fsum(w * {w}), fsum(w * w * {x}), "
                f"fsum(w * w * {x} * {x})"
            )
        counted = f"(SELECT *, {', '.join(counts)} FROM {relation})"
        rows = f"(SELECT *, {', '.join(steps)} FROM {counted})"
        return (
            f"{_placed(rows, longest, ', ' + ', '.join(totals))} SELECT {', '.join(sums)} FROM "
            f"(SELECT avg(mass) AS w, {', '.join(by_query)} FROM placed GROUP BY query) WHERE w > 0"
        )


def _placed(rows: str, longest: int, windows: str = "") -> str:
    """The table `placed`: a row and those tied with it hold the places `ahead` + 1 to `reach`.

    `windows` are further columns over the same order.
    """
    return f"""
        WITH exposures AS (
            SELECT place, sum(if(place = 0, 0, 1 / log2(place + 1)))
                OVER (ORDER BY place) AS so_far
            FROM (SELECT unnest(generate_series(0, {longest})) AS place)
        ), ranked AS (
            SELECT *, rank() OVER ({_IN_ORDER}) - 1 AS ahead,
                count(*) OVER ({_IN_ORDER}) AS reach,
                count(demerit) OVER ({_IN_ORDER} {_WHOLE}) AS ranks {windows}
            FROM {rows}
        ), placed AS (
            SELECT ranked.*,
                if(demerit IS NULL, 0, (b.so_far - a.so_far) / (reach - ahead)) AS exposure,
                if(demerit IS NULL, 0, 1 - (ahead + reach) / 2 / ranks) AS percentile
            FROM ranked LEFT JOIN exposures a ON a.place = ahead
                LEFT JOIN exposures b ON b.place = reach
        )"""


def _add(totals: dict[Any, Any], key: Any, sums: Any) -> None:
    """Add a named tuple of numbers to the one that is there."""
    if key in totals:
        sums = sums._make(a + b for a, b in zip(totals[key], sums, strict=True))
    totals[key] = sums
