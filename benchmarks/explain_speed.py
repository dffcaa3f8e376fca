"""Consistency and the subgroup search against AIF360's, and `explain` on a million rows."""

import argparse
import json
import tempfile
import time
from pathlib import Path

# Imports are not timed for the peer either.
import sklearn.model_selection
import sklearn.neighbors  # noqa: F401

from benchmarks import cases
from benchmarks.cases import SPEC
from benchmarks.timing import FAIRAUDIT, ask_peer, run
from fairaudit.explanation.consistency import measure_consistency
from fairaudit.explanation.reading import read_context
from fairaudit.explanation.subgroups import find_subgroups
from fairaudit.job import open_job

# AIF360 has no correction for the group, so that is off for consistency.
UNCORRECTED = SPEC | {"worldview": "WYSIWYG", "favorable_label_type": "assistive"}
PARTS = {"consistency": (measure_consistency, UNCORRECTED), "scan": (find_subgroups, SPEC)}


def compare(name: str, path: str, peers: str) -> str:
    part, spec = PARTS[name]
    with open_job(path, spec) as job:
        context = read_context(job.source, job.spec, None).context
    began = time.perf_counter()
    part(context)
    ours = time.perf_counter() - began
    theirs = ask_peer(peers, "peer_explain", name, path)
    return f"{ours:.2f} s | {theirs:.2f} s | {theirs / ours:.1f}x"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds adult.parquet and compas.csv")
    parser.add_argument("--peers", required=True, help="a Python that has the peers installed")
    parser.add_argument("--parts-rows", type=int, default=20_000, help="of Adult, for each part")
    parser.add_argument(
        "--rows", nargs="*", type=int, help="for the command; by default Adult's own, and a million"
    )
    arguments = parser.parse_args()
    adult = cases.load("adult", arguments.folder)
    frames = {
        "COMPAS": cases.load("compas", arguments.folder),
        f"Adult, {arguments.parts_rows:,} rows": adult[: arguments.parts_rows],
    }
    with tempfile.TemporaryDirectory() as scratch:
        path = f"{scratch}/data.parquet"
        for title, frame in frames.items():
            frame.to_parquet(path, index=False)
            for name in PARTS:
                print(f"| {name} | {title} | {compare(name, path, arguments.peers)} |", flush=True)
        Path(scratch, "fairaudit.yaml").write_text(json.dumps(SPEC))
        for rows in arguments.rows or (len(adult), 1_000_000):
            drawn = adult.sample(rows, replace=rows > len(adult), random_state=0)
            drawn.to_parquet(path, index=False)
            whole = run([FAIRAUDIT, "explain", path])
            print(f"explain, {rows:,} rows: {whole.seconds:.1f} s, {whole.megabytes:.0f} MB")


if __name__ == "__main__":
    main()
