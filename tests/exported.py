"""Runs an exported model in onnxruntime, and compares it with the model itself."""

import onnx
import onnxruntime
import pytest


def served(model, frame):
    model.export("model.onnx")
    onnx.checker.check_model("model.onnx", full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession("model.onnx", options)
    assert sorted(column.name for column in session.get_inputs()) == sorted(model.columns)
    feed = {
        column.name: frame[[column.name]].fillna("").to_numpy(object)
        if column.type == "tensor(string)"
        else frame[[column.name]].to_numpy(float)
        for column in session.get_inputs()
    }
    return session.run(["fair_decision", "fair_score"], feed)


def assert_same(model, frame):
    decision, score = served(model, frame)
    assert decision.tolist() == model.predict(frame).tolist()
    assert score == pytest.approx(model.predict_proba(frame)[:, 1], abs=1e-7)
    return decision
