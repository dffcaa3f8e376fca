"""Consistency and the subgroup search against AIF360's, and `explain` on a million rows."""

import argparse
import json
import tempfile
import time
from pathlib import Path

import sklearn.neighbors  # noqa: F401 (imports are not timed for the peer either)

from benchmarks import cases
from benchmarks.timing import FAIRAUDIT, run
from fairaudit.explanation.consistency import measure_consistency
from fairaudit.explanation.reading import read_context
from fairaudit.explanation.subgroups import find_subgroups
from fairaudit.job import open_job

SPEC = {"protected": ["group"], "label": {"column": "label", "favorable": [1]}}
# AIF360 has no correction for the group, so that is off for consistency.
UNCORRECTED = SPEC | {"worldview": "WYSIWYG", "favorable_label_type": "assistive"}
PARTS = {"consistency": (measure_consistency, UNCORRECTED), "scan": (find_subgroups, SPEC)}


def compare(name: str, path: str, peers: str) -> str:
    part, spec = PARTS[name]
    with open_job(path, spec) as job:
        subject = read_context(job.source, job.spec, None).subject
    began = time.perf_counter()
    part(subject)
    ours = time.perf_counter() - began
    theirs = float(run([peers, "-m", "benchmarks.peer_explain", name, path]).output.split()[-1])
    return f"{ours:.2f} s | {theirs:.2f} s | {theirs / ours:.1f}x"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds adult.parquet and compas.csv")
    parser.add_argument("--peers", required=True, help="a Python that has the peers installed")
    arguments = parser.parse_args()
    adult = cases.load("adult", arguments.folder)
    frames = {
        "COMPAS": cases.load("compas", arguments.folder),
        "Adult, 20,000 rows": adult[:20_000],
    }
    with tempfile.TemporaryDirectory() as scratch:
        path = f"{scratch}/data.parquet"
        for title, frame in frames.items():
            frame.to_parquet(path, index=False)
            for name in PARTS:
                print(f"| {name} | {title} | {compare(name, path, arguments.peers)} |", flush=True)
        Path(scratch, "fairaudit.yaml").write_text(json.dumps(SPEC))
        for rows in (len(adult), 1_000_000):
            adult.sample(rows, replace=rows > len(adult), random_state=0).to_parquet(
                path, index=False
            )
            whole = run([FAIRAUDIT, "explain", path])
            print(f"explain, {rows:,} rows: {whole.seconds:.1f} s, {whole.megabytes:.0f} MB")


if __name__ == "__main__":
    main()
