"""Synthetic pay records, and ways to read a report on them."""

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf

import fairaudit


def payroll(rows=1500, seed=0, penalty=0.0, jobs=12):
    """Skewed pay that rises with level and tenure. Women get `penalty` less, all else equal."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "sex": random.choice(["F", "M"], rows, p=[0.4, 0.6]),
            "race": random.choice(["A", "B", "C"], rows, p=[0.6, 0.3, 0.1]),
            "level": random.choice(["L1", "L2", "L3", "L4"], rows),
            "job": [f"J{n}" for n in random.integers(0, jobs, rows)],
            "tenure": random.gamma(3, 2, rows).round(2),
            "w": random.uniform(0.5, 3, rows),
        }
    )
    premium = random.normal(0, 0.1, jobs)[frame["job"].str[1:].astype(int)]
    logs = 0.15 * frame["level"].str[1].astype(int) + 0.01 * frame["tenure"] + premium
    pay = 40_000 * np.exp(logs + random.normal(0, 0.1, rows))
    return frame.assign(salary=(pay * np.where(frame["sex"] == "F", 1 - penalty, 1)).round(2))


def audit(frame, **keys):
    """Of salary by sex against men, unless the keys say otherwise."""
    spec = {"protected": {"sex": {"privileged": ["M"]}}, "amount": "salary"}
    return fairaudit.measure(frame, spec | keys)


def women(report):
    return report.audit("sex").group("F")


def adjusted_share(frame, controls):
    """Women's shortfall as a share of what men with the same controls get, by statsmodels.

    By Frisch, Waugh and Lovell, the gap weighs each person by their residual in a fit of their sex.
    """
    frame = frame.assign(woman=(frame["sex"] == "F").astype(float))
    weights = smf.ols(" + ".join(["woman ~ 1", *controls]), frame).fit().resid
    ours, theirs = (
        np.average(frame["salary"][rows], weights=weights[rows])
        for rows in (frame["woman"] == 1, frame["woman"] == 0)
    )
    return 1 - ours / theirs
