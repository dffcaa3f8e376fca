"""The pay guide's commands print what it shows, from the file that its generator writes."""

import re
import runpy
import shlex
import shutil

import pandas as pd
import pytest

from tests.tables import ROOT

GUIDE = (ROOT / "docs" / "guide-pay.md").read_text("utf-8")


@pytest.mark.parametrize("block", re.findall(r"```console\n(.*?)```", GUIDE, re.DOTALL))
def test_the_guide_shows_real_output(cli, block):
    for folder in ("configs", "sample_data"):
        shutil.copytree(ROOT / folder, folder)
    command, *shown = block.splitlines()
    printed = cli(*shlex.split(command)[2:]).out.splitlines()
    assert [line for line in shown if line not in [*printed, "..."]] == []


def test_the_sample_is_what_its_generator_writes():
    made = runpy.run_path(str(ROOT / "sample_data" / "make_payroll.py"))["payroll"]()
    stored = pd.read_csv(ROOT / "sample_data" / "payroll.csv")
    pd.testing.assert_frame_equal(made, stored, check_dtype=False)
