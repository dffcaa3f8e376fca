"""What a ranking's spec may leave unclear: which end is the top, and how many lists there are."""

from collections.abc import Iterator

from fairaudit.errors import InputError
from fairaudit.infer.words import word_list
from fairaudit.io.source import Source
from fairaudit.spec.model import RankingSpec
from fairaudit.values import name_key, name_words
from fairaudit.wording import CHECK, counted, quoted

_POSITION_WORDS = word_list("rankings.position_words")
_LIST_WORDS = word_list("rankings.list_words")


def refuse_unsaid_direction(ranking: RankingSpec) -> None:
    if not ranking.higher_is:
        raise InputError(
            f"Which end of {quoted(ranking.column)} is the top of the list? For a score, where the "
            "highest comes first, pass --higher-is favorable. For a position, where 1 comes first, "
            "pass --higher-is unfavorable. The spec's key is ranking.higher_is."
        )


def refuse_pooled_lists(source: Source, ranking: RankingSpec) -> None:
    """Read as one list, the first places of many lists would tie, and hide who holds them."""
    if ranking.within or _POSITION_WORDS.isdisjoint(name_words(ranking.column)):
        return
    others = [name for name in source.names if name_key(name) != name_key(ranking.column)]
    if not (lists := [name for name in others if _LIST_WORDS & set(name_words(name))]):
        return
    place = source.column(ranking.column).as_text()
    [(rows, places)] = source.rows(f"SELECT count({place}), count(DISTINCT {place}) FROM people")
    if rows >= 2 * places > 0:
        raise InputError(
            f"{quoted(ranking.column)} has {counted(places, 'position')} for {rows:,} rows, so the "
            "file holds several lists. Name the column that tells them apart, as in --within "
            f"{quoted(lists[0])}. The spec's key is ranking.within."
        )


def position_notes(ranking: RankingSpec) -> Iterator[str]:
    """A caution where the last position seems to be taken as the top."""
    if ranking.higher_is == "favorable" and _POSITION_WORDS.issuperset(name_words(ranking.column)):
        yield (
            f"{CHECK}The highest {quoted(ranking.column)} is taken as the top of the list. If 1 is "
            "the top, pass --higher-is unfavorable."
        )
