"""One peer's audit of sex, without intervals. Prints the ratio of selection rates."""

import sys

COLUMNS = ["sex", "label", "decision"]


def read(path):
    if path.endswith(".csv"):
        from pyarrow import csv

        table = csv.read_csv(path, convert_options=csv.ConvertOptions(include_columns=COLUMNS))
    else:
        from pyarrow import parquet

        table = parquet.read_table(path, columns=COLUMNS)
    return table.to_pandas()


def fairlearn(frame):
    from fairlearn.metrics import (
        MetricFrame,
        false_positive_rate,
        selection_rate,
        true_positive_rate,
    )

    rates = MetricFrame(
        metrics={"selected": selection_rate, "tpr": true_positive_rate, "fpr": false_positive_rate},
        y_true=frame.label,
        y_pred=frame.decision,
        sensitive_features=frame.sex,
    ).by_group
    return rates.selected["Female"] / rates.selected["Male"]


def aif360(frame):
    from aif360.sklearn.metrics import average_odds_difference, disparate_impact_ratio

    groups = {"prot_attr": (frame.sex == "Male").to_numpy(int), "priv_group": 1}
    average_odds_difference(frame.label, frame.decision, **groups)
    return disparate_impact_ratio(frame.label, frame.decision, **groups)


def aequitas(frame):
    from aequitas.bias import Bias
    from aequitas.group import Group

    frame = frame.rename(columns={"label": "label_value", "decision": "score"})
    counts, _ = Group().get_crosstabs(frame)
    gaps = Bias().get_disparity_predefined_groups(counts, frame, {"sex": "Male"})
    return gaps.set_index("attribute_value").pprev_disparity["Female"]


if __name__ == "__main__":
    peer = {"Fairlearn": fairlearn, "AIF360": aif360, "Aequitas": aequitas}[sys.argv[1]]
    print(peer(read(sys.argv[2])))
