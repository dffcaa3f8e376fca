"""What users stored with a release opens, whole, in this one. The fixtures are never rewritten."""

import json
from pathlib import Path

import pandas as pd
import pytest

import fairaudit
from fairaudit.gate.reading import read_report
from tests.tables import flattened

VERSIONS = sorted((Path(__file__).parent / "formats").iterdir())


@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
class TestStored:
    def test_the_report_opens_whole(self, folder):
        stored = flattened(json.loads((folder / "report.json").read_text()))
        assert stored.items() <= flattened(read_report(folder / "report.json").to_dict()).items()

    def test_the_spec_still_means_the_same(self, folder):
        changes = fairaudit.compare(
            folder / "report.json", fairaudit.measure(spec=folder / "spec.yaml")
        ).changes
        assert changes
        assert [own.new.value for own in changes] == pytest.approx(
            [own.old.value for own in changes]
        )

    @pytest.mark.parametrize("name", ["lottery", "trees"])
    def test_the_models_still_decide_the_same(self, folder, name):
        people, model = pd.read_csv(folder / "people.csv"), fairaudit.load(folder / name)
        assert model.predict(people).tolist() == people[f"{name}_decided"].tolist()


@pytest.mark.parametrize("name", ["lightgbm", "xgboost", "own_columns"])
def test_the_kinds_of_model_of_version_2_still_decide_the_same(name):
    folder = Path(__file__).parent / "formats" / "v2"
    people, model = pd.read_csv(folder / "people.csv"), fairaudit.load(folder / name)
    assert model.predict(people).tolist() == people[f"{name}_decided"].tolist()


def test_the_labels_of_version_3_are_still_predicted():
    folder = Path(__file__).parent / "formats" / "v3"
    people, model = pd.read_csv(folder / "people.csv"), fairaudit.load(folder / "labelled")
    assert model.predict(people).tolist() == people["labelled_decided"].tolist()


def test_a_probe_of_version_3_opens_whole():
    path = Path(__file__).parent / "formats" / "v3" / "probe.json"
    stored = flattened(json.loads(path.read_text()))
    assert stored.items() <= flattened(read_report(path).to_dict()).items()
