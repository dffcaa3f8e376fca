"""Which of a protected attribute's values may mean unknown, or be one group in two spellings."""

import re
from itertools import permutations

from msgspec import structs

from fairaudit.infer.sexes import SEX_NAMES, SEX_VALUES
from fairaudit.infer.words import word_list
from fairaudit.people.cells.groups import stated_groups
from fairaudit.people.cells.spellings import Spellings
from fairaudit.people.scan import Scan
from fairaudit.people.table import Attribute
from fairaudit.spec.model import Spec
from fairaudit.values import TRUTH_WORDS, Unknowns, gives_no_answer, name_key, name_words, value_key

_MOST_GROUPS_COMPARED = 100  # For spellings of one name. Every pair is compared.
_SEXES_OR_YES_NO = frozenset({"m", "f", "x", *SEX_VALUES, *TRUTH_WORDS})
EVERYONE_HAS_ONE = SEX_NAMES | word_list("groups.everyone_has_one")
_LONGEST_ABBREVIATION = 2  # Of a country or a race: US, NA, AA, W.
_MAYBE_UNKNOWN = re.compile(
    r"^na$|declin|prefer not|not wish|not (avail|disclos|provid|specif|stat)|unknown|undisclos"
)


def with_unknowns(scan: Scan, spec: Spec) -> Spec:
    """The spec, with U, NA and None under `unknown` wherever they cannot be groups."""
    unknown = dict(spec.unknown)
    for field, (name, stated) in zip(scan.fields.protected, spec.protected.items(), strict=False):
        unknowns = scan.fields.numbers.unknowns(field.column)
        if field.cuts is not None or not unknowns.guess:
            continue
        shown = Spellings(name, scan.seen(field), value_key).shown
        settled = set(map(value_key, [*unknowns.listed, *unknowns.known, *stated_groups(stated)]))
        if keys := _no_groups(name, set(shown)) - settled:
            column = next(
                (listed for listed in unknown if name_key(listed) == name_key(name)), name
            )
            unknown[column] = [*unknown.get(column, []), *sorted(shown[key] for key in keys)]
    return structs.replace(spec, unknown=unknown)


def _no_groups(name: str, keys: set[str]) -> set[str]:
    groups = {key for key in keys if not gives_no_answer(key)}
    is_sex_or_yes_no = groups - {"u"} <= _SEXES_OR_YES_NO
    are_abbreviated = all(key.isalpha() and len(key) <= _LONGEST_ABBREVIATION for key in groups)
    means_unknown = {
        "u": is_sex_or_yes_no,
        "na": is_sex_or_yes_no or not are_abbreviated,
        "none": bool(EVERYONE_HAS_ONE & set(name_words(name))),
    }
    return {key for key in keys if means_unknown.get(key)}


def alike_groups(attribute: Attribute) -> list[tuple[str, str]]:
    """Pairs that may be one group in two spellings, such as F and Female. The shorter leads."""
    groups = attribute.groups[:_MOST_GROUPS_COMPARED]
    words = {
        group: name_words(group) for group in groups if group[0].isalpha() and " + " not in group
    }
    return [
        (short, long)
        for (short, few), (long, many) in permutations(words.items(), 2)
        if (len(few) < len(many) and few == many[: len(few)]) or few == [many[0][0]] != many[:1]
    ]


def maybe_unknown(attribute: Attribute, unknowns: Unknowns) -> list[str]:
    """The groups whose names may say that no answer was given."""
    if not unknowns.guess or unknowns.known:
        return []
    return [group for group in attribute.groups if _MAYBE_UNKNOWN.search(value_key(group))]
