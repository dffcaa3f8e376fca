"""Consistency: whether alike people get alike outcomes (Zemel and others 2013)."""

from dataclasses import replace
from math import sqrt
from typing import Literal, NamedTuple

import numpy as np

from fairaudit.estimate.influence import mean
from fairaudit.explanation.context import CannotRunError, ExplainContext
from fairaudit.models.arrays import Bools, Floats, Ints, at_most
from fairaudit.models.dataset import Dataset, GroupCells
from fairaudit.models.features.correction import FeatureCorrection
from fairaudit.models.features.encoding import encode, learn_codings
from fairaudit.models.layout import fingerprints
from fairaudit.results.explanation import AlikePair, Consistency

# Nearest-neighbour search is quadratic in many dimensions. These limits keep it to seconds.
_ROWS = 100_000  # Among which neighbours are sought.
_MOST_VALUES = 20_000_000  # Rows times encoded columns: 160 MB as a dense matrix.
_QUERY_ALL_UP_TO = 20_000
_QUERIES = 5000  # Enough for an interval of about 0.01 either way.
_PAIRS = 3  # Examples to show.


class _Neighbourhoods(NamedTuple):
    queries: Ints
    differs: Floats  # From the neighbours' mean outcome.
    nearest: Ints
    distance: Floats


def measure_consistency(context: ExplainContext) -> Consistency:
    """One minus the mean gap between a person's outcome and their neighbours' mean outcome."""
    context.need_features()
    count = context.spec.explain.neighbours
    among = context.one_row_each  # Or a person's nearest neighbours would be their own rows.
    if among.sum() <= count:
        raise CannotRunError(f"it needs more than {count} people")
    rows = context.sample("consistency", _ROWS, among)
    width = sum(c.width for c in learn_codings(context.people.take(rows), context.features))
    rows = context.sample("consistency", min(_ROWS, _MOST_VALUES // width), among)
    people = replace(context.people.take(rows), score=np.zeros(len(rows)))
    favorable = context.favorable[rows]
    plain = neighbourhoods = _neighbourhoods(people, favorable, context, count)
    cells = GroupCells.among(people)
    correction = FeatureCorrection(people, context.features, cells, context.spec)
    kind: Literal["none", "offsets", "quantiles"] = "none"
    if len(cells.keys) > 1 and (correction.offsets or correction.maps):
        kind = "offsets" if correction.offsets else "quantiles"
        corrected = correction.as_members(people, np.zeros(len(people), int))
        neighbourhoods = _neighbourhoods(corrected, favorable, context, count)
    weight = people.weight[neighbourhoods.queries]
    agreement = mean(1 - neighbourhoods.differs, weight)
    # Neighbours share outcomes, which about doubles the variance.
    estimate = agreement._replace(terms=sqrt(2) * agreement.terms).estimate()
    return Consistency(
        value=agreement.value,
        low=max(estimate.low or 0, 0),
        high=min(estimate.high or 0, 1),
        neighbours=count,
        correction=kind,
        uncorrected=mean(1 - plain.differs, weight).value,
        pairs=_alike_pairs(people, favorable, neighbourhoods),
    )


def _neighbourhoods(
    people: Dataset, favorable: Bools, context: ExplainContext, count: int
) -> _Neighbourhoods:
    """Find each person's neighbours. Tied ones count equally, so row order has no effect."""
    from sklearn.neighbors import NearestNeighbors

    prints = fingerprints(people, context.features)
    _, first, point, sizes = np.unique(
        prints, return_index=True, return_inverse=True, return_counts=True
    )
    design = encode(learn_codings(people, context.features), people).take(first)
    # A different category is as far as one standard deviation.
    points = replace(design, values=design.values * np.where(design.is_number, 1, sqrt(0.5)))
    matrix = points.sparse.toarray()
    queries = np.arange(len(people))
    if len(people) > _QUERY_ALL_UP_TO:
        queries = at_most(_QUERIES, len(people), context.seed)
    asked, back = np.unique(point[queries], return_inverse=True)
    index = NearestNeighbors(n_neighbors=min(count + 1, len(matrix)), n_jobs=-1).fit(matrix)
    distance, near = (part[back] for part in index.kneighbors(matrix[asked]))
    is_self = near == point[queries, None]
    others = sizes[near] - is_self
    sums = np.bincount(point, favorable)[near] - is_self * favorable[queries, None]
    taken = np.clip(count - (others.cumsum(axis=1) - others), 0, others)
    around = (taken * sums / np.maximum(others, 1)).sum(axis=1) / taken.sum(axis=1)
    closest = np.arange(len(queries)), np.argmax(others > 0, axis=1)
    # Someone at the nearest point who has the other outcome, if anyone does.
    someone = np.tile(first, (2, 1))
    someone[favorable.astype(int), point] = np.arange(len(people))
    nearest = someone[1 - favorable[queries], near[closest]]
    return _Neighbourhoods(queries, np.abs(favorable[queries] - around), nearest, distance[closest])


def _alike_pairs(people: Dataset, favorable: Bools, near: _Neighbourhoods) -> list[AlikePair]:
    """The closest pairs with different outcomes, those from different groups first."""
    same_group = (people.groups[near.queries] == people.groups[near.nearest]).all(axis=1)
    order = np.lexsort((near.distance, same_group))
    pairs: list[AlikePair] = []
    used: set[int] = set()
    for index in order[(favorable[near.queries] != favorable[near.nearest])[order]]:
        two = sorted((near.queries[index], near.nearest[index]), key=lambda row: not favorable[row])
        rows = [int(people.row[row]) + 1 for row in two]
        if used.isdisjoint(rows):
            pairs.append(AlikePair(rows[0], rows[1], float(near.distance[index])))
            used.update(rows)
        if len(pairs) == _PAIRS:
            break
    return pairs
