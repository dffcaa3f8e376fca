"""Arguments and options, declared once for every command that takes them."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import partial, wraps
from inspect import Parameter, Signature, signature
from typing import Annotated, Any, get_type_hints

import typer
from typer.core import TyperCommand, TyperGroup

from fairaudit.errors import InputError
from fairaudit.spec.flags import Flags, Text, Texts

Command = Callable[..., int]

OptionalData = Annotated[str | None, typer.Argument(metavar="DATA", show_default=False)]
RequiredData = Annotated[str, typer.Argument(metavar="DATA")]
ModelFolder = Annotated[str, typer.Argument(metavar="DIR")]
TableOut = Annotated[
    str, typer.Option("--out", metavar="FILE", help="A .csv, .tsv, .parquet or .xlsx file.")
]
Master = Annotated[
    str | None,
    typer.Option("--master", metavar="URL", help="A Spark cluster. Default: this machine."),
]
Config = Annotated[
    str | None,
    typer.Option("--config", "-c", metavar="SPEC", help="YAML spec. Default: fairaudit.yaml."),
]
Force = Annotated[
    bool, typer.Option("--force", help="Let an output replace any file that is not an input.")
]

_MANY_OPTIONS = 20
_HEADINGS = {
    "The common flags": "protected privileged prediction label favorable amount config",
    "The probes and the model": "text call command endpoint llm prompt param names max_calls seed "
    "workers rate timeout",
    "Reports and this command": "every json html markdown xlsx junit about",
    "Who is compared": "unprivileged bins born at probabilities controls categorical pair strata "
    "by period",
    "The verdict": "preset worldview favorable_label_type evidence reference incumbent",
    "Decisions and grades": "unfavorable label_favorable prediction_favorable missing order "
    "classes metrics",
    "Scores and rankings": "score threshold top higher_is ranking within",
    "Amounts": "per hours fte for_hours currency rates variable_pay actual scale",
    "Hiring": "stages history withdrawn step applicants selected rejected counts ll144 "
    "exclude_small",
    "Which rows count": "keep drop unknown known weight count person",
    "Reading the file": "join join_sheet join_id columns sheet encoding decimal date_order",
}
_FORMAT_HELP = {
    "json": "Write the JSON report; - is standard output.",
    "html": "Write a self-contained HTML report.",
    "markdown": "Write Markdown, for a pull request or job summary.",
    "xlsx": "Write the tables as an Excel workbook.",
    "junit": "Write JUnit XML, a case for each rule and group.",
}


class NoRepeats(TyperCommand):
    """Refuses a second value for an option that takes one. Typer would keep only the last.

    Also refuses a flag as a value, as in `--json --all`, which would write a file named --all."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values, _, given = self.make_parser(ctx).parse_args(list(args))
        flags = {name for option in self.params for name in option.opts if name.startswith("--")}
        for option in given:
            repeatable = option.multiple or getattr(option, "is_flag", False)
            if given.count(option) > 1 and not repeatable and not ctx.resilient_parsing:
                raise InputError(f"{option.opts[0]} takes one value. Give it only once.")
            if str(values.get(option.name)) in flags and not ctx.resilient_parsing:
                raise InputError(f"{option.opts[0]} needs a value before {values[option.name]}.")
        _convert_only_when_needed(self, ctx)
        return super().parse_args(ctx, args)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        for heading, options in by_heading(self.get_params(ctx)).items():
            if records := list(filter(None, (option.get_help_record(ctx) for option in options))):
                with formatter.section(heading):
                    formatter.write_dl(records)


def by_heading(options: Sequence[Any]) -> dict[str, list[Any]]:
    """A command's options as its help lists them. A short list needs no headings."""
    left = {option.name: option for option in options if option.param_type_name == "option"}
    if len(left) < _MANY_OPTIONS:
        return {"Options": list(left.values())}
    listed = {
        heading: [left.pop(name) for name in names.split() if name in left]
        for heading, names in _HEADINGS.items()
    }
    listed["Reports and this command"] += left.values()
    return listed


class MainGroup(TyperGroup):
    """The `fairaudit` command itself, whose own options are parsed before a command's."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _convert_only_when_needed(self, ctx)
        return super().parse_args(ctx, args)


def _convert_only_when_needed(command: TyperCommand | TyperGroup, ctx: Any) -> None:
    """Skip Typer's conversion for plain text and defaults.

    Typer converts every value with pydantic, even a missing one, and loading that takes a quarter
    of a small audit's time. Numbers, choices and missing arguments still go through it.
    """
    declared = get_type_hints(command.callback)

    def process(option: Any, convert: Callable[[Any, Any], Any], ctx: Any, value: Any) -> Any:
        if value == option.default and not option.required:
            return value
        is_text = declared.get(option.name) in (str, Text, Texts)
        return value if is_text and value and "".join(value).isprintable() else convert(ctx, value)

    for option in command.get_params(ctx):
        option.process_value = partial(process, option, option.process_value)  # type: ignore[method-assign]


def spec_flags(*names: str, kind: type[Flags] = Flags) -> Callable[[Command], Command]:
    """An option for each named field of Flags, or for all, handed over together as `flags`."""
    options = {
        flag.name: Annotated[flag.type, _option(flag.name, flag.metadata)]
        for flag in fields(kind)
        if flag.name in names or not names
    }
    return _gathered("flags", options, lambda values: kind(**values))


def formats(*names: str) -> Callable[[Command], Command]:
    """An option for each format, handed over together as `to`."""
    options = {
        name: Annotated[
            str | None, typer.Option(f"--{name}", metavar="PATH", help=_FORMAT_HELP[name])
        ]
        for name in names
    }
    return _gathered("to", options, lambda paths: {k: path for k, path in paths.items() if path})


def _option(name: str, about: Any) -> Any:
    metavar = about["metavar"]
    choices = metavar.split("|") if "|" in metavar or metavar.islower() else []
    return typer.Option(
        f"--{name.replace('_', '-')}",
        metavar=metavar,
        help=about["help"],
        autocompletion=(lambda: choices) if choices else None,
    )


def _gathered(
    name: str, options: dict[str, Any], gather: Callable[[dict[str, Any]], Any]
) -> Callable[[Command], Command]:
    """Decorate a command so that Typer sees `options`, and the command gets them as `name`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def wrapper(**given: Any) -> int:
            given[name] = gather({option: given.pop(option) for option in options})
            return command(**given)

        parameters = [arg for arg in signature(command).parameters.values() if arg.name != name]
        for option, kind in options.items():
            parameters += [Parameter(option, Parameter.KEYWORD_ONLY, default=None, annotation=kind)]
        wrapper.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {arg.name: arg.annotation for arg in parameters}
        return wrapper

    return decorate
