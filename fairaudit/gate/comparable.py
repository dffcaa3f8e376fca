"""Tells whether two reports mean the same, so that they can be compared."""

import re
from collections.abc import Iterator
from typing import Any

from fairaudit.decision.engine import ADVERSE_BOUND
from fairaudit.errors import InputError
from fairaudit.estimate.catalog import ADVERSE_RATIO
from fairaudit.estimate.intervals import Proportion
from fairaudit.estimate.significance import equal_rates_p
from fairaudit.gate.figures import StoredRates
from fairaudit.results.audit import Audit, Report
from fairaudit.values import name_key, outcome_key
from fairaudit.wording import listing, percent, quoted

# Keys that may differ: they say where the data is and how it is stored, which model decided, or
# what other commands do. The gate's keys are compared apart.
_FREE_KEYS = frozenset(
    "above_median by columns construct date_order decimal encoding exclude_small explain features "
    "gate join mitigate offsets period person population preset rationale sheet strata threshold "
    "ll144 top unweighted favorable_label_type worldview column count metrics "
    "remedy about cuts applicants at born by_holds hmda_codes rejected selected step unit".split()
)
# Unknown people come and go by chance, so only a plain shift refuses a comparison.
_PLAIN_SHIFT = 0.001
_READING = re.compile(r"((?:Prediction|Label) '.*'): favorable (.*); unfavorable (.*)\.")


def former_bounds(old: Report, new: Report) -> dict[str, float]:
    """By rule, the old report's bound where only the default has changed since it was written."""
    before, after = ({rule.name: rule.bound for rule in r.gate.rules} for r in (old, new))
    moved = (before.get(ADVERSE_RATIO), after.get(ADVERSE_RATIO)) == (2, ADVERSE_BOUND)
    return {ADVERSE_RATIO: 2} if moved and old.schema_version < 3 else {}


def refuse_incomparable(old: Report, new: Report) -> None:
    """A change between two audits that mean different things would say nothing."""
    if new.gate.status == "not_judged":
        raise InputError(f"The new report has no verdict to compare. {new.gate.verdict}")
    if old.gate.outcome != new.gate.outcome:
        raise InputError(
            f"The old report gates the {old.gate.outcome} and the new one the {new.gate.outcome}. "
            "Make both with one spec."
        )
    if dropped := list(dict.fromkeys(_dropped(old, new))):
        raise InputError(
            f"The new report no longer judges {listing(dropped)}, so a worse gap there would go "
            "unseen. Make both with one spec."
        )
    if differing := list(dict.fromkeys(_other_meanings(old, new))):
        raise InputError(
            f"The two reports differ in {listing(differing)}, so their figures do not mean the "
            "same. Make both with one spec."
        )
    earlier = {name_key(audit.attribute): audit for audit in reversed(old.gated_audits)}
    for audit in {audit.attribute: audit for audit in reversed(new.gated_audits)}.values():
        if len(audit.attributes) == 1 and name_key(audit.attribute) in earlier:
            _refuse_lost_groups(earlier[name_key(audit.attribute)], audit)


def _dropped(old: Report, new: Report) -> Iterator[str]:
    before = [audit for audit in old.gated_audits if audit.kind != "answered"]
    after = new.gated_audits
    kept = {name_key(audit.attribute) for audit in after}
    singles = (audit.attribute for audit in before if len(audit.attributes) == 1)
    yield from (name for name in singles if name_key(name) not in kept)
    rules = {rule.name for rule in new.gate.rules}
    yield from (rule.name for rule in old.gate.rules if rule.name not in rules)
    ours, theirs = old.provenance.spec, new.provenance.spec
    strata = [set(map(name_key, spec.get("strata", []))) for spec in (ours, theirs)]
    if strata[0] and strata[0] != strata[1]:
        yield f"each {' & '.join(ours['strata'])}"
    if any(period.gated for period in old.periods) and not theirs.get("by"):
        yield "the latest period"
    if len({audit.name for audit in before}) > 1:
        names = {name_key(audit.name) for audit in after}
        yield from (audit.name for audit in before if name_key(audit.name) not in names)


def _other_meanings(old: Report, new: Report) -> Iterator[str]:
    bounds = {rule.name: rule.bound for rule in old.gate.rules}
    for rule in new.gate.rules:
        is_other = bounds.get(rule.name, rule.bound) != rule.bound
        if is_other and rule.name not in former_bounds(old, new):
            yield f"the bound of {rule.name}"
    # A key that the data filled in may vary with the data, and the user may since have written it.
    resolved = set(_other_keys(old.provenance.spec, new.provenance.spec))
    stated = (origin.stated_spec or origin.spec for origin in (old.provenance, new.provenance))
    yield from (key for key in _other_keys(*stated) if key in resolved)
    before, after = _sides(old), _sides(new)
    if any(sides[::-1] in after and sides not in after for sides in before):
        yield "the favorable value"


def _sides(report: Report) -> set[tuple[str, ...]]:
    """Each outcome's favorable side and the other. Only the notes word them as version 2 did."""
    readings = filter(None, map(_READING.fullmatch, report.notes))
    noted = {(f"{note[1]} {note[2]}", f"{note[1]} {note[3]}") for note in readings}
    return noted | {tuple(audit.wording) for audit in report.gated_audits if audit.wording}


def _other_keys(before: dict[str, Any], after: dict[str, Any]) -> Iterator[str]:
    if _gate_reference(before) != _gate_reference(after):
        yield "gate.reference"
    # Keeping another year or site is a fair comparison. Filtering on something else is not.
    if _names(before.get("keep")) != _names(after.get("keep")):
        yield "keep"
    for key in {*before, *after} - _FREE_KEYS - {"keep"}:
        ours, theirs = before.get(key), after.get(key)
        if key in ("ranking", "label", "prediction", "score"):
            yield from _other_readings(key, ours, theirs)
        elif key == "protected" and isinstance(ours, dict) and isinstance(theirs, dict):
            known = {name_key(name): _section_meaning(section) for name, section in ours.items()}
            for name, section in theirs.items():
                if known.get(name_key(name), _section_meaning(section)) != _section_meaning(
                    section
                ):
                    yield f"protected.{name}"
        elif key in ("amount", "stages"):
            if _outcome_meaning(ours) != _outcome_meaning(theirs):
                yield key
        elif _meaning(ours) != _meaning(theirs):
            yield key


def _other_readings(role: str, ours: Any, theirs: Any) -> Iterator[str]:
    """Another column may spell its outcomes otherwise, but one column has one meaning."""
    if not (isinstance(ours, dict) and isinstance(theirs, dict)):
        return
    if name_key(str(ours.get("column"))) != name_key(str(theirs.get("column"))):
        return
    # `_meaning` ignores the order of a list, which here is all that counts.
    if [*map(outcome_key, ours.get("order", []))] != [*map(outcome_key, theirs.get("order", []))]:
        yield f"{role}.order"
    decides = role != "score" or {"threshold", "top", "above_median"} & {*ours, *theirs}
    if decides and ours.get("higher_is", "favorable") != theirs.get("higher_is", "favorable"):
        yield f"{role}.higher_is"
    if ours.get("missing", "exclude") != theirs.get("missing", "exclude"):
        yield f"{role}.missing"
    for key in {*ours} & {*theirs} - _FREE_KEYS:
        if _meaning(ours[key]) != _meaning(theirs[key]):
            yield f"{role}.{key}"


def _gate_reference(spec: dict[str, Any]) -> Any:
    gate = spec.get("gate")
    return gate.get("reference") if isinstance(gate, dict) else None


def _names(section: Any) -> set[str]:
    return set(map(name_key, section)) if isinstance(section, dict) else set()


def _outcome_meaning(section: Any) -> Any:
    """Amounts that stand side by side go by their columns, in any order."""
    if not (isinstance(section, dict) and section.get("beside")):
        return _section_meaning(section)
    each = [section | {"beside": None}, *section["beside"]]
    return {name_key(keys["column"]): _section_meaning(keys) for keys in each}


def _section_meaning(section: Any) -> Any:
    """Without its free keys. Deeper keys are the user's, so a column named `step` is not free."""
    if isinstance(section, dict):
        section = {key: item for key, item in section.items() if key not in _FREE_KEYS}
    return _meaning(section)


def _meaning(value: Any) -> Any:
    """Equal for parts of a spec that differ only in order or spelling."""
    if isinstance(value, dict):
        meanings = {name_key(key): _meaning(value[key]) for key in value}
        return frozenset((key, item) for key, item in meanings.items() if item)
    items = value if isinstance(value, list) else [value]
    return frozenset(outcome_key(str(item)) for item in items if item is not None)


def _refuse_lost_groups(old: Audit, new: Audit) -> None:
    """Refusals that lose their group leave the figures, and look like a fix."""
    shares = [unknown_share(audit) for audit in (old, new)]
    unknown = [group for group in new.groups if group.role == "unknown"]
    known = [group for group in new.groups if group.role != "unknown"]
    if shares[1].value <= shares[0].value or equal_rates_p(*shares) >= _PLAIN_SHIFT:
        return
    if "selection_rate" in unknown[0].rates:
        size = sum(group.n for group in known)
        others = Proportion(sum(group.n * (group.rate or 0) for group in known) / size, size)
        if equal_rates_p(StoredRates(unknown[0]).rate("selection_rate"), others) >= _PLAIN_SHIFT:
            return
    raise InputError(
        f"{quoted(new.attribute)} is unknown for {percent(shares[1].value)} of people, up from "
        f"{percent(shares[0].value)}, and they fare unlike the others. A gap could have moved "
        "there. Fill in their groups, and measure again."
    )


def unknown_share(audit: Audit) -> Proportion:
    everyone = max(sum(group.n for group in audit.groups), 1)
    return Proportion(sum(g.n for g in audit.groups if g.role == "unknown") / everyone, everyone)
