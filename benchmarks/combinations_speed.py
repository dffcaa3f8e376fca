"""`fairaudit measure` with each feature of the matrix of known truth, against the plain audit.

The data is that matrix's, as Parquet. Each figure is for a whole process.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import FAIRAUDIT, run

KINDS = ["decision", "capacity", "grades", "funnel", "pay", "ranking"]
SINGLE = ["weight", "person", "strata", "periods", "controls"]
COLUMNS = [[], *([feature] for feature in SINGLE), SINGLE, ["probabilities"]]


def write(kind: str, rows: int, folder: Path) -> None:
    """One file that has the columns of every feature, and a spec for each column of the table."""
    from benchmarks import known_truth

    known_truth.UNFAIR_ROWS = rows
    frame = known_truth.draw(known_truth.Cell(kind, None, (*SINGLE, "probabilities")), True, 0)
    frame["sex"] = (frame["p_female"] > 0.5).map({True: "Female", False: "Male"})
    frame.convert_dtypes().to_parquet(folder / "people.parquet")
    for number, features in enumerate(COLUMNS):
        spec = known_truth.spec_of(known_truth.Cell(kind, None, tuple(features)))
        (folder / f"{number}.yaml").write_text(json.dumps({"person": "none"} | spec))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kinds", nargs="+", default=KINDS)
    parser.add_argument("--rows", type=int, nargs="+", default=[200_000, 2_000_000])
    parser.add_argument("--write", type=Path, help="only write the first kind's files here")
    options = parser.parse_args()
    if options.write:
        write(options.kinds[0], options.rows[0], options.write)
        return
    titles = ["Outcome", "Rows", "Plain", *SINGLE, "All five", "probabilities", "Most memory"]
    print(f"| {' | '.join(titles)} |\n|---|{'--:|' * (len(titles) - 1)}")
    for kind, rows in ((kind, rows) for kind in options.kinds for rows in options.rows):
        with tempfile.TemporaryDirectory() as folder:
            # In a process of its own, since a child's peak memory counts its parent's.
            flags = ["--kinds", kind, "--rows", str(rows), "--write", folder]
            run([sys.executable, "-m", __spec__.name, *flags])
            measure = [FAIRAUDIT, "measure", f"{folder}/people.parquet", "--config"]
            plain, *others = runs = [
                run([*measure, f"{folder}/{number}.yaml"]) for number in range(len(COLUMNS))
            ]
        ratios = [other.seconds / plain.seconds for other in others]
        cells = [f"**{ratio:.1f}x**" if ratio > 4 else f"{ratio:.1f}x" for ratio in ratios]
        memory = f"{max(each.megabytes for each in runs):.0f} MB"
        print(f"| {kind} | {rows:,} | {plain.seconds:.2f} s | {' | '.join(cells)} | {memory} |")


if __name__ == "__main__":
    main()
