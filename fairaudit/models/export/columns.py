"""Raw columns to encoded features in an ONNX graph, as `InputReader` and `encode` do it."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from fairaudit.models.columns import Feature, blank_keys
from fairaudit.models.export.graph import DOUBLE, FLOAT, INT64, STRING, Graph, Tensor
from fairaudit.models.export.spellings import spellings
from fairaudit.models.features.encoding import FARTHEST, CategoryCoding, NumberCoding
from fairaudit.people.cells.codebook import Codebook
from fairaudit.people.cells.numbers import BLANK, numbers_among
from fairaudit.people.table import UNKNOWN
from fairaudit.values import MISSING_MARKERS, NO_ANSWER

NO_GROUP = -9  # For a protected value that the model was not trained on.


class Encoded(NamedTuple):
    """One feature of a `FeatureMatrix`: a value in one of `width` slots."""

    slot: Tensor
    width: int
    value: Tensor | None = None  # None for a category, whose value is 1.

    def compact(self, graph: Graph) -> Tensor:
        """The feature's column of `FeatureMatrix.compact`, with the same rounding to float32."""
        if self.value is None:
            return graph.cast(self.slot, FLOAT)
        number = graph.op("Where", graph.op("Equal", self.slot, 1), -2 * FARTHEST, self.value)
        return graph.cast(number, FLOAT)


def number_input(graph: Graph, name: str, unknown: list[str]) -> Tensor:
    """A float64 column, with NaN for infinities and for the codes of "not recorded"."""
    number = graph.input(name, DOUBLE)
    for code in (np.inf, -np.inf, *numbers_among(unknown)):
        number = graph.op("Where", graph.op("Equal", number, code), np.nan, number)
    return number


def encoded_number(graph: Graph, number: Tensor, coding: NumberCoding) -> Encoded:
    missing = graph.op("IsNaN", number)
    standard = graph.op("Div", graph.op("Sub", number, coding.mean), coding.scale)
    standard = graph.clipped(standard, -FARTHEST, FARTHEST)
    value = graph.op("Where", missing, float(coding.flags_missing), standard)
    slot = graph.cast(missing, INT64) if coding.flags_missing else graph.filled(0)
    return Encoded(slot, coding.width, value)


def encoded_category(
    graph: Graph, feature: Feature, text: Tensor, coding: CategoryCoding
) -> tuple[Encoded, Tensor]:
    """A text column's slots, and whether it is missing."""
    patterns = {
        slot: spellings([level], truth_words=True)
        for slot, level in enumerate(coding.levels)
        if level
    }
    other, blank = coding.levels.index(None), coding.width
    patterns[blank] = spellings(blank_keys(*feature.unknown), truth_words=True)
    code = looked_up(graph, text, patterns, other)
    missing = graph.op("Equal", code, blank)
    blank_slot = coding.levels.index("") if "" in coding.levels else other
    return Encoded(graph.op("Where", missing, blank_slot, code), coding.width), missing


def group_input(graph: Graph, codebook: Codebook) -> Tensor:
    """A protected column's codes, as `Codebook.code` gives them, or NO_GROUP."""
    if codebook.cuts:
        number = number_input(graph, codebook.column, codebook.unknown)
        passed = [graph.op(test, number, cut) for cut in codebook.cuts for test in _PASSING]
        region = graph.total([graph.cast(is_past, INT64) for is_past in passed])
        codes = [codebook.codes.get(str(index), NO_GROUP) for index in range(len(passed) + 1)]
        blank = codebook.codes.get(str(BLANK), UNKNOWN)
        return graph.op(
            "Where", graph.op("IsNaN", number), blank, graph.op("Gather", codes, region)
        )
    keys: dict[int, list[str]] = defaultdict(list)
    for key, code in (dict.fromkeys(MISSING_MARKERS, UNKNOWN) | codebook.codes).items():
        keys[code].append(key)
    text = graph.input(codebook.column, STRING)
    patterns = {code: spellings(group_keys, truth_words=False) for code, group_keys in keys.items()}
    listed = looked_up(graph, text, patterns, NO_GROUP)
    refused = graph.op("RegexFullMatch", text, pattern=rf"(?is)\s*{NO_ANSWER.lstrip('^')}.*")
    other = graph.op("RegexFullMatch", text, pattern="(?is).*other.*")
    unanswered = graph.op("And", refused, graph.op("Not", other))
    unlisted = graph.op("Equal", listed, NO_GROUP)
    return graph.op("Where", graph.op("And", unlisted, unanswered), UNKNOWN, listed)


_PASSING = ("GreaterOrEqual", "Greater")  # A cut is a region of its own, so each is passed twice.


def looked_up(graph: Graph, text: Tensor, patterns: dict[int, str], otherwise: int) -> Tensor:
    """The code of the last pattern that matches. Each distinct cell is matched once."""
    distinct, _, inverse = graph.results(3, "Unique", text)
    code = graph.op("Expand", otherwise, graph.op("Shape", distinct))
    for match, pattern in patterns.items():
        code = graph.op("Where", graph.op("RegexFullMatch", distinct, pattern=pattern), match, code)
    return graph.op("Gather", code, inverse)
