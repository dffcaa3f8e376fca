"""`mitigate` on a large synthetic file: its time and memory, and `measure` on what it delivers."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import FAIRAUDIT, run

SPEC = {
    "protected": ["sex", "race"],
    "label": {"column": "label", "favorable": [1]},
    "features": {"exclude": ["decision"]},
}


def main(rows: int, kind: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        data, model, decided = f"{folder}/data.{kind}", f"{folder}/model", f"{folder}/out.{kind}"
        Path(folder, "fairaudit.yaml").write_text(json.dumps(SPEC))
        run([sys.executable, "-m", "benchmarks.synthetic", str(rows), data])
        search = run([FAIRAUDIT, "mitigate", data, "--out", model])
        report = json.loads(Path(model, "report.json").read_text())
        print(
            f"mitigate, {rows:,} rows of {kind}: {search.seconds:.0f} s, "
            f"{search.megabytes:.0f} MB, {report['gate']['status']}, "
            f"set to select {report['capacity']:.4f}"
        )
        print(run([FAIRAUDIT, "apply", model, data, "--out", decided]).output)
        print(run([FAIRAUDIT, "measure", decided, "--prediction", "fair_decision"]).output)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--kind", choices=["csv", "parquet"], default="csv")
    arguments = parser.parse_args()
    main(arguments.rows, arguments.kind)
