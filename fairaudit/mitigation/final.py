"""The model to deliver: the winner, refitted on all rows where that holds up."""

from typing import NamedTuple

import numpy as np
from msgspec import structs

from fairaudit.mitigation import choice
from fairaudit.mitigation.contest import Entry
from fairaudit.mitigation.model.decider import Decider
from fairaudit.mitigation.model.inputs import Inputs
from fairaudit.mitigation.model.saved import Model
from fairaudit.mitigation.study import Plan, Study

_LARGEST_DRIFT = 0.1  # In selection rate, between cross-fitted decisions and the whole model's.


class Final(NamedTuple):
    decider: Decider
    inputs: Inputs
    strength: float
    refitted: bool

    def model(self, method: str, passed: bool) -> Model:
        """Cut down to the columns that its decisions depend on."""
        decider, layout = self.decider, self.decider.layout
        estimates_groups = decider.cell_scorers or decider.cell_scorers_by_label
        layout = structs.replace(
            layout,
            codings=layout.codings if estimates_groups or not layout.reads_score else [],
            lot_columns=layout.lot_columns if decider.draws_lots else [],
        )
        needed = {coding.column for coding in layout.codings} | set(layout.lot_columns)
        inputs = structs.replace(
            self.inputs,
            features=[feature for feature in self.inputs.features if feature.name in needed],
            attributes=self.inputs.attributes if layout.aware else [],
        )
        return Model(method, passed, inputs, structs.replace(decider, layout=layout))


def finalise(plan: Plan, winner: Entry) -> Final:
    start = plan.start
    tested = Final(winner.decider, start.inputs, winner.trial.attempt.strength, refitted=False)
    if not start.spec.mitigate.refit or start.ungrouped or winner.trial.attempt.near_constant:
        return tested
    study = Study(plan, start.people, start.spec.mitigate.seed)
    try:
        trial = study.trial(winner.trial.row)
        decider, _ = study.finish(trial)
    except Exception:  # Whatever stops the refit, the tested model still stands.
        return tested
    rate = np.average(decider.decide(study.sample).favorable, weights=start.people.weight)
    drifted = abs(rate - trial.figures.selection_rate) > _LARGEST_DRIFT
    if drifted or choice.tier(trial) > choice.tier(winner.trial):
        return tested
    return Final(decider, start.inputs, trial.attempt.strength, refitted=True)
