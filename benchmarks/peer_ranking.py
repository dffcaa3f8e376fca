"""FairRankTune's exposure and NDKL for a file: python -m benchmarks.peer_ranking PATH."""

import sys

import pandas as pd
from FairRankTune import Metrics

frame = pd.read_csv(sys.argv[1], engine="pyarrow")
frame = frame.sort_values(["query", "score"], ascending=[True, False], ignore_index=True)
frame["place"] = frame.groupby("query").cumcount()
groups = frame["group"].to_dict()
lists = frame.reset_index().pivot(index="place", columns="query", values="index")
ratio, _ = Metrics.EXP(lists, groups, "MinMaxRatio")
# Its NDKL takes one list at a time.
ndkl = sum(Metrics.NDKL(lists[[query]], groups) for query in lists) / lists.shape[1]
print((frame["place"] < 3).groupby(frame["group"]).mean().to_dict())
print(ratio, ndkl)
