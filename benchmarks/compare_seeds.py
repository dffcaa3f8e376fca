"""How often `compare` fails between models that differ only in seed, and whether it sees a harm.

Run: python -m benchmarks.compare_seeds DATA, where the folder DATA holds adult.parquet.
"""

import argparse
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.model_selection import train_test_split

import fairaudit

SPEC = {"protected": ["race", "sex"], "prediction": "approved", "label": "repaid"}
WORLDVIEWS = {"WAE": {}, "WYSIWYG": {"worldview": "WYSIWYG", "favorable_label_type": "assistive"}}


def decisions(folder: Path, split: int) -> list[pd.DataFrame]:
    """Twelve models' decisions about one fixed 30% of Adult."""
    adult = pd.read_parquet(folder / "adult.parquet")
    y = adult["income"].astype(str).str.startswith(">")
    X = adult.drop(columns=["income", "fnlwgt", "race", "sex"])
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    train, test = train_test_split(adult.index, test_size=0.3, random_state=split)
    people = adult.loc[test, ["race", "sex"]].assign(repaid=y[test])
    # With no sampling of rows or columns, LightGBM's seed would change nothing.
    sampled = {"subsample": 0.8, "subsample_freq": 1, "colsample_bytree": 0.8, "verbose": -1}
    models = (LGBMClassifier(random_state=seed, **sampled) for seed in range(12))
    return [
        people.assign(approved=own.fit(X.loc[train], y[train]).predict(X.loc[test]))
        for own in models
    ]


def harmed(frame: pd.DataFrame, column: str, group: str, share: float) -> pd.DataFrame:
    """With a share of one group's approvals turned into refusals."""
    lost = (frame[column] == group) & (np.random.default_rng(0).random(len(frame)) < share)
    return frame.assign(approved=frame["approved"] & ~lost)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    folder = parser.parse_args().data
    print("| Split | Worldview | Pairs that fail | A fifth of women's approvals lost: caught |")
    print("|--:|---|--:|--:|")
    for split in range(3):
        frames = decisions(folder, split)
        for name, keys in WORLDVIEWS.items():
            reports = [fairaudit.measure(frame, SPEC | keys) for frame in frames]
            failed = sum(not fairaudit.compare(*pair) for pair in permutations(reports, 2))
            worse = [
                fairaudit.measure(harmed(f, "sex", "Female", 0.2), SPEC | keys) for f in frames
            ]
            caught = sum(not fairaudit.compare(*pair) for pair in zip(reports, worse, strict=True))
            print(f"| {split} | {name} | {failed} of 132 | {caught} of 12 |", flush=True)


if __name__ == "__main__":
    main()
