"""What `probe` adds to each call, and `pair` to an audit, by the command and from Python."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.timing import FAIRAUDIT, run

CASES = {10: 4000, 2500: 100_000}  # And their calls.
ROWS = 1000, 1_000_000
ROLES = {"protected": "race,sex", "amount": "y", "higher_is": "favorable", "person": "name"}


def score(texts):
    """A model that takes no time."""
    return [len(text) % 7 for text in texts]


def write(folder):
    """Synthetic cases of 2,000 letters, and studies with 400 names in eight groups."""
    import numpy as np
    import pandas as pd

    random = np.random.default_rng(0)
    for count in CASES:
        texts = [f"{{name}} {n} {'word ' * 400}" for n in range(count)]
        pd.DataFrame({"text": texts}).to_csv(f"{folder}/cases{count}.csv", index=False)
    for rows in ROWS:
        case, group = np.divmod(np.arange(rows), 8)
        name = 50 * group + random.integers(0, 50, rows)
        y = 9 + random.normal(size=rows // 8)[case] + random.normal(size=rows)
        study = {"ad": case, "name": name, "race": group // 2, "sex": group % 2, "y": y}
        pd.DataFrame(study).to_parquet(f"{folder}/study{rows}.parquet")


def median(command):
    return sorted(run(command) for _ in range(3))[1]


def in_python(function, *arguments, **keywords):
    """The seconds of a call, once its imports are done."""
    function(*arguments, **keywords)
    start = time.perf_counter()
    function(*arguments, **keywords)
    return time.perf_counter() - start


def main():
    with tempfile.TemporaryDirectory() as folder:
        # In its own process: a child's peak memory starts from its parent's.
        code = f"from {__spec__.name} import write; write({folder!r})"
        subprocess.run([sys.executable, "-c", code], check=True)
        for count, calls in CASES.items():
            words = (
                f"probe {folder}/cases{count}.csv --max-calls {calls} --out {folder}/{count}.csv"
            )
            done = run([FAIRAUDIT, *words.split(), "--call", f"{__spec__.name}:score"])
            print(f"probe, {calls:,} calls: {done.seconds:.2f} s, {done.megabytes:.0f} MB")
        flags = [word for key, value in ROLES.items() for word in (f"--{key}", value)]
        flags = [flag.replace("_", "-") for flag in flags]
        for rows in ROWS:
            plain = [FAIRAUDIT, "measure", f"{folder}/study{rows}.parquet", *flags]
            ours, other = (median([*plain, "--pair", pair]) for pair in ("ad", "none"))
            print(
                f"pair, {rows:,} rows: {ours.seconds:.2f} s, {ours.megabytes:.0f} MB, "
                f"{ours.seconds / other.seconds:.1f}x the audit without it"
            )
        import fairaudit

        for count, calls in CASES.items():
            cases = Path(folder, f"cases{count}.csv")
            seconds = in_python(fairaudit.probe, cases, score, max_calls=calls)
            print(f"probe in Python, {calls:,} calls: {seconds:.2f} s")
        for rows in ROWS:
            study = Path(folder, f"study{rows}.parquet")
            seconds = in_python(fairaudit.measure, study, pair="ad", **ROLES)
            print(f"pair in Python, {rows:,} rows: {seconds:.2f} s")


if __name__ == "__main__":
    main()
