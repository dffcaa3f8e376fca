"""What a spec may say. A ValueError from `__post_init__` becomes a message with the line.

Each section checks its own keys. `conflicts.py` checks the sections against each other.
"""

from itertools import pairwise
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta, Struct, field, structs

from fairaudit.estimate.catalog import (
    ADJUSTED_ODDS_RATIO,
    ADVERSE_RATIO,
    AMOUNT_METRICS,
    CATEGORY_GAP,
    ERROR_RATIO,
    FOUR_FIFTHS,
    INDIVIDUAL_RULES,
    MEAN_DIFFERENCE,
    METRICS,
    PARITY_DIFFERENCE,
    RANKING_RULES,
    RATE_RULES,
    SCORE_METRICS,
    SCORES,
    is_ratio,
)
from fairaudit.estimate.other_names import unknown_metric
from fairaudit.estimate.rates import RATES
from fairaudit.results.audit import Evidence
from fairaudit.results.comparison import TOLERANCE
from fairaudit.spec.conditions import as_condition, as_literals
from fairaudit.spec.pay_periods import pay_period
from fairaudit.values import Unknowns, keeping_labels, name_key, outcome_key, value_key
from fairaudit.wording import quoted

# A spec needs one of these.
OUTCOME_KEYS = (
    "amount",
    "ranking",
    "label",
    "prediction",
    "score",
    "stages",
    "selected",
    "rejected",
)
AGE_EDGE = 40  # The Age Discrimination in Employment Act protects people from 40.
ELDERLY = 62  # For credit, by Regulation B, 12 CFR 1002.2(o).
MAX_SIDE_BY_SIDE = 20
MAX_ATTRIBUTES = 8
MAX_CONTROLS = 40  # The sums for a fit grow with its square.
MAX_BINS = 100
MAX_PROBABILITIES = 20  # The scan sums the product of every two.
MAX_LEVELS = 100  # A column with more grades or classes is a score, an amount or an id.
MAX_REPEATS = 100
MAX_NEIGHBOURS = 100
MAX_HOURS = 112  # A week of 16 a day. More are the hours of a month or a year.

PAY_PRESETS = ("eu-pay", "uk-pay")
AMOUNT_RULES = (*AMOUNT_METRICS, CATEGORY_GAP)
RULE_NAMES = (
    FOUR_FIFTHS,
    ADJUSTED_ODDS_RATIO,
    *RANKING_RULES,
    *METRICS,
    *SCORE_METRICS,
    *AMOUNT_RULES,
    *INDIVIDUAL_RULES,
)
GROUP_METRICS = (*SCORES, *RATES, *METRICS, *SCORE_METRICS)

Selection = list[str] | str  # Literal values, or one condition.
Seed = Annotated[int, Meta(ge=0, lt=2**32)]
Missing = Literal["exclude", "unfavorable"]
Worldview = Literal["WAE", "WYSIWYG"]
LabelType = Literal["assistive", "non-punitive"]
Stage = Literal["pre", "in", "post"]
Device = Literal["inference", "lottery"]  # What an ordinary model does without.
Fairness = Literal["independence", "separation", "sufficiency", "counterfactual"]


class Section(Struct, frozen=True, omit_defaults=True):
    # The key that a bare value stands for: `label: hired` is `label: {column: hired}`.
    shorthand: ClassVar[str | None] = None


class ProtectedSpec(Section, frozen=True):
    privileged: Selection | None = None
    unprivileged: Selection | None = None
    bins: list[float] | None = None
    merge: dict[str, list[str]] | None = None  # From a group's name to its other spellings.
    unknown: list[str] | None = None  # An empty list makes every value real.
    offsets: dict[str, dict[str, float]] | None = None  # By group, then by feature.
    population: dict[str, float] | None = None  # Each group's share of it.
    probabilities: dict[str, str] | None = None  # Each group's column, where no group is recorded.
    race: str | None = None  # With `ethnicity`, the two columns that this attribute is made from.
    ethnicity: str | None = None
    hmda_codes: list[Literal["race", "ethnicity"]] = field(default_factory=list)  # Which hold them.
    born: str | None = None  # A column of birth dates, from which this attribute is an age.
    at: str | None = None  # The date of that age, or a column of dates.
    cuts: list[float] | None = None  # Those at or above each are also compared with all below.
    counts: dict[str, list[str]] | None = None  # Each group's columns: everyone, and the selected.
    higher_is: Literal["favorable", "unfavorable"] | None = None  # What those counts are of.

    def __post_init__(self) -> None:
        if self.counts is not None and (
            len(self.counts) < 2 or any(len(names) != 2 for names in self.counts.values())
        ):
            raise ValueError(
                "counts gives two or more groups two columns each, everyone and the selected, "
                "like {Black: [black_all, black_selected], White: [white_all, white_selected]}"
            )
        if self.higher_is and not self.counts:
            raise ValueError("higher_is says what the counts are of, so it needs counts")
        _refuse_repeats(self.cuts or [], "cut")
        shares = (self.population or {}).values()
        if min(shares, default=0) < 0 or sum(shares) > 1.02:
            raise ValueError("population shares add up to at most 1; write 0.4 for 40%")
        selections = (self.privileged, self.unprivileged)
        if self.probabilities is not None:
            _check_probabilities(self.probabilities)
            if self.bins or self.unknown or any(map(as_condition, selections)):
                raise ValueError(
                    "probabilities name groups, and take no bins, unknown or condition"
                )
        if bool(self.race) != bool(self.ethnicity):
            raise ValueError("race and ethnicity name two columns. Give both, or neither")
        if bool(self.born) != bool(self.at):
            raise ValueError("an age needs both born, a column, and at, a date or a column")
        if self.merge and (self.bins or any(map(as_condition, selections))):
            raise ValueError("merge is for named groups, not for bins or conditions")
        spellings = [{name, *others} for name, others in (self.merge or {}).items()]
        keys = [
            key
            for values in (*spellings, self.unknown or [])
            for key in set(map(value_key, values))
        ]
        if len(set(keys)) < len(keys):
            raise ValueError("a value stands twice under merge and unknown. Keep one")
        if self.bins is None:
            _refuse_mixed_selections(*selections)
            return
        if not 0 < len(self.bins) <= MAX_BINS or any(a >= b for a, b in pairwise(self.bins)):
            raise ValueError(f"give 1 to {MAX_BINS} bin edges in rising order, like [25, 40, 60]")
        for condition in filter(None, map(as_condition, selections)):
            if any(s not in (">=", "<") or cut not in self.bins for s, cut in condition.clauses):
                raise ValueError(
                    f"{quoted(condition)} splits a bin. Use >= or < with one of the bin edges"
                )


class OutcomeSpec(Section, frozen=True):
    shorthand = "column"

    column: str
    favorable: Selection | None = None
    unfavorable: Selection | None = None
    missing: Literal["exclude", "unfavorable", "favorable"] | None = None
    order: list[str] | None = None  # From worst to best.
    classes: Literal["all"] | None = None

    def __post_init__(self) -> None:
        _refuse_mixed_selections(self.favorable, self.unfavorable)
        ways = [self.order is not None, self.classes, self.favorable or self.unfavorable]
        if sum(map(bool, ways)) > 1:
            raise ValueError("give one of favorable, order and classes, not both")
        if self.missing == "favorable" and self.has_levels:
            raise ValueError("missing: favorable is for a yes or a no, and not order or classes")
        if self.order is not None and not 2 <= len(self.order) <= MAX_LEVELS:
            raise ValueError(f"order lists 2 to {MAX_LEVELS} values, worst first, like [1, 2, 3]")
        if self.order and len(set(map(keeping_labels(self.order, outcome_key), self.order))) < len(
            self.order
        ):
            raise ValueError("a value stands twice in order. Keep one")

    @property
    def has_levels(self) -> bool:
        """Whether its values are grades or classes, and not a yes or a no."""
        return bool(self.order or self.classes)


class PredictionSpec(OutcomeSpec, frozen=True):
    """`prediction: [a, b]` is short for `{column: a, beside: [b]}`."""

    beside: list[OutcomeSpec] = field(default_factory=list)

    @property
    def each(self) -> list[OutcomeSpec]:
        """Every column. One that names no values of its own takes the first's."""
        shared = {"favorable": self.favorable, "unfavorable": self.unfavorable}
        others = [
            structs.replace(other, missing=other.missing or self.missing) for other in self.beside
        ]
        return [
            self,
            *(o if o.favorable or o.unfavorable else structs.replace(o, **shared) for o in others),
        ]

    def __post_init__(self) -> None:
        super().__post_init__()
        _refuse_repeats([name_key(outcome.column) for outcome in self.each], "column")
        if self.beside and any(outcome.has_levels for outcome in self.each):
            raise ValueError(
                "only yes/no decisions stand side by side. Audit each column with order or classes "
                "by itself, and run fairaudit compare on the two reports"
            )


class ScoreSpec(Section, frozen=True):
    shorthand = "column"

    column: str
    threshold: float | None = None
    beside: list[float] = field(default_factory=list)  # The rest of `threshold: [a, b]`.
    top: float | None = None
    above_median: bool = False
    higher_is: Literal["favorable", "unfavorable"] | None = None
    missing: Missing | None = None

    def __post_init__(self) -> None:
        if (self.threshold is not None) + (self.top is not None) + self.above_median > 1:
            raise ValueError("give one of threshold, top and above_median, not both")
        if self.top is not None and not 0 < self.top < 1:
            raise ValueError("top is a share between 0 and 1; write 0.1 for the top 10%")
        if self.beside and self.threshold is None:
            raise ValueError("beside lists further thresholds, so it needs threshold")
        _refuse_repeats(self.thresholds, "threshold")

    @property
    def thresholds(self) -> list[float]:
        return [] if self.threshold is None else [self.threshold, *self.beside]

    @property
    def decides(self) -> bool:
        return self.threshold is not None or self.by_rank

    @property
    def by_rank(self) -> bool:
        return self.top is not None or self.above_median

    @property
    def higher_is_favorable(self) -> bool:
        return self.higher_is != "unfavorable"

    @property
    def blank_is_refusal(self) -> bool:
        return self.missing == "unfavorable"


class CurrencySpec(Section, frozen=True):
    shorthand = "column"

    column: str
    rates: dict[str, float] = field(default_factory=dict)  # What one unit of each is worth.

    def __post_init__(self) -> None:
        if min(self.rates.values(), default=1) <= 0:
            raise ValueError("a rate is what one unit of the currency is worth, and is above 0")
        if len(set(map(value_key, self.rates))) < len(self.rates):
            raise ValueError("a currency stands twice under rates. Keep one")


class AmountSpec(Section, frozen=True):
    shorthand = "column"

    column: str
    higher_is: Literal["favorable", "unfavorable"] | None = None
    scale: Literal["linear", "log", "logged", "standardized"] | None = None
    actual: str | None = None  # The true amounts, where `column` holds a model's predictions.
    variable: list[str] = field(default_factory=list)  # Yearly sums of bonuses and the like.
    missing: Literal["exclude", "zero"] | None = None  # What a blank means.
    unit: Literal["percent", "fraction"] | None = None  # Of an interest rate, for basis points.
    per: str | None = None  # A period, or a column of them.
    hours: str | None = None  # A column of hours a week, or the hours of a full-time week.
    fte: str | None = None  # A column of shares of full time.
    for_hours: Literal["own", "full-time"] | None = None  # The working time that pay is stated for.
    currency: CurrencySpec | None = None

    def __post_init__(self) -> None:
        names = [*self.columns.values(), *self.basis_columns.values()]
        _refuse_repeats(list(map(name_key, names)), "column")
        if self.fte and "hours" in self.basis_columns:
            raise ValueError("a column of hours and fte say the same. Keep one")
        if self.full_time is not None and not 0 < self.full_time <= MAX_HOURS:
            raise ValueError("hours is a column, or the hours of a full-time week, such as 37.5")
        if (self.basis_columns or self.variable_columns) and self.scale == "logged":
            raise ValueError("logarithms cannot be converted or added up. Name the amount itself")
        if self.for_hours and not self.has_hours:
            raise ValueError("for_hours needs each person's working time. Name hours or fte")
        if self.actual and self.variable_columns:
            raise ValueError("variable is added to pay, and not to a model's predictions")

    @property
    def variable_columns(self) -> list[str]:
        return list(filter(_unless_none, self.variable))

    @property
    def columns(self) -> dict[str, str]:
        """The columns of amounts that are named, by their keys."""
        named = {"column": self.column, "actual": self.actual}
        named |= {f"variable{n}": name for n, name in enumerate(self.variable_columns)}
        return {key: name for key, name in named.items() if name}

    @property
    def full_time(self) -> float | None:
        """The hours of a full-time week, where `hours` is a number."""
        key = value_key(self.hours or "")
        return float(key) if key.replace(".", "", 1).isdecimal() else None

    @property
    def basis_columns(self) -> dict[str, str]:
        """The columns that put the amounts on one basis, by their keys."""
        named = {
            "per": None if pay_period(self.per or "", alone=True) else self.per,
            "hours": self.hours if self.full_time is None else None,
            "fte": self.fte,
            "currency": self.currency.column if self.currency else None,
        }
        return {key: name for key, name in named.items() if name and _unless_none(name)}

    @property
    def has_hours(self) -> bool:
        """Whether each person's working time is known."""
        return bool(self.full_time or self.basis_columns.keys() & {"hours", "fte"})


class AmountsSpec(AmountSpec, frozen=True):
    """`amount: [a, b]` is short for `{column: a, beside: [b]}`."""

    beside: list[AmountSpec] = field(default_factory=list)

    @property
    def each(self) -> list["AmountsSpec"]:
        """Every amount by itself."""
        others = (AmountsSpec(**structs.asdict(other)) for other in self.beside)
        return [structs.replace(self, beside=[]), *others]

    def __post_init__(self) -> None:
        super().__post_init__()
        _refuse_repeats([name_key(amount.column) for amount in (self, *self.beside)], "column")


class RankingSpec(Section, frozen=True):
    shorthand = "column"

    column: str  # Scores or positions.
    within: list[str] = field(default_factory=list)  # With none, all rows form one list.
    top: list[Annotated[int, Meta(ge=1, le=10**9)]] | None = None  # Unset, it suits the lists.
    higher_is: Literal["favorable", "unfavorable"] | None = None
    missing: Missing | None = None

    def __post_init__(self) -> None:
        if self.top is not None and not 0 < len(set(self.top)) == len(self.top) <= MAX_SIDE_BY_SIDE:
            raise ValueError(f"top lists 1 to {MAX_SIDE_BY_SIDE} different numbers, like [3, 10]")


class StagesSpec(Section, frozen=True):
    """A funnel: a column of furthest stages with their order, or a yes/no column for each step."""

    shorthand = "columns"

    column: str | None = None
    order: list[str] = field(default_factory=list)
    merge: dict[str, list[str]] = field(default_factory=dict)  # A stage's other names.
    columns: list[str] = field(default_factory=list)
    favorable: list[str] = field(default_factory=list)
    withdrawn: dict[str, list[str]] | None = None  # By column. Unset, plain words are taken.
    pending: dict[str, list[str]] = field(default_factory=dict)  # Likewise, beside plain words.
    missing: Missing | None = None
    step: str | None = None  # The one to explain or to publish.
    history: list[str] = field(default_factory=list)  # An application's ids, if rows are events.
    rejected: list[str] = field(default_factory=list)  # A history's statuses that name no stage.

    def __post_init__(self) -> None:
        if bool(self.column) == bool(self.columns) or bool(self.column) != (len(self.order) > 1):
            raise ValueError(
                "give a yes/no column for each step, like [screened, hired], or one column with "
                "its stages, like {column: status, order: [Applied, Screen, Offer]}"
            )
        if self.column and set(map(value_key, self.favorable)) - {value_key(self.order[-1])}:
            raise ValueError(
                "order runs from the first stage to the last, so favorable can name only the last"
            )
        if self.application_columns and not self.column:
            raise ValueError("a history has one column of statuses. Give it with its order")
        if self.rejected and not self.application_columns:
            raise ValueError("rejected is for a history. Name an application's ids under history")
        for stage in self.merge:
            if value_key(stage) not in map(value_key, self.order):
                raise ValueError(f"merge names {quoted(stage)}, which is not in order")
        _refuse_repeats(list(map(name_key, self.columns or self.order)), "stage")

    @property
    def application_columns(self) -> list[str]:
        """Those that name an application. There are none unless each row is an event."""
        return list(filter(_unless_none, self.history))

    @property
    def names(self) -> list[str]:
        """Of its columns."""
        return [self.column] if self.column else self.columns


class FeatureSpec(Section, frozen=True):
    include: list[str] | None = None
    exclude: list[str] = field(default_factory=list)
    allow: list[str] = field(default_factory=list)  # Though they would be left out by default.
    # "up" where more never lowers a person's chance of the favorable outcome.
    direction: dict[str, Literal["up", "down"]] = field(default_factory=dict)


class RuleSpec(Section, frozen=True):
    shorthand = "bound"

    bound: float
    evidence: Evidence | None = None


class GateSpec(Section, frozen=True):
    rules: dict[str, RuleSpec] | None = None
    evidence: Evidence = "balanced"
    reference: Literal["highest", "privileged"] = "highest"
    max_unknown: float = 0.5  # Beyond half, the known people no longer speak for everyone.
    tolerance: float = TOLERANCE

    def __post_init__(self) -> None:
        if not 0 <= self.tolerance < 1:
            raise ValueError("tolerance is a fall in the four-fifths ratio, such as 0.05")
        if not 0 <= self.max_unknown <= 1:
            raise ValueError("max_unknown is a share between 0 and 1; write 0.7 for 70%")
        if self.rules == {}:
            raise ValueError("rules is empty. Name a rule, or remove the key for the defaults")
        for name, rule in (self.rules or {}).items():
            if name not in RULE_NAMES:
                raise ValueError(unknown_metric(name, "a rule or a metric", RULE_NAMES))
            if name.endswith("_gap") and not 0 <= rule.bound < 1:
                raise ValueError(f"the bound of {name} is a share; write 0.05 for 5%")
            if name in (ADVERSE_RATIO, ERROR_RATIO):
                if rule.bound <= 1:
                    raise ValueError(f"the bound of {name} is the ratio that fails, such as 1.5")
            elif (is_ratio(name) or name == "consistency") and not 0 < rule.bound <= 1:
                raise ValueError(f"the bound of {name} is the lowest value allowed, such as 0.8")
            if rule.bound < 0 or (
                name.endswith("_difference") and name in RATE_RULES and rule.bound >= 1
            ):
                raise ValueError(f"the bound of {name} is the largest size allowed, such as 0.1")


class MitigateSpec(Section, frozen=True):
    intervene: list[Stage] = field(default_factory=lambda: ["pre", "in", "post"])
    protected_in_deployment: bool = False
    fairness: list[Fairness] | None = None
    methods: list[str] | None = None
    audit_data: str | None = None
    model: Literal["logistic", "boosting", "forest", "lightgbm", "xgboost"] | None = None
    params: dict[str, Any] = field(default_factory=dict)  # Of the model, by its library's names.
    audit_size: Annotated[int, Meta(ge=1)] | None = None
    capacity: float | Literal["free"] | None = None
    allow: list[Literal[Device, "reversal"]] = field(default_factory=list)
    max_loss: float | None = None  # Of AUC, against the baseline.
    objective: Literal["accuracy", "balanced_accuracy", "auc", "roc_auc"] = "accuracy"
    select: Literal["accurate", "fairest"] = "accurate"
    repeats: Annotated[int, Meta(ge=1)] | None = None  # None goes by the size of the data.
    repeat: Literal["winner", "top", "all"] = "winner"
    refit: bool = True
    trust: list[str] = field(default_factory=list)  # The user's own code, which may be saved.
    seed: Seed = 0

    def __post_init__(self) -> None:
        if isinstance(self.capacity, float) and not 0 < self.capacity < 1:
            raise ValueError("capacity is a share between 0 and 1; write 0.1 for 10%, or free")
        if self.max_loss is not None and not 0 <= self.max_loss <= 0.5:
            raise ValueError("max_loss is a fall in AUC; write 0.02 for two points")
        if self.repeats and self.repeats > MAX_REPEATS:
            raise ValueError(f"repeats is at most {MAX_REPEATS}")

    @property
    def seeks_fairest(self) -> bool:
        return self.select == "fairest" or self.max_loss is not None

    @property
    def fixes_model(self) -> bool:
        """Whether the user chose the kind of learner. If not, the baseline is logistic."""
        return bool(self.model or self.params)


class JoinSpec(Section, frozen=True):
    id: str
    data: str | None = None
    their_id: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if not (self.data or self.sheet):
            raise ValueError("name the file to join with data, or a sheet of the data with sheet")


class ExplainSpec(Section, frozen=True):
    model: str | None = None
    graph: dict[str, list[str]] | None = None  # From each cause to its effects.
    neighbours: Annotated[int, Meta(ge=1)] = 5
    seed: Seed = 0

    def __post_init__(self) -> None:
        if self.neighbours > MAX_NEIGHBOURS:
            raise ValueError(f"neighbours is at most {MAX_NEIGHBOURS}")


class RemedySpec(Section, frozen=True):
    budget: float | None = None
    max_raise: float | None = None  # A share of each person's own amount.
    base: str | None = None  # The sums on which an interest rate is paid.
    groups: list[str] = field(default_factory=list)  # Remedied whatever the audit finds.
    id: str | None = None
    match: list[str] = field(default_factory=list)  # A case and its comparator agree in these.

    def __post_init__(self) -> None:
        if self.budget is not None and self.budget < 0:
            raise ValueError("budget is a sum of money from 0, such as 250000")
        if self.max_raise is not None and not 0 <= self.max_raise <= 1:
            raise ValueError("max_raise is a share between 0 and 1; write 0.15 for 15%")


class LocalLaw144Spec(Section, frozen=True):
    """What the published page states. presets/ll144_keys.py says which keys it requires."""

    tool: str | None = None
    distribution_date: str | None = None
    audit_date: str | None = None
    auditor: str | None = None
    data_source: str | None = None
    data_explanation: str | None = None
    employer: str | None = None
    sex: str | None = None  # These three are columns, where the names do not show which.
    race: str | None = None
    ethnicity: str | None = None

    def __post_init__(self) -> None:
        for key in ("distribution_date", "audit_date"):
            if (date := getattr(self, key)) and not any(map(str.isdigit, date)):
                raise ValueError(f"{key} is a date, such as 2026-06-30")


class AboutSpec(Section, frozen=True):
    """Facts that head a report. No figure depends on them."""

    organisation: str | None = None
    period: str | None = None
    prepared_by: str | None = None
    marking: str | None = None  # Such as "Privileged and confidential".


class Spec(Section, frozen=True):
    protected: dict[str, ProtectedSpec]
    data: str | None = None
    join: JoinSpec | None = None
    keep: dict[str, Selection] = field(default_factory=dict)
    drop: dict[str, Selection] = field(default_factory=dict)
    unknown: dict[str, list[str]] = field(default_factory=dict)  # By column, of any role.
    known: dict[str, list[str]] = field(default_factory=dict)
    columns: list[str] | None = None
    sheet: str | None = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    label: OutcomeSpec | None = None
    prediction: PredictionSpec | None = None
    score: ScoreSpec | None = None
    incumbent: str | None = None  # One of the predictions. Only a change from it is gated.
    metrics: list[str] = field(default_factory=list)  # To show for each group.
    amount: AmountsSpec | None = None
    controls: list[str] = field(default_factory=list)
    categorical: list[str] = field(default_factory=list)  # Controls whose numbers are labels.
    ranking: RankingSpec | None = None
    stages: StagesSpec | None = None
    applicants: str | None = None  # With selected or stages, the counts of a summary table.
    selected: str | None = None
    rejected: str | None = None  # In place of either of those two.
    construct: OutcomeSpec | None = None
    weight: str | None = None
    count: str | None = None
    unweighted: bool = False  # What `weight: none` says: no column weights the rows.
    person: str | None = None  # A column, or "none" to say that every row is another person.
    pair: str | None = None  # Rows with one value here differ only in the group.
    strata: list[str] = field(default_factory=list)
    by: str | None = None
    period: Literal["month", "quarter", "year"] | None = None  # Of dates. Unset, it is the month.
    by_holds: Literal["time", "labels"] | None = (
        None  # Where values such as 1, 2, 3 do not show it.
    )
    date_order: Literal["day-first", "month-first"] | None = None
    preset: Literal["ll144", "eu-pay", "uk-pay", "lending", "layoff"] | None = None
    exclude_small: str | None = None  # The auditor's reason.
    ll144: LocalLaw144Spec | None = None
    worldview: Worldview | None = None
    favorable_label_type: LabelType | None = None
    rationale: str | None = None
    about: AboutSpec | None = None
    features: FeatureSpec = FeatureSpec()
    gate: GateSpec = GateSpec()
    mitigate: MitigateSpec = MitigateSpec()
    explain: ExplainSpec = ExplainSpec()
    remedy: RemedySpec = RemedySpec()

    def __post_init__(self) -> None:
        if not (self.protected or self.ll144) or len(self.protected) > MAX_ATTRIBUTES:
            raise ValueError(f"name 1 to {MAX_ATTRIBUTES} columns under protected")
        if not (self.counted or any(getattr(self, key) for key in OUTCOME_KEYS)):
            raise ValueError(
                "name the outcome to audit with stages, amount, ranking, label, prediction or score"
            )
        for selection in (*self.keep.values(), *self.drop.values()):
            _refuse_mixed_selections(selection)
        for name in (name for name in self.metrics if name not in GROUP_METRICS):
            raise ValueError(unknown_metric(name, "a metric of decisions", GROUP_METRICS))

    @property
    def scores(self) -> list[str]:
        """Those of scikit-learn's metrics that are shown or gated."""
        named = [*self.metrics, *(self.gate.rules or ())]
        stems = (SCORE_METRICS[name].rates[0] if name in SCORE_METRICS else name for name in named)
        return [name for name in dict.fromkeys(stems) if name in SCORES]

    @property
    def levels(self) -> OutcomeSpec | None:
        """The outcome that has an order or classes, if one does."""
        return next(
            (
                outcome
                for outcome in (self.prediction, self.label)
                if outcome and outcome.has_levels
            ),
            None,
        )

    @property
    def is_summary(self) -> bool:
        """Whether each row counts a group, and is not a person."""
        return bool(self.applicants or self.rejected or self.counted)

    @property
    def counted(self) -> list[str]:
        """The attributes whose groups each have their own columns of counts."""
        return [name for name, stated in self.protected.items() if stated.counts]

    @property
    def selected_columns(self) -> list[str]:
        """Those of a funnel's steps, or of a summary table's selections."""
        return self.stages.names if self.stages else list(filter(None, [self.selected]))

    @property
    def hiring_columns(self) -> list[str]:
        """The outcome columns of a funnel or a summary table."""
        return [*filter(None, [self.applicants, self.rejected]), *self.selected_columns]

    @property
    def disposition_columns(self) -> list[str]:
        """Those beside a funnel's own that say who withdrew, or is still waiting."""
        names = [*(self.stages.withdrawn or {}), *self.stages.pending] if self.stages else []
        taken = set(map(name_key, self.role_columns))
        return list({name_key(n): n for n in names if name_key(n) not in taken}.values())

    @property
    def adds_variable_pay(self) -> bool:
        """The UK's hourly pay leaves bonuses out, and its bonus figures are a year's."""
        return bool(self.amount and self.amount.variable_columns) and self.preset != "uk-pay"

    @property
    def birth_columns(self) -> list[str]:
        return [stated.born for stated in self.protected.values() if stated.born]

    @property
    def has_decision(self) -> bool:
        return bool(
            self.prediction
            or self.hiring_columns
            or self.counted
            or (self.score and self.score.decides)
        )

    @property
    def keeps_existing_model(self) -> bool:
        """Whether mitigation starts from the file's scores or decisions, and trains no model."""
        only_post = set(self.mitigate.intervene) == {"post"}
        return bool(self.score or self.prediction) and (only_post or not self.label)

    @property
    def unknowns(self) -> dict[str, Unknowns]:
        """What the spec says about missing values, by the column's name key."""
        stated = [(name, stated.unknown) for name, stated in self.protected.items()]
        listed: dict[str, list[str]] = {}
        for name, values in [*stated, *self.unknown.items()]:
            if values is not None:
                listed.setdefault(name_key(name), []).extend(values)
        known = {name_key(name): values for name, values in self.known.items()}
        return {
            key: Unknowns(listed.get(key, []), known.get(key, []), guess=listed.get(key) != [])
            for key in listed | known
        }

    def unknowns_of(self, column: str) -> Unknowns:
        return self.unknowns.get(name_key(column), Unknowns())

    @property
    def person_column(self) -> str | None:
        return _unless_none(self.person)

    @property
    def pair_column(self) -> str | None:
        return _unless_none(self.pair)

    @property
    def pair_metric(self) -> str:
        """The one rule of a matched study."""
        return MEAN_DIFFERENCE if self.amount else PARITY_DIFFERENCE

    @property
    def estimated(self) -> list[str]:
        """The attributes that are known only as probabilities."""
        return [name for name, stated in self.protected.items() if stated.probabilities]

    @property
    def group_columns(self) -> list[str]:
        """The columns that give people's groups, or the probabilities of them."""
        columns = []
        for name, stated in self.protected.items():
            counts = [column for pair in (stated.counts or {}).values() for column in pair]
            columns += counts or list((stated.probabilities or {"": name}).values())
        return columns

    @property
    def outcome_columns(self) -> list[str]:
        predictions = self.prediction.each if self.prediction else []
        amounts = self.amount.each if self.amount else []
        columns = [
            role.column for role in (self.ranking, self.label, *predictions, self.score) if role
        ]
        return [
            *columns,
            *self.hiring_columns,
            *(name for amount in amounts for name in amount.columns.values()),
        ]

    @property
    def is_side_by_side(self) -> bool:
        """Whether several decisions about the same people are audited."""
        return bool(self.prediction.beside if self.prediction else self.score and self.score.beside)

    @property
    def role_columns(self) -> list[str]:
        """Every column that an audit reads."""
        amounts = self.amount.each if self.amount else []
        return [
            *self.group_columns,
            *self.birth_columns,
            *self.outcome_columns,
            *(name for amount in amounts for name in amount.basis_columns.values()),
            *filter(None, [self.weight, self.count]),
        ]


def _unless_none(name: str | None) -> str | None:
    """The word none, in place of a column, says that no column has that role."""
    return None if name_key(name or "none") == "none" else name


def _check_probabilities(columns: dict[str, str]) -> None:
    if not 0 < len(columns) <= MAX_PROBABILITIES:
        raise ValueError(
            f"probabilities names 1 to {MAX_PROBABILITIES} groups with their columns, such as "
            "{White: p_white, Black: p_black}"
        )
    if len(set(map(value_key, columns))) < len(columns):
        raise ValueError("a group stands twice under probabilities. Keep one")


def _refuse_repeats(items: list[str] | list[float], what: str) -> None:
    if len(set(items)) < len(items):
        raise ValueError(f"a {what} is given twice. Keep one")
    if len(items) > MAX_SIDE_BY_SIDE:
        raise ValueError(f"at most {MAX_SIDE_BY_SIDE} {what}s can stand side by side")


def _refuse_mixed_selections(*selections: Selection | None) -> None:
    if [] in selections:
        raise ValueError("a list of values is empty. Fill it or remove the key")
    if any(map(as_condition, selections)) and any(map(as_literals, selections)):
        raise ValueError("use conditions on both sides or lists of values on both, not one of each")
