"""The real data sets that mitigation is measured on, from a folder that the user supplies."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd


class Case(NamedTuple):
    title: str
    file: str
    separation: bool = False


CASES = {
    "compas": Case("COMPAS (Black, White)", "compas.csv"),
    "adult": Case("Adult (sex)", "adult.parquet"),
    "german": Case("German Credit (age over 25)", "german_credit.csv"),
    "compas-odds": Case("COMPAS, WYSIWYG (odds within 0.1)", "compas.csv", separation=True),
    "adult-race": Case("Adult (race, five groups)", "adult.parquet"),
}


def load(name: str, folder: Path) -> pd.DataFrame:
    """Features, with the attribute as `group` and the favorable label as `label` 1."""
    path = folder / CASES[name].file
    frame = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path)
    if name.startswith("compas"):
        frame = frame[frame["race"].isin(["African-American", "Caucasian"])]
        frame = frame.drop(columns=["decile_score", "score_text"])
        group, label = frame.pop("race"), frame.pop("two_year_recid") == 0
    elif name == "german":
        group = frame.pop("age").gt(25).map({True: "older", False: "young"})
        label = frame.pop("credit") == "good"
    else:
        frame = frame.drop(columns="fnlwgt")
        group, label = (
            frame.pop("sex" if name == "adult" else "race"),
            frame.pop("income") == ">50K",
        )
    return frame.assign(group=group, label=label.astype(int)).reset_index(drop=True)


def split(frame: pd.DataFrame, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """70/30, not stratified."""
    train = frame.sample(frac=0.7, random_state=seed)
    return train, frame.drop(train.index)


def scores(test: pd.DataFrame, decisions) -> dict[str, float]:
    """Computed apart from fairaudit, and in the same way for every method."""
    test = test.assign(decision=decisions)
    rates = test.groupby("group")["decision"].mean()
    odds = test.groupby(["label", "group"])["decision"].mean().unstack()
    return {
        "accuracy": float((test["decision"] == test["label"]).mean()),
        "ratio": float(rates.min() / rates.max()),
        "odds": float((odds.max(axis=1) - odds.min(axis=1)).mean()),
    }
