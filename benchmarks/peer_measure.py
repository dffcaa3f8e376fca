"""One peer's audit, without intervals: peer_measure.py PEER PATH [SHAPE].

Prints the ratio of selection rates by sex, which must equal ours. The shape `frame` then prints
the median seconds of a call on data in memory.
"""

import sys

# The columns that each shape audits beside sex. Several are also crossed, once.
ATTRIBUTES = {"groups": ["state"], "attributes": ["race", "region", "age"], "strata": ["region"]}


def read(path, shape):
    columns = ["sex", "label", "score" if shape in ("top", "threshold", "commas") else "decision"]
    columns += ATTRIBUTES.get(shape, []) + ["income"] * (shape == "weights")
    if path.endswith(".xlsx"):
        import pandas as pd

        return pd.read_excel(path, usecols=columns, engine="calamine")
    if path.endswith(".csv"):
        from pyarrow import csv

        separator, decimal = ";," if shape == "commas" else ",."
        table = csv.read_csv(
            path,
            parse_options=csv.ParseOptions(delimiter=separator),
            convert_options=csv.ConvertOptions(include_columns=columns, decimal_point=decimal),
        )
    else:
        from pyarrow import parquet

        table = parquet.read_table(path, columns=columns)
    return table.to_pandas()


def prepared(frame, shape):
    if shape == "top":
        score = frame.pop("score")
        frame["decision"] = (score >= score.quantile(0.8)).astype(int)
    if shape in ("threshold", "commas"):
        frame["decision"] = (frame.pop("score") >= 0.5).astype(int)
    if shape == "attributes":
        frame["age"] = (frame.age >= 40).map({True: "older", False: "younger"})
    if shape in ATTRIBUTES:
        crossed = frame.groupby(["sex", *ATTRIBUTES[shape]]).ngroup()
        frame["crossed"] = crossed.map({code: f"cell {code}" for code in range(crossed.max() + 1)})
    return frame, [name for name in frame if name not in ("label", "decision", "income")]


def fairlearn(frame, attributes, shape):
    from fairlearn.metrics import (
        MetricFrame,
        false_positive_rate,
        selection_rate,
        true_positive_rate,
    )

    metrics = {"selected": selection_rate, "tpr": true_positive_rate, "fpr": false_positive_rate}
    weights = {name: {"sample_weight": frame.income} for name in metrics if shape == "weights"}
    rates, *_ = (
        MetricFrame(
            metrics=metrics,
            y_true=frame.label,
            y_pred=frame.decision,
            sensitive_features=frame[name],
            sample_params=weights,
        ).by_group
        for name in attributes
    )
    if shape == "html":
        import io

        rates.plot.bar().figure.savefig(io.StringIO(rates.to_html()), format="svg")
    return rates.selected["Female"] / rates.selected["Male"]


def aif360(frame, attributes, shape):
    from aif360.sklearn.metrics import average_odds_difference, disparate_impact_ratio

    groups = {"prot_attr": (frame.sex == "Male").to_numpy(int), "priv_group": 1}
    groups["sample_weight"] = frame.get("income")
    average_odds_difference(frame.label, frame.decision, **groups)
    return disparate_impact_ratio(frame.label, frame.decision, **groups)


def aequitas(frame, attributes, shape):
    from aequitas.bias import Bias
    from aequitas.group import Group

    frame = frame.rename(columns={"label": "label_value", "decision": "score"})
    counts, _ = Group().get_crosstabs(frame)
    references = {name: frame[name].iloc[0] for name in attributes} | {"sex": "Male"}
    gaps = Bias().get_disparity_predefined_groups(counts, frame, references)
    return gaps.set_index("attribute_value").pprev_disparity["Female"]


if __name__ == "__main__":
    peer, path, shape, *_ = *sys.argv[1:], "plain"
    audit = {"Fairlearn": fairlearn, "AIF360": aif360, "Aequitas": aequitas}[peer]
    arguments = (*prepared(read(path, shape), shape), shape)
    print(audit(*arguments))
    if shape == "frame":
        from timeit import repeat

        print(sorted(repeat(lambda: audit(*arguments), number=1, repeat=21))[10])
