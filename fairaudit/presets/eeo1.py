"""The categories of the US EEO-1 report, and a count table brought into them."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

from fairaudit.errors import InputError
from fairaudit.infer.races import HISPANIC, RACES, hispanic_groups, race_category
from fairaudit.infer.sexes import FEMALE, MALE, sexes_of
from fairaudit.people.table import UNKNOWN, Attribute, CountTable, Key
from fairaudit.values import value_key
from fairaudit.wording import listing, quoted

_SEXES = MALE, FEMALE


class Recoded(NamedTuple):
    """A count table by sex and by race/ethnicity, and nothing else."""

    table: CountTable
    # For each of the two, whether every value was recognised. Only then is a category with no
    # rows sure to have no applicants.
    is_complete: list[bool]


def recoded(table: CountTable, columns: dict[str, str]) -> Recoded | None:
    """`columns` names the attributes of sex, race and perhaps ethnicity.

    A value that is no EEO-1 category stays a category of its own. Hispanic or Latino people count
    as such whatever their race. None if the ethnicity's values do not say who they are.
    """
    names = [attribute.name for attribute in table.attributes]
    places = {kind: names.index(column) for kind, column in columns.items()}
    sexes, races = (table.attributes[places[kind]] for kind in ("sex", "race"))
    plain = sexes_of(sexes.groups)
    if any(value_key(group) == "m" and group not in plain for group in sexes.groups):
        raise InputError(
            f"In {quoted(sexes.name)}, which holds {listing(sexes.groups)}, M could mean male or "
            f"female. Say which under protected.{sexes.name} in the spec, as in "
            "`merge: {Male: [H], Female: [M]}`."
        )
    sex, sex_of = _categories("sex", sexes, _SEXES, plain.get)
    race, race_of = _categories("race/ethnicity", races, RACES, race_category)
    hispanic: set[int] | None = set()
    if "ethnicity" in places:
        hispanic = hispanic_groups(table.attributes[places["ethnicity"]].groups)
    if hispanic is None:
        return None

    def recoded_key(key: Key) -> Key:
        category = race_of.get(key.groups[places["race"]], UNKNOWN)
        if hispanic and key.groups[places["ethnicity"]] in hispanic:
            category = race.groups.index(HISPANIC)
        return key._replace(groups=(sex_of.get(key.groups[places["sex"]], UNKNOWN), category))

    cells = table.cells.regrouped(recoded_key)
    is_complete = [len(sex.groups) == len(_SEXES), len(race.groups) == len(RACES)]
    return Recoded(replace(table, attributes=[sex, race], cells=cells), is_complete)


def _categories(
    title: str, attribute: Attribute, listed: Iterable[str], category: Callable[[str], str | None]
) -> tuple[Attribute, dict[int, int]]:
    """The EEO-1 categories and then any others, with the new place of each old group."""
    names = [category(group) or group for group in attribute.groups]
    every = list(dict.fromkeys([*listed, *names]))
    return Attribute(title, every, None), dict(enumerate(map(every.index, names)))
