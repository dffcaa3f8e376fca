"""The result of `remedy`. It holds totals, and never one person's value."""

from typing import Literal

from msgspec import Struct

from fairaudit.results.audit import Estimate, Report, Scope

Figure = Literal["share", "deviations", "basis_points"]
Limit = Literal["budget", "max_raise", "expected", "strata"]


class PlannedGap(Struct, frozen=True):
    """A gap before and after, each from an audit. It is positive where the group is worse off."""

    attribute: str
    group: str
    reference: str
    scope: Scope
    within: str  # The stratum or period, unless it is about all rows.
    before: Estimate
    after: Estimate
    coefficient_before: float | None  # The group's, in the fit. On a log scale, it is in logs.
    coefficient_after: float | None
    share: float | None  # Of their shortfall, the least that any of the group gets.
    open_because: Limit | None = None  # What keeps it from closing.
    by_budget: list[float] = []  # The gap at each of the plan's `budgets`.


class Cost(Struct, frozen=True):
    """What one group gets. The sum is withheld where it could give a person's away."""

    attribute: str
    group: str
    within: str
    people: int
    adjusted: int
    cost: float | None


class Plan(Struct, frozen=True):
    """Raises, or cuts in a price. A cost is withheld if it is for one or two people."""

    figure: Figure  # What its gaps are in.
    basis: str  # Of its costs, such as "a year in EUR".
    adjusted: int  # People, counted once for each of their rows.
    cost: float | None
    cost_without_budget: float | None
    cost_without_limits: float | None  # With no `max_raise` either.
    at_max_raise: int
    unassessed: int  # People of the remedied groups who have no expected amount.
    gaps: list[PlannedGap]
    costs: list[Cost]
    budgets: list[float]


class Shortfall(Struct, frozen=True):
    """A group's favorable outcomes, in all rows or in a stratum or period."""

    audit: str  # Its name.
    attribute: str
    group: str
    reference: str
    within: str
    rule: str
    people: int
    favorable: float
    to_parity: float  # How many more would give it the reference's rate.
    to_pass: int | None  # How many more would bring it within the rule's bound.
    at_equal_controls: float | None = None  # How many more it would get on the reference's terms.
    cases: int = 0


class Review(Struct, frozen=True):
    cases: int
    unmatched: int  # Those whom the controls speak for, but who have no comparator.
    unassessed: int  # Those who were refused, and have no expected chance.
    shortfalls: list[Shortfall]
    better: dict[str, str] = {}  # "higher" or "lower", by control, in the first finding's fit.


class RemedyReport(Report, frozen=True, kw_only=True):
    """The audit of the new amounts or, since a review changes nothing, of the decisions."""

    summary: str
    before: Report | None = None
    plan: Plan | None = None
    review: Review | None = None

    @property
    def title(self) -> str:
        return "Plan to close the gaps" if self.plan else "Cases to review"
