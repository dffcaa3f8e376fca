"""A scorer beside Fairlearn's, and a model's decisions beside a scikit-learn Pipeline's."""

import statistics
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import sklearn
from fairlearn import metrics
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import fairaudit
from fairaudit.wording import counted


def milliseconds(call: Callable[[], object], repeats: int) -> float:
    """The median of the process's CPU time, after a warm-up."""
    times = []
    for _ in range(repeats + 1):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return 1000 * statistics.median(times[1:])


def show(name: str, ours: Callable[[], object], peer: Callable[[], object], repeats: int) -> None:
    own, other = milliseconds(ours, repeats), milliseconds(peer, repeats)
    print(f"| {name} | {own:.1f} ms | {other:.1f} ms | {other / own:.1f}x |")


def scorers(rows: int) -> None:
    """On synthetic people in four groups. Both times include the model's predictions."""
    rng = np.random.default_rng(0)
    X, groups = rng.normal(size=(rows, 5)), pd.Series(rng.choice(list("abcd"), rows))
    y = (X[:, 0] + rng.normal(size=rows) > 0).astype(int)
    model = LogisticRegression().fit(X, y)
    ours = fairaudit.scorer("disparate_impact_ratio")
    with sklearn.config_context(enable_metadata_routing=True):
        peer = make_scorer(metrics.demographic_parity_ratio)
        peer.set_score_request(sensitive_features=True)
        show(
            f"scorer, {rows:,} rows",
            lambda: ours(model, X, y, sensitive_features=groups),
            lambda: peer(model, X, y, sensitive_features=groups),
            repeats=3,
        )


def decisions() -> None:
    """A fitted model and a FairClassifier, on the same rows as a Pipeline."""
    people = pd.read_csv("sample_data/german_credit.csv")
    spec = {"protected": {"age": {"privileged": "> 25"}}, "label": "credit"}
    options = {"model": "logistic", "methods": ["guarded_fit"], "repeats": 1}
    model = fairaudit.mitigate(people, spec | {"mitigate": options}).model
    X = people[model.columns]
    columns = make_column_transformer(
        (
            make_pipeline(SimpleImputer(), StandardScaler()),
            make_column_selector(dtype_include="number"),
        ),
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number")),
    )
    peer = make_pipeline(columns, LogisticRegression(max_iter=1000)).fit(X, people["credit"])
    fair = fairaudit.FairClassifier(favorable="good").fit(
        X, people["credit"], sensitive_features=people["age"] > 25
    )
    for name, own in (("predict", model), ("FairClassifier.predict", fair)):
        for size in (1, 1_000, 100_000):
            rows = X.iloc[np.arange(size) % len(X)]
            calls = partial(own.predict, rows), partial(peer.predict, rows)
            show(f"{name}, {counted(size, 'row')}", *calls, repeats=30 if size <= 1_000 else 3)


if __name__ == "__main__":
    print("| task | fairaudit | peer | ratio |\n|---|--:|--:|--:|")
    for size in (1_000, 100_000):
        scorers(size)
    decisions()
