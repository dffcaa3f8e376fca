"""Audit decisions about people for fairness, gate on the result, and mitigate."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fairaudit.api import *  # noqa: F403
    from fairaudit.scikit.classifier import FairClassifier as FairClassifier

__version__ = "0.3.0"


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `fairaudit --help` does not wait for DuckDB.
    if name == "FairClassifier":  # Its base classes load scikit-learn, so `import *` omits it.
        return import_module("fairaudit.scikit.classifier").FairClassifier
    if not name.startswith("_") or name == "__all__":
        api = import_module("fairaudit.api")
        if name in (*api.__all__, "__all__"):
            return getattr(api, name)
    raise AttributeError(f"module 'fairaudit' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__getattr__("__all__"), "FairClassifier", "__version__"]
