"""How the audit of probabilistic groups fares where the truth is known.

    python -m benchmarks.probabilistic_groups [--draws 400] [--rows 20000]

Each person's group is drawn from their own probabilities, so these are calibrated, and the
decision depends on the group alone.
"""

import argparse
from typing import NamedTuple

import numpy as np
import pandas as pd

import fairaudit

GROUPS = ["White", "Black", "Hispanic", "Asian", "Other"]
SHARES = np.array([0.62, 0.15, 0.15, 0.06, 0.02])
SPEC = {
    "protected": {"race": {"probabilities": {group: f"p_{group.lower()}" for group in GROUPS}}},
    "prediction": {"column": "approved", "favorable": [1]},
}


class Rates(NamedTuple):
    """Shares of the draws, and the mean of each estimate of the Black-to-White ratio."""

    covered: float
    exit_zero: float
    failed: float
    linear: float
    weighted: float
    threshold: float


def applicants(rows: int, ratio: float, seed: int, rate: float = 0.6) -> pd.DataFrame:
    """Synthetic people. Black applicants are approved `ratio` times as often as all others."""
    random = np.random.default_rng(seed)
    probabilities = random.dirichlet(SHARES, rows)
    group = (random.random((rows, 1)) > probabilities.cumsum(axis=1)[:, :-1]).sum(axis=1)
    people = pd.DataFrame(probabilities, columns=[f"p_{name.lower()}" for name in GROUPS])
    people["true_race"] = np.array(GROUPS)[group]
    people["approved"] = 1 * (random.random(rows) < rate * np.where(group == 1, ratio, 1))
    return people


def simulate(rows: int, ratio: float, draws: int) -> Rates:
    protected = {"race": SPEC["protected"]["race"] | {"privileged": ["White"]}}
    results = []
    for seed in range(draws):
        people = applicants(rows, ratio, seed)
        report = fairaudit.measure(people, SPEC | {"protected": protected})
        audit = report.audit("race")
        black, white = audit.group("Black").metrics, audit.group("White").metrics
        linear = black["disparate_impact_ratio"]
        results.append(
            (
                linear.low <= ratio <= linear.high,
                report.gate.exit_code == 0,
                report.gate.status == "failed",
                linear.value,
                *(black[k].value / white[k].value for k in ("weighted_rate", "threshold_rate")),
            )
        )
    return Rates(*np.mean(results, axis=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=400)
    parser.add_argument("--rows", type=int, default=20_000)
    options = parser.parse_args()
    print("| true ratio | " + " | ".join(Rates._fields) + " |")
    for ratio in (0.62, 1.0):
        rates = simulate(options.rows, ratio, options.draws)
        print(f"| {ratio} | " + " | ".join(f"{own:.3f}" for own in rates) + " |")


if __name__ == "__main__":
    main()
