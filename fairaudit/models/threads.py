"""Work on all cores, with results that do not depend on how many there are."""

from collections.abc import Callable, Iterable
from threading import Lock
from typing import Any, Generic, TypeVar

Result = TypeVar("Result")


def in_parallel(tasks: Iterable[Callable[[], Result]], most: int = 1024) -> list[Result]:
    """Run tasks in threads, with BLAS held to one thread so that sums round alike every time."""
    from joblib import Parallel, cpu_count, delayed
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"):
        pool = Parallel(min(cpu_count(), most), backend="threading", batch_size=1)
        return list(pool(delayed(task)() for task in tasks))


class once(Generic[Result]):  # noqa: N801
    """As cached_property, but threads that ask together share one computation."""

    def __init__(self, compute: Callable[[Any], Result]) -> None:
        self._compute = compute

    def __get__(self, owner: Any, _: type | None = None) -> Result:
        if owner is None:
            return self  # type: ignore[return-value]
        name, stored = self._compute.__name__, vars(owner)
        with stored.setdefault(f"{name} lock", Lock()):
            if name not in stored:
                stored[name] = self._compute(owner)
        result: Result = stored[name]
        return result
