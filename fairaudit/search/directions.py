"""The way that each feature points, and whether a model keeps to it.

A model that never reads the group can close a wide gap by favoring the least qualified, who are
more often in the group behind. Nobody can defend that.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
from scipy.stats import rankdata

from fairaudit.models.arrays import Bools, Floats, at_most, divided, means_by, quantiles
from fairaudit.models.dataset import Dataset
from fairaudit.models.features.encoding import encode, learn_codings
from fairaudit.models.features.selection import named_number
from fairaudit.models.inputs import SCORE_FEATURE
from fairaudit.models.layout import EncodedData
from fairaudit.models.policies import Decider
from fairaudit.spec.model import Spec

FIFTHS = (0.2, 0.4, 0.6, 0.8)
_WITH_TAILS = (0.05, *FIFTHS, 0.95)  # A reversal often sits among the very lowest.
_PROBED = (0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99)
_PROBED_IF_STATED = tuple(np.linspace(0, 1, 101).tolist())
_SURE = 3.0  # Standard errors. Many pairs of bands are looked at.
_SLIGHT = 0.04  # A fall in a rate that nobody would call a reversal.
_WOBBLE = 0.15  # Of its whole rise: a rate that dips by less still rises steadily.
_SLIGHT_IF_PROBED = 0.05  # Models with no constraints wobble by a few points.
_PROBES = 4000  # Rows scored for each model, over all features.
_FEWEST_PROBED, _PEOPLE_IF_STATED = 50, 200
_FITTED_ROWS = 20_000


class Direction(NamedTuple):
    feature: str
    sign: int  # 1 where more is better for the person, and -1 where it is worse.
    is_stated: bool
    # Whether it holds with all else equal too. Debt may rise with income, yet count against people.
    holds_alone: bool
    edges: Floats  # Between its bands. It has none if the data does not point that way.
    usual: Floats  # How far the baseline's rate falls from each band, or blank, to a better one.

    @property
    def way(self) -> Literal["up", "down"]:
        return "up" if self.sign > 0 else "down"


def stated_directions(people: Dataset, features: list[str], spec: Spec) -> list[Direction]:
    stated = []
    for name, way in spec.features.direction.items():
        feature = named_number(people, features, name, "features.direction")
        stated.append(Direction(feature, 1 if way == "up" else -1, True, True, *np.zeros((2, 0))))
    return stated


def directions(
    people: Dataset, features: list[str], baseline: Bools, spec: Spec
) -> list[Direction]:
    """Those stated, and those in which the labels and the baseline's decisions both move."""
    stated = {one.feature: one for one in stated_directions(people, features, spec)}
    infers, found = "reversal" not in spec.mitigate.allow, dict(stated)
    slopes = _slopes_in_errors(people, features) if infers else {}
    for name in people.numbers(features) if infers else stated:
        values = np.asarray(people.columns[name])
        outcomes = [baseline * 1.0]
        outcomes += [np.where(people.label < 0, np.nan, people.label)] * people.labelled
        edges = band_edges(values, FIFTHS, people.weight)
        for sign in [stated[name].sign] if name in stated else (1, -1):
            if all(_is_steady(*_falls(values, edges, sign, one, people)) for one in outcomes):
                edges = band_edges(values, _WITH_TAILS, people.weight)
                usual, errors = _falls(values, edges, sign, baseline * 1.0, people, blanks=True)
                # A blank is below only those bands that the baseline surely puts above it.
                blank = slice(-len(edges) - 1, None)
                usual[blank][usual[blank] > -np.maximum(_SURE * errors[blank], _SLIGHT)] = np.inf
                usual = np.maximum(usual, 0)
                holds = name in stated or sign * slopes.get(name, 0) > -_SURE
                found[name] = Direction(name, sign, name in stated, holds, edges, usual)
                break
    return list(found.values())


def reversed_in_bands(kept: Sequence[Direction], people: Dataset, favorable: Bools) -> list[str]:
    """The features along which these decisions' rate falls, where the baseline's does not."""

    def is_reversed(one: Direction) -> bool:
        values = np.asarray(people.columns[one.feature])
        falls, errors = _falls(values, one.edges, one.sign, favorable * 1.0, people, blanks=True)
        return bool((falls - one.usual > np.maximum(_SURE * errors, _SLIGHT)).any())

    return [one.feature for one in kept if len(one.edges) and is_reversed(one)]


def reversed_alone(kept: Sequence[Direction], people: Dataset, decider: Decider) -> Iterator[str]:
    """The features that harm people as they improve, with all else equal.

    Under a stated direction nobody may be harmed, and under another the average counts.
    """
    read = {coding.column for coding in decider.layout.codings}
    probed = [one for one in kept if one.holds_alone and one.feature in read]
    if decider.estimates_groups:
        # To estimate the group is to work against its proxies, and the user has allowed that.
        probed = [one for one in probed if one.is_stated]
    # An existing model's score would stay as it is, whatever was changed.
    for one in [] if decider.layout.reads_score else probed:
        values = np.asarray(people.columns[one.feature])
        if np.isnan(values).all():
            continue
        levels = _PROBED_IF_STATED if one.is_stated else _PROBED
        grid = np.unique(np.nanquantile(values, levels, method="nearest"))[:: one.sign]
        count = max(_PROBES // len(_PROBED) // len(probed), _FEWEST_PROBED)
        rows = at_most(_PEOPLE_IF_STATED if one.is_stated else count, len(people))
        copies = people.take(np.tile(rows, len(grid)))
        moved = replace(copies, columns=copies.columns | {one.feature: np.repeat(grid, len(rows))})
        score = decider.scores(EncodedData(moved, decider.layout))
        chances = score if decider.policy.is_lottery else decider.cutoff.probabilities(score)
        chances = np.reshape(chances, (len(grid), -1)) * 1.0
        if not one.is_stated:
            chances = chances.mean(axis=1)
        fall = (np.maximum.accumulate(chances) - chances).max()
        if fall > (1e-9 if one.is_stated else _SLIGHT_IF_PROBED):
            yield one.feature


def shown_name(feature: str) -> str:
    return "the existing score" if feature == SCORE_FEATURE else feature


def band_edges(values: Floats, levels: Sequence[float], weight: Floats) -> Floats:
    """A value on an edge is in the band below it. Two different values always make two bands."""
    present = ~np.isnan(values)
    lower = values[values < values[present].max(initial=-np.inf)]
    if not len(lower):
        return np.zeros(0)
    edges = quantiles(values[present], np.array(levels), weight[present])
    return np.unique(np.minimum(edges, lower.max()))


def _falls(
    values: Floats, edges: Floats, sign: int, outcome: Floats, people: Dataset, blanks: bool = False
) -> tuple[Floats, Floats]:
    """How far the rate falls from each band to each better one, and the standard errors.

    With `blanks`, the falls from the blanks to each band come last.
    """
    known, count = ~np.isnan(outcome), len(edges) + 1
    band = np.where(np.isnan(values), count, np.searchsorted(edges, values))[known]
    weight, size = people.weight[known], count + 1
    rates = means_by(band, outcome[known], weight, size)
    sizes = divided(np.bincount(band, weight, size) ** 2, np.bincount(band, weight**2, size))
    shrunk = (rates * sizes + 1) / (sizes + 2)
    variances = np.where(sizes > 0, shrunk * (1 - shrunk) / (sizes + 1), 1)
    worse, better = np.triu_indices(count, 1)[::sign]
    if blanks:
        worse, better = np.append(worse, [count] * count), np.append(better, np.arange(count))
    return rates[worse] - rates[better], np.sqrt(variances[worse] + variances[better])


def _is_steady(falls: Floats, errors: Floats) -> bool:
    """Whether the rate surely rises from some band to a better one, and nowhere clearly dips."""
    rises = (-falls > np.maximum(_SURE * errors, _SLIGHT)).any()
    return bool(rises and (falls <= np.maximum(2 * errors, -_WOBBLE * falls.min())).all())


def _slopes_in_errors(people: Dataset, features: list[str]) -> dict[str, float]:
    """Each number's slope over its standard error, in a straight fit of the label on ranks."""
    labelled = np.flatnonzero(people.label >= 0)
    if not (len(labelled) and features):
        return {}
    people = people.take(labelled[at_most(_FITTED_ROWS, len(labelled))])
    ranks = {n: rankdata(v, nan_policy="omit") for n, v in people.numbers(features).items()}
    people = replace(people, columns=people.columns | ranks)
    X, label = encode(learn_codings(people, features), people), people.label - people.label.mean()
    means = X.sparse.mean(axis=0)
    gram = (X.sparse.T @ X.sparse).toarray() - len(X) * np.outer(means, means)
    inverse = np.linalg.inv(gram + np.eye(len(gram)))  # One-hot columns would make it singular.
    ratios = divided(inverse @ (X.sparse.T @ label), label.std() * np.sqrt(np.diag(inverse)))
    return dict(zip(features, ratios[X.starts].tolist(), strict=True))
