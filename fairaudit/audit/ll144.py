"""The tables of New York City's Local Law 144 (6 RCNY 5-301)."""

from fairaudit.data.table import CountTable
from fairaudit.results.audit import Audit, Category, CategoryTable, LocalLaw144
from fairaudit.spec.model import Spec

_EXCLUDABLE_PERCENT = 2


def local_law_144(audits: list[Audit], table: CountTable, spec: Spec) -> LocalLaw144:
    scoring = spec.score and spec.score.above_median and not spec.prediction
    gated = [audit for audit in audits if audit.outcome == table.outcomes[0]]
    tables = [_table(audit, bool(spec.exclude_small)) for audit in gated]
    return LocalLaw144("scoring" if scoring else "selection", spec.exclude_small, tables)


def _table(audit: Audit, excludes_small: bool) -> CategoryTable:
    """Unlike the gate, the rule lets any category be the highest, however few its people."""
    everyone = sum(group.n for group in audit.groups)
    known = [group for group in audit.groups if group.role != "unknown"]
    excluded = {
        g.name for g in known if excludes_small and 100 * g.n < _EXCLUDABLE_PERCENT * everyone
    }
    highest = max(((group.rate or 0) for group in known if group.name not in excluded), default=0)
    categories = [
        Category(
            name=group.name,
            n=group.n,
            selected=(group.favorable or 0),
            rate=(group.rate or 0),
            impact_ratio=(group.rate or 0) / highest
            if highest and group.name not in excluded
            else None,
            excluded=group.name in excluded,
        )
        for group in known
    ]
    return CategoryTable(audit.attribute, categories, everyone - sum(group.n for group in known))
