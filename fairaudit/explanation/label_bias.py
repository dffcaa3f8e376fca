"""Label bias: whether a score means the same need in every group (Obermeyer and others 2019)."""

import numpy as np

from fairaudit.estimate.influence import Linearised
from fairaudit.explanation.binning import regressors
from fairaudit.explanation.context import CannotRunError, ExplainContext, Pair
from fairaudit.models.arrays import Floats
from fairaudit.results.audit import Estimate
from fairaudit.results.explanation import LabelBias

_ROWS = 200_000  # Keeps the regression within 30 MB.
_KNOTS = 12  # A stiffer curve would leave part of the score's effect to the group.
_FEWEST = 10  # In each group; a robust error is too small on fewer.
_ASSUMPTIONS = (
    "The construct must be measured alike in every group. If groups truly differ in it, a noisy "
    "but unbiased score also shows some gap."
)


def label_bias(context: ExplainContext) -> list[LabelBias]:
    """Each pair's gap in the construct at equal score, and in labels at equal construct."""
    spec, people = context.spec, context.people
    if not spec.construct:
        raise CannotRunError("it needs a truer measure than the label. Name one with construct")
    score, name = context.favorable * 1.0, context.outcome_name
    if spec.score:
        score, name = people.score, spec.score.column
    label = context.favorable * 1.0
    if spec.label:
        label = np.where(people.label < 0, np.nan, people.label)
    return [
        LabelBias(
            *pair.names,
            construct=spec.construct.column,
            score=name,
            construct_gap=_gap_at_equal(context, pair, people.construct, score),
            label_gap=_gap_at_equal(context, pair, label, people.construct),
            assumptions=_ASSUMPTIONS,
        )
        for pair in context.pairs
    ]


def _gap_at_equal(
    context: ExplainContext, pair: Pair, values: Floats, held_equal: Floats
) -> Estimate:
    """The group's coefficient beside a curve in `held_equal`, with a robust error."""
    in_pair = context.members(pair.column, pair.group, pair.reference)
    rows = context.sample("label bias", _ROWS, in_pair & ~np.isnan(values + held_equal))
    member = context.people.groups[rows, pair.column] == pair.group
    if min(member.sum(), (~member).sum()) < _FEWEST:
        return Estimate.undefined(f"a group has under {_FEWEST} people with both values")
    root = np.sqrt(context.people.weight[rows])[:, None]
    curve = root * np.column_stack([np.ones(len(rows)), regressors(held_equal[rows], _KNOTS)])
    both = root * np.column_stack([member, values[rows]])
    side, rest = (both - curve @ np.linalg.lstsq(curve, both)[0]).T
    if side @ side < 1e-6 * (root**2).sum():
        return Estimate.undefined("the groups have no values in common")
    gap = float(side @ rest / (side @ side))
    terms = side * (rest - gap * side) / (side @ side)
    return Linearised(gap, terms).estimate(context.people.take(rows).person)
