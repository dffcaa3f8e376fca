"""The `proxy` command."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from fairaudit.cli import output
from fairaudit.cli.options import Force, RequiredData, TableOut, spec_flags
from fairaudit.cli.progress import progress
from fairaudit.io.outputs import check_outputs
from fairaudit.spec.flags import Flags
from fairaudit.wording import counted, percent, quoted

# About a tenth of Americans have a surname too rare for the tables, and few ZIP codes have no area.
_USUAL_MATCH = 0.5


@spec_flags("columns", "sheet", "encoding")
def proxy(
    flags: Flags,
    data: RequiredData,
    surname: Annotated[str, Option(metavar="COLUMN", help="Each person's surname.")],
    zip_code: Annotated[str, Option("--zip", metavar="COLUMN", help="Their home's ZIP code.")],
    out: TableOut,
    surnames: Annotated[
        str | None, Option(metavar="TABLE", help="A Census table of surnames.")
    ] = None,
    geography: Annotated[
        str | None, Option(metavar="TABLE", help="A Census table of ZIP areas.")
    ] = None,
    mix: Annotated[
        Literal["file", "national"],
        Option(help="Fit the mix of races to this file, or take the Census's as the CFPB does."),
    ] = "file",
    force: Force = False,
) -> int:
    """Estimate race and ethnicity from surnames and ZIP codes (BISG), for an audit.

    Writes every row and column of DATA, in order, plus p_white, p_black, p_hispanic, p_api, p_aian
    and p_multiple. Never use them to decide about a person.
    """
    from fairaudit.io.opening import open_source
    from fairaudit.io.source import ReadOptions
    from fairaudit.models.bisg import estimate, tables

    name_table = Path(surnames) if surnames else tables.surgeo_tables()[0]
    area_table = Path(geography) if geography else tables.surgeo_tables()[1]
    options = ReadOptions([surname, zip_code], flags.encoding, flags.column_names, flags.sheet)
    with progress("Estimating"), open_source(data, options) as source:
        inputs = [Path(data), *source.files, name_table, area_table]
        check_outputs([estimate.proxy_output(Path(out))], inputs, force)
        census = tables.read_surnames(name_table), tables.read_areas(area_table)
        cases, mix_used = estimate.add_probabilities(
            source, (surname, zip_code), *census, Path(out), fit=mix == "file"
        )
    rows = cases.total() - cases[estimate.BY_PART]
    output.tell(f"Wrote {out}: {counted(rows, 'row')}.")
    for case, count in cases.items():
        output.tell(f"  {count:,} {case}")
    packaged = f"the {tables.SURGEO_YEAR} Census, as surgeo carries it"
    output.tell(f"Surnames: {surnames or packaged}. ZIP areas: {geography or packaged}.")
    output.tell(f"Mix of races: {mix_used}.")
    for column, alone in ((surname, estimate.SURNAME_ONLY), (zip_code, estimate.ZIP_ONLY)):
        if (matched := (cases[estimate.BOTH] + cases[alone]) / rows) < _USUAL_MATCH:
            output.tell(f"Warning: only {percent(matched)} of {quoted(column)} matched. Check it.")
    output.tell("These estimates are for audits, and never for deciding about a person.")
    output.tell(f"To audit it: fairaudit measure {shlex.quote(out)}")
    return 0
