"""How often a delivered model passes on unseen rows, and at what accuracy, beside the peers."""

import argparse
import json
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks import cases
from benchmarks.timing import FAIRAUDIT, ask_peer, run

NAMES = [name for name in cases.CASES if name != "acs"]


def spec(name: str, aware: bool, train: pd.DataFrame, allow: list[str]) -> dict:
    # Repeats come after the choice and never change the model, so they are skipped for time.
    options = {"protected_in_deployment": aware, "repeats": 1, "capacity": "free", "allow": allow}
    # The peers aim at four-fifths alone.
    keys = cases.spec(train) | {"gate": {"rules": {"four_fifths": 0.8}}}
    if cases.CASES[name].separation:
        keys |= {"worldview": "WYSIWYG", "favorable_label_type": "assistive"}
        keys |= {"gate": {"rules": {"average_absolute_odds_difference": 0.1}}}
    return keys | {"mitigate": options}


def ours(
    name: str, train: pd.DataFrame, test: pd.DataFrame, aware: bool, allow: list[str]
) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        seen, unseen = f"{folder}/train.parquet", f"{folder}/test.parquet"
        model, out = f"{folder}/model", f"{folder}/out.parquet"
        train.to_parquet(seen, index=False)
        test.drop(columns=["label"] if aware else ["label", "group"]).to_parquet(
            unseen, index=False
        )
        Path(folder, "fairaudit.yaml").write_text(json.dumps(spec(name, aware, train, allow)))
        run([FAIRAUDIT, "mitigate", seen, "--out", model])
        run([FAIRAUDIT, "apply", model, unseen, "--out", out])
        return cases.scores(test, pd.read_parquet(out)["fair_decision"].to_numpy())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, help="holds compas.csv, adult.parquet, german_credit.csv"
    )
    parser.add_argument("--peers", help="a Python that has the peers installed")
    parser.add_argument("--cases", nargs="+", default=NAMES, choices=NAMES)
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--blind", action="store_true", help="skip the aware search")
    arguments = parser.parse_args()
    for name in arguments.cases:
        frame, rows = cases.load(name, arguments.folder), []
        for seed in range(arguments.splits):
            results = {}
            if arguments.peers:
                results = ask_peer(arguments.peers, "peer_mitigate", arguments.folder, name, seed)
            for aware in [False] if arguments.blind else [False, True]:
                for allow in ([], ["reversal"]):
                    title = (
                        f"fairaudit, {'aware' if aware else 'blind'}{', may reverse' * len(allow)}"
                    )
                    results[title] = ours(name, *cases.split(frame, seed), aware, allow)
            rows += [{"method": method, **figures} for method, figures in results.items()]
        table = pd.DataFrame(rows)
        gap = "odds" if cases.CASES[name].separation else "ratio"
        table["passed"] = table[gap] <= 0.1 if gap == "odds" else table[gap].round(12) >= 0.8
        print(f"\n{cases.CASES[name].title}, {arguments.splits} splits: accuracy / {gap} / passed")
        for method, own in table.groupby("method", sort=False).mean().iterrows():
            print(
                f"| {method} | {own.accuracy:.4f} / {own[gap]:.2f} / {own.passed:.0%} |", flush=True
            )


if __name__ == "__main__":
    main()
