"""Reads a funnel: how far each scanned cell's people got, and why they got no further."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

from fairaudit.errors import InputError
from fairaudit.people.cells.dates import are_dates
from fairaudit.people.cells.dispositions import Move, ending, plain_decision
from fairaudit.people.cells.orders import direction_by_words, refuse_backwards
from fairaudit.people.cells.outcome_words import outcome_words
from fairaudit.people.cells.spellings import Spellings
from fairaudit.people.fields import Field
from fairaudit.people.roles import RoleMapping, YesNo
from fairaudit.people.scan import Scanned
from fairaudit.people.table import OutcomeWords, State
from fairaudit.results.funnel import BOTTOM_LINE
from fairaudit.spec.model import OutcomeSpec
from fairaudit.values import MISSING_MARKERS, NO, YES, name_key, name_words, outcome_key
from fairaudit.wording import CHECK, counted, listing, quoted

# Some who fail a step are let through. Past this share of those who pass the next, it is likelier
# that the columns are out of order or are no funnel.
_MOST_OVERRULED = 0.1
_FEWEST_FOR_A_SHAPE = 3  # Stages. At a single step, most people may well pass.
# What may stand beside a stage's name in a value such as "Rejected after interview".
_REJECTED_AT = re.compile(r"(rejected|failed|unsuccessful|not selected)( (at|after|during|in))?")
_STATES = {
    Move.PASSED: State.FAVORABLE,
    Move.REJECTED: State.UNFAVORABLE,
    Move.BLANK: State.BLANK,
}


class Journey(NamedTuple):
    """One way through the funnel."""

    moves: tuple[Move, ...]  # At each step.
    furthest: int  # The step at which it ends; the number of steps for those who passed the last.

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
            if not self._spec.favorable:
                refuse_backwards(fields.stages[0].column.name, order, "the first stage to the last")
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
        names = {name_key(own): own for own in self.names} | {BOTTOM_LINE: whole}
        names |= dict(zip(map(name_key, self.titles), self.names, strict=True))
        if name_key(self._spec.step) not in names:
            raise InputError(
                f"The funnel has no step {quoted(self._spec.step)}. Its steps are "
                f"{listing([*self.titles, BOTTOM_LINE])}."
            )
        return names[name_key(self._spec.step)]

    @property
    def may_be_backwards(self) -> bool:
        """Whether each stage holds more people than the one before, and nothing confirms the order.

        Few funnels end with most people at their last stage, but most would if turned around.
        """
        order = self._spec.order
        if len(order) < _FEWEST_FOR_A_SHAPE or self._spec.favorable or direction_by_words(order):
            return False
        ending_at = [0.0] * len(order)
        for cell in self._roles.cells:
            ending_at[self.journey(cell).furthest] += cell.people
        return all(own < later for own, later in pairwise(ending_at))

    def decision_sql(self, name: str) -> str:
        """SQL for a row's decision at a step or the bottom line: 1, 0, or NULL for none."""
        fields = self._roles.fields
        outcome = next(own for own in self.outcomes() if own.words.name == name)
        states = {
            "\x1f".join(cell.keys[place] or "" for place in self._places): int(state)
            for cell in self._roles.cells
            if (state := outcome.state(cell)) >= 0
        }
        texts = (f"coalesce({fields.every[p].column.as_text()}, '')" for p in self._places)
        return fields.source.lookup(f"({' || chr(31) || '.join(texts)})", states)

    def journey(self, cell: Scanned) -> Journey:
        keys = tuple(cell.keys[place] for place in self._places)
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
            words = OutcomeWords(
                BOTTOM_LINE, "get through every step", "are turned down at some step"
            )
            outcomes.append(YesNo(words, throughout))
        return outcomes

    def _words(self, step: int) -> OutcomeWords:
        name = self.names[step]
        if self._spec.order:
            following = self._spec.order[step + 1]
            return OutcomeWords(name, f"go on from {name} to {following}", f"stop at {name}")
        states = {YES: State.FAVORABLE, NO: State.UNFAVORABLE}
        own = outcome_words(OutcomeSpec(name), states)
        if own.favorable.startswith("have ") or self._spec.favorable:
            return OutcomeWords(name, "pass", "are turned down")
        return own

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
        return Journey(tuple(settled), furthest)

    def _blank_is_refusal(self, step: int) -> bool:
        return self._spec.missing == "unfavorable" or self.names[step] in self._dated

    def _spellings(self, field: Field) -> tuple[Spellings, set[str]]:
        """A column's values, and the keys among them that mean missing."""
        unknowns = self._roles.fields.numbers.unknowns(field.column)
        spellings = Spellings(field.column.name, self._roles.seen(field), outcome_key)
        return spellings, {*MISSING_MARKERS, *unknowns.keys}

    def _ending(self, text: str, column: str) -> Move | None:
        """Where the spec lists the withdrawals, nothing else is one."""
        move = ending(text, column)
        if self._spec.withdrawn is not None:
            listed = {name_key(name): own for name, own in self._spec.withdrawn.items()}
            if outcome_key(text) in map(outcome_key, listed.get(name_key(column), [])):
                move = Move.WITHDREW
            elif move is Move.WITHDREW:
                move = None
        if move:
            self._read_as[move, column].add(text)
        return move

    def _read_disposition(self, field: Field) -> dict[Any, Move | None]:
        spellings, _ = self._spellings(field)
        for name, listed in (self._spec.withdrawn or {}).items():
            if name_key(name) == name_key(field.column.name):
                spellings.refuse_near_misses(listed)
        moves = {k: self._ending(text, field.column.name) for k, text in spellings.shown.items()}
        return {cell: moves[key] for cell, key in spellings.key_of.items()}

    def _read_furthest(self, field: Field) -> dict[Any, list[Move]]:
        """The moves at every step, for each value of the column of furthest stages."""
        (spellings, missing), order = self._spellings(field), self._spec.order
        place_of = {spellings.key(stage): place for place, stage in enumerate(order)}
        for stage, others in self._spec.merge.items():
            place_of |= dict.fromkeys(map(spellings.key, others), place_of[spellings.key(stage)])
        ends: dict[str, tuple[int, Move]] = {}
        for key, text in spellings.shown.items():
            if key in place_of:
                is_stage = key in map(spellings.key, order)
                move = None if is_stage else self._ending(text, field.column.name)
                ends[key] = place_of[key], move or Move.REJECTED
            elif key in missing:
                ends[key] = 0, Move.BLANK
            elif end := self._described(text, field.column.name, place_of):
                ends[key] = end
        if unlisted := [text for key, text in spellings.shown.items() if key not in ends]:
            raise InputError(
                f"{quoted(field.column.name)} holds {listing(unlisted)}, which the stages "
                f"{listing(order)} do not place. Add each to stages.order, give it a stage with "
                f"stages.merge, such as {{{order[0]}: [{unlisted[0]}]}}, or list it under "
                "stages.withdrawn or drop."
            )
        steps = len(order) - 1
        moves = {
            key: [*[Move.PASSED] * place, move, *[Move.ABSENT] * steps][:steps]
            for key, (place, move) in ends.items()
        }
        return {cell: moves[key] for cell, key in spellings.key_of.items()}

    def _described(
        self, text: str, column: str, place_of: dict[str, int]
    ) -> tuple[int, Move] | None:
        """The stage and ending in a value such as "Withdrew after interview"."""
        words = f" {' '.join(name_words(text))} "
        phrases = {f" {' '.join(name_words(key))} ": place for key, place in place_of.items()}
        named = max((phrase for phrase in phrases if phrase in words), key=len, default="")
        place = phrases.get(named, 0)
        if move := self._ending(text, column):
            is_awaited = move is Move.PENDING and words.startswith(" pending")
            is_before = is_awaited or re.search(r" (before|pre|prior to) ", words)
            if not named and move is Move.WITHDREW:
                self.notes.append(
                    f"{quoted(text)} names no stage, so those people leave at the first step."
                )
            return max(place - 1, 0) if is_before else place, move
        rest = " ".join(words.replace(named, " ").replace(" stage ", " ").split())
        is_last = place == len(self._spec.order) - 1  # Nobody is turned down after the last.
        if named and not is_last and _REJECTED_AT.fullmatch(rest):
            return place, Move.REJECTED
        return None

    def _read_passed(self, field: Field) -> dict[Any, list[Move]]:
        """The move at one step, for each value of its yes/no column."""
        (spellings, missing), name = self._spellings(field), field.column.name
        favorable = set(map(outcome_key, self._spec.favorable)) & set(spellings.shown)
        is_listed = bool(favorable)
        filled = {key: text for key, text in spellings.shown.items() if key not in missing}
        if not favorable and are_dates(name, list(filled.values())):
            favorable = {key for key, text in filled.items() if are_dates(name, [text])}
            self._dated.add(name)
            self.notes.append(f"A date in {quoted(name)} passes that step, and a blank does not.")
        moves: dict[str, Move | None] = {}
        for key, text in spellings.shown.items():
            if key in favorable:
                moves[key] = Move.PASSED
            elif key in missing:
                moves[key] = Move.BLANK
            else:
                decision = Move.REJECTED if is_listed else plain_decision(text, name)
                moves[key] = self._ending(text, name) or decision
        if not all(moves.values()):
            raise InputError(
                f"Which values of {quoted(name)} pass the step? It holds {spellings.present()}. "
                "List them under stages.favorable, or with --favorable. If it holds the furthest "
                f"stage reached, give their order: --stages '{name}=FIRST,SECOND,LAST'."
            )
        return {cell: list(filter(None, [moves[key]])) for cell, key in spellings.key_of.items()}

    def _notes(self) -> Iterator[str]:
        journeys: Counter[Journey] = Counter()
        for cell in self._roles.cells:
            journeys[self.journey(cell)] += round(cell.people)
        for (move, column), texts in self._read_as.items():
            meaning = "withdrawals" if move is Move.WITHDREW else "not yet decided"
            yield f"Read as {meaning} in {quoted(column)}: {listing(sorted(texts))}."
        for step, name in enumerate(self.names):
            beyond = {own: n for own, n in journeys.items() if own.furthest > step + 1}
            overruled, skipped = (
                sum(n for own, n in beyond.items() if own.moves[step] is move)
                for move in (Move.REJECTED, Move.ABSENT)
            )
            people = counted(overruled, "person", "people")
            if overruled > max(_MOST_OVERRULED * sum(beyond.values()), 1):
                raise InputError(
                    f"{people} did not pass {quoted(name)} and yet passed a later step. List the "
                    "stages from first to last, and leave the cell empty where a step was skipped."
                )
            if overruled:
                yield (
                    f"{CHECK}{people} did not pass {quoted(name)} and yet passed a later step. "
                    "Each decision counts as it is recorded."
                )
            if skipped:
                yield f"{counted(skipped, 'person', 'people')} skipped {quoted(name)}."
