"""The `probe` command."""

import json
import shlex
import sys
from pathlib import Path
from time import monotonic
from typing import Annotated, Any

from typer import Argument, Option

from fairaudit.cli import output
from fairaudit.cli.options import Force, TableOut, formats, spec_flags
from fairaudit.cli.output import Destinations
from fairaudit.cli.progress import progress
from fairaudit.errors import InputError
from fairaudit.report.page import View
from fairaudit.spec.flags import PROBE_FLAGS, Flags
from fairaudit.wording import quoted

_SECONDS_A_LINE = 30  # In a log, which shows no spinner.


@spec_flags(*PROBE_FLAGS)
@formats("json", "html", "markdown", "xlsx", "junit")
def probe(
    to: Destinations,
    flags: Flags,
    cases: Annotated[str, Argument(metavar="CASES")],
    out: TableOut,
    text: Annotated[
        str, Option(metavar="COLUMN", help="The cases, each with {name} in it.")
    ] = "text",
    call: Annotated[
        str | None,
        Option(metavar="MODULE:FUNCTION", help="Takes a list of texts, and returns a list."),
    ] = None,
    command: Annotated[
        str | None, Option(metavar="CMD", help="Reads one text, and prints its answer.")
    ] = None,
    endpoint: Annotated[
        str | None, Option(metavar="URL", help="An OpenAI-compatible server. Key: OPENAI_API_KEY.")
    ] = None,
    llm: Annotated[str | None, Option(metavar="NAME", help="The model on that server.")] = None,
    prompt: Annotated[
        str | None, Option(metavar="FILE", help="What to ask, with {text} where the case goes.")
    ] = None,
    param: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="For each request, as temperature=0.")
    ] = None,
    names: Annotated[
        str | None, Option(metavar="FILE", help="Your own names, with their groups.")
    ] = None,
    max_calls: Annotated[
        int | None, Option(metavar="N", help="The cap on calls. Default: 4,000.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="For the draw of names and the order.")] = 0,
    workers: Annotated[int | None, Option(metavar="N", help="Calls to run side by side.")] = None,
    rate: Annotated[float | None, Option(metavar="N", help="The most calls a minute.")] = None,
    timeout: Annotated[float, Option(metavar="SECONDS", help="For one call.")] = 120,
    every: Annotated[bool, Option("--all", help="Show every group and gap.")] = False,
    force: Force = False,
) -> int:
    """Show a model the same cases under different names, and audit its answers.

    Writes case, name, race, sex and answer. With no model, it writes the texts for someone else to
    run, and measure audits what comes back.
    """
    from fairaudit.probes.run import run_probe
    from fairaudit.spec.probing import Probing

    pairs = [given.partition("=") for given in param or []]
    if not all(value for _, _, value in pairs):
        raise InputError("Write --param KEY=VALUE, such as temperature=0.")
    parameters = {key: _parameter(value) for key, _, value in pairs}
    model = call, command, endpoint, llm, parameters
    probing = Probing(text, names, prompt, *model, max_calls, seed, workers, rate, timeout)
    if to and not probing.models:
        raise InputError("A report needs answers. Add --call, --command or --endpoint.")
    with progress("Reading the cases") as step:
        logged = [monotonic()]

        def show(done: int, calls: int) -> None:
            step(said := f"{done:,} of {calls:,} calls")
            if monotonic() - logged[0] > _SECONDS_A_LINE and not sys.stderr.isatty():
                logged[0] = monotonic()
                output.tell(said)

        reports = output.reports(to)
        probed = run_probe(cases, probing, flags, Path(out), reports, force, output.tell, show)
    if probed.report is None:
        output.tell(
            f"Wrote {out}. Have each text run, and its reply put under answer. Then: fairaudit "
            f"measure {shlex.quote(out)} --pair case --person name --amount answer"
        )
        return 0
    output.deliver(probed.report, to, View(every))
    output.tell(f"Wrote {out}.")
    return output.conclude(probed.report.gate)


def _parameter(value: str) -> Any:
    """Lists, objects and quoted texts are JSON, as the request will be."""
    from fairaudit.spec.build import parameter

    try:
        return json.loads(value) if value[0] in '[{"' else parameter(value)
    except ValueError as error:
        raise InputError(f"--param {quoted(value)} is not valid JSON: {error}.") from error
