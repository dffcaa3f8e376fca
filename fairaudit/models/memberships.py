"""People's probabilities of each group, in memory, summed as the scan would sum them."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from fairaudit.estimate.estimated_counts import Part
from fairaudit.estimate.unmixing import THRESHOLD, ProbabilityLayout
from fairaudit.models.arrays import Floats, Ints
from fairaudit.people.table import OUTSIDE, UNKNOWN

# In every array of probabilities, a person who has none has a row of zeros.


def drawn_groups(probabilities: Floats, layout: ProbabilityLayout) -> Ints:
    """A group for each person, drawn from their probabilities.

    It gives a mitigator a direction to push in. No figure or verdict ever rests on it.
    """
    group_of = np.full(layout.size, OUTSIDE)
    for group, members in enumerate(layout.members):
        group_of[list(members)] = group
    draws = np.random.default_rng(0).random((len(probabilities), 1))
    drawn = (draws >= probabilities.cumsum(axis=1)[:, :-1]).sum(axis=1)
    return np.where(probabilities.any(axis=1), group_of[drawn], UNKNOWN)


def probability_sums(
    every: Sequence[Floats], code: Ints, weight: Floats
) -> list[tuple[float, ...]]:
    """`Tally.probabilities` for the rows with each code, from each attribute's probabilities."""
    order = np.argsort(code, kind="stable")
    found = []
    for rows in np.split(order, np.cumsum(np.bincount(code))[:-1]):
        sums, own = [], weight[rows]
        for shares in (probabilities[rows] for probabilities in every):
            upper, weighted = np.triu_indices(shares.shape[1]), shares * own[:, None]
            sums += [(weighted.T @ shares)[upper], (weighted.T @ weighted)[upper]]
            sums += [shares.sum(axis=0), own @ (shares > THRESHOLD)]
        found.append(tuple(np.concatenate(sums).tolist()))
    return found


def person_products(every: Sequence[Floats], code: Ints, weight: Floats, person: Ints) -> Floats:
    """`CrossProduct.probabilities`, in an array that two codes index."""
    products = []
    for shares in every:
        sums = [csr_array((weight * column, (person, code))) for column in shares.T]
        pairs = zip(*np.triu_indices(len(sums)), strict=True)
        products += [(sums[j].T @ sums[k]).toarray() for j, k in pairs]
    return np.stack(products, axis=-1)


def linear_shares(probabilities: Floats, part: Part) -> Floats:
    """How much of each row the linear estimate counts toward a group. It may be negative."""
    return np.asarray(probabilities @ np.array(part.linear))
