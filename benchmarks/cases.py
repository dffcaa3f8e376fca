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
    "acs": Case("ACS income (Black, White), 2018 to 2019", "acs.parquet"),
}
SPEC = {"protected": ["group"], "label": {"column": "label", "favorable": [1]}}
_ACS_NUMBERS = ["AGEP", "EDU", "NOC", "NPF", "DENSITY"]
_ACS_CODES = ["PUMA", "MSP", "HOUSING_TYPE", "OWN_RENT", "INDP_CAT"]


def load(name: str, folder: Path) -> pd.DataFrame:
    """Features, with the attribute as `group` and the favorable label as `label` 1."""
    path = folder / CASES[name].file
    frame = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path)
    if name.startswith("compas"):
        frame = frame[frame["race"].isin(["African-American", "Caucasian"])]
        frame = frame.drop(columns=["decile_score", "score_text"])
        group, label = frame.pop("race"), frame.pop("two_year_recid") == 0
    elif name == "acs":
        frame = frame[frame["RAC1P"].isin([1, 2]) & (frame["AGEP"] > 16) & (frame["PINCP"] > 100)]
        group, label = frame["RAC1P"].map({1: "White", 2: "Black"}), frame["PINCP"] > 50_000
        codes = {column: "code " + frame[column].map(str) for column in _ACS_CODES}
        frame = frame[[*_ACS_NUMBERS, "YEAR"]].assign(**codes)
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


def spec(frame: pd.DataFrame) -> dict:
    """Every method gets all the features, so those that fairaudit would leave out are named."""
    return SPEC | {
        "features": {"include": [name for name in frame if name not in ("group", "label")]}
    }


def split(frame: pd.DataFrame, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """70/30, not stratified. Data of two years trains on 70% of one, and is judged on the next."""
    if "YEAR" in frame:
        earlier, later = (rows.drop(columns="YEAR") for _, rows in frame.groupby("YEAR"))
        return earlier.sample(frac=0.7, random_state=seed), later
    train = frame.sample(frac=0.7, random_state=seed)
    return train, frame.drop(train.index)


def scores(test: pd.DataFrame, decisions) -> dict[str, float]:
    """Computed apart from fairaudit, and in the same way for every method."""
    test = test.assign(decision=decisions)
    rates = test.groupby("group")["decision"].mean()
    odds = test.groupby(["label", "group"])["decision"].mean().unstack()
    return {
        "accuracy": float((test["decision"] == test["label"]).mean()),
        "precision": float(test.loc[test["decision"] == 1, "label"].mean()),
        "selected": float(test["decision"].mean()),
        "ratio": float(rates.min() / rates.max()),
        "odds": float((odds.max(axis=1) - odds.min(axis=1)).mean()),
    }
