"""The flags that only `probe` has."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from fairaudit.errors import InputError
from fairaudit.values import PROBE_TEXT

_MOST_WORKERS = 256


@dataclass(frozen=True)
class Probing:
    """What to show to which model. The fields have the names of the command's flags."""

    text: str = PROBE_TEXT
    names: Any = None  # A path or a frame.
    prompt: str | os.PathLike[str] | None = None
    call: str | Callable[[list[str]], Any] | None = None
    command: str | None = None
    endpoint: str | None = None
    llm: str | None = None
    param: Mapping[str, Any] = field(default_factory=dict)
    max_calls: int | None = None
    seed: int = 0
    workers: int | None = None
    rate: float | None = None
    timeout: float = 120

    def __post_init__(self) -> None:
        if self.models > 1:
            raise InputError("Give one of --call, --command and --endpoint.")
        if self.endpoint is None and (self.llm or self.param):
            raise InputError("--llm and --param need --endpoint URL.")
        if self.endpoint is not None and not self.llm:
            raise InputError("--endpoint needs --llm NAME, the model's name on that server.")
        if not (0 < self.timeout < 1e6 and (self.rate is None or self.rate > 1e-3)):
            raise InputError("--timeout is in seconds and --rate in calls a minute, both above 0.")
        if self.workers is not None and not 1 <= self.workers <= _MOST_WORKERS:
            raise InputError(f"--workers is from 1 to {_MOST_WORKERS}.")

    @property
    def models(self) -> int:
        return sum(way is not None for way in (self.call, self.command, self.endpoint))
