"""Command-line flags, laid over a spec key by key."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from fairaudit.errors import InputError
from fairaudit.spec.conditions import as_condition
from fairaudit.spec.document import Document
from fairaudit.values import OUR_DECISION, YES, name_key
from fairaudit.wording import listing

_TOP_LEVEL = (
    "weight",
    "count",
    "worldview",
    "favorable_label_type",
    "encoding",
    "decimal",
    "strata",
    "by",
    "date_order",
    "preset",
    "exclude_small",
    "sheet",
)


class Flags(Struct, frozen=True):
    protected: list[str] | None = None
    privileged: list[str] | None = None
    unprivileged: list[str] | None = None
    bins: list[str] | None = None
    unknown: list[str] | None = None
    keep: list[str] | None = None
    drop: list[str] | None = None
    columns: str | None = None
    sheet: str | None = None
    label: str | None = None
    prediction: str | None = None
    score: str | None = None
    favorable: list[str] | None = None
    unfavorable: list[str] | None = None
    label_favorable: list[str] | None = None
    prediction_favorable: list[str] | None = None
    missing: str | None = None
    threshold: float | None = None
    top: float | None = None
    higher_is: str | None = None
    weight: str | None = None
    count: str | None = None
    strata: list[str] | None = None
    by: str | None = None
    date_order: str | None = None
    preset: str | None = None
    exclude_small: str | None = None
    worldview: str | None = None
    favorable_label_type: str | None = None
    evidence: str | None = None
    reference: str | None = None
    encoding: str | None = None
    decimal: str | None = None

    @property
    def column_names(self) -> list[str] | None:
        return [name.strip() for name in self.columns.split(",")] if self.columns else None

    def name_columns(self, document: Document) -> None:
        """Apply the flags that stand alone, before any role is guessed."""
        if self.protected:
            known = {name_key(str(n)): own for n, own in document.section("protected").items()}
            names = [name.strip() for flag in self.protected for name in flag.split(",")]
            document.values["protected"] = {name: known.get(name_key(name)) for name in names}
        for role in ("label", "prediction", "score"):
            if getattr(self, role) == "":
                document.values.pop(role, None)
            else:
                _set(document, role, column=getattr(self, role))
        if (self.threshold is not None or self.top is not None) and not self.prediction:
            document.values.pop("prediction", None)  # Or the spec's would outrank the flag.
        for key in _TOP_LEVEL:
            if getattr(self, key):
                document.values[key] = getattr(self, key)
        if self.columns:
            document.values["columns"] = self.column_names
        for key in ("keep", "drop"):
            listed: dict[str, list[str]] = {}
            for text in getattr(self, key) or []:
                column, equals, value = text.partition("=")
                if not equals:
                    raise InputError(f"Write --{key} COLUMN=VALUE, such as status=Withdrawn.")
                listed.setdefault(column, []).append(value)
            for column, values in listed.items():
                section = document.section(key)
                column = next((n for n in section if name_key(n) == name_key(column)), column)
                # Replacing the spec's list would quietly bring its rows back.
                earlier = section.get(column) if key == "drop" else None
                if isinstance(earlier, str) and (as_condition(earlier) or as_condition(values[0])):
                    raise InputError(f"The spec already drops {column} {earlier}. Change it there.")
                section[column] = _selection(
                    [
                        *(earlier if isinstance(earlier, list) else [earlier] * bool(earlier)),
                        *values,
                    ]
                )
        _set(document, "gate", evidence=self.evidence, reference=self.reference)

    def describe_columns(self, document: Document) -> None:
        """Apply the flags that qualify a role, once every role has its column."""
        self._describe_groups(document)
        for name, own in document.section("protected").items() if self.unknown else []:
            own = dict(own) if isinstance(own, Mapping) else {}
            document.values["protected"][name] = {**own, "unknown": self.unknown}
        outcomes = [role for role in ("label", "prediction") if document.values.get(role)]
        for role in ("label", "prediction"):
            own = getattr(self, f"{role}_favorable")
            if own and role not in outcomes:
                raise InputError(f"--{role}-favorable needs --{role} COLUMN.")
            if role in outcomes:
                self._describe_outcome(document, role)
        if not outcomes and (self.favorable or self.unfavorable):
            raise InputError(
                "--favorable needs --label or --prediction. A score takes --higher-is."
            )
        cutoff = self.threshold is not None or self.top is not None
        if document.values.get("score"):
            if cutoff:
                document.section("score").update(
                    threshold=self.threshold, top=self.top, above_median=None
                )
            _set(document, "score", higher_is=self.higher_is, missing=self.missing)
        elif cutoff or self.higher_is:
            raise InputError("--threshold, --top and --higher-is need --score COLUMN.")

    def _describe_outcome(self, document: Document, role: str) -> None:
        """Beside --prediction, --favorable must not turn the spec's label around."""
        section, own = document.section(role), getattr(self, f"{role}_favorable")
        settled = section.get("favorable") or section.get("unfavorable")
        if name_key(str(section.get("column"))) == OUR_DECISION and not own:
            section.update(favorable=[YES], unfavorable=None)
        elif own or getattr(self, role) or not (settled and (self.label or self.prediction)):
            good, bad = _selection(own or self.favorable), _selection(self.unfavorable)
            _set(document, role, favorable=good, unfavorable=bad)
        _set(document, role, missing=self.missing)

    def _describe_groups(self, document: Document) -> None:
        for key in ("privileged", "unprivileged", "bins"):
            by_attribute: dict[str, list[str]] = {}
            for text in getattr(self, key) or []:
                name, value = _addressed(key, text, list(document.section("protected")))
                by_attribute.setdefault(name, []).extend(
                    value.split(",") if key == "bins" else [value]
                )
            for name, values in by_attribute.items():
                protected = document.section("protected")
                own = dict(protected[name]) if isinstance(protected[name], Mapping) else {}
                protected[name] = {**own, key: values if key == "bins" else _selection(values)}


def _set(document: Document, section: str, /, **keys: Any) -> None:
    if given := {key: value for key, value in keys.items() if value is not None}:
        document.section(section).update(given)


def _selection(values: list[str] | None) -> list[str] | str | None:
    """One value may be a condition; several are literals."""
    return values[0] if values and len(values) == 1 else values or None


def _addressed(flag: str, text: str, attributes: list[str]) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    for attribute in attributes:
        if equals and name_key(name) == name_key(str(attribute)):
            return attribute, value
    if len(attributes) != 1:
        raise InputError(
            f"Say which attribute --{flag} is for: --{flag} COLUMN={text}. "
            f"The protected columns are {listing(attributes)}."
        )
    return attributes[0], text
