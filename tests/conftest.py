import json
import os
import shutil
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
# pytest shows the values in a failed assert only for test files, unless it is told of others.
pytest.register_assert_rewrite("tests.exported", "tests.files")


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


@pytest.fixture(scope="module")
def spark():
    from pyspark.sql import SparkSession

    builder = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false")
    builder = builder.config("spark.driver.host", "127.0.0.1").config(
        "spark.sql.shuffle.partitions", "2"
    )
    session = builder.getOrCreate()
    yield session
    session.stop()


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or shutil.which("google-chrome")
    )
    assert chromium, "These tests need Chromium on the PATH, such as from `apt install chromium`."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def opened(browser):
    def load(path):
        page, events = browser.new_page(viewport={"width": 680, "height": 900}), []
        for kind in ("console", "pageerror", "dialog", "request"):
            page.on(kind, lambda event: events.append(getattr(event, "url", event)))
        page.goto(Path(path).absolute().as_uri())
        assert events == [page.url]
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        return page

    return load
