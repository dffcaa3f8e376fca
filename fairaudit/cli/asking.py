"""A run that must ask: finds all of its questions, and ends with the command that answers them."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from fairaudit.cli import output
from fairaudit.cli.drafting import Interview
from fairaudit.errors import Answer, InputError, UnsettledError
from fairaudit.io.listing import STANDARD_INPUT
from fairaudit.io.opening import Engine
from fairaudit.io.outputs import is_stream
from fairaudit.job import open_job
from fairaudit.spec.flags import Flags

_MOST_QUESTIONS = 12

Parser = Callable[[list[str]], dict[str, Any]]  # From a command line to its values by name.


def ask(first: UnsettledError, arguments: list[str], parse: Parser) -> list[str] | None:
    """On a terminal, the arguments with the user's answer. Otherwise it prints every question."""
    can_repeat = _can_be_read_again(parse(arguments))
    if can_repeat and (asker := Interview.on_terminal()):
        answers = [answer for answer in first.answers if answer.flags]
        options = [f"{answer.meaning} ({shlex.join(answer.flags)})" for answer in answers]
        choice = asker.choose(str(first), [*options, "Stop, and print the command"])
        if choice < len(options):
            return [*arguments, *answers[choice].flags]
    questions, command = list(_questions(first, arguments, parse)), ["fairaudit", *arguments]
    if questions[1:]:
        output.tell(f"Error: {len(questions)} things must be settled first.")
    lead = "If the likeliest answers are right, run"
    for number, question in enumerate(questions, 1):
        output.tell(f"{number}. {question}" if questions[1:] else f"Error: {question}")
        if not (isinstance(question, UnsettledError) and question.answers):
            lead = "Once that is mended, fill in any blank and run"
            continue
        if (likely := _likely(question)) and not likely.lacks:
            command += likely.flags
        else:
            lead = "Put your answer in place of each <...>, and run"
            command += _blank([likely] if likely else question.answers, number)
        for answer in question.answers if question.is_first else []:
            flags = f"{shlex.join(answer.flags)} {answer.lacks}".strip()
            output.tell(f"     {answer.meaning}: {flags}")
    output.tell(f"{lead}{'' if can_repeat else ', with the data piped in again'}:")
    output.tell(f"  {shlex.join(command)}")
    return None


def _questions(error: InputError, arguments: list[str], parse: Parser) -> Iterator[InputError]:
    """This one, and each that an audit meets once those before it have an answer."""
    said, is_sure = set[str](), True
    while str(error) not in said and len(said) < _MOST_QUESTIONS:
        said.add(str(error))
        if not isinstance(error, UnsettledError) or not error.answers:
            yield from [error] if is_sure else []  # Or it may follow from a wrong answer.
            return
        yield error
        answer, is_sure = _likely(error), is_sure and bool(_likely(error))
        if error.is_first and not answer:
            return
        usable = answer if answer and not answer.lacks else error.answers[-1]
        arguments = [*arguments, *usable.flags]
        try:
            _audit(arguments[0], parse(arguments))
        except InputError as following:
            error = following


def _audit(command: str, given: dict[str, Any]) -> None:
    """With no report and no file written."""
    if _can_be_read_again(given):
        flags = Flags(**{flag.name: given[flag.name] or None for flag in fields(Flags)})
        engine = Engine(given.get("engine", "duckdb"), given.get("master"))
        with open_job(given["data"], given["config"], flags, engine) as job:
            job.measure()
            if command in ("explain", "mitigate"):
                job.refuse_unfit_outcome(command)


def _can_be_read_again(given: dict[str, Any]) -> bool:
    return not (data := given["data"]) or not (data == STANDARD_INPUT or is_stream(Path(data)))


def _likely(question: UnsettledError) -> Answer | None:
    return next((answer for answer in question.answers if answer.is_likely), None)


def _blank(answers: Sequence[Answer], number: int) -> list[str]:
    """Stands for an open answer. Left as it is, it stops the run."""
    first, *others = answers
    if not others and first.lacks:
        return [*first.flags, *shlex.split(first.lacks)]
    if all(len(answer.flags) == len(first.flags) and not answer.lacks for answer in answers):
        each = [
            list(dict.fromkeys(words)) for words in zip(*(a.flags for a in answers), strict=True)
        ]
        if sum(len(words) > 1 for words in each) == 1:
            return [f"<{'|'.join(words)}>" if words[1:] else words[0] for words in each]
    return [f"<flags for question {number}, without these quotes>"]
