"""`fairaudit measure` against the fastest peer, as whole processes."""

import argparse
import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import FAIRAUDIT, race, run

FLAGS = "--protected sex --privileged Male --label label --prediction decision --favorable 1"
SPEC = """\
protected:
  sex: {privileged: Male}
label: {column: label, favorable: 1}
prediction: {column: decision, favorable: 1}
"""
PEER_SCRIPT = str(Path(__file__).with_name("peer_measure.py"))
BARE_COUNT = (
    "import duckdb, sys; duckdb.sql(f\"SELECT sex, label, decision, count(*) FROM '{sys.argv[1]}' "
    'GROUP BY ALL").fetchall()'
)


def compare(
    path: str,
    peer_python: str,
    repeats: int,
    flags: str = FLAGS,
    shape: str = "plain",
    names: tuple[str, ...] = ("Aequitas", "AIF360", "Fairlearn"),
) -> str:
    peers = {name: [peer_python, PEER_SCRIPT, name, path, shape] for name in names}
    runs = race([FAIRAUDIT, "measure", path, *flags.split(), "--json", "-"], peers, repeats)
    ours = runs.pop("fairaudit")
    ratio = json.loads(ours.output)["audits"][0]["metrics"]["disparate_impact_ratio"]["value"]
    for name, theirs in runs.items():
        # At a capacity the peers take every tied row, where we share the last places.
        if not math.isclose(ratio, float(theirs.output), rel_tol=1e-3 if shape == "top" else 1e-9):
            raise RuntimeError(f"{name} gives {theirs.output}, fairaudit {ratio}")
    name, best = min(runs.items(), key=lambda item: item[1].seconds)
    bare = ""
    if not path.endswith(".xlsx"):
        times = sorted(run([sys.executable, "-c", BARE_COUNT, path]).seconds for _ in range(3))
        bare = f"{times[1]:.2f} s"
    return (
        f"{ours.seconds:.2f} s | {ours.megabytes:.0f} MB | {name} | {best.seconds:.2f} s | "
        f"{best.megabytes:.0f} MB | {best.seconds / ours.seconds:.1f}x | {bare}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", required=True, help="a Python that has the peers installed")
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000, 1_000_000, 10_000_000])
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument(
        "--short", action="store_true", help="1,000 rows, once, to see that it runs"
    )
    arguments = parser.parse_args()
    if arguments.short:
        arguments.rows, arguments.repeats = [1_000], 1
    print(
        "| Rows | File | fairaudit | Memory | Fastest peer | Time | Memory | Ratio | Bare DuckDB |"
    )
    print("|--:|---|--:|--:|---|--:|--:|--:|--:|")
    for rows in arguments.rows:
        with tempfile.TemporaryDirectory() as folder:
            paths = {"CSV": f"{folder}/data.csv", "Parquet": f"{folder}/data.parquet"}
            # In its own process: a child's peak memory starts from its parent's.
            maker = [sys.executable, "-m", "benchmarks.synthetic", str(rows), *paths.values()]
            subprocess.run(maker, check=True)
            for kind, path in paths.items():
                figures = compare(path, arguments.peers, arguments.repeats)
                print(f"| {rows:,} | {kind} | {figures} |", flush=True)
            if rows == min(arguments.rows):  # Reading a spec is a fixed cost.
                Path(folder, "spec.yaml").write_text(SPEC)
                flags = f"--config {folder}/spec.yaml"
                figures = compare(paths["CSV"], arguments.peers, arguments.repeats, flags)
                print(f"| {rows:,} | CSV, with a spec | {figures} |", flush=True)


if __name__ == "__main__":
    main()
