"""`fairaudit remedy` against `fairaudit measure` on the same file, as whole processes."""

import argparse
import subprocess
import sys
import tempfile

from benchmarks.timing import FAIRAUDIT, run

CONTROLS = "tenure,rating,experience,level,site"
JOBS = {
    "Raises": "--protected sex --amount salary --scale log",
    "Raises, by sex and race, with a budget": "--protected sex,race --amount salary --scale log",
    "Raises, in 50 strata": "--protected sex --amount salary --scale log --strata team",
    "Cases to review": "--protected sex --prediction promoted",
}


def write(rows: int, path: str) -> None:
    """Synthetic staff. Women and one race are paid less, and women are promoted less often."""
    import numpy as np
    import pandas as pd

    random = np.random.default_rng(0)
    numbers = {name: random.gamma(3, 2, rows).round(1) for name in CONTROLS.split(",")[:3]}
    levels = {"sex": 2, "race": 4, "level": 8, "site": 6, "team": 50}
    codes = {name: random.integers(0, count, rows) for name, count in levels.items()}
    merit = 0.01 * sum(numbers.values()) + 0.05 * codes["level"] + 0.02 * codes["site"]
    logs = merit + random.normal(0, 0.15, rows) - 0.08 * codes["sex"] - 0.07 * (codes["race"] == 3)
    chance = 1 / (1 + np.exp(3 - 5 * merit + codes["sex"]))
    texts = {
        name: pd.Categorical.from_codes(codes[name], [f"{name} {n}" for n in range(count)])
        for name, count in levels.items()
    }
    outcomes = {
        "salary": (30_000 * np.exp(logs)).round(2),
        "promoted": random.random(rows) < chance,
    }
    frame = pd.DataFrame(texts | numbers | outcomes)
    (frame.to_parquet if path.endswith(".parquet") else frame.to_csv)(path, index=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000, 1_000_000])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print("| Job | Rows | File | measure | remedy | Memory | Against measure |")
    print("|---|--:|---|--:|--:|--:|--:|")
    for rows, kind in ((rows, kind) for rows in options.rows for kind in ("csv", "parquet")):
        with tempfile.TemporaryDirectory() as folder:
            path = f"{folder}/staff.{kind}"
            # In its own process: a child's peak memory starts from its parent's.
            code = f"from {__spec__.name} import write; write{rows, path}"
            subprocess.run([sys.executable, "-c", code], check=True)
            for job, flags in JOBS.items():
                common = [path, *flags.split(), "--controls", CONTROLS]
                more = ["--budget", str(1000 * rows)] if "budget" in job else []
                more += ["--out", f"{folder}/out.{kind}"]
                commands = [FAIRAUDIT, "measure", *common], [FAIRAUDIT, "remedy", *common, *more]
                turns = [list(map(run, commands)) for _ in range(options.repeats)]
                audit, remedy = (sorted(runs)[len(runs) // 2] for runs in zip(*turns, strict=True))
                print(
                    f"| {job} | {rows:,} | {kind} | {audit.seconds:.2f} s | {remedy.seconds:.2f} s "
                    f"| {remedy.megabytes:.0f} MB | {remedy.seconds / audit.seconds:.1f}x |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
