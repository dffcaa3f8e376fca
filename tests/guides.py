"""Follows a page's `console` blocks as a reader would, and checks the output that they show."""

import re
import shlex
import shutil

from tests.tables import ROOT

GAP = "..."  # Stands for lines of output that a page leaves out.


def copy_samples():
    """Make the working folder look like the root of a checkout."""
    for folder in ("configs", "sample_data"):
        shutil.copytree(ROOT / folder, folder)


def follow(page, cli):
    """Run each fairaudit command that the page shows, in order, and return the exit codes."""
    copy_samples()
    blocks = re.findall(r"```console\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    codes = []
    for step in re.split(r"^\$ ", "".join(blocks), flags=re.MULTILINE):
        if not step.startswith("fairaudit "):
            continue
        command, *shown = step.replace("\\\n", "").splitlines()
        done = cli(*shlex.split(command)[1:])
        printed = iter((done.out + done.err).splitlines())
        for line in shown:
            # Searching an iterator uses it up, so the lines must also be in order.
            assert line == GAP or line in printed, f"{command}\n{line}\n\n{done.out}{done.err}"
        codes.append(done.code)
    return codes
