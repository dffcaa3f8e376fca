"""Audit decisions about people for fairness, gate on the result, and mitigate."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fairaudit.api import Explanation, Mitigation, advise, explain, load, measure, mitigate
    from fairaudit.errors import InputError
    from fairaudit.result.audit import Advice, Report

__version__ = "0.1.0"
__all__ = [
    "Advice",
    "Explanation",
    "InputError",
    "Mitigation",
    "Report",
    "advise",
    "explain",
    "load",
    "measure",
    "mitigate",
]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `fairaudit --help` does not wait for DuckDB.
    if name in __all__:
        return getattr(import_module("fairaudit.api"), name)
    raise AttributeError(f"module 'fairaudit' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
