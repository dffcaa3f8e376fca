"""The JSON Schema of every command's report."""

from typing import Any

import msgspec

from fairaudit.result.audit import Advice, Report
from fairaudit.result.comparison import Comparison
from fairaudit.result.explanation import Explanation
from fairaudit.result.mitigation import MitigationReport


def report_schema() -> dict[str, Any]:
    kinds = [Report, MitigationReport, Explanation, Comparison, Advice]
    roots, definitions = msgspec.json.schema_components(kinds)
    for kind in kinds:
        # Or any report, however damaged, would pass as advice.
        definitions[kind.__name__]["additionalProperties"] = False
    return {"anyOf": list(roots), "$defs": definitions}
