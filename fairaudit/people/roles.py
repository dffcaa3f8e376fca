"""Gives the scanned keys their meaning under a spec, and builds the count table."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from msgspec import structs

from fairaudit.estimate.calibration import ScoreTally
from fairaudit.estimate.catalog import ROC_AUC
from fairaudit.estimate.sums import NOBODY, Sums, Tally
from fairaudit.people.cells.codebook import Codebook
from fairaudit.people.cells.groups import read_groups, unknown_notes
from fairaudit.people.cells.numbers import BLANK
from fairaudit.people.cells.outcome_words import outcome_words, score_words
from fairaudit.people.cells.outcomes import read_outcome
from fairaudit.people.fields import Field, Fields
from fairaudit.people.probabilities import estimated_groups
from fairaudit.people.scan import Scan, Scanned
from fairaudit.people.scores import ScoreDecisions
from fairaudit.people.slices import natural_order, refuse_too_many_slices, slice_names
from fairaudit.people.table import (
    OUTSIDE,
    PERIOD,
    STRATUM,
    Attribute,
    Cells,
    CountTable,
    Key,
    OutcomeWords,
    State,
)
from fairaudit.results.audit import Outcome, Rows
from fairaudit.spec.model import OutcomeSpec, ScoreSpec, Spec
from fairaudit.wording import counted, quoted

if TYPE_CHECKING:
    from fairaudit.people.answers import Answers
    from fairaudit.people.controls import Control

# Takes a numeric control, the relation that holds it, and its lowest and highest value.
ControlCheck = Callable[[Fields, "Control", str, float, float], None]
Role = Outcome | Literal["score"]


class YesNo(NamedTuple):
    """One way to read a scanned cell as favorable or not: a column, cutoff, cut or stage."""

    words: OutcomeWords
    shares: Callable[[Scanned], list[tuple[State, float]]]  # Only ties at a cutoff have two.
    spec: OutcomeSpec | ScoreSpec | None = None

    def state(self, cell: Scanned) -> State:
        return self.shares(cell)[0][0]


class JointCell(NamedTuple):
    """People who agree on every one of several decisions."""

    groups: tuple[int, ...]
    label: State
    decisions: tuple[State, ...]
    tally: Tally


class RoleMapping:
    """What each key of each field means. All of it is worked out on the small table."""

    def __init__(self, scan: Scan, spec: Spec, check_control: ControlCheck) -> None:
        """`spec` is the scan's, with all that was left to guess filled in."""
        self.scan, self.spec, self.check_control = scan, spec, check_control
        self.cells, self.fields = scan.cells, scan.fields
        fields = scan.fields
        self.people = round(sum(cell.people for cell in self.cells))
        self.notes = [*fields.source.notes, *fields.notes]

        self.attributes, self.group_codebooks = read_attributes(scan, spec)
        self.group_of: list[dict[Any, int]] = []
        for field, codebook in zip(fields.protected, self.group_codebooks, strict=True):
            self.notes += field.probabilities.notes() if field.probabilities else []
            self.notes += unknown_notes(codebook, scan.seen(field))
            self.group_of.append({key: codebook.code(key) for key in scan.seen(field)})

        self._readings: list[tuple[OutcomeSpec, dict[Any, State]]] = []
        self.outcome_codebooks: dict[Outcome, Codebook] = {}
        self.state_of: dict[Outcome, dict[Any, State]] = {}
        self._score_place = fields.every.index(fields.score) if fields.score else None
        self.decisions: ScoreDecisions | None = None  # Of the first cutoff, if a score decides.
        self.predictions: list[YesNo] = []
        if spec.prediction and fields.prediction:
            columns = zip(spec.prediction.each, [fields.prediction, *fields.beside], strict=True)
            self.predictions = [self.read_yes_no("prediction", *column) for column in columns]
        self.label: YesNo | None = None
        if spec.label and fields.label:
            self.label = self.read_yes_no("label", spec.label, fields.label)
        if spec.score and spec.score.decides and not spec.prediction:
            cutoffs = [
                structs.replace(spec.score, threshold=t, beside=[]) for t in spec.score.thresholds
            ]
            self.predictions = [self._read_cutoff(cutoff) for cutoff in cutoffs or [spec.score]]
        elif spec.score and ROC_AUC not in spec.scores:
            self.notes.append(f"Score {quoted(spec.score.column)} is used for calibration only.")

        self.person = fields.source.column(spec.person_column) if spec.person_column else None
        if fields.pair:
            named = f"each {quoted(self.person.name)}" if self.person else "each row"
            self.notes.append(f"Each {quoted(fields.pair.name)} is one case, and {named} one name.")
        elif self.person:
            self.notes.append(
                f"Rows with the same {quoted(self.person.name)} are taken as one person in "
                "intervals and tests. If every row is another person, pass --person none."
            )

    def read_yes_no(self, role: Outcome, spec: OutcomeSpec, field: Field) -> YesNo:
        """A column's values as favorable or not. The first of each role is the one to train on."""
        seen, index = self.scan.seen(field), self.fields.every.index(field)
        codebook, notes = read_outcome(role, spec, seen, self.fields.numbers.unknowns(field.column))
        states = {key: State(codebook.code(key)) for key in seen}
        self.notes += notes
        self._readings.append((spec, states))
        self.outcome_codebooks.setdefault(role, codebook)
        self.state_of.setdefault(role, states)
        return YesNo(
            outcome_words(spec, states), lambda cell: [(states[cell.keys[index]], 1)], spec
        )

    def _read_cutoff(self, spec: ScoreSpec) -> YesNo:
        index, score = self._score_place, self.fields.score
        assert score
        assert index is not None
        coded = [(cell.keys[index], cell) for cell in self.cells]
        decisions = ScoreDecisions(spec, score.cuts or [], coded, bool(self.spec.weight))
        self.decisions = self.decisions or decisions
        self.notes.append(decisions.note)
        return YesNo(
            score_words(spec),
            lambda cell: decisions.shares(cell.keys[index], cell.exact_score),
            spec,
        )

    def joint_cells(self) -> list[JointCell]:
        """People by all their decisions at once, for paired tests."""
        return [
            JointCell(
                self.groups_of(cell),
                self.label.state(cell) if self.label else State.BLANK,
                tuple(decision.state(cell) for decision in self.predictions),
                Tally(cell.people, cell.weight, cell.weight_squared),
            )
            for cell in self.cells
        ]

    def count_table(
        self, prediction: YesNo | None = None, label: YesNo | None = None, by_person: bool = True
    ) -> CountTable:
        """People by group and outcome: overall, by stratum and period, and by score.

        The outcomes default to the spec's first decision and its label.
        """
        prediction, label = prediction or next(iter(self.predictions), None), label or self.label
        named: dict[Outcome, YesNo | None] = {"prediction": prediction, "label": label}
        read = {role: reading for role, reading in named.items() if reading}
        outcomes = list(read)
        keys_of = partial(self._keys, prediction=prediction, label=label)
        rows = self.rows(outcomes[0], read[outcomes[0]])
        table = CountTable(self.attributes, outcomes, Sums(), rows, list(self.notes))
        table.words.update({role: reading.words for role, reading in read.items()})
        table.readings.extend(self._readings)
        table.columns.update({role: reading.spec for role, reading in read.items() if reading.spec})
        for kind, slicer in self.slicers.items():
            table.slices[kind] = {name: Sums() for name in slicer.names}
        people = 0
        for alike, size in zip(self.scan.alike, self.scan.people_alike, strict=True):
            first, tallies = alike[0], [cell.tally for cell in alike]
            for key, share in keys_of(first):
                parts = tallies if share == 1 else [tally.scaled(share) for tally in tallies]
                table.cells[key] = sum(parts, table.cells.get(key, NOBODY))
                for kind, slicer in self.slicers.items():
                    slicer.add(table.slices[kind], key, alike, parts)
            if not _left_out(key.groups, getattr(key, outcomes[0]), outcomes[0]):
                people += size
            if self._has_score(first):
                _add_scores(table, key, alike)
        table.notes.extend(self._weight_notes(people))
        return self.answers.with_persons(table, keys_of) if self.person and by_person else table

    @cached_property
    def slicers(self) -> dict[str, "Slicer"]:
        """For the strata and the periods, where the spec has them."""
        kinds = {STRATUM: self.fields.strata, PERIOD: [self.fields.by] if self.fields.by else []}
        return {kind: Slicer(self, fields) for kind, fields in kinds.items() if fields}

    @cached_property
    def answers(self) -> "Answers":
        """The rows themselves, which a plain audit never reads."""
        from fairaudit.people.answers import Answers

        return Answers(self)

    def scored_outcomes(self) -> list[tuple[State, Scanned]]:
        """Each cell that has a score, with its recorded decision or else its label."""
        known = self.predictions[0] if self.spec.prediction else self.label
        scored = filter(self._has_score, self.cells)
        return [(known.state(cell) if known else State.BLANK, cell) for cell in scored]

    def rows(self, needed: Role, outcome: YesNo | None = None, with_label: bool = False) -> Rows:
        """How many rows have the column that a job needs, and why the others are left out."""
        if not outcome and needed != "score":
            outcome = self.label if needed == "label" else self.predictions[0]
        left_out, used = Counter(self.scan.other_rows), 0
        scores = self.spec.score or self.spec.ranking
        for alike in self.scan.alike:
            cell, rows = alike[0], sum(each.rows for each in alike)
            if outcome:
                state = outcome.state(cell)
            elif self._has_score(cell) or (scores and scores.missing == "unfavorable"):
                state = State.UNFAVORABLE
            else:
                state = State.BLANK
            if reason := _left_out(self.groups_of(cell), state, needed):
                left_out[reason] += rows
            elif with_label and self.label and self.label.state(cell) < 0:
                left_out["missing label"] += rows
            else:
                used += rows
        return Rows(used + left_out.total(), used, dict(sorted(left_out.items())))

    def _keys(
        self, cell: Scanned, prediction: YesNo | None, label: YesNo | None
    ) -> list[tuple[Key, float]]:
        """Where a cell's people are counted. Those tied at a cutoff are split between two keys."""
        groups, truth = self.groups_of(cell), label.state(cell) if label else State.BLANK
        shares = prediction.shares(cell) if prediction else [(State.BLANK, 1.0)]
        return [(Key(groups, truth, state), share) for state, share in shares]

    def groups_of(self, cell: Scanned) -> tuple[int, ...]:
        """The cell's group in each attribute."""
        return tuple(map(dict.__getitem__, self.group_of, cell.keys))

    def _has_score(self, cell: Scanned) -> bool:
        return self._score_place is not None and cell.keys[self._score_place] != BLANK

    def _weight_notes(self, people: int) -> Iterator[str]:
        if self.spec.count:
            whole = counted(people, "person", "people")
            yield f"By the counts in {quoted(self.spec.count)}, the rows used stand for {whole}."
        if self.spec.weight:
            yield (
                f"Figures are weighted by {quoted(self.spec.weight)}; intervals and tests use "
                "effective sample sizes."
            )


class Slicer:
    """Names the stratum or period of scanned cells."""

    def __init__(self, roles: RoleMapping, fields: list[Field]) -> None:
        """The fields' keys stand side by side in a cell."""
        first = roles.fields.every.index(fields[0], roles.fields.first_slice)
        self.fields, self._keys = fields, slice(first, first + len(fields))
        name_of = [slice_names(field, roles.scan.seen(field), roles.spec) for field in fields]
        self._name_of = {
            keys: " & ".join(map(dict.__getitem__, name_of, keys))
            for keys in {cell.keys[self._keys] for cell in roles.cells}
        }
        names = set(self._name_of.values())
        refuse_too_many_slices(fields, len(names))
        self.names = sorted(sorted(names), key=natural_order)

    @property
    def codes(self) -> dict[tuple[Any, ...], int]:
        """The position in `names` for each combination of the fields' keys."""
        positions = {name: position for position, name in enumerate(self.names)}
        return {keys: positions[name] for keys, name in self._name_of.items()}

    def add(
        self, slices: dict[str, Cells], key: Key, cells: list[Scanned], tallies: list[Tally]
    ) -> None:
        """Count each cell's tally under `key` in the cell's own slice."""
        for cell, tally in zip(cells, tallies, strict=True):
            slices[self._name_of[cell.keys[self._keys]]].add(key, tally)


def _add_scores(table: CountTable, key: Key, cells: list[Scanned]) -> None:
    """Count cells of one group and label by their score's bucket."""
    for cell in cells:
        if cell.bucket is None:
            continue
        favorable = cell.tally if key.label == State.FAVORABLE else NOBODY
        sums = cell.weighted_score, cell.weighted_square
        scored = ScoreTally(cell.tally, favorable, *sums, cell.lowest_score, cell.highest_score)
        where = key.groups, cell.bucket
        for scores in [table.scores, table.labelled_scores] if key.label >= 0 else [table.scores]:
            scores[where] = scores[where] + scored if where in scores else scored


def read_attributes(scan: Scan, spec: Spec) -> tuple[list[Attribute], list[Codebook]]:
    """The groups of each protected attribute, and which group each key is in."""
    attributes: list[Attribute] = []
    codebooks = []
    for field, (name, stated) in zip(scan.fields.protected, spec.protected.items(), strict=False):
        if field.probabilities:
            attribute, codebook = estimated_groups(field.probabilities, stated, attributes)
        else:
            unknowns = spec.unknowns_of(name)
            attribute, codebook = read_groups(name, stated, scan.seen(field), unknowns)
        attributes.append(attribute)
        codebooks.append(codebook)
    return attributes, codebooks


def _left_out(groups: tuple[int, ...], state: State, role: Role) -> str | None:
    if OUTSIDE in groups and set(groups) == {OUTSIDE}:
        return "outside the listed groups"
    if state >= 0:
        return None
    return f"missing {role}" if state is State.BLANK else f"unlisted {role}"
