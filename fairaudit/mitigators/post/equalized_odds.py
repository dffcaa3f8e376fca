"""Equalised-odds post-processing (Hardt and others 2016): each group draws among thresholds."""

import numpy as np

from fairaudit.mitigators.training import (
    FitAtStrength,
    Fitted,
    Training,
    UnsuitedError,
    linear_program,
)
from fairaudit.models.features.privacy import just_below
from fairaudit.models.policies import MixedThresholds
from fairaudit.people.capacity import Cutoff
from fairaudit.spec.model import Fairness

_THRESHOLDS = 200  # For each cell: steps of half a point in selection rate.


def prepare(training: Training, fairness: Fairness) -> FitAtStrength:
    score, label, share = training.estimates.score, training.people.label, training.weight
    share = share / share.sum()
    # Choosing among many thresholds by their errors on these rows would overfit, so scores
    # give their own expected error. Yes/no decisions have none to give.
    by_labels = training.has_label.all() and len(np.unique(score)) <= 2
    cost = 1 - 2 * label if by_labels else training.cutoff.threshold - score
    strata = [label == 0, label == 1] if fairness == "separation" else [np.ones(len(score))]
    # The unknowns are how often each cell uses each of its thresholds.
    cells = np.flatnonzero(training.compared)
    threshold_cell, thresholds, columns = [], [], []
    for index, cell in enumerate(cells):
        rows = np.flatnonzero(training.cell == cell)
        rows = rows[np.argsort(-score[rows], kind="stable")]
        cuts = np.unique(np.quantile(score[rows], np.linspace(0, 1, _THRESHOLDS), method="lower"))
        cuts = np.array([-1, *cuts[1:], 2])  # The ends select everyone and nobody.
        parts = np.array([cost[rows], *(s[rows] for s in strata), np.ones(len(rows))]) * share[rows]
        running = np.pad(parts.cumsum(axis=1), ((0, 0), (1, 0)))
        if not running[1:-1, -1].all():
            raise UnsuitedError("a group has only one label, so one of its rates is undefined")
        running[1:-1] /= running[1:-1, -1:]
        columns.append(running[:, np.searchsorted(-score[rows], -cuts, side="right")])
        threshold_cell += [index] * len(cuts)
        thresholds += cuts.tolist()
    costs, *rates, selected = np.hstack(columns)
    in_cell = (np.array(threshold_cell) == np.arange(len(cells))[:, None]) * 1.0
    widest = max(np.ptp(training.cell_means(training.decisions, s)[cells]) for s in strata)
    # The last unknowns are the middles of the bands that the rates must share.
    off_centre = np.hstack(
        [np.vstack([in_cell * r for r in rates]), -np.repeat(np.eye(len(rates)), len(cells), 0)]
    )
    sums, totals = in_cell, np.ones(len(cells))
    if training.settings.capacity:
        capacity = training.settings.capacity * training.cell_shares[cells].sum()
        sums, totals = np.vstack([in_cell, selected]), np.append(totals, capacity)

    def at(strength: float) -> Fitted:
        shares = linear_program(
            np.pad(costs, (0, len(rates))),
            A_ub=np.vstack([off_centre, -off_centre]),
            b_ub=np.full(2 * len(off_centre), (1 - strength) * widest / 2),
            A_eq=np.pad(sums, ((0, 0), (0, len(rates)))),
            b_eq=totals,
        ).x[: len(costs)]
        cutoffs = [[training.cutoff] for _ in range(training.cells.size)]
        probabilities = [[1.0] for _ in cutoffs]
        for cell, is_cells_cut in zip(cells, in_cell, strict=True):
            used = np.flatnonzero(is_cells_cut * shares > 1e-9)
            scores = score[training.cell == cell]
            cutoffs[cell] = [Cutoff(just_below(thresholds[index], scores)) for index in used]
            probabilities[cell] = shares[used].tolist()
        return Fitted(policy=MixedThresholds(cutoffs, probabilities))

    return at
