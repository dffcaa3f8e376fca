"""`compare` refuses two reports whose specs leave out different people."""

from pathlib import Path

import pytest


@pytest.mark.parametrize("column", ["status", "step", "period", "rejected"])
def test_a_drop_counts_even_if_its_column_is_named_like_a_key_of_the_spec(measure, cli, column):
    rows = "A,1,x\n" * 80 + "A,0,x\n" * 20 + "B,1,x\n" * 40 + "B,0,x\n" * 10 + "B,0,late\n" * 50
    data = f"group,hired,{column}\n{rows}"
    assert measure(data).code == 1
    Path("report.json").rename("old.json")
    assert measure(data, drop={column: ["late"]}).code == 0
    result = cli("compare", "old.json", "report.json")
    assert (result.code, "differ in 'drop'" in result.err) == (2, True)
