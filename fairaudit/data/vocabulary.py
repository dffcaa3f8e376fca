"""The words that leave no doubt about which outcome is favorable."""

from collections.abc import Collection

from fairaudit.values import NO, YES, name_words

GOOD_DECISIONS = frozenset(
    "accept accepted admit admitted advanced approval approve approved awarded eligible enrolled "
    "favorable favourable funded granted hire hired interviewed offer offered pass passed "
    "promoted selected shortlisted".split()
)
BAD_DECISIONS = frozenset(
    "declined denial denied deny fail failed fired ineligible refused reject rejected "
    "unfavorable unfavourable".split()
)
GOOD_LABELS = frozenset({"good", "qualified", "repaid"})
BAD_LABELS = frozenset({"bad", "defaulted", "unqualified"})
GOOD, BAD = GOOD_DECISIONS | GOOD_LABELS, BAD_DECISIONS | BAD_LABELS

# Words beside which a name keeps its meaning. Any other ("not", "for audit") might reverse it.
_NEUTRAL = frozenset(
    "applicant application candidate credit decision flag got is job loan status was".split()
)


def telling_word(column: str) -> str | None:
    """'hired' for the columns `hired` and `was_hired`; None for `not_hired` and `target`."""
    words = [word for word in name_words(column) if word not in _NEUTRAL]
    return words[0] if len(words) == 1 and words[0] in GOOD | BAD else None


def clearly_favorable(column: str, values: Collection[str]) -> set[str] | None:
    """The favorable ones among a column's outcome keys, or None if a reader could doubt it."""
    if set(values) <= {YES, NO}:
        word = telling_word(column)
        return None if word is None else {YES if word in GOOD else NO}
    if all(value in GOOD | BAD or _negates_good(value) for value in values):
        return set(values) & GOOD
    return None


def _negates_good(value: str) -> bool:
    words = name_words(value)
    return len(words) == 2 and words[0] in ("not", "no") and words[1] in GOOD
