"""Reads a funnel: how far each scanned cell's people got, and why they got no further."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from enum import Enum, auto
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

from fairaudit.errors import InputError
from fairaudit.people.cells.dates import are_dates
from fairaudit.people.cells.spellings import Spellings
from fairaudit.people.fields import Field
from fairaudit.people.roles import RoleMapping, YesNo
from fairaudit.people.scan import Scan, Scanned
from fairaudit.people.table import OutcomeWords, State
from fairaudit.results.funnel import BOTTOM_LINE
from fairaudit.spec.model import OutcomeSpec, StagesSpec
from fairaudit.values import BLANK_MARKERS, name_key, outcome_key
from fairaudit.wording import CHECK, counted, listing, quoted


class Move(Enum):
    """What became of a person at one step of a funnel."""

    PASSED = auto()
    REJECTED = auto()
    WITHDREW = auto()
    PENDING = auto()
    BLANK = auto()
    ABSENT = auto()  # They never got that far, or skipped the step.


# Some who fail a step are let through. Past this share of those who pass the next, it is likelier
# that the columns are out of order or are no funnel.
_MOST_OVERRULED = 0.1
_STATES = {
    Move.PASSED: State.FAVORABLE,
    Move.REJECTED: State.UNFAVORABLE,
    Move.BLANK: State.BLANK,
}


class Journey(NamedTuple):
    """One way through the funnel."""

    moves: tuple[Move, ...]  # At each step.
    furthest: int  # The step at which it ends; the number of steps for those who passed the last.
    left_at_end: bool = False  # They passed every step and then withdrew, as by declining an offer.

    def state_at(self, step: int) -> State:
        return _STATES.get(self.moves[step], State.UNLISTED)

    def state_through(self, step: int) -> State:
        """From the start to the end of a step. Those who left undecided on the way are left out."""
        return State.FAVORABLE if self.furthest > step else self.state_at(self.furthest)


class FunnelReader:
    """Gives each step of the spec's `stages`, and the bottom line, as a yes/no outcome."""

    def __init__(self, roles: RoleMapping) -> None:
        assert roles.spec.stages
        self._roles, self._spec = roles, roles.spec.stages
        self._read_as: dict[tuple[Move, str], set[str]] = defaultdict(set)  # Texts, by column.
        self._dated: set[str] = set()  # Steps whose column holds the day on which one passed.
        self.notes: list[str] = []
        fields, order = roles.fields, self._spec.order
        if order:
            self.names = order[:-1]
            self.titles = [f"{a} to {b}" for a, b in pairwise(order)]
            self._meanings = [self._read_furthest(fields.stages[0])]
        else:
            self.names = self.titles = [field.column.name for field in fields.stages]
            self._meanings = [self._read_passed(field) for field in fields.stages]
        self._endings = [self._read_disposition(field) for field in fields.dispositions]
        self._places = [fields.every.index(f) for f in (*fields.stages, *fields.dispositions)]
        self._journeys: dict[tuple[Any, ...], Journey] = {}
        self.notes += self._notes()

    @property
    def named_step(self) -> str | None:
        """The name of the audits that `stages.step` means, if it is given."""
        if not self._spec.step:
            return None
        whole = BOTTOM_LINE if len(self.names) > 1 else self.names[0]
        names = {name_key(name): name for name in self.names} | {BOTTOM_LINE: whole}
        names |= dict(zip(map(name_key, self.titles), self.names, strict=True))
        if name_key(self._spec.step) not in names:
            raise InputError(
                f"The funnel has no step {quoted(self._spec.step)}. Its steps are "
                f"{listing([*self.titles, BOTTOM_LINE])}."
            )
        return names[name_key(self._spec.step)]

    def decision_sql(self, name: str) -> str:
        """SQL for a row's decision at a step or the bottom line: 1, 0, or NULL for none."""
        fields = self._roles.fields
        outcome = next(step for step in self.outcomes() if step.words.name == name)
        states = {
            "\x1f".join(cell.keys[index] or "" for index in self._places): int(state)
            for cell in self._roles.cells
            if (state := outcome.state(cell)) >= 0
        }
        texts = (f"coalesce({fields.every[p].column.as_text()}, '')" for p in self._places)
        return fields.source.lookup(f"({' || chr(31) || '.join(texts)})", states)

    def journey(self, cell: Scanned) -> Journey:
        keys = tuple(cell.keys[index] for index in self._places)
        if keys not in self._journeys:
            cells = iter(keys)
            moves = [move for meaning in self._meanings for move in meaning[next(cells)]]
            endings = [meaning[next(cells)] for meaning in self._endings]
            self._journeys[keys] = self._settled(moves, endings)
        return self._journeys[keys]

    def outcomes(self) -> list[YesNo]:
        """Each step, and then the bottom line if there are several."""

        def at(step: int, cell: Scanned) -> list[tuple[State, float]]:
            return [(self.journey(cell).state_at(step), 1)]

        def throughout(cell: Scanned) -> list[tuple[State, float]]:
            return [(self.journey(cell).state_through(len(self.names) - 1), 1)]

        columns = [
            OutcomeSpec(self._spec.column or name, missing=self._spec.missing)
            for name in self.names
        ]
        outcomes = [
            YesNo(self._words(step), partial(at, step), column)
            for step, column in enumerate(columns)
        ]
        if len(outcomes) > 1:
            words = OutcomeWords(BOTTOM_LINE, "passing every step", "stopping at any step")
            outcomes.append(YesNo(words, throughout))
        return outcomes

    def _words(self, step: int) -> OutcomeWords:
        name = self.names[step]
        return OutcomeWords(name, f"passing {name}", f"stopping at {name}")

    def _settled(self, moves: list[Move], endings: list[Move | None]) -> Journey:
        passed = [step for step, move in enumerate(moves) if move is Move.PASSED]
        furthest = passed[-1] + 1 if passed else 0
        settled = [
            move if move in (Move.PASSED, Move.REJECTED) else Move.ABSENT
            for move in moves[:furthest]
        ]
        if furthest < len(moves):
            last = moves[furthest]
            if Move.WITHDREW in endings or (last is Move.BLANK and Move.WITHDREW in moves):
                last = Move.WITHDREW
            elif Move.PENDING in endings and last is not Move.WITHDREW:
                last = Move.PENDING
            elif last is Move.BLANK and self._blank_is_refusal(furthest):
                last = Move.REJECTED
            settled += [last, *[Move.ABSENT] * (len(moves) - furthest - 1)]
        left_at_end = furthest == len(moves) and Move.WITHDREW in endings
        return Journey(tuple(settled), furthest, left_at_end)

    def _blank_is_refusal(self, step: int) -> bool:
        return self._spec.missing == "unfavorable" or self.names[step] in self._dated

    def _ending(self, text: str, column: str) -> Move | None:
        """WITHDREW or PENDING, where the spec lists the value as one."""
        endings = {Move.WITHDREW: self._spec.withdrawn or {}, Move.PENDING: self._spec.pending}
        for move, by_column in endings.items():
            if outcome_key(text) in listed_for(column, by_column):
                self._read_as[move, column].add(text)
                return move
        return None

    def _read_disposition(self, field: Field) -> dict[Any, Move | None]:
        spellings, _ = stage_values(self._roles.scan, field)
        for name, listed in (self._spec.withdrawn or {}).items():
            if name_key(name) == name_key(field.column.name):
                spellings.refuse_near_misses(listed)
        moves = {k: self._ending(text, field.column.name) for k, text in spellings.shown.items()}
        return {cell: moves[key] for cell, key in spellings.key_of.items()}

    def _read_furthest(self, field: Field) -> dict[Any, list[Move]]:
        """The moves at every step, for each value of the column of furthest stages."""
        (spellings, filled), order = stage_values(self._roles.scan, field), self._spec.order
        place_of = stage_places(self._spec, spellings)
        ends: dict[str, tuple[int, Move]] = {}
        for key, text in spellings.shown.items():
            if key in place_of:
                is_stage = key in map(spellings.key, order)
                move = None if is_stage else self._ending(text, field.column.name)
                ends[key] = place_of[key], move or Move.REJECTED
            elif key not in filled:
                ends[key] = 0, Move.BLANK
            elif move := self._ending(text, field.column.name):
                ends[key] = 0, move
                if move is Move.WITHDREW:
                    self.notes.append(
                        f"{quoted(text)} names no stage, so those people leave at the first step."
                    )
        if unlisted := [text for key, text in spellings.shown.items() if key not in ends]:
            raise InputError(
                f"{quoted(field.column.name)} holds {listing(unlisted)}, which the stages "
                f"{listing(order)} do not place. Add each to stages.order, give it a stage with "
                f"stages.merge, such as {{{order[0]}: [{unlisted[0]}]}}, or list it under "
                "stages.withdrawn or drop."
            )
        steps = len(order) - 1
        moves = {
            key: [*[Move.PASSED] * index, move, *[Move.ABSENT] * steps][:steps]
            for key, (index, move) in ends.items()
        }
        return {cell: moves[key] for cell, key in spellings.key_of.items()}

    def _read_passed(self, field: Field) -> dict[Any, list[Move]]:
        """The move at one step, for each value of its yes/no column."""
        (spellings, filled), name = stage_values(self._roles.scan, field), field.column.name
        favorable = set(map(outcome_key, self._spec.favorable))
        dates = {key for key, text in filled.items() if are_dates([text])}
        if not dates & favorable and are_dates(list(filled.values())):
            favorable |= dates
            self._dated.add(name)
            self.notes.append(f"A date in {quoted(name)} passes that step, and a blank does not.")
        moves = dict.fromkeys(spellings.shown, Move.BLANK) | dict.fromkeys(favorable, Move.PASSED)
        for key in filled.keys() - favorable:
            moves[key] = self._ending(filled[key], name) or Move.REJECTED
        return {cell: [moves[key]] for cell, key in spellings.key_of.items()}

    def _notes(self) -> Iterator[str]:
        journeys: Counter[Journey] = Counter()
        for cell in self._roles.cells:
            journeys[self.journey(cell)] += round(cell.people)
        for (move, column), texts in self._read_as.items():
            meaning = "withdrawals" if move is Move.WITHDREW else "not yet decided"
            yield f"Read as {meaning} in {quoted(column)}: {listing(sorted(texts))}."
        if all(move is not Move.WITHDREW for move, _ in self._read_as):
            yield "No withdrawal was named or recognised; --withdrawn COLUMN=VALUE names one."
        for step, name in enumerate(self.names):
            beyond = {journey: n for journey, n in journeys.items() if journey.furthest > step + 1}
            overruled, skipped = (
                sum(n for journey, n in beyond.items() if journey.moves[step] is move)
                for move in (Move.REJECTED, Move.ABSENT)
            )
            people = counted(overruled, "person", "people")
            odd = f"{people} did not pass {quoted(name)} and yet passed a later step."
            if overruled > max(_MOST_OVERRULED * sum(beyond.values()), 1):
                raise InputError(
                    f"{odd} List the stages from first to last, and leave the cell empty where a "
                    "step was skipped."
                )
            if overruled:
                yield f"{CHECK}{odd} Each decision counts as it is recorded."
            if skipped:
                yield f"{counted(skipped, 'person', 'people')} skipped {quoted(name)}."


def stage_values(scan: Scan, field: Field) -> tuple[Spellings, dict[str, str]]:
    """A column's values, and by its key each one that does not mean missing."""
    spellings = Spellings(field.column.name, scan.seen(field), outcome_key)
    missing = BLANK_MARKERS | scan.fields.numbers.unknowns(field.column).keys
    return spellings, {key: text for key, text in spellings.shown.items() if key not in missing}


def stage_places(stages: StagesSpec, spellings: Spellings) -> dict[str, int]:
    """The place in the order for the key of each stage, and of each of its other names."""
    places = {spellings.key(stage): index for index, stage in enumerate(stages.order)}
    for stage, others in stages.merge.items():
        places |= dict.fromkeys(map(spellings.key, others), places[spellings.key(stage)])
    return places


def listed_for(column: str, by_column: dict[str, list[str]]) -> set[str]:
    """The outcome keys that a section such as `withdrawn` lists for one column."""
    lists = (texts for name, texts in by_column.items() if name_key(name) == name_key(column))
    return {outcome_key(text) for texts in lists for text in texts}
