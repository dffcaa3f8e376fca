"""How a model sees people."""

import numpy as np
from msgspec import Struct, field

from fairaudit.models.arrays import Floats, Ints
from fairaudit.models.cells import Cells
from fairaudit.models.dataset import Dataset
from fairaudit.models.draws import fingerprints, uniform
from fairaudit.models.encoding import Coding, FeatureMatrix, encode
from fairaudit.models.threads import once


class Layout(Struct, frozen=True):
    codings: list[Coding]
    cells: Cells
    group_counts: list[int]  # Of each attribute; empty for a blind model.
    draw_columns: list[str] = field(name="lot_columns")  # Their values seed a person's draw.
    seed: int
    reads_score: bool = False  # Of an existing model.

    @property
    def aware(self) -> bool:
        return bool(self.group_counts)


class Sample:
    """Some people under a layout."""

    def __init__(self, people: Dataset, layout: Layout) -> None:
        self.people = people
        self.layout = layout

    @once
    def blind_design(self) -> FeatureMatrix:
        return encode(self.layout.codings, self.people)

    @once
    def design(self) -> FeatureMatrix:
        design = self.blind_design
        for place, count in enumerate(self.layout.group_counts):
            groups = self.people.groups[:, place]
            design = design.with_category(np.where(groups < 0, count, groups), count + 1)
        return design

    @once
    def cell(self) -> Ints:
        return self.layout.cells.of(self.people.groups)

    def random_draws(self, purpose: int = 0) -> Floats:
        return uniform(self._fingerprints, self.layout.seed + (purpose << 32))

    @once
    def _fingerprints(self) -> Ints:
        return fingerprints(self.people, self.layout.draw_columns)
