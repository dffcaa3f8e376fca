"""Metrics by group with intervals, beside Fairlearn's MetricFrame, on synthetic people."""

import argparse
import time
from collections.abc import Callable

import numpy as np
from fairlearn.metrics import MetricFrame
from sklearn import metrics

import fairaudit

OF_DECISIONS = {
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "precision": metrics.precision_score,
    "recall": metrics.recall_score,
    "f1": metrics.f1_score,
}
OWN = {"mcc": metrics.matthews_corrcoef}


def seconds(call: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def compare(rows: int, draws: int | None, sample: int) -> None:
    """The peer makes `sample` of its draws. Each costs the same, so its time is scaled up."""
    random = np.random.default_rng(0)
    y = (random.random(rows) < 0.4) * 1
    score = random.normal(y)
    common = {"y_true": y, "sensitive_features": random.choice(list("ABCD"), rows)}
    decided = (score > 0.5) * 1

    def peer(functions: dict, predicted: np.ndarray) -> float:
        def frame(**keys: object) -> float:
            return seconds(
                lambda: MetricFrame(metrics=functions, y_pred=predicted, **common, **keys)
            )

        once = frame()
        if not draws:
            return once
        drawn = frame(n_boot=sample, ci_quantiles=[0.025, 0.975], random_state=0)
        return once + (drawn - once) * draws / sample

    def ours(wanted: object, repeats: int, **keys: object) -> float:
        arrays = common | {"y_pred": decided, "metrics": wanted} | keys
        return seconds(lambda: fairaudit.measure(**arrays), repeats)

    four = peer(OF_DECISIONS, decided)
    five = four + peer({"roc_auc": metrics.roc_auc_score}, score)
    jobs = {
        "Four metrics of decisions": (ours([*OF_DECISIONS], 5), four),
        "Those and AUC": (ours([*OF_DECISIONS, "roc_auc"], 5, y_score=score), five),
    }
    if draws:
        jobs["A function"] = ours(OWN, 1), peer(OWN, decided)
    for job, (own, other) in jobs.items():
        print(
            f"| {job} | {rows:,} | {own:.3f} s | {other:.1f} s | {other / own:,.1f}x |", flush=True
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", type=int, default=1000, help="How many of 1,000 draws to time.")
    options = parser.parse_args()
    fairaudit.measure(
        y_true=[0, 1] * 9, y_pred=[0, 1] * 9, sensitive_features=list("ABC") * 6, metrics=OWN
    )
    print("| Metrics | Rows | fairaudit | MetricFrame | Ratio |\n|---|--:|--:|--:|--:|")
    for size, boots in ((1000, 1000), (100_000, 1000), (1_000_000, None)):
        compare(size, boots, options.sample)
