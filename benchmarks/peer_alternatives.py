"""LightGBM, plain and under Fairlearn: python -m benchmarks.peer_alternatives FOLDER CASE [SEED].

With no seed, it times one ExponentiatedGradient fit on all the rows.
"""

import json
import sys
import time
import warnings
from pathlib import Path

import pandas as pd
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from lightgbm import LGBMClassifier

from benchmarks import cases
from benchmarks.peer_mitigate import matrices


def learner() -> LGBMClassifier:
    return LGBMClassifier(verbose=-1, n_jobs=1)


def reductions(x, train: pd.DataFrame) -> ExponentiatedGradient:
    model = ExponentiatedGradient(learner(), DemographicParity())
    return model.fit(x, train["label"], sensitive_features=train["group"])


def on_split(train: pd.DataFrame, test: pd.DataFrame) -> dict:
    x, x_test = matrices(train, test, aware=False)
    decisions = {
        "None": learner().fit(x, train["label"]).predict(x_test),
        "Fairlearn reductions": reductions(x, train).predict(x_test, random_state=0),
    }
    return {method: cases.scores(test, own) for method, own in decisions.items()}


def timed(frame: pd.DataFrame) -> dict:
    x, _ = matrices(frame, frame[:1], aware=False)
    began = time.process_time()
    reductions(x, frame)
    return {"seconds": time.process_time() - began}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder, name, *seed = sys.argv[1:]
    frame = cases.load(name, Path(folder))
    print(json.dumps(on_split(*cases.split(frame, int(seed[0]))) if seed else timed(frame)))
