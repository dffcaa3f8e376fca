"""A quick, seeded part of the matrix of known truth, and snapshots of its reports.

After a change that is meant to move figures: python -m tests.test_known_truth
"""

import json
import lzma
from collections import Counter
from functools import cache
from itertools import combinations
from pathlib import Path

import pytest
from scipy.stats import binom

from benchmarks.known_truth import (
    FEATURES,
    KINDS,
    PROMISED,
    Cell,
    faults,
    is_accepted,
    measure,
    planted_gap,
)
from tests.tables import flattened

SNAPSHOTS = Path(__file__).parent / "snapshots" / "known_truth.json.xz"
# Sentences, and what describes the run. A snapshot holds the figures, names and statuses.
LEFT_OUT = {*"decision message missing next_step note notes provenance reason verdict".split()}
VALUES, UNCERTAINTY = 1e-9, 1e-6  # How far each may move.
# Between them, these hold every two features together.
TRIPLES = [
    tuple(FEATURES[own] for own in sorted((n + step) % 7 for step in (0, 1, 3))) for n in range(7)
]


def quick_cells(kind):
    """Alone, with each feature, with each two among others, and each preset with a few."""
    cells = [Cell(kind, None, own) for own in [(), *combinations(FEATURES, 1), *TRIPLES]]
    for preset in KINDS[kind].presets:
        cells += [Cell(kind, preset, own) for own in [(), TRIPLES[0], TRIPLES[2]]]
    return list(filter(is_accepted, cells))


def snapshot(report):
    figures = flattened(report.to_dict()).items()
    # Race has no planted gap, and its figures are made just as those of sex are.
    others = tuple(
        f"/{section}/{place}/"
        for section in ("audits", "stratified", "trends")
        for place, own in enumerate(getattr(report, section))
        if own.attribute != "sex"
    )
    return {
        path: float(f"{value:.12g}") if isinstance(value, float) else value
        for path, value in figures
        if value is not None
        and LEFT_OUT.isdisjoint(path.split("/"))
        and not path.startswith(others)
    }


@cache
def snapshots():
    return json.loads(lzma.decompress(SNAPSHOTS.read_bytes()))


def near(path, value):
    if not isinstance(value, float):
        return value
    is_uncertainty = path.endswith(("low", "high", "p_value", "standard_error"))
    return pytest.approx(value, rel=UNCERTAINTY if is_uncertainty else VALUES, abs=1e-10)


@pytest.mark.parametrize("cell", [cell for kind in KINDS for cell in quick_cells(kind)], ids=str)
def test_plainly_unfair_data_fails_with_its_planted_gap_and_its_snapshot(cell):
    report = measure(cell, unfair=True, seed=0)
    gap, truth = planted_gap(cell, report, unfair=True)
    assert report.gate.status == "failed"
    # One interval in twenty misses, so each of these hundreds is given twice its length.
    assert 2 * gap.low - gap.value < truth < 2 * gap.high - gap.value
    figures, stored = snapshot(report), snapshots()[str(cell)]
    assert {path: figures.get(path) for path in stored} == {
        path: near(path, value) for path, value in stored.items()
    }


@pytest.mark.parametrize("kind", KINDS)
def test_fair_data_seldom_fails_and_its_intervals_cover(kind):
    cells = quick_cells(kind)
    counts = Counter(
        name for cell in cells for name, is_so in faults(cell, False, 0).items() if is_so
    )
    assert max(counts.values(), default=0) <= binom.isf(0.002, len(cells), PROMISED), counts


if __name__ == "__main__":
    every = (cell for kind in KINDS for cell in quick_cells(kind))
    taken = {str(cell): snapshot(measure(cell, unfair=True, seed=0)) for cell in every}
    SNAPSHOTS.parent.mkdir(exist_ok=True)
    SNAPSHOTS.write_bytes(lzma.compress(json.dumps(taken, indent=0).encode()))
