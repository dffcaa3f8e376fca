"""Other shapes of data and other commands, each beside the fastest peer or the bare work."""

import argparse
import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure_speed import BARE_COUNT, FLAGS, PEER_SCRIPT, SPEC, compare
from benchmarks.timing import FAIRAUDIT, race, run

MANY_GROUPS = ("Aequitas", "Fairlearn")  # AIF360 compares two groups only.
EVERY_PEER = ("Aequitas", "AIF360", "Fairlearn")
SHORT_ROWS = 5_000
TWO = FLAGS.replace("Male", "sex=Male")


class Shape(NamedTuple):
    title: str
    rows: int
    kinds: str
    flags: str = FLAGS
    peers: tuple[str, ...] = EVERY_PEER


SHAPES = {
    "wide": Shape("200 columns", 1_000_000, "csv parquet"),
    "groups": Shape(
        "50 groups, by sex", 1_000_000, "csv parquet", f"{TWO} --protected state", MANY_GROUPS
    ),
    "attributes": Shape(
        "Four attributes, crossed",
        1_000_000,
        "csv parquet",
        f"{TWO} --protected race,region,age --bins age=40",
        MANY_GROUPS,
    ),
    "top": Shape(
        "Scores with `top`",
        1_000_000,
        "csv parquet",
        FLAGS.replace("prediction decision", "score score --top 0.2"),
    ),
    "threshold": Shape(
        "Scores with `threshold`",
        1_000_000,
        "csv parquet",
        FLAGS.replace("prediction decision", "score score --threshold 0.5"),
    ),
    "commas": Shape(
        "The same, with decimal commas",
        1_000_000,
        "csv",
        FLAGS.replace("prediction decision", "score score --threshold 0.5"),
    ),
    "weights": Shape(
        "Weights", 1_000_000, "csv parquet", f"{FLAGS} --weight income", EVERY_PEER[1:]
    ),
    "strata": Shape("Strata", 1_000_000, "csv parquet", f"{FLAGS} --strata region", MANY_GROUPS),
    "xlsx": Shape("A workbook", 50_000, "xlsx"),
    "html": Shape("With `--html`", 10_000, "csv", f"{FLAGS} --html /dev/null", ("Fairlearn",)),
}


def make(rows: int, paths: list[str], shape: str = "plain") -> None:
    subprocess.run(
        [sys.executable, "-m", "benchmarks.synthetic", str(rows), *paths, "--shape", shape],
        check=True,
    )


def beside(title: str, ours: list[str], bare: str, script: str, *paths: str) -> None:
    runs = race([FAIRAUDIT, *ours], {bare: [sys.executable, "-c", script, *paths]}, 3)
    own, other = runs["fairaudit"], runs[bare]
    print(
        f"| {title} | {own.seconds:.2f} s | {own.megabytes:.0f} MB | {bare} | {other.seconds:.2f} "
        f"s | {other.megabytes:.0f} MB | {other.seconds / own.seconds:.1f}x |",
        flush=True,
    )


def many_combinations(folder: str, rows: int) -> None:
    """Fifty groups by sex in 1,250 strata. No peer tests within strata, so none is timed."""
    path = f"{folder}/data.parquet"
    make(rows, [path], "combinations")
    query = (
        f"SELECT count(*) FROM (SELECT DISTINCT sex, state, site, label, decision FROM '{path}')"
    )
    count = run(
        [sys.executable, "-c", f"import duckdb; print(*duckdb.execute({query!r}).fetchone())"]
    )
    own = run([FAIRAUDIT, "measure", path, *f"{TWO} --protected state --strata site".split()])
    print(
        f"| {int(count.output):,} combinations | {rows:,} | parquet | {own.seconds:.2f} s | "
        f"{own.megabytes:.0f} MB | | | | | |",
        flush=True,
    )


# As the peers' shape `frame`: the ratio, then the median seconds of a call.
ON_A_FRAME = """
import sys, timeit, fairaudit, pandas, yaml
frame, spec = pandas.read_parquet(sys.argv[1]), yaml.safe_load(sys.argv[2])
print(fairaudit.measure(frame, spec).audits[0].metrics["disparate_impact_ratio"].value)
print(sorted(timeit.repeat(lambda: fairaudit.measure(frame, spec), number=1, repeat=21))[10])
"""


def in_python(folder: str, rows: int, peer_python: str) -> None:
    """`measure` on a DataFrame, with imports and reading left out on both sides."""
    path = f"{folder}/data.parquet"
    make(rows, [path])
    ratio, ours = map(float, run([sys.executable, "-c", ON_A_FRAME, path, SPEC]).output.split())
    times = {}
    for name in EVERY_PEER if rows <= SHORT_ROWS else EVERY_PEER[:2]:  # Fairlearn takes minutes.
        output = run([peer_python, PEER_SCRIPT, name, path, "frame"]).output
        theirs, times[name] = map(float, output.split())
        if not math.isclose(ratio, theirs):
            raise RuntimeError(f"{name} gives {theirs}, fairaudit {ratio}")
    name = min(times, key=times.get)
    print(
        f"| In Python | {rows:,} | DataFrame | {1000 * ours:.1f} ms | | {name} | "
        f"{1000 * times[name]:.1f} ms | | {times[name] / ours:.1f}x | |",
        flush=True,
    )


# What a user would write around a scikit-learn model, here without fitting or loading it.
PANDAS_APPLY = """
import sys, numpy as np, pyarrow.csv, pyarrow.parquet, pandas as pd
from sklearn.linear_model import LogisticRegression
io = pyarrow.csv if sys.argv[1].endswith("csv") else pyarrow.parquet
read, write = (io.read_csv, io.write_csv) if io is pyarrow.csv else (io.read_table, io.write_table)
table = read(sys.argv[1])
x = pd.get_dummies(table.select(["age", "income", "tenure", "race", "region", "score"]).to_pandas())
score = LogisticRegression().fit(x[:50], np.arange(50) % 2).predict_proba(x)[:, 1]
write(table.append_column("s", [score]).append_column("d", [score > 0.5]), sys.argv[2])
"""


def other_commands(folder: str, rows: int) -> None:
    beside("`--help`", ["--help"], "Python alone", "pass")
    make(5000, [f"{folder}/small.csv"])
    spec = {"data": "small.csv", "protected": "sex", "label": {"column": "label", "favorable": 1}}
    spec |= {"features": {"exclude": ["decision"]}, "mitigate": {"methods": "reweighing"}}
    config, report = f"{folder}/spec.yaml", f"{folder}/report.json"
    Path(config).write_text(json.dumps(spec))
    run([FAIRAUDIT, "measure", "-c", config, "--json", report])
    run([FAIRAUDIT, "mitigate", "-c", config, "--out", folder])
    for command in (
        ["advise", "-c", config],
        ["compare", report, report],
        ["init", f"{folder}/small.csv", "--out", "-"],
    ):
        beside(f"`{command[0]}`", command, "Importing DuckDB", "import duckdb")
    make(rows, [f"{folder}/large.csv", f"{folder}/large.parquet"])
    for kind in ("csv", "parquet"):
        data, out = f"{folder}/large.{kind}", f"{folder}/out.{kind}"
        command = ["apply", folder, data, "--out", out, "--force"]  # The peer writes there too.
        beside(
            f"`apply`, {rows:,} rows of {kind}",
            command,
            "pyarrow and scikit-learn",
            PANDAS_APPLY,
            data,
            out,
        )
    for kind in ("csv", "parquet"):
        for copy in range(10):
            Path(folder, f"part{copy}.{kind}").hardlink_to(f"{folder}/large.{kind}")
        pattern = f"{folder}/part*.{kind}"
        beside(
            f"`measure`, {10 * rows:,} rows of {kind}",
            ["measure", pattern, *FLAGS.split(), "--person", "none"],  # The copies repeat each id.
            "Bare DuckDB",
            BARE_COUNT,
            pattern,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", required=True, help="a Python that has the peers installed")
    parts = [*SHAPES, "combinations", "python", "commands"]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--short", action="store_true", help="few rows, once, to see that it runs")
    arguments = parser.parse_args()
    most_rows, repeats = (SHORT_ROWS, 1) if arguments.short else (math.inf, 3)
    for name in arguments.only:
        with tempfile.TemporaryDirectory() as folder:
            if name == "commands":
                other_commands(folder, min(10_000_000, most_rows))
                continue
            if name == "combinations":
                many_combinations(folder, min(4_000_000, most_rows))
                continue
            if name == "python":
                for rows in (1_000,) if arguments.short else (1_000, 1_000_000):
                    in_python(folder, rows, arguments.peers)
                continue
            shape = SHAPES[name]._replace(rows=min(SHAPES[name].rows, most_rows))
            paths = {kind: f"{folder}/data.{kind}" for kind in shape.kinds.split()}
            make(shape.rows, list(paths.values()), name)
            for kind, path in paths.items():
                figures = compare(path, arguments.peers, repeats, shape.flags, name, shape.peers)
                print(f"| {shape.title} | {shape.rows:,} | {kind} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
