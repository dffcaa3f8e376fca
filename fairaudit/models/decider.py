"""Everything that takes people to decisions."""

from msgspec import Struct

from fairaudit.models.arrays import Floats
from fairaudit.models.estimates import Predicted
from fairaudit.models.layout import Layout, Sample
from fairaudit.models.policies import Cutoff, Decisions, Policy, decide
from fairaudit.models.repairs import RandomRemap, Repair, without_groups
from fairaudit.models.scorers import Scorer


class Decider(Struct, frozen=True):
    layout: Layout
    repair: Repair | None
    scorer: Scorer
    cell_scorers: list[Scorer | None]
    cell_scorers_by_label: list[Scorer | None]
    policy: Policy
    cutoff: Cutoff

    @property
    def is_randomized(self) -> bool:
        by_cutoff = self.cutoff.is_randomized
        return by_cutoff or self.policy.is_randomized or isinstance(self.repair, RandomRemap)

    def scores(self, sample: Sample) -> Floats:
        if self.repair:
            sample = Sample(without_groups(self.repair.repaired(sample)), self.layout)
        return self.policy.scores(Predicted(sample, self))

    def decide(self, sample: Sample) -> Decisions:
        return decide(self.policy, self.cutoff, self.scores(sample), sample)
