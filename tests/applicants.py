"""Synthetic applicants, and the parts of mitigation that tests look inside."""

import numpy as np
import pandas as pd

from fairaudit.decision.engine import gate_rules
from fairaudit.job import open_job
from fairaudit.models.learners import Learner
from fairaudit.search.mitigation_data import read_mitigation_data
from fairaudit.search.tuner import SearchPlan, Tuner

SPEC = {"protected": {"group": {}}, "label": {"column": "label", "favorable": [1]}}
SEPARATION = {"worldview": "WYSIWYG", "favorable_label_type": "assistive"}
SUFFICIENCY = {"worldview": "WYSIWYG", "favorable_label_type": "non-punitive"}


def applicants(rows=3000, groups="AB", seed=0, gap=1.0):
    """Later groups get the favorable label less often. `area` and `tenure` are proxies."""
    random = np.random.default_rng(seed)
    group = random.integers(len(groups), size=rows)
    behind = group / (len(groups) - 1)
    skill, noise = random.normal(size=(2, rows))
    tenure = random.normal(-1.5 * gap * behind)
    area = np.where(random.random(rows) < 0.6, group, random.integers(len(groups), size=rows))
    chance = 1 / (1 + np.exp(-(0.6 + 1.5 * skill + 0.6 * tenure - 0.7 * gap * behind)))
    return pd.DataFrame(
        {
            "group": np.array(list(groups))[group],
            "skill": skill,
            "tenure": tenure,
            "noise": noise,
            "area": [f"area {number}" for number in area],
            "label": (random.random(rows) < chance).astype(int),
        }
    )


def spec(aware=False, **options):
    keys = {key: options.pop(key) for key in list(options) if key in TOP_LEVEL}
    # One split and one kind of learner keep the tests quick.
    quick = {"protected_in_deployment": aware, "repeats": 1, "model": "logistic"}
    return SPEC | keys | {"mitigate": quick | options}


TOP_LEVEL = set(
    "protected label score prediction weight count gate features construct worldview "
    "favorable_label_type".split()
)


def tuner(frame, aware=True, **options):
    with open_job(frame, spec(aware, **options)) as job:
        data = read_mitigation_data(job.source, job.spec, None)
    return Tuner.of(SearchPlan(data, Learner(), gate_rules(job.spec), None, 1000), data.people, 0)


def ratio(groups, decisions, weights=None):
    weights = np.ones(len(groups)) if weights is None else np.asarray(weights)
    groups = np.asarray(groups)
    rates = [np.average(decisions, weights=weights * (groups == g)) for g in np.unique(groups)]
    return min(rates) / max(rates)
