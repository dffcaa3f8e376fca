"""Gives the scanned keys their meaning under a spec, and builds the count table."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, Literal

from fairaudit.data.clusters import PersonClusters, Slicing
from fairaudit.data.codebook import Codebook
from fairaudit.data.direction import refuse_unclear_direction
from fairaudit.data.fields import Field, Fields
from fairaudit.data.filters import conditions_as_values
from fairaudit.data.groups import group_cautions, read_groups, unknown_notes
from fairaudit.data.numbers import BLANK, NotANumberError
from fairaudit.data.outcome_words import outcome_words, score_words
from fairaudit.data.outcomes import read_outcome
from fairaudit.data.persons import find_person, person_note
from fairaudit.data.scan import Scanned, scan
from fairaudit.data.scores import ScoreDecisions
from fairaudit.data.slices import natural_order, refuse_too_many_slices, slice_names
from fairaudit.data.table import OUTSIDE, Attribute, CountTable, Key, OutcomeWords, State
from fairaudit.errors import InputError
from fairaudit.io.source import Source
from fairaudit.results.audit import Outcome, Rows
from fairaudit.spec.model import Spec
from fairaudit.stats.calibration import ScoreTally
from fairaudit.stats.counts import NOBODY, Tally
from fairaudit.wording import counted, quoted

Role = Literal["label", "prediction", "score"]


class RoleMapping:
    """What each key of each field means. All of it is worked out on the small table."""

    def __init__(self, source: Source, spec: Spec, grouped: bool = True) -> None:
        spec, fields, (self._cells, self._other_rows) = _scanned(source, spec, grouped)
        self.spec, self.fields = spec, fields
        if not self._cells:
            after = " once keep and drop are applied" if spec.keep or spec.drop else ""
            raise InputError(f"{source.name} has no rows of people to audit{after}.")
        self.people = round(sum(cell.people for cell in self._cells))
        self.notes = [*source.notes, *fields.notes]

        self.attributes: list[Attribute] = []
        self.group_codebooks: list[Codebook] = []
        self._group_of: list[dict[Any, int]] = []
        for field, (name, protected) in zip(fields.protected, spec.protected.items(), strict=False):
            seen = self._seen(field)
            unknowns = fields.numbers.unknowns(field.column)
            attribute, codebook = read_groups(name, protected, seen, unknowns)
            self.attributes.append(attribute)
            self.notes += [*unknown_notes(codebook, seen), *group_cautions(attribute, unknowns)]
            self.group_codebooks.append(codebook)
            self._group_of.append({key: codebook.code(key) for key in seen})

        self.outcome_codebooks: dict[Outcome, Codebook] = {}
        self.state_of: dict[Outcome, dict[Any, State]] = {}
        self._places: dict[Outcome, int] = {}
        self._words: dict[Outcome, OutcomeWords] = {}
        role: Outcome
        for role in ("prediction", "label"):
            if outcome := getattr(spec, role):
                field = getattr(fields, role)
                seen = self._seen(field)
                unknowns = fields.numbers.unknowns(field.column)
                codebook, notes = read_outcome(role, outcome, seen, unknowns)
                self.notes += notes
                self.outcome_codebooks[role] = codebook
                self.state_of[role] = {key: State(codebook.code(key)) for key in seen}
                self._places[role] = fields.every.index(field)
                self._words[role] = outcome_words(outcome, self.state_of[role])

        self.decisions = None
        self._score_place = fields.every.index(fields.score) if fields.score else None
        if spec.score and fields.score and spec.score.decides and not spec.prediction:
            place = fields.every.index(fields.score)
            coded = [(cell.keys[place], cell) for cell in self._cells]
            cuts = fields.score.cuts or []
            self.decisions = ScoreDecisions(spec.score, cuts, coded, bool(spec.weight))
            self.notes.insert(0, self.decisions.note)
            self.check_direction()
            self._words["prediction"] = score_words(spec.score)
        elif spec.score:
            self.notes.append(f"Score {quoted(spec.score.column)} is used for calibration only.")

        rows = sum(cell.rows for cell in self._cells)
        samples = [cell.id_samples for cell in self._cells if cell.id_samples]
        self.person = find_person(fields, spec, rows, samples)
        if self.person:
            self.notes.append(person_note(self.person))

    def count_table(self) -> CountTable:
        """People by group and outcome: overall, by stratum and period, and by score."""
        outcomes: list[Outcome] = ["prediction"] if self.spec.has_decision else []
        if self.spec.label:
            outcomes.append("label")
        table = CountTable(self.attributes, outcomes, {}, self.rows(outcomes[0]), list(self.notes))
        table.words.update(self._words)
        slicings = (
            [(self._slice_names(self.fields.strata), table.strata)] if self.spec.strata else []
        )
        if self.fields.by:
            slicings.append((self._slice_names([self.fields.by]), table.periods))
        for names, slices in slicings:
            slices.update({name: {} for name in sorted(set(names), key=natural_order)})
        people = 0
        for place, cell in enumerate(self._cells):
            tally = Tally(cell.people, cell.weight, cell.weight_squared)
            for key, share in self._keys(cell):
                part = tally.scaled(share)
                for cells in (table.cells, *(slices[names[place]] for names, slices in slicings)):
                    cells[key] = cells.get(key, NOBODY) + part
            if not _left_out(key.groups, getattr(key, outcomes[0]), outcomes[0]):
                people += round(cell.people)
            if cell.bucket is not None and self._has_score(cell):
                favorable = tally if key.label == State.FAVORABLE else NOBODY
                sums = cell.weighted_score, cell.weighted_square
                scored = ScoreTally(tally, favorable, *sums, cell.lowest_score, cell.highest_score)
                where = (key.groups, cell.bucket)
                targets = (
                    [table.scores, table.labelled_scores] if key.label >= 0 else [table.scores]
                )
                for scores in targets:
                    scores[where] = scores[where] + scored if where in scores else scored
        table.notes.extend(self._weight_notes(people))
        if not self.person:
            return table
        threshold = self.decisions.cutoff.threshold if self.decisions else None
        clusters = PersonClusters(self.fields, self.person, self._cells, threshold)
        periods = self._slicing([self.fields.by] if self.fields.by else [])
        return clusters.added_to(table, self._keys, self._slicing(self.fields.strata), periods)

    def check_direction(self) -> None:
        """Ask which way the score points, unless its name, decisions or labels show it."""
        if self.spec.score and self.spec.score.higher_is is None:
            role: Outcome = "prediction" if self.spec.prediction else "label"
            scored = filter(self._has_score, self._cells)
            refuse_unclear_direction(
                self.spec.score, [(self._state(role, cell), cell) for cell in scored]
            )

    def _slicing(self, fields: list[Field]) -> Slicing:
        return [(field, slice_names(field, self._seen(field), self.spec)) for field in fields]

    def _slice_names(self, fields: list[Field]) -> list[str]:
        """Of each scanned cell's stratum or period."""
        columns = []
        for field, name_of in self._slicing(fields):
            place = self.fields.every.index(field)
            columns.append([name_of[cell.keys[place]] for cell in self._cells])
        names = [" & ".join(parts) for parts in zip(*columns, strict=True)]
        refuse_too_many_slices(fields, len(set(names)))
        return names

    def rows(self, needed: Role) -> Rows:
        """How many rows have the column that a job needs, and why the others are left out."""
        left_out, used = Counter(self._other_rows), 0
        for cell in self._cells:
            key = self._keys(cell)[0][0]
            if needed != "score":
                state = getattr(key, needed)
            elif self._has_score(cell) or (self.spec.score and self.spec.score.blank_is_refusal):
                state = State.UNFAVORABLE
            else:
                state = State.BLANK
            if reason := _left_out(key.groups, state, needed):
                left_out[reason] += cell.rows
            else:
                used += cell.rows
        return Rows(used + left_out.total(), used, dict(sorted(left_out.items())))

    def _seen(self, field: Field) -> Counter[Any]:
        """How many people have each key of the field."""
        place = self.fields.every.index(field)
        seen: Counter[Any] = Counter()
        for cell in self._cells:
            seen[cell.keys[place]] += round(cell.people)
        return seen

    def _keys(self, cell: Scanned) -> list[tuple[Key, float]]:
        """Where a cell's people are counted. Those tied at a cutoff are split between two keys."""
        groups = tuple(map(dict.__getitem__, self._group_of, cell.keys))
        label = self._state("label", cell)
        if self.decisions and self._score_place is not None:
            shares = self.decisions.shares(cell.keys[self._score_place], cell.exact_score)
            return [(Key(groups, label, state), share) for state, share in shares]
        return [(Key(groups, label, self._state("prediction", cell)), 1)]

    def _state(self, role: Outcome, cell: Scanned) -> State:
        if role not in self._places:
            return State.BLANK
        return self.state_of[role][cell.keys[self._places[role]]]

    def _has_score(self, cell: Scanned) -> bool:
        return self._score_place is not None and cell.keys[self._score_place] != BLANK

    def _weight_notes(self, people: int) -> Iterator[str]:
        if self.spec.count:
            whole = counted(people, "person", "people")
            yield f"By the counts in {quoted(self.spec.count)}, the rows used stand for {whole}."
        if self.spec.weight:
            yield (
                f"Rates are weighted by {quoted(self.spec.weight)}; intervals and tests use "
                "effective sample sizes."
            )


def _scanned(
    source: Source, spec: Spec, grouped: bool
) -> tuple[Spec, Fields, tuple[list[Scanned], dict[str, int]]]:
    """Scan the source. Where "<25" proves to be a band's name and no condition, scan again."""
    try:
        fields = Fields(source, spec, grouped)
        return spec, fields, scan(fields, spec)
    except NotANumberError as error:
        by_value = conditions_as_values(source, error.column, spec)
        if by_value == spec:
            raise
        return _scanned(source, by_value, grouped)


def _left_out(groups: tuple[int, ...], state: State, role: Role) -> str | None:
    if set(groups) == {OUTSIDE}:
        return "outside the listed groups"
    return {State.BLANK: f"missing {role}", State.UNLISTED: f"unlisted {role}"}.get(state)
