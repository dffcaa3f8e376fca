"""Any report's tables as the sheets of a workbook, with every figure as the JSON has it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from fairaudit.io.spreadsheet import workbook_bytes
from fairaudit.report.summary import title_of
from fairaudit.report.verdict import marked_findings
from fairaudit.results.audit import Saved
from fairaudit.results.joined import Joined, Part

Row = dict[str, Any]
Sheets = dict[str, list[Row]]

# A row takes these from the rows that it lies within.
_NAMING = "name", "audit", "attribute", "outcome", "title", "group", "reference"
# Their entries' own names say enough.
_UNSAID = "value", "detail", "metrics", "rates"
_FINDINGS = "violations", "within_chance", "within_bound", "ungated", "not_ruled_out", "inherited"
_FIRST = "summary", "findings", "causes", "groups"
# Of a finding, in the order of the report's own table.
_LEADING = "mark rule audit attribute group reference within value low high bound p_value".split()


def to_xlsx(result: Saved) -> bytes:
    """Several reports share their sheets, and each row then says which part it is from."""
    sheets: Sheets = defaultdict(list)
    if isinstance(result, Joined):
        sheets["summary"] += (
            {"report": "", "item": k, "value": v} for k, v in result.about.items()
        )
    parts: list[Any] = result.parts if isinstance(result, Joined) else [result]
    for number, part in enumerate(parts, 1):
        _add_part(sheets, part, {"report": f"{number}. {title_of(part)}"} if parts[1:] else {})
    names = [*(name for name in _FIRST if sheets[name]), *(n for n in sheets if n not in _FIRST)]
    return workbook_bytes({name.capitalize(): _table(sheets[name]) for name in names})


def _add_part(sheets: Sheets, part: Part, whose: Row) -> None:
    fields = part.to_dict()
    about = fields.get("provenance", {}).pop("spec", {}).get("about", {})
    fields.get("provenance", {}).pop("stated_spec", None)
    fields.get("decision", {}).pop("mitigators", None)
    if "findings" in fields:  # An explanation's are of another kind than a gate's.
        fields = {"causes": fields.pop("findings"), **fields}
    if (gate := getattr(part, "gate", None)) is not None:
        stored = (
            zip(getattr(gate, key), fields["gate"].pop(key), strict=True) for key in _FINDINGS
        )
        rows = {id(finding): row for pairs in stored for finding, row in pairs}
        marked = [{"mark": mark} | rows[id(gap)] for gap, mark in marked_findings(gate, every=True)]
        ordered = [{key: row[key] for key in _LEADING} | row for row in marked]
        for row in ordered:
            row["corrected p"] = row.pop("p_value")
        fields = {**fields.pop("gate"), "findings": ordered, **fields}
    for item, value in _cells(sheets, about | fields, "", whose):
        sheets["summary"].append(whose | {"item": item, "value": value})


def _cells(sheets: Sheets, value: Any, name: str, within: Row) -> Iterator[tuple[str, Any]]:
    """The single values in some JSON, by name. Each list of records goes to a sheet of its own."""
    if isinstance(value, dict):
        for key, inner in value.items():
            is_said = key not in _UNSAID or not (name or isinstance(inner, dict))
            spoken = f"{name} {key.replace('_', ' ') if is_said else ''}".strip()
            yield from _cells(sheets, inner, spoken, within)
    elif not isinstance(value, list | tuple):
        yield from [] if value in (None, "") else [(name, value)]
    elif value and isinstance(value[0], dict):
        for record in value:
            naming = {
                f"{name.removesuffix('s')} {key}": record[key] for key in _NAMING if record.get(key)
            }
            sheets[name].append(within | dict(_cells(sheets, record, "", within | naming)))
    elif value and isinstance(value[0], str):
        yield name, "\n".join(value)


def _table(rows: list[Row]) -> list[list[Any]]:
    titles = list(dict.fromkeys(title for row in rows for title in row))
    return [titles, *([row.get(title) for title in titles] for row in rows)]
