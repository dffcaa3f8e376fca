"""Finds valid YAML that says less than was typed, because punctuation took part of a value."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import yaml

from fairaudit.wording import quoted

# The line, counted from zero, and what went wrong there.
Slip = tuple[int, str]

_COLLECTION_STARTS = (
    yaml.BlockMappingStartToken,
    yaml.BlockSequenceStartToken,
    yaml.BlockEntryToken,
    yaml.FlowMappingStartToken,
    yaml.FlowSequenceStartToken,
)
_NUMBER_SIGN = re.compile(r" #(\d.*| \d+ *)")
_THOUSANDS = re.compile(r"(?<![\w.])[1-9]\d{0,2}(,\d{3})+(?!\d)")


def slips(text: str, root: yaml.Node) -> Iterator[Slip]:
    """`root` is the text's tree, which must be known to be finite."""
    tokens: list[Any] = list(yaml.scan(text, yaml.SafeLoader))
    aliases = {token.value for token in tokens if isinstance(token, yaml.AliasToken)}
    for token, following in pairwise(tokens):
        is_tag = isinstance(token, yaml.TagToken) and token.value[0] != "!!"
        is_idle_anchor = (
            isinstance(token, yaml.AnchorToken)
            and token.value not in aliases
            and not isinstance(following, _COLLECTION_STARTS)
        )
        if is_tag or is_idle_anchor:
            lost = text[token.start_mark.index : token.end_mark.index]
            yield (
                token.start_mark.line,
                f'YAML drops {quoted(lost)}. Put quotes around the whole value, as in "!= 1"',
            )
    yield from _in_node(text, root, ())


def _in_node(text: str, node: yaml.Node, keys: tuple[str, ...]) -> Iterator[Slip]:
    if isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            here = (*keys, str(key.value))
            if value.tag.endswith(":null"):
                yield from _in_empty_value(text, key, value, here)
            else:
                yield from _in_node(text, value, here)
    elif isinstance(node, yaml.SequenceNode):
        yield from _in_list(text, node)
        for item in node.value:
            yield from _in_node(text, item, (*keys, "-"))
    elif _is_unquoted(node) and node.value[-1:].isalpha():
        comment = _rest_of_line(text, node)
        if _NUMBER_SIGN.fullmatch(comment):
            yield (
                node.start_mark.line,
                f"YAML reads {quoted(node.value + comment)} as {quoted(node.value)} and a comment. "
                "Put quotes around the value",
            )


def _in_empty_value(
    text: str, key: yaml.Node, value: yaml.Node, keys: tuple[str, ...]
) -> Iterator[Slip]:
    if keys[:-1] == ("protected",):
        return  # A bare name asks for an audit of that column.
    name, rest = quoted(keys[-1]), _rest_of_line(text, key).lstrip()
    if not rest.startswith(":"):
        yield (
            key.start_mark.line,
            f"YAML reads {name} as a key with no value. Put a space after a colon, a list in "
            "[brackets] and quotes around text with a comma, and write 1,000 as 1000",
        )
    elif not value.value and rest[1:].lstrip().startswith("#"):
        yield (
            key.start_mark.line,
            f"{name} has no value, because # starts a comment. Put quotes around the value, or "
            "remove the key",
        )
    elif keys[:-1] in (("keep",), ("drop",)):
        yield (
            key.start_mark.line,
            f"the filter on {name} has no value. List its values in [brackets]",
        )


def _in_list(text: str, node: yaml.SequenceNode) -> Iterator[Slip]:
    unquoted = [item for item in node.value if _is_unquoted(item)]
    if not node.flow_style:
        for item in unquoted:
            if item.end_mark.line > item.start_mark.line and " - " in item.value:
                yield item.start_mark.line, "YAML joins these items into one. Indent them alike"
        return
    typed = text[node.start_mark.index : node.end_mark.index]
    ends = {item.end_mark.index - node.start_mark.index for item in unquoted}
    for number in _THOUSANDS.finditer(typed):
        # [100,200,300] is three numbers, but neither [1,000] nor [1,500, 2,500] is meant so.
        plainly_one = ",0" in number[0] or ", " in typed
        if plainly_one and number.start(1) in ends:
            yield (
                node.start_mark.line,
                f"YAML splits {number[0]} at the comma. Write {number[0].replace(',', '')}, or "
                "put a space after each comma between values",
            )


def _is_unquoted(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style


def _rest_of_line(text: str, node: yaml.Node) -> str:
    return re.split(r"[\r\n]", text[node.end_mark.index :], maxsplit=1)[0]
