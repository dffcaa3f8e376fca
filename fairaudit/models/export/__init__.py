"""A saved model as an ONNX graph, from raw columns to the decision."""
