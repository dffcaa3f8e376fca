"""How selection goes with each feature, before and after. It needs only the decisions."""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from fairaudit.models.arrays import Bools, Ints, means_by
from fairaudit.models.columns import Categories
from fairaudit.models.dataset import Dataset
from fairaudit.results.mitigation import FeatureEffect
from fairaudit.search.directions import FIFTHS, band_edges
from fairaudit.search.mitigation_data import MitigationData

_COMMON_SHARE, _FEWEST_ROWS = 0.03, 10  # At each end. Fewer show only luck, or one person.


def feature_effects(
    people: Dataset,
    data: MitigationData,
    directions: Mapping[str, Literal["up", "down"]],
    before: Bools,
    after: Bools,
) -> list[FeatureEffect]:
    """A number's ends are its outer fifths. A text's are the baseline's worst and best levels."""
    effects, hashed = [], set(data.inputs.hashed)
    for name in (name for name in data.features if name not in hashed):
        band, names = _bands(people, name)
        known = band >= 0
        old, new = (
            means_by(band[known], side[known] * 1.0, people.weight[known], len(names)).tolist()
            for side in (before, after)
        )
        counts = np.bincount(band[known], minlength=len(names))
        common = np.flatnonzero(counts >= max(_COMMON_SHARE * len(people), _FEWEST_ROWS)).tolist()
        if isinstance(people.columns[name], Categories):
            common.sort(key=old.__getitem__)
        if len(common) > 1:
            low, high = common[0], common[-1]
            ends = (names[low], names[high]), (old[low], old[high]), (new[low], new[high])
            effects.append(FeatureEffect(name, directions.get(name), *ends))
    return sorted(effects, key=lambda one: -max(np.ptp(one.before), np.ptp(one.after)))


def _bands(people: Dataset, name: str) -> tuple[Ints, list[str]]:
    """Each row's band, or -1 for a blank number, and each band's name."""
    values = people.columns[name]
    if isinstance(values, Categories):
        return values.codes, [values.spellings.get(key, key) or "blank" for key in values.levels]
    edges = band_edges(values, FIFTHS, people.weight)
    band = np.where(np.isnan(values), -1, np.searchsorted(edges, values))
    return band, ["low", *["middle"] * (len(edges) - 1), "high"]
