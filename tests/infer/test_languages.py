"""Sex, totals, and yes and no, in four more languages. All data is synthetic."""

import json

import pytest

WORDS = {
    "German": ("Geschlecht", "weiblich", "männlich", "ja", "nein", "Gesamt"),
    "French": ("Sexe", "Femme", "Homme", "oui", "non", "Total général"),
    "Spanish": ("Sexo", "Mujer", "Hombre", "sí", "no", "Total general"),
    "Italian": ("Sesso", "Donna", "Uomo", "sì", "no", "Totale"),
}


@pytest.mark.parametrize("language", WORDS)
def test_a_file_needs_no_spec(language, cli, tmp_path):
    sex, woman, man, yes, no, total = WORDS[language]
    counts = {f"{woman},{yes}": 20, f"{woman},{no}": 80, f"{man},{yes}": 50, f"{man},{no}": 50}
    rows = [row for row, count in counts.items() for _ in range(count)]
    path = tmp_path / "people.csv"
    path.write_text("\n".join([f"{sex},hired", *rows, f"{total},70"]), encoding="utf-8")
    result = cli("measure", path, "--json", saved := tmp_path / "report.json")
    report = json.loads(saved.read_text(encoding="utf-8"))
    [finding, *_] = report["gate"]["violations"]
    assert (result.code, finding["group"], finding["value"]) == (1, woman, pytest.approx(0.4))
    assert report["rows"]["left_out"] == {"total row": 1}
