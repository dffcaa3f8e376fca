"""Writes payroll.csv: 900 synthetic employees. No real person or employer is in it.

Pay follows level, department and tenure. Two gaps are planted: women are less often at the senior
levels, and at equal level, department and tenure they are paid 7% less.
"""

from pathlib import Path

import numpy as np
import pandas as pd

LEVELS = {"Associate": 41_000, "Specialist": 52_000, "Senior": 66_000, "Lead": 84_000}
DEPARTMENTS = {"Engineering": 1.12, "Finance": 1.05, "Operations": 0.95, "Sales": 1.0}
PENALTY = 0.07


def payroll(rows: int = 900, seed: int = 0) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    is_woman = random.random(rows) < 0.45
    level = random.binomial(3, np.where(is_woman, 0.36, 0.44))
    department = random.choice(list(DEPARTMENTS), rows)
    tenure = random.gamma(2 + level, 1.6).round(1)
    salary = np.array(list(LEVELS.values()))[level] * [DEPARTMENTS[own] for own in department]
    salary *= np.exp(0.008 * tenure + random.normal(0, 0.07, rows)) * (1 - PENALTY * is_woman)
    has_bonus = random.random(rows) < 0.35 + 0.15 * level
    return pd.DataFrame(
        {
            "employee_id": np.arange(1001, 1001 + rows),
            "sex": np.where(is_woman, "Female", "Male"),
            "level": np.array(list(LEVELS))[level],
            "department": department,
            "tenure": tenure,
            "salary": salary.round().astype(int),
            "bonus": (has_bonus * salary * random.uniform(0.02, 0.12, rows)).round().astype(int),
        }
    )


if __name__ == "__main__":
    payroll().to_csv(Path(__file__).with_name("payroll.csv"), index=False, lineterminator="\n")
