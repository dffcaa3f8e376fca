"""Writes a spec's values as commented YAML."""

import textwrap
from collections.abc import Mapping
from math import inf
from typing import Any

import yaml

from fairaudit.presets.ll144_keys import COLUMNS, FACTS
from fairaudit.results.audit import Rule

# Each key with its explanation, and the example that is shown commented out when it is unset.
_KEYS = {
    "data": ("A file, folder or glob, relative to this spec.", None),
    "columns": ("The columns of a file with no header.", None),
    "sheet": ("The sheet of the workbook.", None),
    "join": ("A second file or sheet, whose columns are added to each row by id.", None),
    "keep": ("Only rows with these values are audited.", None),
    "drop": ("Rows with these values are left out, and counted.", "{COLUMN: [Withdrawn]}"),
    "unknown": ("Values that mean not recorded, by column.", "{COLUMN: [999]}"),
    "known": ("Values that are real, though they look like such codes.", None),
    "encoding": ("The text encoding.", None),
    "decimal": ("The decimal mark.", None),
    "protected": (
        "Each value is a group. {} compares with the highest rate; {privileged: [White]} or "
        '{privileged: "> 25"} names the reference; {bins: [25, 40, 60]} groups a number.',
        "{COLUMN: {}}",
    ),
    "prediction": (
        "The decisions. `favorable` lists the values that are good for the person. For more than "
        "two values, `order: [WORST, ..., BEST]` or `classes: all` in its place audits each.",
        "{column: COLUMN, favorable: [VALUE]}",
    ),
    "label": ("The true outcomes.", "{column: COLUMN, favorable: [VALUE]}"),
    "score": (
        "Scores, with a threshold (at or above) or `top: 0.1` for a fixed capacity.",
        "{column: COLUMN, threshold: 0.5, higher_is: favorable}",
    ),
    "applicants": ("In a summary table, how many applied.", None),
    "selected": ("How many of them were selected.", None),
    "rejected": ("How many were not, in place of either.", None),
    "stages": (
        "A funnel, in place of one decision: the furthest stage reached, or a list of yes/no "
        "columns. Withdrawals leave it at the step where they left. With a row for each event, "
        "`history` lists the ids of an application.",
        "{column: COLUMN, order: [FIRST, SECOND, LAST]}",
    ),
    "amount": (
        "Pay, a price or a regression model's predictions, in place of a yes/no outcome. `actual` "
        "names a model's true amounts, and `scale: log` fits logarithms. For pay, `per` is its "
        "period or a column of periods. `hours` or `fte` names each person's working time. Add "
        "`for_hours: full-time` if pay is scaled to full time already. Each of `currency.rates` is "
        "what one unit is worth, and `variable` lists yearly bonuses.",
        "{column: COLUMN, higher_is: favorable}",
    ),
    "incumbent": ("Among several predictions, the one in use. Only a change is gated.", None),
    "metrics": ("Further metrics to show for each group, such as [roc_auc, f1].", None),
    "controls": ("Groups are also compared between people who are alike in these.", "[COLUMN]"),
    "categorical": ("Controls whose numbers are labels.", None),
    "ranking": (
        "Lists, one for each value of `within`. `higher_is` is favorable for a score, and "
        "unfavorable for a position. `top: [3, 10]` gives the places that count.",
        None,
    ),
    "weight": ("Sampling weights.", "COLUMN"),
    "count": ("How many people each row stands for.", "COLUMN"),
    "person": (
        "The id that one person's rows share; none if each row is another person.",
        "COLUMN",
    ),
    "pair": ("Rows with one value here are one case, under names of different groups.", None),
    "strata": ("Results are also given within these columns.", "[COLUMN]"),
    "by": ("A trend by this column.", None),
    "period": ("How its dates are grouped.", None),
    "date_order": ("How its dates are written.", None),
    "preset": ("Extra tables.", None),
    "exclude_small": ("Why categories under 2% are left out of their ratios.", None),
    "ll144": ("What the page that `measure --publish PAGE` writes must state.", None),
    "worldview": (
        "WAE if social bias may have shaped the features or labels; WYSIWYG if they are faithful. "
        "People choose this; data cannot. Unset, WAE is assumed.",
        "WAE",
    ),
    "favorable_label_type": (
        "Required under WYSIWYG: assistive (a loan, care) or non-punitive (no arrest).",
        "assistive",
    ),
    "rationale": ("Who chose the worldview, and why. It is carried into reports.", "TEXT"),
    "about": (
        "Facts that head the report.",
        "{organisation: NAME, period: TEXT, prepared_by: NAME}",
    ),
    "gate": (
        "`rules` replaces the defaults, so revisit it if the worldview changes: any metric's name "
        "with its bound. `evidence: significant` lets an inconclusive audit exit 0.",
        "{rules: {four_fifths: 0.8}}",
    ),
    "features": ("Columns that a trained model must not use.", "{exclude: [COLUMN]}"),
    "mitigate": (
        "What mitigation may change, and whether the deployed model may use protected columns.",
        "{intervene: [pre, in, post], protected_in_deployment: false}",
    ),
}


def render_template(values: Mapping[str, Any], hints: Mapping[str, str], rules: list[Rule]) -> str:
    """`hints` lists the file's columns, and the values found under some keys."""
    values = dict(values)
    if rules:
        gate = {"evidence": "balanced", **values.get("gate", {})}
        written: dict[str, Any] = {rule.name: rule.bound for rule in rules}
        for rule in rules:
            if rule.evidence != gate["evidence"]:
                written[rule.name] = {"bound": rule.bound, "evidence": rule.evidence}
        values["gate"] = {"rules": written, **gate}
    blocks = [_comment(f"A fairaudit spec. Columns: {hints['columns']}.")]
    if "caution" in hints:
        blocks.append(_comment(hints["caution"]))
    for key, (explanation, example) in _KEYS.items():
        if value := values.get(key):
            lines = [
                _comment(f"Values of {name.removeprefix('protected.')}: {hint}.")
                for name, hint in hints.items()
                if name.partition(".")[0] == key
            ]
            blocks.append(_comment(explanation) + "".join(lines) + _entry(key, value))
        elif example:
            blocks.append(f"{_comment(explanation)}# {key}: {example}\n")
    return "\n".join(blocks)


def _entry(key: str, value: Any) -> str:
    if key == "protected":
        value = {name: grouping or {} for name, grouping in value.items()}
    if isinstance(value, dict) and value.get("beside") == []:
        value = {name: item for name, item in value.items() if name != "beside"}
    if key == "ll144":
        described = COLUMNS | FACTS
        blank = [
            f"  # Give {described[name]}.\n  {name}:\n" for name, item in value.items() if not item
        ]
        given = {name: item for name, item in value.items() if item}
        written = yaml.safe_dump(given, sort_keys=False, allow_unicode=True, width=inf)
        return "ll144:\n" + textwrap.indent(written if given else "", "  ") + "".join(blank)
    flow = None if isinstance(value, dict) else False
    return yaml.safe_dump(
        {key: value}, default_flow_style=flow, sort_keys=False, allow_unicode=True, width=inf
    )


def _comment(text: str) -> str:
    plain = "".join(character if character.isprintable() else " " for character in text)
    return "".join(f"# {line}\n" for line in textwrap.wrap(plain, 78))
