"""Write a synthetic ten-column table of decisions: python -m benchmarks.synthetic ROWS PATH..."""

import argparse

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet


def decisions(rows: int) -> pa.Table:
    random = np.random.default_rng(rows)

    def pick(*values: str) -> pa.Array:
        return pa.array(values).take(random.integers(len(values), size=rows))

    female = random.random(rows) < 0.45
    score = random.beta(2, 2, rows) * np.where(female, 0.9, 1)
    return pa.table(
        {
            "id": np.arange(rows),
            "sex": pa.array(["Male", "Female"]).take(female.astype(int)),
            "race": pick("Asian", "Black", "Hispanic", "White"),
            "age": random.integers(18, 80, rows),
            "income": random.lognormal(10.5, 0.6, rows).round(2),
            "tenure": random.integers(0, 40, rows),
            "region": pick("east", "north", "south", "west"),
            "score": score.round(5),
            "label": (random.random(rows) < score).astype(int),
            "decision": (score > 0.5).astype(int),
        }
    )


def shaped(table: pa.Table, shape: str) -> pa.Table:
    random = np.random.default_rng(0)
    if shape == "groups":
        states = pa.array([f"state {number}" for number in range(50)])
        return table.append_column("state", states.take(random.integers(50, size=len(table))))
    if shape == "combinations":
        # With sex, label and decision, these form up to 500,000 combinations, the limit.
        for name, count in (("state", 50), ("site", 1250)):
            names = pa.array([f"{name} {number}" for number in range(count)])
            table = table.append_column(name, names.take(random.integers(count, size=len(table))))
    for number in range(190 if shape == "wide" else 0):
        table = table.append_column(
            f"x{number}", [random.integers(1000, size=len(table), dtype="i2")]
        )
    return table


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int)
    parser.add_argument("paths", nargs="+")
    parser.add_argument("--shape", default="plain")
    arguments = parser.parse_args()
    table = shaped(decisions(arguments.rows), arguments.shape)
    for path in arguments.paths:
        if arguments.shape == "commas":
            table.to_pandas().to_csv(path, sep=";", decimal=",", index=False)
        elif path.endswith(".csv"):
            pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none"))
        elif path.endswith(".xlsx"):
            table.to_pandas().to_excel(path, index=False)
        else:
            pyarrow.parquet.write_table(table, path)
