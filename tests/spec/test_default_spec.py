"""A fairaudit.yaml that was written for other data is named as the likely cause of an error."""

from pathlib import Path

import pytest

HINT = "This run took fairaudit.yaml as its spec."


@pytest.fixture(autouse=True)
def _files():
    Path("fairaudit.yaml").write_text("protected: race\nprediction: hired\n")
    Path("pay.csv").write_text("sex,salary\nF,10\nM,12\n")


def test_a_spec_that_was_found_is_named(cli):
    done = cli("measure", "pay.csv")
    assert done.code == 2
    assert HINT in done.err


def test_a_spec_that_was_asked_for_is_not_doubted(cli):
    done = cli("measure", "pay.csv", "--config", "fairaudit.yaml")
    assert done.code == 2
    assert HINT not in done.err
