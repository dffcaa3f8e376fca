"""The JSON Schema of every command's report."""

from typing import Any

import msgspec

from fairaudit.results.audit import Advice, Report
from fairaudit.results.comparison import ChangeReport
from fairaudit.results.explanation import Explanation
from fairaudit.results.mitigation import MitigationReport
from fairaudit.results.remedy import RemedyReport


def report_schema() -> dict[str, Any]:
    kinds = [Report, RemedyReport, MitigationReport, Explanation, ChangeReport, Advice]
    roots, definitions = msgspec.json.schema_components(kinds)
    for kind in kinds:
        # Or any report, however damaged, would pass as advice.
        definitions[kind.__name__]["additionalProperties"] = False
    return {"anyOf": list(roots), "$defs": definitions}
