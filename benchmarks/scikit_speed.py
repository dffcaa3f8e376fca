"""A scorer beside Fairlearn's, and one row's decision beside a scikit-learn Pipeline's."""

import statistics
import time
from collections.abc import Callable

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


def one_row() -> None:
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
    row = X.iloc[:1]
    show("predict, one row", lambda: model.predict(row), lambda: peer.predict(row), repeats=30)


if __name__ == "__main__":
    print("| task | fairaudit | peer | ratio |\n|---|--:|--:|--:|")
    for size in (1_000, 100_000):
        scorers(size)
    one_row()
