"""From the distinct values of a protected column to named groups."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise
from typing import Any

from fairaudit.errors import InputError
from fairaudit.people.cells.codebook import Codebook
from fairaudit.people.cells.numbers import BLANK, number_in
from fairaudit.people.cells.spellings import Spellings, cuts_of
from fairaudit.people.table import OUTSIDE, UNKNOWN, Attribute
from fairaudit.spec.conditions import as_condition, as_literals
from fairaudit.spec.model import ProtectedSpec
from fairaudit.values import Unknowns, gives_no_answer, tidy, value_key
from fairaudit.wording import listing, number_text, quoted

MAX_GROUPS = 1000  # Far above any census's categories, so more means an id or a quantity.
# Beside other words these may be groups: "None" a religion, and "NA" Native American.
MAYBE_GROUPS = frozenset({"na", "none"})


def group_cuts(spec: ProtectedSpec) -> list[float]:
    """Where a numeric attribute is cut; empty if its values are the groups."""
    return cuts_of(spec.privileged, spec.unprivileged, also=spec.bins or ())


def stated_groups(spec: ProtectedSpec) -> list[str]:
    """The values that the spec names on either side or under `merge`."""
    merged = [text for group, rest in (spec.merge or {}).items() for text in (group, *rest)]
    return [*as_literals(spec.privileged), *as_literals(spec.unprivileged), *merged]


def read_groups(
    name: str, spec: ProtectedSpec, seen: Mapping[Any, int], unknowns: Unknowns
) -> tuple[Attribute, Codebook]:
    """Name an attribute's groups. `seen` counts the people of each cell text or region."""
    cuts = group_cuts(spec)
    possible = _region_names(name, spec) if cuts else _renamed(name, spec, seen, unknowns)
    texts = {cell: text for cell, text in possible.items() if cell in seen}
    rows: Counter[str | None] = Counter()
    for cell, text in texts.items():
        rows[text] += seen[cell]
    spellings = Spellings(name, rows, value_key)
    privileged, unprivileged = (
        _selected(side, getattr(spec, side), spellings, texts, cuts)
        for side in ("privileged", "unprivileged")
    )
    if both := [spellings.shown[key] for key in privileged if key in unprivileged]:
        raise InputError(f"{listing(both)} of {quoted(name)} is both privileged and unprivileged.")

    # Regions keep their numeric order; values are sorted, so row order never shows.
    present = [value_key(t) for t in texts.values() if t] if cuts else spellings.sorted_keys()
    others = [
        key
        for key in dict.fromkeys(present)
        if key and key not in privileged and (not unprivileged or key in unprivileged)
    ]
    if len(others) > MAX_GROUPS:
        raise too_many_groups(name, f"{len(others):,}")
    names = [" + ".join(spellings.shown[key] for key in privileged)] if privileged else []
    places = {"": UNKNOWN, **dict.fromkeys(privileged, 0)}
    for key in others:
        places[key] = len(names)
        names.append(spellings.shown[key])
    codebook = Codebook(name, cuts, {}, names, unknown=list(unknowns.listed))
    keys = {cell: spellings.key(text or "") for cell, text in possible.items()}
    codebook.record(
        {c: places.get(k, OUTSIDE) for c, k in keys.items() if c in seen or k in places}
    )
    return Attribute(name, names, 0 if privileged else None), codebook


def too_many_groups(name: str, count: str) -> InputError:
    return InputError(
        f"{quoted(name)} has {count} distinct values, and the limit is {MAX_GROUPS:,} groups. Is "
        f"it an id? If it is a quantity, give it bins."
    )


def _renamed(
    name: str, spec: ProtectedSpec, seen: Mapping[Any, int], unknowns: Unknowns
) -> dict[Any, str | None]:
    """The group name of each cell, and of each value that the spec lists. None is unknown."""
    new_names: dict[str, str | None] = dict.fromkeys(unknowns.listed)
    for group, others in (spec.merge or {}).items():
        new_names |= dict.fromkeys([group, *others], group)
    spellings = Spellings(name, seen, value_key)
    spellings.refuse_near_misses(new_names, also_known=as_literals(spec.privileged))
    real = [*unknowns.known, *as_literals(spec.privileged), *as_literals(spec.unprivileged)]
    plain = (
        set(filter(gives_no_answer, spellings.shown)) - MAYBE_GROUPS if unknowns.guess else set()
    )
    by_key: dict[str, str | None] = dict.fromkeys(plain - set(map(value_key, real)))
    by_key |= {spellings.key(old): new for old, new in new_names.items()}
    return new_names | {
        cell: by_key.get(key, spellings.garbled.get(cell, cell))
        for cell, key in spellings.key_of.items()
    }


def unknown_notes(codebook: Codebook, seen: Mapping[Any, int]) -> Iterator[str]:
    """Say which of a column's words were read as unknown."""
    words = {tidy(c) for c in seen if isinstance(c, str) and codebook.code(c) == UNKNOWN} - {""}
    if words:
        yield f"Read as unknown in {quoted(codebook.column)}: {listing(sorted(words))}."


def named_group(attribute: Attribute, name: str, key: str) -> int:
    """The place of a group that the spec names under `key`."""
    keys = [value_key(group) for group in attribute.groups]
    if value_key(name) not in keys:
        raise InputError(
            f"protected.{attribute.name}.{key} names the group {quoted(name)}. The groups are "
            f"{listing(attribute.groups)}."
        )
    return keys.index(value_key(name))


def _selected(
    side: str,
    selection: list[str] | str | None,
    spellings: Spellings,
    texts: Mapping[Any, str | None],
    cuts: list[float],
) -> list[str]:
    """The keys of the groups that the privileged or the unprivileged side names."""
    condition = as_condition(selection)
    if not condition:
        return spellings.matching(side, as_literals(selection))
    keys = [
        value_key(text)
        for code, text in texts.items()
        if text and condition.holds(number_in(code, cuts))
    ]
    if not keys:
        raise InputError(
            f"No value of {quoted(spellings.column)} is {condition}. Change the {side} condition."
        )
    return list(dict.fromkeys(keys))


def _region_names(name: str, spec: ProtectedSpec) -> dict[Any, str | None]:
    """The group name of every region among the cuts, in rising order. None is unknown."""
    cuts = group_cuts(spec)
    namer = _bin_namer(spec.bins) if spec.bins else _condition_namer(name, spec)
    return {BLANK: None} | {code: namer(number_in(code, cuts)) for code in range(2 * len(cuts) + 1)}


def _bin_namer(edges: list[float]) -> Callable[[float], str]:
    """An edge opens its bin: with [40], a 40-year-old is in '>= 40'."""
    texts = [number_text(edge) for edge in edges]
    names = [f"< {texts[0]}", *(f"{a} to < {b}" for a, b in pairwise(texts)), f">= {texts[-1]}"]
    return lambda number: names[bisect_right(edges, number)]


def _condition_namer(name: str, spec: ProtectedSpec) -> Callable[[float], str]:
    conditions = list(filter(None, map(as_condition, (spec.privileged, spec.unprivileged))))

    def namer(number: float) -> str:
        held = [condition for condition in conditions if condition.holds(number)]
        if len(held) > 1:
            raise InputError(
                f"Some values of {quoted(name)} are both {held[0]} and {held[1]}. "
                "Make the privileged and unprivileged conditions exclude each other."
            )
        if held:
            return str(held[0])
        return conditions[0].opposite() if len(conditions) == 1 else "neither"

    return namer
