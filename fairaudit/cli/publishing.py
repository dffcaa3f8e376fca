"""`measure --publish`: asks for what the Local Law 144 page lacks, before any work."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace

from fairaudit.cli import output
from fairaudit.cli.drafting import Interview, ask_ll144
from fairaudit.errors import InputError
from fairaudit.job import Job
from fairaudit.presets.ll144_keys import missing_keys, refuse_missing
from fairaudit.spec.flags import Flags
from fairaudit.spec.model import Spec


def with_answers(flags: Flags, opener: Callable[[Flags], AbstractContextManager[Job]]) -> Flags:
    """On a terminal, the flags with the user's answer for each missing key."""
    asker = Interview.on_terminal()
    if not asker:
        return flags
    with opener(flags) as job:
        _refuse_other_presets(job.spec)
        answers = ask_ll144(missing_keys(job.spec), job.source.names, asker)
    if answers:
        output.tell("To keep these answers for the next run, add them under ll144 in the spec.")
    return replace(flags, ll144=[*(flags.ll144 or []), *map("=".join, answers.items())])


def refuse_incomplete(spec: Spec) -> None:
    """Stop unless the spec holds all that the page needs."""
    _refuse_other_presets(spec)
    refuse_missing(missing_keys(spec))


def _refuse_other_presets(spec: Spec) -> None:
    if spec.preset != "ll144":
        raise InputError("--publish writes the page of Local Law 144. Add --preset ll144.")
