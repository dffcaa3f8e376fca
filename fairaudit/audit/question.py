"""What an audit is asked: one decision, cut, class, stage, top k or amount."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from fairaudit.people.table import CountTable
from fairaudit.results.audit import Kind, Rule

if TYPE_CHECKING:
    from fairaudit.audit.gaps import Gaps
    from fairaudit.people.people import People
    from fairaudit.people.scored import ScoredRows


class Amount(NamedTuple):
    """How to read a value that is not a yes or a no."""

    sign: int = 1  # -1 where a higher amount is worse.
    scale: Literal["linear", "log", "logged", "standardized"] = "linear"
    actual: str | None = None  # SQL for the true amount, where the value is a model's prediction.
    has_totals: bool = False  # Whether a report links the groups' means within each stratum.
    basis_points: float = 0.0  # How many there are to a unit, if it is an interest rate.
    basis: str = ""  # Such as "an hour in EUR".
    units: str | None = None  # SQL for how many of that basis make a person's year.
    stated: str = ""  # SQL on the source's rows, for the amount as the file gives it.
    factor: str = "1"  # Likewise, for what one of that amount is on the basis.
    decimal: str = "."  # The mark that the file writes it with.


class Question(NamedTuple):
    """Do the groups differ in this outcome?"""

    table: CountTable  # Its name, and its sums over all rows.
    rules: list[Rule]
    strategy: "type[Gaps]"
    people: "People | None" = None  # The rows themselves. A plain yes/no audit needs none.
    value: str = ""  # SQL on them, which is NULL for anyone who has no outcome.
    amount: Amount = Amount()
    kind: Kind | None = None  # Where it is one of a series.
    reference: tuple[str, str] | None = None  # An attribute and the group that a law compares with.
    gates_strata: bool = True
    scores: Sequence[str] = ()  # Those of scikit-learn's metrics that are asked for.
    scored: "ScoredRows | None" = None  # For an AUC.
