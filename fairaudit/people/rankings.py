"""Gives each row of a ranking what its place gains it, and each list its divergence."""

from collections.abc import Sequence
from dataclasses import replace

from fairaudit.errors import InputError, TooLargeError
from fairaudit.estimate.sums import QUERY
from fairaudit.io.keeping import discard, kept
from fairaudit.io.sql import aliased
from fairaudit.people.people import People, Stored, lookup, read_people
from fairaudit.people.roles import RoleMapping
from fairaudit.people.table import State
from fairaudit.wording import listing

EXPOSURE = "exposure"
PERCENTILE = "percentile"  # The share of its list that a row is ahead of, counting itself half.

_USUAL_TOPS = 3, 10  # What is seen at a glance, and a first page.
# SQL's default frame ends after the last row that is tied with the current one.
_IN_ORDER = f"PARTITION BY {QUERY} ORDER BY sort_key NULLS LAST"
_WHOLE = "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"
_IS_PLACED = f"placed = {int(State.FAVORABLE)}"  # Not so for a blank, unless blanks are last.


class RankedLists:
    """A row's place is its order among the rows of its query. Tied rows share their places."""

    def __init__(self, roles: RoleMapping) -> None:
        assert roles.spec.ranking
        self._ranking, listed = roles.spec.ranking, _listed(roles)
        self._source, self._weight = listed.source, listed.weight
        self.queries, self.longest, self.tops = self._lengths(listed.parts(QUERY))
        self._parts = [
            self._kept(_placed(part, self.longest), listed) for part in listed.parts(QUERY)
        ]
        discard(self._source, listed.relation)
        stored = Stored(self._source, self._parts, listed.stored.count, QUERY)
        people = replace(
            listed, stored=stored, units=[QUERY, *listed.units], states=["label", "placed"]
        )
        self.people = people.selecting(
            {}, where=f"{listed.weight} > 0"
        )  # The others hold places too.

    @staticmethod
    def in_top(k: int) -> str:
        """SQL for a row's share of one of the first k places."""
        return f"if(sort_key IS NULL, 0, least(greatest(({k} - ahead) / (through - ahead), 0), 1))"

    @staticmethod
    def if_placed(value: str) -> str:
        """SQL for a value that is NULL on the rows that have no place."""
        return f"(CASE WHEN {_IS_PLACED} THEN {value} END)"

    @staticmethod
    def by_chance(gain: int | str) -> str:
        """SQL for what a row would gain in a list of random order: in a top k, or by a column."""
        totals = {EXPOSURE: "list_exposure", PERCENTILE: "ranks / 2"}
        whole = totals[gain] if isinstance(gain, str) else f"least({gain}, ranks)"
        return f"({whole} / greatest(list_size, 1))"

    def divergences(self, attributes: Sequence[tuple[int, ...]]) -> tuple[People, list[str]]:
        """The lists in place of people, and their columns of NDKL for each set of attributes.

        With c of a group's m people in the top r of n, the divergence is the sum over groups of
        c ln(c / m), divided by r, plus ln(n / r). Each row raises one group's c by one, so that
        sum is a running total, and no column is needed for each group.
        """
        counts, totals, by_query = [], [], {"weight": f"avg({self._weight})"}
        for n, places in enumerate(attributes):
            keys = [self.people.groups[place] for place in places]
            known = " AND ".join([*(f"{key} >= 0" for key in keys), _IS_PLACED])
            alike = f"PARTITION BY {QUERY}, {', '.join(keys)} ORDER BY sort_key NULLS LAST"
            counts.append(
                f"if({known}, row_number() OVER ({alike}), NULL) AS c{n}, "
                f"count({_IS_PLACED} OR NULL) OVER ({alike} {_WHOLE}) AS m{n}"
            )
            step = (
                f"c{n} * ln(c{n}) - (c{n} - 1) * ln(greatest(c{n} - 1, 1)) - ln(greatest(m{n}, 1))"
            )
            totals.append(
                f"sum({step}) OVER ({_IN_ORDER}) AS total{n}, count(c{n}) OVER ({_IN_ORDER}) "
                f"AS r{n}, count(c{n}) OVER ({_IN_ORDER} {_WHOLE}) AS n{n}"
            )
            divergence = f"greatest(total{n} / r{n} + ln(n{n} / r{n}), 0)"
            by_query[f"ndkl{n}"] = (
                f"sum(CASE WHEN c{n} > 0 THEN {EXPOSURE} * {divergence} END) "
                f"/ nullif(sum(CASE WHEN c{n} > 0 THEN {EXPOSURE} END), 0)"
            )
        parts = [
            self._kept(
                f"SELECT {aliased(by_query)} FROM (SELECT *, {', '.join(totals)} FROM (SELECT *, "
                f"{', '.join(counts)} FROM {part})) GROUP BY {QUERY} HAVING avg({self._weight}) > 0"
            )
            for part in self._parts
        ]
        return People(Stored(self._source, parts, self.queries), weight="weight"), [*by_query][1:]

    def _kept(self, query: str, like: People | None = None) -> str:
        """Keep a result that has a row for each list, or for each of some people."""
        values = like.stored.count * (16 + len(like.controls)) if like else self.queries * 8
        try:
            return kept(self._source, query, values)
        except TooLargeError as error:
            raise InputError(
                f"The lists do not fit in memory; the longest has {self.longest:,} rows. If "
                "the file holds shorter ones, name them with --within. To audit the top of one "
                "long list, pass --score with a share, as in --top 0.1."
            ) from error

    def _lengths(self, parts: Sequence[str]) -> tuple[int, int, list[int]]:
        """The number of lists, the most ranked rows in one, and each k whose top is audited."""
        queries = longest = rows = 0
        for part in parts:
            [(count, most, total)] = self._source.rows(
                "SELECT count(*), max(size), sum(size) FROM (SELECT count(*) AS size "
                f"FROM {part} WHERE sort_key IS NOT NULL GROUP BY {QUERY})"
            )
            queries, longest, rows = queries + count, max(longest, most or 0), rows + (total or 0)
        if longest < 2:
            raise InputError(
                f"No list has two ranked rows. Check {listing([self._ranking.column])}, and that "
                "within names the query, job or search that several rows share."
            )
        # Ten places say little about a list of thousands, so its first twentieth is audited too.
        twentieth = int(float(f"{rows / queries / 20:.1g}"))
        tops = self._ranking.top or {*_USUAL_TOPS, max(twentieth, *_USUAL_TOPS)}
        return queries, longest, sorted(tops)


def _listed(roles: RoleMapping) -> People:
    """The rows in the lists, with their query and what sorts them."""
    fields, score, ranking = roles.fields, roles.fields.score, roles.spec.ranking
    assert score
    assert ranking
    texts = ", ".join(f"lower(trim({column.as_text()}))" for column in fields.within)
    scored = f"coalesce(isfinite({score.number}), false)"
    is_placed = "true" if ranking.missing == "unfavorable" else scored
    sign = "-" if ranking.higher_is == "favorable" else ""
    columns = {
        QUERY: f"hash(concat_ws(chr(31), {texts}))" if texts else "0",
        "sort_key": f"CASE WHEN {scored} THEN 0 + {sign}{score.number} END",
        "placed": f"if({is_placed}, {int(State.FAVORABLE)}, {int(State.BLANK)})",
    }
    lookups = {}
    if fields.label:
        states = {(key,): state for key, state in roles.state_of["label"].items()}
        lookups["label"] = lookup([fields.label], states)
    else:
        columns["label"] = str(int(State.BLANK))
    is_empty = " AND ".join(fields.numbers.is_blank(field.column) for field in fields.every)
    is_listed = f"CASE WHEN {scored} THEN true ELSE {score.blank} AND NOT ({is_empty}) END"
    return read_people(roles, columns, lookups, QUERY if texts else "", is_listed)


def _placed(rows: str, longest: int) -> str:
    """A row and those tied with it hold the places from `ahead` + 1 to `through`."""
    return f"""
        WITH exposures AS (
            SELECT place, sum(if(place = 0, 0, 1 / log2(place + 1))) OVER (ORDER BY place) AS so_far
            FROM (SELECT unnest(generate_series(0, {longest})) AS place)
        ), ranked AS (
            SELECT *, (rank() OVER ({_IN_ORDER}) - 1)::INT AS ahead,
                (count(*) OVER ({_IN_ORDER}))::INT AS through,
                (count(sort_key) OVER ({_IN_ORDER} {_WHOLE}))::INT AS ranks,
                (count({_IS_PLACED} OR NULL) OVER ({_IN_ORDER} {_WHOLE}))::INT AS list_size
            FROM {rows}
        )
        SELECT ranked.*, c.so_far AS list_exposure,
            if(sort_key IS NULL, 0, (b.so_far - a.so_far) / (through - ahead)) AS {EXPOSURE},
            if(sort_key IS NULL, 0, 1 - (ahead + through) / 2 / ranks) AS {PERCENTILE}
        FROM ranked LEFT JOIN exposures a ON a.place = ahead
            LEFT JOIN exposures b ON b.place = through LEFT JOIN exposures c ON c.place = ranks"""
