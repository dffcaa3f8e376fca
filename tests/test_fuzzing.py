"""Damaged specs, conditions and models end in a result or an InputError, within caps."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.tables import ROOT


@pytest.mark.skipif(sys.platform != "linux", reason="needs resource limits")
@pytest.mark.parametrize("kind", ["spec", "condition", "model"])
def test_fuzzing(kind):
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-m", "tests.fuzzing", kind, "250"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stdout.split()[-1:]) == (0, ["249"]), done.stderr


def test_an_alias_bomb_is_refused(cli):
    levels = [f"k{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12)]
    Path("spec.yaml").write_text("\n".join(["k0: &a0 [x]", *levels]))
    result = cli("advise", "-c", "spec.yaml")
    assert (result.code, "20,000 values" in result.err) == (2, True)
