"""A pay audit with pandas and statsmodels: means, medians and the adjusted gap."""

import sys

import pandas as pd
from statsmodels.regression.linear_model import OLS

path, controls = sys.argv[1], sys.argv[2].split(",")
frame = pd.read_parquet(path) if path.endswith(".parquet") else pd.read_csv(path, engine="pyarrow")
frame.groupby("sex")["salary"].agg(["mean", "median", "std"])
# Building the matrix by hand is quicker than a formula, and so is importing the one class.
matrix = pd.get_dummies(frame[controls], drop_first=True, dtype=float)
matrix = matrix.assign(constant=1.0, female=(frame["sex"] == "Female").astype(float))
fit = OLS(frame["salary"], matrix).fit(method="qr", cov_type="HC1")
fit.conf_int()
print(fit.params["female"])
