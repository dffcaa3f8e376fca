"""Times one peer's fit on Adult (sex): python -m benchmarks.peer_fits FOLDER MITIGATOR."""

import json
import os
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import cases
from benchmarks.peer_mitigate import learner, matrices

SIDES = {"unprivileged_groups": [{"male": 0}], "privileged_groups": [{"male": 1}]}


class Peers:
    """Each method returns a function that fits and one that predicts."""

    def __init__(self, train: pd.DataFrame, test: pd.DataFrame) -> None:
        self.train, self.test = train, test
        self.x, self.x_test = matrices(train, test, aware=True)
        self.base = learner().fit(self.x, train["label"])

    def dataset(self, part: pd.DataFrame, x: np.ndarray | None = None, scored: bool = False):
        from aif360.datasets import BinaryLabelDataset

        table = pd.DataFrame(np.empty((len(part), 0)) if x is None else x).add_prefix("x")
        table = table.assign(
            male=(part["group"] == "Male").to_numpy() * 1, label=part["label"].to_numpy()
        )
        data = BinaryLabelDataset(
            df=table, label_names=["label"], protected_attribute_names=["male"]
        )
        if scored:
            data.scores = self.base.predict_proba(self.x if part is self.train else self.x_test)[
                :, 1:
            ]
            data.labels = (data.scores > 0.5) * 1.0
        return data

    def reductions(self):
        from fairlearn.reductions import DemographicParity, ExponentiatedGradient

        x, x_test = matrices(self.train, self.test, aware=False)
        model = ExponentiatedGradient(learner(), DemographicParity())
        return (
            lambda: model.fit(x, self.train["label"], sensitive_features=self.train["group"]),
            lambda: model.predict(x_test, random_state=0),
        )

    def equalized_odds(self):
        from fairlearn.postprocessing import ThresholdOptimizer

        model = ThresholdOptimizer(estimator=self.base, prefit=True)
        return (
            lambda: model.fit(self.x, self.train["label"], sensitive_features=self.train["group"]),
            lambda: model.predict(
                self.x_test, sensitive_features=self.test["group"], random_state=0
            ),
        )

    def _post(self, model):
        truth, scored = self.dataset(self.train), self.dataset(self.train, scored=True)
        unseen = self.dataset(self.test, scored=True)
        return lambda: model.fit(truth, scored), lambda: model.predict(unseen).labels.ravel()

    def reject_option(self):
        from aif360.algorithms.postprocessing import RejectOptionClassification

        # One threshold, as ours has. Its default of 100 takes 100 times as long.
        fixed = {"low_class_thresh": 0.5, "high_class_thresh": 0.501, "num_class_thresh": 1}
        return self._post(
            RejectOptionClassification(**SIDES, **fixed, metric_lb=-0.01, metric_ub=0.01)
        )

    def calibrated_equalized_odds(self):
        from aif360.algorithms.postprocessing import CalibratedEqOddsPostprocessing

        return self._post(CalibratedEqOddsPostprocessing(**SIDES, cost_constraint="fnr", seed=0))

    def _in(self, model):
        x, x_test = matrices(self.train, self.test, aware=False)
        data, unseen = self.dataset(self.train, x), self.dataset(self.test, x_test)
        return lambda: model.fit(data), lambda: model.predict(unseen).labels.ravel()

    def prejudice_remover(self):
        from aif360.algorithms.inprocessing import PrejudiceRemover

        # AIF360 trains it by running `python`, which must be the one that has the peers.
        os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        return self._in(PrejudiceRemover(eta=25, sensitive_attr="male", class_attr="label"))

    def meta_fair(self):
        from aif360.algorithms.inprocessing import MetaFairClassifier

        return self._in(MetaFairClassifier(tau=0.8, sensitive_attr="male", type="sr", seed=0))

    def disparate_impact_remover(self):
        from aif360.algorithms.preprocessing import DisparateImpactRemover

        # It can only repair all rows at once, and gets just the numeric columns.
        x = np.vstack(matrices(self.train, self.test, aware=False))
        both = pd.concat([self.train, self.test])
        numeric = both.drop(columns="label").select_dtypes("number").shape[1]
        data, model = self.dataset(both, x[:, :numeric]), learner()

        def fit():
            remover = DisparateImpactRemover(sensitive_attribute="male")
            x[:, :numeric] = remover.fit_transform(data).features[:, :numeric]
            model.fit(x[: len(self.train)], self.train["label"])

        return fit, lambda: model.predict(x[len(self.train) :])

    def reweighing(self):
        from aif360.algorithms.preprocessing import Reweighing

        x, x_test = matrices(self.train, self.test, aware=False)
        data, model = self.dataset(self.train), learner()
        return (
            lambda: model.fit(
                x, self.train["label"], Reweighing(**SIDES).fit_transform(data).instance_weights
            ),
            lambda: model.predict(x_test),
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    train, test = cases.split(cases.load("adult", Path(sys.argv[1])), 0)
    fit, predict = getattr(Peers(train, test), sys.argv[2])()
    began = time.perf_counter()
    fit()
    seconds = time.perf_counter() - began
    print(json.dumps({"seconds": seconds, **cases.scores(test, predict())}))
