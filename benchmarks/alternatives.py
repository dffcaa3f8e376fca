"""The less discriminatory alternative to a LightGBM model, at that model's selection rate.

Every method trains on the same rows and features, and is judged on rows that none of them saw.
"""

import argparse
import time
from pathlib import Path

import pandas as pd

import fairaudit
from benchmarks import cases
from benchmarks.timing import ask_peer

NAMES = ["adult", "compas", "acs"]
OURS = {
    "fairaudit, default": {},
    "fairaudit, may reverse": {"allow": ["reversal"]},
    "`guarded_threshold`, blind": {"allow": ["reversal"], "methods": ["guarded_threshold"]},
    "`drop_features` alone": {"allow": ["reversal"], "methods": ["drop_features"]},
}


def spec(train: pd.DataFrame, **options) -> dict:
    return cases.spec(train) | {"mitigate": {"model": "lightgbm", **options}}


def ours(train: pd.DataFrame, test: pd.DataFrame, seed: int, options: dict) -> dict:
    # Repeats come after the choice and never change the model, so they are skipped for time.
    result = fairaudit.mitigate(train, spec(train, seed=seed, repeats=1, **options))
    decisions = result.model.predict(test[result.model.columns])
    return cases.scores(test, decisions) | {"chosen": result.chosen, "exit 0": result.gate.passed}


def compare(name: str, folder: Path, python: str | None, splits: int) -> None:
    frame, rows = cases.load(name, folder), []
    for seed in range(splits):
        results = ask_peer(python, "peer_alternatives", folder, name, seed) if python else {}
        for title, options in OURS.items():
            results[title] = ours(*cases.split(frame, seed), seed, options)
        rows += [{"method": method, **figures} for method, figures in results.items()]
    table = pd.DataFrame(rows)
    table["passed"] = table["ratio"].round(12) >= 0.8
    print(f"\n{cases.CASES[name].title}, {splits} splits: precision / ratio / passed / selected")
    for method, own in table.groupby("method", sort=False).mean(numeric_only=True).iterrows():
        figures = f"{own.precision:.4f} / {own.ratio:.2f} / {own.passed:.0%} / {own.selected:.1%}"
        print(f"| {method} | {figures} |")
    default = table[table["method"] == "fairaudit, default"]
    print(f"Winners: {default['chosen'].value_counts().to_dict()}", end="; ")
    print(f"exit 0: {int(default['exit 0'].sum())}", flush=True)


def compare_time(folder: Path, python: str) -> None:
    """In CPU seconds, with imports and reading left out on both sides."""
    frame = cases.load("adult", folder)
    fairaudit.mitigate(frame[:500], spec(frame, methods=["reweighing"], repeats=1))
    began = time.process_time()
    fairaudit.mitigate(frame, spec(frame))
    seconds = time.process_time() - began
    theirs = ask_peer(python, "peer_alternatives", folder, "adult")["seconds"]
    print(f"The search: {seconds:.1f} s. One peer fit: {theirs:.1f} s. {seconds / theirs:.1f}x.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds adult.parquet, compas.csv, acs.parquet")
    parser.add_argument("--peers", help="a Python that has the peers installed")
    parser.add_argument("--cases", nargs="*", default=NAMES, choices=NAMES)
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--time", action="store_true", help="also time the search on Adult")
    arguments = parser.parse_args()
    if arguments.time:
        if not arguments.peers:
            parser.error("--time needs --peers")
        compare_time(arguments.folder, arguments.peers)
    for case in arguments.cases:
        compare(case, arguments.folder, arguments.peers, arguments.splits)
