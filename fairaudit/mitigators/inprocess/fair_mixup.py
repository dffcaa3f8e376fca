"""Fair mixup (Chuang and Mroueh 2021): flatten the mean score along paths between groups."""

import numpy as np

from fairaudit.mitigators.training import FitAtStrength, Training, UnsuitedError, penalised
from fairaudit.models.arrays import Bools, Floats, Ints, sigmoid
from fairaudit.spec.model import Fairness

_PAIRS = 8000  # Over all paths. It bounds the cost of one step.
_FEWEST_PAIRS = 200  # On one path, so that its mean is steady.
_STOPS = (np.arange(4)[:, None, None] + 0.5) / 4  # Midpoints: a path is smooth, so four do.
_SMOOTHING = 0.02  # Rounds off the absolute value at 0, as L-BFGS needs a gradient.


def prepare(training: Training, fairness: Fairness) -> FitAtStrength:
    starts, ends = _mixing_paths(training, by_label=fairness == "separation")

    def penalty(logits: Floats, _: Floats) -> tuple[float, Floats]:
        slopes, at_start, at_end = path_slopes(logits[starts], logits[ends], _STOPS)
        sizes = np.hypot(slopes, _SMOOTHING)
        pull = (slopes / sizes)[..., None] / (starts.shape[1] * len(_STOPS))
        pulls = (
            np.bincount(rows.ravel(), (pull * partials).sum(axis=0).ravel(), len(logits))
            for rows, partials in ((starts, at_start), (ends, at_end))
        )
        return sizes.sum() / len(_STOPS), np.add(*pulls)

    return penalised(training, penalty, lightest=0.02, heaviest=3)


def path_slopes(start: Floats, end: Floats, stops: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean score's slope at each stop, and its derivatives in the start and end logits.

    A mixed row's logit is the same mixture of two logits, so no mixed row is ever built.
    """
    span = end - start
    probabilities = sigmoid(start + stops * span)
    steepness = probabilities * (1 - probabilities)
    bend = steepness * (1 - 2 * probabilities) * span
    return (
        (steepness * span).mean(axis=-1),
        bend * (1 - stops) - steepness,
        bend * stops + steepness,
    )


def _mixing_paths(training: Training, by_label: bool) -> tuple[Ints, Ints]:
    """Sample pairs of rows from the favoured cell and each other cell, as starts and ends."""
    strata = [training.label == y for y in (0, 1)] if by_label else [training.label >= 0]
    favoured = training.cell == training.favoured_cell
    paths = [
        (stratum & favoured, members)
        for cell in np.flatnonzero(training.compared)
        for stratum in strata
        if cell != training.favoured_cell
        and (members := stratum & (training.cell == cell)).any()
        and (stratum & favoured).any()
    ]
    if not paths:
        raise UnsuitedError("no two groups share a label")
    random = np.random.default_rng(training.settings.layout.seed)
    pairs = max(min(_PAIRS, len(favoured)) // len(paths), _FEWEST_PAIRS)

    def draw(members: Bools) -> Ints:
        running = np.cumsum(training.weight * members)
        evenly = (np.arange(pairs) + 0.5) / pairs * running[-1]
        return random.permutation(np.searchsorted(running, evenly))

    return np.array([draw(start) for start, _ in paths]), np.array([draw(end) for _, end in paths])
