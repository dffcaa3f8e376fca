"""The file of answers, and the spec that audits it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from fairaudit.errors import InputError
from fairaudit.io.opening import open_source
from fairaudit.io.outputs import Output, replacing
from fairaudit.io.source import ReadOptions
from fairaudit.io.writing import table_output, write_batches
from fairaudit.people.cells.replies import choices_of, number_of
from fairaudit.probes.design import Probe
from fairaudit.probes.names import texts_of
from fairaudit.spec.conditions import as_condition
from fairaudit.spec.flags import Flags
from fairaudit.values import NO, PROBE_COLUMNS, YES, name_key, outcome_key
from fairaudit.wording import quoted

CASE, NAME, *_, ANSWER = PROBE_COLUMNS
REPLY, PROBE, TEXT = "reply", "probe", "text"
_LONGEST_CELL = 32_000  # Of a spreadsheet. The journal has each reply whole.


def answers_output(out: Path, has_model: bool) -> Output:
    """It may replace probes that have no answers yet, or answers that a journal still has."""

    def is_earlier(path: Path) -> bool:
        try:
            with open_source(path, ReadOptions(PROBE_COLUMNS)) as source:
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


def write_table(out: Path, table: pa.Table) -> None:
    with replacing(out) as draft:
        write_batches(draft, out.suffix, table.to_reader(), "\t" if out.suffix == ".tsv" else ",")


def read_replies(replies: Sequence[str], flags: Flags) -> tuple[list[Any], dict[str, Any]]:
    """Each one's answer, and the spec's outcome: a number, unless they are choices."""
    sides = {"favorable": flags.favorable or [], "unfavorable": flags.unfavorable or []}
    conditions = {
        side: listed[0] for side, listed in sides.items() if as_condition([*listed, ""][0])
    }
    distinct = set(replies)
    if conditions or not any(sides.values()):
        number_in = {reply: number_of(reply) for reply in distinct}
        numbers = [number_in[reply] for reply in replies]
        if conditions:
            return numbers, {"prediction": {"column": ANSWER, **conditions}}
        worded = choices_of((r for r in distinct if number_in[r] is None), ["yes"], ["no"])
        if sum(bool(worded.get(r)) for r in replies) <= sum(n is not None for n in numbers):
            return numbers, {"amount": {"column": ANSWER, "higher_is": flags.higher_is}}
        sides = {"favorable": ["yes"], "unfavorable": ["no"]}
    choice_of = choices_of(distinct, *sides.values())
    seen = set(choice_of.values()) - {None}
    # A choice that never came is no mistake, if the model gave only the others.
    given = {side: [one for one in listed if one in seen] for side, listed in sides.items()}
    if not any(given.values()):
        other = "unfavorable" if sides["favorable"] else "favorable"
        is_plain = all(outcome_key(choice or "") in (YES, NO) for choice in seen) or len(seen) == 1
        given = {other: sorted(map(str, seen))} if is_plain else sides
    keys = {side: listed for side, listed in given.items() if listed}
    return [choice_of[reply] for reply in replies], {"prediction": {"column": ANSWER, **keys}}
