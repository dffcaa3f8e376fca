"""Small tables for tests."""

from pathlib import Path

import numpy as np

from fairaudit.estimate.summing import counts_by

ROOT = Path(__file__).parent.parent
LABEL = {"column": "label", "favorable": [1]}
CELLS = ("1,1", "0,1", "1,0", "0,0")
ORDER = {"column": "stage", "order": ["Applied", "Screen", "Interview", "Offer"]}
# A goes 500, 400, 240, 72 and B goes 500, 400, 164, 66: 60% against 41% at one step.
ENDS = {"A": [100, 160, 168, 72], "B": [100, 236, 98, 66]}
HOSTILE = [
    "<script>alert(1)</script></svg>",
    "a|b \"q\" 'r' [x](http://y) `c` *d* _e_ &amp; $f$ \\",
    "=cmd()\x1b[31m\x07 ]]> @team #1 www.example.org :smile:",
]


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


def by_stage(extra="", ends=ENDS):
    rows = [
        f"{group},{stage},Closed\n" * people
        for group, counts in ends.items()
        for stage, people in zip(ORDER["order"], counts, strict=True)
    ]
    return "group,stage,disposition\n" + "".join(rows) + extra


def counted(rows, header):
    """Each row is its keys, then the selected and all people."""
    lines = [f"{','.join(keys)},1,{k}\n{','.join(keys)},0,{n - k}\n" for *keys, k, n in rows]
    return f"{header},hired,n\n{''.join(lines)}"


def stratified(measure, strata):
    rows = [
        (name, g, *own) for name, both in strata.items() for g, own in zip("MF", both, strict=True)
    ]
    protected = {"group": {"privileged": ["M"]}}
    result = measure(counted(rows, "site,group"), count="n", strata=["site"], protected=protected)
    return result, result.report["stratified"][0]


def flattened(value, path=""):
    """A nested report as {path: leaf}, which pytest.approx can compare."""
    if isinstance(value, dict | list | tuple):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {k: v for key, item in items for k, v in flattened(item, f"{path}/{key}").items()}
    return {path: value}


def figures(report):
    return flattened(report.to_dict() | {"provenance": None})


def selection_rate(selected, weight=None, person=None):
    """The share selected with its effective size, as one group of an audit has it."""
    weight = np.ones(len(selected)) if weight is None else weight
    return counts_by(np.zeros(len(selected), int), selected, weight, person)[0].rate(
        "selection_rate"
    )
