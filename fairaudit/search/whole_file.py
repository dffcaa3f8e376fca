"""A model that was found on a sample, with its cutoff set and its decisions counted on every row.

The rows are streamed. Only their decisions are held, and the scores that lie near the cutoff.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from msgspec import structs

from fairaudit.audit.run import audit_and_judge
from fairaudit.data.roles import Role, RoleMapping
from fairaudit.data.table import CountTable
from fairaudit.models.arrays import Bools, Floats, quantiles
from fairaudit.models.dataset import DECISION_WORDS, Dataset
from fairaudit.models.features.columns import Feature
from fairaudit.models.layout import EncodedData
from fairaudit.models.loading import stream_dataset
from fairaudit.models.policies import Decider
from fairaudit.models.sampling import Sampling
from fairaudit.models.serving.inputs import with_role
from fairaudit.results.audit import Audit, Gate
from fairaudit.spec.model import PredictionSpec, Spec

# The search takes 300 to 600 bytes for each value, so this many stay under 2 GB.
MOST_VALUES = 2_500_000
FEWEST_ROWS = 50_000  # However wide a file is, so that the held-out rows can still decide.
_NEAR_CUTOFF = 0.05  # As a share of the people: many times the sample's error in a rate.


def search_size(columns: int) -> int:
    """The most rows to search on. Each has ten more values, for its groups, label and weight."""
    return max(MOST_VALUES // (columns + 10), FEWEST_ROWS)


def sample_note(sample: Sampling, rows: int, among: int) -> str:
    """What the report says about the sample."""
    sentences = [f"The search used a seeded sample of {rows:,} of the {among:,} rows."]
    if sample.person:
        sentences.append("The rows of one person were drawn together.")
    if any(own > sample.share for own in sample.own_shares.values()):
        sentences.append("Rare groups were sampled more heavily, and weighted back.")
    sentences.append("The held-out figures, any refit and any data files rest on that sample.")
    return " ".join(sentences)


@dataclass(frozen=True)
class WholeFile:
    """How to read all the rows as the sample was read."""

    roles: RoleMapping
    features: list[Feature]
    # The roles that a row needs to count toward the selection rate. The last is what an existing
    # model's output is read from.
    needed: list[Role]

    def scores(self, decider: Decider, sample: Dataset, capacity: float) -> tuple[Floats, Floats]:
        """The scores and weights of the rows that count toward the selection rate.

        In each batch, those far above the sample's cutoff come as one, as do those far below.
        """
        levels = np.clip([1 - capacity - _NEAR_CUTOFF, 1 - capacity + _NEAR_CUTOFF], 0, 1)
        sampled = decider.scores(EncodedData(sample, decider.layout))
        low, high = quantiles(sampled, levels, sample.weight)
        score, weight = self._scores_between(decider, low, high)
        if low <= quantiles(score, 1 - capacity, weight) <= high:
            return score, weight
        # The sample misled, as it may where the people with a label are unlike the rest.
        return self._scores_between(decider, -np.inf, np.inf)

    def _scores_between(self, decider: Decider, low: float, high: float) -> tuple[Floats, Floats]:
        scores, weights = [], []
        for people, counts in self._batches(decider):
            score = decider.scores(EncodedData(people, decider.layout))[counts]
            weight = people.weight[counts]
            near = (low <= score) & (score <= high)
            scores.append(score[near])
            weights.append(weight[near])
            for far, nearest in ((score < low, np.max), (score > high, np.min)):
                if far.any():
                    scores.append(nearest(score[far], keepdims=True))
                    weights.append(weight[far].sum(keepdims=True))
        return np.concatenate(scores), np.concatenate(weights)

    def decide(self, decider: Decider) -> tuple[CountTable, float]:
        """The table that `measure` builds from the model's decisions, and their selection rate."""
        with self._decided(decider) as (spec, rate):
            table = RoleMapping(self.roles.fields.source, spec).count_table()
        return replace(table, words={**table.words, "prediction": DECISION_WORDS}), rate

    def judge_slices(self, decider: Decider, asked: Spec) -> tuple[list[Audit], Gate]:
        """What `measure` says with the strata and periods of `asked`, which tuning does not see."""
        with self._decided(decider) as (spec, _):
            spec = structs.replace(spec, strata=asked.strata, by=asked.by)
            found, gate = audit_and_judge(self.roles.fields.source, spec)
        return found.audits, gate

    @contextmanager
    def _decided(self, decider: Decider) -> Iterator[tuple[Spec, float]]:
        """Adds the decisions to the source. Yields the spec that audits them, and their rate."""
        source = self.roles.fields.source
        [(rows,)] = source.rows("SELECT count(*) FROM people")
        decisions = np.full(rows, -1, np.int8)
        selected = total = 0.0
        for people, counts in self._batches(decider):
            favorable = decider.decide(EncodedData(people, decider.layout)).favorable
            decisions[people.row] = favorable
            selected += people.weight[counts & favorable].sum()
            total += people.weight[counts].sum()
        outcome = PredictionSpec(DECISION_WORDS.name, ["1"], missing="exclude")
        person = self.roles.person.name if self.roles.person else "none"
        spec = structs.replace(self.roles.spec, prediction=outcome, score=None, person=person)
        with source.beside(outcome.column, pa.array(decisions, mask=decisions < 0), "TINYINT"):
            yield spec, selected / total

    def _batches(self, decider: Decider) -> Iterator[tuple[Dataset, Bools]]:
        """The people whom the model decides about, and which count toward the selection rate."""
        spec = self.roles.spec
        for people in stream_dataset(self.roles, self.features):
            counts = np.ones(len(people), bool)
            for role in self.needed:
                counts &= np.isin(people.row, with_role(people, role, spec).row)
            if decider.layout.reads_score:
                scored = with_role(people, self.needed[-1], spec)
                people, counts = scored, counts[np.isin(people.row, scored.row)]
            else:  # A trained model never sees the incumbent's score, even in its random draws.
                people = replace(people, score=np.full(len(people), np.nan))
            if len(people):
                yield people, counts
