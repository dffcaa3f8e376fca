"""What `explain` says about dropping a feature is what a retrained model does."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_predict

import fairaudit


@pytest.mark.parametrize(
    ("effect", "verb", "cell"), [(1, "narrows", "narrower"), (-1, "widens", "wider")]
)
@pytest.mark.parametrize("privileged", ["A", "B"])
def test_words_say_whether_the_gap_grows_or_shrinks(effect, verb, cell, privileged):
    random = np.random.default_rng(0)
    behind = random.random(3000) < 0.5
    frame = pd.DataFrame(
        {"tenure": random.normal(-1.0 * behind), "club": random.normal(-1.5 * behind)}
    )
    hired = random.logistic(3 * frame["tenure"] + effect * frame["club"] + 1.5) > 0

    def gap(columns):
        model = HistGradientBoostingClassifier(max_iter=40, max_depth=3)
        score = cross_val_predict(model, frame[columns], hired, cv=2, method="predict_proba")[:, 1]
        return 100 * abs(score[behind].mean() - score[~behind].mean())

    widening = gap(["tenure"]) - gap(["tenure", "club"])
    assert (widening > 0) == (verb == "widens")
    data = frame.assign(group=np.where(behind, "B", "A"), hired=hired)
    spec = {"protected": {"group": {"privileged": [privileged]}}, "prediction": "hired"}
    explanation = fairaudit.explain(data, spec)
    [text] = [own.text for own in explanation.findings if own.text.startswith("'club'")]
    said = re.search(r"Retraining without it (\w+) the gap by ([\d.]+) points", text)
    assert (said[1], float(said[2])) == (verb, pytest.approx(abs(widening), abs=3))
    assert f"{said[2]} {cell}" in str(explanation)
