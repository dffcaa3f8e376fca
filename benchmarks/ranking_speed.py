"""The audit of a ranking against FairRankTune, as whole processes, on synthetic lists."""

import argparse
import json
import math
import tempfile

import duckdb

from benchmarks.timing import FAIRAUDIT, race

LENGTH = 20
FLAGS = "--protected group --ranking score --within query --top 3 --higher-is favorable --json -"


def write_lists(path: str, rows: int) -> None:
    duckdb.sql(
        f"""COPY (
            SELECT i // {LENGTH} AS query, if(hash(i) % 5 < 2, 'A', 'B') AS "group",
                hash(i, 'score') / 2e19 + if("group" = 'A', 0, 0.1) AS score
            FROM range({rows}) AS rows(i)
        ) TO '{path}'"""
    )


def check_agreement(ours: str, theirs: str) -> None:
    """A race means nothing unless both give the same figures."""
    audit = json.loads(ours)["audits"][-1]
    ratio = min(group["metrics"]["exposure_ratio"]["value"] for group in audit["groups"])
    figures = ratio, audit["metrics"]["ndkl"]["value"]
    for own, other in zip(figures, map(float, theirs.split()[-2:]), strict=True):
        assert math.isclose(own, other, abs_tol=1e-5), (own, other)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", required=True, help="a Python that has the peers installed")
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 100_000, 1_000_000])
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    print("| Rows | fairaudit | FairRankTune | Ratio |\n|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for rows in arguments.rows:
            write_lists(path := f"{scratch}/lists.csv", rows)
            peer = {"peer": [arguments.peers, "-m", "benchmarks.peer_ranking", path]}
            command = [FAIRAUDIT, "measure", path, *FLAGS.split()]
            ours, theirs = race(command, peer, arguments.repeats).values()
            check_agreement(ours.output, theirs.output)
            cells = (f"{own.seconds:.2f} s, {own.megabytes:.0f} MB" for own in (ours, theirs))
            print(f"| {rows:,} | {' | '.join(cells)} | {theirs.seconds / ours.seconds:.1f}x |")


if __name__ == "__main__":
    main()
