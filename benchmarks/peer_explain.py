"""Times AIF360 on a Parquet file: python -m benchmarks.peer_explain consistency|scan PATH."""

import sys
import time

import pandas as pd
from aif360.detectors import bias_scan
from aif360.sklearn.metrics import consistency_score

frame = pd.read_parquet(sys.argv[2])
label = frame.pop("label")
numbers = frame.select_dtypes("number").columns
if sys.argv[1] == "consistency":
    frame[numbers] = (frame[numbers] - frame[numbers].mean()) / frame[numbers].std()
    matrix = pd.get_dummies(frame.drop(columns="group")).astype(float)
    began = time.perf_counter()
    consistency_score(matrix, label, n_neighbors=6)
else:
    for name in numbers:
        frame[name] = pd.qcut(frame[name], 5, labels=False, duplicates="drop")
    began = time.perf_counter()
    bias_scan(frame, label, favorable_value=1, overpredicted=True, scoring="Bernoulli", penalty=5)
print(time.perf_counter() - began)
