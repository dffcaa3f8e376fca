"""One synthetic table, written as a seeded mix of files, formats, spellings and encodings."""

import gzip
import random
import zipfile
from pathlib import Path

import pandas as pd

from tests.tables import flattened

SPEC = {
    "protected": ["home_region"],
    "label": {"column": "was_repaid", "favorable": [1]},
    "score": {"column": "credit_score", "threshold": 0.7, "higher_is": "favorable"},
}
FORMATS = ("csv", "csv", "txt", "csv.gz", "parquet", "parquet", "xlsx", "jsonl", "json")
SPELLINGS = (str, str.upper, lambda name: name.replace("_", " ").title())
NO_DATA = ("README.md", "_SUCCESS", ".part.crc", "spec.yaml", "~$book.xlsx")


def people():
    draw = random.Random(0)
    return pd.DataFrame(
        {
            "home_region": draw.choices(["Bogotá", "Köln", "Côte, Est"], k=120),
            "was_repaid": draw.choices([0, 1], k=120),
            "credit_score": draw.choices([0.125, 0.5, 0.7, 0.875], k=120),
            "free_text": draw.choices(['said "no"', "a;b", "two\nlines", "€5"], k=120),
        }
    )


def write_mix(seed):
    """Returns the path to audit. Every second seed writes all its files alike."""
    draw, table, root = random.Random(seed), people(), Path(f"mix{seed}")
    table = table.sample(frac=1, random_state=seed)
    count = draw.randint(1, 4)
    parts = [(table[number::count], "") for number in range(count)]
    if draw.random() < 0.3:
        parts = [
            (rows.drop(columns="home_region"), f"home_region={name}")
            for name, rows in table.groupby("home_region")
        ]
    for number, (rows, partition) in enumerate(parts):
        folder = root / draw.choice(["", "q1", "q2/late"]) / partition
        folder.mkdir(parents=True, exist_ok=True)
        style = random.Random(seed if seed % 2 else draw.random())
        _write(rows, folder / f"{draw.choice(['part', 'a b', '_late', 'x[1]'])}{number}", style)
    for name in draw.sample(NO_DATA, 2):
        (root / name).write_text("no data")
    way = draw.choice(["folder", "folder", "glob", "zip"])
    if way == "zip":
        with zipfile.ZipFile(f"{root}.zip", "w") as archive:
            for path in root.rglob("*"):
                archive.write(path)
        return f"{root}.zip"
    return f"{root}/**/*" if way == "glob" else str(root)


def _write(rows, stem, style):
    kind = style.choice(FORMATS)
    if kind == "parquet":
        floats, truths = style.choice(["float32", "float64"]), style.choice(["int8", bool, float])
        rows = rows.astype({"credit_score": floats, "was_repaid": truths})
    rows = rows[style.sample(list(rows), rows.shape[1])].rename(columns=style.choice(SPELLINGS))
    path = Path(f"{stem}.{kind}")
    if kind == "parquet":
        rows.to_parquet(path, index=False)
    elif kind == "xlsx":
        rows.to_excel(path, index=False)
    elif kind.startswith("json"):
        rows.to_json(path, orient="records", lines=kind == "jsonl")
    else:
        separator, decimal = style.choice([",.", ",.", ";,", "\t.", "|.", ",,"])
        ends = style.choice(["\n", "\r\n"])
        text = rows.to_csv(index=False, sep=separator, decimal=decimal, lineterminator=ends)
        title = style.choice(["", "", f"Export{ends}"])
        content = (title + text).encode(style.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
        path.write_bytes(gzip.compress(content) if kind == "csv.gz" else content)


def assert_is_the_table(report):
    """Against pandas's counts of the table that was written."""
    table = people()
    table["selected"] = table.credit_score >= 0.7
    expected = table.groupby("home_region").selected.agg(["sum", "size"])
    groups = report.audits[0].groups
    assert {g.name: (g.favorable, g.n) for g in groups} == {
        name: (selected, size) for name, selected, size in expected.itertuples()
    }


def figures(report):
    """Every number and the verdict. Words may spell a column as the first file does."""
    whole = report.to_dict()
    leaves = flattened({key: whole[key] for key in ("rows", "audits", "gate")})
    numbers = {path: leaf for path, leaf in leaves.items() if not isinstance(leaf, str)}
    return {path.lower().replace(" ", "_"): leaf for path, leaf in numbers.items()}
