"""Builds `Sums` from arrays, as `people/summing.py` does in SQL. Tuning needs it for speed."""

from itertools import groupby

import numpy as np

from fairaudit.estimate.rates import Counts
from fairaudit.estimate.sums import ASSIGNED_ABOVE, HEADS, PERSON, Array, Products, Sums, Tally


def sums_by(
    code: Array, weight: Array, person: Array | None = None, probabilities: Array | None = None
) -> Sums[int]:
    """The sums of the rows with each code, for the codes that have any weight."""
    totals = (np.bincount(code, column).tolist() for column in (None, weight, weight**2))
    sums = Sums((cell, Tally(*row)) for cell, row in enumerate(zip(*totals, strict=True)) if row[1])
    terms = np.ones((len(code), 1))
    if probabilities is not None:
        terms = np.hstack([terms, probabilities])
        order = np.argsort(code, kind="stable")
        for cell, rows in enumerate(np.split(order, np.cumsum(np.bincount(code))[:-1])):
            if cell in sums:
                weighted = terms[rows] * weight[rows, None]
                sums[cell] = Tally.of({
                    "people": terms[rows].sum(axis=0),
                    "weighted": weighted.T @ terms[rows],
                    "squared": weighted.T @ weighted,
                    "assigned": weight[rows] @ (terms[rows] > ASSIGNED_ABOVE),
                })  # fmt: skip
    if person is not None and len(code):
        shares = 1 / np.bincount(person)[person, None]
        heads = {
            cell: {partner: product[0] for partner, product in row.items()}
            for cell, row in _products(shares, code, person).items()
        }
        by_person = _products(terms * weight[:, None], code, person)
        return sums.with_units({PERSON: by_person, HEADS: heads})
    return sums


def counts_by(
    group: Array, is_yes: Array, weight: Array, person: Array | None
) -> dict[int, Counts]:
    """Each group's counts of a yes/no outcome."""
    sums = sums_by(2 * group + is_yes, weight, person).regrouped(
        lambda code: (code // 2, (None, bool(code % 2)))
    )
    return {
        number: Counts.recorded("", sums, list(cells))
        for number, cells in groupby(sums, lambda cell: cell[0])
    }


def _products(terms: Array, code: Array, unit: Array) -> Products:
    from scipy.sparse import csr_array

    size = terms.shape[1]
    columns = (code[:, None] * size + np.arange(size)).ravel()
    totals = csr_array((terms.ravel(), (np.repeat(unit, size), columns)))
    blocks = (totals.T @ totals).tobsr((size, size))
    return {
        cell: dict(zip(blocks.indices[start:end].tolist(), blocks.data[start:end], strict=True))
        for cell, (start, end) in enumerate(zip(blocks.indptr, blocks.indptr[1:], strict=False))
    }
