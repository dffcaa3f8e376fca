"""Several saved reports, which `fairaudit report` makes one document of."""

from fairaudit.results.audit import Report, Saved
from fairaudit.results.comparison import ChangeReport
from fairaudit.results.explanation import Explanation
from fairaudit.results.mitigation import MitigationReport
from fairaudit.results.remedy import RemedyReport

Part = Report | Explanation | ChangeReport
# Each kind of report, by a field that those after it lack.
KINDS: dict[str, type[Part]] = {
    "candidates": MitigationReport,
    "plan": RemedyReport,
    "proxies": Explanation,
    "new_violations": ChangeReport,
    "audits": Report,
}


class Joined(Saved, frozen=True):
    parts: list[Part]
    stated: dict[str, str]  # Facts under `about` that replace the parts' own.

    @property
    def about(self) -> dict[str, str]:
        """Where the parts differ, as in their periods, every value stands."""
        values: dict[str, dict[str, None]] = {}
        for part in (part for part in self.parts if not isinstance(part, ChangeReport)):
            for key, fact in part.provenance.spec.get("about", {}).items():
                values.setdefault(key, {})[str(fact)] = None
        return {key: "; ".join(facts) for key, facts in values.items()} | self.stated
