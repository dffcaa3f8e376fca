"""A pay audit with ten controls against pandas with statsmodels, as whole processes.

At 10M rows the peer needs about 10 GB, and twice that with text controls.
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import FAIRAUDIT, race

PEER_SCRIPT = str(Path(__file__).with_name("peer_amounts.py"))
NUMBERS = [f"number{place}" for place in range(10)]
TEXTS = {"level": 8, "site": 6, "family": 12}  # Each with its number of levels.
CONTROLS = {"10 numbers": NUMBERS, "7 numbers, 3 texts": [*NUMBERS[:7], *TEXTS]}


def write(rows: int, controls: list[str], path: str) -> None:
    """Synthetic pay that depends on every control."""
    import numpy as np
    import pandas as pd

    random = np.random.default_rng(0)
    is_woman = random.random(rows) < 0.45
    columns = {"sex": pd.Categorical.from_codes(is_woman * 1, ["Male", "Female"])}
    logs = random.normal(0, 0.15, rows) - 0.06 * is_woman
    for name in controls:
        if name in TEXTS:
            codes = random.integers(0, TEXTS[name], rows)
            levels = [f"{name} {code}" for code in range(TEXTS[name])]
            columns[name], effect = pd.Categorical.from_codes(codes, levels), 0.03 * codes
        else:
            columns[name] = random.gamma(3, 2, rows).round(1)
            effect = 0.01 * columns[name]
        logs += effect
    frame = pd.DataFrame(columns | {"salary": (30_000 * np.exp(logs)).round(2)})
    (frame.to_parquet if path.endswith(".parquet") else frame.to_csv)(path, index=False)


def compare(path: str, controls: str, peer_python: str, repeats: int) -> str:
    flags = f"--protected sex --privileged Male --amount salary --controls {controls} --json -"
    peers = {"statsmodels": [peer_python, PEER_SCRIPT, path, controls]}
    runs = race([FAIRAUDIT, "measure", path, *flags.split()], peers, repeats)
    ours, theirs = runs["fairaudit"], runs["statsmodels"]
    gap = json.loads(ours.output)["audits"][0]["metrics"]["adjusted_difference"]["value"]
    if not math.isclose(gap, float(theirs.output), rel_tol=1e-6):
        raise RuntimeError(f"statsmodels gives {theirs.output}, fairaudit {gap}")
    return (
        f"{ours.seconds:.2f} s | {ours.megabytes:.0f} MB | {theirs.seconds:.2f} s | "
        f"{theirs.megabytes:.0f} MB | {theirs.seconds / ours.seconds:.1f}x"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", default=sys.executable, help="a Python that has statsmodels")
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000, 1_000_000, 10_000_000])
    parser.add_argument("--files", nargs="+", default=["csv", "parquet"])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--controls", nargs="+", choices=list(CONTROLS), default=list(CONTROLS))
    arguments = parser.parse_args()
    print("| Rows | Controls | File | fairaudit | Memory | statsmodels | Memory | Ratio |")
    print("|--:|---|---|--:|--:|--:|--:|--:|")
    for rows in arguments.rows:
        for title in arguments.controls:
            controls = CONTROLS[title]
            for kind in arguments.files:
                with tempfile.TemporaryDirectory() as folder:
                    path = f"{folder}/data.{kind}"
                    # In its own process: a child's peak memory starts from its parent's.
                    code = (
                        f"from benchmarks.amounts_speed import write; write{rows, controls, path}"
                    )
                    subprocess.run([sys.executable, "-c", code], check=True)
                    figures = compare(path, ",".join(controls), arguments.peers, arguments.repeats)
                print(f"| {rows:,} | {title} | {kind} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
