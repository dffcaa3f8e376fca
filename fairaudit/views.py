"""Results as the Python API hands them over: able to show themselves in other forms."""

from typing import TYPE_CHECKING, Any, cast

from msgspec import structs

from fairaudit.report.formats import rendered
from fairaudit.report.page import View
from fairaudit.result import audit, comparison, explanation, mitigation

if TYPE_CHECKING:
    import pandas as pd

    from fairaudit.mitigation.model.saved import Model


class _Shown:
    __slots__ = ()

    def to_html(self, every: bool = False) -> str:
        return self._rendered("html", every)

    def to_markdown(self, every: bool = False) -> str:
        return self._rendered("markdown", every)

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self._records())

    def __str__(self) -> str:
        return self._rendered("text")

    def _repr_html_(self) -> str:
        return self._rendered("notebook")

    def _rendered(self, kind: str, every: bool = False) -> str:
        return rendered(cast(audit.Saved, self), kind, View(every))

    def _records(self) -> list[dict[str, Any]]:
        raise NotImplementedError


class Report(_Shown, audit.Report, frozen=True):
    def to_junit(self) -> str:
        return self._rendered("junit")

    def _records(self) -> list[dict[str, Any]]:
        """A row for each group of each audit."""
        return [
            {"attribute": own.attribute, "outcome": own.outcome, "group": group.name}
            | {name: getattr(group, name) for name in ("role", "small", "n", "favorable", "rate")}
            | _flat({**group.rates, **group.metrics})
            for own in self.audits
            for group in own.groups
        ]


class Mitigation(_Shown, mitigation.MitigationReport, frozen=True, dict=True):
    """The report, with the chosen model and each candidate's time beside it."""

    @property
    def model(self) -> "Model | None":
        return cast("Model | None", vars(self)["model"])

    @property
    def seconds(self) -> dict[str, float]:
        return dict(vars(self)["seconds"])

    def to_junit(self) -> str:
        return self._rendered("junit")

    def _records(self) -> list[dict[str, Any]]:
        """A row for each candidate, with its held-out figures."""
        return [
            {"name": one.name, "chosen": one.name == self.chosen}
            | (structs.asdict(one.held_out) if one.held_out else {})
            | {name: getattr(one, name) for name in ("strength", "margin", "marks", "reason")}
            for one in self.candidates
        ]


class Explanation(_Shown, explanation.Explanation, frozen=True):
    def _records(self) -> list[dict[str, Any]]:
        return list(map(structs.asdict, self.findings))


class Comparison(_Shown, comparison.Comparison, frozen=True):
    def _records(self) -> list[dict[str, Any]]:
        return [
            {
                name: getattr(own, name)
                for name in ("rule", "attribute", "group", "p_value", "direction")
            }
            | _flat({"old": own.old, "new": own.new})
            for own in self.changes
        ]


def _flat(estimates: dict[str, audit.Estimate]) -> dict[str, float | None]:
    return {
        f"{name}{suffix}": getattr(estimate, field)
        for name, estimate in estimates.items()
        for field, suffix in (("value", ""), ("low", "_low"), ("high", "_high"))
    }
