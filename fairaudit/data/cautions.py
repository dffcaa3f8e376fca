"""Values that are probably not meant as they were read."""

import re
from collections.abc import Iterable, Iterator
from itertools import permutations

from fairaudit.data.table import Attribute
from fairaudit.values import name_words, value_key
from fairaudit.wording import CHECK, listing, quoted

_NO_ANSWER = re.compile(
    r"declin|prefer not|not wish|not (avail|disclos|provid|specif|stat)|unknown|undisclos"
)
_NO_DECISION = re.compile(r"withdr|pending|in pro(cess|gress)|incomplete|cancel|on hold|no.show")
_MOST_GROUPS = 100


def group_cautions(attribute: Attribute) -> Iterator[str]:
    name, groups = quoted(attribute.name), attribute.groups[:_MOST_GROUPS]
    words = {own: name_words(own) for own in groups if own[0].isalpha() and " + " not in own}
    alike = [
        f"{quoted(short)} and {quoted(long)}"
        for (short, few), (long, many) in permutations(words.items(), 2)
        if (len(few) < len(many) and few == many[: len(few)]) or few == [many[0][0]] != many[:1]
    ]
    if alike:
        yield f"{CHECK}If {', '.join(alike[:5])} in {name} are one group, join them with merge."
    if refusals := [own for own in groups if _NO_ANSWER.search(value_key(own))]:
        yield f"{CHECK}If {listing(refusals)} in {name} means unknown, list it under unknown."


def outcome_cautions(column: str, unfavorable: Iterable[str]) -> Iterator[str]:
    if undecided := sorted(
        {own.strip() for own in unfavorable if _NO_DECISION.search(own.lower())}
    ):
        yield (
            f"{CHECK}{listing(undecided)} in {quoted(column)} counts as unfavorable. If it is no "
            "decision, leave it out with drop."
        )
