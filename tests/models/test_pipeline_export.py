"""onnxruntime alone gives an exported Pipeline's decisions, and a user's own code needs trust."""

import numpy as np
import pytest
from lightgbm import LGBMClassifier
from sklearn import preprocessing as prep
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from xgboost import XGBClassifier

import fairaudit
from tests.applicants import applicants, spec
from tests.exported import served
from tests.shipping import own_model

NUMBERS = ["skill", "tenure", "noise"]


def people(rows, seed):
    frame = applicants(rows, "ABCD", seed)
    frame["job"] = (frame["skill"] > 0) * 10 + np.random.default_rng(seed).integers(3, size=rows)
    frame.loc[::9, "tenure"], frame.loc[::13, "area"] = np.nan, None
    return frame


def new_people():
    frame = people(3000, 1).astype({"job": float})
    frame.loc[::7, "area"], frame.loc[::11, "area"] = "a new one", " AREA 2"
    frame.loc[::17, "skill"], frame.loc[::19, "job"], frame.loc[::23, "job"] = np.nan, 77, np.nan
    return frame


def steps(scaler, encoder, **keys):
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), scaler)
    texts = make_pipeline(SimpleImputer(strategy="most_frequent"), encoder)
    return make_column_transformer((numbers, NUMBERS), (texts, ["area"]), (texts, ["job"]), **keys)


ONE_HOT = prep.OneHotEncoder(handle_unknown="ignore")
ORDINAL = prep.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
RARE = prep.OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=3, drop="first")
BY_TYPE = make_column_transformer(
    (
        prep.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan),
        make_column_selector(dtype_exclude="number"),
    ),
    remainder="passthrough",
)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("first", "last"),
    [
        (steps(prep.StandardScaler(), ONE_HOT), LogisticRegression()),
        (steps(prep.MinMaxScaler(clip=True), ORDINAL), RandomForestClassifier(10)),
        (steps(prep.RobustScaler(), RARE), LGBMClassifier(n_estimators=15)),
        (steps(prep.MaxAbsScaler(), ONE_HOT, sparse_threshold=1), XGBClassifier(n_estimators=15)),
        (make_pipeline(steps("passthrough", ORDINAL), prep.StandardScaler()), LogisticRegression()),
        (BY_TYPE, HistGradientBoostingClassifier(max_iter=15)),
    ],
)
def test_every_row_gets_the_decision_of_apply(first, last):
    model, new = own_model(make_pipeline(first, last), people(1500, 0)), new_people()
    applied = fairaudit.apply(model, new)
    decisions, scores = served(model, new)
    assert 0.2 < decisions.mean() < 0.8
    assert decisions.tolist() == applied["fair_decision"].tolist()
    assert scores == pytest.approx(applied["fair_score"].to_numpy(float), abs=1e-6)


def test_a_row_that_the_pipeline_refuses_gets_no_decision():
    pipeline = make_pipeline(
        steps(prep.StandardScaler(), prep.OneHotEncoder()), LogisticRegression()
    )
    model, new = own_model(pipeline, people(600, 0)), people(2, 1).assign(job=[10, 77])
    with pytest.raises(fairaudit.InputError):
        model.predict(new)
    assert served(model, new)[0].tolist() == [*model.predict(new[:1]), -1]


def test_another_step_is_named_and_nothing_is_written(tmp_path):
    model = own_model(make_pipeline(steps(PCA(2), ONE_HOT), LogisticRegression()), people(300, 0))
    with pytest.raises(fairaudit.InputError, match="PCA"):
        model.export("model.onnx")
    assert not list(tmp_path.glob("*.onnx"))


def halved(table):
    return table / 2


def test_the_users_own_function_is_saved_and_loaded_only_on_their_word(cli):
    def search(function, **keys):
        pipeline = make_pipeline(
            steps(prep.FunctionTransformer(function), ONE_HOT), LogisticRegression()
        )
        options = spec(methods=["reweighing"], model=None)
        return fairaudit.mitigate(people(400, 0), options, estimator=pipeline, out="m", **keys)

    name, new = f"{__name__}.halved", people(50, 1)
    with pytest.raises(fairaudit.InputError, match=name):
        search(halved)
    with pytest.raises(fairaudit.InputError, match="lambda"):
        search(lambda table: table, trust=[name])
    model = search(halved, trust=[name]).model
    with pytest.raises(fairaudit.InputError, match=f"{name}.*trust="):
        fairaudit.load("m")
    assert (
        fairaudit.load("m", trust=[name]).predict_proba(new).tolist()
        == model.predict_proba(new).tolist()
    )
    new.to_csv("new.csv", index=False)
    command = "apply", "m", "new.csv", "--out", "out.csv"
    assert (cli(*command).code, cli(*command, "--trust", name).code) == (2, 0)
