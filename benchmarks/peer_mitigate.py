"""Peers on one split: python -m benchmarks.peer_mitigate FOLDER CASE SEED [METHOD]."""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from benchmarks import cases


def learner() -> LogisticRegression:
    return LogisticRegression(solver="newton-cholesky")


def matrices(train: pd.DataFrame, test: pd.DataFrame, aware: bool) -> list[np.ndarray]:
    """Numbers standardised and categories one-hot, as in fairaudit."""
    both = pd.concat([train, test]).drop(columns=["label"] + ["group"] * (not aware))
    numbers = both.select_dtypes("number").columns
    both[numbers] = (both[numbers] - train[numbers].mean()) / train[numbers].std()
    return np.split(pd.get_dummies(both).to_numpy(float), [len(train)])


def unmitigated(train, test, separation):
    x, x_test = matrices(train, test, aware=False)
    return learner().fit(x, train["label"]).predict(x_test)


def reweighing(train, test, separation):
    from aif360.sklearn.preprocessing import Reweighing

    x, x_test = matrices(train, test, aware=False)
    indexed = train.set_index("group")
    _, weights = Reweighing("group").fit_transform(indexed, indexed["label"])
    return learner().fit(x, train["label"], sample_weight=weights).predict(x_test)


def reductions(train, test, separation, **bound):
    from fairlearn.reductions import DemographicParity, EqualizedOdds, ExponentiatedGradient

    x, x_test = matrices(train, test, aware=False)
    model = ExponentiatedGradient(
        learner(), (EqualizedOdds if separation else DemographicParity)(**bound)
    )
    model.fit(x, train["label"], sensitive_features=train["group"])
    return model.predict(x_test, random_state=0)


def bounded_reductions(train, test, separation):
    bound = {"difference_bound": 0.05} if separation else {"ratio_bound": 0.8}
    return reductions(train, test, separation, **bound)


def threshold_optimizer(train, test, separation):
    from fairlearn.postprocessing import ThresholdOptimizer

    x, x_test = matrices(train, test, aware=True)
    constraints = "equalized_odds" if separation else "demographic_parity"
    model = ThresholdOptimizer(estimator=learner(), constraints=constraints)
    model.fit(x, train["label"], sensitive_features=train["group"])
    return model.predict(x_test, sensitive_features=test["group"], random_state=0)


def oxonfair(train, test, separation):
    from oxonfair import DataDict, FairPredictor, group_metrics

    x, x_test = matrices(train, test, aware=True)
    y, groups = train["label"].to_numpy(), train["group"].to_numpy()
    model = FairPredictor(learner().fit(x, y), DataDict(y, x, groups))
    if separation:
        model.fit(group_metrics.accuracy, group_metrics.equalized_odds, 0.1)
    else:
        model.fit(group_metrics.accuracy, group_metrics.disparate_impact, 0.8)
    return model.predict(DataDict(test["label"].to_numpy(), x_test, test["group"].to_numpy()))


METHODS = {
    "None": unmitigated,
    "AIF360 reweighing, blind": reweighing,
    "Fairlearn reductions, bounded, blind": bounded_reductions,
    "Fairlearn reductions, default, blind": reductions,
    "Fairlearn ThresholdOptimizer, aware": threshold_optimizer,
    "OxonFair, aware": oxonfair,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder, name, seed, *only = sys.argv[1:]
    train, test = cases.split(cases.load(name, Path(folder)), int(seed))
    results = {
        method: cases.scores(test, METHODS[method](train, test, cases.CASES[name].separation))
        for method in only or METHODS
        # On five groups OxonFair, at its default grid, runs out of memory on a 24 GB machine.
        if METHODS[method] is not oxonfair or train["group"].nunique() < 5
    }
    print(json.dumps(results))
