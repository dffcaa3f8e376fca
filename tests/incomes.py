"""Synthetic applicants with whole-number incomes, among which a code such as -9 stands out."""

import numpy as np
import pandas as pd

SPEC = {
    "protected": ["group"],
    "label": {"column": "label", "favorable": [1]},
    "mitigate": {"methods": ["reweighing"], "repeats": 1},
}


def applicants(rows=600):
    random = np.random.default_rng(0)
    income = random.integers(20, 90, rows)
    return pd.DataFrame(
        {
            "group": random.choice(["A", "B"], rows),
            "income": income,
            "tenure": random.integers(18, 70, rows),
            "region": random.choice(["north", "south", "Unknown"], rows),
            "label": (income + random.normal(0, 15, rows) > 55).astype(int),
        }
    )
