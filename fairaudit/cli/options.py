"""Arguments and options, declared once for every command that takes them."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click
import msgspec

from fairaudit.spec.flags import Flags

PATH = click.Path(readable=False)  # Completes in a shell, and leaves the checks to us.
optional_data = click.argument("data", type=PATH, required=False)
config = click.option(
    "--config", "-c", type=PATH, metavar="SPEC", help="YAML spec. Default: fairaudit.yaml."
)

_FORMAT_HELP = {
    "json": "Write the JSON report; - is standard output.",
    "html": "Write a self-contained HTML report.",
    "markdown": "Write Markdown, for a pull request or job summary.",
    "junit": "Write JUnit XML, a case for each rule and group.",
}

_FLAG_HELP = {
    "protected": ("COLUMN", "Protected attribute. Repeat for several."),
    "privileged": ("[COLUMN=]VALUE", "Privileged value, or a condition such as '> 25'."),
    "unprivileged": ("[COLUMN=]VALUE", "Audit only these values against the privileged."),
    "bins": ("[COLUMN=]EDGES", "Bin a numeric attribute, such as 25,40,60."),
    "unknown": ("VALUE", "A protected value that means unknown, such as Declined."),
    "keep": ("COLUMN=VALUE", "Audit only rows with such a value."),
    "drop": ("COLUMN=VALUE", "Leave out rows with such a value."),
    "label": ("COLUMN", "True outcomes."),
    "prediction": ("COLUMN", "Decisions."),
    "score": ("COLUMN", "Scores."),
    "favorable": ("VALUE", "Outcome that is good for the person. Repeat for several."),
    "unfavorable": ("VALUE", "Count only these as unfavorable, and leave out the rest."),
    "label_favorable": ("VALUE", "As --favorable, for the label alone."),
    "prediction_favorable": ("VALUE", "As --favorable, for the prediction alone."),
    "missing": ("exclude|unfavorable", "What a blank outcome means."),
    "threshold": ("NUMBER", "Decide on scores at or above this."),
    "top": ("SHARE", "Decide on the highest share of scores, such as 0.1."),
    "higher_is": ("favorable|unfavorable", "What high scores get. Default: favorable."),
    "weight": ("COLUMN", "Sampling weights."),
    "count": ("COLUMN", "How many people each row stands for."),
    "strata": ("COLUMN", "Also compare within these, such as departments."),
    "by": ("COLUMN", "Show a trend by this column; dates go by month."),
    "date_order": ("day-first|month-first", "For dates such as 03/04/2026."),
    "preset": ("ll144", "Add the tables of NYC Local Law 144."),
    "exclude_small": ("REASON", "Leave categories under 2% out of its ratios."),
    "worldview": ("WAE|WYSIWYG", "Whether labels are biased (WAE) or faithful."),
    "favorable_label_type": ("assistive|non-punitive", "Required under WYSIWYG."),
    "evidence": ("point|significant", "Fail on the observed gap, or only beyond chance."),
    "reference": ("highest|privileged", "The group that four-fifths compares with."),
    "columns": ("A,B,C", "The columns of a file that has no header."),
    "sheet": ("NAME", "The sheet of a workbook, where several fit."),
    "encoding": ("NAME", "The text encoding, where it is not detected."),
    "decimal": (".|,", "The decimal mark, where it is ambiguous."),
}


def spec_flags(command: Callable[..., int]) -> Callable[..., int]:
    """One option for each field of Flags, handed to the command together as `flags`."""

    @wraps(command)
    def wrapper(**given: Any) -> int:
        values = {name: given.pop(name) for name in _FLAG_HELP}
        return command(flags=msgspec.convert(values, Flags), **given)

    for name in reversed(_FLAG_HELP):
        flag(name)(wrapper)
    return wrapper


def formats(*names: str) -> Callable[[Callable[..., int]], Callable[..., int]]:
    """An option for each format, handed to the command together as `to`."""

    def decorate(command: Callable[..., int]) -> Callable[..., int]:
        @wraps(command)
        def wrapper(**given: Any) -> int:
            paths = {name: given.pop(name) for name in names}
            return command(to={name: path for name, path in paths.items() if path}, **given)

        for name in reversed(names):
            click.option(f"--{name}", type=PATH, metavar="PATH", help=_FORMAT_HELP[name])(wrapper)
        return wrapper

    return decorate


def flag(name: str) -> Callable[[Callable[..., int]], Callable[..., int]]:
    metavar, description = _FLAG_HELP[name]
    choices = metavar.split("|") if "|" in metavar or metavar.islower() else []
    kind = Flags.__annotations__[name]
    return click.option(
        f"--{name.replace('_', '-')}",
        metavar=metavar,
        help=description,
        multiple=kind == list[str] | None,
        type=float if kind == float | None else str,
        shell_complete=lambda _, __, typed: [c for c in choices if c.startswith(typed)],
    )
