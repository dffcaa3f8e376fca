"""Reads the columns' roles from their names and values, for users who have no spec yet."""

from collections.abc import Iterator
from typing import Any

from fairaudit.data.outcomes import BAD, BAD_DECISIONS, GOOD, GOOD_DECISIONS, telling_word
from fairaudit.errors import InputError
from fairaudit.io.source import Source
from fairaudit.values import (
    MISSING_MARKERS,
    NO,
    OUR_DECISION,
    YES,
    name_key,
    name_words,
    outcome_key,
)
from fairaudit.wording import listing, quoted

_SAMPLE_ROWS = 2000
_MANY_AGES = 12
_AGE_EDGE = 40  # The Age Discrimination in Employment Act protects people from 40.

_PROTECTED = frozenset(
    "age caste citizenship disability disabled ethnic ethnicity gender marital nationality "
    "pregnancy pregnant race religion sex veteran".split()
)
# Words beside which a name still describes the person: `age_group`, but not `account_age`.
_DESCRIBING = frozenset(
    "applicant at band borrower bracket candidate cat category code derived employee group has "
    "identity in is member origin patient personal range status years".split()
)
_GROUP_NAMES = frozenset({"group", "protected", "protected group", "protected class"})
_DECISION_NAMES = frozenset({"decision", "pred", "predicted", "prediction", "y pred"})
_LABEL_NAMES = frozenset({"actual", "label", "outcome", "target", "truth", "y", "y true"})
COUNT_NAMES = frozenset({"count", "counts", "freq", "frequency", "headcount", "n"})
WEIGHT_NAMES = frozenset({"fnlwgt", "sample weight", "sampling weight", "survey weight"})
_UNSURE_WEIGHT_NAMES = frozenset({"weight", "weights"})

# A header holds at least one of these, and a title above it does not.
LIKELY_NAMES = _PROTECTED | _GROUP_NAMES | _DECISION_NAMES | _LABEL_NAMES


def guess_roles(source: Source, spec: dict[str, Any]) -> list[str]:
    """Fill in the roles that a spec's values lack, and say what was taken."""
    guesser, taken = Guesser(source), []
    if not spec.get("protected"):
        spec["protected"] = guesser.protected()
        for name, grouping in spec["protected"].items():
            taken.append(
                f"protected {quoted(name)}{f' (split at {_AGE_EDGE})' if grouping else ''}"
            )
    if not any(map(spec.get, ("label", "prediction", "score"))):
        for role, name in guesser.outcomes(list(spec["protected"])).items():
            spec[role] = {"column": name}
            taken.append(f"{role} {quoted(name)}")
    for role, name in guesser.weights():
        if not spec.get(role) and name not in (spec.get("weight"), spec.get("count")):
            spec[role] = name
            taken.append(f"{role} {quoted(name)}")
    if not (spec.get("weight") or spec.get("count")):
        guesser.refuse_unsure_weight()
    return taken


class Guesser:
    def __init__(self, source: Source) -> None:
        self._source = source
        # A repeated column, or one that some files lack, is refused later if it is given a role.
        source.expose_every_column()
        columns = [source.columns_named(name)[0] for name in dict.fromkeys(source.names) if name]
        texts = ", ".join(column.as_text() for column in columns)
        rows = source.rows(f"SELECT {texts} FROM people LIMIT {_SAMPLE_ROWS}") if texts else []
        self.values = {
            column.name: {outcome_key(cell) for cell in {row[place] for row in rows} if cell}
            - MISSING_MARKERS
            for place, column in enumerate(columns)
        }

    def protected(self) -> dict[str, dict[str, Any]]:
        named = [name for name in self.values if describes_person(name)]
        names = named or self._named(_GROUP_NAMES)
        if not names:
            raise InputError(
                f"No column of {self._source.name} is named like a protected attribute. Add "
                f"--protected COLUMN. Columns: {listing(self._source.names, 40)}."
            )
        found = {name: self.grouping(name) for name in names}
        if any("age" in name_words(name) and not found[name] for name in found):
            return {name: {} for name in found if not found[name]}  # The file has its own bands.
        return found

    def grouping(self, name: str) -> dict[str, Any]:
        values = self.values.get(name, set())
        ages = "age" in name_words(name) and len(values) > _MANY_AGES
        return {"bins": [_AGE_EDGE]} if ages and all(v[0].isdigit() for v in values) else {}

    def outcomes(self, taken: list[str]) -> dict[str, str]:
        """The prediction and label columns. Which value is favorable is settled on all rows."""
        found: dict[str, list[str]] = {}
        for name, values in self.values.items():
            if name_key(name) not in map(name_key, taken) and (role := _role(name, values)):
                found.setdefault(role, []).append(name)
        if ours := self._named(frozenset({OUR_DECISION})):
            found["prediction"] = ours
        if not found:
            free = [n for n, v in self.values.items() if n not in taken and len(v) == 2]
            two_valued = f"With two values: {listing(free)}. " if free else ""
            raise InputError(
                f"No column of {self._source.name} is clearly an outcome. Add --prediction COLUMN "
                "for decisions or --label COLUMN for true outcomes, with --favorable VALUE. "
                f"{two_valued}Columns: {listing(self._source.names, 40)}."
            )
        for role, names in found.items():
            if len(names) > 1:
                raise InputError(
                    f"{listing(names)} could each be the {role}. Pick one with --{role} COLUMN."
                )
        return {role: names[0] for role, names in found.items()}

    def weights(self) -> Iterator[tuple[str, str]]:
        for name in self._named(COUNT_NAMES)[:1]:
            yield "count", name
        for name in self._named(WEIGHT_NAMES)[:1]:
            yield "weight", name

    def refuse_unsure_weight(self) -> None:
        for name in self._named(_UNSURE_WEIGHT_NAMES):
            raise InputError(
                f"Column {quoted(name)} may hold sampling weights. If so, add --weight {name}. If "
                "not, name the columns yourself with --protected and --prediction or --label."
            )

    def _named(self, keys: frozenset[str]) -> list[str]:
        return [name for name in self.values if name_key(name) in keys]


def unused_weights(source: Source, used: list[str]) -> list[str]:
    likely = (COUNT_NAMES | WEIGHT_NAMES | _UNSURE_WEIGHT_NAMES) - set(map(name_key, used))
    return [name for name in source.names if name_key(name) in likely]


def describes_person(name: str) -> bool:
    words = set(name_words(name))
    return bool(words & _PROTECTED) and words <= _PROTECTED | _DESCRIBING


def _role(name: str, values: set[str]) -> str | None:
    if name_key(name) in _DECISION_NAMES:
        return "prediction"
    if name_key(name) in _LABEL_NAMES:
        return "label"
    words = {telling_word(name)} if values and values <= {YES, NO} else values
    if words & (GOOD_DECISIONS | BAD_DECISIONS) and len(values) <= 6:
        return "prediction"
    return "label" if words and words <= GOOD | BAD else None
