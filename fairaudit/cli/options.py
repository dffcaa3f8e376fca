"""Arguments and options, declared once for every command that takes them."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import msgspec
import typer

from fairaudit.spec.flags import Flags

DataArgument = Annotated[
    str | None,
    typer.Argument(
        metavar="DATA", help="CSV or Parquet file, folder or glob. Default: the spec's."
    ),
]
Config = Annotated[
    str | None,
    typer.Option("--config", "-c", metavar="SPEC", help="YAML spec. Default: fairaudit.yaml."),
]
Json = Annotated[
    str | None,
    typer.Option("--json", metavar="PATH", help="Write the JSON report; - is standard output."),
]

_FLAG_HELP = {
    "protected": ("COLUMN", "Protected attribute. Repeat for several."),
    "privileged": ("[COLUMN=]VALUE", "Privileged value, or a condition such as '> 25'."),
    "unprivileged": ("[COLUMN=]VALUE", "Audit only these values against the privileged."),
    "bins": ("[COLUMN=]EDGES", "Bin a numeric attribute, such as 25,40,60."),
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
    "worldview": ("WAE|WYSIWYG", "Whether labels are biased (WAE) or faithful."),
    "favorable_label_type": ("assistive|non-punitive", "Required under WYSIWYG."),
    "evidence": ("point|significant", "Fail on the observed gap, or only beyond chance."),
    "reference": ("highest|privileged", "The group that four-fifths compares with."),
    "encoding": ("NAME", "The text encoding, where it is not detected."),
    "decimal": (".|,", "The decimal mark, where it is ambiguous."),
}


def with_spec_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Turns a command's `flags` parameter into one option for each field of Flags."""
    options = []
    for field in msgspec.structs.fields(Flags):
        metavar, description = _FLAG_HELP[field.name]
        option = typer.Option(
            None, f"--{field.name.replace('_', '-')}", metavar=metavar, help=description
        )
        options.append(
            inspect.Parameter(
                field.name, inspect.Parameter.KEYWORD_ONLY, default=option, annotation=field.type
            )
        )

    @wraps(command)
    def wrapper(**given: Any) -> None:
        flags = Flags(**{option.name: given.pop(option.name) for option in options})
        command(flags=flags, **given)

    signature = inspect.signature(command)
    own = [parameter for name, parameter in signature.parameters.items() if name != "flags"]
    wrapper.__signature__ = signature.replace(parameters=own + options)  # type: ignore[attr-defined]
    return wrapper
