"""Command-line flags, laid over a spec key by key."""
# ruff: noqa: RUF009  # _flag and _key return dataclass fields.

import csv
import io
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from fairaudit.errors import InputError
from fairaudit.io.text import expanded
from fairaudit.spec.conditions import as_condition
from fairaudit.spec.document import Document
from fairaudit.spec.model import AGE_EDGE, OUTCOME_KEYS
from fairaudit.spec.pay_periods import pay_period
from fairaudit.spec.probabilities import group_of_column, proxy_columns_among
from fairaudit.values import OUR_DECISION, PROBE_KEYS, PROBE_MARKS, YES, is_age, name_key
from fairaudit.wording import listing

Text = str | None
Number = float | None
Numbers = list[float] | None
# From a flag, its value and the protected attributes, those that the value could be meant for.
Fits = Callable[[str, str, Mapping[str, Any]], list[str]]
Texts = list[str] | None  # Only a flag whose type is a list may be repeated.


def _flag(metavar: str, description: str) -> Any:
    """A flag that a method of Flags applies. A metavar such as a|b completes in a shell."""
    return field(default=None, metadata={"metavar": metavar, "help": description})


def _key(metavar: str, description: str, section: str = "") -> Any:
    """A flag that sets the spec's key of the same name, at the top or within `section`."""
    metadata = {"metavar": metavar, "help": description, "section": section}
    return field(default=None, metadata=metadata)


@dataclass(frozen=True)
class Flags:
    """Each field is an option of every command that reads a spec."""

    protected: Texts = _flag("COLUMN", "Protected attribute. Repeat for several.")
    privileged: Texts = _flag("[COLUMN=]VALUE", "Privileged value, or a condition such as '> 25'.")
    unprivileged: Texts = _flag("[COLUMN=]VALUE", "Audit only these values against the privileged.")
    bins: Texts = _flag("[COLUMN=]EDGES", "Bin a numeric attribute, such as 25,40,60.")
    born: Text = _flag("COLUMN", "Birth dates, from which to audit age.")
    at: Text = _flag("WHEN", "The day on which ages are taken: a date or a column.")
    probabilities: Texts = _flag(
        "[GROUP=]COLUMN,...", "Each group's probability, where race is not recorded."
    )
    unknown: Texts = _flag("[COLUMN=]VALUE", "A value that means not recorded, such as age=999.")
    known: Texts = _flag("[COLUMN=]VALUE", "A value that is real, though it looks like unknown.")
    keep: Texts = _flag("COLUMN=VALUE", "Audit only rows with such a value.")
    drop: Texts = _flag("COLUMN=VALUE", "Leave out rows with such a value.")
    label: Text = _flag("COLUMN", "True outcomes.")
    prediction: Texts = _flag(
        "COLUMN", "Decisions, a model's or a manager's. Repeat to audit several."
    )
    incumbent: Text = _key("COLUMN", "The prediction in use. Only a change from it is gated.")
    score: Text = _flag("COLUMN", "Scores.")
    metrics: Texts = _flag("A,B", "Further metrics by group, such as roc_auc,f1.")
    amount: Texts = _flag("COLUMN", "Pay, prices or a regression's predictions. Repeatable.")
    actual: Text = _flag("COLUMN", "The true amounts, where --amount holds predictions.")
    per: Text = _flag("PERIOD/COLUMN", "What pay is for: hour, week, month, year, or a column.")
    hours: Text = _flag("COLUMN/NUMBER", "Each person's hours a week, or those of full time.")
    fte: Text = _flag("COLUMN", "Each person's share of full time.")
    for_hours: Text = _flag("own|full-time", "The working time that the pay is stated for.")
    currency: Text = _flag("COLUMN", "Each amount's currency.")
    rates: Texts = _flag("CODE=WORTH,...", "What one unit is worth, such as EUR=1,USD=0.92.")
    variable_pay: Texts = _flag("A,B", "Yearly sums of bonuses and other variable pay.")
    scale: Text = _flag(
        "linear|log|logged|standardized",
        "The amount itself, its logarithm, logarithms already, or in standard deviations.",
    )
    controls: Texts = _flag("A,B", "Compare people who are alike in these columns.")
    categorical: Texts = _flag("A,B", "Controls whose numbers are labels, such as job codes.")
    stages: Text = _flag("[COLUMN=]A,B,C", "A funnel: yes/no columns, or one column's stages.")
    history: Text = _flag("A,B", "The ids of an application, where each row is an event.")
    withdrawn: Texts = _flag("COLUMN=VALUE", "A value that means that the applicant withdrew.")
    step: Text = _flag("NAME", "The step of a funnel to explain or to publish.")
    applicants: Text = _key("COLUMN", "In a summary table, how many applied.")
    selected: Text = _key("COLUMN", "In a summary table, how many were selected.")
    rejected: Text = _key("COLUMN", "How many were not, in place of either.")
    counts: Texts = _flag("GROUP=ALL,SELECTED", "A group's two columns of counts. Repeat for each.")
    favorable: Texts = _flag("VALUE", "Outcome that is good for the person. Repeat for several.")
    unfavorable: Texts = _flag("VALUE", "Count only these as unfavorable, and leave out the rest.")
    label_favorable: Texts = _flag("VALUE", "As --favorable, for the label alone.")
    prediction_favorable: Texts = _flag("VALUE", "As --favorable, for the prediction alone.")
    missing: Text = _flag("MEANING", "A blank outcome: exclude, unfavorable, favorable or zero.")
    threshold: Numbers = _flag("NUMBER", "Decide on scores at or above this. Repeat for several.")
    top: Texts = _flag("NUMBER", "The share of scores selected, as 0.1; in a ranking, as 3,10.")
    order: Text = _flag("WORST,...,BEST", "The outcome's grades. Every cut is audited.")
    classes: Text = _flag("all", "The outcome's values have no order. Each is audited.")
    ranking: Text = _flag("COLUMN", "Scores or positions that order a list.")
    within: Texts = _flag("COLUMN", "The query that a ranked row belongs to.")
    higher_is: Text = _flag("favorable|unfavorable", "What a high score or amount is.")
    weight: Text = _key("COLUMN", "Sampling weights.")
    count: Text = _key("COLUMN", "How many people each row stands for.")
    person: Text = _key("COLUMN", "Whose row it is; none if every row is another person.")
    pair: Text = _key("COLUMN", "Rows with one value here differ only in the group.")
    strata: Texts = _key("COLUMN", "Also compare within these, such as departments.")
    by: Text = _key("COLUMN", "Show a trend by this column; dates go by month.")
    period: Text = _key("month|quarter|year", "How to group the dates of --by.")
    date_order: Text = _key("day-first|month-first", "For dates such as 03/04/2026.")
    preset: Text = _key(
        "ll144|eu-pay|uk-pay|lending|layoff", "Add the figures that a law asks for."
    )
    exclude_small: Text = _key("REASON", "Leave categories under 2% out of its ratios.")
    ll144: Texts = _flag("KEY=VALUE", "A fact for its published page, such as auditor=NAME.")
    about: Texts = _flag(
        "KEY=VALUE", "A fact that heads the report: organisation, period, prepared_by or marking."
    )
    worldview: Text = _key("WAE|WYSIWYG", "Whether labels are biased (WAE) or faithful.")
    favorable_label_type: Text = _key("assistive|non-punitive", "Required under WYSIWYG.")
    evidence: Text = _key(
        "balanced|point|significant|assured",
        "What a gap that could be chance does to the verdict.",
        section="gate",
    )
    reference: Text = _key(
        "highest|privileged", "The group that four-fifths compares with.", section="gate"
    )
    join: Text = _flag("FILE", "A second file, whose columns are added to each row.")
    join_sheet: Text = _flag("NAME", "The sheet to join, of that file or of the data.")
    join_id: Text = _flag("COLUMN[=THEIRS]", "The id on which to join.")
    columns: Text = _flag("A,B,C", "The columns of a file that has no header.")
    sheet: Text = _key("NAME", "The sheet of a workbook, where several fit.")
    encoding: Text = _key("NAME", "The text encoding, where it is not detected.")
    decimal: Text = _key(".|,", "The decimal mark, where it is ambiguous.")

    @property
    def column_names(self) -> list[str] | None:
        return _cells(self.columns) if self.columns else None

    def name_columns(self, document: Document, columns: Sequence[str] = ()) -> None:
        """Apply the flags that stand alone, before any role is guessed.

        The data's `columns`, once known, show whether a comma or `=` is part of a name.
        """
        if self.protected:
            known = {name_key(str(n)): keys for n, keys in document.section("protected").items()}
            names = [n for text in self.protected for n in self._names(text, [*known, *columns])]
            document.values["protected"] = {name: known.get(name_key(name)) for name in names}
        if self.probabilities:
            _name_probabilities(document, self.probabilities, columns)
        if self.counts:
            _name_counts(document, self.counts, columns)
        _race_from_proxy(document, columns)
        for role in ("ranking", "label", "prediction", "score"):
            if getattr(self, role) in ("", [""]):
                document.values.pop(role, None)
            else:
                _set(document, role, column=getattr(self, role) or None)
        if (self.threshold or self.top) and not self.prediction:
            document.values.pop("prediction", None)  # Or the spec's would outrank the flag.
        for flag in fields(self):
            section, value = flag.metadata.get("section"), getattr(self, flag.name)
            if section is not None and value not in (None, "", []):
                (document.section(section) if section else document.values)[flag.name] = value
        for section, example in (("ll144", "audit_date=2026-06-30"), ("about", "period=2026")):
            for text in getattr(self, section) or []:
                key, _, fact = text.partition("=")
                if not fact:
                    raise InputError(f"Write --{section} KEY=VALUE, such as {example}.")
                document.section(section)[key.strip().replace("-", "_")] = fact
        keys = set(map(name_key, columns))
        if keys >= set(PROBE_KEYS) and keys & set(PROBE_MARKS):  # Unpaired, a gap would pass.
            document.values.setdefault("pair", PROBE_KEYS[0])
        if self.columns:
            document.values["columns"] = self.column_names
        self._name_amount(document, columns)
        for key in ("keep", "drop"):
            _filter_rows(document, key, getattr(self, key) or [], columns)
        self._name_stages(document)
        self._name_age(document)
        if self.join or self.join_sheet or self.join_id:
            document.section("join").update(self.join_keys)

    @property
    def join_keys(self) -> dict[str, str]:
        """A flag's path is from the working folder, and not from the spec's."""
        ours, _, theirs = (self.join_id or "").partition("=")
        data = self.join and str(expanded(self.join).absolute())
        keys = {"data": data, "sheet": self.join_sheet, "id": ours, "their_id": theirs}
        return {key: value for key, value in keys.items() if value}

    def _name_stages(self, document: Document) -> None:
        """An outcome that a flag names takes the place of a funnel or a summary, and vice versa."""
        if self.stages or self.selected or self.rejected:
            replaced = list(OUTCOME_KEYS)
            if self.applicants or self.rejected:
                replaced += ["applicants"]
            if self.rejected and not self.applicants:
                replaced.remove("selected")
            elif not (self.applicants or self.rejected):
                replaced.remove("rejected")
        elif any(getattr(self, key) for key in OUTCOME_KEYS):
            replaced = ["stages", "applicants", "selected", "rejected"]
        else:
            replaced = []
        for key in replaced:
            if not getattr(self, key):
                document.values.pop(key, None)
        if self.stages:
            column, _, listed = self.stages.rpartition("=")
            names = _cells(listed)
            document.values["stages"] = {"column": column, "order": names} if column else names
            for role in ("label", "prediction"):  # The same column, read another way.
                if document.values.get(role) and name_key(
                    str(document.section(role).get("column"))
                ) == name_key(column):
                    del document.values[role]

    def _describe_stages(self, document: Document, columns: Sequence[str]) -> None:
        if not document.values.get("stages"):
            if self.withdrawn or self.step or self.history:
                raise InputError("--history, --withdrawn and --step need --stages. Or use --drop.")
            return
        _set(document, "stages", favorable=self.favorable, missing=self.missing, step=self.step)
        section = document.section("stages")
        if self.history:
            section["history"] = self._names(self.history, columns)
        withdrawn = dict(section.get("withdrawn") or {})
        for text in self.withdrawn or []:
            if "=" not in text:
                raise InputError("Write --withdrawn COLUMN=VALUE, such as disposition=Withdrew.")
            column, value = _split(text, columns) or text.split("=", 1)
            earlier = withdrawn.get(column) or []
            withdrawn[column] = [*(earlier if isinstance(earlier, list) else [earlier]), value]
            section["withdrawn"] = withdrawn

    def _name_age(self, document: Document) -> None:
        """--born audits age, split at 40 unless the spec or --bins says otherwise."""
        if not (self.born or self.at):
            return
        protected = document.section("protected")
        name = next((given for given in protected if is_age(given)), "age")
        keys = dict(protected.get(name) or {})
        has_sides = self.privileged and list(protected) == [name]
        if not (keys or has_sides):
            keys["bins"] = [AGE_EDGE]
        protected[name] = keys | {
            key: getattr(self, key) for key in ("born", "at") if getattr(self, key)
        }

    def _name_amount(self, document: Document, columns: Sequence[str]) -> None:
        """A flag for one kind of outcome replaces the spec's outcome of the other kind."""
        yes_no = ("label", "prediction", "score")
        if self.amount:
            for role in yes_no:
                if not getattr(self, role):
                    document.values.pop(role, None)
            written = document.amounts()
            by_column = {name_key(str(keys.get("column"))): keys for keys in written}
            # A new column takes a lone amount's keys, less the direction, which was another's.
            new = written[0] | {"higher_is": None} if len(written) == len(self.amount) == 1 else {}
            first, *others = (
                {key: value for key, value in keys.items() if value and key != "beside"}
                for name in self.amount
                for keys in [by_column.get(name_key(name), new) | {"column": name}]
            )
            document.values["amount"] = first | {"beside": others} if others else first
        elif any(getattr(self, role) for role in yes_no):
            document.values.pop("amount", None)
        for key in ("controls", "categorical", "metrics"):
            if texts := getattr(self, key):
                names = (name for text in texts for name in self._names(text, columns))
                document.values[key] = list(filter(None, names))

    def _names(self, text: str, columns: Sequence[str]) -> list[str]:
        """The columns in one --protected flag."""
        qualifiers = [*(self.privileged or []), *(self.unprivileged or []), *(self.bins or [])]
        is_addressed = any(_split(qualifier, [text]) for qualifier in qualifiers)
        if is_addressed or name_key(text) in map(name_key, columns):
            return [text.strip()]
        return [name.strip() for name in text.split(",")]

    def describe_columns(
        self, document: Document, columns: Sequence[str] = (), fits: Fits | None = None
    ) -> None:
        """Apply the flags that qualify a role, once every role has its column."""
        self._describe_groups(document, fits)
        self._describe_stages(document, columns)
        self._describe_amounts(document, columns)
        for key in ("unknown", "known"):
            _list_values(document, key, getattr(self, key) or [], columns)
        outcomes = [role for role in ("label", "prediction") if document.values.get(role)]
        for role in ("label", "prediction"):
            values = getattr(self, f"{role}_favorable")
            if values and role not in outcomes:
                raise InputError(f"--{role}-favorable needs --{role} COLUMN.")
            if role in outcomes:
                self._describe_outcome(document, role)
                self._describe_levels(document, role)
        is_for_stages = document.values.get("stages") and not self.unfavorable
        if not outcomes and (self.favorable or self.unfavorable) and not is_for_stages:
            raise InputError(
                "--favorable needs --label or --prediction. A score or an amount takes --higher-is."
            )
        if not outcomes and (self.order or self.classes):
            raise InputError("--order and --classes need --prediction or --label.")
        if self.within and not document.values.get("ranking"):
            raise InputError("--within needs --ranking COLUMN.")
        cutoff = bool(self.threshold or self.top)
        if document.values.get("ranking") and not self.threshold:
            top = _cells(",".join(self.top)) if self.top else None
            _set(document, "ranking", within=self.within or None, top=top)
            _set(document, "ranking", higher_is=self.higher_is, missing=self.missing)
        elif document.values.get("score"):
            if cutoff:
                document.section("score").update(
                    threshold=self.threshold or None,
                    beside=None,
                    top=_selection(self.top),
                    above_median=None,
                )
            _set(document, "score", higher_is=self.higher_is, missing=self.missing)
        elif counted := _counted(document):
            for keys in counted if self.higher_is else ():
                keys["higher_is"] = self.higher_is
        elif cutoff or (self.higher_is and not document.values.get("amount")):
            raise InputError("--threshold, --top and --higher-is need --score COLUMN.")

    def _describe_amounts(self, document: Document, columns: Sequence[str]) -> None:
        if not document.values.get("amount"):
            for name in "actual variable_pay scale per hours fte for_hours currency rates".split():
                if getattr(self, name):
                    raise InputError(f"--{name.replace('_', '-')} needs --amount COLUMN.")
            return
        variable = [name for text in self.variable_pay or [] for name in self._names(text, columns)]
        _set(document, "amount", actual=self.actual, variable=variable or None, per=self.per)
        shared = ["higher_is", "missing", "scale", "hours", "fte"]
        # These are about the first amount, and not about a bonus beside it.
        _set(document, "amount", for_hours=self.for_hours)
        shared += ["per"] if pay_period(self.per or "", alone=True) else []
        rates = [cell.partition("=") for text in self.rates or [] for cell in _cells(text)]
        if not all(worth for _, _, worth in rates):
            raise InputError("Write --rates CODE=WORTH, such as EUR=1,USD=0.92.")
        for keys in document.amounts():
            if self.hours == "none":  # It is about any working time.
                keys.pop("fte", None)
            keys.update({key: getattr(self, key) for key in shared if getattr(self, key)})
            if self.currency or rates:
                stated = keys.get("currency") or {}
                currency = dict(stated) if isinstance(stated, Mapping) else {"column": stated}
                currency["column"] = self.currency or currency.get("column")
                given = {code.strip(): worth for code, _, worth in rates}
                keys["currency"] = currency | {"rates": {**(currency.get("rates") or {}), **given}}

    def _describe_outcome(self, document: Document, role: str) -> None:
        """Beside --prediction, --favorable must not turn the spec's label around."""
        section, values = document.section(role), getattr(self, f"{role}_favorable")
        settled = section.get("favorable") or section.get("unfavorable")
        beside = section.get("beside") or []
        if not values:  # Whatever the other columns hold, `apply` writes 1 for favorable.
            ours = {"favorable": [YES], "unfavorable": None}
            beside[:] = [{"column": n} | ours if _is_ours(n) else n for n in beside]
        if _is_ours(section.get("column")) and not values:
            good = _selection(self.favorable)
            beside[:] = [{"column": n, "favorable": good} if good else n for n in beside]
            section.update(favorable=[YES], unfavorable=None)
        elif values or getattr(self, role) or not (settled and (self.label or self.prediction)):
            good, bad = _selection(values or self.favorable), _selection(self.unfavorable)
            _set(document, role, **_both_sides(favorable=good, unfavorable=bad))
        _set(document, role, missing=self.missing)

    def _describe_levels(self, document: Document, role: str) -> None:
        """Of --favorable, --order and --classes, the one that is given replaces the spec's."""
        section, values = document.section(role), getattr(self, f"{role}_favorable")
        # Beside a prediction, a label that names no values of its own is read as that is.
        is_first = role == "prediction" or not document.values.get("prediction")
        has_levels = is_first and (self.order or self.classes)
        if values or self.favorable or self.unfavorable:
            if has_levels:
                raise InputError("Give one of --favorable, --order and --classes, not both.")
            section.pop("order", None)
            section.pop("classes", None)
        elif has_levels:
            order = _cells(self.order) if self.order else None
            section.update(order=order, classes=self.classes, favorable=None, unfavorable=None)

    def _describe_groups(self, document: Document, fits: Fits | None) -> None:
        for key in ("privileged", "unprivileged", "bins"):
            by_attribute: dict[str, list[str]] = {}
            for text in getattr(self, key) or []:
                names = list(document.section("protected"))
                if len(names) > 1 and not _split(text, names):
                    if not fits:  # It has to wait until the data is open.
                        continue
                    names = fits(key, text, document.section("protected")) or names
                name, value = _addressed(key, text, names)
                by_attribute.setdefault(name, []).extend(
                    value.split(",") if key == "bins" else [value]
                )
            for name, values in by_attribute.items():
                protected = document.section("protected")
                keys = dict(protected[name]) if isinstance(protected[name], Mapping) else {}
                protected[name] = {**keys, key: values if key == "bins" else _selection(values)}
                if key == "unprivileged" and self.privileged:
                    sides = {side: protected[name].get(side) for side in ("privileged", key)}
                    protected[name] |= _both_sides(**sides)


# Those that say how a probe's cases are read and its answers audited.
PROBE_FLAGS = (
    "protected privileged favorable unfavorable higher_is scale strata evidence about sheet "
    "encoding"
).split()


@dataclass(frozen=True)
class RemedyFlags(Flags):
    """With those that only `remedy` takes."""

    budget: Text = _key("NUMBER", "The most that all adjustments may cost.", "remedy")
    max_raise: Text = _key("SHARE", "The most that one amount may change, as 0.15.", "remedy")
    base: Text = _key("COLUMN", "The sums on which an interest rate is paid.", "remedy")
    group: Texts = _flag("[COLUMN=]VALUE", "Remedy this group's gap, whatever the audit finds.")
    id: Text = _key("COLUMN", "What names a comparator. Default: its row's number.", "remedy")
    match: Texts = _flag("A,B", "Columns in which a case and its comparator must agree.")

    def name_columns(self, document: Document, columns: Sequence[str] = ()) -> None:
        super().name_columns(document, columns)
        match = [name for text in self.match or [] for name in self._names(text, columns)]
        _set(document, "remedy", groups=self.group, match=match or None)


def _cells(text: str) -> list[str]:
    """Read as a header line is, so a name with a comma stands in double quotes."""
    lines = csv.reader(text.splitlines(), skipinitialspace=True)
    return [cell.strip() for line in lines for cell in line]


def for_values(flag: str, column: str, values: Iterable[str]) -> tuple[str, ...]:
    """A flag that takes COLUMN=VALUE, once for each value."""
    return tuple(word for value in values for word in (flag, f"{column}={value}"))


def as_cells(cells: Sequence[str]) -> str:
    """The text that `_cells` reads as these."""
    csv.writer(line := io.StringIO(), lineterminator="").writerow(cells)
    return line.getvalue()


def _is_ours(column: object) -> bool:
    return name_key(str(column)) == OUR_DECISION


def _name_probabilities(document: Document, texts: list[str], columns: Sequence[str]) -> None:
    """They are for the protected attribute that is no column of the data, or else for race."""
    protected = document.section("protected")
    present = set(map(name_key, columns))
    absent = [name for name in protected if columns and name_key(str(name)) not in present]
    name = absent[0] if len(absent) == 1 else "race"
    groups: dict[str, str] = {}
    for item in (item.strip() for text in texts for item in text.split(",")):
        group, _, column = (part.strip() for part in item.rpartition("="))
        if not group or name_key(group) == name_key(name):
            group = group_of_column(column)
        if group in groups:
            raise InputError(f"--probabilities names the group {group} twice. Write GROUP=COLUMN.")
        groups[group] = column
    keys = protected.get(name)
    protected[name] = {**(keys if isinstance(keys, Mapping) else {}), "probabilities": groups}


def _name_counts(document: Document, texts: list[str], columns: Sequence[str]) -> None:
    """They are for the protected attribute that is no column of the data, or else for "group"."""
    protected, present = document.section("protected"), set(map(name_key, columns))
    absent = [name for name in protected if name_key(str(name)) not in present]
    name = absent[0] if absent else "group"
    pairs = [text.partition("=") for text in texts]
    counts = {group.strip(): _cells(names) for group, _, names in pairs}
    if len(counts) < len(pairs):
        raise InputError("--counts names a group twice. Write GROUP=ALL,SELECTED once for each.")
    protected[name] = {**(protected.get(name) or {}), "counts": counts}


def _counted(document: Document) -> list[dict[str, Any]]:
    """The section of each attribute that has counts, ready to be changed."""
    protected = document.section("protected") if document.values.get("protected") else {}
    names = [n for n, keys in protected.items() if isinstance(keys, Mapping) and keys.get("counts")]
    protected.update({name: dict(protected[name]) for name in names})
    return [protected[name] for name in names]


def _race_from_proxy(document: Document, columns: Sequence[str]) -> None:
    """In a file that `proxy` wrote and that has no race column, race means its probabilities."""
    ours = proxy_columns_among(columns)
    if not (ours and document.values.get("protected")) or "race" in map(name_key, columns):
        return
    protected = document.section("protected")
    for name, keys in protected.items():
        if name_key(str(name)) == "race" and isinstance(keys or {}, Mapping):
            protected[name] = {"probabilities": ours, **(keys or {})}


def _filter_rows(document: Document, key: str, texts: list[str], columns: Sequence[str]) -> None:
    """Lay --keep or --drop over the spec's section of that name."""
    listed: dict[str, list[str]] = {}
    for text in texts:
        compared = re.fullmatch(r"([^<>=]+?) *([<>].+)", text)
        if compared and not _split(text, columns):  # applied>=2026-01-01
            column, value = compared.groups()
            if key == "keep" and column in listed:
                value = f"{listed[column].pop()} and {value}"
        elif "=" in text:
            column, value = _split(text, columns) or text.split("=", 1)
        else:
            raise InputError(f"Write --{key} COLUMN=VALUE, such as status=Withdrawn.")
        listed.setdefault(column, []).append(value)
    for column, values in listed.items():
        section = document.section(key)
        column = next((n for n in section if name_key(n) == name_key(column)), column)
        # Replacing the spec's list would quietly bring its rows back.
        earlier = (section.get(column) or []) if key == "drop" else []
        if isinstance(earlier, str) and (as_condition(earlier) or as_condition(values[0])):
            raise InputError(f"The spec already drops {column} {earlier}. Change it there.")
        earlier = earlier if isinstance(earlier, list) else [earlier]
        section[column] = _selection([*earlier, *values])


def _set(document: Document, section: str, /, **keys: Any) -> None:
    if given := {key: value for key, value in keys.items() if value is not None}:
        document.section(section).update(given)


def _selection(values: list[str] | None) -> list[str] | str | None:
    """One value may be a condition; several are literals."""
    return values[0] if values and len(values) == 1 else values or None


def _both_sides(**sides: Any) -> dict[str, Any]:
    """Beside a value such as "25-34", "<25" is a value too, and no condition."""
    given = {side: selection for side, selection in sides.items() if selection}
    if all(map(as_condition, given.values())):
        return given
    return {
        side: [selection] if as_condition(selection) else selection
        for side, selection in given.items()
    }


def _split(text: str, names: Sequence[str]) -> tuple[str, str] | None:
    """COLUMN=VALUE, split after the longest of `names`. Either side may hold a further `=`."""
    by_key = {name_key(str(name)): name for name in names}
    for index in reversed(range(len(text))):
        if text[index] == "=" and name_key(text[:index]) in by_key:
            return by_key[name_key(text[:index])], text[index + 1 :]
    return None


def _list_values(document: Document, key: str, texts: list[str], columns: Sequence[str]) -> None:
    """Add --unknown or --known to the spec. With no column, it is for every protected one."""
    for text in texts:
        names, value = list(document.section("protected")), text
        if addressed := _split(text, columns):
            names, value = [addressed[0]], addressed[1]
        section = document.section(key)
        for given in names:
            name = next(
                (column for column in section if name_key(str(column)) == name_key(given)), given
            )
            earlier = section.get(name) or []
            earlier = earlier if isinstance(earlier, list) else [earlier]
            section[name] = [*earlier, value] if value else []


def _addressed(flag: str, text: str, attributes: list[str]) -> tuple[str, str]:
    """The attribute that a flag is for, and its value."""
    if addressed := _split(text, attributes):
        return addressed
    if len(attributes) != 1:
        raise InputError(
            f"Say which attribute --{flag} is for: --{flag} COLUMN={text}. "
            f"The protected columns are {listing(attributes)}."
        )
    return attributes[0], text
