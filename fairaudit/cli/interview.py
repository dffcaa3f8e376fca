"""The questions that `init` asks on a terminal."""

from collections.abc import Sequence

import click

from fairaudit.cli import output


class Interview:
    def choose(self, question: str, options: Sequence[str], default: int | None = None) -> int:
        output.tell("")
        output.tell(question)
        for number, option in enumerate(options, 1):
            output.tell(f"  {number}. {option}")
        while True:
            suggested = None if default is None else default + 1
            answer: int = click.prompt("Number", default=suggested, type=int, err=True)
            if 1 <= answer <= len(options):
                return answer - 1

    def write(self, question: str) -> str:
        output.tell("")
        return str(click.prompt(question, default="", show_default=False, err=True))
