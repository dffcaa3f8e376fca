"""The errors that users are meant to see."""

import sys

_XGBOOST = "xgboost" if sys.platform == "darwin" else "xgboost-cpu"

# What each extra of pyproject.toml installs. Messages name these packages, because
# `pip install fairaudit[onnx]` could fetch someone else's project of that name from PyPI.
EXTRAS = {
    "lightgbm": ["lightgbm>=4.7,<5"],
    "onnx": ["onnx>=1.17"],
    "proxy": ["surgeo==1.1.2"],
    "spark": ["pyspark>=4.0", "sqlglot>=27"],
    "stata-spss-sas": ["pyreadstat>=1.3.5"],
    "xgboost": [f"{_XGBOOST}>=3.1.3"],
}


class InputError(ValueError):
    """The spec, the flags or the data cannot be used. The message names the cause and the fix."""


class TooLargeError(InputError):
    """A query ran out of memory. A caller that knows a likelier cause names it."""


class MissingExtraError(InputError):
    """The input is sound, but it needs an optional package that is not installed."""


def first_line(error: Exception) -> str:
    """Of a library's message, which may go on for pages."""
    return str(error).strip().partition("\n")[0]


def missing_extra(extra: str, task: str) -> MissingExtraError:
    """The error for a `task`, such as "Exporting to ONNX", that cannot run without `extra`."""
    packages = " ".join(f'"{package}"' for package in EXTRAS[extra])
    return MissingExtraError(
        f"{task} needs the {extra} extra. Install it with: pip install {packages}"
    )
