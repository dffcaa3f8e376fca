"""The names of columns that hold probabilities of race and ethnicity."""

from collections.abc import Sequence

from fairaudit.values import name_key, name_words

# The columns that `proxy` writes, by group. All but Hispanic mean people who are not Hispanic.
PROXY_COLUMNS = {
    "White": "p_white",
    "Black": "p_black",
    "Hispanic": "p_hispanic",
    "Asian or Pacific Islander": "p_api",
    "American Indian or Alaska Native": "p_aian",
    "Two or more races": "p_multiple",
}
PROBABILITY_WORDS = frozenset({"bisg", "p", "pct", "pr", "prob", "probability"})


def group_of_column(column: str) -> str:
    """'White' for p_white, pr_white or 'White probability'."""
    words = [word for word in name_words(column) if word not in PROBABILITY_WORDS]
    ours = {column: group for group, column in PROXY_COLUMNS.items()}
    return ours.get("_".join(["p", *words])) or " ".join(words).capitalize() or column


def proxy_columns_among(names: Sequence[str]) -> dict[str, str]:
    """Each group's column, if all of those that `proxy` writes are there."""
    by_key = {name_key(name): name for name in names}
    columns = {group: by_key.get(name_key(column), "") for group, column in PROXY_COLUMNS.items()}
    return columns if all(columns.values()) else {}
