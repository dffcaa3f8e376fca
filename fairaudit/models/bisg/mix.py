"""Fits BISG to a file's mix of races. Applicants are seldom a random draw from their areas."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairaudit.errors import InputError
from fairaudit.models.bisg.tables import NO_ROW, Areas, Shares, Surnames, by_row

Rows = NDArray[np.int32]  # Each person's row in a table.

NATIONAL, _FITTED = "national", "fitted to this file"
_NO_BETTER = "national, as one fitted to this file is no better beyond chance"
_FEW_NAMES = "national, as the file has too few different surnames to fit one"
_SURNAME_ONLY = "national, but fitted to this file where there is only a surname"

# Chi-squared at 5%. Only the ratios of the six weights matter, so it has 5 degrees of freedom.
_BEYOND_CHANCE = 11.07
# The standard deviation of a wide normal prior on each log weight. Without it, a race that surnames
# say little about can get a weight of 0, and drop out of the audit.
_PRIOR_SD = 2.0
_MAX_PAIRS = 200_000
_HASH = np.uint64(0x9E3779B97F4A7C15)  # Odd, so that no two pairs share a hash.


def fit_mix(
    batches: Iterable[tuple[Rows, Rows]], surnames: Surnames, areas: Areas
) -> tuple[Surnames, Areas, str]:
    """The tables with one weight for each race, and words for the mix that they stand for."""
    if (nation := surnames.nation) is None:
        raise InputError(
            "To fit the mix of races, the table of surnames needs a column 'count' with each "
            "name's number of people. Use the Census's table, or add --mix national."
        )
    name, area, counts = _count_pairs(batches)
    # The fit takes surnames to be as varied as the table's. Any n Americans have far more than
    # sqrt(10 n) of them, unless n is tiny. A masked column, or a short list of names, does not.
    if len(np.unique(name)) <= min(np.sqrt(10 * counts.sum()), len(surnames.keys) / 10):
        return surnames, areas, _FEW_NAMES
    by_name, of_group = surnames.groups[name], areas.of_group[area]
    has_area = area != NO_ROW
    weights = _weights(by_name * of_group, nation * of_group, counts * has_area)
    # With no area to start from, a row's prior is the mix that all of the file's surnames show.
    anywhere = np.broadcast_to(nation, by_name.shape)
    name_weights = None if has_area.all() else _weights(by_name, anywhere, counts)
    mix = _NO_BETTER
    if name_weights is not None:
        surnames = surnames._replace(groups=by_row(surnames.groups * name_weights))
        areas, mix = areas._replace(of_group=areas.of_group / name_weights), _SURNAME_ONLY
        nation = nation * name_weights
    if weights is not None:
        of_group = areas.of_group * weights
        areas, mix = Areas(areas.keys, by_row(of_group * nation), of_group), _FITTED
    return surnames, areas, mix


def _count_pairs(batches: Iterable[tuple[Rows, Rows]]) -> tuple[Rows, Rows, NDArray[Any]]:
    """The distinct pairs of a surname and an area, and how many people have each.

    Keeping only those with the lowest hashes bounds the memory, and ignores the order of the rows.
    """
    pairs = np.empty((0, 2), np.int32)
    counts: NDArray[Any] = np.empty(0)
    for name, area in batches:
        pairs = np.vstack([pairs, np.column_stack([name, area])[name != NO_ROW]])
        counts = np.pad(counts, (0, len(pairs) - len(counts)), constant_values=1)
        hashes = pairs.view(np.uint64)[:, 0] * _HASH
        _, first, inverse = np.unique(hashes, return_index=True, return_inverse=True)
        pairs, counts = pairs[first[:_MAX_PAIRS]], np.bincount(inverse, counts)[:_MAX_PAIRS]
    return pairs[:, 0], pairs[:, 1], counts


def _weights(joint: Shares, prior: Shares, counts: NDArray[Any]) -> Shares | None:
    """The weights under which the surnames are likeliest, or None if 1 does as well within chance.

    A surname's likelihood given its area is proportional to (joint @ weights) / (prior @ weights).
    """
    from scipy.optimize import minimize
    from threadpoolctl import threadpool_limits

    usable = (counts > 0) & joint.any(axis=1)
    joint, prior, counts = joint[usable], prior[usable], counts[usable]

    def loss(log_weights: Shares) -> tuple[float, Shares]:
        weights = np.exp(log_weights)
        top, bottom, pull = joint @ weights, prior @ weights, log_weights / _PRIOR_SD**2
        gradient = weights * ((counts / bottom) @ prior - (counts / top) @ joint)
        return counts @ np.log(bottom / top) + log_weights @ pull / 2, gradient + pull

    start = np.zeros(joint.shape[1])
    with threadpool_limits(1, "blas"):  # On six columns, threads mostly wait for each other.
        best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=[(-30, 30)], tol=1e-12)
    return np.exp(best.x) if 2 * (loss(start)[0] - best.fun) > _BEYOND_CHANCE else None
