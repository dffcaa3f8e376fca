"""The errors that users are meant to see."""

import sys
from typing import NamedTuple

_XGBOOST = "xgboost" if sys.platform == "darwin" else "xgboost-cpu"

# What each extra of pyproject.toml installs. Messages name these packages, because
# `pip install fairaudit[onnx]` could fetch someone else's project of that name from PyPI.
EXTRAS = {
    "lightgbm": ["lightgbm>=4.7,<5"],
    "llm": ["openai>=2.0"],
    "onnx": ["onnx>=1.17"],
    "proxy": ["surgeo==1.1.2"],
    "spark": ["pyspark>=4.0", "sqlglot>=27"],
    "stata-spss-sas": ["pyreadstat>=1.3.5"],
    "xgboost": [f"{_XGBOOST}>=3.1.3"],
}


class InputError(ValueError):
    """The spec, the flags or the data cannot be used. The message names the cause and the fix."""


class Answer(NamedTuple):
    """One way to settle a question, with the flags that say it."""

    meaning: str
    flags: tuple[str, ...]
    is_likely: bool = False  # Only where the file gives a reason to think so.
    lacks: str = ""  # A further flag, whose value only the user knows.


class UnsettledError(InputError):
    """The data can be read in several ways, and the user has to say which.

    Without a likely answer, the last one is that after which most else could still be asked.
    """

    def __init__(self, message: str, *answers: Answer, is_first: bool = False) -> None:
        """`is_first` says that every other question depends on the answer."""
        super().__init__(message)
        self.answers, self.is_first = answers, is_first


def either(flag: str, meanings: dict[str, str], likely: str | None = None) -> list[Answer]:
    """An answer for each value of one flag."""
    return [Answer(text, (flag, value), value == likely) for value, text in meanings.items()]


class TooLargeError(InputError):
    """A query ran out of memory. A caller that knows a likelier cause names it."""


class MissingExtraError(InputError):
    """The input is sound, but it needs an optional package that is not installed."""


def first_line(error: BaseException) -> str:
    """Of a library's message, which may go on for pages."""
    return str(error).strip().partition("\n")[0]


def missing_extra(extra: str, task: str) -> MissingExtraError:
    """The error for a `task`, such as "Exporting to ONNX", that cannot run without `extra`."""
    packages = " ".join(f'"{package}"' for package in EXTRAS[extra])
    return MissingExtraError(
        f"{task} needs the {extra} extra. Install it with: pip install {packages}"
    )
