"""The incumbent: the scores or decisions of the model in use, as the baseline."""

from dataclasses import replace

import numpy as np
from msgspec import structs

from fairaudit.errors import InputError
from fairaudit.infer.direction import require_direction
from fairaudit.infer.resolve import read_roles
from fairaudit.io.source import Source
from fairaudit.models.arrays import Bools
from fairaudit.models.dataset import Dataset
from fairaudit.models.features.encoding import NumberCoding, encode
from fairaudit.models.features.screening import incumbent_notes
from fairaudit.models.inputs import SCORE_FEATURE, model_inputs, with_role
from fairaudit.models.loading import load_dataset, with_extremes
from fairaudit.models.logistic import LogisticFitter
from fairaudit.models.policies import filling_cutoff
from fairaudit.models.scorers import ExistingScore
from fairaudit.outcomes.decision import refuse_unexplained_blanks
from fairaudit.people.capacity import Cutoff
from fairaudit.people.roles import Role
from fairaudit.results.audit import Rows
from fairaudit.search.mitigation_data import MitigationData
from fairaudit.search.selective_labels import label_weights
from fairaudit.spec.model import ScoreSpec, Spec
from fairaudit.wording import CHECK, quoted

_FLATTEST = 0.1  # Logits per standard deviation. A flat curve would lose the scores' order.


def with_incumbent(data: MitigationData, source: Source) -> MitigationData:
    """Attach the scores or decisions of the model in use, if new models are to replace it.

    Labelled people whom the incumbent did not decide about cannot be compared, and are left out.
    """
    spec = data.spec
    old = spec.prediction or spec.score
    if not old or spec.keeps_existing_model:
        return data
    if data.ungrouped or not (spec.has_decision or isinstance(spec.mitigate.capacity, float)):
        remedy = "" if data.ungrouped else " Give its threshold to make it the baseline."
        note = f"{CHECK}A new model was trained, and {quoted(old.column)} was not used.{remedy}"
        return replace(data, notes=[*data.notes, note])
    if spec.is_side_by_side:
        raise InputError("mitigate starts from one model in use. Name one prediction or threshold.")
    options = structs.replace(spec.mitigate, intervene=["post"])
    spec = structs.replace(spec, strata=[], by=None, mitigate=options)
    roles = read_roles(source, spec)
    refuse_unexplained_blanks(roles.count_table(), spec)
    require_direction(roles)
    outputs = load_dataset(roles, [], sample=data.sample).people

    def with_outputs(people: Dataset) -> Dataset:
        rows = np.searchsorted(outputs.row, people.row)
        return replace(people, prediction=outputs.prediction[rows], score=outputs.score[rows])

    # The decisions that were made count for more than those that a score implies.
    role: Role = "prediction" if spec.prediction else "score"
    people = with_role(with_outputs(data.people), role, spec)
    decided = np.isin(data.people.row, people.row)
    if 2 * decided.sum() < len(decided):
        raise InputError(
            f"{quoted(old.column)} is blank for most people with a label, so it cannot be the "
            "baseline. Fill it in, or remove it from the spec."
        )
    ranged = with_extremes(roles, people) if data.is_sample else people
    data = replace(data, file=replace(data.file, roles=roles, needed=["label", role]))
    incumbent = replace(
        data,
        spec=structs.replace(spec, score=None) if spec.prediction else spec,
        people=people,
        everyone=with_role(with_outputs(data.everyone), role, spec),
        inputs=model_inputs(roles, role, ranged, data.inputs.features, data.inputs.identifier),
    )
    cautions = incumbent_notes(people, data.features, _selected(people, incumbent.spec))
    data = replace(data, incumbent=incumbent, notes=[*data.notes, *cautions])
    if spec.score:
        sign = 1.0 if spec.score.higher_is_favorable else -1.0
        data = replace(data, incumbent_score=sign * with_outputs(data.people).score[decided])
    if data.is_sample:
        count = data.rows.used - roles.rows(role, with_label=True).used
    else:
        count = len(np.unique(data.people.row[~decided]))
    if count:
        left_out = {**data.rows.left_out, f"missing {role}": count}
        rows = Rows(data.rows.read, data.rows.used - count, left_out)
        data = replace(data, people=data.people.take(decided), rows=rows)
    return _standing_for_everyone(data, role)


def _standing_for_everyone(data: MitigationData, role: Role) -> MitigationData:
    """Weight the labelled rows to stand for everyone, if selection bears on who has a label."""
    incumbent = data.incumbent
    assert incumbent
    everyone = incumbent.everyone
    if len(everyone) == len(incumbent.people):
        return data
    weights = label_weights(everyone, _selected(everyone, incumbent.spec))
    if weights is None:
        return data

    def weighted(view: MitigationData) -> MitigationData:
        weight = weights[np.searchsorted(everyone.row, view.people.row)]
        file = replace(view.file, needed=[role])
        return replace(view, people=replace(view.people, weight=weight), file=file)

    note = (
        f"{CHECK}Selected and refused people do not have a label equally often, so the labelled "
        "rows were weighted to stand for everyone. That holds if chance decided who has one."
    )
    return replace(weighted(data), incumbent=weighted(incumbent), notes=[*data.notes, note])


def _selected(people: Dataset, spec: Spec) -> Bools:
    """A mask of the people whom the incumbent selects."""
    given, cutoff = as_baseline(people, spec)
    return np.asarray(cutoff.probabilities(given.rescaled(people.score)) > 0.5)


def as_baseline(people: Dataset, spec: Spec) -> tuple[ExistingScore, Cutoff]:
    """The existing model as a scorer and a cutoff.

    Scores from 0 to 1 stay as they are. Others go through a logistic curve, fitted to any labels,
    which keeps their order.
    """
    if not spec.score:
        return ExistingScore(1.0, 0.0, "identity"), Cutoff()
    scored = people.take(~np.isnan(people.score))
    sign = 1.0 if spec.score.higher_is_favorable else -1.0
    if 0 <= scored.score.min() <= scored.score.max() <= 1:
        given = ExistingScore(sign, (1 - sign) / 2, "identity")
    else:
        given = _logistic_curve(scored, sign)
    if spec.score.threshold is not None:
        threshold = float(given.rescaled(np.array([spec.score.threshold]))[0])
        return given, Cutoff(threshold, float(spec.score.higher_is_favorable))
    if spec.score.by_rank:
        share = selected_share(spec.score) * scored.weight.sum() / people.weight.sum()
        return given, filling_cutoff(share, given.rescaled(people.score), people.weight)
    if spec.prediction:
        rate = np.average(people.prediction == 1, weights=people.weight)
        return given, filling_cutoff(float(rate), given.rescaled(people.score), people.weight)
    return given, Cutoff()


def selected_share(score: ScoreSpec) -> float:
    """The share of scored people who are selected, where the spec selects by rank."""
    top = score.top or 0.5
    return top if score.higher_is_favorable else 1 - top


def _logistic_curve(people: Dataset, sign: float) -> ExistingScore:
    mean, scale = float(people.score.mean()), float(people.score.std()) or 1.0
    slope, intercept = sign, 0.0
    labelled = people.take(people.label >= 0)
    if len(np.unique(labelled.label)) == 2:
        X = encode([NumberCoding(SCORE_FEATURE, mean, scale, False)], labelled)
        fitted = LogisticFitter(X, labelled.label, labelled.weight).plain
        slope, intercept = sign * max(sign * fitted.slopes[0], _FLATTEST), fitted.intercept
    return ExistingScore(slope / scale, intercept - slope * mean / scale, "logistic")
