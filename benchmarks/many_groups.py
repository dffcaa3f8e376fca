"""The search on synthetic problems with three to six groups, where a passing model is known.

Some features are alike in every group, and the others are shifted by group. The label depends on
both. The known model ranks people by the true effect of the first kind alone, so it treats all
groups alike, and it selects as many people as the winner does.
"""

import argparse
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

import fairaudit

NEW_ROWS = 100_000
SPEC = {"worldview": "WAE", "protected": {"group": {}}, "label": {"column": "good", "favorable": 1}}


class Problem(NamedTuple):
    rows: int
    shares: np.ndarray
    neutral: np.ndarray  # The slopes of the features that are alike in every group.
    shifted: np.ndarray
    shifts: np.ndarray  # By group and shifted feature.
    intercept: float

    @classmethod
    def drawn(cls, seed: int) -> "Problem":
        random = np.random.default_rng(seed)
        groups, proxies = 3 + seed % 4, random.integers(1, 3)
        shares = 0.06 + (1 - 0.06 * groups) * random.dirichlet(np.full(groups, 2.0))
        order = random.permutation(np.linspace(0, 1, groups))
        return cls(
            int(random.choice([3_000, 6_000, 12_000])),
            shares,
            random.uniform(0.5, 1.5, random.integers(2, 5)) * random.choice([-1, 1]),
            random.uniform(0.4, 0.9, proxies),
            (0.5 - order[:, None]) * random.uniform(1, 2, proxies),
            random.uniform(-1, 1),
        )

    def people(self, rows: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
        """With the known model's score."""
        random = np.random.default_rng(seed)
        group = random.choice(len(self.shares), rows, p=self.shares)
        neutral = random.normal(size=(rows, len(self.neutral)))
        shifted = random.normal(size=(rows, len(self.shifted))) + self.shifts[group]
        score = neutral @ self.neutral
        good = random.random(rows) < expit(self.intercept + score + shifted @ self.shifted)
        frame = pd.DataFrame(np.hstack([neutral, shifted]).round(3)).add_prefix("x")
        return frame.assign(group=np.array(list("ABCDEF"))[group], good=good.astype(int)), score


def trial(seed: int) -> dict:
    problem = Problem.drawn(seed)
    train, _ = problem.people(problem.rows, 1000 + seed)
    result = fairaudit.mitigate(train, SPEC | {"mitigate": {"repeats": 1}})
    new, score = problem.people(NEW_ROWS, 2000 + seed)
    decided = np.asarray(result.model.predict(new[result.model.columns])).astype(int)
    known = score > np.quantile(score, 1 - decided.mean())
    audit = fairaudit.measure(
        new[["group"]].assign(decided=decided),
        {"protected": {"group": {}}, "prediction": {"column": "decided", "favorable": 1}},
    )
    rates = pd.Series(decided).groupby(new["group"]).mean()
    return {
        "groups": len(problem.shares),
        "rows": problem.rows,
        "chosen": result.chosen,
        "exit 0": result.gate.passed,
        "passes": audit.gate.passed,
        "ratio": rates.min() / rates.max(),
        "lead": 100 * ((decided == new["good"]).mean() - (known == new["good"]).mean()),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="The first problem's seed.")
    parser.add_argument("--problems", type=int, default=20)
    options = parser.parse_args()
    table = pd.DataFrame(map(trial, range(options.first, options.first + options.problems)))
    print(table.round(3).to_string())
    print(
        f"Passes on new rows: {table['passes'].mean():.0%}. Exit 0: {table['exit 0'].mean():.0%}. "
        f"Accuracy against the known model: {table['lead'].mean():+.2f} points."
    )


if __name__ == "__main__":
    main()
