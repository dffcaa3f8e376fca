"""Seeded simulations of skewed pay with unequal spreads. The benchmark of this name has more."""

import numpy as np
import pytest

from benchmarks.amount_coverage import CASES, Case, coverage
from fairaudit.estimate import means
from fairaudit.estimate.sums import Sums, Tally
from fairaudit.estimate.variance import Members


def moments(amounts):
    """Of unweighted people, from the sums that the engine would give."""
    powers = np.sum(amounts[:, None] ** np.arange(4), axis=0)
    products = np.array([powers[:2], powers[1:3]])
    terms = {"people": powers[:2], "weighted": products, "squared": products, "cubes": powers}
    sums = Sums({("group", None): Tally.of(terms)})
    return means.Moments(Members.recorded(sums, sums), origin=0)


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
