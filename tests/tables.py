"""Small tables for tests."""

from pathlib import Path

import numpy as np

from fairaudit.estimate.summing import counts_by

ROOT = Path(__file__).parent.parent
LABEL = {"column": "label", "favorable": [1]}
CELLS = ("1,1", "0,1", "1,0", "0,0")


def selections(groups, header="group,hired"):
    """{"A": (8, 10)} is ten rows of group A, eight of them favorable."""
    rows = [f"{name},{int(i < k)}\n" for name, (k, n) in groups.items() for i in range(n)]
    return f"{header}\n{''.join(rows)}"


def confusions(groups):
    """{"A": (TP, FP, FN, TN)} as rows of group, label and decision."""
    rows = [
        f"{name},{cell}\n" * count
        for name, counts in groups.items()
        for cell, count in zip(CELLS, counts, strict=True)
    ]
    return f"group,label,hired\n{''.join(rows)}"


def flattened(value, path=""):
    """A nested report as {path: leaf}, which pytest.approx can compare."""
    if isinstance(value, dict | list | tuple):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {k: v for key, item in items for k, v in flattened(item, f"{path}/{key}").items()}
    return {path: value}


def selection_rate(selected, weight=None, person=None):
    """The share selected with its effective size, as one group of an audit has it."""
    weight = np.ones(len(selected)) if weight is None else weight
    return counts_by(np.zeros(len(selected), int), selected, weight, person)[0].rate(
        "selection_rate"
    )
