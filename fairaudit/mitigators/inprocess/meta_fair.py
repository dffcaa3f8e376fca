"""The meta-algorithm (Celis and others 2019): hold every group's rates in a shared band."""

from itertools import product

import numpy as np
from scipy.optimize import minimize

from fairaudit.estimate.catalog import ODDS, PREDICTIVE_VALUES, SELECTION
from fairaudit.estimate.rates import RATES, ConfusionCell
from fairaudit.mitigators.tallies import linear_form
from fairaudit.mitigators.training import FitAtStrength, Fitted, Training, basis_for
from fairaudit.models.arrays import Bools, Floats, at_most, divided, sigmoid
from fairaudit.models.logistic import row_losses
from fairaudit.models.policies import Shifted
from fairaudit.spec.model import Fairness

_RATES = {"independence": SELECTION, "separation": ODDS, "sufficiency": PREDICTIVE_VALUES}
# Band centres to try, by the number of rates. Two rates try every pair, so their grid is coarser.
_CENTRES = {1: (0.1, 0.3, 0.5, 0.7, 0.9), 2: (0.2, 0.5, 0.8)}
_SOLVED_ROWS = 5000  # Enough to place a rate within about a point, and quick for every centre.
_SOFTNESS = 0.01  # Smooths the dual's hinge over one point of score, as L-BFGS needs a gradient.
_LARGEST_SHIFT = 20.0  # Keeps the dual finite where a band cannot be met.
_TOLERANCE = 0.01  # A miss of one point is sampling noise, so accuracy decides among those.


def prepare(training: Training, fairness: Fairness) -> FitAtStrength:
    kind = basis_for(fairness)
    rows = at_most(_SOLVED_ROWS, len(training.weight))
    basis, share = training.estimates.basis(kind)[rows], training.weight[rows]
    share = share / share.sum()
    gain = training.estimates.score[rows] - training.cutoff.threshold
    totals = share @ basis
    rates = [ImpliedRate(name, training.compared, totals) for name in _RATES[fairness]]
    before = [rate.values((share * training.decisions[rows]) @ basis) for rate in rates]

    sampled = len(rows) < len(training.weight)
    limit = f"was solved on a sample of {_SOLVED_ROWS:,} rows" if sampled else ""

    def at(strength: float) -> Fitted:
        solutions = []
        for centres in product(_CENTRES[len(rates)], repeat=len(rates)):
            limits = []
            for rate, values, centre in zip(rates, before, centres, strict=True):
                spread = np.ptp(values)
                low = values.min() + centre * strength * spread
                limits.append(rate.within(low, low + (1 - strength) * spread))
            slopes, offsets = (np.concatenate(part) for part in zip(*limits, strict=True))
            amounts = _solve_dual(gain, basis, share, slopes, offsets)
            chosen = share * (gain + basis @ amounts > 0)
            miss = max(-(slopes @ (chosen @ basis) + offsets).min(), _TOLERANCE)
            constant = chosen.all() or not chosen.any()
            solutions.append(((constant, miss, -chosen @ gain), amounts.tolist()))
        return Fitted(policy=Shifted(kind, min(solutions)[1]), limit=limit)

    return at


class ImpliedRate:
    """Each cell's rate under the model's own estimates: a ratio of two linear forms."""

    def __init__(self, name: str, compared: Bools, totals: Floats) -> None:
        cells = np.eye(len(compared))[compared]
        labels = len(totals) // len(compared)

        def form(counted: tuple[ConfusionCell, ...]) -> tuple[Floats, Floats]:
            refused, slope = (np.kron(part[:labels], cells) for part in linear_form(counted))
            sizes = np.tile(cells, labels) @ totals + 1e-12
            return slope / sizes[:, None], refused @ totals / sizes

        self._counted, self._among = form(RATES[name].counted), form(RATES[name].among)

    def values(self, selected: Floats) -> Floats:
        return divided(*(slope @ selected + base for slope, base in (self._counted, self._among)))

    def within(self, low: float, high: float) -> tuple[Floats, Floats]:
        """Slopes and offsets of forms that are at least 0 when every cell is in the band."""
        slopes, offsets = (
            np.concatenate([counted - low * among, high * among - counted])
            for counted, among in zip(self._counted, self._among, strict=True)
        )
        return slopes, offsets


def _solve_dual(
    gain: Floats, basis: Floats, share: Floats, slopes: Floats, offsets: Floats
) -> Floats:
    """The score shift for each basis column that keeps every linear constraint at 0 or more."""
    scale = 1 / np.sqrt(share @ (basis @ slopes.T) ** 2 + 1e-9)
    slopes, offsets = slopes * scale[:, None], offsets * scale

    def dual(multipliers: Floats) -> tuple[float, Floats]:
        margin = (gain + basis @ (multipliers @ slopes)) / _SOFTNESS
        value = _SOFTNESS * share @ row_losses(np.zeros(1), margin) + offsets @ multipliers
        return value, slopes @ ((share * sigmoid(margin)) @ basis) + offsets

    bounds = [(0, _LARGEST_SHIFT)] * len(scale)
    options = {"maxiter": 40, "gtol": 1e-4}
    fit = minimize(dual, 0 * scale, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return np.asarray(fit.x @ slopes)
