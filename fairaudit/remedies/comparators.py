"""Pairs each refused person with the closest one who fared better while no better qualified."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fairaudit.models.arrays import Bools, Floats, Ints

# Each case is set against the candidates whose expected chance is next below its own: all of them
# in most files, and in a large one as many as this work allows.
_MOST_WORK, _FEWEST_CANDIDATES = 100_000_000, 30
_WORK_AT_ONCE = 1_000_000
_DECIMALS = 9  # The order of the rows moves a fit by less.


class Files(NamedTuple):
    """Some people, with what each control adds to their expected chance."""

    rows: Ints
    cell: Ints  # Only people of one cell are compared.
    parts: Floats  # A line for each control.

    @property
    def merit(self) -> Floats:
        return np.asarray(np.round(self.parts.sum(axis=0), _DECIMALS))

    def take(self, which: Ints | Bools) -> "Files":
        return Files(self.rows[which], self.cell[which], self.parts[:, which])


def comparators(cases: Files, candidates: Files, is_text: Bools) -> tuple[Ints, Bools]:
    """For each case, a candidate's position or -1, and whether no control favors that candidate.

    One who is no better in any control comes first. The distance is in standard deviations. A
    category that differs counts as one, and as better, since a fit ranks rare ones by luck.
    """
    chosen, in_each = np.full(len(cases.rows), -1), np.zeros(len(cases.rows), bool)
    if not (len(cases.rows) and len(candidates.rows)):
        return chosen, in_each
    spread = np.hstack([cases.parts, candidates.parts]).std(axis=1)
    scale = np.divide(1, spread, out=np.zeros(len(spread)), where=spread > 10**-_DECIMALS)
    merit = candidates.merit
    order = np.lexsort([*np.round(candidates.parts, _DECIMALS), merit, candidates.cell])
    parts = candidates.parts[:, order]
    first, end = _no_better(cases, candidates.cell[order], merit[order])
    most = max(_MOST_WORK // cases.parts.size, _FEWEST_CANDIDATES)
    for some, width in _blocks(end - first, most):
        positions = end[some, None] - 1 - np.arange(width)
        is_allowed = positions >= first[some, None]
        positions = np.maximum(positions, 0)
        distance, is_better = np.zeros(positions.shape), np.zeros(positions.shape, bool)
        for ours, theirs, factor, text in zip(cases.parts, parts, scale, is_text, strict=True):
            ahead = (theirs[positions] - ours[some, None]) * factor
            ahead = np.abs(ahead) > 10**-_DECIMALS if text else ahead
            distance += ahead**2
            is_better |= ahead > 10**-_DECIMALS
        is_behind = is_allowed & ~is_better
        in_each[some] = is_behind.any(axis=1)
        is_allowed = np.where(in_each[some, None], is_behind, is_allowed)
        nearest = np.where(is_allowed, np.round(distance, _DECIMALS), np.inf).argmin(axis=1)
        chosen[some] = order[positions[np.arange(len(some)), nearest]]
    return chosen, in_each


def _no_better(cases: Files, cells: Ints, merits: Floats) -> tuple[Ints, Ints]:
    """Where each case's candidates begin and end, among those sorted by cell and merit."""
    # Complex numbers sort by their real part first.
    end = np.searchsorted(cells + 1j * merits, cases.cell + 1j * cases.merit, side="right")
    return np.searchsorted(cells, cases.cell), end


def _blocks(counts: Ints, most: int) -> Iterator[tuple[Ints, int]]:
    """The cases that have candidates, a few at a time, with how many to look at."""
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    while len(order):
        width = min(int(counts[order[0]]), most)
        some, order = np.split(order, [max(_WORK_AT_ONCE // width, 1)])
        yield some, width
