"""A spec as written: plain values, and the line that each key stands on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairaudit.errors import InputError
from fairaudit.io.text import decoded, expanded
from fairaudit.wording import quoted

if TYPE_CHECKING:
    import yaml

DEFAULT_NAME = "fairaudit.yaml"
MAX_BYTES = 256 * 1024
MAX_VALUES = 20_000  # Counted after aliases are expanded.
MAX_DEPTH = 12

KeyPath = tuple[str, ...]


@dataclass
class Document:
    values: dict[str, Any] = field(default_factory=dict)
    path: Path | None = None
    lines: dict[KeyPath, int] = field(default_factory=dict)

    def locate(self, name: str) -> Path:
        """Paths in a spec are relative to the spec."""
        if "\0" in name:
            raise self.error((), f"{quoted(name)} is not a path")
        path = expanded(name)
        return self.path.parent / path if self.path else path

    def error(self, keys: KeyPath, problem: str) -> InputError:
        index = [str(self.path)] if self.path else []
        if keys in self.lines:
            index.append(f"line {self.lines[keys]}")
        if keys:
            index.append(".".join(keys))
        stop = "" if problem.endswith((".", "?")) else "."
        return InputError(f"{', '.join(index) or 'In the spec'}: {problem}{stop}")

    def section(self, key: str) -> dict[str, Any]:
        """A top-level section in its long form, ready to be changed."""
        value = self.values.get(key)
        if key == "protected" and isinstance(value, str | list):
            value = {str(name): {} for name in ([value] if isinstance(value, str) else value)}
        elif key in ("ranking", "label", "prediction", "score", "amount") and isinstance(
            value, str
        ):
            value = {"column": value}
        elif key in ("prediction", "amount") and isinstance(value, list | tuple) and value:
            first = value[0] if isinstance(value[0], Mapping) else {"column": value[0]}
            value = {**first, "beside": list(value[1:])}
        elif key == "stages" and isinstance(value, str | list | tuple):
            value = {"columns": value}
        elif value is not None and not isinstance(value, Mapping):
            raise self.error((key,), "expected keys and their values")
        section = self.values[key] = dict(value or {})
        listed = {"prediction": "column", "amount": "column", "score": "threshold"}.get(key, "")
        if isinstance(section.get(listed), list | tuple) and section[listed]:
            section[listed], *section["beside"] = section[listed]
            if key == "amount":  # Keys beside a list of columns are about them all.
                names = "higher_is", "scale", "missing", "hours", "fte", "currency"
                shared = {name: section.get(name) for name in names}
                section["beside"] = [shared | {"column": name} for name in section["beside"]]
        return section

    def amounts(self) -> list[dict[str, Any]]:
        """The section of each amount in its long form, ready to be changed."""
        first = self.section("amount")
        if not (others := first.get("beside")):
            return [first]
        others = others if isinstance(others, list | tuple) else [others]
        first["beside"] = [dict(o) if isinstance(o, Mapping) else {"column": o} for o in others]
        return [first, *first["beside"]]


def read_document(path: Path) -> Document:
    import yaml

    from fairaudit.spec.punctuation import slips

    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read the spec {path}: {error.strerror}.") from error
    document = Document(path=path)
    if len(content) > MAX_BYTES:
        raise document.error((), f"a spec is at most {MAX_BYTES // 1024} KB. Is this the data?")
    try:
        text = decoded(content).replace("\xa0", " ")
        root = yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(
            f"{path}, line {line}: not valid YAML ({error.problem}). Indent with spaces, "
            'and put quotes around conditions such as "> 25".'
        ) from error
    except (yaml.YAMLError, UnicodeError, RecursionError) as error:
        raise document.error((), "not a YAML spec. `fairaudit init DATA` writes one") from error
    if not isinstance(root, yaml.MappingNode):
        raise document.error((), "holds no keys. `fairaudit init DATA` writes a spec")
    document.values = _plain(root, (), document, count())
    if slip := min(slips(text, root), default=None):
        raise InputError(f"{path}, line {slip[0] + 1}: {slip[1]}.")
    return document


def _plain(node: "yaml.Node", keys: KeyPath, document: Document, visited: "count[int]") -> Any:
    """Scalars stay text: YAML's own typing would turn the group NO into false and 010 into 8."""
    import yaml

    if next(visited) > MAX_VALUES or len(keys) > MAX_DEPTH:
        raise document.error((), f"over {MAX_VALUES:,} values or {MAX_DEPTH} levels. Simplify it")
    if isinstance(node, yaml.ScalarNode):
        return node.value
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, (*keys, "-"), document, visited) for item in node.value]
    mapping = {}
    for key, value in node.value:
        here = (*keys, str(key.value) if isinstance(key, yaml.ScalarNode) else "?")
        document.lines[here] = key.start_mark.line + 1
        if here[-1] in mapping:
            raise document.error(here, f"{quoted(here[-1])} is given twice. Keep one")
        absent = value.tag == "tag:yaml.org,2002:null"
        mapping[here[-1]] = None if absent else _plain(value, here, document, visited)
    return mapping
