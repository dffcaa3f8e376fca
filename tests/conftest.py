import json
import os
from pathlib import Path
from typing import NamedTuple

import pytest
import yaml
from hypothesis import settings

from fairaudit.cli.app import run

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
# The tests already run one to a core.
os.environ.setdefault("OMP_NUM_THREADS", "1")


class Outcome(NamedTuple):
    code: int
    out: str
    err: str
    report: dict | None = None

    @property
    def text(self):
        """Standard output, unwrapped."""
        return " ".join(self.out.split())

    def group(self, name, audit=0):
        return {group["name"]: group for group in self.report["audits"][audit]["groups"]}[name]

    def metric(self, name, audit=0):
        return self.report["audits"][audit]["metrics"][name]

    @property
    def violations(self):
        return self.report["gate"]["violations"]


def refuse_constant(name):
    raise AssertionError(f"{name} is not valid JSON")


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli(capsys):
    def invoke(*arguments):
        code = run([str(argument) for argument in arguments])
        return Outcome(code, *capsys.readouterr())

    return invoke


@pytest.fixture
def command(cli):
    """Run a command on some data (text, bytes or a path), with keys laid over a default spec."""

    def invoke(name, data, *flags, **keys):
        if not isinstance(data, Path):
            Path("data.csv").write_bytes(data.encode() if isinstance(data, str) else data)
            data = Path("data.csv")
        spec = {"protected": {"group": {}}, "prediction": {"column": "hired", "favorable": [1]}}
        Path("spec.yaml").write_text(yaml.safe_dump(spec | keys, sort_keys=False))
        saved = Path("report.json")
        saved.unlink(missing_ok=True)
        report = [] if "--json" in flags else ["--json", saved]
        outcome = cli(name, data, "--config", "spec.yaml", *report, *flags)
        if not saved.exists():
            return outcome
        text = saved.read_text(encoding="utf-8")
        return outcome._replace(report=json.loads(text, parse_constant=refuse_constant))

    return invoke


@pytest.fixture
def measure(command):
    return lambda data, *flags, **keys: command("measure", data, *flags, **keys)
