"""Outcomes that are known only, or more often, for the people who were selected.

A model trained on repaid loans has never seen the applicants who were refused. It approves them
blindly, and held-out rows cannot show the mistake, since they have no labels either.
"""

from collections import Counter

import numpy as np

from fairaudit.errors import InputError
from fairaudit.models.arrays import Bools, Floats, at_most
from fairaudit.models.dataset import Dataset
from fairaudit.models.features.encoding import encode, learn_codings
from fairaudit.people.table import CountTable, State
from fairaudit.spec.model import Spec
from fairaudit.wording import listing, percent, quoted

_FEWEST = 20  # Fewer people could all lack a label by chance.
# Labelled under this fraction as often as others, a set of people counts as having no labels.
_HARDLY_ANY = 0.1
_SMALLEST_REGION = 0.1  # Of the people. A model's guesses about fewer move its figures little.
_ROWS = 20_000  # A region of that size shows in any sample.
_SAME_RATE = 0.02  # Selection rates this close count as one, as they do for a capacity.
_WHAT_WORKS = (
    "A model trained on the rest would decide blindly about them, and no test could show its "
    "mistakes. What works: labels for refused people too (from a credit bureau, or a random sample "
    "that was approved anyway), or adjusting your existing score with no label in the spec and "
    "mitigate.intervene: [post]."
)


def refuse_labels_of_selected(table: CountTable, spec: Spec) -> None:
    """Stop if the people whom the existing decisions refused have no true outcome."""
    assert spec.label
    people: Counter[tuple[State, State]] = Counter()
    for key, tally in table.cells.items():
        people[key.prediction, key.label] += round(tally.people)
    refused, selected = (
        {label: people[decision, label] for label in State}
        for decision in (State.UNFAVORABLE, State.FAVORABLE)
    )
    count, label = sum(refused.values()), quoted(spec.label.column)
    if count < _FEWEST or not sum(selected.values()):
        return
    if _labelled_share(refused) < _HARDLY_ANY * _labelled_share(selected):
        blank = count - refused[State.FAVORABLE] - refused[State.UNFAVORABLE]
        cause = f"{label} is blank for {blank:,} of the {count:,} who were refused"
    elif refused[State.FAVORABLE] == count and selected[State.UNFAVORABLE] >= _FEWEST:
        cause = f"{label} is favorable for all {count:,} who were refused, as if filled in"
    else:
        return
    raise InputError(f"Labels are known only for the people selected: {cause}. {_WHAT_WORKS}")


def refuse_unlabelled_region(people: Dataset, features: list[str], spec: Spec) -> None:
    """Stop if the features mark out people with no labels, as an unrecorded decision would."""
    assert spec.label
    people = people.take(at_most(_ROWS, len(people)))
    labelled = people.label >= 0
    smallest = max(round(_SMALLEST_REGION * len(people)), _FEWEST)
    if not features or not labelled.any() or (~labelled).sum() < smallest:
        return
    from sklearn.tree import DecisionTreeClassifier

    X = encode(learn_codings(people, features), people).compact
    tree = DecisionTreeClassifier(min_samples_leaf=smallest, random_state=0).fit(X, labelled)
    unseen = tree.predict_proba(X)[:, 1] < _HARDLY_ANY * labelled.mean()
    if unseen.sum() * labelled.mean() >= _FEWEST:
        main = features[int(np.argmax(tree.feature_importances_))]
        raise InputError(
            f"Labels seem to be known only for the people selected: {quoted(spec.label.column)} is "
            f"blank for nearly all of a set of people ({percent(unseen.mean())} of the rows) that "
            f"{listing([main])} marks out. {_WHAT_WORKS} If the model will never decide about "
            "such people, or their outcomes are not in yet, leave them out with keep or drop."
        )


def label_weights(everyone: Dataset, selected: Bools) -> Floats | None:
    """Weights under which the labelled people stand for everyone, or None if they already do.

    Each counts for the people with the same decision, by the inverse of their share with a label.
    """
    labelled = everyone.weight * (everyone.label >= 0)
    among_all, among_labelled = (
        np.bincount(selected, w, minlength=2) / w.sum() for w in (everyone.weight, labelled)
    )
    if abs(among_all[1] - among_labelled[1]) <= _SAME_RATE or not among_labelled.all():
        return None
    return np.asarray(everyone.weight * (among_all / among_labelled)[selected.astype(int)])


def _labelled_share(people: dict[State, int]) -> float:
    return (people[State.FAVORABLE] + people[State.UNFAVORABLE]) / sum(people.values())
