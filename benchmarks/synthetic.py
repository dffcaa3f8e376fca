"""Write a synthetic ten-column table of decisions: python -m benchmarks.synthetic ROWS PATH..."""

import sys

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


if __name__ == "__main__":
    table = decisions(int(sys.argv[1]))
    for path in sys.argv[2:]:
        if path.endswith(".csv"):
            pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none"))
        else:
            pyarrow.parquet.write_table(table, path)
