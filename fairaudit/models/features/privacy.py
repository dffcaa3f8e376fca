"""Keeps people's names and their own values out of a saved model."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from fairaudit.estimate.disclosure import FEWEST_PEOPLE
from fairaudit.models.arrays import Bools, Floats
from fairaudit.models.columns import Categories
from fairaudit.values import name_words

# One person may have several rows, so a level needs more rows than a number needs people. A column
# with many levels is the likeliest to be a list of people, and needs the most.
SHARED_ROWS, _SHARED_ROWS_AMONG_MANY, _MANY_LEVELS = 10, 30, 20

# What a column of people's names is called, with or without "name" after it.
_PEOPLE = frozenset(
    "adviser advisor agent applicant assessor borrower broker candidate caseworker client "
    "customer doctor employee interviewer judge manager member officer owner patient person "
    "physician recruiter reviewer student supervisor teacher underwriter user worker".split()
)
# Common given names of several languages, leaving out those that are also ordinary words.
_GIVEN_NAMES = frozenset(
    "aaron adam ahmed aisha alex ali alice amanda amy ana andrea andrew angela ann anna anne "
    "anthony antonio ashley barbara ben betty bob brian carlos carmen carol charles chris "
    "christopher daniel david deborah diego donald donna edward elena elizabeth emily emma eric "
    "fatima francisco gary george hannah hans helen henry ivan jacob james jan jane jason jean "
    "jeffrey jennifer jessica john jonathan jorge jose josé joseph joshua juan julia karen kenneth "
    "kevin kimberly laura li liam linda lisa lucas luis margaret maria maría marie mary matthew "
    "mei melissa michael michelle miguel mohammed muhammad nancy nicholas nicole noah olga olivia "
    "omar patricia paul pedro peter priya rachel rahul raj rebecca richard robert ronald ryan sam "
    "samuel sandra sara sarah sharon sofia sophia stephanie stephen steven susan thomas timothy "
    "tom wei william yuki".split()
)
# The list above knows only some people's names. Hardly any list of places or jobs reaches this.
_NAMED_SHARE = 0.2
_FEWEST_NAMES = 3
_FEW_KINDS = 12  # A column such as `customer` with so few levels may hold kinds of people.
_PROPER_SHARE = 0.65
# No list of names is complete, so proper nouns are taken for names unless the header ends so.
_THINGS = frozenset(
    "area band branch category channel city class country county degree department dept district "
    "division education employment function grade home housing industry job kind level "
    "location occupation office ownership plan position product purpose rank rating region role "
    "sector segment shift site source state status tier title type unit workclass".split()
)
_WORD = re.compile(r"[a-z]{2,}|[^\W\da-z_]+")  # The one letter of a code such as A11 is none.
_EMAIL = re.compile(r"\S+@\S+\.\w+")
# scikit-learn's transformers that store a column's largest or smallest value.
_KEEP_EXTREMES = frozenset(
    "KBinsDiscretizer MaxAbsScaler MinMaxScaler QuantileTransformer SplineTransformer".split()
)


def names_people(name: str, values: Categories) -> bool:
    """Whether a text column's levels are people, going by its header or by the levels."""
    levels = [level for level in values.levels if level]
    if _has_role(name) and (len(levels) > _FEW_KINDS or "name" in name_words(name)):
        return True
    sample = levels[:: len(levels) // 500 + 1]
    named = sum(
        bool(_EMAIL.fullmatch(level) or _GIVEN_NAMES.intersection(name_words(level)))
        for level in sample
    )
    return named >= max(_FEWEST_NAMES, _NAMED_SHARE * len(sample))


def could_name_people(name: str, values: Categories) -> bool:
    """Whether the levels are many words or proper nouns, and the header does not say of what."""
    if _THINGS.intersection([word for word in name_words(name) if word != "name"][-1:]):
        return names_people(name, values)
    levels = [level for level in values.levels if level]
    words = {word for level in levels for word in _WORD.findall(level)}
    if len(words) <= min(len(levels) / 2, 2):  # "Step 1" and "Step 2" have one between them.
        return False
    proper = sum(map(_is_proper_noun, values.spellings.values()))
    return len(levels) > _FEW_KINDS or _has_role(name) or proper > _PROPER_SHARE * len(levels)


def _has_role(name: str) -> bool:
    words = [word for word in name_words(name) if word != "name"]
    return bool(words) and (words[-1] in _PEOPLE or words[-1] == "by")


def _is_proper_noun(text: str) -> bool:
    """Whether every word of four or more letters is capitalised, or the script has no capitals."""
    return not text.islower() and not any(w[0].islower() for w in re.findall(r"\w{4,}", text))


def stand_ins(texts: Iterable[str]) -> dict[str, str]:
    """Map each text to a numbered stand-in, such as value_1, that sorts the same way."""
    ordered = sorted(texts)
    return {text: f"value_{n:0{len(str(len(ordered)))}}" for n, text in enumerate(ordered, 1)}


def nameable_levels(values: Categories) -> Bools:
    """For each level, whether so many rows have it that a model may hold its name."""
    counts = np.bincount(values.codes, minlength=len(values.levels))
    many = np.count_nonzero(counts) > _MANY_LEVELS
    return np.asarray(counts >= (_SHARED_ROWS_AMONG_MANY if many else SHARED_ROWS))


def blurred(values: Floats) -> Floats:
    """Replace each value that few people share by the mean of five to nine neighbouring ones."""
    distinct, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    is_rare = counts < FEWEST_PEOPLE
    rare = np.flatnonzero(is_rare[inverse])
    rare = rare[np.argsort(values[rare], kind="stable")]
    result = values.copy()
    if blocks := len(rare) // FEWEST_PEOPLE:
        block = np.arange(len(rare)) * blocks // len(rare)
        result[rare] = (np.bincount(block, values[rare]) / np.bincount(block))[block]
    elif is_rare.all():
        result[:] = float(f"{values.mean():.2g}")
    else:  # Too few for a block of their own, so they join the nearest common value.
        common = distinct[~is_rare]
        result[rare] = common[np.abs(values[rare, None] - common).argmin(axis=1)]
    return result


def steps_keeping_extremes(estimator: Any) -> list[str]:
    """The names of the estimator's parts that would store somebody's own number."""
    kinds = {type(part).__name__ for part in estimator.get_params().values()}
    return sorted(kinds & _KEEP_EXTREMES)


def keeps_medians(estimator: Any) -> bool:
    """Whether a part stores a median, or a mode, which for a quantity is one person's too."""
    settings = [
        part if isinstance(part, str) else type(part).__name__
        for part in estimator.get_params().values()
    ]
    return bool({"median", "most_frequent", "RobustScaler"}.intersection(settings))


def blurred_table(table: Any, quantiles: tuple[float, float]) -> Any:
    """A copy of a DataFrame or a matrix, with each column `blurred` between these quantiles."""
    import pandas as pd

    frame = pd.DataFrame(table).copy()
    for name in frame.select_dtypes("number"):
        numbers = frame[name].to_numpy(float, na_value=np.nan, copy=True)
        if (known := np.isfinite(numbers)).any():
            low, high = np.quantile(numbers[known], quantiles, method="nearest")
            known &= (low <= numbers) & (numbers <= high)
        if known.any() and not np.array_equal(new := blurred(numbers[known]), numbers[known]):
            numbers[known] = new
            frame[name] = numbers
    return frame if isinstance(table, pd.DataFrame) else frame.to_numpy()


def just_below(threshold: float, values: Floats) -> float:
    """Lower a threshold that is a rare value halfway to the next one. The same values pass it."""
    lower = values[values < threshold]
    if not len(lower) or not 0 < np.count_nonzero(values == threshold) < FEWEST_PEOPLE:
        return threshold
    halfway = float(lower.max() / 2 + threshold / 2)
    return halfway if halfway > lower.max() else threshold
