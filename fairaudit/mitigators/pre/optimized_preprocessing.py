"""Optimized pre-processing (Calmon and others 2017): a random map of features and labels."""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from fairaudit.mitigators.training import FitAtStrength, Fitted, Training, UnsuitedError
from fairaudit.models.arrays import Bools, Floats, means_by, quantiles
from fairaudit.models.columns import Categories
from fairaudit.models.features.privacy import blurred, nameable_levels
from fairaudit.models.repairs import (
    Bands,
    LevelBands,
    NumberBands,
    RandomRemap,
    band_counts,
    combinations,
    draw_categories,
    moved_to,
)
from fairaudit.spec.model import Fairness
from fairaudit.wording import listing

# The cost of a change is the bands moved, plus 1 for a better label or 2 for a worse one. This
# bounds its mean in each combination of cell, bands and label.
MOST_DISTORTION = 1.0
_HARMFUL_FLIP = 2
_BANDS = 3  # Low, middle and high. Each more multiplies the unknowns.
_MOST_UNKNOWNS = 20_000  # The linear program is solved at every strength, in every fold.
_TIE_BREAK = 1e-3  # Among maps that keep the distribution equally well, change the least.


def prepare(training: Training, fairness: Fairness) -> FitAtStrength:
    bands = _predictive_bands(training)
    shape = band_counts(bands)
    states = 2 * int(np.prod(shape))  # A combination of bands, with a label.
    state = 2 * combinations(bands, training.people) + training.people.label
    size = training.cells.size
    joint = np.bincount(training.cell * states + state, training.weight, size * states)
    joint = joint.reshape(size, states) / joint.sum()
    coordinates = np.transpose(np.unravel_index(np.arange(states), (*shape, 2)))
    cost = np.abs(coordinates[:, None] - coordinates).sum(axis=2)
    cost[1::2, ::2] += _HARMFUL_FLIP - 1
    overall = joint[:, 1::2].sum()
    widest = np.abs(training.cell_means(training.label) - overall)[training.compared].max()
    random_draws = np.random.default_rng(training.settings.layout.seed).random(len(state))

    mapped = [feature.column for feature in bands]
    limit = f"mapped only {listing(mapped)}" if len(mapped) < len(training.features) else ""

    def at(strength: float) -> Fitted:
        mapping = best_mapping(joint, cost, training.compared, (1 - strength) * widest)
        new = draw_categories(mapping[training.cell, state], random_draws)
        # New rows have no label, so their map averages over the labels of people like them.
        mass = (mapping * (joint + 1e-12)[..., None]).reshape(size, states // 2, 2, states // 2, 2)
        unlabelled = mass.sum(axis=(2, 4))
        chances = unlabelled / unlabelled.sum(axis=2, keepdims=True)
        repair = RandomRemap(bands, chances.tolist(), shows_groups=True)
        people = moved_to(bands, training.people, new // 2)
        return training.fit_repaired(people, new % 2 * 1.0, repair)._replace(limit=limit)

    return at


def best_mapping(joint: Floats, cost: Floats, compared: Bools, slack: float) -> Floats:
    """P(new state | cell, state), nearest to the old distribution with rates within `slack`."""
    cell, state = np.nonzero(joint * compared[:, None])
    mass, states = joint[cell, state], len(cost)
    per_source = sparse.kron(sparse.eye_array(len(mass)), np.ones((1, states)), "csr")
    within_cell = (cell == np.flatnonzero(compared)[:, None]) * mass / joint.sum(axis=1)[cell]
    rates = sparse.kron(sparse.csr_array(within_cell), np.arange(states)[None] % 2)
    arriving = sparse.kron(mass[None], sparse.eye_array(states))
    old, overall = np.bincount(state, mass, states), joint[:, 1::2].sum()
    apart = -sparse.eye_array(states)
    limits = [
        ([per_source.multiply(cost[state].ravel()), None], np.full(len(mass), MOST_DISTORTION)),
        ([rates, None], np.full(rates.shape[0], overall + slack)),
        ([-rates, None], np.full(rates.shape[0], slack - overall)),
        ([arriving, apart], old),
        ([-arriving, apart], -old),
    ]
    result = linprog(
        np.append(_TIE_BREAK * (mass[:, None] * cost[state]).ravel(), np.ones(states)),
        A_ub=sparse.block_array([blocks for blocks, _ in limits]),
        b_ub=np.concatenate([bounds for _, bounds in limits]),
        A_eq=sparse.hstack([per_source, sparse.csr_array((len(mass), states))]),
        b_eq=np.ones(len(mass)),
    )
    if not result.success:
        raise UnsuitedError("no map meets the bound within the limit on distortion")
    mapping = np.tile(np.eye(states), (len(joint), 1, 1))
    mapping[cell, state] = np.maximum(result.x[:-states], 0).reshape(-1, states)
    return mapping


def _predictive_bands(training: Training) -> list[Bands]:
    """The bands of the few features that explain most of the label."""

    def explained(bands: Bands) -> float:
        band = bands.band(training.people.columns[bands.column])
        rates = means_by(band, training.label, training.weight, _BANDS)
        return float(np.average(rates[band] ** 2, weights=training.weight))

    every = [bands for name in training.features if (bands := _bands(training, name))]
    if not every:
        raise UnsuitedError("no feature varies")
    unknowns = [training.cells.rest * (2 * _BANDS**count) ** 2 for count in (2, 3)]
    return sorted(every, key=explained)[::-1][: 1 + sum(n <= _MOST_UNKNOWNS for n in unknowns)]


def _bands(training: Training, name: str) -> Bands | None:
    values, weight = training.people.columns[name], training.weight
    if isinstance(values, Categories):
        return _level_bands(training, name, values)
    present = ~np.isnan(values)
    if not present.any():
        return None
    values = blurred(values[present])
    if not (edges := _edges(values, weight[present])):
        return None
    band = np.searchsorted(edges, values)
    medians = [float(np.median(values[band == index])) for index in range(len(edges) + 1)]
    return NumberBands(name, edges, medians)


def _level_bands(training: Training, name: str, values: Categories) -> LevelBands | None:
    """Band a feature's levels by their label rates. Rare levels fall in the lowest band."""
    named, weight = nameable_levels(values), training.weight
    sizes = np.bincount(values.codes, weight, len(named)) * named
    rates = means_by(values.codes, training.label, weight, len(named))
    rows = named[values.codes]
    if not rows.any() or not (edges := _edges(rates[values.codes[rows]], weight[rows])):
        return None
    band = np.searchsorted(edges, rates)
    commonest = [np.argmax(sizes * (band == index)) for index in range(len(edges) + 1)]
    by_level = {values.levels[code]: int(band[code]) for code in np.flatnonzero(named)}
    return LevelBands(name, by_level, [values.levels[code] for code in commonest])


def _edges(values: Floats, weight: Floats) -> list[float]:
    edges = np.unique(quantiles(values, np.arange(1, _BANDS) / _BANDS, weight))
    return [float(edge) for edge in edges if edge < values.max()]
