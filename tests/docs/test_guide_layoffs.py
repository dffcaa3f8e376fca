"""The layoff guide's commands print what it shows, from the file that its generator writes."""

from pathlib import Path

from tests.guides import follow
from tests.hr_exports import exports
from tests.tables import ROOT


def test_the_guide_shows_real_output(cli):
    assert follow("docs/guide-layoffs.md", cli) == [1, 1, 0]
    assert "Privileged and confidential" in Path("layoff.html").read_text(encoding="utf-8")


def test_the_samples_are_what_their_generator_writes():
    for name, table in exports().items():
        stored = (ROOT / "sample_data" / name).read_text(encoding="utf-8")
        assert table.to_csv(index=False, lineterminator="\n") == stored
