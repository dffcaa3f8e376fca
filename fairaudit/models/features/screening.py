"""Leaves out the features that a delivered model could not be defended for using."""

from collections.abc import Iterator
from typing import NamedTuple

from fairaudit.infer.characteristics import (
    holds_age,
    is_proxy_input,
    is_race_probability,
    protected_characteristics,
)
from fairaudit.infer.features import names_a_decision
from fairaudit.models.arrays import Bools, at_most
from fairaudit.models.columns import Categories, Values, take
from fairaudit.models.dataset import Dataset
from fairaudit.models.features.leakage import gives_group_away, gives_label_away, settles_decision
from fairaudit.models.features.selection import requested_features
from fairaudit.results.features import LeftOutFeature
from fairaudit.spec.model import Spec
from fairaudit.values import name_key
from fairaudit.wording import CHECK, listing, quoted

_ROWS = 50_000  # What is true of many people shows in a sample of this size.


class Screened(NamedTuple):
    """The features to train on, those left out, and the report's notes on both."""

    features: list[str]
    left_out: list[LeftOutFeature]
    notes: list[str]


def screen_features(people: Dataset, features: list[str], spec: Spec) -> Screened:
    """Leave out doubtful features. One that the spec asks for by name stays, with a caution."""
    requested = requested_features(spec)
    doubtful = list(_doubtful(people, features, spec))
    left_out = [one for one in doubtful if name_key(one.name) not in requested]
    kept = [name for name in features if name not in {one.name for one in left_out}]
    notes = []
    if left_out:
        notes.append(
            f"Left out of the features: {explained(left_out)}. To use one, list it under "
            "features.allow."
        )
    if allowed := [one for one in doubtful if one not in left_out]:
        notes.append(f"{CHECK}Used because the spec asks for it: {explained(allowed)}.")
    if ages := [name for name in kept if holds_age(name)]:
        notes.append(
            f"{CHECK}Age is a protected characteristic, and is a feature: {listing(ages)}. If it "
            "must not be used, list it under protected or features.exclude."
        )
    return Screened(kept, left_out, notes)


def incumbent_notes(people: Dataset, features: list[str], favorable: Bools) -> Iterator[str]:
    """A caution on the features that settle the decisions of the model in use.

    They stay, since no data tells that model's own score from the honest input of a rule, such as
    a bureau score with a cutoff. Either is known when the decision is made, so neither is a leak.
    """
    rows = at_most(_ROWS, len(people))
    decisions = favorable[rows].astype(int)
    if names := [n for n in features if settles_decision(take(people.columns[n], rows), decisions)]:
        yield (
            f"{CHECK}The incumbent's decision follows from {listing(names)} alone, which the new "
            "models also learn from. If that is the incumbent's own output, they need it to keep "
            "running, and inherit its bias. To replace it, list that under features.exclude."
        )


def explained(features: list[LeftOutFeature]) -> str:
    """Each name with its reason, for a sentence."""
    return "; ".join(f"{quoted(one.name)} {one.reason}" for one in features)


def _doubtful(people: Dataset, features: list[str], spec: Spec) -> Iterator[LeftOutFeature]:
    rows = people.first_rows()  # A person's other rows are no further evidence.
    people = people.take(rows[at_most(_ROWS, len(rows))])
    characteristics = protected_characteristics(
        {name: _texts(people.columns[name]) for name in features}
    )
    hidden = [] if spec.mitigate.protected_in_deployment else people.attributes
    for name in features:
        values = people.columns[name]
        revealed = [
            attribute.name
            for index, attribute in enumerate(hidden)
            if gives_group_away(name, values, people.groups[:, index])
            or (holds_age(name) and holds_age(attribute.name))
            or (index in people.probabilities and is_proxy_input(name))
        ]
        if revealed:
            yield LeftOutFeature(name, "reveals_attribute", f"gives away {listing(revealed)}")
        elif is_race_probability(name):
            yield LeftOutFeature(name, "protected", "holds an estimate of race")
        elif name in characteristics:
            yield LeftOutFeature(name, "protected", f"holds {characteristics[name]}")
        elif holds_age(name) and spec.preset == "lending":
            why = "holds age, which may never count against people of 62 and over"
            yield LeftOutFeature(name, "protected", why)  # 12 CFR 1002.6(b)(2).
        elif gives_label_away(values, people.label):
            yield LeftOutFeature(name, "reveals_label", "gives away the label")
        elif names_a_decision(name):
            yield LeftOutFeature(name, "decision", "is a decision that a new applicant lacks")


def _texts(values: Values) -> list[str]:
    """The levels that some row has. A column of numbers has none."""
    if not isinstance(values, Categories):
        return []
    return [values.levels[code] for code in set(values.codes.tolist())]
