"""The pay guide's commands print what it shows, from the file that its generator writes."""

import runpy

import pandas as pd

from tests.guides import follow
from tests.tables import ROOT


def test_the_guide_shows_real_output(cli):
    assert follow("docs/guide-pay.md", cli) == [1, 0, 2, 0, 1, 1, 0]


def test_the_sample_is_what_its_generator_writes():
    made = runpy.run_path(str(ROOT / "sample_data" / "make_payroll.py"))["payroll"]()
    stored = pd.read_csv(ROOT / "sample_data" / "payroll.csv")
    pd.testing.assert_frame_equal(made, stored, check_dtype=False)
