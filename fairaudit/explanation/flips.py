"""The flip test: does a model's decision change when only the person's group does?"""

import numpy as np

from fairaudit.explanation.context import CannotRunError, ExplainContext
from fairaudit.explanation.uncertainty import proportion
from fairaudit.results.audit import Estimate
from fairaudit.results.explanation import Flip, FlipTest
from fairaudit.stats.intervals import wilson

_ROWS = 20_000
_ASSUMPTIONS = (
    "Only the attribute is changed, not the features that it shapes. A model that never reads it "
    "passes trivially, even if it leans on proxies."
)


def flip_test(context: ExplainContext) -> FlipTest:
    if not context.flipper:
        raise CannotRunError("it needs a model. Pass --model DIR, or an estimator in Python")
    decide, reads = context.flipper
    flips = []
    for pair in context.pairs:
        names = context.people.attributes[pair.place].groups
        for group, to in ((pair.group, pair.reference), (pair.reference, pair.group)):
            if reads[pair.place]:
                rows = context.sample("flip test", _ROWS, context.members(pair.place, group))
                before, after = decide(rows, None), decide(rows, (pair.place, to))
                weight = context.people.weight[rows]
                changed = proportion(before != after, weight)
                gained, lost = (
                    float(np.average(m, weights=weight)) for m in (after > before, after < before)
                )
                share = Estimate(changed.value, *wilson(changed))
                flips.append(Flip(pair.attribute, names[group], names[to], share, gained, lost))
    blind_to = [
        a.name for a, read in zip(context.people.attributes, reads, strict=True) if not read
    ]
    return FlipTest(flips, blind_to, _ASSUMPTIONS)
