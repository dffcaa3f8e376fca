"""Small files for tests of reading, and the counts that an audit of each should give."""

from pathlib import Path

import openpyxl
import pandas as pd

ROWS = [
    "group,hired,s,note",
    "Zoë,1,0.75,x",
    "Zoë,1,0.5,",
    "Zoë,0,0.25,z",
    "B,1,0.9,x",
    "B,0,0.1,y",
]
CLEAN = "\n".join(ROWS) + "\n"
EXPECTED = {"B": (1, 2), "Zoë": (2, 3)}
SCORED = {"prediction": None, "score": {"column": "s", "threshold": 0.5, "higher_is": "favorable"}}

FAIR = pd.DataFrame({"group": list("AABB"), "hired": [1, 0, 1, 0]})
UNFAIR = pd.DataFrame({"group": list("AAAABBBB"), "hired": [1, 1, 1, 1, 0, 0, 0, 1]})
ALONE, BOTH = {"A": (4, 4), "B": (1, 4)}, {"A": (5, 6), "B": (2, 6)}


def save(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_text(content)
    elif ".parquet" in path.name:
        content.to_parquet(path)
    elif path.suffix == ".xlsx":
        content.to_excel(path, index=False)
    elif path.suffix in (".json", ".jsonl"):
        content.to_json(path, orient="records", lines=path.suffix == ".jsonl")
    else:
        content.to_csv(path, index=False, sep="\t" if path.suffix == ".txt" else ",")
    return path


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save("book.xlsx")
    return Path("book.xlsx").read_bytes()


def counts(result):
    assert result.report, result.err
    return {g["name"]: (g["favorable"], g["n"]) for g in result.report["audits"][0]["groups"]}
