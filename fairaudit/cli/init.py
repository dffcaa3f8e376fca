import os
import shlex
import sys
from pathlib import Path

import click

from fairaudit.cli import options, output
from fairaudit.errors import InputError
from fairaudit.io.outputs import refuse_overwriting, write_text
from fairaudit.spec.document import DEFAULT_NAME, Document
from fairaudit.spec.flags import Flags


@click.command()
@click.argument("data", type=options.PATH)
@click.option(
    "--out",
    default=DEFAULT_NAME,
    metavar="PATH",
    help="Where to write the spec; - is standard output.",
)
@click.option("--force", is_flag=True, help="Replace an existing spec.")
@options.spec_flags
def init(data: str, out: str, force: bool, flags: Flags) -> int:
    """Write a commented spec for a file. On a terminal, ask about the worldview."""
    from fairaudit.cli import interview
    from fairaudit.cli.drafting import draft_spec
    from fairaudit.io.opening import open_source
    from fairaudit.job import options_without_spec

    target = Path(out)
    document = Document()
    flags.name_columns(document)
    with open_source(data, options_without_spec(flags)) as source:
        refuse_overwriting(target, source.files)
        if target.exists() and not force:
            raise InputError(f"{target} exists. Pass --force to replace it, or --out PATH.")
        document.values["data"] = Path(os.path.relpath(data, target.parent)).as_posix()
        asker = interview.Interview() if sys.stdin.isatty() and sys.stderr.isatty() else None
        draft = draft_spec(source, document, flags, asker)
    if out == output.STANDARD_OUTPUT:
        output.show(draft.text)
        return 0
    write_text(target, draft.text)
    command = "fairaudit measure" + ("" if out == DEFAULT_NAME else f" --config {shlex.quote(out)}")
    todo = f"Fill in {', '.join(draft.gaps)}" if draft.gaps else "Check it"
    output.tell(f"Wrote {target}. {todo}, then run: {command}")
    return 0
