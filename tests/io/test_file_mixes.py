"""However a table is spread over ordinary files, the report is the same."""

import pytest

import fairaudit
from tests.mixes import SPEC, assert_is_the_table, figures, people, write_mix


@pytest.mark.parametrize("seed", range(60))
def test_any_mix_gives_the_report_of_the_table(seed):
    report = fairaudit.measure(write_mix(seed), SPEC)
    assert_is_the_table(report)
    assert figures(report) == pytest.approx(figures(fairaudit.measure(people(), SPEC)))
