"""The file of answers, and the spec that audits it."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from fairaudit.errors import InputError
from fairaudit.io.opening import open_source
from fairaudit.io.outputs import Output
from fairaudit.io.source import ReadOptions
from fairaudit.io.writing import table_output
from fairaudit.people.cells.numbers import is_plain_number
from fairaudit.people.cells.replies import choices_of, clauses_of, number_of
from fairaudit.probes.design import Probe
from fairaudit.probes.names import texts_of
from fairaudit.spec.conditions import as_condition
from fairaudit.spec.flags import Flags
from fairaudit.values import PROBE_KEYS, PROBE_MARKS, PROBE_TEXT, name_key
from fairaudit.wording import quoted

CASE, NAME, ANSWER, REPLY, PROBE, TEXT = *PROBE_KEYS, *PROBE_MARKS, PROBE_TEXT
_LONGEST_CHOICE = 3  # Words.
_LONGEST_CELL = 32_000  # Of a spreadsheet. The journal has each reply whole.


def answers_output(out: Path, has_model: bool) -> Output:
    """It may replace probes that have no answers yet, or answers that a journal still has."""

    def is_earlier(path: Path) -> bool:
        try:
            with open_source(path, ReadOptions((*PROBE_KEYS, ANSWER))) as source:
                if source.names[:2] != [CASE, NAME] or source.names[-1] not in (REPLY, TEXT):
                    return False
                is_unanswered = not any(answer for [answer] in texts_of(source, [ANSWER]))
                return has_model if source.names[-1] == REPLY else is_unanswered
        except InputError:
            return False

    kind = "the answers of an earlier probe" if has_model else "a file of unanswered probes"
    return table_output(out, kind, ())._replace(is_earlier=is_earlier)


def refuse_taken(columns: Sequence[str]) -> None:
    """The columns of groups and strata stand beside the file's own."""
    keys = [CASE, NAME, ANSWER, REPLY, PROBE, TEXT, *map(name_key, columns)]
    for name in (name for name in columns if keys.count(name_key(name)) > 1):
        raise InputError(f"The file of answers would have two columns {quoted(name)}. Rename one.")


def table_of(
    probes: Sequence[Probe], attributes: Sequence[str], strata: Sequence[str], **more: Sequence[Any]
) -> pa.Table:
    """A row for each probe. `more` has its answer, and the columns that end the file."""
    columns: dict[str, Any] = {
        CASE: [probe.case.number for probe in probes],
        NAME: [probe.name.fields["name"] for probe in probes],
    }
    columns |= {name: [p.name.groups[n] for p in probes] for n, name in enumerate(attributes)}
    answers = more.pop(ANSWER)
    columns[ANSWER] = (
        answers if any(a is not None for a in answers) else pa.nulls(len(probes), "str")
    )
    columns |= {name: [p.case.strata[n] for p in probes] for n, name in enumerate(strata)}
    if REPLY in more:
        more[REPLY] = [reply[:_LONGEST_CELL] for reply in more[REPLY]]
    return pa.table(columns | more)


def read_replies(replies: Sequence[str], flags: Flags) -> tuple[list[Any], dict[str, Any]]:
    """Each one's answer, and the spec's outcome: a number, unless they are choices."""
    sides = {"favorable": flags.favorable or [], "unfavorable": flags.unfavorable or []}
    conditions = {side: each[0] for side, each in sides.items() if each and as_condition(each[0])}
    counts = Counter(replies)
    if conditions or not any(sides.values()):
        number_in = {reply: number_of(reply) for reply in counts}
        numbers = [number_in[reply] for reply in replies]
        if conditions:
            return numbers, {"prediction": {"column": ANSWER, **conditions}}
        worded = choices_of((reply for reply in counts if re.search("[a-zA-Z]", reply)), ["yes"])
        decided = sum(counts[reply] for reply, choice in worded.items() if choice)
        if not decided or decided < sum(number is not None for number in numbers):
            return numbers, {"amount": {"column": ANSWER, "higher_is": flags.higher_is}}
        sides["favorable"] = ["yes"]
    if not all(sides.values()):
        named = sides["favorable"] or sides["unfavorable"]
        sides = {side: each or _other_side(counts, named) for side, each in sides.items()}
    choice_of = choices_of(counts, [*sides["favorable"], *sides["unfavorable"]])
    # The audit refuses a listed value that no row has.
    seen = set(choice_of.values())
    keys = {side: [one for one in each if one in seen] or None for side, each in sides.items()}
    return [choice_of[reply] for reply in replies], {"prediction": {"column": ANSWER, **keys}}


def _other_side(counts: Mapping[str, int], named: list[str]) -> list[str]:
    """The rest of a scale of grades, or else the commonest short reply that is none of these."""
    others = Counter[str]()
    for reply, choice in choices_of(counts, named).items():
        opening = choice or next(iter(clauses_of(reply)), "")
        if choice not in named and 0 < len(opening.split()) <= _LONGEST_CHOICE:
            others[opening.lower()] += counts[reply]
    grades = [other for other in others if is_plain_number(other)]
    return grades or [other for other, _ in others.most_common(1)]


def readings(replies: Sequence[str], answers: Sequence[Any]) -> list[str]:
    """A note with the commonest reply that was read, and one that was not."""
    ranked = [pair for pair, _ in Counter(zip(replies, answers, strict=True)).most_common()]
    read = (
        f"The reply {quoted(reply)} is read as {str(answer).removesuffix('.0')}."
        for reply, answer in ranked
        if answer is not None and not is_plain_number(reply) and reply != answer
    )
    unread = (f"{quoted(reply)} is no answer." for reply, one in ranked if reply and one is None)
    return [" ".join(note.split()) for note in (*islice(read, 1), *islice(unread, 1))]
