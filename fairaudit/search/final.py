"""The model to deliver: the winner, refitted on all rows where that holds up."""

from typing import NamedTuple

import numpy as np
from msgspec import structs

from fairaudit.models.layout import EncodedData
from fairaudit.models.policies import Decider
from fairaudit.models.serving.inputs import SCORE_FEATURE, Inputs
from fairaudit.models.serving.saved import Model
from fairaudit.search import choice
from fairaudit.search.holdout import FIT_ERRORS, TestedCandidate, failure_reason
from fairaudit.search.tuner import SearchPlan, Tuner

_LARGEST_DRIFT = 0.05  # In selection rate. Beyond it, the report's figures are of another model.


class FinalModel(NamedTuple):
    """The model to deliver, before it is cut down for saving."""

    decider: Decider
    inputs: Inputs
    strength: float
    refitted: bool = False
    refit_refused: str = ""  # Why a refit that was tried is not delivered.

    def model(self, method: str, passed: bool) -> Model:
        """Cut down to the columns that its decisions depend on."""
        decider, layout = self.decider, self.decider.layout
        estimates_groups = decider.cell_scorers or decider.cell_scorers_by_label
        layout = structs.replace(
            layout,
            codings=layout.codings if estimates_groups or not layout.reads_score else [],
            draw_columns=layout.draw_columns if decider.is_randomized else [],
        )
        needed = {coding.column for coding in layout.codings} | set(layout.draw_columns)
        needed.add(SCORE_FEATURE)
        if layout.aware:
            needed.update(attribute.column for attribute in self.inputs.attributes)
        inputs = structs.replace(
            self.inputs,
            features=[feature for feature in self.inputs.features if feature.name in needed],
            attributes=self.inputs.attributes if layout.aware else [],
            identifier=self.inputs.identifier if layout.draw_columns else None,
            spans={n: own for n, own in self.inputs.spans.items() if n in needed},
            profiles={n: own for n, own in self.inputs.profiles.items() if n in needed},
        )
        return Model(method, passed, inputs, structs.replace(decider, layout=layout))


def finalise(plan: SearchPlan, winner: TestedCandidate) -> FinalModel:
    """Tune and fit the winner afresh on all rows, or keep the tested model and say why."""
    data = plan.data
    tested = FinalModel(winner.decider, data.inputs, winner.tuned.attempt.strength)
    if not data.spec.mitigate.refit or data.ungrouped or winner.tuned.attempt.near_constant:
        return tested
    tuner = Tuner(plan, data.people, data.spec.mitigate.seed)
    try:
        tuned = tuner.tune(winner.tuned.row)
        decider, _ = tuner.finish(tuned)
    except FIT_ERRORS as error:
        return tested._replace(refit_refused=failure_reason(error))
    new, old = (
        own.decide(EncodedData(data.people, own.layout)).favorable
        for own in (decider, winner.decider)
    )
    if abs(np.average(new * 1.0 - old, weights=data.people.weight)) > _LARGEST_DRIFT:
        return tested._replace(refit_refused="it selected too different a share of people")
    if choice.tier(tuned) > choice.tier(winner.tuned):
        return tested._replace(refit_refused="it did worse in tuning")
    return FinalModel(decider, data.inputs, tuned.attempt.strength, refitted=True)
