"""Seeded simulations of skewed pay with unequal spreads. The benchmark of this name has more."""

import numpy as np
import pytest

from benchmarks.amount_coverage import CASES, Case, coverage
from fairaudit.estimate import means


def moments(amounts):
    n, first, second, third = (float(np.sum(amounts**power)) for power in range(4))
    return means.Moments(0, n, second, n, first, n, first, second, n, first, second, third, n)


@pytest.mark.parametrize("case", [*CASES, Case(30, 1000, 1.0, 0.5)], ids=str)
def test_raw_intervals_cover_from_thirty_people(case):
    random, covered = np.random.default_rng(0), []
    for _ in range(2000):
        women, men = (
            moments(random.lognormal(-(sigma**2) / 2, sigma, rows))
            for rows, sigma in zip(case[:2], case[2:], strict=True)
        )
        gap, ratio = means.difference(women, men), means.ratio(women, men)
        covered.append([gap.low <= 0 <= gap.high, ratio.low <= 1 <= ratio.high])
    assert np.mean(covered, axis=0).min() >= 0.93


def test_whole_audits_with_controls_cover_and_seldom_fail():
    found = coverage(CASES[0], draws=100)
    assert found["adjusted"] >= 0.93
    assert found["failed"] <= 0.05
