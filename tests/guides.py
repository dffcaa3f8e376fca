"""Follows a page's `console` blocks as a reader would, and checks the output that they show."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from tests.tables import ROOT

GAP = "..."  # Stands for lines of output that a page leaves out.
BIN = Path(sys.executable).parent
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page].read_text("utf-8"), re.DOTALL)


def bash(script, **variables):
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"} | variables
    return subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script], env=environment, capture_output=True, text=True
    )


def copy_samples():
    """Make the working folder look like the root of a checkout."""
    for folder in ("configs", "sample_data"):
        shutil.copytree(ROOT / folder, folder)


def without_figures(line):
    return re.sub(r" *[\d.,]*\d", " N", line)


def follow(page, cli, read=str):
    """Run each fairaudit command that the page shows, in order, and return the exit codes.

    Lines are compared after `read`. A trained model's figures vary with the libraries' versions,
    so a page that shows them is read `without_figures`, and its test checks them to a tolerance.
    """
    copy_samples()
    blocks = re.findall(r"```console\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    codes = []
    for step in re.split(r"^\$ ", "".join(blocks), flags=re.MULTILINE):
        if not step.startswith("fairaudit "):
            continue
        command, *shown = step.replace("\\\n", "").splitlines()
        done = cli(*shlex.split(command)[1:])
        printed = map(read, (done.out + done.err).splitlines())
        for line in shown:
            # Searching an iterator uses it up, so the lines must also be in order.
            assert line == GAP or read(line) in printed, f"{line}\n\n{done.out}{done.err}"
        codes.append(done.code)
    return codes
