from pathlib import Path

import click

from fairaudit.cli import options, output
from fairaudit.cli.progress import progress
from fairaudit.io.outputs import refuse_overwriting
from fairaudit.spec.flags import Flags
from fairaudit.wording import counted, quoted


@click.command()
@click.argument("folder", type=options.PATH, metavar="DIR")
@click.argument("data", type=options.PATH)
@click.option(
    "--out",
    type=click.Path(readable=False, path_type=Path),
    required=True,
    metavar="FILE",
    help="A .csv or .parquet file.",
)
@options.flag("columns")
@options.flag("sheet")
@options.flag("encoding")
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, if ambiguous.")
def apply(
    folder: str,
    data: str,
    out: Path,
    columns: str | None,
    sheet: str | None,
    encoding: str | None,
    decimal: str | None,
) -> int:
    """Decide new rows with a model that `mitigate --out DIR` saved.

    Writes every row and column of DATA, in order, plus fair_decision (1 is favorable) and
    fair_score.
    """
    from fairaudit.io.opening import open_source
    from fairaudit.io.source import ReadOptions
    from fairaudit.models.serving.applying import apply_model
    from fairaudit.models.serving.saved import load_model, model_path

    with progress("Deciding"):
        model = load_model(folder)
        with open_source(
            data, ReadOptions(model.columns, encoding, Flags(columns=columns).column_names, sheet)
        ) as source:
            refuse_overwriting(out, [*source.files, model_path(folder)])
            applied = apply_model(model, source, out, decimal)
    blank = f", {applied.undecided:,} empty or unscored and left blank" * bool(applied.undecided)
    output.tell(
        f"Wrote {out}: {counted(applied.rows, 'row')}, {applied.favorable:,} favorable{blank}."
    )
    output.tell(
        f"To audit it: fairaudit measure {out} --prediction fair_decision (with --label '' if your "
        f"spec's outcomes are not known yet)"
    )
    for name, count in applied.unfamiliar.items():
        output.tell(
            f"Warning: {quoted(name)} holds a rare or new category on {counted(count, 'row')}."
        )
    if not model.passed:
        output.tell("Warning: this model did not pass the gate on held-out rows.")
    return 0
